//! `held report`: its data and its table.

mod page;

use serde_json::Value;

use crate::common::*;

const LIBRARY: &str = "bazel-out/k8-opt/bin/net/_objs/client/get.o";

/// `table` is kept by `get`, which `main` calls. `again` folds, `dead` is collected, and two libraries idle.
fn link(t: &Case, table_size: usize, flags: &str) -> Binary {
    let options = "-g -O1 -fPIC -ffunction-sections -fdata-sections";
    t.gcc(
        &format!("main.c {options}"),
        "int get(int), again(int); int main(int n, char **v) { return get(n) - again(n); }",
    );
    t.gcc(
        &format!("{} {options}", LIBRARY.replace(".o", ".c")),
        &format!(
            "static const char table[{table_size}] = {{1}}; char zeros[9000]; const char dead[7000] = {{2}};
             int get(int n) {{ return table[n] + zeros[n]; }} int again(int n) {{ return table[n] + zeros[n]; }}"
        ),
    );
    t.gcc("idle.c", "void idle() {}");
    t.tool("ar rcs libidle.a idle.o");
    t.cc(&format!("main.o {LIBRARY} libidle.a -lm -Wl,--manifest=m.toml {flags}"))
}

const SMALL: &str = "-Wl,--gc-sections,--icf=all";

fn data(t: &Case, flags: &str) -> Value {
    serde_json::from_str(&t.held(&format!("report m.toml --json {flags}")).succeeds()).unwrap()
}

#[track_caller]
fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|item| item["name"] == name).unwrap_or_else(|| panic!("no {name}"))
}

#[test]
fn bytes_go_to_their_targets_files_and_symbols() {
    each_target(|t| {
        let program = link(t, 5000, SMALL);
        let report = data(t, "");
        let (symbols, targets) = (&report["symbols"], &report["targets"]);
        let follow = |list: &str, index: &Value| &report[list][index.as_u64().unwrap() as usize];
        let table = named(symbols, "table");
        assert_eq!(table["size"], 5000);
        assert_eq!(follow("files", &table["file"])["name"], LIBRARY);
        assert_eq!(follow("symbols", &table["kept_by"])["name"], "get");
        assert_eq!(follow("symbols", &named(symbols, "again")["folded_into"])["name"], "get");
        assert_eq!([&named(symbols, "again")["size"], &named(symbols, "zeros")["size"]], [0, 0]);
        assert_eq!(named(&report["sections"], ".text")["size"], program.section(".text").size);

        let client = named(targets, "//net:client");
        assert_eq!((&client["collected"], &client["folded"]), (&7000.into(), &named(symbols, "get")["size"]));
        let unused = ["//net:client", "libc.so.6", "libidle.a", t.pick("libm.so.6", "libm.so")]
            .map(|name| &named(targets, name)["unused"]);
        assert_eq!(unused, [false, false, true, true]);
        t.held("report m.toml").succeeds().says("//net:client").says("5000").says("\n  libidle.a\n");
    });
}

#[test]
fn every_list_adds_up_to_the_file_whatever_its_kind() {
    each_target(|t| {
        link(t, 10, "");
        for flags in [
            SMALL,
            "-static",
            "-shared -s",
            "-r -nostdlib -Wl,--unique",
            "-Wl,--emit-relocs",
            "-Wl,--compress-debug-sections=zlib,--gdb-index",
            "-Wl,--separate-debug-file",
            "-Wl,-z,nosectionheader",
            "-static -Wl,--oformat=binary",
        ] {
            let size = t.cc(&format!("main.o {LIBRARY} -Wl,--manifest=m.toml {flags}")).bytes.len() as u64;
            let report = data(t, "");
            assert_eq!(report["size"], size, "{flags}");
            for list in ["sections", "targets", "files", "symbols"] {
                let sizes =
                    report[list].as_array().unwrap().iter().map(|item| item["size"].as_u64().unwrap());
                assert_eq!(sizes.sum::<u64>(), size, "{list} with {flags}");
            }
        }
    });
}

#[test]
fn a_base_shows_what_grew() {
    x86_64(|t| {
        link(t, 5000, SMALL);
        t.held("report m.toml --json -o old.json").succeeds();
        link(t, 8000, SMALL);
        let growth = &data(t, "--base old.json")["growth"];
        assert_eq!(growth["symbols"][0], serde_json::json!({"name": "table", "before": 5000, "after": 8000}));
        assert_eq!(growth["targets"][0]["name"], "//net:client");
        t.held("report m.toml --base old.json").succeeds().says("+3000");
        t.held("report m.toml --base m.toml").fails().says("m.toml: not what `held report --json` writes");
    });
}

