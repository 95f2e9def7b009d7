//! The PDB: the file from which a Windows debugger learns a program's types, symbols and lines.
//!
//! It is a set of streams. TPI has the types of all objects, each once, and IPI has the ids. Each object is a *module*,
//! with a stream of its own symbols and lines. DBI lists the modules, and says which of them each address belongs to.
//! One more stream has the *globals*, which a debugger looks up by name, and the *publics*: the mangled names of the
//! symbol table. LLVM's "The PDB File Format" describes them.

mod dbi;
mod hash_table;
mod image_tables;
mod info;
mod module;
mod module_symbols;
pub mod streams;
mod string_table;
mod symbol_index;
mod type_merge;
mod type_server;
mod type_source;
mod type_stream;

use tracing::{debug, info_span};

use super::linked::Linked;
use super::msf::{self, Msf};
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::FileId;
use image_tables::ImageTable;
use info::EmbeddedFiles;
use module::Module;
use string_table::StringTable;
use type_source::Losses;
use type_stream::TypeStream;

pub use info::identity;
pub use string_table::SIGNATURE as STRING_TABLE_SIGNATURE;

/// Streams have 16-bit numbers. This leaves room for those that are no module's.
const MOST_MODULES: usize = 65_000;
/// link.exe's number for the warning that an object's types cannot be found.
const MISSING_TYPES: u64 = 4099;

/// All but the GUID, which depends on the image too.
pub fn build(linked: &Linked, input_files: &mut Files, reporter: &Reporter) -> Result<Msf> {
    let program = &linked.program;
    let options = &program.config.debug;
    if program.files.len() > MOST_MODULES {
        let cause =
            format!("a PDB can describe {MOST_MODULES} objects, and this link has {}", program.files.len());
        return Err(Error::Unlinkable(cause));
    }
    let embedded = EmbeddedFiles::read(options, input_files)?;
    let span = info_span!("types").entered();
    let mut sources = type_source::read(program)?;
    let servers = type_server::add(program, &mut sources, input_files)?;
    let types = type_merge::merge(sources);
    for (path, map) in servers.iter().zip(&types.maps[program.files.len()..]) {
        warn(linked, path, &map.losses, reporter);
    }
    drop(span);

    let span = info_span!("modules").entered();
    let mappings = program.arena.mappings();
    let size = |&id: &FileId| program.files[id].object.bytes.len();
    let built = par::map_largest_first(program.files.indices(), size, |id| {
        Module::build(linked, &mappings, id, &types)
    });
    let mut modules = built.into_iter().collect::<Result<Vec<_>>>()?;
    let mut names = StringTable::default();
    for module in &mut modules {
        module.enter_strings(&mut names, options.pdb_source_path);
    }
    for ((file, map), module) in program.files.iter().zip(&types.maps).zip(&modules) {
        warn(linked, file.object.id, &map.losses, reporter);
        warn(linked, file.object.id, &module.losses, reporter);
    }
    drop(span);
    debug!(target: "stats", types = types.tpi.count(), ids = types.ipi.count());

    let tables = image_tables::build(linked);
    assemble(
        linked,
        Contents { modules, names, tpi: types.tpi, ipi: types.ipi, tables, embedded, is_stripped: false },
    )
}

/// A PDB that may be given to anyone: it has the publics and the objects' names, but no types, lines or variables.
pub fn build_stripped(linked: &Linked) -> Result<Msf> {
    let modules = linked.program.files.iter().map(|_| Module::default()).collect();
    assemble(linked, Contents { modules, is_stripped: true, ..Contents::default() })
}

#[derive(Default)]
struct Contents<'a> {
    modules: Vec<Module>,
    names: StringTable,
    tpi: TypeStream,
    ipi: TypeStream,
    tables: Vec<ImageTable>,
    embedded: EmbeddedFiles<'a>,
    is_stripped: bool,
}

fn assemble(linked: &Linked, contents: Contents) -> Result<Msf> {
    let _span = info_span!("indexes").entered();
    let Contents { modules, names, tpi, ipi, tables, embedded, is_stripped } = contents;
    let (index, dbi) = par::join(
        || symbol_index::build(linked, &modules),
        || dbi::build(linked, &modules, &names, &tables, is_stripped),
    );
    let mut streams = vec![Vec::new(); streams::FIRST_MODULE];
    [streams[streams::TPI], streams[streams::TPI_HASHES]] = tpi.finish(streams::TPI_HASHES);
    [streams[streams::IPI], streams[streams::IPI_HASHES]] = ipi.finish(streams::IPI_HASHES);
    streams[streams::DBI] = dbi;
    streams[streams::SECTION_HEADERS] = vec![dbi::section_headers(linked)];
    streams[streams::GLOBALS] = index.globals;
    streams[streams::PUBLICS] = index.publics;
    streams[streams::SYMBOL_RECORDS] = index.records;
    streams.extend(modules.into_iter().filter(Module::has_stream).map(Module::into_stream));
    streams.extend(tables.into_iter().map(|table| vec![table.bytes]));
    info::add_named_streams(&mut streams, names, embedded)?;
    Msf::new(linked.program.config.debug.pdb_page_size.unwrap_or(msf::PAGE_SIZES[0]), streams)
}

fn warn(linked: &Linked, object: impl std::fmt::Display, losses: &Losses, reporter: &Reporter) {
    if let Some(cause) = &losses.all_types {
        let message = format_args!("{object}: the PDB lacks its types, since {cause}");
        linked.program.config.warn(reporter, MISSING_TYPES, message);
    }
    if let Some(first) = &losses.first_record {
        reporter.warn(format_args!(
            "{object}: the PDB leaves out CodeView that is not understood, such as {first}"
        ));
    }
}
