//! The dylibs of a link, and which of them answers for each export.
//!
//! A dylib may *re-export* others, as libSystem does with some forty. A client imports their names from the umbrella,
//! so that Apple can move them about. The exception is a public library of the system, which the client loads itself.

use std::sync::Arc;

use index_vec::IndexVec;

use super::contents::{self, Contents};
use super::directives::Directives;
use super::dylib::Dylib;
use super::search::Search;
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::sys::paths;
use crate::base::text::{ByteSlice, Text};
use crate::input::Files;
use crate::macho::file::{Export, Interface};
use crate::macho::model::symbol::DylibId;
use crate::macho::options::{Config, InputMode};

/// One of the dylibs that a file describes.
#[derive(Clone)]
struct Described<'a> {
    path: Text<'a>,
    all: Arc<[Interface<'a>]>,
    index: usize,
}

#[derive(Default)]
pub struct Dylibs<'a> {
    pub list: IndexVec<DylibId, Dylib<'a>>,
    /// The names that they take from whichever image has them.
    pub lookups: Vec<Text<'a>>,
    ids: Map<Text<'a>, DylibId>,
    /// The command line's dylibs by their install names, in case another re-exports them.
    at_hand: Map<Text<'a>, Described<'a>>,
    /// The install names of those whose exports are in the link.
    entered: Set<Text<'a>>,
    /// The addresses of the descriptions that the command line has named.
    named: Set<usize>,
}

pub type Exports<'a> = Vec<(DylibId, Vec<Export<'a>>)>;

