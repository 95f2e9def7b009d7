//! Finds libraries and frameworks. An SDK is a copy of the Mac's own folders, so absolute paths are tried under it first.

use super::Request;
use crate::base::diag::Error;
use crate::base::reporter::Reporter;
use crate::base::sys;
use crate::base::sys::paths::{self, as_path, in_folder};
use crate::base::text::{BStr, BString, ByteSlice, Text, join};
use crate::input::Files;
use crate::macho::options::{Config, InputMode, InputName};

const DYLIB_SUFFIXES: [&str; 3] = [".tbd", ".dylib", ".so"];

pub struct Search<'j, 'a> {
    pub config: &'j Config<'a>,
    library_folders: Vec<BString>,
    framework_folders: Vec<BString>,
}

impl<'j, 'a> Search<'j, 'a> {
    pub fn new(config: &'j Config<'a>, files: &Files) -> Self {
        let mut search = Self { config, library_folders: Vec::new(), framework_folders: Vec::new() };
        let options = &config.inputs;
        search.library_folders =
            search.folders(&options.library_folders, ["/usr/lib", "/usr/local/lib"], files);
        let standard = ["/Library/Frameworks", "/System/Library/Frameworks"];
        search.framework_folders = search.folders(&options.framework_folders, standard, files);
        search
    }

    fn folders(&self, given: &[Text], standard: [&str; 2], files: &Files) -> Vec<BString> {
        let mut folders = Vec::new();
        for &folder in given {
            let mut in_roots = self.under_roots(folder);
            in_roots.retain(|folder| !files.list(folder.as_ref()).is_empty());
            if in_roots.is_empty() {
                folders.push(paths::without_final_separators(folder).into());
            }
            folders.extend(in_roots);
        }
        if !self.config.inputs.no_standard_folders {
            for folder in standard {
                if self.config.inputs.roots.is_empty() {
                    folders.push(folder.into());
                }
                folders.extend(self.under_roots(folder.into()));
            }
        }
        folders
    }

    /// A relative path is under none.
    fn under_roots(&self, path: &BStr) -> Vec<BString> {
        if !path.starts_with(b"/") {
            return Vec::new();
        }
        self.config
            .inputs
            .roots
            .iter()
            .map(|root| join!(paths::without_final_separators(root), path))
            .collect()
    }

