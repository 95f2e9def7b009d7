//! The size and the encoding of every record that depends on the width of an address.
//!
//! ELF has two *classes*. ELF32 has the records of ELF64 with addresses, offsets and sizes of four bytes, and
//! with some fields in another order. A machine's ABI also says where a relocation has its addend: in the record
//! (`RELA`), or in the field that it relocates (`REL`).
//!
//! The linker thinks in 64 bits. [`super::widen`] brings inputs to that width, and this module narrows outputs.

use object::elf;

use super::format::{
    CompressionFields, FileHeader, LE, ProgramHeader, Rela, Relocation, SectionHeader, Sym, SymbolFields,
    append,
};
use super::record::SectionRecord;

/// Where `e_ident` has the class.
const CLASS_OFFSET: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum ElfClass {
    #[default]
    Elf64,
    Elf32Rela,
    Elf32Rel,
}

impl ElfClass {
    /// The class by which to read a file. Its section headers say which form its relocations have.
    pub fn of_file(bytes: &[u8]) -> Self {
        if bytes.get(CLASS_OFFSET) == Some(&elf::ELFCLASS32) { Self::Elf32Rela } else { Self::Elf64 }
    }

    #[inline(always)]
    pub fn is_64(self) -> bool {
        self == Self::Elf64
    }

    /// Whether a relocation's record holds its addend.
    #[inline(always)]
    pub fn has_addends(self) -> bool {
        self != Self::Elf32Rel
    }

    /// The value of `EI_CLASS`.
    pub fn identifier(self) -> u8 {
        if self.is_64() { elf::ELFCLASS64 } else { elf::ELFCLASS32 }
    }

    /// The size of an address. Tables of records are aligned to it, and so are GNU properties.
    #[inline(always)]
    pub fn word_size(self) -> u64 {
        self.size_of::<u32, u64>()
    }

    #[inline]
    pub fn word_bits(self) -> u64 {
        self.word_size() * u64::from(u8::BITS)
    }

    /// Whether a word can hold every address below `end`.
    pub fn reaches(self, end: u64) -> bool {
        self.is_64() || end <= 1 << u32::BITS
    }

    pub fn file_header_size(self) -> u64 {
        self.size_of::<elf::FileHeader32<LE>, FileHeader>()
    }

    pub fn program_header_size(self) -> u64 {
        self.size_of::<elf::ProgramHeader32<LE>, ProgramHeader>()
    }

    pub fn section_header_size(self) -> u64 {
        self.size_of::<elf::SectionHeader32<LE>, SectionHeader>()
    }

    #[inline]
    pub fn symbol_size(self) -> u64 {
        self.size_of::<elf::Sym32<LE>, Sym>()
    }

    pub fn dynamic_entry_size(self) -> u64 {
        self.size_of::<elf::Dyn32<LE>, elf::Dyn64<LE>>()
    }

    #[inline]
    pub fn relocation_size(self) -> u64 {
        match self {
            Self::Elf32Rel => size_of::<elf::Rel32<LE>>() as u64,
            _ => self.size_of::<elf::Rela32<LE>, Rela>(),
        }
    }

    #[inline(always)]
    fn size_of<Narrow, Wide>(self) -> u64 {
        if self.is_64() { size_of::<Wide>() as u64 } else { size_of::<Narrow>() as u64 }
    }

