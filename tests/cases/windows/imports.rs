//! Import libraries of every kind, as held reads and writes them.

use crate::common::{Text, Windows, windows};

/// `kind` is `short`, or `long` or `delay` for those of GNU's dlltool.
fn import_library(t: &Windows, kind: &str, path: &str, dll: &str, exports: &str) {
    t.write("imports.def", format!("LIBRARY {dll}\nEXPORTS\n{}\n", exports.replace(", ", "\n")));
    let tool = match kind {
        "short" => "llvm-dlltool-19 -m i386:x86-64 -l",
        "long" => "x86_64-w64-mingw32-dlltool -l",
        _ => "x86_64-w64-mingw32-dlltool -y",
    };
    t.sh(&format!("mkdir -p $(dirname {path}); def=$PWD/imports.def; cd $(dirname {path}); {tool} $(basename {path}) -d $def"));
}

#[test]
fn dlls_start_in_the_order_of_their_libraries() {
    windows(|t| {
        import_library(t, "short", "b.lib", "b.dll", "b");
        import_library(t, "long", "c.lib", "c.dll", "c");
        import_library(t, "short", "a.lib", "a.dll", "a");
        t.compile("cl", "main.c", "int a(), c(); int start() { return a() + c(); }");
        t.link("main.o /defaultlib:a b.lib c.lib /include:b /entry:start /subsystem:console");
        assert_eq!(t.fields("--coff-imports a.exe", "Name"), "b.dll c.dll a.dll");
        t.gnu("main.o c.lib b.lib a.lib -u b -e start --manifest=record");
        assert_eq!(t.fields("--coff-imports a.exe", "Name"), "c.dll b.dll a.dll");
        let bill = t.held("attest record --format=spdx").succeeds();
        bill.says("\"a.dll\"").says("\"c.dll\"");
        assert_eq!(bill.matches("DYNAMIC_LINK").count(), 3);
        t.sh("sed -E 's/^format = 5/format = 4/; /^dlls/d' record >older");
        t.held("verify older").succeeds().says("reproduces");
        t.held("diff older record").succeeds();
        t.held("attest older --format=spdx").succeeds().says("a.exe").omits("DYNAMIC_LINK");
    });
}

#[test]
fn gnu_libraries_of_one_name_keep_their_own_dlls() {
    windows(|t| {
        import_library(t, "long", "old/libx.a", "x.dll", "one");
        import_library(t, "long", "new/libx.a", "x.dll", "one, two @5 NONAME");
        import_library(t, "long", "other/libx.a", "y.dll", "three == third");
        t.compile(
            "clang",
            "main.c",
            "int one(), two(), three(); int start() { return one() + two() + three(); }",
        );
        t.gnu("main.o old/libx.a new/libx.a other/libx.a -e start");
        let imports = t.readobj("--coff-imports a.exe");
        let (x, y) = imports.split_once("Name: y.dll").unwrap();
        x.says("Name: x.dll").says("Symbol: one").says("Symbol:  (5)");
        y.says("Symbol: third");
    });
}

#[test]
fn a_whole_import_library_loads_its_dll_whatever_that_is_called() {
    windows(|t| {
        t.compile("clang", "main.c", "int start() { return 0; }");
        for kind in ["short", "long"] {
            import_library(t, kind, "plugin.lib", "plugin.ocx", "version");
            t.gnu("main.o --whole-archive plugin.lib -e start --gc-sections");
            assert_eq!(t.fields("--coff-imports a.exe", "Name"), "plugin.ocx");
            t.link("main.o /wholearchive:plugin.lib /entry:start /subsystem:console");
            assert_eq!(t.fields("--coff-imports a.exe", "Name"), "plugin.ocx");
        }
    });
}

#[test]
fn gnu_ld_reads_every_import_library_for_mingw() {
    windows(|t| {
        let library = "int inner() { return 1; } int numbered() { return 20; } int data = 300;";
        t.compile("gcc", "library.c", library);
        t.write(
            "one.def",
            "LIBRARY 'parts.pyd'\nDESCRIPTION 'some parts'\nDATA READ WRITE\nEXPORTS\n'inner' == outer\n",
        );
        t.write("two.def", "EXPORTS\nnumbered @0x7 noname\ndata data\n\x1a");
        t.gnu("--shared --entry= library.o one.def two.def -o parts.pyd --out-implib parts.a --output-def all.def");
        t.sh("x86_64-w64-mingw32-ld --shared -e inner library.o all.def -o gnu.dll");
        let main = r#"extern int data; int inner(), numbered(); int main() { printf("%d", inner() + numbered() + data); }"#;
        t.compile("gcc", "main.c", main);
        t.sh("x86_64-w64-mingw32-gcc-posix main.o parts.a -o gnu.exe");
        assert_eq!(t.run("gnu.exe"), "321");
        t.lld().cxx("main.o parts.a");
        assert_eq!(t.run("a.exe"), "321");
    });
}

