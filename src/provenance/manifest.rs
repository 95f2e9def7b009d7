//! The manifest: all that an output is a function of, and what came out. `docs/hermetic.md` gives the
//! format. A change to these structures is a change of format.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Mappings, Trail};
use crate::base::text::BStr;
use crate::base::{par, sha256};
use crate::cli::argument::Argument;
use crate::input::FileRead;

/// Format 2 added `debug_file`, and format 3 the builds of held and of the compilers, and `linked_as`.
/// Format 4 added `loaded_sha256`, and format 5 `dlls`.
const LATEST_FORMAT: u32 = 5;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub format: u32,
    /// The version of held that made the link.
    pub held: String,
    /// The build ID of its executable.
    pub held_build: Option<String>,
    pub arguments: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lto_compilers: Vec<String>,
    pub output: OutputDigest,
    pub debug_file: Option<OutputDigest>,
    #[serde(default, rename = "input", skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<InputDigest>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputDigest {
    pub path: String,
    pub size: u64,
    pub sha256: String,
    pub asked_by: String,
    /// `None` unless it gave the output code or data, or as a shared library, a symbol.
    pub linked_as: Option<FileKind>,
    /// The compilers of its linked objects, as they name themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compilers: Vec<String>,
    /// The DLLs that the output imports from, if this is their import library.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dlls: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Object,
    Archive,
    SharedLibrary,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OutputDigest {
    pub path: String,
    pub size: u64,
    pub sha256: String,
    /// The digest of all that a loader sees, which stripping leaves as it is. Only a program or a shared library has one.
    pub loaded_sha256: Option<String>,
    #[serde(default, rename = "section", skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<SectionDigest>,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SectionDigest {
    pub name: String,
    /// The size in memory, for a section such as `.bss` that has no bytes in the file.
    pub size: u64,
    pub sha256: String,
}

/// A section of a finished output, as its format reads it back.
pub struct OutputSection<'a> {
    pub name: Cow<'a, [u8]>,
    pub size: u64,
    pub bytes: &'a [u8],
}

/// What a loader sees of a finished output.
pub struct LoadedImage {
    /// Spells out the headers, and whatever else is loaded and lies in no section.
    pub description: Vec<u8>,
    /// By their places among the [`OutputSection`]s.
    pub sections: Vec<usize>,
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// TOML has no way to spell a byte that is not UTF-8.
fn as_utf8(text: &[u8]) -> Result<String> {
    String::from_utf8(text.into()).map_err(|_| {
        let text = BStr::new(text);
        Error::Usage(format!("--manifest cannot record {text:?}, which is not UTF-8; rename it"))
    })
}

/// Gives back each input's pages once it is hashed.
pub fn digest_inputs(reads: &[FileRead], mappings: &Mappings) -> Result<Vec<InputDigest>> {
    let reads = super::distinct(reads);
    let files = Vec::from_iter(reads.iter().map(|read| read.bytes));
    let mut inputs = Vec::new();
    for (read, digest) in reads.iter().zip(hash_files(&files, mappings)) {
        inputs.push(InputDigest {
            path: as_utf8(&read.path)?,
            size: read.bytes.len() as u64,
            sha256: hex::encode(digest),
            asked_by: as_utf8(&read.asked_by)?,
            linked_as: None,
            compilers: Vec::new(),
            dlls: Vec::new(),
        });
    }
    Ok(inputs)
}

/// The SHA-256 of each file. Two are hashed at a time, so each is paired with one of about its size.
fn hash_files(files: &[&[u8]], mappings: &Mappings) -> Vec<[u8; 32]> {
    /// Small enough to share out evenly, and large enough to find each file a partner.
    const JOB_SIZE: usize = 16 << 20;
    let mut by_size = Vec::from_iter(0..files.len());
    by_size.sort_by_key(|&index| Reverse(files[index].len()));

    let mut jobs = Vec::new();
    let mut job = Vec::new();
    let mut job_size = 0;
    for pair in by_size.chunks(2) {
        if job_size >= JOB_SIZE {
            jobs.push(std::mem::take(&mut job));
            job_size = 0;
        }
        for &index in pair {
            job.push(files[index]);
            job_size += files[index].len();
        }
    }
    jobs.push(job);

    let digests_by_job = par::map(&jobs, |job| {
        let digests = sha256::of_each(job);
        for file in job {
            Trail::new(mappings).pass(file);
        }
        digests
    });
    let mut digests = vec![[0; 32]; files.len()];
    for (index, digest) in by_size.into_iter().zip(digests_by_job.concat()) {
        digests[index] = digest;
    }
    digests
}

impl Manifest {
    pub fn new(
        arguments: &[&Argument],
        inputs: Vec<InputDigest>,
        output: OutputDigest,
        debug_file: Option<OutputDigest>,
    ) -> Result<Self> {
        let arguments = arguments.iter().map(|argument| as_utf8(&argument.text)).collect::<Result<_>>()?;
        Ok(Self {
            format: LATEST_FORMAT,
            held: env!("CARGO_PKG_VERSION").into(),
            held_build: sys::own_build_id().map(hex::encode),
            arguments,
            lto_compilers: Vec::new(),
            output,
            debug_file,
            inputs,
        })
    }

