//! `.gnu.hash` and `.hash`, by which the loader finds a dynamic symbol.

use object::elf;

use super::entry::DynamicSymbol;
use crate::elf::model::elf_class::ElfClass;

const BLOOM_BITS_PER_SYMBOL: usize = 12;
const BLOOM_SHIFT: u32 = 26;
/// The header of `.gnu.hash` has four numbers of 32 bits in either class.
const GNU_HEADER_SIZE: usize = 4 * size_of::<u32>();

pub fn bucket_count(symbols: usize) -> u32 {
    (symbols / 4).max(1) as u32
}

fn bloom_words(class: ElfClass, symbols: usize) -> usize {
    (symbols * BLOOM_BITS_PER_SYMBOL / class.word_bits() as usize).next_power_of_two()
}

pub fn gnu_size(class: ElfClass, symbols: usize) -> usize {
    let bloom_size = class.word_size() as usize * bloom_words(class, symbols);
    GNU_HEADER_SIZE + bloom_size + size_of::<u32>() * (bucket_count(symbols) as usize + symbols)
}

/// `symbols` are sorted by bucket, and have the indices from `first` on.
pub fn write_gnu(class: ElfClass, symbols: &[DynamicSymbol], first: u32, out: &mut Vec<u8>) {
    let bucket_of = |symbol: &DynamicSymbol| (symbol.hash % bucket_count(symbols.len())) as usize;
    let mut bloom = vec![0_u64; bloom_words(class, symbols.len())];
    let word_bits_log2 = class.word_bits().ilog2();
    let bit_mask = class.word_bits() as u32 - 1;
    let mut buckets = vec![0; bucket_count(symbols.len()) as usize];
    let mut chains: Vec<u32> = Vec::with_capacity(symbols.len());
    for chain in symbols.chunk_by(|a, b| bucket_of(a) == bucket_of(b)) {
        buckets[bucket_of(&chain[0])] = first + chains.len() as u32;
        for (position, &DynamicSymbol { hash, .. }) in chain.iter().enumerate() {
            let word = (hash >> word_bits_log2) as usize % bloom.len();
            bloom[word] |= 1 << (hash & bit_mask) | 1 << ((hash >> BLOOM_SHIFT) & bit_mask);
            // The low bit of a hash marks the end of its chain.
            let is_last = position + 1 == chain.len();
            chains.push(hash & !1 | u32::from(is_last));
        }
    }
    let header = [buckets.len() as u32, first, bloom.len() as u32, BLOOM_SHIFT];
    out.extend(header.into_iter().flat_map(u32::to_le_bytes));
    for word in bloom {
        class.put_word(out, word);
    }
    out.extend(buckets.into_iter().chain(chains).flat_map(u32::to_le_bytes));
}

/// `symbols` does not count the null symbol.
pub fn sysv_size(symbols: usize) -> usize {
    // Two counts, and then a bucket and a chain entry for each symbol.
    size_of::<u32>() * (2 + 2 * (symbols + 1))
}

pub fn write_sysv(symbols: &[DynamicSymbol], out: &mut Vec<u8>) {
    let count = symbols.len() + 1;
    let mut buckets = vec![0; count];
    let mut chains = vec![0; count];
    for (index, symbol) in (1..).zip(symbols) {
        let bucket = elf::hash(symbol.name) as usize % count;
        chains[index as usize] = buckets[bucket];
        buckets[bucket] = index;
    }
    out.extend([count as u32; 2].into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes));
}
