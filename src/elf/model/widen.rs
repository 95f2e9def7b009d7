//! Reads the records of either class as those of ELF64, so that no later code knows of ELF32.
//!
//! An ELF64 file's tables are borrowed as they are. Only an ELF32 file's are copied.

use std::borrow::Cow;

use object::endian::{I64, U64};
use object::read::elf::{CompressionHeader, FileHeader as _};
use object::{Pod, elf};

use super::elf_class::ElfClass;
use super::format::{
    CompressionFields, DynamicEntry, FileHeader, LE, ProgramHeader, Rela, Relocation, SectionFields,
    SectionHeader, SegmentFields, Sym, SymbolFields,
};

type NarrowFileHeader = elf::FileHeader32<LE>;

/// A record of ELF64 that has a counterpart in ELF32.
pub trait Widen: Pod {
    type Narrow: Pod;

    fn widen(narrow: &Self::Narrow) -> Self;
}

/// The records that `bytes` hold. `None` if they end in the middle of one.
#[inline]
pub fn table<T: Widen>(class: ElfClass, bytes: &[u8]) -> Option<Cow<'_, [T]>> {
    if class.is_64() {
        return object::slice_from_all_bytes(bytes).ok().map(Cow::Borrowed);
    }
    object::slice_from_all_bytes(bytes).ok().map(widen_all)
}

#[cold]
fn widen_all<'a, T: Widen>(narrow: &[T::Narrow]) -> Cow<'a, [T]> {
    narrow.iter().map(T::widen).collect()
}

/// The header's fields that give the sizes of records are not widened, and still describe the file.
pub fn file_header(bytes: &[u8]) -> object::Result<FileHeader> {
    if ElfClass::of_file(bytes).is_64() {
        FileHeader::parse(bytes).copied()
    } else {
        NarrowFileHeader::parse(bytes).map(FileHeader::widen)
    }
}

pub fn section_headers(bytes: &[u8]) -> object::Result<Cow<'_, [SectionHeader]>> {
    if ElfClass::of_file(bytes).is_64() {
        FileHeader::parse(bytes)?.section_headers(LE, bytes).map(Cow::Borrowed)
    } else {
        NarrowFileHeader::parse(bytes)?.section_headers(LE, bytes).map(widen_all)
    }
}

pub fn program_headers(bytes: &[u8]) -> object::Result<Cow<'_, [ProgramHeader]>> {
    if ElfClass::of_file(bytes).is_64() {
        FileHeader::parse(bytes)?.program_headers(LE, bytes).map(Cow::Borrowed)
    } else {
        NarrowFileHeader::parse(bytes)?.program_headers(LE, bytes).map(widen_all)
    }
}

/// The index of `.shstrtab`.
pub fn section_names_index(bytes: &[u8]) -> object::Result<u32> {
    if ElfClass::of_file(bytes).is_64() {
        FileHeader::parse(bytes)?.shstrndx(LE, bytes)
    } else {
        NarrowFileHeader::parse(bytes)?.shstrndx(LE, bytes)
    }
}

/// The relocations of an `SHT_REL` section, with addends of zero. `None` if it ends in the middle of one.
pub fn without_addends(class: ElfClass, bytes: &[u8]) -> Option<Vec<Relocation>> {
    if class.is_64() {
        let records: &[elf::Rel64<LE>] = object::slice_from_all_bytes(bytes).ok()?;
        Some(records.iter().map(|&rel| Relocation::from(&Rela::from(rel))).collect())
    } else {
        let records: &[elf::Rel32<LE>] = object::slice_from_all_bytes(bytes).ok()?;
        Some(records.iter().map(|&rel| Relocation::from(&Rela::widen(&rel.into()))).collect())
    }
}

/// Splits a compressed section into its header and its stream. `None` if the header is cut short.
pub fn compression_header(class: ElfClass, section: &[u8]) -> Option<(CompressionFields, &[u8])> {
    fn split<Header: CompressionHeader<Endian = LE>>(section: &[u8]) -> Option<(CompressionFields, &[u8])> {
        let (header, stream) = object::from_bytes::<Header>(section).ok()?;
        let fields = CompressionFields {
            format: header.ch_type(LE),
            size: header.ch_size(LE).into(),
            alignment: header.ch_addralign(LE).into(),
        };
        Some((fields, stream))
    }
    if class.is_64() {
        split::<elf::CompressionHeader64<LE>>(section)
    } else {
        split::<elf::CompressionHeader32<LE>>(section)
    }
}

