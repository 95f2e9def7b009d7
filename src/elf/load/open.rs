//! Finds one input, reads it, and lists its members if it is an archive.

use crate::base::diag::{Error, Result};
use crate::base::sys::Bytes;
use crate::base::sys::paths::{as_path, of_path};
use crate::base::text::{BStr, BString, Text, join};
use crate::elf::file::machine_of;
use crate::elf::options::Machine;
use crate::input::{FileRead, Files, Format, archive};

pub struct Opened<'a> {
    pub path: Text<'a>,
    pub bytes: Bytes<'a>,
    /// The names and contents of an archive's members.
    pub members: Vec<(Bytes<'a>, Bytes<'a>)>,
    pub reads: Vec<FileRead<'a>>,
    pub warning: Option<String>,
}

impl<'a> Opened<'a> {
    pub fn new(files: &Files<'a>, path: &BStr, asked_by: &BStr, is_raw: bool) -> Result<Self> {
        let path = files.arena.text(path.to_vec());
        let read = files.open(path, asked_by)?;
        let mut opened =
            Self { path, bytes: read.bytes, members: Vec::new(), reads: vec![read], warning: None };
        if !is_raw && Format::of(opened.bytes) == Format::Archive {
            // The index is not read: it may be stale or missing, and the members say the same.
            opened.members = archive::members(files, path, opened.bytes, &mut opened.reads)?;
        }
        Ok(opened)
    }

    /// Whether the file holds nothing for another machine, as a library in a multilib folder may.
    fn suits(&self, machine: Machine) -> bool {
        let mut contents = std::iter::once(self.bytes).chain(self.members.iter().map(|&(_, bytes)| bytes));
        let first_elf = contents.find(|bytes| Format::of(bytes) == Format::Elf);
        first_elf.is_none_or(|bytes| machine_of(bytes) == Some(machine))
    }
}

/// Where `-l` and scripts look.
#[derive(Clone, Default)]
pub struct Search {
    pub folders: Vec<BString>,
    pub machine: Option<Machine>,
}

impl Search {
    /// The path of each of `names` in each folder, in the order of the search.
    pub fn in_folders(&self, names: &[&[u8]]) -> Vec<BString> {
        let mut paths = Vec::new();
        for folder in &self.folders {
            for name in names {
                paths.push(of_path(&as_path(folder).join(as_path(name))).to_owned());
            }
        }
        paths
    }

    /// `name` itself, and then its path in each folder.
    pub fn here_or_in_folders(&self, name: &BStr) -> Vec<BString> {
        let mut paths = vec![name.into()];
        paths.extend(self.in_folders(&[name]));
        paths
    }

    pub fn library<'a>(
        &self,
        files: &Files<'a>,
        name: &[u8],
        static_only: bool,
        asked_by: &BStr,
    ) -> Result<Opened<'a>> {
        let shared = join!("lib", name, ".so");
        let archive = join!("lib", name, ".a");
        let names = match name.strip_prefix(b":") {
            Some(exact) => vec![exact],
            None if static_only => vec![&archive[..]],
            None => vec![&shared[..], &archive[..]],
        };
        let candidates = self.in_folders(&names);
        let opened = self.first_of(files, &candidates, join!("-l", name).as_ref(), asked_by);
        if opened.is_err()
            && static_only
            && files.existing(&candidates).next().is_none()
            && let Some(found) = files.existing(&self.in_folders(&[&shared[..]])).next()
        {
            let cause = format!("-static or -Bstatic asks for {archive}, and there is only {found}");
            return Err(Error::Usage(format!("cannot find -l{}\n>>> {cause}", BStr::new(name))));
        }
        opened
    }

    /// Opens the first of `candidates` that exists and suits the machine. `wanted` and `asked_by` are for messages.
    pub fn first_of<'a>(
        &self,
        files: &Files<'a>,
        candidates: &[BString],
        wanted: &BStr,
        asked_by: &BStr,
    ) -> Result<Opened<'a>> {
        let mut passed_over = String::new();
        for path in files.existing(candidates) {
            let opened = Opened::new(files, path, asked_by, false)?;
            if self.machine.is_none_or(|machine| opened.suits(machine)) {
                return Ok(Opened { warning: files.passed_over(candidates, path), ..opened });
            }
            passed_over += &format!("\n>>> {path} is incompatible: it is for another machine");
        }
        let mut message = format!("cannot find {wanted}");
        if asked_by != wanted {
            message += &format!(", asked for by {asked_by}");
        }
        message += &passed_over;
        if let Some(name) = wanted.strip_prefix(b"-l")
            && let Some(cure) = files.cure_for_library(name.into())
        {
            message += &format!("\n>>> {cure}");
        }
        Err(Error::Usage(message))
    }
}
