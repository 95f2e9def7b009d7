//! The debug map, through which dsymutil and lldb find the objects' DWARF.

use crate::common::{Text, each_mac, macos};

const MAIN: &str = "struct Point { int across, down; } origin;\nint part(int);\nint main() {\n  return part(origin.down);\n}";
const PART: &str =
    "static int calls;\nint unused(void) { return 0; }\nint part(int n) {\n  return n + calls++;\n}";

#[test]
fn dsymutil_and_lldb_find_functions_lines_and_types() {
    each_mac(|t| {
        t.clang("main.c -g", MAIN);
        t.clang("part.c -g", PART);
        t.sh("llvm-ar-19 rcs libpart.a part.o; rm part.o");
        t.ld("main.o libpart.a -dead_strip");
        let questions = "-o 'b part' -o 'b main.c:5' -o 'type lookup Point' -o 'target variable calls' 2>&1";
        let from_objects = t.sh(&format!("lldb-19 -b a.out {questions}"));
        from_objects.says("part.c:5").says("main.c:5").says("int across;").says("(int) calls = 0");
        assert_eq!(
            t.sh(
                "dsymutil-19 a.out 2>&1; llvm-dwarfdump-19 --verify --quiet a.out.dSYM; rm main.o libpart.a"
            ),
            ""
        );
        let from_bundle = t.sh(&format!(
            "lldb-19 -b a.out -o 'add-dsym a.out.dSYM/Contents/Resources/DWARF/a.out' {questions}"
        ));
        from_bundle.says("part.c:5").says("main.c:5").says("int across;");
    });
}

#[test]
fn members_of_one_name_keep_their_debug_info() {
    macos(|t| {
        t.clang("main.c -g", "int first(void), second(void); int main() { return first() + second(); }");
        t.clang("one/part.c -g", "int first(void) { return 1; }");
        t.clang("two/part.c -g", "int second(void) { return 2; }");
        t.sh("llvm-ar-19 qcs libpart.a one/part.o two/part.o");
        t.ld("main.o libpart.a");
        let info = t.sh("dsymutil-19 a.out 2>&1; llvm-dwarfdump-19 a.out.dSYM");
        info.says("(\"first\")").says("(\"second\")").omits("warning");
    });
}

#[test]
fn no_folder_time_or_name_reaches_the_bytes() {
    macos(|t| {
        t.clang("main.c -g", MAIN);
        t.clang("part.c -g", PART);
        t.sh("mkdir -p one/objects deeper/two/objects; cp *.o one/objects; cp *.o deeper/two/objects; touch -d 2001-01-01 one/objects/*
            (cd one; $MAC objects/main.o ./objects/part.o -o first)
            (cd deeper/two; $MAC $PWD/objects/main.o $PWD/objects/part.o -o $PWD/second)
            $MAC one/objects/*.o -oso_prefix $PWD/one -o third
            cmp one/first deeper/two/second; cmp one/first third");
        t.names("-a third").says("objects/main.o");
        t.sh("ln -s one/objects shortcut; mkdir objects; cp part.o objects/main.o
            $MAC $PWD/shortcut/../objects/main.o part.o -o fourth");
        t.names("-a fourth").says("one/objects/main.o");
        let outside =
            t.sh("cd one; ! $MAC objects/main.o $OLDPWD/part.o --hermetic --allow-root=$OLDPWD 2>&1");
        outside.says("the debug map would name it by a path that depends on where the build lies");
    });
}

#[test]
fn flags_strip_the_map_and_the_local_symbols() {
    macos(|t| {
        t.clang("part.c -g", PART);
        t.write("list", "_calls\n");
        for (flags, names) in [
            ("-S", "_calls _part _unused"),
            ("-s", "_part _unused"),
            ("-S -non_global_symbols_strip_list list", "_part _unused"),
            ("-S -non_global_symbols_no_strip_list list", "_calls _part _unused"),
        ] {
            t.ld(&format!("-dylib part.o {flags}"));
            assert_eq!(t.names("-a a.out"), names, "{flags}");
        }
        t.ld("-dylib part.o -add_ast_path Part.swiftmodule");
        t.names("-a a.out").says("Part.swiftmodule");
    });
}
