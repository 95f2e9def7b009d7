//! Files that hold other files: archives, which have members, and compressed streams, which hold one file.

mod ar;
mod listing;
mod members;
mod streams;
mod tar;
mod zip;

pub use members::compare as compare_listings;
pub use streams::{Refusal, compare_headers, expand};

pub use self::listing::Archive;
use self::listing::Listing;

pub const SAME_COMPRESSOR: &str = "pin one compressor, with one level and one number of threads";

impl Archive {
    /// The error says what is wrong with the archive.
    pub fn list(self, bytes: &[u8]) -> Result<Listing<'_>, String> {
        match self {
            Self::Ar => ar::list(bytes).map_err(|error| error.to_string()),
            Self::Tar => tar::list(bytes).map_err(|error| error.to_string()),
            Self::Zip => zip::list(bytes).map_err(|error| error.to_string()),
        }
    }
}
