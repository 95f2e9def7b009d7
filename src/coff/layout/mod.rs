//! Gives each section an address and a place in the file, and fills the tables that are sorted by address.

mod base_relocations;
mod boundaries;
mod merges;
mod outputs;

use index_vec::IndexVec;
use object::pe;

use super::arch::Machine;
use super::options::ImageOptions;
use super::program::{Additions, Program};
use super::section::{READ_ONLY, Section};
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
const PAGE_SIZE: u32 = 4096;

pub struct Layout<'a> {
    /// An output section that would be empty is left out.
    pub outputs: Vec<OutputSection<'a>>,
    /// Each section's RVA, or 0 if it is not in the image. A folded section has its survivor's.
    pub addresses: IndexVec<SectionId, u32>,
    /// The number of each section's output section, counted from 1 as in the image, or 0 if it has none.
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
        if start == 0 { None } else { Some(start.wrapping_add(location.offset)) }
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

/// The sections in the order of the image, which have no addresses yet.
pub struct Arrangement<'a> {
    outputs: Vec<OutputSection<'a>>,
    /// It goes after `outputs`, since its size depends on their addresses.
    base_relocations: SectionId,
    /// The sections of DWARF go last, and need no base relocations.
    debug_outputs: Vec<OutputSection<'a>>,
}

/// Puts the sections in order, which settles the last of the names that the linker defines.
pub fn arrange<'a>(
    program: &Program<'a>,
    selection: &Selection,
    synthetic: &SyntheticSections,
) -> Result<(Arrangement<'a>, Additions<'a>)> {
    let first = [&synthetic.heads[..], &selection.order].concat();
    let mut outputs = outputs::group(program, selection, &first)?;
    let mut additions = program.additions();
    boundaries::define(program, &outputs, &mut additions);
    let base_relocations = additions.begin_section(".reloc", READ_ONLY | pe::IMAGE_SCN_MEM_DISCARDABLE, 4).id;
    let debug_outputs =
        outputs.split_off(outputs.partition_point(|output| !output.name.starts_with(b".debug_")));
    Ok((Arrangement { outputs, base_relocations, debug_outputs }, additions))
}

/// The additions are the contents that depend on addresses.
pub fn assign_addresses<'a>(
    program: &Program<'a>,
    selection: &Selection,
    synthetic: &SyntheticSections,
    arrangement: Arrangement<'a>,
) -> Result<(Layout<'a>, Additions<'a>)> {
    let Arrangement { outputs, base_relocations, debug_outputs } = arrangement;
    let image = &program.config.image;
    let headers_size =
        headers_size(outputs.len() + 1 + debug_outputs.len())?.next_multiple_of(image.file_alignment);
    let mut layout = Layout {
        outputs: Vec::new(),
        addresses: ids::zeroed(program.sections.len()),
        output_numbers: ids::zeroed(program.sections.len()),
        headers_size,
        image_size: headers_size.next_multiple_of(image.section_alignment),
        file_size: headers_size,
    };
    let mut additions = program.additions();
    let patchable = find_patchable(program);
    for output in outputs {
        append(image, &patchable, &mut layout, output, |id| &program.sections[id])?;
    }
    if !image.is_fixed {
        let contents = base_relocations::contents(program, &layout.outputs, &layout.addresses);
        let mut section = program.sections[base_relocations];
        section.set_contents(&contents);
        let output = OutputSection {
            members: vec![base_relocations],
            ..OutputSection::new(".reloc".into(), section.characteristics)
        };
        append(image, &patchable, &mut layout, output, |_| &section)?;
        additions.set_contents(base_relocations, contents);
    }
    for output in debug_outputs {
        append(image, &patchable, &mut layout, output, |id| &program.sections[id])?;
    }
    for fold in &selection.folded {
        layout.addresses[fold.section] = layout.addresses[fold.survivor];
        layout.output_numbers[fold.section] = layout.output_numbers[fold.survivor];
    }
    fill_sorted_tables(program.config.machine, &layout, synthetic, &mut additions);
    Ok((layout, additions))
}

fn headers_size(section_count: usize) -> Result<u32> {
    if section_count > usize::from(pe::IMAGE_SYM_SECTION_MAX) {
        return Err(Error::Unlinkable(format!("an image cannot have {section_count} sections")));
    }
    let size = PE_HEADER_OFFSET
        + size_of::<pe::ImageNtHeaders64>()
        + pe::IMAGE_NUMBEROF_DIRECTORY_ENTRIES * size_of::<pe::ImageDataDirectory>()
        + section_count * size_of::<pe::ImageSectionHeader>();
    Ok(size as u32)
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

/// Puts `output` at the end of the image. If it is empty, it is left out, but its members still get an address.
fn append<'s, 'a>(
    image: &ImageOptions,
    patchable: &Set<FileId>,
    layout: &mut Layout<'a>,
    mut output: OutputSection<'a>,
    section_of: impl Fn(SectionId) -> &'s Section<'s>,
) -> Result<()> {
    let start = u64::from(layout.image_size);
    let mut end = start;
    let mut data_end = start;
    let has_contents = output.members.iter().any(|&id| section_of(id).size > 0);
    let number = if has_contents { layout.outputs.len() as u16 + 1 } else { 0 };
    for &id in &output.members {
        let section = section_of(id);
        if !patchable.is_empty() && section.is_code() && section.size > 0 && patchable.contains(&section.file)
        {
            end += u64::from(image.function_padding);
        }
        let address = if has_contents { end.next_multiple_of(1 << section.alignment_log2) } else { end };
        layout.addresses[id] = address as u32;
        layout.output_numbers[id] = number;
        end = address + u64::from(section.size);
        if !section.data.is_empty() {
            data_end = end;
        }
    }
    let image_size = end.next_multiple_of(image.section_alignment.into());
    if image_size > LARGEST_IMAGE {
        return Err(Error::Unlinkable(format!("with {}, the image would be larger than 2 GiB", output.name)));
    }
    if !has_contents {
        return Ok(());
    }
    // Below the size of a page, the loader maps the file as it is.
    if image.section_alignment < PAGE_SIZE {
        data_end = image_size;
    }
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
fn fill_sorted_tables(
    machine: Machine,
    layout: &Layout,
    synthetic: &SyntheticSections,
    additions: &mut Additions,
) {
    let address = |location| layout.address(location).unwrap_or(0);
    let mut entries = Vec::with_capacity(synthetic.functions.len());
    for function in &synthetic.functions {
        let end = Location { offset: function.end, ..function.start };
        entries.push([address(function.start), address(end), address(function.unwind_info)]);
    }
    if !entries.is_sorted() {
        par::sort(&mut entries);
    }
    additions.set_contents(synthetic.exception_table, machine.exception_table(&entries));
    for (section, locations) in &synthetic.address_tables {
        let mut addresses = Vec::from_iter(locations.iter().copied().map(address));
        addresses.sort_unstable();
        additions.set_contents(*section, addresses.into_iter().flat_map(u32::to_le_bytes).collect());
    }
}
