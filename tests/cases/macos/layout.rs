//! Segments, sections, and what the tools that rewrite a file need of it.

use crate::common::{Text, each_mac, macos};

#[test]
fn flags_shape_segments_and_sections() {
    macos(|t| {
        t.clang(
            "main.c",
            r#"__attribute__((section("__OLD,__old"))) int value = 3; int main() { printf("%d\n", value); }"#,
        );
        t.ld("main.o -rename_section __OLD __old __NEW __new -sectalign __NEW __new 1000 -segprot __NEW r r \
              -add_empty_section __NEW __empty -stack_size 100000 -headerpad 8000 -no_data_const -dyld_env DYLD_X=1 \
              -source_version 1.2.3.4.5 -segalign 4000");
        assert_eq!(t.run("a.out"), "3\n");
        let commands = t.objdump("--private-headers a.out");
        commands
            .says("sectname __new\n   segname __NEW")
            .says("align 2^12")
            .says("__empty")
            .says("stacksize 1048576");
        commands.says("DYLD_X=1").says("version 1.2.3.4.5").omits("__DATA_CONST").omits("__OLD");
        assert!(t.address("_main").unwrap() > 0x1_0000_8000);
    });
}

#[test]
fn a_constant_without_a_symbol_keeps_its_alignment() {
    each_mac(|t| {
        let constants = "_dead: .byte 1, 2, 3\n.globl _table\n_table: .byte 4\n.p2align 4\n.quad 5, 6";
        t.clang("table.s", &format!(".const\n{constants}\n.subsections_via_symbols"));
        t.clang("main.c", r#"extern char table[]; int main() { printf("%ld\n", (long)(table + 13) % 16); }"#);
        t.ld("main.o table.o -dead_strip");
        assert_eq!(t.run("a.out"), "0\n");
    });
}

#[test]
fn a_definition_has_the_greatest_alignment_of_its_copies() {
    each_mac(|t| {
        let copies = |alignment: u32| {
            let weak = format!("__attribute__((weak, aligned({alignment})))");
            format!("{weak} int variable = 1; {weak} __thread int own = 1; {weak} void function() {{}}")
        };
        let first = "char before = 1; __thread char own_before = 1; void earlier() {} int tentative = 1;";
        t.clang("loose.c", &format!("{first} __attribute__((weak)) int by_hand = 1; {}", copies(4)));
        t.clang(
            "strict.c -fcommon",
            &format!("{} __attribute__((aligned(512))) int tentative;", copies(256)),
        );
        let weak = |name: &str| format!(".globl {name}\n.weak_definition {name}\n{name}: .long 1\n");
        t.clang("whole.s", &format!(".data\n.p2align 2\n.long 0\n{}", weak("_inner")));
        t.clang("hand.s", &format!(".data\n.p2align 8\n{}.p2align 8\n{}", weak("_by_hand"), weak("_inner")));
        let main = r#"extern __thread int own;
            int main() { volatile long address = (long)&own; printf("%ld\n", address % 16); }"#;
        t.clang("main.c", main);
        t.ld("main.o loose.o whole.o strict.o hand.o");
        assert_eq!(t.run("a.out"), "0\n");
        for name in ["_variable", "_function", "_tentative", "_by_hand", "_inner"] {
            assert_eq!(t.address(name).unwrap() % 256, 0, "{name}");
        }
    });
}

#[test]
fn a_definition_that_is_smaller_than_its_common_symbol_gets_a_warning() {
    macos(|t| {
        t.clang("common.c -fcommon", "int small[16], equal[2]; int main() {}");
        t.clang("defined.c", "int small[1] = {3}, equal[2] = {1};");
        t.ld("common.o defined.o")
            .says("_small has 64 bytes, but its definition in defined.o")
            .omits("_equal");
    });
}

#[test]
fn other_tools_can_strip_rename_and_join_the_output() {
    each_mac(|t| {
        t.clang("main.c -g", r#"int main() { printf("still here\n"); }"#);
        t.ld("main.o -headerpad_max_install_names -adhoc_codesign");
        t.sh("llvm-strip-19 a.out; llvm-install-name-tool-19 -add_rpath /a/long/path a.out; llvm-lipo-19 -create a.out -output fat");
        assert_eq!(t.run("a.out"), "still here\n");
    });
}

#[test]
fn the_uuid_comes_from_the_contents() {
    macos(|t| {
        let uuids = ["1", "2", "1"].map(|number| {
            t.clang("a.c", &format!("int main() {{ return {number}; }}"));
            t.ld("a.o");
            t.sh("llvm-dwarfdump-19 --uuid a.out")
        });
        assert!(uuids[0] != uuids[1] && uuids[0] == uuids[2]);
    });
}
