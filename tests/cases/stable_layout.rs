//! `--stable-layout`: an edit moves little, and nothing minds the slack.

use crate::common::*;

const STABLE: &str = "-Wl,--stable-layout";
const UNIT_COUNT: usize = 40;

/// Code, constants, strings, data, unwind records and an import.
fn compile_unit(t: &Case, unit: usize, extra: &str) {
    let source = format!(
        r#".file "unit{unit}.s"
           .text; .globl f{unit}; .type f{unit}, %function
           f{unit}: .cfi_startproc; {}; .fill {}, 4, 0; {extra}; .cfi_endproc; .size f{unit}, . - f{unit}
           .section .rodata; .globl r{unit}; r{unit}: .fill 2000, 1, {unit}
           .data; .globl d{unit}; d{unit}: .quad f{unit}, puts, text; .fill 1000, 1, 1
           .section .rodata.str1.1, "aMS", %progbits, 1; text: .string "unit {unit}"
           .bss; .globl b{unit}; b{unit}: .zero 900"#,
        t.pick("jmp getpid@PLT", "b getpid"),
        1500 + 37 * unit,
    );
    t.gcc(&format!("unit{unit}.s"), &source);
}

fn addresses(program: &Binary) -> Vec<u64> {
    (0..UNIT_COUNT)
        .flat_map(|unit| ["f", "r", "d", "b"].map(|kind| program.address(&format!("{kind}{unit}"))))
        .collect()
}

#[test]
fn an_edit_moves_few_symbols_where_without_the_flag_it_moves_most() {
    each_target(|t| {
        t.gcc("main.c", "int f3(void); int main() { return f3() <= 0; }");
        for unit in 0..UNIT_COUNT {
            compile_unit(t, unit, "");
        }
        let units: String = (0..UNIT_COUNT).map(|unit| format!(" unit{unit}.o")).collect();
        let link = |flags: &str| t.cc(&format!("main.o{units} {flags}"));
        let [plain, stable] = ["", STABLE].map(link);
        stable.run();
        assert!(link(&format!("{STABLE},--no-stable-layout")).bytes == plain.bytes);

        compile_unit(t, 1, ".fill 8, 4, 0");
        let moved = |old: &Binary, flags| {
            addresses(old).iter().zip(addresses(&link(flags))).filter(|&(&a, b)| a != b).count()
        };
        assert!(moved(&plain, "") > UNIT_COUNT / 2);
        assert!(moved(&stable, STABLE) < UNIT_COUNT / 4);

        t.write("old", &plain.bytes);
        link("");
        t.held("diff old a.out")
            .stdout
            .says("the change in f1 moved the most")
            .says("new to a cache that has A: 1 of B's 1 chunk");
    });
}

const THROWER: &str = r#"
    #include <stdexcept>
    static struct Early { Early() { printf("early "); } } early;
    __attribute__((section("table"), used)) static int entry = 1;
    thread_local int depth = 3;
    __attribute__((noinline)) void fail(int code) {
        throw std::runtime_error(code + depth == 10 ? "caught" : "wrong"); }"#;
const CATCHER: &str = r#"
    #include <exception>
    __attribute__((section("table"), used)) static int entry = 2;
    extern int __start_table[], __stop_table[];
    void fail(int);
    int main() { try { fail(7); } catch (std::exception &e) { printf("%s %d", e.what(), int(__stop_table - __start_table)); } }"#;

#[test]
fn programs_of_every_kind_unwind_and_keep_their_tables_whole() {
    each_target(|t| {
        t.gcc("thrower.cc -g -O1 -fPIC -ffunction-sections", THROWER);
        t.clang("catcher.cc -g -O1 -fPIC -ffunction-sections", CATCHER);
        for flags in [
            "",
            "-no-pie",
            "-static",
            "-Wl,--gc-sections,--icf=all,-z,now,-z,pack-relative-relocs",
            "-Wl,--gdb-index,-O2",
        ] {
            assert_eq!(
                t.cxx(&format!("catcher.o thrower.o {STABLE} {flags}")).run(),
                "early caught 2",
                "{flags}"
            );
        }
        t.cxx(&format!("-shared thrower.o {STABLE} -o lib.so"));
        assert_eq!(t.cxx(&format!("catcher.o lib.so {STABLE}")).run(), "early caught 1");
        t.cc_fails(&format!("-r thrower.o {STABLE}")).says("-r and --stable-layout");
    });
}

#[test]
fn debuggers_read_past_the_slack() {
    x86_64(|t| {
        for (compiler, version) in [("gcc", 4), ("gcc", 5), ("clang", 4), ("clang", 5)] {
            let flags = format!("-gdwarf-{version} -O1 -ffunction-sections");
            t.compile(compiler, &format!("thrower.cc {flags}"), THROWER);
            t.compile(compiler, &format!("catcher.cc {flags}"), CATCHER);
            let program = t.cxx(&format!("catcher.o thrower.o {STABLE}"));
            program
                .gdb(&["break fail", "run", "backtrace"])
                .says("fail (code=")
                .says("thrower.cc:")
                .says("catcher.cc:6");
            t.sh("addr2line -e a.out $(nm a.out | awk '/ T _Z4faili/ { print $1 }')").says("thrower.cc:6");
            t.sh("llvm-dwarfdump-19 --verify --debug-line --debug-str-offsets a.out").says("No errors");
            t.sh("lldb-19 --batch -o 'breakpoint set -n fail' a.out 2>&1").says("thrower.cc:").omits("error");
        }
    });
}