impl<'a> Dylibs<'a> {
    pub fn offer_as_dependency(&mut self, path: Text<'a>, all: &Arc<[Interface<'a>]>) {
        self.at_hand.entry(all[0].install_name).or_insert(Described { path, all: all.clone(), index: 0 });
    }

    /// Adds the dylib at `path`, and those that it re-exports. Gives their exports.
    pub fn add(
        &mut self,
        search: &Search<'_, 'a>,
        files: &mut Files<'a>,
        path: Text<'a>,
        all: &Arc<[Interface<'a>]>,
        mut mode: InputMode,
    ) -> Result<Exports<'a>> {
        let config = search.config;
        let own_name = config.dyld.install_name;
        if !mode.contains(InputMode::AUTOMATIC) {
            check_client(config, path, &all[0])?;
        } else if own_name == Some(all[0].install_name) {
            // An object that imports its own module asks for the dylib that it is a part of.
            return Ok(Vec::new());
        }
        let short_name = paths::file_name(path).split_str(".").next().unwrap_or_default();
        let is_part = !mode.contains(InputMode::AUTOMATIC)
            && own_name.is_some_and(|name| all[0].umbrella == Some(paths::file_name(name)));
        if is_part || config.inputs.sub_libraries.iter().any(|&name| name == short_name) {
            mode |= InputMode::REEXPORT;
        }
        // dyld loads a dylib by its name, even if it is the one that opens the bundle.
        if !all[0].install_name.is_empty() {
            mode -= InputMode::BUNDLE_LOADER;
        }
        let mut exports = Vec::new();
        let mut directives = Directives::default();
        let mut waiting = vec![(Described { path, all: all.clone(), index: 0 }, None)];
        self.entered.insert(all[0].install_name);
        // Dylibs that depend on each other lead back to an earlier build of the output, which is no input.
        self.entered.extend(own_name);
        while let Some((described, umbrella)) = waiting.pop() {
            let interface = &described.all[described.index];
            let (mut dylib, mut moved) = directives.apply(config.minimum_os, interface, described.path);
            for dylib in moved.iter_mut().map(|(predecessor, _)| predecessor).chain([&mut dylib]) {
                dylib.mode.set(InputMode::UNDER_WEAK, mode.contains(InputMode::WEAK));
            }
            let owner = match umbrella {
                None => self.intern(Dylib { mode, ..dylib }),
                Some(_) if is_public(config, interface) => self.intern(dylib),
                Some(umbrella) => umbrella,
            };
            if umbrella.is_none() && !self.named.insert(all.as_ptr().addr()) {
                break;
            }
            for (predecessor, export) in moved {
                exports
                    .push((self.intern(Dylib { predecessor_of: Some(owner), ..predecessor }), vec![export]));
            }
            exports.push((owner, directives.visible(&interface.exports)));
            self.lookups.extend(&interface.lookups);
            let first_child = waiting.len();
            for &name in &interface.reexports {
                if self.entered.insert(name) {
                    let child = self.find(search, files, &described, name)?;
                    let cause = format_args!(
                        "it re-exports {name}, which cannot be found; add its folder with -L or -F"
                    );
                    waiting.push((child.ok_or_else(|| Error::bad_file(described.path, cause))?, Some(owner)));
                }
            }
            // In a flat namespace, dyld finds a name in whatever else is loaded.
            for &name in &interface.dependencies {
                if config.symbols.is_flat && self.entered.insert(name) {
                    waiting.extend(
                        self.find(search, files, &described, name)?.map(|child| (child, Some(owner))),
                    );
                }
            }
            waiting[first_child..].reverse();
        }
        Ok(exports)
    }

    /// Files that have one install name are one dylib.
    fn intern(&mut self, dylib: Dylib<'a>) -> DylibId {
        let id = *self.ids.entry(dylib.install_name).or_insert_with(|| self.list.push(dylib));
        let mode = &mut self.list[id].mode;
        let is_automatic = mode.contains(InputMode::AUTOMATIC) && dylib.mode.contains(InputMode::AUTOMATIC);
        *mode |= dylib.mode;
        mode.set(InputMode::AUTOMATIC, is_automatic);
        id
    }

    fn find(
        &self,
        search: &Search<'_, 'a>,
        files: &mut Files<'a>,
        client: &Described<'a>,
        install_name: Text<'a>,
    ) -> Result<Option<Described<'a>>> {
        if let Some(index) = client.all.iter().position(|inlined| inlined.install_name == install_name) {
            return Ok(Some(Described { index, ..client.clone() }));
        }
        if let Some(described) = self.at_hand.get(install_name) {
            return Ok(Some(described.clone()));
        }
        let run_paths = &client.all[client.index].run_paths;
        let given = search.config.inputs.dylib_files.get(install_name).copied();
        let Some(path) =
            given.or_else(|| search.find_dependency(install_name, client.path, run_paths, files))
        else {
            return Ok(None);
        };
        let bytes = files.read(path, client.path)?;
        match contents::parse(search.config.cpu, files, path, bytes, false, &mut Vec::new())?.contents {
            Contents::Dylibs(all) => Ok(Some(Described { path, all, index: 0 })),
            _ => Err(Error::bad_file(
                path,
                format_args!("{} needs it, but it is no dylib for this processor", client.path),
            )),
        }
    }
}

fn is_public(config: &Config, interface: &Interface) -> bool {
    if config.inputs.no_implicit_dylibs || !interface.clients.is_empty() {
        return false;
    }
    let name = interface.install_name;
    match name.strip_prefix(b"/System/Library/Frameworks/") {
        Some(rest) => rest.split_str(".").next() == Some(paths::file_name(name).as_bytes()),
        None => paths::folder(name).is_some_and(|folder| folder == "/usr/lib"),
    }
}

/// A part of an umbrella framework lists who else may link against it.
fn check_client(config: &Config, path: Text, interface: &Interface) -> Result<()> {
    let output = paths::file_name(config.dyld.install_name.unwrap_or(config.output_path()));
    let stem = output.strip_prefix(b"lib").unwrap_or(output);
    let stem = &stem[..stem.find_byteset("._").unwrap_or(stem.len())];
    let name = config.inputs.client_name.unwrap_or(stem.into());
    if interface.clients.is_empty() || interface.clients.iter().any(|client| client.starts_with(name)) {
        return Ok(());
    }
    Err(Error::bad_file(
        path,
        format_args!("{name} is not among the clients that may link against it; see -client_name"),
    ))
}
