//! Which files are read as scripts, and where they are looked for.

use object::elf::*;

use super::{link, refuse};
use crate::common::*;

#[test]
fn a_default_script_yields_to_another() {
    each_target(|t| {
        t.start(&[]);
        t.write("folder/fallback.ld", "SECTIONS { .text 0x500000 : { *(.text*) } }");
        for flag in ["-dT fallback.ld", "--default-script=fallback.ld"] {
            assert_eq!(t.ld(&format!("{flag} -Lfolder start.o")).address("_start"), 0x500000);
        }
        let script = "SECTIONS { .text 0x600000 : { *(.text*) } }";
        assert_eq!(link(t, script, "-dT absent.ld start.o").address("_start"), 0x600000);
        t.ld_fails("-dT absent.ld start.o").says("absent.ld");
    });
}

#[test]
fn a_default_script_can_add_a_note() {
    each_target(|t| {
        t.gcc("main.c", "int main() {}");
        let note = "LONG(4) LONG(4) LONG(7) LONG(0x636261) LONG(0x11223344)";
        let section = format!(".note.mine (READONLY) : ALIGN(4) {{ {note} }}");
        t.write("note.ld", format!("SECTIONS {{ {section} }} INSERT AFTER .note.gnu.build-id;"));
        let program = t.cc("main.o -Wl,--build-id,-dT,note.ld");
        program.run();
        program.readelf("-n").says("44 33 22 11");
        let address = program.section(".note.mine").address;
        assert!(program.segments(PT_NOTE).iter().any(|segment| segment.holds(address)));
    });
}

#[test]
fn the_input_format_applies_to_inputs_and_not_to_scripts() {
    each_target(|t| {
        t.start(&[]);
        t.write("blob", "bytes");
        t.write("mark.ld", "mark = 5;");
        for flag in ["-T", "-dT"] {
            let program = t.ld(&format!("start.o -b binary blob {flag} mark.ld"));
            assert_eq!(program.address("mark"), 5);
            assert!(program.defines("_binary_blob_start") && !program.defines("_binary_mark_ld_start"));
        }
        let program = link(t, "TARGET(binary) INPUT(blob) TARGET(default) INPUT(start.o)", "");
        assert_eq!(program.section(".data").bytes, b"bytes");
        program.run();
    });
}

#[test]
fn include_looks_in_the_folders_named_before_it() {
    each_target(|t| {
        t.start(&[]);
        t.write("board/memory.ld", "size = 9;");
        let script = "SEARCH_DIR(board) INCLUDE memory.ld";
        assert_eq!(link(t, script, "start.o").address("size"), 9);
        refuse(t, script, "start.o -nostdlib").says("cannot find memory.ld");
        refuse(t, "INCLUDE memory.ld SEARCH_DIR(board)", "start.o").says("cannot find memory.ld");
    });
}
