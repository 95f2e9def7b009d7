//! What a remote cache that stores chunks would have to add for B, once it has A.
//!
//! Such a cache cuts a file where its bytes have a certain hash, so an insertion changes only the chunks around it.

use std::fmt;

use fastcdc::v2020::{FastCDC, Normalization};
use serde::Serialize;

use crate::analysis::wording;
use crate::base::par;

/// The Remote Execution API's default for FastCDC 2020, whose chunks are from a quarter to four times that.
const AVERAGE_SIZE: u32 = 512 << 10;
const LARGEST_SIZE: u32 = 4 * AVERAGE_SIZE;

#[derive(Serialize)]
pub struct Chunks {
    count: usize,
    bytes: usize,
    new_count: usize,
    new_bytes: usize,
}

pub fn compare(a: &[u8], b: &[u8]) -> Chunks {
    let (old, new) = par::join(|| cut(a), || cut(b));
    let mut stored = par::Set::from_iter(old);
    let mut chunks = Chunks { count: new.len(), bytes: b.len(), new_count: 0, new_bytes: 0 };
    for chunk in new {
        if stored.insert(chunk) {
            chunks.new_count += 1;
            chunks.new_bytes += chunk.len();
        }
    }
    chunks
}

fn cut(bytes: &[u8]) -> Vec<&[u8]> {
    // Bazel uploads a file whole if it could be one chunk.
    if bytes.len() <= LARGEST_SIZE as usize {
        return vec![bytes];
    }
    let cuts =
        FastCDC::with_level(bytes, AVERAGE_SIZE / 4, AVERAGE_SIZE, LARGEST_SIZE, Normalization::Level2);
    cuts.map(|chunk| &bytes[chunk.offset..][..chunk.length]).collect()
}

impl fmt::Display for Chunks {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { count, bytes, new_count, new_bytes } = *self;
        let percent = 100.0 * new_bytes as f64 / bytes as f64;
        write!(
            f,
            "{new_count} of B's {}, {new_bytes} of its {bytes} bytes ({percent:.1}%)",
            wording::count(count, "chunk")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_larger_than_the_largest_chunk_is_cut() {
        let mut bytes = vec![0; LARGEST_SIZE as usize + 1];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let (small, large) = (&bytes[..LARGEST_SIZE as usize], &bytes[..]);
        assert_eq!(compare(large, small).count, 1);
        // The cache has the small one whole, and so none of the large one's chunks.
        let chunks = compare(small, large);
        assert!(chunks.count > 1 && chunks.new_bytes == large.len());
    }
}
