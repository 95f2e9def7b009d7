//! Linker scripts, as firmware, kernels and libraries use them.

mod defaults;
mod finding;
mod loading;
mod meaning;
mod protection;
mod segments;

use object::elf::*;

use crate::common::*;

fn link(t: &Case, script: &str, arguments: &str) -> Binary {
    t.write("script.ld", script);
    t.ld(&format!("-T script.ld {arguments}"))
}

fn refuse(t: &Case, script: &str, arguments: &str) -> String {
    t.write("script.ld", script);
    t.ld_fails(&format!("-T script.ld {arguments}"))
}

/// An object in which each of `sections` is writable and holds the one byte beside its name.
fn bytes_in(t: &Case, stem: &str, sections: &[(&str, char)]) {
    let section =
        |(name, byte): &(&str, char)| format!(".section {name},\"aw\",@progbits; .ascii \"{byte}\"\n");
    t.gcc(&format!("{stem}.s"), &sections.iter().map(section).collect::<String>());
}

#[test]
fn expressions_have_their_values() {
    each_target(|t| {
        t.start(&[]);
        bytes_in(t, "a", &[(".a", 'a')]);
        let expressions = [
            ("1 + 2 * 3 - 8 / 4 % 3", 5),
            ("(1K | 1M) >> 10 ^ ~-2", 1024),
            ("1 < 2 && !(3 <= 2) ? MAX(4, MIN(9, 7)) : 0", 7),
            ("ALIGN(17, 16) + LOG2CEIL(9)", 36),
            ("ADDR(.a) + SIZEOF(.a) + ALIGNOF(.a)", 0x20041),
            ("LOADADDR(.a)", 0x30000),
            ("DEFINED(_start) * 2 + DEFINED(absent)", 2),
            ("ABSOLUTE(end) - begin", 1),
            ("later + 1", 0x20002),
            ("CONSTANT(MAXPAGESIZE)", t.pick(0x1000, 0x10000)),
        ];
        let assignments: String =
            expressions.iter().enumerate().map(|(i, (text, _))| format!("e{i} = {text};\n")).collect();
        let layout =
            ".text 0x10000 : { *(.text*) } .a 0x20000 : AT(0x30000) ALIGN(64) { begin = .; *(.a) end = .; }";
        let program = link(t, &format!("SECTIONS {{ {layout} {assignments} later = end; }}"), "start.o a.o");
        for (i, (text, value)) in expressions.into_iter().enumerate() {
            assert_eq!(program.address(&format!("e{i}")), value, "{text}");
        }
    });
}

#[test]
fn descriptions_choose_and_sort_input_sections() {
    x86_64(|t| {
        bytes_in(t, "one", &[(".x.20", 'a'), (".x.3", 'b'), (".y", 'c')]);
        bytes_in(t, "two", &[(".y", 'd'), (".x.100", 'e')]);
        t.tool("ar rcs lib.a two.o");
        for (description, expected) in [
            ("*(.x.* .y)", "abcde"),
            ("*(.y) *(.x.*) *(.y)", "cdabe"),
            ("*(SORT(.x.*))", "eab"),
            ("*(SORT_BY_INIT_PRIORITY(.x.*))", "bae"),
            ("*(.x.[0-2]?)", "a"),
            ("*lib.a:two.o(.y) one.o(.y)", "dc"),
            ("*(EXCLUDE_FILE(*one.o) .x.*)", "e"),
            ("*lib.a(.x.*) *(.y)", "cd"),
            ("*(EXCLUDE_FILE(*lib.a) .x.* .y)", "abcd"),
            ("INPUT_SECTION_FLAGS(!SHF_WRITE) *(.x.*) INPUT_SECTION_FLAGS(SHF_WRITE) *(.y)", "cd"),
        ] {
            let script = format!("SECTIONS {{ .out : {{ {description} }} /DISCARD/ : {{ *(.x.* .y) }} }}");
            let program = link(t, &script, "-e 0 one.o --whole-archive lib.a");
            assert_eq!(program.section(".out").bytes, expected.as_bytes(), "{description}");
            assert!(!program.has_section(".y"));
        }
    });
}

