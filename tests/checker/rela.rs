//! Relocation tables in each encoding: RELA, CREL, RELR and Android's APS2.

use object::elf::*;

use crate::bytes::{Cursor, u32_at, u64_at};
use crate::elf::{Elf, Section};

pub const SHT_CREL: u32 = 0x4000_0014;
pub const SHT_ANDROID_RELA: u32 = 0x6000_0002;
pub const SHT_ANDROID_RELR: u32 = 0x6fff_ff00;

#[derive(Clone, Copy, Default)]
pub struct Rela {
    pub offset: u64,
    pub kind: u32,
    pub symbol: usize,
    pub addend: u64,
}

pub fn is_table(section: &Section) -> bool {
    matches!(section.kind, SHT_RELA | SHT_CREL | SHT_RELR | SHT_ANDROID_RELA | SHT_ANDROID_RELR)
}

pub fn read(elf: &Elf, table: &Section) -> Vec<Rela> {
    match table.kind {
        SHT_RELA => table.data.chunks_exact(24).map(plain).collect(),
        SHT_CREL => crel(table.data),
        SHT_ANDROID_RELA => aps2(table.data),
        _ => relr(elf, table.data),
    }
}

/// The relocations that a loader or a static program's start-up code applies, in the file's order.
pub fn dynamic(elf: &Elf) -> Vec<Rela> {
    let tables = elf.sections.iter().filter(|section| is_table(section) && section.has(SHF_ALLOC));
    tables.flat_map(|table| read(elf, table)).filter(|rela| rela.kind != 0).collect()
}

fn plain(entry: &[u8]) -> Rela {
    Rela {
        offset: u64_at(entry, 0),
        kind: u32_at(entry, 8),
        symbol: u32_at(entry, 12) as usize,
        addend: u64_at(entry, 16),
    }
}

fn crel(bytes: &[u8]) -> Vec<Rela> {
    let mut cursor = Cursor { bytes, at: 0 };
    let header = cursor.uleb();
    let flag_bits = if header & 4 != 0 { 3 } else { 2 };
    let mut rela = Rela::default();
    let mut all = Vec::new();
    for _ in 0..header >> 3 {
        let first = cursor.byte();
        let mut distance = u64::from(first & 0x7f) >> flag_bits;
        if first >= 0x80 {
            distance |= cursor.uleb() << (7 - flag_bits);
        }
        rela.offset = rela.offset.wrapping_add(distance << (header & 3));
        if first & 1 != 0 {
            rela.symbol = (rela.symbol as u32).wrapping_add(cursor.sleb() as u32) as usize;
        }
        if first & 2 != 0 {
            rela.kind = rela.kind.wrapping_add(cursor.sleb() as u32);
        }
        if first & 4 != 0 && flag_bits == 3 {
            rela.addend = rela.addend.wrapping_add(cursor.sleb());
        }
        all.push(rela);
    }
    all
}

fn relr(elf: &Elf, bytes: &[u8]) -> Vec<Rela> {
    let mut places = Vec::new();
    let mut next = 0;
    for entry in bytes.chunks_exact(8).map(|entry| u64_at(entry, 0)) {
        if entry & 1 == 0 {
            places.push(entry);
            next = entry + 8;
        } else {
            places.extend((1..64).filter(|bit| entry >> bit & 1 != 0).map(|bit| next + 8 * (bit - 1)));
            next += 8 * 63;
        }
    }
    let kind = if elf.is_x86_64() { R_X86_64_RELATIVE } else { R_AARCH64_RELATIVE };
    let relative = |offset| Rela { offset, kind, symbol: 0, addend: u64_at(elf.loaded(offset), 0) };
    places.into_iter().map(relative).collect()
}

fn aps2(bytes: &[u8]) -> Vec<Rela> {
    const GROUPED_BY_INFO: u64 = 1;
    const GROUPED_BY_OFFSET_DELTA: u64 = 2;
    const GROUPED_BY_ADDEND: u64 = 4;
    const GROUP_HAS_ADDEND: u64 = 8;
    assert!(bytes.starts_with(b"APS2"), "packed relocations do not start with APS2");
    let mut cursor = Cursor { bytes, at: 4 };
    let count = cursor.sleb() as usize;
    let mut offset = cursor.sleb();
    let mut addend = 0u64;
    let mut all = Vec::new();
    while all.len() < count {
        let size = cursor.sleb();
        let flags = cursor.sleb();
        let distance = (flags & GROUPED_BY_OFFSET_DELTA != 0).then(|| cursor.sleb());
        let info = (flags & GROUPED_BY_INFO != 0).then(|| cursor.sleb());
        if flags & GROUP_HAS_ADDEND == 0 {
            addend = 0;
        } else if flags & GROUPED_BY_ADDEND != 0 {
            addend = addend.wrapping_add(cursor.sleb());
        }
        for _ in 0..size {
            offset = offset.wrapping_add(distance.unwrap_or_else(|| cursor.sleb()));
            let info = info.unwrap_or_else(|| cursor.sleb());
            if flags & (GROUP_HAS_ADDEND | GROUPED_BY_ADDEND) == GROUP_HAS_ADDEND {
                addend = addend.wrapping_add(cursor.sleb());
            }
            all.push(Rela { offset, kind: info as u32, symbol: (info >> 32) as usize, addend });
        }
    }
    assert!(all.len() == count, "the groups of packed relocations exceed their count");
    all
}
