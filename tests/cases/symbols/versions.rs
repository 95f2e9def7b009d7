//! Versions that names spell: none is dropped, doubled or invented.

use crate::common::*;

/// The library's exports with their versions, sorted.
fn versioned_exports(t: &Case, library: &str) -> Vec<String> {
    let listing = t.tool(&format!("nm -D --defined-only {library}"));
    let symbols = listing.lines().filter(|line| !line.contains(" A "));
    let mut names: Vec<String> = symbols.map(|line| line.rsplit(' ').next().unwrap().to_owned()).collect();
    names.sort();
    names
}

fn define(t: &Case, file: &str, attribute: &str, name: &str, result: u32) {
    let source = format!(r#"{attribute} int {file}() {{ return {result}; }} asm(".symver {file}, {name}");"#);
    t.gcc(&format!("{file}.c -fPIC"), &source);
}

const CALLER: &str = r#"int old(); asm(".symver old, f@V1"); int call() { return old(); }"#;
const MAIN: &str = r#"int call(); int main() { printf("%d", call()); }"#;

#[test]
fn a_versioned_reference_extracts_only_a_member_with_that_version() {
    each_target(|t| {
        t.write("map", "V1 {}; V2 {};");
        t.gcc("call.c -fPIC", CALLER);
        t.gcc("main.c", MAIN);
        define(t, "one", "", "f@@V1", 1);
        define(t, "two", "", "f@@V2", 2);
        define(t, "three", "", "f@@V1", 3);
        t.tool("ar rcs lib.a two.o one.o");
        t.cc("-shared three.o -Wl,--version-script=map -o libthree.so");
        for (inputs, result) in
            [("call.o lib.a", "1"), ("lib.a call.o", "1"), ("call.o libthree.so lib.a", "3")]
        {
            let library = t.cc(&format!("-shared {inputs} -Wl,--version-script=map,-z,defs -o lib.so"));
            assert!(!library.defines("two"));
            assert_eq!(t.cc("main.o lib.so").run(), result, "{inputs}");
        }
    });
}

#[test]
fn a_name_has_one_definition_in_a_version() {
    x86_64(|t| {
        let weak = "__attribute__((weak))";
        let link = "-shared a.o b.o call.o -Wl,--version-script=map -o lib.so";
        t.write("map", "V1 { local: a; b; }; V2 {};");
        t.gcc("call.c -fPIC", CALLER);
        t.gcc("main.c", r#"int call(), f(); int main() { printf("%d %d", call(), f()); }"#);
        for (first, second, result) in [(weak, "", "2 2"), ("", weak, "1 1"), (weak, weak, "2 2")] {
            define(t, "a", first, "f@V1", 1);
            define(t, "b", second, "f@@V1", 2);
            for linker in [t, &t.lld()] {
                linker.cc(link);
                assert_eq!(versioned_exports(t, "lib.so"), ["call", "f@@V1"]);
                assert_eq!(t.cc("main.o lib.so").run(), result);
            }
        }
        define(t, "a", "", "f@V1", 1);
        define(t, "b", "", "f@@V1", 2);
        t.cc_fails(link).says("duplicate symbol: f@@V1").says("a.o").says("b.o");

        t.gcc("both.c -fPIC", r#"void g() {} asm(".symver g, f@@V1; .set \"f@@V2\", g; .globl \"f@@V2\"");"#);
        t.cc_fails("-shared both.o -Wl,--version-script=map").says("duplicate symbol: f@@V");
    });
}

#[test]
fn only_its_own_node_hides_a_versioned_name() {
    x86_64(|t| {
        t.gcc(
            "a.c -fPIC",
            r#"void a() {} void b() {} void c() {} void d() {} void e() {}
               asm(".symver a, unlisted@V1; .symver b, listed@V1; .symver c, other@V2");
               asm(".symver d, current@@V1; .symver e, named@@V1");"#,
        );
        t.write("map", "V1 { global: list*; local: named; *; }; V2 {};");
        for linker in [t, &t.lld()] {
            linker.cc("-shared a.o -Wl,--version-script=map -o lib.so");
            assert_eq!(versioned_exports(t, "lib.so"), ["current@@V1", "listed@V1", "other@V2"]);
        }
    });
}

#[test]
fn a_reference_never_loses_its_version() {
    each_target(|t| {
        t.write("map", "V2 { f; };");
        t.gcc("f.c -fPIC", "int f() { return 2; }");
        t.cc("-shared f.o -Wl,--version-script=map -o libf.so");
        for source in [CALLER.to_owned(), format!("__attribute__((weak)) {CALLER}")] {
            t.gcc("call.c -fPIC", &source);
            t.cc_fails("-shared call.o libf.so").says("undefined symbol: f@V1").says("call.o");
            t.ld("-r call.o").readelf("--syms").says("UND f@V1");
        }
    });
}

#[test]
fn a_definition_never_loses_its_version() {
    x86_64(|t| {
        define(t, "f", "", "f@@V1", 1);
        t.cc_fails("-shared f.o").says("f.o: symbol f@@V1 has undefined version V1");
        t.write("map", "V1 {};");
        t.tool("ar rcs lib.a f.o");
        let library = t.ld("-shared -u f lib.a --version-script=map --exclude-libs=ALL");
        assert!(library.exports().is_empty());
    });
}

#[test]
fn a_script_may_assign_to_versioned_names() {
    each_target(|t| {
        t.gcc("a.c -fPIC", "int one() { return 1; } int two() { return 2; }");
        t.write(
            "aliases",
            r#"VERSION { V1 { f; }; V2 { global: f; local: *; }; } "f@V1" = one; "f@@V2" = two;"#,
        );
        t.cc("-shared a.o aliases -o lib.so");
        assert_eq!(versioned_exports(t, "lib.so"), ["f@@V2", "f@V1"]);
        t.gcc("call.c", CALLER);
        t.gcc("main.c", r#"int call(), f(); int main() { printf("%d %d", call(), f()); }"#);
        assert_eq!(t.cc("main.o call.o lib.so").run(), "1 2");
    });
}

#[test]
fn an_empty_version_script_is_refused() {
    x86_64(|t| {
        t.start(&[]);
        for text in ["", "/* nothing */\n"] {
            t.write("map", text);
            t.ld_fails("-shared start.o --version-script=map").says("map:").says("expected a version");
        }
    });
}
