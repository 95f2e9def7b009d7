//! What an output claims of its protections: GNU properties, and AArch64's build attributes, GCS and PAuth.

use crate::common::*;

const FEATURES: u32 = 0xc000_0000;
const PAUTH: u32 = 0xc000_0001;
const BTI_PAC_GCS: &str = "0, 1, 1, 1, 2, 1";

/// Assembly for a note with one property, whose data is `size` bytes.
fn note(property: u32, size: usize, data: &str) -> String {
    let length = 8 + size.next_multiple_of(8);
    format!(
        r#".section .note.gnu.property, "a"; .balign 8; .long 4, {length}, 5; .asciz "GNU"
           .long {property}, {size}; {data}; .balign 8
        "#
    )
}

fn features(bits: u32) -> String {
    note(FEATURES, 4, &format!(".long {bits}"))
}

fn pauth(platform: u32, version: u32) -> String {
    note(PAUTH, 16, &format!(".quad {platform}, {version}"))
}

fn attributes(vendor: &str, is_optional: u8, pairs: &str) -> String {
    format!(
        r#".section .ARM.attributes, "", %0x70000003; .byte 'A'
           1: .4byte 2f - 1b; .asciz "{vendor}"; .byte {is_optional}, 0, {pairs}; 2:
        "#
    )
}

/// The contents of the output's note, if it has one.
fn claims(t: &Case, command: &str) -> Vec<u8> {
    t.sh(command);
    let output = t.open("a.out");
    if output.has_section(".note.gnu.property") {
        output.section(".note.gnu.property").bytes
    } else {
        Vec::new()
    }
}

#[test]
fn outputs_claim_what_llds_do_also_through_a_partial_link() {
    aarch64(|t| {
        let objects = [
            ("note", features(7)),
            ("bti", features(1)),
            ("all", attributes("aeabi_feature_and_bits", 1, BTI_PAC_GCS)),
            ("gcs", attributes("aeabi_feature_and_bits", 1, "0, 0, 2, 1")),
            ("signed", pauth(42, 1)),
            ("schema", attributes("aeabi_pauthabi", 0, "1, 42, 2, 1")),
            ("invalid", attributes("aeabi_pauthabi", 0, "1, 0, 2, 1")),
            ("plain", String::new()),
        ];
        for (name, source) in objects {
            t.clang(&format!("{name}.s"), &source);
        }
        // The checker's strip and objcopy do not know PAuth's property, so those links go without it.
        for (linker, inputs) in [
            ("$LD", "note.o all.o"),
            ("$LD", "all.o gcs.o"),
            ("$LD", "all.o plain.o"),
            ("$LD", "note.o -z gcs=never"),
            ("$LD", "bti.o -z gcs=always"),
            ("$HELD", "signed.o schema.o plain.o"),
            ("$HELD", "invalid.o"),
        ] {
            let expected = claims(t, &format!("ld.lld -shared {inputs}"));
            assert_eq!(claims(t, &format!("{linker} -shared {inputs}")), expected, "{inputs}");
            let in_two_steps = format!("{linker} -r {inputs} -o part.o; {linker} -shared part.o");
            assert_eq!(claims(t, &in_two_steps), expected, "-r {inputs}");
        }
    });
}

#[test]
fn two_pauth_abis_are_refused_and_so_are_signed_pointers() {
    aarch64(|t| {
        t.clang("one.s", &pauth(42, 1));
        t.clang("two.s", &attributes("aeabi_pauthabi", 0, "1, 42, 2, 2"));
        t.clang("both.s", &(pauth(42, 1) + &attributes("aeabi_pauthabi", 0, "1, 42, 2, 2")));
        t.clang("plain.s", "");
        for kind in ["-shared", "-r"] {
            t.ld_fails(&format!("{kind} one.o two.o")).says("two.o: incompatible PAuth ABIs").says("one.o");
        }
        t.ld_fails("-shared both.o").says("both.o: incompatible PAuth ABIs");
        t.ld_fails("-shared one.o plain.o -z pauth-report=error").says("plain.o: it names no PAuth ABI");
        t.clang("pointer.s", ".data; .quad f@AUTH(ia, 0)");
        t.ld_fails("-shared pointer.o").says("R_AARCH64_AUTH_ABS64");
    });
}

#[test]
fn what_lacks_a_protection_is_reported_as_asked() {
    aarch64(|t| {
        t.clang("marked.s", &features(7));
        t.clang("plain.s", "");
        t.ld("-shared plain.o -o plain.so");
        t.ld("-shared marked.o -o marked.so");
        let messages = |arguments: &str| t.ld(&format!("-shared marked.o {arguments}")).messages;
        messages("plain.o -z gcs=always").says("plain.o: it lacks").says("GCS").omits("marked.o");
        messages("plain.o -z force-bti").says("plain.o: it lacks").says("BTI");
        messages("plain.so marked.so -z gcs-report=error").says("plain.so").omits("marked.so");
        assert_eq!(messages("plain.o -z gcs=always -z gcs-report=none"), "");
        assert_eq!(messages("plain.so -z gcs=never -z gcs-report-dynamic=error"), "");
        t.ld_fails("-shared marked.o plain.o -z gcs-report=error -z bti-report=none").says("plain.o");
        t.ld_fails("-shared marked.o plain.so -z gcs-report-dynamic=error").says("plain.so");

        t.clang("future.s", &attributes("aeabi_future", 0, "1, 1"));
        messages("future.o").says("future.o: it requires the unknown build attributes aeabi_future");
        t.clang("short.s", r#".section .ARM.attributes, "", %0x70000003; .byte 'A', 99"#);
        messages("short.o").says("short.o: its build attributes cannot be read");
    });
}

#[test]
fn the_largest_stack_and_a_ban_on_copies_reach_the_output() {
    x86_64(|t| {
        t.gcc("a.s", &note(1, 8, ".quad 0x9000"));
        t.gcc("b.s", &(note(1, 8, ".quad 0x2000") + &note(2, 0, "")));
        t.ld("-shared a.o b.o").readelf("--notes").says("stack size: 0x9000").says("no copy on protected");
    });
}
