//! Room between two input sections, for `--stable-layout`.

use bytes::BufMut;

use crate::elf::model::format::{Rela, read_u32};
use crate::elf::model::record::RelocationRecord;

/// An entry of a DWARF 4 range list that sets the base address to zero, and so adds no range.
const BASE_ADDRESS_ENTRY: [u8; 16] = (u64::MAX as u128).to_le_bytes();

#[derive(Clone, Copy)]
pub struct Slack {
    pub members_before: usize,
    /// The slack ends at a multiple of this.
    pub spacing: u64,
    pub filler: Filler,
}

/// Where readers go from one record to the next, slack has to be a record. Where they also want a compilation unit to
/// own each record, it has to be part of the one before, which is then *stretched*.
#[derive(Clone, Copy, PartialEq)]
pub enum Filler {
    Gap,
    /// A CIE that no FDE uses. Zero is `DW_CFA_nop`.
    Cie,
    /// A line table with no lines, and a folder whose name is as long as is needed.
    LineTable,
    /// A DWARF 5 table of empty range lists.
    RangeListTable,
    /// More entries for the DWARF 5 table of addresses or of string offsets before it.
    TableEntries,
    /// More entries for the DWARF 4 range list before it.
    RangeEntries,
}

/// What slack holds: `pattern` repeats between `head` and `tail`, which are whole words.
pub struct SlackBytes {
    pub head: Vec<u8>,
    pub pattern: &'static [u8],
    pub tail: &'static [u8],
}

impl Filler {
    pub fn least_size(self) -> u64 {
        match self {
            Self::Gap | Self::TableEntries | Self::RangeEntries => 0,
            Self::Cie | Self::RangeListTable => 16,
            Self::LineTable => 24,
        }
    }

    pub fn is_stretching(self) -> bool {
        matches!(self, Self::TableEntries | Self::RangeEntries)
    }

    /// Whether this filler can follow a section. One that stretches needs a record of the right form.
    pub fn can_follow(self, data: &[u8], relocations: &[Rela]) -> bool {
        match self {
            Self::TableEntries => {
                let is_one_table = read_u32(data, 0).is_some_and(|length| length as usize + 4 == data.len());
                let is_version_5 = data.get(4..6) == Some(&[5, 0]);
                is_one_table && is_version_5
            }
            Self::RangeEntries => {
                let is_in_last_entry = |rela: &Rela| rela.offset() >= data.len() as u64 - 16;
                data.ends_with(&[0; 16]) && !relocations.iter().any(is_in_last_entry)
            }
            _ => true,
        }
    }

    /// `None` if the filler cannot have this size.
    pub fn bytes(self, size: u64) -> Option<SlackBytes> {
        let mut bytes = SlackBytes { head: Vec::new(), pattern: &[0], tail: &[] };
        let head = &mut bytes.head;
        // A filler that is a record of its own starts with its length.
        if self.least_size() > 0 {
            head.put_u32_le((size - 4) as u32);
        }
        match self {
            Self::Gap | Self::TableEntries => {}
            // The id, version 1, no augmentation, factors of 1 and -8, and the return address's register.
            Self::Cie => head.put_slice(&[0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0, 0, 0]),
            // The version, and the size of an address.
            Self::RangeListTable => head.put_slice(&[5, 0, 8, 0]),
            Self::LineTable => {
                head.put_u16_le(3);
                // All the rest is the header, which has no standard opcodes.
                head.put_u32_le((size - 10) as u32);
                head.put_slice(&[1, 1, 0, 1, 1, b'.']);
                bytes.pattern = b"/";
                // The folder's name ends, and so do the lists of folders and of files.
                bytes.tail = b"/////\0\0\0";
            }
            Self::RangeEntries if size.is_multiple_of(16) => {
                bytes.pattern = &BASE_ADDRESS_ENTRY;
                bytes.tail = &[0; 16];
            }
            Self::RangeEntries => return None,
        }
        Some(bytes)
    }
}

/// What makes a section's last record take in the slack after it.
pub struct Stretch {
    offset: u64,
    bytes: Vec<u8>,
}

impl Stretch {
    pub fn new(filler: Filler, section_size: u64, slack_size: u64) -> Self {
        if filler == Filler::RangeEntries {
            return Self { offset: section_size - 16, bytes: BASE_ADDRESS_ENTRY.into() };
        }
        let length = (section_size + slack_size - 4) as u32;
        Self { offset: 0, bytes: length.to_le_bytes().into() }
    }

    /// `part` starts at the offset `base` of the section.
    pub fn apply(&self, base: u64, part: &mut [u8]) {
        for (offset, &byte) in (self.offset..).zip(&self.bytes) {
            if let Some(place) = part.get_mut(offset.wrapping_sub(base) as usize) {
                *place = byte;
            }
        }
    }
}
