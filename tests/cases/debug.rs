//! Debug info, as gdb sees it.

use object::elf::SHF_COMPRESSED;

use crate::common::*;

const LIBRARY: &str = "namespace ns { struct Point { int x, y; }; Point origin{3, 4};
    int dead() { return 1; }
    int area(Point p) {
        throw p.x * p.y;
    } }";

const MAIN: &str = "namespace ns { struct Point { int x, y; }; extern Point origin; int area(Point); }
    int main() { try { ns::area(ns::origin); } catch (int) {} }";

fn compile(t: &Case, compiler: &str, flags: &str) {
    t.compile(compiler, &format!("lib.cc -g -ffunction-sections {flags}"), LIBRARY);
    t.compile(compiler, &format!("main.cc -g {flags}"), MAIN);
}

#[track_caller]
fn assert_debuggable(program: &Binary) {
    let session = program.gdb(&["print ns::origin", "catch throw", "run", "backtrace"]);
    session.says("{x = 3, y = 4}").says("in ns::area (p=...) at lib.cc:4").says("in main () at main.cc:2");
}

#[test]
fn gdb_sees_through_a_throw() {
    x86_64(|t| {
        for (compiler, flags) in
            [("gcc", "-gdwarf-4"), ("gcc", "-gz=zlib"), ("clang", "-gz=zstd"), ("clang", "-gdwarf64")]
        {
            compile(t, compiler, flags);
            assert_debuggable(&t.cxx("main.o lib.o -Wl,--gc-sections"));
        }
    });
}

#[test]
fn gdb_sees_through_a_rust_panic() {
    x86_64(|t| {
        t.write(
            "main.rs",
            "fn fail() {\n panic!() }\nfn main() {\n assert!(std::panic::catch_unwind(fail).is_err()) }",
        );
        t.sh("rustc -g main.rs -Clinker-features=-lld -Clink-arg=-B$(dirname $LD) -o a.out");
        let program = t.open("a.out");
        program.run();
        program
            .gdb(&["set breakpoint pending on", "break _Unwind_RaiseException", "run", "backtrace"])
            .says("main::fail () at main.rs:2")
            .says("main.rs:4");
    });
}

#[test]
fn dwarf_is_valid_and_thread_locals_have_their_offsets() {
    each_target(|t| {
        compile(t, "clang", "-O1");
        t.cxx("main.o lib.o");
        t.sh("llvm-dwarfdump-19 --verify a.out");
    });
    x86_64(|t| {
        t.gcc("main.c -g", "_Thread_local int a = 1, b = 2; int main() { return a + b; }");
        t.cc("main.o").gdb(&["break main", "run", "print a * 10 + b"]).says("= 12");
    });
}

#[test]
fn gdb_uses_the_index() {
    x86_64(|t| {
        for (compiler, flags) in [
            ("gcc", "-gdwarf-4 -fdebug-types-section"),
            ("gcc", "-gdwarf-4 -gsplit-dwarf"),
            ("gcc", "-gdwarf-5"),
            ("clang", "-gdwarf-5 -gsplit-dwarf"),
        ] {
            compile(t, compiler, &format!("-ggnu-pubnames {flags}"));
            let program = t.cxx("main.o lib.o -Wl,--gc-sections,--gdb-index");
            assert!(!program.has_section(".debug_gnu_pubnames"));
            program
                .gdb(&["maint print objfiles", "ptype ns::Point"])
                .says(".gdb_index: version")
                .says("int y;");
            assert_debuggable(&program);
        }
    });
}

#[test]
fn debug_sections_compress() {
    each_target(|t| {
        compile(t, "gcc", "");
        let plain = t.cxx("main.o lib.o -o plain").section(".debug_info").bytes;
        for format in ["zlib", "zstd"] {
            let program = t.cxx(&format!("main.o lib.o -Wl,--compress-debug-sections={format}"));
            assert_ne!(program.section(".debug_info").flags & u64::from(SHF_COMPRESSED), 0);
            program.run();
            t.tool("objcopy --decompress-debug-sections a.out unpacked");
            assert!(t.open("unpacked").section(".debug_info").bytes == plain, "{format}");
        }
    });
}

#[test]
fn gdb_finds_a_separate_debug_file() {
    x86_64(|t| {
        compile(t, "gcc", "-ggnu-pubnames");
        for flags in ["", "-no-pie -Wl,--gdb-index,--compress-debug-sections=zlib,--emit-relocs"] {
            let program =
                t.cxx(&format!("main.o lib.o -Wl,--build-id,--separate-debug-file=a.debug {flags}"));
            assert!(!program.has_section(".debug_info") && !program.has_section(".symtab"));
            let debug_file = t.open("a.debug");
            assert_eq!(
                debug_file.section(".note.gnu.build-id").bytes,
                program.section(".note.gnu.build-id").bytes
            );
            program.readelf("--all");
            assert_debuggable(&program);
        }
    });
}

#[test]
fn a_large_section_is_relocated_whatever_the_order_of_its_relocations() {
    const FIELDS: usize = 70_000;
    each_target(|t| {
        t.start(&[]);
        // Nine bytes apart, so that some lie across the ends of the writer's slices.
        let field = |nth: usize| {
            format!(".reloc base+{}, {}, _start+{nth}\n", 9 * nth, t.pick("R_X86_64_64", "R_AARCH64_ABS64"))
        };
        for fields in [(0..FIELDS).map(field).collect::<String>(), (0..FIELDS).rev().map(field).collect()] {
            t.gcc(
                "a.s",
                &format!(".globl _start\n.section .debug_big\nbase: .rept {FIELDS}\n.byte 7,7,7,7,7,7,7,7,7\n.endr\n{fields}"),
            );
            let program = t.ld("start.o a.o");
            let start = program.address("_start");
            let expected =
                (0..FIELDS as u64).flat_map(|nth| (start + nth).to_le_bytes().into_iter().chain([7]));
            assert!(program.section(".debug_big").bytes.into_iter().eq(expected));
        }
    });
}

#[test]
fn a_higher_level_compresses_more() {
    x86_64(|t| {
        let variables: String = (0..2000).map(|index| format!("int variable_{index};")).collect();
        t.gcc("many.c -g", &variables);
        let link = |how: &str| t.ld(&format!("-e 0 many.o --compress-debug-sections={how}"));
        let plain = link("none").readelf("--debug-dump=info");
        for (low, high) in [("zlib:0", "zlib:1"), ("zlib:1", "zlib:9"), ("zstd:1", "zstd:22")] {
            let (low, high) = (link(low), link(high));
            assert!(high.bytes.len() < low.bytes.len());
            assert!(high.readelf("--debug-dump=info") == plain);
        }
        for how in ["zlib:10", "zstd:0", "zstd:", "none:1"] {
            t.ld_fails(&format!("many.o --compress-debug-sections={how}")).says("zstd:1 to zstd:22");
        }
    });
}
