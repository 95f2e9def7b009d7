//! The report's data, which is also its JSON. `docs/inspect.md` gives the format.

use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::names::{Name, number_repeats};
use crate::analysis::target::{self, Kind};
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::inspect::image::Image;
use crate::inspect::sizes::{Contribution, Sizes, Source};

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
    #[serde(default)]
    collected_symbols: Vec<Collected>,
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
    pub target: usize,
    pub size: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Symbol {
    #[serde(flatten)]
    pub spelling: Name,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<Name>,
    pub file: usize,
    pub section: usize,
    pub size: u64,
    /// Its size in the base, if that was another.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub before: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kept_by: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    shares_section: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    folded_into: Option<usize>,
    #[serde(default, skip_serializing_if = "is_zero")]
    folded: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    imported: bool,
}

fn is_zero(size: &u64) -> bool {
    *size == 0
}

#[derive(Serialize, Deserialize)]
struct Collected {
    #[serde(flatten)]
    spelling: Name,
    file: usize,
    size: u64,
}

#[derive(Serialize)]
pub struct Growth {
    pub base_size: u64,
    /// Those whose size changed, from the greatest gain to the greatest loss.
    pub sections: Vec<Change>,
    pub targets: Vec<Change>,
    pub files: Vec<Change>,
    /// The symbols of one name count as one.
    pub symbols: Vec<Change>,
    pub removed_symbols: Vec<Removed>,
    /// The target of each file that only the base has, after the file's name.
    pub removed_files: Vec<(String, String)>,
    /// The base or the subject is a binary, which does not tell what came from which file.
    pub estimated: bool,
}

/// A symbol that only the base has.
#[derive(Serialize)]
pub struct Removed {
    #[serde(flatten)]
    pub spelling: Name,
    pub file: String,
    pub section: String,
    pub before: u64,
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

impl Symbol {
    fn new(contribution: &Contribution, linkers_file: usize) -> Self {
        Self {
            spelling: Name::new(&contribution.name),
            aliases: Vec::new(),
            file: contribution.source.unwrap_or(linkers_file),
            section: contribution.section,
            size: contribution.size,
            before: None,
            kept_by: contribution.kept_by,
            shares_section: contribution.shares_section,
            root: contribution.root.map(String::from),
            folded_into: contribution.folded_into,
            folded: contribution.folded,
            imported: contribution.is_imported,
        }
    }
}

impl Target {
    fn new(kind: Kind, name: String) -> Self {
        Self { name, kind, size: 0, collected: 0, folded: 0, unused: true }
    }
}

/// A file for each source and a last one for the linker, and the targets that own them. Their sizes are still zero.
fn targets_and_files(sources: &[Source]) -> (Vec<Target>, Vec<File>) {
    let mut by_owner = par::Map::default();
    let mut files = Vec::new();
    for source in sources {
        let (kind, name) = target::owner(&source.path, source.kind.into());
        let entry = by_owner.entry((kind, name.clone()));
        files.push(File { name: source.name.clone(), target: entry.index(), size: 0 });
        let target = entry.or_insert(Target::new(kind, name));
        target.collected += source.collected;
        target.folded += source.folded;
        if source.is_used {
            target.unused = false;
        }
    }
    let mut targets: Vec<Target> = by_owner.into_values().collect();
    files.push(File { name: LINKER.into(), target: targets.len(), size: 0 });
    targets.push(Target { unused: false, ..Target::new(Kind::Linker, LINKER.into()) });
    (targets, files)
}

impl Report {
    /// `image` is `None` for a flat binary.
    pub fn new(output: &str, size: u64, sizes: Sizes, image: Option<&Image>) -> Self {
        let (mut targets, mut files) = targets_and_files(&sizes.sources);
        let linkers_file = files.len() - 1;
        let mut symbols =
            par::map(&sizes.contributions, |contribution| Symbol::new(contribution, linkers_file));
        for (index, alias) in par::map(&sizes.aliases, |&(index, alias)| (index, Name::new(alias))) {
            symbols[index].aliases.push(alias);
        }
        let collected_symbols = par::map(&sizes.collected, |collected| Collected {
            spelling: Name::new(&collected.name),
            file: collected.source,
            size: collected.size,
        });

        let written = image.iter().flat_map(|image| &image.sections).chain(&sizes.unlisted);
        let contents = par::Map::from_iter(written.map(|section| (&section.name, Contents::of(section))));
        let mut sections = Vec::new();
        for name in sizes.sections {
            let contents = contents.get(&name).copied().unwrap_or_default();
            sections.push(Section { name, contents, size: 0 });
        }
        for symbol in &symbols {
            sections[symbol.section].size += symbol.size;
            files[symbol.file].size += symbol.size;
            targets[files[symbol.file].target].size += symbol.size;
        }
        let report = Self {
            format: FORMAT,
            output: output.into(),
            size,
            collected: targets.iter().map(|target| target.collected).sum(),
            folded: targets.iter().map(|target| target.folded).sum(),
            sections,
            targets,
            files,
            symbols,
            collected_symbols,
            growth: None,
        };
        report.with_distinct_names()
    }

    /// An archive may have two members of one name.
    fn with_distinct_names(mut self) -> Self {
        number_repeats(self.files.iter_mut().map(|file| &mut file.name));
        number_repeats(self.targets.iter_mut().map(|target| &mut target.name));
        self
    }

    fn has_sound_indices(&self) -> bool {
        let is_placed =
            |symbol: &Symbol| symbol.file < self.files.len() && symbol.section < self.sections.len();
        self.files.iter().all(|file| file.target < self.targets.len())
            && self.symbols.iter().all(is_placed)
            && self.collected_symbols.iter().all(|symbol| symbol.file < self.files.len())
    }

    pub fn parse(path: &str, text: &str) -> Result<Self> {
        let report: Self = serde_json::from_str(text).map_err(|error| {
            Error::bad_file(path, format!("not what `held report --json` writes: {error}"))
        })?;
        if report.format != FORMAT {
            let cause = format!("report format {}; this held reads format {FORMAT}", report.format);
            return Err(Error::bad_file(path, cause));
        }
        if !report.has_sound_indices() {
            return Err(Error::bad_file(
                path,
                "damaged: it refers to a target, file or section that it lacks",
            ));
        }
        Ok(report.with_distinct_names())
    }
}
