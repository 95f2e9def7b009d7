//! Loads inputs in waves. Each wave is parsed in parallel, and then entered into the table in order. The
//! members and the default libraries that it asks for make the next wave. Files get their ids in lld's order.

use std::borrow::Cow;

use index_vec::IndexVec;
use object::read::coff::ImportType;
use tracing::trace_span;

use super::table::{Offer, Table};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::{Bytes, Mappings, Trail};
use crate::base::text::{BString, Text, join};
use crate::coff::file::{ExternalKind, Import, Object, Outline};
use crate::coff::load::{self, Library, Member, Parsed, Request, Search, Unparsed};
use crate::coff::options::{Config, directives};
use crate::coff::program::Extraction;
use crate::coff::section::File;
use crate::coff::symbol::{Definition, ImportId, SymbolId};
use crate::input::{COMMAND_LINE, Files, InputId};
use crate::passes::graph::FileId;

/// A batch ends after this many bytes, if it has enough files to share out.
const BATCH_SIZE: usize = 16 << 20;
const LEAST_BATCH: usize = 8;

pub struct Loader<'r, 'a> {
    pub config: &'r mut Config<'a>,
    pub input_files: &'r mut Files<'a>,
    pub table: Table<'a>,
    pub files: IndexVec<FileId, File<'a>>,
    pub imports: IndexVec<ImportId, Import<'a>>,
    pub resources: Vec<(InputId<'a>, Bytes<'a>)>,
    pub extractions: Vec<Extraction<'a>>,
    /// What `--wrap` turns a reference into.
    pub renamed: Map<SymbolId, SymbolId>,
    pub search: Search,
    requests: Vec<Request<'a>>,
    requested_paths: Set<BString>,
    requested_defaults: Set<Text<'a>>,
    libraries: Vec<Library<'a>>,
    extracted: Set<Offer>,
}

impl<'r, 'a> Loader<'r, 'a> {
    pub fn new(config: &'r mut Config<'a>, input_files: &'r mut Files<'a>) -> Self {
        let mut table = Table { is_mingw: config.is_mingw(), ..Table::default() };
        table.cover_names();
        Self {
            config,
            input_files,
            table,
            files: vec![File::internal()].into(),
            imports: IndexVec::default(),
            resources: Vec::new(),
            extractions: Vec::new(),
            renamed: Map::default(),
            search: Search::default(),
            requests: Vec::new(),
            requested_paths: Set::default(),
            requested_defaults: Set::default(),
            libraries: Vec::new(),
            extracted: Set::default(),
        }
    }

    /// A file that is named twice is read once, and whole if either mention says so.
    pub fn request_command_line(&mut self) -> Result<()> {
        let inputs = &self.config.inputs;
        let mut requests = Map::<BString, Request>::default();
        for spec in &inputs.list {
            let path = self.search.input(self.config, self.input_files, spec)?;
            let asked_by = if spec.is_library {
                self.input_files.arena.text(join!("-l", spec.name))
            } else {
                COMMAND_LINE.into()
            };
            let request = requests.entry(path).or_insert_with_key(|path| {
                let path = self.input_files.arena.text(path.clone());
                Request { path, asked_by, is_whole_archive: false, is_lazy: spec.state.lazy }
            });
            request.is_whole_archive |= spec.state.whole_archive || inputs.all_archives_are_whole;
        }
        (self.requested_paths, self.requests) = requests.into_iter().unzip();
        self.request_default_libraries(|| "/defaultlib".into())
    }

    fn request_default_libraries(&mut self, asked_by: impl Fn() -> String) -> Result<()> {
        for name in std::mem::take(&mut self.config.inputs.default_libraries) {
            if !self.requested_defaults.insert(name) {
                continue;
            }
            let asked_by = self.input_files.arena.text(asked_by());
            if let Some(path) = self.search.default_library(self.config, self.input_files, name, asked_by)?
                && self.requested_paths.insert(path.clone())
            {
                let path = self.input_files.arena.text(path);
                self.requests.push(Request { path, asked_by, is_whole_archive: false, is_lazy: false });
            }
        }
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        !self.requests.is_empty() || !self.table.due.is_empty()
    }

    pub fn load_wave(&mut self) -> Result<()> {
        let mut wave = self.due_members()?;
        let requests = std::mem::take(&mut self.requests);
        let input_files = &*self.input_files;
        let is_mingw = self.config.is_mingw();
        for (contents, reads) in
            par::try_map(&requests, |request| load::open(input_files, request, is_mingw))?
        {
            wave.extend(contents);
            for read in reads {
                self.input_files.record(read);
            }
        }
        let mappings = self.input_files.arena.mappings();
        let mut rest = &wave[..];
        while !rest.is_empty() {
            let mut size = 0;
            let is_full = |unparsed: &Unparsed| {
                size += unparsed.size();
                size > BATCH_SIZE
            };
            let count = rest
                .iter()
                .position(is_full)
                .map_or(rest.len(), |last| (last + 1).max(LEAST_BATCH).min(rest.len()));
            self.load_batch(rest.split_off(..count).expect("it has that many"), &mappings)?;
        }
        Ok(())
    }

