//! Works out all that became of one symbol.

use super::why_live::{WhyLive, matches, origin};
use crate::base::par;
use crate::cli::value::Icf;
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{ExtractedMember, Fate, FoldOutcome, Pad, Position, Story};
use crate::macho::linked::Linked;
use crate::macho::model::symbol::{Definition, Location, SymbolFlags, SymbolId, Target};
use crate::macho::program::Program;
use crate::macho::resolve::{Cause, Extraction};
use crate::macho::select::{Rules, handler_map};
use crate::macho::symbol_map::{NamedSymbol, SymbolMap};
use crate::passes::graph::{FileId, SectionId};

/// The first `most` symbols that match, and the number of all that do.
pub fn stories(linked: &Linked, pattern: &str, most: usize) -> (Vec<Story>, usize) {
    let program = &linked.program;
    let texts = [pattern.into()];
    let pattern = Pattern::new(&texts);
    let symbol_map = SymbolMap::new(program);
    let is_match = par::map(&symbol_map.symbols, |symbol| matches(&pattern, symbol.name));
    let found = Vec::from_iter(
        symbol_map.symbols.iter().zip(is_match).filter(|&(_, is_match)| is_match).map(|(symbol, _)| symbol),
    );
    let is_wanted = |id: SymbolId| {
        program.symbols[id].flags.intersects(SymbolFlags::WEAKLY_WANTED | SymbolFlags::STRONGLY_WANTED)
    };
    let mut others = Vec::from_iter(program.symbols.indices().filter(|&id| {
        program.symbols[id].location().is_none()
            && (found.is_empty() || is_wanted(id))
            && matches(&pattern, program.names.texts[id])
    }));
    others.sort_by_key(|&id| !is_wanted(id));
    let rules = Rules::new(program, &linked.selection.live);
    let builder = StoryBuilder { linked, symbol_map: &symbol_map, why_live: WhyLive::find(program), rules };
    let mut stories = par::map(&found[..found.len().min(most)], |symbol| builder.story(symbol));
    stories
        .extend(others.iter().take(most - stories.len()).map(|&id| builder.without_atom(id, is_wanted(id))));
    (stories, found.len() + others.len())
}

pub fn describe_extraction(program: &Program, extraction: &Extraction) -> ExtractedMember {
    let (symbol, by) = match extraction.cause {
        Cause::Wanted(id, FileId::INTERNAL) => (program.spell(id), "a flag".into()),
        Cause::Wanted(id, file) => (program.spell(id), program.files[file].object.id.to_string()),
        Cause::Flag(flag) => (flag.into(), "a flag".into()),
    };
    ExtractedMember { member: program.files[extraction.member].object.id.to_string(), symbol, by }
}

struct StoryBuilder<'l, 'a> {
    linked: &'l Linked<'a>,
    symbol_map: &'l SymbolMap<'l, 'a>,
    why_live: WhyLive,
    rules: Rules<'l, 'a>,
}

impl StoryBuilder<'_, '_> {
    fn outline(&self, name: &[u8]) -> Story {
        let mangled = String::from_utf8_lossy(name).into_owned();
        Story {
            name: self.linked.program.config.spell(name),
            mangled,
            landing_pads: Some(Vec::new()),
            ..Story::default()
        }
    }

    fn without_atom(&self, id: SymbolId, is_wanted: bool) -> Story {
        let program = &self.linked.program;
        let symbol = &program.symbols[id];
        let own_file = || program.files[symbol.file].object.id.to_string();
        let (fate, file) = match symbol.definition {
            Definition::Absolute(_) => (Fate::Sectionless, own_file()),
            Definition::Undefined if is_wanted => (Fate::Undefined, own_file()),
            Definition::Undefined => (Fate::Unwanted, "an archive".into()),
            _ if is_wanted => (Fate::Imported, origin(program, id)),
            _ => (Fate::Unwanted, origin(program, id)),
        };
        Story {
            fate,
            file,
            kept: self.why_live.chain(self.symbol_map, Target::Name(id)),
            ..self.outline(program.names.texts[id])
        }
    }

