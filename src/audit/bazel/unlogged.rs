//! Compares what held's two builds have made, and their logs do not tell of: the files that Bazel writes itself, the
//! runfiles that no action reads, empty folders, and the targets of links.

use std::path::{Path, PathBuf};

use super::log::{Action, Content, Logs};
use super::own_builds::OwnBuilds;
use super::templates::{self, Fingerprint};
use crate::analysis::diff::{self, Cause};
use crate::audit::findings::{Audit, Finding};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Entry, EntryKind, paths};
use crate::base::text::{self, ByteSlice};

/// This lists each runfile with its absolute path. The tree of links beside it says no more.
const MANIFEST_ENDING: &str = ".runfiles_manifest";
const WRITABLE: u32 = 0o222;
/// What stands for the output base and for the checkout, where Bazel itself writes their paths.
const ANY_BASE: &str = "OUTPUT_BASE";
const ANY_CHECKOUT: &str = "CHECKOUT";

#[derive(Default)]
pub struct Comparison {
    pub count: usize,
    pub differences: Vec<Difference>,
}

pub struct Difference {
    /// From the execution root.
    pub path: String,
    pub causes: Vec<Cause>,
    pub fingerprint: Option<Fingerprint>,
}

/// One build's files.
struct Side<'a> {
    root: &'a Path,
    output_base: PathBuf,
    checkout: PathBuf,
}

/// What to compare at a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Aspect {
    Contents,
    LinkTarget,
    ListOfRunfiles,
}

pub fn compare(logs: &Logs, own: &OwnBuilds) -> Result<Comparison> {
    let sides = [0, 1].map(|side| Side::new(&own.execution_roots[side], &own.checkouts[side]));
    let mut logged = vec![None; logs.words.count()];
    for file in logs.sides.iter().flat_map(|log| &log.files) {
        logged[file.path.0 as usize] = Some(file.content);
    }
    let mut wanted = Set::default();
    for side in &sides {
        side.list(&mut wanted)?;
    }
    wanted.retain(|(path, aspect)| {
        let word = logs.words.find(&path.shown());
        match word.and_then(|word| logged[word.0 as usize]) {
            Some(Content::Link(_)) => false,
            Some(_) => *aspect != Aspect::Contents,
            None => true,
        }
    });
    let wanted = Vec::from_iter(wanted);
    let differences = par::try_map(&wanted, |(path, aspect)| {
        let [old, new] = sides.each_ref().map(|side| side.read(path, *aspect));
        let mut difference = Difference { path: path.shown().into(), causes: Vec::new(), fingerprint: None };
        match (old?, new?) {
            (Some(old), Some(new)) if *old == *new => {}
            (Some(old), Some(new)) if *aspect == Aspect::LinkTarget => {
                let cause = diff::explain_texts(&old.to_str_lossy(), &new.to_str_lossy());
                difference.causes.push(cause.within("the link's target"));
            }
            (Some(old), Some(new)) => {
                difference.causes = diff::causes(&old, &new);
                // What a link leads to is no expansion, however much it resembles an output.
                if sys::link_target(&sides[0].root.join(path)).is_none() {
                    difference.fingerprint = templates::fingerprint(&old, &new);
                }
            }
            // The logs tell of a file that only one build has made.
            _ if logs.words.find(&difference.path).is_some() => {}
            (Some(_), None) => difference.causes.push(Cause::new("presence", "only A has it".into())),
            (None, Some(_)) => difference.causes.push(Cause::new("presence", "only B has it".into())),
            (None, None) => {}
        }
        Ok::<_, Error>(difference)
    })?;
    let mut seen = Set::default();
    let differences =
        differences.into_iter().filter(|found| !found.causes.is_empty() && seen.insert(found.path.clone()));
    Ok(Comparison { count: wanted.len(), differences: differences.collect() })
}

