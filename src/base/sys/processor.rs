//! Small services of the processor: prefetching, and comparing sixteen bytes at once.

const CACHE_LINE: usize = 64;

/// Starts loading `value` into the cache.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch has no effect but on timing.
    unsafe {
        std::arch::x86_64::_mm_prefetch(std::ptr::from_ref(value).cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect but on timing.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) value, options(nostack, readonly, preserves_flags));
    }
}

/// Starts loading the first few cache lines of `items`. The processor follows on from there.
#[inline(always)]
pub fn prefetch_start<T>(items: &[T], lines: usize) {
    for item in items.iter().step_by(CACHE_LINE / size_of::<T>()).take(lines) {
        prefetch(item);
    }
}

/// Gives `items`, and shows each to `prefetch` early enough to hide a cache miss.
#[inline(always)]
pub fn prefetching<T>(items: &[T], prefetch: impl Fn(&T)) -> impl Iterator<Item = &T> {
    const LOOKAHEAD: usize = 24;
    for item in items.iter().take(LOOKAHEAD) {
        prefetch(item);
    }
    items.iter().enumerate().map(move |(index, item)| {
        if let Some(later) = items.get(index + LOOKAHEAD) {
            prefetch(later);
        }
        item
    })
}

/// Bit `i` of the result is set if `bytes[i]` is zero.
#[inline]
pub fn zero_bytes(bytes: &[u8; 64]) -> u64 {
    let (lanes, _) = bytes.as_chunks::<16>();
    let mut bits = 0;
    for lane in lanes.iter().rev() {
        bits = bits << 16 | u64::from(matching_bytes(lane, 0));
    }
    bits
}

/// The index of the first byte that is `a` or `b`. For short strings, this beats a call to memchr.
#[inline]
pub fn find_either(bytes: &[u8], a: u8, b: u8) -> Option<usize> {
    let (lanes, rest) = bytes.as_chunks::<16>();
    for (index, lane) in lanes.iter().enumerate() {
        let found = matching_bytes(lane, a) | matching_bytes(lane, b);
        if found != 0 {
            return Some(16 * index + found.trailing_zeros() as usize);
        }
    }
    Some(16 * lanes.len() + rest.iter().position(|&byte| byte == a || byte == b)?)
}

/// Bit `i` of the result is set if `lane[i]` is `byte`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn matching_bytes(lane: &[u8; 16], byte: u8) -> u16 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
    // SAFETY: SSE2 is part of x86-64, and the load reads exactly `lane`.
    unsafe {
        let lane = _mm_loadu_si128(lane.as_ptr().cast());
        let matches = _mm_cmpeq_epi8(lane, _mm_set1_epi8(byte as i8));
        _mm_movemask_epi8(matches) as u16
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn matching_bytes(lane: &[u8; 16], byte: u8) -> u16 {
    let mut bits = 0;
    for (index, &found) in lane.iter().enumerate() {
        bits |= u16::from(found == byte) << index;
    }
    bits
}
