//! Finds one input, reads it, and lists its members if it is an archive.

use object::read::archive::ArchiveFile;
use object::{archive, elf};

use super::{FileRead, Files};
use crate::config::{Machine, Text};
use crate::diag::{Error, Result};
use crate::sys::Bytes;
use crate::text::{self, BStr, BString, as_path, join, of_path};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Elf,
    Archive,
    Bitcode,
    Other,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        match bytes {
            _ if bytes.starts_with(&elf::ELFMAG) => Self::Elf,
            _ if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) => {
                Self::Archive
            }
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Self::Bitcode,
            _ => Self::Other,
        }
    }
}

pub struct Opened {
    pub path: Text,
    pub bytes: Bytes,
    /// The names and contents of an archive's members.
    pub members: Vec<(Bytes, Bytes)>,
    pub reads: Vec<FileRead>,
}

impl Opened {
    pub fn new(files: &Files, path: &BStr, asked_by: &BStr, is_raw: bool) -> Result<Self> {
        let read = files.open(path, asked_by)?;
        let path = text::leak(path.to_vec());
        let mut opened = Self { path, bytes: read.bytes, members: Vec::new(), reads: vec![read] };
        if !is_raw && Format::of(opened.bytes) == Format::Archive {
            opened.list_members(files)?;
        }
        Ok(opened)
    }

    /// The archive's index is not read: it may be stale or missing, and the members say the same.
    fn list_members(&mut self, files: &Files) -> Result<()> {
        let path = self.path;
        let damaged = |error: object::Error| Error::bad_file(path, format_args!("damaged archive: {error}"));
        for member in ArchiveFile::parse(self.bytes).map_err(damaged)?.members() {
            let member = member.map_err(damaged)?;
            let bytes = if member.is_thin() {
                let member_path = beside(path, member.name());
                self.reads.push(files.open(member_path.as_ref(), path)?);
                self.reads[self.reads.len() - 1].bytes
            } else {
                member.data(self.bytes).map_err(damaged)?
            };
            self.members.push((member.name(), bytes));
        }
        Ok(())
    }

    /// Whether it holds nothing for another machine, as a library in a multilib folder may.
    fn suits(&self, machine: Machine) -> bool {
        let mut contents = std::iter::once(self.bytes).chain(self.members.iter().map(|&(_, bytes)| bytes));
        let first_elf = contents.find(|bytes| Format::of(bytes) == Format::Elf);
        first_elf.is_none_or(|bytes| crate::elf::machine_of(bytes) == Some(machine))
    }
}

/// `name` as seen from the folder of `file`.
pub fn beside(file: &[u8], name: &[u8]) -> BString {
    of_path(&as_path(file).with_file_name(as_path(name))).into()
}

/// Where `-l` and scripts look.
pub struct Search {
    pub folders: Vec<BString>,
    pub machine: Option<Machine>,
}

impl Search {
    pub fn in_folders(&self, names: &[&[u8]]) -> Vec<BString> {
        let join = |folder: &BString, name| of_path(&as_path(folder).join(as_path(name))).to_owned();
        self.folders.iter().flat_map(|folder| names.iter().map(move |name| join(folder, name))).collect()
    }

    pub fn library(&self, files: &Files, name: &[u8], static_only: bool, asked_by: &BStr) -> Result<Opened> {
        let shared = join!("lib", name, ".so");
        let archive = join!("lib", name, ".a");
        let names = match name.strip_prefix(b":") {
            Some(exact) => vec![exact],
            None if static_only => vec![&archive[..]],
            None => vec![&shared[..], &archive[..]],
        };
        self.first_of(files, &self.in_folders(&names), join!("-l", name).as_ref(), asked_by)
    }

    pub fn first_of(
        &self,
        files: &Files,
        candidates: &[BString],
        wanted: &BStr,
        asked_by: &BStr,
    ) -> Result<Opened> {
        let mut passed_over = String::new();
        for path in files.existing(candidates) {
            let opened = Opened::new(files, path, asked_by, false)?;
            if self.machine.is_none_or(|machine| opened.suits(machine)) {
                return Ok(opened);
            }
            passed_over += &format!("\n>>> {path} is incompatible: it is for another machine");
        }
        let by = if asked_by == wanted { String::new() } else { format!(", asked for by {asked_by}") };
        Err(Error::Usage(format!("cannot find {wanted}{by}{passed_over}")))
    }
}
