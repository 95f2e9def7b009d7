//! Works out all that became of one symbol.

use super::landing_pads::pads;
use super::search;
use super::symbol_map::SymbolMap;
use super::twins::Twins;
use super::why_live::WhyLive;
use crate::base::diag::Result;
use crate::base::par::{self, Map};
use crate::elf::debug;
use crate::elf::file::FileList;
use crate::elf::linked::Linked;
use crate::elf::model::record::SymbolRecord;
use crate::elf::options::Config;
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::inspect::pattern::Pattern;
use crate::inspect::story::{ExtractedMember, Fate, Position, Story};
use crate::passes::extract::depth_first::Extraction;
use crate::passes::graph::{FileId, SectionId};

struct StoryBuilder<'a> {
    linked: Linked<'a>,
    symbol_map: &'a SymbolMap<'a>,
    why_live: WhyLive,
    twins: Twins<'a>,
    extractions: Map<FileId, Extraction>,
}

/// The first `most` symbols that match, and the number of all that do.
pub fn stories(linked: Linked, pattern: &str, most: usize) -> Result<(Vec<Story>, usize)> {
    let program = linked.program;
    let texts = [pattern.into()];
    let pattern = Pattern::new(&texts);
    let found = search::linked_symbols(&pattern, &program.files, &program.resolution, &program.symbols);
    if found.is_empty() {
        let offered = search::offered_symbols(&pattern, &program.files, &program.resolution);
        let first = offered.iter().take(most);
        let outlines = first.map(|&(file, index)| outline(program.config, &program.files, file, index));
        return Ok((outlines.collect(), offered.len()));
    }
    let (symbol_map, why_live) =
        par::join(|| SymbolMap::new(program), || WhyLive::find(linked.program, linked.selection));
    let extractions = &program.resolution.loaded.extractions;
    let extractions = extractions.iter().map(|&extraction| (extraction.member, extraction)).collect();
    let builder = StoryBuilder {
        linked,
        symbol_map: &symbol_map,
        why_live,
        twins: Twins::new(linked, &symbol_map)?,
        extractions,
    };
    Ok((par::map(&found[..found.len().min(most)], |&id| builder.story(id)), found.len()))
}

/// What a file's own symbol table says.
fn outline(config: &Config, files: &FileList, file: FileId, index: usize) -> Story {
    let file = &files[file];
    Story {
        name: config.spell(file.symbol_name(index)),
        mangled: String::from_utf8_lossy(file.symbol_name(index)).into_owned(),
        file: file.input.id.to_string(),
        size: file.symbols[index].size(),
        landing_pads: Some(Vec::new()),
        ..Story::default()
    }
}

impl StoryBuilder<'_> {
    fn story(&self, id: SymbolId) -> Story {
        let Self { linked: Linked { program, selection, .. }, symbol_map, .. } = *self;
        let symbol = &program.symbols[id];
        let (file, index) = program.symbols.spans.locate(id);
        let mut story = Story {
            fate: self.fate(id),
            extractions: self.extractions(file),
            kept: self.why_live.chain(symbol_map, id),
            ..outline(program.config, &program.files, file, index)
        };
        if symbol.has_any(SymbolFlags::COMPUTED) {
            let file = self.definer(program.files[file].symbol_name(index));
            return Story { file, size: 0, extractions: Vec::new(), ..story };
        }
        let Some(section) = symbol.section() else { return story };
        let input = &program.sections[section];
        let lines = debug::SourceLines::read(program.files[file].input.bytes);
        story.source = lines.find(input.index as usize, symbol.value, program.files[file].symbol_name(index));
        story.section = Some(symbol_map.section_name(section));
        if story.fate == Fate::Live {
            if !input.has_all(SectionFlags::MERGED) {
                story.folding = Some(self.twins.folding(section));
            }
            story.position = self.position(id, self.twins.survivor(section));
        }
        let extent = symbol.value..story.size.max(1).saturating_add(symbol.value);
        story.landing_pads = pads(symbol_map, &selection.frames, section, extent);
        story
    }

    /// What gives a computed symbol its value. The file that has the symbol may only refer to it.
    fn definer(&self, name: &[u8]) -> String {
        let program = self.linked.program;
        let assignments = program.scripts.assignments().filter(|line| {
            line.symbol == name && (!line.provide || program.symbols.provided.contains(line.symbol))
        });
        match assignments.last() {
            Some(line) if line.at.file == "--defsym" => "--defsym".into(),
            Some(line) => format!("{}:{}", line.at.file, line.at.line),
            None => "the linker".into(),
        }
    }

    fn fate(&self, id: SymbolId) -> Fate {
        let Linked { program, selection, .. } = self.linked;
        let symbol = &program.symbols[id];
        match symbol.section() {
            Some(section) if program.placement.is_discarded(section) => Fate::Discarded,
            // A piece of a live section may be dead.
            Some(section)
                if selection.live.contains(section) && self.linked.location(symbol, 0).is_some() =>
            {
                Fate::Live
            }
            Some(_) => Fate::Collected,
            None if symbol.has_any(SymbolFlags::DISCARDED) => Fate::Discarded,
            None if symbol.has_any(SymbolFlags::SHARED) => Fate::Imported,
            None if symbol.has_any(SymbolFlags::UNDEFINED) => Fate::Undefined,
            None => Fate::Sectionless,
        }
    }

    fn extractions(&self, file: FileId) -> Vec<ExtractedMember> {
        let program = self.linked.program;
        let extractions = std::iter::successors(self.extractions.get(&file), |extraction| {
            self.extractions.get(&extraction.by)
        });
        let describe = |&Extraction { member, by, name }| ExtractedMember {
            member: self.symbol_map.file_name(member),
            symbol: program.config.spell(program.resolution.names.spelling(name)),
            by: if by == FileId::INTERNAL {
                "a flag or a script".into()
            } else {
                self.symbol_map.file_name(by)
            },
        };
        extractions.map(describe).collect()
    }

    /// `section` holds the symbol's bytes.
    fn position(&self, id: SymbolId, section: SectionId) -> Option<Position> {
        let Linked { program, selection, layout, .. } = self.linked;
        let passes = &program.config.common.passes;
        let output = program.placement.output_of(section);
        let rank = selection.order.iter().position(|&ordered| ordered == section);
        let ordered_by = match (passes.order_file, passes.call_graph_file) {
            (Some(_), _) => "--symbol-ordering-file",
            (_, Some(_)) => "--call-graph-ordering-file",
            _ => "the objects' call-graph profile",
        };
        let descriptions = program
            .placement
            .descriptions
            .iter_enumerated()
            .filter(|(_, description)| description.output == output);
        let members = descriptions
            .flat_map(|(description, _)| &layout.members[description].list)
            .filter(|member| member.size > 0);
        let others = members.map(|member| (self.linked.address(member.id).start(), member.id));
        let (earlier, later): (Vec<_>, Vec<_>) = others
            .filter(|&(_, other)| other != section)
            .partition(|&(address, _)| address < self.linked.address(section).start());
        Some(Position {
            output_section: String::from_utf8_lossy(program.placement.outputs[output].name).into_owned(),
            address: self.linked.location(&program.symbols[id], 0)?,
            ordered_by: if rank.is_some() { Some(ordered_by) } else { None },
            rank: rank.map(|rank| (rank + 1, selection.order.len())),
            after: earlier.iter().max().map(|&(_, other)| self.symbol_map.whole(other)),
            before: later.iter().min().map(|&(_, other)| self.symbol_map.whole(other)),
        })
    }
}
