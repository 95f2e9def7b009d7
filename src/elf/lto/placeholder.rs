//! An object that has nothing but the symbols of some intermediate code, and takes its place in
//! resolution. So no phase needs to know of such code.

use object::elf;
use object::write::elf::{FileHeader, Sym, Writer};

use crate::lto::{Symbol, SymbolKind};

// The visibilities, as the plugin interface numbers them.
pub const LDPV_DEFAULT: u8 = 0;
const LDPV_PROTECTED: u8 = 1;

/// Definitions with equal values would pass for one, so `place` must differ from file to file.
pub fn make(machine: u16, place: usize, symbols: &[Symbol]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let is_64 = true;
    let mut writer = Writer::new(object::Endianness::Little, is_64, &mut bytes);
    writer.reserve_file_header();
    writer.reserve_null_symbol_index();
    for _ in symbols {
        writer.reserve_symbol_index(None);
    }
    let names: Vec<_> = symbols.iter().map(|symbol| writer.add_string(&symbol.name)).collect();
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: 0,
        abi_version: 0,
        e_type: elf::ET_REL,
        e_machine: machine,
        e_entry: 0,
        e_flags: 0,
    };
    writer.write_file_header(&header).expect("a vector can grow");
    writer.write_null_symbol();
    for (index, (symbol, name)) in symbols.iter().zip(names).enumerate() {
        let unique_value = (place as u64) << 32 | index as u64;
        writer.write_symbol(&Sym { name: Some(name), ..entry(symbol, unique_value) });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    bytes
}

fn entry(symbol: &Symbol, value: u64) -> Sym {
    let (binding, st_shndx, st_value) = match symbol.kind {
        // Of the copies of a group the first is kept, just as of weak definitions.
        SymbolKind::Defined if !symbol.is_in_group => (elf::STB_GLOBAL, elf::SHN_ABS, value),
        SymbolKind::Defined | SymbolKind::WeakDefined => (elf::STB_WEAK, elf::SHN_ABS, value),
        SymbolKind::Undefined => (elf::STB_GLOBAL, elf::SHN_UNDEF, 0),
        SymbolKind::WeakUndefined => (elf::STB_WEAK, elf::SHN_UNDEF, 0),
        SymbolKind::Common => (elf::STB_GLOBAL, elf::SHN_COMMON, symbol.alignment),
    };
    let st_other = match symbol.visibility {
        LDPV_DEFAULT => elf::STV_DEFAULT,
        LDPV_PROTECTED => elf::STV_PROTECTED,
        _ => elf::STV_HIDDEN,
    };
    // The type is not known, and this is the one that `--dynamic-list-data` would keep.
    let st_info = binding << 4 | elf::STT_OBJECT;
    Sym { name: None, section: None, st_info, st_other, st_shndx, st_value, st_size: symbol.size }
}
