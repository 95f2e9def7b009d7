//! Says how two versions of one line or string differ: in a date, a path, a random name and so on.
//!
//! Each pattern in turn is compared wherever it matches, and is then blanked out, so that the digits of a date do not
//! count again as numbers. What is left is compared word by word.

mod class;
mod dates;
mod words;

use std::sync::LazyLock;

use regex_lite::Regex;

pub use self::class::Class;
pub use self::words::is_of_a_word;
use super::findings::Cause;
use super::lists::{pair_by_key, shared_ends};

/// A message shows at most this many bytes of a string.
const LONGEST_SHOWN: usize = 200;
/// How much on each side of a difference helps to tell its class, which has to be enough for a path.
const CONTEXT_TO_CLASSIFY: usize = 300;
/// Patterns are slow, so they see no more of a string than this.
const LONGEST_CLASSIFIED: usize = 4000;
const BLANK: &str = "\u{1}";

struct Pattern {
    regex: &'static LazyLock<Regex>,
    /// The class of a difference between two matches.
    classify: fn(&str, &str) -> Class,
}

macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
        &REGEX
    }};
}

static PATTERNS: [Pattern; 8] = [
    Pattern {
        regex: regex!(r"\b[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}\b"),
        classify: |_, _| Class::Random,
    },
    // An absolute path starts a word, or follows a flag of one letter or the scheme of a file's URL.
    Pattern {
        regex: regex!(
            r"(?:^|[^\w./<+~@-]|file://|\B-[A-Za-z])(?:/[\w.+@~-]+){2,}|\b[A-Z]:(?:[\\/]+[\w.+@~-]+){2,}"
        ),
        classify: classify_paths,
    },
    Pattern { regex: &dates::DATE, classify: dates::classify },
    Pattern { regex: &dates::LONE_ZONE, classify: |_, _| Class::TimeZone },
    Pattern {
        regex: regex!(
            r"\b(?:[a-z]{2}_[A-Z]{2}|C|POSIX)(?:\.(?:UTF-8|utf8|ISO-?8859-\d+))?\b|\b(?:ANSI_X3\.4-1968|UTF-8|US-ASCII)\b"
        ),
        classify: |_, _| Class::Locale,
    },
    Pattern {
        regex: regex!(r"\b(?:\d+m)?\d+(?:[.,]\d+)? ?(?:[mnu]?s|secs?|seconds)\b"),
        classify: |_, _| Class::Duration,
    },
    // These are digests in Base64, as a wheel's RECORD and a jar's manifest have them.
    Pattern { regex: regex!(r"(?:\bsha\d+[=-]|Digest: )[\w+/-]{27,}=*"), classify: |_, _| Class::Hash },
    Pattern { regex: regex!(r"\b[[:xdigit:]]{32,}\b"), classify: |_, _| Class::Hash },
];

/// Each way in which two strings differ, the most telling first. Strings that differ have at least one.
pub fn classify(old: &str, new: &str) -> Vec<Class> {
    let mut texts = narrow(old, new, CONTEXT_TO_CLASSIFY)
        .map(|text| text[..text.floor_char_boundary(LONGEST_CLASSIFIED)].to_owned());
    let mut classes = Vec::new();
    for pattern in &PATTERNS {
        if texts[0] == texts[1] {
            break;
        }
        let [old, new] = texts
            .each_ref()
            .map(|text| Vec::from_iter(pattern.regex.find_iter(text).map(|found| found.as_str())));
        // What only one of them has is left to be compared as words.
        if old.is_empty() || new.is_empty() {
            continue;
        }
        classes.extend(compare_lists(&old, &new, pattern.classify));
        texts = texts.map(|text| pattern.regex.replace_all(&text, BLANK).into_owned());
    }
    if texts[0] != texts[1] {
        classes.extend(classify_words(&texts[0], &texts[1]));
    }
    if classes.is_empty() {
        classes.push(Class::Text);
    }
    classes.sort_unstable();
    classes.dedup();
    classes
}

