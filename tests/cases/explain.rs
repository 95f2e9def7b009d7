//! `held explain` and `--why-live`.

use serde_json::{Value, json};

use crate::common::*;

const RECORDED: &str = "-Wl,--gc-sections,--manifest=m.toml";

#[track_caller]
fn story(t: &Case, symbol: &str) -> Value {
    let answer = Outcome::of(t.command(HELD).args(["explain", "--json", "m.toml", symbol])).succeeds();
    let mut answer: Value = serde_json::from_str(&answer).unwrap();
    assert_eq!(answer["matches"], 1, "{answer}");
    answer["symbols"][0].take()
}

fn column<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// `main` reaches `leaf` through `far` and `middle`, and more directly through `near`.
fn chains(t: &Case) {
    let flags = "-g -ffunction-sections -fdata-sections";
    t.gcc(&format!("main.c {flags}"), "void far(), near(); void dead() {} int main() { far(); near(); }");
    t.gcc(
        &format!("mid.c {flags}"),
        "void leaf(); void middle() { leaf(); } void far() { middle(); } void near() { leaf(); }",
    );
    t.gcc(&format!("leaf.c {flags}"), "\nvoid leaf() { puts(\"leaf\"); }");
    t.gcc("spare.c", "void spare() {}");
    t.tool("ar rcs lib.a leaf.o mid.o spare.o");
}

#[test]
fn a_symbol_has_a_place_a_puller_and_a_shortest_chain() {
    each_target(|t| {
        chains(t);
        let program = t.cc(&format!("main.o lib.a {RECORDED}"));
        let leaf = story(t, "leaf");
        assert_eq!((&leaf["fate"], &leaf["file"]), (&json!("live"), &json!("lib.a(leaf.o)")));
        leaf["source"].as_str().unwrap().says("leaf.c:2");
        assert_eq!(column(&leaf["extractions"], "by"), ["lib.a(mid.o)", "main.o"]);
        assert_eq!(column(&leaf["kept"]["steps"], "name")[..2], ["near", "main"]);
        assert_eq!(leaf["kept"]["root"], "entry point");
        assert_eq!(leaf["position"]["address"], program.address("leaf"));
        t.held("explain m.toml leaf")
            .succeeds()
            .says("referenced by: lib.a(mid.o):(near)")
            .says("entry point");

        for (symbol, fate) in [("dead", "collected"), ("spare", "unwanted"), ("puts", "imported")] {
            assert_eq!(story(t, symbol)["fate"], fate);
        }
        assert_eq!(column(&story(t, "puts")["kept"]["steps"], "name")[0], "leaf");
        t.held("explain m.toml dead").succeeds().says("collected");
        assert_eq!(t.held("explain m.toml no_such_name").code, Some(1));
    });
}

#[test]
fn why_live_prints_chains_as_lld_does() {
    each_target(|t| {
        chains(t);
        let messages = t.cc("main.o lib.a -Wl,--gc-sections,--why-live=mid*,--why-live=dead").messages;
        let start = "live symbol: lib.a(mid.o):(middle)\n>>> referenced by: lib.a(mid.o):(far)\n\
                     >>> referenced by: main.o:(main)\n";
        assert!(messages.starts_with(start) && messages.ends_with(" (entry point)\n"), "{messages}");
        messages.omits("dead");
    });
}

#[test]
fn why_extract_says_what_lld_says() {
    each_target(|t| {
        chains(t);
        t.cc("main.o lib.a -Wl,--why-extract=ours");
        t.lld().cc("main.o lib.a -Wl,--why-extract=theirs");
        // lld lists a member after those that it pulls in, and held before them.
        assert_eq!(t.sh("sort ours").says("lib.a(mid.o)\tlib.a(leaf.o)\tleaf"), &t.sh("sort theirs"));
    });
}

#[test]
fn every_kind_of_root_and_edge_is_named() {
    x86_64(|t| {
        t.gcc("start.s", &function("_start", "lea __start_set(%rip),%rax; call first; call grouped"));
        t.gcc(
            "edges.s",
            r#".text; .globl first; first: ret; .size first,1; neighbour: ret; .size neighbour,1
               .section .text.g,"axG",@progbits,g,comdat; .globl grouped; grouped: ret
               .section .data.g,"awG",@progbits,g,comdat; companion: .byte 0
               .section .meta,"ao",@progbits,first; follower: .byte 0
               .section set,"a"; member: .byte 0
               .section .held,"aR"; retained: .byte 0
               .section .kept,"a"; scripted: .byte 0
               .section .text.e,"ax"; .globl exported, also; exported: ret; also: ret
               .section .text.u,"ax"; .globl asked; asked: ret"#,
        );
        t.write("keep.ld", "SECTIONS { .kept : { KEEP(*(.kept)) } } INSERT AFTER .text;");
        t.ld("start.o edges.o -pie -T keep.ld -u asked -u also --export-dynamic-symbol=exported --gc-sections --manifest=m.toml");
        for (symbol, reason) in [
            ("neighbour", "in live section: edges.o:(.text)"),
            ("companion", "in a group with: edges.o:(.text.g)"),
            ("follower", "attached to: edges.o:(.text)"),
            ("member", "between bounds used by: start.o:(_start)"),
            ("retained", "root: retained"),
            ("scripted", "root: KEEP"),
            ("exported", "kept     which is a root: exported"),
            ("asked", "root: named by a flag"),
        ] {
            t.held(&format!("explain m.toml {symbol}")).succeeds().says(reason);
        }
    });
}

