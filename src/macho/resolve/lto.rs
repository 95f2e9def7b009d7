//! Link-time optimisation of LLVM's bitcode, through `--lto-compiler`.
//!
//! Bitcode takes part in resolution like any object. The compiler then hears which of its definitions have won, and
//! which of those other code can see. Its objects take the bitcode's place in the table, and resolution goes on.
//!
//! Only those objects tell which libraries the bitcode asks for, and which functions of the runtime it calls. If the
//! files that join for them share a name with the bitcode, the compiler has heard too little, and runs again.

use index_vec::IndexVec;

use super::loader::Loader;
use super::table::Claim;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, paths};
use crate::base::text::{BStr, BString, Text};
use crate::cli::OutputKind;
use crate::input::InputId;
use crate::lto::{Clang, Compiler, Family, Optimizer, Setup, SymbolResolution, bitcode, libcalls};
use crate::macho::file::{GlobalKind, Header, Object};
use crate::macho::load::Candidate;
use crate::macho::model::symbol::{SymbolFlags, SymbolId};
use crate::macho::options::Config;
use crate::passes::graph::FileId;

/// What compiled code for macOS may use although its bitcode does not, without the leading `_`.
const RUNTIME_NAMES: [&[u8]; 7] = [
    b"__bzero",
    b"__chkstk_darwin",
    b"__cxa_atexit",
    b"__sincos_stret",
    b"__sincosf_stret",
    b"bzero",
    b"memset_pattern16",
];

/// The bitcode's files, and what has become of each of their symbols.
type Verdicts = Vec<(FileId, Vec<SymbolResolution>)>;

pub fn compile(loader: &mut Loader, roots: &[(SymbolId, &str)]) -> Result<()> {
    want_libcalls(loader);
    loader.settle()?;
    let first = &loader.candidates[bitcode_files(loader)[0]].object;
    let config = loader.config;
    let Some(path) = config.common.lto.compiler else {
        let cause =
            "it is LLVM's bitcode; pass --lto-compiler with the path of clang, or compile without -flto";
        return Err(Error::bad_file(first.id, cause));
    };
    let triple = bitcode::triple(first.bytes);
    let Clang { path, options } = Clang::ask(path, "macOS", triple, &config.common.lto, loader.files)?;
    let setup = Setup {
        path: path.as_ref(),
        family: Family::Llvm,
        options: &Vec::from_iter(options.iter().map(BStr::new)),
        output_path: config.output_path(),
        // dyld may replace a weak definition even in a program, so none is taken for final unless it is hidden.
        output_kind: OutputKind::Shared,
        wrapped: &[],
        redefined: &[],
        style: config.common.reports.style,
    };
    let mut verdicts = judge_symbols(loader, roots)?;
    loop {
        let compiled = run_compiler(loader, &setup, &verdicts)?;
        loader.load_needs_of(&compiled)?;
        let latest = judge_symbols(loader, roots)?;
        if latest == verdicts {
            return replace_modules(loader, compiled);
        }
        verdicts = latest;
    }
}

fn bitcode_files(loader: &Loader) -> Vec<FileId> {
    loader.order.iter().copied().filter(|&file| loader.candidates[file].object.is_bitcode).collect()
}

fn may_be_called_by_new_code(name: &[u8]) -> bool {
    name.strip_prefix(b"_").is_some_and(|name| libcalls::is_for_llvm(name) || RUNTIME_NAMES.contains(&name))
}

/// A member of bitcode that the new code may call joins before the compiler runs, which spares a second run.
fn want_libcalls(loader: &mut Loader) {
    for id in loader.table.entries.indices() {
        let name = loader.table.names.texts[id];
        if let Some(member) = loader.table.demands.offer_of(id.index())
            && loader.candidates[member].object.is_bitcode
            && may_be_called_by_new_code(name)
        {
            loader.want_for_linker(name);
        }
    }
}

/// Whether machine code, the linker or dyld uses each name, so that the compiler must keep it as it is.
fn seen_from_outside(loader: &Loader, roots: &[(SymbolId, &str)]) -> IndexVec<SymbolId, bool> {
    let table = &loader.table;
    let mut is_seen = IndexVec::with_capacity(table.entries.len());
    for (entry, &name) in table.entries.iter().zip(&table.names.texts) {
        // A dylib may count on the program's definition. Even one that the link does not see may share a weak one.
        let is_shared = loader.config.offers_exports()
            || entry.flags.intersects(SymbolFlags::IN_A_DYLIB | SymbolFlags::LOOKED_UP | SymbolFlags::WEAK);
        is_seen
            .push((is_shared && loader.config.exports(name, entry.flags)) || may_be_called_by_new_code(name));
    }
    for &file in &loader.order {
        if !loader.candidates[file].object.is_bitcode {
            for global in &loader.globals[file] {
                is_seen[global.id] = true;
            }
        }
    }
    for entry in &table.entries {
        if let Claim::Alias(name) = entry.claim {
            is_seen[name] = true;
        }
    }
    for &(id, _) in roots {
        is_seen[id] = true;
    }
    is_seen
}

