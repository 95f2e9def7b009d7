//! Expands compressed streams within a limit, and compares what gzip's header records.

use std::io::{self, Read};

use crate::analysis::diff::findings::Cause;
use crate::analysis::diff::phrases::{self, quote};
use crate::analysis::wording;
use crate::base::diag::Error;
use crate::base::text::ByteSlice;
use crate::input::Compression;

/// A longer stream is measured before it is kept, so that one past the limit takes no more memory than this.
const LONGEST_UNMEASURED: u64 = 128 << 20;
const PLAIN_GZIP: &str = "compress with gzip -n, or with mtime=0 and no file name";

/// Why held does not look inside a file.
pub enum Refusal {
    /// With the side, A or B, and the fault.
    Damaged(String),
    TooDeep,
    TooLarge,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// Takes what it has expanded off `bytes_left`, also if it fails. `side` is A or B.
pub fn expand(
    compression: Compression,
    compressed: &[u8],
    bytes_left: &mut u64,
    side: &str,
) -> Result<Vec<u8>, Refusal> {
    let damaged = |error: io::Error| Refusal::Damaged(format!("{side}: {error}"));
    let mut reader = compression.reader(compressed).map_err(damaged)?.take(*bytes_left + 1);
    let mut expanded = Vec::new();
    let kept = reader.by_ref().take(LONGEST_UNMEASURED).read_to_end(&mut expanded);
    let further = kept.and_then(|_| io::copy(&mut reader, &mut io::sink()));
    *bytes_left = reader.limit().saturating_sub(1);
    let further = further.map_err(damaged)?;
    if reader.limit() == 0 {
        return Err(Refusal::TooLarge);
    }
    if further > 0 {
        expanded = Vec::with_capacity(expanded.len() + further as usize);
        compression
            .reader(compressed)
            .and_then(|mut reader| reader.read_to_end(&mut expanded))
            .map_err(damaged)?;
    }
    Ok(expanded)
}

/// Only gzip records anything of the file that it was given.
pub fn compare_headers(compression: Compression, a: &[u8], b: &[u8]) -> Vec<Cause> {
    let mut causes = Vec::new();
    if compression != Compression::Gzip {
        return causes;
    }
    let decoders = [a, b].map(flate2::bufread::GzDecoder::new);
    let (Some(old), Some(new)) = (decoders[0].header(), decoders[1].header()) else { return causes };
    if old.mtime() != new.mtime() {
        let [old, new] = [old, new].map(|header| wording::utc_time(header.mtime().into()));
        let message = format!("the time in gzip's header is {old} in A and {new} in B");
        causes.push(Cause::new("timestamp", message).cure(PLAIN_GZIP));
    }
    if old.filename() != new.filename() {
        let [old, new] = [old, new].map(|header| header.filename().unwrap_or_default().to_str_lossy());
        let kind = phrases::telling_class(&old, &new).map_or("name", |class| class.kind());
        let message = format!("the name in gzip's header is {} in A and {} in B", quote(&old), quote(&new));
        causes.push(Cause::new(kind, message).cure(PLAIN_GZIP));
    }
    if old.operating_system() != new.operating_system() {
        let [old, new] = [old, new].map(flate2::GzHeader::operating_system);
        let message = format!("gzip's header names system {old} in A and system {new} in B");
        causes.push(Cause::new("compression", message).cure("pin one compressor"));
    }
    causes
}
