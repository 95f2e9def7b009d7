//! What a plugin is told, and what it may say.

use crate::common::*;

#[test]
fn a_message_may_have_any_arguments() {
    let plugin = r#"
        struct entry { int tag; int (*function)(int, const char *, ...); };
        int onload(struct entry *entry) {
            while (entry->tag != 11) entry++;
            entry->function(1, "%d %s %d %d %d %ld %s|%g %g %g %g %g %g %g %g %g %Lg|%70000d.",
                            1, "two", 3, 4, 5, 1L << 40, "seven", .5, 1., 2., 3., 4., 5., 6., 7., 8., 9.L, 1);
            return 1;
        }"#;
    x86_64(|t| {
        t.write("plugin.c", plugin);
        t.sh("cc -shared -fPIC plugin.c -o plugin.so");
        t.gcc("a.c -flto", "void f() {}");
        let messages = t.ld_fails("-plugin plugin.so a.o");
        messages.says("warning: 1 two 3 4 5 1099511627776 seven|0.5 1 2 3 4 5 6 7 8 9|").says(" 1.\n");
    });
}

#[test]
fn code_for_an_accelerator_reaches_gccs_plugin() {
    // It stands for the accelerator's compiler, and hands over an object that is ready.
    let mkoffload = r#"#!/bin/bash
        set -- $(cat "${1#@}")
        while [ "$1" != -o ]; do shift; done
        cp image.o "$2""#;
    let main = "int main() {\n int n = 1;\n#pragma omp target map(n)\n n--;\n return n; }";
    x86_64(|t| {
        t.gcc("image.c", "char image[8] = {1};");
        t.write("tools/accel/nvptx-none/mkoffload", mkoffload);
        t.sh("chmod +x tools/accel/*/mkoffload");
        for flags in ["", "-flto"] {
            t.gcc(&format!("main.c -fopenmp -foffload=nvptx-none {flags}"), main);
            // GCC 12's `crtoffloadtable.o` is not position-independent.
            let program = t.cc(&format!("-Btools/ -no-pie -fopenmp -foffload=nvptx-none {flags} main.o"));
            assert!(program.defines("image"));
            program.run();
        }
        t.gcc("main.c -fopenmp", main);
        t.cc("-fopenmp main.o").run();
    });
}

fn compile_two_modules(t: &Case, flag: &str) {
    t.clang(&format!("one.c -O2 {flag}"), "int one(void) { return 1; }");
    t.clang(&format!("main.c -O2 {flag}"), "int one(void); int main() { return one() - 1; }");
}

#[test]
fn llds_flags_reach_llvms_plugin() {
    x86_64(|t| {
        compile_two_modules(t, "-flto");
        let link = |flags: &str| t.link("clang", &format!("-flto main.o one.o -Wl,{flags}"));
        assert!(link("--lto-O0").defines("one"));
        for level in ["--lto-O1", "--lto-O2", "--lto-O3"] {
            let option = level.replace("--lto-", "-plugin-opt=");
            assert!(link(level).bytes == link(&option).bytes);
        }
        assert!(!link("--lto-O2").defines("one"));
        link("--lto-O0,--lto-partitions=2,-Map=map");
        t.text("map").says("<lto.1>");
        link("--lto-obj-path=kept.o");
        assert!(t.open("kept.o").defines("main"));
        link("--lto-debug-pass-manager").messages.says("Running pass");
        link("--lto-cs-profile-generate,--lto-cs-profile-file=counts.raw")
            .readelf("-S")
            .says("__llvm_prf_cnts");

        let driver = "clang-19 --ld-path=$LD -flto main.o one.o";
        t.sh(&format!("{driver} -Wl,--lto-emit-asm -o text; cat text")).says(".globl\tmain");
        t.sh(&format!("{driver} -Wl,--lto-emit-llvm -o module"));
        assert!(t.read("module").starts_with(b"BC"));
        t.sh(&format!("! {driver} -Wl,--lto-sample-profile=absent.prof 2>&1"))
            .says("absent.prof, asked for by the plugin");
    });
}

#[test]
fn whole_program_visibility_lets_llvm_devirtualise() {
    let source = "struct A { virtual int f(); }; int A::f() { return 0; }
                  A a, *volatile p = &a; int main() { return p->f(); }";
    x86_64(|t| {
        t.clang("main.cc -O2 -flto -fwhole-program-vtables -fvisibility=default", source);
        let calls = |flags: &str| t.link("clang++", &format!("-O2 -flto main.o {flags}")).disassemble("main");
        calls("").says("*");
        calls("-Wl,--lto-whole-program-visibility").omits("*");
    });
}

#[test]
fn thin_ltos_cache_and_jobs_stay_out_of_the_manifest() {
    x86_64(|t| {
        compile_two_modules(t, "-flto=thin");
        let link = "-flto=thin main.o one.o -Wl,--manifest=manifest";
        t.link("clang", link);
        let plain = t.text("manifest");
        t.link("clang", &format!("{link},--thinlto-jobs=2,--thinlto-cache-dir=cache"));
        assert_eq!(t.text("manifest"), plain);
        t.sh("ls cache/*").says("llvmcache-");
        t.sh(&format!(
            "! clang-19 --ld-path=$LD {link},--thinlto-cache-dir=cache,--thinlto-cache-policy=odd=1 2>&1"
        ))
        .says("odd");

        t.gcc("main.c -flto", "int main() {}");
        t.cc("-flto main.o -Wl,--thinlto-jobs=2,--lto-O3").run();
    });
}

#[test]
fn llds_flags_write_indices_for_a_distributed_build() {
    x86_64(|t| {
        compile_two_modules(t, "-flto=thin");
        t.sh("mkdir old; cp main.o old/main.min; cp one.o old/one.min
              clang-19 --ld-path=$LD -O2 -flto=thin -Wl,old/main.min,old/one.min -Wl,--thinlto-index-only=list \
                -Wl,--thinlto-emit-imports-files '-Wl,--thinlto-prefix-replace=old;new' \
                '-Wl,--thinlto-object-suffix-replace=.min;.o'");
        assert_eq!(t.text("list"), "new/main.o\nnew/one.o\n");
        assert_eq!(t.text("new/main.o.imports"), "old/one.o\n");
    });
}
