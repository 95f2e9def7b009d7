//! Text that only one of two binaries has: dates, paths, compilers' names.

use object::elf;

use super::image::{Image, Section};
use super::{Cause, contrast};
use crate::diag::demangle;
use crate::par;

/// Shorter runs of printable bytes are as often part of a number.
const SHORTEST: usize = 4;
const LONGEST_SHOWN: usize = 200;

/// In the order in which they are reported.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Toolchain,
    CompilerFlags,
    Date,
    Path,
    DebugPath,
    Other,
}

const CLASSES: [(Class, &str, &str); 6] = [
    (Class::Toolchain, "toolchain", "pin one compiler and one linker"),
    (
        Class::CompilerFlags,
        "compiler-flags",
        "use the same flags; -gno-record-gcc-switches keeps them out of debug info",
    ),
    (
        Class::Date,
        "date",
        "remove __DATE__, __TIME__ and __TIMESTAMP__ (-Wdate-time finds them), or set SOURCE_DATE_EPOCH",
    ),
    (
        Class::Path,
        "path",
        "__FILE__ or a macro holds a folder: use relative paths, -ffile-prefix-map=$PWD=. or rustc's --remap-path-prefix",
    ),
    (Class::DebugPath, "debug-path", "compile with -ffile-prefix-map=$PWD=. or rustc's --remap-path-prefix"),
    (Class::Other, "string", "if it is a host, a user or a revision, keep build stamps out of the binary"),
];

struct Text<'a> {
    text: &'a str,
    section: usize,
    offset: usize,
}

/// The causes, and the symbols of A that hold the strings named in them.
pub fn compare(a: &Image, b: &Image) -> (Vec<Cause>, par::Set<usize>) {
    let mut causes = Vec::new();
    let (old, new) = par::join(|| texts(a, b), || texts(b, a));
    let (only_old, only_new) = par::join(|| lacking(a, &old, &new), || lacking(b, &new, &old));
    let holder = |image: &Image, text: &Text| {
        image.symbol_at(text.section, image.sections[text.section].address.wrapping_add(text.offset as u64))
    };
    for (class, kind, cure) in CLASSES {
        let [old, new] = [&only_old, &only_new]
            .map(|texts| Vec::from_iter(texts.iter().filter(|(of, _)| *of == class).map(|(_, text)| *text)));
        for index in 0..old.len().max(new.len()) {
            let (old, new) = (old.get(index), new.get(index));
            let Some((image, text)) = old.map(|text| (a, text)).or(new.map(|text| (b, text))) else { break };
            let place = holder(image, text).map_or_else(
                || image.sections[text.section].name.clone(),
                |at| demangle(image.symbols[at].name),
            );
            let [old, new] = [old, new].map(|text| Vec::from_iter(text.map(|text| quote(text.text))));
            causes.push(Cause::new(kind, format!("in {place}, {}", contrast(&old, &new))).cure(cure));
        }
    }
    (causes, only_old.iter().filter_map(|(_, text)| holder(a, text)).collect())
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
            name => {
                name.starts_with(".note") || (section.has(elf::SHF_ALLOC) && !section.has(elf::SHF_EXECINSTR))
            }
        };
        let differs = others.get(&*section.name).is_some_and(|other| other.data != section.data);
        if holds_text && differs && !section.is_derived() {
            texts.extend(printable_runs(&section.data).map(|(offset, text)| Text {
                text,
                section: index,
                offset,
            }));
        }
    }
    texts
}

/// Rust's strings have no terminator, so a run ends at any byte that is not text.
fn printable_runs(data: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    let valid =
        data.split(|&byte| byte < b' ' && !byte.is_ascii_whitespace()).filter(|run| run.len() >= SHORTEST);
    let runs = valid.flat_map(|run| run.utf8_chunks()).map(|chunk| chunk.valid());
    runs.filter(|run| run.len() >= SHORTEST).map(|run| (run.as_ptr().addr() - data.as_ptr().addr(), run))
}

fn lacking<'a>(image: &Image, these: &'a [Text<'a>], those: &[Text]) -> Vec<(Class, &'a Text<'a>)> {
    let mut seen: par::Set<&str> = those.iter().map(|text| text.text).collect();
    let lone = these.iter().filter(|text| seen.insert(text.text));
    lone.filter_map(|text| Some((classify(&image.sections[text.section], text)?, text))).collect()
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

fn is_terminated(section: &Section, found: &Text) -> bool {
    section.data.get(found.offset + found.text.len()).is_none_or(|byte| *byte == 0)
}

/// Addresses and jump tables hold short runs of printable bytes, which change whenever code moves.
fn is_words(section: &Section, found: &Text) -> bool {
    const LONGER_THAN_AN_ADDRESS: usize = 9;
    let starts_cleanly = found.offset.checked_sub(1).is_none_or(|before| section.data[before] == 0);
    let is_plain = found.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" .-_%:\n".contains(&byte));
    found.text.len() >= LONGER_THAN_AN_ADDRESS
        || (starts_cleanly && is_plain && is_terminated(section, found))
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