    /// Each DLL comes after the path of an input.
    pub fn add_dlls(&mut self, dlls: Vec<(String, String)>) {
        let mut inputs = par::Map::from_iter(self.inputs.iter_mut().map(|input| (input.path.clone(), input)));
        for (path, dll) in dlls {
            if let Some(input) = inputs.get_mut(&path) {
                input.dlls.push(dll);
            }
        }
    }

    /// Whether `linked_as` and `compilers` were recorded.
    pub fn describes_inputs(&self) -> bool {
        self.format >= 3
    }

    /// Whether `loaded_sha256` was recorded.
    pub fn describes_loading(&self) -> bool {
        self.format >= 4
    }

    pub fn to_toml(&self) -> String {
        toml::to_string_pretty(self).expect("TOML can hold any string and any size of file")
    }

    /// Reads `text`, which came from `path`.
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        /// Read alone, so that a later format is named as such and not by its first unknown key.
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let check_format = |format: u32| match format {
            1..=LATEST_FORMAT => Ok(()),
            _ => Err(Error::bad_file(
                path,
                format!("manifest format {format}; this held reads formats 1 to {LATEST_FORMAT}"),
            )),
        };
        match toml::from_str::<Self>(text) {
            Ok(manifest) => {
                check_format(manifest.format)?;
                Ok(manifest)
            }
            Err(error) => {
                if let Ok(Header { format }) = toml::from_str(text) {
                    check_format(format)?;
                }
                let start = error.span().unwrap_or_default().start;
                let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
                Err(Error::bad_line(path, line, format!("not a manifest: {}", error.message())))
            }
        }
    }
}

impl OutputDigest {
    pub fn new(path: &[u8], bytes: &[u8], sections: &[OutputSection]) -> Result<Self> {
        let mut messages = vec![bytes];
        messages.extend(sections.iter().map(|section| section.bytes));
        let digests = sha256::of_each(&messages);
        let describe = |(section, digest): (&OutputSection, _)| SectionDigest {
            name: String::from_utf8_lossy(&section.name).into_owned(),
            size: section.size,
            sha256: hex::encode(digest),
        };
        let sha256 = hex::encode(digests[0]);
        let sections = sections.iter().zip(&digests[1..]).map(describe).collect();
        Ok(Self { path: as_utf8(path)?, size: bytes.len() as u64, sha256, loaded_sha256: None, sections })
    }

    /// Adds `loaded_sha256`. It uses the sections' digests, so no byte is hashed again.
    pub fn with_loaded(mut self, image: Option<LoadedImage>) -> Self {
        if let Some(LoadedImage { mut description, sections }) = image {
            for index in sections {
                description.extend(self.sections[index].sha256.bytes());
            }
            self.loaded_sha256 = Some(sha256(&description));
        }
        self
    }

    /// Whether both are the same, as far as the formats of their manifests tell.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let Self { path, size, sha256, loaded_sha256, sections } = self;
        if let (Some(ours), Some(theirs)) = (loaded_sha256, &other.loaded_sha256)
            && ours != theirs
        {
            return false;
        }
        *path == other.path && *size == other.size && *sha256 == other.sha256 && *sections == other.sections
    }

    /// The names of the sections that differ, or that only one of the two has.
    pub fn sections_unlike<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let these = par::Set::from_iter(&self.sections);
        let those = par::Set::from_iter(&other.sections);
        let names: par::Set<_> = these.symmetric_difference(&those).map(|section| &*section.name).collect();
        names.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provenance::read_of;

    fn manifest_with(text: &str) -> Manifest {
        let inputs =
            digest_inputs(&[read_of(text, b"abc"), read_of(text, b"abc")], &Mappings::new([].iter()))
                .unwrap();
        let output = OutputDigest::new(text.as_bytes(), b"flat", &[]).unwrap();
        Manifest::new(&[&Argument::plain(text.into())], inputs, output, None).unwrap()
    }

    #[test]
    fn a_file_read_twice_is_listed_once_with_the_digest_that_caches_use() {
        let inputs = manifest_with("a.o").inputs;
        assert_eq!(inputs.len(), 1);
        assert_eq!(inputs[0].sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    }

    #[test]
    fn any_text_comes_back_as_it_went_in() {
        let mut random = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "a\"'\\\n\r\t\0[]#=é\u{7f}\u{feff} ".chars().collect();
        for _ in 0..300 {
            let text: String =
                (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            let manifest = manifest_with(&text);
            assert_eq!(Manifest::parse("m", &manifest.to_toml()).unwrap(), manifest);
        }
    }

    #[test]
    fn a_later_format_is_named_before_its_unknown_keys() {
        let error = Manifest::parse("m", "format = 6\nnew = true\n").unwrap_err();
        assert_eq!(error.to_string(), "m: manifest format 6; this held reads formats 1 to 5");
        let error = Manifest::parse("m", "format = 1\nnew = true\n").unwrap_err();
        assert!(error.to_string().starts_with("m:2: not a manifest: unknown field `new`"), "{error}");
    }

    #[test]
    fn damage_is_an_error_that_names_the_file() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut bytes = manifest_with("a.o").to_toml().into_bytes();
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..128);
            bytes.truncate(random.usize(at..=bytes.len()));
            if let Err(error) = Manifest::parse("m", str::from_utf8(&bytes).unwrap()) {
                assert!(error.to_string().starts_with("m:"), "{error}");
            }
        }
    }
}
