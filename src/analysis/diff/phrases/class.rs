//! The ways in which a piece of text differs between two builds.

use crate::analysis::diff::findings::Cause;

/// The most telling comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    Date,
    TimeZone,
    Path,
    Locale,
    Random,
    Address,
    Duration,
    Order,
    Hash,
    Number,
    Text,
}

impl Class {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Date => "date",
            Self::TimeZone => "time-zone",
            Self::Path => "path",
            Self::Locale => "locale",
            Self::Random | Self::Address => "random",
            Self::Duration => "duration",
            Self::Order => "order",
            Self::Hash => "hash",
            Self::Number => "number",
            Self::Text => "text",
        }
    }

    /// Whether the class says why the text differs.
    pub fn is_telling(self) -> bool {
        self < Self::Hash
    }

    pub fn cause(self, message: String) -> Cause {
        let cure = match self {
            Self::Date => "leave the time out, or take it from SOURCE_DATE_EPOCH and print it in UTC",
            Self::TimeZone => "set TZ=UTC for the program that writes it",
            Self::Path => "write paths that are relative to the build's folder",
            Self::Locale => "set LC_ALL=C for the program that writes it",
            Self::Random => "use a fixed name or a fixed seed, or derive the name from the contents",
            Self::Address => "do not print where an object lies in memory",
            Self::Duration => "keep measured times out of the output",
            Self::Order => "sort under LC_ALL=C; hash tables, folders and parallel jobs give any order",
            Self::Hash => {
                "if it is the hash of a path or of another file, mend that; if it is random, fix its seed"
            }
            Self::Number => "if it is random, a process id or a number of cores, leave it out or fix it",
            Self::Text => "if it is a host, a user or a revision, keep it out of the output",
        };
        Cause::new(self.kind(), message).cure(cure)
    }
}
