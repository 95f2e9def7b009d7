//! Reads what dyld puts into each pointer of a finished file, from its chains or its opcodes.

use gimli::{EndianSlice, LittleEndian, Reader};
use object::macho::*;
use object::read::macho::LoadCommandData;
use object::{LittleEndian as LE, ReadRef};

use super::loaded::{OUTSIDE, Outcome, table};
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::inspect::image::Pointer;

type Cursor<'a> = EndianSlice<'a, LittleEndian>;

const DAMAGED: &str = "damaged: its fixups cannot be read";

/// A rebase by opcodes is left out, since its pointer holds the address already.
pub fn read<'a>(bytes: Bytes<'a>, commands: &[LoadCommandData<'a, LE>]) -> Outcome<Map<u64, Pointer<'a>>> {
    let mut pointers = Pointers { bytes, segments: Vec::new(), found: Map::default() };
    for command in commands {
        pointers.segments.extend(command.segment_64()?.map(|(segment, _)| segment));
    }
    for command in commands {
        if let Some(info) = command.dyld_info()? {
            for (offset, size) in [(info.bind_off, info.bind_size), (info.lazy_bind_off, info.lazy_bind_size)]
            {
                pointers.read_binds(table(bytes, offset, size)?).ok_or(DAMAGED)?;
            }
        } else if command.cmd() == LC_DYLD_CHAINED_FIXUPS {
            let data: &LinkeditDataCommand<LE> = command.data()?;
            pointers.read_chains(table(bytes, data.dataoff, data.datasize)?).ok_or(OUTSIDE)?;
        }
    }
    Ok(pointers.found)
}

struct Pointers<'a> {
    bytes: Bytes<'a>,
    segments: Vec<&'a SegmentCommand64<LE>>,
    found: Map<u64, Pointer<'a>>,
}

fn cursor(table: Bytes<'_>, offset: u64) -> Option<Cursor<'_>> {
    Some(Cursor::new(table.get(offset as usize..)?, LittleEndian))
}

impl<'a> Pointers<'a> {
    /// No file has more pointers than words, whatever its tables say.
    fn add(&mut self, address: u64, pointer: Pointer<'a>, budget: &mut usize) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        self.found.insert(address, pointer);
        Some(())
    }

    fn read_binds(&mut self, opcodes: Bytes<'a>) -> Option<()> {
        let mut budget = self.bytes.len() / 4;
        let mut rest = cursor(opcodes, 0)?;
        let mut pointer = Pointer { symbol: &[], addend: 0 };
        let mut address = 0_u64;
        while let Ok(byte) = rest.read_u8() {
            let immediate = byte & BIND_IMMEDIATE_MASK;
            let (mut count, mut gap) = (0, 0);
            match byte & BIND_OPCODE_MASK {
                BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB => rest.skip_leb128().ok()?,
                BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM => {
                    pointer.symbol = rest.read_null_terminated_slice().ok()?.slice()
                }
                BIND_OPCODE_SET_ADDEND_SLEB => pointer.addend = rest.read_sleb128().ok()? as u64,
                BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB => {
                    address = self
                        .segments
                        .get(usize::from(immediate))?
                        .vmaddr
                        .get(LE)
                        .wrapping_add(rest.read_uleb128().ok()?);
                }
                BIND_OPCODE_ADD_ADDR_ULEB => address = address.wrapping_add(rest.read_uleb128().ok()?),
                BIND_OPCODE_DO_BIND => count = 1,
                BIND_OPCODE_DO_BIND_ADD_ADDR_ULEB => (count, gap) = (1, rest.read_uleb128().ok()?),
                BIND_OPCODE_DO_BIND_ADD_ADDR_IMM_SCALED => (count, gap) = (1, 8 * u64::from(immediate)),
                BIND_OPCODE_DO_BIND_ULEB_TIMES_SKIPPING_ULEB => {
                    (count, gap) = (rest.read_uleb128().ok()?, rest.read_uleb128().ok()?)
                }
                _ => {}
            }
            for _ in 0..count {
                self.add(address, pointer, &mut budget)?;
                address = address.wrapping_add(gap).wrapping_add(8);
            }
        }
        Some(())
    }

    /// It passes over the formats of arm64e and of 32 bits.
    fn read_chains(&mut self, table: Bytes<'a>) -> Option<()> {
        const BY_ADDRESS: u16 = 2;
        const BY_OFFSET: u16 = 6;
        let word = |offset: u64| cursor(table, offset)?.read_u32().ok().map(u64::from);
        let base = self.segments.iter().find(|segment| segment.filesize.get(LE) > 0)?.vmaddr.get(LE);
        let mut budget = self.bytes.len() / 4;
        let starts = word(4)?;
        for (segment, index) in self.segments.clone().into_iter().zip(0..word(starts)?) {
            let offset = word(starts + 4 + 4 * index)?;
            let mut list = cursor(table, starts + offset + 4)?;
            let (page_size, format) = (u64::from(list.read_u16().ok()?), list.read_u16().ok()?);
            if offset == 0 || !matches!(format, BY_ADDRESS | BY_OFFSET) {
                continue;
            }
            list.skip(12).ok()?;
            for page in 0..u64::from(list.read_u16().ok()?) {
                let mut next = Some(list.read_u16().ok()?)
                    .filter(|&first| first != 0xffff)
                    .map(|first| page * page_size + u64::from(first));
                while let Some(offset) = next {
                    let bits = self
                        .bytes
                        .read_at::<object::U64<LE>>(segment.fileoff.get(LE).checked_add(offset)?)
                        .ok()?
                        .get(LE);
                    let pointer = if bits >> 63 != 0 {
                        let import = import(table, bits & 0xff_ffff)?;
                        Pointer { addend: import.addend.wrapping_add(bits >> 24 & 0xff), ..import }
                    } else {
                        let origin = if format == BY_OFFSET { base } else { 0 };
                        Pointer {
                            symbol: &[],
                            addend: origin.wrapping_add(bits & 0xf_ffff_ffff) | (bits >> 36 & 0xff) << 56,
                        }
                    };
                    self.add(segment.vmaddr.get(LE).wrapping_add(offset), pointer, &mut budget)?;
                    let step = bits >> 51 & 0xfff;
                    next = if step == 0 { None } else { Some(offset + 4 * step) };
                }
            }
        }
        Some(())
    }
}

fn import(table: Bytes<'_>, index: u64) -> Option<Pointer<'_>> {
    let word = |offset: u64| cursor(table, offset)?.read_u32().ok().map(u64::from);
    let first = word(8)?;
    let (name, addend) = match word(20)? {
        1 => (word(first + 4 * index)? >> 9, 0),
        2 => (word(first + 8 * index)? >> 9, word(first + 8 * index + 4)? as i32 as u64),
        _ => (word(first + 16 * index + 4)?, cursor(table, first + 16 * index + 8)?.read_u64().ok()?),
    };
    Some(Pointer {
        symbol: cursor(table, word(12)? + name)?.read_null_terminated_slice().ok()?.slice(),
        addend,
    })
}
