//! Decides which files are linked, and what each name means.
//!
//! Loading and resolution take turns, since an object's directives name further libraries, symbols and exports.

mod aliases;
mod auto_export;
mod bind;
mod exports;
mod loader;
mod lto;
mod roots;
mod table;
mod wrap;

use tracing::info_span;

use super::options::{self, Config, def_file};
use super::program::{Program, reserved};
use super::symbol::{Definition, SymbolId};
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::FileId;
use loader::Loader;
use roots::Roots;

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
    for warning in
        loader.config.common.warnings[known_warnings..].iter().chain(&loader.requests.search.warnings)
    {
        reporter.warn(warning);
    }
    let Loader { table, files, imports, resources, extractions, .. } = loader;
    let mut program =
        Program { definers, imports, resources, extractions, ..Program::new(arena, config, files) };
    info_span!("sections").in_scope(|| program.build_sections())?;
    let _span = info_span!("symbols").entered();
    let aliases = bind::bind(&mut program, table, &roots, reporter)?;
    exports::gather(&mut program, &roots, &aliases, input_files, reporter)?;
    Ok(program)
}

/// No archive is searched for these.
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
        } else if !roots.want_implied(loader)? && !loader.has_work() {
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
