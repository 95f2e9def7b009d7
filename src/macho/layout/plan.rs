//! The layout as data, and the addresses that follow from it.

use std::ops::Range;

use index_vec::IndexVec;
use object::macho;

use crate::base::par::Set;
use crate::base::text::Text;
use crate::macho::arch::{BRANCH_REACH, THUNK_SIZE};
use crate::macho::diagnostics::Fault;
use crate::macho::model::names::SectionName;
use crate::macho::model::relocation::{Access, Route};
use crate::macho::model::symbol::{Location, SymbolId, Target};
use crate::macho::program::{Function, Program};
use crate::macho::select::Selection;
use crate::macho::slots::Slots;
use crate::passes::graph::{FileId, SectionId};

#[derive(Default)]
pub struct Layout<'a> {
    /// `__PAGEZERO` is the first if there is one, and `__LINKEDIT` the last. That has no size yet.
    pub segments: Vec<Segment<'a>>,
    pub sections: Vec<OutputSection<'a>>,
    /// A folded atom has its survivor's address, and its section's number, which counts from 1.
    pub addresses: IndexVec<SectionId, u64>,
    pub section_numbers: IndexVec<SectionId, u8>,
    pub starts: Starts,
    /// By address.
    pub islands: Vec<Island>,
    pub unwind: UnwindPlan,
    pub unwind_info: Vec<u8>,
}

/// The addresses that relocations count from.
#[derive(Default)]
pub struct Starts {
    pub image: u64,
    pub stubs: u64,
    pub helpers: u64,
    pub got: u64,
    pub lazy_pointers: u64,
    pub thread_data: u64,
}

#[derive(Clone, Default)]
pub struct Segment<'a> {
    pub name: Text<'a>,
    pub address: u64,
    pub size: u64,
    pub offset: u64,
    pub file_size: u64,
    pub most_protection: u32,
    pub protection: u32,
    pub sections: Range<usize>,
}

pub struct OutputSection<'a> {
    pub name: SectionName<'a>,
    pub flags: u32,
    pub alignment_log2: u8,
    pub address: u64,
    pub size: u64,
    pub offset: u64,
    /// dyld can write to it while it fixes the image up.
    pub is_writable: bool,
    pub body: OutputBody,
}

pub enum OutputBody {
    Atoms(Vec<SectionId>),
    Stubs,
    Helpers,
    Got,
    LazyPointers,
    UnwindInfo,
    Frames,
}

/// A place among the code for thunks.
pub struct Island {
    /// It lies in this section, before the member with this index.
    pub section: usize,
    pub member: usize,
    pub address: u64,
    /// Each is a branch's target and addend.
    pub thunks: Set<(Target, i64)>,
}

#[derive(Default)]
pub struct UnwindPlan {
    /// By address. Each holds until the next, and the last only marks the end.
    pub entries: Vec<UnwindEntry>,
    pub personalities: Set<Target>,
    /// The records of `__eh_frame`, in order.
    pub frames: Vec<Frame>,
    pub frames_size: u64,
}

#[derive(Clone, Copy)]
pub struct UnwindEntry {
    pub start: Location,
    pub encoding: u32,
    pub lsda: Option<Location>,
}

pub enum Frame {
    /// The file, and an index among its CIEs.
    Cie(FileId, u32),
    /// With the offset of its CIE.
    Fde(Function, u32),
}

impl OutputSection<'_> {
    pub fn kind(&self) -> u32 {
        self.flags & macho::SECTION_TYPE
    }

    pub fn is_zeros(&self) -> bool {
        matches!(self.kind(), macho::S_ZEROFILL | macho::S_THREAD_LOCAL_ZEROFILL)
    }

    pub fn is_thread_data(&self) -> bool {
        matches!(self.kind(), macho::S_THREAD_LOCAL_REGULAR | macho::S_THREAD_LOCAL_ZEROFILL)
    }

    pub fn is_code(&self) -> bool {
        self.flags & macho::S_ATTR_SOME_INSTRUCTIONS != 0
    }

    pub fn members(&self) -> &[SectionId] {
        match &self.body {
            OutputBody::Atoms(members) => members,
            _ => &[],
        }
    }

    /// The offset in the file of one of its addresses.
    pub fn offset_of(&self, address: u64) -> u64 {
        self.offset + (address - self.address)
    }
}

