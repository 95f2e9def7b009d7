//! Gathers the atoms into output sections, adds the linker's own, and puts all in order.

use std::cmp::Reverse;

use object::macho::*;

use super::plan::{Layout, OutputBody, OutputSection, Segment};
use super::unwind_info;
use crate::base::diag::{Error, Result};
use crate::base::ids::{self, ParMap};
use crate::base::par::{Map, Set};
use crate::base::text::Text;
use crate::macho::model::names::{DATA, DATA_CONST, LINK_EDIT, PAGE_ZERO, SectionName, TEXT};
use crate::macho::program::{Content, InputSection, Marker, Program};
use crate::macho::select::Selection;
use crate::macho::slots::Slots;
use crate::passes::graph::SectionId;

/// A symbol gives its section's number in one byte.
const MOST_SECTIONS: usize = 255;
/// dyld's opcodes give a segment's index in four bits.
const MOST_SEGMENTS_FOR_OPCODES: usize = 16;

const CODE: u32 = S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS;

/// Gives a layout without addresses.
pub fn arrange<'a>(program: &Program<'a>, selection: &Selection, slots: &Slots) -> Result<Layout<'a>> {
    let mut sections = gather_atoms(program, selection, slots);
    put_ordered_first(program, selection, &mut sections);
    add_slot_sections(program, slots, &mut sections);
    let mut segment_names = Set::from_iter([TEXT, DATA_CONST, DATA].map(Text::from));
    sort(&mut sections, &mut segment_names);
    let unwind = unwind_info::plan(program, &sections)?;
    if !unwind.entries.is_empty() {
        sections.push(section(
            program.output_name(SectionName::new(TEXT, "__unwind_info")),
            S_REGULAR,
            2,
            0,
            OutputBody::UnwindInfo,
        ));
    }
    if !unwind.frames.is_empty() {
        let name = program.output_name(SectionName::new(TEXT, "__eh_frame"));
        sections.push(section(name, S_REGULAR, 3, unwind.frames_size, OutputBody::Frames));
    }
    let mut marked_segments = Vec::new();
    for &(_, marker) in program.markers.iter().filter(|&&(atom, _)| selection.live.contains(atom)) {
        match marker {
            Marker::SectionStart(name) | Marker::SectionEnd(name) => {
                let name = program.output_name(name);
                if !sections.iter().any(|section| section.name == name) {
                    sections.push(section(name, S_REGULAR, 0, 0, OutputBody::Atoms(Vec::new())));
                }
            }
            Marker::SegmentStart(name) | Marker::SegmentEnd(name) => marked_segments.push(name),
            Marker::Header => {}
        }
    }
    sort(&mut sections, &mut segment_names);
    segment_names.extend(&marked_segments);
    if sections.len() > MOST_SECTIONS {
        return Err(Error::Unlinkable(format!(
            "the output would have {} sections, and Mach-O allows {MOST_SECTIONS}",
            sections.len()
        )));
    }
    if let Some(section) =
        sections.iter().find(|section| section.name.segment == PAGE_ZERO || section.name.segment == LINK_EDIT)
    {
        return Err(Error::Unlinkable(format!("{}: no section can lie in that segment", section.name)));
    }
    align_sections(program, &mut sections);
    segment_names.retain(|&name| {
        let is_used =
            marked_segments.contains(&name) || sections.iter().any(|section| section.name.segment == name);
        name == TEXT || (is_used && name != PAGE_ZERO && name != LINK_EDIT)
    });
    let segments = make_segments(program, &segment_names, &mut sections);
    if !slots.is_chained && segments.len() > MOST_SEGMENTS_FOR_OPCODES + 1 {
        return Err(Error::Unlinkable(format!(
            "the output would have {} segments; so many need -fixup_chains",
            segments.len()
        )));
    }
    let count = program.atoms.len();
    Ok(Layout {
        segments,
        sections,
        addresses: ids::zeroed(count),
        section_numbers: ids::zeroed(count),
        unwind,
        ..Layout::default()
    })
}

fn section(
    name: SectionName<'_>,
    flags: u32,
    alignment_log2: u8,
    size: u64,
    body: OutputBody,
) -> OutputSection<'_> {
    OutputSection { name, flags, alignment_log2, address: 0, size, offset: 0, is_writable: false, body }
}

/// The atoms of one input section that are in the output.
struct Share<'a> {
    name: SectionName<'a>,
    flags: u32,
    alignment_log2: u8,
    members: Vec<SectionId>,
}