/// Has aliases, labels, symbols in mergeable sections, imports, and something for GC and for ICF.
fn link_odd_names(t: &Case) -> Binary {
    let source = r#"#include <stdio.h>
        struct A { A(); ~A(); }; A::A() { puts("made"); } A::~A() { puts("gone"); }
        extern "C" int first_name(int n) { return n + 1; }
        extern "C" int second_name(int) __attribute__((alias("first_name")));
        int one(int n) { return n * 77; } int twin(int n) { return n * 77; }
        extern const char dead[7000] = {1}, text[], same_text[], label[];
        int main(int n, char **) { A a; return one(n) + twin(n) + second_name(n) + text[n] + same_text[n] + label[n]; }"#;
    t.gcc("main.cc -O1 -fno-inline -ffunction-sections -fdata-sections", source);
    let assembly = r#".globl text, same_text, label, number; number = 5
        .section .rodata.str1.1,"aMS",%progbits,1
        text: .asciz "some text"; .size text, 10
        same_text: .asciz "some text"; .size same_text, 10
        .section .rodata.label,"a"; label: .byte 1, 2; inner: .byte 3"#;
    t.gcc("odd.s", assembly);
    t.cxx(&format!("main.o odd.o {SMALL} -Wl,--manifest=m.toml"))
}

#[test]
fn every_name_is_in_the_data_and_what_was_taken_adds_up() {
    each_target(|t| {
        link_odd_names(t);
        for subject in ["m.toml", "a.out"] {
            let text = t.held(&format!("report {subject} --json")).succeeds();
            for name in t.tool("nm -j a.out").lines() {
                text.says(&format!("\"{}\"", name.split('@').next().unwrap()));
            }
        }
        let report = data(t, "");
        let file_of =
            |name| &report["files"][named(&report["symbols"], name)["file"].as_u64().unwrap() as usize];
        assert_eq!(["text", "same_text", "inner"].map(|name| &file_of(name)["name"]), ["odd.o"; 3]);
        assert!(file_of("puts")["name"].as_str().unwrap().ends_with("libc.so.6"));
        assert_eq!(["text", "same_text"].map(|name| &named(&report["symbols"], name)["size"]), [10, 0]);
        let sum = |list: &str, key: &str| -> u64 {
            report[list].as_array().unwrap().iter().filter_map(|item| item[key].as_u64()).sum()
        };
        assert_eq!(report["collected"], sum("collected_symbols", "size"));
        assert_eq!(report["folded"], sum("symbols", "folded"));
        assert_ne!(report["folded"], 0);
    });
}

