//! The table of section headers, and the fields of the ELF header that describe it.
//!
//! Those fields have 16 bits. The gABI puts a number that is too large for them into the null section's
//! header, and a marker in its place.

use object::elf;

use super::elf_class::ElfClass;
use super::format::{FileHeader, LE, SectionHeader};

pub struct SectionTable {
    pub class: ElfClass,
    pub offset: u64,
    /// The null section's header comes first.
    pub headers: Vec<SectionHeader>,
    /// The index of `.shstrtab`.
    pub names_index: usize,
}

impl SectionTable {
    pub fn describe_in(&self, header: &mut FileHeader) {
        header.e_shoff.set(LE, self.offset);
        header.e_shentsize.set(LE, self.class.section_header_size() as u16);
        header.e_shnum.set(LE, in_16_bits(self.headers.len()).unwrap_or(0));
        header.e_shstrndx.set(LE, in_16_bits(self.names_index).unwrap_or(elf::SHN_XINDEX));
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        let if_too_large = |number: usize| if in_16_bits(number).is_none() { number } else { 0 };
        let count = if_too_large(self.headers.len());
        self.headers[0].sh_size.set(LE, count as u64);
        self.headers[0].sh_link.set(LE, if_too_large(self.names_index) as u32);
        let mut bytes = Vec::with_capacity(self.headers.len() * self.class.section_header_size() as usize);
        for header in &self.headers {
            self.class.put_section_header(&mut bytes, header);
        }
        bytes
    }
}

/// `None` for a section index that would read as one of the reserved values.
#[inline]
pub fn in_16_bits(index: usize) -> Option<u16> {
    u16::try_from(index).ok().filter(|&index| index < elf::SHN_LORESERVE)
}
