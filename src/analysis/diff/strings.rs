//! Text that only one of two binaries has: dates, paths, compilers' names.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::findings::Cause;
use super::lists::contrast;
use crate::base::par;
use crate::demangle::demangle;
use crate::inspect::image::{Image, Section};

/// Shorter runs of printable bytes are as often part of a number.
pub const SHORTEST: usize = 4;
const LONGEST_SHOWN: usize = 200;

/// In the order in which they are reported.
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

#[derive(Clone, Copy)]
struct Text<'a> {
    text: &'a str,
    section: usize,
    offset: usize,
}

/// A string of A's, one of B's, or one that took the other's place.
type Change<'a> = [Option<Text<'a>>; 2];

/// The causes, and the symbols of A that hold the strings named in them.
pub fn compare(a: &Image, b: &Image) -> (Vec<Cause>, par::Set<usize>) {
    let (old, new) = par::join(|| texts(a, b), || texts(b, a));
    let (old, new) = par::join(|| lacking(a, &old, b, &new), || lacking(b, &new, a, &old));
    let holder = |image: &Image, text: &Text| {
        image.symbol_at(text.section, image.sections[text.section].address.wrapping_add(text.offset as u64))
    };
    let explain = |change: Change| {
        let sides = || [a, b].into_iter().zip(change).filter_map(|(image, text)| Some((image, text?)));
        let class = sides().filter_map(|(image, text)| classify(&image.sections[text.section], &text)).min();
        let class = class.unwrap_or(Class::Other);
        let (image, text) = sides().next()?;
        let place = holder(image, &text)
            .map_or_else(|| image.sections[text.section].name.clone(), |at| demangle(image.symbols[at].name));
        let [old, new] = change.map(|text| Vec::from_iter(text.map(|text| quote(text.text))));
        let (kind, cure) = class.kind_and_cure();
        Some((class, Cause::new(kind, format!("in {place}, {}", contrast(&old, &new))).cure(cure)))
    };
    let mut causes: Vec<_> = pair(a, &old, b, new).into_iter().map(narrow).filter_map(explain).collect();
    causes.sort_by_key(|(class, _)| *class);
    (
        causes.into_iter().map(|(_, cause)| cause).collect(),
        old.iter().filter_map(|text| holder(a, text)).collect(),
    )
}

/// Gives each old string the most similar of the next few new ones.
fn pair<'a>(a: &Image, old: &[Text<'a>], b: &Image, new: Vec<Text<'a>>) -> Vec<Change<'a>> {
    const CANDIDATES: usize = 64;
    let mut new = VecDeque::from(new);
    let mut changes = Vec::new();
    for old in old {
        let section = &a.sections[old.section];
        let class = classify(section, old);
        let similarity = |(index, new): (usize, &Text)| {
            let (start, end) = shared_ends(old.text, new.text);
            let other = &b.sections[new.section];
            let is_alike = start + end >= SHORTEST || classify(other, new) == class;
            (section.name == other.name && is_alike).then_some((start + end, Reverse(index)))
        };
        let best = new.iter().take(CANDIDATES).enumerate().filter_map(similarity).max();
        changes.push([Some(*old), best.and_then(|(_, Reverse(index))| new.remove(index))]);
    }
    changes.extend(new.into_iter().map(|new| [None, Some(new)]));
    changes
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
    let [Some(old), Some(new)] = change else { return change };
    if old.text.len().max(new.text.len()) <= LONGEST_SHOWN {
        return change;
    }
    let (start, end) = shared_ends(old.text, new.text);
    [old, new].map(|Text { text, section, offset }| {
        let from = text.floor_char_boundary(start.saturating_sub(CONTEXT));
        let to = text.ceil_char_boundary(text.len() - end.saturating_sub(CONTEXT));
        Some(Text { text: &text[from..to], section, offset: offset + from })
    })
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
        if holds_text && differs && !section.is_derived() {
            let runs =
                printable_runs(&section.data).map(|(offset, text)| Text { text, section: index, offset });
            texts.extend(
                runs.map(|run| before_jump_table(image, run)).filter(|run| run.text.len() >= SHORTEST),
            );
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

fn lacking<'a>(image: &Image, these: &[Text<'a>], other: &Image, those: &[Text]) -> Vec<Text<'a>> {
    /// Each is a pass over a section.
    const MOST_SEARCHES: usize = 200;
    let mut seen: par::Set<&str> = those.iter().map(|text| text.text).collect();
    let mut searches = 0..MOST_SEARCHES;
    let is_lacking = |found: &&Text<'a>| {
        let section = &image.sections[found.section];
        if !seen.insert(found.text) || classify(section, found).is_none() {
            return false;
        }
        // Text that touches an address may gain or lose a character when the address changes.
        let start = usize::from(!starts_cleanly(section, found));
        let end = found.text.len() - usize::from(!is_terminated(section, found));
        let core = &found.text.as_bytes()[start..end];
        core.len() == found.text.len()
            || searches.next().is_none()
            || memchr::memmem::find(other.data_of(&section.name), core).is_none()
    };
    these.iter().filter(is_lacking).copied().collect()
}

/// `None` for what only follows from a change in the code, or is not text after all.
fn classify(section: &Section, found: &Text) -> Option<Class> {
    let text = found.text;
    let is_producer =
        ["GNU ", "clang LLVM"].iter().any(|name| text.starts_with(name)) || text.contains("clang version");
    match section.name.as_str() {
        ".comment" => Some(Class::Toolchain),
        ".GCC.command.line" => Some(Class::CompilerFlags),
        ".debug_str" if is_producer => Some(Class::CompilerFlags),
        // Before DWARF 5, folders lie among the line programs' bytes, some of which are printable.
        ".debug_line" => (text.starts_with('/') && is_terminated(section, found) && has_path(text))
            .then_some(Class::DebugPath),
        _ if section.is_debug() => (text.starts_with('/') || has_path(text)).then_some(Class::DebugPath),
        _ if has_date(text) => Some(Class::Date),
        _ if has_path(text) => Some(Class::Path),
        _ => is_words(section, found).then_some(Class::Other),
    }
}

fn starts_cleanly(section: &Section, found: &Text) -> bool {
    found.offset.checked_sub(1).is_none_or(|before| section.data[before] == 0)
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