#[test]
fn data_and_fill_are_written() {
    each_target(|t| {
        bytes_in(t, "a", &[(".a", 'a')]);
        let script = "SECTIONS { .out 0x1000 : {
            *(.a) . = ALIGN(4); BYTE(1) SHORT(0x302) LONG(ADDR(.out))
            FILL(0x41424344) . += 5; QUAD(-2) } =0xeeeeeeee }";
        let expected = b"a\xee\xee\xee\x01\x02\x03\x00\x10\x00\x00ABCDA\xfe\xff\xff\xff\xff\xff\xff\xff";
        assert_eq!(link(t, script, "-e 0 a.o").section(".out").bytes, expected);
        assert_eq!(t.ld("-T script.ld -e 0 a.o --oformat=binary").bytes, expected);
    });
}

#[test]
fn provide_yields_to_definitions_and_waits_for_references() {
    each_target(|t| {
        t.gcc("a.s", ".data; .globl defined; defined = 7; .quad wanted, secret");
        let script = "PROVIDE(defined = 1); PROVIDE(wanted = base + 1); PROVIDE(base = 1); PROVIDE(idle = 3);
                      PROVIDE_HIDDEN(secret = 4); HIDDEN(quiet = 5); loud = 6; loud += 1;";
        let library = link(t, script, "-shared a.o");
        assert_eq!(
            ["defined", "wanted", "secret", "quiet", "loud"].map(|name| library.address(name)),
            [7, 2, 4, 5, 7]
        );
        assert_eq!(library.exports(), ["base", "defined", "loud", "wanted"]);
    });
}

const FIRMWARE: &str = r#"
    MEMORY { flash (rx) : ORIGIN = 0x8000000, LENGTH = 4K  ram (rw) : ORIGIN = 0x20000000, LENGTH = 1K }
    REGION_ALIAS("code", flash);
    SECTIONS {
        .text : { KEEP(*(.vectors)) *(.text*) } > code
        .data : { *(.data*) } > ram AT > flash
        .noinit (NOLOAD) : { *(.noinit) } > ram
        stack_top = ORIGIN(ram) + LENGTH(ram);
    }"#;

#[test]
fn firmware_runs_in_ram_but_loads_from_flash() {
    each_target(|t| {
        t.start(&[]);
        t.gcc(
            "a.s",
            r#".section .vectors,"ax"; vectors: .quad value
               .data; value: .quad kept
               .section .noinit,"aw",@progbits; kept: .byte 1"#,
        );
        let program = link(t, FIRMWARE, "start.o a.o --gc-sections");
        assert_eq!(
            ["vectors", "value", "kept", "stack_top"].map(|name| program.address(name)),
            [0x8000000, 0x20000000, 0x20000008, 0x20000400]
        );
        let data = program.segments(PT_LOAD).into_iter().find(|load| load.holds(0x20000000)).unwrap();
        assert_eq!((data.load_address, data.file_size), (0x8000000 + program.section(".text").size, 8));
        assert_eq!(program.section(".noinit").kind, SHT_NOBITS);

        t.gcc("a.s", ".data; .skip 1030");
        refuse(t, FIRMWARE, "start.o a.o").says(".data").says("ram").says("6 bytes");
    });
}

#[test]
fn phdrs_make_exactly_the_segments_named() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s", r#".data; .byte 1; .section .note.x,"a",@note; .long 0, 0, 0"#);
        let script = "PHDRS { code PT_LOAD FILEHDR PHDRS; data PT_LOAD FLAGS(7); note PT_NOTE; }
            SECTIONS { . = 0x400000 + SIZEOF_HEADERS; .note : { *(.note.x) } :code :note
                       .text : { *(.text*) } :code  . = ALIGN(64K); .data : { *(.data) } :data }";
        let program = link(t, script, "start.o a.o");
        let loads: Vec<_> = program.segments(PT_LOAD).iter().map(|load| (load.address, load.flags)).collect();
        assert_eq!(loads, [(0x400000, PF_R | PF_X), (0x410000, PF_R | PF_W | PF_X)]);
        assert_eq!((program.segments(PT_NOTE)[0].size, program.elf().elf_program_headers().len()), (12, 3));
        program.run();
    });
}

