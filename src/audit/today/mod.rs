//! Finds today's date in an output that is the same in both builds.
//!
//! held cannot set a build's clock, so its two builds may well run on one day. Their time zones lie more than a day
//! apart, which shows any local date. A date in UTC comes out the same twice, and has to be looked for.

mod spellings;

use std::ops::RangeInclusive;

use time::UtcDateTime;

use super::hints;
use crate::analysis::diff::{self, Cause};
use crate::analysis::wording;
use crate::base::par::{Map, Set};
use crate::base::text::ByteSlice;

const SECONDS_IN_A_DAY: i64 = 86_400;
const CURE: &str = "leave the date out, or take it from SOURCE_DATE_EPOCH";

pub struct Today {
    /// The days on which the builds ran, in each spelling that has the whole year, with the day after each.
    dates: Map<String, String>,
    /// Likewise, with two digits for the year.
    short_dates: Map<String, String>,
    doubtful_dates: Set<String>,
    years: Set<String>,
    /// The seconds since 1970 that fall on those days.
    seconds: RangeInclusive<i64>,
}

impl Today {
    /// `start` and `end` count seconds since 1970.
    pub fn new(start: i64, end: i64) -> Self {
        let days = start / SECONDS_IN_A_DAY..=end / SECONDS_IN_A_DAY;
        let mut today = Self {
            dates: Map::default(),
            short_dates: Map::default(),
            doubtful_dates: Set::default(),
            years: Set::default(),
            seconds: days.start() * SECONDS_IN_A_DAY..=(days.end() + 1) * SECONDS_IN_A_DAY,
        };
        for time in days.filter_map(|day| UtcDateTime::from_unix_timestamp(day * SECONDS_IN_A_DAY).ok()) {
            let date = time.date();
            let next = date.next_day().unwrap_or(date);
            today.dates.extend(spellings::in_full(date).into_iter().zip(spellings::in_full(next)));
            today
                .short_dates
                .extend(spellings::with_short_year(date).into_iter().zip(spellings::with_short_year(next)));
            today.doubtful_dates.extend(spellings::doubtful(date));
            today.years.insert(date.year().to_string());
        }
        today
    }

    /// The date that an output of `command` holds. A year alone counts in a copyright. That, and what could be any
    /// number, also count if the command runs `date`.
    pub fn find_in(&self, output: &[u8], command: &str) -> Option<String> {
        let reads_the_clock = hints::reads_the_clock(command);
        diff::search(output, |bytes| {
            let excerpts = self.around_years(bytes);
            if let Some(date) =
                first_in(&excerpts, &self.dates).or_else(|| first_in(bytes, &self.short_dates))
            {
                return Some(date.clone());
            }
            let year = self.years.iter().find(|year| has_number(&excerpts, year));
            if !reads_the_clock {
                return year.filter(|year| has_copyright(&excerpts, year)).cloned();
            }
            year.or_else(|| self.doubtful_dates.iter().find(|date| has_number(bytes, date))).cloned()
        })
    }

    /// Whether an action may have taken `found` from this input: as it is, or from seconds such as SOURCE_DATE_EPOCH's.
    pub fn is_given_by(&self, input: &[u8], found: &str) -> bool {
        let search = |bytes: &[u8]| {
            let has_it = has_number(bytes, found) || has_number(&self.around_years(bytes), found);
            if has_it || self.has_seconds(bytes) { Some(()) } else { None }
        };
        diff::search(input, search).is_some()
    }

    /// The text around each mention of the year, in small letters, without escapes or UTF-16's zeros. There are many
    /// spellings, and few files have much of this.
    fn around_years(&self, bytes: &[u8]) -> Vec<u8> {
        /// A copyright's holder may come before its year.
        const BEFORE: usize = 100;
        const AFTER: usize = 32;
        let mut excerpts = Vec::new();
        for year in &self.years {
            let wide_year = bstr::join([0], year.as_bytes().chunks(1));
            for (year, is_wide) in [(year.as_bytes(), false), (&wide_year[..], true)] {
                let width = if is_wide { 2 } else { 1 };
                for at in bytes.find_iter(year) {
                    let around =
                        &bytes[at.saturating_sub(width * BEFORE)..bytes.len().min(at + width * AFTER)];
                    excerpts.extend(
                        around
                            .iter()
                            .filter(|&&byte| byte != b'\\' && (byte != 0 || !is_wide))
                            .map(u8::to_ascii_lowercase),
                    );
                    excerpts.push(b'\n');
                }
            }
        }
        excerpts
    }

    fn has_seconds(&self, input: &[u8]) -> bool {
        /// A time of this century has ten digits, and a day changes only the last six.
        const DIGITS: usize = 10;
        const LEADING_DIGITS: usize = 4;
        [self.seconds.start(), self.seconds.end()].iter().any(|limit| {
            let limit = limit.to_string();
            input.find_iter(limit.get(..LEADING_DIGITS).unwrap_or(&limit)).any(|at| {
                let digits = input.get(at..at + DIGITS).and_then(|digits| digits.to_str().ok());
                digits
                    .and_then(|digits| digits.parse().ok())
                    .is_some_and(|seconds| self.seconds.contains(&seconds))
            })
        })
    }
}

