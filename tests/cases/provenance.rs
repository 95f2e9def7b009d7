//! The manifest, the depfile and the tar of `--repro`, and that none of them varies.

use crate::common::*;

fn sha256(t: &Case, command: &str) -> String {
    t.sh(&format!("{command} | sha256sum"))[..64].to_owned()
}

fn hello(t: &Case) {
    t.gcc("main.c", "void greet(); int main() { greet(); }");
    t.gcc("lib/greet.c", "void greet() { puts(\"hello\"); }");
    t.tool("ar rcs lib/libgreet.a lib/greet.o");
}

#[test]
fn a_manifest_holds_the_digests_that_sha256sum_gives() {
    x86_64(|t| {
        hello(t);
        let program = t.cc("main.o -Llib -lgreet -Wl,--manifest=m.toml,-Map=map,--time-trace=trace.json");
        t.text("m.toml").omits("threads").omits("trace.json").omits("plugin").omits("m.toml");
        let manifest: toml::Table = t.text("m.toml").parse().unwrap();
        let find = |list: &toml::Value, key: &str, value: &str| {
            list.as_array().unwrap().iter().find(|entry| entry[key].as_str() == Some(value)).unwrap().clone()
        };
        let (output, library) = (&manifest["output"], find(&manifest["input"], "path", "lib/libgreet.a"));
        assert_eq!(manifest["format"].as_integer(), Some(5));
        assert_eq!(output["sha256"].as_str(), Some(&*sha256(t, "cat a.out")));
        assert_eq!(output["size"].as_integer(), Some(program.bytes.len() as i64));
        assert_eq!(library["sha256"].as_str(), Some(&*sha256(t, "cat lib/libgreet.a")));
        assert_eq!(library["asked_by"].as_str(), Some("-lgreet"));
        t.write("text", program.section(".text").bytes);
        assert_eq!(
            find(&output["section"], "name", ".text")["sha256"].as_str(),
            Some(&*sha256(t, "cat text"))
        );
    });
}

#[test]
fn an_unused_plugin_is_no_part_of_a_link() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o --manifest=plain.toml");
        t.ld("start.o --manifest=m.toml -plugin /absent/lto.so -plugin-opt=/absent/wrapper -plugin-opt -fresolution=x");
        assert_eq!(t.text("m.toml"), t.text("plain.toml"));
    });
}

