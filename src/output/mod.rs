//! Writes a file from chunks that are made independently of each other.
//!
//! Each worker makes a chunk in a small buffer, hashes it while it is in the cache, and hands it to
//! the kernel. That costs far less than faulting in a mapping of the file. The file starts as
//! zeros, so what no chunk covers is written all the same.

mod build_id;
mod destination;

pub use build_id::{BuildId, build_id_size, extend_build_id};
pub use destination::{Destination, Outputs, Split};

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::NewFile;

/// Small enough to stay in a core's own cache. It bears on the build ID, so it is a constant.
pub const CHUNK_SIZE: u64 = 256 << 10;
/// Between two parts, up to this many zeros cost less than another system call.
const LARGEST_GAP: u64 = 8 << 10;

/// Some bytes of the file, and what they are to be made from.
pub struct Part<T> {
    pub offset: u64,
    pub size: u64,
    pub source: T,
}

pub struct Written<P> {
    /// What `make` reported, in the order of the file.
    pub problems: Vec<P>,
    pub build_id: Vec<u8>,
}

/// `make` appends a part's bytes, but may leave out zeros at its end. Parts do not overlap.
pub fn write<T: Sync, P: Send>(
    file: &NewFile,
    size: u64,
    mut parts: Vec<Part<T>>,
    style: Option<&BuildId>,
    make: impl Fn(&Part<T>, &mut Vec<u8>, &mut Vec<P>) + Sync,
) -> Result<Written<P>> {
    file.allocate(size)?;
    parts.sort_by_key(|part| part.offset);
    let results = par::try_map(&chunks(&parts), |chunk| {
        let _span = tracing::trace_span!("chunk").entered();
        let start = chunk[0].offset;
        let last = &chunk[chunk.len() - 1];
        // Buffers of one size come back from the allocator, and are still in the cache.
        let mut bytes = Vec::with_capacity((last.offset + last.size - start).max(CHUNK_SIZE) as usize);
        let mut problems = Vec::new();
        for part in *chunk {
            bytes.resize((part.offset - start) as usize, 0);
            make(part, &mut bytes, &mut problems);
            debug_assert!(bytes.len() as u64 <= part.offset + part.size - start);
        }
        let mut digest = Vec::new();
        if let Some(style) = style {
            digest = [&start.to_le_bytes()[..], &build_id::digest(style, &bytes)].concat();
        }
        file.write_at(start, &bytes)?;
        Ok::<_, Error>((problems, digest))
    })?;
    let (problems, digests): (Vec<Vec<P>>, Vec<Vec<u8>>) = results.into_iter().unzip();
    let build_id = match style {
        Some(style) => build_id::finish(style, &digests.concat())?,
        None => Vec::new(),
    };
    Ok(Written { problems: problems.into_iter().flatten().collect(), build_id })
}

/// Groups parts, which are sorted, into runs that are each written with one system call.
fn chunks<T>(mut parts: &[Part<T>]) -> Vec<&[Part<T>]> {
    let mut chunks = Vec::new();
    while let Some(first) = parts.first() {
        let mut count = 1;
        for [last, next] in parts.array_windows() {
            let gap = next.offset - (last.offset + last.size);
            let chunk_size = next.offset + next.size - first.offset;
            if gap > LARGEST_GAP || chunk_size > CHUNK_SIZE {
                break;
            }
            count += 1;
        }
        let (chunk, rest) = parts.split_at(count);
        chunks.push(chunk);
        parts = rest;
    }
    chunks
}
