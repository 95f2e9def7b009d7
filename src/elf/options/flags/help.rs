//! `--help` and `--version`.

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

pub fn help() -> String {
    [USAGE, &super::FLAGS.help(), TARGETS].concat()
}
