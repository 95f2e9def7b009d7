//! Gives every section an address and a place in the file.
//!
//! Some sizes depend on addresses: the program headers, packed relocations, thunks, and whatever a
//! script computes. So addresses are assigned again until nothing changes, which is usually at once.

mod evaluate;
mod flow;
mod listed;
mod loads;
mod markers;
mod members;
mod outputs;
mod overlaps;
mod regions;
mod segments;
mod sequence;
mod thunks;

pub use flow::{Filling, Run};
pub use members::Member;
pub use outputs::OutputSection;
pub use regions::RegionUse;
pub use segments::Segment;
pub use thunks::{ThunkSection, ThunkSections};

use tracing::debug;

use super::linked::Linked;
use super::model::format::{FileHeader, ProgramHeader, Strings};
use super::model::synthetic_section::SyntheticSection;
use super::placement::{DescriptionId, OutputId};
use super::program::Program;
use super::select::Selection;
use super::synthetic::{self, SyntheticSections};
use crate::base::diag::{Error, Result};
use crate::base::ids::Column;
use crate::passes::graph::SectionId;
use markers::Placed;
use members::Members;

const MOST_PASSES: usize = 64;

#[derive(Default)]
pub struct Layout<'a> {
    pub outputs: Column<OutputId, OutputSection<'a>>,
    /// The outputs that are written, in the order of their headers.
    pub order: Vec<OutputId>,
    pub members: Column<DescriptionId, Members>,
    /// In a section that is not allocated, an offset.
    pub addresses: Column<SectionId, u64>,
    pub computed: Vec<Placed>,
    pub thunk_sections: ThunkSections,
    pub regions: Vec<RegionUse<'a>>,
    pub segments: Vec<Segment>,
    /// Room is kept for this many program headers.
    segment_room: usize,
    /// Of the ELF header, if it is loaded.
    pub header_address: Option<u64>,
    pub thread: ThreadBlock,
    pub android_relocations: Vec<u8>,
    pub packed_relocations: Vec<u64>,
    pub section_names: Strings,
    table_sizes: [u64; SyntheticSection::ALL.len()],
    pub section_table_offset: Option<u64>,
    pub file_size: u64,
    /// With any of these, the layout can be shown in a map, but must not be written.
    pub errors: Vec<Error>,
}

/// The initial image of the thread-local variables, as if it were a thread's own.
#[derive(Clone, Copy, Default)]
pub struct ThreadBlock {
    pub start: u64,
    pub pointer: u64,
}

/// What layout is made from.
#[derive(Clone, Copy)]
struct Given<'b, 'a> {
    program: &'b Program<'a>,
    selection: &'b Selection<'a>,
    tables: &'b SyntheticSections<'a>,
}

impl<'b> Given<'b, '_> {
    fn with(self, layout: &'b Layout) -> Linked<'b> {
        Linked { program: self.program, selection: self.selection, tables: self.tables, layout }
    }
}

