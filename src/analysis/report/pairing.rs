//! Finds each file and symbol of a report in its base.

use std::collections::VecDeque;

use super::summary::{Report, Symbol};
use crate::base::par;
use crate::base::sys::paths;

/// The name in `report` of each file of `base`. A file that lies in another folder is still the same file.
pub fn file_names<'a>(base: &'a Report, report: &'a Report) -> Vec<&'a str> {
    let old: par::Set<&str> = base.files.iter().map(|file| &*file.name).collect();
    let new: par::Set<&str> = report.files.iter().map(|file| &*file.name).collect();
    let key = |side: &'a Report, index: usize| {
        let file = &side.files[index];
        (&*side.targets[file.target].name, paths::file_name(file.name.as_bytes()))
    };
    let mut added = par::Map::<_, VecDeque<&str>>::default();
    for (index, file) in report.files.iter().enumerate() {
        if !old.contains(&*file.name) {
            added.entry(key(report, index)).or_default().push_back(&file.name);
        }
    }
    let mut names = Vec::from_iter(base.files.iter().map(|file| &*file.name));
    for (index, name) in names.iter_mut().enumerate() {
        if !new.contains(name)
            && let Some(moved) = added.get_mut(&key(base, index)).and_then(VecDeque::pop_front)
        {
            *name = moved;
        }
    }
    names
}

/// What two symbols must have in common, beside a name.
#[derive(Clone, Copy)]
struct Likeness {
    file: bool,
    size: bool,
    mangling: bool,
}

/// The surest likeness comes first. Which file gives an inline function is an accident, and so is the hash in a name of Rust's.
const LIKENESSES: [Likeness; 6] = [
    Likeness { file: true, size: true, mangling: true },
    Likeness { file: true, size: false, mangling: true },
    Likeness { file: false, size: true, mangling: true },
    Likeness { file: false, size: false, mangling: true },
    Likeness { file: true, size: false, mangling: false },
    Likeness { file: false, size: false, mangling: false },
];

impl Likeness {
    /// A symbol has one key for each of its names.
    fn keys<'a>(self, symbol: &'a Symbol, file: &'a str) -> impl Iterator<Item = (&'a str, &'a str, u64)> {
        let file = if self.file { file } else { "" };
        let size = if self.size { symbol.size } else { 0 };
        let names = [&symbol.spelling].into_iter().chain(&symbol.aliases);
        names.map(move |name| (if self.mangling { name.mangled() } else { &name.name }, file, size))
    }
}

/// For each symbol of `report`, its place in `base`. No place is given twice. Bytes without a name are paired only
/// within a file, and only if `pairs_unnamed`.
pub fn symbols(
    base: &Report,
    base_files: &[&str],
    report: &Report,
    pairs_unnamed: bool,
) -> Vec<Option<usize>> {
    let mut pairs = vec![None; report.symbols.len()];
    let mut is_taken = vec![false; base.symbols.len()];
    // A binary gives folded functions as aliases of one, which must go to the one that has the bytes.
    let mut waiting = Vec::from_iter(0..report.symbols.len());
    waiting.sort_by_key(|&index| report.symbols[index].size == 0);
    for likeness in LIKENESSES {
        let mut offers = par::Map::<_, VecDeque<usize>>::default();
        for (index, symbol) in base.symbols.iter().enumerate() {
            let may_pair = !symbol.spelling.is_unnamed() || (pairs_unnamed && likeness.file);
            if may_pair && !is_taken[index] {
                for key in likeness.keys(symbol, base_files[symbol.file]) {
                    offers.entry(key).or_default().push_back(index);
                }
            }
        }
        for &index in &waiting {
            let symbol = &report.symbols[index];
            for key in likeness.keys(symbol, &report.files[symbol.file].name) {
                if let Some(queue) = offers.get_mut(&key)
                    && let Some(old) = pop_untaken(queue, &is_taken)
                {
                    pairs[index] = Some(old);
                    is_taken[old] = true;
                    break;
                }
            }
        }
        waiting.retain(|&index| pairs[index].is_none());
    }
    pairs
}

/// A symbol with aliases is in several queues, and may have been taken through another.
fn pop_untaken(queue: &mut VecDeque<usize>, is_taken: &[bool]) -> Option<usize> {
    loop {
        let index = queue.pop_front()?;
        if !is_taken[index] {
            return Some(index);
        }
    }
}
