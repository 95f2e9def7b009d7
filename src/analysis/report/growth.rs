//! `--base`: what changed in size since an older report.

use super::binary::BINARY;
use super::pairing;
use super::summary::{Change, Growth, Removed, Report};
use crate::base::par;

/// Adds to `report` what has changed since `base`.
pub fn compare_with_base(base: &Report, report: &mut Report) {
    let (growth, sizes_before) = since(base, report);
    for (symbol, before) in report.symbols.iter_mut().zip(sizes_before) {
        if before != symbol.size {
            symbol.before = Some(before);
        }
    }
    report.growth = Some(growth);
}

/// Also gives the size that each symbol had.
fn since(base: &Report, report: &Report) -> (Growth, Vec<u64>) {
    let is_binary = |side: &Report| side.files.first().is_some_and(|file| file.name == BINARY);
    let estimated = is_binary(base) || is_binary(report);
    let base_files = pairing::file_names(base, report);
    let mut before = vec![0; report.symbols.len()];
    let mut left_over = Vec::from_iter(base.symbols.iter().map(|symbol| symbol.size));
    for (index, old) in pairing::symbols(base, &base_files, report, !estimated).into_iter().enumerate() {
        if let Some(old) = old {
            before[index] = std::mem::take(&mut left_over[old]);
        }
    }
    if estimated {
        share_unnamed(base, report, &mut left_over, &mut before);
    }
    let mut removed_symbols = Vec::new();
    for (symbol, &size) in base.symbols.iter().zip(&left_over).filter(|&(_, &size)| size > 0) {
        removed_symbols.push(Removed {
            spelling: symbol.spelling.clone(),
            file: if estimated { BINARY } else { base_files[symbol.file] }.into(),
            section: base.sections[symbol.section].name.clone(),
            before: size,
        });
    }

    let files = files_of(report, report.files.iter().map(|file| &*file.name));
    let mut old_files = files_of(base, base_files.into_iter());
    if estimated {
        // A file is taken to have had the symbols that it has now.
        old_files = Vec::from_iter(files.iter().map(|&file| FileSize { size: 0, ..file }));
        for (symbol, &size) in report.symbols.iter().zip(&before) {
            old_files[symbol.file].size = old_files[symbol.file].size.saturating_add(size);
        }
        let size = total(left_over.iter().copied());
        old_files.push(FileSize { name: BINARY, target: BINARY, size });
    }
    let present = par::Set::from_iter(files.iter().map(|file| file.name));
    let removed_files = old_files.iter().filter(|file| file.size > 0 && !present.contains(file.name));

    let [old_sections, sections] =
        [base, report].map(|side| side.sections.iter().map(|section| (&*section.name, section.size)));
    let names = report.symbols.iter().map(|symbol| &*symbol.spelling.name);
    let removed = removed_symbols.iter().map(|symbol| (&*symbol.spelling.name, symbol.before));
    let growth = Growth {
        base_size: base.size,
        sections: changes(old_sections, sections),
        targets: changes(
            old_files.iter().map(|file| (file.target, file.size)),
            files.iter().map(|file| (file.target, file.size)),
        ),
        files: changes(
            old_files.iter().map(|file| (file.name, file.size)),
            files.iter().map(|file| (file.name, file.size)),
        ),
        symbols: changes(
            names.clone().zip(before.iter().copied()).chain(removed),
            names.zip(report.symbols.iter().map(|symbol| symbol.size)),
        ),
        removed_files: removed_files.map(|file| (file.name.into(), file.target.into())).collect(),
        removed_symbols,
        estimated,
    };
    (growth, before)
}

#[derive(Clone, Copy)]
struct FileSize<'a> {
    name: &'a str,
    target: &'a str,
    size: u64,
}

fn files_of<'a>(report: &'a Report, names: impl Iterator<Item = &'a str>) -> Vec<FileSize<'a>> {
    let files = report.files.iter().zip(names);
    files
        .map(|(file, name)| FileSize { name, target: &report.targets[file.target].name, size: file.size })
        .collect()
}

/// A binary has the unnamed bytes of a section in one piece. So the base's are shared among the report's, in proportion.
fn share_unnamed(base: &Report, report: &Report, left_over: &mut [u64], before: &mut [u64]) {
    let old_pieces = unnamed_by_section(base);
    for (section, pieces) in unnamed_by_section(report) {
        let Some(old_pieces) = old_pieces.get(section) else { continue };
        let mut to_share = total(old_pieces.iter().map(|&old| std::mem::take(&mut left_over[old])));
        let mut weight_left: u128 = pieces.iter().map(|&index| u128::from(report.symbols[index].size)).sum();
        for index in pieces {
            let weight = u128::from(report.symbols[index].size);
            before[index] = (u128::from(to_share) * weight / weight_left) as u64;
            to_share -= before[index];
            weight_left -= weight;
        }
    }
}

fn unnamed_by_section(report: &Report) -> par::Map<&str, Vec<usize>> {
    let mut pieces = par::Map::<&str, Vec<usize>>::default();
    for (index, symbol) in report.symbols.iter().enumerate() {
        if symbol.spelling.is_unnamed() && symbol.size > 0 {
            pieces.entry(&report.sections[symbol.section].name).or_default().push(index);
        }
    }
    pieces
}

/// The sizes in a report's JSON may be anything.
fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn changes<'a>(
    before: impl Iterator<Item = (&'a str, u64)>,
    after: impl Iterator<Item = (&'a str, u64)>,
) -> Vec<Change> {
    let mut sizes = par::Map::<&str, [u64; 2]>::default();
    for (side, (name, size)) in before.map(|item| (0, item)).chain(after.map(|item| (1, item))) {
        let total = &mut sizes.entry(name).or_default()[side];
        *total = total.saturating_add(size);
    }
    let changed = sizes.into_iter().filter(|(_, [before, after])| before != after);
    let mut changes: Vec<_> =
        changed.map(|(name, [before, after])| Change { name: name.into(), before, after }).collect();
    changes.sort_by_key(|change| -change.gain());
    changes
}
