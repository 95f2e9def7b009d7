//! `.deplibs`: the libraries that objects ask for.

use crate::common::*;

fn wish(library: &str) -> String {
    format!("#pragma comment(lib, \"{library}\")\n")
}

/// `main` asks for `libone.a`, whose linked member asks for `libtwo.so`, and whose other member for what does not exist.
fn compile(t: &Case, flags: &str) {
    let main = r#"int one(void); int base(void) { return 40; } int main() { printf("%d", one()); }"#;
    t.clang(&format!("main.c {flags}"), &(wish("one") + main));
    t.clang(
        &format!("one.c {flags}"),
        &(wish("libtwo.so") + "int two(void); int one(void) { return two() + 1; }"),
    );
    t.clang(&format!("idle.c {flags}"), &(wish("absent") + "void idle(void) {}"));
    t.gcc("two.c -fPIC", "int base(void); int two(void) { return base() + 1; }");
    t.sh("rm -f libone.a; llvm-ar-19 rcs libone.a one.o idle.o; gcc -shared two.o -o libtwo.so");
}

#[test]
fn linked_objects_and_members_bring_their_libraries() {
    x86_64(|t| {
        compile(t, "");
        assert_eq!(t.cc("main.o -L.").run(), "42");
        t.cc_fails("main.o").says("cannot find the dependent library one, asked for by main.o");
        t.cc_fails("main.o -L. -Wl,--no-dependent-libraries").says("undefined symbol: one");
        assert_eq!(t.cc("main.o -L. -Wl,--no-dependent-libraries,--dependent-libraries").run(), "42");

        t.ld("-r main.o one.o -O2 -o both.o");
        assert_eq!(t.cc("both.o -L.").run(), "42");
    });
}

#[test]
fn the_optimiser_keeps_what_the_libraries_of_bitcode_use() {
    x86_64(|t| {
        compile(t, "-O2 -flto");
        assert_eq!(t.link("clang", "-flto main.o -L.").run(), "42");
        let by_compiler = "-fno-use-linker-plugin -fno-lto -Wl,--lto-compiler=/usr/bin/clang-19";
        assert_eq!(t.cc(&format!("{by_compiler} main.o -L.")).run(), "42");
    });
}

#[test]
fn a_library_may_be_a_script_and_is_held_to_the_hermetic_rules() {
    x86_64(|t| {
        t.clang(
            "main.c -fno-builtin",
            &(wish("m") + r#"double cbrt(double); int main() { printf("%g", cbrt(27)); }"#),
        );
        for kind in ["-pie", "-static"] {
            assert_eq!(t.cc(&format!("main.o {kind}")).run(), "3");
        }
        t.clang("outside.c", &wish("/usr/lib/x86_64-linux-gnu/libm.so.6"));
        t.ld("-shared outside.o");
        t.ld_fails("-shared outside.o --hermetic").says("libm.so.6").says("outside.o");
    });
}
