//! `held split` and `--debug-names`.

use crate::common::*;

const MAIN: &str = "int twice(int); int main() { return twice(21) - 42; }";
const TWICE: &str = "int twice(int number) {\n return 2 * number; }";

#[test]
fn one_folder_holds_builds_that_differ_only_in_indexes_or_compression() {
    x86_64(|t| {
        t.clang("main.c -g -gpubnames", MAIN);
        t.clang("twice.c -g -gpubnames", TWICE);
        let variants = [
            "--build-id",
            "--gdb-index",
            "--debug-names",
            "--compress-debug-sections=zlib",
            "--compress-debug-sections=zstd",
        ];
        for flag in variants {
            t.cc(&format!("main.o twice.o -Wl,--build-id,{flag} -o app")).run();
            t.held("split app -o ship/app --debug-dir debug").succeeds();
        }
        assert_eq!(t.sh("find debug -name '*.debug'").lines().count(), variants.len());

        let given = t.cc("main.o twice.o -Wl,--build-id=0xabcdef01,--gdb-index");
        given.readelf("--notes").says("Build ID: abcdef01");
    });
}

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
        t.cc("main.o -Wl,--build-id");
        t.held("split a.out -o a.out --debug-dir debug").fails().says("it is the input");
        assert!(!t.path("b").exists() && !t.path("debug").exists());
        t.cc_fails("main.o -o absent/app").says("cannot create absent/app: No such file or directory");
        t.cc_fails("main.o -Wl,--build-system=bazel,--separate-debug-file -o bazel-out/app")
            .says("held_debug_files");
    });
}

#[test]
fn what_ships_has_no_debug_info_in_any_form_or_place() {
    x86_64(|t| {
        let padding = String::from_iter((0..200).map(|number| format!("int compressible_{number};")));
        t.gcc("main.c -g", &format!("{padding} int main() {{ int secret_local = 0; return secret_local; }}"));
        t.gcc("stabs.s", r#".stabs "secret_stab", 100, 0, 0, 0"#);
        t.gnu_ld().cc("main.o stabs.o -Wl,--build-id,--compress-debug-sections=zlib-gnu -o compressed");
        assert!(t.open("compressed").has_section(".zdebug_info"));
        // As after patchelf, a segment ends after the debug info.
        let mut patched = t.cc("main.o -Wl,--build-id").bytes;
        let (last_segment, size) = (64 + 56 * (usize::from(patched[56]) - 1), patched.len() as u64);
        patched[last_segment + 8..][..8].copy_from_slice(&size.to_le_bytes());
        t.write("patched", patched);
        for name in ["compressed", "patched"] {
            t.held(&format!("split {name} -o ship/{name} --debug-dir debug")).succeeds();
            t.open(&format!("ship/{name}")).readelf("-SW").omits("debug_").omits(".stab");
            t.sh(&format!("! grep -a secret_ ship/{name}"));
            t.run(&format!("ship/{name}")).succeeds();
            t.sh(&format!(
                "gdb -nx --batch -iex 'set debug-file-directory debug' -ex 'info scope main' ship/{name}"
            ))
            .says("secret_local");
        }
    });
}

#[test]
fn a_folder_of_debug_files_loses_none_of_them() {
    x86_64(|t| {
        for release in ["1", "2", "3"] {
            t.gcc("main.c -gdwarf-4 -gsplit-dwarf", &format!("int in_{release}; int main() {{}}"));
            t.cc(&format!("main.o -Wl,--build-id=0xab0000000000000{release} -o app"));
            t.sh(&format!(
                "llvm-dwp-19 main.dwo -o app.dwp; rm main.dwo
                 for _ in 1 2; do $HELD split app -o {release}/app --debug-dir debug --dwp app.dwp; done"
            ));
        }
        let state = "find debug -printf '%p %i %s\\n' | sort";
        let before = t.sh(state);
        t.tool("strip app -o stripped");
        t.held("split stripped -o new/app --debug-dir debug").fails().says("before it is stripped");
        t.tool("strip -g app -o stripped");
        t.held("split stripped -o new/app --debug-dir debug").fails().says("it holds other debug info");
        for file in ["00000000000001.debug", "app.dwp"] {
            t.held(&format!("split app -o debug/.build-id/ab/{file} --debug-dir debug"))
                .fails()
                .says("a debug file");
        }
        t.held("split debug/.build-id/ab/00000000000001.debug -o new/app --debug-dir other")
            .fails()
            .says("a debug file");
        assert!(t.sh(state) == before && !t.path("new").exists());
        for release in ["1", "2", "3"] {
            t.sh(&format!("gdb -nx --batch -iex 'set debug-file-directory debug' -ex 'whatis in_{release}' {release}/app"))
                .says("type = int");
        }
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

#[test]
fn a_stripped_copy_never_stands_in_the_way_of_the_original() {
    x86_64(|t| {
        t.gcc("main.c -g", "int main() { int a_local = 0; return a_local; }");
        t.cc("main.o -Wl,--build-id -o app");
        t.sh("strip app -o bare; strip -g app -o named");
        t.held("split bare -o ship --debug-dir debug").fails().says("bare: it has no debug info");
        assert!(!t.path("debug").exists());
        t.sh("$HELD split named -o ship --debug-dir debug; $HELD split app -o - --debug-dir debug >piped");
        t.sh(
            "grep -qr a_local debug; [ ! -e ./- ]; $HELD split app -o ship --debug-dir debug; cmp ship piped",
        );
    });
}

#[test]
fn only_the_programs_own_package_is_filed() {
    x86_64(|t| {
        for version in ["4", "5"] {
            let flags = format!("-gdwarf-{version} -gsplit-dwarf");
            t.clang(&format!("main.c {flags}"), MAIN);
            for (package, more) in [("stale", ""), ("fresh", "int more;")] {
                t.clang(&format!("twice.c {flags}"), &format!("{TWICE} {more}"));
                t.sh(&format!("llvm-dwp-19 main.dwo twice.dwo -o {package}"));
            }
            t.cc("main.o twice.o -Wl,--build-id,--compress-debug-sections=zlib");
            let split =
                |package: &str| t.held(&format!("split a.out -o ship --debug-dir {version} --dwp {package}"));
            split("stale").fails().says("stale: it lacks 1 of the 2 units of a.out");
            for other in ["main.c", "main.dwo"] {
                split(other).fails().says("not a package");
            }
            assert!(!t.path(version).exists());
            split("fresh").succeeds();
        }
    });
}

#[test]
fn a_separate_debug_file_has_the_debug_info_or_is_refused() {
    x86_64(|t| {
        t.gcc("main.c -g", "int main() {}");
        for strip in ["-s", "-S"] {
            assert!(!t.cc(&format!("main.o -Wl,{strip},--separate-debug-file")).has_section(".symtab"));
            assert!(t.open("a.out.dbg").has_section(".debug_info"));
        }
        t.start(&[]);
        t.write("flat", "OUTPUT_FORMAT(binary)");
        for flags in ["-z nosectionheader", "--oformat=binary", "flat", "-o -"] {
            t.ld_fails(&format!("start.o --separate-debug-file {flags}")).says("--separate-debug-file");
        }
    });
}