/// A link or an empty folder that a command has made counts for that action. `is_tainted` takes an index into `pairs`.
pub fn add_roots(
    audit: &mut Audit,
    logs: &Logs,
    pairs: &[[&Action; 2]],
    differences: Vec<Difference>,
    is_tainted: impl Fn(usize) -> bool,
) {
    if differences.is_empty() {
        return;
    }
    let words = &logs.words;
    let mut makers = Map::default();
    for (index, [action, _]) in pairs.iter().enumerate() {
        let paths = logs.sides[0].outputs_of(action).map(|file| file.path).chain([action.key]);
        makers.extend(paths.map(|path| (Path::new(&words[path]), index)));
    }
    let maker_of = |path: &str| Path::new(path).ancestors().find_map(|start| makers.get(start).copied());
    for Difference { path, causes, .. } in differences {
        match maker_of(&path) {
            Some(index) if is_tainted(index) => {}
            Some(index) => {
                let Action { label, mnemonic, .. } = *pairs[index][0];
                let name = path.rsplit('/').next().unwrap_or_default();
                let causes = causes.into_iter().map(|cause| cause.within(name)).collect();
                audit.roots.push(Finding::of_action(&words[label], &words[mnemonic], vec![path], causes));
            }
            None => audit.roots.push(Finding::of_file(path, causes)),
        }
    }
    let keys = Vec::from_iter(audit.roots.iter().map(|root| maker_of(root.outputs.first()?)));
    audit.join_roots(|index| keys[index].ok_or(index));
}

impl<'a> Side<'a> {
    fn new(root: &'a Path, checkout: &Path) -> Self {
        let real = |path: &Path| sys::real_path(path).unwrap_or_else(|| path.to_owned());
        Self { root, output_base: paths::without_dots(&real(root).join("../..")), checkout: real(checkout) }
    }

    /// Adds paths from the execution root.
    fn list(&self, wanted: &mut Set<(PathBuf, Aspect)>) -> Result<()> {
        let outputs = self.root.join("bazel-out");
        let is_wanted = |path: &Path| {
            let is_tree_of_runfiles = path.extension().is_some_and(|ending| ending == "runfiles");
            !is_tree_of_runfiles
                && path.iter().nth(1).is_none_or(|second| second == "bin" || second == "genfiles")
        };
        for Entry { path, kind, mode } in sys::walk(&outputs, is_wanted)? {
            // The first two steps are the configuration and `bin`.
            if path.iter().count() <= 2 {
                continue;
            }
            let path = Path::new("bazel-out").join(path);
            // Bazel makes its outputs read-only. What an action has left behind is not.
            let is_output = mode & WRITABLE == 0;
            match kind {
                EntryKind::File if paths::of_path(&path).ends_with_str(MANIFEST_ENDING) => {
                    self.list_fetched_runfiles(&path, wanted)?;
                    wanted.insert((path, Aspect::ListOfRunfiles));
                }
                EntryKind::File if is_output => _ = wanted.insert((path, Aspect::Contents)),
                EntryKind::Folder if is_output && sys::list_folder(&self.root.join(&path)).is_empty() => {
                    wanted.insert((path, Aspect::Contents));
                }
                EntryKind::Link(_) => {
                    // What a link to another output leads to is compared under its own name.
                    let target = sys::real_path(&self.root.join(&path));
                    if target.is_some_and(|target| !target.starts_with(self.output_base.join("execroot"))) {
                        wanted.insert((path.clone(), Aspect::Contents));
                    }
                    wanted.insert((path, Aspect::LinkTarget));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Each build fetches the other repositories for itself.
    fn list_fetched_runfiles(&self, manifest: &Path, wanted: &mut Set<(PathBuf, Aspect)>) -> Result<()> {
        let list = self.read(manifest, Aspect::ListOfRunfiles)?.unwrap_or(Vec::new().into());
        for line in text::lines(&list) {
            if let Some((_, below)) = line.split_once_str(&format!(" {ANY_BASE}/"))
                && let Some(start) = below.find("external/")
                && !below.contains_str("/bazel-out/")
            {
                wanted.insert((paths::as_path(&below[start..]).to_owned(), Aspect::Contents));
            }
        }
        Ok(())
    }

    /// A folder reads as an empty file.
    fn read(&self, path: &Path, aspect: Aspect) -> Result<Option<sys::Contents>> {
        let path =
            if path.starts_with("external") { self.output_base.join(path) } else { self.root.join(path) };
        let without_base = |text: &[u8]| {
            let text = text.replace(paths::of_path(&self.output_base), ANY_BASE);
            text.replace(paths::of_path(&self.checkout), ANY_CHECKOUT).into()
        };
        if aspect == Aspect::LinkTarget {
            return Ok(sys::link_target(&path).map(|target| without_base(paths::of_path(&target))));
        }
        if sys::is_folder(&path) {
            return Ok(Some(Vec::new().into()));
        }
        let contents = sys::peek(&path).map_err(Error::io("read", path.shown()))?;
        if aspect == Aspect::ListOfRunfiles {
            return Ok(contents.map(|list| without_base(&list)));
        }
        Ok(contents)
    }
}
