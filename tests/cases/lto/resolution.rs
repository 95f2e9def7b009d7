//! LTO leaves the choice of files, definitions and exports as it would be without.

use super::COMPILERS;
use crate::common::*;

#[test]
fn exclude_libs_hides_what_is_compiled_from_members() {
    x86_64(|t| {
        t.gcc("plain.c -fPIC", "int helper(void); int api(void) { return helper(); }");
        for (compiler, flag) in COMPILERS {
            let source = "int helper(void) { return 1; } int spare(void) { return 2; }";
            t.compile(compiler, &format!("member.c -O2 -fPIC {flag}"), source);
            t.compile(compiler, &format!("own.c -O2 -fPIC {flag}"), "int own(void) { return 3; }");
            t.sh("rm -f lib.a; ar rcS lib.a member.o");
            let link = format!("-shared {flag} plain.o own.o lib.a");
            assert_eq!(t.link(compiler, &link).exports(), ["api", "helper", "own", "spare"]);
            assert_eq!(
                t.link(compiler, &format!("{link} -Wl,--exclude-libs=lib.a")).exports(),
                ["api", "own"]
            );
        }
    });
}

#[test]
fn a_common_keeps_the_largest_size() {
    x86_64(|t| {
        t.gcc("large.c -fcommon -fPIC", "long row[40]; void fill() { row[39] = 1; }");
        t.cc("-shared large.o -o liblarge.so");
        for (compiler, flag) in COMPILERS {
            let source = "long row[2]; void fill(); int main() { fill(); return row[0]; }";
            t.compile(compiler, &format!("main.c -O2 -fcommon {flag}"), source);
            for inputs in ["main.o large.o", "large.o main.o", "main.o liblarge.so"] {
                t.link(compiler, &format!("{flag} {inputs}")).readelf("--syms").says(" 320 OBJECT");
            }
        }
    });
}

#[test]
fn bitcode_without_its_plugin_is_an_error_only_if_it_is_needed() {
    each_target(|t| {
        t.gcc("native.c", "int native() { return 0; }");
        for flag in ["-flto", "-flto=thin"] {
            t.clang(&format!("foreign.c {flag}"), "int native(); int foreign() { return native(); }");
            t.sh("rm -f lib.a; ar rcS lib.a foreign.o native.o");
            for own in ["", "-flto"] {
                t.gcc(&format!("main.c {own}"), "int native(); int main() { return native(); }");
                t.cc(&format!("{own} main.o lib.a")).run();
                t.cc_fails(&format!("{own} main.o lib.a -Wl,-u,foreign"))
                    .says("lib.a(foreign.o): LLVM's LTO code needs its plugin");
            }
        }
    });
}

#[test]
fn the_code_generator_may_call_into_members() {
    let copy = "void *memcpy(void *to, const void *from, unsigned long n) {
                    while (n--) ((volatile char *)to)[n] = ((char *)from)[n];
                    return to;
                }";
    let main = r#"struct big { char bytes[50000]; } from = {{1}}, to;
                  struct big *volatile source = &from, *volatile target = &to;
                  void _start() { *target = *source; asm volatile("syscall" :: "a"(60), "D"(!target->bytes[0])); }"#;
    x86_64(|t| {
        for (compiler, flag) in COMPILERS.into_iter().chain([("gcc", "-flto -ffat-lto-objects")]) {
            t.compile(compiler, &format!("copy.c -O2 -fno-builtin {flag}"), copy);
            t.compile(
                compiler,
                &format!("unused.c -O2 {flag}"),
                "void absent(); void unused() { absent(); }",
            );
            t.compile(compiler, &format!("main.c -O2 {flag}"), main);
            t.sh("rm -f lib.a; ar rcS lib.a unused.o copy.o");
            let program = t.link(compiler, &format!("-O2 {flag} -static -nostdlib main.o lib.a"));
            program.run();
            assert!(program.defines("memcpy"), "{compiler} {flag}");
        }
    });
}

#[test]
fn no_input_is_read_twice() {
    x86_64(|t| {
        for (compiler, flag) in COMPILERS {
            t.compile(
                compiler,
                &format!("a.c -fPIC {flag}"),
                "void shown() {} void secret() {} int main() {}",
            );
            let driver = if compiler == "gcc" { "gcc -B${LD%ld}" } else { "clang-19 --ld-path=$LD" };
            t.sh(&format!(
                "echo '{{ shown; local: *; }};' | {driver} {flag} -shared a.o -Wl,--version-script=/dev/stdin"
            ));
            assert_eq!(t.open("a.out").exports(), ["shown"]);
            t.sh(&format!("echo '{{ shown; }};' | {driver} {flag} a.o -Wl,--dynamic-list=/dev/stdin"));
            assert_eq!(t.open("a.out").exports(), ["shown"]);

            let piped = format!("rm -f pipe; mkfifo pipe; cat a.o >pipe & {driver} {flag} -Wl,pipe");
            if compiler == "gcc" {
                t.sh(&format!("{piped} 2>&1 || true")).says("pipe: GCC's plugin reads its inputs again");
            } else {
                t.sh(&format!("{piped} && ./a.out"));
            }
        }
    });
}

#[test]
fn a_partial_link_keeps_machine_code_that_stands_beside_lto_code() {
    x86_64(|t| {
        t.gcc("plain.c", r#"__attribute__((constructor)) static void init() { printf("plain "); }"#);
        t.gcc("main.c -O2 -flto", r#"int f(void); int main() { printf("%d", f()); }"#);
        t.gcc("slim.c -O2 -flto", "int f(void) { return 1; }");
        t.gcc("fat.c -O2 -flto -ffat-lto-objects", "int f(void) { return 1; }");
        for partial in
            ["gcc -B${LD%ld} -r slim.o plain.o", "gcc -B${LD%ld} -r plain.o fat.o", "$LD -r fat.o plain.o"]
        {
            t.sh(&format!("{partial} -o partial.o"));
            assert_eq!(t.cc("-O2 -flto main.o partial.o").run(), "plain 1", "{partial}");
        }
        t.ld_fails("-r slim.o plain.o").says("slim.o: -r cannot join").says("plain.o");
    });
}
