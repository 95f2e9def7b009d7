//! Symbol resolution: which files are linked, and which definition each name means.
//!
//! All the external symbols of one name become one symbol. [`table`] picks its definition:
//!
//! | Strongest first | Comes from | Two of this kind |
//! |---|---|---|
//! | definition | an ordinary function or variable | are an error |
//! | leader of a COMDAT | an inline function, a template, `/Gy` | are settled by their *selection* |
//! | common symbol | `int x;` in C | share the larger one's space |
//! | import | an import library | the first wins |
//! | alternate name, weak external | `/alternatename`, a `weak` attribute | stand for another symbol, if nothing defines the name |
//!
//! Definitions and leaders are equally strong, and so are common symbols and imports. An archive's member is
//! *extracted* when it defines a name that is wanted and has no definition yet.
//!
//! An object can also carry *directives*: flags that name further libraries, symbols and exports. So loading and
//! resolution take turns, until neither finds more. Then [`bind`] gives each name its final meaning.

mod aliases;
mod auto_export;
mod bind;
mod bindings;
mod exports;
mod loader;
mod lto;
mod roots;
mod table;
mod wrap;

use index_vec::IndexVec;
use tracing::info_span;

use super::options::{self, Config, def_file};
use super::program::{Extraction, LinkedImport, Program, reserved};
use super::section::{self, File};
use super::symbol::{Definition, ImportId, SymbolId};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::base::sys::Bytes;
use crate::input::{Files, InputId};
use crate::passes::graph::FileId;
use bind::{Bound, Unbound};
use bindings::Bindings;
use loader::Loader;
use roots::Roots;
use table::Table;

pub fn resolve<'j, 'a>(
    config: &'j mut Config<'a>,
    input_files: &mut Files<'a>,
    reporter: &Reporter,
) -> Result<Program<'j>> {
    let known_warnings = config.common.warnings.len();
    let arena = input_files.arena;
    def_file::read_all(config, input_files)?;
    if config.common.output_path.is_none() {
        let default_name = options::default_output_name(config).map(|name| arena.text(name));
        config.common.output_path = config.exports.image_name.or(default_name);
    }
    let mut loader = Loader::new(config, input_files);
    define_own_names(&mut loader);
    let mut roots = Roots::default();
    info_span!("load").in_scope(|| {
        loader.request_command_line()?;
        load(&mut loader, &mut roots)
    })?;
    let mut definers = Map::default();
    if loader.files.iter().any(|file| file.object.is_bitcode) {
        definers = info_span!("lto").in_scope(|| optimize(&mut loader, &mut roots))?;
    }
    let new_warnings = &loader.config.common.warnings[known_warnings..];
    for warning in new_warnings.iter().chain(&loader.requests.search.warnings) {
        reporter.warn(warning);
    }
    let Loader { table, files, imports, resources, extractions, .. } = loader;
    let loaded = Loaded { table, files, imports, resources, extractions, roots, definers };
    build_program(arena, config, loaded, input_files, reporter)
}

/// What loading has found.
struct Loaded<'a> {
    table: Table<'a>,
    files: IndexVec<FileId, File<'a>>,
    imports: IndexVec<ImportId, LinkedImport<'a>>,
    resources: Vec<(InputId<'a>, Bytes<'a>)>,
    extractions: Vec<Extraction<'a>>,
    roots: Roots,
    /// The file of bitcode behind each definition that LTO has compiled.
    definers: Map<SymbolId, FileId>,
}

fn build_program<'a>(
    arena: &'a Arena,
    config: &'a Config<'a>,
    loaded: Loaded<'a>,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Program<'a>> {
    let Loaded { table, mut files, imports, resources, extractions, roots, definers } = loaded;
    let file_order = section::file_order(config, &files);
    let sections =
        info_span!("sections").in_scope(|| section::build(arena, config, &mut files, &file_order))?;
    let _span = info_span!("symbols").entered();
    let unbound = Unbound { arena, config, files: &files, sections, definers };
    let Bound { bindings, aliases, missing } = bind::bind(unbound, table, &roots, reporter)?;
    let exports = exports::gather(arena, bindings.lookup(), &roots, &aliases, input_files, reporter)?;
    let Bindings { sections, names, definitions, definers, boundaries, .. } = bindings;
    Ok(Program {
        arena,
        config,
        has_given_export_table: files.iter().any(|file| file.has_export_table),
        files,
        file_order,
        sections,
        names,
        definitions,
        definers,
        imports,
        exports,
        boundaries,
        resources,
        entry: roots.entry,
        subsystem: roots.subsystem.unwrap_or_default(),
        included: roots.included.iter().map(|&(id, _)| id).collect(),
        missing,
        extractions,
    })
}

/// Defines the linker's names and those of `--defsym` first, so that no archive is searched for them.
fn define_own_names(Loader { config, table, .. }: &mut Loader) {
    for name in reserved::all(config) {
        let id = table.intern(name.into());
        table.define(id, Definition::Reserved(id));
    }
    for &name in config.symbols.assignments.keys() {
        let id = table.intern(name);
        table.define(id, Definition::Undefined(id));
    }
    for base in config.symbols.assignments.values().filter_map(|value| value.base) {
        roots::want(table, base);
    }
}

fn load(loader: &mut Loader, roots: &mut Roots) -> Result<()> {
    loop {
        roots.want_named(loader);
        if loader.has_work() {
            loader.load_wave()?;
            continue;
        }
        let must_ask_again = roots.want_implied(loader)?;
        if !must_ask_again && !loader.has_work() {
            return Ok(());
        }
    }
}

fn optimize(loader: &mut Loader, roots: &mut Roots) -> Result<Map<SymbolId, FileId>> {
    lto::want_libcalls(loader)?;
    load(loader, roots)?;
    let modules = lto::bitcode_files(loader);
    let first_new = loader.files.len();
    let definers = lto::compile(loader, roots, &modules)?;
    load(loader, roots)?;
    match loader.files.raw[first_new..].iter().find(|file| file.object.is_bitcode) {
        Some(late) => {
            let cause = "it is bitcode that only the compiled code needs; compile it without -flto";
            Err(Error::bad_file(late.object.id, cause))
        }
        None => Ok(definers),
    }
}