#[test]
fn a_base_with_only_the_first_keys_of_its_format_opens_and_a_damaged_one_does_not() {
    x86_64(|t| {
        link(t, 5000, SMALL);
        let base = r#"{"format": 1, "output": "a.out", "size": 10, "collected": 0, "folded": 0,
            "sections": [{"name": ".rodata", "size": 10}],
            "targets": [{"name": "x.o", "kind": "object", "size": 10, "collected": 0, "folded": 0, "unused": false}],
            "files": [{"name": "x.o", "target": 0, "size": 10}],
            "symbols": [{"name": "table", "file": 0, "section": 0, "size": 10}]}"#;
        t.write("old.json", base);
        assert_eq!(named(&data(t, "--base old.json")["symbols"], "table")["before"], 10);
        t.write("old.json", base.replace(r#""file": 0"#, r#""file": 1"#));
        t.held("report m.toml --base old.json").fails().says("old.json: damaged");
    });
}

#[test]
fn progress_shows_on_a_terminal_only() {
    x86_64(|t| {
        link(t, 10, "");
        t.sh("script -qec \"$HELD report m.toml -o r.html\" /dev/null").says("[2/4] replaying the link");
        assert_eq!(t.held("report m.toml -o r.html").messages(), "");
    });
}

#[test]
fn a_gate_fails_on_growth_of_a_manifest_a_report_or_any_binary() {
    x86_64(|t| {
        link(t, 5000, SMALL);
        t.sh("$HELD report m.toml --json -o old.json; strip a.out -o old");
        link(t, 50000, SMALL);
        t.sh("$HELD report m.toml --json -o new.json; strip a.out -o new");
        for subject in ["m.toml --base old.json", "new.json --base old.json", "new --base old"] {
            for (limit, code) in [("0", 1), ("40000", 1), ("60000", 0), ("50%", 1), ("2000.5%", 0)] {
                let outcome = t.held(&format!("report {subject} --max-growth={limit}"));
                outcome.stdout.says("+45000");
                assert_eq!(
                    (outcome.code, outcome.stderr.contains("the limit is")),
                    (Some(code), code == 1),
                    "{limit}"
                );
            }
        }
        t.held("report old --base new --max-growth=0").succeeds();
        t.held("report new --base old --max-growth=much").fails().says("a number of bytes");
        t.held("report new --max-growth=1").fails().says("--base");
    });
}

#[test]
fn a_neighbour_of_an_export_is_not_called_exported() {
    x86_64(|t| {
        t.gcc(
            "lib.c -fPIC",
            r#"__attribute__((visibility("hidden"))) void neighbour() {} void api() {} void more() {}"#,
        );
        t.cc("-shared lib.o -Wl,--gc-sections,--manifest=m.toml");
        let report = data(t, "");
        let [neighbour, api, more] = ["neighbour", "api", "more"].map(|name| named(&report["symbols"], name));
        assert_eq!([&api["root"], &more["root"]], ["exported", "exported"]);
        assert_eq!((&neighbour["root"], &neighbour["shares_section"]), (&Value::Null, &true.into()));
        assert_eq!(report["symbols"][neighbour["kept_by"].as_u64().unwrap() as usize]["root"], "exported");
        t.held("explain m.toml neighbour")
            .succeeds()
            .says("in live section: lib.o:(.text)")
            .says("which also holds: lib.o:(");
    });
}

#[test]
fn no_name_stays_mangled() {
    let source = r#"struct A { virtual int f(int); }; struct B : virtual A { int f(int); };
                    int A::f(int n) { switch (n) { case 0: throw 1; } return 0; }
                    int B::f(int n) { try { return A::f(n); } catch (...) { return 1; } } int main() { return B().f(1); }"#;
    x86_64(|t| {
        t.gcc("main.cc -ffunction-sections -fdata-sections", source);
        t.cxx("main.o -Wl,--manifest=m.toml");
        let report = data(t, "");
        let names = Vec::from_iter(
            report["symbols"].as_array().unwrap().iter().map(|symbol| symbol["name"].as_str().unwrap()),
        );
        let names = names.join("\n");
        names.omits("_Z").says("(.gcc_except_table of B::f(int))");
        for spelled in t.sh("nm --defined-only main.o | grep -o '_ZT.*' | c++filt").lines() {
            names.says(spelled);
        }
    });
}

#[test]
fn a_report_is_not_written_over_what_it_describes() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o --manifest=m.toml");
        for file in ["m.toml", "start.o", "a.out"] {
            let before = t.read(file);
            t.held(&format!("report m.toml -o ./{file}")).fails().says("it is the input");
            assert!(t.read(file) == before);
        }
        t.write("calls", "# callgrind format\nevents: Ir\nfn=a\ncfn=b\ncalls=1 1\n1 1\n");
        t.held("profile calls -o ./calls").fails().says("it is the input");
    });
}

#[test]
fn the_commands_own_files_may_have_any_bytes_in_their_names() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o --manifest=m.toml");
        let script = r"name=$'caf\xe9'; cp m.toml $name.toml; cp a.out $name
            $HELD report $name.toml --json -o $name.json; $HELD report $name.toml --base $name.json
            $HELD verify $name.toml; $HELD explain $name.toml _start; $HELD diff a.out $name";
        t.sh(script).says("reproduces").says("are the same");
    });
}

#[test]
fn code_is_code_in_an_output_without_section_headers() {
    x86_64(|t| {
        t.gcc("a.c", "void _start() {}");
        for flag in ["-znosectionheader", "--oformat=binary"] {
            t.held(&format!("a.o {flag} -o out --manifest=m.toml")).succeeds();
            let report = t.held("report m.toml").succeeds();
            report.says("%  code");
            assert_eq!(report.contains(".comment"), String::from_utf8_lossy(&t.read("out")).contains("GCC:"));
        }
    });
}
