//! The type, flags and alignment of each output section, from those of its members.

use index_vec::IndexVec;
use object::elf;

use super::{LayoutInputs, relro};
use crate::base::ids::ParMap;
use crate::base::text::ByteSlice;
use crate::elf::file::FileList;
use crate::elf::linked::{Member, Members, OutputSection};
use crate::elf::model::format::{SHF_AARCH64_PURECODE, SHF_X86_64_LARGE, SectionFields};
use crate::elf::model::record::SectionRecord;
use crate::elf::options::Paging;
use crate::elf::placement::{DescriptionId, Item, Output, OutputId, Placement};
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::script::ast::{Binary, Constant, Content, Expr, SectionKind};

pub(super) fn describe<'a>(
    inputs: LayoutInputs<'_, 'a>,
    members: &IndexVec<DescriptionId, Members>,
) -> IndexVec<OutputId, OutputSection<'a>> {
    let program = inputs.program;
    let mut outputs = program.placement.outputs.par_map(|_, output| {
        let descriptions: Vec<&Members> = output
            .descriptions()
            .map(|description| &members[description])
            .filter(|description| !description.list.is_empty())
            .collect();
        describe_one(program, output, &descriptions)
    });
    inherit_permissions(&program.placement, &mut outputs);
    relro::extend_by_script(program.config, &program.placement, &mut outputs);
    align_thread_locals(&mut outputs);
    relro::drop_idle_padding(&program.placement, &mut outputs);
    outputs
}

/// The loader aligns each thread's block only as a whole, so what starts the block gets the greatest alignment in it.
fn align_thread_locals(outputs: &mut IndexVec<OutputId, OutputSection>) {
    let thread_locals = || outputs.iter().filter(|output| output.has(elf::SHF_TLS));
    let alignment = thread_locals().map(|output| output.header.alignment).max().unwrap_or(1);
    let has_data = thread_locals().any(OutputSection::is_in_file);
    for output in outputs.iter_mut() {
        if output.has(elf::SHF_TLS) && output.is_in_file() == has_data {
            output.header.alignment = alignment;
        }
    }
}

/// A section that holds only what the script writes has no flags of its own. As in lld, it is writable if the one
/// before it is. One that only reserves room, such as a stack, is of no use unless it is writable.
fn inherit_permissions(placement: &Placement, outputs: &mut IndexVec<OutputId, OutputSection>) {
    let mut is_writable = false;
    for (output, placed) in outputs.iter_mut().zip(&placement.outputs) {
        let Some(script) = placed.script else { continue };
        if output.has_members {
            is_writable = output.has(elf::SHF_WRITE);
        } else if script.kind != Some(SectionKind::ReadOnly) {
            let is_room =
                !output.is_in_file() && script.kind.is_none() && script.contents.iter().any(reserves_room);
            if is_writable || is_room {
                output.header.flags |= u64::from(elf::SHF_WRITE);
            }
        }
    }
}

fn reserves_room(content: &Content) -> bool {
    let Content::Assign(assignment) = content else { return false };
    assignment.symbol == "." && !matches!(assignment.value, Expr::Binary(Binary::Align, ..))
}

fn describe_one<'a>(
    program: &Program<'a>,
    output: &Output<'a>,
    descriptions: &[&Members],
) -> OutputSection<'a> {
    let contents = || {
        output.items.iter().filter_map(|item| match item {
            Item::Script(content) => Some(*content),
            Item::Description(_) => None,
        })
    };
    // A fill is for the gaps between bytes, so it gives none to a section of zeros.
    let has_fill = contents().any(|content| matches!(content, Content::Fill(..)))
        || output.script.is_some_and(|script| script.fill.is_some());
    let has_data = contents().any(|content| matches!(content, Content::Data { .. }))
        || (has_fill && descriptions.is_empty());
    let mut any = SectionFlags::empty();
    let mut lacking = SectionFlags::empty();
    for description in descriptions {
        any |= description.any;
        lacking |= description.lacking;
    }
    let mut header = SectionFields {
        kind: kind_of(&program.files, &program.sections, descriptions, has_data),
        flags: if descriptions.is_empty() { elf::SHF_ALLOC.into() } else { flags_of(any, lacking) },
        alignment: 1 << descriptions.iter().map(|description| description.alignment_log2).max().unwrap_or(0),
        ..SectionFields::default()
    };
    // Tools know a note by its type, which GNU ld takes from the name.
    if descriptions.is_empty() && has_data && output.name.starts_with(b".note") {
        header.kind = elf::SHT_NOTE;
    }
    // `.data.rel.ro` may hold only copies, and zeros there would end the segment in the middle of RELRO.
    if output.name == b".data.rel.ro" && header.kind == elf::SHT_NOBITS && !descriptions.is_empty() {
        header.kind = elf::SHT_PROGBITS;
    }
    let is_table = !matches!(header.kind, elf::SHT_PROGBITS | elf::SHT_NOBITS);
    if is_table || !contents().any(adds_bytes) {
        copy_entry_size(&program.files, &program.sections, descriptions, lacking, &mut header);
    }
    if program.config.layout.paging == Paging::NoneAndWritable && any.contains(SectionFlags::EXECUTABLE) {
        header.flags |= u64::from(elf::SHF_WRITE);
    }
    match output.script.and_then(|script| script.kind) {
        Some(SectionKind::NoLoad) => header.kind = elf::SHT_NOBITS,
        Some(SectionKind::NotAllocated) => header.flags &= !u64::from(elf::SHF_ALLOC),
        Some(SectionKind::ReadOnly) => header.flags &= !u64::from(elf::SHF_WRITE),
        Some(SectionKind::Type(kind)) => header.kind = section_kind(kind).unwrap_or(header.kind),
        None => {}
    }
    let is_idle = |content: &Content| {
        matches!(content, Content::Assign(assignment)
            if assignment.provide && !program.symbols.provided.contains(assignment.symbol))
    };
    let mut section = OutputSection {
        header,
        has_members: !descriptions.is_empty(),
        has_only_zeros: !lacking.contains(SectionFlags::NOBITS),
        is_empty: !descriptions.iter().any(|description| description.has_nonempty_member)
            && contents().all(is_idle),
        first: descriptions.iter().map(|description| description.list[0].id).min(),
        ..OutputSection::default()
    };
    section.is_relro = relro::is_relro(program.config, &program.placement, output, &section);
    section
}

