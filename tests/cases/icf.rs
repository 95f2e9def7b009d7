//! Identical code folding.

use crate::common::*;

/// Keeps the compilers from doing the linker's work.
const SEPARATE: &str = "-O1 -fno-inline -ffunction-sections -fdata-sections";

fn each_compiler(case: impl Fn(&Case, &str)) {
    each_target(|t| ["gcc", "clang"].into_iter().for_each(|compiler| case(t, compiler)));
}

/// Links functions, given as names and bodies, with all folding on.
fn fold(t: &Case, functions: &[(&str, &str)], flags: &str) -> Binary {
    t.start(&[]);
    t.gcc("a.s", &functions.iter().map(|(name, body)| function(name, body)).collect::<String>());
    t.ld(&format!("start.o a.o --icf=all {flags}"))
}

#[test]
fn twins_fold_keep_their_names_and_are_listed() {
    each_target(|t| {
        let functions = [("a", "nop"), ("b", "nop; .balign 256"), ("c", "nop"), ("d", "nop; .balign 256")];
        let program = fold(t, &functions, "--print-icf-sections");
        assert!(
            program.same_address("a", "c")
                && program.same_address("b", "d")
                && !program.same_address("a", "b")
        );
        program
            .messages
            .says("selected section a.o:(.text.a)")
            .says("removing identical section a.o:(.text.c)");
        assert!(!fold(t, &functions, "--icf=none").same_address("a", "c"));
        assert!(!fold(t, &functions, "--keep-unique=c").same_address("a", "c"));
    });
}

#[test]
fn the_survivor_takes_the_strictest_alignment() {
    each_target(|t| {
        let program = fold(t, &[("a", "nop"), ("b", ".balign 4096; nop")], "");
        assert!(program.same_address("a", "b") && program.address("a").is_multiple_of(4096));
    });
}

#[test]
fn cycles_fold() {
    each_target(|t| {
        let [a, b, ping, pong, tick, tock] =
            ["a", "b", "ping", "pong", "tick", "tock"].map(|name| t.call(name));
        let (ping, tick) = (ping + "nop", tick + "nop");
        let program = fold(
            t,
            &[("a", &a), ("b", &b), ("ping", &pong), ("pong", &ping), ("tick", &tock), ("tock", &tick)],
            "",
        );
        assert!(program.same_address("a", "b") && program.same_address("ping", "tick"));
        assert!(program.same_address("pong", "tock") && !program.same_address("a", "ping"));
    });
}

#[test]
fn a_difference_at_the_end_of_a_deep_chain_counts() {
    x86_64(|t| {
        t.start(&[]);
        let chain = |(name, end): (&str, &str)| {
            let link = |i| function(&format!("{name}{i}"), &t.call(&format!("{name}{}", i + 1)));
            (0..2000).map(link).collect::<String>() + &function(&format!("{name}2000"), end)
        };
        t.gcc("a.s", &[("a", "nop"), ("b", "nop"), ("c", "int3")].map(chain).concat());
        let program = t.ld("start.o a.o --icf=all");
        assert!(program.same_address("a0", "b0") && !program.same_address("a0", "c0"));
    });
}

#[test]
fn targets_and_addends_count() {
    each_target(|t| {
        let data =
            ".pushsection .data.x,\"aw\"; x: .quad 0, 0; .section .data.y,\"aw\"; y: .quad 0, 0; .popsection";
        let functions =
            [("data", data), ("a", ".quad x"), ("b", ".quad x"), ("c", ".quad x + 8"), ("d", ".quad y")];
        let program = fold(t, &functions, "");
        assert!(
            program.same_address("a", "b")
                && !program.same_address("a", "c")
                && !program.same_address("a", "d")
        );
    });
}

#[test]
fn calls_to_preemptible_twins_stay_apart() {
    each_target(|t| {
        let (x, y) = (t.call("x"), t.call("y"));
        let functions = [("x", "nop"), ("y", "nop"), ("a", &x[..]), ("b", &y[..])];
        assert!(!fold(t, &functions, "-shared").same_address("a", "b"));
        assert!(fold(t, &functions, "-shared -Bsymbolic").same_address("a", "b"));
    });
}

