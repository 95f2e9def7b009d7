//! Why two text files differ.
//!
//! The lines that both have are set aside wherever they lie, which takes linear time. The others are paired in their
//! order, and each pair is classified.

use super::findings::Cause;
use super::lists::{describe_swap, pair_by_key, shared_ends};
use super::phrases::{self, Class, contrast_texts, quote};
use crate::analysis::wording;
use crate::base::par::Map;
use crate::base::text::ByteSlice;
use crate::input;

/// A longer line, as minified code and JSON have, is compared in pieces.
const LONGEST_LINE: usize = 2000;
/// How many different differences are classified in one file. The rest count as the last of those.
const MOST_CLASSIFIED: usize = 500;

/// A line, or a piece of a long one.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a [u8],
}

/// The files' bytes are known to differ.
pub fn compare(a: &[u8], b: &[u8]) -> Vec<Cause> {
    let (Some(a), Some(b)) = (input::decode(a), input::decode(b)) else { return Vec::new() };
    if a == b {
        let message = "the text is the same, but its encoding or its byte order mark is not".into();
        return vec![Cause::new("encoding", message).cure("write both as UTF-8, with no byte order mark")];
    }
    let (old, new) = changed_lines(&a, &b);
    let old_texts = Vec::from_iter(old.iter().map(|line| line.text));
    let new_texts = Vec::from_iter(new.iter().map(|line| line.text));
    if old_texts == new_texts {
        let message = "the lines are the same, but their ends are not".into();
        let cure = "write LF on every system, and turn git's core.autocrlf off";
        return vec![Cause::new("line-ends", message).cure(cure)];
    }
    let pairing = pair_by_key(&old_texts, &new_texts);
    if pairing.only_a.is_empty() && pairing.only_b.is_empty() {
        return Vec::from_iter(order(&pairing.pairs, &old));
    }
    let only_old = Vec::from_iter(pairing.only_a.iter().map(|&index| old[index]));
    let only_new = Vec::from_iter(pairing.only_b.iter().map(|&index| new[index]));
    let mut causes = Tally::default();
    for (old, new) in pair_similar(&only_old, &only_new) {
        causes.add(old, new);
    }
    let mut causes = causes.finish();
    // Blank lines and braces repeat, and so may seem to have moved when other lines change.
    let mut counts = Map::<&[u8], usize>::default();
    for text in old_texts.iter().chain(&new_texts) {
        *counts.entry(text).or_default() += 1;
    }
    let unique_pairs =
        Vec::from_iter(pairing.pairs.into_iter().filter(|pair| counts[old_texts[pair[0]]] == 2));
    causes.extend(order(&unique_pairs, &old));
    causes
}

/// The lines of each, from the first that differs to the last.
fn changed_lines<'a>(a: &'a [u8], b: &'a [u8]) -> (Vec<Line<'a>>, Vec<Line<'a>>) {
    let (shared_start, shared_end) = shared_ends(a, b);
    let start = a[..shared_start].rfind_byte(b'\n').map_or(0, |end| end + 1);
    let rest_of_line = a[a.len() - shared_end..].find_byte(b'\n').map_or(shared_end, |end| end + 1);
    let first_number = 1 + a[..start].find_iter("\n").count();
    let lines = |text: &'a [u8]| {
        let mut lines = Vec::new();
        for (index, text) in text[start..text.len() - shared_end + rest_of_line].lines().enumerate() {
            let number = first_number + index;
            if text.len() <= LONGEST_LINE {
                lines.push(Line { number, text });
                continue;
            }
            let pieces = text.split(|byte| b",;{}<>".contains(byte));
            lines.extend(pieces.map(|text| Line { number, text }));
        }
        lines
    };
    (lines(a), lines(b))
}

/// `pairs` are in A's order.
fn order(pairs: &[[usize; 2]], old: &[Line]) -> Option<Cause> {
    let [first, second] = pairs.array_windows().find(|[first, second]| first[1] > second[1])?;
    let [first, second] = [first, second].map(|pair| quote(&old[pair[0]].text.to_str_lossy()));
    Some(Class::Order.cause(describe_swap(format!("the line {first}"), second)))
}

