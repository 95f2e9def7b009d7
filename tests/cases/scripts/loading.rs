//! Load addresses, fills, cross references, and values that the loader must not move.

use object::elf::*;

use super::{bytes_in, link, refuse};
use crate::common::*;

#[test]
fn a_section_with_an_address_keeps_the_distance_to_its_load_address() {
    x86_64(|t| {
        bytes_in(t, "a", &[(".a", 'a'), (".b", 'b'), (".low", 'l')]);
        let script = "SECTIONS { .a 0x900000 : AT(0x1000) { *(.a) } .b ALIGN(256) : { *(.b) } .low 0x8000 : { *(.low) }
                                 b = LOADADDR(.b); low = LOADADDR(.low); }";
        let program = link(t, script, "-e 0 a.o");
        assert_eq!(["b", "low"].map(|name| program.address(name)), [0x1100, 0x8000]);
    });
}

#[test]
fn align_with_input_keeps_one_distance_for_all_that_is_copied() {
    x86_64(|t| {
        t.gcc("a.s", r#".text; .byte 1, 2, 3; .data; .byte 4; .section .more,"aw"; .balign 64; .byte 5"#);
        let script = "MEMORY { rom (rx) : o = 0x1000, l = 4K  ram (w) : o = 0x8000, l = 4K }
            SECTIONS { .text : { *(.text) } > rom  .data : ALIGN_WITH_INPUT { *(.data) } > ram AT> rom
                       .more : ALIGN_WITH_INPUT { *(.more) } > ram AT> rom  more = LOADADDR(.more); }";
        for t in [t, &t.gnu_ld()] {
            assert_eq!(link(t, script, "-e 0 a.o").address("more"), 0x1043);
        }
    });
}

#[test]
fn writable_orphans_go_with_the_variables() {
    x86_64(|t| {
        t.start(&[]);
        bytes_in(t, "a", &[(".data", 'd'), (".data.rel.ro", 'r')]);
        let memory = "MEMORY { rom : o = 0x1000, l = 4K  ram : o = 0x8000, l = 4K }";
        let script =
            format!("{memory} SECTIONS {{ .text : {{ *(.text*) }} > rom  .data : {{ *(.data) }} > ram }}");
        assert_eq!(link(t, &script, "start.o a.o").section(".data.rel.ro").address, 0x8001);
        refuse(t, &script.replace("> ram", ""), "start.o a.o").says(".data names no memory region");
    });
}

#[test]
fn a_fill_gives_zeros_no_bytes() {
    x86_64(|t| {
        t.gcc("a.s", ".bss; .skip 1 << 20");
        for section in [".bss : { *(.bss) } =0xff", ".bss : { FILL(0xff); . += 8; *(.bss) }"] {
            let program = link(t, &format!("SECTIONS {{ . = 1M; {section} }}"), "-e 0 a.o");
            assert_eq!(program.section(".bss").kind, SHT_NOBITS);
        }
    });
}

#[test]
fn cross_references_are_refused_where_the_script_forbids_them() {
    each_target(|t| {
        t.gcc("a.s", r#".section .a,"a"; .quad in_b; .section .b,"a"; .globl in_b; in_b: .quad 0; .section .c,"a"; .quad 0"#);
        let layout = "SECTIONS { . = 1M; .a : { *(.a) } .b : { *(.b) } .c : { *(.c) } }";
        for rule in ["NOCROSSREFS(.a .c)", "NOCROSSREFS_TO(.a .b)"] {
            link(t, &format!("{rule} {layout}"), "-e 0 a.o");
        }
        for script in [
            &format!("NOCROSSREFS(.c .b .a) {layout}"),
            &format!("NOCROSSREFS_TO(.b .a) {layout}"),
            "SECTIONS { OVERLAY 1M : NOCROSSREFS AT(2M) { .a { *(.a) } .b { *(.b) } } }",
        ] {
            refuse(t, script, "-e 0 a.o").says("from .a to in_b in .b").says("a.o");
        }
    });
}

#[test]
fn a_condition_chooses_between_a_number_and_an_address() {
    x86_64(|t| {
        t.gcc(
            "main.c -fPIC",
            r#"extern char chosen[]; char place, *volatile pointer = chosen;
               int main() { pointer == &place ? printf("place") : printf("%p", pointer); }"#,
        );
        for (assignments, printed) in [
            ("chosen = DEFINED(absent) ? absent : 64;", "0x40"),
            ("chosen = DEFINED(place) ? place : 64;", "place"),
            ("chosen = DEFINED(chosen) ? chosen : 64;", "0x40"),
            ("flag = 0; chosen = flag && DEFINED(place) ? place : 64;", "0x40"),
            ("chosen = SIZEOF(.text) ? place : 64;", "place"),
        ] {
            t.write("more.ld", assignments);
            assert_eq!(t.cc("-pie main.o more.ld").run(), printed, "{assignments}");
        }
        t.write("more.ld", "chosen = SIZEOF(.text) ? 64 : place;");
        t.cc_fails("-pie main.o more.ld").says("whether chosen is a number or an address");
    });
}

#[test]
fn a_moving_program_keeps_an_alignment_above_the_page_size() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("a.s", ".section .rodata; .balign 1 << 17; .byte 1");
        let script = "SECTIONS { . = SIZEOF_HEADERS; .rodata : { *(.rodata) } .text : { *(.text*) } . = ALIGN(4K); .data : { *(.dynamic) } }";
        let first = &link(t, script, "-pie --no-dynamic-linker start.o a.o").segments(PT_LOAD)[0];
        assert_eq!(first.address % (1 << 17), 0);
    });
}
