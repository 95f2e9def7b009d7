//! What became of each input section, by the linker's own account.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use object::elf::*;

use crate::bytes::{Bytes, Name};
use crate::elf::{Elf, Section};
use crate::inputs::Object;
use crate::map::{InputRow, Map};

/// An object and one of its sections.
pub type SectionId = (usize, usize);

/// The numbers are indices of the map's input rows.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Placed(usize),
    Folded(usize),
    Collected,
    Absent,
}

pub struct Placement {
    pub fates: Vec<Vec<Fate>>,
    /// The section header of each of the map's output sections.
    headers: Vec<usize>,
    /// Where each string or constant lies in each output section.
    pieces: HashMap<(usize, Bytes), Vec<u64>>,
    /// The outlines of the inputs' strings, if a string may lie at the end of another. Other tails are never asked for.
    tails: HashSet<Outline>,
}

/// A string's length and first bytes.
type Outline = (usize, Bytes);

fn outline(string: Bytes) -> Outline {
    (string.len(), &string[..string.len().min(16)])
}

impl Fate {
    pub fn row(self) -> Option<usize> {
        match self {
            Self::Placed(row) | Self::Folded(row) => Some(row),
            Self::Collected | Self::Absent => None,
        }
    }
}

pub fn is_mergeable(object: &Object, index: usize) -> bool {
    let section = &object.sections[index];
    let is_constant = !section.has(SHF_WRITE) && object.relocations[index].is_empty();
    section.has(SHF_MERGE) && section.entry_size != 0 && !section.data.is_empty() && is_constant
}

/// The start and the bytes of the string or constant of `data` that holds `offset`.
pub fn piece_at(section: &Section, data: Bytes, offset: usize) -> (usize, Bytes) {
    let width = section.entry_size as usize;
    let mut start = offset.min(data.len() - 1) / width * width;
    let mut end = start + width;
    if section.has(SHF_STRINGS) {
        let is_end = |at: usize| data[at - 1] == 0 && data[at - width..at].iter().all(|&byte| byte == 0);
        while start > 0 && !is_end(start) {
            start -= width;
        }
        while end < data.len() && !is_end(end) {
            end += width;
        }
    }
    (start, &data[start..end.min(data.len())])
}

/// Each string or constant of `data`, with its offset.
pub fn pieces_of(section: &Section, data: Bytes) -> impl Iterator<Item = (usize, Bytes)> {
    let at = move |offset: usize| (offset < data.len()).then(|| (offset, piece_at(section, data, offset).1));
    std::iter::successors(at(0), move |&(offset, piece)| at(offset + piece.len()))
}

fn outlines_of_strings(objects: &[Object]) -> HashSet<Outline> {
    let mut outlines = HashSet::default();
    for object in objects {
        for (index, section) in object.sections.iter().enumerate() {
            if section.has(SHF_STRINGS) && is_mergeable(object, index) {
                outlines.extend(pieces_of(section, section.data).map(|(_, piece)| outline(piece)));
            }
        }
    }
    outlines
}

impl Placement {
    pub fn new(objects: &[Object], map: &Map, output: &Elf, has_tails: bool) -> Option<Self> {
        let fates = objects.iter().map(|object| vec![Fate::Absent; object.sections.len()]).collect();
        let tails = if has_tails { outlines_of_strings(objects) } else { HashSet::default() };
        let mut placement = Self { fates, headers: headers(map, output)?, pieces: HashMap::default(), tails };
        let mut unclaimed: HashMap<String, Vec<SectionId>> = HashMap::default();
        for (number, object) in objects.iter().enumerate() {
            for index in 1..object.sections.len() {
                unclaimed.entry(object.label(index)).or_default().push((number, index));
            }
        }
        let mut rows: HashMap<Name, Vec<usize>> = HashMap::default();
        // The sections that their labels identify go first, and then help to tell namesakes apart.
        let mut order: Vec<(usize, &InputRow)> = map.inputs.iter().enumerate().collect();
        order.sort_by_cached_key(|(_, row)| {
            unclaimed.get(row.label).is_some_and(|candidates| candidates.len() > 1)
        });
        for (number, row) in order {
            rows.entry(row.label).or_default().push(number);
            let Some(candidates) = unclaimed.get_mut(row.label).filter(|candidates| !candidates.is_empty())
            else {
                let is_made = row.label.starts_with('<') || row.label.ends_with("COMMON)");
                require!(is_made, "the map lists {}, which no input has", row.label);
                if let Some(section) = mergeable_by_name(row.label) {
                    placement.add_pieces(&section, row, placement.bytes(row, output));
                }
                continue;
            };
            let bytes = placement.bytes(row, output);
            let (object, index) = take_best(candidates, |id| {
                (likeness(objects, id, row, bytes), placement.company(objects, map, id))
            });
            placement.fates[object][index] = Fate::Placed(number);
            if is_mergeable(&objects[object], index) {
                placement.add_pieces(&objects[object].sections[index], row, bytes);
            }
        }
        for &(selected, label) in &map.folded {
            let candidates = unclaimed.get_mut(label).filter(|candidates| !candidates.is_empty());
            let (Some(candidates), Some(rows)) = (candidates, rows.get(selected)) else {
                require!(label.starts_with('<'), "{label} is folded into {selected}, which the map lacks");
                continue;
            };
            let likeness_to = |id, row: usize| {
                likeness(objects, id, &map.inputs[row], placement.bytes(&map.inputs[row], output))
            };
            let id = take_best(candidates, |id| rows.iter().map(|&row| likeness_to(id, row)).max());
            let row = take_best(&mut rows.clone(), |row| likeness_to(id, row));
            placement.fates[id.0][id.1] = Fate::Folded(row);
        }
        for &label in &map.collected {
            if let Some(candidates) = unclaimed.get_mut(label).filter(|candidates| !candidates.is_empty()) {
                // A namesake in a group may be a losing copy, and needs no other reason.
                let (object, index) =
                    take_best(candidates, |id| !objects[id.0].sections[id.1].has(SHF_GROUP));
                placement.fates[object][index] = Fate::Collected;
            }
        }
        Some(placement)
    }

