//! `__unwind_info`, in which the unwinder finds the encoding for an address.
//!
//! An entry holds until the next, so neighbours with one encoding share it, and code with no unwind info needs an entry
//! that says so. An index leads to *pages*. An entry there is 24 bits of offset and the 8-bit number of an encoding,
//! which is either among the common ones or the page's own. Personalities and exception tables have lists of their own.

use std::cmp::Reverse;

use super::frames::{self, Cies};
use super::plan::{OutputSection, Placed, UnwindEntry, UnwindPlan};
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::macho::model::symbol::Location;
use crate::macho::program::{AtomFlags, Function, Program};

const HAS_LSDA: u32 = 1 << 30;
const PERSONALITY_SHIFT: u32 = 28;
const MOST_PERSONALITIES: usize = 3;
/// An encoding has 24 bits for the offset of an FDE. With zero there, the unwinder searches.
const LAST_FDE_OFFSET: u64 = (1 << 24) - 1;

const MOST_COMMON_ENCODINGS: usize = 127;
const MOST_ENCODINGS: usize = 256;
const COMPRESSED_PAGE: u32 = 3;
const PAGE_HEADER_WORDS: usize = 3;
const PAGE_WORDS: usize = 1024;
const HEADER_WORDS: usize = 7;

/// `sections` are in their final order.
pub fn plan(program: &Program, sections: &[OutputSection]) -> Result<UnwindPlan> {
    let mut planner =
        Planner { program, plan: UnwindPlan::default(), cies: Cies::default(), needs_table: false };
    let mut end = None;
    for section in sections {
        for &id in section.members() {
            let atom = &program.atoms[id];
            let functions = program.functions(id);
            if functions.is_empty() && (!section.is_code() || atom.size == 0) {
                continue;
            }
            let mut covered = 0;
            for function in functions {
                if covered < function.start.offset {
                    planner.push_gap(Location { atom: id, offset: covered });
                }
                planner.push_function(function)?;
                covered = function.start.offset.saturating_add(function.length);
            }
            // After a lone function there is only padding.
            if covered < atom.size && (functions.is_empty() || atom.has(AtomFlags::HAS_INNER_SYMBOLS)) {
                planner.push_gap(Location { atom: id, offset: covered });
            }
            end = Some(Location { atom: id, offset: atom.size });
        }
        if let Some(end) = end {
            planner.push_gap(end);
        }
    }
    let Planner { mut plan, needs_table, .. } = planner;
    if !needs_table {
        plan.entries.clear();
    }
    Ok(plan)
}

struct Planner<'p, 'a> {
    program: &'p Program<'a>,
    plan: UnwindPlan,
    cies: Cies<'a>,
    needs_table: bool,
}

impl Planner<'_, '_> {
    fn push_gap(&mut self, start: Location) {
        self.push(UnwindEntry { start, encoding: 0, lsda: None });
    }

    fn push_function(&mut self, function: &Function) -> Result<()> {
        let config = self.program.config;
        self.needs_table |= function.fde.is_none() || !config.layout.no_unwind_info;
        if let Some(index) = function.fde {
            let offset = frames::add(self.program, &mut self.plan, &mut self.cies, function, index);
            let hint = if offset <= LAST_FDE_OFFSET { offset as u32 } else { 0 };
            self.push(UnwindEntry {
                start: function.start,
                encoding: config.cpu.info().dwarf_encoding | hint,
                lsda: None,
            });
            return Ok(());
        }
        let mut encoding = function.encoding & !(HAS_LSDA | 3 << PERSONALITY_SHIFT);
        if function.lsda.is_some() {
            encoding |= HAS_LSDA;
        }
        if let Some(personality) = function.personality {
            let (index, _) = self.plan.personalities.insert_full(personality);
            if index >= MOST_PERSONALITIES {
                let file = self.program.files[self.program.atoms[function.start.atom].file].object.id;
                let cause = "it has a fourth personality routine, and compact unwind has room for three";
                return Err(Error::bad_file(
                    file,
                    format_args!(
                        "{cause}; compile it with -femit-dwarf-unwind=always, and pass -keep_dwarf_unwind"
                    ),
                ));
            }
            encoding |= (index as u32 + 1) << PERSONALITY_SHIFT;
        }
        self.push(UnwindEntry { start: function.start, encoding, lsda: function.lsda });
        Ok(())
    }