impl Layout<'_> {
    #[inline]
    pub fn address(&self, location: Location) -> u64 {
        self.addresses[location.atom] + u64::from(location.offset)
    }

    /// The index of the segment that holds `address`, which is not in `__LINKEDIT`.
    pub fn segment_at(&self, address: u64) -> usize {
        self.segments.partition_point(|segment| segment.address <= address) - 1
    }

    /// The index of the island that a branch at `place` uses.
    pub fn nearest_island(&self, place: u64) -> Option<usize> {
        let after = self.islands.partition_point(|island| island.address <= place);
        let neighbours = after.saturating_sub(1)..self.islands.len().min(after + 1);
        neighbours.min_by_key(|&index| self.islands[index].address.abs_diff(place))
    }
}

/// All that is decided once the layout is.
#[derive(Clone, Copy)]
pub struct Placed<'p, 'a> {
    pub program: &'p Program<'a>,
    pub selection: &'p Selection,
    pub slots: &'p Slots,
    pub layout: &'p Layout<'a>,
}

impl Placed<'_, '_> {
    /// The address at which the output itself has `target`.
    #[inline]
    pub fn own_address(&self, target: Target) -> Result<u64, Fault> {
        match target {
            Target::Place(location) => Ok(self.layout.address(location)),
            Target::Name(id) => self.program.symbols[id]
                .location()
                .map(|location| self.layout.address(location))
                .ok_or(Fault::Imported),
            Target::Absolute(value) => Ok(u64::from_le_bytes(value)),
            Target::Dropped => Err(Fault::Dropped),
        }
    }

    /// The address that a relocation reaches, before its addend: that of the target, its stub or its slot.
    #[inline]
    pub fn reach(&self, target: Target, access: Access) -> Result<u64, Fault> {
        match access.route(target) {
            Route::Direct => self.own_address(target),
            Route::Stub(id) => Ok(self.stub_address(id)),
            Route::Slot if target == Target::Dropped => Err(Fault::Dropped),
            Route::Slot => Ok(self.slot_address(target)),
        }
    }

    pub fn slot_address(&self, target: Target) -> u64 {
        let index = self.slots.got.get_index_of(&self.selection.after_folding(target));
        self.layout.starts.got + 8 * index.expect("marking has asked for the slot") as u64
    }

    pub fn stub_address(&self, id: SymbolId) -> u64 {
        let index = self.slots.stubs.get_index_of(&id).expect("marking has asked for the stub");
        self.layout.starts.stubs + self.program.config.cpu.info().stub_size * index as u64
    }

    /// For the lazy pointer with this index.
    pub fn helper_address(&self, index: usize) -> u64 {
        let info = self.program.config.cpu.info();
        self.layout.starts.helpers + info.helper_header_size + info.helper_entry_size * index as u64
    }

    /// Where dyld is to enter the function of a name.
    pub fn entry_address(&self, name: Text) -> Option<u64> {
        let id = self.program.names.find(name)?;
        if self.program.symbols[id].is_imported() {
            return Some(self.stub_address(id));
        }
        self.program.symbols[id].location().map(|location| self.layout.address(location))
    }

    /// Where a branch at `place` goes on its way to `destination`, which is the address of `thunk`'s target and addend.
    #[inline]
    pub fn first_hop(&self, place: u64, destination: u64, thunk: (Target, i64)) -> u64 {
        if is_in_reach(place, destination) {
            return destination;
        }
        let island = self.layout.nearest_island(place).map(|index| &self.layout.islands[index]);
        let address =
            |island: &Island| Some(island.address + THUNK_SIZE * island.thunks.get_index_of(&thunk)? as u64);
        island.and_then(address).unwrap_or(destination)
    }
}

#[inline]
pub fn is_in_reach(place: u64, destination: u64) -> bool {
    destination.wrapping_sub(place).wrapping_add(BRANCH_REACH) < 2 * BRANCH_REACH
}
