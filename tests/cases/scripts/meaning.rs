//! Corners of the language, where GNU ld says what they mean.

use super::{bytes_in, link};
use crate::common::*;

#[test]
fn a_bare_fill_pattern_has_its_own_length() {
    each_target(|t| {
        bytes_in(t, "a", &[(".a", 'a')]);
        let script = "SECTIONS { .out 0x1000 : {
            *(.a) . += 11; FILL(0x90) . += 3; FILL(0x102) . += 3; FILL(0x90 + 1) . += 5;
            FILL(0x010203) . += 3M; BYTE(0) } =0x112233445566778899 }";
        let ours = link(t, script, "-e 0 a.o").section(".out").bytes;
        assert_eq!(ours[..13], *b"a\x11\x22\x33\x44\x55\x66\x77\x88\x99\x11\x22\x90");
        assert!(ours == link(&t.gnu_ld(), script, "-e 0 a.o").section(".out").bytes);
    });
}

#[test]
fn a_distance_assigned_to_the_counter_is_an_offset() {
    each_target(|t| {
        bytes_in(t, "a", &[(".a", 'a'), (".a", 'b'), (".a", 'c')]);
        let sizes = [
            ("end - begin", 3),
            ("(end - begin) * 2", 6),
            (". + (end - begin)", 3),
            ("8 + (end > begin)", 9),
        ];
        for (value, size) in sizes {
            let script = format!(
                "SECTIONS {{ .a 0x1000 : {{ begin = .; *(.a) end = .; }} .room : {{ . = {value}; }} }}"
            );
            for linker in [t, &t.gnu_ld()] {
                assert_eq!(link(linker, &script, "-e 0 a.o").section(".room").size, size, "{value}");
            }
        }
    });
}

#[test]
fn next_section_is_the_next_that_is_allocated_and_written() {
    each_target(|t| {
        t.gcc("a.s", ".data; .byte 1; .bss; .p2align 7; .zero 5; .section .remark; .byte 1");
        let script = "SECTIONS { .data 0x1000 : { *(.data) }
            . = ALIGN(ALIGNOF(NEXT_SECTION)); here = .; size = SIZEOF(NEXT_SECTION);
            .absent : { *(.absent) } .remark 0 : { *(.remark) } .bss : { *(.bss) }
            .text : { *(.text) } none = ALIGNOF(NEXT_SECTION); }";
        let program = link(t, script, "-e 0 a.o");
        assert_eq!(["here", "size", "none"].map(|name| program.address(name)), [0x1080, 5, 0]);
    });
}

#[test]
fn unwind_records_are_aligned_wherever_they_go() {
    each_target(|t| {
        t.gcc("a.s", ".cfi_startproc; ret; .cfi_endproc; .section .rodata; .byte 1");
        let apart = "SECTIONS { .rodata 0x1000 : { *(.rodata) } .eh_frame : { *(.eh_frame) } }";
        assert_eq!(link(t, apart, "-e 0 a.o").section(".eh_frame").address, 0x1008);
        let together = "SECTIONS { .rodata 0x1000 : { *(.rodata) *(.eh_frame) } }";
        let bytes = link(t, together, "-e 0 a.o").section(".rodata").bytes;
        assert!(bytes[..4] == [1, 0, 0, 0] && bytes[4] != 0);
    });
}