#[test]
fn names_may_be_mangled_demangled_or_globs() {
    x86_64(|t| {
        t.gcc("m.cc", "namespace n { struct S { int operator[](char *); }; int S::operator[](char *) { return 0; } }\nint main() {}");
        t.cxx("m.o -Wl,--manifest=m.toml");
        for name in ["_ZN1n1SixEPc", "n::S::operator[](char*)", "n::S::operator[]", "n::*", "_ZN1n*"] {
            assert_eq!(story(t, name)["mangled"], "_ZN1n1SixEPc");
        }
        t.held("explain m.toml * --limit=2").succeeds().says("more; --limit=0");
        t.held("explain m.toml * --limit=0").succeeds().omits("more; --limit=0");
    });
}

#[test]
fn folding_is_told_and_so_is_what_prevented_it() {
    each_target(|t| {
        t.gcc(
            "m.cc -O1 -ffunction-sections -fno-inline",
            r#"extern "C" { int x(int), y(int);
               int one(int a) { return a * 3; }          int two(int a) { return a * 3; }
               int calls_x(int a) { return x(a) + 7; }   int calls_y(int a) { return y(a) + 7; }
               int seven(int a) { return x(a) * a + 7; } int nine(int a) { return x(a) * a + 9; }
               int taken(int a) { return a * a * a; }    int plain(int a) { return a * a * a; }
               int ints(int a) { try { return x(a); } catch (int) { return 0; } }
               int longs(int a) { try { return x(a); } catch (long) { return 0; } }
               int (*pointer)(int) = taken; } int main() {}"#,
        );
        t.gcc("x.c -ffunction-sections", "int x(int a) { return a; } int y(int a) { return -a; }");
        t.cxx("m.o x.o -Wl,--icf=safe,--manifest=m.toml");
        assert_eq!(story(t, "two")["folding"]["into"]["name"], "one");
        assert_eq!(column(&story(t, "one")["folding"]["twins"], "name"), ["two"]);
        assert_eq!(story(t, "two")["position"]["address"], story(t, "one")["position"]["address"]);
        let apart = |symbol, twin: &str, reason| {
            let folding = &story(t, symbol)["folding"];
            assert_eq!(folding["nearest"]["name"], twin);
            assert_eq!(folding["reasons"].as_array().unwrap().len(), 1, "{folding}");
            folding["reasons"][0].as_str().unwrap().says(reason);
        };
        apart("calls_x", "calls_y", "it refers to x, and the twin to y");
        apart("seven", "nine", "their bytes differ");
        apart("taken", "plain", "its address is taken");
        apart("plain", "taken", "the twin's address is taken");
        apart("ints", "longs", "landing pads differ");
        t.cxx("m.o x.o -Wl,--icf=all,--keep-unique=two,--manifest=m.toml");
        apart("two", "one", "--keep-unique");
        t.cxx("m.o x.o -Wl,--manifest=m.toml");
        apart("two", "one", "there is no --icf");
    });
}

#[test]
fn ordering_gives_a_rank_and_neighbours() {
    x86_64(|t| {
        chains(t);
        t.write("calls", "main near 100\nnear leaf 100\n");
        t.cc(&format!("main.o lib.a {RECORDED},--call-graph-ordering-file=calls"));
        let position = &story(t, "near")["position"];
        assert_eq!(
            (&position["ordered_by"], &position["rank"]),
            (&json!("--call-graph-ordering-file"), &json!([2, 3]))
        );
        assert_eq!([&position["after"]["name"], &position["before"]["name"]], ["main", "leaf"]);
        assert_eq!(story(t, "far")["position"]["rank"], Value::Null);
    });
}