fn adds_bytes(content: &Content) -> bool {
    match content {
        Content::Assign(assignment) => assignment.symbol == ".",
        Content::Data { .. } => true,
        Content::Assert(_) | Content::Inputs(_) | Content::Fill(..) => false,
    }
}

fn kind_of(files: &FileList, sections: &Sections, descriptions: &[&Members], has_data: bool) -> u32 {
    let own_kind = |member: &Member| match sections[member.id].class {
        Class::InitArray => elf::SHT_INIT_ARRAY,
        Class::FiniArray => elf::SHT_FINI_ARRAY,
        Class::EhFrame => elf::SHT_PROGBITS,
        _ => sections.header(files, member.id).kind(),
    };
    let mut kinds = descriptions
        .iter()
        .filter_map(|description| {
            description.list.iter().find(|member| !member.flags.contains(SectionFlags::NOBITS))
        })
        .map(own_kind);
    match kinds.next() {
        None if !has_data => elf::SHT_NOBITS,
        Some(first) if kinds.all(|kind| kind == first) => first,
        _ => elf::SHT_PROGBITS,
    }
}

fn flags_of(any: SectionFlags, lacking: SectionFlags) -> u64 {
    const IF_ANY_HAS: [(SectionFlags, u32); 4] = [
        (SectionFlags::ALLOCATED, elf::SHF_ALLOC),
        (SectionFlags::WRITABLE, elf::SHF_WRITE),
        (SectionFlags::EXECUTABLE, elf::SHF_EXECINSTR),
        (SectionFlags::THREAD_LOCAL, elf::SHF_TLS),
    ];
    const IF_ALL_HAVE: [(SectionFlags, u32); 3] = [
        (SectionFlags::LARGE, SHF_X86_64_LARGE as u32),
        (SectionFlags::EXECUTE_ONLY, SHF_AARCH64_PURECODE),
        (SectionFlags::LINK_ORDER, elf::SHF_LINK_ORDER),
    ];
    let mut flags = 0;
    for (of_member, of_output) in IF_ANY_HAS {
        if any.contains(of_member) {
            flags |= of_output;
        }
    }
    for (of_member, of_output) in IF_ALL_HAVE {
        if !lacking.contains(of_member) {
            flags |= of_output;
        }
    }
    flags.into()
}

/// An output is a table of entries, or of pieces, only if all of its members agree on that.
fn copy_entry_size(
    files: &FileList,
    sections: &Sections,
    descriptions: &[&Members],
    lacking: SectionFlags,
    header: &mut SectionFields,
) {
    let mut shapes = descriptions.iter().flat_map(|description| &description.list).map(|member| {
        let input_header = sections.header(files, member.id);
        (input_header.entry_size(), input_header.flags() & u64::from(elf::SHF_MERGE | elf::SHF_STRINGS))
    });
    let Some((entry_size, merge_flags)) = shapes.next() else { return };
    if entry_size > 0 && shapes.all(|shape| shape == (entry_size, merge_flags)) {
        header.entry_size = entry_size;
        if !lacking.contains(SectionFlags::MERGED) {
            header.flags |= merge_flags;
        }
    }
}

pub(super) fn section_kind(kind: Constant) -> Option<u32> {
    let name = match kind {
        Constant::Number(number) => return number.try_into().ok(),
        Constant::Named(name) => name,
    };
    match name.as_bytes() {
        b"SHT_PROGBITS" => Some(elf::SHT_PROGBITS),
        b"SHT_STRTAB" => Some(elf::SHT_STRTAB),
        b"SHT_NOTE" => Some(elf::SHT_NOTE),
        b"SHT_NOBITS" => Some(elf::SHT_NOBITS),
        b"SHT_INIT_ARRAY" => Some(elf::SHT_INIT_ARRAY),
        b"SHT_FINI_ARRAY" => Some(elf::SHT_FINI_ARRAY),
        b"SHT_PREINIT_ARRAY" => Some(elf::SHT_PREINIT_ARRAY),
        _ => None,
    }
}
