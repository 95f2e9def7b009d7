//! What must hold of every output of held, whatever its peers do.

use object::LittleEndian as LE;
use object::elf::*;
use object::read::elf::{ProgramHeader, SectionHeader};

use crate::facts::Elf;
use crate::link::Link;

const PAGE: u64 = 0x1000;

pub fn check(link: &Link, bytes: &[u8], messages: &str) -> Result<(), String> {
    let elf = Elf::parse(bytes).unwrap();
    let lists_segments = link.text("script.ld").contains("PHDRS");
    for segment in elf.elf_program_headers().iter().filter(|segment| segment.p_type(LE) == PT_LOAD) {
        let address = segment.p_vaddr(LE);
        if address.wrapping_sub(segment.p_offset(LE)) % segment.p_align(LE).max(1) != 0 {
            return Err(format!("the segment at {address:#x} is not congruent with its offset"));
        }
        if segment.p_filesz(LE) > segment.p_memsz(LE) || segment.data(LE, bytes).is_err() {
            return Err(format!("the segment at {address:#x} has more bytes than its memory or the file"));
        }
        if !lists_segments && is_wider_than_it_must_be(&elf, segment) {
            return Err(format!("the segment at {address:#x} joins sections that differ and share no page"));
        }
        let is_writable_code = segment.p_flags(LE) & (PF_W | PF_X) == PF_W | PF_X;
        if is_writable_code
            && !lists_segments
            && !has_section(&elf, SHF_WRITE | SHF_EXECINSTR)
            && !messages.contains("RWX")
        {
            return Err(format!("the code in the segment at {address:#x} is writable, without a word"));
        }
    }
    for segment in elf.elf_program_headers().iter().filter(|segment| segment.p_type(LE) == PT_GNU_RELRO) {
        let start = segment.p_vaddr(LE) / PAGE * PAGE;
        let end = (segment.p_vaddr(LE) + segment.p_memsz(LE)) / PAGE * PAGE;
        for section in elf.elf_section_table().iter() {
            let is_covered = section.sh_addr(LE) < end && start < section.sh_addr(LE) + section.sh_size(LE);
            let name = elf.elf_section_table().section_name(LE, section).unwrap();
            let is_needed_as_it_is = [&b".text"[..], b".data", b".bss"].contains(&name);
            if start < end && is_covered && is_needed_as_it_is {
                return Err(format!("RELRO covers {}", name.escape_ascii()));
            }
        }
    }
    Ok(())
}

fn is_wider_than_it_must_be(elf: &Elf, segment: &ProgramHeader64<LE>) -> bool {
    let mut members = Vec::new();
    for section in elf.elf_section_table().iter().filter(|section| section.sh_size(LE) > 0) {
        let within = section.sh_addr(LE).wrapping_sub(segment.p_vaddr(LE));
        let flags = section.sh_flags(LE) as u32;
        let is_in_file = section.sh_type(LE) != SHT_NOBITS;
        let is_mapped = if is_in_file {
            section.sh_offset(LE).wrapping_sub(segment.p_offset(LE)) == within
        } else {
            flags & SHF_TLS == 0
        };
        if flags & SHF_ALLOC != 0 && within < segment.p_memsz(LE) && is_mapped {
            members.push((section.sh_addr(LE), section.sh_size(LE), flags & (SHF_WRITE | SHF_EXECINSTR)));
        }
    }
    members.sort_unstable();
    let page = segment.p_align(LE).max(1);
    let mut so_far = 0;
    for &[(start, size, flags), (next_start, _, next_flags)] in members.array_windows() {
        so_far |= flags;
        if next_flags != so_far && (start + size - 1) / page < next_start / page {
            return true;
        }
    }
    false
}

fn has_section(elf: &Elf, flags: u32) -> bool {
    elf.elf_section_table().iter().any(|section| section.sh_flags(LE) as u32 & flags == flags)
}
