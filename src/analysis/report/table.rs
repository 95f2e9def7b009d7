//! The report for a terminal: the top of each list, and the rest in one row, so that it still adds up.

use std::cmp::Reverse;
use std::fmt::{self, Formatter};

use super::growth::total;
use super::summary::{Change, Report};
use crate::analysis::wording;
use crate::base::par;

const MOST_ROWS: usize = 20;
const LONGEST_NAME: usize = 100;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { output, size, collected, folded, .. } = self;
        writeln!(f, "{output}: {size} bytes; GC saved {collected}, ICF saved {folded}")?;
        self.write_largest(
            f,
            "contents",
            self.sections.iter().map(|section| (section.contents.name(), section.size)),
        )?;
        self.write_largest(f, "target", self.targets.iter().map(|target| (&*target.name, target.size)))?;
        self.write_largest(f, "file", self.files.iter().map(|file| (&*file.name, file.size)))?;
        self.write_largest(
            f,
            "symbol",
            self.symbols.iter().map(|symbol| (&*symbol.spelling.name, symbol.size)),
        )?;
        let mut unused = self.targets.iter().filter(|target| target.unused).peekable();
        if unused.peek().is_some() {
            writeln!(f, "\ngave nothing to the binary:")?;
            for target in unused {
                writeln!(f, "  {}", target.name)?;
            }
        }
        if let Some(growth) = &self.growth {
            writeln!(f, "\nsince the base: {:+} bytes", i128::from(*size) - i128::from(growth.base_size))?;
            write_changes(f, "section", &growth.sections)?;
            write_changes(f, "target", &growth.targets)?;
            write_changes(f, "symbol", &growth.symbols)?;
        }
        Ok(())
    }
}

impl Report {
    fn write_largest<'a>(
        &self,
        f: &mut Formatter,
        noun: &str,
        items: impl Iterator<Item = (&'a str, u64)>,
    ) -> fmt::Result {
        // Every file has a `(.debug_info)`, and they make one row.
        let mut totals = par::Map::<&str, u64>::default();
        for (name, size) in items.filter(|(_, size)| *size > 0) {
            let sum = totals.entry(name).or_default();
            *sum = sum.saturating_add(size);
        }
        let mut items = Vec::from_iter(totals);
        items.sort_by_key(|(_, size)| Reverse(*size));
        let (shown, rest) = items.split_at(items.len().min(MOST_ROWS));
        writeln!(f, "\n{:>12} {:>6}  {noun}", "bytes", "share")?;
        for &(name, size) in shown {
            self.write_row(f, name, size)?;
        }
        if !rest.is_empty() {
            let name = format!("({})", wording::count(rest.len(), "other"));
            self.write_row(f, &name, total(rest.iter().map(|&(_, size)| size)))?;
        }
        Ok(())
    }

    fn write_row(&self, f: &mut Formatter, name: &str, size: u64) -> fmt::Result {
        let percent = size as f64 * 100.0 / self.size as f64;
        writeln!(f, "{size:>12} {percent:>5.1}%  {}", shorten(name))
    }
}

fn write_changes(f: &mut Formatter, noun: &str, changes: &[Change]) -> fmt::Result {
    if changes.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n{:>12} {:>12}  {noun}", "change", "bytes")?;
    let (shown, rest) = changes.split_at(changes.len().min(MOST_ROWS));
    for change in shown {
        writeln!(f, "{:>+12} {:>12}  {}", change.gain(), change.after, shorten(&change.name))?;
    }
    if !rest.is_empty() {
        let gain: i128 = rest.iter().map(Change::gain).sum();
        writeln!(f, "{gain:>+12} {:>12}  ({})", "", wording::count(rest.len(), "other"))?;
    }
    Ok(())
}

/// Cuts the middle, since paths differ at their ends and symbols at their starts.
fn shorten(name: &str) -> String {
    if name.len() <= LONGEST_NAME {
        return name.into();
    }
    let head = name.floor_char_boundary(LONGEST_NAME / 2);
    let tail = name.ceil_char_boundary(name.len() - LONGEST_NAME / 2);
    format!("{}...{}", &name[..head], &name[tail..])
}
