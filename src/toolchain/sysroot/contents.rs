//! The files of a new sysroot.
//!
//! Libraries and start files all go into one folder, so that the result does not depend on where the
//! compiler is installed. A script such as libc.so loses the folders of the files that it names,
//! so that it also works in a link that has lost its `--sysroot`, as libtool's have.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;

use object::archive;
use object::elf::ELFMAG;

use super::link_line::LinkLine;
use super::shared_runtime::{RUNTIME_DIR, travels_with_programs};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Bytes, paths};
use crate::base::text::ByteSlice;
use crate::cli::compiler::SYSROOT;
use crate::link::{self, NamedFile};

pub const LIBRARY_DIR: &str = "lib";

#[derive(Clone)]
pub struct Contents<'a> {
    arena: &'a Arena,
    /// Tells where the compiler looks for files.
    compiler: &'a LinkLine,
    /// The bytes of each file, by its path in the sysroot.
    files: BTreeMap<String, Bytes<'a>>,
    /// The paths that the files were copied from.
    sources: BTreeSet<String>,
}

impl<'a> Contents<'a> {
    pub fn new(arena: &'a Arena, compiler: &'a LinkLine) -> Self {
        Self { arena, compiler, files: BTreeMap::new(), sources: BTreeSet::new() }
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, bytes)| (path.as_str(), *bytes))
    }

    pub fn sources(&self) -> impl Iterator<Item = &String> {
        self.sources.iter()
    }

    /// Takes in the files that linker arguments name, and returns arguments that name the copies.
    pub fn adopt(&mut self, args: &[String]) -> Result<Vec<String>> {
        args.iter().map(|arg| self.adopt_one(arg)).collect()
    }

    /// As `adopt`, but takes nothing if a file is missing.
    pub fn adopt_if_present(&mut self, args: &[String]) -> Result<Option<Vec<String>>> {
        let mut trial = self.clone();
        match trial.adopt(args) {
            Err(Error::Io { source, .. }) if source.kind() == ErrorKind::NotFound => Ok(None),
            result => {
                *self = trial;
                result.map(Some)
            }
        }
    }

    /// Whether `-lNAME` finds a shared library among the files so far.
    pub fn has_shared_library(&self, name: &str) -> bool {
        self.files.contains_key(&format!("{LIBRARY_DIR}/lib{name}.so"))
    }

    /// Copies the shared libraries once more under the names by which they are loaded, with those that they need.
    pub fn add_shared_runtime(&mut self) -> Result<()> {
        let mut waiting = Vec::from_iter(self.files.clone());
        while let Some((path, bytes)) = waiting.pop() {
            let Some(names) = link::library_names(paths::file_name(path.as_bytes()), bytes) else { continue };
            let path = format!("{RUNTIME_DIR}/{}", names.soname);
            if !travels_with_programs(&names.soname) || self.files.contains_key(&path) {
                continue;
            }
            self.files.insert(path, bytes);
            for name in names.needed.into_iter().filter(|name| travels_with_programs(name)) {
                // One that the compiler does not know is left to the machine.
                if let Some(source) = self.search(&[&name]) {
                    waiting.push((name, self.arena.read(&source).map_err(Error::io("read", &source))?));
                    self.sources.insert(source);
                }
            }
        }
        Ok(())
    }

    fn adopt_one(&mut self, arg: &str) -> Result<String> {
        const DYNAMIC_LIST: &str = "--dynamic-list=";
        if let Some(name) = arg.strip_prefix("-l") {
            self.add_library(name)?;
            return Ok(arg.into());
        }
        let (flag, path) = match arg.strip_prefix(DYNAMIC_LIST) {
            Some(path) => (DYNAMIC_LIST, path),
            None => ("", arg),
        };
        let is_file =
            !path.starts_with('-') && [".o", ".a", ".so", ".syms"].iter().any(|end| path.ends_with(end));
        if !is_file {
            return Ok(arg.into());
        }
        let name = paths::file_name(path.as_bytes());
        let source = if name == path { self.find(path)? } else { path.into() };
        self.add(&source, format!("{LIBRARY_DIR}/{name}"))?;
        Ok(format!("{flag}{SYSROOT}/{LIBRARY_DIR}/{name}"))
    }

    /// Adds what `-l` would find, in a dynamic link and in a static one.
    fn add_library(&mut self, name: &str) -> Result<()> {
        if let Some(file) = name.strip_prefix(':') {
            return self.add_found(file);
        }
        let shared = format!("lib{name}.{}", if self.compiler.is_for_windows() { "dll.a" } else { "so" });
        let archive = format!("lib{name}.a");
        let preferred =
            self.search(&[&shared, &archive]).ok_or_else(|| self.missing(&format!("-l{name}")))?;
        if preferred.ends_with(&shared) {
            self.add_found(&shared)?;
        }
        if self.search(&[&archive]).is_some() {
            self.add_found(&archive)?;
        }
        Ok(())
    }

    fn add_found(&mut self, name: &str) -> Result<()> {
        self.add(&self.find(name)?, format!("{LIBRARY_DIR}/{name}"))
    }

    fn add(&mut self, source: &str, path: String) -> Result<()> {
        if path.split('/').any(|part| part == "..") {
            return Err(Error::bad_file(source, "its name has `..`, which would lead out of the sysroot"));
        }
        if self.sources.contains(source) && self.files.contains_key(&path) {
            return Ok(());
        }
        let mut bytes = self.arena.read(source).map_err(Error::io("read", source))?;
        self.sources.insert(source.into());
        if bytes.starts_with(&archive::THIN_MAGIC) {
            return Err(Error::bad_file(source, "a thin archive cannot be moved into a sysroot"));
        }
        let named = self.files_named_in(source, bytes)?;
        for file in named.iter().filter(|file| paths::is_absolute(file.name)) {
            bytes = self.arena.keep(bytes.replace(file.name, paths::file_name(file.name)));
        }
        match self.files.insert(path.clone(), bytes) {
            Some(other) if other == bytes => return Ok(()),
            Some(_) => {
                return Err(Error::bad_file(source, format!("another file is already the sysroot's {path}")));
            }
            None => {}
        }
        for file in named {
            self.add_from_script(source, file)?;
        }
        Ok(())
    }

    /// The files that `source` names, if it is a linker script.
    fn files_named_in(&self, source: &str, bytes: Bytes<'a>) -> Result<Vec<NamedFile<'a>>> {
        let is_binary = bytes.starts_with(&ELFMAG) || bytes.starts_with(&archive::MAGIC);
        if is_binary || self.compiler.is_for_windows() || source.ends_with(".syms") {
            return Ok(Vec::new());
        }
        link::files_named_in(self.arena, self.arena.text(source), bytes)
    }

    fn add_from_script(
        &mut self,
        script: &str,
        NamedFile { name, is_library, line }: NamedFile,
    ) -> Result<()> {
        let name = name
            .to_str()
            .map_err(|_| Error::bad_line(script, line, "a sysroot's files must have UTF-8 names"))?;
        if is_library {
            return self.add_library(name);
        }
        if !paths::is_absolute(name.as_bytes()) {
            return self.add_found(name);
        }
        let in_compilers_sysroot = format!("{}{name}", self.compiler.sysroot.trim_end_matches('/'));
        let source = if sys::is_file(&in_compilers_sysroot) { &in_compilers_sysroot } else { name };
        self.add(source, format!("{LIBRARY_DIR}/{}", paths::file_name(name.as_bytes())))
    }

    fn find(&self, name: &str) -> Result<String> {
        self.search(&[name]).ok_or_else(|| self.missing(name))
    }

    /// The first of `names` in the first of the compiler's folders that has one.
    fn search(&self, names: &[&str]) -> Option<String> {
        for folder in &self.compiler.library_dirs {
            for name in names {
                let path = paths::in_folder(folder, name).to_string();
                if sys::is_file(&path) {
                    return Some(path);
                }
            }
        }
        None
    }

    fn missing(&self, name: &str) -> Error {
        let cause = format!("it is in none of {}", self.compiler.library_dirs.join(", "));
        Error::io("find", name)(std::io::Error::new(ErrorKind::NotFound, cause))
    }
}
