//! Works out all that became of one symbol.

use super::landing_pads::pads;
use super::symbol_map::SymbolMap;
use super::why_live::WhyLive;
use crate::base::diag::Result;
use crate::base::par;
use crate::cli::value::Icf;
use crate::coff::linked::{Linked, NamedSymbol};
use crate::coff::program::Program;
use crate::coff::select::Rules;
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{ExtractedMember, Fate, FoldOutcome, Position, Story};
use crate::passes::graph::{FileId, SectionId};

/// The first `most` symbols that match, and the number of all that do.
pub fn stories(linked: &Linked, pattern: &str, most: usize) -> Result<(Vec<Story>, usize)> {
    let program = &linked.program;
    let texts = [pattern.into()];
    let pattern = Pattern::new(&texts);
    let symbol_map = SymbolMap::new(linked);
    let found = symbol_map.matching(&pattern);
    if found.is_empty() {
        let others = Vec::from_iter(
            program.names.texts.indices().filter(|&id| pattern.matches(program.names.texts[id])),
        );
        return Ok((
            others.iter().take(most).map(|&id| without_section(program, id)).collect(),
            others.len(),
        ));
    }
    let rules = Rules::new(program, &linked.selection.functions, &linked.selection.live)?;
    let builder = StoryBuilder { linked, symbol_map: &symbol_map, why_live: WhyLive::find(linked), rules };
    Ok((par::map(&found[..found.len().min(most)], |symbol| builder.story(symbol)), found.len()))
}

fn outline(program: &Program, name: &[u8]) -> Story {
    let mangled = String::from_utf8_lossy(name).into_owned();
    Story { name: program.config.spell(name), mangled, landing_pads: Some(Vec::new()), ..Story::default() }
}

fn without_section(program: &Program, id: SymbolId) -> Story {
    let (fate, file) = match program.definitions[id] {
        Definition::ImportAddress(import) | Definition::ImportThunk(import) => {
            (Fate::Imported, program.imports[import].dll.to_string())
        }
        Definition::AutoImport(_) => (Fate::Imported, "a DLL".into()),
        Definition::Undefined(_) => (Fate::Unwanted, "a library".into()),
        _ => (Fate::Sectionless, "an object or the linker".into()),
    };
    Story { fate, file, ..outline(program, program.names.texts[id]) }
}

struct StoryBuilder<'l, 'a> {
    linked: &'l Linked<'a>,
    symbol_map: &'l SymbolMap<'l, 'a>,
    why_live: WhyLive,
    rules: Rules<'l, 'a>,
}

impl StoryBuilder<'_, '_> {
    fn story(&self, symbol: &NamedSymbol) -> Story {
        let Linked { program, selection, .. } = self.linked;
        let id = symbol.location.section;
        let section = &program.sections[id];
        let is_live = selection.live.contains(id) || selection.has(id);
        let plain_name = symbol.name.strip_prefix(b"__imp_").unwrap_or(symbol.name);
        let mut import = None;
        if section.file == FileId::INTERNAL {
            import = program.imports.iter().find(|import| plain_name == import.symbol);
        }
        let (fate, file) = match import {
            Some(import) => (Fate::Imported, import.dll.to_string()),
            None if is_live => (Fate::Live, self.symbol_map.file_name(id)),
            None => (Fate::Collected, self.symbol_map.file_name(id)),
        };
        let mut size = self.symbol_map.size_from(symbol.location);
        // A null slot follows the last slot of each DLL, and is no part of it.
        if import.is_some() && !section.is_code() {
            size = size.min(size_of::<u64>() as u32);
        }
        Story {
            fate,
            file,
            section: Some(section.name.to_string()),
            size: size.into(),
            extractions: self.extractions(section.file),
            kept: self.why_live.chain(self.symbol_map, symbol.location),
            folding: if selection.live.contains(id) { Some(self.folding(id)) } else { None },
            position: self.position(selection.after_folding(symbol.location)),
            landing_pads: pads(self.symbol_map, symbol.location),
            ..outline(program, symbol.name)
        }
    }

    fn extractions(&self, file: FileId) -> Vec<ExtractedMember> {
        let program = &self.linked.program;
        // Two members may have one name, but not one place in memory.
        let extraction_of = |file: FileId| {
            let member = program.files[file].object.id.member?;
            program.extractions.iter().find(|extraction| {
                extraction.member.member.is_some_and(|other| std::ptr::eq(other, member))
                    && extraction.by < file
            })
        };
        let chain = std::iter::successors(extraction_of(file), |extraction| extraction_of(extraction.by));
        Vec::from_iter(chain.map(|extraction| ExtractedMember {
            member: extraction.member.to_string(),
            symbol: program.spell(extraction.symbol),
            by: if extraction.by == FileId::INTERNAL {
                "a flag or a directive".into()
            } else {
                program.files[extraction.by].object.id.to_string()
            },
        }))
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
        let section = &program.sections[id];
        let is_alike = |&other: &SectionId| {
            other != id && !section.data.is_empty() && program.sections[other].data == section.data
        };
        let Some(nearest) = selection.live.iter().find(is_alike) else { return FoldOutcome::Unique };
        let handlers = |section| pads(self.symbol_map, Location { section, offset: 0 });
        let obstacle =
            |section| self.rules.obstacle(section).or_else(|| self.rules.obstacle_in_code(section));
        let reason = if program.config.common.passes.icf() == Icf::None {
            "folding is off".into()
        } else if let Some(obstacle) = obstacle(id) {
            obstacle.into()
        } else if let Some(obstacle) = obstacle(nearest) {
            format!("as for the twin, {obstacle}")
        } else if section.name != program.sections[nearest].name && !section.is_named_for_symbol {
            "their sections' names put them in different places".into()
        } else if handlers(id) != handlers(nearest) {
            "their handlers differ".into()
        } else {
            "what they refer to, or their unwind info, differs".into()
        };
        FoldOutcome::Apart { nearest: self.symbol_map.whole(nearest), reasons: vec![reason] }
    }

    fn position(&self, location: Location) -> Option<Position> {
        let Linked { program, selection, layout, .. } = self.linked;
        let (number, _) = layout.section_and_offset(location)?;
        let output = &layout.outputs[usize::from(number) - 1];
        let index = output.members.iter().position(|&id| id == location.section)?;
        let (earlier, rest) = output.members.split_at(index);
        let has_bytes = |id: &&SectionId| program.sections[**id].size > 0;
        let rank = selection.order.iter().position(|&ordered| ordered == location.section);
        let ordered_by = program.config.common.passes.source_of_order();
        Some(Position {
            output_section: output.name.to_string(),
            address: program.config.image.base() + u64::from(layout.address(location)?),
            ordered_by: if rank.is_some() { Some(ordered_by) } else { None },
            rank: rank.map(|rank| (rank + 1, selection.order.len())),
            after: earlier.iter().rfind(has_bytes).map(|&id| self.symbol_map.whole(id)),
            before: rest[1..].iter().find(has_bytes).map(|&id| self.symbol_map.whole(id)),
        })
    }
}
