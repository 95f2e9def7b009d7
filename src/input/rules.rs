//! What `--hermetic` allows.
//!
//! Paths are judged as text. A sandbox is made of symbolic links to files outside it, so where a
//! path leads says nothing about whether it was declared. Only the working directory is known by all its names,
//! since a shell's `$PWD` may lead to it through a symbolic link.
//!
//! Letter case counts on every host, so that a link which is allowed on one is allowed on all.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::build_system::BuildSystem;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::sys;
use crate::base::sys::paths::Shown;
use crate::base::sys::paths::{self, as_path};
use crate::base::text::{self, BStr, BString, ByteSlice, Text, join};

/// A flag that bears on which files may be read, or on where they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Hermetic,
    AllowRoot,
    AllowFile,
    AllowTempDir,
    AllowSymlinkTargets,
    BuildSystem,
    DeclaredInputs,
    Sysroot,
    Chroot,
}

#[derive(Default)]
pub struct HermeticRules<'a> {
    hermetic: bool,
    roots: Vec<PathBuf>,
    files: Set<PathBuf>,
    /// Under `--allow-symlink-targets`. They are looked for only when a path lies under no root.
    symlink_targets: Option<OnceLock<Set<PathBuf>>>,
    build_system: Option<BuildSystem>,
    sysroot: Option<Sysroot>,
    /// The list's own path, and what it lists.
    declared: Option<(Text<'a>, Set<PathBuf>)>,
    /// The lines of that list, and the values of `--allow-file`, that end in a slash.
    allowed_folders: Set<PathBuf>,
    chroot: Text<'a>,
}

struct Sysroot {
    given: PathBuf,
    /// The same from the root.
    path: PathBuf,
    /// Its real path if it is too wide to be a root. That is looked up only when it matters.
    too_wide: OnceLock<Option<PathBuf>>,
}

impl Sysroot {
    /// A sysroot that holds the build also holds all that lies around it, as Debian's `--sysroot=/` does.
    /// It then tells where libraries are, and allows nothing. This gives its real path in that case.
    fn too_wide(&self, working_directory: &Path) -> Option<&Path> {
        let judge = || {
            let holds = |folder: &Path, inner: &Path| folder != inner && inner.starts_with(folder);
            // Windows gives the working directory by the name through which it was entered.
            if let Some(real) = sys::real_path(&self.given)
                && holds(&real, sys::real_path(working_directory).as_deref().unwrap_or(working_directory))
            {
                return Some(real);
            }
            if holds(&self.path, working_directory) { Some(self.path.clone()) } else { None }
        };
        self.too_wide.get_or_init(judge).as_deref()
    }
}

impl<'a> HermeticRules<'a> {
    /// The list that [`Rule::DeclaredInputs`] names comes through [`Self::declare`].
    pub fn apply(&mut self, rule: Rule, value: Text<'a>) -> Result<()> {
        match rule {
            Rule::Hermetic | Rule::DeclaredInputs => self.make_hermetic()?,
            Rule::AllowRoot => self.roots.push(self.absolute(value)),
            Rule::AllowFile if paths::ends_in_separator(value) => {
                self.allowed_folders.extend(self.spellings([value]))
            }
            Rule::AllowFile => self.allow_files([value]),
            Rule::AllowTempDir => self.roots.push(self.absolute(paths::of_path(&sys::temporary_folder()))),
            Rule::AllowSymlinkTargets => self.symlink_targets = Some(OnceLock::new()),
            Rule::BuildSystem => self.build_system = Some(BuildSystem::named(value)?),
            Rule::Sysroot if value.is_empty() => self.sysroot = None,
            Rule::Sysroot => {
                let given = as_path(value).to_owned();
                let path = self.absolute(value);
                self.sysroot = Some(Sysroot { given, path, too_wide: OnceLock::new() });
            }
            Rule::Chroot => self.chroot = paths::without_final_separators(value),
        }
        Ok(())
    }

