//! `held split` and `--debug-names`.

use crate::common::*;

const MAIN: &str = "int twice(int); int main() { return twice(21) - 42; }";
const TWICE: &str = "int twice(int number) {\n return 2 * number; }";

#[test]
fn gdb_finds_the_debug_file_by_build_id_and_the_package_beside_it() {
    x86_64(|t| {
        for (flags, package) in [("-g", ""), ("-gdwarf-4 -gsplit-dwarf", "--dwp app.dwp")] {
            t.clang(&format!("main.c {flags}"), MAIN);
            t.clang(&format!("twice.c {flags}"), TWICE);
            for linker in [t.clone(), t.gnu_ld()] {
                linker.cc("main.o twice.o -Wl,--build-id -o app");
                t.sh("rm -rf ship debug; [ ! -e main.dwo ] || llvm-dwp-19 main.dwo twice.dwo -o app.dwp");
                t.held(&format!("split app -o ship/app --debug-dir debug {package}")).succeeds();
                let stripped = t.open("ship/app");
                stripped.run();
                assert!(!stripped.has_section(".debug_info") && !stripped.has_section(".symtab"));
                let debugger = "gdb -nx --batch -iex 'set debug-file-directory debug' -ex 'break twice' -ex run -ex 'print number'";
                t.sh(&format!(
                    "mkdir away; mv *.o *.dw[op] away || true; {debugger} ship/app; mv away/* .; rmdir away"
                ))
                .says("$1 = 21");
            }
        }
    });
}

#[test]
fn what_cannot_be_split_is_named() {
    x86_64(|t| {
        t.gcc("main.c", "int main() {}");
        t.cc("main.o -Wl,--build-id=none");
        t.held("split a.out -o b --debug-dir debug").fails().says("a.out: it has no build ID");
        t.held("split main.c -o b --debug-dir debug").fails().says("main.c: not a 64-bit ELF file");
        t.held("split a.out -o a.out --debug-dir debug").fails().says("also an input");
        assert!(!t.path("b").exists() && !t.path("debug").exists());
        t.cc_fails("main.o -o absent/app").says("cannot create absent/app: No such file or directory");
        t.cc_fails("main.o -Wl,--build-system=bazel,--separate-debug-file -o bazel-out/app")
            .says("held_debug_files");
    });
}

/// Each name in the index with the tags and offsets of its entries.
fn names(t: &Case, file: &str) -> Vec<String> {
    let dump = t.sh(&format!("llvm-dwarfdump-19 --debug-names {file}"));
    let entries = |name: &str| {
        let lines = name.lines().map(str::trim);
        let facts =
            lines.filter(|line| ["Tag:", "DW_IDX_die_offset"].iter().any(|key| line.starts_with(key)));
        format!("{} {}", name.split('"').nth(1).unwrap(), facts.collect::<String>())
    };
    let mut names = Vec::from_iter(dump.split("String: ").skip(1).map(entries));
    names.sort();
    names
}

#[test]
fn debug_names_makes_one_index_that_agrees_with_llds() {
    let shared = "namespace space { struct Box { int size; int get() { return size; } }; }";
    each_target(|t| {
        for (flags, is_like_lld) in [("", true), ("-gsplit-dwarf", true), ("-fdebug-types-section", false)] {
            let flags = format!("-g -gpubnames {flags}");
            t.clang(
                &format!("main.cc {flags}"),
                &format!("{shared} int other(); int main() {{ return space::Box().get() + other(); }}"),
            );
            t.clang(
                &format!("other.cc {flags}"),
                &format!("{shared} space::Box box; int other() {{ return box.get(); }}"),
            );
            t.cxx("main.o other.o -Wl,--debug-names").run();
            let dump = t.sh("llvm-dwarfdump-19 --debug-names a.out");
            assert_eq!(dump.matches("Name Index @").count(), 1);
            dump.says("CU count: 2");
            if is_like_lld {
                t.lld().cxx("main.o other.o -Wl,--debug-names -o lld.out");
                assert_eq!(names(t, "a.out"), names(t, "lld.out"));
            }
            if !flags.contains("split") {
                t.sh("llvm-dwarfdump-19 --find=box a.out").says("space::Box");
            }
            if flags.ends_with(' ') {
                t.sh("llvm-dwarfdump-19 --verify --debug-names a.out").says("No errors");
            }
            t.sh("lldb-19 --batch -o 'breakpoint set -n other' a.out").says("other.cc:1");
        }
        t.cc_fails("-r main.o -Wl,--debug-names").says("--debug-names cannot be used together");
    });
}
