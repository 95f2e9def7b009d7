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
    match (output.has(elf::SHF_WRITE), output.has(elf::SHF_EXECINSTR), output.is_in_file()) {
        _ if !output.is_allocated() => Group::Unallocated,
        (.., true) if output.has(elf::SHF_TLS) => Group::Tdata,
        _ if output.has(elf::SHF_TLS) => Group::Tbss,
        // Even large code has to be within 2 GiB of `.eh_frame_hdr`.
        (_, true, _) => Group::Code,
        (.., true) if output.has(SHF_X86_64_LARGE as u32) => Group::Large,
        _ if output.has(SHF_X86_64_LARGE as u32) => Group::LargeBss,
        (false, ..) => Group::ReadOnly,
        _ if output.is_relro => Group::Relro,
        (.., true) => Group::Data,
        _ => Group::Bss,
    }
}