    /// What goes with the form of the relocations.
    pub fn relocation_form(self) -> &'static RelocationForm {
        if self.has_addends() { &RELA } else { &REL }
    }

    /// The value of `r_info`.
    #[inline]
    pub fn relocation_info(self, relocation: Relocation) -> u64 {
        let kind_bits = if self.is_64() { u32::BITS } else { u8::BITS };
        u64::from(relocation.symbol) << kind_bits | u64::from(relocation.kind)
    }

    /// ELF32 takes the low half, as its arithmetic wraps there.
    #[inline]
    pub fn put_word(self, out: &mut Vec<u8>, value: u64) {
        if self.is_64() {
            append(out, value.to_le_bytes());
        } else {
            put_u32(out, value as u32);
        }
    }

    pub fn put_file_header(self, out: &mut Vec<u8>, header: &FileHeader) {
        // These bytes are alike in both classes: `e_ident`, `e_type`, `e_machine` and `e_version`.
        out.extend_from_slice(&object::bytes_of(header)[..std::mem::offset_of!(FileHeader, e_entry)]);
        self.put_word(out, header.e_entry.get(LE));
        self.put_word(out, header.e_phoff.get(LE));
        self.put_word(out, header.e_shoff.get(LE));
        // So are those from `e_flags` on.
        out.extend_from_slice(&object::bytes_of(header)[std::mem::offset_of!(FileHeader, e_flags)..]);
    }

    pub fn put_program_header(self, out: &mut Vec<u8>, header: &ProgramHeader) {
        if self.is_64() {
            return append(out, *header);
        }
        append(out, header.p_type);
        for field in [header.p_offset, header.p_vaddr, header.p_paddr, header.p_filesz, header.p_memsz] {
            self.put_word(out, field.get(LE));
        }
        append(out, header.p_flags);
        self.put_word(out, header.p_align.get(LE));
    }

    pub fn put_section_header(self, out: &mut Vec<u8>, header: &SectionHeader) {
        put_u32(out, header.name_offset());
        put_u32(out, header.kind());
        self.put_word(out, header.flags());
        self.put_word(out, header.address());
        self.put_word(out, header.offset());
        self.put_word(out, header.size());
        put_u32(out, header.linked_index());
        put_u32(out, header.info());
        self.put_word(out, header.alignment());
        self.put_word(out, header.entry_size());
    }

    #[inline]
    pub fn put_symbol(self, out: &mut Vec<u8>, fields: SymbolFields) {
        let symbol = Sym::from(fields);
        if self.is_64() {
            return append(out, symbol);
        }
        put_u32(out, fields.name);
        self.put_word(out, fields.value);
        self.put_word(out, fields.size);
        out.extend([symbol.st_info, symbol.st_other]);
        append(out, symbol.st_shndx);
    }

    pub fn put_dynamic_entry(self, out: &mut Vec<u8>, tag: i64, value: u64) {
        self.put_word(out, tag as u64);
        self.put_word(out, value);
    }

    /// Without [`Self::has_addends`], the caller has put the addend into the relocated field.
    #[inline]
    pub fn put_relocation(self, out: &mut Vec<u8>, relocation: Relocation) {
        if self.is_64() {
            return append(out, Rela::from(relocation));
        }
        self.put_word(out, relocation.offset);
        self.put_word(out, self.relocation_info(relocation));
        if self.has_addends() {
            self.put_word(out, relocation.addend as u64);
        }
    }

    pub fn put_compression_header(self, out: &mut Vec<u8>, fields: CompressionFields) {
        // In ELF64 a reserved field of zeros follows the format, and the two make a word.
        self.put_word(out, fields.format.into());
        self.put_word(out, fields.size);
        self.put_word(out, fields.alignment);
    }
}

#[inline]
fn put_u32(out: &mut Vec<u8>, value: u32) {
    append(out, value.to_le_bytes());
}

/// The names, section types and dynamic tags that differ between `RELA` and `REL`.
pub struct RelocationForm {
    /// With a section's name after it, this names the section's relocations.
    pub prefix: &'static str,
    pub dynamic_name: &'static str,
    pub plt_name: &'static str,
    /// A static program has this in place of [`Self::plt_name`], between the two symbols.
    pub ifunc_name: &'static str,
    pub ifunc_start_symbol: &'static str,
    pub ifunc_end_symbol: &'static str,
    pub section_kind: u32,
    pub table_tag: i64,
    pub size_tag: i64,
    pub entry_size_tag: i64,
    pub relative_count_tag: i64,
    pub android_section_kind: u32,
    pub android_table_tag: i64,
    pub android_size_tag: i64,
}

const SHT_ANDROID_REL: u32 = 0x6000_0001;
const SHT_ANDROID_RELA: u32 = 0x6000_0002;
const DT_ANDROID_REL: i64 = 0x6000_000f;
const DT_ANDROID_RELSZ: i64 = 0x6000_0010;
const DT_ANDROID_RELA: i64 = 0x6000_0011;
const DT_ANDROID_RELASZ: i64 = 0x6000_0012;

const RELA: RelocationForm = RelocationForm {
    prefix: ".rela",
    dynamic_name: ".rela.dyn",
    plt_name: ".rela.plt",
    ifunc_name: ".rela.iplt",
    ifunc_start_symbol: "__rela_iplt_start",
    ifunc_end_symbol: "__rela_iplt_end",
    section_kind: elf::SHT_RELA,
    table_tag: elf::DT_RELA,
    size_tag: elf::DT_RELASZ,
    entry_size_tag: elf::DT_RELAENT,
    relative_count_tag: elf::DT_RELACOUNT,
    android_section_kind: SHT_ANDROID_RELA,
    android_table_tag: DT_ANDROID_RELA,
    android_size_tag: DT_ANDROID_RELASZ,
};

const REL: RelocationForm = RelocationForm {
    prefix: ".rel",
    dynamic_name: ".rel.dyn",
    plt_name: ".rel.plt",
    ifunc_name: ".rel.iplt",
    ifunc_start_symbol: "__rel_iplt_start",
    ifunc_end_symbol: "__rel_iplt_end",
    section_kind: elf::SHT_REL,
    table_tag: elf::DT_REL,
    size_tag: elf::DT_RELSZ,
    entry_size_tag: elf::DT_RELENT,
    relative_count_tag: elf::DT_RELCOUNT,
    android_section_kind: SHT_ANDROID_REL,
    android_table_tag: DT_ANDROID_REL,
    android_size_tag: DT_ANDROID_RELSZ,
};
