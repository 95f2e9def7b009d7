//! Room between two input sections, for `--stable-layout`.

use bytes::BufMut;

#[derive(Clone, Copy)]
pub struct Slack {
    pub members_before: usize,
    /// It ends at a multiple of this.
    pub spacing: u64,
    pub filler: Filler,
}

/// Where readers go from one record to the next, slack has to be a record. Each is a header, and then zeros.
#[derive(Clone, Copy, PartialEq)]
pub enum Filler {
    Gap,
    /// One that no FDE uses. Zero is `DW_CFA_nop`.
    Cie,
    /// One whose whole program is a vendor's opcode, which readers skip.
    LineTable,
    /// A DWARF 5 table of addresses, range lists or location lists.
    AddressTable,
    /// A DWARF 5 table of string offsets.
    OffsetTable,
}

impl Filler {
    pub fn least_size(self) -> u64 {
        match self {
            Self::Gap => 0,
            Self::OffsetTable => 8,
            Self::Cie | Self::AddressTable => 16,
            Self::LineTable => 24,
        }
    }

    /// The first [`Self::least_size`] bytes of slack that has `size` in all.
    pub fn header(self, size: u64) -> Vec<u8> {
        let mut out = Vec::new();
        out.put_u32_le(size.wrapping_sub(4) as u32);
        match self {
            Self::Gap => {}
            // The id, version 1, no augmentation, factors of 1 and -8, and the return address's register.
            Self::Cie => out.put_slice(&[0, 0, 0, 0, 1, 0, 1, 0x78, 16]),
            Self::OffsetTable => out.put_u16_le(5),
            // The version, and the size of an address.
            Self::AddressTable => out.put_slice(&[5, 0, 8]),
            Self::LineTable => {
                out.put_u16_le(3);
                // The size of the rest of the header, which has no standard opcodes, no folders and no files.
                out.put_u32_le(7);
                out.put_slice(&[1, 1, 0, 1, 1, 0, 0]);
                // An extended opcode, its size as a ULEB128 of five bytes, and `DW_LNE_hi_user`.
                out.put_u8(0);
                let rest = size - (self.least_size() - 1);
                out.extend((0..5).map(|nth| (rest >> (7 * nth)) as u8 & 0x7f | u8::from(nth < 4) << 7));
                out.put_u8(0xff);
            }
        }
        out.resize(self.least_size() as usize, 0);
        out
    }
}
