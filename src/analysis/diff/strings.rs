//! Text that only one of two binaries has: dates, paths, compilers' names.

use std::collections::VecDeque;

use super::findings::Cause;
use super::lists::contrast;
use crate::base::par;
use crate::demangle::demangle;
use crate::inspect::image::{Image, Section};

/// Shorter runs of printable bytes are as often part of a number.
pub const SHORTEST: usize = 4;
const LONGEST_SHOWN: usize = 200;

/// What a string looks like. The causes are reported in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Toolchain,
    CompilerFlags,
    Date,
    Path,
    DebugPath,
    Other,
}

impl Class {
    fn kind_and_cure(self) -> (&'static str, &'static str) {
        match self {
            Self::Toolchain => ("toolchain", "pin one compiler and one linker"),
            Self::CompilerFlags => ("compiler-flags", "use the same flags, or -gno-record-gcc-switches"),
            Self::Date => ("date", "remove __DATE__, __TIME__ and __TIMESTAMP__, or set SOURCE_DATE_EPOCH"),
            Self::Path => {
                ("path", "keep folders out of __FILE__ with -ffile-prefix-map=$PWD=. or --remap-path-prefix")
            }
            Self::DebugPath => ("debug-path", "compile with -ffile-prefix-map=$PWD=. or --remap-path-prefix"),
            Self::Other => {
                ("string", "if it is a host, a user or a revision, keep build stamps out of the binary")
            }
        }
    }
}

/// A run of printable bytes in a section.
#[derive(Clone, Copy)]
struct Text<'a> {
    text: &'a str,
    section: usize,
    offset: usize,
}

impl Text<'_> {
    /// The symbol whose bytes it lies in.
    fn holder(&self, image: &Image) -> Option<usize> {
        let address = image.sections[self.section].address.wrapping_add(self.offset as u64);
        image.symbol_at(self.section, address)
    }

    /// The name of its symbol, or else that of its section.
    fn place(&self, image: &Image) -> String {
        match self.holder(image) {
            Some(symbol) => demangle(image.symbols[symbol].name),
            None => image.sections[self.section].name.clone(),
        }
    }
}

/// A string of A's, one of B's, or one that took the other's place.
#[derive(Clone, Copy)]
struct Change<'a> {
    old: Option<Text<'a>>,
    new: Option<Text<'a>>,
}

/// The causes, and the symbols of A that hold the strings named in them.
pub fn compare(a: &Image, b: &Image) -> (Vec<Cause>, par::Set<usize>) {
    let (old, new) = par::join(|| texts(a, b), || texts(b, a));
    let (old, new) = par::join(|| lacking(a, &old, b, &new), || lacking(b, &new, a, &old));
    let changes = pair(a, &old, b, new);
    let mut classified: Vec<_> = changes.into_iter().map(|change| explain(a, b, narrow(change))).collect();
    classified.sort_by_key(|(class, _)| *class);
    let causes = classified.into_iter().map(|(_, cause)| cause).collect();
    let holders = old.iter().filter_map(|text| text.holder(a)).collect();
    (causes, holders)
}

fn explain(a: &Image, b: &Image, Change { old, new }: Change) -> (Class, Cause) {
    let old_class = old.and_then(|text| classify(&a.sections[text.section], &text));
    let new_class = new.and_then(|text| classify(&b.sections[text.section], &text));
    let class = old_class.unwrap_or(Class::Other).min(new_class.unwrap_or(Class::Other));
    let place = match old {
        Some(text) => text.place(a),
        None => new.expect("a change has a string").place(b),
    };
    let old = old.map(|text| quote(text.text));
    let new = new.map(|text| quote(text.text));
    let (kind, cure) = class.kind_and_cure();
    let message = format!("in {place}, {}", contrast(old.as_slice(), new.as_slice()));
    (class, Cause::new(kind, message).cure(cure))
}

