//! The sections that are linked, one cache line each.

mod build;
mod class;
mod property;
mod relocations;
mod shared;

use bitflags::bitflags;
use index_vec::IndexVec;

use super::file::{File, FileList};
use super::model::format::{Rela, SectionHeader};
use super::model::record::SectionRecord;
use crate::base::diag::Result;
use crate::base::ids::Spans;
use crate::base::par::{KeyId, Map};
use crate::base::sys::Bytes;
use crate::passes::graph::{FileId, SectionId};

pub use build::build;
pub use class::{Class, init_priority, is_c_identifier};
pub use property::{GNU_PROPERTY_AARCH64_FEATURE_PAUTH, PauthAbi, Properties};

/// In place of a section that is not linked.
pub const NO_SECTION: SectionId = SectionId(u32::MAX);

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Section<'a> {
    pub data: Bytes<'a>,
    pub relocations: &'a [Rela],
    pub size: u64,
    pub file: FileId,
    /// The index of its header. That is zero, the null section's, if it [`is_common`](Self::is_common).
    pub index: u32,
    /// The members of a group form a ring. Any other section names itself.
    pub next_in_group: SectionId,
    /// Its place in [`Sections::merged`], if it is there.
    pub merge_index: u32,
    pub flags: SectionFlags,
    pub class: Class,
    pub alignment_log2: u8,
}

// Marking reads one record for each live section, in no useful order: that must be one cache miss.
const _: () = assert!(size_of::<Section>() == 64);

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct SectionFlags: u16 {
        const ALLOCATED = 1;
        const WRITABLE = 1 << 1;
        const EXECUTABLE = 1 << 2;
        const THREAD_LOCAL = 1 << 3;
        /// It has no bytes in the file.
        const NOBITS = 1 << 4;
        const LARGE = 1 << 5;
        /// It is made of pieces that merge.
        const MERGED = 1 << 6;
        /// The linker makes its bytes.
        const SYNTHETIC = 1 << 7;
        /// It follows a parent, through `SHF_LINK_ORDER`.
        const LINK_ORDER = 1 << 8;
        const HAS_DEPENDENTS = 1 << 9;
        /// Something finds it by its name or place, so it may not be folded.
        const PINNED = 1 << 10;
        /// It is kept whole, whatever refers to it.
        const RETAINED = 1 << 11;
        const EXECUTE_ONLY = 1 << 12;
    }
}

impl Section<'_> {
    #[inline]
    pub fn has_all(&self, flags: SectionFlags) -> bool {
        self.flags.contains(flags)
    }

    /// Whether it is the space that the link makes for a common symbol.
    pub fn is_common(&self) -> bool {
        self.index == 0
    }

    pub fn alignment(&self) -> u64 {
        1 << self.alignment_log2
    }
}

pub struct Sections<'a> {
    pub all: IndexVec<SectionId, Section<'a>>,
    /// Which ids each file's sections have. The sections of common symbols come after all of these.
    pub spans: Spans<FileId, SectionId>,
    pub by_file: IndexVec<FileId, FileSections<'a>>,
    pub merged: Vec<SectionId>,
    /// Pairs of a parent and a section that follows it, sorted.
    pub dependents: Vec<(SectionId, SectionId)>,
    pub commons: Map<KeyId, SectionId>,
}

/// What later phases want to know of one file, so that they need not walk its sections.
#[derive(Default)]
pub struct FileSections<'a> {
    /// The id of each section, by the index of its header.
    pub ids: Vec<SectionId>,
    /// What garbage collection keeps unasked.
    pub roots: Vec<SectionId>,
    /// The sections of [`Class::Named`], with their names.
    pub named: Vec<(SectionId, Bytes<'a>)>,
    pub frames: Vec<SectionId>,
    /// The header indices of its `.sframe` sections, each with its relocations.
    pub sframes: Vec<(u32, &'a [Rela])>,
    pub address_table: Option<u32>,
    pub call_graph: Option<(u32, &'a [Rela])>,
    pub properties: Properties,
    /// The names in its `.deplibs`.
    pub dependent_libraries: Vec<Bytes<'a>>,
    pub wants_executable_stack: bool,
    pub allocated_size: u64,
    merged: Vec<SectionId>,
    dependents: Vec<(SectionId, SectionId)>,
}

impl<'a> Sections<'a> {
    pub fn header(&self, files: &FileList<'a>, id: SectionId) -> &'a SectionHeader {
        let section = &self.all[id];
        &files[section.file].headers[section.index as usize]
    }

    pub fn name(&self, files: &FileList<'a>, id: SectionId) -> Bytes<'a> {
        let section = &self.all[id];
        if section.is_common() { b"COMMON" } else { files[section.file].section_name(self.header(files, id)) }
    }

    /// Whether it belongs to a group, and is not `.eh_frame`, whose records follow their functions.
    pub fn is_grouped(&self, files: &FileList, id: SectionId) -> bool {
        let flags = self.header(files, id).flags();
        flags & u64::from(object::elf::SHF_GROUP) != 0 && self.all[id].class != Class::EhFrame
    }

    /// The section that a dependent one follows.
    pub fn parent(&self, files: &FileList, id: SectionId) -> SectionId {
        self.by_file[self.all[id].file].ids[self.header(files, id).linked_index() as usize]
    }

    pub fn dependents_of(&self, parent: SectionId) -> impl Iterator<Item = SectionId> {
        let first = self.dependents.partition_point(|&(other, _)| other < parent);
        let pairs = self.dependents[first..].iter().take_while(move |&&(other, _)| other == parent);
        pairs.map(|&(_, dependent)| dependent)
    }
}

impl<'a> std::ops::Index<SectionId> for Sections<'a> {
    type Output = Section<'a>;

    #[inline]
    fn index(&self, id: SectionId) -> &Section<'a> {
        &self.all[id]
    }
}

const LARGEST_SIZE: u64 = 1 << 40;
const LARGEST_ALIGNMENT: u64 = 1 << 30;

/// Checks the size and the alignment that a section claims, and returns the alignment's logarithm.
#[inline]
fn checked_alignment(file: &File, name: Bytes, size: u64, alignment: u64) -> Result<u8> {
    let alignment = alignment.max(1);
    let cause = if size > LARGEST_SIZE {
        "a size above the limit of 1 TiB"
    } else if !alignment.is_power_of_two() {
        "an alignment that is not a power of two"
    } else if alignment > LARGEST_ALIGNMENT {
        "an alignment above the limit of 1 GiB"
    } else {
        return Ok(alignment.ilog2() as u8);
    };
    Err(file.error(format_args!("{} claims {cause}", name.escape_ascii())))
}
