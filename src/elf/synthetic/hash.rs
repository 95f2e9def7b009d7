//! `.gnu.hash` and `.hash`, by which the loader finds a dynamic symbol.

use object::elf;

use super::entry::DynamicSymbol;

const BLOOM_BITS_PER_SYMBOL: usize = 12;
const BLOOM_SHIFT: u32 = 26;

pub fn bucket_count(symbols: usize) -> u32 {
    (symbols / 4).max(1) as u32
}

fn bloom_words(symbols: usize) -> usize {
    (symbols * BLOOM_BITS_PER_SYMBOL / 64).next_power_of_two()
}

pub fn gnu_size(symbols: usize) -> usize {
    16 + 8 * bloom_words(symbols) + 4 * (bucket_count(symbols) as usize + symbols)
}

/// `symbols` are sorted by bucket, and have the indices from `first` on.
pub fn write_gnu(symbols: &[DynamicSymbol], first: u32, out: &mut Vec<u8>) {
    let bucket_of = |symbol: &DynamicSymbol| (symbol.hash % bucket_count(symbols.len())) as usize;
    let mut bloom = vec![0_u64; bloom_words(symbols.len())];
    let mut buckets = vec![0; bucket_count(symbols.len()) as usize];
    let mut chains: Vec<u32> = Vec::with_capacity(symbols.len());
    for chain in symbols.chunk_by(|a, b| bucket_of(a) == bucket_of(b)) {
        buckets[bucket_of(&chain[0])] = first + chains.len() as u32;
        for (nth, &DynamicSymbol { hash, .. }) in chain.iter().enumerate() {
            let word = hash as usize / 64 % bloom.len();
            bloom[word] |= 1 << (hash % 64) | 1 << ((hash >> BLOOM_SHIFT) % 64);
            chains.push(hash & !1 | u32::from(nth + 1 == chain.len()));
        }
    }
    out.extend(
        [buckets.len() as u32, first, bloom.len() as u32, BLOOM_SHIFT].into_iter().flat_map(u32::to_le_bytes),
    );
    out.extend(bloom.into_iter().flat_map(u64::to_le_bytes));
    out.extend(buckets.into_iter().chain(chains).flat_map(u32::to_le_bytes));
}

/// `symbols` does not count the null symbol.
pub fn sysv_size(symbols: usize) -> usize {
    8 + 8 * (symbols + 1)
}

pub fn write_sysv(symbols: &[DynamicSymbol], out: &mut Vec<u8>) {
    let count = symbols.len() + 1;
    let mut buckets = vec![0; count];
    let mut chains = vec![0; count];
    for (index, symbol) in (1..).zip(symbols) {
        chains[index as usize] =
            std::mem::replace(&mut buckets[elf::hash(symbol.name) as usize % count], index);
    }
    out.extend([count as u32; 2].into_iter().chain(buckets).chain(chains).flat_map(u32::to_le_bytes));
}
