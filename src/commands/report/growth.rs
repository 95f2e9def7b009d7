//! `--base`: what changed in size since an older report.

use super::summary::{Change, Growth, Report};
use crate::base::par;

/// Symbols are matched by name alone, since which file gives an inline function is an accident.
pub fn since(base: &Report, report: &Report) -> Growth {
    let both = [base, report];
    Growth {
        base_size: base.size,
        sections: changes(
            both.map(|report| report.sections.iter().map(|section| (&*section.name, section.size))),
        ),
        files: changes(both.map(|report| report.files.iter().map(|file| (&*file.name, file.size)))),
        targets: changes(both.map(|report| report.targets.iter().map(|target| (&*target.name, target.size)))),
        symbols: changes(both.map(|report| report.symbols.iter().map(|symbol| (&*symbol.name, symbol.size)))),
    }
}

fn changes<'a>(sides: [impl Iterator<Item = (&'a str, u64)>; 2]) -> Vec<Change> {
    let mut sizes = par::Map::<&str, [u64; 2]>::default();
    for (side, items) in sides.into_iter().enumerate() {
        for (name, size) in items {
            let total = &mut sizes.entry(name).or_default()[side];
            *total = total.saturating_add(size);
        }
    }
    let changed = sizes.into_iter().filter(|(_, [before, after])| before != after);
    let mut changes: Vec<_> =
        changed.map(|(name, [before, after])| Change { name: name.into(), before, after }).collect();
    changes.sort_by_key(|change| -change.gain());
    changes
}