impl Widen for FileHeader {
    type Narrow = NarrowFileHeader;

    fn widen(narrow: &Self::Narrow) -> Self {
        Self {
            e_ident: narrow.e_ident,
            e_type: narrow.e_type,
            e_machine: narrow.e_machine,
            e_version: narrow.e_version,
            e_entry: U64::new(LE, narrow.e_entry.get(LE).into()),
            e_phoff: U64::new(LE, narrow.e_phoff.get(LE).into()),
            e_shoff: U64::new(LE, narrow.e_shoff.get(LE).into()),
            e_flags: narrow.e_flags,
            e_ehsize: narrow.e_ehsize,
            e_phentsize: narrow.e_phentsize,
            e_phnum: narrow.e_phnum,
            e_shentsize: narrow.e_shentsize,
            e_shnum: narrow.e_shnum,
            e_shstrndx: narrow.e_shstrndx,
        }
    }
}

impl Widen for ProgramHeader {
    type Narrow = elf::ProgramHeader32<LE>;

    fn widen(narrow: &Self::Narrow) -> Self {
        Self::from(SegmentFields {
            kind: narrow.p_type.get(LE),
            flags: narrow.p_flags.get(LE),
            offset: narrow.p_offset.get(LE).into(),
            address: narrow.p_vaddr.get(LE).into(),
            load_address: narrow.p_paddr.get(LE).into(),
            file_size: narrow.p_filesz.get(LE).into(),
            memory_size: narrow.p_memsz.get(LE).into(),
            alignment: narrow.p_align.get(LE).into(),
        })
    }
}

impl Widen for SectionHeader {
    type Narrow = elf::SectionHeader32<LE>;

    fn widen(narrow: &Self::Narrow) -> Self {
        Self::from(SectionFields {
            name: narrow.sh_name.get(LE),
            kind: narrow.sh_type.get(LE),
            flags: narrow.sh_flags.get(LE).into(),
            address: narrow.sh_addr.get(LE).into(),
            offset: narrow.sh_offset.get(LE).into(),
            size: narrow.sh_size.get(LE).into(),
            link: narrow.sh_link.get(LE),
            info: narrow.sh_info.get(LE),
            alignment: narrow.sh_addralign.get(LE).into(),
            entry_size: narrow.sh_entsize.get(LE).into(),
        })
    }
}

impl Widen for Sym {
    type Narrow = elf::Sym32<LE>;

    fn widen(narrow: &Self::Narrow) -> Self {
        Self::from(SymbolFields {
            name: narrow.st_name.get(LE),
            binding: narrow.st_bind(),
            kind: narrow.st_type(),
            other: narrow.st_other,
            section: narrow.st_shndx.get(LE),
            value: narrow.st_value.get(LE).into(),
            size: narrow.st_size.get(LE).into(),
        })
    }
}

impl Widen for DynamicEntry {
    type Narrow = elf::Dyn32<LE>;

    fn widen(narrow: &Self::Narrow) -> Self {
        Self {
            d_tag: I64::new(LE, narrow.d_tag.get(LE).into()),
            d_val: U64::new(LE, narrow.d_val.get(LE).into()),
        }
    }
}

impl Widen for Rela {
    type Narrow = elf::Rela32<LE>;

    fn widen(narrow: &Self::Narrow) -> Self {
        Self::from(Relocation {
            offset: narrow.r_offset.get(LE).into(),
            kind: narrow.r_type(LE),
            symbol: narrow.r_sym(LE),
            addend: narrow.r_addend.get(LE).into(),
        })
    }
}

