//! The export trie, with all that dyld requires of one.

use std::collections::BTreeMap;

use object::macho::*;

use super::file::File;
use crate::bytes::{Bytes, Cursor, Name, c_string};

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Export {
    pub flags: u8,
    /// An offset in the image, a number, or for a re-export the ordinal of its dylib.
    pub value: u64,
}

impl Export {
    pub fn is_weak(&self) -> bool {
        self.flags & EXPORT_SYMBOL_FLAGS_WEAK_DEFINITION != 0
    }

    pub fn is_reexport(&self) -> bool {
        self.flags & EXPORT_SYMBOL_FLAGS_REEXPORT != 0
    }

    pub fn kind(&self) -> u8 {
        self.flags & EXPORT_SYMBOL_FLAGS_KIND_MASK
    }
}

pub fn read(file: &File) -> BTreeMap<Name, Export> {
    let trie: Bytes = match (file.command(LC_DYLD_EXPORTS_TRIE), file.command(LC_DYLD_INFO_ONLY)) {
        (Some(command), _) => file.table(command, 0),
        (None, Some(command)) => file.table(command, 8),
        (None, None) => &[],
    };
    let mut exports = BTreeMap::new();
    let mut waiting = if trie.is_empty() { Vec::new() } else { vec![(String::new(), 0)] };
    let mut visits = 0;
    while let Some((name, at)) = waiting.pop() {
        visits += 1;
        assert!(visits <= trie.len(), "the export trie goes round in a circle");
        let mut node = Cursor { bytes: trie, at };
        let size = node.uleb() as usize;
        let end = node.at + size;
        if size > 0 {
            let flags = node.uleb();
            require!(flags < 0x40, "{name} has unknown flags in the export trie");
            let export = Export { flags: flags as u8, value: node.uleb() };
            require!(node.at <= end, "the export of {name} is longer than its node says");
            exports.insert(&*name.clone().leak(), export);
        }
        node.at = end;
        let mut firsts = Vec::new();
        for _ in 0..node.byte() {
            let edge = c_string(trie, node.at);
            node.at += edge.len() + 1;
            let child = node.uleb() as usize;
            // dyld follows the first edge that matches, and never turns back.
            require!(
                child != 0 && !firsts.contains(&edge.first()),
                "dyld would not find all names that start with {name}"
            );
            firsts.push(edge.first());
            waiting.push((name.clone() + &String::from_utf8_lossy(edge), child));
        }
    }
    exports
}
