//! What a root's command adds to what its outputs show. A number may be anything, until the command runs `nproc`.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::findings::UNKNOWN;
use crate::analysis::diff::Cause;

struct Hint {
    /// The programs, variables or files whose names give it away.
    words: &'static [&'static str],
    /// The kinds of cause that it accounts for, beside [`UNKNOWN`].
    explains: &'static [&'static str],
    kind: &'static str,
    cure: &'static str,
}

const FIXED_SEED: &str = "use a fixed seed, or derive the value from the inputs";
const ANY_VAGUE: &[&str] = &["bytes", "data", "hash", "number", "section", "string", "text"];

/// The first that fits is taken.
const HINTS: [Hint; 12] = [
    Hint {
        words: &["/dev/urandom", "/dev/random", "$RANDOM", "${RANDOM}", "uuidgen", "shuf"],
        explains: ANY_VAGUE,
        kind: "random",
        cure: FIXED_SEED,
    },
    Hint {
        words: &["date"],
        explains: &["date", "hash", "number", "text"],
        kind: "date",
        cure: "drop it, or give it a fixed time, as in date -u -d @0",
    },
    // Ten random digits may pass for seconds since 1970.
    Hint { words: &["$RANDOM", "${RANDOM}"], explains: &["date"], kind: "random", cure: FIXED_SEED },
    Hint {
        words: &["nproc", "/proc/cpuinfo", "_NPROCESSORS_ONLN"],
        explains: &["number", "text"],
        kind: "cores",
        cure: "keep the number of cores out of the output",
    },
    Hint {
        words: &["umask"],
        explains: &["number", "text"],
        kind: "mode",
        cure: "set the umask in the command",
    },
    Hint {
        words: &["$$", "$BASHPID", "$PPID"],
        explains: &["number"],
        kind: "random",
        cure: "keep process ids out of the output",
    },
    Hint {
        words: &["hostname", "uname", "whoami", "$USER", "$HOSTNAME"],
        explains: &["number", "random", "string", "text"],
        kind: "machine",
        cure: "keep the machine's and the user's names out of the output",
    },
    Hint {
        words: &["pwd", "$PWD", "${PWD}", "realpath"],
        explains: &["hash", "number", "text"],
        kind: "path",
        cure: "use paths that are relative to the folder in which the command starts",
    },
    Hint { words: &["mktemp"], explains: &["text"], kind: "random", cure: "use a fixed name" },
    Hint {
        words: &["shuf"],
        explains: &["order"],
        kind: "order",
        cure: "drop it, or give it --random-source",
    },
    Hint {
        words: &["find"],
        explains: &["order"],
        kind: "order",
        cure: "pipe it through LC_ALL=C sort, since it lists in the file system's order",
    },
    Hint { words: &["sort", "ls"], explains: &["order"], kind: "locale", cure: "set LC_ALL=C for it" },
];

/// These mostly record times, but only their outputs can show that they did.
const PACKERS: Hint = Hint {
    words: &["tar", "zip", "jar", "gzip"],
    explains: &[],
    kind: "timestamp",
    cure: "look for the times of its members",
};

/// `command` is the action's arguments, with the text of its script if that is a file.
pub fn refine(causes: &mut [Cause], command: &str) {
    // A telling cause accounts for the vague ones beside it, as a date does for a checksum.
    let has_telling_cause = causes.iter().any(|cause| !cause.is_vague());
    for cause in causes {
        if has_telling_cause && cause.is_vague() {
            continue;
        }
        for hint in HINTS.iter().chain([&PACKERS]) {
            if cause.kind != UNKNOWN && !hint.explains.contains(&cause.kind) {
                continue;
            }
            let Some(word) = hint.words.iter().find(|word| has_word(command, word)) else { continue };
            cause.message += &format!("; the command has `{word}`");
            // Without the bytes it stays a guess.
            if cause.kind != UNKNOWN {
                cause.kind = hint.kind;
                cause.cure = Some(hint.cure);
            }
            break;
        }
    }
}