    /// A plain path is given even if no file is there, so that opening it tells why.
    pub fn find(&self, request: Request<'a>, files: &Files<'a>, reporter: &Reporter) -> Option<Text<'a>> {
        let candidates = match request.name {
            InputName::Path(path) | InputName::List(path) => {
                if path.ends_with(b".o") {
                    return Some(path);
                }
                let in_roots = Vec::from_iter(self.under_roots(path).into_iter().flat_map(stub_first));
                return Some(first_existing(&in_roots, files).unwrap_or(path));
            }
            InputName::Library(name) => self.libraries(name),
            InputName::Framework(name) => self.frameworks(name),
        };
        let path = if request.mode.contains(InputMode::AUTOMATIC) {
            self.first_but_the_output(&candidates, files)?
        } else {
            first_existing(&candidates, files)?
        };
        if let Some(warning) = files.passed_over(&candidates, path) {
            reporter.warn(warning);
        }
        Some(path)
    }

    /// What no flag names must not turn out to be an earlier build of the output, or the second link would differ.
    fn first_but_the_output(&self, candidates: &[BString], files: &Files<'a>) -> Option<Text<'a>> {
        let output = as_path(self.config.output_path());
        let path = files.existing(candidates).find(|path| !sys::is_same_file(as_path(path), output))?;
        Some(files.arena.text(path.as_bytes()))
    }

    fn libraries(&self, name: &BStr) -> Vec<BString> {
        let folders = &self.library_folders;
        if name.ends_with(b".o") {
            return folders.iter().map(|folder| in_folder(folder, name)).collect();
        }
        let mut candidates = Vec::new();
        for folder in folders {
            for suffix in DYLIB_SUFFIXES.into_iter().chain([".a"]) {
                candidates.push(in_folder(folder, join!("lib", name, suffix)));
            }
        }
        if self.config.inputs.dylibs_first {
            candidates.sort_by_key(|path| path.ends_with(b".a"));
        }
        candidates
    }

    /// After a comma, `name` may have the suffix of a variant, such as `_debug`.
    fn frameworks(&self, name: &BStr) -> Vec<BString> {
        let (name, suffix) = name.split_once_str(",").unwrap_or((name, b""));
        let mut candidates = Vec::new();
        for folder in &self.framework_folders {
            let bundle = in_folder(folder, join!(name, ".framework"));
            if !suffix.is_empty() {
                candidates.push(in_folder(&bundle, join!(name, suffix)));
                candidates.push(in_folder(&bundle, join!("Versions/Current/", name, suffix)));
            }
            candidates.push(in_folder(&bundle, join!(name, ".tbd")));
            candidates.push(in_folder(&bundle, name));
        }
        candidates
    }

    /// The file of a dylib that the one at `client`, which has `run_paths`, knows by `install_name`.
    pub fn find_dependency(
        &self,
        install_name: Text,
        client: Text,
        run_paths: &[Text],
        files: &Files<'a>,
    ) -> Option<Text<'a>> {
        let file_name = paths::file_name(install_name);
        let mut places = Vec::new();
        match install_name.rfind(join!("/", file_name, ".framework/")) {
            Some(start) => places
                .extend(self.framework_folders.iter().map(|folder| join!(folder, install_name[start..]))),
            None => places.extend(self.library_folders.iter().map(|folder| in_folder(folder, file_name))),
        }
        places.extend(self.under_roots(install_name));
        let mut spelled = vec![BString::from(install_name)];
        if let Some(rest) = install_name.strip_prefix(b"@rpath/") {
            let all = run_paths.iter().chain(&self.config.dyld.run_paths);
            spelled =
                all.map(|run_path| in_folder(paths::without_final_separators(run_path), rest)).collect();
        }
        let real_client = sys::real_path(as_path(client));
        for path in spelled {
            if let Some(rest) = path.strip_prefix(b"@loader_path/") {
                places.push(crate::input::archive::beside(client, rest));
                places.extend(
                    real_client.iter().map(|real| crate::input::archive::beside(paths::of_path(real), rest)),
                );
            } else if let Some(rest) = path.strip_prefix(b"@executable_path/") {
                places.push(crate::input::archive::beside(self.config.output_path(), rest));
            } else {
                places.push(path);
            }
        }
        self.first_but_the_output(&Vec::from_iter(places.into_iter().flat_map(stub_first)), files)
    }

    pub fn not_found(&self, name: InputName, files: &Files) -> Error {
        let mut message = format!("cannot find {}", spell(name));
        let mut folders = &self.framework_folders;
        if let InputName::Library(library) = name {
            folders = &self.library_folders;
            if let Some(cure) = files.cure_for_library(library) {
                message += &format!("\n>>> {cure}");
            }
        }
        message += &format!("\n>>> searched: {}", bstr::join(", ", folders).as_bstr());
        Error::Usage(message)
    }
}

/// As a flag names it.
pub fn spell(name: InputName) -> String {
    match name {
        InputName::Library(name) => format!("-l{name}"),
        InputName::Framework(name) => format!("-framework {name}"),
        InputName::Path(path) | InputName::List(path) => path.to_string(),
    }
}

/// An SDK has a stub in the place of each dylib.
fn stub_first(path: BString) -> [BString; 2] {
    [join!(path.strip_suffix(b".dylib").unwrap_or(&path), ".tbd"), path]
}

fn first_existing<'a>(candidates: &[BString], files: &Files<'a>) -> Option<Text<'a>> {
    files.existing(candidates).next().map(|path| files.arena.text(path.as_bytes()))
}
