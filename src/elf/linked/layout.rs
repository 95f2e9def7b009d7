//! What the layout phase decides: every address, and every offset in the file.

use index_vec::IndexVec;

use super::Segment;
use super::output_section::{Members, OutputSection};
use super::slack::Stretch;
use super::thunk_section::ThunkSections;
use crate::base::diag::Error;
use crate::base::par::Map;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::Strings;
use crate::elf::model::offset_map::OffsetMap;
use crate::elf::model::section_address::SectionAddress;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::{DescriptionId, OutputId, Placement};
use crate::elf::program::Program;
use crate::passes::graph::SectionId;
use crate::script::ast::Region;

#[derive(Default)]
pub struct Layout<'a> {
    pub class: ElfClass,
    /// Under `--stable-layout`, each segment starts on a multiple of this.
    pub segment_spacing: u64,
    pub outputs: IndexVec<OutputId, OutputSection<'a>>,
    /// The outputs that are written, in the order of their headers.
    pub order: Vec<OutputId>,
    pub members: IndexVec<DescriptionId, Members>,
    /// Where each section starts. For one that is not allocated, this counts from the start of its output section.
    pub starts: IndexVec<SectionId, u64>,
    /// For the sections that have shrunk. On most machines there are none.
    pub offset_maps: Map<SectionId, OffsetMap>,
    pub computed: Vec<ComputedValue>,
    pub thunk_sections: ThunkSections,
    /// The sections of debug info that take in the slack after them.
    pub stretched: Map<SectionId, Stretch>,
    pub regions: Vec<RegionUse<'a>>,
    pub segments: Vec<Segment>,
    /// Room is kept for this many program headers.
    pub segment_room: usize,
    /// The address of the ELF header, if it is loaded.
    pub header_address: Option<u64>,
    pub tls: TlsBlock,
    pub android_relocations: Vec<u8>,
    pub packed_relocations: Vec<u64>,
    pub section_names: Strings,
    pub synthetic_sizes: [u64; SyntheticSection::ALL.len()],
    pub section_table_offset: Option<u64>,
    pub file_size: u64,
    /// With any error, the layout can be shown in a map, but must not be written.
    pub errors: Vec<Error>,
}

/// The initial image of the thread-local variables, as if it were a thread's own.
#[derive(Clone, Copy, Default)]
pub struct TlsBlock {
    pub start: u64,
    pub pointer: u64,
}

/// The value of a computed symbol.
#[derive(Clone, Copy, Default)]
pub struct ComputedValue {
    pub value: u64,
    /// The section in which it was given that value.
    pub output: Option<OutputId>,
    /// This pass of layout has reached the script's assignment to the symbol.
    pub is_assigned: bool,
    /// The value is no address, so the loader must not move it.
    pub is_number: bool,
}

/// A region of a script's `MEMORY`, and how much of it the sections have taken.
pub struct RegionUse<'a> {
    pub region: &'a Region<'a>,
    pub origin: u64,
    pub length: u64,
    /// The next free address.
    pub next: u64,
    pub first_to_overflow: Option<OutputId>,
}

impl RegionUse<'_> {
    pub fn used(&self) -> u64 {
        self.next.wrapping_sub(self.origin)
    }
}

impl<'a> Layout<'a> {
    #[inline(always)]
    pub fn address(&self, section: SectionId) -> SectionAddress<'_> {
        let map = if self.offset_maps.is_empty() { None } else { self.offset_map(section) };
        SectionAddress::new(self.starts[section], map)
    }

    #[cold]
    #[inline(never)]
    fn offset_map(&self, section: SectionId) -> Option<&OffsetMap> {
        self.offset_maps.get(&section)
    }

    pub fn headers_size(&self) -> u64 {
        self.class.file_header_size() + self.segment_room as u64 * self.class.program_header_size()
    }

    pub fn synthetic_size(&self, synthetic: SyntheticSection) -> u64 {
        self.synthetic_sizes[synthetic as usize]
    }

    /// The outputs that are written.
    pub fn written(&self) -> impl DoubleEndedIterator<Item = (OutputId, &OutputSection<'a>)> + Clone {
        self.order.iter().map(|&id| (id, &self.outputs[id]))
    }

    /// The index of the header of a section's output.
    #[inline]
    pub fn index_of(&self, placement: &Placement, section: SectionId) -> u32 {
        self.outputs[placement.output_of(section)].index
    }

    /// The output that holds a synthetic section, if it is written.
    pub fn output_holding(
        &self,
        placement: &Placement<'a>,
        synthetic: SyntheticSection,
    ) -> Option<&OutputSection<'a>> {
        if self.synthetic_size(synthetic) == 0 || placement.is_discarded(synthetic.section()) {
            return None;
        }
        Some(&self.outputs[placement.output_of(synthetic.section())])
    }

    /// Whether a loader, or a static glibc, reads the program headers and relocates the output. A kernel is linked
    /// as a library, but discards `.dynamic`.
    pub fn is_relocated_at_start(&self, program: &Program<'a>) -> bool {
        self.output_holding(&program.placement, SyntheticSection::Dynamic).is_some()
            || program.reads_own_header()
    }

    /// The index of the section to which a computed address belongs.
    pub fn index_of_computed(&self, computed: usize) -> u32 {
        let ComputedValue { value, output, .. } = self.computed[computed];
        if let Some(assigned_in) = output
            && self.outputs[assigned_in].index != 0
        {
            return self.outputs[assigned_in].index;
        }
        let mut allocated = self.written().map(|(_, output)| output).filter(|output| output.is_allocated());
        let below =
            allocated.clone().filter(|output| output.takes_memory() && output.header.address <= value);
        let nearest = below.max_by_key(|output| output.header.address);
        nearest.or_else(|| allocated.next()).map_or(0, |output| output.index)
    }
}
