//! A script costs neither RELRO nor read-only code, or the link says so.

use object::elf::*;

use super::{bytes_in, link};
use crate::common::*;

/// Prints whether a relocated constant and a section of the name `.list` can be written to.
const PROBE: &str = r#"
    #include <fcntl.h>
    #include <unistd.h>
    const char *const constant = "";
    __attribute__((section(".list"))) long entry = 1;
    static const char *try(const void *place) { return read(open("/dev/zero", O_RDONLY), (void *)place, 1) < 0 ? "r" : "w"; }
    int main() { printf("%s%s", try(&constant), try(&entry)); }"#;

#[test]
fn an_inserted_section_does_not_split_relro() {
    x86_64(|t| {
        t.gcc("main.c -fPIC", PROBE);
        for place in ["AFTER .init_array", "BEFORE .data.rel.ro", "AFTER .data.rel.ro", "BEFORE .got"] {
            t.write("list.ld", format!("SECTIONS {{ .list : {{ *(.list) }} }} INSERT {place};"));
            assert_eq!(t.cc("main.o -Wl,-T,list.ld,--fatal-warnings").run(), "rw", "{place}");
        }
    });
}

#[test]
fn orphans_of_an_ordinary_program_get_pages_of_their_own() {
    each_target(|t| {
        t.gcc("main.c -fPIC", PROBE);
        for data in ["", ".data : { *(.data) }", ". = ALIGN(64K); .data : { *(.data) } .bss : { *(.bss) }"] {
            t.write(
                "script.ld",
                format!("SECTIONS {{ . = SIZEOF_HEADERS; .text : {{ *(.text*) }} {data} }}"),
            );
            assert_eq!(t.cc("-pie main.o -Wl,-T,script.ld,--fatal-warnings").run(), "rw", "{data}");
        }
    });
}

#[test]
fn all_before_the_end_of_relro_is_protected() {
    x86_64(|t| {
        t.gcc("main.c -fPIC", PROBE);
        let printed = t.tool("ld.bfd -pie --verbose");
        let script = printed.split("==================================================").nth(1).unwrap();
        t.write("script.ld", script.replace(".jcr  ", ".list : { *(.list) } .jcr "));
        for t in [t, &t.gnu_ld()] {
            assert_eq!(t.cc("-pie main.o -Wl,-T,script.ld,--fatal-warnings").run(), "rr");
        }
    });
}

#[test]
fn addresses_that_cost_a_protection_get_a_warning() {
    x86_64(|t| {
        t.start(&[]);
        bytes_in(t, "a", &[(".data.rel.ro", 'r')]);
        let script = "SECTIONS { . = 1M; .text : { *(.text*) } .data.rel.ro : { *(.data.rel.ro) } }";
        let program = link(t, script, "start.o a.o -z relro");
        program
            .messages
            .says("no page boundary parts .text from .data.rel.ro")
            .says("RELRO cannot protect .data.rel.ro");
        assert!(program.segments(PT_GNU_RELRO).is_empty());
        program.run();
        link(t, script, "start.o a.o --no-warn-rwx-segments --fatal-warnings");
    });
}

#[test]
fn code_is_unreadable_if_all_of_it_says_that_it_can_be() {
    aarch64(|t| {
        t.clang("pure.s", r#".section .pure,"0x20000006",%progbits; ret"#);
        t.clang("plain.s", r#".section .pure,"ax",%progbits; ret"#);
        // The checker's tools are older than the flag.
        let permissions = |objects: &str| {
            t.sh(&format!("$HELD -r {objects} -o joined.o; $HELD -e 0 joined.o"));
            t.open("a.out").segments(PT_LOAD).last().unwrap().flags
        };
        assert_eq!([permissions("pure.o"), permissions("pure.o plain.o")], [PF_X, PF_R | PF_X]);
    });
}

#[test]
fn a_thread_local_of_large_alignment_does_not_split_relro() {
    x86_64(|t| {
        t.gcc("main.c -fPIC", PROBE);
        t.gcc("tls.c", "__thread char set = 1; __thread _Alignas(16384) char zero;");
        assert_eq!(t.cc("main.o tls.o -Wl,--fatal-warnings").run(), "rw");
    });
}

#[test]
fn relocated_constants_stay_protected_in_an_inserted_section() {
    x86_64(|t| {
        t.gcc("main.c -fPIC -fdata-sections", PROBE);
        t.write("list.ld", "SECTIONS { .mine : { *(.data.rel.ro*.constant) } } INSERT AFTER .data.rel.ro;");
        let program = t.cc("main.o -Wl,-T,list.ld,--fatal-warnings");
        assert_eq!((program.section_of("constant"), program.run()), (".mine".into(), "rw".into()));
    });
}

#[test]
fn relro_ends_on_a_page_of_the_largest_size() {
    aarch64(|t| {
        t.gcc("main.c -fPIC", PROBE);
        let relro = &t.cc("main.o").segments(PT_GNU_RELRO)[0];
        assert_eq!((relro.address + relro.size) % 0x10000, 0);
    });
}

#[test]
fn the_copy_of_a_constant_goes_with_a_scripts_relocated_constants() {
    x86_64(|t| {
        t.gcc("lib.c -fPIC", "const int limit = 3;");
        t.cc("-shared lib.o -o liblimit.so");
        t.gcc("main.c", "extern const int limit; int main() { return limit - 3; }");
        let script = "SECTIONS { . = SIZEOF_HEADERS; .text : { *(.text*) } . = ALIGN(4K);
            .data.rel.ro : { *(.data.rel.ro*) } . = ALIGN(4K); .bss : { *(.bss .bss.*) } }";
        t.write("script.ld", script);
        let program = t.cc("main.o liblimit.so -T script.ld");
        assert!(program.segments(PT_GNU_RELRO)[0].holds(program.address("limit")));
        program.run();
    });
}
