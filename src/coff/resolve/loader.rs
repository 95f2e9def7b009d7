//! Loads inputs in waves. Each wave is parsed in parallel, and then entered into the table in order. The members
//! that it asks for make the next wave, and default libraries come when none is left. Files get their ids in that order.

use index_vec::IndexVec;
use object::read::coff::ImportType;
use tracing::trace_span;

use super::table::{DueName, OfferId, State, Table};
use super::wrap::Wraps;
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Set};
use crate::base::sys::{Bytes, Mappings, Trail};
use crate::coff::file::{Import, Object, Outline};
use crate::coff::load::{self, Library, Member, Parsed, Requests, Unparsed};
use crate::coff::options::{Config, directives};
use crate::coff::program::{Extraction, LinkedImport};
use crate::coff::section::{File, Rank};
use crate::coff::symbol::{Definition, ImportId, Names, SymbolId};
use crate::input::{Files, InputId};
use crate::passes::extract::Due;
use crate::passes::graph::FileId;

/// A batch ends after this many bytes, if it has enough files to share out.
const BATCH_SIZE: usize = 16 << 20;
const LEAST_BATCH: usize = 8;

pub struct Loader<'r, 'a> {
    pub config: &'r mut Config<'a>,
    pub input_files: &'r mut Files<'a>,
    pub table: Table<'a>,
    pub files: IndexVec<FileId, File<'a>>,
    pub imports: IndexVec<ImportId, LinkedImport<'a>>,
    pub resources: Vec<(InputId<'a>, Bytes<'a>)>,
    pub extractions: Vec<Extraction<'a>>,
    pub wraps: Wraps,
    pub requests: Requests<'a>,
    /// How many of the requests have been opened.
    opened: usize,
    libraries: Vec<LoadedLibrary<'a>>,
    /// The members that have joined, by their libraries' indices and their keys.
    extracted: Set<(usize, u64)>,
}

struct LoadedLibrary<'a> {
    library: Library<'a>,
    origin: Origin,
    /// The ids of its names' offers run on from here.
    first_offer: OfferId,
}

/// Where something that is loaded comes from.
#[derive(Clone, Copy)]
struct Origin {
    /// An index among the requests.
    request: usize,
    rank: Rank,
}

impl<'r, 'a> Loader<'r, 'a> {
    pub fn new(config: &'r mut Config<'a>, input_files: &'r mut Files<'a>) -> Self {
        let mut table = Table::new(config.is_mingw());
        let wraps = Wraps::new(input_files.arena, &config.symbols.wrapped, &mut table);
        Self {
            config,
            input_files,
            table,
            files: vec![File::internal()].into(),
            imports: IndexVec::default(),
            resources: Vec::new(),
            extractions: Vec::new(),
            wraps,
            requests: Requests::default(),
            opened: 0,
            libraries: Vec::new(),
            extracted: Set::default(),
        }
    }

    pub fn request_command_line(&mut self) -> Result<()> {
        self.requests.add_command_line(self.config, self.input_files)?;
        self.requests.note_default_libraries(self.config, || "/defaultlib".into());
        Ok(())
    }

    pub fn has_work(&self) -> bool {
        self.opened < self.requests.all.len() || !self.table.due.is_empty() || self.requests.has_waiting()
    }

    pub fn load_wave(&mut self) -> Result<()> {
        let mut wave = self.due_members()?;
        if wave.is_empty() && self.opened == self.requests.all.len() {
            self.requests.add_default_libraries(self.config, self.input_files)?;
        }
        self.open_requests(&mut wave)?;
        let mappings = self.input_files.arena.mappings();
        let mut rest = &wave[..];
        while !rest.is_empty() {
            let (batch, later) = rest.split_at(batch_length(rest));
            self.load_batch(batch, &mappings)?;
            rest = later;
        }
        Ok(())
    }

