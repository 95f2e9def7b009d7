//! Thread-local storage, in every model and with every relaxation.

use crate::common::*;

const VARIABLES: &str = r#"
    _Thread_local int shared = 10;
    static _Thread_local int near = 20;
    static _Alignas(128) _Thread_local char aligned[3];
    int step(void) {
        char *volatile where = aligned;
        return ++shared + ++near + ++aligned[2] + (long)where % 128;
    }"#;

const MAIN: &str = r#"
    #include <pthread.h>
    extern _Thread_local int shared;
    _Thread_local long own = 5;
    int step(void);
    void *work(void *unused) { int sum = step(); printf("%d %d %ld,", sum, shared, own++); return 0; }
    int main() { pthread_t t; work(0); pthread_create(&t, 0, work, 0); pthread_join(t, 0); work(0); }"#;

const EXPECTED: &str = "33 11 5,33 11 5,36 12 6,";

/// Flags for each way in which position-independent code reaches a variable.
fn models(t: &Case) -> [&str; 4] {
    let [classic, descriptors] =
        t.pick(["-mtls-dialect=gnu", "-mtls-dialect=gnu2"], ["-mtls-dialect=trad", "-mtls-dialect=desc"]);
    [classic, descriptors, "-fno-plt", "-ftls-model=initial-exec"]
}

#[test]
fn every_model_works_in_a_program() {
    each_target(|t| {
        for model in models(t).into_iter().chain(["-ftls-model=local-exec"]) {
            t.gcc(&format!("variables.c -O2 -fPIC {model}"), VARIABLES);
            t.gcc(&format!("main.c -O2 -fPIC {model}"), MAIN);
            for kind in ["-pie", "-static", "-pie -Wl,--no-relax"] {
                assert_eq!(t.cc(&format!("main.o variables.o {kind}")).run(), EXPECTED, "{model} {kind}");
            }
        }
    });
}

#[test]
fn every_model_works_across_a_library() {
    each_target(|t| {
        for model in models(t) {
            t.gcc(&format!("variables.c -O2 -fPIC {model}"), VARIABLES);
            t.gcc(&format!("main.c -O2 -fPIC {model}"), MAIN);
            t.cc("-shared variables.o -o lib.so");
            assert_eq!(t.cc("main.o lib.so").run(), EXPECTED, "{model}");
        }
    });
}

#[test]
fn a_program_needs_no_help_with_its_own_variables() {
    each_target(|t| {
        t.clang("variables.c -O2 -fPIC -fdata-sections", VARIABLES);
        t.clang("main.c -O2 -fPIC", MAIN);
        let program = t.cc("main.o variables.o -Wl,--gc-sections");
        assert_eq!(program.run(), EXPECTED);
        program.readelf("--relocs").omits("TLS").omits("TPOFF").omits("DTP").omits("__tls_get_addr");
    });
}

#[test]
fn initial_exec_marks_a_library() {
    each_target(|t| {
        t.gcc("variables.c -fPIC -ftls-model=initial-exec", VARIABLES);
        t.cc("-shared variables.o").readelf("--dynamic").says("STATIC_TLS");
        t.gcc("variables.c -fPIC -ftls-model=local-exec", VARIABLES);
        t.cc_fails("-shared variables.o").says("variables.o");
    });
}

#[test]
fn thread_local_objects_are_built_and_destroyed() {
    each_target(|t| {
        t.gcc(
            "main.cc",
            r#"struct Noisy { Noisy() { printf("up "); } ~Noisy() { printf("down"); } int x = 1; };
               thread_local Noisy noisy; int main() { printf("%d ", noisy.x); }"#,
        );
        assert_eq!(t.cxx("main.o -Wl,--gc-sections").run(), "up 1 down");
    });
}

#[test]
fn gdb_finds_a_thread_local_variable_through_split_dwarf() {
    x86_64(|t| {
        t.gcc(
            "a.c -g -gsplit-dwarf -gdwarf-4",
            "__thread int first = 1, second = 22; int main() { return 0; }",
        );
        t.cc("a.o").gdb(&["break main", "run", "print second"]).says("= 22");
    });
}
