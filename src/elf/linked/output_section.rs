//! An output section, and the input sections that are its members.

use std::ops::Range;

use object::elf;

use super::slack::Slack;
use crate::elf::model::format::{SHF_AARCH64_PURECODE, SectionFields};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Config, Paging};
use crate::elf::placement::DescriptionId;
use crate::elf::section::SectionFlags;
use crate::passes::graph::SectionId;

#[derive(Default)]
pub struct OutputSection<'a> {
    pub header: SectionFields,
    pub load_address: u64,
    /// The index of the section's header, or zero if the section is not written.
    pub index: u32,
    pub has_members: bool,
    /// None of its members has bytes in its file.
    pub has_only_zeros: bool,
    /// The section is known to take no space.
    pub is_empty: bool,
    pub is_relro: bool,
    /// Unless this is zero, the section starts at a multiple of it. No code relies on that, as it may on alignment.
    pub spacing: u64,
    /// The member with the lowest id among the first of each description.
    pub first: Option<SectionId>,
    pub runs: Vec<Run<'a>>,
}

impl OutputSection<'_> {
    pub fn start_alignment(&self) -> u64 {
        self.header.alignment.max(self.spacing)
    }

    pub fn has(&self, flag: u32) -> bool {
        self.header.flags & u64::from(flag) != 0
    }

    pub fn is_allocated(&self) -> bool {
        self.has(elf::SHF_ALLOC)
    }

    pub fn is_in_file(&self) -> bool {
        self.header.kind != elf::SHT_NOBITS
    }

    /// `.tbss` has addresses, but only each thread's copy takes up memory.
    pub fn is_tbss(&self) -> bool {
        self.has(elf::SHF_TLS) && !self.is_in_file()
    }

    pub fn takes_memory(&self) -> bool {
        self.is_allocated() && self.header.size > 0 && !self.is_tbss()
    }

    pub fn end(&self) -> u64 {
        self.header.address.wrapping_add(self.header.size)
    }

    /// The load address less the address.
    pub fn displacement(&self) -> u64 {
        self.load_address.wrapping_sub(self.header.address)
    }

    /// The flags of a segment that holds it.
    pub fn permissions(&self, config: &Config) -> u32 {
        let options = &config.layout;
        if options.paging == Paging::NoneAndWritable {
            return elf::PF_R | elf::PF_W | elf::PF_X;
        }
        match (self.has(elf::SHF_WRITE), self.has(elf::SHF_EXECINSTR)) {
            (true, true) => elf::PF_R | elf::PF_W | elf::PF_X,
            (true, false) => elf::PF_R | elf::PF_W,
            (false, true) if options.execute_only || self.has(SHF_AARCH64_PURECODE) => elf::PF_X,
            (false, false) if !options.no_read_only_segment => elf::PF_R,
            (false, _) => elf::PF_R | elf::PF_X,
        }
    }
}

/// A stretch of an output section that can be written without a look at any other.
pub struct Run<'a> {
    pub address: u64,
    pub size: u64,
    /// The pattern that fills the run's gaps.
    pub fill: &'a [u8],
    pub filling: RunContents,
}

/// What a run holds.
#[derive(Clone)]
pub enum RunContents {
    Gap,
    /// A number that a script writes, as with `LONG`.
    Data(u64),
    /// A range of a description's members.
    Members(DescriptionId, Range<usize>),
    SyntheticSection(SyntheticSection),
    /// An index into the list of thunk sections.
    ThunkSection(usize),
}

/// All that assigning addresses needs of a section, so that it need not touch the section's record.
#[derive(Clone, Copy)]
pub struct Member {
    pub id: SectionId,
    pub flags: SectionFlags,
    pub alignment_log2: u8,
    pub size: u64,
}

/// The input sections that one description has chosen.
#[derive(Clone, Default)]
pub struct Members {
    pub list: Vec<Member>,
    /// The flags that at least one member has.
    pub any: SectionFlags,
    /// The flags that at least one member lacks.
    pub lacking: SectionFlags,
    pub alignment_log2: u8,
    /// At least one member is not empty.
    pub has_nonempty_member: bool,
    /// This many members lead the list because a profile or an ordering file puts them there.
    pub ordered_count: usize,
    pub slack: Vec<Slack>,
}

impl Members {
    #[inline]
    pub fn push(&mut self, member: Member) {
        self.list.push(member);
        self.any |= member.flags;
        self.lacking |= !member.flags;
        self.alignment_log2 = self.alignment_log2.max(member.alignment_log2);
        self.has_nonempty_member |= member.size > 0;
    }

    pub fn append(&mut self, other: &Self) {
        self.list.extend_from_slice(&other.list);
        self.any |= other.any;
        self.lacking |= other.lacking;
        self.alignment_log2 = self.alignment_log2.max(other.alignment_log2);
        self.has_nonempty_member |= other.has_nonempty_member;
    }
}
