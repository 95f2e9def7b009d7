//! The words that the answers have in common.

use std::fmt::Display;

use serde::Serialize;

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the keys are strings")
}

/// Replaces control characters. Names come from other people's files, and must not drive the terminal.
pub fn inert(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

/// `2001-09-09 01:46:40 UTC`, for the seconds since 1970.
pub fn utc_time(seconds: i64) -> String {
    let Ok(time) = time::UtcDateTime::from_unix_timestamp(seconds) else {
        return format!("{seconds} s after 1970");
    };
    let (year, month, day) = time.to_calendar_date();
    let (hour, minute, second) = time.as_hms();
    format!("{year}-{:02}-{day:02} {hour:02}:{minute:02}:{second:02} UTC", u8::from(month))
}

/// `1 byte`, `2 bytes`.
pub fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    if number == "1" { format!("1 {noun}") } else { format!("{number} {noun}s") }
}

/// `a`, `a and b`, `a, b and c`; past a few, `a, b, ... and 9 more`.
pub fn list(items: &[impl AsRef<str>]) -> String {
    const MOST: usize = 6;
    let mut words: Vec<String> = items.iter().take(MOST).map(|item| item.as_ref().to_owned()).collect();
    if items.len() > MOST {
        words.push(format!("{} more", items.len() - MOST));
    }
    let last = words.pop().unwrap_or_default();
    if words.is_empty() { last } else { format!("{} and {last}", words.join(", ")) }
}
