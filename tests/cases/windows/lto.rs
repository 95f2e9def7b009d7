//! LLVM's bitcode, through `--lto-compiler`.

use crate::common::{Text, windows};

const COMPILER: &str = "--lto-compiler=/usr/bin/clang-19";
const SHARED: &str = r#"
    inline int &counter() { static int count; return count; }
    struct Error { int code; };
    extern "C" { int helper(), from_machine_code(), hook(), only_for_machine_code(); }"#;
const MAIN: &str = r#"
    extern "C" { __attribute__((weak)) int absent(); int never_defined(); }
    extern "C" __attribute__((weak)) int hook() { return 1; }
    extern "C" int only_for_machine_code() { return 20; }
    extern "C" int unused() { return never_defined(); }
    static int early = printf("early ");
    int main() {
      try { helper(); } catch (Error &error) { printf("%d ", error.code); }
      printf("%d ", from_machine_code());
      printf("%d %d %d", counter(), hook(), !absent);
    }"#;
const HELPER: &str = "int helper() { counter()++; throw Error{7}; }";
const MACHINE_CODE: &str =
    "int from_machine_code() { counter()++; return only_for_machine_code(); } int hook() { return 2; }";

#[test]
fn bitcode_and_machine_code_make_one_program() {
    windows(|t| {
        t.build_runtime();
        for (compiler, kind) in [("cl", "full"), ("cl", "thin"), ("clang", "thin")] {
            let flags = format!("-O2 -flto={kind} -g -gcodeview -fno-threadsafe-statics");
            t.compile(compiler, &format!("main.cc {flags}"), &format!("{SHARED}{MAIN}"));
            t.compile(compiler, &format!("helper.cc {flags}"), &format!("{SHARED}{HELPER}"));
            t.compile(compiler, "plain.cc -fno-threadsafe-statics", &format!("{SHARED}{MACHINE_CODE}"));
            t.held("-flavor link /lib helper.o").succeeds();
            if compiler == "cl" {
                t.link(&format!(
                    "main.o plain.o helper.lib runtime.lib /debug /lldmap:map --manifest=record {COMPILER}"
                ));
                t.held("verify record --allow-plugin").succeeds();
            } else {
                t.cxx(&format!("main.o plain.o helper.lib -Wl,--Map=map,{COMPILER}"));
            }
            assert_eq!(t.run("a.exe"), "early 7 20 2 2 1", "{compiler} {kind}");
            assert_eq!(t.address("unused"), None);
        }
        t.gnu_fails("main.o").says("main.o: it is LLVM's bitcode; pass --lto-compiler");
        t.clang("elf.c -flto", "int f;");
        t.gnu_fails(&format!("elf.o {COMPILER}"))
            .says("elf.o: it is bitcode for x86_64")
            .says("not for Windows");
    });
}

#[test]
fn exports_directives_and_the_runtime_may_be_bitcode() {
    windows(|t| {
        let library = r#"
            #pragma comment(lib, "support")
            struct Block { char bytes[9000]; };
            __declspec(dllexport) double copy(struct Block *to, struct Block *from, double x) { *to = *from; return 2 * x; }
            int by_flag() { return 1; }
            int inner() { return 2; }"#;
        let support = "int _fltused; void *memcpy(void *to, const void *from, size_t size) { return to; }";
        t.compile("cl", "library.c -O2 -flto", library);
        t.compile("cl", "support.c -O2 -flto -ffreestanding", support);
        t.sh("llvm-lib-19 /out:support.lib support.o");
        t.link(&format!("/dll /noentry library.o /export:by_flag /out:a.dll /opt:lldlto=1 {COMPILER}"));
        assert_eq!(t.fields("--coff-exports a.dll", "Name"), "by_flag copy");

        t.compile(
            "clang",
            "all.c -O2 -flto",
            r#"int one() { return 1; } __attribute__((visibility("hidden"))) int two;"#,
        );
        t.compile("clang", "inner.c -O2 -flto -fcommon", "int common; int inner() { return common; }");
        t.compile("gcc", "plain.c -fcommon", "int plain_common;");
        t.sh("llvm-ar-19 rc libinner.a inner.o plain.o");
        t.gnu(&format!(
            "--shared --entry= all.o --whole-archive libinner.a --exclude-libs=all -o a.dll {COMPILER}"
        ));
        assert_eq!(t.fields("--coff-exports a.dll", "Name"), "one");
    });
}

#[test]
fn the_order_of_the_compiled_objects_decides_nothing() {
    windows(|t| {
        t.build_runtime();
        let shared = "int initial(), hook(); inline thread_local int value = initial();";
        t.compile("cl", "plain.cc", "int hook() { return 100; }");
        t.compile("cl", "tls.c", "void __dyn_tls_init() {}");
        t.held("-flavor link /lib plain.o").succeeds();
        let first =
            format!(r#"{shared} int main() {{ printf("%d", hook()); }} int *first() {{ return &value; }}"#);
        let second = format!("{shared} int initial() {{ return 1; }} int other() {{ return value; }}");
        t.compile("cl", "first.cc -O2 -flto=thin", &first);
        t.compile("cl", "second.cc -O2 -flto=thin", &second);
        t.compile("cl", "weak.cc -O2 -flto=thin", "__attribute__((weak)) int hook() { return 4; }");
        t.link(&format!("first.o second.o weak.o tls.o plain.lib runtime.lib {COMPILER}"));
        assert_eq!(t.run("a.exe"), "4");
    });
}

#[test]
fn a_cache_changes_neither_the_image_nor_its_pdb() {
    windows(|t| {
        t.compile("cl", "main.c -O2 -flto=thin -g -gcodeview", "int start() { return 0; }");
        t.sh(&format!(
            "link() {{ $HELD -flavor link main.o /entry:start /subsystem:console /debug {COMPILER} $@; }}
             mkdir plain; link /out:plain/a.exe
             for state in cold warm; do link /out:a.exe /lldltocache:cache; cmp a.exe plain/a.exe; cmp a.pdb plain/a.pdb; done"
        ));
    });
}