fn gather_atoms<'a>(program: &Program<'a>, selection: &Selection, slots: &Slots) -> Vec<OutputSection<'a>> {
    let is_present =
        |id: SectionId| selection.has(id) || (id == program.binder_cache && slots.binder.is_some());
    let mut shares = program.files.par_map(|file_id, file| {
        let mut shares = Vec::new();
        for (input, index) in
            file.sections.iter().zip(0..).filter(|(input, _)| input.content != Content::Dropped)
        {
            // An atom that the linker has rewritten belongs to a later section of its file.
            let is_member = |&id: &SectionId| {
                is_present(id) && (program.atoms[id].file, program.atoms[id].section) == (file_id, index)
            };
            let members = Vec::from_iter(input.atoms.clone().map(SectionId).filter(is_member));
            if let Some(alignment_log2) = members.iter().map(|&id| program.atoms[id].alignment_log2).max() {
                shares.push(Share {
                    name: program.output_name(input.name),
                    flags: output_flags(input),
                    alignment_log2,
                    members,
                });
            }
        }
        shares
    });
    // The linker's own atoms come last.
    shares.raw.rotate_left(1);
    let mut sections = Map::<SectionName, OutputSection>::default();
    for Share { name, flags, alignment_log2, members } in shares.into_iter().flatten() {
        let output =
            sections.entry(name).or_insert_with(|| section(name, flags, 0, 0, OutputBody::Atoms(Vec::new())));
        output.flags = merge_flags(output.flags, flags);
        output.alignment_log2 = output.alignment_log2.max(alignment_log2);
        if let OutputBody::Atoms(all) = &mut output.body {
            all.extend(members);
        }
    }
    sections.into_values().collect()
}

fn output_flags(input: &InputSection) -> u32 {
    let kind = match input.flags & SECTION_TYPE {
        S_GB_ZEROFILL => S_ZEROFILL,
        // These would promise entries in the table of indirect symbols, or all of one size.
        S_COALESCED
        | S_NON_LAZY_SYMBOL_POINTERS
        | S_LAZY_SYMBOL_POINTERS
        | S_SYMBOL_STUBS
        | S_THREAD_LOCAL_VARIABLE_POINTERS => S_REGULAR,
        S_4BYTE_LITERALS | S_8BYTE_LITERALS | S_16BYTE_LITERALS => S_REGULAR,
        kind => kind,
    };
    let mut attributes =
        input.flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_NO_DEAD_STRIP | S_ATTR_LIVE_SUPPORT);
    if input.content == Content::Code {
        attributes |= S_ATTR_SOME_INSTRUCTIONS;
    }
    kind | attributes
}

/// A section is all zeros only if each of its parts is. Otherwise the first part with a special type gives that.
fn merge_flags(flags: u32, other: u32) -> u32 {
    let kind = match (flags & SECTION_TYPE, other & SECTION_TYPE) {
        (kind, other) if kind == other => kind,
        (S_THREAD_LOCAL_ZEROFILL, _) | (_, S_THREAD_LOCAL_ZEROFILL) => S_THREAD_LOCAL_REGULAR,
        (S_ZEROFILL | S_CSTRING_LITERALS, _) | (_, S_ZEROFILL | S_CSTRING_LITERALS) => S_REGULAR,
        (S_REGULAR, kind) | (kind, _) => kind,
    };
    kind | ((flags | other) & SECTION_ATTRIBUTES)
}

fn put_ordered_first(program: &Program, selection: &Selection, sections: &mut [OutputSection]) {
    let ranks = Set::from_iter(selection.order.iter().copied());
    for section in sections {
        let OutputBody::Atoms(members) = &mut section.body else { continue };
        if section.name.is(TEXT, "__literals") {
            members.sort_by_key(|&id| Reverse(program.atoms[id].alignment_log2));
        }
        if !ranks.is_empty() {
            members.sort_by_cached_key(|id| ranks.get_index_of(id).unwrap_or(usize::MAX));
        }
    }
}

