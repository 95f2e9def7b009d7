//! The scripts that GNU ld itself links with.

use crate::common::*;

const PROGRAM: &str = r#"
    #include <string.h>
    __thread int seeded = 4, zeroed;
    static int early;
    __attribute__((constructor)) static void prepare() { early = 2; }
    int answer() { return seeded + zeroed + early + strlen(getenv("NO_SUCH") ?: "a"); }"#;

fn compile(t: &Case) {
    t.gcc("answer.c -g -fPIC -include stdlib.h", PROGRAM);
    t.gcc("main.c -g -fPIC", r#"int answer(); int main() { printf("%d", answer()); }"#);
}

/// Writes `default.ld`.
fn take_script(t: &Case, flags: &str) {
    let listing = t.tool(&format!("ld.bfd {flags} --verbose"));
    t.write("default.ld", listing.split(&"=".repeat(50)).nth(1).unwrap());
}

/// gdb reads the file, and `strip` rewrites it, both without a complaint.
#[track_caller]
fn inspect_and_strip(t: &Case, file: &Binary) {
    file.gdb(&["info line answer"]).says("answer.c");
    assert_eq!(t.sh(&format!("{}-strip {} 2>&1", t.target.triple(), file.name)), "");
}

#[test]
fn they_link_every_kind_of_program() {
    each_target(|t| {
        compile(t);
        let kinds = [
            ("", "-no-pie"),
            ("-pie", "-pie"),
            ("-pie -z now -z relro", "-pie -Wl,-z,now,--gc-sections"),
            ("-static", "-static"),
            ("-pie", "-static-pie"),
            ("-N", "-static -Wl,-N"),
            ("-n", "-static -Wl,-n"),
        ];
        for (script, flags) in kinds {
            take_script(t, script);
            let program = t.cc(&format!("main.o answer.o -T default.ld {flags}"));
            assert_eq!(program.run(), "7", "{flags}");
            inspect_and_strip(t, &program);
            assert_eq!(t.run("a.out").succeeds(), "7", "stripped, {flags}");
        }
    });
}

#[test]
fn they_link_libraries_and_objects() {
    each_target(|t| {
        compile(t);
        take_script(t, "-shared");
        inspect_and_strip(t, &t.cc("answer.o -shared -T default.ld -o libanswer.so"));
        assert_eq!(t.cc("main.o -L. -lanswer").run(), "7");

        take_script(t, "-r");
        t.ld("-r main.o answer.o -T default.ld -o both.o");
        inspect_and_strip(t, &t.cc("both.o"));
        t.tool("strip --strip-debug both.o");
        assert_eq!(t.cc("both.o").run(), "7");
    });
}

#[test]
fn exceptions_unwind_under_them() {
    each_target(|t| {
        t.gcc(
            "main.cc",
            r#"thread_local int x = 4; int main() { try { throw x; } catch (int i) { printf("%d", i); } }"#,
        );
        take_script(t, "-pie");
        assert_eq!(t.cxx("main.o -Wl,-T,default.ld,--gc-sections,-z,norelro").run(), "4");
        take_script(t, "-static");
        assert_eq!(t.cxx("main.o -static -T default.ld").run(), "4");
    });
}
