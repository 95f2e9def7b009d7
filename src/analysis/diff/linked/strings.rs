//! Text that only one of two binaries has: dates, paths, compilers' names.

use std::collections::VecDeque;

use super::origins::{Origins, Wanted};
use crate::analysis::diff::findings::Cause;
use crate::analysis::diff::lists::{contrast, shared_ends};
use crate::analysis::diff::opaque::{SHORTEST_STRING, printable_runs};
use crate::analysis::diff::phrases::{self, contrast_texts, quote};
use crate::base::par;
use crate::demangle::demangle;
use crate::inspect::image::{DEBUG_MAP, Image, Section};

/// How many strings are classified by their differences, and traced to their objects. Both are slow.
const MOST_STUDIED: usize = 200;

/// What a string looks like. The causes are reported in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Toolchain,
    CompilerFlags,
    MacroDate,
    Date,
    CoveragePath,
    Path,
    DebugPath,
    ObjectPath,
    Other,
}

impl Class {
    fn kind_and_cure(self) -> (&'static str, &'static str) {
        match self {
            Self::Toolchain => ("toolchain", "pin one compiler and one linker"),
            Self::CompilerFlags => ("compiler-flags", "use the same flags, or -gno-record-gcc-switches"),
            Self::MacroDate => {
                ("date", "remove __DATE__, __TIME__ and __TIMESTAMP__, or set SOURCE_DATE_EPOCH")
            }
            Self::Date => {
                ("date", "find the step that writes the time into a source, and give it SOURCE_DATE_EPOCH's")
            }
            Self::Path => {
                ("path", "keep folders out of __FILE__ with -ffile-prefix-map=$PWD=. or --remap-path-prefix")
            }
            Self::CoveragePath => ("path", "compile for coverage with PWD=/proc/self/cwd in the environment"),
            Self::DebugPath => ("debug-path", "compile with -ffile-prefix-map=$PWD=. or --remap-path-prefix"),
            Self::ObjectPath => (
                "debug-path",
                "give the objects the same paths from the working directory, or pass -oso_prefix",
            ),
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
    fn wanted(&self) -> Wanted {
        Wanted { section: self.section, offsets: self.offset..self.offset + self.text.len() }
    }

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

impl Change<'_> {
    fn class(&self, a: &Image, b: &Image) -> Class {
        let old = self.old.and_then(|text| classify(&a.sections[text.section], &text));
        let new = self.new.and_then(|text| classify(&b.sections[text.section], &text));
        old.unwrap_or(Class::Other).min(new.unwrap_or(Class::Other))
    }
}

/// The causes, and the symbols of A that hold the strings named in them.
pub fn compare(a: &Image, b: &Image, origins: &[Origins; 2]) -> (Vec<Cause>, par::Set<usize>) {
    let (old, new) = par::join(|| texts(a, b), || texts(b, a));
    let (old, new) = par::join(|| lacking(a, &old, b, &new), || lacking(b, &new, a, &old));
    let mut changes = pair(a, &old, b, new);
    changes.sort_by_cached_key(|change| change.class(a, b));

    let studied = &changes[..changes.len().min(MOST_STUDIED)];
    let wanted = Vec::from_iter(studied.iter().map(|change| change.old.map(|text| text.wanted())));
    let mut objects = origins[0].of_strings(&wanted).into_iter();
    let mut causes = Vec::new();
    for (index, change) in changes.iter().enumerate() {
        let mut cause = explain(a, b, change, index < MOST_STUDIED);
        if let Some(Some(object)) = objects.next() {
            cause.message += &format!(", from {object}");
        }
        causes.push(cause);
    }
    let holders = old.iter().filter_map(|text| text.holder(a)).collect();
    (causes, holders)
}

fn explain(a: &Image, b: &Image, change: &Change, is_studied: bool) -> Cause {
    let class = change.class(a, b);
    let (kind, cure) = class.kind_and_cure();
    let (old, new) = match (change.old, change.new) {
        (Some(old), Some(new)) => (old, new),
        (old, new) => {
            let place = old.map(|text| text.place(a)).or(new.map(|text| text.place(b))).unwrap_or_default();
            let [old, new] = [old, new].map(|text| text.map(|text| quote(text.text)));
            let message = format!("in {place}, {}", contrast(old.as_slice(), new.as_slice()));
            return Cause::new(kind, message).cure(cure);
        }
    };
    let message = format!("in {}, {}", old.place(a), contrast_texts(old.text, new.text));
    // A string may hold a date or a path, and differ in something else.
    if is_studied && let Some(found) = phrases::telling_class(old.text, new.text) {
        return match (class, found) {
            (Class::CompilerFlags, phrases::Class::Path) => Cause::new("debug-path", message).cure(cure),
            (Class::Toolchain | Class::CompilerFlags | Class::ObjectPath, _) => {
                Cause::new(kind, message).cure(cure)
            }
            (_, phrases::Class::Date) if is_from_a_macro(old.text) => {
                let (kind, cure) = Class::MacroDate.kind_and_cure();
                Cause::new(kind, message).cure(cure)
            }
            (Class::CoveragePath | Class::Path | Class::DebugPath, phrases::Class::Path) => {
                Cause::new(kind, message).cure(cure)
            }
            _ => found.cause(message),
        };
    }
    Cause::new(kind, message).cure(cure)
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
        let (start, end) = shared_ends(old.text.as_bytes(), new.text.as_bytes());
        let shared = start + end;
        let is_alike = shared >= SHORTEST_STRING || classify(new_section, new) == class;
        if section.name == new_section.name && is_alike && (best.is_none() || shared > most_shared) {
            best = Some(index);
            most_shared = shared;
        }
    }
    best
}

/// The strings in those sections of `image` that `other` has with other contents.
fn texts<'a>(image: &'a Image, other: &Image) -> Vec<Text<'a>> {
    let others: par::Map<&str, &Section> =
        other.sections.iter().map(|section| (&*section.name, section)).collect();
    let mut texts = Vec::new();
    for (index, section) in image.sections.iter().enumerate() {
        let holds_text = match without_dwo(&section.name) {
            ".debug_str" | ".debug_line_str" | ".debug_line" | ".comment" | ".GCC.command.line" => true,
            DEBUG_MAP => true,
            ".interp" => false,
            name => name.starts_with(".note") || (section.is_loaded && !section.is_code),
        };
        let differs = others.get(&*section.name).is_some_and(|other| other.data != section.data);
        if !holds_text || !differs || section.is_derived() {
            continue;
        }
        for (offset, text) in printable_runs(&section.data) {
            let run = before_jump_table(image, Text { text, section: index, offset });
            if run.text.len() >= SHORTEST_STRING {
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
    match without_dwo(&section.name) {
        ".comment" => Some(Class::Toolchain),
        ".GCC.command.line" => Some(Class::CompilerFlags),
        ".debug_str" if is_producer => Some(Class::CompilerFlags),
        // Before DWARF 5, folders lie among the line programs' bytes, some of which are printable.
        ".debug_line" if text.starts_with('/') && is_terminated(section, found) && has_path(text) => {
            Some(Class::DebugPath)
        }
        ".debug_line" => None,
        DEBUG_MAP => Some(Class::ObjectPath),
        _ => classify_by_text(section, found),
    }
}

/// A file of split debug info has the same sections under longer names.
fn without_dwo(name: &str) -> &str {
    name.strip_suffix(".dwo").unwrap_or(name)
}

fn classify_by_text(section: &Section, found: &Text) -> Option<Class> {
    let text = found.text;
    if section.is_debug() {
        return if text.starts_with('/') || has_path(text) { Some(Class::DebugPath) } else { None };
    }
    if is_from_a_macro(text) {
        Some(Class::MacroDate)
    } else if has_date(text) {
        Some(Class::Date)
    } else if has_path(text) && text.ends_with(".gcda") {
        Some(Class::CoveragePath)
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

/// The text with a zero for each digit.
fn shape(text: &str) -> String {
    text.replace(|letter: char| letter.is_ascii_digit(), "0")
}

fn has_date(text: &str) -> bool {
    let shape = shape(text);
    shape.contains("00:00:00") || shape.contains("0000-00-00")
}

/// Whether the text has a date as a compiler writes it. `date` has a zone before the year, and most others a dash.
fn is_from_a_macro(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let shape = shape(text);
    if !shape.contains("0 0000") && !shape.contains("00:00:00") {
        return false;
    }
    let has_month_before = |rest: &str| MONTHS.iter().any(|month| shape.contains(&format!("{month}{rest}")));
    let is_date = has_month_before(" 00 0000") || has_month_before("  0 0000");
    let is_timestamp = shape.contains("0 00:00:00 0000");
    let is_time_alone = shape.contains("00:00:00") && shape.matches('0').count() == 6;
    is_date || is_timestamp || is_time_alone
}

/// Whether some word is an absolute path of at least two steps.
fn has_path(text: &str) -> bool {
    let is_step =
        |step: &str| step.len() > 1 && step.chars().all(|c| c.is_alphanumeric() || "._-+".contains(c));
    text.split([' ', '=', '"', '\'', '(', ':']).any(|word| {
        word.strip_prefix('/').and_then(|path| path.split_once('/')).is_some_and(|(first, _)| is_step(first))
    })
}