    /// Opens the files that have been requested since the last wave, and appends what they hold.
    fn open_requests(&mut self, wave: &mut Vec<(Unparsed<'a>, Origin)>) -> Result<()> {
        let config = &*self.config;
        let input_files = &*self.input_files;
        let requests = &self.requests.all[self.opened..];
        for (contents, reads) in par::try_map(requests, |request| load::open(config, input_files, request))? {
            let request = self.opened;
            let mention = self.requests.all[request].mentions[0];
            for (unparsed, member) in contents.into_iter().zip(0..) {
                wave.push((unparsed, Origin { request, rank: Rank { mention, pass: 0, member } }));
            }
            for read in reads {
                self.input_files.record(read);
            }
            self.opened += 1;
        }
        Ok(())
    }

    fn load_batch(&mut self, batch: &[(Unparsed<'a>, Origin)], mappings: &Mappings) -> Result<()> {
        let input_files = &*self.input_files;
        let names = &self.table.names;
        let parsed = par::try_map(batch, |&(unparsed, _)| {
            let _span = trace_span!("parse").entered();
            let parsed = load::parse(input_files, unparsed)?;
            let lookups = names.look_up(parsed.names());
            Ok::<_, Error>((parsed, lookups))
        })?;
        let (parsed, lookups): (Vec<_>, Vec<_>) = parsed.into_iter().unzip();
        let ids_by_file = trace_span!("names").in_scope(|| self.table.names.enter_batch(lookups));
        self.table.cover_names();
        let mut strings = Vec::new();
        for ((parsed, ids), &(_, origin)) in parsed.into_iter().zip(ids_by_file).zip(batch) {
            match parsed {
                Parsed::Object(object, outline) => {
                    strings.push(object.strings);
                    self.add_object(object, outline, ids, origin.rank)?;
                }
                Parsed::Import(import, _) => self.add_import(import, &ids, origin),
                Parsed::Resources(id, bytes) => self.resources.push((id, bytes)),
                Parsed::Library(library) => self.add_library(library, &ids, origin),
            }
        }
        // Names are half of a C++ object. Only MinGW's section names and symbol table need them again, so
        // otherwise their pages are released.
        if !self.config.is_mingw() {
            par::map(&strings, |strings| Trail::new(mappings).pass(strings));
        }
        Ok(())
    }

    /// Adds an object that LTO has made.
    pub fn add_compiled(&mut self, object: Object<'a>, rank: Rank) -> Result<()> {
        let outline = Outline::read(&object)?;
        let ids = outline.names.iter().map(|name| self.table.intern(name)).collect();
        let id = self.files.next_idx();
        self.add_object(object, outline, ids, rank)?;
        self.files[id].is_made_by_lto = true;
        Ok(())
    }

    /// The index of the library that has made an offer, and the key of its member.
    fn locate(&self, offer: OfferId) -> (usize, u64) {
        let index = self.libraries.partition_point(|loaded| loaded.first_offer <= offer) - 1;
        let loaded = &self.libraries[index];
        (index, loaded.library.keys[offer.index() - loaded.first_offer.index()])
    }

    pub fn offered_member(&self, offer: OfferId) -> Result<Member<'a>> {
        let (index, key) = self.locate(offer);
        self.libraries[index].library.member(key)
    }

    fn due_members(&mut self) -> Result<Vec<(Unparsed<'a>, Origin)>> {
        let mut members = Vec::new();
        for DueName { symbol, is_settled } in std::mem::take(&mut self.table.due) {
            let Some(Due { offer, by }) = self.table.demands.due(symbol.index()) else { continue };
            let is_still_needed = is_settled || self.table.entries[symbol].state == State::Undefined;
            if is_still_needed && self.extracted.insert(self.locate(offer)) {
                let member = self.offered_member(offer)?;
                self.extractions.push(Extraction { member: member.id(), symbol, by });
                members.push((Unparsed::Member(member), self.origin_of(offer, self.files[by].rank)));
            }
        }
        Ok(members)
    }

    /// An archive that is named twice gives a member at its first mention after the file that wants it.
    fn origin_of(&self, offer: OfferId, wanter: Rank) -> Origin {
        let (index, key) = self.locate(offer);
        let Origin { request, rank } = self.libraries[index].origin;
        let mentions = &self.requests.all[request].mentions;
        let next = mentions.partition_point(|&mention| mention < wanter.mention);
        let mention = mentions[next.min(mentions.len() - 1)];
        let member = rank.member + key;
        let mut pass = 0;
        if mention == wanter.mention {
            // GNU ld comes to an earlier member of the same archive only in its next pass.
            pass = if member < wanter.member { wanter.pass + 1 } else { wanter.pass };
        }
        Origin { request, rank: Rank { mention, pass, member } }
    }

    fn add_object(
        &mut self,
        object: Object<'a>,
        outline: Outline<'a>,
        mut ids: Vec<SymbolId>,
        rank: Rank,
    ) -> Result<()> {
        let Outline { externals, comdats, directives, has_guard_tables, .. } = outline;
        if !self.wraps.is_empty() {
            self.wraps.rename_references(&externals, &mut ids);
        }
        let mut symbol_ids: Vec<SymbolId> = bytemuck::zeroed_vec(object.record_count().max(externals.len()));
        for (external, &id) in externals.iter().zip(&ids) {
            symbol_ids[external.index as usize] = id;
        }
        let file =
            self.files.push(File { object, symbol_ids, comdats, has_guard_tables, rank, ..File::internal() });
        self.table.add_object(&mut self.files, file, &externals, &ids);
        if !self.wraps.is_empty() {
            for wrapper in self.wraps.redirect_definitions(&mut self.files[file], &externals)? {
                self.table.want(wrapper, file);
            }
        }
        let arena = self.input_files.arena;
        for directive in directives {
            directives::apply(self.config, arena.lend(directive))
                .map_err(|cause| Error::bad_file(object.id, cause))?;
        }
        self.requests.note_default_libraries(self.config, || arena.text(object.id.to_string()));
        Ok(())
    }

    /// `ids` are those of the slot and, unless it is for data, of the plain name.
    fn add_import(&mut self, import: Import<'a>, ids: &[SymbolId], origin: Origin) {
        let request = &self.requests.all[origin.request];
        // Naming an import library as whole is the way to load a DLL that nothing calls.
        let is_whole = request.state.whole_archive && !self.config.inputs.all_archives_are_whole;
        let is_root = (is_whole || !self.config.common.passes.collects_garbage())
            && !self.config.image.delays(import.dll);
        let id = self.imports.push(LinkedImport { import, mention: request.mentions[0], is_root });
        let slot = ids[0];
        if self.table.entries[slot].state != State::Undefined {
            self.imports[id].is_root = false;
        }
        self.table.define(slot, Definition::ImportAddress(id));
        match import.kind {
            ImportType::Code => self.table.define(ids[1], Definition::ImportThunk(id)),
            ImportType::Const => self.table.define(ids[1], Definition::ImportAddress(id)),
            ImportType::Data => {}
        }
    }

    fn add_library(&mut self, mut library: Library<'a>, ids: &[SymbolId], origin: Origin) {
        library.names = Vec::new();
        let first_offer = match self.libraries.last() {
            Some(last) => OfferId::new(last.first_offer.index() + last.library.keys.len()),
            None => OfferId(0),
        };
        for (&id, offer) in ids.iter().zip(first_offer.0..) {
            self.table.offer(id, OfferId(offer));
        }
        self.libraries.push(LoadedLibrary { library, origin, first_offer });
    }
}

/// How many of `waiting` to take together.
fn batch_length(waiting: &[(Unparsed, Origin)]) -> usize {
    let mut size = 0;
    let mut length = 0;
    for (unparsed, _) in waiting.iter().take(Names::LARGEST_BATCH) {
        size += unparsed.size();
        length += 1;
        if size > BATCH_SIZE && length >= LEAST_BATCH {
            break;
        }
    }
    length
}
