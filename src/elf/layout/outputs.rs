//! The type, flags and alignment of each output section, from those of its members.

use index_vec::IndexVec;
use object::elf;

use super::LayoutInputs;
use crate::base::ids::ParMap;
use crate::base::text::ByteSlice;
use crate::elf::file::FileList;
use crate::elf::linked::{Member, Members, OutputSection};
use crate::elf::model::format::{SHF_AARCH64_PURECODE, SHF_X86_64_LARGE, SectionFields};
use crate::elf::model::record::SectionRecord;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Config, Paging};
use crate::elf::placement::{DescriptionId, Item, Output, OutputId, Placement, Step};
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::script::ast::{Binary, Constant, Content, Expr, SectionKind};

/// Only the loader writes to these, so it can protect them afterwards.
const RELRO_NAMES: [&str; 12] = [
    ".got",
    ".dynamic",
    ".data.rel.ro",
    ".bss.rel.ro",
    ".relro_padding",
    ".eh_frame",
    ".jcr",
    ".ctors",
    ".dtors",
    ".init_array",
    ".fini_array",
    ".preinit_array",
];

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
    extend_relro(program.config, &program.placement, &mut outputs);
    // The loader aligns each thread's block only as a whole.
    let thread_locals = || outputs.iter().filter(|output| output.has(elf::SHF_TLS));
    let alignment = thread_locals().map(|output| output.header.alignment).max().unwrap_or(1);
    let has_data = thread_locals().any(OutputSection::is_in_file);
    let firsts =
        outputs.iter_mut().filter(|output| output.has(elf::SHF_TLS) && output.is_in_file() == has_data);
    for output in firsts {
        output.header.alignment = alignment;
    }

    drop_idle_padding(&program.placement, &mut outputs);
    outputs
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

/// As in GNU ld, what a script lists between `DATA_SEGMENT_ALIGN` and `DATA_SEGMENT_RELRO_END` is RELRO by any name.
fn extend_relro(config: &Config, placement: &Placement, outputs: &mut IndexVec<OutputId, OutputSection>) {
    let steps = &placement.steps;
    let find = |wanted: Binary| {
        steps.iter().position(|step| {
            matches!(step, Step::Assign(assignment)
                if matches!(assignment.value, Expr::Binary(operator, ..) if operator == wanted))
        })
    };
    let (Some(start), Some(end)) = (find(Binary::DataSegmentAlign), find(Binary::DataSegmentRelroEnd)) else {
        return;
    };
    for step in steps.get(start..end).unwrap_or_default() {
        if let Step::Output(id) = *step {
            outputs[id].is_relro = may_be_relro(config, placement, &placement.outputs[id], &outputs[id]);
        }
    }
}

/// `.relro_padding` is left out unless there is something to protect.
fn drop_idle_padding(placement: &Placement, outputs: &mut IndexVec<OutputId, OutputSection>) {
    let section = SyntheticSection::RelroPadding.section();
    if placement.is_discarded(section) {
        return;
    }
    let padding = placement.output_of(section);
    let is_protected = |output: &OutputSection| output.is_relro && !output.is_empty && !output.is_tbss();
    if !outputs.iter_enumerated().any(|(id, output)| id != padding && is_protected(output)) {
        let header = SectionFields { alignment: 1, ..SectionFields::default() };
        outputs[padding] = OutputSection { header, ..OutputSection::default() };
    }
}

fn describe_one<'a>(
    program: &Program<'a>,
    output: &Output<'a>,
    descriptions: &[&Members],
) -> OutputSection<'a> {
    let contents = || {
        output
            .items
            .iter()
            .filter_map(|item| if let Item::Script(content) = item { Some(*content) } else { None })
    };
    // A fill is for the gaps between bytes, so it gives none to a section of zeros.
    let has_fill = contents().any(|content| matches!(content, Content::Fill(..)))
        || output.script.is_some_and(|script| script.fill.is_some());
    let has_data = contents().any(|content| matches!(content, Content::Data { .. }))
        || (has_fill && descriptions.is_empty());
    let (any, lacking) = descriptions
        .iter()
        .fold((SectionFlags::empty(), SectionFlags::empty()), |(any, lacking), description| {
            (any | description.any, lacking | description.lacking)
        });
    let mut header = SectionFields {
        kind: kind_of(&program.files, &program.sections, descriptions, has_data),
        flags: match descriptions {
            [] => elf::SHF_ALLOC.into(),
            _ => flags_of(any, lacking),
        },
        alignment: 1 << descriptions.iter().map(|description| description.alignment_log2).max().unwrap_or(0),
        ..SectionFields::default()
    };
    // Tools know a note by its type, which GNU ld takes from the name.
    if descriptions.is_empty() && has_data && output.name.starts_with(b".note") {
        header.kind = elf::SHT_NOTE;
    }
    // It may hold only copies, and zeros there would end the segment in the middle of RELRO.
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
        is_empty: !descriptions.iter().any(|description| description.is_sized) && contents().all(is_idle),
        first: descriptions.iter().map(|description| description.list[0].id).min(),
        ..OutputSection::default()
    };
    section.is_relro = is_relro(program.config, &program.placement, output, &section);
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
    let flags = [
        (any.contains(SectionFlags::ALLOCATED), elf::SHF_ALLOC),
        (any.contains(SectionFlags::WRITABLE), elf::SHF_WRITE),
        (any.contains(SectionFlags::EXECUTABLE), elf::SHF_EXECINSTR),
        (any.contains(SectionFlags::THREAD_LOCAL), elf::SHF_TLS),
        (!lacking.contains(SectionFlags::LARGE), SHF_X86_64_LARGE as u32),
        (!lacking.contains(SectionFlags::EXECUTE_ONLY), SHF_AARCH64_PURECODE),
        (!lacking.contains(SectionFlags::LINK_ORDER), elf::SHF_LINK_ORDER),
    ];
    flags.into_iter().filter(|&(holds, _)| holds).fold(0, |all, (_, flag)| all | u64::from(flag))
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
    if let Some(first @ (1.., _)) = shapes.next()
        && shapes.all(|shape| shape == first)
    {
        header.entry_size = first.0;
        header.flags |= if lacking.contains(SectionFlags::MERGED) { 0 } else { first.1 };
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

fn is_relro(config: &Config, placement: &Placement, output: &Output, section: &OutputSection) -> bool {
    let is_constant = section.has(elf::SHF_TLS)
        || matches!(section.header.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
        || RELRO_NAMES.iter().any(|name| name.as_bytes() == output.name)
        || (output.script.is_none() && matches!(Class::of(output.name), Class::DataRelRo | Class::BssRelRo))
        || (output.name == b".got.plt" && config.dynamic.bind_now);
    is_constant && section.has_members && may_be_relro(config, placement, output, section)
}

pub(super) fn may_be_relro(
    config: &Config,
    placement: &Placement,
    output: &Output,
    section: &OutputSection,
) -> bool {
    // A script may put the PLT's slots into `.got`, and they are written for as long as the program runs.
    let slots = SyntheticSection::GotPlt.section();
    let binds_lazily = !config.dynamic.bind_now
        && output.descriptions().any(|description| description == placement.description_of[slots]);
    let is_on = !config.layout.no_relro && config.layout.paging == Paging::Demand;
    // An overlay's pages hold other sections too.
    let is_in_overlay = output.script.is_some_and(|script| script.in_overlay);
    is_on && !binds_lazily && !is_in_overlay && section.is_allocated() && section.has(elf::SHF_WRITE)
}