#[test]
fn sections_with_a_meaning_of_their_own_never_fold() {
    each_target(|t| {
        t.start(&[]);
        for (section, flags) in [(".init", "ax"), (".fini", "ax"), ("registry", "ax"), (".data.x", "aw")] {
            t.gcc("a.s", &format!(".section {section},\"{flags}\",@progbits,unique,1; a: nop"));
            t.gcc("b.s", &format!(".section {section},\"{flags}\",@progbits,unique,1; b: nop"));
            assert!(!t.ld("start.o a.o b.o --icf=all").same_address("a", "b"), "{section}");
        }
    });
}

#[test]
fn equal_strings_from_different_files_do_not_keep_twins_apart() {
    each_compiler(|t, compiler| {
        t.compile(
            compiler,
            &format!("a.c {SEPARATE}"),
            r#"void a() { puts("same"); } void c() { puts("else"); }"#,
        );
        t.compile(
            compiler,
            &format!("main.c {SEPARATE}"),
            r#"void a(), c();
               int main() { void b(); puts("first"); a(); b(); c(); }
               void b() { puts("same"); }"#,
        );
        let program = t.cc("main.o a.o -Wl,--icf=all");
        assert_eq!(program.run(), "first\nsame\nsame\nelse\n");
        assert!(program.same_address("a", "b"), "{compiler}");
    });
}

#[test]
fn safe_folds_only_what_is_never_compared() {
    each_compiler(|t, compiler| {
        let twins =
            ["a", "b", "p", "q", "r", "s"].map(|name| format!("int {name}(int x) {{ return x * 7 + 1; }}"));
        t.compile(compiler, &format!("twins.c {SEPARATE}"), &twins.concat());
        t.compile(
            compiler,
            &format!("main.c {SEPARATE}"),
            r#"int a(int), b(int), p(int), q(int), r(int), s(int);
               void *volatile from_data[] = {p, q}, *volatile from_code[2];
               int main() {
                   from_code[0] = r; from_code[1] = s;
                   printf("%d %d %d", a(1) + b(2),
                          from_data[0] == from_data[1], from_code[0] == from_code[1]);
               }"#,
        );
        t.tool("objcopy main.o stale.o");
        assert_eq!(t.cc("main.o twins.o -Wl,--icf=all").run(), "23 1 1");
        assert!(!t.cc("main.o twins.o -rdynamic -Wl,--icf=safe").same_address("a", "b"));
        for main in ["main.o", "stale.o"] {
            let program = t.cc(&format!("{main} twins.o -Wl,--icf=safe"));
            assert_eq!(program.run(), "23 0 0");
            assert!(program.same_address("a", "b"), "{compiler} {main}");
        }
    });
}

#[test]
fn all_leaves_compared_data_alone() {
    each_compiler(|t, compiler| {
        t.compile(
            compiler,
            &format!("main.c {SEPARATE}"),
            r#"const int a[] = {1, 2}, b[] = {1, 2}; const int *volatile seen[] = {a, b};
               int main() { printf("%d", seen[0] == seen[1]); }"#,
        );
        assert_eq!(t.cc("main.o -Wl,--icf=all").run(), "0");
    });
}

#[test]
fn catchers_fold_only_if_they_catch_the_same() {
    each_compiler(|t, compiler| {
        let catcher = |name, clause| {
            format!(
                r#"void raise();
                   extern "C" int {name}() {{
                       try {{ raise(); }} catch ({clause}) {{ return 1; }}
                       return 0;
                   }}"#
            )
        };
        t.compile(compiler, &format!("a.cc {SEPARATE}"), &(catcher("a", "int") + &catcher("wide", "long")));
        t.compile(compiler, &format!("b.cc {SEPARATE}"), &(catcher("any", "...") + &catcher("b", "int")));
        t.gcc(
            "main.cc",
            r#"extern "C" int a(), b(), wide(), any(); void raise() { throw 1; }
               int main() { printf("%d", a() + b() + any());
                            try { wide(); } catch (int) { printf(" passed"); } }"#,
        );
        for mode in ["all", "safe"] {
            let program = t.cxx(&format!("main.o a.o b.o -Wl,--gc-sections,--icf={mode}"));
            assert_eq!(program.run(), "3 passed");
            assert!(program.same_address("a", "b"), "{compiler} {mode}");
        }
    });
}