pub fn cause(found: &str) -> Cause {
    Cause::new("date", format!("both builds wrote {found:?}, which is today's, so a later build will differ"))
        .cure(CURE)
}

/// A command that asks `date` for less than the second is not timing itself, however it then spells the answer.
///
/// `is_in_output` tells whether the action wrote some text out, as it does that of a script that it generates.
pub fn cause_in_command<'e>(
    command: &str,
    mut environment: impl Iterator<Item = &'e str>,
    is_in_output: impl Fn(&str) -> bool,
) -> Option<Cause> {
    const FIXED_TIME: &str = "SOURCE_DATE_EPOCH";
    // The clock is then only what the command falls back on.
    if command.contains(FIXED_TIME) && environment.any(|variable| variable.starts_with(FIXED_TIME)) {
        return None;
    }
    let mut runs = hints::requests_for_the_day(command).map(|arguments| format!("date{arguments}"));
    let run = runs.find(|run| !is_in_output(run))?;
    Some(Cause::new("date", format!("the command runs `{run}`, so a later build will differ")).cure(CURE))
}

/// The note for the targets whose outputs have today's date from something that they were given.
pub fn note_on_excused(mut labels: Vec<&str>) -> Option<String> {
    labels.sort_unstable();
    labels.dedup();
    if labels.is_empty() {
        return None;
    }
    Some(format!(
        "{} took today's date from an input or a flag, which may be another tomorrow",
        wording::list(&labels)
    ))
}

/// Whether a file has `text`, inside an archive too.
pub fn holds(bytes: &[u8], text: &str) -> bool {
    diff::search(bytes, |inner| inner.find(text)).is_some()
}

/// What has the next day too is a calendar, or a table of numbers.
fn first_in<'d>(text: &[u8], dates: &'d Map<String, String>) -> Option<&'d String> {
    dates.iter().find(|(date, next)| has_number(text, date) && !has_number(text, next)).map(|(date, _)| date)
}

/// Whether `number` is there, and is no part of a longer one. Only `20261231` may go on, with the time of day.
fn has_number(text: &[u8], number: &str) -> bool {
    let may_go_on = number.len() == "YYYYMMDD".len() && number.bytes().all(|byte| byte.is_ascii_digit());
    let endings: &[usize] = if may_go_on { &[0, 2, 4, 6] } else { &[0] };
    text.find_iter(number).any(|at| {
        let further_digits =
            text[at + number.len()..].iter().take(7).take_while(|byte| byte.is_ascii_digit()).count();
        !text[..at].last().is_some_and(u8::is_ascii_digit) && endings.contains(&further_digits)
    })
}

fn has_copyright(text: &[u8], year: &str) -> bool {
    text.find_iter(year).any(|at| {
        let lead = text[..at].rsplit(|byte| matches!(byte, b'\n' | 0)).next().unwrap_or_default();
        ["copyright", "(c)", "©", "&copy;"].iter().any(|mark| lead.contains_str(mark))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn today_is_found_in_the_usual_spellings_and_other_numbers_are_not() {
        // It is 5 March 2027.
        let today = Today::new(1_804_240_000, 1_804_240_100);
        for text in [
            "2027-03-05T00:00",
            "3/5/2027",
            "05.03.2027",
            "05-Mar-2027",
            "05MAR2027",
            "2027.3.5",
            "v20270305",
            "202703051230",
            "March 5, 2027",
            "Mar  5 2027",
            "03/05/27",
            "(C) 1999-2027",
            "&copy; 2027",
            "March 5th, 2027",
            r"2027\-03\-05",
            "Copyright The Authors of a Long Name 2015-2027",
        ] {
            let found = today.find_in(text.as_bytes(), "").unwrap_or_else(|| panic!("{text}"));
            assert!(today.is_given_by(text.as_bytes(), &found), "{text}");
        }
        for text in [
            "2027-03-04",
            "13/5/2027",
            "2027.3.51",
            "20270305999",
            "20270305 20270306",
            "270305",
            "port 2027",
        ] {
            assert_eq!(today.find_in(text.as_bytes(), ""), None, "{text}");
        }
        assert!(today.find_in(b"1804204800", "echo $(($(date +%s) / 86400 * 86400))").is_some());
    }

    #[test]
    fn a_command_that_asks_for_the_day_is_a_cause_unless_the_answer_goes_elsewhere() {
        let is_cause = |command: &str| {
            let is_in_output = |text: &str| "LOG=$(date +%d)".contains(text);
            cause_in_command(command, ["SOURCE_DATE_EPOCH=1"].into_iter(), is_in_output).is_some()
        };
        for command in [
            "date -u +%y.%j >out",
            "date -u -d '+90 days' +%F",
            "date -d 'next year' +%Y",
            "date -uI | md5sum",
        ] {
            assert!(is_cause(command), "{command}");
        }
        for command in [
            "start=$(date +%s); date -Iseconds",
            "date -d @0 +%F; date -d '1 Jan 2020' +%F",
            "echo \"started $(date +%F)\" >&2",
            "echo 'LOG=$(date +%d)' >out",
            "date -d @$SOURCE_DATE_EPOCH +%F || date +%F",
        ] {
            assert!(!is_cause(command), "{command}");
        }
    }
}
