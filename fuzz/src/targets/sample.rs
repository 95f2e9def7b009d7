//! A small object for x86-64, for the inputs that mean nothing without one.

use object::write::{Object, Relocation, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};

/// Where an FDE of [`frames`] names its function and its exception table.
const FUNCTION_FIELD: usize = 8;
const TABLE_FIELD: usize = 17;

/// A CIE with a personality, and two FDEs with exception tables.
pub fn frames() -> Vec<u8> {
    let cie = b"\x1c\0\0\0\0\0\0\0\x01zPLR\0\x01\x78\x10\x07\x1b\0\0\0\0\x1b\x1b\x0c\x07\x08\x90\x01\0\0";
    let fde = |distance: u32| {
        [[20, distance, 0, 16].map(u32::to_le_bytes).as_flattened(), &[4, 0, 0, 0, 0, 0, 0, 0]].concat()
    };
    [&cie[..], &fde(36), &fde(60)].concat()
}

/// Has the equal functions `f` and `g`, which call `puts`, and a variable of each kind. Whatever in
/// `frames` looks like an FDE describes one of the two, and names a copy of `handlers`.
pub fn object(frames: &[u8], handlers: &[u8]) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let mut define = |section: &str, kind, name: &str, symbol_kind, bytes: &[u8]| {
        let section = object.add_section(Vec::new(), section.into(), kind);
        if kind.is_bss() {
            object.append_section_bss(section, bytes.len() as u64, 8);
        } else {
            object.append_section_data(section, bytes, 8);
        }
        let symbol = Symbol {
            size: bytes.len() as u64,
            kind: symbol_kind,
            scope: if name.starts_with(".L") { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            section: SymbolSection::Section(section),
            ..undefined(name)
        };
        (section, object.add_symbol(symbol))
    };
    let code = [[0xe8, 0, 0, 0, 0, 0xc3].as_slice(), &[0x90; 10]].concat();
    let functions = ["f", "g"]
        .map(|name| define(&format!(".text.{name}"), SectionKind::Text, name, SymbolKind::Text, &code));
    let tables = ["f", "g"].map(|name| {
        let section = format!(".gcc_except_table.{name}");
        let label = format!(".L{name}");
        define(&section, SectionKind::ReadOnlyData, &label, SymbolKind::Data, handlers).1
    });
    let (data, _) = define(".data", SectionKind::Data, "_ZN1n4dataE", SymbolKind::Data, &[0; 16]);
    define(".bss", SectionKind::UninitializedData, "zero", SymbolKind::Data, &[0; 8]);
    define(".tdata", SectionKind::Tls, "local", SymbolKind::Tls, &[1; 8]);
    define(".tbss", SectionKind::UninitializedTls, "local_zero", SymbolKind::Tls, &[0; 8]);
    define(".rodata.str1.1", SectionKind::ReadOnlyString, ".Ltext", SymbolKind::Data, b"text\0text\0");
    let (unwind, _) = define(".eh_frame", SectionKind::ReadOnlyData, ".Lframes", SymbolKind::Data, frames);
    let [puts, environ] = ["puts", "environ"].map(|name| object.add_symbol(undefined(name)));

    let mut relocate = |section, offset: usize, r_type, symbol| {
        let relocation =
            Relocation { offset: offset as u64, symbol, addend: 0, flags: RelocationFlags::Elf { r_type } };
        object.add_relocation(section, relocation).expect("ELF takes any relocation");
    };
    for &(section, _) in functions.iter() {
        relocate(section, 1, elf::R_X86_64_PLT32, puts);
    }
    relocate(data, 0, elf::R_X86_64_64, functions[0].1);
    relocate(data, 8, elf::R_X86_64_64, environ);
    let mut offset = 0;
    let mut fde_count = 0;
    while let Some(&[a, b, c, d, cie @ ..]) = frames.get(offset..).and_then(<[u8]>::first_chunk::<8>) {
        let size = 4 + u32::from_le_bytes([a, b, c, d]) as usize;
        if cie != [0; 4] {
            relocate(unwind, offset + FUNCTION_FIELD, elf::R_X86_64_PC32, functions[fde_count % 2].1);
            if size >= TABLE_FIELD + 4 {
                relocate(unwind, offset + TABLE_FIELD, elf::R_X86_64_PC32, tables[fde_count % 2]);
            }
            fde_count += 1;
        }
        offset += size;
    }
    object.write().expect("the object is sound")
}

fn undefined(name: &str) -> Symbol {
    Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Unknown,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    }
}
