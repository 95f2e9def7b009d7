//! PDBs, as debuggers read them.

use crate::common::{Text, Windows, windows};

const HEADER: &str = r#"
    struct Base { virtual int area() { return 1; } };
    struct Point : Base { int x = 2; char tag[3]; enum Kind { near = 1, far = 70000 } kind; int Point::*member; };
    typedef Point Alias;
    inline __attribute__((always_inline)) int doubled(int value) { printf(""); return 2 * value; }
    inline __attribute__((noinline)) int shared(Alias *point) { return point->x; }"#;
const MAIN: &str = r#"#include "point.h"
    int measure(Point *);
    Point origin;
    int main() {
        Alias local;
        printf("%d", measure(&origin) + shared(&local));
    }"#;
const MEASURE: &str = r#"#include "point.h"
    static int calls; thread_local int depth;
    int measure(Point *point) {
        depth += calls++;
        return doubled(shared(point));
    }
    int unused(Point *point) { return point->x + 7; }"#;
const FLAGS: &str = "-g -gcodeview -fstandalone-debug -fdebug-compilation-dir=. -ffunction-sections";

fn compile(t: &Windows, compiler: &str) {
    t.write("point.h", HEADER);
    t.compile(compiler, &format!("main.cc {FLAGS}"), MAIN);
    // Under emulated TLS, Clang's CodeView names a symbol that nothing defines, which lld refuses.
    let storage = if compiler == "clang" { "-Dthread_local=" } else { "" };
    t.compile(compiler, &format!("measure.cc {FLAGS} {storage}"), MEASURE);
}

fn dump(t: &Windows, what: &str) -> String {
    t.sh(&format!("llvm-pdbutil-19 dump {what} a.pdb"))
}

/// The function, the line and the inlined frames of each of a function's first bytes.
fn symbolize(t: &Windows, symbol: &str) -> String {
    let start = t.address(symbol).unwrap();
    let addresses = Vec::from_iter((start..start + 0x60).map(|address| format!("{address:#x}")));
    t.sh(&format!("llvm-symbolizer-19 --relative-address --obj=a.exe {}", addresses.join(" ")))
}

#[test]
fn a_debugger_finds_types_functions_and_lines_on_both_command_lines() {
    windows(|t| {
        t.build_runtime();
        for compiler in ["cl", "clang"] {
            compile(t, compiler);
            let frames = [&t.lld(), t].map(|t| {
                if compiler == "cl" {
                    assert_eq!(t.link("main.o measure.o runtime.lib /debug /pdbsourcepath:/src /lldmap:map /demangle:no"), "");
                    symbolize(t, "?measure@@YAHPEAUPoint@@@Z")
                } else {
                    assert_eq!(t.cxx("main.o measure.o -Wl,-S,--pdb=,--Xlink=/pdbsourcepath:/src,--Map=map,--no-demangle"), "");
                    symbolize(t, "_Z7measureP5Point")
                }
            });
            assert_eq!(frames[0], frames[1]);
            frames[1].says("doubled\n/src/point.h:5:0\nmeasure");
            assert_eq!(t.run("a.exe"), "6");
            dump(t, "--all")
                .says("S_GDATA32")
                .says("`origin`")
                .says("S_LDATA32")
                .says("S_PUB32")
                .says("SC[.text]");
            assert_eq!(dump(t, "--globals").matches("`Alias`").count(), 1);
            dump(t, "--globals --global-name=main").says("S_PROCREF");
            t.sh("lldb-19 -b a.exe -o 'b measure' -o 'b main.cc:7'")
                .says("at measure.cc:")
                .says("at main.cc:7");
            // lldb finds no type by a name that is mangled for MinGW, in lld's PDB either.
            if compiler == "cl" {
                t.sh("lldb-19 -b a.exe -o 'image lookup -t Point'").says("char tag[3]");
            }
        }
    });
}

