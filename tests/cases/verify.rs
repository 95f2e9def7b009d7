//! `held verify`.

use serde_json::{Value, json};

use crate::common::{Case, Text, each_target, x86_64};

fn link(t: &Case, flags: &str) {
    t.gcc("main.c", "int one(), two(); int main() { return one() + two(); }");
    t.gcc("one.c", "int one() { return 0; }");
    t.gcc("two.c", "int two() { return 0; }");
    t.sh("mkdir -p early late; ar rcs late/libtwo.a two.o");
    t.cc(&format!("main.o one.o -Learly -Llate -ltwo -Wl,--manifest=m.toml {flags}"));
}

#[track_caller]
fn differences(t: &Case) -> Value {
    let outcome = t.held("verify --json m.toml");
    assert_eq!(outcome.code, Some(1), "{}", outcome.messages());
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn snapshot(t: &Case) -> String {
    t.sh("find . -type f -printf '%p %i %s %T@\\n' -o -print | sort")
}

#[test]
fn a_sound_link_verifies_and_nothing_changes() {
    each_target(|t| {
        link(t, "-Wl,-Map=map,--log-json=log,--dependency-file=d,--print-gc-sections,--gc-sections,--repro");
        let before = snapshot(t);
        let outcome = t.held("verify m.toml");
        assert_eq!(outcome.stderr, "");
        outcome.succeeds().says("a.out reproduces").omits("removing");
        assert_eq!(snapshot(t), before);
    });
}

#[test]
fn a_library_whose_versions_bear_its_name_verifies() {
    x86_64(|t| {
        t.write("versions", "V1 { *; };");
        link(t, "-shared -Wl,--version-script=versions -o libnamed.so");
        t.held("verify m.toml").succeeds();
    });
}

#[test]
fn each_changed_or_missing_input_is_named() {
    x86_64(|t| {
        link(t, "");
        t.gcc("one.c", "int one() { return 1; }");
        t.sh("rm late/libtwo.a");
        let expected =
            json!([{"path": "one.o", "state": "changed"}, {"path": "late/libtwo.a", "state": "missing"}]);
        assert_eq!(differences(t)["inputs"], expected);
        t.held("verify m.toml").stdout.says("input one.o: changed").says("input late/libtwo.a: missing");
    });
}

#[test]
fn a_library_that_now_hides_another_is_named() {
    x86_64(|t| {
        link(t, "");
        t.sh("cp late/libtwo.a early/");
        assert_eq!(differences(t)["inputs"], json!([{"path": "early/libtwo.a", "state": "unlisted"}]));
    });
}

#[test]
fn a_response_file_is_not_needed_since_its_arguments_are_recorded() {
    x86_64(|t| {
        t.start(&[]);
        t.write("params", "--gc-sections @inner");
        t.write("inner", "start.o");
        t.write("held.toml", "flags = ['--build-id']");
        t.ld("@params --config=held.toml --manifest=m.toml");
        t.sh("rm params inner held.toml");
        t.held("verify m.toml").succeeds().says("input params: missing, but not needed");
        t.sh("rm start.o");
        assert_eq!(differences(t)["inputs"][3], json!({"path": "start.o", "state": "missing"}));
    });
}

#[test]
fn the_output_on_disk_and_the_recorded_one_are_both_compared() {
    x86_64(|t| {
        link(t, "");
        t.sh("strip a.out");
        let answer = differences(t);
        assert_eq!(
            (&answer["output"]["state"], &answer["links"][0]["state"]),
            (&json!("changed"), &json!("same"))
        );
        t.sh("rm a.out");
        assert_eq!(differences(t)["output"]["state"], "missing");

        t.sh("ln -s $LD ld; gcc -B. main.o one.o two.o -Wl,--build-id=uuid,--manifest=m.toml");
        let answer = differences(t);
        assert_eq!(answer["output"]["state"], "same");
        assert_eq!(answer["links"][1]["sections"], json!([".note.gnu.build-id"]));
    });
}

#[test]
fn a_strangers_manifest_cannot_write() {
    x86_64(|t| {
        link(t, "");
        t.write("more", "-Map=victim");
        t.write("more.toml", "flags = ['-Map=victim']");
        let sound = t.text("m.toml");
        let flags = [
            "-ovictim",
            "-Map=victim",
            "--manifest=victim",
            "--dependency-file=victim",
            "--repro=victim",
            "@more",
            "--why-extract=victim",
            "--log-json=victim",
            "--time-trace=victim",
            "--print-symbol-order=victim",
            "--config=more.toml",
            "--separate-debug-file=victim",
        ];
        for flag in flags {
            t.write("m.toml", sound.replacen("arguments = [", &format!("arguments = [\"{flag}\","), 1));
            let before = snapshot(t);
            for command in ["verify m.toml", "report m.toml", "explain m.toml main"] {
                t.held(command).messages().omits("panicked");
                assert_eq!(snapshot(t), before, "{flag} in {command}");
            }
        }
    });
}

#[test]
fn a_plugin_runs_only_with_leave() {
    x86_64(|t| {
        link(t, "");
        t.gcc("plugin.c -fPIC", r#"__attribute__((constructor)) void run() { fopen("ran", "w"); }"#);
        t.cc("-shared plugin.o -o plugin.so");
        t.clang("bitcode.c -flto", "int three() { return 3; }");
        let planted = "arguments = ['--plugin=./plugin.so', 'bitcode.o',";
        t.write("m.toml", t.text("m.toml").replacen("arguments = [", planted, 1));
        t.held("verify m.toml").fails().says("./plugin.so").says("--allow-plugin");
        assert!(!t.path("ran").exists());
    });
}

#[test]
fn links_with_lto_are_replayed_where_the_plugin_allows() {
    x86_64(|t| {
        for flag in ["-flto", "-flto=thin"] {
            t.clang(&format!("main.c {flag}"), "int main() {}");
            t.link("clang", &format!("{flag} main.o -Wl,--manifest=m.toml"));
            t.held("verify --allow-plugin m.toml").succeeds();
            t.held("report --allow-plugin m.toml").succeeds().says("<lto.0>");
        }
        t.gcc("main.c -flto", "int main() {}");
        t.cc("-flto main.o -Wl,--manifest=m.toml");
        t.held("verify --allow-plugin m.toml").fails().says("GCC's LTO cannot be replayed");
    });
}

#[test]
fn trouble_is_exit_code_two() {
    x86_64(|t| {
        t.write("later.toml", "format = 6");
        t.write("other.toml", "\n[package]");
        for (file, message) in
            [("none", "cannot read none"), ("later.toml", "format 6"), ("other.toml", "other.toml:2")]
        {
            let outcome = t.held(&format!("verify {file}"));
            assert_eq!(outcome.code, Some(2));
            outcome.stderr.says(message);
        }
    });
}

#[test]
fn an_input_that_is_no_regular_file_does_not_hang_it() {
    x86_64(|t| {
        link(t, "");
        t.sh("rm one.o; mkfifo one.o");
        assert_eq!(differences(t)["inputs"], json!([{"path": "one.o", "state": "missing"}]));
    });
}

#[test]
fn under_the_name_ld_a_commands_name_is_an_input() {
    x86_64(|t| {
        t.gcc("start.s", ".globl _start\n_start: ret");
        t.sh("mv start.o verify; $LD verify");
        assert!(t.open("a.out").defines("_start"));
    });
}

#[test]
fn a_replay_needs_the_list_of_inputs_and_not_the_same_temporary_folder() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("mkdir work scratch; cp start.o scratch; top=$PWD; cd work
              TMPDIR=$top/scratch $HELD --hermetic --allow-temp-dir $top/scratch/start.o --manifest=m
              TMPDIR=$top/work $HELD verify m");
        t.sh("echo start.o >list; $HELD start.o --declared-inputs=list --manifest=m; rm list");
        let outcome = t.held("verify m");
        assert_eq!(outcome.code, Some(1));
        outcome.stdout.says("input list: missing\n");
    });
}