pub fn likeliest_class(old: &str, new: &str) -> Class {
    classify(old, new)[0]
}

pub fn telling_class(old: &str, new: &str) -> Option<Class> {
    Some(likeliest_class(old, new)).filter(|class| class.is_telling())
}

/// The likeliest cause of two strings' difference, which quotes both.
pub fn explain(old: &str, new: &str) -> Cause {
    likeliest_class(old, new).cause(contrast_texts(old, new))
}

/// `A has "x", B has "y"`. Long strings are cut down to the part that differs, with a little around it.
pub fn contrast_texts(old: &str, new: &str) -> String {
    const CONTEXT: usize = 40;
    let is_short = old.len().max(new.len()) <= LONGEST_SHOWN;
    let [old, new] = if is_short { [old, new] } else { narrow(old, new, CONTEXT) };
    format!("A has {}, B has {}", quote(old), quote(new))
}

pub fn quote(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(LONGEST_SHOWN)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// Drops what the two share at each end, except for `context` bytes.
fn narrow<'a>(old: &'a str, new: &'a str, context: usize) -> [&'a str; 2] {
    let (start, end) = shared_ends(old.as_bytes(), new.as_bytes());
    [old, new].map(|text| {
        let from = text.floor_char_boundary(start.saturating_sub(context));
        let to = text.ceil_char_boundary(text.len() - end.saturating_sub(context));
        &text[from..to]
    })
}

