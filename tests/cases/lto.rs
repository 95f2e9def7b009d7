//! Link-time optimisation through the compilers' plugins.

mod as_without;
mod compiler;
mod plugin;
mod resolution;

use crate::common::*;

/// `inlined` vanishes if the optimiser sees both files. A plain object needs `kept`.
fn check(t: &Case, compiler: &str, flag: &str) {
    t.compile(
        compiler,
        &format!("lib.c -O2 {flag}"),
        "int inlined(int x) { return x + 1; } int kept(void) { return 40; }",
    );
    t.compile(
        compiler,
        &format!("main.c -O2 {flag}"),
        r#"int inlined(int), plain(void); int main() { printf("%d", inlined(plain())); }"#,
    );
    t.gcc("plain.c", "int kept(void); int plain(void) { return kept() + 1; }");
    t.sh(&format!(
        "rm -f lib.a; {} rcs lib.a lib.o",
        if compiler == "gcc" { "gcc-ar" } else { "llvm-ar-19" }
    ));
    for inputs in ["lib.o", "lib.a"] {
        let program = t.link(compiler, &format!("-O2 {flag} main.o plain.o {inputs} -Wl,--gc-sections"));
        assert_eq!((program.run().as_str(), program.defines("inlined")), ("42", false), "{inputs}");
    }
}

#[test]
fn gcc_optimises_across_files() {
    each_target(|t| check(t, "gcc", "-flto"));
}

#[test]
fn clang_optimises_across_files() {
    each_target(|t| ["-flto", "-flto=thin"].into_iter().for_each(|flag| check(t, "clang", flag)));
}

#[test]
fn thin_lto_can_stop_at_the_index() {
    x86_64(|t| {
        t.clang("main.c -O2 -flto=thin", "int main() {}");
        t.sh("clang-19 --ld-path=$LD -flto=thin main.o -Wl,-plugin-opt,thinlto-index-only=objects");
        assert!(!t.path("a.out").exists());
        assert_eq!(t.text("objects"), "main.o\n");
        assert!(t.path("main.o.thinlto.bc").exists());
    });
}

const COMPILERS: [(&str, &str); 3] = [("gcc", "-flto"), ("clang", "-flto"), ("clang", "-flto=thin")];

#[test]
fn what_the_optimiser_cannot_see_keeps_its_symbols() {
    x86_64(|t| {
        t.gcc("user.c -fPIC", "int for_library(void); int user(void) { return for_library(); }");
        t.cc("-shared user.o -o libuser.so");
        t.gcc("wrapped.c", "int wrapped(void) { return 1; }");
        for (compiler, flag) in COMPILERS {
            t.compile(
                compiler,
                &format!("main.c -O2 {flag}"),
                r#"int for_library(void) { return 4; } int aliased(void) { return 3; }
                   int by_flag(void) { return 0; } int unused(void) { return 0; }
                   int alias(void), user(void), wrapped(void), __real_wrapped(void);
                   int __wrap_wrapped(void) { return __real_wrapped() + 1; }
                   int main() { printf("%d %d %d", wrapped(), alias(), user()); }"#,
            );
            let flags = "-Wl,-u,by_flag,--wrap=wrapped,--defsym=alias=aliased";
            let program = t.link(compiler, &format!("-O2 {flag} main.o wrapped.o libuser.so {flags}"));
            assert_eq!(program.run(), "2 3 4");
            assert!(program.defines("by_flag") && !program.defines("unused"), "{compiler} {flag}");
        }
    });
}

#[test]
fn members_are_chosen_as_without_lto() {
    let announce = |name: &str| {
        format!(
            r#"void {name}() {{}}
               __attribute__((constructor)) static void init() {{ printf("{name} "); }}"#
        )
    };
    x86_64(|t| {
        for (compiler, flag) in COMPILERS {
            t.compile(compiler, &format!("unused.c {flag}"), &announce("unused"));
            t.compile(compiler, &format!("used.c {flag}"), &announce("used"));
            t.gcc("plain.c", &announce("plain"));
            let source = "void used(), plain(); void dead() { plain(); } int main() { used(); }";
            t.compile(compiler, &format!("main.c -O2 {flag}"), source);
            for archive in ["rcS", "rcST"] {
                t.sh(&format!("rm -f lib.a; ar {archive} lib.a unused.o used.o plain.o"));
                assert_eq!(t.link(compiler, &format!("-O2 {flag} main.o lib.a")).run(), "used plain ");
            }
        }
    });
}

