//! Why two files of an unknown kind differ: a stamp in a header that held knows, a string, or else just where.

use super::findings::Cause;
use super::lists::{first_difference, lacking, shared_ends};
use super::phrases::{self, contrast_texts};
use crate::analysis::wording;
use crate::base::par::Set;

/// Shorter runs of printable bytes are as often part of a number.
pub const SHORTEST_STRING: usize = 4;

/// The files' bytes are known to differ.
pub fn compare(a: &[u8], b: &[u8]) -> Vec<Cause> {
    let mut causes = Vec::from_iter(stamp(a, b));
    causes.extend(strings(a, b));
    if causes.is_empty() {
        return vec![Cause::new("bytes", where_they_differ(a, b))];
    }
    causes[0].message += &format!("; {}", where_they_differ(a, b));
    causes
}

pub fn where_they_differ(a: &[u8], b: &[u8]) -> String {
    let at = first_difference(a, b);
    let mut text = format!("the bytes first differ at offset {at:#x}");
    if at > 9 {
        text += &format!(" ({at})");
    }
    if a.len() != b.len() {
        text += &format!(", of {} in A and {} in B", wording::count(a.len(), "byte"), b.len());
    }
    text
}

/// A format whose header has a stamp of four bytes.
struct Stamped {
    has_mark: fn(&[u8]) -> bool,
    offset: usize,
    kind: &'static str,
    stamp: &'static str,
    cure: &'static str,
}

const STAMPED_FORMATS: [Stamped; 3] = [
    Stamped {
        // A word of flags follows the mark, and is zero unless a hash takes the place of the time.
        has_mark: |bytes| matches!(bytes, [_, 0x0d..=0x0f, b'\r', b'\n', 0, 0, 0, 0, ..]),
        offset: 8,
        kind: "timestamp",
        stamp: "the time of the source in the .pyc",
        cure: "set SOURCE_DATE_EPOCH, or compile with --invalidation-mode unchecked-hash",
    },
    Stamped {
        // An object starts with its machine, and has no optional header.
        has_mark: |bytes| {
            matches!(bytes, [0x64, 0x86 | 0xaa, ..] | [0x4c, 0x01, ..]) && bytes.get(16..18) == Some(&[0, 0])
        },
        offset: 4,
        kind: "timestamp",
        stamp: "the time in the COFF object's header",
        cure: "compile with /Brepro, or with -mno-incremental-linker-compatible",
    },
    Stamped {
        has_mark: |bytes| bytes.starts_with(b"oncg"),
        offset: 8,
        kind: "random",
        stamp: "the stamp of the coverage notes",
        cure: "compile with -frandom-seed=NAME",
    },
];

impl Stamped {
    fn read(&self, bytes: &[u8]) -> Option<u32> {
        Some(u32::from_le_bytes(*bytes.get(self.offset..)?.first_chunk()?))
    }
}

fn stamp(a: &[u8], b: &[u8]) -> Option<Cause> {
    let format = STAMPED_FORMATS.iter().find(|format| (format.has_mark)(a) && (format.has_mark)(b))?;
    let stamps = [format.read(a)?, format.read(b)?];
    if stamps[0] == stamps[1] {
        return None;
    }
    let [old, new] = match format.kind {
        "timestamp" => stamps.map(|time| wording::utc_time(time.into())),
        _ => stamps.map(|stamp| format!("{stamp:#x}")),
    };
    Some(Cause::new(format.kind, format!("{} is {old} in A and {new} in B", format.stamp)).cure(format.cure))
}

/// The first string of each telling class. Any bytes hold printable runs, so a pair must share some text to count.
pub fn strings(a: &[u8], b: &[u8]) -> Vec<Cause> {
    const MOST_SEARCHED: usize = 16 << 20;
    const MOST_STRINGS: usize = 200;
    const LONGER_THAN_CHANCE: usize = 8;
    /// The string that holds the first difference may start before it.
    const CONTEXT: usize = 4096;
    let start = first_difference(a, b).saturating_sub(CONTEXT);
    let [old, new] = [a, b].map(|bytes| {
        let runs = printable_runs(&bytes[start..bytes.len().min(start + MOST_SEARCHED)]);
        Vec::from_iter(runs.map(|(_, run)| without_length(run)).filter(|run| run.len() >= LONGER_THAN_CHANCE))
    });
    let mut only_new = lacking(&new, &old);
    only_new.truncate(MOST_STRINGS);
    let mut classes = Set::default();
    let mut causes = Vec::new();
    for old in lacking(&old, &new).into_iter().take(MOST_STRINGS) {
        let similarity = |new: &&str| {
            let (start, end) = shared_ends(old.as_bytes(), new.as_bytes());
            start + end
        };
        if let Some(new) = only_new.iter().copied().rev().max_by_key(similarity)
            && let Some(class) = phrases::telling_class(old, new)
            && (similarity(&new) >= SHORTEST_STRING || class <= phrases::Class::Path && is_plain(old))
            && classes.insert(class)
        {
            causes.push(class.cause(contrast_texts(old, new)));
        }
    }
    causes
}

/// Many formats put a string's length before it, and that byte may pass for a letter.
fn without_length(run: &str) -> &str {
    if run.as_bytes().get(1) == Some(&b'/') && !run.starts_with('.') { &run[1..] } else { run }
}

/// Whether a run has only the letters of dates and paths, after a byte that may be its length.
fn is_plain(run: &str) -> bool {
    run.bytes().skip(1).all(|byte| byte.is_ascii_alphanumeric() || b" /._:+-\n".contains(&byte))
}

/// Each run of text, with its offset. Rust's strings have no terminator, so a run ends at any byte that is not text.
pub fn printable_runs(data: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    let is_long = |run: &[u8]| run.len() >= SHORTEST_STRING;
    let valid =
        data.split(|&byte| byte < b' ' && !byte.is_ascii_whitespace()).filter(move |run| is_long(run));
    let runs = valid.flat_map(|run| run.utf8_chunks()).map(|chunk| chunk.valid());
    runs.filter(move |run| is_long(run.as_bytes()))
        .map(|run| (run.as_ptr().addr() - data.as_ptr().addr(), run))
}