pub fn lay_out<'a>(
    program: &Program<'a>,
    selection: &Selection<'a>,
    tables: &SyntheticSections<'a>,
) -> Result<Layout<'a>> {
    let given = Given { program, selection, tables };
    let mut layout = Layout::prepare(given);
    let steps = sequence::steps(program, &layout)?;
    layout.segment_room = segments::estimate_count(program, &layout, &steps);
    for pass in 1..=MOST_PASSES {
        let before = program.scripts.lines().next().map(|_| layout.visible_to_scripts());
        let mut errors = flow::assign_addresses(given, &steps, &mut layout);
        errors.extend(overlaps::check(program, &layout).err());
        errors.extend(segments::build(given, &mut layout).err());
        markers::place(program, &mut layout);
        let has_changed = layout.make_room(given, pass)?
            | before.is_some_and(|before| before != layout.visible_to_scripts());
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

impl<'a> Layout<'a> {
    fn prepare(given: Given<'_, 'a>) -> Self {
        let Given { program, selection, tables } = given;
        let table_sizes = SyntheticSection::ALL.map(|table| tables.size(program, selection, table));
        let members = members::gather(given, &table_sizes);
        let mut layout = Self {
            outputs: outputs::describe(given, &members),
            thunk_sections: ThunkSections::reserve(program, &members),
            members,
            addresses: Column::zeroed(program.sections.all.len()),
            computed: vec![Placed::default(); program.symbols.computed.len()],
            table_sizes,
            ..Self::default()
        };
        for (output, placed) in layout.outputs.iter_mut().zip(program.placement.outputs.iter()) {
            if output.has_members || placed.script.is_some() {
                output.header.name = layout.section_names.add(placed.name);
            }
        }
        layout.table_sizes[SyntheticSection::SectionNames as usize] = layout.section_names.0.len() as u64;
        layout
    }

    /// Grows what has turned out too small. Nothing shrinks, or passes could go round in a circle.
    fn make_room(&mut self, given: Given<'_, 'a>, pass: usize) -> Result<bool> {
        let mut has_grown = self.segments.len() > self.segment_room;
        self.segment_room = self.segment_room.max(self.segments.len());
        if given.tables.relocations.has_packed() {
            let misaligned =
                || Error::Unlinkable("a script misaligns pointers, so RELR cannot name them".into());
            let mut words = synthetic::pack_relative(given.with(self)).ok_or_else(misaligned)?;
            has_grown |= words.len() > self.packed_relocations.len();
            // A bitmap with no bits does nothing.
            words.resize(words.len().max(self.packed_relocations.len()), 1);
            self.table_sizes[SyntheticSection::PackedRelocations as usize] = 8 * words.len() as u64;
            self.packed_relocations = words;
        }
        if given.tables.relocations.is_for_android && self.table_size(SyntheticSection::Relocations) > 0 {
            let mut bytes = synthetic::pack_for_android(given.with(self));
            has_grown |= bytes.len() > self.android_relocations.len();
            // The loader stops at the count that the table gives.
            bytes.resize(bytes.len().max(self.android_relocations.len()), 0);
            self.table_sizes[SyntheticSection::Relocations as usize] = bytes.len() as u64;
            self.android_relocations = bytes;
        }
        if let Some(thunk_sections) = ThunkSections::grown(given.with(self), pass) {
            (self.thunk_sections, has_grown) = (thunk_sections, true);
        }
        Ok(has_grown | members::follow_parents(given.program, self))
    }

    fn visible_to_scripts(&self) -> Vec<u64> {
        let outputs = self
            .outputs
            .iter()
            .flat_map(|output| [output.header.address, output.header.size, output.load_address]);
        outputs.chain(self.computed.iter().map(|placed| placed.value)).collect()
    }

    pub fn headers_size(&self) -> u64 {
        (size_of::<FileHeader>() + self.segment_room * size_of::<ProgramHeader>()) as u64
    }

    pub fn table_size(&self, table: SyntheticSection) -> u64 {
        self.table_sizes[table as usize]
    }

    /// The outputs that are written.
    pub fn written(&self) -> impl DoubleEndedIterator<Item = (OutputId, &OutputSection<'a>)> + Clone {
        self.order.iter().map(|&id| (id, &self.outputs[id]))
    }

    /// The index of the header of a section's output.
    #[inline]
    pub fn index_of(&self, program: &Program, section: SectionId) -> u32 {
        self.outputs[program.placement.output_of(section)].index
    }

    /// The output that holds a table, if it is written.
    pub fn home_of(&self, program: &Program<'a>, table: SyntheticSection) -> Option<&OutputSection<'a>> {
        let is_there = self.table_size(table) > 0 && !program.placement.is_discarded(table.section());
        is_there.then(|| &self.outputs[program.placement.output_of(table.section())])
    }
}