    fn push(&mut self, entry: UnwindEntry) {
        let may_share = entry.lsda.is_none() && !self.program.config.cpu.unwinder_reads_code(entry.encoding);
        if !(may_share && self.plan.entries.last().is_some_and(|last| last.encoding == entry.encoding)) {
            self.plan.entries.push(entry);
        }
    }
}

/// An entry whose places are offsets in the image.
struct Row {
    start: u32,
    encoding: u32,
    lsda: Option<u32>,
}

pub fn encode(placed: &Placed) -> Result<Vec<u8>> {
    let Placed { layout, .. } = placed;
    let offset = |address: u64| {
        u32::try_from(address - layout.starts.image)
            .map_err(|_| Error::Unlinkable("unwind info reaches only the first 4 GiB of an image".into()))
    };
    let mut rows: Vec<Row> = Vec::with_capacity(layout.unwind.entries.len());
    for entry in &layout.unwind.entries {
        let start = offset(layout.address(entry.start))?;
        // An entry that covers no byte would confuse the unwinder's search.
        rows.pop_if(|last| last.start == start);
        rows.push(Row {
            start,
            encoding: entry.encoding,
            lsda: entry.lsda.map(|lsda| offset(layout.address(lsda))).transpose()?,
        });
    }
    let Some(end) = rows.pop() else { return Ok(Vec::new()) };
    let common = common_encodings(&rows);
    let mut index = Vec::new();
    let mut lsdas = Vec::new();
    let mut pages = Vec::new();
    let mut rest = &rows[..];
    while let Some(first) = rest.first() {
        index.push((first.start, Some(pages.len()), lsdas.len()));
        let count = push_page(&mut pages, rest, &common);
        for row in rest.split_off(..count).expect("the page is a part of them") {
            lsdas.extend(row.lsda.into_iter().flat_map(|lsda| [row.start, lsda]));
        }
    }
    index.push((end.start, None, lsdas.len()));
    let personalities = &layout.unwind.personalities;
    let first_personality = HEADER_WORDS + common.len();
    let first_index = first_personality + personalities.len();
    let first_lsda = first_index + 3 * index.len();
    let first_page = first_lsda + lsdas.len();
    let header = [
        1,
        4 * HEADER_WORDS,
        common.len(),
        4 * first_personality,
        personalities.len(),
        4 * first_index,
        index.len(),
    ];
    let mut words = Vec::from(header.map(|word| word as u32));
    words.extend(&common);
    for &personality in personalities {
        words.push(offset(placed.slot_address(personality))?);
    }
    for (start, page, lsda) in index {
        words.extend([
            start,
            page.map_or(0, |page| 4 * (first_page + page)) as u32,
            4 * (first_lsda + lsda) as u32,
        ]);
    }
    Ok(words.into_iter().chain(lsdas).chain(pages).flat_map(u32::to_le_bytes).collect())
}

fn common_encodings(rows: &[Row]) -> Set<u32> {
    let mut counts = Map::<u32, usize>::default();
    for row in rows {
        *counts.entry(row.encoding).or_default() += 1;
    }
    counts.retain(|_, count| *count > 1);
    counts.sort_by_cached_key(|&encoding, &count| (Reverse(count), encoding));
    counts.into_keys().take(MOST_COMMON_ENCODINGS).collect()
}

/// Makes a page of as many of `rows` as fit, and gives their number.
fn push_page(words: &mut Vec<u32>, rows: &[Row], common: &Set<u32>) -> usize {
    let mut own = Set::default();
    let mut entries = Vec::new();
    for row in rows {
        let distance = row.start - rows[0].start;
        let known = common
            .get_index_of(&row.encoding)
            .or_else(|| Some(common.len() + own.get_index_of(&row.encoding)?));
        let number = known.unwrap_or(common.len() + own.len());
        let size = PAGE_HEADER_WORDS + entries.len() + 1 + own.len() + usize::from(known.is_none());
        if distance >= 1 << 24 || number >= MOST_ENCODINGS || size > PAGE_WORDS {
            break;
        }
        if known.is_none() {
            own.insert(row.encoding);
        }
        entries.push((number as u32) << 24 | distance);
    }
    let list = |first_word: usize, count: usize| (count << 16 | (4 * first_word)) as u32;
    words.extend([
        COMPRESSED_PAGE,
        list(PAGE_HEADER_WORDS, entries.len()),
        list(PAGE_HEADER_WORDS + entries.len(), own.len()),
    ]);
    words.extend(&entries);
    words.extend(own);
    entries.len()
}
