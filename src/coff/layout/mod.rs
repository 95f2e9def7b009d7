//! Gives each section an address and a place in the file, and fills the tables that are sorted by address.

mod base_relocations;
mod boundaries;
mod merges;
mod outputs;

use index_vec::IndexVec;
use object::pe;

use super::program::Program;
use super::section::READ_ONLY;
use super::select::Selection;
use super::symbol::Location;
use super::synthetic::SyntheticSections;
use crate::base::diag::{Error, Result};
use crate::base::ids;
use crate::base::par::{self, Set};
use crate::passes::graph::{FileId, SectionId};

pub use outputs::OutputSection;

/// The DOS header and its program come before the PE signature.
pub const PE_HEADER_OFFSET: usize = 0x78;
/// The loader takes no larger image.
const LARGEST_IMAGE: u64 = 1 << 31;

pub struct Layout<'a> {
    /// None is empty.
    pub outputs: Vec<OutputSection<'a>>,
    /// 0 for a section that is not in the image. A folded one has its survivor's.
    pub addresses: IndexVec<SectionId, u32>,
    /// Counted from 1, as in the image. 0 if there is none.
    pub output_numbers: IndexVec<SectionId, u16>,
    pub headers_size: u32,
    pub image_size: u32,
    /// Where the sections end in the file.
    pub file_size: u32,
}

impl Layout<'_> {
    #[inline]
    pub fn address(&self, location: Location) -> Option<u32> {
        let start = self.addresses[location.section];
        (start != 0).then(|| start.wrapping_add(location.offset))
    }

    /// The number of its output section, and its offset there.
    #[inline]
    pub fn section_and_offset(&self, location: Location) -> Option<(u16, u32)> {
        let number = self.output_numbers[location.section];
        let output = &self.outputs[usize::from(number.checked_sub(1)?)];
        Some((number, self.address(location)?.wrapping_sub(output.address)))
    }

    /// The sections of the image, in order.
    pub fn members(&self) -> impl Iterator<Item = SectionId> {
        self.outputs.iter().flat_map(|output| output.members.iter().copied())
    }

    pub fn file_offset(&self, location: Location) -> Option<u32> {
        let (number, offset) = self.section_and_offset(location)?;
        Some(self.outputs[usize::from(number) - 1].file_offset + offset)
    }
}

pub fn lay_out<'a>(
    program: &mut Program<'a>,
    selection: &Selection,
    synthetic: &SyntheticSections,
) -> Result<Layout<'a>> {
    let image = &program.config.image;
    let mut outputs = outputs::group(program, selection, &[&synthetic.heads[..], &selection.order].concat())?;
    boundaries::define(program, &outputs);
    let patchable = find_patchable(program);
    let base_relocations = program.begin_section(".reloc", READ_ONLY | pe::IMAGE_SCN_MEM_DISCARDABLE, 4).id;
    let discardable =
        outputs.split_off(outputs.partition_point(|output| !output.name.starts_with(b".debug_")));
    let section_count = outputs.len() + discardable.len() + 1;
    if section_count > usize::from(pe::IMAGE_SYM_SECTION_MAX) {
        return Err(Error::Unlinkable(format!("an image cannot have {section_count} sections")));
    }
    let headers_size = PE_HEADER_OFFSET
        + size_of::<pe::ImageNtHeaders64>()
        + pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES * size_of::<pe::ImageDataDirectory>()
        + section_count * size_of::<pe::ImageSectionHeader>();
    let headers_size = (headers_size as u32).next_multiple_of(image.file_alignment);
    let mut layout = Layout {
        outputs: Vec::new(),
        addresses: ids::zeroed(program.sections.len()),
        output_numbers: ids::zeroed(program.sections.len()),
        headers_size,
        image_size: headers_size.next_multiple_of(image.section_alignment),
        file_size: headers_size,
    };
    for output in outputs {
        append(program, &patchable, &mut layout, output)?;
    }
    if !image.is_fixed {
        program.set_contents(
            base_relocations,
            base_relocations::contents(program, &layout.outputs, &layout.addresses),
        );
        let characteristics = program.sections[base_relocations].characteristics;
        let output = OutputSection {
            name: ".reloc".into(),
            characteristics,
            members: vec![base_relocations],
            ..OutputSection::default()
        };
        append(program, &patchable, &mut layout, output)?;
    }
    for output in discardable {
        append(program, &patchable, &mut layout, output)?;
    }
    for fold in &selection.folded {
        layout.addresses[fold.section] = layout.addresses[fold.survivor];
        layout.output_numbers[fold.section] = layout.output_numbers[fold.survivor];
    }
    fill_sorted_tables(program, &layout, synthetic);
    Ok(layout)
}

/// The files whose functions are to have room for a patch before them.
fn find_patchable(program: &Program) -> Set<FileId> {
    let mut files = Set::default();
    if program.config.image.function_padding > 0 {
        for (id, file) in program.files.iter_enumerated() {
            if file.object.compilation().is_some_and(|compilation| compilation.is_hot_patchable()) {
                files.insert(id);
            }
        }
    }
    files
}

fn append<'a>(
    program: &Program,
    patchable: &Set<FileId>,
    layout: &mut Layout<'a>,
    mut output: OutputSection<'a>,
) -> Result<()> {
    let image = &program.config.image;
    let start = u64::from(layout.image_size);
    let mut end = start;
    let mut data_end = start;
    let has_contents = output.members.iter().any(|&id| program.sections[id].size > 0);
    let number = if has_contents { layout.outputs.len() as u16 + 1 } else { 0 };
    for &id in &output.members {
        let section = &program.sections[id];
        if !patchable.is_empty() && section.is_code() && section.size > 0 && patchable.contains(&section.file)
        {
            end += u64::from(image.function_padding);
        }
        let address = if has_contents { end.next_multiple_of(1 << section.alignment_log2) } else { end };
        layout.addresses[id] = address as u32;
        layout.output_numbers[id] = number;
        end = address + u64::from(section.size);
        data_end = if section.data.is_empty() { data_end } else { end };
    }
    let image_size = end.next_multiple_of(image.section_alignment.into());
    if image_size > LARGEST_IMAGE {
        return Err(Error::Unlinkable(format!("with {}, the image would be larger than 2 GiB", output.name)));
    }
    if !has_contents {
        return Ok(());
    }
    // Below the size of a page, the loader maps the file as it is.
    let data_end = if image.section_alignment < 4096 { image_size } else { data_end };
    output.address = start as u32;
    output.size = (end - start) as u32;
    output.file_size = ((data_end - start) as u32).next_multiple_of(image.file_alignment);
    output.file_offset = if output.file_size == 0 { 0 } else { layout.file_size };
    layout.file_size += output.file_size;
    layout.image_size = image_size as u32;
    layout.outputs.push(output);
    Ok(())
}

/// The loader searches these by bisection.
fn fill_sorted_tables(program: &mut Program, layout: &Layout, synthetic: &SyntheticSections) {
    let address = |location| layout.address(location).unwrap_or(0);
    let (section, functions) = &synthetic.exception_table;
    let mut entries = Vec::from_iter(functions.iter().map(|function| {
        [function.start, Location { offset: function.end, ..function.start }, function.unwind_info]
            .map(address)
    }));
    if !entries.is_sorted() {
        par::sort(&mut entries);
    }
    program.set_contents(*section, program.config.machine.exception_table(&entries));
    for (section, locations) in &synthetic.address_tables {
        let mut addresses = Vec::from_iter(locations.iter().copied().map(address));
        addresses.sort_unstable();
        program.set_contents(*section, addresses.into_iter().flat_map(u32::to_le_bytes).collect());
    }
}
