//! What holds for every link: the same bytes anywhere, and an output that is whole or absent.

use crate::common::*;

#[test]
fn only_inputs_and_arguments_reach_the_output() {
    each_target(|t| {
        t.gcc(
            "a/lib.c -g -fPIC -ffunction-sections",
            r#"char *a() { return "x"; } char *b() { return "x"; } void absent(); void c() { absent(); }"#,
        );
        let link = "$LD -shared lib.o --build-id --icf=all --print-icf-sections -Map=map -o out >log 2>&1";
        t.sh(&format!(
            "mkdir -p far/away; cp a/lib.o far/away; touch -d 2001-01-01 far/away/lib.o
             head -c 1M /dev/zero | tr '\\0' '\\377' >far/away/out
             (cd a; {link})
             cd far/away; LD_RUN_PATH=/x LD_LIBRARY_PATH=/x LANGUAGE=fr TZ=JST-9 SOURCE_DATE_EPOCH=1 {link}"
        ));
        for file in ["out", "map", "log"] {
            assert!(t.read(&format!("a/{file}")) == t.read(&format!("far/away/{file}")), "{file} differs");
        }
    });
}

#[test]
fn many_errors_come_in_one_order() {
    each_target(|t| {
        let objects: Vec<String> = (0..12).map(|i| format!("{i}.o")).collect();
        (0..12).for_each(|i| {
            t.gcc(&format!("{i}.s"), &function(&format!("f{i}"), &t.call(&format!("absent{i}"))))
        });
        let errors = || t.ld_fails(&format!("-e f0 {}", objects.join(" ")));
        let first = errors();
        assert!(first.find("absent2") < first.find("absent9") && (0..5).all(|_| errors() == first));
    });
}

/// A folder `out` with an old `program` in it, and `big.o`, which takes a while to link.
fn old_output_and_big_input(t: &Case) {
    t.start(&[]);
    t.gcc("big.s", ".data; .fill 32 << 20, 1, 7");
    t.write("out/program", "old");
}

#[track_caller]
fn assert_old_output_alone(t: &Case) {
    assert_eq!((t.sh("ls -A out").as_str(), t.text("out/program").as_str()), ("program\n", "old"));
}

#[test]
fn a_failed_link_leaves_the_old_output() {
    x86_64(|t| {
        old_output_and_big_input(t);
        t.gcc("undefined.s", "call absent");
        t.gcc("overflow.s", ".byte _start");
        for broken in ["undefined.o", "overflow.o"] {
            t.ld_fails(&format!("start.o {broken} -o out/program"));
            assert_old_output_alone(t);
        }
    });
}

#[test]
fn a_link_without_room_leaves_the_old_output() {
    x86_64(|t| {
        old_output_and_big_input(t);
        t.sh("trap '' XFSZ; ulimit -f 1024; ! $LD start.o big.o -o out/program 2>&1")
            .says("out/program")
            .says("too large");
        assert_old_output_alone(t);
    });
}

#[test]
fn a_link_without_memory_says_so_and_leaves_the_old_output() {
    x86_64(|t| {
        old_output_and_big_input(t);
        t.gcc("pieces.s", ".section .rodata.cst1, \"aM\", @progbits, 1; .fill 32 << 20, 1, 7");
        t.sh("ulimit -v 300000; $HELD --threads=1 start.o pieces.o -o out/program 2>&1 || test $? = 1")
            .says("held: error: out of memory");
        assert_old_output_alone(t);
    });
}

#[test]
fn a_killed_link_leaves_the_old_output() {
    x86_64(|t| {
        old_output_and_big_input(t);
        let kill_at_second_write = "strace -f -e trace=pwrite64 -e inject=pwrite64:signal=KILL:when=2";
        t.sh(&format!("! {kill_at_second_write} -o calls $HELD start.o big.o -o out/program"));
        t.text("calls").says("pwrite64(").says("killed by SIGKILL");
        assert_old_output_alone(t);
    });
}

#[test]
fn the_link_is_one_process() {
    x86_64(|t| {
        t.start(&[]);
        let calls = t.sh("strace -f -e trace=fork,vfork,clone,clone3 $HELD start.o --threads=2 2>&1");
        calls.says("CLONE_THREAD").says("exited with 0");
        let is_fork =
            |line: &&str| line.contains("fork(") || line.contains("flags=") && !line.contains("CLONE_THREAD");
        assert_eq!(calls.lines().find(is_fork), None);
    });
}

#[test]
fn the_output_may_be_a_device() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("$LD start.o -o /dev/null; test -c /dev/null");
    });
}

#[test]
fn held_links_itself_and_that_held_links_the_same_bytes() {
    x86_64(|t| {
        t.write("main.rs", include_str!("../../src/main.rs"));
        t.sh(r#"deps=$(dirname "$HELD")/deps
                libraries=$(ls -t "$deps"/libheld-*.rlib)
                link_with() {
                    rustc --edition=2024 main.rs --extern held="${libraries%%$'\n'*}" -L "$deps" \
                        -Clinker-features=-lld -Clink-arg=-B"$1" -o held
                    mkdir "$2" && mv held "$2/ld"
                }
                link_with "$(dirname "$LD")" first
                link_with "$PWD/first" second
                cmp first/ld second/ld"#);
        t.open("second/ld").readelf("--string-dump=.comment").says("held");
    });
}
