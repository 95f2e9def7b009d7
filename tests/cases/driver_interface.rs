//! Interface libraries.

use crate::common::{Case, each_target, x86_64};
use crate::driver::{held_cc, make_sysroot};

const LIBRARY: &str = r#"
    int counter = 1;
    extern int alias __attribute__((weak, alias("counter")));
    const long table[4] = {2};
    __thread int local = 3;
    int callback(void);
    int old(void) { return 0; }
    int new(void) { return callback() + alias; }
    __asm__(".symver old, get@V1; .symver new, get@@V2");
"#;
const VERSIONS: &str = "V1 { global: counter; alias; table; local; extra*; get; local: *; }; V2 {} V1;";

/// Links `source` as `libx.so`, and gives the bytes of its stub `libx.ifso`.
fn stub(t: &Case, source: &str) -> Vec<u8> {
    t.gcc("x.c -fPIC", source);
    t.write("versions", VERSIONS);
    held_cc(t, "x.o -shared -Wl,--version-script=versions -o libx.so --interface-library=libx.ifso");
    t.read("libx.ifso")
}

#[test]
fn a_program_linked_against_the_stub_runs_with_the_library() {
    each_target(|t| {
        make_sysroot(t);
        stub(t, LIBRARY);
        t.gcc(
            "main.c -fno-pie",
            r#"extern int counter; extern const long table[]; extern __thread int local; int get(void);
               int callback(void) { return 40; }
               int main() { counter++; printf("%d %ld %d\n", get(), table[0], local); }"#,
        );
        for linker in [t.clone(), t.lld()] {
            let program = linker.cc("main.o libx.ifso -no-pie");
            assert_eq!(program.run(), "42 2 3\n");
            assert!(program.readelf("--dyn-syms").contains("get@V2"));
        }
        t.tool("gcc main.o libx.ifso -no-pie");
        assert_eq!(t.run("a.out").succeeds(), "42 2 3\n");
    });
}

#[test]
fn the_stub_changes_with_the_interface_and_with_nothing_else() {
    x86_64(|t| {
        make_sysroot(t);
        let original = stub(t, LIBRARY);
        for (old, new, changes) in [
            ("return 0;", r#"static char pad[999] = {1}; return puts(pad) + printf("%p", pad);"#, false),
            ("counter = 1", "hidden[3] = {1}, counter = 5", false),
            ("table[4]", "table[5]", true),
            ("const long", "long", true),
            ("int counter", "int extra, counter", true),
            ("get@V1; .symver new, get@@V2", "get@@V1; .symver new, get@V2", true),
            ("callback", "other_callback", true),
        ] {
            assert_eq!(stub(t, &LIBRARY.replace(old, new)) != original, changes, "{new}");
        }
    });
}
