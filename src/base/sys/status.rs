//! What every host tells of a file.

use std::time::SystemTime;

/// Tells a file from all others, whatever its names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    pub volume: u64,
    /// Microsoft's ReFS needs both words.
    pub number: [u64; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Regular,
    Folder,
    /// A device that keeps nothing, such as a terminal or `/dev/null`.
    CharacterDevice,
    Other,
}

pub struct Status {
    pub id: FileId,
    pub kind: FileKind,
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// Whether the file has more than one name.
    pub has_hard_links: bool,
}

impl Status {
    pub fn is_regular(&self) -> bool {
        self.kind == FileKind::Regular
    }
}
