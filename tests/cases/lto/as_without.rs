//! Each way to reach an optimiser gives the program, and the exports, that a link without LTO gives.

use super::COMPILERS;
use crate::common::*;

/// A compiler with its flag for LTO, and whether held loads its plugin or runs it.
#[derive(Debug)]
struct Way {
    compiler: &'static str,
    flag: &'static str,
    has_plugin: bool,
}

impl Way {
    fn link(&self, t: &Case, arguments: &str) -> Binary {
        if self.has_plugin {
            return t.link(self.compiler, &format!("-O2 -w {} {arguments}", self.flag));
        }
        let path = if self.compiler == "gcc" { "/usr/bin/gcc" } else { "/usr/bin/clang-19" };
        let flags = format!("--lto-compiler={path},--lto-compiler-flag=-O2,--lto-compiler-flag=-w");
        t.cc(&format!("-fno-use-linker-plugin -fno-lto -Wl,{flags} {arguments}"))
    }
}

/// Compiles each of `sources`, a line and a text, to intermediate code.
fn each_way(t: &Case, sources: &[(&str, &str)], check: impl Fn(&Way)) {
    for (compiler, flag) in COMPILERS {
        for (line, source) in sources {
            t.compile(compiler, &format!("{line} -O2 -fPIC {flag}"), source);
        }
        for has_plugin in [true, false] {
            check(&Way { compiler, flag, has_plugin });
        }
    }
}

/// The size, type, binding and visibility of an export.
fn export(binary: &Binary, name: &str) -> String {
    let table = binary.readelf("--dyn-syms -W");
    let mut rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    let row = rows.find(|row| row.last().is_some_and(|last| last.split('@').next() == Some(name)));
    row.map_or("none".into(), |row| row[2..6].join(" "))
}

#[test]
fn a_common_symbol_is_the_largest_and_the_most_aligned() {
    let main = "char both[8], plain_first[8], plain_larger[8] __attribute__((aligned(4096)));
                char tight[8] __attribute__((aligned(4096))); void fill(void); int main() { fill(); }";
    let large =
        "char both[400], plain_first[500], tight[700]; char *volatile all[] = {both, plain_first, tight};
                 void fill(void) { all[0][399] = all[1][499] = 1; }";
    x86_64(|t| {
        t.gcc("plain.c -fcommon", "char plain_first[4] __attribute__((aligned(4096))), plain_larger[600];");
        t.write("exports", "{ both; plain_first; plain_larger; tight; };");
        each_way(t, &[("main.c -fcommon", main), ("large.c -fcommon", large)], |way| {
            let program = way.link(t, "plain.o main.o large.o -Wl,--dynamic-list=exports");
            program.run();
            let sizes = ["both", "plain_first", "plain_larger", "tight"].map(|name| export(&program, name));
            assert_eq!(
                sizes,
                [400, 500, 600, 700].map(|size| format!("{size} OBJECT GLOBAL DEFAULT")),
                "{way:?}"
            );
            for name in ["plain_first", "plain_larger", "tight"] {
                assert_eq!(program.address(name) % 4096, 0, "{name} {way:?}");
            }
        });
    });
}

#[test]
fn flags_and_scripts_redefine_read_and_test_names() {
    let main = r#"int replaced(void), kept(void); extern int value, has_tested;
                  extern char number[] __attribute__((weak));
                  int main() { printf("%d %d %d %d %p", replaced(), kept(), value, has_tested, number); }"#;
    let definitions = "int replaced(void) { return 1; } int kept(void) { return 2; } int value = 3, tested;
                       int other(void) { return 4; } int other_value = 5, yes = 1, no = 0;";
    x86_64(|t| {
        t.gcc("number.s", ".globl number; number = 0x77");
        t.write(
            "names.ld",
            "value = other_value; kept = DEFINED(kept) ? kept : other; has_tested = DEFINED(tested) ? yes : no;",
        );
        each_way(t, &[("main.c", main), ("definitions.c", definitions)], |way| {
            let program = way.link(t, "main.o definitions.o number.o names.ld -Wl,--defsym=replaced=other");
            assert_eq!(program.run(), "4 2 5 1 0x77", "{way:?}");
        });
    });
}

#[test]
fn a_wrapped_definition_stays_strong_and_is_not_inlined() {
    let main = r#"int f(void), __real_f(void); int __wrap_f(void) { return 10 + __real_f(); }
                  int main() { printf("%d", f()); }"#;
    x86_64(|t| {
        t.gcc("weak.c", "__attribute__((weak)) int f(void) { return 5; }");
        each_way(t, &[("main.c", main), ("f.c", "int f(void) { return 1; }")], |way| {
            assert_eq!(way.link(t, "weak.o main.o f.o -Wl,--wrap=f").run(), "11", "{way:?}");
        });
        t.gcc("f.c -O2 -flto -fvisibility=hidden", "int f(void) { return 1; }");
        t.gcc("main.c -O2 -flto", main);
        t.cc("-flto main.o f.o -Wl,--wrap=f").messages.says("f.o: GCC's LTO may inline f in spite of --wrap");
    });
}

