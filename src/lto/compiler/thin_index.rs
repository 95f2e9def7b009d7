//! `--thinlto-index-only`: for a distributed ThinLTO, such as Bazel's, the link stops after the analysis.
//!
//! It leaves an index for each module, and a list of the modules that this one imports from. The build system compiles
//! each with those, and links the results.

use std::path::{Component, Path};

use super::scratch::{Module, Scratch};
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::paths::as_path;
use crate::base::sys::{self, Mode, Transaction};
use crate::base::text::{BStr, BString, ByteSlice, join};

#[derive(Default)]
pub struct ThinIndex<'a> {
    /// Where to list the linked modules. It may be empty.
    list_path: Option<&'a [u8]>,
    has_imports_files: bool,
    /// Each of these two pairs has a part of a path, and what replaces it.
    prefixes: (&'a [u8], &'a [u8]),
    suffixes: (&'a [u8], &'a [u8]),
    /// For the object of the modules that are not thin.
    object_path: Option<&'a [u8]>,
}

impl<'a> ThinIndex<'a> {
    /// Takes note of `option` if it is about the index, and gives whether it is.
    pub fn take(&mut self, option: &'a BStr) -> bool {
        let (name, value) = option.split_once_str("=").unwrap_or((option, b""));
        let pair = value.split_once_str(";").unwrap_or((value, b""));
        match name {
            b"thinlto-index-only" => self.list_path = Some(value),
            b"thinlto-emit-imports-files" => self.has_imports_files = true,
            b"thinlto-prefix-replace" => self.prefixes = pair,
            b"thinlto-object-suffix-replace" => self.suffixes = pair,
            b"obj-path" => self.object_path = Some(value),
            _ => return false,
        }
        true
    }

    pub fn is_wanted(&self) -> bool {
        self.list_path.is_some()
    }

    pub fn arguments(&self) -> Result<Vec<BString>> {
        if self.is_wanted() {
            Ok(vec!["-thinlto-distributed-indexes".into(), "-thinlto-emit-imports".into()])
        } else if self.object_path.is_some() || self.has_imports_files {
            let flags = "--lto-obj-path and --thinlto-emit-imports-files";
            Err(Error::Usage(format!("with --lto-compiler, {flags} need --thinlto-index-only")))
        } else {
            Ok(Vec::new())
        }
    }

    /// The path by which indices name a module, and so that of its copy.
    pub fn module_path(&self, module: &Module) -> Result<BString> {
        let stays_inside = |path: &&BString| {
            as_path(path).components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
        };
        let path = module.path.as_ref().filter(stays_inside).ok_or_else(|| {
            let cause = "--thinlto-index-only needs each module as a file under the working directory, by a relative path";
            Error::bad_file(&module.name, cause)
        })?;
        let (old_suffix, new_suffix) = self.suffixes;
        match path.strip_suffix(old_suffix) {
            Some(stem) => Ok(join!(stem, new_suffix)),
            None => Ok(path.clone()),
        }
    }

    /// A module that is not linked or not thin gets empty files, since a build system expects them all.
    pub fn publish(&self, scratch: &Scratch, modules: &[Module], object: Option<&BString>) -> Result<()> {
        let mut transaction = Transaction::default();
        let mut list = Vec::new();
        let (old_prefix, new_prefix) = self.prefixes;
        let mut suffixes = vec![".thinlto.bc"];
        if self.has_imports_files {
            suffixes.push(".imports");
        }
        for module in modules {
            let path = self.module_path(module)?;
            let published = match path.strip_prefix(old_prefix) {
                Some(rest) => join!(new_prefix, rest),
                None => path.clone(),
            };
            let is_thin = sys::is_file(scratch.path(&join!(path, ".thinlto.bc")));
            for suffix in &suffixes {
                let destination = join!(published, suffix);
                if is_thin {
                    copy(&mut transaction, &scratch.path(&join!(path, suffix)), &destination)?;
                } else {
                    write(&mut transaction, &destination, b"")?;
                }
            }
            if is_thin {
                list.extend(join!(published, "\n").iter());
            }
        }
        if let Some(path) = self.object_path {
            match object {
                Some(object) => copy(&mut transaction, as_path(object), path)?,
                None => write(&mut transaction, path, b"")?,
            }
        }
        if let Some(path) = self.list_path.filter(|path| !path.is_empty()) {
            write(&mut transaction, path, &list)?;
        }
        transaction.commit()
    }
}

fn copy(transaction: &mut Transaction, from: &Path, to: &[u8]) -> Result<()> {
    let contents = sys::read(from).map_err(Error::io("read", from.shown()))?;
    write(transaction, to, &contents)
}

fn write(transaction: &mut Transaction, path: &[u8], bytes: &[u8]) -> Result<()> {
    let path = as_path(path);
    if let Some(folder) = path.parent() {
        transaction.create_folder(folder)?;
    }
    transaction.write(path, bytes, Mode::Data)
}
