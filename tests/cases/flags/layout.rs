//! Flags that place sections and shape segments.

use object::elf::*;

use super::{synonyms, undoes};
use crate::common::*;

const PROGRAM: &str = "start.o data.o";

fn program(t: &Case) {
    t.start(&[]);
    t.gcc("data.s", ".section .rodata; .quad 1; .data; .quad 2; .bss; .zero 8");
}

/// The permissions of the segment that holds a section.
#[track_caller]
fn permissions(binary: &Binary, section: &str) -> u32 {
    let address = binary.section(section).address;
    binary.segments(PT_LOAD).iter().find(|load| load.holds(address)).unwrap().flags
}

#[test]
fn bss_and_the_first_segment_start_where_they_are_told() {
    each_target(|t| {
        program(t);
        let program = t.ld("start.o data.o -Ttext-segment=0x700000 -Tbss=0x900000");
        assert_eq!(program.segments(PT_LOAD)[0].address, 0x700000);
        assert_eq!(program.section(".bss").address, 0x900000);
        program.run();
    });
}

#[test]
fn nmagic_and_omagic_do_without_pages() {
    each_target(|t| {
        program(t);
        for flag in ["--nmagic", "--omagic"] {
            let program = t.ld(&format!("{PROGRAM} {flag}"));
            assert!(program.section(".data").address - program.section(".text").address < 0x100);
        }
        assert_eq!(permissions(&t.ld("start.o --omagic"), ".text"), PF_R | PF_W | PF_X);
        synonyms(t, PROGRAM, &["--nmagic", "-n"]);
        synonyms(t, PROGRAM, &["--omagic", "-N"]);
        undoes(t, PROGRAM, "--nmagic", "--no-nmagic");
        undoes(t, PROGRAM, "--omagic", "--no-omagic");
    });
}

#[test]
fn code_and_constants_get_the_permissions_asked_for() {
    each_target(|t| {
        program(t);
        assert_eq!(permissions(&t.ld(PROGRAM), ".rodata"), PF_R);
        assert_eq!(permissions(&t.ld("start.o data.o --no-rosegment"), ".rodata"), PF_R | PF_X);
        undoes(t, PROGRAM, "--no-rosegment", "--rosegment");
        let program = t.ld("start.o data.o --execute-only");
        assert_eq!([permissions(&program, ".text"), permissions(&program, ".rodata")], [PF_X, PF_R]);
    });
}

#[test]
fn every_segment_can_have_pages_of_its_own() {
    each_target(|t| {
        program(t);
        let starts_pages =
            |binary: &Binary| binary.segments(PT_LOAD).iter().all(|load| load.address % load.align == 0);
        assert!(!starts_pages(&t.ld(PROGRAM)));
        let program = t.ld("start.o data.o -z separate-loadable-segments");
        assert!(starts_pages(&program));
        program.run();
        undoes(t, PROGRAM, "-z separate-code", "-z noseparate-code");
    });
}

#[test]
fn a_script_sees_the_common_page_size() {
    each_target(|t| {
        t.start(&[]);
        t.write("script", "page = CONSTANT(COMMONPAGESIZE);");
        assert_eq!(t.ld("start.o script").address("page"), 0x1000);
        let sizes = "-z max-page-size=0x10000 -z common-page-size=0x4000";
        assert_eq!(t.ld(&format!("start.o script {sizes}")).address("page"), 0x4000);
    });
}

#[test]
fn sort_section_orders_what_a_pattern_matches() {
    each_target(|t| {
        t.start(&[]);
        let variable =
            |name, align| format!(".section .data.{name},\"aw\"; .balign {align}; {name}: .byte 1\n");
        t.gcc("a.s", &[variable("b", 2), variable("c", 8), variable("a", 4)].concat());
        t.write("script", "SECTIONS { .text : { *(.text*) } . = ALIGN(0x10000); .data : { *(.data.*) } }");
        let order = |flag: &str| t.ld(&format!("start.o a.o -T script {flag}")).by_address(["a", "b", "c"]);
        assert_eq!(order(""), ["b", "c", "a"]);
        assert_eq!(order("--sort-section=name"), ["a", "b", "c"]);
        assert_eq!(order("--sort-section=alignment"), ["c", "a", "b"]);
    });
}

#[test]
fn defaults_undo_the_passes() {
    each_target(|t| {
        t.start(&["f", "g"]);
        t.gcc("a.s", &[function("hot.unused", "nop"), function("f", ""), function("g", "")].concat());
        undoes(t, "start.o a.o", "--icf=all", "--no-icf");
        undoes(t, "start.o a.o", "-z keep-text-section-prefix", "-z nokeep-text-section-prefix");

        t.write("calls", "_start g 100\n");
        let ordered = "start.o a.o --call-graph-ordering-file=calls";
        assert_eq!(t.ld(ordered).by_address(["f", "g"]), ["g", "f"]);
        assert_eq!(
            t.ld(&format!("{ordered} --no-call-graph-profile-sort")).by_address(["f", "g"]),
            ["f", "g"]
        );

        t.gcc("got.c -fPIC -O2", "int x; int *_start() { return &x; }");
        undoes(t, "got.o", "--no-relax", "--relax");
    });
}

#[test]
fn the_fix_for_erratum_843419_can_be_turned_off() {
    aarch64(|t| {
        let sequence = ".balign 4096; .skip 4088; adrp x0, far; ldr x1, [x1]; ldr x2, [x0, :lo12:far]";
        t.gcc("a.s", &(function("_start", sequence) + ".bss; .balign 8; .skip 0x400000; far: .skip 8"));
        undoes(t, "a.o", "--fix-cortex-a53-843419", "--no-fix-cortex-a53-843419");
    });
}

#[test]
fn constants_whose_addresses_are_taken_fold_only_on_request() {
    each_target(|t| {
        let source = "const int a[] = {1, 2, 3}, b[] = {1, 2, 3};
                      const int *volatile p = a, *volatile q = b;
                      int main() { printf(\"%d\", p == q); }";
        t.gcc("main.c -fdata-sections", source);
        assert_eq!(t.cc("main.o -Wl,--icf=all").run(), "0");
        assert_eq!(t.cc("main.o -Wl,--icf=all,--ignore-data-address-equality").run(), "1");
    });
}
