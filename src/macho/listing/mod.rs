//! What a link can say about itself: the map, lists of atoms, and the events of the log.

mod map;

use std::cell::OnceCell;

use super::inspect;
use super::linked::Linked;
use super::model::symbol::{Definition, SymbolId};
use super::program::{AtomFlags, Program};
use super::resolve::Extraction;
use super::symbol_map::SymbolMap;
use crate::base::par::{Map, Set};
use crate::base::text::BString;
use crate::inspect::cross_references::CrossReferences;
use crate::inspect::listings::{self, Decisions, Listing, printed};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{Chain, ExtractedMember, Spot};
use crate::passes::graph::{FileId, SectionId};
use crate::passes::icf::Folded;

pub fn listings(linked: &Linked) -> Vec<Listing> {
    let program = &linked.program;
    let config = program.config;
    let report = Report { linked, symbol_map: OnceCell::new(), folded: OnceCell::new() };
    listings::log_removals(&report);
    let mut all = Vec::new();
    if config.common.reports.loaded_files {
        let objects = program.files.iter().skip(1).map(|file| format!("{}\n", file.object.id));
        let dylibs = Set::from_iter(program.dylibs.iter().map(|dylib| format!("{}\n", dylib.path)));
        all.push(printed(objects.chain(dylibs).collect()));
    }
    if config.reports.why_load {
        let line = |ExtractedMember { member, symbol, .. }| format!("{symbol} forced load of {member}\n");
        all.push(printed(extractions(program).into_iter().map(line).collect()));
    }
    if let Some(path) = config.reports.dependency_info {
        all.push((path.into(), dependency_info(linked)));
    }
    all.extend(listings::listings(&report, &config.common.reports, config.output_path()));
    all
}

pub fn extractions(program: &Program) -> Vec<ExtractedMember> {
    program
        .extractions
        .iter()
        .map(|extraction: &Extraction| inspect::describe_extraction(program, extraction))
        .collect()
}

/// Each record is a byte that tells its kind, and a string.
fn dependency_info(linked: &Linked) -> BString {
    const VERSION: u8 = 0;
    const INPUT: u8 = 0x10;
    const OUTPUT: u8 = 0x40;
    let mut inputs = Vec::from_iter(linked.read_paths.iter().map(|path| (INPUT, path.as_slice())));
    inputs.sort_unstable();
    inputs.dedup();
    let version = (VERSION, concat!("held ", env!("CARGO_PKG_VERSION")).as_bytes());
    let mut records = BString::default();
    for (kind, text) in
        [version].into_iter().chain(inputs).chain([(OUTPUT, &**linked.program.config.output_path())])
    {
        records.extend([&[kind], text, b"\0"].concat());
    }
    records
}

/// Few links ask for any listing, so the parts are made when they are first needed.
struct Report<'l, 'a> {
    linked: &'l Linked<'a>,
    symbol_map: OnceCell<SymbolMap<'l, 'a>>,
    folded: OnceCell<Vec<Folded>>,
}

impl<'l, 'a> Report<'l, 'a> {
    fn symbol_map(&self) -> &SymbolMap<'l, 'a> {
        self.symbol_map.get_or_init(|| SymbolMap::new(&self.linked.program))
    }
}

impl Decisions for Report<'_, '_> {
    fn extractions(&self) -> Vec<ExtractedMember> {
        extractions(&self.linked.program)
    }

    fn collected(&self) -> Vec<SectionId> {
        let Linked { program, selection, .. } = self.linked;
        let is_collected = |&id: &SectionId| {
            !selection.live.contains(id) && SymbolMap::is_counted(program, id) && program.atoms[id].size > 0
        };
        program.atoms.indices().filter(is_collected).collect()
    }

    /// Merged literals are no news.
    fn folded(&self) -> &[Folded] {
        let Linked { program, selection, .. } = self.linked;
        let is_news = |fold: &&Folded| !program.atoms[fold.section].has(AtomFlags::LITERAL);
        self.folded.get_or_init(|| selection.folded.iter().filter(is_news).copied().collect())
    }

    fn section_label(&self, atom: SectionId) -> String {
        self.symbol_map().whole(atom).to_string()
    }

    fn section_size(&self, atom: SectionId) -> u64 {
        self.linked.program.atoms[atom].size.into()
    }

    fn live_symbols(&self, pattern: &Pattern) -> Vec<(Spot, Chain)> {
        inspect::live_symbols(self.linked, self.symbol_map(), pattern)
    }

    fn ordered_symbols(&self) -> Vec<&[u8]> {
        let first_name =
            |&atom: &SectionId| self.symbol_map().in_atom(atom).first().map(|symbol| &**symbol.name);
        self.linked.selection.order.iter().filter_map(first_name).collect()
    }

    fn map(&self) -> String {
        map::map(self.linked, self.symbol_map())
    }

    fn cross_references(&self) -> String {
        let program = &self.linked.program;
        let mut mentions = Map::<SymbolId, Vec<FileId>>::default();
        for (id, file) in program.files.iter_enumerated() {
            for global in &file.globals {
                mentions.entry(global.id).or_default().push(id);
            }
        }
        mentions.sort_by_cached_key(|&id, _| program.names.texts[id]);
        let mut table = CrossReferences::default();
        for (id, mut files) in mentions {
            let symbol = &program.symbols[id];
            let mut dylib = None;
            if let Definition::Import(import) = symbol.definition {
                dylib = Some(crate::input::InputId { path: program.dylibs[import].path, member: None });
            }
            files.sort_by_key(|&file| file != symbol.file);
            table.add(
                program.spell(id),
                dylib.into_iter().chain(files.iter().map(|&file| program.files[file].object.id)),
            );
        }
        table.into_text()
    }
}