#[test]
fn the_same_weak_definitions_win_and_the_same_members_are_extracted() {
    let weak =
        |name: &str, value: u32| format!("__attribute__((weak)) int {name}(void) {{ return {value}; }}");
    let main = r#"int member(void), early(void), late(void), last(void);
                  int main() { printf("%d %d %d %d", member(), early(), late(), last()); }"#;
    let main = weak("in_main", 1) + main;
    let last = weak("late", 9) + "int settled(void); int last(void) { return settled(); }";
    x86_64(|t| {
        let member = "int member(void) { return in_main(); }";
        t.gcc("member.c", &(weak("in_main", 9) + &weak("early", 9) + member));
        t.gcc("early.c", &weak("early", 2));
        t.gcc("rival.c", "int settled(void) { return 9; }");
        t.gcc("late.c", &(weak("late", 3) + "int settled(void) { return 4; }"));
        t.sh("ar rcs member.a member.o; ar rcs rival.a rival.o");
        each_way(t, &[("main.c", &main), ("last.c", &last)], |way| {
            assert_eq!(
                way.link(t, "member.a early.o main.o rival.a late.o last.o").run(),
                "1 2 3 4",
                "{way:?}"
            );
        });
    });
}

#[test]
fn a_call_of_the_c_library_extracts_a_member_that_defines_or_wraps_the_function() {
    let main = r#"char *strdup(const char *);
                  int main() { printf("%s ", strdup("library")); puts("library"); }"#;
    let sources = [
        ("main.c", main),
        ("own.c", r#"char *strdup(const char *text) { return "own"; }"#),
        ("wrap.c", r#"int __wrap_puts(const char *text) { return printf("wrapped"); }"#),
        ("idle.c", "void absent(void); void abort(void) { for (;;) absent(); }"),
    ];
    x86_64(|t| {
        each_way(t, &sources, |way| {
            t.sh("rm -f lib.a; ar rcS lib.a own.o wrap.o idle.o");
            assert_eq!(way.link(t, "main.o lib.a -Wl,--wrap=puts").run(), "own wrapped", "{way:?}");
        });
    });
}

#[test]
fn exports_keep_their_bindings_and_visibilities_and_those_that_are_named_stay() {
    let library = r#"template <class T> __attribute__((noinline)) T by_flag(T n) { return n + 1; }
        template <class T> __attribute__((noinline)) T by_script(T n) { return n + 2; }
        extern "C" {
            __attribute__((visibility("hidden"))) int hidden(), dropped(), _start();
            __attribute__((visibility("protected"))) int guarded();
            int dropped() { return hidden() + guarded(); } int _start() { return 0; }
            __attribute__((weak)) int weak(int n) { return by_flag(n) + by_script(n); }
        }"#;
    x86_64(|t| {
        t.gcc("plain.c -fPIC", "int hidden(void) { return 1; } int guarded(void) { return 2; }");
        t.write("versions", "V { _Z9by_script*; };");
        each_way(t, &[("library.cc", library)], |way| {
            let flags = "-Wl,--version-script=versions,--export-dynamic-symbol=_Z7by_flagIiET_S0_";
            let library = way.link(t, &format!("-shared library.o plain.o {flags}"));
            assert_eq!(export(&library, "hidden"), "none", "{way:?}");
            export(&library, "guarded").says("GLOBAL PROTECTED");
            for name in ["weak", "_Z7by_flagIiET_S0_", "_Z9by_scriptIiET_S0_"] {
                export(&library, name).says("FUNC WEAK DEFAULT");
            }
            assert!(library.defines("_start"), "{way:?}");
        });
    });
}

#[test]
fn what_another_link_left_in_thin_ltos_cache_changes_nothing() {
    let source = "int all[999]; int main(int n, char **v) { int sum = 0; while (n--) sum += all[n] * 3; all[n] = 1; return sum; }";
    x86_64(|t| {
        t.clang("main.c -O2 -flto=thin", source);
        for has_plugin in [true, false] {
            let way = Way { compiler: "clang", flag: "-flto=thin", has_plugin };
            let clean = way.link(t, "main.o").bytes;
            let cached = "main.o -Wl,--thinlto-cache-dir=cache";
            assert!(way.link(t, &format!("{cached},-mllvm,-force-vector-width=1")).bytes != clean);
            assert!(way.link(t, cached).bytes == clean, "{way:?}");
        }
    });
}

#[test]
fn gccs_debug_info_depends_on_neither_the_temporary_folder_nor_that_of_the_link() {
    x86_64(|t| {
        t.sh(r#"link() { gcc -B${LD%ld} -fno-lto -fno-use-linker-plugin -Wl,--lto-compiler=/usr/bin/gcc,--lto-compiler-flag=-g "$@"; }
            mkdir -p one/tmp two/deep/tmp
            for folder in one two/deep; do (
                cd $folder; echo 'int main(void) { return 0; }' >main.c
                gcc -c -g -O2 -flto -ffile-prefix-map=$PWD=. main.c
                TMPDIR=$PWD/tmp link main.o -Wl,--lto-compiler-flag=-ffile-prefix-map=$PWD=. -o mapped
            ) done
            cmp one/mapped two/deep/mapped
            (cd one; gcc -c -g -O2 -flto main.c; TMPDIR=$PWD/tmp link main.o -o ../here)
            cp one/main.o .; link main.o; cmp here a.out"#);
        t.open("a.out").gdb(&["break main", "run"]).says("int main(void) { return 0; }");
    });
}
