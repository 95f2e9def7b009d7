//! Takes files into the link in order, and extracts each member as soon as it is due.

use index_vec::IndexVec;
use tracing::info_span;

use super::table::{Claim, Table};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Set};
use crate::base::reporter::Reporter;
use crate::base::text::Text;
use crate::input::{Files, InputId};
use crate::macho::file::{Global, GlobalKind, Object, Platform};
use crate::macho::load::{self, Candidate, Inputs, Item, Request};
use crate::macho::model::symbol::{SymbolFlags, SymbolId};
use crate::macho::options::{Config, InputName};
use crate::passes::extract::Due;
use crate::passes::graph::FileId;

/// Code sends an Objective-C message by calling this and a selector. The linker makes that function.
pub const SELECTOR_STUB_PREFIX: &[u8] = b"_objc_msgSend$";
pub const SEND_MESSAGE: &str = "_objc_msgSend";

/// Most of a batch's names are known from the earlier ones, which is the quicker case.
const BATCH: usize = 256;

#[derive(Clone, Copy)]
pub struct Extraction {
    pub member: FileId,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub enum Cause {
    /// The name, and the file that wants it.
    Wanted(SymbolId, FileId),
    Flag(&'static str),
}

pub struct Loader<'j, 'a> {
    pub config: &'j Config<'a>,
    pub files: &'j mut Files<'a>,
    reporter: &'j Reporter,
    pub inputs: Inputs<'j, 'a>,
    pub table: Table<'a>,
    pub candidates: IndexVec<FileId, Candidate<'a>>,
    pub globals: IndexVec<FileId, Vec<Global>>,
    is_linked: IndexVec<FileId, bool>,
    pub order: Vec<FileId>,
    pub extractions: Vec<Extraction>,
    /// How many of the linked files have had their libraries added.
    settled: usize,
    asked_for: Set<InputName<'a>>,
}

impl<'j, 'a> Loader<'j, 'a> {
    pub fn new(config: &'j Config<'a>, files: &'j mut Files<'a>, reporter: &'j Reporter) -> Self {
        let mut own = Candidate::default();
        own.object.id = InputId { path: "<internal>".into(), member: None };
        Self {
            config,
            inputs: Inputs::new(config, files),
            files,
            reporter,
            table: Table::new(),
            candidates: vec![own].into(),
            globals: vec![Vec::new()].into(),
            is_linked: vec![true].into(),
            order: vec![FileId::INTERNAL],
            extractions: Vec::new(),
            settled: 0,
            asked_for: Set::default(),
        }
    }

    pub fn open(&mut self, requests: &[Request<'a>]) -> Result<()> {
        let items = info_span!("load").in_scope(|| self.inputs.open(requests, self.files, self.reporter))?;
        let _span = info_span!("resolve").entered();
        let mut items = items.into_iter().peekable();
        while items.peek().is_some() {
            let batch = Vec::from_iter(items.by_ref().take(BATCH));
            let mentions = self.enter_names(&batch)?;
            for (item, (ids, globals)) in batch.into_iter().zip(mentions) {
                match item {
                    Item::Object(candidate) => {
                        let file = self.add(candidate, globals);
                        self.link_or_offer(file);
                    }
                    Item::Exports(dylib, exports) => {
                        for (export, id) in exports.iter().zip(ids) {
                            self.table.import(id, dylib, export.flags);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives the ids of each item's names, and for an object its globals with those ids.
    fn enter_names(&mut self, batch: &[Item<'a>]) -> Result<Vec<(Vec<SymbolId>, Vec<Global>)>> {
        let names = &self.table.names;
        let found = par::try_map(batch, |item| {
            let (globals, texts) = match item {
                Item::Object(candidate) => candidate.object.globals()?,
                Item::Exports(_, exports) => (Vec::new(), exports.iter().map(|export| export.name).collect()),
            };
            Ok::<_, Error>((names.look_up(&texts), globals))
        })?;
        let (lookups, mut all_globals): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let all_ids = self.table.names.enter_batch(lookups);
        self.table.grow();
        par::map_mut(&mut all_globals, |index, globals| {
            let is_hidden = matches!(&batch[index], Item::Object(candidate) if candidate.is_hidden);
            for (global, &id) in globals.iter_mut().zip(&all_ids[index]) {
                global.id = id;
                if is_hidden && global.kind != GlobalKind::Undefined {
                    global.flags = (global.flags | SymbolFlags::HIDDEN) - SymbolFlags::AUTO_HIDDEN;
                }
            }
        });
        Ok(all_ids.into_iter().zip(all_globals).collect())
    }

    fn add(&mut self, candidate: Candidate<'a>, globals: Vec<Global>) -> FileId {
        self.is_linked.push(false);
        self.globals.push(globals);
        self.candidates.push(candidate)
    }

    /// Adds the libraries and the members that the objects of LTO need, while their bitcode still has its names.
    pub fn load_needs_of(&mut self, compiled: &[Candidate<'a>]) -> Result<()> {
        let mut requests = Vec::new();
        for candidate in compiled {
            requests.extend(load::asked_for_by(self.config, &candidate.object)?);
        }
        self.open_new(requests)?;
        self.serve_lookups();
        for candidate in compiled {
            let (globals, names) = candidate.object.globals()?;
            for (global, name) in globals.iter().zip(names) {
                if global.kind == GlobalKind::Undefined {
                    self.extract_if_offered(if name.starts_with(SELECTOR_STUB_PREFIX) {
                        SEND_MESSAGE.into()
                    } else {
                        name
                    });
                }
            }
        }
        self.settle()
    }

    /// For the objects of LTO. They are one result, so all have defined their names before any wants one.
    pub fn add_compiled(&mut self, compiled: Vec<Candidate<'a>>) -> Result<()> {
        let mut files = Vec::new();
        for candidate in compiled {
            let item = [Item::Object(candidate)];
            let (_, globals) = self.enter_names(&item)?.remove(0);
            let [Item::Object(candidate)] = item else { unreachable!("it was made so") };
            let file = self.add(candidate, globals);
            self.define(file);
            files.push(file);
        }
        for file in files {
            self.follow_wants(file);
        }
        Ok(())
    }

    fn link_or_offer(&mut self, file: FileId) {
        let candidate = &self.candidates[file];
        let forced_by = candidate.forced_by;
        if let Some(flag) = forced_by {
            self.extractions.push(Extraction { member: file, cause: Cause::Flag(flag) });
        }
        if forced_by.is_some() || !candidate.is_lazy {
            self.define(file);
            return self.follow_wants(file);
        }
        for index in 0..self.globals[file].len() {
            let global = self.globals[file][index];
            if global.kind != GlobalKind::Undefined
                && let Some(due) = self.table.offer(global.id, file)
            {
                return self.extract(global.id, due);
            }
        }
    }

    pub fn want_for_linker(&mut self, name: Text<'a>) {
        if let (id, Some(due)) = self.table.want_for_linker(name) {
            self.extract(id, due);
        }
    }

    fn extract_if_offered(&mut self, name: Text<'a>) {
        if let Some(id) = self.table.names.find(name)
            && self.table.entries[id].claim == Claim::None
            && self.table.demands.offer_of(id.index()).is_some()
        {
            self.want_for_linker(name);
        }
    }

    fn extract(&mut self, name: SymbolId, due: Due<FileId>) {
        if self.start_extraction(name, due) {
            self.follow_wants(due.offer);
        }
    }

    /// Gives `false` if the member is linked already, as is bitcode whose definitions LTO has taken back.
    fn start_extraction(&mut self, name: SymbolId, Due { offer: member, by }: Due<FileId>) -> bool {
        if self.is_linked[member] {
            return false;
        }
        self.extractions.push(Extraction { member, cause: Cause::Wanted(name, by) });
        self.define(member);
        true
    }

    fn define(&mut self, file: FileId) {
        self.is_linked[file] = true;
        for &global in &self.globals[file] {
            self.table.define(file, &self.candidates[file].object, global);
        }
    }

    /// Chains of members can be deeper than the stack, so this keeps its own.
    fn follow_wants(&mut self, file: FileId) {
        let mut stack = vec![(file, 0)];
        while let Some((file, next)) = stack.last_mut() {
            let file = *file;
            let Some(&global) = self.globals[file].get(*next) else {
                self.order.push(file);
                stack.pop();
                continue;
            };
            *next += 1;
            let (id, flags) = match (global.kind, self.table.entries[global.id].claim) {
                (GlobalKind::Undefined, _) => (global.id, global.flags),
                (GlobalKind::Indirect, Claim::Alias(name)) => (name, SymbolFlags::STRONGLY_WANTED),
                _ => continue,
            };
            if let Some(due) = self.table.want(id, file, flags)
                && self.start_extraction(id, due)
            {
                stack.push((due.offer, 0));
            }
        }
    }

    /// Adds what the linked files ask for besides their names, until that brings in no further file.
    pub fn settle(&mut self) -> Result<()> {
        while self.settled < self.order.len() {
            let mut requests = Vec::new();
            for &file in &self.order[self.settled..] {
                let object = &self.candidates[file].object;
                self.check_platform(object)?;
                requests.extend(load::asked_for_by(self.config, object)?);
            }
            self.settled = self.order.len();
            self.open_new(requests)?;
            if self.table.missing().any(|id| self.table.names.texts[id].starts_with(SELECTOR_STUB_PREFIX)) {
                self.want_for_linker(SEND_MESSAGE.into());
            }
            self.serve_lookups();
        }
        Ok(())
    }

    fn open_new(&mut self, mut requests: Vec<Request<'a>>) -> Result<()> {
        requests.retain(|request| self.asked_for.insert(request.name));
        if requests.is_empty() { Ok(()) } else { self.open(&requests) }
    }

    /// Marks the names that dylibs look up. As in ld64, only a flat program extracts members for them.
    fn serve_lookups(&mut self) {
        let extracts = self.config.symbols.is_flat && self.config.is_executable();
        for index in 0..self.inputs.dylibs.lookups.len() {
            let name = self.inputs.dylibs.lookups[index];
            let Some(id) = self.table.names.find(name) else { continue };
            self.table.entries[id].flags |= SymbolFlags::LOOKED_UP;
            if extracts {
                self.extract_if_offered(name);
            }
        }
    }

    fn check_platform(&self, object: &Object) -> Result<()> {
        let minimum = self.config.minimum_os;
        match object.platform {
            Platform::Other => {
                return Err(Error::bad_file(object.id, "it is for another platform than macOS"));
            }
            Platform::MacOs(version) if version > minimum => {
                self.reporter.warn(format_args!(
                    "{}: it needs macOS {version}, but the output is for {minimum}",
                    object.id
                ));
            }
            _ => {}
        }
        Ok(())
    }
}
