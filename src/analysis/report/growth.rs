//! `--base`: what changed in size since an older report.

use super::binary::BINARY;
use super::pairing;
use super::summary::{Change, Growth, Removed, Report};
use crate::base::par;

/// Adds to `report` what has changed since `base`.
pub fn compare_with_base(base: &Report, report: &mut Report) {
    let comparison = Comparison::new(base, report);
    let growth = comparison.growth();
    let sizes_before = comparison.before;
    for (symbol, before) in report.symbols.iter_mut().zip(sizes_before) {
        if before != symbol.size {
            symbol.before = Some(before);
        }
    }
    report.growth = Some(growth);
}

/// Where the base's bytes have gone.
struct Comparison<'a> {
    base: &'a Report,
    report: &'a Report,
    /// One of the two is of a bare binary, which does not tell what came from which file.
    is_estimated: bool,
    /// The name in the report of each of the base's files.
    base_files: Vec<&'a str>,
    /// The size that each of the report's symbols had.
    before: Vec<u64>,
    /// The bytes of each of the base's symbols that no symbol of the report accounts for.
    left_over: Vec<u64>,
}

impl<'a> Comparison<'a> {
    fn new(base: &'a Report, report: &'a Report) -> Self {
        let is_binary = |side: &Report| side.files.first().is_some_and(|file| file.name == BINARY);
        let is_estimated = is_binary(base) || is_binary(report);
        let base_files = pairing::file_names(base, report);
        let mut before = vec![0; report.symbols.len()];
        let mut left_over = Vec::from_iter(base.symbols.iter().map(|symbol| symbol.size));
        for (index, old) in pairing::symbols(base, &base_files, report, !is_estimated).into_iter().enumerate()
        {
            if let Some(old) = old {
                before[index] = std::mem::take(&mut left_over[old]);
            }
        }
        if is_estimated {
            share_unnamed(base, report, &mut left_over, &mut before);
        }
        Self { base, report, is_estimated, base_files, before, left_over }
    }

    fn growth(&self) -> Growth {
        let Self { base, report, .. } = *self;
        let files = files_of(report, report.files.iter().map(|file| &*file.name));
        let old_files = self.old_files(&files);
        let present: par::Set<&str> = files.iter().map(|file| file.name).collect();
        let removed_files = old_files.iter().filter(|file| file.size > 0 && !present.contains(file.name));
        let removed_symbols = self.removed_symbols();
        Growth {
            base_size: base.size,
            sections: changes(
                base.sections.iter().map(|section| (&*section.name, section.size)),
                report.sections.iter().map(|section| (&*section.name, section.size)),
            ),
            targets: changes(
                old_files.iter().map(|file| (file.target, file.size)),
                files.iter().map(|file| (file.target, file.size)),
            ),
            files: changes(
                old_files.iter().map(|file| (file.name, file.size)),
                files.iter().map(|file| (file.name, file.size)),
            ),
            symbols: self.symbol_changes(&removed_symbols),
            removed_files: removed_files.map(|file| (file.name.into(), file.target.into())).collect(),
            removed_symbols,
            estimated: self.is_estimated,
        }
    }

    /// The sizes that the files had. `files` are the report's.
    fn old_files(&self, files: &[FileSize<'a>]) -> Vec<FileSize<'a>> {
        if !self.is_estimated {
            return files_of(self.base, self.base_files.iter().copied());
        }
        // A file is taken to have had the symbols that it has now.
        let mut old_files = Vec::from_iter(files.iter().map(|&file| FileSize { size: 0, ..file }));
        for (symbol, &size) in self.report.symbols.iter().zip(&self.before) {
            let file = &mut old_files[symbol.file];
            file.size = file.size.saturating_add(size);
        }
        old_files.push(FileSize {
            name: BINARY,
            target: BINARY,
            size: total(self.left_over.iter().copied()),
        });
        old_files
    }

    fn removed_symbols(&self) -> Vec<Removed> {
        let mut removed = Vec::new();
        for (symbol, &size) in self.base.symbols.iter().zip(&self.left_over) {
            if size == 0 {
                continue;
            }
            let file = if self.is_estimated { BINARY } else { self.base_files[symbol.file] };
            removed.push(Removed {
                spelling: symbol.spelling.clone(),
                file: file.into(),
                section: self.base.sections[symbol.section].name.clone(),
                before: size,
            });
        }
        removed
    }

    fn symbol_changes(&self, removed: &[Removed]) -> Vec<Change> {
        let symbols = &self.report.symbols;
        let kept = symbols.iter().zip(&self.before).map(|(symbol, &size)| (&*symbol.spelling.name, size));
        let removed = removed.iter().map(|symbol| (&*symbol.spelling.name, symbol.before));
        let now = symbols.iter().map(|symbol| (&*symbol.spelling.name, symbol.size));
        changes(kept.chain(removed), now)
    }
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

/// The sum saturates, since the sizes in a report's JSON may be anything.
pub fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}

fn changes<'a>(
    before: impl Iterator<Item = (&'a str, u64)>,
    after: impl Iterator<Item = (&'a str, u64)>,
) -> Vec<Change> {
    let mut sizes = par::Map::<&str, (u64, u64)>::default();
    for (name, size) in before {
        let (total, _) = sizes.entry(name).or_default();
        *total = total.saturating_add(size);
    }
    for (name, size) in after {
        let (_, total) = sizes.entry(name).or_default();
        *total = total.saturating_add(size);
    }
    let mut changes = Vec::new();
    for (name, (before, after)) in sizes {
        if before != after {
            changes.push(Change { name: name.into(), before, after });
        }
    }
    changes.sort_by_key(|change| -change.gain());
    changes
}
