//! Finds an input by its name. Windows ignores letter case, and so the names in its projects and objects do.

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

impl Search {
    pub fn input(&mut self, config: &Config, files: &Files, spec: &InputSpec) -> Result<BString> {
        let name = spec.name;
        if !spec.is_library {
            let is_library = name.to_ascii_lowercase().ends_with(b".lib");
            if config.is_mingw() || (!is_library && files.allows(name) && input::is_file(files, name)) {
                return Ok(name.into());
            }
            // If it is nowhere, opening it says so.
            return Ok(self.find(config, files, &[name.into()], true)?.unwrap_or_else(|| name.into()));
        }
        let mut names = Vec::new();
        if let Some(file) = name.strip_prefix(b":") {
            names.push(file.into());
        } else if spec.state.static_only {
            names.extend([join!("lib", name, ".a"), join!(name, ".lib")]);
        } else {
            names.extend([join!("lib", name, ".dll.a"), join!(name, ".dll.a"), join!("lib", name, ".a")]);
            names.extend([join!(name, ".lib"), join!("lib", name, ".lib")]);
            names.extend(config.inputs.dll_prefix.map(|prefix| join!(prefix, name, ".dll")));
            names.extend([join!("lib", name, ".dll"), join!(name, ".dll")]);
        }
        self.find(config, files, &names, false)?.ok_or_else(|| {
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
        let file = library_file(name);
        let inputs = &config.inputs;
        if inputs.no_default_libraries || inputs.excluded_libraries.contains(&file.to_ascii_lowercase()) {
            return Ok(None);
        }
        let mut names = vec![file.clone()];
        if config.is_mingw() {
            names.push(join!("lib", file.strip_suffix(b".lib").unwrap_or(&file), ".a"));
        }
        let cure = "name its folder with /libpath; only `held cc -flavor link` reads LIB";
        let missing = || Error::Usage(format!("cannot find {file}, asked for by {asked_by}\n>>> {cure}"));
        self.find(config, files, &names, true)?.ok_or_else(missing).map(Some)
    }

    /// As [`Files::existing`] does, this looks in a forbidden folder last, so that reading there fails with the reason.
    fn find(
        &mut self,
        config: &Config,
        files: &Files,
        names: &[BString],
        starts_here: bool,
    ) -> Result<Option<BString>> {
        let in_sysroot = |folder: &&BStr| match folder.strip_prefix(b"=") {
            Some(rest) => join!(config.common.sysroot.unwrap_or_default(), rest),
            None => BString::from(*folder),
        };
        let folders = starts_here
            .then(BString::default)
            .into_iter()
            .chain(config.inputs.folders.iter().map(in_sysroot));
        let in_folder = |folder: BString| {
            names.iter().map(move |name| of_path(&as_path(&folder).join(as_path(name))).into())
        };
        let mut in_other_case = None;
        let mut forbidden = None;
        for candidate in folders.flat_map(in_folder) {
            let spellings = self.spellings(files, &candidate);
            match spellings.first() {
                Some(path) if !files.allows(path.as_ref()) => forbidden = forbidden.or(Some(candidate)),
                Some(path) if *path == candidate => return self.in_any_case(files, candidate),
                // Other linkers would pass it over, and may yet find the name as it is spelled.
                Some(_) => in_other_case = in_other_case.or(Some(candidate)),
                None => {}
            }
        }
        match in_other_case.or(forbidden) {
            Some(candidate) => self.in_any_case(files, candidate),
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

    /// All such files, with `path` itself first.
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
        let spellings = listing.get(&name.to_ascii_lowercase()).into_iter().flatten();
        let mut found = Vec::from_iter(
            spellings.map(|name| join!(folder, name)).filter(|path| input::is_file(files, path.as_ref())),
        );
        found.sort_by_key(|other| other != path);
        found
    }
}
