//! Gives each segment, section and atom its address. The file is a copy of memory, without the zeros at segments' ends.

use super::plan::{Layout, OutputBody, Starts};
use crate::base::diag::{Error, Result};
use crate::macho::arch::THUNK_SIZE;
use crate::macho::model::names::{PAGE_ZERO, TEXT};
use crate::macho::program::{Marker, Program};
use crate::macho::select::Selection;
use crate::macho::slots::Slots;

/// `codesign` needs room for one more load command.
const USUAL_HEADER_PADDING: u64 = 32;
const LONGEST_PATH: u64 = 1024;

pub fn assign(
    program: &Program,
    selection: &Selection,
    slots: &Slots,
    layout: &mut Layout,
    header_size: u64,
) -> Result<()> {
    let config = program.config;
    let page_size = config.cpu.info().page_size;
    let unmapped = if layout.segments[0].name == PAGE_ZERO { layout.segments[0].size } else { 0 };
    let mut address = config.layout.base.unwrap_or(unmapped);
    if address < unmapped {
        return Err(Error::Usage(format!(
            "-image_base lies within __PAGEZERO, which ends at {unmapped:#x}; see -pagezero_size"
        )));
    }
    layout.starts = Starts { image: address, ..Starts::default() };
    let mut offset = 0;
    for index in usize::from(unmapped > 0)..layout.segments.len() {
        let start = address;
        if layout.segments[index].name == TEXT {
            address += header_size + header_padding(program, slots);
        }
        let mut stored_end = address;
        for number in layout.segments[index].sections.clone() {
            address = place_section(program, layout, number, address);
            let section = &mut layout.sections[number];
            if !section.is_zeros() {
                section.offset = offset + (section.address - start);
                stored_end = address;
            }
        }
        address = address.next_multiple_of(page_size);
        let segment = &mut layout.segments[index];
        segment.address = start;
        segment.size = address - start;
        segment.offset = offset;
        // dyld wants all of `__TEXT` in the file.
        segment.file_size = if segment.name == TEXT {
            segment.size
        } else {
            (stored_end - start).next_multiple_of(page_size)
        };
        offset += segment.file_size;
    }
    if offset > u32::MAX.into() {
        return Err(Error::Unlinkable("the output would be larger than the 4 GiB that Mach-O allows".into()));
    }
    for fold in &selection.folded {
        layout.addresses[fold.section] = layout.addresses[fold.survivor];
        layout.section_numbers[fold.section] = layout.section_numbers[fold.survivor];
    }
    place_markers(program, layout);
    Ok(())
}

fn header_padding(program: &Program, slots: &Slots) -> u64 {
    let config = program.config;
    let asked = config.layout.header_padding.unwrap_or(USUAL_HEADER_PADDING);
    let name_count = slots.dylibs.list.len() + usize::from(config.dyld.install_name.is_some());
    if config.layout.pads_for_install_names { asked.max(LONGEST_PATH * name_count as u64) } else { asked }
}

/// Gives the address after the section.
fn place_section(program: &Program, layout: &mut Layout, index: usize, address: u64) -> u64 {
    let Layout { sections, addresses, section_numbers, islands, starts, .. } = layout;
    let section = &mut sections[index];
    section.address = address.next_multiple_of(1 << section.alignment_log2);
    if section.is_thread_data() && starts.thread_data == 0 {
        starts.thread_data = section.address;
    }
    match &section.body {
        OutputBody::Stubs => starts.stubs = section.address,
        OutputBody::Helpers => starts.helpers = section.address,
        OutputBody::Got => starts.got = section.address,
        OutputBody::LazyPointers => starts.lazy_pointers = section.address,
        OutputBody::UnwindInfo | OutputBody::Frames => {}
        OutputBody::Atoms(members) => {
            let mut end = section.address;
            let mut islands = islands.iter_mut().filter(|island| island.section == index).peekable();
            for member in 0..=members.len() {
                if let Some(island) = islands.next_if(|island| island.member == member) {
                    island.address = end.next_multiple_of(4);
                    if !island.thunks.is_empty() {
                        end = island.address + THUNK_SIZE * island.thunks.len() as u64;
                    }
                }
                let Some(&id) = members.get(member) else { break };
                let atom = &program.atoms[id];
                addresses[id] = atom.align(end);
                section_numbers[id] = index as u8 + 1;
                end = addresses[id] + u64::from(atom.size);
            }
            section.size = end - section.address;
        }
    }
    section.address + section.size
}

fn place_markers(program: &Program, layout: &mut Layout) {
    for &(atom, marker) in &program.markers {
        let section = |name| layout.sections.iter().find(|section| section.name == program.output_name(name));
        let segment = |name| layout.segments.iter().find(|segment| segment.name == name);
        let address = match marker {
            Marker::Header => Some(layout.starts.image),
            Marker::SectionStart(name) => section(name).map(|section| section.address),
            Marker::SectionEnd(name) => section(name).map(|section| section.address + section.size),
            Marker::SegmentStart(name) => segment(name).map(|segment| segment.address),
            Marker::SegmentEnd(name) => segment(name).map(|segment| segment.address + segment.size),
        };
        // A marker that nothing uses may have no section.
        layout.addresses[atom] = address.unwrap_or(0);
        layout.section_numbers[atom] = 1;
    }
}