/// The items that both lists have are set aside, and the others are paired in their order.
fn compare_lists<'a>(
    old: &[&'a str],
    new: &[&'a str],
    classify: impl Fn(&'a str, &'a str) -> Class,
) -> Vec<Class> {
    if old == new {
        return Vec::new();
    }
    let pairing = pair_by_key(old, new);
    if pairing.only_a.is_empty() && pairing.only_b.is_empty() {
        return vec![Class::Order];
    }
    let mut classes = Vec::new();
    if old.len() == new.len() {
        let changed = old.iter().zip(new).filter(|(old, new)| old != new);
        classes.extend(changed.map(|(old, new)| classify(old, new)));
    } else {
        classes.extend(pairing.only_a.iter().zip(&pairing.only_b).map(|(&a, &b)| classify(old[a], new[b])));
        classes.push(Class::Text);
    }
    classes
}

fn classify_words(old: &str, new: &str) -> Vec<Class> {
    let old_words = Vec::from_iter(words::split(old));
    let new_words = Vec::from_iter(words::split(new));
    let mut classes = compare_lists(&old_words, &new_words, |word, other| {
        let offset = word.as_ptr().addr() - old.as_ptr().addr();
        words::classify(&old[..offset], word, other)
    });
    // Where the other words do not match up, two that look random are as likely to be unrelated.
    if classes.is_empty() || old_words.len() != new_words.len() {
        classes = vec![Class::Text];
    }
    classes
}

/// Two paths that differ only in a temporary file's name have another cure than two build folders.
fn classify_paths(old: &str, new: &str) -> Class {
    let [old_folder, new_folder] = [old, new].map(|path| path.rsplit_once('/').map(|(folder, _)| folder));
    let is_temporary = old.contains("/tmp/") && old.matches('/').count() <= 3;
    if (old_folder == new_folder || is_temporary)
        && classify_words(old, new).iter().all(|class| *class == Class::Random)
    {
        Class::Random
    } else {
        Class::Path
    }
}

/// A name with a blank for each word that a date, a number or chance could have given.
pub fn outline(name: &str) -> String {
    let mut outline = String::new();
    for piece in name.split_inclusive(|letter| !is_of_a_word(letter)) {
        let word = piece.trim_end_matches(|letter| !is_of_a_word(letter));
        let may_vary = word.len() >= 6 || word.contains(|letter: char| letter.is_ascii_digit());
        outline += if may_vary { BLANK } else { word };
        outline += &piece[word.len()..];
    }
    outline
}

#[cfg(test)]
mod tests {
    use super::Class::*;
    use super::*;

    #[test]
    fn each_difference_has_its_class() {
        for (old, new, classes) in [
            ("Fri Jan  1 05:19:14 UTC 2027", "Sat Jan  2 07:19:31 +14 2027", &[Date][..]),
            ("Thu Dec 31 17:19:14 -12 2026", "Fri Jan  1 19:19:14 +14 2027", &[TimeZone]),
            ("at 1970-01-01T12:00:00-12:00.", "at 1970-01-02T14:00:00+14:00.", &[TimeZone]),
            ("Date: Thu, 31 Dec 2026 23:00:01 +0000", "Date: Fri, 01 Jan 2027 01:02:03 +0000", &[Date]),
            ("2026-12-31T23:00:01.123Z", "2027-01-01T01:02:03.456Z", &[Date]),
            ("on December 31, 2026 by me", "on January 1, 2027 by me", &[Date]),
            ("v1.2-20261231", "v1.2-20270101", &[Date]),
            ("BUILD_TIMESTAMP 1798780000", "BUILD_TIMESTAMP 1798780007", &[Date]),
            ("FORMATTED_DATE 2027 Jan 01 05 47 04 Fri", "FORMATTED_DATE 2027 Jan 01 05 47 19 Fri", &[Date]),
            ("Thu Dec 31 17:54:46 AAA 2026", "Fri Jan  1 19:54:52 BBB 2027", &[Date]),
            ("12/31/26", "01/01/27", &[Date]),
            ("(c) 2019-2027 Ann", "(c) 2019-2025 Ann", &[Date]),
            ("built on a Friday", "built on a Tuesday", &[Date]),
            ("port 2020", "port 2030", &[Number]),
            ("zone -1200", "zone +1400", &[TimeZone]),
            ("-I/home/ann/src/lib -O2", "-I/build/lib -O2", &[Path]),
            (r"C:\Users\ann\a.c", r"D:\work\a.c", &[Path]),
            ("/a/first on 2026-12-31", "/a/second on 2027-01-01", &[Date, Path]),
            ("as -o /tmp/ccAbcdef.o", "as -o /tmp/cczyxwvu.o", &[Random]),
            ("/tmp/tmp.abcdefghij/x", "/tmp/tmp.klmnopqrst/x", &[Random]),
            ("id=aB3xQ9zK", "id=7pLm2Rtw", &[Random]),
            ("0e8a7a52-3c5f-4a0e-a915-4bbbec2c4c21", "5f07804b-6ab7-46d8-bad9-4f581664dafa", &[Random]),
            ("<object at 0x7f3a12345678>", "<object at 0x7fbb87654320>", &[Address]),
            ("LANG=C", "LANG=de_DE.UTF-8", &[Locale]),
            ("done in 0.52s", "done in 1.3s", &[Duration]),
            ("{'ant', 'bee', 'cat'}", "{'cat', 'ant', 'bee'}", &[Order]),
            ("rev 232682e", "rev bc3edf1", &[Hash]),
            ("jobs = 16", "jobs = 8", &[Number]),
            ("version 1.2.10", "version 1.2.11", &[Number]),
            ("Release", "Testing", &[Text]),
            ("ann@laptop", "ci@builder-17", &[Text]),
            ("https://a.org/x/one", "https://a.org/x/two", &[Text]),
            ("a = b", "a == b", &[Text]),
        ] {
            assert_eq!(classify(old, new), classes, "{old} and {new}");
            assert_eq!(classify(new, old), classes, "{new} and {old}");
        }
    }

    #[test]
    fn any_two_strings_that_differ_have_a_class() {
        let pieces =
            ["/", "tmp", ".", "é", "語", "12", ":", "2027", "-", "Jan", " ", "aB3", "0x", "cc", "\u{1}", "Z"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut old =
                Vec::from_iter((0..random.usize(1..12)).map(|_| pieces[random.usize(..pieces.len())]));
            let new = old.concat();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..old.len());
                old[at] = pieces[random.usize(..pieces.len())];
            }
            assert!(!classify(&old.concat(), &new).is_empty());
        }
    }
}
