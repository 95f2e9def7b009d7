//! Gives every byte of the output to one input file and one symbol, or else to the linker.

use std::collections::VecDeque;
use std::ops::Range;

use index_vec::IndexVec;
use object::elf;
use object::read::elf::{ElfFile64, SectionHeader as _};

use super::image::role_of;
use super::other_names::add_other_names;
use super::sources::{is_collected, sources};
use super::symbol_map::SymbolMap;
use super::why_live::WhyLive;
use crate::base::ids;
use crate::base::par::Map;
use crate::elf::linked::{Linked, RunContents};
use crate::elf::model::format::LE;
use crate::elf::placement::OutputId;
use crate::inspect::image::Section;
use crate::inspect::sizes::{Collected, Contribution, Sizes, unnamed};
use crate::passes::gc::why_live::LiveReason;
use crate::passes::graph::{SectionId, SectionSet};

/// `image` is the output, whose debug sections may have changed since layout.
pub fn sizes<'a>(linked: Linked<'a>, image: &[u8]) -> Sizes<'a> {
    let mut tally = Tally {
        linked,
        sections: Vec::new(),
        unlisted: Vec::new(),
        places: Map::default(),
        bytes: ids::zeroed(linked.program.sections.all.len()),
        contributions: Vec::new(),
    };
    tally.measure_outputs(image);
    let symbol_map = SymbolMap::with_merged(linked.program, linked.selection);
    let why_live = WhyLive::find(linked.program, linked.selection);
    let parts = tally.divide_inputs(&symbol_map, &why_live);
    tally.tie_to_keepers(&symbol_map, &why_live, &parts);
    tally.tie_to_survivors(&parts);
    let counted: u64 = tally.contributions.iter().map(|contribution| contribution.size).sum();
    tally.sections.push("(no section)".into());
    tally.add_own("headers and padding", (image.len() as u64).saturating_sub(counted));
    let mut sizes = Sizes {
        sections: tally.sections,
        unlisted: tally.unlisted,
        sources: sources(linked.program, linked.selection),
        contributions: tally.contributions,
        aliases: Vec::new(),
        collected: collected(linked, &symbol_map),
    };
    add_other_names(&mut sizes, linked, &symbol_map, &why_live, &parts);
    sizes
}

fn collected<'a>(linked: Linked<'a>, symbol_map: &SymbolMap) -> Vec<Collected<'a>> {
    let Linked { program, selection, .. } = linked;
    let mut collected = Vec::new();
    for (id, section) in program.sections.all.iter_enumerated() {
        let Some(source) = section.file.index().checked_sub(1) else { continue };
        if !is_collected(&program.sections, &program.placement, selection, id) {
            continue;
        }
        let mut left = section.size;
        for span in symbol_map.spans(id) {
            let name = program.symbols.full_name(&program.files, span.symbol).into();
            collected.push(Collected { name, source, size: span.size() });
            left -= span.size();
        }
        if left > 0 {
            collected.push(Collected { name: unnamed(program.section_name(id)), source, size: left });
        }
    }
    collected
}

struct Tally<'a> {
    linked: Linked<'a>,
    sections: Vec<String>,
    unlisted: Vec<Section<'a>>,
    /// The index of each output section in `sections`.
    places: Map<OutputId, usize>,
    /// What each input section takes of the file.
    bytes: IndexVec<SectionId, u64>,
    contributions: Vec<Contribution<'a>>,
}

