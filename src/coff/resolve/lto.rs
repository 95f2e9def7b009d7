//! Link-time optimisation of LLVM's bitcode, through `--lto-compiler`.
//!
//! Bitcode takes part in resolution like any object. The compiler then hears which of its definitions have won, and
//! which of those other code can see. Its objects take the bitcode's place in the table, and resolution goes on.

use index_vec::IndexVec;

use super::loader::Loader;
use super::roots::Roots;
use super::table::{Entry, State};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys::paths::as_path;
use crate::base::text::{BStr, ByteSlice};
use crate::cli::OutputKind;
use crate::coff::file::{FileKind, Object};
use crate::coff::load::Member;
use crate::coff::program::reserved;
use crate::coff::section::Rank;
use crate::coff::symbol::SymbolId;
use crate::input::InputId;
use crate::lto::{Clang, Compiler, Family, Optimizer, Setup, Symbol, SymbolKind, SymbolResolution, libcalls};
use crate::passes::graph::FileId;

/// What compiled code for Windows may use although its bitcode does not.
const RUNTIME_NAMES: [&str; 9] = [
    "___chkstk_ms",
    "__chkstk",
    "__guard_check_icall_fptr",
    "__guard_dispatch_icall_fptr",
    "__main",
    "__security_check_cookie",
    "__security_cookie",
    "_fltused",
    "_tls_index",
];

/// The linked files of bitcode, in the order of the image.
pub fn bitcode_files(loader: &Loader) -> Vec<FileId> {
    let mut ids = Vec::from_iter(loader.files.indices().filter(|&id| loader.files[id].object.is_bitcode));
    if loader.config.is_mingw() {
        ids.sort_by_key(|&id| loader.files[id].rank);
    }
    ids
}

fn may_be_called_by_new_code(name: &[u8]) -> bool {
    libcalls::is_for_llvm(name) || RUNTIME_NAMES.iter().any(|known| known.as_bytes() == name)
}

/// A member of bitcode cannot join after the compiler has run, so one that the new code may call joins before.
pub fn want_libcalls(loader: &mut Loader) -> Result<()> {
    for id in loader.table.entries.indices() {
        let entry = loader.table.entries[id];
        if let Some(offer) = loader.table.demands.offer_of(id.index())
            && entry.is_missing()
            && may_be_called_by_new_code(loader.table.names.texts[id])
            && let Member::Bytes(_, bytes) = loader.offered_member(offer)?
            && FileKind::of(bytes) == FileKind::Bitcode
        {
            loader.table.want(id, FileId::INTERNAL);
        }
    }
    Ok(())
}

/// Replaces the bitcode by the objects that the compiler makes of it. Gives the module of each definition that has won.
pub fn compile(loader: &mut Loader, roots: &Roots, modules: &[FileId]) -> Result<Map<SymbolId, FileId>> {
    let first = &loader.files[modules[0]];
    let rank = first.rank;
    let Some(path) = loader.config.common.lto.compiler else {
        let cause =
            "it is LLVM's bitcode; pass --lto-compiler with the path of clang, or compile without -flto";
        return Err(Error::bad_file(first.object.id, cause));
    };
    // With MinGW's target, Clang prints what it would tell its plugin. With Microsoft's, it refuses to.
    let target = Some(loader.config.machine.info().mingw_triple);
    let Clang { path, options } =
        Clang::ask(path, "Windows", target, &loader.config.common.lto, loader.input_files)?;
    let is_seen = seen_by_machine_code(loader, roots);

    let config = &*loader.config;
    let setup = Setup {
        path: path.as_ref(),
        family: Family::Llvm,
        options: &Vec::from_iter(options.iter().map(BStr::new)),
        output_path: config.output_path(),
        output_kind: if config.image.is_dll { OutputKind::Shared } else { OutputKind::Pie },
        wrapped: &config.symbols.wrapped,
        redefined: &Vec::from_iter(config.symbols.assignments.keys().copied()),
        style: config.common.reports.style,
    };
    let compiler = Compiler::start(&setup, &config.common.lto.compiler_flags)?;
    let definers = offer_modules(&compiler, loader, modules, &is_seen)?;
    let objects = run(&compiler, loader.input_files.arena)?;
    drop(compiler);

    withdraw(loader, modules, &is_seen);
    add_objects(loader, objects, rank)?;
    Ok(definers)
}

