//! `held diff` names the object that a binary's differing bytes came from.

use super::only_cause;
use crate::common::{Text, each_target};

#[test]
fn the_object_is_named_by_debug_info_or_by_the_symbol_table() {
    each_target(|t| {
        for name in ["one", "two", "three"] {
            t.gcc(&format!("{name}.c -g"), &format!("int {name}() {{ return puts(\"{name} of many\"); }}"));
        }
        t.gcc("main.c -g", "int main() {}");
        for (flags, source) in [
            ("-g", "int f() { return N; }"),
            ("-g", "int table[2] = {0, N};"),
            ("-g -O2", "int f() { return puts(TEXT); }"),
            ("-g", "const char *pointer = TEXT;"),
            ("-O0", "static int f() { return puts(TEXT); } int (*keep)() = f;"),
        ] {
            for (linker, link_flags) in [(t, "-pie"), (&t.gnu_ld(), "-no-pie")] {
                for (output, macros) in
                    [("a", "-DN=1 -DTEXT=\"2026-01-01\""), ("b", "-DN=2 -DTEXT=\"2027-02-02\"")]
                {
                    t.gcc(&format!("culprit.c {flags} {macros}"), source);
                    linker.cc(&format!("one.o two.o culprit.o three.o main.o {link_flags} -o {output}"));
                }
                only_cause(t, "a b").says(", from culprit.c");
            }
        }
    });
}
