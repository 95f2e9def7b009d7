//! The effect of each flag that no other topic shows, and a check that no flag is left out.

mod dynamic;
mod inputs;
mod layout;
mod messages;
mod output;
mod symbols;

use std::collections::BTreeSet;
use std::path::Path;

use crate::common::*;

/// All that a link leaves: the output and the messages, or else the errors.
fn result(t: &Case, arguments: &str) -> (Option<Vec<u8>>, String) {
    let outcome = Outcome::of(t.command(t.linker()).args(arguments.split_whitespace()));
    if outcome.code == Some(0) {
        (Some(t.read("a.out")), outcome.messages())
    } else {
        (None, outcome.fails())
    }
}

/// `flag` changes the link `base`, and `default` after it changes it back.
#[track_caller]
fn undoes(t: &Case, base: &str, flag: &str, default: &str) {
    let plain = result(t, base);
    assert!(result(t, &format!("{flag} {base}")) != plain, "{flag} changes nothing");
    assert!(result(t, &format!("{flag} {default} {base}")) == plain, "{default} does not undo {flag}");
}

/// Each of `spellings` changes the link `base`, and all in the same way.
#[track_caller]
fn synonyms(t: &Case, base: &str, spellings: &[&str]) {
    let first = result(t, &format!("{} {base}", spellings[0]));
    assert!(first != result(t, base), "{} changes nothing", spellings[0]);
    for spelling in &spellings[1..] {
        assert!(result(t, &format!("{spelling} {base}")) == first, "{spelling} is not {}", spellings[0]);
    }
}

/// The names of the flags in `text`, without dashes, and its keywords as `-z NAME`.
fn flags_in(text: &str) -> Vec<String> {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let mut names = Vec::new();
    let mut previous = "";
    for word in text.split(|c| !is_in_a_name(c)).filter(|word| !word.is_empty()) {
        if previous == "-z" {
            names.push(format!("-z {word}"));
        } else if word.starts_with('-') && word != "-z" {
            names.push(word.trim_start_matches('-').to_owned());
        }
        previous = word;
    }
    names
}

#[allow(clippy::disallowed_methods)]
fn collect_flags(folder: &Path, named: &mut BTreeSet<String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            collect_flags(&path, named);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            for line in source.lines().filter(|line| !line.trim_start().starts_with("//")) {
                named.extend(flags_in(line));
            }
        }
    }
}

#[test]
fn every_flag_is_named_in_a_case() {
    x86_64(|t| {
        let mut named = BTreeSet::new();
        collect_flags(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases"), &mut named);
        let help = t.held("--help").succeeds();
        let rows: Vec<&str> = help.lines().filter(|line| line.starts_with("  -")).collect();
        assert!(rows.len() > 200);

        let mut missing = Vec::new();
        for row in rows {
            // The spellings are joined by commas, and the help follows the last.
            let mut spellings = Vec::new();
            for part in row.trim_start().split(", ") {
                spellings.extend(flags_in(part).into_iter().take(1));
                if part.split(' ').count() > 2 {
                    break;
                }
            }
            // A single letter may well be another tool's flag.
            if spellings.iter().any(|name| name.len() > 1) {
                spellings.retain(|name| name.len() > 1);
            }
            if !spellings.iter().any(|name| named.contains(name)) {
                missing.push(row);
            }
        }
        assert!(missing.is_empty(), "no case names these flags:\n{}", missing.join("\n"));
    });
}
