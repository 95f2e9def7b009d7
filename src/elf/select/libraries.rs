//! The libraries that `DT_NEEDED` names.

use object::elf;

use crate::base::par::Set;
use crate::base::sys::{Bytes, paths};
use crate::base::text::BStr;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::program::Program;
use crate::elf::scan::{Need, Needs};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::FileId;

/// An `--as-needed` library is needed for a live reference that is not weak. It is also needed if a
/// needed library uses it and the loader would not bring it in otherwise.
pub fn needed_libraries(program: &Program, needs: &Needs) -> Set<FileId> {
    let mut needed = Set::default();
    for (id, file) in program.files.iter_enumerated() {
        if file.is_library() && !file.input.state.as_needed {
            needed.insert(id);
        }
    }
    for &id in &needs.results.symbols_with_needs {
        // The output can ask for a version only of a library that it needs.
        let insists = needs.of(id).contains(Need::REQUIRED)
            || program.symbols[id].has_any(SymbolFlags::VERSION_IS_SPELLED);
        if insists && let Some(library) = provider(program, id) {
            needed.insert(library);
        }
    }
    add_used_by_libraries(program, &mut needed);
    add_needed_if_loaded(program, &mut needed);
    needed.sort();
    needed
}

/// The library that defines a symbol, if one does.
fn provider(program: &Program, id: SymbolId) -> Option<FileId> {
    if program.symbols[id].has_any(SymbolFlags::SHARED) { Some(program.file_of(id)) } else { None }
}

/// Adds the libraries that a needed library uses, but that none names in its own `DT_NEEDED`.
fn add_used_by_libraries(program: &Program, needed: &mut Set<FileId>) {
    let mut next = 0;
    while let Some(&user) = needed.get_index(next) {
        next += 1;
        let file = &program.files[user];
        let is_unversioned =
            |index| file.library.as_ref().is_some_and(|library| !library.asks_for_version(index));
        for index in file.globals() {
            if file.symbol_place(index) == SymbolPlace::Undefined
                && file.symbols[index].st_bind() != elf::STB_WEAK
                && is_unversioned(index)
                && let Some(used) = provider(program, program.symbols.of(user)[index].definition)
                && !needed.contains(&used)
                && !is_dependency(&program.files, needed, used)
            {
                needed.insert(used);
            }
        }
    }
}

/// `--need-if-loaded`. A process gets the first copy of a library that the loader finds, and a prebuilt
/// library's search ends at the machine's. The output's own needs come first, and its run paths lead to the
/// copy that it was linked with.
fn add_needed_if_loaded(program: &Program, needed: &mut Set<FileId>) {
    let options = &program.config.dynamic;
    let in_runfiles = options.runfiles_libraries.iter().map(|path| paths::file_name(path));
    let names: Vec<&BStr> = options.needed_if_loaded.iter().copied().chain(in_runfiles).collect();
    if names.is_empty() {
        return;
    }
    // A plugin may load any of them.
    let opens_plugins =
        program.find("dlopen").is_some_and(|id| program.symbols[id].has_any(SymbolFlags::IN_OBJECT));
    for (id, file) in program.files.iter_enumerated() {
        if let Some(library) = &file.library
            && names.contains(&BStr::new(library.name))
            && (opens_plugins || is_dependency(&program.files, needed, id))
        {
            needed.insert(id);
        }
    }
}

/// Whether one of `libraries` names `candidate` in its own `DT_NEEDED`.
fn is_dependency(files: &FileList, libraries: &Set<FileId>, candidate: FileId) -> bool {
    let library = |id: FileId| files[id].library.as_deref();
    let name: Bytes = library(candidate).map_or(b"", |library| library.name);
    libraries.iter().filter_map(|&id| library(id)).any(|library| library.needed.contains(&name))
}