/// Whether the command asks `date` for the present time.
pub fn reads_the_clock(command: &str) -> bool {
    runs_of_the_clock(command).next().is_some()
}

/// The arguments of each run of `date` that prints a part of the present date, and not the seconds.
pub fn requests_for_the_day(command: &str) -> impl Iterator<Item = &str> {
    static PART_OF_DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%[-_0^]?[aAbBdDeFgGjmuUVwWxyY]| -u?I|--iso-8601|--rfc-3339")
            .expect("the pattern is valid")
    });
    static SECONDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"%[-_0-9]?[cNrsSTX]|[I=](?:sec|ns)").expect("the pattern is valid"));
    let goes_to_the_log = move |arguments: &str| {
        let from_here = &command[arguments.as_ptr().addr() - command.as_ptr().addr()..];
        from_here
            .split([';', '\n'])
            .next()
            .is_some_and(|statement| statement.contains(">&2") && !statement.contains("&&"))
    };
    let runs = runs_of_the_clock(command).filter(move |arguments| {
        PART_OF_DATE.is_match(arguments) && !SECONDS.is_match(arguments) && !goes_to_the_log(arguments)
    });
    runs.filter_map(|arguments| arguments.split('>').next()).map(str::trim_end)
}

fn runs_of_the_clock(command: &str) -> impl Iterator<Item = &str> {
    /// A time is fixed by seconds, a year, a variable or a file. One such as `+90 days` counts from now.
    static FIXED_TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#" (?:-[a-zA-Z]*r|--reference)| (?:-[a-zA-Z]*d|--date)[ =]*["']?(?:[@$]|[^+"']*\d{4})"#)
            .expect("the pattern is valid")
    });
    runs_of(command, "date").filter(|arguments| !FIXED_TIME.is_match(arguments))
}

/// A word is a program's name, or else that of a variable or a file.
fn has_word(command: &str, word: &str) -> bool {
    if word.starts_with(char::is_alphabetic) {
        return command.contains(word) && runs_of(command, word).next().is_some();
    }
    command.match_indices(word).any(|(at, _)| !command[at + word.len()..].starts_with(is_of_a_name))
}

fn is_of_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The arguments of each run of `program` in a shell's command. In `echo up to date`, `date` is only an argument.
fn runs_of<'c>(command: &'c str, program: &'c str) -> impl Iterator<Item = &'c str> {
    const SEPARATORS: [char; 8] = [';', '|', '&', '(', ')', '`', '\n', '{'];
    /// These words leave the next one in the place of a program.
    const LEADS: [&str; 9] = ["!", "do", "else", "env", "exec", "if", "then", "time", "xargs"];
    let scripts = command.split(" -c ");
    scripts.flat_map(|script| script.split(SEPARATORS)).filter_map(move |simple| {
        let name = simple.split_whitespace().find(|word| !LEADS.contains(word) && !word.contains('='))?;
        let end = name.as_ptr().addr() - simple.as_ptr().addr() + name.len();
        let file_name = name.trim_matches(['"', '\'']).rsplit('/').next()?;
        if file_name == program { Some(&simple[end..]) } else { None }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_run_of_date_with_no_fixed_time_reads_the_clock() {
        for command in [
            "/bin/bash -c date >out",
            "/bin/date",
            "source setup.sh; echo \"at $(TZ=UTC date +%F)\" >out",
            "date -u -d @0; date -u +%F",
            "date -u -d now",
            "if true; then `date`; fi",
        ] {
            assert!(reads_the_clock(command), "{command}");
        }
        for command in [
            "echo up to date",
            "grep -v date in # date",
            "date -ud @0",
            "date --date=@1",
            "date -r in",
            "cc -c date.c",
        ] {
            assert!(!reads_the_clock(command), "{command}");
        }
    }
}
