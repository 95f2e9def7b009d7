//! The ways in which a program can tell twins apart without taking a function's address in code.

use crate::common::{Windows, windows};

const SAFE_GNU: &str = "main.o -e start --icf=safe --Map=map";
const SAFE_LINK: &str = "main.o /entry:start /subsystem:console /opt:safeicf /lldmap:map";

/// A function in a COMDAT. `.LNAME_inside` is its second instruction, and `.LNAME_end` its end.
fn comdat(name: &str, value: u8) -> String {
    format!(".section .text,\"xr\",one_only,{name}\n{}", body(name, value))
}

/// As GCC's `-ffunction-sections` makes it: in a section of its own that is no COMDAT.
fn plain(name: &str, value: u8) -> String {
    format!(".section .text${name},\"xr\"\n{}", body(name, value))
}

fn body(name: &str, value: u8) -> String {
    format!(".globl {name}\n{name}: mov ${value}, %eax\n.L{name}_inside: ret\n.L{name}_end:\n")
}

/// `start` calls each of the functions, and then jumps to `last`.
fn assemble(t: &Windows, functions: &[(&str, u8)], place: fn(&str, u8) -> String, last: &str, extra: &str) {
    let mut source = ".text\n.globl start\nstart:\n".to_owned();
    for (name, _) in functions {
        source += &format!("call {name}\n");
    }
    source += &format!("jmp {last}\n");
    for &(name, value) in functions {
        source += &place(name, value);
    }
    t.compile("clang", "main.s", &(source + extra));
}

fn are_folded(t: &Windows, a: &str, b: &str) -> bool {
    t.address(a).unwrap() == t.address(b).unwrap()
}

const TRIPLETS: [(&str, u8); 3] = [("first", 1), ("second", 1), ("third", 1)];

/// Only GNU ld's command line has `--defsym`.
#[test]
fn a_function_that_defsym_gives_a_second_name_stays_apart() {
    windows(|t| {
        assemble(t, &TRIPLETS, comdat, "first", "");
        t.gnu(SAFE_GNU);
        assert!(are_folded(t, "first", "third"));
        t.gnu(&format!("{SAFE_GNU} --defsym=alias=third"));
        assert!(are_folded(t, "first", "second") && !are_folded(t, "first", "third"));
        assert!(are_folded(t, "alias", "third"));
    });
}

#[test]
fn a_function_into_which_a_programmers_section_points_stays_apart() {
    windows(|t| {
        assemble(t, &TRIPLETS, comdat, "first", ".section patches,\"dr\"\n.rva .Lthird_inside\n");
        let check = || assert!(are_folded(t, "first", "second") && !are_folded(t, "first", "third"));
        t.gnu(SAFE_GNU);
        check();
        t.link(SAFE_LINK);
        check();
        // Such a list describes these very bytes, so no promise about addresses covers it.
        t.gnu(&format!("{SAFE_GNU} --icf=all"));
        check();
        t.link(&format!("{SAFE_LINK} /opt:icf"));
        check();
    });
}

#[test]
fn a_branch_to_the_end_of_a_section_keeps_it_and_the_next_apart() {
    windows(|t| {
        let functions = [("one", 1), ("two", 2), ("upper", 1), ("lower", 2)];
        let folds = || [are_folded(t, "one", "upper"), are_folded(t, "two", "lower")];
        assemble(t, &functions, plain, "upper", "");
        t.gnu(SAFE_GNU);
        assert_eq!(folds(), [true, true]);
        assemble(t, &functions, plain, ".Lupper_end", "");
        t.gnu(SAFE_GNU);
        assert_eq!(folds(), [false, false]);

        // Nothing can count on what follows a COMDAT.
        assemble(t, &functions, comdat, ".Lupper_end", "");
        t.gnu(SAFE_GNU);
        assert_eq!(folds(), [false, true]);
        t.link(SAFE_LINK);
        assert_eq!(folds(), [false, true]);
    });
}
