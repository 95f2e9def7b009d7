//! `held profile`, from a real profiler to an ordered binary.

use crate::common::{Case, Text, x86_64};

/// Three functions that run, far apart among some that do not.
fn program(t: &Case) {
    let cold = |name: &str| format!("void {name}() {{ asm(\".fill 5000, 1, 0x90\"); }}");
    let source = [
        "#include <stdlib.h>\nnamespace app { int leaf(int n) { return n + 1; } }".into(),
        cold("a"),
        "int compare(const void *, const void *) { return 0; }".into(),
        cold("b"),
        "int main() { int v[2] = {}; qsort(v, 2, 4, compare); for (int i = 0; i < 1234; i++) app::leaf(i); }"
            .into(),
    ];
    t.gcc("p.cc -ffunction-sections", &source.join("\n"));
    t.cxx("p.o");
}

#[test]
fn callgrinds_profile_packs_the_functions_that_ran() {
    x86_64(|t| {
        program(t);
        t.sh("valgrind -q --tool=callgrind --demangle=no --callgrind-out-file=run ./a.out");
        t.held("profile run -o calls.txt").succeeds();
        let calls = t.text("calls.txt");
        calls.says("main _ZN3app4leafEi 1000\n").says("_Z7comparePKvS0_ _Z7comparePKvS0_ 1\n").omits("qsort");
        assert!(calls.lines().is_sorted(), "{calls}");
        assert_eq!(t.sh("$HELD profile - <run"), calls);
        t.held("profile run run").succeeds().says("main _ZN3app4leafEi 2000\n");
        t.held("profile run --binary=libc.so.6").succeeds().says("qsort").omits("leaf");

        let ordered = t.cxx("p.o -Wl,--call-graph-ordering-file=calls.txt");
        let hot = ["main", "_ZN3app4leafEi", "_Z7comparePKvS0_"].map(|name| ordered.address(name));
        assert!(hot.iter().max().unwrap() - hot.iter().min().unwrap() < 1000, "{hot:x?}");
        assert_eq!((ordered.run(), ordered.messages), (String::new(), String::new()));
    });
}

#[test]
fn a_profile_that_no_linker_could_use_names_the_cure() {
    x86_64(|t| {
        program(t);
        t.sh("valgrind -q --tool=callgrind --callgrind-out-file=run ./a.out");
        t.held("profile run -o calls.txt").fails().says("run: ").says("--demangle=no");
        t.held("profile run --binary=other").fails().says("a.out");
        t.held("profile p.cc").fails().says("p.cc: neither");
        t.write("perf.data", b"PERFILE2\xff");
        t.held("profile perf.data").fails().says("perf script");
        assert!(!t.path("calls.txt").exists());
    });
}
