//! Finds an input by its name. Windows ignores letter case, and so the names in its projects and objects do.

use std::path::PathBuf;

use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys;
use crate::base::sys::paths::{self, as_path, of_path};
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::coff::options::{Config, InputSpec, library_file};
use crate::input::{self, Files};

#[derive(Default)]
pub struct Search {
    /// For each folder that has been looked in, its files by their names in lower case.
    listings: Map<BString, Map<Vec<u8>, Vec<BString>>>,
    pub warnings: Vec<String>,
}

/// Where a search looks first.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    WorkingDirectory,
    LibraryFolders,
}

impl Search {
    pub fn input(&mut self, config: &Config, files: &Files, spec: &InputSpec) -> Result<BString> {
        let name = spec.name;
        if !spec.is_library {
            let is_library = name.to_ascii_lowercase().ends_with(b".lib");
            let is_there =
                || files.allows(name) && files.is_found_on_linux(name) && input::is_file(files, name);
            if config.is_mingw() || (!is_library && is_there()) {
                return Ok(name.into());
            }
            // If it is nowhere, opening it says so.
            return Ok(self
                .find(config, files, &[name.into()], Start::WorkingDirectory)?
                .unwrap_or_else(|| name.into()));
        }
        let mut names = Vec::new();
        if let Some(file) = name.strip_prefix(b":") {
            names.push(file.into());
        } else if spec.state.static_only {
            names.extend([join!("lib", name, ".a"), join!(name, ".lib")]);
        } else {
            names.extend([join!("lib", name, ".dll.a"), join!(name, ".dll.a"), join!("lib", name, ".a")]);
            names.extend([join!(name, ".lib"), join!("lib", name, ".lib")]);
            if let Some(prefix) = config.inputs.dll_prefix {
                names.push(join!(prefix, name, ".dll"));
            }
            names.extend([join!("lib", name, ".dll"), join!(name, ".dll")]);
        }
        self.find(config, files, &names, Start::LibraryFolders)?.ok_or_else(|| {
            let cure = files.cure_for_library(name).map(|cure| format!("\n>>> {cure}"));
            Error::Usage(format!("cannot find -l{name}{}", cure.unwrap_or_default()))
        })
    }

    /// `None` if `/nodefaultlib` leaves it out.
    pub fn default_library(
        &mut self,
        config: &Config,
        files: &Files,
        name: &BStr,
        asked_by: &BStr,
    ) -> Result<Option<BString>> {
        let file = library_file(paths::from_an_input(name).as_ref());
        if config.inputs.no_default_libraries || self.is_excluded(config, files, &file)? {
            return Ok(None);
        }
        let mut names = vec![file.clone()];
        if config.is_mingw() {
            names.push(join!("lib", file.strip_suffix(b".lib").unwrap_or(&file), ".a"));
        }
        let cure = "name its folder with /libpath; only `held cc -flavor link` reads LIB";
        let missing = || Error::Usage(format!("cannot find {file}, asked for by {asked_by}\n>>> {cure}"));
        self.find(config, files, &names, Start::WorkingDirectory)?.ok_or_else(missing).map(Some)
    }

    /// Whether `/nodefaultlib` names `file`. As in lld, the two may be spelled with different folders.
    fn is_excluded(&mut self, config: &Config, files: &Files, file: &BString) -> Result<bool> {
        let last_name = paths::file_name(file).to_ascii_lowercase();
        let Some(spellings) = config.inputs.excluded_libraries.get(&last_name) else { return Ok(false) };
        if spellings.iter().any(|excluded| excluded.eq_ignore_ascii_case(file)) {
            return Ok(true);
        }
        let mut find = |name: &BString| -> Result<Option<PathBuf>> {
            let found = self.find(config, files, std::slice::from_ref(name), Start::WorkingDirectory)?;
            Ok(found.map(|path| files.absolute(path.as_ref())))
        };
        let Some(path) = find(file)? else { return Ok(false) };
        for excluded in spellings {
            if find(excluded)?.as_ref() == Some(&path) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// As [`Files::existing`] does, this looks in a forbidden folder last, so that reading there fails with the reason.
    fn find(
        &mut self,
        config: &Config,
        files: &Files,
        names: &[BString],
        start: Start,
    ) -> Result<Option<BString>> {
        let mut in_other_case = None;
        let mut in_other_folder = None;
        let mut forbidden = None;
        let candidates = candidates(config, names, start);
        for candidate in &candidates {
            let spellings = self.spellings(files, candidate);
            match spellings.first() {
                Some(path) if !files.allows(path.as_ref()) => {
                    forbidden.get_or_insert(candidate);
                }
                // Linux does not find a folder whose name has another case.
                Some(path) if !files.is_found_on_linux(path.as_ref()) => {
                    in_other_folder.get_or_insert(candidate);
                }
                Some(path) if path == candidate => {
                    self.warnings.extend(files.passed_over(&candidates, path.as_ref()));
                    return self.in_any_case(files, candidate.clone());
                }
                // Other linkers would pass it over, and may yet find the name as it is spelled.
                Some(_) => {
                    in_other_case.get_or_insert(candidate);
                }
                None => {}
            }
        }
        match in_other_case.or(in_other_folder).or(forbidden) {
            Some(candidate) => self.in_any_case(files, candidate.clone()),
            None => Ok(None),
        }
    }

    /// The file whose name is that of `path`, in any letter case.
    pub fn in_any_case(&mut self, files: &Files, path: BString) -> Result<Option<BString>> {
        let found = self.spellings(files, &path);
        let Some((first, others)) = found.split_first() else { return Ok(None) };
        if let Some(other) = others.iter().find(|other| !sys::is_same_file(as_path(first), as_path(other))) {
            let clash = format!("{first} and {other} differ only in letter case");
            if *first != path {
                return Err(Error::Usage(format!(
                    "{clash}, so {} could mean either",
                    paths::file_name(&path)
                )));
            }
            self.warnings.push(format!("{clash}; using the first"));
        }
        Ok(Some(first.clone()))
    }

    /// The files whose names differ from that of `path` at most in letter case. `path` itself comes first.
    fn spellings(&mut self, files: &Files, path: &BString) -> Vec<BString> {
        let name = paths::file_name(path);
        let folder = &path[..path.len() - name.len()];
        let listing = self.listings.entry(folder.into()).or_insert_with(|| {
            let mut by_lower_case = Map::<_, Vec<_>>::default();
            for name in files.list(if folder.is_empty() { ".".into() } else { folder.as_bstr() }) {
                by_lower_case.entry(name.to_ascii_lowercase()).or_default().push(name);
            }
            by_lower_case
        });
        let Some(spellings) = listing.get(&name.to_ascii_lowercase()) else { return Vec::new() };
        let mut found = Vec::from_iter(spellings.iter().map(|name| join!(folder, name)));
        found.retain(|path| input::is_file(files, path.as_ref()));
        found.sort_by_key(|other| other != path);
        found
    }
}

/// Each of `names` in each folder, in the order of the search.
fn candidates(config: &Config, names: &[BString], start: Start) -> Vec<BString> {
    let mut folders = Vec::new();
    if start == Start::WorkingDirectory {
        folders.push(BString::default());
    }
    for &folder in &config.inputs.folders {
        match folder.strip_prefix(b"=") {
            Some(rest) => folders.push(join!(config.common.sysroot.unwrap_or_default(), rest)),
            None => folders.push(folder.into()),
        }
    }
    let mut paths = Vec::new();
    for folder in &folders {
        for name in names {
            paths.push(of_path(&as_path(folder).join(as_path(name))).into());
        }
    }
    paths
}