#[test]
fn landing_pads_list_their_catches_and_cleanups() {
    each_target(|t| {
        let source = "namespace { struct Own {}; } struct Guard { ~Guard() { puts(\"\"); } };
            void risky() { puts(\"\"); }
            void catches() { try { risky(); } catch (int) {} catch (Own &) {} catch (...) {} }
            void cleans() { Guard guard; risky(); }
            void promises() throw(long) { risky(); }
            int main() {}";
        for compiler in ["gcc", "clang"] {
            t.compile(compiler, "m.cc -std=c++14 -fPIC -w", source);
            t.cxx("m.o -Wl,--manifest=m.toml");
            let first_pad = |symbol| story(t, symbol)["landing_pads"][0]["handlers"].take();
            assert_eq!(column(&first_pad("catches"), "type"), ["int", "(anonymous namespace)::Own", "..."]);
            assert_eq!(first_pad("cleans"), json!([{"kind": "cleanup"}]));
            assert_eq!(first_pad("promises"), json!([{"kind": "allow", "types": ["long"]}]));
            assert_eq!(story(t, "risky")["landing_pads"], json!([]));
            t.held("explain m.toml catches").succeeds().says("catch (int), catch (");
        }
    });
}

#[test]
fn no_answer_is_given_about_other_inputs() {
    x86_64(|t| {
        chains(t);
        t.cc(&format!("main.o lib.a {RECORDED}"));
        t.sh("rm a.out; $HELD explain m.toml main; ar d lib.a spare.o");
        for command in ["explain m.toml main", "report m.toml"] {
            let outcome = t.held(command);
            assert_eq!(outcome.code, Some(2));
            outcome.stderr.says("input lib.a: changed");
        }
    });
}

#[test]
fn a_replay_that_is_not_the_recorded_link_gets_a_warning() {
    x86_64(|t| {
        t.start(&[]);
        let warnings = || {
            let outcomes = ["explain m.toml _start", "report m.toml"].map(|command| t.held(command));
            assert_eq!(outcomes[0].stderr, outcomes[1].stderr);
            assert!(outcomes.iter().all(|outcome| outcome.code == Some(0) && !outcome.stdout.is_empty()));
            outcomes[0].stderr.clone()
        };
        t.ld("start.o --manifest=m.toml");
        assert_eq!(warnings(), "");
        let recorded = t.text("m.toml");

        t.write("m.toml", recorded.replace(env!("CARGO_PKG_VERSION"), "0.1.0"));
        warnings().says("warning: m.toml: the manifest is from held 0.1.0").omits("differs");

        t.write("m.toml", recorded.replace("arguments = [", "arguments = [\"--build-id\", "));
        warnings().says("the replay differs from the recorded a.out in").says(".note.gnu.build-id");
    });
}

#[test]
fn a_missing_input_comes_with_the_way_to_keep_it() {
    x86_64(|t| {
        let all_say = |cure: &str| {
            for command in ["explain m.toml main", "report m.toml", "verify m.toml"] {
                assert_eq!(t.held(command).messages().matches(cure).count(), 1, "{command}: {cure}");
            }
        };
        t.write("main.c", "int main() {}");
        for compiler in ["gcc -B$(dirname $LD)", "clang-19 --ld-path=$LD"] {
            t.sh(&format!("{compiler} main.c -Wl,--manifest=m.toml"));
            all_say("compile with -c first");
        }

        t.write("main.rs", "fn main() {}");
        let rustc = "rustc main.rs -Clinker-features=-lld -Clink-arg=-B$(dirname $LD) -Clink-arg=-Wl,--manifest=m.toml";
        t.sh(&format!("{rustc} -Cprefer-dynamic"));
        all_say("-Csave-temps");
        t.sh(&format!("{rustc} -Cprefer-dynamic -Csave-temps"));
        t.held("explain m.toml main").succeeds().says("placed");

        t.start(&[]);
        t.ld("start.o --manifest=m.toml");
        t.sh("rm start.o");
        all_say("the folder where the link ran");
    });
}

#[test]
fn a_binary_is_not_taken_for_a_manifest() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o");
        t.tool("ar rc lib.a start.o");
        for (file, what) in [("a.out", "an ELF file"), ("lib.a", "an archive")] {
            for command in
                [format!("explain {file} main"), format!("attest {file}"), format!("verify {file}")]
            {
                t.held(&command)
                    .fails()
                    .says(&format!("{file}: {what}, not a manifest"))
                    .says("--manifest=FILE");
            }
        }
    });
}

#[test]
fn a_chain_through_the_got_is_one_of_references_and_has_an_end() {
    x86_64(|t| {
        let function = |name: &str, body: &str| {
            format!(
                ".section .text.{name}; .globl {name}; .type {name},@function; {name}: {body}; .size {name},.-{name};"
            )
        };
        let code = [
            function("_start", "call first"),
            function("first", "pushq second@GOTPCREL(%rip)"),
            function("second", "pushq first@GOTPCREL(%rip)"),
        ];
        t.gcc("a.s", &code.concat());
        let chain = t.held("a.o -pie --gc-sections --why-live=second").succeeds();
        assert_eq!(chain.matches("referenced by").count(), 2, "{chain}");
        chain.omits("unwind");
    });
}

#[test]
fn a_computed_symbol_is_not_defined_by_the_file_that_uses_it() {
    x86_64(|t| {
        t.gcc("a.s", ".globl _start; _start: ret; .data; .quad by_flag, by_script, _end");
        t.write("more.ld", "\nPROVIDE(by_script = _start);");
        t.held("a.o more.ld --defsym=by_flag=1 --manifest=m.toml").succeeds();
        for (symbol, definer) in [("by_flag", "--defsym"), ("by_script", "more.ld:2"), ("_end", "the linker")]
        {
            assert_eq!(story(t, symbol)["file"], definer);
        }
    });
}
