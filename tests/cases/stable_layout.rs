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
