//! The linker's own object: the synthetic sections, and the symbols that flags and scripts mention.

use object::elf;

use super::file::{File, ObjectBuilder};
use super::model::elf_class::ElfClass;
use super::model::format::{SectionFields, SymbolFields};
use super::model::synthetic_section::SyntheticSection;
use super::options::Config;
use super::scripts::Scripts;
use crate::base::arena::Arena;
use crate::base::par::{Map, Set};
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::input::{Input, InputId};

const SHT_ANDROID_RELR: u32 = 0x6fff_ff00;

const NAME: &str = "<internal>";
const COMMENT: &str = concat!("Linker: held ", env!("CARGO_PKG_VERSION"), "\0");

/// `demands` and `visibilities` are further names to mention: see [`SymbolLists`](super::symbol::SymbolLists).
pub fn make<'a>(
    arena: &'a Arena,
    config: &Config<'a>,
    class: ElfClass,
    scripts: &Scripts<'a>,
    demands: &Set<Bytes<'a>>,
    visibilities: &Map<Bytes<'a>, u8>,
    is_dynamic: bool,
) -> File<'a> {
    let mut builder = ObjectBuilder::default();
    for synthetic in SyntheticSection::ALL {
        let (name, fields) = header(synthetic, config, class, is_dynamic);
        builder.section(name, fields);
    }
    let flags = (elf::SHF_MERGE | elf::SHF_STRINGS).into();
    let size = COMMENT.len() as u64;
    let comment = SectionFields { kind: elf::SHT_PROGBITS, flags, size, entry_size: 1, ..Default::default() };
    builder.section(".comment", comment);

    let mut refer = |name, binding| builder.symbol(name, SymbolFields { binding, ..Default::default() });
    for name in demanded(config, scripts) {
        refer(name, elf::STB_GLOBAL);
    }
    for &name in demands {
        refer(name.into(), elf::STB_GLOBAL);
    }
    // The names in assignments need a place in the symbol table, but must extract no member.
    for assignment in scripts.assignments().filter(|assignment| assignment.symbol != ".") {
        refer(assignment.symbol, elf::STB_WEAK);
        assignment.value.each_symbol(&mut |name| refer(name, elf::STB_WEAK));
    }
    for (&name, &other) in visibilities {
        builder.symbol(name, SymbolFields { binding: elf::STB_WEAK, other, ..Default::default() });
    }
    let id = InputId { path: NAME.into(), member: None };
    builder.finish(arena, Input { id, bytes: COMMENT.as_bytes(), ..Input::default() })
}

fn header(
    synthetic: SyntheticSection,
    config: &Config,
    class: ElfClass,
    is_dynamic: bool,
) -> (&'static str, SectionFields) {
    let (mut name, mut fields) = synthetic.usual_header(class);
    match synthetic {
        SyntheticSection::PltRelocations if !is_dynamic => name = class.relocation_form().ifunc_name,
        SyntheticSection::Relocations if config.dynamic.pack_for_android => {
            fields.kind = class.relocation_form().android_section_kind;
            fields.entry_size = 1;
        }
        SyntheticSection::PackedRelocations if config.dynamic.android_relr_tags => {
            fields.kind = SHT_ANDROID_RELR
        }
        SyntheticSection::Dynamic if config.dynamic.read_only => fields.flags = elf::SHF_ALLOC.into(),
        _ => {}
    }
    (name, fields)
}

/// The entry point as written: a symbol, or else an address.
pub fn entry<'a>(config: &Config<'a>, scripts: &Scripts<'a>) -> Option<Text<'a>> {
    let named = config.symbols.entry.or(scripts.entry);
    if named.is_none() && config.duties().makes_image {
        return Some("_start".into());
    }
    named
}

/// A shared library needs no entry point unless `-e` names one, but has one if it defines the symbol.
pub fn required_entry<'a>(config: &Config<'a>, scripts: &Scripts<'a>) -> Option<Text<'a>> {
    if config.kind.is_shared() { config.symbols.entry } else { entry(config, scripts) }
}

/// The symbols that are extracted and kept even if no object refers to them.
pub fn demanded<'a>(config: &'a Config<'a>, scripts: &'a Scripts<'a>) -> impl Iterator<Item = Text<'a>> {
    let mut names = config.symbols.undefined.clone();
    names.extend(&config.symbols.required);
    names.extend(&scripts.externs);
    names.extend(required_entry(config, scripts));
    names.extend(scripts.symbols_read());
    names.into_iter()
}
