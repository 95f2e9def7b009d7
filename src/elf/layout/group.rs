//! The kinds of output section, in their usual order.

use object::elf;

use crate::elf::linked::OutputSection;
use crate::elf::model::format::SHF_X86_64_LARGE;

/// Sections with the same permissions lie together, zeros last, and large ones out of the others' way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Group {
    ReadOnly,
    Code,
    Tdata,
    Tbss,
    Relro,
    Data,
    Bss,
    LargeBss,
    Large,
    Unallocated,
}

pub(super) fn group_of(output: &OutputSection) -> Group {
    let is_in_file = output.is_in_file();
    if !output.is_allocated() {
        Group::Unallocated
    } else if output.has(elf::SHF_TLS) {
        if is_in_file { Group::Tdata } else { Group::Tbss }
    } else if output.has(elf::SHF_EXECINSTR) {
        // Even large code has to be within 2 GiB of `.eh_frame_hdr`.
        Group::Code
    } else if output.has(SHF_X86_64_LARGE as u32) {
        if is_in_file { Group::Large } else { Group::LargeBss }
    } else if !output.has(elf::SHF_WRITE) {
        Group::ReadOnly
    } else if output.is_relro {
        Group::Relro
    } else if is_in_file {
        Group::Data
    } else {
        Group::Bss
    }
}
