//! The times at which a workspace's sources were last changed. A checkout sets them, so an output must not record them.

use std::collections::BTreeMap;
use std::path::Path;

use super::log::{Logs, Word};
use crate::base::sys;
use crate::base::text::ByteSlice;

/// Earlier times are fixed ones, such as Nix gives its sources. It is the year 2001.
const EARLIEST: i64 = 1_000_000_000;
const FURTHEST_ZONE: i64 = 14 * 3600;
/// Zones lie whole quarters of an hour apart.
const ZONE_STEP: i64 = 15 * 60;

/// The sources' paths, by their seconds since 1970.
pub struct SourceTimes(BTreeMap<i64, Vec<Word>>);

/// Whether a path from the execution root is that of a file in the workspace.
pub fn is_source(path: &str) -> bool {
    !["bazel-out/", "external/", "../"].iter().any(|start| path.starts_with(start))
}

impl SourceTimes {
    /// All sources count for each action, since a time survives a link and `cp -p`.
    pub fn new(logs: &Logs, workspace: &Path) -> Self {
        let log = &logs.sides[0];
        let originals = log.links.iter().map(|&(original, _)| original);
        let mut paths = Vec::from_iter(log.files.iter().map(|file| file.path).chain(originals));
        paths.retain(|&path| is_source(&logs.words[path]));
        paths.sort_by_key(|&path| &logs.words[path]);
        let mut times = BTreeMap::<_, Vec<Word>>::new();
        for path in paths {
            if let Some(seconds) = sys::time_of_last_change(&workspace.join(&logs.words[path]))
                && seconds > EARLIEST
            {
                times.entry(seconds).or_default().push(path);
            }
        }
        Self(times)
    }

    /// A time with the sources that have it, if `text` is that time as an archive records it.
    pub fn find(&self, text: &[u8]) -> Option<(i64, &[Word])> {
        let recorded = parse(text)?;
        if text.ends_with(b" UTC") {
            return Some((recorded, self.0.get(&recorded)?));
        }
        // A zip has the time of an unknown zone, rounded either way to an even second.
        let mut offsets = (-FURTHEST_ZONE..=FURTHEST_ZONE).step_by(ZONE_STEP as usize);
        let (seconds, paths) =
            offsets.find_map(|offset| self.0.range(recorded + offset - 1..=recorded + offset + 1).next())?;
        Some((*seconds, paths))
    }
}

/// The seconds since 1970 of a text such as `2001-09-09 01:46:40`, which may go on with a fraction and a zone.
fn parse(text: &[u8]) -> Option<i64> {
    const LONGEST: usize = 40;
    if text.len() > LONGEST || text.get(4) != Some(&b'-') {
        return None;
    }
    let mut numbers = text.to_str().ok()?.split(['-', ' ', ':', '.']);
    let year = numbers.next()?.parse().ok()?;
    let mut next = || numbers.next()?.parse::<u8>().ok();
    let date = time::Date::from_calendar_date(year, next()?.try_into().ok()?, next()?).ok()?;
    Some(date.with_hms(next()?, next()?, next()?).ok()?.as_utc().unix_timestamp())
}
