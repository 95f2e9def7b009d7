//! Paths, arguments and scripts are bytes, in any encoding and with any line ends.

use crate::common::*;

/// Makes `$e` the Latin-1 letter é, which is not UTF-8, and puts `start.o` in the folder `d$e`.
const LATIN_1: &str = r"e=$'\xe9'; mkdir -p d$e; cp start.o d$e/s$e.o;";

#[test]
fn names_that_are_not_utf8_reach_files_and_the_output_unchanged() {
    x86_64(|t| {
        t.start(&[]);
        t.sh(&format!(
            r#"{LATIN_1} ar rcT thin.a d$e/s$e.o; ar rc d$e/lib$e.a d$e/s$e.o
            echo "d$e/s$e.o" >arguments; echo "/* $e */ INPUT(d$e/s$e.o)" >script
            $LD start.o -o plain
            for inputs in d$e/s$e.o @arguments script thin.a "-Ld$e -l$e"; do
                $LD $inputs -o out$e --dependency-file=deps; cmp plain out$e; grep -q "^out$e: " deps
            done
            $LD -shared start.o -soname s$e -rpath /r$e --defsym=v$e=1 -o lib.so"#
        ));
        let strings = t.open("lib.so").section(".dynstr").bytes;
        for name in [&b"\0s\xe9\0"[..], b"\0/r\xe9\0", b"\0v\xe9\0"] {
            assert!(memchr::memmem::find(&strings, name).is_some(), "{}", name.escape_ascii());
        }
    });
}

#[test]
fn a_repro_tar_holds_such_a_name_and_a_manifest_says_that_it_cannot() {
    x86_64(|t| {
        t.start(&[]);
        t.sh(&format!(
            "{LATIN_1} $LD d$e/s$e.o --repro=r.tar; tar xf r.tar; repro/link.sh; cmp a.out repro/a.out"
        ));
        t.sh(&format!("{LATIN_1} $LD d$e/s$e.o --manifest=m -o new 2>&1 || test ! -e new -a ! -e m"))
            .says(r#"--manifest cannot record "d\xe9/s\xe9.o", which is not UTF-8"#);
    });
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    x86_64(|t| {
        t.gcc("a.c -fPIC", "int a, b, c;");
        t.write("versions", "# exports\r{ global: a; b;\rlocal: *; };\r");
        t.write("retained", "a\rc\r");
        t.write("declared", "a.o\rversions\rretained\r");
        let library = t.ld(
            "-shared a.o --version-script=versions --retain-symbols-file=retained --declared-inputs=declared",
        );
        assert_eq!(library.exports(), ["a", "b"]);
        assert!(library.defines("a") && !library.defines("b") && library.defines("c"));
        t.write("script", "x = 1;\r\r?");
        t.ld_fails("a.o -T script").says("script:3:");
    });
}

#[test]
fn package_metadata_has_the_escapes_of_gnu_ld() {
    x86_64(|t| {
        t.start(&[]);
        let program = t.ld("start.o --package-metadata=%[lbrace]%[quot]k%22:%[space][1%[comma]2]%[rbrace]");
        assert_eq!(program.count("{\"k\": [1,2]}\0"), 1);
        t.ld_fails("start.o --package-metadata=a%00b").says("zero byte");
    });
}
