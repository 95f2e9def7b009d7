//! What only x86-64 has.

use crate::common::*;

#[test]
fn got_loads_of_local_symbols_become_direct() {
    x86_64(|t| {
        t.gcc("lib.c", "int x = 4; int f() { return 3; }");
        t.gcc("main.c -O1 -fPIC -fno-plt", "extern int x; int f(); int main() { return f() + x - 7; }");
        let program = t.cc("main.o lib.o");
        program.run();
        program.disassemble("main").says("lea").says("<f>").omits("call   *");
        let program = t.cc("main.o lib.o -Wl,--no-relax");
        program.run();
        program.disassemble("main").says("call   *");
    });
}

#[test]
fn absolute_and_absent_symbols_stay_in_the_got() {
    x86_64(|t| {
        t.gcc(
            "main.c -fPIC",
            r#"extern char far[], absent[] __attribute__((weak));
               int main() { printf("%p %p", far, absent); }"#,
        );
        t.gcc("far.s", ".globl far; far = 0x123456789a");
        for kind in ["-pie", "-no-pie", "-static-pie"] {
            assert_eq!(t.cc(&format!("main.o far.o {kind}")).run(), "0x123456789a (nil)", "{kind}");
        }
    });
}

#[test]
fn medium_and_large_models_reach_past_two_gib() {
    x86_64(|t| {
        for model in ["medium", "large"] {
            t.gcc(
                &format!("main.c -fPIC -mcmodel={model}"),
                r#"static char huge[3L << 30]; char table[1 << 17] = {1};
                   int small; _Thread_local int local = 3;
                   int main() {
                       huge[sizeof huge - 1] = 2;
                       printf("%d", table[0] + huge[sizeof huge - 1] + small + local);
                   }"#,
            );
            assert_eq!(t.cc("main.o").run(), "6", "{model}");
        }
    });
}

#[test]
fn cet_holds_only_if_every_input_has_it() {
    x86_64(|t| {
        t.gcc("a.c -fPIC -fcf-protection=full", r#"void a() { puts("a"); }"#);
        t.gcc("b.c -fPIC -fcf-protection=return", "void b() {}");
        t.ld("-shared a.o b.o").readelf("--notes").says("SHSTK").omits("IBT");
        t.ld_fails("-shared a.o b.o -z cet-report=error").says("b.o");
        t.ld("-shared a.o -o lib.so").readelf("--notes").says("IBT, SHSTK");
        t.tool("objdump -d -j .plt -j .plt.sec -j .plt.got lib.so").says("endbr64");
        t.gcc("main.c", "void a(); int main() { a(); }");
        assert_eq!(t.cc("main.o lib.so -Wl,-z,force-ibt").run(), "a\n");
    });
}
