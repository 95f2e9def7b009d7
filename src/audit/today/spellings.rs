//! The ways to write a date, in small letters. Two dates give lists that go side by side.

use time::Date;

/// Those that have the whole year.
pub fn in_full(date: Date) -> Vec<String> {
    let year = date.year().to_string();
    let name = date.month().to_string().to_lowercase();
    let mut spellings = vec![numbers(date, &year, "", 2).swap_remove(0)];
    for between in ["-", "/", ".", "_"] {
        spellings.extend(numbers(date, &year, between, 2));
        spellings.extend(numbers(date, &year, between, 1));
    }
    for name in [&name, &name[..3]] {
        let day = date.day();
        for ending in ["st", "nd", "rd", "th"] {
            spellings.push(format!("{name} {day}{ending}, {year}"));
            spellings.push(format!("{day}{ending} {name} {year}"));
        }
        for day in [format!("{day}"), format!("{day:2}"), format!("{day:02}")] {
            spellings.push(format!("{name} {day}, {year}"));
            for between in [" ", "-", "/", ""] {
                spellings.push([name, &day, &year].join(between));
                spellings.push([day.trim_start(), name, &year].join(between));
                spellings.push([&year, name, &day].join(between));
            }
        }
    }
    spellings
}

/// Those with two digits for the year that are still unlikely to be anything else, as `12/31/26` is.
pub fn with_short_year(date: Date) -> Vec<String> {
    numbers(date, &short_year(date), "/", 2).split_off(1)
}

/// Those that could be any number, and the seconds since 1970 at the day's start.
pub fn doubtful(date: Date) -> Vec<String> {
    let mut spellings = vec![date.midnight().as_utc().unix_timestamp().to_string()];
    for between in ["", "-", ".", "/"] {
        spellings.extend(numbers(date, &short_year(date), between, 2));
    }
    spellings
}

fn short_year(date: Date) -> String {
    format!("{:02}", date.year() % 100)
}

/// With the year first, the day first, and the month first. The day and the month have at least `width` digits.
fn numbers(date: Date, year: &str, between: &str, width: usize) -> Vec<String> {
    let [month, day] = [date.month().into(), date.day()].map(|number: u8| format!("{number:0width$}"));
    vec![
        [year, &month, &day].join(between),
        [&day, &month, year].join(between),
        [&month, &day, year].join(between),
    ]
}
