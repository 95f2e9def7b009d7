//! `--help`.

use super::FLAGS;
use crate::cli::flag;

const USAGE: &str = "\
Usage: held [options] file...
       held COMMAND ...

Commands, each with its own --help:
  setup, lock, install, cc, sysroot, verify, audit, diff, explain, report, profile, attest, split, completions, man

Long options take one dash or two. @FILE reads arguments from FILE.
For Windows, see `held -m i386pep --help` and `held -flavor link /help`.
";

/// libtool builds shared libraries only if it finds the first of these lines, and DLLs only if it finds `auto-import`.
const TARGETS: &str = "
held: supported targets: elf64-x86-64 elf64-littleaarch64
held: supported emulations: elf_x86_64 aarch64linux aarch64elf i386pep
held: with -m i386pep, --enable-auto-import is the default
";

pub fn help() -> String {
    [USAGE, &flag::help(&FLAGS.manual()), TARGETS].concat()
}
