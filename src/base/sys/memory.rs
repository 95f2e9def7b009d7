//! Small services of the processor and the kernel.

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

/// The same for the first few cache lines of `items`. The processor follows on from there.
#[inline(always)]
pub fn prefetch_start<T>(items: &[T], lines: usize) {
    for item in items.iter().step_by(64 / size_of::<T>()).take(lines) {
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
    items.iter().enumerate().map(move |(nth, item)| {
        if let Some(item) = items.get(nth + LOOKAHEAD) {
            prefetch(item);
        }
        item
    })
}

/// For temporary names, and for `--build-id=uuid`, the one output that is meant to vary.
pub fn random_bytes() -> std::io::Result<[u8; 16]> {
    let mut bytes = [0; 16];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())?;
    Ok(bytes)
}

/// Bit `i` of the result is set if `bytes[i]` is zero.
#[inline]
pub fn zero_bytes(bytes: &[u8; 64]) -> u64 {
    let lanes = bytes.as_chunks::<16>().0.iter().rev();
    lanes.fold(0, |bits, lane| bits << 16 | u64::from(matching_bytes(lane, 0)))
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

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn matching_bytes(lane: &[u8; 16], byte: u8) -> u16 {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8, _mm_set1_epi8};
    // SAFETY: SSE2 is part of x86-64, and the load reads exactly `lane`.
    unsafe {
        _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128(lane.as_ptr().cast()), _mm_set1_epi8(byte as i8)))
            as u16
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn matching_bytes(lane: &[u8; 16], byte: u8) -> u16 {
    lane.iter().enumerate().fold(0, |bits, (index, &found)| bits | u16::from(found == byte) << index)
}
