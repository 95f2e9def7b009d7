//! What objects ask of a linker: COMDATs, weak symbols, commons, `$` groups, directives and TLS.

use crate::common::{Text, Windows, windows};

const THROWS: &str = r#"
    struct Say { const char *text; ~Say() { printf("%s ", text); } };
    struct Greet { Greet() { printf("start "); } } greet;
    thread_local int counter = 40;
    int zeros[5000], *pointer = &zeros[4999];
    void fail() { Say say{"unwound"}; throw counter + 2; }
    int main() { try { fail(); } catch (int thrown) { printf("%d %d\n", thrown, *pointer); } }"#;

#[test]
fn a_program_from_each_compiler_runs_with_and_without_the_passes() {
    windows(|t| {
        for (compiler, flags) in
            [("gcc", "-g"), ("gcc", "-O2 -ffunction-sections -Wa,-mbig-obj"), ("clang", "-O1 -g")]
        {
            t.compile(compiler, &format!("main.cc {flags}"), THROWS);
            t.cxx(if flags == "-g" { "main.o" } else { "main.o -s -Wl,--gc-sections,--icf=all" });
            assert_eq!(t.run("a.exe"), "start unwound 42 0\n");
            if flags == "-g" {
                t.sh("x86_64-w64-mingw32-addr2line -e a.exe $(x86_64-w64-mingw32-nm a.exe | awk '$3 == \"main\" {print $1}')").says("main.cc:8");
            }
        }
        t.build_runtime();
        t.compile("cl", "main.cc", THROWS);
        for flags in ["", "/opt:noref,noicf /fixed /base:0x10000000 /release /align:8192 /filealign:1024"] {
            t.link(format!("main.o runtime.lib {flags}").trim());
            assert_eq!(t.run("a.exe"), "start unwound 42 0\n");
        }
    });
}

fn comdat(t: &Windows, file: &str, selection: &str, words: &str) {
    t.compile(
        "cl",
        &format!("{file}.s"),
        &format!(".section .rdata,\"dr\",{selection},value\n.globl value\nvalue: .long {words}"),
    );
}

