//! Layouts that a loader, or a tool that rewrites the file, might stumble on.

use object::elf::*;

use super::{bytes_in, link, refuse};
use crate::common::*;

#[test]
fn sections_overlap_only_if_that_is_allowed() {
    each_target(|t| {
        bytes_in(t, "a", &[(".a", 'a'), (".b", 'b')]);
        for second in ["0x1000 : AT(0x2000)", "0x2000 : AT(0x1000)"] {
            let script = format!("SECTIONS {{ .a 0x1000 : {{ *(.a) }} .b {second} {{ *(.b) }} }}");
            refuse(t, &script, "-e 0 a.o").says(".b overlaps .a");
            refuse(t, &script, "-e 0 a.o --no-check-sections --check-sections").says(".b overlaps .a");
            let program = link(t, &script, "-e 0 a.o --no-check-sections");
            assert_eq!([program.section(".a").bytes, program.section(".b").bytes], [b"a", b"b"]);
        }
    });
}

#[test]
fn bytes_after_zeros_survive_strip() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s", ".section .zeros,\"aw\",@nobits; .p2align 4; .zero 5000; .data; .long 7");
        for first in ["", ".text : { *(.text*) }"] {
            let script = format!(
                "SECTIONS {{ . = 0x400000 + SIZEOF_HEADERS; {first}
                .zeros : {{ *(.zeros) }} .bss : {{ *(.bss) }} .data : {{ *(.data) }} .code : {{ *(.text*) }} }}"
            );
            link(t, &script, "start.o a.o").run();
            assert_eq!(t.sh(&format!("{}-strip a.out 2>&1", t.target.triple())), "");
            assert_eq!(t.open("a.out").section(".data").bytes, [7, 0, 0, 0]);
            t.run("a.out").succeeds();
        }
    });
}

#[test]
fn an_empty_section_after_zeros_survives_strip() {
    each_target(|t| {
        t.gcc("a.s", "ret; .bss; .zero 100");
        let script = "SECTIONS { .text 0x400000 : { *(.text) } .bss : { *(.bss) } .data : { *(.data) } }";
        link(t, script, "-e 0 a.o");
        assert_eq!(t.sh(&format!("{}-strip a.out 2>&1", t.target.triple())), "");
    });
}

#[test]
fn any_image_base_gives_a_program_that_loads() {
    each_target(|t| {
        t.gcc("main.c", r#"int main() { puts("up"); }"#);
        for flag in ["--image-base=0x500123", "-Ttext-segment=500000", "-Ttext-segment=0x501000"] {
            let program = t.cc(&format!("main.o -no-pie -Wl,{flag},-z,max-page-size=0x10000"));
            assert_eq!(program.segments(PT_LOAD)[0].address, 0x500000);
            assert_eq!(program.run(), "up\n");
        }
    });
}

#[test]
fn a_program_without_pages_finds_its_header() {
    each_target(|t| {
        t.gcc("main.c", r#"extern char __ehdr_start[]; int main() { printf("%.3s", __ehdr_start + 1); }"#);
        for flag in ["-N", "-n"] {
            assert_eq!(t.cc(&format!("main.o -static -Wl,{flag}")).run(), "ELF");
        }
    });
}

#[test]
fn large_code_comes_before_large_data() {
    x86_64(|t| {
        t.clang("main.c -mcmodel=large", "char vast[5UL << 29]; int main() { return vast[5UL << 28]; }");
        let program = t.cc("main.o");
        assert!(program.section(".ltext").address < program.section(".lbss").address);
        program.run();
    });
}

#[test]
fn a_library_finds_the_bounds_of_the_programs_section_first() {
    each_target(|t| {
        let entry = |value| format!(r#"static int entry __attribute__((used, section("list"))) = {value};"#);
        let reader = |name| format!("extern int __start_list[]; int {name}() {{ return *__start_list; }}");
        t.gcc("owner.c -fPIC", &(entry(1) + &reader("own")));
        t.gcc("guest.c -fPIC", &reader("other"));
        t.gcc(
            "main.c",
            &(entry(2) + r#"int own(), other(); int main() { printf("%d%d", own(), other()); }"#),
        );
        t.cc("owner.o -shared -o libowner.so");
        t.cc("guest.o -shared -o libguest.so");
        assert_eq!(t.cc("main.o -L. -lowner -lguest").run(), "12");
    });
}

#[test]
fn a_kernel_that_relocates_itself_gets_its_table_and_no_headers() {
    each_target(|t| {
        t.gcc("a.s", ".text; first: ret; .data; .quad first");
        let script = "SECTIONS { /DISCARD/ : { *(.interp .dynamic .dynsym .dynstr .hash .gnu.hash) }
            . = 0xffffffc008000000; .text : { *(.text) } .data : { *(.data) }
            .rela.dyn : ALIGN(8) { HIDDEN(begin = .); *(.rela .rela*) . = ALIGN(8); HIDDEN(end = .); } }";
        let kernel = link(t, script, "-shared -Bsymbolic -z notext a.o");
        assert_eq!(kernel.segments(PT_LOAD)[0].address, 0xffffffc008000000);
        assert!(kernel.segments(PT_PHDR).is_empty());
        assert_eq!(kernel.address("end") - kernel.address("begin"), 24);
        t.tool("nm a.out").says("first");
    });
}

#[test]
fn empty_data_after_protected_zeros_survives_strip() {
    each_target(|t| {
        for rest in ["", ".bss; .zero 8", ".data; .p2align 6", ".data; .p2align 6; .bss; .zero 8"] {
            t.gcc("a.s", &format!(".globl __bss_start, _end; ret; {rest}"));
            let library = t.ld("-shared a.o");
            assert_eq!(
                library.address("_end") - library.address("__bss_start"),
                library.section(".bss").size
            );
            assert_eq!(t.sh(&format!("{}-strip a.out 2>&1", t.target.triple())), "");
        }
    });
}

#[test]
fn the_table_of_segments_describes_its_own_size() {
    each_target(|t| {
        bytes_in(t, "a", &[(".data", 'a')]);
        let library = t.ld("-shared a.o");
        let count = library.elf().elf_program_headers().len() as u64;
        assert_eq!(library.segments(PT_PHDR)[0].size, 56 * count);
    });
}

#[test]
fn thread_local_symbols_of_the_linker_are_in_thread_local_sections() {
    x86_64(|t| {
        let source =
            "static __thread int a = 1, b; __thread int c; int main(int n) { return (a += n) < (b += n); }";
        t.gcc("main.c -O2 -fPIC -mtls-dialect=gnu2", source);
        let program = t.cc("main.o -Wl,--defsym=alias=c");
        program.run();
        assert_eq!(["_TLS_MODULE_BASE_", "alias"].map(|name| program.section_of(name)), [".tbss"; 2]);
    });
}