    /// Whether the sections that this one goes with were placed, and how early the one that it follows.
    fn company(&self, objects: &[Object], map: &Map, (object, index): SectionId) -> (bool, Reverse<u64>) {
        let section = &objects[object].sections[index];
        let row_of = |index: usize| self.fates[object][index].row();
        if section.has(SHF_LINK_ORDER) && section.link != 0 {
            let address = row_of(section.link).map(|row| map.inputs[row].address);
            return (address.is_some(), Reverse(address.unwrap_or(0)));
        }
        let mut groups = objects[object].groups.iter().filter(|group| group.members.contains(&index));
        let is_placed = !section.has(SHF_GROUP)
            || groups.any(|group| group.members.iter().any(|&other| row_of(other).is_some()));
        (is_placed, Reverse(0))
    }

    /// The index of the output section that holds a row.
    pub fn header(&self, row: &InputRow) -> usize {
        self.headers[row.output]
    }

    pub fn bytes(&self, row: &InputRow, output: &Elf) -> Bytes {
        let section = &output.sections[self.header(row)];
        let start = row.address.wrapping_sub(section.address) as usize;
        section.data.get(start..start.saturating_add(row.size as usize)).unwrap_or_default()
    }

    /// Where a string or constant lies in the output section of `row`.
    pub fn copies(&self, row: &InputRow, piece: Bytes) -> &[u64] {
        self.pieces.get(&(row.output, piece)).map_or(&[], Vec::as_slice)
    }

    fn add_pieces(&mut self, section: &Section, row: &InputRow, bytes: Bytes) {
        let has_tails = !self.tails.is_empty() && section.has(SHF_STRINGS);
        for (offset, piece) in pieces_of(section, bytes) {
            let starts = if has_tails { piece.len() } else { 1 };
            for start in (0..starts).step_by(section.entry_size.max(1) as usize) {
                if start == 0 || self.tails.contains(&outline(&piece[start..])) {
                    let address = row.address + (offset + start) as u64;
                    self.pieces.entry((row.output, &piece[start..])).or_default().push(address);
                }
            }
        }
    }
}

/// The linker and LTO's objects have strings and constants too, and only their names tell of what kind.
fn mergeable_by_name(label: &str) -> Option<Section> {
    let name = label.rsplit_once(":(")?.1.strip_suffix(')')?;
    let (flags, size) = if matches!(name, ".comment" | ".debug_str" | ".debug_line_str") {
        (SHF_STRINGS, "1")
    } else if let Some((_, rest)) = name.rsplit_once(".str") {
        (SHF_STRINGS, rest.split('.').next()?)
    } else {
        (0, name.rsplit_once(".cst")?.1)
    };
    Some(Section { flags: flags.into(), entry_size: size.parse().ok()?, ..Section::default() })
}

fn headers(map: &Map, output: &Elf) -> Option<Vec<usize>> {
    let mut by_name: HashMap<Name, Vec<usize>> = HashMap::default();
    for (index, section) in output.sections.iter().enumerate().skip(1).rev() {
        by_name.entry(section.name).or_default().push(index);
    }
    let mut headers = Vec::new();
    for row in &map.outputs {
        let Some(index) = by_name.get_mut(row.name).and_then(Vec::pop) else {
            complain!("the map lists {}, which the output lacks", row.name);
            return None;
        };
        let section = &output.sections[index];
        let has_size = row.size == section.size || row.size == section.file_size;
        require!(section.address == row.address && has_size, "{} is not where the map says", row.name);
        headers.push(index);
    }
    Some(headers)
}

/// Removes the first of the candidates that score highest.
fn take_best<T: Copy, S: Ord>(candidates: &mut Vec<T>, score: impl Fn(T) -> S) -> T {
    if candidates.len() == 1 {
        return candidates.remove(0);
    }
    let best = (0..candidates.len()).rev().max_by_key(|&at| score(candidates[at]));
    candidates.remove(best.unwrap_or(0))
}

/// A label does not tell sections of one name apart, so their sizes, symbols and bytes have to.
fn likeness(
    objects: &[Object],
    (object, index): SectionId,
    row: &InputRow,
    bytes: Bytes,
) -> (bool, usize, usize) {
    let object = &objects[object];
    let section = &object.sections[index];
    if section.size != row.size && !is_mergeable(object, index) && section.name != ".eh_frame" {
        return (false, 0, 0);
    }
    let own = object.symbols.iter().filter(|symbol| symbol.section == Some(index));
    let first = own.filter_map(|symbol| row.symbols.iter().position(|listed| listed.0 == symbol.name)).min();
    // The symbols of folded sections follow the section's own.
    let symbols = first.map_or(0, |position| row.symbols.len() - position);
    let mut differs: Vec<bool> = section.data.iter().zip(bytes).map(|(a, b)| a != b).collect();
    for rela in &object.relocations[index] {
        let start = (rela.offset as usize).min(differs.len());
        let end = (start + 4).min(differs.len());
        differs[start..end].fill(false);
    }
    (true, symbols, differs.iter().filter(|&&differs| !differs).count())
}