#[test]
fn overlays_share_an_address() {
    x86_64(|t| {
        bytes_in(t, "a", &[(".a", 'a'), (".b1", 'b'), (".b2", 'b'), (".c", 'c')]);
        let script = "SECTIONS { OVERLAY 0x1000 : AT(0x4000) { .a { *(.a) } .b { *(.b?) } }
                                 .c : { *(.c) } b = LOADADDR(.b); }";
        let program = link(t, script, "-e 0 a.o");
        assert_eq!([".a", ".b", ".c"].map(|name| program.section(name).address), [0x1000, 0x1000, 0x1002]);
        assert_eq!(program.address("b"), 0x4001);
    });
}

#[test]
fn insert_adds_to_the_default_layout() {
    each_target(|t| {
        t.gcc(
            "main.c",
            r#"__attribute__((section(".list.2"))) char b = 'b';
               __attribute__((section(".list.1"))) char a = 'a';
               extern char list[]; int main() { puts(list); }"#,
        );
        t.write("list.ld", ".list : { list = .; KEEP(*(SORT(.list.*))) BYTE(0) }");
        t.write("script.ld", "SECTIONS { INCLUDE list.ld } INSERT AFTER .data;");
        let program = t.cc("main.o -Wl,-T,script.ld,--gc-sections");
        assert_eq!(program.run(), "ab\n");
        program.section_names().join(" ").says(".data .list");
    });
}

#[test]
fn orphans_go_behind_their_like() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s", r#".section .mydata,"aw"; .byte 1; .section .mycode,"ax"; nop; .data; .byte 1"#);
        let script = "SECTIONS { . = 1M; .text : { *(.text*) } . = 2M; .data : { *(.data) } }";
        link(t, script, "start.o a.o").section_names().join(" ").says(".text .mycode .data .mydata");
        refuse(t, script, "start.o a.o --orphan-handling=error").says(".mydata");
    });
}

#[test]
fn collecting_folding_and_ordering_work_under_a_script() {
    each_target(|t| {
        t.start(&["a", "twin", "apart", "hot"]);
        let bodies = [("a", ""), ("twin", ""), ("apart", ""), ("dead", ""), ("hot", "nop")];
        t.gcc("a.s", &bodies.map(|(name, body)| function(name, body)).concat());
        t.write("order", "hot");
        let script = "SECTIONS { . = 1M; .other : { *(.text.apart) } .text : { *(.text.*) } }";
        let program = link(t, script, "start.o a.o --gc-sections --icf=all --symbol-ordering-file=order");
        assert!(
            program.same_address("a", "twin")
                && !program.same_address("a", "apart")
                && !program.defines("dead")
        );
        assert_eq!(program.address("hot"), program.section(".text").address);
        program.run();
    });
}

#[test]
fn mistakes_name_their_cause() {
    x86_64(|t| {
        t.start(&["f"]);
        t.gcc("a.s", &function("f", ""));
        for (script, cause) in [
            (
                r#"SECTIONS { .text : { *(.text*) } ASSERT(SIZEOF(.text) < 2, "too much code") }"#,
                "too much code",
            ),
            ("\nx = absent;", "script.ld:2"),
            ("x = 1 / 0;", "zero"),
            ("SECTIONS { .text : { *(.text*) } > nowhere }", "nowhere"),
            ("SECTIONS { /DISCARD/ : { *(.text.f) } }", "discarded"),
            ("SECTIONS { .a 0x1000 : { *(.text._start) } .b 0x1001 : { *(.text.f) } }", "overlap"),
            ("SECTIONS { .text 0x1000 : { *(.text*) . = 1; } }", "backward"),
        ] {
            refuse(t, script, "start.o a.o").says(cause);
        }
    });
}

#[test]
fn a_link_order_section_is_discarded_with_its_parent() {
    each_target(|t| {
        t.start(&[]);
        t.gcc("a.s", r#".section .gone,"ax"; gone: nop; .section .marks,"ao",%progbits,gone; .quad gone"#);
        t.write("script.ld", "SECTIONS { /DISCARD/ : { *(.gone) } } INSERT AFTER .text;");
        assert!(!t.ld("start.o a.o -T script.ld").has_section(".marks"));
    });
}
