//! What held does for Bazel's toolchain alone: run paths to a pinned runtime, and the check of a static library.

use object::elf;

use crate::common::{Case, Text, each_target, x86_64};

const RUNTIME: &str = "external/pinned/runtime";
const BIN: &str = "execroot/_main/bazel-out/k8-opt/bin";

/// Makes a library of the toolchain in an output base, and gives the flags with which `output` finds it.
fn runtime_flags(t: &Case, output: &str) -> String {
    t.sh(&format!("mkdir -p {RUNTIME} $(dirname {BIN}/{output})"));
    t.gcc("runtime.c -fPIC", "int answer() { return 42; }");
    t.cc(&format!("-shared runtime.o -Wl,-soname=libruntime.so.1 -o {RUNTIME}/libruntime.so.1"));
    format!(
        "-Wl,--runfiles-library=pinned/runtime/libruntime.so.1,--runfiles-origin=bazel-out/k8-opt/bin/{output} \
         -Wl,--as-needed {RUNTIME}/libruntime.so.1 -o {BIN}/{output}"
    )
}

#[test]
fn a_program_finds_the_runtime_wherever_bazel_puts_it() {
    x86_64(|t| {
        t.gcc("main.c", r#"int answer(); int main() { printf("%d", answer()); }"#);
        for (output, in_runfiles) in [("app", "_main/app"), ("external/other/a/b/app", "other/a/b/app")] {
            t.cc(&format!("main.o {}", runtime_flags(t, output)));
            let copy = format!("{BIN}/{output}.copies/a/b/renamed");
            assert_eq!(t.sh(&format!("{BIN}/{output}; install -D {BIN}/{output} {copy}; {copy}")), "4242");
            t.sh(&format!(
                "rm -rf far; mkdir -p far/app.runfiles/pinned; cp -r {RUNTIME} far/app.runfiles/pinned
                 cp {BIN}/{output} far; install -D far/app far/app.runfiles/{in_runfiles}"
            ));
            assert_eq!(t.sh(&format!("far/app; far/app.runfiles/{in_runfiles}")), "4242");
        }
    });
}

#[test]
fn a_library_finds_the_runtime_through_bazels_links() {
    x86_64(|t| {
        t.gcc("middle.c -fPIC", "int answer(); int middle() { return answer(); }");
        t.gcc("main.c", r#"int middle(); int main() { printf("%d", middle()); }"#);
        t.cc(&format!("-shared middle.o {}", runtime_flags(t, "a/b/c/libmiddle.so")));
        t.cc(&format!("main.o -L{BIN}/a/b/c -lmiddle -Wl,--allow-shlib-undefined -o app"));
        t.sh(&format!("mkdir -p far/pinned; cp -r {RUNTIME} far/pinned"));
        for top in [BIN, "far/_main"] {
            for folder in ["_solib_k8", "_solib_k8/imported", "a/b/c"] {
                t.sh(&format!("mkdir -p {top}/{folder}; cp -n {BIN}/a/b/c/libmiddle.so {top}/{folder}"));
                assert_eq!(t.sh(&format!("LD_LIBRARY_PATH={top}/{folder} ./app")), "42");
            }
        }
    });
}

#[test]
fn a_prebuilt_library_gets_the_runtime_and_not_the_machines_copy() {
    x86_64(|t| {
        t.gcc("old.c -fPIC", "int answer() { return 1; }");
        t.sh("mkdir machine");
        t.cc("-shared old.o -Wl,-soname=libruntime.so.1 -o machine/libruntime.so.1");
        t.gcc("vendor.c -fPIC", "int answer(); int vendor() { return answer(); }");
        let machine = t.path("machine");
        t.cc(&format!(
            "-shared vendor.o machine/libruntime.so.1 -Wl,-rpath,{} -o vendor.so",
            machine.display()
        ));
        t.gcc("main.c", r#"int vendor(); int main() { printf("%d", vendor()); }"#);
        t.cc(&format!("main.o ./vendor.so {}", runtime_flags(t, "app")));
        assert_eq!(t.sh(&format!("{BIN}/app")), "42");

        t.gcc("direct.c", r#"int answer(); int main() { printf("%d", answer()); }"#);
        t.cc(&format!("direct.o -Wl,-rpath,{} {}", machine.display(), runtime_flags(t, "direct")));
        assert_eq!(t.sh(&format!("{BIN}/direct")), "42");

        t.gcc(
            "host.c",
            r#"#include <dlfcn.h>
            int main() { printf("%d", ((int (*)())dlsym(dlopen("./vendor.so", RTLD_NOW), "vendor"))()); }"#,
        );
        t.cc(&format!("host.o {}", runtime_flags(t, "host")));
        assert_eq!(t.sh(&format!("{BIN}/host")), "42");

        let link =
            format!("main.o ./vendor.so -Wl,--as-needed,-rpath,{RUNTIME} {RUNTIME}/libruntime.so.1 -o app");
        for (flag, printed) in [("", "1"), ("-Wl,--need-if-loaded=libruntime.so.1", "42")] {
            t.cc(&format!("{link} {flag}"));
            assert_eq!(t.sh("./app"), printed);
        }
    });
}

#[test]
fn a_program_that_needs_no_runtime_gets_no_run_path() {
    each_target(|t| {
        t.gcc("main.c", "int main() {}");
        let program = t.cc(&format!("main.o {}", runtime_flags(t, "app")));
        assert!(program.dynamic_strings(elf::DT_RUNPATH).is_empty());
    });
}

#[test]
fn a_program_of_unknown_origin_finds_the_runtime_from_any_depth() {
    x86_64(|t| {
        t.gcc("main.c", r#"int answer(); int main() { printf("%d", answer()); }"#);
        let flags = runtime_flags(t, "app").replace(",--runfiles-origin=bazel-out/k8-opt/bin/app", "");
        t.cc(&format!("main.o {flags}"));
        t.sh(&format!("mkdir -p far/pinned; cp -r {RUNTIME} far/pinned"));
        for place in ["far/_main/app", &format!("{BIN}/a/b/c/d/e/f/g/h/app")] {
            assert_eq!(t.sh(&format!("install -D {BIN}/app {place}; {place}")), "42");
        }
    });
}

#[test]
fn a_sysroot_has_the_shared_runtime_with_all_that_it_needs() {
    each_target(|t| {
        t.gcc("empty.c -fPIC", "");
        t.cc("-shared empty.o -Wl,-soname=libbelow.so.2 -o libbelow.so.2");
        t.cc("-shared empty.o -Wl,-soname=libabove.so.1,--no-as-needed libbelow.so.2 -o libabove.so");
        t.held(&format!("sysroot --cc={}-gcc --cc-flag=-L. -l above root", t.target.triple())).succeeds();
        let names = t.sh("ls root/runtime");
        for name in ["libabove.so.1", "libbelow.so.2", "libgcc_s.so.1", "libstdc++.so.6"] {
            names.says(name);
        }
        for name in ["ld-linux", "libc.so", "libm.so", "libresolv"] {
            names.omits(name);
        }
        t.held(&format!("sysroot --cc={}-gcc --no-runtime bare", t.target.triple())).succeeds();
        assert_eq!(t.sh("ls bare"), "held.toml\nlib\n");
    });
}

#[test]
fn the_symbol_check_refuses_only_what_a_link_would() {
    const SHARED: &str = "inline int once() { static int count; return count++; } \
                          __attribute__((weak)) int maybe() { return once(); }";
    x86_64(|t| {
        t.sh("ln -s $HELD held-symbol-check");
        for compiler in ["g++", "g++ -flto", "clang-19 -flto", "x86_64-w64-mingw32-g++"] {
            for (name, own) in [("a", "twice"), ("b", "twice"), ("c", "alone")] {
                t.write(&format!("{name}.cc"), format!("{SHARED} int {own}(int) {{ return once(); }}"));
                t.sh(&format!("{compiler} -c {name}.cc -o {name}.o"));
            }
            t.sh("rm -f good.a bad.a passed; ar rcS good.a a.o c.o; ar rcS bad.a a.o b.o c.o");
            let said = t.sh("! ./held-symbol-check bad.a passed 2>&1 && test ! -e passed");
            said.says("bad.a: has duplicate symbols\n>>> twice(int) is in a.o and b.o\n");
            assert_eq!(said.matches(">>>").count(), 1, "{compiler}: {said}");
            t.sh("./held-symbol-check good.a passed && test -e passed");
        }
    });
}