#[test]
fn types_of_one_name_in_two_files_are_not_the_same() {
    each_compiler(|t, compiler| {
        for name in ["a", "b"] {
            let source = format!(
                r#"namespace {{ struct Private {{}}; }} void {name}_raise() {{ throw Private(); }}
                   int {name}(void f()) {{ try {{ f(); }} catch (Private &) {{ return 1; }}
                                         catch (...) {{}} return 0; }}"#
            );
            t.compile(compiler, &format!("{name}.cc {SEPARATE}"), &source);
        }
        t.gcc(
            "main.cc",
            r#"void a_raise(), b_raise(); int a(void()), b(void());
               int main() { printf("%d%d%d", a(a_raise), b(b_raise), b(a_raise)); }"#,
        );
        let unfolded = t.cxx("main.o a.o b.o").run();
        assert_eq!(t.cxx("main.o a.o b.o -Wl,--icf=all").run(), unfolded, "{compiler}");
    });
}

#[test]
fn different_unwind_programs_keep_twins_apart() {
    each_target(|t| {
        let body = |offset| format!(".cfi_startproc; nop; .cfi_def_cfa_offset {offset}; nop; .cfi_endproc");
        let program = fold(t, &[("a", &body(16)), ("b", &body(16)), ("c", &body(32))], "");
        assert!(program.same_address("a", "b") && !program.same_address("a", "c"));
    });
}

#[test]
fn folded_code_has_valid_debug_info() {
    x86_64(|t| {
        t.gcc(
            "main.c -g -ffunction-sections",
            "int a(int x) { return x; }\nint b(int x) { return x; }\nint main() {\nreturn b(0); }",
        );
        let program = t.cc("main.o -Wl,--icf=all");
        assert!(program.same_address("a", "b"));
        program.gdb(&["break a", "run", "backtrace"]).says("(x=0) at main.c:").says("in main () at main.c:4");
        t.sh("llvm-dwarfdump-19 --verify a.out");
    });
}

#[test]
fn split_halves_of_a_got_access_stay_with_their_symbols() {
    aarch64(|t| {
        let halves = |name: &str| {
            function(&format!("get_{name}"), &format!("adrp x0, :got:{name}; b rest_{name}"))
                + &function(&format!("rest_{name}"), &format!("ldr x0, [x0, :got_lo12:{name}]"))
                + &function(name, "nop")
        };
        t.gcc("a.s", &(halves("x") + &halves("y")));
        t.gcc(
            "main.c",
            "void *get_x(), *get_y(), x(), y(); int main() { return get_x() != x || get_y() != y; }",
        );
        let program = t.cc("main.o a.o -Wl,--icf=all");
        program.run();
        assert!(!program.same_address("get_x", "get_y") && !program.same_address("rest_x", "rest_y"));
    });
}