fn judge_symbols(loader: &Loader, roots: &[(SymbolId, &str)]) -> Result<Verdicts> {
    let Loader { config, table, .. } = loader;
    // A second definition would make LLVM fail in its own words, or be lost without a trace.
    if let Some(&(id, file)) = table.duplicates.first()
        && !config.symbols.allow_dead_duplicates
    {
        let files = [table.entries[id].file, file].map(|file| loader.candidates[file].object.id);
        return Err(Error::duplicate(config.spell(table.names.texts[id]), files));
    }
    let is_seen = seen_from_outside(loader, roots);
    let mut verdicts = Vec::new();
    for module in bitcode_files(loader) {
        let mut resolutions = Vec::new();
        for global in &loader.globals[module] {
            let entry = table.entries[global.id];
            resolutions.push(if global.kind == GlobalKind::Undefined {
                SymbolResolution::Undefined
            } else if (entry.file, entry.index) != (module, global.index) {
                SymbolResolution::LosesToMachineCode
            } else if is_seen[global.id] {
                SymbolResolution::Prevails
            } else {
                SymbolResolution::PrevailsUnseen
            });
        }
        verdicts.push((module, resolutions));
    }
    Ok(verdicts)
}

/// The compiler must not look into these, since dyld may choose another image's.
fn interposable_names<'a>(loader: &Loader<'_, 'a>) -> Vec<Text<'a>> {
    let mut names = Vec::new();
    if loader.config.is_interposable() {
        for (entry, &name) in loader.table.entries.iter().zip(&loader.table.names.texts) {
            let is_strong = entry.claim == Claim::Object && !entry.flags.contains(SymbolFlags::WEAK);
            if is_strong && loader.config.exports(name, entry.flags) {
                names.push(name);
            }
        }
    }
    names
}

fn run_compiler<'a>(
    loader: &Loader<'_, 'a>,
    setup: &Setup,
    verdicts: &Verdicts,
) -> Result<Vec<Candidate<'a>>> {
    let arena = loader.files.arena;
    let setup = Setup { redefined: &interposable_names(loader), ..*setup };
    let compiler = Compiler::start(&setup, &loader.config.common.lto.compiler_flags)?;
    for (module, resolutions) in verdicts {
        let object = &loader.candidates[*module].object;
        let claim =
            compiler.offer(object.id.to_string(), object.id.path, 0, object.bytes)?.expect("it is bitcode");
        compiler.admit(&claim, resolutions.clone());
    }
    let mut compiled = Vec::new();
    for (number, path) in compiler.compile()?.files.iter().enumerate() {
        let bytes = arena
            .read(paths::as_path(path))
            .map_err(Error::io("read", "an object that the compiler made"))?;
        // The compiler's files have random names, so they go by numbers.
        let id = InputId { path: arena.text(format!("<lto.{number}>")), member: None };
        let header = Header::parse(bytes).map_err(|cause| Error::bad_file(id, cause))?;
        let mut own_path = None;
        if let Some(path) = loader.config.debug.lto_object_path {
            own_path = Some(arena.text(kept_path(loader.config, path, number)?));
        }
        compiled.push(Candidate {
            object: Object::parse(id, bytes, &header)?,
            own_path,
            is_compiled: true,
            ..Candidate::default()
        });
    }
    Ok(compiled)
}

fn replace_modules<'a>(loader: &mut Loader<'_, 'a>, compiled: Vec<Candidate<'a>>) -> Result<()> {
    let modules = bitcode_files(loader);
    // The compiler knows neither of the copies in machine code nor of `-hidden-l`, so visibility stays as it was settled.
    // So does weakness, which it gives to each interposable definition.
    let kept = SymbolFlags::HIDDEN | SymbolFlags::AUTO_HIDDEN | SymbolFlags::WEAK;
    let mut settled = Vec::new();
    for &module in &modules {
        for global in std::mem::take(&mut loader.globals[module]) {
            let entry = &mut loader.table.entries[global.id];
            if entry.file == module && matches!(entry.claim, Claim::Object | Claim::Common) {
                entry.claim = Claim::None;
                settled.push((global.id, entry.flags & kept));
            }
        }
    }
    loader.add_compiled(compiled)?;
    for (id, flags) in settled {
        let entry = &mut loader.table.entries[id];
        entry.flags = (entry.flags - kept) | flags;
    }
    loader.settle()?;
    match bitcode_files(loader).get(modules.len()) {
        Some(&late) => Err(Error::bad_file(
            loader.candidates[late].object.id,
            "it is bitcode, and is needed only after LTO has run; name its library on the command line, or its symbol with -u",
        )),
        None => Ok(()),
    }
}

/// As in lld, the flag names a folder unless a file is there, such as the one that Clang makes for full LTO.
/// The links of a universal build share that folder, so the names have the processor.
fn kept_path(config: &Config, path: Text, number: usize) -> Result<BString> {
    if !sys::is_file(paths::as_path(path)) {
        let name = format!("{number}.{}.lto.o", config.cpu.info().name);
        return Ok(paths::in_folder(paths::without_final_separators(path), name));
    }
    if number > 0 {
        return Err(Error::bad_file(
            path,
            "-object_path_lto needs a folder, since LTO has made several objects",
        ));
    }
    Ok(path.into())
}