    fn story(&self, symbol: &NamedSymbol) -> Story {
        let Linked { program, selection, .. } = self.linked;
        let id = symbol.location.atom;
        let is_live = selection.live.contains(id);
        let section = program.section_of(id).name;
        if section.section.is_empty() {
            return Story { fate: Fate::Sectionless, file: "the linker".into(), ..self.outline(symbol.name) };
        }
        Story {
            fate: if is_live { Fate::Live } else { Fate::Collected },
            file: self.symbol_map.file_name(id),
            section: Some(section.to_string()),
            size: self.symbol_map.size_from(symbol.location).into(),
            extractions: self.extractions(program.atoms[id].file),
            kept: self.why_live.chain(self.symbol_map, Target::Place(symbol.location)),
            folding: if is_live { Some(self.folding(id)) } else { None },
            position: if is_live { self.position(symbol.location) } else { None },
            landing_pads: self.pads(symbol.location),
            ..self.outline(symbol.name)
        }
    }

    fn extractions(&self, file: FileId) -> Vec<ExtractedMember> {
        let program = &self.linked.program;
        let extraction_of = |file| program.extractions.iter().find(|extraction| extraction.member == file);
        let next = |extraction: &&Extraction| {
            if let Cause::Wanted(_, by) = extraction.cause { extraction_of(by) } else { None }
        };
        std::iter::successors(extraction_of(file), next)
            .map(|extraction| describe_extraction(program, extraction))
            .collect()
    }

    fn folding(&self, id: SectionId) -> FoldOutcome {
        let Linked { program, selection, .. } = self.linked;
        let survivor = selection.survivors.of(id);
        let twins = Vec::from_iter(selection.twins_of(id).map(|twin| self.symbol_map.whole(twin)));
        if survivor != id {
            return FoldOutcome::Folded { into: self.symbol_map.whole(survivor) };
        } else if !twins.is_empty() {
            return FoldOutcome::Survivor { twins };
        }
        let data = program.data(id);
        let is_alike = |&other: &SectionId| other != id && !data.is_empty() && program.data(other) == data;
        let Some(nearest) = selection.live.iter().find(is_alike) else { return FoldOutcome::Unique };
        let obstacle = |atom| self.rules.obstacle(atom).or_else(|| self.rules.obstacle_in_code(atom));
        let reason = if program.config.common.passes.icf() == Icf::None {
            "folding is off".into()
        } else if let Some(obstacle) = obstacle(id) {
            obstacle.into()
        } else if let Some(obstacle) = obstacle(nearest) {
            format!("as for the twin, {obstacle}")
        } else if self.pads(Location::start_of(id)) != self.pads(Location::start_of(nearest)) {
            "their handlers differ".into()
        } else {
            "their sections, what they refer to, or their unwind info differ".into()
        };
        FoldOutcome::Apart { nearest: self.symbol_map.whole(nearest), reasons: vec![reason] }
    }

    fn position(&self, location: Location) -> Option<Position> {
        let Linked { program, selection, layout, .. } = self.linked;
        let survivor = selection.survivors.of(location.atom);
        let section = &layout.sections[usize::from(layout.section_numbers[survivor].checked_sub(1)?)];
        let (earlier, rest) =
            section.members().split_at(section.members().iter().position(|&id| id == survivor)?);
        let has_bytes = |id: &&SectionId| program.atoms[**id].size > 0;
        let rank = selection.order.iter().position(|&ordered| ordered == survivor);
        Some(Position {
            output_section: section.name.to_string(),
            address: layout.address(location),
            ordered_by: if rank.is_some() {
                Some(program.config.common.passes.source_of_order())
            } else {
                None
            },
            rank: rank.map(|rank| (rank + 1, selection.order.len())),
            after: earlier.iter().rfind(has_bytes).map(|&id| self.symbol_map.whole(id)),
            before: rest[1..].iter().find(has_bytes).map(|&id| self.symbol_map.whole(id)),
        })
    }

    /// `None` if the function's table cannot be read.
    fn pads(&self, start: Location) -> Option<Vec<Pad>> {
        let program = &self.linked.program;
        let function = program.functions(start.atom).iter().find(|function| function.start == start);
        let Some(table) = function.and_then(|function| function.lsda) else { return Some(Vec::new()) };
        let type_name = |caught: &Option<Target>| match *caught {
            Some(Target::Name(id)) => program.spell(id).trim_start_matches("typeinfo for ").into(),
            Some(Target::Place(location)) => {
                self.symbol_map.spot(location).name.trim_start_matches("typeinfo for ").into()
            }
            _ => "...".to_owned(),
        };
        Some(Pad::all(&handler_map(program, table)?, type_name))
    }
}
