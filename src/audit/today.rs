//! Finds today's date in an output that is the same in both builds.
//!
//! held cannot set a build's clock, so its two builds may well run on one day. Their time zones lie more than a day
//! apart, which shows any local date. A date in UTC comes out the same twice, and has to be looked for.

use std::ops::RangeInclusive;

use time::UtcDateTime;

use super::hints;
use crate::analysis::diff::{self, Cause};
use crate::base::par::{Map, Set};
use crate::base::text::ByteSlice;

const SECONDS_IN_A_DAY: i64 = 86_400;

pub struct Today {
    /// The days on which the builds ran, in each common spelling, with the day after each.
    dates: Map<String, String>,
    short_dates: Set<String>,
    years: Set<String>,
    /// The seconds since 1970 that fall on those days.
    seconds: RangeInclusive<i64>,
}

impl Today {
    /// `start` and `end` count seconds since 1970.
    pub fn new(start: i64, end: i64) -> Self {
        let days = start / SECONDS_IN_A_DAY..=end / SECONDS_IN_A_DAY;
        let seconds = days.start() * SECONDS_IN_A_DAY..=(days.end() + 1) * SECONDS_IN_A_DAY;
        let mut today =
            Self { dates: Map::default(), short_dates: Set::default(), years: Set::default(), seconds };
        for day in days {
            if let Ok(time) = UtcDateTime::from_unix_timestamp(day * SECONDS_IN_A_DAY) {
                let next_day = time.date().next_day().unwrap_or(time.date());
                today.dates.extend(spellings(time.date()).into_iter().zip(spellings(next_day)));
                today.short_dates.extend(short_spellings(time.date()));
                today.years.insert(time.year().to_string());
            }
        }
        today
    }

    /// The date that an output of `command` holds. A year alone counts in a copyright. That and six digits, which could
    /// be any number, also count if the command runs `date`.
    pub fn find_in(&self, output: &[u8], command: &str) -> Option<String> {
        let reads_the_clock = hints::reads_the_clock(command);
        diff::search(output, |bytes| {
            if let Some(date) = self.date_in(bytes) {
                return Some(date.clone());
            }
            let year = self.years.iter().find(|year| has_number(bytes, year));
            if !reads_the_clock {
                return year.filter(|year| has_copyright(bytes, year)).cloned();
            }
            year.or_else(|| self.short_dates.iter().find(|date| has_number(bytes, date))).cloned()
        })
    }

    fn date_in(&self, bytes: &[u8]) -> Option<&String> {
        // Few files have the year, so this spares most of them a search for each spelling.
        let has_year = self.years.iter().any(|year| has_text(bytes, year));
        for (date, next_day) in &self.dates {
            let has_short_year = !self.years.iter().any(|year| date.contains(year));
            // What has the next day too is a calendar, or a table of numbers.
            if (has_year || has_short_year) && has_number(bytes, date) && !has_number(bytes, next_day) {
                return Some(date);
            }
        }
        None
    }

    /// Whether an action may have taken `found` from this input: as it is, or from seconds such as SOURCE_DATE_EPOCH's.
    pub fn is_given_by(&self, input: &[u8], found: &str) -> bool {
        let search =
            |bytes: &[u8]| if has_number(bytes, found) || self.has_seconds(bytes) { Some(()) } else { None };
        diff::search(input, search).is_some()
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
    let message = format!("both builds wrote {found:?}, which is today's, so a later build will differ");
    Cause::new("date", message).cure("leave the date out, or take it from SOURCE_DATE_EPOCH")
}

fn spellings(date: time::Date) -> Vec<String> {
    let (year, name, day) = date.to_calendar_date();
    let month = u8::from(name);
    let name = name.to_string();
    let mut spellings = vec![format!("{month:02}/{day:02}/{:02}", year % 100)];
    for between in ["-", "/", ".", "_", ""] {
        spellings.push(format!("{year}{between}{month:02}{between}{day:02}"));
    }
    for between in ["-", "/", "."] {
        spellings.push(format!("{day:02}{between}{month:02}{between}{year}"));
        spellings.push(format!("{month:02}{between}{day:02}{between}{year}"));
    }
    for name in [&name, &name[..3]] {
        for day in [format!("{day}"), format!("{day:2}"), format!("{day:02}")] {
            spellings.push(format!("{year} {name} {day}"));
            spellings.push(format!("{name} {day} {year}"));
            spellings.push(format!("{name} {day}, {year}"));
            spellings.push(format!("{} {name} {year}", day.trim_start()));
        }
    }
    spellings
}

fn short_spellings(date: time::Date) -> Vec<String> {
    let [year, month, day] =
        [(date.year() % 100) as u8, date.month().into(), date.day()].map(|part| format!("{part:02}"));
    let mut spellings = Vec::new();
    for between in ["", "-", ".", "/"] {
        spellings.push([&*year, &month, &day].join(between));
        spellings.push([&*day, &month, &year].join(between));
    }
    spellings
}

/// Whether `text` is there, and is not the end of a longer number. Nor may a year be the start of one.
fn has_number(bytes: &[u8], text: &str) -> bool {
    const YEAR_LENGTH: usize = 4;
    let is_wide = text.len() > YEAR_LENGTH && bytes.contains_str(widened(text));
    is_wide
        || bytes.find_iter(text).any(|at| {
            let runs_on =
                text.len() == YEAR_LENGTH && bytes.get(at + text.len()).is_some_and(u8::is_ascii_digit);
            !bytes[..at].last().is_some_and(u8::is_ascii_digit) && !runs_on
        })
}

fn has_text(bytes: &[u8], text: &str) -> bool {
    bytes.contains_str(text) || bytes.contains_str(widened(text))
}

/// ASCII as UTF-16 of either byte order has it.
fn widened(text: &str) -> Vec<u8> {
    bstr::join([0], text.as_bytes().chunks(1))
}

fn has_copyright(bytes: &[u8], year: &str) -> bool {
    const LONGEST_LEAD: usize = 24;
    bytes.find_iter(year).any(|at| {
        let lead = bytes[at.saturating_sub(LONGEST_LEAD)..at].to_ascii_lowercase();
        ["copyright", "(c)", "©"].iter().any(|mark| lead.contains_str(mark))
    })
}
