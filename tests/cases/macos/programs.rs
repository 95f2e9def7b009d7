//! Programs that run: their pointers, exceptions, thread-local variables and initialisers.

use crate::common::{Text, each_mac, macos};

const POINTERS: &str = r#"
    int puts(const char *);
    extern char **environ;
    char letters[] = "abcdef";
    const char *const words[] = {"one", letters + 2};
    int (*const say)(const char *) = puts;
    char *past_an_import = (char *)puts + 1000, *before_an_import = (char *)puts - 8;
    int zeros[100000], tentative;
    int main() {
        say(words[0]);
        printf("%s %ld %d %g\n", words[1], past_an_import - before_an_import, zeros[99999] + tentative, 2.5);
    }"#;

#[test]
fn pointers_are_right_in_both_encodings() {
    each_mac(|t| {
        t.clang("main.c -fcommon", POINTERS);
        let fixed = t.pick("-no_pie", "-pagezero_size 200000000");
        for flags in ["-fixup_chains", "-no_fixup_chains", "-no_fixup_chains -bind_at_load", fixed] {
            t.ld(&format!("main.o {flags}"));
            assert_eq!(t.run("a.out"), "one\ncdef 1008 0 2.5\n", "{flags}");
        }
    });
}

#[test]
fn a_pointer_that_no_chain_can_hold_gets_opcodes() {
    macos(|t| {
        t.clang(
            "main.c",
            r#"struct __attribute__((packed)) { const char *a; char c; const char *b; } s = {"x", 1, "y"};
            int main() { printf("%s%s\n", s.a, s.b); }"#,
        );
        t.ld("main.o");
        assert_eq!(t.run("a.out"), "xy\n");
        t.objdump("--private-headers a.out").says("LC_DYLD_INFO_ONLY");
        t.ld_fails("main.o -fixup_chains").says("the pointer at __DATA,__data+0x9 is not aligned");
    });
}

