//! The records of ELF as the linker handles them: 64-bit and little-endian. [`super::elf_class`] has ELF32's.

pub use object::LittleEndian as LE;
use object::elf;
use object::endian::{I64, U16, U32, U64};

use crate::base::sys;

pub type FileHeader = elf::FileHeader64<LE>;
pub type ProgramHeader = elf::ProgramHeader64<LE>;
pub type SectionHeader = elf::SectionHeader64<LE>;
pub type Sym = elf::Sym64<LE>;
pub type Rela = elf::Rela64<LE>;
pub type DynamicEntry = elf::Dyn64<LE>;

pub const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;
pub const SHT_LLVM_CALL_GRAPH_PROFILE: u32 = 0x6fff_4c09;
pub const SHT_GNU_SFRAME: u32 = 0x6fff_fff4;
pub const SHF_X86_64_LARGE: u64 = 0x1000_0000;
/// The code has no data in it, so it need not be readable.
pub const SHF_AARCH64_PURECODE: u32 = 0x2000_0000;
pub const SHN_X86_64_LCOMMON: u16 = 0xff02;

/// A relocation, decoded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: u32,
    pub addend: i64,
}

impl From<&Rela> for Relocation {
    #[inline(always)]
    fn from(rela: &Rela) -> Self {
        let offset = rela.r_offset.get(LE);
        let info = rela.r_info.get(LE);
        let addend = rela.r_addend.get(LE);
        Self { offset, kind: info as u32, symbol: (info >> 32) as u32, addend }
    }
}

impl From<Relocation> for Rela {
    #[inline]
    fn from(Relocation { offset, kind, symbol, addend }: Relocation) -> Self {
        let info = u64::from(symbol) << 32 | u64::from(kind);
        Self { r_offset: U64::new(LE, offset), r_info: U64::new(LE, info), r_addend: I64::new(LE, addend) }
    }
}

/// A symbol table entry, to be encoded.
#[derive(Clone, Copy, Default)]
pub struct SymbolFields {
    pub name: u32,
    pub binding: u8,
    pub kind: u8,
    pub other: u8,
    pub section: u16,
    pub value: u64,
    pub size: u64,
}

impl From<SymbolFields> for Sym {
    #[inline]
    fn from(fields: SymbolFields) -> Self {
        Self {
            st_name: U32::new(LE, fields.name),
            st_info: fields.binding << 4 | fields.kind,
            st_other: fields.other,
            st_shndx: U16::new(LE, fields.section),
            st_value: U64::new(LE, fields.value),
            st_size: U64::new(LE, fields.size),
        }
    }
}

/// A section header, to be encoded.
#[derive(Clone, Copy, Default)]
pub struct SectionFields {
    pub name: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub alignment: u64,
    pub entry_size: u64,
}

impl From<SectionFields> for SectionHeader {
    fn from(fields: SectionFields) -> Self {
        Self {
            sh_name: U32::new(LE, fields.name),
            sh_type: U32::new(LE, fields.kind),
            sh_flags: U64::new(LE, fields.flags),
            sh_addr: U64::new(LE, fields.address),
            sh_offset: U64::new(LE, fields.offset),
            sh_size: U64::new(LE, fields.size),
            sh_link: U32::new(LE, fields.link),
            sh_info: U32::new(LE, fields.info),
            sh_addralign: U64::new(LE, fields.alignment),
            sh_entsize: U64::new(LE, fields.entry_size),
        }
    }
}

/// A program header, to be encoded: a range of the file that the loader maps or consults.
#[derive(Clone, Copy, Default)]
pub struct SegmentFields {
    pub kind: u32,
    pub flags: u32,
    pub offset: u64,
    pub address: u64,
    pub load_address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub alignment: u64,
}

impl From<SegmentFields> for ProgramHeader {
    fn from(fields: SegmentFields) -> Self {
        Self {
            p_type: U32::new(LE, fields.kind),
            p_flags: U32::new(LE, fields.flags),
            p_offset: U64::new(LE, fields.offset),
            p_vaddr: U64::new(LE, fields.address),
            p_paddr: U64::new(LE, fields.load_address),
            p_filesz: U64::new(LE, fields.file_size),
            p_memsz: U64::new(LE, fields.memory_size),
            p_align: U64::new(LE, fields.alignment),
        }
    }
}

/// The header of a compressed section, which describes the bytes as they were before.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CompressionFields {
    /// An `ELFCOMPRESS_*`.
    pub format: u32,
    pub size: u64,
    pub alignment: u64,
}

#[inline]
pub fn append<T: object::Pod>(out: &mut Vec<u8>, value: T) {
    out.extend_from_slice(object::bytes_of(&value));
}

#[inline]
pub fn read_u32(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// The string at `offset` of a string table, or nothing if the offset is outside it.
#[inline]
pub fn string_at(table: &[u8], offset: u32) -> &[u8] {
    let rest = table.get(offset as usize..).unwrap_or_default();
    &rest[..sys::find_either(rest, 0, 0).unwrap_or(rest.len())]
}

#[inline]
pub fn prefetch_string(table: &[u8], offset: u32) {
    const CACHE_LINE: usize = 64;
    for distance in [0, CACHE_LINE] {
        if let Some(byte) = table.get(offset as usize + distance) {
            sys::prefetch(byte);
        }
    }
}

/// A string table in the making. It starts with the empty string.
#[derive(Clone)]
pub struct Strings(pub Vec<u8>);

impl Default for Strings {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Strings {
    pub fn add(&mut self, string: impl AsRef<[u8]>) -> u32 {
        let offset = self.0.len() as u32;
        self.0.extend_from_slice(string.as_ref());
        self.0.push(0);
        offset
    }
}

/// `alignment` is a power of two. Layout notices a sum that wraps, so this need not.
#[inline]
pub fn align_up(value: u64, alignment: u64) -> u64 {
    value.wrapping_add(alignment - 1) & !(alignment - 1)
}

/// Whether a library's symbol of this type is code, which gets a PLT entry where data gets a copy.
/// Assembly often leaves a label without a type, and then its section decides.
pub fn is_code(kind: u8, section: Option<&SectionHeader>) -> bool {
    let is_executable = |header: &SectionHeader| header.sh_flags.get(LE) & u64::from(elf::SHF_EXECINSTR) != 0;
    is_function(kind) || (kind == elf::STT_NOTYPE && section.is_some_and(is_executable))
}

#[inline]
pub fn is_function(kind: u8) -> bool {
    matches!(kind, elf::STT_FUNC | elf::STT_GNU_IFUNC)
}

/// Whether a library with these segments cannot write to `address` once it is loaded.
pub fn is_read_only(segments: &[ProgramHeader], address: u64) -> bool {
    segments.iter().any(|segment| {
        matches!(segment.p_type.get(LE), elf::PT_LOAD | elf::PT_GNU_RELRO)
            && segment.p_flags.get(LE) & elf::PF_W == 0
            && address.wrapping_sub(segment.p_vaddr.get(LE)) < segment.p_memsz.get(LE)
    })
}
