//! What `/debugtype` adds for the tools that rewrite an image, or unwind a stack without it: a list of the
//! relocations, and copies of `.pdata` and `.xdata`.

use bytes::BufMut;

// These are positions in DBI's list of optional streams.
const FIXUPS: usize = 2;
const XDATA: usize = 7;
const PDATA: usize = 8;

pub struct ImageTable {
    pub(super) position: usize,
    pub(super) bytes: Vec<u8>,
}

impl ImageTable {
    pub fn fixups(fixups: Fixups) -> Self {
        Self { position: FIXUPS, bytes: fixups.0 }
    }

    pub fn xdata(copy: SectionCopy) -> Self {
        Self { position: XDATA, bytes: copy.into_blob() }
    }

    pub fn pdata(copy: SectionCopy) -> Self {
        Self { position: PDATA, bytes: copy.into_blob() }
    }
}

/// An `XFIXUP_DATA` for each relocation.
#[derive(Default)]
pub struct Fixups(Vec<u8>);

impl Fixups {
    /// `field` and `target` are RVAs.
    pub fn add(&mut self, relocation_type: u16, field: u32, target: u32) {
        self.0.put_u16_le(relocation_type);
        self.0.put_u16_le(0);
        self.0.put_u32_le(field);
        self.0.put_u32_le(target);
    }
}

/// A stretch of the image, after relocation.
pub struct SectionCopy {
    pub image_base: u64,
    pub address: u32,
    pub bytes: Vec<u8>,
}

impl SectionCopy {
    /// Puts a `DbgRvaVaBlob` before the bytes.
    fn into_blob(self) -> Vec<u8> {
        const VERSION: u32 = 1;
        const HEADER_SIZE: u32 = 32;
        let mut out = Vec::new();
        out.put_u32_le(VERSION);
        out.put_u32_le(HEADER_SIZE);
        out.put_u32_le(self.bytes.len() as u32);
        out.put_u32_le(self.address);
        out.put_u64_le(self.image_base);
        out.resize(HEADER_SIZE as usize, 0);
        out.extend(self.bytes);
        out
    }
}
