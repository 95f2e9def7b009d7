//! What an archive of any format says of its members.

use crate::input::Compression;

#[derive(Clone, Copy, PartialEq)]
pub enum Archive {
    Ar,
    Tar,
    Zip,
}

#[derive(Default)]
pub struct Listing<'a> {
    /// What the archive says of itself.
    pub fields: Vec<(Field, String)>,
    pub members: Vec<Member<'a>>,
}

pub struct Member<'a> {
    pub name: String,
    pub fields: Vec<(Field, String)>,
    pub stored: &'a [u8],
    pub compression: Option<Compression>,
}

/// Something that an archive records beside a member's name and bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Field {
    Time,
    AccessTime,
    ChangeTime,
    IndexTime,
    Owner,
    Mode,
    Type,
    Device,
    System,
    LinkTarget,
    Size,
    Comment,
    Attributes,
}

impl Field {
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::AccessTime => "access time",
            Self::ChangeTime => "change time",
            Self::IndexTime => "time of the index",
            Self::Owner => "owner",
            Self::Mode => "mode",
            Self::Type => "type",
            Self::System => "system of origin",
            Self::Device => "device",
            Self::LinkTarget => "target",
            Self::Size => "size",
            Self::Comment => "comment",
            Self::Attributes => "list of attributes",
        }
    }
}
