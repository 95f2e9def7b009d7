//! What a path that is to be written leads to, and so how to write it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::host::files::{self, duplicate};
use super::host::paths::check_meaning;
use super::letter_case::folded;
use super::paths::{STANDARD_ERROR, STANDARD_OUTPUT};
use super::read::{id_at, link_chain};
use super::status::{FileId, FileKind, Status};

/// What kind of file it is, which decides what becomes of an older one.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Takes the place of the old name, be that a symbolic link. A running program or a cache keeps the old file.
    Executable,
    /// Likewise, but it cannot be run.
    Data,
    /// A listing or a record. As with a shell's `>`, symbolic links are followed, and the permissions stay.
    Document,
    /// A file that its user edits too. It also keeps its owner and its hard links.
    Settings,
}

impl Mode {
    /// Unix's bits for a new file, before the umask.
    pub(super) fn permissions(self) -> u32 {
        if self == Self::Executable { 0o777 } else { 0o666 }
    }

    /// Whether the old file is the user's own, so that its links and its permissions are respected.
    pub(super) fn is_the_users(self) -> bool {
        matches!(self, Self::Document | Self::Settings)
    }
}

/// How the new bytes get to a target.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    /// A new file takes the name.
    Rename,
    /// The old file gets the new bytes.
    Overwrite,
    /// A device, a pipe, or the file behind a descriptor. It is opened and written to.
    Stream,
    /// These are not opened again, which would empty a log that they are appended to.
    StandardOutput,
    StandardError,
}

/// Two outputs that share one of these would take each other's place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// A name in a folder.
    Entry(FileId, Vec<u8>),
    File(FileId),
}

pub(super) struct Target {
    /// The path as it was given, and each that it is followed to.
    chain: Vec<PathBuf>,
    pub way: Way,
    /// The regular file that the path leads to.
    pub old: Option<Status>,
    /// Whether a symbolic link is to be replaced, which leaves `old` as it is.
    pub replaces_link: bool,
}

impl Target {
    pub fn find(path: &Path, mode: Mode) -> io::Result<Self> {
        let mut chain = link_chain(path);
        let found = match files::status_at(path) {
            Ok(found) if found.kind == FileKind::Folder => return Err(ErrorKind::IsADirectory.into()),
            Ok(found) => Some(found),
            // Windows tells nothing of a file that is open only for appending.
            Err(_) if path == STANDARD_OUTPUT || path == STANDARD_ERROR => None,
            Err(error) if mode.is_the_users() && error.kind() != ErrorKind::NotFound => return Err(error),
            Err(_) => None,
        };
        let is_link = chain.len() > 1;
        let way = if chain.iter().any(|step| files::is_of_an_open_file(step, folder_of(step), is_link)) {
            way_to_open_file(path, found.as_ref())
        } else {
            match &found {
                Some(found) if !found.is_regular() => Way::Stream,
                Some(found) if mode == Mode::Settings && found.has_hard_links => Way::Overwrite,
                _ => Way::Rename,
            }
        };
        if way == Way::Rename {
            check_meaning(path)?;
        }
        let replaces_link = is_link && way == Way::Rename && !mode.is_the_users();
        if replaces_link {
            chain.truncate(1);
        }
        Ok(Self { chain, way, old: found.filter(Status::is_regular), replaces_link })
    }

    /// For a symbolic link that is to be made.
    pub fn of_link(path: &Path) -> Self {
        Self { chain: vec![path.to_owned()], way: Way::Rename, old: None, replaces_link: true }
    }

    pub fn as_given(&self) -> &Path {
        &self.chain[0]
    }

    /// The name that a rename replaces.
    pub fn path(&self) -> &Path {
        self.chain.last().expect("it starts with the path itself")
    }

    pub fn is_standard_stream(&self) -> bool {
        matches!(self.way, Way::StandardOutput | Way::StandardError)
    }

    /// The places that the output takes. A device or a pipe has none, so several outputs may go to it.
    pub fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        if matches!(self.way, Way::Rename | Way::Overwrite) {
            for step in &self.chain {
                if let (Some(folder), Some(name)) = (id_at(folder_of(step)), step.file_name()) {
                    places.push(Place::Entry(folder, folded(name)));
                }
            }
        }
        if let Some(old) = &self.old {
            // A rename parts hard links, and each then gets its own file.
            let is_parted = self.replaces_link || (self.way == Way::Rename && old.has_hard_links);
            if !is_parted {
                places.push(Place::File(old.id));
            }
        }
        places
    }

    pub fn open_stream(&self) -> io::Result<File> {
        match self.way {
            Way::StandardOutput => duplicate(io::stdout()),
            Way::StandardError => duplicate(io::stderr()),
            _ => files::open_stream(self.as_given()),
        }
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

fn way_to_open_file(path: &Path, found: Option<&Status>) -> Way {
    // Not every host can tell one pipe from another.
    if path == STANDARD_OUTPUT {
        return Way::StandardOutput;
    }
    if path == STANDARD_ERROR {
        return Way::StandardError;
    }
    let Some(found) = found else { return Way::Stream };
    let is_behind = |stream: io::Result<File>| {
        stream.and_then(|file| files::status(&file)).is_ok_and(|file| file.id == found.id)
    };
    if is_behind(duplicate(io::stdout())) {
        Way::StandardOutput
    } else if is_behind(duplicate(io::stderr())) {
        Way::StandardError
    } else {
        Way::Stream
    }
}

/// Whether `path` leads to standard output, and that is no device such as a terminal, which keeps nothing.
pub fn is_captured_standard_output(path: &Path) -> bool {
    let Ok(stream) = duplicate(io::stdout()).and_then(|file| files::status(&file)) else { return false };
    if stream.kind == FileKind::CharacterDevice {
        return false;
    }
    path.as_os_str() == STANDARD_OUTPUT || id_at(path) == Some(stream.id)
}
