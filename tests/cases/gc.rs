//! `--gc-sections`.

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};

use crate::common::*;

/// Checks which of the symbols that `source` defines survive, when `_start` calls `live`.
#[track_caller]
fn check(t: &Case, source: &str, flags: &str, kept: &[&str], dropped: &[&str]) {
    t.start(&["live"]);
    t.gcc("a.s", source);
    let program = t.ld(&format!("start.o a.o --gc-sections {flags}"));
    let survivors: Vec<&str> =
        kept.iter().chain(dropped).copied().filter(|name| program.defines(name)).collect();
    assert_eq!(survivors, kept);
}

#[test]
fn what_nothing_reaches_is_dropped_and_listed() {
    each_target(|t| {
        let source = [("live", "used"), ("used", "live"), ("ping", "pong"), ("pong", "ping")]
            .map(|(name, callee)| function(name, &t.call(callee)))
            .concat();
        check(t, &source, "", &["live", "used"], &["ping", "pong"]);
        t.ld("start.o a.o --gc-sections --print-gc-sections")
            .messages
            .says("a.o:(.text.ping)")
            .omits(".text.used");
        assert!(t.ld("start.o a.o --gc-sections --no-gc-sections").defines("ping"));
    });
}

#[test]
fn options_and_scripts_name_roots() {
    each_target(|t| {
        let source = ["live", "wanted", "first", "last", "external", "assigned", "dead"]
            .map(|name| function(name, ""));
        t.write("script", "EXTERN(external) alias = assigned;");
        let flags = "-u wanted -init first -fini last script";
        check(t, &source.concat(), flags, &["wanted", "first", "last", "external", "assigned"], &["dead"]);
    });
}

