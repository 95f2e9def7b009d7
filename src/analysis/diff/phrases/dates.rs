//! Finds dates and times in text, and tells another time from the same time in another zone.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::class::Class;

const MONTH: &str =
    r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]*(?:ary|ch|il|e|y|ust|ber))?";
const WEEKDAY: &str = r"(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)(?:[a-z]*day)?";
const YEAR: &str = r"(?:19|20)\d\d";
const ZONE: &str = r"(?:(?:UTC|GMT)?[+-](?:0\d|1[0-4])(?::?[0-5]\d)?|UTC|GMT|[A-Z]{1,3}[SDE]T|Z)\b";

/// A date is a run of parts, of which at least one can be nothing else.
pub static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let clock = r"[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?";
    let sure = [
        format!(r"{YEAR}[-/.][01]\d[-/.][0-3]\d(?:[T_]{clock})?"),
        format!(r"[0-3]?\d[-/.][0-3]?\d[-/.]{YEAR}"),
        r"[0-3]\d/[0-3]\d/\d\d".to_owned(),
        format!(r"{YEAR}[01]\d[0-3]\d(?:[-T_.]?[0-2]\d[0-5]\d(?:[0-6]\d)?)?"),
        format!(r"{YEAR} {MONTH} [0-3]\d(?:(?: [0-6]\d){{3}} {WEEKDAY})?"),
        format!(r"[0-3]?\d[ -]{MONTH}"),
        format!(r"{MONTH},?[ -]+(?:{YEAR}|[0-3]?\d)"),
        // Seconds since 1970, or thousandths, millionths or billionths of them.
        r"[12]\d{9}(?:\.\d+s?|(?:\d{3}){1,3})?".to_owned(),
        r"[0-2]?\d:[0-5]\d:[0-6]\d(?:[.,]\d+)?|[0-2]\d:[0-5]\d".to_owned(),
    ]
    .join("|");
    let further = format!(r"{sure}|{clock}|(?:[A-Z]{{3,5}} )?{YEAR}|[AP]M");
    let run = format!(r"\b(?:{WEEKDAY},? +)?(?:{sure})(?:[ ,-]+(?:{further})\b| ?{ZONE})*\b");
    Regex::new(&run).expect("the pattern is valid")
});

/// A zone with no time beside it.
pub static LONE_ZONE: LazyLock<Regex> = LazyLock::new(|| {
    let offset = r"\B[+-](?:0\d|1[0-4]):?(?:00|30|45)\b";
    let name = r"\b(?:Africa|America|Asia|Australia|Etc|Europe|Pacific)/[A-Z][\w+-]+";
    Regex::new(&format!(r"{offset}|{name}|\bUTC\b")).expect("the pattern is valid")
});

/// Whether two words that stand alone are names of months or of days, or years that lie close, as in a copyright.
pub fn are_parts_of_dates(old: &str, new: &str) -> bool {
    const RECENT_YEARS: Range<u32> = 2015..2040;
    const FURTHEST_APART: u32 = 2;
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^(?:{MONTH}|{WEEKDAY})$")).expect("the pattern is valid"));
    match [old, new].map(|word| word.parse::<u32>().ok().filter(|year| RECENT_YEARS.contains(year))) {
        [Some(old), Some(new)] => old.abs_diff(new) <= FURTHEST_APART,
        _ => [old, new].iter().all(|word| word.starts_with(char::is_uppercase) && NAME.is_match(word)),
    }
}

/// The class of a difference between two matches of [`DATE`].
pub fn classify(old: &str, new: &str) -> Class {
    static CLOCK_AND_ZONE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"\d:(\d\d)(:\d\d(?:[.,]\d+)?)?(?: [AP]M)? ?({ZONE})"))
            .expect("the pattern is valid")
    });
    let (Some(old), Some(new)) = (CLOCK_AND_ZONE.captures(old), CLOCK_AND_ZONE.captures(new)) else {
        return Class::Date;
    };
    // Zones lie whole quarters of an hour apart.
    let [old_minute, new_minute] = [&old, &new].map(|clock| clock[1].parse::<u8>().unwrap_or(0) % 15);
    let [old_seconds, new_seconds] = [&old, &new].map(|clock| clock.get(2).map(|seconds| seconds.as_str()));
    if old[3] != new[3] && old_minute == new_minute && old_seconds == new_seconds {
        Class::TimeZone
    } else {
        Class::Date
    }
}
