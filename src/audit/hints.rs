//! What a root's command adds to what its outputs show. A number may be anything, until the command runs `nproc`.

use super::findings::UNKNOWN;
use crate::analysis::diff::{self, Cause};

struct Hint {
    /// The programs, variables or files whose names give it away.
    words: &'static [&'static str],
    /// The kinds of cause that it accounts for.
    explains: &'static [&'static str],
    kind: &'static str,
    cure: &'static str,
}

const FIXED_SEED: &str = "use a fixed seed, or derive the value from the inputs";
const ANY_VAGUE: &[&str] = &["bytes", "data", "hash", "number", "section", "string", "text"];

/// The first that fits is taken.
const HINTS: [Hint; 13] = [
    Hint {
        words: &["--clamp-mtime"],
        explains: &["timestamp"],
        kind: "timestamp",
        cure: "drop it: after a pull, the files that the new commits left alone are older than the last commit",
    },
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
        cure: "drop it, or give it a fixed time and zone, as in date -u -d @0",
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
const PACKERS: [&str; 4] = ["tar", "zip", "jar", "gzip"];

/// `command` is the action's arguments, with the text of its script if that is a file.
pub fn refine(causes: &mut [Cause], command: &str) {
    // A telling cause accounts for the vague ones beside it, as a date does for a checksum.
    let has_telling_cause = causes.iter().any(|cause| !cause.is_vague());
    for cause in causes {
        if has_telling_cause && cause.is_vague() {
            continue;
        }
        // Without the bytes it stays a guess.
        if cause.kind == UNKNOWN {
            let mut words = HINTS.iter().flat_map(|hint| hint.words).chain(&PACKERS);
            if let Some(word) = words.find(|word| has_word(command, word)) {
                cause.message += &format!("; the command has `{word}`");
            }
            continue;
        }
        for hint in &HINTS {
            if hint.explains.contains(&cause.kind)
                && let Some(word) = hint.words.iter().find(|word| has_word(command, word))
            {
                cause.message += &format!("; the command has `{word}`");
                cause.kind = hint.kind;
                cause.cure = Some(hint.cure);
                break;
            }
        }
    }
}

/// A word is a program's name, or else that of a variable or a file.
fn has_word(command: &str, word: &str) -> bool {
    if word.starts_with(char::is_alphabetic) {
        return command.contains(word) && runs(command, word);
    }
    command.match_indices(word).any(|(at, _)| !command[at + word.len()..].starts_with(diff::is_of_a_word))
}

/// Whether a shell's command runs `program`. In `echo up to date`, `date` is only an argument.
fn runs(command: &str, program: &str) -> bool {
    const SEPARATORS: [char; 8] = [';', '|', '&', '(', ')', '`', '\n', '{'];
    /// These words leave the next one in the place of a program.
    const LEADS: [&str; 9] = ["!", "do", "else", "env", "exec", "if", "then", "time", "xargs"];
    let mut simple_commands = command.split(" -c ").flat_map(|script| script.split(SEPARATORS));
    simple_commands.any(|simple| {
        let name = simple.split_whitespace().find(|word| !LEADS.contains(word) && !word.contains('='));
        name.and_then(|name| name.trim_matches(['"', '\'']).rsplit('/').next()) == Some(program)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_told_from_an_argument() {
        for command in [
            "/bin/bash -c date >out",
            "/bin/date",
            "source setup.sh; echo \"at $(TZ=UTC date +%F)\" >out",
            "if true; then `date`; fi",
        ] {
            assert!(runs(command, "date"), "{command}");
        }
        for command in ["echo up to date", "grep -v date in # date", "cc -c date.c"] {
            assert!(!runs(command, "date"), "{command}");
        }
    }
}