#[test]
fn some_sections_are_always_roots() {
    each_target(|t| {
        let roots = [
            (".init", r#""ax""#),
            (".fini", r#""ax""#),
            (".init_array.5", r#""aw",@init_array"#),
            (".fini_array", r#""aw",@fini_array"#),
            (".preinit_array", r#""aw",@preinit_array"#),
            (".ctors.5", r#""aw""#),
            (".dtors", r#""aw""#),
            (".jcr", r#""aw""#),
            (".note.mine", r#""a",@note"#),
            (".data.retained", r#""awR""#),
            (".stapsdt.base", r#""a""#),
        ];
        let mut source = function("live", "") + &function("dead", "");
        let names: Vec<String> =
            roots.iter().map(|(section, _)| format!("in{}", section.replace('.', "_"))).collect();
        for ((section, flags), name) in roots.iter().zip(&names) {
            source += &format!("{}.section {section},{flags}\n.quad {name}\n", function(name, ""));
        }
        check(t, &source, "", &names.iter().map(String::as_str).collect::<Vec<_>>(), &["dead"]);
    });
}

#[test]
fn exports_are_roots_also_when_only_a_library_asks() {
    each_target(|t| {
        let source = ["live", "callback", "idle"].map(|name| function(name, "")).concat();
        t.gcc("lib.s", &function("f", &t.call("callback")));
        t.ld("-shared lib.o -o lib.so");
        check(t, &source, "lib.so", &["callback"], &["idle"]);
        check(t, &(source + ".hidden idle"), "-shared", &["callback"], &["idle"]);
    });
}

#[test]
fn a_group_lives_or_dies_whole() {
    each_target(|t| {
        let group = |name: &str| {
            format!(
                r#".section .text.{name},"axG",@progbits,{name},comdat; .globl {name}; {name}: ret
                   .section .data.{name},"awG",@progbits,{name},comdat; {name}_data: .byte 1
                   .section .note.{name},"aG",@note,{name},comdat; {name}_note: .long 0, 0, 0
                "#
            )
        };
        check(
            t,
            &(group("live") + &group("dead")),
            "",
            &["live_data", "live_note"],
            &["dead", "dead_data", "dead_note"],
        );
    });
}

#[test]
fn a_link_order_section_follows_its_parent() {
    each_target(|t| {
        let described = |name: &str| {
            format!(
                "{}.section meta,\"ao\",@progbits,{name}\n{name}_meta: .quad {name}\n",
                function(name, "")
            )
        };
        let source = described("dead") + &described("live") + ".section .text.live\n.quad __start_meta";
        check(t, &source, "-z nostart-stop-gc", &["live_meta"], &["dead", "dead_meta"]);
    });
}

#[test]
fn live_start_and_stop_symbols_keep_their_sections() {
    each_target(|t| {
        let source = function("live", ".weak __start_used; .quad __start_used")
            + &function("dead", ".quad __stop_unused")
            + r#".section used,"a"; entry: .byte 1; .section unused,"a"; other: .byte 1"#;
        check(t, &source, "-z start-stop-gc", &[], &["entry", "other"]);
        check(t, &source, "", &["entry"], &["other"]);
    });
}

#[test]
fn unwind_tables_keep_personalities_and_lsdas_of_live_code_only() {
    each_target(|t| {
        let thrower = |name: &str| {
            let body = format!(
                ".cfi_startproc; .cfi_personality 0x1b,personality; .cfi_lsda 0x1b,{name}_lsda
                 nop; .cfi_endproc"
            );
            format!(
                "{}.section .gcc_except_table.{name},\"a\"\n{name}_lsda: .byte 255,255,1,0\n",
                function(name, &body)
            )
        };
        let source = thrower("dead") + &thrower("live") + &function("personality", "");
        check(t, &source, "--eh-frame-hdr", &["personality", "live_lsda"], &["dead", "dead_lsda"]);
        assert_eq!(t.open("a.out").readelf("--debug-dump=frames").matches(" FDE ").count(), 1);
    });
}

#[test]
fn unwind_relocations_may_come_in_any_order() {
    each_target(|t| {
        t.gcc(
            "main.cc -ffunction-sections",
            r#"void dead() { throw 1; } void raise() { throw 2; }
               int main() { try { raise(); } catch (int i) { printf("%d", i); } }"#,
        );
        let mut bytes = t.read("main.o");
        let object = ElfFile64::<LittleEndian>::parse(&bytes[..]).unwrap();
        let (start, size) = object.section_by_name(".rela.eh_frame").unwrap().file_range().unwrap();
        bytes[start as usize..][..size as usize].as_chunks_mut::<24>().0.reverse();
        t.write("main.o", bytes);
        let program = t.cxx("main.o -Wl,--gc-sections");
        assert_eq!((program.run().as_str(), program.defines("_Z4deadv")), ("2", false));
    });
}

#[test]
fn debug_info_keeps_nothing_and_points_nowhere_for_the_dead() {
    each_target(|t| {
        let tables = ".section .debug_info; .quad dead + 8; .section .debug_ranges; .quad dead + 8";
        check(t, &(function("live", "") + &function("dead", "") + tables), "", &["live"], &["dead"]);
        assert_eq!(t.open("a.out").section(".debug_info").bytes, 0_u64.to_le_bytes());
        assert_eq!(t.open("a.out").section(".debug_ranges").bytes, 1_u64.to_le_bytes());
    });
}

#[test]
fn strings_live_one_by_one() {
    each_target(|t| {
        t.clang(
            "main.c -O1 -ffunction-sections",
            r#"void dead() { puts("unsaid"); } int main() { puts("spoken"); }"#,
        );
        let program = t.cc("main.o -Wl,--gc-sections");
        assert_eq!((program.run().as_str(), program.count("unsaid")), ("spoken\n", 0));
    });
}

#[test]
fn dead_code_may_have_undefined_references_but_not_duplicates() {
    each_target(|t| {
        check(t, &(function("live", "") + &function("dead", &t.call("absent"))), "", &["live"], &["dead"]);
        t.gcc("b.s", &function("dead", ""));
        t.ld_fails("start.o a.o b.o --gc-sections").says("duplicate symbol: dead");
    });
}

#[test]
fn keep_exported_keeps_what_a_library_would_export() {
    each_target(|t| {
        t.start(&[]);
        t.gcc(
            "a.c -ffunction-sections",
            r#"void visible() {} __attribute__((visibility("hidden"))) void hidden() {}"#,
        );
        let program = t.ld("start.o a.o --gc-sections --gc-keep-exported");
        assert!(program.defines("visible") && !program.defines("hidden"));
    });
}

#[test]
fn a_start_symbol_keeps_its_sections_however_it_is_reached() {
    each_target(|t| {
        t.gcc("table.c", r#"__attribute__((section("table"))) int entry = 6;"#);
        t.gcc(
            "main.c -fPIC",
            r#"extern int __start_table[]; int main() { printf("%d\n", *__start_table); }"#,
        );
        for flags in ["-Wl,--no-relax", "-no-pie"] {
            assert_eq!(t.cc(&format!("main.o table.o -Wl,--gc-sections {flags}")).run(), "6\n");
        }
    });
}

#[test]
fn an_exception_table_has_zero_for_the_got_slot_of_a_discarded_symbol() {
    x86_64(|t| {
        let group = ".section .text.f,\"axG\",@progbits,f,comdat; .weak f; f: copy: ret";
        t.start(&[]);
        t.gcc("first.s", group);
        t.gcc("second.s", &format!("{group}; .section .gcc_except_table,\"a\"; .long copy@GOTPCREL"));
        let program = t.ld("start.o first.o second.o");
        assert_eq!(program.section(".gcc_except_table").bytes, [0; 4]);
        assert!(!program.has_section(".got"));
    });
}

#[test]
fn o2_shares_the_tails_of_strings() {
    each_target(|t| {
        t.clang(
            "a.c -O1 -g",
            r#"const char *whole(void) { return "a long string, and its tail"; } int foo_counter;"#,
        );
        let main =
            r#"const char *whole(void); int counter; int main() { printf("%s|%s", whole(), "its tail"); }"#;
        t.clang("main.c -O1 -g", main);
        let [plain, shared] =
            ["-O1", "-O2"].map(|level| t.cc(&format!("main.o a.o -Wl,--gc-sections,{level}")));
        assert_eq!(shared.run(), "a long string, and its tail|its tail");
        assert_eq!([plain.count("its tail"), shared.count("its tail")], [2, 1]);
        assert!(shared.section(".debug_str").size < plain.section(".debug_str").size);
    });
}