impl Tally<'_> {
    /// Adds the linker's own bytes to the last section.
    fn add_own(&mut self, name: &str, size: u64) {
        let name = format!("({name})").into_bytes().into();
        let section = self.sections.len() - 1;
        if size > 0 {
            self.contributions.push(Contribution { name, section, size, ..Contribution::default() });
        }
    }

    fn measure_outputs(&mut self, image: &[u8]) {
        let Linked { program, layout, .. } = self.linked;
        let mut written = if program.is_flat_binary() { None } else { written_sizes(image) };
        for (id, output) in layout.written() {
            let name = program.placement.outputs[id].name;
            let planned = output.header.size;
            let size = match &mut written {
                Some(sizes) => sizes.get_mut(name).and_then(VecDeque::pop_front).unwrap_or(0),
                None if program.is_flat_binary() && !output.is_allocated() => continue,
                None if output.is_in_file() && !output.runs.is_empty() => planned,
                None => 0,
            };
            if written.is_none() {
                let name = String::from_utf8_lossy(name).into_owned();
                self.unlisted.push(Section {
                    role: role_of(&name),
                    name,
                    address: output.header.address,
                    size: planned,
                    stored_size: size,
                    is_loaded: output.is_allocated(),
                    is_writable: output.has(elf::SHF_WRITE),
                    is_code: output.has(elf::SHF_EXECINSTR),
                    data: Default::default(),
                });
            }
            self.places.insert(id, self.sections.len());
            self.sections.push(String::from_utf8_lossy(name).into_owned());
            // The members of a compressed section share its size in proportion.
            let mut left = size;
            let mut share = |bytes: u64| {
                let share =
                    left.min((u128::from(bytes) * u128::from(size) / u128::from(planned.max(1))) as u64);
                left -= share;
                share
            };
            for run in &output.runs {
                match &run.filling {
                    RunContents::Members(description, range) => {
                        for member in layout.members[*description].list[range.clone()].iter() {
                            self.bytes[member.id] = share(member.size);
                        }
                    }
                    RunContents::SyntheticSection(synthetic) => {
                        self.add_own(synthetic.name(program.class), share(run.size))
                    }
                    RunContents::ThunkSection(_) => self.add_own("range thunks", share(run.size)),
                    RunContents::Data(_) => self.add_own("a script's data", share(run.size)),
                    RunContents::Gap => {}
                }
            }
            self.add_own(&format!("padding in {}", String::from_utf8_lossy(name)), left);
        }
        for (name, sizes) in written.into_iter().flatten().filter(|(_, sizes)| !sizes.is_empty()) {
            self.sections.push(String::from_utf8_lossy(name).into_owned());
            self.add_own(&String::from_utf8_lossy(name), sizes.iter().sum());
        }
    }

    /// Splits each live section among its symbols. Gives the contributions of each section.
    fn divide_inputs(&mut self, symbol_map: &SymbolMap, why_live: &WhyLive) -> Map<SectionId, Range<usize>> {
        let Linked { program, selection, .. } = self.linked;
        let mut is_folded = SectionSet::new(program.sections.all.len());
        for fold in &selection.folding.folded {
            is_folded.insert(fold.section);
        }
        let mut is_keeper = SectionSet::new(program.sections.all.len());
        for reason in &why_live.sections {
            if let Some(LiveReason::Section(from, _)) = reason {
                is_keeper.insert(*from);
            }
        }
        let mut ranges = Map::default();
        for id in selection.live.iter() {
            let input = &program.sections[id];
            let first = self.contributions.len();
            let place = self.places.get(&program.placement.output_of(id));
            let section = *place.unwrap_or(&self.sections.len());
            let source = input.file.index().checked_sub(1);
            let contribution = |name, bytes| {
                let (size, folded) = if is_folded.contains(id) { (0, bytes) } else { (bytes, 0) };
                Contribution { name, source, section, size, folded, ..Contribution::default() }
            };
            let mut left = if is_folded.contains(id) { input.size } else { self.bytes[id] };
            for span in symbol_map.spans(id) {
                let size = span.size().min(left);
                left -= size;
                let name = program.symbols.full_name(&program.files, span.symbol);
                self.contributions.push(contribution(name.into(), size));
            }
            let is_named_by_others = is_keeper.contains(id) || selection.folding.survivors.contains(id);
            let has_no_contribution = first == self.contributions.len();
            if left > 0 || (is_named_by_others && has_no_contribution) {
                self.contributions.push(contribution(unnamed(program.section_name(id)), left));
            }
            ranges.insert(id, first..self.contributions.len());
        }
        ranges
    }

    /// Says of each contribution why it is a root, or which other one keeps it.
    fn tie_to_keepers(
        &mut self,
        symbol_map: &SymbolMap,
        why_live: &WhyLive,
        ranges: &Map<SectionId, Range<usize>>,
    ) {
        let program = self.linked.program;
        for (&id, range) in ranges {
            let mut kept_by = None;
            let mut root = None;
            match why_live.sections[id] {
                Some(LiveReason::Root(reason, _)) => root = Some(reason),
                Some(LiveReason::Section(from, site)) => {
                    if let Some(keepers) = ranges.get(&from) {
                        // Bytes that belong to no symbol are a section's last contribution.
                        let span = site.and_then(|(offset, _)| symbol_map.span_at(from, offset));
                        kept_by = Some(span.map_or(keepers.end - 1, |span| keepers.start + span));
                    }
                }
                None => {}
            }
            for contribution in &mut self.contributions[range.clone()] {
                contribution.kept_by = kept_by;
                contribution.root = root;
            }
            // A symbol that makes its section a root does not make its neighbours roots.
            if let Some(LiveReason::Root(_, Some(root_symbol))) = why_live.sections[id] {
                let holder = symbol_map.span_at(id, program.symbols[root_symbol].value);
                let holder = holder.map_or(range.end.wrapping_sub(1), |span| range.start + span);
                for index in range.clone().filter(|&index| index != holder) {
                    let span = symbol_map.spans(id).get(index - range.start);
                    let contribution = &mut self.contributions[index];
                    contribution.root = span.and_then(|span| why_live.root_reason(span.symbol));
                    contribution.shares_section = contribution.root.is_none();
                    contribution.kept_by = if contribution.shares_section { Some(holder) } else { None };
                }
            }
        }
    }

    fn tie_to_survivors(&mut self, ranges: &Map<SectionId, Range<usize>>) {
        for fold in &self.linked.selection.folding.folded {
            let contributions = ranges[&fold.section].clone();
            let into = ranges[&fold.survivor].start;
            for contribution in &mut self.contributions[contributions] {
                contribution.folded_into = Some(into);
            }
        }
    }
}

/// The bytes that each section takes of the file, by name and in order. `None` without a section table.
fn written_sizes(image: &[u8]) -> Option<Map<&[u8], VecDeque<u64>>> {
    let table = *ElfFile64::<LE>::parse(image).ok()?.elf_section_table();
    let mut sizes = Map::<_, VecDeque<_>>::default();
    for header in table.iter().skip(1) {
        let size = header.file_range(LE).map_or(0, |(_, size)| size);
        sizes.entry(table.section_name(LE, header).ok()?).or_default().push_back(size);
    }
    if sizes.is_empty() { None } else { Some(sizes) }
}