/// Goes down both lists. The longer one may skip a few lines to reach a more similar one.
fn pair_similar<'a>(mut old: &[Line<'a>], mut new: &[Line<'a>]) -> Vec<(Option<Line<'a>>, Option<Line<'a>>)> {
    let mut pairs = Vec::new();
    while let (Some(first_old), Some(first_new)) = (old.first(), new.first()) {
        let skipped_old = lines_to_skip(old, first_new, old.len().saturating_sub(new.len()));
        let skipped_new = lines_to_skip(new, first_old, new.len().saturating_sub(old.len()));
        pairs.extend(old[..skipped_old].iter().map(|&line| (Some(line), None)));
        pairs.extend(new[..skipped_new].iter().map(|&line| (None, Some(line))));
        pairs.push((Some(old[skipped_old]), Some(new[skipped_new])));
        old = &old[skipped_old + 1..];
        new = &new[skipped_new + 1..];
    }
    pairs.extend(old.iter().map(|&line| (Some(line), None)));
    pairs.extend(new.iter().map(|&line| (None, Some(line))));
    pairs
}

fn lines_to_skip(lines: &[Line], wanted: &Line, spare: usize) -> usize {
    const MOST_SKIPPED: usize = 16;
    let similarity = |index: &usize| {
        let (start, end) = shared_ends(lines[*index].text, wanted.text);
        start + end
    };
    // Of equals, the last is taken, so the order is reversed.
    (0..=spare.min(MOST_SKIPPED)).rev().max_by_key(similarity).unwrap_or(0)
}

/// Keeps the first line of each class, and counts the others.
#[derive(Default)]
struct Tally<'a> {
    found: Map<Class, (String, usize)>,
    /// By the parts in which two lines differ, since one folder or date may be on thousands of them.
    known: Map<[&'a [u8]; 2], Vec<Class>>,
}

impl<'a> Tally<'a> {
    fn add(&mut self, old: Option<Line<'a>>, new: Option<Line<'a>>) {
        let classes = match (old, new) {
            (Some(old), Some(new)) => self.classify(old.text, new.text),
            _ => vec![Class::Text],
        };
        for class in classes {
            self.found.entry(class).or_insert_with(|| (describe(old, new), 0)).1 += 1;
        }
    }

    fn classify(&mut self, old: &'a [u8], new: &'a [u8]) -> Vec<Class> {
        /// One digit of a date is not enough to tell it from a number.
        const CONTEXT: usize = 6;
        let (start, end) = shared_ends(old, new);
        let cores = [old, new].map(|text| &text[start.saturating_sub(CONTEXT)..text.len() - end]);
        if self.known.len() >= MOST_CLASSIFIED && !self.known.contains_key(&cores) {
            return self.known[MOST_CLASSIFIED - 1].clone();
        }
        let classify = || phrases::classify(&old.to_str_lossy(), &new.to_str_lossy());
        self.known.entry(cores).or_insert_with(classify).clone()
    }

    fn finish(mut self) -> Vec<Cause> {
        self.found.sort_keys();
        let mut causes = Vec::new();
        for (class, (mut message, count)) in self.found {
            if count > 1 {
                message += &format!(", and likewise in {}", wording::count(count - 1, "other place"));
            }
            causes.push(class.cause(message));
        }
        causes
    }
}

fn describe(old: Option<Line>, new: Option<Line>) -> String {
    match (old, new) {
        (Some(old), Some(new)) => {
            format!(
                "on line {}, {}",
                old.number,
                contrast_texts(&old.text.to_str_lossy(), &new.text.to_str_lossy())
            )
        }
        (Some(line), None) => {
            format!("only A has line {}, {}", line.number, quote(&line.text.to_str_lossy()))
        }
        (None, Some(line)) => {
            format!("only B has line {}, {}", line.number, quote(&line.text.to_str_lossy()))
        }
        (None, None) => unreachable!("a pair has a line"),
    }
}
