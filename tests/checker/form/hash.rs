//! Looks each export up as a loader does.

use object::elf::*;

use crate::bytes::{c_string, u32_at, u64_at};
use crate::elf::Elf;

pub fn check(elf: &Elf) {
    let Some(table) = elf.section_of_kind(SHT_DYNSYM) else { return };
    let sysv_table = elf.section_of_kind(SHT_HASH);
    let gnu_table = elf.section_of_kind(SHT_GNU_HASH);
    if let Some(hash) = sysv_table {
        require!(
            u32_at(hash.data, 4) as usize == elf.dynamic_symbols.len(),
            "nchain is not the count of symbols"
        );
    }
    for (index, symbol) in elf.dynamic_symbols.iter().enumerate() {
        // An import with a value is a function's address for the whole process.
        if symbol.binding == STB_LOCAL || (!symbol.is_defined() && symbol.value == 0) {
            continue;
        }
        let name = c_string(elf.sections[table.link].data, u32_at(table.data, 24 * index) as usize);
        require!(
            sysv_table.is_none_or(|hash| sysv_finds(hash.data, name, index)),
            ".hash does not find {}",
            symbol.name
        );
        require!(
            gnu_table.is_none_or(|hash| gnu_finds(hash.data, name, index)),
            ".gnu.hash does not find {}",
            symbol.name
        );
    }
}

pub fn sysv(name: &[u8]) -> u32 {
    let mut hash = 0u32;
    for &byte in name {
        hash = (hash << 4).wrapping_add(byte.into());
        hash ^= hash >> 24 & 0xf0;
        hash &= 0x0fff_ffff;
    }
    hash
}

fn sysv_finds(table: &[u8], name: &[u8], wanted: usize) -> bool {
    let word = |index: usize| u32_at(table, 4 * index) as usize;
    let buckets = word(0);
    let mut index = word(2 + sysv(name) as usize % buckets);
    // The bound ends a chain that loops.
    for _ in 0..word(1) {
        if index == wanted || index == 0 {
            break;
        }
        index = word(2 + buckets + index);
    }
    index == wanted
}

fn gnu_finds(table: &[u8], name: &[u8], wanted: usize) -> bool {
    let hash = name.iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
    let word = |index: usize| u32_at(table, 4 * index) as usize;
    let [buckets, first, filter_words, shift] = [0, 1, 2, 3].map(word);
    let filter = u64_at(table, 16 + 8 * ((hash as usize / 64) & (filter_words - 1)));
    let bits = 1 << (hash % 64) | 1 << ((hash >> shift) % 64);
    let buckets_at = 4 + 2 * filter_words;
    let start = word(buckets_at + hash as usize % buckets);
    if filter & bits != bits || !filter_words.is_power_of_two() || start < first || start > wanted {
        return false;
    }
    let chain = |index: usize| word(buckets_at + buckets + index - first) as u32;
    (start..wanted).all(|index| chain(index) & 1 == 0) && chain(wanted) | 1 == hash | 1
}