/// Tells the compiler what has become of each symbol of the modules. Gives the module of each definition that has won.
fn offer_modules<'c>(
    compiler: &Compiler<'_, 'c>,
    loader: &Loader<'_, 'c>,
    modules: &[FileId],
    is_seen: &IndexVec<SymbolId, bool>,
) -> Result<Map<SymbolId, FileId>> {
    let exports_all = loader.config.exports_all();
    let mut definers = Map::default();
    for &id in modules {
        let file = &loader.files[id];
        let claim = compiler.offer(file.object.id.to_string(), file.object.id.path, 0, file.object.bytes)?;
        let claim = claim.expect("it is bitcode");
        let mut resolutions = Vec::new();
        for ((symbol, &name), index) in claim.symbols.iter().zip(&file.symbol_ids).zip(0..) {
            let resolution = if symbol.kind.is_reference() {
                SymbolResolution::Undefined
            } else if !prevails(&loader.table.entries[name], id, index, symbol) {
                SymbolResolution::LosesToMachineCode
            } else if exports_all || is_seen[name] {
                SymbolResolution::Prevails
            } else {
                SymbolResolution::PrevailsUnseen
            };
            if resolution.prevails() {
                definers.insert(name, id);
            }
            resolutions.push(resolution);
        }
        compiler.admit(&claim, resolutions);
    }
    Ok(definers)
}

/// The compiler's objects are temporary files with random names. So they are not recorded, and go by numbers.
fn run<'a>(compiler: &Compiler, arena: &'a Arena) -> Result<Vec<Object<'a>>> {
    let mut objects = Vec::new();
    for (number, path) in compiler.compile()?.files.iter().enumerate() {
        let bytes =
            arena.read(as_path(path)).map_err(Error::io("read", "an object that the compiler made"))?;
        let id = InputId { path: arena.text(format!("<lto.{number}>")), member: None };
        objects.push(Object::parse(id, bytes)?);
    }
    Ok(objects)
}

/// The objects are one result, so their order decides nothing that was settled among the modules.
fn add_objects<'a>(loader: &mut Loader<'_, 'a>, objects: Vec<Object<'a>>, rank: Rank) -> Result<()> {
    let known_includes = loader.config.symbols.includes.len();
    for object in objects {
        loader.add_compiled(object, rank)?;
    }
    // An object may have used a name before a later one brought its weak definition back.
    let table = &mut loader.table;
    table.due.retain(|due| table.entries[due.symbol].is_missing());
    // LLVM writes an `/include` for all that is marked as used, even in a COMDAT that it has dropped.
    for include in &mut loader.config.symbols.includes[known_includes..] {
        include.is_required = false;
    }
    Ok(())
}

/// Whether each name is used by an object or by the linker, so that the compiler must keep it as it is.
fn seen_by_machine_code(loader: &Loader, roots: &Roots) -> IndexVec<SymbolId, bool> {
    let names = &loader.table.names;
    let symbols = &loader.config.symbols;
    let mut is_seen: IndexVec<SymbolId, bool> =
        names.texts.iter().map(|name| may_be_called_by_new_code(name)).collect();
    for file in loader.files.iter().filter(|file| !file.object.is_bitcode) {
        for &id in &file.symbol_ids {
            is_seen[id] = true;
        }
    }
    for id in roots.symbols().chain(loader.wraps.symbols()) {
        is_seen[id] = true;
    }
    let for_the_loader = [
        reserved::LOAD_CONFIG,
        reserved::TLS_DIRECTORY,
        reserved::DELAY_LOAD_HELPER,
        reserved::PSEUDO_RELOCATOR,
    ];
    let mut seen_names = Vec::from(for_the_loader.map(BStr::new));
    seen_names.extend(symbols.alternate_names.values());
    seen_names.extend(symbols.assignments.values().filter_map(|value| value.base));
    for (id, name) in names.texts.iter_enumerated() {
        // LLVM does not know that a `dllimport` uses `__imp_NAME`. And if `NAME` is defined here, the linker makes that
        // slot from it.
        if let Some(plain) = name.strip_prefix(b"__imp_")
            && loader.table.wanted_by(id).is_some()
        {
            seen_names.extend([*name, plain.as_bstr()]);
        }
    }
    for id in seen_names.into_iter().filter_map(|name| names.find(name)) {
        is_seen[id] = true;
    }
    is_seen
}

fn prevails(entry: &Entry, module: FileId, index: u32, symbol: &Symbol) -> bool {
    match entry.state {
        State::InSection { file, offset, .. } => (file, offset) == (module, index),
        State::Common { file, .. } => file == module && symbol.kind == SymbolKind::Common,
        State::Undefined => entry.weak_default.is_some_and(|weak| (weak.file, weak.index) == (module, index)),
        State::Absolute { .. } | State::Known(_) => false,
    }
}

/// Takes the bitcode's definitions and references out of the table.
fn withdraw(loader: &mut Loader, modules: &[FileId], is_seen: &IndexVec<SymbolId, bool>) {
    for &module in modules {
        for id in std::mem::take(&mut loader.files[module].symbol_ids) {
            let entry = &mut loader.table.entries[id];
            if let State::InSection { file, .. } | State::Common { file, .. } = entry.state
                && file == module
            {
                entry.state = State::Undefined;
            }
            if entry.weak_default.is_some_and(|weak| weak.file == module) {
                entry.weak_default = None;
            }
            // An undefined name is no error if the code that used it is optimised away.
            if !is_seen[id] {
                loader.table.demands.forget_want(id.index());
            }
        }
    }
}
