//! Flags that choose the kind of output, and what it holds beside the program.

use super::{synonyms, undoes};
use crate::common::*;

fn program(t: &Case) {
    t.gcc(
        "a.c -g -fPIC -fcommon -ffunction-sections",
        "int common; static void f() {} void _start() { f(); }",
    );
}

#[test]
fn kinds_of_output_have_several_spellings() {
    x86_64(|t| {
        program(t);
        synonyms(t, "a.o", &["-shared", "-Bshareable"]);
        synonyms(t, "a.o", &["-pie", "--pic-executable"]);
        synonyms(t, "a.o", &["-r", "--relocatable", "-i"]);
        synonyms(t, "a.o -r", &["-d", "--define-common", "-dc", "-dp"]);
        undoes(t, "a.o", "-pie", "--no-pic-executable");
        t.sh("$LD a.o --output=named; $LD a.o; cmp named a.out");
    });
}

#[test]
fn defaults_undo_what_flags_add() {
    each_target(|t| {
        program(t);
        undoes(t, "a.o", "--build-id", "--no-build-id");
        undoes(t, "a.o", "--eh-frame-hdr", "--no-eh-frame-hdr");
        undoes(t, "a.o", "--gdb-index", "--no-gdb-index");
        t.clang("named.c -g -gpubnames", "int named;");
        undoes(t, "a.o named.o", "--debug-names", "--no-debug-names");
        undoes(t, "a.o", "-z nosectionheader", "-z sectionheader");
    });
}

#[test]
fn stripping_takes_debug_info_or_symbols_too() {
    each_target(|t| {
        program(t);
        let kept = |flag: &str| {
            let program = t.ld(&format!("a.o {flag}"));
            [".symtab", ".debug_info"].map(|name| program.has_section(name))
        };
        assert_eq!(kept(""), [true, true]);
        assert_eq!(kept("--strip-debug"), [true, false]);
        assert_eq!(kept("--strip-all"), [false, false]);
    });
}

#[test]
fn labels_and_other_local_symbols_are_discarded_separately() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s -Wa,--keep-locals", ".data; .Llabel: .byte 1; local: .byte 2");
        let kept = |flags: &str| {
            let program = t.ld(&format!("start.o a.o {flags}"));
            [".Llabel", "local"].map(|name| program.defines(name))
        };
        assert_eq!(kept("-x"), [false, false]);
        assert_eq!(kept("--discard-locals"), [false, true]);
        assert_eq!(kept("-X"), [false, true]);
        assert_eq!(kept("-x --discard-none"), [true, true]);
    });
}

#[test]
fn a_partial_link_can_join_sections_by_prefix() {
    each_target(|t| {
        t.start(&["f"]);
        t.gcc("f.s", &function("f", ""));
        assert_eq!(t.ld("-r start.o f.o").section_of("f"), ".text.f");
        assert_eq!(t.ld("-r start.o f.o --relocatable-merge-sections -o all.o").section_of("f"), ".text");
        t.ld("all.o").run();
    });
}
