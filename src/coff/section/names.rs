//! What the name of a section says.
//!
//! What follows a `$` is dropped in the image, but sorts the sections. The C runtime builds its tables so: `.CRT$XCA`
//! and `.CRT$XCZ` mark the ends of the list that each object adds to in `.CRT$XCU`. For MinGW, compilers also put the
//! name of a function or a variable there, only to give it a section of its own.

use std::cell::OnceCell;

use super::{File, Table};
use crate::base::par::Set;
use crate::base::text::{ByteSlice, Text};
use crate::coff::options::Config;

/// `.text$mn` goes into `.text`, and `.ctors.00100` into `.ctors`.
pub fn output_name(name: Text<'_>) -> Text<'_> {
    let end = name.iter().enumerate().position(|(index, &byte)| byte == b'$' || (byte == b'.' && index > 0));
    &name[..end.unwrap_or(name.len())]
}

/// Later phases read every section's name. One copy of each usual name spares them a visit to each object.
pub fn shared_name(name: Text<'_>) -> Text<'_> {
    const USUAL: [&str; 9] =
        [".xdata", ".text$mn", ".text", ".text$x", ".rdata", ".rdata$r", ".data", ".data$r", ".bss"];
    match USUAL.into_iter().find(|usual| name == usual) {
        Some(usual) => usual.into(),
        None => name,
    }
}

/// Whether the output section is a list of functions that the runtime calls as a program or a thread starts or ends.
pub fn lists_initializers(output_name: Text) -> bool {
    matches!(&**output_name, b".ctors" | b".dtors" | b".CRT")
}

/// Tells the suffixes that a compiler has taken from symbols from those that a programmer has chosen.
pub struct Suffixes<'o, 'a> {
    file: &'o File<'a>,
    /// The symbols that lie in a section which is named after them.
    owners: OnceCell<Set<&'a [u8]>>,
}

impl<'o, 'a> Suffixes<'o, 'a> {
    pub fn of(file: &'o File<'a>) -> Self {
        Self { file, owners: OnceCell::new() }
    }

    /// A function's jump table has no symbol, but the same suffix as the function.
    pub fn names_a_symbol(&self, name: Text) -> bool {
        match owner(name) {
            // Only a compiler mangles names, or starts them with a dot.
            Some([b'_', b'Z' | b'R', ..] | [b'.', ..]) => true,
            // GCC puts its own version into `.rdata$zzz`.
            None | Some(b"zzz") => false,
            Some(owner) => self.owners.get_or_init(|| self.find_owners()).contains(owner),
        }
    }

    fn find_owners(&self) -> Set<&'a [u8]> {
        let object = &self.file.object;
        let mut owners = Set::default();
        for (_, symbol) in object.symbols().filter(|(_, symbol)| !symbol.is_section_definition()) {
            if let Some(number) = object.section_of(symbol)
                && !self.file.is_discarded(number)
                && let Some(owner) = owner(object.section_name(number))
                && owner == object.symbol_name(symbol)
            {
                owners.insert(owner);
            }
        }
        owners
    }
}

/// The part of `name` that may be a symbol's.
fn owner(name: Text<'_>) -> Option<&[u8]> {
    let suffix = [".text$", ".rdata$", ".data$", ".bss$"]
        .iter()
        .find_map(|start| name.strip_prefix(start.as_bytes()))?;
    // Clang says how often the code runs.
    Some(suffix.strip_prefix(b"unlikely$").or(suffix.strip_prefix(b"hot$")).unwrap_or(suffix))
}

pub fn table_named(name: Text) -> Option<Table> {
    Some(match &**output_name(name) {
        b".pdata" => Table::RuntimeFunctions,
        b".rsrc" => Table::Resources,
        b".llvm_addrsig" => Table::AddressSignificance,
        b".llvm" if name == ".llvm.call-graph-profile" => Table::CallGraph,
        b".gfids" if name == ".gfids$y" => Table::GuardedFunctions,
        b".giats" if name == ".giats$y" => Table::GuardedImports,
        b".gljmp" if name == ".gljmp$y" => Table::LongJumpTargets,
        b".gehcont" if name == ".gehcont$y" => Table::ContinuationTargets,
        b".debug" if name == ".debug$S" => Table::CodeViewSymbols,
        b".debug" if name == ".debug$T" => Table::CodeViewTypes,
        b".debug" if name == ".debug$P" => Table::PrecompiledTypes,
        _ => return None,
    })
}

pub fn is_left_out(config: &Config, name: Text) -> bool {
    // `.voltbl` only speeds up the emulation of x86-64, and `.sxdata` is for 32-bit x86.
    [".drectve", ".voltbl", ".sxdata", ".llvmbc", ".llvmcmd"].iter().any(|known| name == known)
        || [".debug$", ".gnu.lto_", ".gnu.debuglto_"].iter().any(|prefix| name.starts_with_str(prefix))
        || ((name.starts_with(b".debug_") || name.starts_with(b".zdebug_")) && !config.debug.keeps_dwarf)
}