#[test]
fn inline_functions_and_exceptions_cross_into_machine_code() {
    let shared = "inline int next() { static int count; return ++count; } void fail();";
    let main = r#"int main() { next(); try { fail(); } catch (int n) { printf("%d", n + next()); } }"#;
    x86_64(|t| {
        t.gcc("plain.cc", &format!("{shared} void fail() {{ throw next(); }}"));
        for (compiler, flag) in COMPILERS {
            t.compile(compiler, &format!("main.cc -g -O2 {flag}"), &format!("{shared} {main}"));
            let driver = if compiler == "gcc" { "g++" } else { "clang++" };
            for inputs in ["main.o plain.o", "plain.o main.o -static"] {
                assert_eq!(t.link(driver, &format!("-O2 {flag} {inputs}")).run(), "5");
            }
        }
    });
}

#[test]
fn a_partial_link_can_be_optimised_later() {
    x86_64(|t| {
        t.gcc("a.c -O2 -flto", "int a(void) { return 7; }");
        t.gcc("main.c -O2 -flto", r#"int a(void); int main() { printf("%d", a()); }"#);
        // GCC gives the new sections random names, so these bytes differ from run to run.
        t.sh("gcc -B${LD%ld} -r -O2 -flto a.o -o partial.o");
        let program = t.cc("-O2 -flto main.o partial.o");
        assert_eq!((program.run().as_str(), program.defines("a")), ("7", false));
    });
}

#[test]
fn temporary_objects_show_in_no_report() {
    x86_64(|t| {
        for (compiler, flag) in COMPILERS {
            t.compile(compiler, &format!("main.c -g {flag}"), "int main() {}");
            let reports = "-Wl,-Map=map,--manifest=manifest,--dependency-file=deps";
            let [first, second] = [(); 2].map(|()| {
                t.link(compiler, &format!("{flag} main.o {reports}"));
                ["map", "manifest", "deps"].map(|name| t.text(name))
            });
            assert_eq!(first, second);
            first[0].says("<lto.0>");
            first[1].says(if compiler == "gcc" { "liblto_plugin.so\"\nsize" } else { "LLVMgold.so\"\nsize" });
        }
        t.gcc("main.c -flto", "void absent(); int main() { absent(); }");
        t.cc_fails("-flto main.o").says("undefined symbol: absent").says("<lto.0>");
        t.cc_fails("-flto main.o main.o").says("duplicate symbol: main\n>>> defined in main.o");
    });
}

#[test]
fn a_plugin_is_an_input_and_is_loaded_only_if_needed() {
    x86_64(|t| {
        t.gcc("plain.c", "void _start() {}");
        t.gcc("gcc.c -flto", "void f() {}");
        t.clang("llvm.c -flto", "void f() {}");
        t.ld("--hermetic -plugin /absent/plugin.so plain.o");
        t.ld_fails("plain.o gcc.o").says("gcc.o: GCC's LTO code needs its plugin");
        t.ld_fails("plain.o llvm.o").says("llvm.o: LLVM's LTO code needs its plugin");
        t.ld_fails("--hermetic -plugin /absent/plugin.so gcc.o")
            .says("--hermetic forbids reading /absent/plugin.so, asked for by -plugin");
        t.ld_fails("-plugin plain.c gcc.o").says("plain.c: cannot load it");
        t.cc_fails("-flto plain.o llvm.o").says("llvm.o: LLVM's LTO code needs its plugin");

        t.write("damaged.o", &t.read("llvm.o")[..100]);
        t.sh("! clang-19 --ld-path=$LD -flto damaged.o 2>&1").says("held: error:").says("damaged.o");
    });
}