#[test]
fn an_order_that_is_asked_for_wins() {
    x86_64(|t| {
        t.gcc("main.c -ffunction-sections", "void a() {} void b() {} int main() {}");
        t.gcc("other.c -ffunction-sections", "void c() {} void d() {} char large[1 << 20] = {1};");
        t.write("order", "d\na\nc\n");
        let program = t.cc(&format!("main.o other.o {STABLE},--symbol-ordering-file=order"));
        assert_eq!(program.by_address(["a", "b", "c", "d"]), ["d", "a", "c", "b"]);
        assert!(program.address("c") - program.address("d") < 32);

        t.write(
            "script",
            "SECTIONS { .text 0x500000 : { other.o(.text.*) *(.text .text.*) } } INSERT AFTER .bss;",
        );
        let program = t.cc(&format!("-no-pie main.o other.o {STABLE},-T,script"));
        assert_eq!((program.address("c"), program.by_address(["a", "d"])), (0x500000, vec!["d", "a"]));
        program.run();
    });
}

/// What the readers of DWARF say beyond the dumps, without its numbers.
fn complaints(t: &Case, program: &str) -> String {
    t.sh(&format!(
        r#"(readelf -w {program} 2>&1 >/dev/null
            eu-readelf -w {program} 2>&1 | grep -iE 'eu-readelf|invalid|garbage|unknown' || true
            llvm-dwarfdump-19 --debug-{{line,addr,str-offsets,ranges,rnglists,abbrev}} {program} 2>&1 >/dev/null
           ) | sed -E 's/(0x)?\b[0-9a-f]+\b//g; s/0x[0-9a-f]+//g; s/ +/ /g' | sort -u"#
    ))
}

#[test]
fn binutils_and_elfutils_find_no_fault_with_the_slack() {
    let unit = |n: usize| {
        format!(
            "static int step(int x) {{ if (x > {n}) printf(\"%d\", x); return x * 3; }}
             int f{n}(int x) {{ int sum = 0; for (int i = 0; i < x; i++) sum += step(i); return sum; }}
             int g{n}(int x) {{ return step(x) + 1; }}"
        )
    };
    x86_64(|t| {
        t.gcc("main.c", "const char large[1 << 22] = {1}; int main() {}");
        for (compiler, version) in [("gcc", 4), ("gcc", 5), ("clang", 4), ("clang", 5)] {
            for n in 0..3 {
                t.compile(compiler, &format!("{n}.c -O2 -gdwarf-{version} -ffunction-sections"), &unit(n));
            }
            let plain = t.cc("main.o 0.o 1.o 2.o -o plain");
            let stable = t.cc(&format!("main.o 0.o 1.o 2.o -o stable {STABLE}"));
            let ranges = if version == 4 { ".debug_ranges" } else { ".debug_rnglists" };
            assert!(stable.section(ranges).size > plain.section(ranges).size);
            assert_eq!(complaints(t, "stable"), complaints(t, "plain"), "{compiler} {version}");
            let found = |program: &Binary| {
                t.sh(&format!("addr2line -fie {} {:x}", program.name, program.address("g1")))
            };
            assert_eq!(found(&stable), found(&plain));
        }
    });
}

#[test]
fn sections_that_may_rely_on_their_neighbours_keep_them() {
    let place = r#"__attribute__((section(".data.table")))"#;
    let named = |section: &str, row: &str| format!(r#"__attribute__((section("{section}"))) int {row};"#);
    let tables = [
        ("c", [named(".rows.a", "first = 1"), named(".rows.b", "inner = 2"), named(".rows.z", "last = 9")]),
        (
            "c",
            [
                format!("{place} int first = 1;"),
                format!("{place} int table = 2;"),
                format!("{place} int last = 9;"),
            ],
        ),
        (
            "s",
            [".globl first; first: .long 1", ".long 2", ".globl last; last:"]
                .map(|row| format!(".data; {row}")),
        ),
        (
            "c",
            [
                r#"asm(".data; .globl first; first:");"#,
                "int one = 1, two = 2;",
                r#"asm(".data; .globl last; last:");"#,
            ]
            .map(String::from),
        ),
    ];
    each_target(|t| {
        t.gcc("head.s", &format!(".text; .globl three; three: {}", t.pick("mov $1, %eax", "mov w0, 1")));
        t.gcc("rest.s", t.pick(".text; add $2, %eax; ret", ".text; add w0, w0, 2; ret"));
        t.gcc(
            "main.c",
            r#"const char large[1 << 20] = {1}; extern int first[], last[], three(void);
               int main() { int *volatile p = first; printf("%d %d", (int)(last - p), three()); }"#,
        );
        for (language, rows) in &tables {
            for (n, row) in rows.iter().enumerate() {
                t.gcc(&format!("{n}.{language}"), row);
            }
            assert_eq!(t.cc(&format!("main.o head.o rest.o 0.o 1.o 2.o {STABLE}")).run(), "2 3", "{rows:?}");
        }
    });
}

#[test]
fn a_function_has_one_slot_for_a_hook_to_find() {
    each_target(|t| {
        t.gcc("main.c", r#"char bulk[1 << 20] = {1}; int main() { puts("a"); fflush(0); return printf("%s", bulk) < 0; }"#);
        for binding in ["lazy", "now"] {
            let program = t.cc(&format!("main.o {STABLE} -Wl,-z,{binding}"));
            let relocations = program.readelf("-r");
            for name in ["puts@", "fflush@", "printf@"] {
                assert_eq!(relocations.matches(name).count(), 1, "{relocations}");
            }
            program.run();
        }
    });
}
