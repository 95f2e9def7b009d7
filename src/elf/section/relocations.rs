//! Reads a section's relocations as an array of `Rela`, whichever of the three forms they have.

use object::elf;
use object::read::elf::CrelIterator;

use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::elf::arch::RelocationTypes;
use crate::elf::file::File;
use crate::elf::model::format::{Rela, Relocation, SectionHeader};
use crate::elf::model::record::SectionRecord;
use crate::elf::model::widen;

/// Where the addends are, if the relocations turn out to be `SHT_REL`.
#[derive(Clone, Copy)]
pub enum ImplicitAddends<'a> {
    /// The machine's ABI has no such relocations.
    Refused,
    /// The relocations only name symbols, as the call graph's do.
    Zero,
    /// Each is in its field of `contents`, which are the bytes of the relocated section.
    InFields { types: &'a RelocationTypes, contents: &'a [u8] },
}

#[inline]
pub fn read<'a>(
    arena: &'a Arena,
    file: &File<'a>,
    header: &SectionHeader,
    addends: ImplicitAddends,
) -> Result<&'a [Rela]> {
    match header.kind() {
        elf::SHT_RELA => file.records(arena, header),
        elf::SHT_CREL => match expand(file.contents(header)?) {
            Ok(expanded) => Ok(arena.array(&expanded)),
            Err(error) => Err(file.damaged(error)),
        },
        _ => Ok(arena.array(&with_addends(file, header, addends)?)),
    }
}

#[cold]
fn with_addends(file: &File, header: &SectionHeader, addends: ImplicitAddends) -> Result<Vec<Rela>> {
    if let ImplicitAddends::Refused = addends {
        return Err(file.error("SHT_REL relocations are not supported: this machine's ABI has SHT_RELA"));
    }
    let mut relocations =
        widen::without_addends(file.class, file.contents(header)?).ok_or_else(|| file.ends_in_mid_entry())?;
    if let ImplicitAddends::InFields { types, contents } = addends {
        for relocation in &mut relocations {
            let Relocation { kind, offset, .. } = *relocation;
            let Some(addend) = types.get(kind).field.load(contents, offset) else {
                let name = file.section_name(header).escape_ascii();
                return Err(file.error(format_args!("{name}: the addend at {offset:#x} cannot be read")));
            };
            relocation.addend = addend;
        }
    }
    Ok(relocations.into_iter().map(Rela::from).collect())
}