#[test]
fn each_comdat_selection_chooses_or_refuses() {
    windows(|t| {
        t.build_runtime();
        t.compile("cl", "main.c", r#"extern int value; int main() { printf("%d", value); }"#);
        let cases = [
            ("discard", "2, 0", Some("1")),
            ("largest", "2, 0", Some("2")),
            ("same_size", "2", Some("1")),
            ("same_size", "2, 0", None),
            ("same_contents", "1", Some("1")),
            ("same_contents", "2", None),
            ("one_only", "1", None),
        ];
        for (selection, second, expected) in cases {
            comdat(t, "first", selection, "1");
            comdat(t, "second", selection, second);
            let Some(expected) = expected else {
                t.link_fails("main.o first.o second.o runtime.lib")
                    .says("duplicate symbol: value\n>>> defined in first.o\n>>> defined in second.o");
                continue;
            };
            t.link("main.o first.o second.o runtime.lib");
            assert_eq!(t.run("a.exe"), expected, "{selection}");
        }
    });
}

#[test]
fn an_associative_section_stays_and_goes_with_its_parent() {
    windows(|t| {
        t.build_runtime();
        let once = r#"inline int once = printf("once ");"#;
        t.compile("cl", "main.cc -std=c++17", &format!("{once} int main() {{ return once != 5; }}"));
        t.compile("cl", "other.cc -std=c++17", once);
        t.link("main.o other.o runtime.lib");
        assert_eq!(t.run("a.exe"), "once ");
    });
}

#[test]
fn weak_and_common_symbols_yield_to_definitions() {
    windows(|t| {
        let main = r#"
            __attribute__((weak)) int hook() { return 1; }
            __attribute__((weak)) int absent();
            __attribute__((aligned(64))) char common[3];
            int filled;
            int main() { printf("%d %d %d %d", hook(), absent ? absent() : 0, filled, (int)((long long)common % 64)); }"#;
        for compiler in ["gcc", "clang"] {
            t.compile(compiler, "main.c -fcommon", main);
            t.compile(
                compiler,
                "strong.c -fcommon",
                "int hook() { return 2; } int filled = 3; char common[99];",
            );
            t.cxx("main.o");
            assert_eq!(t.run("a.exe"), "1 0 0 0");
            t.cxx("main.o strong.o");
            assert_eq!(t.run("a.exe"), "2 0 3 0");
        }
    });
}

#[test]
fn constructors_run_by_priority_and_wrappers_intercept() {
    windows(|t| {
        let constructor = |priority, text| {
            format!(r#"__attribute__((constructor{priority})) static void f{text}() {{ printf("{text}"); }}"#)
        };
        let wrapper = "int __real_value(); int __wrap_value() { return __real_value() + 1; }";
        let main = r#"int value(); int main() { printf("%d", value()); }"#;
        t.compile(
            "gcc",
            "main.c",
            &[&constructor("", 3), &constructor("(200)", 2), wrapper, main].join("\n"),
        );
        t.compile("gcc", "other.c", &format!("{} int value() {{ return 3; }}", constructor("(101)", 1)));
        t.cxx("main.o other.o -Wl,--wrap=value");
        assert_eq!(t.run("a.exe"), "1234");
    });
}

#[test]
fn directives_name_libraries_symbols_and_sections() {
    windows(|t| {
        t.build_runtime();
        let main = r#"
            #pragma comment(lib, "RunTime")
            #pragma comment(lib, "extra")
            #pragma comment(linker, "/include:anchor /alternatename:missing=fallback /export:fallback /merge:.list=.data")
            #pragma detect_mismatch("mode", "fast")
            __attribute__((section(".list$z"), used)) int last = 9;
            __attribute__((section(".list$a"), used)) int first = 7;
            int missing(); int fallback() { return 5; }
            int main() { printf("%d %d", missing(), *(volatile int *)((long long)&first + 4)); }"#;
        t.compile("cl", "main.c", main);
        t.compile("cl", "extra.c", r#"__attribute__((section(".list$m"))) int anchor = 8;"#);
        t.sh("llvm-lib-19 /out:extra.lib extra.o");
        t.link("main.o");
        assert_eq!(t.run("a.exe"), "5 8");
        t.readobj("--sections --coff-exports a.exe").omits(".list").says("Name: fallback");
        t.compile("cl", "slow.c", "#pragma detect_mismatch(\"mode\", \"slow\")");
        t.link_fails("main.o slow.o").says(
            "slow.o: /FAILIFMISMATCH:mode=slow: mismatch for mode, which an earlier input sets to fast",
        );
        t.link_fails("main.o /nodefaultlib:EXTRA.lib").says("undefined symbol: anchor");
        t.sh("mkdir Lib; mv extra.lib Lib");
        for excluded in ["Lib/extra.lib", r"'Lib\extra'"] {
            t.sh(&format!(
                "! $HELD -flavor link main.o /libpath:Lib /libpath:lib /nodefaultlib:{excluded} 2>&1"
            ))
            .says("undefined symbol: anchor");
        }
    });
}

#[test]
fn errors_name_the_file_the_function_and_the_cause() {
    windows(|t| {
        t.build_runtime();
        t.compile(
            "cl",
            "main.cc",
            "namespace shapes { int area(double); } int main() { return shapes::area(1); }",
        );
        t.link_fails("main.o runtime.lib")
            .says("undefined symbol: int __cdecl shapes::area(double)\n>>> referenced by main.o:(main)");
        t.compile("cl", "arm.c --target=aarch64-pc-windows-msvc", "");
        t.link_fails("arm.o").says("arm.o: it is for ARM64");
        t.compile("gcc", "slim.c -flto", "int main() {}");
        t.cxx_fails("slim.o -fno-lto").says("slim.o: GCC's LTO is not supported for Windows");
        t.write("whole.obj", [&[0, 0, 0xff, 0xff, 1, 0, 0x64, 0x86][..], &[7; 60]].concat());
        t.link_fails("whole.obj")
            .says("whole.obj: code for link-time generation is not supported; compile without /GL");
        t.write("short.obj", &t.read("main.o")[..100]);
        t.link_fails("short.obj").says("short.obj: damaged object: its section table is cut short");
        t.compile("cl", "far.s", ".globl main\nmain: movl $main, %eax");
        t.link_fails("far.o runtime.lib").says("a 32-bit relocation against main is out of range");
    });
}