#[test]
fn safe_folding_sees_an_address_that_no_relocation_tells_of() {
    each_target(|t| {
        let ways = t.pick(
            ["1: lea 1b(%rip), %rax", "call 1f; 1: pop %rax"],
            ["adr x0, .", "mov x1, x30; bl 1f; 1: mov x0, x30; mov x30, x1"],
        );
        t.gcc("main.c", r#"void *f(void), *g(void); int main() { printf("%d\n", f() == g()); }"#);
        for way in ways {
            t.gcc("twins.s", &(function("f", way) + &function("g", way)));
            assert_eq!(t.cc("main.o twins.o -Wl,--icf=safe").run(), "0\n", "{way}");
            assert_eq!(t.cc("main.o twins.o -Wl,--icf=all").run(), "1\n", "{way}");
        }
    });
}

#[test]
fn safe_icf_folds_virtual_functions_unless_code_takes_their_addresses() {
    let source = r#"
        struct A { virtual int f(int); virtual int g(int); virtual int h(int); };
        int A::f(int n) { return 7 * n + 1; } int A::g(int n) { return 7 * n + 1; } int A::h(int n) { return 7 * n + 1; }
        extern "C" void _ZN1A1hEi(); void (*volatile taken)() = _ZN1A1hEi;
        int main() { A a, *volatile p = &a; printf("%d %d", p->g(1), &A::f == &A::g); }"#;
    each_target(|t| {
        t.gcc("main.cc -O1 -ffunction-sections -fdata-sections", source);
        let program = t.cxx("main.o -Wl,--icf=safe");
        assert_eq!(program.run(), "8 0");
        assert!(
            program.same_address("_ZN1A1fEi", "_ZN1A1gEi") && !program.same_address("_ZN1A1fEi", "_ZN1A1hEi")
        );
    });
}

/// What a program prints with safe folding, with full folding, and with neither, which must be the same.
#[track_caller]
fn run_folded(t: &Case, arguments: &str) -> String {
    let plain = t.cc(arguments).run();
    for mode in ["safe", "all"] {
        assert_eq!(t.cc(&format!("{arguments} -Wl,--icf={mode}")).run(), plain, "{mode}: {arguments}");
    }
    plain
}

const SUM: &str = r#"
    extern const int first[], last[];
    int main() { const int *volatile p = first; int sum = 0; while (p != last) sum += *p++; printf("%d", sum); }"#;

#[test]
fn a_table_that_a_script_gathers_keeps_its_equal_rows() {
    x86_64(|t| {
        t.gcc("main.c", SUM);
        for compiler in ["gcc", "clang"] {
            t.compile(compiler, &format!("rows.c {SEPARATE}"), "const int row_a = 1, row_b = 1, row_c = 2;");
            for rule in ["KEEP(*(.rodata.row_*))", "*(.rodata.row_?)", "rows.o(.rodata.*)"] {
                let table = format!(".table : {{ first = .; {rule} last = .; }}");
                t.write("script", format!("SECTIONS {{ {table} }} INSERT AFTER .text;"));
                assert_eq!(run_folded(t, "main.o rows.o -Wl,-T,script"), "4");
            }
        }
    });
}

#[test]
fn a_table_of_adjacent_sections_keeps_its_rows_and_their_order() {
    x86_64(|t| {
        t.gcc("main.c", SUM);
        for (name, alignment) in [("first", 64), ("table", 4), ("other", 4), ("last", 4)] {
            let place = format!(r#"__attribute__((section(".rodata.table"), aligned({alignment})))"#);
            t.clang(&format!("{name}.c -O1"), &format!("{place} const int {name} = 1;"));
        }
        t.gcc("wide.c", "__attribute__((aligned(32))) const int wide = 100;");
        assert_eq!(run_folded(t, "main.o first.o table.o other.o last.o wide.o"), "3");
    });
}

#[test]
fn code_that_runs_on_keeps_its_place_and_so_does_what_it_enters() {
    each_target(|t| {
        let set = |value: u32| t.pick(format!("mov ${value}, %eax"), format!("mov w0, {value}"));
        let add = |value: u32| t.pick(format!("add ${value}, %eax"), format!("add w0, w0, {value}"));
        let head = |name: &str, end: &str| function(name, &format!("{}; {end}", set(1))).replace("ret\n", "");
        let jump = t.pick("jmp", "b");
        let code = [
            function("early", &add(2)),
            head("a", ""),
            function("rest_of_a", &add(2)),
            head("b", ""),
            function("rest_of_b", &add(3)),
            // These two name the start of the next section by a label at the end of their own.
            function("c", &format!("{}; {jump} .Lend", set(1))),
            function("before", "nop") + ".Lend:\n",
            function("after", &add(2)),
            function("d", &format!("{}; {jump} end", set(1))),
            function("before_again", "nop; nop") + ".globl end; end:\n",
            function("after_again", &add(3)),
            function("late", "nop"),
        ];
        t.gcc("code.s", &code.concat());
        t.gcc("main.c", r#"int a(), b(), c(), d(); int main() { printf("%d%d%d%d", a(), b(), c(), d()); }"#);
        assert_eq!(run_folded(t, "main.o code.o"), "3434");
    });
}

#[test]
fn what_is_retained_or_described_stays_apart() {
    let marks = [
        r#".pushsection .note.probes, "", %note; .long 0, 8, 1; .quad 1b; .popsection"#,
        r#".pushsection .sites, ""; .quad 1b; .popsection"#,
        r#".pushsection patch_sites, "awR"; .quad 1b; .popsection"#,
        r#".pushsection .sizes, "o", %progbits, 1b; .byte 0; .popsection"#,
    ];
    x86_64(|t| {
        t.gcc("main.c", "void a(), b(), c(), d(); int main() { a(); b(); c(); d(); }");
        let plain = r#"void c() { asm("nop"); } void d() { asm("nop"); }"#;
        let marked = marks.map(|mark| {
            let text = format!("{:?}", format!("1: nop; {}", mark.replace(", 1b;", ", NAME;")));
            ["a", "b"]
                .map(|name| format!("void {name}() {{ asm({}); }}", text.replace("NAME", name)))
                .concat()
        });
        let retained =
            plain.replace("void c", "[[gnu::retain]] void a").replace("void d", "[[gnu::retain]] void b");
        for source in marked.iter().chain([&retained]) {
            for compiler in ["gcc", "clang"] {
                t.compile(compiler, &format!("code.c -std=gnu2x {SEPARATE}"), &format!("{source} {plain}"));
                let program = t.cc("main.o code.o -Wl,--gc-sections,--icf=safe");
                assert!(
                    !program.same_address("a", "b") && program.same_address("c", "d"),
                    "{compiler}: {source}"
                );
            }
        }
    });
}

#[test]
fn assembly_takes_addresses_that_clangs_table_does_not_list() {
    x86_64(|t| {
        let twins = "int f() { return 5; } int g() { return 5; } const int x = 6, y = 6;";
        t.clang(&format!("twins.c {SEPARATE}"), twins);
        t.clang(
            &format!("main.c {SEPARATE}"),
            r#"#define ADDRESS(name) ({ void *p; asm("lea " #name "(%%rip), %0" : "=r"(p)); p; })
               int main() { printf("%d%d", ADDRESS(f) == ADDRESS(g), ADDRESS(x) == ADDRESS(y)); }"#,
        );
        assert_eq!(t.cc("main.o twins.o -Wl,--icf=safe").run(), "00");
    });
}

#[test]
fn clangs_table_lets_private_constants_and_jump_tables_fold() {
    let source = |name: &str| {
        let cases: String = (0..8).map(|case| format!("case {case}: return rand() + {case};")).collect();
        format!(
            "int rand(void); static const int {name}_data[] = {{3, 1, 4, 1, 5}};
             int {name}(int n) {{ switch (n) {{ {cases} }} return {name}_data[n - 8]; }}"
        )
    };
    x86_64(|t| {
        t.clang(&format!("twins.c {SEPARATE} -O2"), &(source("a") + &source("b")));
        t.gcc("main.c", r#"int a(int), b(int); int main() { a(1); b(2); printf("%d", a(10) + b(12)); }"#);
        let program = t.cc("main.o twins.o -Wl,--icf=safe");
        assert!(program.run() == "9" && program.same_address("a", "b"));
    });
}

#[test]
fn a_scripts_rule_for_all_code_still_folds() {
    each_target(|t| {
        t.write("script", "SECTIONS { .text 0x10000 : { *(.text .text.*) } }");
        assert!(fold(t, &[("a", "nop"), ("b", "nop")], "-T script").same_address("a", "b"));
    });
}

#[test]
fn a_bad_symbol_in_a_call_that_is_relaxed_away_is_no_crash() {
    x86_64(|t| {
        t.gcc("a.c -O1 -fPIC", "__thread int v; int _start() { return v; } void __tls_get_addr() {}");
        let object = t.open("a.o");
        let relocations = object.section(".rela.text").bytes;
        let mut bytes = object.bytes;
        let call = memchr::memmem::find(&bytes, &relocations).unwrap() + 24;
        bytes[call + 12..call + 16].fill(0x7f);
        t.write("a.o", bytes);
        t.sh("$HELD a.o --icf=safe");
    });
}

#[test]
fn data_in_code_that_looks_like_a_call_takes_an_address() {
    x86_64(|t| {
        t.gcc(
            "table.s",
            ".text; .globl table; table: .byte 0xe8; .long first - .; .byte 0xe9; .long second - .",
        );
        t.gcc(
            "main.c -O1 -ffunction-sections",
            "int first(int x) { return 9 * x + 5; } int second(int x) { return 9 * x + 5; } int main() {}",
        );
        assert!(!t.cc("main.o table.o -Wl,--icf=safe").same_address("first", "second"));
    });
}
