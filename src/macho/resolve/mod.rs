//! Decides which files are linked, and which definition each name means.

mod loader;
mod lto;
mod table;

use index_vec::IndexVec;
use tracing::{debug, info_span};

use super::file::Global;
use super::load::{self, Candidate, Dylib};
use super::model::symbol::{DylibId, SymbolId};
use super::options::Config;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::FileId;
use loader::Loader;
pub use loader::{Cause, Extraction, SELECTOR_STUB_PREFIX, SEND_MESSAGE};
pub use table::{Claim, Table};

/// The reasons of the two roots that dyld calls.
pub const ENTRY_POINT: &str = "the entry point";
pub const INITIALIZER: &str = "-init";

pub struct Resolution<'a> {
    pub table: Table<'a>,
    /// The linked files. As in lld, a member comes before the file whose reference has found it on offer.
    pub files: IndexVec<FileId, (Candidate<'a>, Vec<Global>)>,
    pub dylibs: IndexVec<DylibId, Dylib<'a>>,
    /// The names that flags require, each with the reason.
    pub roots: Vec<(SymbolId, &'static str)>,
    pub extractions: Vec<Extraction>,
    /// The libraries that objects ask for, and that are nowhere.
    pub missing_libraries: Vec<String>,
}

pub fn resolve<'a>(
    config: &Config<'a>,
    files: &mut Files<'a>,
    reporter: &Reporter,
) -> Result<Resolution<'a>> {
    let mut loader = Loader::new(config, files, reporter);
    let roots = want_roots(config, &mut loader);
    loader.open(&load::command_line(config))?;
    loader.settle()?;
    if loader.order.iter().any(|&file| loader.candidates[file].object.is_bitcode) {
        info_span!("lto").in_scope(|| lto::compile(&mut loader, &roots))?;
    }
    let Loader { mut table, mut candidates, mut globals, order, mut extractions, inputs, .. } = loader;
    debug!(target: "stats", files = candidates.len() - 1, linked = order.len() - 1, names = table.entries.len() - 1);
    let mut new_ids: IndexVec<FileId, FileId> = vec![FileId::INTERNAL; candidates.len()].into();
    let mut linked = IndexVec::new();
    for old in order {
        new_ids[old] = linked.push((std::mem::take(&mut candidates[old]), std::mem::take(&mut globals[old])));
    }
    table.renumber(&new_ids);
    for extraction in &mut extractions {
        extraction.member = new_ids[extraction.member];
        if let Cause::Wanted(_, by) = &mut extraction.cause {
            *by = new_ids[*by];
        }
    }
    Ok(Resolution {
        table,
        files: linked,
        dylibs: inputs.dylibs.list,
        roots,
        extractions,
        missing_libraries: inputs.missing,
    })
}

/// As in lld, these come before every file.
fn want_roots<'a>(config: &Config<'a>, loader: &mut Loader<'_, 'a>) -> Vec<(SymbolId, &'static str)> {
    let symbols = &config.symbols;
    let mut named = Vec::from_iter(config.entry().map(|name| (name, ENTRY_POINT)));
    named.extend(symbols.initializer.map(|name| (name, INITIALIZER)));
    named.extend(symbols.required.iter().map(|&name| (name, "-u")));
    named.extend(symbols.exported.names.iter().map(|&name| (name, "the list of exports")));
    named.extend(symbols.reexported.names.iter().map(|&name| (name, "-reexported_symbols_list")));
    named.extend(symbols.aliases.values().map(|&name| (name, "-alias")));
    let table = &mut loader.table;
    table.reserve_for_linker(config);
    for (&alias, &name) in &symbols.aliases {
        table.define_alias(alias, name);
    }
    let mut roots = Vec::new();
    for (name, why) in named {
        roots.push((table.want_for_linker(name).0, why));
    }
    roots
}