/// Decodes the compact relocations of `SHT_CREL`.
#[cold]
fn expand(compact: &[u8]) -> object::Result<Vec<Rela>> {
    // The count that the header claims is not trusted to reserve memory.
    let mut expanded = Vec::new();
    for entry in CrelIterator::new(compact)? {
        let entry = entry?;
        let offset = entry.r_offset;
        let kind = entry.r_type;
        let symbol = entry.r_sym;
        let addend = entry.r_addend;
        expanded.push(Relocation { offset, kind, symbol, addend }.into());
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use object::write::{self, Object, SymbolSection};
    use object::{
        Architecture, BinaryFormat, Endianness, RelocationFlags, SymbolFlags, SymbolKind, SymbolScope,
    };

    use super::*;
    use crate::elf::arch::{Field, RelocationRow};
    use crate::elf::file::SymbolPlace;
    use crate::elf::model::elf_class::ElfClass;
    use crate::elf::model::record::SymbolRecord;
    use crate::input::Input;

    /// `R_386_32` and `R_RISCV_32` have the same number and meaning.
    const WORD: u32 = 1;
    const COUNT: u64 = 20;

    /// What a sample has for each of its words: a symbol, and a relocation that names it.
    struct Entry {
        name: String,
        value: u64,
        size: u64,
        addend: i64,
    }

    fn sample(architecture: Architecture, seed: u64) -> (Vec<u8>, Vec<Entry>) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        let data = object.section_id(write::StandardSection::Data);
        object.append_section_data(data, &[0; 4 * COUNT as usize], 16);
        let mut entries = Vec::new();
        for index in 0..COUNT {
            let entry = Entry {
                name: format!("symbol_{index}"),
                value: random.u32(..).into(),
                size: random.u32(..).into(),
                addend: random.i32(..).into(),
            };
            let symbol = object.add_symbol(write::Symbol {
                name: entry.name.clone().into(),
                value: entry.value,
                size: entry.size,
                kind: SymbolKind::Data,
                scope: SymbolScope::Dynamic,
                weak: false,
                section: SymbolSection::Section(data),
                flags: SymbolFlags::None,
            });
            let flags = RelocationFlags::Elf { r_type: WORD };
            let relocation = write::Relocation { offset: 4 * index, symbol, addend: entry.addend, flags };
            object.add_relocation(data, relocation).unwrap();
            entries.push(entry);
        }
        (object.write().unwrap(), entries)
    }

    fn open<'a>(arena: &'a Arena, bytes: &'a [u8]) -> File<'a> {
        let mut file = File::with_sections(arena, &Input { bytes, ..Input::default() }).unwrap();
        file.read_symbols(arena, elf::SHT_SYMTAB).unwrap();
        file
    }

    fn named<'a>(file: &File<'a>, name: &str) -> &'a SectionHeader {
        file.headers.iter().find(|header| file.section_name(header) == name.as_bytes()).unwrap()
    }

    fn types(class: ElfClass) -> RelocationTypes {
        let row =
            RelocationRow { kind: WORD, name: "", formula: "S + A", field: Field::Word, relaxable: false };
        RelocationTypes::new(&[row], class)
    }

    #[test]
    fn objects_of_32_bits_read_as_they_were_written() {
        let machines =
            [(Architecture::I386, ElfClass::Elf32Rel), (Architecture::Riscv32, ElfClass::Elf32Rela)];
        for (architecture, class) in machines {
            for seed in 0..20 {
                let (bytes, entries) = sample(architecture, seed);
                let arena = Arena::default();
                let file = open(&arena, &bytes);
                let data = named(&file, ".data");
                assert_eq!((data.size(), data.alignment()), (4 * COUNT, 16));

                let header = named(&file, &format!("{}.data", class.relocation_form().prefix));
                let types = types(class);
                let addends =
                    ImplicitAddends::InFields { types: &types, contents: file.contents(data).unwrap() };
                let relocations = read(&arena, &file, header, addends).unwrap();
                assert_eq!(relocations.len(), entries.len());
                for (index, entry) in entries.iter().enumerate() {
                    let Relocation { offset, kind, symbol, addend } = Relocation::from(&relocations[index]);
                    assert_eq!((offset, kind, addend), (4 * index as u64, WORD, entry.addend));
                    let symbol = symbol as usize;
                    assert_eq!(file.symbol_name(symbol), entry.name.as_bytes());
                    assert_eq!(file.symbols[symbol].value(), entry.value);
                    assert_eq!(file.symbols[symbol].size(), entry.size);
                    assert!(file.globals().contains(&symbol));
                    assert!(file.symbol_place(symbol) == SymbolPlace::Section(header.info() as usize));
                }
            }
        }
    }

    #[test]
    fn implicit_addends_that_cannot_be_read_are_errors() {
        let (bytes, _) = sample(Architecture::I386, 0);
        let arena = Arena::default();
        let file = open(&arena, &bytes);
        let error =
            |addends| read(&arena, &file, named(&file, ".rel.data"), addends).unwrap_err().to_string();
        let types = types(ElfClass::Elf32Rel);
        let cut_short = ImplicitAddends::InFields { types: &types, contents: &[0; 6] };
        assert!(error(cut_short).contains("the addend at 0x4 cannot be read"));
        assert!(error(ImplicitAddends::Refused).contains("SHT_REL relocations are not supported"));
    }
}
