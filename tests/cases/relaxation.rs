//! Code is rewritten only where its addresses and all its instructions allow that.

use crate::common::*;

#[test]
fn only_the_symbol_that_is_out_of_reach_keeps_its_got_slot() {
    x86_64(|t| {
        t.gcc("main.c -O1 -fPIC", r#"extern int near, far; int main() { printf("%d %d\n", near, far); }"#);
        t.gcc("data.c", r#"int near = 1; __attribute__((section("far_away"))) int far = 2;"#);
        t.write("far.ld", "SECTIONS { far_away 0x200000000 : { *(far_away) } } INSERT AFTER .bss;");
        for flags in ["-no-pie -T far.ld", "-pie -T far.ld"] {
            let program = t.cc(&format!("main.o data.o {flags}"));
            assert_eq!(program.run(), "1 2\n");
            program.disassemble("main").says("<near>").omits("<far>");
        }
    });
}

#[test]
fn an_instruction_that_only_ends_like_a_load_is_left_alone() {
    x86_64(|t| {
        // An opcode after an escape, a REX relocation without REX, and an operand that is not relative to %rip.
        for bytes in ["0x0f, 0x38, 0x8b, 0x05", "0x90, 0x90, 0x8b, 0x05", "0x90, 0x48, 0x8b, 0x80"] {
            let source = format!(
                ".globl _start, v; _start: .byte {bytes}; .reloc ., R_X86_64_REX_GOTPCRELX, v - 4; .long 0; .data; v:"
            );
            t.gcc("a.s", &source);
            assert_eq!(t.ld("a.o").section(".text").bytes[2], 0x8b, "{bytes}");
        }
    });
}

#[test]
fn a_general_dynamic_access_of_an_unknown_shape_keeps_its_call() {
    x86_64(|t| {
        t.gcc(
            "get.s",
            &function("get", "push %rax; lea v@tlsgd(%rip), %rdi; nop; call __tls_get_addr@PLT; pop %rcx"),
        );
        t.gcc("main.c", r#"__thread int v = 7; int *get(void); int main() { printf("%d\n", *get()); }"#);
        assert_eq!(t.cc("main.o get.o").run(), "7\n");
    });
}

#[test]
fn a_load_from_the_got_stays_if_another_section_branches_into_it() {
    aarch64(|t| {
        let body = "cbnz x0, away\nadrp x1, :got:v\nmiddle: ldr x1, [x1, :got_lo12:v]\nldr x0, [x1]";
        let rest = ".section .text.other,\"ax\"\naway: adrp x1, :got:v\nb middle\n.data\n.space 2 << 20\n.globl v\nv: .quad 5";
        t.gcc("get.s", &(function("get", body) + rest));
        t.gcc("main.c", r#"long get(long); int main() { printf("%ld %ld\n", get(0), get(1)); }"#);
        assert_eq!(t.cc("main.o get.o").run(), "5 5\n");
    });
}

#[test]
fn an_initial_exec_load_into_another_register_stays() {
    aarch64(|t| {
        let body = "mov x2, -1; adrp x1, :gottprel:v; ldr x2, [x1, :gottprel_lo12:v]; mrs x0, tpidr_el0; ldr w0, [x0, x2]";
        t.gcc("get.s", &function("get", body));
        t.gcc("main.c", r#"__thread int v = 9; int get(void); int main() { printf("%d\n", get()); }"#);
        assert_eq!(t.cc("main.o get.o").run(), "9\n");
    });
}

#[test]
fn a_signed_group_leaves_a_movk_a_movk() {
    aarch64(|t| {
        t.gcc("a.s", ".globl _start; _start: .reloc ., R_AARCH64_MOVW_PREL_G3, v; movk x0, 0, lsl 48; .section .rodata; v:");
        let expected = t.lld().ld("a.o").section(".text").bytes;
        let program = t.ld("a.o");
        program.disassemble("_start").says("movk");
        assert_eq!(program.section(".text").bytes, expected);
    });
}

#[test]
fn an_undefined_weak_symbol_is_no_distance_away() {
    aarch64(|t| {
        t.gcc("a.s", ".weak w; .globl _start; _start: adr x0, w; adrp x1, w; ldr x2, w; .data; .word w - .");
        let program = t.ld("a.o -Ttext=0xffff000000080000");
        let words = [0x1000_0000_u32, 0x9000_0001, 0x5800_0002].map(u32::to_le_bytes);
        assert_eq!(program.section(".text").bytes, words.as_flattened());
        assert_eq!(program.section(".data").bytes, [0; 4]);
    });
}

#[test]
fn erratum_835769_moves_a_multiply_accumulate_away_from_a_load() {
    aarch64(|t| {
        t.gcc("f.s", &function("f", "ldr x3, [x0]\nmadd x0, x1, x2, x1\nldr x4, [sp]\nmul x0, x0, x3"));
        t.gcc(
            "main.c",
            r#"long f(long *, long, long); int main() { long v = 2; printf("%ld\n", f(&v, 3, 4)); }"#,
        );
        let program = t.cc("main.o f.o -Wl,--fix-cortex-a53-835769");
        program.disassemble("f").omits("madd").says("mul");
        assert_eq!(program.run(), "30\n");
        t.cc("main.o f.o -Wl,--fix-cortex-a53-835769,--no-fix-cortex-a53-835769")
            .disassemble("f")
            .says("madd");
    });
}

#[test]
fn o2_relaxes_loads_that_the_assembler_has_not_marked() {
    x86_64(|t| {
        t.gcc("other.c", "int value = 40; int two(void) { return 2; }");
        let main = r#"extern int value; int two(void); int main() { printf("%d", value + two()); }"#;
        t.gcc("main.c -O2 -fPIC -fno-plt -Wa,-mrelax-relocations=no", main);
        let [plain, relaxed] = ["-O1", "-O2"].map(|level| t.cc(&format!("main.o other.o -Wl,{level}")));
        assert_eq!(relaxed.run(), "42");
        relaxed.disassemble("main").says("<two>").says("<value>");
        assert_eq!(plain.section(".got").size - relaxed.section(".got").size, 16);
        t.cc("main.o other.o -Wl,-O2,--emit-relocs").run();
    });
}