#[test]
fn a_program_with_no_exports_leaves_the_named_library_alone() {
    windows(|t| {
        t.compile("cl", "main.c", "int start() { return 0; }");
        t.write("a.lib", "precious");
        t.link("main.o /entry:start /subsystem:console /implib:a.lib");
        t.link("main.o /dll /noentry /out:a.dll");
        t.gnu("main.o -e start --out-implib a.lib");
        assert_eq!(t.text("a.lib"), "precious");
        t.gnu("main.o -e start --out-implib a.lib --export-all-symbols");
        t.sh("llvm-nm-19 a.lib").says("__imp_start");
    });
}

#[test]
fn an_exp_file_is_the_whole_export_table() {
    windows(|t| {
        t.compile("gcc", "library.c", "int shown() { return 0; } int hidden() { return 1; }");
        t.write("a.def", "LIBRARY a.dll\nEXPORTS\nshown\n");
        t.sh("x86_64-w64-mingw32-dlltool -d a.def -e a.exp");
        assert_eq!(t.gnu("--shared --entry= library.o a.exp -o a.dll --out-implib a.lib"), "");
        assert_eq!(t.fields("--coff-exports a.dll", "Name"), "shown");
        t.sh("llvm-nm-19 a.lib").says("__imp_shown").omits("hidden");
        let before = t.read("a.lib");
        t.link("/dll /noentry library.o a.exp /out:a.dll /export:shown /export:hidden")
            .says("hidden is not exported, since a.exp holds the whole export table");
        assert!(t.read("a.lib") == before);
    });
}

#[test]
fn both_kinds_of_delay_load_work_together_and_unload() {
    windows(|t| {
        for (name, value) in [("one", 1), ("two", 2)] {
            t.compile("gcc", &format!("{name}.c"), &format!("int {name}() {{ return {value}; }}"));
            t.gnu(&format!("--shared -e {name} {name}.o -o {name}.dll --out-implib {name}.a"));
        }
        import_library(t, "delay", "late.a", "one.dll", "one");
        let main = r#"
            __declspec(dllimport) int one(), two();
            void *GetModuleHandleA(const char *);
            #define LOADED !!GetModuleHandleA("one.dll") + 2 * !!GetModuleHandleA("two.dll")
            int main() { printf("%d ", LOADED); printf("%d ", one() + two()); printf("%d", LOADED); }"#;
        t.compile("gcc", "main.c", main);
        t.cxx("main.o late.a two.a -Wl,--delayload=two.dll,--Xlink=/delay:unload");
        assert_eq!(t.run("a.exe"), "0 3 3");
        t.fields("--coff-imports a.exe", "Name").says("two.dll");
        assert_ne!(t.fields("--coff-imports a.exe", "UnloadDelayImportTable"), "0x0");

        let slot = ".section .didat$5,\"dw\"\nslot: .quad 0\n.text\n.globl start\nstart: movq $1, slot(%rip)\nxor %eax, %eax\nret";
        t.compile("clang", "slot.s", slot);
        t.gnu("slot.o -e start");
        t.run("a.exe");
    });
}

#[test]
fn a_pseudo_relocation_that_may_fail_is_reported() {
    windows(|t| {
        import_library(t, "short", "data.lib", "data.dll", "counter DATA");
        let source = "extern int counter; int start() { return counter; }";
        t.compile("gcc", "through_pointer.c", source);
        assert_eq!(t.gnu("through_pointer.o data.lib -e start --disable-runtime-pseudo-reloc"), "");
        t.compile("gcc", "direct.c -mcmodel=small", source);
        t.gnu_fails("direct.o data.lib -e start")
            .says("counter is in a DLL, and nothing defines _pei386_runtime_relocator")
            .says("direct.o:(start)");
        t.compile("gcc", "runtime.c", "void _pei386_runtime_relocator() {}");
        t.gnu("direct.o runtime.o data.lib -e start")
            .says("warning: counter is in a DLL, and this reference has only 32 bits");
    });
}

#[test]
fn a_renamed_export_keeps_its_cxx_decoration() {
    windows(|t| {
        t.compile("cl", "library.cc", "int inner(int x) { return x - 1; }");
        t.link("library.o /dll /noentry /export:outer=inner /out:parts.dll");
        t.compile(
            "cl",
            "main.cc",
            r#"__declspec(dllimport) int outer(int); extern "C" int start() { return outer(1); }"#,
        );
        t.link("main.o parts.lib /entry:start /subsystem:console");
        t.run("a.exe");
    });
}

#[test]
fn two_functions_cannot_share_a_name_in_the_export_table() {
    windows(|t| {
        t.compile("cl", "library.c", "int f() { return 1; } int k() { return 2; }");
        t.write("clash.def", "EXPORTS\nf\nk == f\n");
        t.link_fails("library.o /dll /noentry /def:clash.def").says("f and k are both exported as f");
        t.gnu_fails("--shared --entry= library.o clash.def").says("f and k are both exported as f");
    });
}
