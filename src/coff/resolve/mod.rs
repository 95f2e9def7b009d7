//! Decides which files are linked, and what each name means.
//!
//! Loading and resolution take turns, since an object's directives name further libraries, symbols and exports.

mod auto_export;
mod bind;
mod exports;
mod loader;
mod roots;
mod table;

use tracing::info_span;

use super::options::{self, Config, def_file};
use super::program::{Program, reserved};
use super::symbol::Definition;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::text::{self, join};
use crate::cli::microsoft;
use crate::input::Files;
use loader::Loader;
use roots::Roots;

pub fn resolve<'j, 'a>(
    config: &'j mut Config<'a>,
    input_files: &mut Files<'a>,
    reporter: &Reporter,
) -> Result<Program<'j>> {
    let known_warnings = config.warnings.len();
    read_def_file(config, input_files)?;
    let arena = input_files.arena;
    let mut loader = Loader::new(config, input_files);
    for name in reserved::all(loader.config.is_mingw()) {
        let id = loader.table.intern(name.into());
        loader.table.define(id, Definition::Reserved(id));
    }
    for &name in &loader.config.symbols.wrapped {
        let [plain, wrapper, real] =
            ["", "__wrap_", "__real_"].map(|prefix| loader.table.intern(arena.text(join!(prefix, name))));
        loader.renamed.extend([(plain, wrapper), (real, plain)]);
    }
    let roots = info_span!("load").in_scope(|| load(&mut loader))?;
    for warning in loader.config.warnings[known_warnings..].iter().chain(&loader.search.warnings) {
        reporter.warn(warning);
    }
    let Loader { table, files, imports, resources, extractions, .. } = loader;
    let mut program = Program { imports, resources, extractions, ..Program::new(arena, config, files) };
    info_span!("sections").in_scope(|| program.build_sections())?;
    let _span = info_span!("symbols").entered();
    bind::bind(&mut program, table, &roots, reporter)?;
    program.exports = exports::gather(&program, &roots, reporter)?;
    Ok(program)
}

fn read_def_file<'a>(config: &mut Config<'a>, input_files: &mut Files<'a>) -> Result<()> {
    let Some(path) = config.inputs.def_file else { return Ok(()) };
    let arena = input_files.arena;
    let text = microsoft::decode(path, input_files.read(path, "/def")?)?;
    def_file::apply(config, path, arena.text(text.into_owned()))?;
    let extension = if config.image.is_dll { ".dll" } else { ".exe" };
    let image_name = config.exports.image_name.map(|name| text::file_name(name));
    config.exports.image_name =
        image_name.map(|name| if name.contains(&b'.') { name } else { arena.text(join!(name, extension)) });
    let default_name = options::default_output_name(config).map(|name| arena.text(name));
    config.output_path = config.output_path.or(config.exports.image_name).or(default_name);
    Ok(())
}

fn load<'a>(loader: &mut Loader<'_, 'a>) -> Result<Roots> {
    let mut roots = Roots::default();
    loader.request_command_line()?;
    loop {
        while loader.has_work() {
            loader.load_wave()?;
            roots.want_named(loader);
        }
        if !roots.want_implied(loader)? && !loader.has_work() {
            return Ok(roots);
        }
    }
}