#[test]
fn exceptions_pass_through_compact_and_dwarf_frames() {
    each_mac(|t| {
        t.clang(
            "main.cc -O1",
            r#"
            struct Guard { ~Guard() { printf("unwound\n"); } };
            extern "C" void through(void (*)());
            static void fail() { volatile char large[70000]; large[0] = 1; Guard guard; throw 42; }
            int main() { try { through(fail); } catch (int thrown) { printf("%d\n", thrown); } }"#,
        );
        // No compact encoding has an escape.
        t.clang("through.c -O1 -fexceptions", r#"
            void through(void (*call)(void)) { __asm__(".cfi_escape 0x2e, 0"); call(); printf("returned\n"); }"#);
        for flags in ["", "-dead_strip --icf=all", "-keep_dwarf_unwind"] {
            t.ld(&format!("main.o through.o -lc++ {flags}"));
            assert_eq!(t.run("a.out"), "unwound\n42\n", "{flags}");
            t.objdump("--section-headers a.out").says("__eh_frame");
        }
    });
}

#[test]
fn unwind_info_of_many_pages_covers_each_function() {
    macos(|t| {
        let mut source = String::from("void sink(char *);\n");
        for number in 0..1500 {
            source += &match number % 3 {
                0 => format!("int f{number}() {{ return {number}; }}\n"),
                1 => format!("int f{number}() {{ char room[9]; sink(room); return 0; }}\n"),
                _ => format!(
                    "int f{number}() {{ try {{ sink(0); }} catch (int n) {{ return n; }} return 0; }}\n"
                ),
            };
        }
        t.clang(
            "main.cc",
            &(source + "void sink(char *) { throw 7; } int main() { printf(\"%d\\n\", f2() + f1499()); }"),
        );
        t.ld("main.o -lc++");
        assert_eq!(t.run("a.out"), "14\n");
        t.objdump("--unwind-info a.out").says("Second level index[1]");
    });
}

#[test]
fn each_thread_has_its_own_variables_in_a_program_and_a_dylib() {
    each_mac(|t| {
        t.clang("part.c", "_Thread_local long shared = 5;");
        t.ld("-dylib part.o -install_name @loader_path/libpart.dylib -o libpart.dylib");
        t.clang("main.c", r#"#include <pthread.h>
            extern _Thread_local long shared;
            _Thread_local char own = 1, zero;
            _Alignas(16) _Thread_local int aligned;
            void *work(void *unused) { printf("%ld %d %d %ld\n", shared++, own++, zero++, (long)&aligned % 16); return 0; }
            int main() { pthread_t other; work(0); pthread_create(&other, 0, work, 0); pthread_join(other, 0); work(0); }"#);
        t.ld("main.o libpart.dylib");
        assert_eq!(t.run("a.out"), "5 1 0 0\n5 1 0 0\n6 2 1 0\n");
    });
}

#[test]
fn initialisers_run_in_the_order_of_the_objects() {
    each_mac(|t| {
        for name in ["b", "a"] {
            t.clang(
                &format!("{name}.cc"),
                &format!(r#"static struct S{name} {{ S{name}() {{ printf("{name} "); }} }} s;"#),
            );
        }
        t.clang("early.c", r#"void early(void) { printf("early "); }"#);
        t.ld("-dylib early.o -dead_strip -no_exported_symbols -init _early -install_name @loader_path/early.dylib -o early.dylib");
        t.clang("main.c", r#"int main() { printf("main\n"); }"#);
        t.ld("main.o b.o a.o early.dylib -dead_strip");
        t.ld_fails("main.o a.o -no_inits").says("a.o: -no_inits: it has an initialiser");
        assert_eq!(t.run("a.out"), "early b a main\n");
        t.objdump("--section-headers a.out").says(t.pick("__mod_init_func", "__init_offsets"));
    });
}

#[test]
fn code_finds_the_ends_of_a_section_and_its_own_header() {
    each_mac(|t| {
        t.write("blob", "from a file\n\0");
        t.clang("main.c", r#"
            __attribute__((used, section("__DATA,__list"))) static int one = 1, two = 2;
            extern int first __asm("section$start$__DATA$__list"), end __asm("section$end$__DATA$__list");
            extern char blob __asm("section$start$__TEXT$__blob"), text __asm("segment$start$__TEXT"), _mh_execute_header;
            extern char none __asm("section$start$__DATA$__none"), none_end __asm("section$end$__DATA$__none");
            int main() { printf("%ld %ld %ld %s", &end - &first, &text - &_mh_execute_header, &none_end - &none, &blob); }"#);
        t.ld("main.o -dead_strip -sectcreate __TEXT __blob blob");
        assert_eq!(t.run("a.out"), "2 0 0 from a file\n");
    });
}

#[test]
fn far_branches_go_through_thunks() {
    macos(|t| {
        t.clang("main.c", r#"int far(void); int near(void) { return printf("near "); } int main() { printf("%d\n", far()); }"#);
        t.clang("filler.s", ".text\n.p2align 2\n_filler: .space 45 << 20\n.subsections_via_symbols");
        t.clang("far.c", "int near(void), skip(void); int far(void) { return near() + skip(); }");
        t.clang("weak.s", ".p2align 2\n.globl _two\n.weak_definition _two\n_two: brk 0\nmov w0, 2\nret");
        t.clang("skip.s", ".p2align 2\n.globl _skip\n_skip: b _two + 4");
        t.sh("cp filler.o second.o; cp filler.o third.o; mv filler.o first.o");
        // The checker would take long over so many pages, so this link is made once.
        t.sh("$MAC main.o weak.o first.o second.o third.o far.o skip.o -no_adhoc_codesign -map map --stats 2>&1").says("4 thunks");
        t.text("map").says("_far.thunk").says("_two.thunk");
        assert_eq!(t.run("a.out"), "near 7\n");
    });
}
