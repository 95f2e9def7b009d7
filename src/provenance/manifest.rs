//! The manifest: all that an output is a function of, and what came out. `docs/hermetic.md` gives the
//! format. A change to these structures is a change of format.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::base::diag::{Error, Result};
use crate::base::sha256;
use crate::base::sys::{Mappings, Trail};
use crate::base::text::BStr;
use crate::base::{par, sys};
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
    /// Those of its linked objects, as they name themselves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub compilers: Vec<String>,
    /// Those that the output imports from, if this is their import library.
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
    /// Of all that a loader sees, which stripping leaves as it is. Only a program or a shared library has one.
    pub loaded_sha256: Option<String>,
    #[serde(default, rename = "section", skip_serializing_if = "Vec::is_empty")]
    pub sections: Vec<SectionDigest>,
}

#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SectionDigest {
    pub name: String,
    /// In memory, for a section such as `.bss` that has no bytes in the file.
    pub size: u64,
    pub sha256: String,
}

/// A section of a finished output, as its format reads it back.
pub struct OutputSection<'a> {
    pub name: &'a [u8],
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
    /// Small enough to share out evenly, and large enough to find each file a partner.
    const JOB_SIZE: usize = 16 << 20;
    let reads = super::distinct(reads);
    let mut by_size = Vec::from_iter(0..reads.len());
    by_size.sort_by_key(|&index| Reverse(reads[index].bytes.len()));
    let mut jobs = vec![Vec::new()];
    let mut job_size = 0;
    for pair in by_size.chunks(2) {
        if job_size >= JOB_SIZE {
            jobs.push(Vec::new());
            job_size = 0;
        }
        let files = pair.iter().map(|&index| reads[index].bytes);
        job_size += files.clone().map(<[u8]>::len).sum::<usize>();
        jobs.last_mut().expect("there is one from the start").extend(files);
    }
    let hash = |job: &Vec<&[u8]>| {
        let digests = sha256::of_each(job);
        for file in job {
            Trail::new(mappings).pass(file);
        }
        digests
    };
    let mut digests = Vec::from_iter(by_size.into_iter().zip(par::map(&jobs, hash).concat()));
    digests.sort_unstable();
    let describe = |(index, digest): (usize, [u8; 32])| {
        let read = reads[index];
        Ok(InputDigest {
            path: as_utf8(&read.path)?,
            size: read.bytes.len() as u64,
            sha256: hex::encode(digest),
            asked_by: as_utf8(&read.asked_by)?,
            linked_as: None,
            compilers: Vec::new(),
            dlls: Vec::new(),
        })
    };
    digests.into_iter().map(describe).collect()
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
        let manifest: Self = toml::from_str(text).or_else(|error| {
            toml::from_str(text).map_or(Ok(()), |header: Header| check_format(header.format))?;
            let start = error.span().map_or(0, |span| span.start);
            let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
            Err(Error::bad_line(path, line, format!("not a manifest: {}", error.message())))
        })?;
        check_format(manifest.format)?;
        Ok(manifest)
    }
}

impl OutputDigest {
    pub fn new(path: &[u8], bytes: &[u8], sections: &[OutputSection]) -> Result<Self> {
        let messages =
            Vec::from_iter([bytes].into_iter().chain(sections.iter().map(|section| section.bytes)));
        let digests = sha256::of_each(&messages);
        let describe = |(section, digest): (&OutputSection, _)| SectionDigest {
            name: String::from_utf8_lossy(section.name).into_owned(),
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
        (path, size, sha256, sections) == (&other.path, &other.size, &other.sha256, &other.sections)
            && loaded_sha256
                .as_ref()
                .zip(other.loaded_sha256.as_ref())
                .is_none_or(|(one, other)| one == other)
    }

    /// The names of the sections that differ, or that only one of the two has.
    pub fn sections_unlike<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let [these, those] = [self, other].map(|output| par::Set::from_iter(&output.sections));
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
