//! No link leaves a false record: what it reports and writes is what happened.

use crate::common::*;

#[test]
fn a_full_standard_output_is_an_error_and_leaves_the_old_output() {
    x86_64(|t| {
        t.start(&[]);
        for flag in ["-M", "--manifest=-", "--dependency-file=-", "-t", "--stats", "--help", "--version"] {
            t.write("a.out", "old");
            t.sh(&format!("$HELD start.o {flag} 2>&1 >/dev/full || true"))
                .says("cannot write standard output");
            assert_eq!(t.text("a.out"), "old", "{flag}");
        }
    });
}

#[test]
fn a_file_that_cannot_be_written_leaves_the_old_output_and_no_manifest() {
    x86_64(|t| {
        t.start(&[]);
        t.write("a.out", "old");
        for flag in ["log-json", "time-trace", "Map", "dependency-file", "why-extract", "repro"] {
            t.ld_fails(&format!("start.o --manifest=m --{flag}=absent/file")).says("absent/file");
            assert!(t.text("a.out") == "old" && !t.path("m").exists(), "{flag}");
        }
    });
}

#[test]
fn no_input_is_written_over() {
    x86_64(|t| {
        t.start(&[]);
        t.write("script", "x = 1;");
        let before = t.read("start.o");
        for flag in
            ["output", "Map", "manifest", "dependency-file", "log-json", "separate-debug-file", "repro"]
        {
            t.ld_fails(&format!("start.o --{flag}=./start.o")).says("it is the input start.o");
            t.ld_fails(&format!("start.o -T script --{flag}=script")).says("it is the input script");
        }
        assert!(t.read("start.o") == before && t.text("script") == "x = 1;");
    });
}

#[test]
fn an_input_that_changes_during_the_link_fails_it() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("data.s", ".data; .fill 100000, 1, 7");
        // The link has read its objects by the time that it opens the version script.
        t.sh("mkfifo late; touch -d yesterday data.o
              { exec 3>late; printf x | dd of=data.o bs=1 seek=5000 conv=notrunc status=none; echo '{ local: *; };' >&3; } &
              $HELD start.o data.o --version-script=late --manifest=m 2>&1 || test ! -e a.out -a ! -e m")
            .says("data.o: the file was changed during the link");
    });
}

#[test]
fn a_link_that_fails_still_gives_its_map() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("undefined.s", &t.call("absent"));
        t.gcc("overflow.s", ".data; .short _start");
        t.write("small.ld", "MEMORY { rom : o = 0x10000, l = 4 } SECTIONS { .text : { *(.text*) } >rom }");
        t.write("assert.ld", "ASSERT(0, \"no\")");
        for broken in
            ["undefined.o", "overflow.o", "-T small.ld", "-T assert.ld", "-z unknown --fatal-warnings"]
        {
            t.write("a.out", "old");
            t.write("map", "");
            t.ld_fails(&format!("start.o {broken} -Map=map"));
            t.text("map").says("start.o:(.text._start)");
            assert_eq!(t.text("a.out"), "old");
        }
        t.held("start.o -T small.ld --print-memory-usage").stdout.says("rom:");
    });
}

#[test]
fn the_map_may_be_named_by_a_folder_or_after_the_output() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("mkdir maps out");
        for (given, written) in [("maps", "maps/app.map"), ("%", "out/app.map"), ("%.txt", "out/app.txt")] {
            t.ld(&format!("start.o -o out/app -Map={given}"));
            t.text(written).says("_start");
        }
    });
}

#[test]
fn a_repro_gives_the_same_bytes_where_the_name_reaches_them() {
    x86_64(|t| {
        t.start(&[]);
        for flags in ["-shared --default-symver", "--separate-debug-file"] {
            t.sh(&format!(
                r#"rm -rf repro; $HELD start.o {flags} -o "it's" --repro=r.tar; tar xf r.tar
                   repro/link.sh; cmp repro/a.out "it's""#
            ));
        }
    });
}

#[test]
fn hermetic_refuses_the_working_directory_in_any_name_for_the_loader() {
    x86_64(|t| {
        t.start(&[]);
        let here = t.path("x").canonicalize().unwrap_or(t.path("x"));
        for flag in ["-soname", "-dynamic-linker", "-F", "-f", "--audit", "--depaudit", "-rpath"] {
            t.ld_fails(&format!("--hermetic -shared start.o {flag} {}", here.display()))
                .says("working directory");
            t.ld(&format!("--hermetic -shared start.o {flag} /lib/x"));
        }
    });
}

#[test]
fn the_version_line_is_one_that_linux_and_configure_scripts_read() {
    x86_64(|t| {
        t.sh("$LD --version | grep -E ' LLD [1-9][0-9]\\..* GNU ld 2\\.[4-9][0-9]\\)$'").says("held v");
        t.start(&[]);
        assert!(t.ld("start.o --threads 2 --hash-size=31 --pic-veneer").bytes == t.ld("start.o").bytes);
    });
}

#[test]
fn a_repro_writes_its_second_outputs_inside_its_own_folder() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("echo 'int start(void) { return 0; }' | clang-19 --target=x86_64-pc-windows-msvc -g -xc -c - -o a.obj");
        for folder in ["out", "$PWD/out"] {
            for flags in [
                format!("start.o --separate-debug-file={folder}/second"),
                format!("-flavor link a.obj /entry:start /subsystem:console /debug /pdb:{folder}/second"),
                format!("-m i386pep a.obj -e start --pdb={folder}/second --Xlink=/map:{folder}/map"),
                format!("-m i386pep a.obj -e start --pdb= --Xlink=/pdb:{folder}/second"),
            ] {
                t.sh(&format!(
                    "set -e; rm -rf repro out first; mkdir out; $HELD {flags} --output=app --repro=r.tar
                     mv out first; tar xf r.tar; repro/link.sh
                     cmp repro/a.out app; cmp repro/output/second first/second"
                ));
            }
        }
    });
}