fn add_slot_sections<'a>(program: &Program<'a>, slots: &Slots, sections: &mut Vec<OutputSection<'a>>) {
    let info = program.config.cpu.info();
    let lazy_count = slots.lazy.len() as u64;
    let helpers_size =
        if lazy_count == 0 { 0 } else { info.helper_header_size + info.helper_entry_size * lazy_count };
    let all = [
        (
            TEXT,
            "__stubs",
            S_SYMBOL_STUBS | CODE,
            2,
            info.stub_size * slots.stubs.len() as u64,
            OutputBody::Stubs,
        ),
        (TEXT, "__stub_helper", CODE, 2, helpers_size, OutputBody::Helpers),
        (DATA, "__got", S_NON_LAZY_SYMBOL_POINTERS, 3, 8 * slots.got.len() as u64, OutputBody::Got),
        (DATA, "__la_symbol_ptr", S_LAZY_SYMBOL_POINTERS, 3, 8 * lazy_count, OutputBody::LazyPointers),
    ];
    for (segment, name, flags, alignment_log2, size, body) in all {
        if size > 0 {
            sections.push(section(
                program.output_name(SectionName::new(segment, name)),
                flags,
                alignment_log2,
                size,
                body,
            ));
        }
    }
}

/// A segment that `segment_names` lacks comes after those that it has.
fn sort<'a>(sections: &mut [OutputSection<'a>], segment_names: &mut Set<Text<'a>>) {
    segment_names.extend(sections.iter().map(|section| section.name.segment));
    sections.sort_by_key(|section| (segment_names.get_index_of(section.name.segment), rank(section)));
}

/// Code lies together, so that branches reach. Zeros come last, so that the file need not hold them, and the two
/// sections of thread-local data are neighbours, since dyld copies them as one.
fn rank(section: &OutputSection) -> u8 {
    match (&section.body, section.kind()) {
        (OutputBody::Stubs, _) => 2,
        (OutputBody::Helpers, _) => 3,
        (OutputBody::Got | OutputBody::LazyPointers, _) => 5,
        (OutputBody::UnwindInfo, _) => 8,
        (OutputBody::Frames, _) => 9,
        (_, S_THREAD_LOCAL_REGULAR) => 10,
        (_, S_THREAD_LOCAL_ZEROFILL) => 11,
        (_, S_ZEROFILL) => 12,
        (_, S_INIT_FUNC_OFFSETS) => 6,
        _ if section.name.section == "__text" => 0,
        _ if section.name.section == "__objc_stubs" => 4,
        _ if section.is_code() => 1,
        _ => 7,
    }
}

fn align_sections(program: &Program, sections: &mut [OutputSection]) {
    let thread_data = sections.iter().filter(|section| section.is_thread_data());
    let of_thread_data = thread_data.map(|section| section.alignment_log2).max().unwrap_or(0);
    for section in sections {
        let least = match section.kind() {
            // A variable's offset counts from the start of the first.
            _ if section.is_thread_data() => of_thread_data,
            S_THREAD_LOCAL_VARIABLES | S_MOD_INIT_FUNC_POINTERS | S_MOD_TERM_FUNC_POINTERS => 3,
            _ => 0,
        };
        let asked = program.config.layout.alignments_log2.get(&section.name).copied().unwrap_or(0);
        section.alignment_log2 = section.alignment_log2.max(least).max(asked);
    }
}

fn make_segments<'a>(
    program: &Program<'a>,
    names: &Set<Text<'a>>,
    sections: &mut [OutputSection],
) -> Vec<Segment<'a>> {
    let config = program.config;
    let mut segments = Vec::new();
    let page_size = config.cpu.info().page_size;
    let unmapped = config.layout.page_zero_size.unwrap_or(1 << 32) / page_size * page_size;
    if config.is_executable() && unmapped > 0 {
        segments.push(Segment { name: PAGE_ZERO.into(), size: unmapped, ..Segment::default() });
    }
    let mut first = 0;
    for name in names.iter().copied().chain([LINK_EDIT.into()]) {
        let usual = match &**name {
            b"__TEXT" => VM_PROT_READ | VM_PROT_EXECUTE,
            b"__LINKEDIT" => VM_PROT_READ,
            _ => VM_PROT_READ | VM_PROT_WRITE,
        };
        let (most_protection, protection) =
            config.layout.protections.get(name).copied().unwrap_or((usual, usual));
        let end = first + sections[first..].iter().take_while(|section| section.name.segment == name).count();
        for section in &mut sections[first..end] {
            section.is_writable = protection & VM_PROT_WRITE != 0;
        }
        segments.push(Segment {
            name,
            most_protection,
            protection,
            sections: first..end,
            ..Segment::default()
        });
        first = end;
    }
    segments
}
