//! Gives every section an address and a place in the file.
//!
//! Some sizes depend on addresses: the program headers, packed relocations, thunks, code that shrinks, and
//! whatever a script computes. So addresses are assigned again until nothing changes, which is usually at once.

mod evaluate;
mod extents;
mod flow;
mod group;
mod inserts;
mod listed;
mod loads;
mod markers;
mod members;
mod offsets;
mod orphans;
mod outputs;
mod overlaps;
mod regions;
mod relro;
mod segments;
mod sequence;
mod shrink;
mod slack;
mod thunks;

use tracing::debug;

use super::linked::{ComputedValue, Layout, Linked};
use super::model::synthetic_section::SyntheticSection;
use super::program::Program;
use super::select::Selection;
use super::synthetic::SyntheticSections;
use crate::base::diag::{Error, Result};
use crate::base::ids;

const MOST_PASSES: usize = 64;

/// What layout is made from.
#[derive(Clone, Copy)]
struct LayoutInputs<'b, 'a> {
    program: &'b Program<'a>,
    selection: &'b Selection<'a>,
    synthetic_sections: &'b SyntheticSections<'a>,
}

impl<'b> LayoutInputs<'b, '_> {
    fn with(self, layout: &'b Layout) -> Linked<'b> {
        Linked {
            program: self.program,
            selection: self.selection,
            slots: &self.synthetic_sections.slots,
            layout,
        }
    }
}

pub fn lay_out<'a>(
    program: &Program<'a>,
    selection: &Selection<'a>,
    synthetic_sections: &SyntheticSections<'a>,
) -> Result<Layout<'a>> {
    let inputs = LayoutInputs { program, selection, synthetic_sections };
    let mut layout = prepare(inputs);
    let steps = sequence::steps(program, &mut layout)?;
    layout.segment_room =
        segments::estimate_count(program.config, &program.placement, &program.scripts, &layout, &steps);
    let has_script = program.scripts.lines().next().is_some();
    for pass in 1..=MOST_PASSES {
        let before = if has_script { visible_to_scripts(&layout) } else { Vec::new() };
        let mut errors = flow::assign_addresses(inputs, &steps, &mut layout);
        if let Err(error) = overlaps::check(program.config, &program.placement, &layout) {
            errors.push(error);
        }
        if let Err(error) = segments::build(inputs, &mut layout) {
            errors.push(error);
        }
        markers::place(program, &mut layout);
        let mut has_changed = make_room(&mut layout, inputs, pass)?;
        has_changed |= shrink_code(&mut layout, inputs);
        has_changed |= has_script && before != visible_to_scripts(&layout);
        // An error of an earlier pass may come from a value that was not yet known.
        if !has_changed || (pass == MOST_PASSES && !errors.is_empty()) {
            debug!(target: "stats", sections = layout.order.len(), passes = pass);
            loads::spell_out_leading_zeros(&mut layout);
            layout.errors = errors;
            return Ok(layout);
        }
    }
    Err(Error::Unlinkable(format!(
        "addresses do not settle in {MOST_PASSES} passes: a script's values may depend on themselves"
    )))
}

fn prepare<'a>(inputs: LayoutInputs<'_, 'a>) -> Layout<'a> {
    let LayoutInputs { program, selection, synthetic_sections } = inputs;
    let synthetic_sizes =
        SyntheticSection::ALL.map(|synthetic| synthetic_sections.size(program, selection, synthetic));
    let members = members::gather(inputs, &synthetic_sizes);
    let mut layout = Layout {
        class: program.class,
        outputs: outputs::describe(inputs, &members),
        thunk_sections: thunks::reserve(program, &members),
        members,
        starts: ids::zeroed(program.sections.all.len()),
        computed: vec![ComputedValue::default(); program.symbols.computed.len()],
        synthetic_sizes,
        ..Layout::default()
    };
    for (output, placed) in layout.outputs.iter_mut().zip(program.placement.outputs.iter()) {
        if output.has_members || placed.script.is_some() {
            output.header.name = layout.section_names.add(placed.name);
        }
    }
    layout.synthetic_sizes[SyntheticSection::SectionNames as usize] = layout.section_names.0.len() as u64;
    if program.config.layout.is_stable {
        slack::plan(program, selection, &mut layout);
    }
    layout
}

/// Grows what has turned out too small. Nothing shrinks, or passes could go round in a circle.
/// Gives whether the layout has changed.
fn make_room<'a>(layout: &mut Layout<'a>, inputs: LayoutInputs<'_, 'a>, pass: usize) -> Result<bool> {
    let Program { files, sections, placement, .. } = inputs.program;
    let relocations = &inputs.synthetic_sections.relocations;
    let mut has_changed = layout.segments.len() > layout.segment_room;
    layout.segment_room = layout.segment_room.max(layout.segments.len());
    if relocations.has_packed() {
        has_changed |= pack_relative_relocations(layout, inputs)?;
    }
    if relocations.is_for_android && layout.synthetic_size(SyntheticSection::Relocations) > 0 {
        has_changed |= pack_android_relocations(layout, inputs);
    }
    if let Some(thunk_sections) = thunks::grown(inputs.with(layout), pass) {
        layout.thunk_sections = thunk_sections;
        has_changed = true;
    }
    has_changed |= members::follow_parents(files, sections, placement, layout);
    Ok(has_changed)
}

/// Gives whether `.relr.dyn` has grown.
fn pack_relative_relocations<'a>(layout: &mut Layout<'a>, inputs: LayoutInputs<'_, 'a>) -> Result<bool> {
    /// A bitmap with no bits does nothing.
    const EMPTY_BITMAP: u64 = 1;

    let Some(mut words) = inputs.synthetic_sections.relocations.pack_relative(inputs.with(layout)) else {
        return Err(Error::Unlinkable("a script misaligns pointers, so RELR cannot name them".into()));
    };
    let has_grown = words.len() > layout.packed_relocations.len();
    if !has_grown {
        words.resize(layout.packed_relocations.len(), EMPTY_BITMAP);
    }
    layout.synthetic_sizes[SyntheticSection::PackedRelocations as usize] =
        layout.class.word_size() * words.len() as u64;
    layout.packed_relocations = words;
    Ok(has_grown)
}

/// Gives whether the packed table has grown.
fn pack_android_relocations<'a>(layout: &mut Layout<'a>, inputs: LayoutInputs<'_, 'a>) -> bool {
    let mut bytes = inputs.synthetic_sections.pack_for_android(inputs.with(layout));
    let has_grown = bytes.len() > layout.android_relocations.len();
    if !has_grown {
        // The loader stops at the count that the table gives.
        bytes.resize(layout.android_relocations.len(), 0);
    }
    layout.synthetic_sizes[SyntheticSection::Relocations as usize] = bytes.len() as u64;
    layout.android_relocations = bytes;
    has_grown
}

/// Gives whether any section has changed its size.
fn shrink_code<'a>(layout: &mut Layout<'a>, inputs: LayoutInputs<'_, 'a>) -> bool {
    let Some(maps) = shrink::new_maps(inputs.with(layout)) else { return false };
    shrink::adopt(layout, &inputs.program.sections, maps);
    true
}

/// Every value that a script's expressions can read, so that passes can be compared.
fn visible_to_scripts(layout: &Layout) -> Vec<u64> {
    let outputs = layout
        .outputs
        .iter()
        .flat_map(|output| [output.header.address, output.header.size, output.load_address]);
    outputs.chain(layout.computed.iter().map(|placed| placed.value)).collect()
}
