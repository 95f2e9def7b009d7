//! DLLs, their exports and import libraries, and the ways to import from them.

use crate::common::{Text, windows};

const THROWER: &str = r#"
    struct Error { int code; };
    __declspec(dllexport) int count = 3;
    __declspec(dllexport) void fail(int code) { throw Error{code}; }"#;
const CATCHER: &str = r#"
    struct Error { int code; };
    __declspec(dllimport) extern int count;
    void fail(int);
    int main() { try { fail(count); } catch (Error &error) { printf("%d", error.code); } }"#;

#[test]
fn an_exception_crosses_between_images_of_different_linkers() {
    windows(|t| {
        t.build_runtime();
        let lld = t.lld();
        for (of_dll, of_program) in [(t, &lld), (&lld, t)] {
            t.compile("cl", "thrower.cc", THROWER);
            t.compile("cl", "catcher.cc", CATCHER);
            of_dll.link("/dll /out:thrower.dll thrower.o runtime.lib");
            of_program.link("catcher.o thrower.lib runtime.lib");
            assert_eq!(t.run("a.exe"), "3");
            t.compile("gcc", "thrower.cc", THROWER);
            t.compile("gcc", "catcher.cc", CATCHER);
            of_dll.cxx("-shared -o thrower.dll thrower.o -Wl,--out-implib=thrower.a");
            of_program.cxx("catcher.o thrower.a");
            assert_eq!(t.run("a.exe"), "3");
        }
        t.sh("x86_64-w64-mingw32-g++-posix -static catcher.o -Wl,--out-implib=unused.a thrower.a -o gnu.exe");
        assert_eq!(t.run("gnu.exe"), "3");
    });
}

#[test]
fn mingw_exports_and_imports_without_being_told() {
    windows(|t| {
        let library =
            "int table[3] = {1, 2, 3}; int twice(int x) { return 2 * x; } int hidden() { return 0; }";
        t.compile("gcc", "library.c", library);
        t.compile("gcc", "main.c", r#"extern int table[]; int *last = &table[2], twice(int); int main() { printf("%d", twice(*last) + table[0]); }"#);
        t.cxx("-shared -o libplain.dll library.o -Wl,--exclude-symbols=hidden,--out-implib=short.a,--output-def=plain.def");
        assert_eq!(t.text("plain.def"), "EXPORTS\n    table @1 DATA\n    twice @2\n");
        t.sh("x86_64-w64-mingw32-dlltool -d plain.def -D libplain.dll -l long.a");
        for import in ["short.a", "long.a", "-L. -Wl,-Bdynamic -lplain -Wl,-Bstatic"] {
            t.cxx(&format!("main.o {import} -Wl,--gc-sections"));
            assert_eq!(t.run("a.exe"), "7", "{import}");
        }
        t.cxx_fails("main.o short.a -Wl,--disable-auto-import")
            .says("undefined symbol: table")
            .says("__declspec(dllimport)");
    });
}

#[test]
fn a_def_file_renames_numbers_hides_and_forwards() {
    windows(|t| {
        t.build_runtime();
        let library = |value| {
            format!(
                "int inner() {{ return {value}; }} int numbered() {{ return 2; }} int secret() {{ return 3; }}"
            )
        };
        t.compile("cl", "library.c", &library(1));
        let text = "\u{feff}LIBRARY \"parts\" ; the name\r\n\r\nEXPORTS outer = inner\r\n numbered @7 NONAME\r\n secret PRIVATE\r\n say=msvcrt.printf\r\n";
        t.write("parts.def", text);
        t.link("/dll /def:parts.def /out:parts.dll library.o runtime.lib");
        t.compile("cl", "main.c", r#"int outer(), numbered(), say(const char *, ...); int main() { say("%d %d", outer(), numbered()); }"#);
        t.link("main.o parts.lib runtime.lib");
        assert_eq!(t.run("a.exe"), "1 2");
        t.readobj("--coff-exports parts.dll").says("Name: secret").omits("Name: numbered");
        t.link_fails("main.o parts.lib runtime.lib /include:secret").says("undefined symbol: secret");

        let before = t.read("parts.lib");
        t.compile("cl", "library.c", &library(1000));
        t.link("/dll /def:parts.def /out:parts.dll library.o runtime.lib");
        assert!(t.read("parts.lib") == before, "an edit to a function changes the import library");
        t.write("parts.def", "EXPORTS\n inner @70000\n");
        t.link_fails("/dll /def:parts.def library.o runtime.lib")
            .says("parts.def:2: expected an ordinal from 1 to 65535");
    });
}

#[test]
fn a_delayed_dll_loads_at_the_first_call_with_its_arguments_intact() {
    windows(|t| {
        t.build_runtime();
        let functions = "double mix(double a, int b, int c, double d) { return a + b + c + d; } int last(int a, int b, int c, int d) { return d; }";
        t.compile("cl", "late.c", &format!("{functions} int data;"));
        t.link("/dll /out:late.dll late.o runtime.lib /export:mix /export:last,@9,NONAME /export:data,DATA");
        let main = r#"
            void *GetModuleHandleA(const char *);
            double mix(double, int, int, double);
            __declspec(dllimport) int last(int, int, int, int);
            int main() {
              printf("%d ", !!GetModuleHandleA("late.dll"));
              printf("%d %d ", (int)mix(1, 20, 300, 4000), last(1, 2, 3, 4));
              printf("%d", !!GetModuleHandleA("late.dll"));
            }"#;
        t.compile("cl", "main.c", main);
        t.link("main.o late.lib runtime.lib /delayload:LATE.dll");
        assert_eq!(t.run("a.exe"), "0 4321 4 1");
        t.link_fails("main.o late.lib runtime.lib /delayload:late.dll /include:__imp_data")
            .says("cannot delay-load late.dll, since data is data");
        t.compile("gcc", "main.c", main);
        t.cxx("main.o late.lib -Wl,--delayload=late.dll -ldelayimp");
        assert_eq!(t.run("a.exe"), "0 4321 4 1");
    });
}
