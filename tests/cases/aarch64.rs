//! What only AArch64 has.

use crate::common::*;

#[test]
fn thunks_carry_calls_across_more_than_256_mib() {
    aarch64(|t| {
        t.gcc(
            "gap.s",
            &(0..3)
                .map(|i| function(&format!("gap{i}"), ".skip 44 << 20"))
                .collect::<String>()
                .replace(".globl", ".local"),
        );
        t.gcc(
            "main.c -O2",
            r#"void far(); void near() { puts("near"); } int main() { far(); puts("back"); }"#,
        );
        t.gcc("far.c -O2", r#"void near(); void far() { puts("far"); near(); }"#);
        let program = t.cc("main.o gap.o gap.o far.o -Wl,--build-id=none");
        assert!(program.address("far").abs_diff(program.address("near")) > 256 << 20);
        assert_eq!(program.run(), "far\nnear\nback\n");
    });
}

#[test]
fn thunks_reach_sections_that_are_far_apart() {
    aarch64(|t| {
        t.start(&["far"]);
        t.gcc(
            "far.s",
            &(r#".section .far,"ax"; .globl far; far: b near; "#.to_owned() + &function("near", "")),
        );
        t.ld("start.o far.o --section-start=.far=0x40000000").run();
    });
}

#[test]
fn a_call_to_an_absent_weak_function_does_nothing() {
    aarch64(|t| {
        t.gcc("main.c", "__attribute__((weak)) void absent(); int main() { absent(); }");
        t.cc("main.o -static").run();
    });
}

#[test]
fn address_pairs_relax() {
    aarch64(|t| {
        let getters = function("direct", "adrp x0, x; add x0, x0, :lo12:x")
            + &function("loaded", "adrp x0, :got:x; ldr x0, [x0, :got_lo12:x]");
        t.gcc("a.s", &getters);
        t.gcc(
            "main.c",
            "int x, *direct(), *loaded(); int main() { return direct() != &x || loaded() != &x; }",
        );
        let program = t.cc("main.o a.o");
        program.run();
        program.disassemble("direct").omits("adrp");
        program.disassemble("loaded").omits("ldr");
        t.cc("main.o a.o -Wl,--no-relax").disassemble("loaded").says("ldr");
    });
}

#[test]
fn plts_follow_branch_protection() {
    aarch64(|t| {
        t.gcc("a.c -fPIC -mbranch-protection=standard", r#"void a() { puts("a"); }"#);
        t.gcc("main.c", "void a(); int main() { a(); }");
        t.ld("-shared a.o main.o").readelf("--notes --dynamic").omits("BTI");
        t.ld("-shared a.o -z pac-plt").readelf("--dynamic").says("AARCH64_PAC_PLT");
        t.tool("objdump -d -j .plt a.out").says("autia1716");
        t.ld("-shared a.o -o lib.so").readelf("--notes --dynamic").says("BTI, PAC").says("AARCH64_BTI_PLT");
        t.tool("objdump -d -j .plt lib.so").says("bti");
        assert_eq!(t.cc("main.o lib.so").run(), "a\n");
    });
}

#[test]
fn variant_calling_conventions_are_flagged() {
    aarch64(|t| {
        t.gcc("a.s", &function("f", ".variant_pcs vector; bl vector"));
        let library = t.ld("-shared a.o");
        library.readelf("--dynamic").says("AARCH64_VARIANT_PCS");
        library.readelf("--dyn-syms").says("VARIANT_PCS");
    });
}

#[test]
fn the_cortex_a53_sequence_is_broken_up_in_code_but_not_in_data() {
    aarch64(|t| {
        let sequence = "adrp x0, value; ldr x1, [sp]; ldr x0, [x0, :lo12:value]";
        let look_alike = [0x9000_0000_u32, 0xf940_03e1, 0xf940_0000];
        let words = look_alike.map(|word| word.to_string()).join(",");
        t.gcc(
            "a.s",
            &format!(
                ".text; .balign 4096; .skip 4088; .globl get; .type get,@function; get: {sequence}; ret
                 .balign 4096; .skip 4088; pool: .word {words}; ret
                 .data; .balign 8; value: .quad 42"
            ),
        );
        t.gcc("main.c", "long get(); int main() { return get() != 42; }");
        let program = t.cc("main.o a.o -Wl,--fix-cortex-a53-843419");
        program.run();
        let text = program.section(".text");
        let words_at = |symbol| {
            let (words, _) = text.bytes[(program.address(symbol) - text.address) as usize..].as_chunks();
            [0, 1, 2].map(|i| u32::from_le_bytes(words[i]))
        };
        let [first, _, third] = words_at("get");
        let (is_adrp, is_branch) = (first & 0x9f00_0000 == 0x9000_0000, third >> 26 == 0b101);
        assert!(!is_adrp || is_branch);
        assert_eq!(words_at("pool"), look_alike);
    });
}

#[test]
fn mapping_symbols_tell_code_from_data() {
    aarch64(|t| {
        t.gcc("a.s", &function("_start", "nop; .word 0xd503201f"));
        t.ld("a.o").disassemble("_start").says("nop").says(".word\t0xd503201f");
    });
}