/// Gives each old string the most similar of the next few new ones.
fn pair<'a>(a: &Image, old: &[Text<'a>], b: &Image, new: Vec<Text<'a>>) -> Vec<Change<'a>> {
    let mut unpaired = VecDeque::from(new);
    let mut changes = Vec::new();
    for old in old {
        let new = match most_similar(a, old, b, &unpaired) {
            Some(index) => unpaired.remove(index),
            None => None,
        };
        changes.push(Change { old: Some(*old), new });
    }
    for new in unpaired {
        changes.push(Change { old: None, new: Some(new) });
    }
    changes
}

fn most_similar(a: &Image, old: &Text, b: &Image, candidates: &VecDeque<Text>) -> Option<usize> {
    const MOST_CANDIDATES: usize = 64;
    let section = &a.sections[old.section];
    let class = classify(section, old);
    let mut best = None;
    let mut most_shared = 0;
    for (index, new) in candidates.iter().take(MOST_CANDIDATES).enumerate() {
        let new_section = &b.sections[new.section];
        let (start, end) = shared_ends(old.text, new.text);
        let shared = start + end;
        let is_alike = shared >= SHORTEST || classify(new_section, new) == class;
        if section.name == new_section.name && is_alike && (best.is_none() || shared > most_shared) {
            best = Some(index);
            most_shared = shared;
        }
    }
    best
}

/// How many bytes two strings share at their starts, and then at their ends.
fn shared_ends(a: &str, b: &str) -> (usize, usize) {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let ends = a.bytes().skip(start).rev().zip(b.bytes().skip(start).rev());
    (start, ends.take_while(|(a, b)| a == b).count())
}

/// Cuts long strings down to the part that differs, with a little around it.
fn narrow<'a>(change: Change<'a>) -> Change<'a> {
    const CONTEXT: usize = 40;
    let (Some(old), Some(new)) = (change.old, change.new) else { return change };
    if old.text.len().max(new.text.len()) <= LONGEST_SHOWN {
        return change;
    }
    let (start, end) = shared_ends(old.text, new.text);
    let cut = |Text { text, section, offset }: Text<'a>| {
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = text.ceil_char_boundary(text.len() - end.saturating_sub(CONTEXT));
        Some(Text { text: &text[from..to], section, offset: offset + from })
    };
    Change { old: cut(old), new: cut(new) }
}

/// The strings in those sections of `image` that `other` has with other contents.
fn texts<'a>(image: &'a Image, other: &Image) -> Vec<Text<'a>> {
    let others: par::Map<&str, &Section> =
        other.sections.iter().map(|section| (&*section.name, section)).collect();
    let mut texts = Vec::new();
    for (index, section) in image.sections.iter().enumerate() {
        let holds_text = match section.name.as_str() {
            ".debug_str" | ".debug_line_str" | ".debug_line" | ".comment" | ".GCC.command.line" => true,
            ".interp" => false,
            name => name.starts_with(".note") || (section.is_loaded && !section.is_code),
        };
        let differs = others.get(&*section.name).is_some_and(|other| other.data != section.data);
        if !holds_text || !differs || section.is_derived() {
            continue;
        }
        for (offset, text) in printable_runs(&section.data) {
            let run = before_jump_table(image, Text { text, section: index, offset });
            if run.text.len() >= SHORTEST {
                texts.push(run);
            }
        }
    }
    texts
}

/// A vector constant is text with no terminator, and runs on into the first entry of a table after it.
fn before_jump_table<'a>(image: &Image, run: Text<'a>) -> Text<'a> {
    let section = &image.sections[run.section];
    let start = (run.offset + run.text.len() - 1) / 4 * 4;
    let leads_to_code = |entry: &[u8; 4]| {
        let target =
            section.address.wrapping_add(start as u64).wrapping_add_signed(i32::from_le_bytes(*entry).into());
        image.section_at(target).is_some_and(|index| image.sections[index].is_code)
    };
    let entries = section.data[start..].as_chunks().0.get(..2);
    if section.is_loaded && entries.is_some_and(|entries| entries.iter().all(leads_to_code)) {
        return Text { text: &run.text[..run.text.floor_char_boundary(start - run.offset)], ..run };
    }
    run
}

