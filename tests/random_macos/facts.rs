//! What an output says of its link, in words that do not depend on addresses.

use std::collections::BTreeMap;

use object::read::macho::{MachOFile64, Nlist};
use object::{LittleEndian as LE, macho};

/// Each follows from those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Aspect {
    Verdict,
    /// Which objects and members are linked.
    File,
    /// Whether one object's definition is in the output.
    Definition,
    /// Whether a name is exported or imported, and how.
    Name,
    /// Whether a dylib is loaded, and how.
    Dylib,
}

impl Aspect {
    pub fn is_foundation(self) -> bool {
        self <= Self::File
    }
}

pub type Facts = BTreeMap<(Aspect, String), String>;

/// Assembly for bytes by which a piece of an object is known in the output. They fill whole words.
pub fn tag(text: &str) -> String {
    format!(".ascii \"<<{text:20}>>\"\n")
}

pub fn read(output: Option<&[u8]>) -> Facts {
    let verdict = if output.is_some() { "links" } else { "is refused" };
    let mut facts = Facts::from([((Aspect::Verdict, String::new()), verdict.into())]);
    let Some(bytes) = output else { return facts };
    for window in bytes.windows(24).filter(|window| window.starts_with(b"<<") && window.ends_with(b">>")) {
        let text = String::from_utf8_lossy(&window[2..22]).trim().to_owned();
        let aspect = if text.starts_with("file") { Aspect::File } else { Aspect::Definition };
        facts.insert((aspect, text), "present".into());
    }
    let file = MachOFile64::<LE>::parse(bytes).unwrap();
    let mut dylibs = Vec::new();
    for command in file.macho_load_commands().unwrap().map(Result::unwrap) {
        if let Some(dylib) = command.dylib().unwrap() {
            let name = String::from_utf8_lossy(command.string(LE, dylib.dylib.name).unwrap()).into_owned();
            facts.insert((Aspect::Dylib, name.clone()), format!("{:#x}", command.cmd()));
            dylibs.push(name);
        }
    }
    let table = file.macho_symbol_table();
    for symbol in table.iter().filter(|symbol| symbol.n_type & macho::N_EXT != 0) {
        let name = String::from_utf8_lossy(symbol.name(LE, table.strings()).unwrap()).into_owned();
        let has = |bit| symbol.n_desc(LE) & bit != 0;
        let nature = if symbol.is_undefined() {
            let dylib = dylibs
                .get(usize::from(symbol.n_desc(LE) >> 8).wrapping_sub(1))
                .map_or("any image", String::as_str);
            format!("imported from {dylib}, weakly: {}", has(macho::N_WEAK_REF))
        } else {
            format!("exported, weakly: {}", has(macho::N_WEAK_DEF))
        };
        if name != "dyld_stub_binder" {
            facts.insert((Aspect::Name, name), nature);
        }
    }
    facts
}