/// Each record that [`ElfClass`] encodes is read back through the structs of the `object` crate.
#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use object::bytes_of;

    use super::*;

    fn for_each_case(check: impl Fn(ElfClass, &mut Rng)) {
        for class in [ElfClass::Elf64, ElfClass::Elf32Rela, ElfClass::Elf32Rel] {
            for seed in 0..100 {
                check(class, &mut Rng::with_seed(seed));
            }
        }
    }

    fn word(class: ElfClass, random: &mut Rng) -> u64 {
        random.u64(..) >> (64 - class.word_bits())
    }

    fn whole<T: Pod>(bytes: &[u8]) -> &T {
        let (record, rest) = object::from_bytes(bytes).unwrap();
        assert!(rest.is_empty());
        record
    }

    fn assert_holds<T: Widen>(class: ElfClass, bytes: &[u8], size: u64, expected: T) {
        assert_eq!(bytes.len() as u64, size);
        let found = if class.is_64() { *whole::<T>(bytes) } else { T::widen(whole(bytes)) };
        assert_eq!(bytes_of(&found), bytes_of(&expected));
    }

    #[test]
    fn file_headers_read_back() {
        for_each_case(|class, random| {
            let noise: Vec<u8> = (0..size_of::<FileHeader>()).map(|_| random.u8(..)).collect();
            let mut header = *whole::<FileHeader>(&noise);
            header.e_entry.set(LE, word(class, random));
            header.e_phoff.set(LE, word(class, random));
            header.e_shoff.set(LE, word(class, random));
            let mut bytes = Vec::new();
            class.put_file_header(&mut bytes, &header);
            assert_holds(class, &bytes, class.file_header_size(), header);
        });
    }

    #[test]
    fn program_headers_read_back() {
        for_each_case(|class, random| {
            let header = ProgramHeader::from(SegmentFields {
                kind: random.u32(..),
                flags: random.u32(..),
                offset: word(class, random),
                address: word(class, random),
                load_address: word(class, random),
                file_size: word(class, random),
                memory_size: word(class, random),
                alignment: word(class, random),
            });
            let mut bytes = Vec::new();
            class.put_program_header(&mut bytes, &header);
            assert_holds(class, &bytes, class.program_header_size(), header);
        });
    }

    #[test]
    fn section_headers_read_back() {
        for_each_case(|class, random| {
            let header = SectionHeader::from(SectionFields {
                name: random.u32(..),
                kind: random.u32(..),
                flags: word(class, random),
                address: word(class, random),
                offset: word(class, random),
                size: word(class, random),
                link: random.u32(..),
                info: random.u32(..),
                alignment: word(class, random),
                entry_size: word(class, random),
            });
            let mut bytes = Vec::new();
            class.put_section_header(&mut bytes, &header);
            assert_holds(class, &bytes, class.section_header_size(), header);
        });
    }

    #[test]
    fn symbols_read_back() {
        for_each_case(|class, random| {
            let fields = SymbolFields {
                name: random.u32(..),
                binding: random.u8(..16),
                kind: random.u8(..16),
                other: random.u8(..),
                section: random.u16(..),
                value: word(class, random),
                size: word(class, random),
            };
            let mut bytes = Vec::new();
            class.put_symbol(&mut bytes, fields);
            assert_holds(class, &bytes, class.symbol_size(), Sym::from(fields));
        });
    }

    #[test]
    fn dynamic_entries_read_back() {
        for_each_case(|class, random| {
            let tag = random.i32(0..).into();
            let value = word(class, random);
            let mut bytes = Vec::new();
            class.put_dynamic_entry(&mut bytes, tag, value);
            let entry = DynamicEntry { d_tag: I64::new(LE, tag), d_val: U64::new(LE, value) };
            assert_holds(class, &bytes, class.dynamic_entry_size(), entry);
        });
    }

    #[test]
    fn relocations_read_back() {
        for_each_case(|class, random| {
            let relocation = Relocation {
                offset: word(class, random),
                kind: random.u8(..).into(),
                symbol: random.u32(..1 << 24),
                addend: random.i32(..).into(),
            };
            let mut bytes = Vec::new();
            class.put_relocation(&mut bytes, relocation);
            if class.has_addends() {
                assert_holds(class, &bytes, class.relocation_size(), Rela::from(relocation));
            } else {
                assert_eq!(bytes.len() as u64, class.relocation_size());
                let found = without_addends(class, &bytes).unwrap();
                assert!(found == [Relocation { addend: 0, ..relocation }]);
            }
        });
    }

    #[test]
    fn compression_headers_read_back() {
        for_each_case(|class, random| {
            let fields = CompressionFields {
                format: random.u32(..),
                size: word(class, random),
                alignment: word(class, random),
            };
            let mut bytes = Vec::new();
            class.put_compression_header(&mut bytes, fields);
            bytes.extend(b"stream");
            assert_eq!(compression_header(class, &bytes), Some((fields, &b"stream"[..])));
        });
    }
}