    pub fn allow_files<'p>(&mut self, paths: impl IntoIterator<Item = &'p BStr>) {
        self.files.extend(self.spellings(paths));
    }

    fn make_hermetic(&mut self) -> Result<()> {
        self.hermetic = true;
        sys::working_directory().map_err(Error::io("find", "the working directory"))?;
        Ok(())
    }

    /// Allows what the file `list` names in its `text`, and no other file.
    pub fn declare(&mut self, list: Text<'a>, text: &[u8]) {
        let mut listed = Vec::<BString>::new();
        for line in text::lines(text).map(text::trim).filter(|line| !line.is_empty()) {
            listed.push(paths::portable(line).into());
            if line.contains(&b'\\') {
                listed.push(paths::from_an_input(line));
            }
        }
        let lines = || listed.iter().map(BStr::new);
        let folders = self.spellings(lines().filter(|line| paths::ends_in_separator(line)));
        self.allowed_folders.extend(folders);
        let paths = self.spellings(lines().chain([list]));
        let (_, declared) = self.declared.get_or_insert((list, Set::default()));
        declared.extend(paths);
    }

    pub fn is_hermetic(&self) -> bool {
        self.hermetic
    }

    pub fn build_system(&self) -> Option<BuildSystem> {
        self.build_system
    }

    /// `path` from the root, with each `..` resolved as text.
    pub fn absolute(&self, path: &BStr) -> PathBuf {
        let from_root = paths::from_root(as_path(path), sys::top_folder());
        sys::with_machines_case(from_root, paths::is_absolute(path))
    }

    /// If the absolute `path` leads through another name of the working directory, the same path by its real name.
    fn respelled(&self, path: &Path) -> Option<PathBuf> {
        let working_directory = sys::top_folder();
        // A path through the process is the same on every machine, so it is no name of this one's.
        if path.starts_with(working_directory) || paths::is_of_a_process(path) {
            return None;
        }
        let name = path.ancestors().find(|folder| sys::is_same_folder(folder, working_directory))?;
        Some(working_directory.join(path.strip_prefix(name).ok()?))
    }

    /// On another drive than the working directory's, it stays absolute.
    pub fn relative(&self, path: &BStr) -> PathBuf {
        let absolute = self.absolute(path);
        let absolute = self.respelled(&absolute).unwrap_or(absolute);
        let mut up = PathBuf::new();
        for folder in sys::top_folder().ancestors() {
            if let Ok(down) = absolute.strip_prefix(folder) {
                return up.join(down);
            }
            up.push("..");
        }
        absolute
    }

    /// Each path from the root, and also [respelled](Self::respelled) where it can be.
    fn spellings<'p>(&self, paths: impl IntoIterator<Item = &'p BStr>) -> Vec<PathBuf> {
        let mut folders = Map::<PathBuf, Option<PathBuf>>::default();
        let mut spellings = Vec::new();
        for written in paths {
            let path = self.absolute(written);
            if paths::ends_in_separator(written) {
                spellings.extend(self.respelled(&path));
            } else if paths::is_absolute(written)
                && let (Some(folder), Some(name)) = (path.parent(), path.file_name())
                && let Some(real) = folders.entry(folder.into()).or_insert_with(|| self.respelled(folder))
            {
                spellings.push(real.join(name));
            }
            spellings.push(path);
        }
        spellings
    }

    fn is_in_working_directory(&self, absolute: &Path) -> bool {
        absolute.starts_with(sys::top_folder()) || self.respelled(absolute).is_some()
    }

    /// The path to open in place of `path`.
    pub fn locate<'r>(&self, path: &'r BStr) -> Cow<'r, BStr> {
        let path = paths::portable(path);
        if !self.chroot.is_empty()
            && let Some(under_root) = paths::under_root(path)
        {
            return join!(self.chroot, under_root).into();
        }
        path.into()
    }

    fn is_under_a_root(&self, path: &Path) -> bool {
        let is_under_an_allowed_root = |path: &Path| self.roots.iter().any(|root| path.starts_with(root));
        if is_under_an_allowed_root(path) {
            return true;
        }
        if let Some(sysroot) = &self.sysroot
            && let Ok(inside) = path.strip_prefix(&sysroot.path)
        {
            let Some(real) = sysroot.too_wide(sys::top_folder()) else { return true };
            // A link to `/` brings no file into the build, even if it lies there itself.
            let path = real.join(inside);
            return path.starts_with(sys::top_folder()) || is_under_an_allowed_root(&path);
        }
        path.starts_with(sys::top_folder())
    }

    /// rustc resolves the links of a sandbox, and names a declared file by its real path.
    fn is_under_a_symlink_target(&self, path: &Path) -> bool {
        let Some(targets) = &self.symlink_targets else { return false };
        let targets = targets.get_or_init(|| sys::symlink_targets(sys::top_folder()).collect());
        path.ancestors().any(|ancestor| targets.contains(ancestor))
    }

    /// Whether `path` is absolute and has nothing to do with this build's folders.
    pub fn is_foreign(&self, path: &BStr) -> bool {
        let absolute = self.absolute(path);
        let is_allowed = self.is_under_a_root(&absolute) || (self.hermetic && self.allows(path));
        paths::is_absolute(path) && !is_allowed && !self.is_in_working_directory(&absolute)
    }

    pub fn allows(&self, path: &BStr) -> bool {
        if !self.hermetic {
            return true;
        }
        let path = self.locate(path);
        if sys::spelling_for_linux(&path).is_some() {
            return false;
        }
        let path = self.absolute(&path);
        self.allows_as_spelled(&path)
            || self.respelled(&path).is_some_and(|path| self.allows_as_spelled(&path))
    }

    fn allows_as_spelled(&self, path: &Path) -> bool {
        if self.files.contains(path) || path.ancestors().any(|folder| self.allowed_folders.contains(folder)) {
            return true;
        }
        match &self.declared {
            Some((_, declared)) => declared.contains(path),
            None => self.is_under_a_root(path) || self.is_under_a_symlink_target(path),
        }
    }

    pub fn check(&self, path: &BStr, asked_by: &BStr) -> Result<()> {
        if self.allows(path) {
            return Ok(());
        }
        // The rules judge the file that would be opened.
        let path = &*self.locate(path);
        Err(Error::Forbidden {
            path: path.to_string(),
            asked_by: asked_by.to_string(),
            cure: self.cure(path),
        })
    }

    fn cure(&self, path: &BStr) -> String {
        if let Some(stored) = sys::spelling_for_linux(path) {
            return format!("it is stored as {stored}, and on Linux only that spelling finds it");
        }
        let folder = as_path(path).parent().filter(|folder| !folder.as_os_str().is_empty());
        match (self.build_system, &self.declared) {
            (Some(build_system), _) => build_system.cure_for_file(path),
            (None, Some((list, _))) => format!("to allow it, list it in --declared-inputs={list}"),
            (None, None) => {
                format!("to allow it, pass --allow-root={}", folder.unwrap_or(as_path(path)).shown())
            }
        }
    }

    /// Whether one of the paths in `list`, between colons, is absolute and in the working directory.
    pub fn names_working_directory(&self, list: &BStr) -> bool {
        // Every path is under `/`, which therefore says nothing about a machine.
        let is_inside =
            |path: &BStr| paths::is_absolute(path) && self.is_in_working_directory(&self.absolute(path));
        sys::top_folder().parent().is_some() && list.split_str(":").map(BStr::new).any(is_inside)
    }
}
