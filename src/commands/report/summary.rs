//! The report's data, which is also its JSON. `docs/inspect.md` gives the format.

use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::names::readable;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::commands::target::{self, Kind};
use crate::inspect::image::Image;
use crate::inspect::sizes::{Contribution, Sizes};

const FORMAT: u32 = 1;
const LINKER: &str = "(the linker)";

/// The sizes in each of the four lists add up to `size`.
#[derive(Serialize, Deserialize)]
pub struct Report {
    format: u32,
    pub output: String,
    pub size: u64,
    pub collected: u64,
    pub folded: u64,
    pub sections: Vec<Section>,
    pub targets: Vec<Target>,
    pub files: Vec<File>,
    pub symbols: Vec<Symbol>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
}

#[derive(Serialize, Deserialize)]
pub struct Section {
    pub name: String,
    #[serde(default)]
    pub contents: Contents,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Target {
    pub name: String,
    kind: Kind,
    pub size: u64,
    collected: u64,
    folded: u64,
    /// Whether it gave the program no code or data, or for a shared library no symbol.
    pub unused: bool,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub name: String,
    target: usize,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    /// If that is not `name`.
    #[serde(skip_serializing_if = "Option::is_none")]
    mangled: Option<String>,
    file: usize,
    section: usize,
    pub size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    kept_by: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    shares_section: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folded_into: Option<usize>,
}

#[derive(Serialize)]
pub struct Growth {
    pub base_size: u64,
    /// Those whose size changed, from the greatest gain to the greatest loss.
    pub sections: Vec<Change>,
    pub targets: Vec<Change>,
    pub files: Vec<Change>,
    pub symbols: Vec<Change>,
}

#[derive(Serialize)]
pub struct Change {
    pub name: String,
    pub before: u64,
    pub after: u64,
}

impl Change {
    pub fn gain(&self) -> i128 {
        i128::from(self.after) - i128::from(self.before)
    }
}

impl Report {
    /// `image` is `None` for a flat binary.
    pub fn new(output: &str, size: u64, sizes: Sizes, image: Option<&Image>) -> Self {
        let mut targets = par::Map::default();
        let mut add = |(kind, name): (Kind, String), collected, folded, is_used: bool| {
            let entry = targets.entry((kind, name.clone()));
            let index = entry.index();
            let target =
                entry.or_insert(Target { name, kind, size: 0, collected: 0, folded: 0, unused: true });
            target.collected += collected;
            target.folded += folded;
            target.unused &= !is_used;
            index
        };
        let mut files = Vec::new();
        for source in &sizes.sources {
            let target = add(
                target::owner(&source.path, source.kind.into()),
                source.collected,
                source.folded,
                source.is_used,
            );
            files.push(File { name: source.name.clone(), target, size: 0 });
        }
        files.push(File {
            name: LINKER.into(),
            target: add((Kind::Linker, LINKER.into()), 0, 0, true),
            size: 0,
        });

        let symbols = par::map(&sizes.contributions, |contribution: &Contribution| {
            let name = readable(&contribution.name);
            let mangled = String::from_utf8_lossy(&contribution.name);
            Symbol {
                mangled: (mangled != name).then(|| mangled.into()),
                name,
                file: contribution.source.unwrap_or(files.len() - 1),
                section: contribution.section,
                size: contribution.size,
                kept_by: contribution.kept_by,
                shares_section: contribution.shares_section,
                root: contribution.root.map(String::from),
                folded_into: contribution.folded_into,
            }
        });
        let mut targets: Vec<Target> = targets.into_values().collect();
        let written = image.iter().flat_map(|image| &image.sections);
        let contents = par::Map::from_iter(written.map(|section| (&section.name, Contents::of(section))));
        let section =
            |name| Section { contents: contents.get(&name).copied().unwrap_or_default(), name, size: 0 };
        let mut sections = Vec::from_iter(sizes.sections.into_iter().map(section));
        for symbol in &symbols {
            sections[symbol.section].size += symbol.size;
            files[symbol.file].size += symbol.size;
            targets[files[symbol.file].target].size += symbol.size;
        }
        Self {
            format: FORMAT,
            output: output.into(),
            size,
            collected: targets.iter().map(|target| target.collected).sum(),
            folded: targets.iter().map(|target| target.folded).sum(),
            sections,
            targets,
            files,
            symbols,
            growth: None,
        }
    }

    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let report: Self = serde_json::from_str(text).map_err(|error| {
            Error::bad_file(path, format!("not what `held report --json` writes: {error}"))
        })?;
        match report.format {
            FORMAT => Ok(report),
            other => {
                Err(Error::bad_file(path, format!("report format {other}; this held reads format {FORMAT}")))
            }
        }
    }
}