#[test]
fn collected_code_leaves_no_record_and_folded_functions_keep_their_names() {
    windows(|t| {
        t.build_runtime();
        compile(t, "cl");
        t.compile(
            "cl",
            "twins.cc -g -gcodeview",
            r#"extern "C" { int one() { return 5; } int two() { return 5; } }"#,
        );
        t.link(
            "main.o measure.o twins.o runtime.lib /debug /opt:ref,icf /include:one /include:two /lldmap:map",
        );
        let records = dump(t, "--symbols --globals --publics");
        records.omits("unused");
        let address = |name: &str| {
            let record = dump(t, "--symbols");
            record.split_once(name).unwrap().1.split_once("addr = ").unwrap().1[..9].to_owned()
        };
        assert_eq!(address("`one`"), address("`two`"));
        assert_eq!(records.matches("`two`").count(), 3);
    });
}

#[test]
fn both_files_depend_on_no_folder_and_on_no_idle_flag() {
    windows(|t| {
        t.build_runtime();
        compile(t, "cl");
        t.write("views.natvis", "<AutoVisualizer/>");
        t.link("main.o measure.o runtime.lib /debug /natvis:views.natvis --manifest=record");
        t.sh("mkdir there; cd there; cp ../*.o ../*.lib ../*.natvis .
              $LD -flavor link /nologo /threads:2 $PWD/main.o measure.o ./runtime.lib /debug /natvis:$PWD/views.natvis /out:a.exe
              cmp a.exe ../a.exe; cmp a.pdb ../a.pdb");
        t.sh("llvm-pdbutil-19 pretty --native --injected-sources --injected-source-content a.pdb")
            .says("views.natvis")
            .says("<AutoVisualizer/>");

        t.text("record").says("[debug_file]\npath = \"a.pdb\"").says("path = \"views.natvis\"");
        t.held("verify record").succeeds().says("debug file a.pdb: same");
        t.write("a.pdb", "other");
        t.held("verify record").stdout.says("debug file a.pdb: changed").says("is not verified");
    });
}

#[test]
fn flags_set_the_names_and_the_page_size() {
    windows(|t| {
        t.build_runtime();
        compile(t, "cl");
        let inputs = "main.o measure.o runtime.lib /debug";
        t.link(&format!("{inputs} /pdbsourcepath:X:/src /pdbaltpath:symbols/%_PDB% /pdbpagesize:8192"));
        dump(t, "--summary --files").says("Block Size: 8192").says(r"X:\src\point.h");
        t.readobj("--coff-debug-directory a.exe").says("PDBFileName: symbols/a.pdb");
        t.link(&format!("{inputs} /pdb:named.pdb"));
        t.sh("llvm-pdbutil-19 dump --files named.pdb").says(r") .\main.cc");

        t.link_fails(&format!("{inputs} /pdb:absent/b.pdb")).says("absent/b.pdb");
        t.link_fails(&format!("{inputs} /pdb:failed.exe")).says("is also the output");
        t.link_fails(&format!("{inputs} /natvis:absent.natvis")).says("absent.natvis");
        t.link_fails("main.o runtime.lib /debug").says("undefined symbol");
        assert!(!t.path("failed.pdb").exists());
    });
}

#[test]
fn diff_names_the_type_the_module_or_the_path() {
    windows(|t| {
        t.build_runtime();
        compile(t, "cl");
        t.link("main.o measure.o runtime.lib /debug");
        t.sh("mv a.pdb old.pdb");
        let diff = |source: &str, flags: &str| {
            t.compile("cl", &format!("measure.cc {FLAGS} {flags}"), source);
            t.link("main.o measure.o runtime.lib /debug");
            t.held("diff old.pdb a.pdb").stdout
        };
        diff(MEASURE, "").says("are the same");
        diff(MEASURE, "-Dtag=label").says("type: Point changed").omits("Base");
        diff(&MEASURE.replace("+ 7", "+ 7000"), "")
            .says("measure.cc changed")
            .says("module: in measure.o, the size of unused changed")
            .omits("type:");
        diff(MEASURE, "-fdebug-compilation-dir=/elsewhere").says("debug-path: ").says("/elsewhere");
        t.held("diff a.pdb a.exe").messages().says("a.exe: not a PDB");
    });
}

/// An object with these records, each of which is a kind and then its fields, as assembler directives.
fn assemble(t: &Windows, name: &str, types_section: &str, types: &[&str], symbols: &[&str]) {
    let records = |records: &[&str]| {
        String::from_iter(records.iter().map(|it| format!(".short 2f-1f\n1: .short {it}\n2:\n")))
    };
    let source = format!(
        ".section {types_section},\"dr\"\n.long 4\n{}.section .debug$S,\"dr\"\n.long 4, 0xf1, 4f-3f\n3:\n{}4:",
        records(types),
        records(symbols)
    );
    t.compile("cl", &format!("{name}.s"), &source);
}

const CONST_INT: &str = "0x1001; .long 0x74; .short 1";
const POINTER_TO_FIRST: &str = "0x1002; .long 0x1000, 0x1000c";

fn typedef(name: &str, index: u32) -> String {
    format!("0x1108; .long {index}; .asciz \"{name}\"")
}

#[test]
fn a_record_that_is_not_understood_spares_its_neighbours() {
    windows(|t| {
        let types = [CONST_INT, "0x7777; .long 0x1000", POINTER_TO_FIRST, "0x1002; .long 0x1009, 0x1000c"];
        let symbols = [&typedef("lost", 0x1001), "0x7778; .long 0x1000", "6", &typedef("kept", 0x1002)];
        assemble(t, "odd", ".debug$T", &types, &symbols);
        // The checker cannot ask lld, which hangs on the type that names a later one.
        t.sh("$HELD -flavor link odd.o /dll /noentry /debug /out:a.dll 2>&1")
            .says("odd.o: the PDB leaves out")
            .says("type record of kind 0x7777")
            .says("symbol record of kind 0x7778");
        dump(t, "--globals --types")
            .says("0x1001 | LF_POINTER [size = 12]\n           referent = 0x1000")
            .says("`lost`\n           original type = 0x0007")
            .says("`kept`\n           original type = 0x1001\n");
    });
}

#[test]
fn precompiled_types_are_read_from_their_object() {
    windows(|t| {
        assemble(
            t,
            "header",
            ".debug$P",
            &[CONST_INT, "0x14; .long 77"],
            &["0x1101; .long 77; .asciz \"header.o\""],
        );
        let precomp = "0x1509; .long 0x1000, 1, 77; .asciz \"header.o\"";
        assemble(t, "user", ".debug$T", &[precomp, POINTER_TO_FIRST], &[&typedef("pointer", 0x1001)]);
        assert_eq!(t.link("user.o header.o /dll /noentry /debug"), "");
        dump(t, "--globals --types")
            .says("0x1001 | LF_POINTER [size = 12]\n           referent = 0x1000")
            .says("original type = 0x1001\n");
        t.link("user.o /dll /noentry /debug").says("user.o: ").says("precompiled header in header.o");
    });
}

/// Its types are a constant `int` and a function, and its ids are a string and a function in that scope.
fn make_type_server(t: &Windows, path: &str, guid: &str) {
    let text = format!(
        "PdbStream: {{ Age: 1, Guid: '{{{guid}-0000-0000-0000-000000000000}}', Signature: 1, Features: [VC140], Version: VC70 }}
TpiStream:
  Version: VC80
  Records:
    - {{ Kind: LF_MODIFIER, Modifier: {{ ModifiedType: 116, Modifiers: [Const] }} }}
    - {{ Kind: LF_ARGLIST, ArgList: {{ ArgIndices: [4096] }} }}
    - {{ Kind: LF_PROCEDURE, Procedure: {{ ReturnType: 4096, CallConv: NearC, Options: [None], ParameterCount: 1, ArgumentList: 4097 }} }}
IpiStream:
  Version: VC80
  Records:
    - {{ Kind: LF_STRING_ID, StringId: {{ Id: 0, String: scope }} }}
    - {{ Kind: LF_FUNC_ID, FuncId: {{ ParentScope: 4096, FunctionType: 4098, Name: served }} }}
"
    );
    t.write("server.yaml", text);
    t.sh(&format!("mkdir -p $(dirname {path}); llvm-pdbutil-19 yaml2pdb --pdb={path} server.yaml"));
}

#[test]
fn a_type_server_is_read_as_a_declared_input() {
    windows(|t| {
        let server = r#"0x1515; .long 0x11111111; .zero 12; .long 1; .asciz "C:\\build\\VC140.pdb""#;
        let function = r#"0x1147; .zero 24; .long 0x1001; .zero 7; .asciz "served""#;
        assemble(
            t,
            "own",
            ".debug$T",
            &["0x1001; .long 0x70; .short 2", "0x1605; .long 0; .asciz \"own\""],
            &[],
        );
        assemble(t, "served", ".debug$T", &[server], &[&typedef("name", 0x1000), function, "0x114f"]);
        t.sh("mkdir sdk; llvm-lib-19 /out:sdk/served.lib served.o");
        let inputs = "own.o /wholearchive:sdk/served.lib /dll /noentry /debug";
        t.link_fails(&format!("{inputs} /wx:4099"))
            .says("served.o): ")
            .says(r"type server C:\build\VC140.pdb");
        make_type_server(t, "sdk/vc140.pdb", "22222222");
        t.link_fails(&format!("{inputs} /wx"))
            .says("sdk/vc140.pdb is damaged, or is from another compilation");
        assert_eq!(t.link(&format!("{inputs} /ignore:4099")), "");

        make_type_server(t, "sdk/vc140.pdb", "11111111");
        assert_eq!(t.link(&format!("{inputs} --manifest=record")), "");
        dump(t, "--globals --symbols --types --ids")
            .says("`name`\n           original type = 0x1001\n")
            .says("type = `0x1003 (const int (const int))`")
            .says("name = served, type = 0x1003, parent scope = 0x1001");
        t.text("record").says("path = \"sdk/vc140.pdb\"");
        t.write("declared", "own.o\nsdk/served.lib\n");
        t.link_fails(&format!("{inputs} --declared-inputs=declared")).says("forbids reading sdk/vc140.pdb");
    });
}

#[test]
fn flags_add_streams_and_a_stripped_pdb() {
    windows(|t| {
        t.build_runtime();
        compile(t, "cl");
        t.write("links.json", "{\"documents\": {}}");
        t.write("index", "SRCSRV");
        let flags = "/sourcelink:links.json /pdbstream:srcsrv=index /pdbstripped:public.pdb /debugtype:cv,fixup,pdata";
        t.link(&format!("main.o measure.o runtime.lib /debug /profile /lldmap:map {flags}"));
        assert_eq!(t.run("a.exe"), "6");
        let export = |stream: &str| {
            t.sh(&format!("llvm-pdbutil-19 export --stream='{stream}' --out=stream a.pdb"));
            t.read("stream")
        };
        assert_eq!(export("sourcelink$1"), t.read("links.json"));
        assert_eq!(export("srcsrv"), b"SRCSRV");
        let streams = dump(t, "--streams");
        let numbered = |name: &str| {
            let line = streams.lines().find(|line| line.contains(name)).unwrap();
            export(line.split_whitespace().nth(1).unwrap())
        };
        let main = t.address("main").unwrap().to_le_bytes();
        assert!(numbered("[Fixup Data]").chunks(12).any(|fixup| fixup[8..] == main));
        t.sh("llvm-objcopy-19 --dump-section=.pdata=pdata a.exe /dev/null");
        assert!(t.read("pdata").starts_with(&numbered("[Pdata]")[32..]));

        let public = t.sh("llvm-pdbutil-19 dump --summary --publics --globals --types --files public.pdb");
        public.says("Is stripped: true").says("`main`").omits("LF_").omits("S_PROCREF").omits("point.h");
        public.says(dump(t, "--summary").lines().find(|line| line.contains("GUID")).unwrap());
    });
}
