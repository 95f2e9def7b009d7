//! Tells what a file is from its bytes, since a build's outputs have any names.

use object::archive;

use super::containers::Archive;
use crate::base::text::{self, ByteSlice};
use crate::input::{self, Compression};
use crate::link::{Backend, backend_of_file, is_pdb};

/// How much of a file is looked at to tell text, and manifests, from the rest.
const HEAD_SIZE: usize = 8192;

#[derive(Clone, Copy)]
pub enum Kind {
    /// A program, a library or an ELF object.
    Binary(&'static dyn Backend),
    Pdb,
    Archive(Archive),
    Compressed(Compression),
    Manifest,
    Text,
    Unknown,
}

impl Kind {
    pub fn of(bytes: &[u8]) -> Self {
        if is_pdb(bytes) {
            return Self::Pdb;
        }
        if bytes.starts_with(&archive::MAGIC) || bytes.starts_with(&archive::THIN_MAGIC) {
            return Self::Archive(Archive::Ar);
        }
        // A tar starts with the name of its first member, which may look like any other format's mark.
        if is_tar(bytes) {
            return Self::Archive(Archive::Tar);
        }
        // A zip may follow a script or a program that unpacks it.
        let ends_as_zip = bytes.last_chunk::<22>().is_some_and(|end| end.starts_with(b"PK\x05\x06"));
        if !ends_as_zip && is_text(bytes) {
            return if is_manifest(bytes) { Self::Manifest } else { Self::Text };
        }
        if !ends_as_zip && let Some(backend) = backend_of_file(bytes) {
            return Self::Binary(backend);
        }
        if let Some(compression) = Compression::of(bytes) {
            return Self::Compressed(compression);
        }
        if ends_as_zip || bytes.starts_with(b"PK\x03\x04") {
            return Self::Archive(Archive::Zip);
        }
        Self::Unknown
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Binary(backend) => backend.file_kind(),
            Self::Pdb => "a PDB",
            Self::Archive(Archive::Ar) => "an ar archive",
            Self::Archive(Archive::Tar) => "a tar archive",
            Self::Archive(Archive::Zip) => "a zip archive",
            Self::Compressed(compression) => compression.name(),
            Self::Manifest | Self::Text => "text",
            Self::Unknown => "of an unknown kind",
        }
    }
}

/// The oldest tars have no mark, so the first header's checksum has to tell.
fn is_tar(bytes: &[u8]) -> bool {
    let Some(block) = bytes.first_chunk::<512>() else { return false };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let Ok(stored) = header.cksum() else { return false };
    header.set_cksum();
    header.cksum().is_ok_and(|computed| computed == stored)
}

fn is_text(bytes: &[u8]) -> bool {
    const BACKSPACE: u8 = 8;
    const ESCAPE: u8 = 27;
    let Some(text) = input::decode(bytes) else { return false };
    let is_binary = |byte: &u8| *byte < BACKSPACE || (*byte > b'\r' && *byte < b' ' && *byte != ESCAPE);
    !text.iter().take(HEAD_SIZE).any(is_binary)
}

/// It is enough to have a manifest's two first keys, so that a damaged one is still called so.
fn is_manifest(bytes: &[u8]) -> bool {
    let Some(contents) = input::decode(bytes) else { return false };
    let lines = text::lines(&contents[..contents.len().min(HEAD_SIZE)]);
    let before_tables = lines.take_while(|line| !line.starts_with(b"["));
    let keys = Vec::from_iter(before_tables.filter_map(|line| Some(text::trim(line.split_once_str("=")?.0))));
    ["format", "held"].iter().all(|wanted| keys.iter().any(|key| key == wanted))
}
