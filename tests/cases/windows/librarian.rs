//! `/lib`.

use crate::common::{Text, windows};

#[test]
fn a_library_has_the_same_bytes_wherever_it_is_made() {
    windows(|t| {
        t.build_runtime();
        t.compile("cl", "one.c", "int one() { return 1; }");
        t.compile("cl", "two.c", "__attribute__((weak)) int two() { return 2; }");
        t.compile("cl", "main.c", r#"int one(), two(); int main() { printf("%d", one() + two()); }"#);
        t.sh("$HELD -flavor link /lib /nologo /machine:x64 one.o two.o --manifest=record
              mkdir there; cp one.o two.o there; touch -d 2001-01-01 there/*
              $HELD -flavor link -LIB $PWD/there/one.o there/two.o /out:there/other.lib; cmp one.lib there/other.lib
              $HELD -flavor link /lib one.lib runtime.lib main.o /remove:MAIN.o /out:all.lib");
        t.held("verify record").succeeds();
        assert_eq!(t.held("-flavor link /lib /list one.lib").succeeds(), "one.o\ntwo.o\n");
        for linker in [&t.lld(), t] {
            linker.link("main.o all.lib");
            assert_eq!(t.run("a.exe"), "3");
        }
        t.held("-flavor link /lib /llvmlibempty /ignore:emptyoutput /out:empty.lib").succeeds();
        t.link("main.o empty.lib all.lib");
        t.write("notes.txt", "This is no object, however long it may be.");
        t.held("-flavor link /lib one.o notes.txt /out:failed.lib")
            .fails()
            .says("notes.txt: not a COFF object");
        assert!(!t.path("failed.lib").exists());
    });
}

#[test]
fn an_update_replaces_only_the_older_version_of_an_object() {
    windows(|t| {
        t.sh("mkdir x y");
        t.compile("cl", "x/part.c", "int x() { return 1; }");
        t.compile("cl", "y/part.c", "int y() { return 0; }");
        t.compile("cl", "main.c", "int x(), y(); int start() { return x() + y(); }");
        t.sh("llvm-lib-19 x/part.o y/part.o /out:parts.lib");
        t.held("-flavor link /lib parts.lib /remove:part.o /out:less.lib")
            .fails()
            .says("2 members have that name");
        t.held("-flavor link /lib parts.lib /remove:X/part.o /out:less.lib").succeeds();
        assert_eq!(t.sh("llvm-ar-19 t less.lib"), "y/part.o\n");

        t.compile("cl", "x/part.c", "int x() { return 0; }");
        assert_eq!(t.held("-flavor link /lib parts.lib x/part.o").messages(), "");
        t.link("main.o parts.lib /entry:start /subsystem:console");
        t.run("a.exe");
        t.sh("cp x/part.o other.o");
        t.held("-flavor link /lib parts.lib other.o /wx:4006")
            .fails()
            .says("other.o: x is already defined in parts.lib(part.o)");
    });
}

#[test]
fn an_update_gives_the_new_code_of_an_object_that_has_only_comdats() {
    windows(|t| {
        let compile = |value: u32, other_type: &str| {
            let source = format!(
                "template <class T> T f() {{ return {value}; }} template int f<int>(); template {other_type} f<{other_type}>();"
            );
            t.compile("cl", "part.cc", &source);
        };
        t.compile(
            "cl",
            "main.cc",
            r#"template <class T> T f(); extern "C" int start() { return f<int>(); }"#,
        );
        compile(1, "char");
        t.held("-flavor link /lib part.o").succeeds();
        compile(2, "char");
        assert_eq!(t.held("-flavor link /lib part.lib part.o").messages(), "");
        assert_eq!(t.sh("llvm-ar-19 t part.lib"), "part.o\n");
        compile(0, "short");
        t.held("-flavor link /lib part.lib part.o").messages().says("part.lib(part.o) stays");
        t.link("main.o part.lib /entry:start /subsystem:console");
        t.run("a.exe");
    });
}

#[test]
fn an_update_takes_the_newer_imports_of_another_library() {
    windows(|t| {
        t.compile("cl", "main.c", "int f(); int start() { return f(); }");
        t.sh("$HELD -flavor link /lib /def /export:f,@1,NONAME /out:parts.lib; cp parts.lib all.lib; cp parts.lib old.lib
              $HELD -flavor link /lib /def /export:f,@2,NONAME /out:parts.lib");
        assert_eq!(t.held("-flavor link /lib all.lib parts.lib").messages(), "");
        t.link("main.o all.lib /entry:start /subsystem:console");
        t.sh("llvm-readobj-19 --coff-imports a.exe").says("(2)");
        t.held("-flavor link /lib old.lib parts.lib /out:both.lib")
            .messages()
            .says("f is already defined in old.lib");
    });
}

#[test]
fn a_def_file_alone_makes_an_import_library() {
    windows(|t| {
        t.write("c.def", "LIBRARY msvcrt\nEXPORTS\nprintf\n");
        t.held("-flavor link /lib /def:c.def /export:exit /machine:x64").succeeds();
        t.compile("cl", "main.c", r#"void exit(int); void start() { printf("hello"); exit(0); }"#);
        t.link("main.o c.lib /entry:start /subsystem:console");
        assert_eq!(t.run("a.exe"), "hello");
    });
}
