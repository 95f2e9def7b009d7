//! `held diff` on text, and on folders.

use super::{causes, only_cause};
use crate::common::{Text, x86_64};

#[test]
fn each_kind_of_difference_in_text_is_named_with_its_line() {
    x86_64(|t| {
        let long =
            |date: &str| format!("{{{0}\"built\":\"{date}\",{0}\"z\":0}}", "\"key\":\"value\",".repeat(500));
        for (old, new, expected) in [
            (
                "a\nmade 2026-01-02\nz\n",
                "a\nmade 2027-03-04\nz\n",
                r#"date: on line 2, A has "made 2026-01-02""#,
            ),
            ("-I/home/ann/x\n-L/home/ann/x\n", "-I/build/x\n-L/build/x\n", "likewise in 1 other place"),
            ("ant\nbee\n", "bee\nant\n", r#"order: the line "ant" comes before "bee" in A"#),
            ("a\nb\n", "a\r\nb\r\n", "line-ends: "),
            ("a\n", "a", "line-ends: "),
            ("a\n", "\u{feff}a\n", "encoding: "),
            ("a\nz\n", "a\nb\nz\n", r#"text: only B has line 2, "b""#),
            ("", "a\n", "text: only B has line 1"),
            ("MZ is text\n", "MZ is more text\n", "text: on line 1"),
            (
                &long("2026-01-02"),
                &long("2027-03-04"),
                r#"date: on line 1, A has "\"built\":\"2026-01-02\"""#,
            ),
        ] {
            t.write("a", old);
            t.write("b", new);
            only_cause(t, "a b").says(expected);
        }
    });
}

#[test]
fn a_date_that_no_compiler_wrote_is_not_blamed_on_a_macro() {
    x86_64(|t| {
        for (name, seconds) in [("a", 1_000_000_000), ("b", 1_700_000_000)] {
            t.gcc(
                "s.c",
                &format!(
                    "const char *built = \"{}\"; int main() {{}}",
                    t.sh(&format!("date -ud @{seconds}")).trim()
                ),
            );
            t.cc(&format!("s.o -o {name}"));
        }
        t.held("diff a b").stdout.says("date: ").says("from s.c").omits("__DATE__");
    });
}

#[test]
fn folders_are_compared_file_by_file() {
    x86_64(|t| {
        t.sh("mkdir -p a/in b/in; echo 2026-01-01 >a/in/x; echo 2027-01-01 >b/in/x; touch a/lone");
        let found = causes(t, "a b");
        found[0].says("date: in/x: on line 1");
        assert_eq!(found[1..], ["presence: lone: only A has it"]);
        t.held("diff a/in a/in").succeeds().says("are the same");
    });
}
