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

#[test]
fn an_unused_provide_does_not_keep_an_empty_section() {
    x86_64(|t| {
        bytes_in(t, "a", &[(".a", 'a')]);
        let script =
            "SECTIONS { .a 0x1000 : { *(.a) } .none 0x8000 : { PROVIDE(idle = .); *(.none) } after = .; }";
        assert_eq!(link(t, script, "-e 0 a.o").address("after"), 0x1001);
    });
}

#[test]
fn a_static_pie_runs_with_sections_at_given_addresses() {
    x86_64(|t| {
        t.gcc("main.c", r#"int main() { puts("ran"); }"#);
        for flag in ["-Ttext=0x600000", "-Tdata=0x600000"] {
            assert_eq!(t.cc(&format!("-static-pie main.o -Wl,{flag}")).run(), "ran\n");
        }
    });
}

#[test]
fn a_partial_script_adds_to_the_layout_unless_it_is_named_by_t() {
    x86_64(|t| {
        t.gcc("main.c", r#"__attribute__((section(".list"))) char text[] = "listed"; extern char list[]; int main() { puts(list); }"#);
        t.write("list.ld", "SECTIONS { .list : { list = .; KEEP(*(.list)) } }");
        assert_eq!(t.cc("main.o list.ld").run(), "listed\n");
        t.cc_fails("main.o -T list.ld").says("no room for the program headers");
    });
}

#[test]
fn a_script_can_insert_beside_a_usual_section_that_is_empty() {
    x86_64(|t| {
        t.start(&[]);
        bytes_in(t, "a", &[(".list", 'l')]);
        for place in ["AFTER .data.rel.ro", "BEFORE .bss", "AFTER .tdata"] {
            let script = format!("SECTIONS {{ .list : {{ *(.list) }} }} INSERT {place};");
            link(t, &script, "start.o a.o").run();
        }
        refuse(t, "SECTIONS { .list : { *(.list) } } INSERT AFTER .lost;", "start.o a.o").says(".lost");
    });
}

#[test]
fn dynamic_relocations_go_where_a_script_for_gnu_ld_expects_them() {
    x86_64(|t| {
        t.gcc("a.s", ".data; here: .quad here");
        let script = "SECTIONS { . = 4K; .rela : { *(.rela.data*) } . = ALIGN(4K); .data : { *(.data) } }";
        assert_eq!(link(t, script, "-shared a.o").section(".rela").size, 24);
    });
}

#[test]
fn a_section_that_is_not_loaded_keeps_its_address() {
    x86_64(|t| {
        t.gcc("a.s", r#".data; .quad message; .section .log,"a"; .byte 1; message: .string "text""#);
        let script = "SECTIONS { .data 4K : { *(.data) } .log 0x70000000 (INFO) : { *(.log) } }";
        let program = link(t, script, "-e 0 a.o");
        assert_eq!(program.section(".data").bytes, 0x70000001_u64.to_le_bytes());
        assert_eq!(program.section(".log").bytes, b"\x01text\0");

        let script = "MEMORY { ram : o = 0x8000, l = 4K }
            SECTIONS { .data : { *(.data) } > ram  .heap (COPY) : { heap = .; *(.log) } > ram }";
        assert_eq!(link(t, script, "-e 0 a.o").address("heap"), 0x8008);
    });
}