/// Rust's strings have no terminator, so a run ends at any byte that is not text.
fn printable_runs(data: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    let valid =
        data.split(|&byte| byte < b' ' && !byte.is_ascii_whitespace()).filter(|run| run.len() >= SHORTEST);
    let runs = valid.flat_map(|run| run.utf8_chunks()).map(|chunk| chunk.valid());
    runs.filter(|run| run.len() >= SHORTEST).map(|run| (run.as_ptr().addr() - data.as_ptr().addr(), run))
}

/// Those of `image`'s strings that `other` lacks, once each.
fn lacking<'a>(image: &Image, these: &[Text<'a>], other: &Image, those: &[Text]) -> Vec<Text<'a>> {
    /// Each search is a pass over a section.
    const MOST_SEARCHES: usize = 200;
    let mut seen: par::Set<&str> = those.iter().map(|text| text.text).collect();
    let mut searches = 0;
    let mut lacking = Vec::new();
    for found in these {
        let section = &image.sections[found.section];
        if !seen.insert(found.text) || classify(section, found).is_none() {
            continue;
        }
        // Text that touches an address may gain or lose a character when the address changes.
        let mut core = found.text.as_bytes();
        if !starts_cleanly(section, found) {
            core = &core[1..];
        }
        if !is_terminated(section, found) {
            core = &core[..core.len() - 1];
        }
        if core.len() < found.text.len() && searches < MOST_SEARCHES {
            searches += 1;
            if memchr::memmem::find(other.data_of(&section.name), core).is_some() {
                continue;
            }
        }
        lacking.push(*found);
    }
    lacking
}

/// A run has no class if it only follows from a change in the code, or is not text after all.
fn classify(section: &Section, found: &Text) -> Option<Class> {
    let text = found.text;
    let is_producer =
        ["GNU ", "clang LLVM"].iter().any(|name| text.starts_with(name)) || text.contains("clang version");
    match section.name.as_str() {
        ".comment" => Some(Class::Toolchain),
        ".GCC.command.line" => Some(Class::CompilerFlags),
        ".debug_str" if is_producer => Some(Class::CompilerFlags),
        // Before DWARF 5, folders lie among the line programs' bytes, some of which are printable.
        ".debug_line" if text.starts_with('/') && is_terminated(section, found) && has_path(text) => {
            Some(Class::DebugPath)
        }
        ".debug_line" => None,
        _ => classify_by_text(section, found),
    }
}

fn classify_by_text(section: &Section, found: &Text) -> Option<Class> {
    let text = found.text;
    if section.is_debug() {
        return if text.starts_with('/') || has_path(text) { Some(Class::DebugPath) } else { None };
    }
    if has_date(text) {
        Some(Class::Date)
    } else if has_path(text) {
        Some(Class::Path)
    } else if is_words(section, found) {
        Some(Class::Other)
    } else {
        None
    }
}

fn starts_cleanly(section: &Section, found: &Text) -> bool {
    found.offset == 0 || section.data[found.offset - 1] == 0
}

fn is_terminated(section: &Section, found: &Text) -> bool {
    section.data.get(found.offset + found.text.len()).is_none_or(|byte| *byte == 0)
}

/// Addresses and jump tables hold short runs of printable bytes, which change whenever code moves.
fn is_words(section: &Section, found: &Text) -> bool {
    const LONGER_THAN_AN_ADDRESS: usize = 9;
    let is_plain = found.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" .-_%:\n".contains(&byte));
    found.text.len() >= LONGER_THAN_AN_ADDRESS
        || (starts_cleanly(section, found) && is_plain && is_terminated(section, found))
}

fn has_date(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let shape: String = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let has_day =
        |month: &&str| [" 00 0000", "  0 0000"].iter().any(|day| shape.contains(&format!("{month}{day}")));
    shape.contains("00:00:00")
        || shape.contains("0000-00-00")
        || (shape.contains("0 0000") && MONTHS.iter().any(has_day))
}

/// Whether some word is an absolute path of at least two steps.
fn has_path(text: &str) -> bool {
    let is_step =
        |step: &str| step.len() > 1 && step.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
    text.split([' ', '=', '"', '\'', '(', ':']).any(|word| {
        word.strip_prefix('/').and_then(|path| path.split_once('/')).is_some_and(|(first, _)| is_step(first))
    })
}

fn quote(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(LONGEST_SHOWN)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