    /// Most names are known from earlier batches. Workers find those while the bytes are still in their caches.
    fn load_batch(&mut self, batch: &[Unparsed<'a>], mappings: &Mappings) -> Result<()> {
        let input_files = &*self.input_files;
        let names = &self.table.names;
        let parsed = par::try_map(batch, |&unparsed| {
            let _span = trace_span!("parse").entered();
            let parsed = load::parse(input_files, unparsed)?;
            let lookups = Vec::from_iter(names_of(&parsed).iter().map(|name| names.look_up(name)));
            Ok::<_, Error>((parsed, lookups))
        })?;
        let mut strings = Vec::new();
        for (parsed, lookups) in parsed {
            let ids = Vec::from_iter(
                names_of(&parsed)
                    .iter()
                    .zip(lookups)
                    .map(|(name, lookup)| self.table.names.insert(name, lookup)),
            );
            self.table.cover_names();
            match parsed {
                Parsed::Object(object, outline) => {
                    strings.push(object.strings);
                    self.add_object(object, outline, ids)?;
                }
                Parsed::Import(import) => self.add_import(import),
                Parsed::Resources(id, bytes) => self.resources.push((id, bytes)),
                Parsed::Library(library) => self.add_library(library, &ids),
            }
        }
        // Names are half of a C++ object. Only MinGW's section names and symbol table need them again.
        if !self.config.is_mingw() {
            par::map(&strings, |strings| Trail::new(mappings).pass(strings));
        }
        Ok(())
    }

    fn due_members(&mut self) -> Result<Vec<Unparsed<'a>>> {
        let mut members = Vec::new();
        for symbol in std::mem::take(&mut self.table.due) {
            let entry = self.table.entries[symbol];
            let Some((offer, by)) = entry.offer.zip(entry.wanted_by) else { continue };
            if entry.is_missing() && self.extracted.insert(offer) {
                let member = self.libraries[offer.library as usize].member(offer.key)?;
                let (Member::Bytes(id, _) | Member::Import(Import { source: id, .. })) = member;
                self.extractions.push(Extraction { member: id, symbol, by });
                members.push(Unparsed::Member(member));
            }
        }
        Ok(members)
    }

    fn add_object(&mut self, object: Object<'a>, outline: Outline<'a>, mut ids: Vec<SymbolId>) -> Result<()> {
        let Outline { externals, comdats, directives, has_guard_tables, .. } = outline;
        if !self.renamed.is_empty() {
            for (_, id) in externals
                .iter()
                .zip(&mut ids)
                .filter(|(external, _)| external.kind == ExternalKind::Undefined)
            {
                *id = *self.renamed.get(id).unwrap_or(id);
            }
        }
        let mut symbol_ids: Vec<SymbolId> = bytemuck::zeroed_vec(object.record_count());
        for (external, &id) in externals.iter().zip(&ids) {
            symbol_ids[external.index as usize] = id;
        }
        let file =
            self.files.push(File { object, symbol_ids, comdats, has_guard_tables, ..File::internal() });
        self.table.add_object(&mut self.files, file, &externals, &ids);
        for directive in directives {
            let directive = match directive {
                Cow::Borrowed(bytes) => bytes.into(),
                Cow::Owned(bytes) => self.input_files.arena.text(bytes),
            };
            directives::apply(self.config, directive).map_err(|cause| Error::bad_file(object.id, cause))?;
        }
        self.request_default_libraries(|| object.id.to_string())
    }

    fn add_import(&mut self, import: Import<'a>) {
        let id = self.imports.push(import);
        let slot = self.table.intern(self.input_files.arena.text(join!("__imp_", import.symbol)));
        self.table.define(slot, Definition::ImportAddress(id));
        let definition = match import.kind {
            ImportType::Code => Definition::ImportThunk(id),
            ImportType::Const => Definition::ImportAddress(id),
            ImportType::Data => return,
        };
        let symbol = self.table.intern(import.symbol);
        self.table.define(symbol, definition);
    }

    fn add_library(&mut self, mut library: Library<'a>, ids: &[SymbolId]) {
        library.names = Vec::new();
        for (&id, key) in ids.iter().zip(std::mem::take(&mut library.keys)) {
            self.table.offer(id, Offer { library: self.libraries.len() as u32, key });
        }
        self.libraries.push(library);
    }
}

fn names_of<'p, 'a>(parsed: &'p Parsed<'a>) -> &'p [Text<'a>] {
    match parsed {
        Parsed::Object(_, outline) => &outline.names,
        Parsed::Library(library) => &library.names,
        Parsed::Import(_) | Parsed::Resources(..) => &[],
    }
}
