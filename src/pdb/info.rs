//! The stream that identifies the PDB, and the streams that are found by name through it.

use bytes::BufMut;

use super::hash_table::{hash_bytes, hash_name, put_table};
use super::msf::{Msf, Stream};
use super::options::Options;
use super::streams;
use super::string_table::StringTable;
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys::{Bytes, paths};
use crate::base::text::{ByteSlice, Text};
use crate::input::Files;

const SIGNATURE_OFFSET: u64 = 4;
pub const GUID_OFFSET: u64 = 12;
const VERSION: u32 = 20000404;
/// It says that there is an IPI stream.
const FEATURE_VC140: u32 = 20140508;
const SOURCE_HEADER_VERSION: u32 = 19980827;
const SOURCE_HEADER_SIZE: usize = 64;
const SOURCE_ENTRY_SIZE: u32 = 40;
const MOST_NATVIS_FILES: usize = 500;
const MOST_OTHER_FILES: usize = 500;

/// The debugger's visualizers, by their names in lower case.
/// Only a file's own name goes into the PDB, so that its folder makes no difference.
type NatvisFiles<'a> = Map<Vec<u8>, Bytes<'a>>;

/// The files that flags put into the PDB.
#[derive(Default)]
pub struct EmbeddedFiles<'a> {
    natvis: NatvisFiles<'a>,
    /// The name of a stream, and its contents.
    others: Vec<(Vec<u8>, Bytes<'a>)>,
}

impl<'a> EmbeddedFiles<'a> {
    pub fn read(options: &Options, input_files: &mut Files<'a>) -> Result<Self> {
        if options.source_links.len() + options.named_streams.len() > MOST_OTHER_FILES {
            return Err(Error::Usage(format!(
                "/sourcelink and /pdbstream may be given at most {MOST_OTHER_FILES} times"
            )));
        }
        let mut others = Vec::new();
        for (path, number) in options.source_links.iter().zip(1..) {
            others.push((format!("sourcelink${number}").into(), input_files.read(path, "/sourcelink")?));
        }
        for (name, path) in &options.named_streams {
            others.push((name.to_vec(), input_files.read(path, "/pdbstream")?));
        }
        Ok(Self { natvis: read_natvis_files(&options.natvis_files, input_files)?, others })
    }
}

/// The bytes that tie a PDB to its image, each run with its offset in the file.
pub fn identity<'g>(pdb: &Msf, guid: &'g [u8; 16]) -> [(u64, &'g [u8]); 2] {
    let start = pdb.offset_of(streams::INFO);
    [(start + SIGNATURE_OFFSET, &guid[..4]), (start + GUID_OFFSET, guid)]
}

fn read_natvis_files<'a>(paths: &[Text], input_files: &mut Files<'a>) -> Result<NatvisFiles<'a>> {
    if paths.len() > MOST_NATVIS_FILES {
        return Err(Error::Usage(format!("/natvis may be given at most {MOST_NATVIS_FILES} times")));
    }
    let mut files = NatvisFiles::default();
    for &path in paths {
        let contents = input_files.read(path, "/natvis")?;
        let mut name = paths::file_name(path).to_ascii_lowercase();
        // Two different files may have one name.
        while *files.entry(name.clone()).or_insert(contents) != contents {
            name.insert(0, b'_');
        }
    }
    Ok(files)
}

/// Appends the streams that have names, and fills the info stream, which lists them.
pub fn add_named_streams(
    streams: &mut Vec<Stream>,
    mut names: StringTable,
    files: EmbeddedFiles,
) -> Result<()> {
    let natvis_files = files.natvis;
    let mut named = vec![(b"/LinkInfo".to_vec(), Vec::new())];
    if !natvis_files.is_empty() {
        named.push((b"/src/headerblock".into(), source_header(&mut names, &natvis_files)));
    }
    for (name, contents) in natvis_files {
        named.push(([b"/src/files/", &name[..]].concat(), contents.into()));
    }
    named.push((b"/names".into(), names.finish()));
    for (name, contents) in files.others {
        if named.iter().any(|(known, _)| *known == name) {
            return Err(Error::Usage(format!("/pdbstream: the PDB already has a stream {}", name.as_bstr())));
        }
        named.push((name, contents.into()));
    }
    if streams.len() + named.len() > usize::from(streams::NONE) {
        return Err(Error::Unlinkable("the PDB would have more than 65535 streams".into()));
    }

    let mut strings = Vec::new();
    let mut entries = Vec::new();
    for (name, contents) in named {
        let mut entry = Vec::new();
        entry.put_u32_le(strings.len() as u32);
        entry.put_u32_le(streams.len() as u32);
        entries.push((hash_name(&name), entry));
        strings.put_slice(&name);
        strings.put_u8(0);
        streams.push(vec![contents]);
    }
    let mut out = Vec::new();
    out.put_u32_le(VERSION);
    out.put_u32_le(0); // The signature.
    out.put_u32_le(1); // The age.
    out.put_u128(0); // The GUID.
    out.put_u32_le(strings.len() as u32);
    out.put_slice(&strings);
    put_table(&mut out, entries);
    out.put_u32_le(0);
    out.put_u32_le(FEATURE_VC140);
    streams[streams::INFO] = vec![out];
    Ok(())
}

/// The list of the files whose contents the PDB holds.
fn source_header(names: &mut StringTable, files: &NatvisFiles) -> Vec<u8> {
    let mut entries = Vec::new();
    for (name, contents) in files {
        let name = names.insert(name);
        let mut entry = Vec::new();
        entry.put_u32_le(name); // The key.
        entry.put_u32_le(SOURCE_ENTRY_SIZE);
        entry.put_u32_le(SOURCE_HEADER_VERSION);
        entry.put_u32_le(hash_bytes(contents));
        entry.put_u32_le(contents.len() as u32);
        entry.put_u32_le(name);
        entry.put_u32_le(0); // The object's name.
        entry.put_u32_le(name); // The stream's name.
        entry.resize(4 + SOURCE_ENTRY_SIZE as usize, 0);
        entries.push((name, entry));
    }
    let mut table = Vec::new();
    put_table(&mut table, entries);
    let mut out = Vec::new();
    out.put_u32_le(SOURCE_HEADER_VERSION);
    out.put_u32_le((SOURCE_HEADER_SIZE + table.len()) as u32);
    out.resize(SOURCE_HEADER_SIZE, 0);
    [out, table].concat()
}
