//! Finds what the shared libraries of a program need, and the loader would not find.

use std::sync::LazyLock;

use object::elf;

use super::place;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, KeyId, Map, Set};
use crate::base::reporter::Reporter;
use crate::base::sys::Bytes;
use crate::elf::file::{FileList, Library, SymbolPlace};
use crate::elf::program::Program;
use crate::elf::resolve::Resolution;
use crate::elf::symbol::{SymbolFlags, SymbolId, Symbols};
use crate::passes::graph::FileId;

/// The libraries that define each name, with the index of the symbol.
type Definitions<'a> = Map<KeyId, Vec<(&'a Library<'a>, usize)>>;

/// A library's reference that nothing defines.
#[derive(Clone, Copy)]
struct Unmet<'a> {
    library: FileId,
    symbol: SymbolId,
    version: Option<Bytes<'a>>,
}

/// `needed` are the libraries that `DT_NEEDED` names. One that `--as-needed` drops can lack what it likes.
pub fn check_undefined(program: &Program, needed: &Set<FileId>, reporter: &Reporter) -> Result<()> {
    let config = program.config;
    if config.symbols.allow_library_undefined.unwrap_or(config.kind.is_shared()) {
        return Ok(());
    }
    // The loader searches all of them for each symbol, so none can be judged unless all are in the link.
    let Some(loaded) = with_dependencies(&program.files, needed) else { return Ok(()) };
    let definitions: LazyLock<Definitions, _> =
        LazyLock::new(|| definitions_of(&program.files, &program.resolution, &loaded));
    let unmet = par::map(&loaded, |&id| {
        let file = &program.files[id];
        let mut unmet = Vec::new();
        let Some(library) = &file.library else { return unmet };
        for (index, key_id) in file.globals().zip(&program.resolution.names.by_file[id].key_ids) {
            if file.symbol_place(index) != SymbolPlace::Undefined
                || file.symbols[index].st_bind() == elf::STB_WEAK
            {
                continue;
            }
            let definition = program.symbols.of(id)[index].definition;
            // As in other linkers, an object's weak reference lets the name stay undefined.
            let flags = program.symbols[definition].flags;
            if flags.contains(SymbolFlags::UNDEFINED | SymbolFlags::IN_OBJECT)
                && !flags.contains(SymbolFlags::REQUIRED)
            {
                continue;
            }
            let version = library.version(index);
            let meets = |&(other, index): &(&Library, usize)| other.meets(index, version);
            let is_met = surely_meets(&program.files, &program.symbols, definition, version)
                || definitions.get(key_id).is_some_and(|all| all.iter().any(meets))
                || version.is_some_and(|version| exports_version(program, file.symbol_name(index), version));
            if !is_met {
                unmet.push(Unmet { library: id, symbol: definition, version });
            }
        }
        unmet
    });
    let unmet = unmet.concat();
    if !config.symbols.undefined_is_warning {
        return config.common.reports.style.fail_on(&unmet, |reference| describe(program, reference));
    }
    for reference in &unmet {
        reporter.warn(describe(program, reference));
    }
    Ok(())
}

fn describe(program: &Program, unmet: &Unmet) -> Error {
    let mut symbol = program.spell(unmet.symbol);
    if let Some(version) = unmet.version {
        symbol += &format!("@{}", version.escape_ascii());
    }
    let hint = if program.symbols[unmet.symbol].has_any(SymbolFlags::LOCALIZED) {
        let definer = &program.files[program.file_of(unmet.symbol)];
        format!("{} defines it, but does not export it", definer.input.id)
    } else {
        "--allow-shlib-undefined leaves it to the loader".into()
    };
    let references = vec![place::of_file(&program.files, unmet.library)];
    Error::Undefined { symbol, references, more: 0, hint }
}

/// The libraries that the loader will open. `None` if one of them is not in the link.
fn with_dependencies(files: &FileList, needed: &Set<FileId>) -> Option<Vec<FileId>> {
    let mut by_name: Map<Bytes, FileId> = Map::default();
    for (id, file) in files.iter_enumerated() {
        if let Some(library) = &file.library {
            by_name.entry(library.name).or_insert(id);
        }
    }
    let mut loaded = needed.clone();
    let mut next = 0;
    while let Some(&id) = loaded.get_index(next) {
        next += 1;
        for name in &files[id].library.as_ref()?.needed {
            loaded.insert(*by_name.get(name)?);
        }
    }
    loaded.sort();
    Some(loaded.into_iter().collect())
}

/// Whether the definition that won the name will do, which nearly always spares a search of all libraries.
fn surely_meets(files: &FileList, symbols: &Symbols, definition: SymbolId, version: Option<Bytes>) -> bool {
    if symbols[definition].has_any(SymbolFlags::UNDEFINED | SymbolFlags::LOCALIZED) {
        return false;
    }
    let (file, index) = symbols.spans.locate(definition);
    files[file].library.as_ref().is_none_or(|library| library.meets(index, version))
}

fn exports_version(program: &Program, name: Bytes, version: Bytes) -> bool {
    let definition = program.find([name, b"@", version].concat());
    definition.is_some_and(|id| program.symbols[id].has_any(SymbolFlags::EXPORTED))
}

/// The definitions in the `loaded` libraries, but only of the names that one of them uses.
fn definitions_of<'a>(
    files: &'a FileList<'a>,
    resolution: &'a Resolution<'a>,
    loaded: &[FileId],
) -> Definitions<'a> {
    let names = &resolution.names;
    let mut definitions = Definitions::default();
    for &id in loaded {
        let file = &files[id];
        for (index, &key_id) in file.globals().zip(&names.by_file[id].key_ids) {
            if file.symbol_place(index) == SymbolPlace::Undefined {
                definitions.entry(key_id).or_default();
            }
        }
    }
    for &id in loaded {
        let file = &files[id];
        for (index, key_id) in file.globals().zip(&names.by_file[id].key_ids) {
            if file.symbol_place(index) != SymbolPlace::Undefined
                && let Some(all) = definitions.get_mut(key_id)
                && let Some(library) = &file.library
            {
                all.push((library, index));
            }
        }
    }
    definitions
}
