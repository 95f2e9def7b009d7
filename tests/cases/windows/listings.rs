//! What a link says about itself, under both command lines.

use crate::common::{Text, Windows, windows};

/// Links a program that starts at `start`, with garbage collection, and gives the messages.
type Linker = fn(&Windows, &str) -> String;

const LINKERS: [Linker; 2] = [
    |t, arguments| t.gnu(&format!("-e start --gc-sections {arguments}")),
    |t, arguments| t.link(&format!("/entry:start /subsystem:console /opt:ref,noicf {arguments}")),
];

const CHAIN: &str = "
    int leaf() { return 1; }
    int middle() { return leaf() + 1; }
    int dead() { return leaf() + 2; }
    int start() { return middle() - 2; }";

#[test]
fn why_live_follows_references_back_to_the_entry_point() {
    windows(|t| {
        t.compile("clang", "main.c -ffunction-sections", CHAIN);
        for link in LINKERS {
            link(t, "main.o --why-live=leaf --why-live=dead")
                .says("live symbol: main.o:(leaf)\n>>> referenced by: main.o:(middle)\n>>> referenced by: main.o:(start) (entry point)\n")
                .omits("dead");
        }
    });
}

#[test]
fn why_live_tells_of_a_symbol_that_only_shares_a_live_section() {
    windows(|t| {
        t.compile("clang", "main.c", "int used(); int start() { return used(); }");
        t.compile("clang", "pair.c", "int used() { return 0; } int neighbour() { return 1; }");
        for link in LINKERS {
            link(t, "main.o pair.o --why-live=neighbour")
                .says("live symbol: pair.o:(neighbour)\n>>> in live section: pair.o:(.text)\n>>> referenced by: main.o:(start) (entry point)\n");
            link(t, "main.o pair.o --why-live=used").says("pair.o:(used)").omits("in live section");
        }
    });
}

#[test]
fn why_extract_goes_to_a_file_or_to_standard_output() {
    windows(|t| {
        t.compile("clang", "main.c", "int outer(); int start() { return outer(); }");
        t.compile("clang", "outer.c", "int inner(); int outer() { return inner(); }");
        t.compile("clang", "inner.c", "int inner() { return 0; }");
        t.compile("clang", "spare.c", "int spare() { return 0; }");
        t.sh("llvm-ar-19 rc parts.lib inner.o outer.o spare.o");
        let expected = "reference\textracted\tsymbol\nmain.o\tparts.lib(outer.o)\touter\nparts.lib(outer.o)\tparts.lib(inner.o)\tinner\n";
        for link in LINKERS {
            t.sh("rm -f why");
            link(t, "main.o parts.lib --why-extract=why").omits("extracted");
            assert_eq!(t.text("why"), expected);
            link(t, "main.o parts.lib --why-extract=-").says(expected);
            assert!(!t.path("-").exists());
        }
    });
}

#[test]
fn a_map_in_a_folder_is_named_after_the_output() {
    windows(|t| {
        t.compile("clang", "main.c", CHAIN);
        t.sh("mkdir gnu own lld microsoft");
        let [gnu, link] = LINKERS;
        gnu(t, "main.o -Map gnu");
        link(t, "main.o --Map=own");
        link(t, "main.o /lldmap:lld /map:microsoft");
        for folder in ["gnu", "own", "lld"] {
            t.text(&format!("{folder}/a.exe.map")).says("main.o:(.text)").says("middle");
        }
        t.text("microsoft/a.exe.map").says("Publics by Value").says("middle");
    });
}

#[test]
fn the_warning_of_a_stale_order_file_can_be_silenced() {
    windows(|t| {
        // With link.exe's flags, MinGW's `.text$NAME` would sort the functions whatever the file says.
        t.compile("cl", "main.c", CHAIN);
        t.write("order", "middle\ngone\nleaf\n");
        for (link, flag) in LINKERS.into_iter().zip(["--symbol-ordering-file=order", "/order:@order"]) {
            link(t, &format!("main.o {flag}")).says("order is stale").says("but not gone");
            link(t, &format!("main.o {flag} --no-warn-symbol-ordering --Map=map")).omits("stale");
            assert!(t.address("middle").unwrap() < t.address("leaf").unwrap());
        }
    });
}

#[test]
fn why_live_names_each_imports_own_user() {
    windows(|t| {
        t.sh("printf 'LIBRARY k.dll\\nEXPORTS\\nA\\nB\\nC DATA\\n' >k.def");
        t.sh("llvm-dlltool-19 -m i386:x86-64 -d k.def -l k.lib");
        let source = "
            int A(); __declspec(dllimport) int B();
            __attribute__((noinline)) int with_a() { return A() + 1; }
            __attribute__((noinline)) int with_b() { return B() + 2; }
            int start() { return with_a() + with_b(); }";
        t.compile("clang", "main.c -ffunction-sections", source);
        for link in LINKERS {
            link(t, "main.o k.lib --why-live=A --why-live=__imp_A --why-live=__imp_B --why-live=B --trace")
                .says("(A)\n>>> referenced by: main.o:(with_a)\n")
                .says("(__imp_A)\n>>> referenced by: main.o:(with_a)\n")
                .says("(__imp_B)\n>>> referenced by: main.o:(with_b)\n")
                .says("k.dll:(B)\n>>> referenced by: main.o:(with_b)\n")
                .says("main.o\nk.lib\n");
        }
    });
}

#[test]
fn why_live_knows_an_alternate_name() {
    windows(|t| {
        t.compile("clang", "main.c", "int other(); int start() { return other(); }");
        t.compile("clang", "real.c", "int real() { return 0; }");
        LINKERS[1](t, "main.o real.o /alternatename:other=real --why-live=other")
            .says("live symbol: real.o:(other)\n>>> referenced by: main.o:(start) (entry point)\n");
    });
}

#[test]
fn an_object_whose_address_table_is_stale_is_linked() {
    windows(|t| {
        let source = "int f(int x) { return x + 7; } void *volatile p; int start() { p = f; return 0; }";
        t.compile("clang", "main.c", source);
        t.sh("llvm-strip-19 --strip-unneeded main.o");
        t.link("/entry:start /subsystem:console /opt:ref,safeicf main.o --why-live=f").says("main.o:(f)");
    });
}
