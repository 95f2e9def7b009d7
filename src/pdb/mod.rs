//! The PDB: the file from which a Windows debugger learns a program's types, symbols and lines.
//!
//! Compilers leave debug info in each object, in the format [`codeview`]. None of it goes into the image. The linker
//! gathers it into a PDB, and gives both files one GUID, by which a debugger knows that they belong together.
//!
//! A PDB is a small file system, [`msf`], whose files are numbered *streams*:
//!
//! | Stream | Holds | Made in |
//! |---|---|---|
//! | info | the GUID, and the numbers of the streams that have names | [`info`] |
//! | TPI | the types of all objects, each once | [`type_merge`], [`type_stream`] |
//! | IPI | the *ids*: records like types, which stand for functions and strings | the same |
//! | one for each *module* | one object's symbols and lines | [`module`] |
//! | DBI | the list of modules, and which of them each address belongs to | [`dbi`] |
//! | globals | a hash table of the functions, variables and typedefs that a user can name | [`symbol_index`] |
//! | publics | the mangled names of the external symbols, by name and by address | the same |
//! | symbol records | the records that those two tables point to | the same |
//! | `/names` | the paths of the source files | [`string_table`] |
//!
//! This folder sees a link only through [`image::Image`]. LLVM's "The PDB File Format" is the source.

pub mod codeview;
mod dbi;
mod hash_table;
pub mod image;
mod image_tables;
mod info;
mod linker_module;
mod losses;
mod module;
mod module_symbols;
mod msf;
mod options;
mod read;
mod streams;
mod string_table;
mod symbol_index;
mod type_merge;
mod type_server;
mod type_source;
mod type_stream;

use tracing::{debug, info_span};

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::FileId;
use image::Image;
use info::EmbeddedFiles;
use losses::Losses;
use module::Module;
use string_table::StringTable;
use type_merge::MergedTypes;
use type_stream::TypeStream;

pub use image_tables::{Fixups, ImageTable, SectionCopy};
pub use info::identity;
pub use msf::Msf;
pub use options::Options;
pub use read::{debug_database, is_pdb};
pub use type_server::ServerSearch;

/// Streams have 16-bit numbers. This leaves room for those that are no module's.
const MOST_MODULES: usize = 65_000;

/// Makes all but the GUID, which depends on the image too: see [`identity`].
pub fn build(
    image: &impl Image,
    options: &Options,
    tables: Vec<ImageTable>,
    servers: ServerSearch,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<Msf> {
    let object_count = image.outline().objects.len();
    if object_count > MOST_MODULES {
        return Err(Error::Unlinkable(format!(
            "a PDB can describe {MOST_MODULES} objects, and this link has {object_count}"
        )));
    }
    let embedded = EmbeddedFiles::read(options, input_files)?;
    let types = info_span!("types").in_scope(|| merge_types(image, servers, input_files, reporter))?;
    let (modules, names) =
        info_span!("modules").in_scope(|| build_modules(image, options, &types, reporter))?;
    debug!(target: "stats", types = types.tpi.count(), ids = types.ipi.count());
    let contents =
        Contents { modules, names, tpi: types.tpi, ipi: types.ipi, tables, embedded, is_stripped: false };
    assemble(image, options, contents)
}

fn merge_types(
    image: &impl Image,
    servers: ServerSearch,
    input_files: &mut Files,
    reporter: &Reporter,
) -> Result<MergedTypes> {
    let outline = image.outline();
    let mut sources = type_source::read(image)?;
    let server_paths = type_server::add(outline, servers, &mut sources, input_files)?;
    let types = type_merge::merge(sources);
    for (path, map) in server_paths.iter().zip(&types.maps[outline.objects.len()..]) {
        warn(image, path, &map.losses, reporter);
    }
    Ok(types)
}

/// Gives the modules, and the table of the strings that they use.
fn build_modules(
    image: &impl Image,
    options: &Options,
    types: &MergedTypes,
    reporter: &Reporter,
) -> Result<(Vec<Module>, StringTable)> {
    let outline = image.outline();
    let mappings = outline.arena.mappings();
    let size = |&id: &FileId| outline.objects[id].bytes.len();
    let built = par::map_largest_first(outline.objects.indices(), size, |id| {
        Module::build(image, &mappings, id, types)
    });
    let mut modules = built.into_iter().collect::<Result<Vec<_>>>()?;
    let mut names = StringTable::default();
    for module in &mut modules {
        module.enter_strings(&mut names, options.source_folder);
    }
    for (index, object) in outline.objects.iter().enumerate() {
        warn(image, object.id, &types.maps[index].losses, reporter);
        warn(image, object.id, &modules[index].losses, reporter);
    }
    Ok((modules, names))
}

/// A PDB that may be given to anyone: it has the publics and the objects' names, but no types, lines or variables.
pub fn build_stripped(image: &impl Image, options: &Options) -> Result<Msf> {
    let modules = image.outline().objects.iter().map(|_| Module::default()).collect();
    assemble(image, options, Contents { modules, is_stripped: true, ..Contents::default() })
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

fn assemble(image: &impl Image, options: &Options, contents: Contents) -> Result<Msf> {
    let _span = info_span!("indexes").entered();
    let Contents { modules, names, tpi, ipi, tables, embedded, is_stripped } = contents;
    let (index, dbi) = par::join(
        || symbol_index::build(image, &modules),
        || dbi::build(image, &modules, &names, &tables, is_stripped),
    );
    let mut streams = vec![Vec::new(); streams::FIRST_MODULE];
    for (types, number, hash_number) in
        [(tpi, streams::TPI, streams::TPI_HASHES), (ipi, streams::IPI, streams::IPI_HASHES)]
    {
        let finished = types.finish(hash_number);
        streams[number] = finished.records;
        streams[hash_number] = finished.hashes;
    }
    streams[streams::DBI] = dbi;
    streams[streams::SECTION_HEADERS] = vec![dbi::section_headers(image.outline())];
    streams[streams::GLOBALS] = index.globals;
    streams[streams::PUBLICS] = index.publics;
    streams[streams::SYMBOL_RECORDS] = index.records;
    streams.extend(modules.into_iter().filter(Module::has_stream).map(Module::into_stream));
    streams.extend(tables.into_iter().map(|table| vec![table.bytes]));
    info::add_named_streams(&mut streams, names, embedded)?;
    Msf::new(options.page_size.unwrap_or(msf::PAGE_SIZES[0]), streams)
}

fn warn(image: &impl Image, object: impl std::fmt::Display, losses: &Losses, reporter: &Reporter) {
    if let Some(cause) = &losses.all_types {
        let message = format_args!("{object}: the PDB lacks its types, since {cause}");
        image.warn_of_missing_types(reporter, message);
    }
    if let Some(first) = &losses.first_record {
        reporter.warn(format_args!(
            "{object}: the PDB leaves out CodeView that is not understood, such as {first}"
        ));
    }
}