/// Makes `m.o`, and a profile of it.
fn sizeable_program(t: &Case) {
    let source =
        "#include <regex>\nint main(int, char **v) { return std::regex_match(v[0], std::regex(\"a\")); }";
    t.gcc("m.cc -g -ffunction-sections -fdata-sections", source);
    t.sh(r#"nm m.o | awk '$2 == "W" { f[++n] = $3; print f[int(n / 3) + 1], $3, n * 7919 % 1000 + 1 }' >calls"#);
}

/// Links in `folder`, with all that uses floating point or picks code by the processor, and gives the
/// digests of every file. `linker` is a shell command.
fn digests(t: &Case, folder: &str, linker: &str) -> [String; 2] {
    t.write(&format!("{folder}/ld"), format!("#!/bin/sh\n{linker} \"$@\"\n"));
    let passes = "--gc-sections,--icf=all,--call-graph-ordering-file=calls,--build-id,--gdb-index";
    let records = "--manifest=m.toml,--log-json=log,--dependency-file=d,--repro=r.tar,-Map=map";
    let digests = [("hfsort", "zlib"), ("cdsort", "zstd")].map(|(sort, compression)| {
        let flags = format!(
            "{passes},{records},--call-graph-profile-sort={sort},--compress-debug-sections={compression}"
        );
        t.sh(&format!(
            "cp m.o calls {folder}; cd {folder}; chmod +x ld
             g++ -B. m.o -Wl,{flags} 2>&1; sed -i '/^held_build =/d' m.toml
             sha256sum a.out m.toml log d r.tar map"
        ))
    });
    t.text(&format!("{folder}/log")).says("\"collected\"").says("\"folded\"").says("\"merged\"");
    digests
}

#[test]
fn nothing_varies_with_threads_folder_or_locale() {
    x86_64(|t| {
        sizeable_program(t);
        let expected = digests(t, "a", "LC_ALL=C $LD --threads=1");
        assert_eq!(digests(t, "b/deeper", "LC_ALL=tr_TR.UTF-8 $LD --threads=7"), expected);
    });
}

#[test]
#[ignore = "needs an optimised held in HELD_TEST_RELEASE, which `tests/run builds` makes"]
fn nothing_varies_with_the_processor_or_the_build_of_held() {
    let release = std::env::var("HELD_TEST_RELEASE").unwrap();
    x86_64(|t| {
        sizeable_program(t);
        let expected = digests(t, "debug", "$LD");
        assert_eq!(digests(t, "release", &release), expected);
        assert_eq!(digests(t, "emulated", &format!("qemu-x86_64 -cpu qemu64 {release}")), expected);
    });
}

#[test]
fn the_log_has_the_events_and_fields_that_the_manual_lists() {
    x86_64(|t| {
        t.start(&["a", "b"]);
        t.gcc("lib.s", &["a", "b", "dead"].map(|name| function(name, "")).concat());
        t.tool("ar rcs lib.a lib.o");
        t.write("calls", "_start a 5\n_start absent 1\n");
        t.ld("start.o lib.a --gc-sections --icf=all --call-graph-ordering-file=calls --log-json=good");
        t.ld_fails("start.o --log-json=bad");
        let mut events = std::collections::BTreeSet::new();
        for line in (t.text("good") + &t.text("bad")).lines() {
            let mut fields: serde_json::Map<_, _> = serde_json::from_str(line).unwrap();
            let event = fields.remove("event").unwrap().as_str().unwrap().to_owned();
            let mut manual = include_str!("../../docs/hermetic.md").lines();
            let row = manual.find(|row| row.starts_with(&format!("| `{event}` |"))).expect(line);
            fields.keys().for_each(|field| _ = row.says(&format!("`{field}`")));
            events.insert(event);
        }
        assert_eq!(
            Vec::from_iter(events),
            ["collected", "error", "extracted", "folded", "merged", "start", "warning"]
        );
    });
}

#[test]
fn a_time_trace_and_the_stats_name_the_phases() {
    x86_64(|t| {
        t.start(&[]);
        let stats = t.sh("$LD start.o --gc-sections --icf=all --stats --time-trace=trace.json");
        let trace: serde_json::Value = serde_json::from_str(&t.text("trace.json")).unwrap();
        for phase in ["resolve", "gc", "icf", "layout", "write"] {
            stats.says(phase);
            let mut events = trace["traceEvents"].as_array().unwrap().iter();
            assert!(
                events.any(|event| event["name"] == phase && event["ph"] == "X" && event["dur"].is_number())
            );
        }
    });
}

/// Every build of held must pass this, debug or release, on any host. A change of version or of layout
/// changes the digests, and then empties every user's cache: update them only on purpose.
///
/// No compiler had a hand in `golden.o`. Its `_start` calls two twins and exits with 42, and a third function is dead.
#[test]
fn golden_link() {
    x86_64(|t| {
        t.write("fixed.o", include_bytes!("golden.o"));
        t.ld("fixed.o --hermetic --gc-sections --icf=all --build-id --manifest=m.toml --log-json=log");
        assert_eq!(t.run("a.out").code, Some(42));
        t.sh("sed -i /^held_build/d m.toml");
        assert_eq!(t.sh("sha256sum fixed.o a.out m.toml log"), include_str!("golden.sha256"));
        t.sh("qemu-x86_64 -cpu qemu64 $HELD verify m.toml");
    });
}

#[test]
fn make_relinks_by_the_depfile() {
    x86_64(|t| {
        hello(t);
        t.sh("mv lib 'my #1 $lib'; ln -s $LD ld");
        t.write(
            "Makefile",
            "app:\n\tgcc -B. main.o -L'my #1 $$lib' -lgreet -Wl,--dependency-file=d -o app\n-include d\n",
        );
        t.sh("make; make --question");
        let is_stale = |change: &str| t.sh(&format!("{change}; make --question || echo $?")) == "1\n";
        assert!(is_stale("touch -d tomorrow my*/libgreet.a"));
        assert!(is_stale("rm my*/libgreet.a"));
    });
}

#[test]
fn a_repro_tar_links_again_without_the_original_files() {
    x86_64(|t| {
        hello(t);
        t.sh("mkdir -p build/deep 'odd \"name\"'; mv main.o 'odd \"name\"'/; ln -s $LD ld");
        t.sh("cd build/deep; gcc -B../.. ../../odd*/main.o -L$PWD/../../lib -lgreet -o app -Wl,--repro,--hermetic,--allow-root=/");
        t.sh("rm -r lib odd*; mkdir far; tar -C far -xf build/deep/app.repro.tar");
        t.sh("far/repro/link.sh --dependency-file=../../../../../d; cmp far/repro/a.out build/deep/app");
        t.text("d").says("libc.so.6").omits(" /");
    });
}

#[test]
fn a_repro_tar_does_its_lto_with_an_installed_compiler() {
    x86_64(|t| {
        for compiler in ["gcc", "clang-19"] {
            t.write("a.c", "void _start() {}");
            t.sh(&format!(
                "{compiler} -flto -c a.c; $HELD a.o --lto-compiler=$(command -v {compiler}) --repro=r.tar
                 rm -rf repro; tar xf r.tar; repro/link.sh; cmp a.out repro/a.out"
            ));
        }
    });
}
