//! `--help` and `--version`.

use super::{Flag, KEYWORDS, SECTIONS, Takes};

/// Configure scripts take the last number for GNU ld's version, and Linux refuses a linker whose line
/// neither starts with "GNU ld" nor names LLD. Without the `v`, libtool would take held's own number for
/// that of a GNU ld too old for version scripts, and let a library export all its symbols.
pub const VERSION: &str =
    concat!("held v", env!("CARGO_PKG_VERSION"), " (follows LLD 19.1 and is compatible with GNU ld 2.44)\n");

const USAGE: &str = "\
Usage: held [options] file...
       held cc|sysroot|verify|diff|explain|report|profile|completions|man ... (each has --help)

Long options take one dash or two. @FILE reads arguments from FILE.
";

/// libtool builds shared libraries only if it finds the first of these lines.
const TARGETS: &str = "
held: supported targets: elf64-x86-64 elf64-littleaarch64
held: supported emulations: elf_x86_64 aarch64linux aarch64elf
";

const HELP_COLUMN: usize = 34;

pub fn help() -> String {
    let mut text = USAGE.to_owned();
    for (heading, flags) in SECTIONS.into_iter().chain([("Keywords", KEYWORDS)]) {
        text += &format!("\n{heading}:\n");
        for flag in flags {
            let synopsis = flag.synopsis();
            let gap =
                if synopsis.len() < HELP_COLUMN { String::new() } else { format!("\n  {:HELP_COLUMN$}", "") };
            text += &format!("  {synopsis:HELP_COLUMN$}{gap}{}\n", flag.help);
        }
    }
    text + TARGETS
}

impl Flag {
    /// All its spellings, such as `--soname=NAME, -h NAME`.
    pub fn synopsis(&self) -> String {
        let spelling = |name: &&str| {
            let (dashes, equals) = match name.len() {
                _ if self.is_keyword => ("-z ", "="),
                1 => ("-", " "),
                _ => ("--", "="),
            };
            match self.takes {
                Takes::Nothing => format!("{dashes}{name}"),
                Takes::Value(what) => format!("{dashes}{name}{equals}{what}"),
                Takes::OptionalValue(what) | Takes::OptionalNumber(what) => {
                    format!("{dashes}{name}[={what}]")
                }
            }
        };
        self.names.iter().map(spelling).collect::<Vec<_>>().join(", ")
    }
}
