//! Shared libraries: making them, and linking against them.

use object::elf::*;

use crate::common::*;

#[test]
fn data_and_functions_have_one_address_across_libraries() {
    each_target(|t| {
        t.gcc(
            "lib.c -fPIC",
            "_Alignas(64) int count = 5; extern int twin __attribute__((alias(\"count\")));
             const int fixed = 9;
             void bump() { twin++; } void *own_view() { return bump; }",
        );
        t.cc("-shared lib.o -o lib.so");
        for (code, kind) in
            [("-fPIC", "-pie"), ("-fPIE", "-pie"), ("-fno-plt", "-Wl,-z,now"), ("-fno-PIC", "-no-pie")]
        {
            t.gcc(
                &format!("main.c {code}"),
                r#"extern int count; extern const int fixed; void bump(), *own_view();
                   int main() { bump(); printf("%d %d %d", count, fixed, own_view() == bump); }"#,
            );
            assert_eq!(t.cc(&format!("main.o lib.so {kind}")).run(), "6 9 1", "{code}");
        }
        let program = t.open("a.out");
        program.readelf("--relocs").says("_COPY");
        assert_eq!(program.address("count") % 64, 0);
        assert!(program.segments(PT_GNU_RELRO)[0].holds(program.address("fixed")));
        t.cc_fails("main.o lib.so -no-pie -Wl,-z,nocopyreloc").says("count");
    });
}

