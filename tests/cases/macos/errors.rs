//! What a link refuses in its objects.

use crate::common::{Text, each_mac, macos};

#[test]
fn names_must_have_one_definition() {
    macos(|t| {
        t.clang("a.cc", "int absent(int), twice; int main() { return absent(1); }");
        t.clang("b.c", "int twice = 1;");
        t.ld_fails("a.o").says("undefined symbol: absent(int)").says("a.o:(_main)");
        t.ld_fails("a.o b.o").says("duplicate symbol: _twice").says("a.o").says("b.o");
        t.ld("a.o -undefined warning").says("warning: undefined symbol: absent(int)");
        t.ld("a.o b.o -U __Z6absenti -dead_strip -allow_dead_duplicates");
        t.ld_fails("b.o -e twice").says("did you mean _twice?");
    });
}

#[test]
fn a_reference_that_would_be_wrong_at_run_time_is_refused() {
    each_mac(|t| {
        t.clang("local.c", "_Thread_local int local; int plain;");
        t.clang("as_plain.c", "extern int local; int get(void) { return local; }");
        t.clang("as_local.c", "extern _Thread_local int plain; int get(void) { return plain; }");
        t.clang("text.s", ".text\n_here: .quad _here");
        t.clang(
            "direct.c",
            r#"__attribute__((visibility("hidden"))) extern int optind; int get(void) { return optind; }"#,
        );
        for (object, cause) in [
            ("as_plain.o", "_local is plain, but that is a thread-local variable"),
            ("as_local.o", "_plain is for a thread-local variable, but that is none"),
            ("text.o", "_here is a pointer in a read-only segment"),
            ("direct.o", "_optind is direct, but that is in a dylib"),
        ] {
            t.ld_fails(&format!("-dylib local.o {object}")).says(cause).says(object);
        }
    });
}

#[test]
fn an_input_for_another_system_is_refused_by_name() {
    macos(|t| {
        t.clang("phone.c --target=arm64-apple-ios17", "int a;");
        t.clang("linux.c --target=aarch64-linux-gnu", "int a;");
        t.clang("newer.c --target=arm64-apple-macos15", "int a;");
        t.write("short.o", &t.read("newer.o")[..100]);
        t.ld_fails("-dylib phone.o").says("phone.o: it is for another platform than macOS");
        t.ld_fails("-dylib linux.o").says("linux.o: it is no Mach-O file");
        t.ld_fails("-dylib short.o").says("short.o: damaged");
        t.ld("-dylib newer.o").says("newer.o: it needs macOS 15.0.0, but the output is for 14.0.0");
        t.sh("cp newer.o before; ! $MAC -dylib newer.o -o newer.o 2>&1; cmp newer.o before").says("newer.o");
    });
}
