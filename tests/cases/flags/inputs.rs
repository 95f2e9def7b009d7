//! Flags that say what to read, and those that are only accepted.

use object::elf::*;

use super::{result, synonyms, undoes};
use crate::common::*;

#[test]
fn libraries_are_shared_or_static_as_asked() {
    each_target(|t| {
        t.start(&["f"]);
        t.gcc("f.s", &function("f", ""));
        t.sh("mkdir lib");
        t.ld("-shared f.o -o lib/libf.so");
        t.tool("ar rc lib/libf.a f.o");
        let base = "start.o --library-path=lib --library=f";
        assert_eq!(t.ld(base).dynamic_strings(DT_NEEDED), ["libf.so"]);
        assert!(t.ld(&format!("-Bstatic {base}")).defines("f"));
        synonyms(t, base, &["-Bstatic", "-static", "-dn", "-non_shared"]);
        for default in ["-Bdynamic", "-dy", "-call_shared"] {
            undoes(t, base, "-Bstatic", default);
        }
    });
}

#[test]
fn scripts_and_formats_have_long_spellings() {
    x86_64(|t| {
        t.start(&[]);
        t.write("script", "answer = 42;");
        assert_eq!(t.ld("start.o --script=script").address("answer"), 42);
        assert_eq!(t.ld("start.o --format=binary script").address("_binary_script_size"), 12);
    });
}

#[test]
fn chroot_moves_absolute_paths() {
    x86_64(|t| {
        t.start(&[]);
        let plain = t.ld("start.o").bytes;
        t.sh("mkdir -p jail/objects; mv start.o jail/objects");
        t.ld_fails("/objects/start.o").says("/objects/start.o");
        assert!(t.ld("--chroot=jail /objects/start.o").bytes == plain);
    });
}

#[test]
fn allow_file_admits_one_file_and_not_its_neighbour() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("f.s", &function("f", ""));
        t.write("declared", "");
        t.ld("--declared-inputs=declared --allow-file=start.o start.o").run();
        t.ld_fails("--declared-inputs=declared --allow-file=start.o start.o f.o").says("f.o");
    });
}

#[test]
fn mllvm_reaches_the_code_generator() {
    x86_64(|t| {
        let source = "__attribute__((noinline)) int f(int n) { return n * n; }
                      int main(int count) { return f(count) - 1; }";
        t.clang("main.c -O2 -flto -w", source);
        let program = t.link("clang", "-flto main.o -Wl,-mllvm,-align-all-functions=12");
        assert_eq!([program.address("main") % 4096, program.address("f") % 4096], [0, 0]);
        program.run();
    });
}

#[test]
fn no_threads_starts_none() {
    x86_64(|t| {
        t.start(&[]);
        let starts_threads = |flags: &str| {
            t.sh(&format!("strace -f -e trace=clone,clone3 -o calls $LD start.o {flags}"));
            t.text("calls").contains("CLONE_THREAD")
        };
        assert!(starts_threads("--thread-count=3"));
        assert!(!starts_threads("--thread-count=3 --no-threads"));
    });
}

#[test]
fn flags_for_compatibility_change_nothing() {
    each_target(|t| {
        t.start(&["f"]);
        t.gcc(
            "f.c -fPIC -fcommon",
            r#"char small; long large[9]; char *pointers[] = {"whole", "hole", &small}; void f() {}"#,
        );
        let plain = result(t, "-pie start.o f.o");
        assert!(plain.0.is_some());
        for flags in [
            "-O0",
            "-O 1",
            "-rpath-link=lib",
            "--no-copy-dt-needed-entries --no-add-needed",
            "--no-fork --no-quick-exit --no-detach",
            "--no-keep-memory --reduce-memory-overheads --no-mmap-output-file",
            "-EL",
            "--apply-dynamic-relocs",
            "--sort-common --sort-common=descending",
            "--check-sections",
            "--warn-once",
            "--no-warn-rwx-segments --no-warn-mismatch --no-warn-search-mismatch",
            "--no-fortran-common",
            "--no-ld-generated-unwind-info",
            "-fuse-ld=held",
            "-g -Qy",
            "-z combreloc",
        ] {
            assert!(result(t, &format!("-pie start.o f.o {flags}")) == plain, "{flags}");
        }
    });
}