#[test]
fn a_program_preempts_a_library_unless_that_is_symbolic() {
    each_target(|t| {
        t.gcc("lib.c -fPIC", r#"int v = 1; int f() { return 1; } void show() { printf("%d%d", f(), v); }"#);
        t.gcc("main.c", "int v = 2; int f() { return 2; } void show(); int main() { show(); }");
        t.write("list", "{ f; };");
        for (flag, expected) in [
            ("", "22"),
            ("-Wl,-Bsymbolic", "11"),
            ("-Wl,-Bsymbolic-functions", "12"),
            ("-Wl,--dynamic-list=list", "21"),
        ] {
            t.cc(&format!("-shared lib.o -o lib.so {flag}"));
            assert_eq!(t.cc("main.o lib.so").run(), expected, "{flag}");
        }
    });
}

#[test]
fn as_needed_counts_only_live_strong_references() {
    each_target(|t| {
        for name in ["used", "weak", "dead", "idle"] {
            t.gcc("lib.c -fPIC", &format!("void {name}() {{}}"));
            t.cc(&format!("-shared lib.o -Wl,-soname,{name}.so -o {name}.so"));
        }
        t.gcc(
            "main.c -ffunction-sections",
            "void used(), dead(), weak() __attribute__((weak));
             void unused() { dead(); } int main() { used(); if (weak) weak(); }",
        );
        let needed = |flag| {
            t.cc(&format!("main.o -Wl,--gc-sections,{flag} used.so weak.so dead.so idle.so"))
                .dynamic_strings(DT_NEEDED)
        };
        assert_eq!(needed("--no-as-needed"), ["used.so", "weak.so", "dead.so", "idle.so", "libc.so.6"]);
        assert_eq!(needed("--as-needed"), ["used.so", "libc.so.6"]);
        t.open("a.out").run();
    });
}

#[test]
fn a_program_exports_what_is_asked_for() {
    each_target(|t| {
        t.gcc("main.c", "void api_a() {} void api_b() {} void other() {} int main() {}");
        t.write("list", "{ api_a; };");
        let exports = |flag| {
            let names = t.cc(&format!("main.o -Wl,--gc-sections {flag}")).exports();
            ["api_a", "api_b", "other"].map(|name| names.contains(&name.to_owned()))
        };
        assert_eq!(exports(""), [false, false, false]);
        assert_eq!(exports("-rdynamic"), [true, true, true]);
        assert_eq!(exports("-Wl,--export-dynamic-symbol=api_*"), [true, true, false]);
        assert_eq!(exports("-Wl,--dynamic-list=list"), [true, false, false]);
    });
}

#[test]
fn exclude_libs_hides_what_archives_bring() {
    each_target(|t| {
        t.gcc("own.c -fPIC", "void a(), b(); void own() { a(); b(); }");
        for name in ["a", "b"] {
            t.gcc(&format!("{name}.c -fPIC"), &format!("void {name}() {{}}"));
            t.tool(&format!("ar rcs lib{name}.a {name}.o"));
        }
        assert_eq!(t.cc("-shared own.o -L. -la -lb -Wl,--exclude-libs=liba.a").exports(), ["b", "own"]);
        assert_eq!(t.cc("-shared own.o -L. -la -lb -Wl,--exclude-libs=ALL").exports(), ["own"]);
    });
}

#[test]
fn version_scripts_choose_exports_by_glob_and_cpp_name() {
    each_target(|t| {
        t.gcc(
            "lib.cc -fPIC",
            r#"namespace api { void f(int) {} } void g(int) {} void g(long) {}
               extern "C" { void c_open() {} void c_secret() {} }"#,
        );
        t.write("map", r#"{ global: c_*; extern "C++" { api::*; "g(int)"; }; local: c_secret; *; };"#);
        assert_eq!(
            t.cxx("-shared lib.o -Wl,--version-script=map").exports(),
            ["_Z1gi", "_ZN3api1fEi", "c_open"]
        );
        t.write("map", "V1 { missing; };");
        t.cc_fails("-shared lib.o -Wl,--version-script=map,--no-undefined-version").says("missing");
    });
}

#[test]
fn old_programs_keep_the_old_version() {
    each_target(|t| {
        t.gcc("main.c", r#"int f(); int main() { printf("%d", f()); }"#);
        t.gcc("lib.c -fPIC", "int f() { return 1; }");
        t.write("map", "V1 { global: f; local: *; };");
        t.cc("-shared lib.o -Wl,--version-script=map -o lib.so");
        let old = t.cc("main.o lib.so -o old");

        t.gcc(
            "lib.c -fPIC",
            r#"int f1() { return 1; } int f2() { return 2; } asm(".symver f1, f@V1; .symver f2, f@@V2");"#,
        );
        t.write("map", "V1 { local: f1; f2; }; V2 {} V1;");
        t.cc("-shared lib.o -Wl,--version-script=map -o lib.so")
            .readelf("--dyn-syms")
            .says("f@V1")
            .says("f@@V2");
        assert_eq!(old.run(), "1");
        assert_eq!(t.cc("main.o lib.so").run(), "2");

        t.gcc("main.c", r#"int g(); asm(".symver g, f@V1"); int main() { printf("%d", g()); }"#);
        assert_eq!(t.cc("main.o lib.so").run(), "1");
    });
}

#[test]
fn the_loader_finds_every_name_through_each_hash_table() {
    each_target(|t| {
        t.gcc("lib.c -fPIC", &(0..300).map(|i| format!("int v{i} = {i};")).collect::<String>());
        t.gcc(
            "main.c",
            r#"#include <dlfcn.h>
               int main() {
                   void *lib = dlopen("./lib.so", RTLD_NOW); char name[9]; int sum = 0;
                   for (int i = 0; i < 300; i++) { sprintf(name, "v%d", i); sum += *(int *)dlsym(lib, name); }
                   printf("%d %d", sum, !dlsym(lib, "v300"));
               }"#,
        );
        let program = t.cc("main.o");
        for (style, tables) in [("gnu", [true, false]), ("sysv", [false, true]), ("both", [true, true])] {
            let library = t.cc(&format!("-shared lib.o -Wl,--hash-style={style} -o lib.so"));
            assert_eq!([".gnu.hash", ".hash"].map(|name| library.has_section(name)), tables);
            assert_eq!(program.run(), "44850 1");
        }
    });
}

#[test]
fn flags_reach_the_dynamic_section() {
    each_target(|t| {
        t.start(&[]);
        let library =
            t.ld("-shared start.o -soname libx.so.1 -rpath $ORIGIN -rpath /b -z now -z nodelete -z origin");
        assert_eq!(library.dynamic_strings(DT_SONAME), ["libx.so.1"]);
        assert_eq!(library.dynamic_strings(DT_RUNPATH), ["$ORIGIN:/b"]);
        assert_eq!(library.dynamic(DT_FLAGS), [u64::from(DF_BIND_NOW | DF_ORIGIN)]);
        assert_eq!(library.dynamic(DT_FLAGS_1), [u64::from(DF_1_NOW | DF_1_NODELETE | DF_1_ORIGIN)]);
        assert_eq!(t.ld("-shared start.o -rpath /b --disable-new-dtags").dynamic_strings(DT_RPATH), ["/b"]);
        assert_eq!(t.ld("-pie start.o").dynamic(DT_FLAGS_1), [u64::from(DF_1_PIE)]);
    });
}

#[test]
fn relative_relocations_pack() {
    each_target(|t| {
        t.gcc(
            "main.c -fPIE",
            r#"int x; int *many[500] = {[0 ... 99] = &x, [300 ... 499] = &x};
               struct __attribute__((packed)) { char c; int *p; } odd = {0, &x};
               int main() {
                   int n = odd.p == &x; for (int i = 0; i < 500; i++) n += many[i] == &x;
                   printf("%d", n);
               }"#,
        );
        for kind in ["-pie", "-static-pie"] {
            let program = t.cc(&format!("main.o {kind} -Wl,-z,pack-relative-relocs"));
            assert_eq!(program.run(), "301");
            assert!(program.section(".rela.dyn").size < 100 * 24 && program.has_section(".relr.dyn"));
        }
    });
}

#[test]
fn a_librarys_undefined_symbols_are_checked_for_programs() {
    each_target(|t| {
        t.start(&["f"]);
        t.gcc("lib.s", &function("f", &t.call("absent")));
        t.ld("-shared lib.o -o lib.so");
        t.ld_fails("start.o lib.so").says("absent").says("lib.so");
        t.ld("start.o lib.so --allow-shlib-undefined");
        t.ld_fails("-shared start.o lib.so --no-allow-shlib-undefined").says("absent");
    });
}

#[test]
fn text_relocations_need_leave() {
    each_target(|t| {
        t.gcc("a.s", ".text; .globl x; .balign 8; x: .quad x");
        t.ld_fails("-shared a.o -z text").says("a.o").says("-fPIC");
        assert_eq!(t.ld("-shared a.o -z notext").dynamic(DT_FLAGS), [u64::from(DF_TEXTREL)]);
    });
}

#[test]
fn a_library_that_names_an_interpreter_can_be_run() {
    each_target(|t| {
        let interpreter = t.pick("/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1");
        let source = r#"#include <unistd.h>
            const char interpreter[] __attribute__((section(".interp"))) = "INTERPRETER";
            void entry(void) { write(1, "ran", 3); _exit(0); }"#;
        t.gcc("lib.c -fPIC", &source.replace("INTERPRETER", interpreter));
        assert_eq!(t.cc("-shared lib.o -Wl,-e,entry -o lib.so").run(), "ran");
    });
}

#[test]
fn the_copy_of_a_unique_symbol_is_global() {
    x86_64(|t| {
        t.gcc("lib.cc -std=c++17 -fPIC", "inline int shared = 7; int get() { return shared; }");
        t.cxx("-shared lib.o -o lib.so");
        t.gcc("main.cc -fno-pie", "extern int shared; int get(); int main() { shared = 0; return get(); }");
        let program = t.cxx("-no-pie main.o lib.so");
        assert!(!program.readelf("--dyn-syms").contains("UNIQUE"));
        program.run();
    });
}
