//! Execution logs that are written here, in both of Bazel's formats.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{audit, summary};
use crate::common::{Case, Text, x86_64};

/// A path, and its bytes.
pub type File = (String, String);

#[derive(Clone)]
pub struct Spawn {
    pub label: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, &'static str)>,
    pub inputs: Vec<File>,
    pub output: File,
    pub exit_code: usize,
}

pub fn output_path(name: &str) -> String {
    format!("bazel-out/k8-opt/bin/{name}")
}

/// An input that is no source starts with a colon.
fn spawn(name: &str, inputs: &[(&str, &str)], bytes: &str) -> Spawn {
    let path = |name: &str| name.strip_prefix(':').map_or(name.into(), output_path);
    Spawn {
        label: format!("//:{name}"),
        arguments: vec!["tool".into()],
        variables: vec![("PATH", "/bin")],
        inputs: inputs.iter().map(|(name, bytes)| (path(name), bytes.to_string())).collect(),
        output: (output_path(name), bytes.into()),
        exit_code: 0,
    }
}

fn hash(bytes: &str) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub fn write_json(t: &Case, name: &str, spawns: &[Spawn]) {
    let file = |(path, bytes): &File| {
        let digest =
            json!({"hash": hash(bytes), "sizeBytes": bytes.len().to_string(), "hashFunctionName": "SHA-256"});
        json!({"path": path, "digest": digest})
    };
    let record = |spawn: &Spawn| {
        let variables = spawn.variables.iter().map(|(name, value)| json!({"name": name, "value": value}));
        let record = json!({
            "commandArgs": spawn.arguments,
            "environmentVariables": Value::from_iter(variables),
            "inputs": Value::from_iter(spawn.inputs.iter().map(file)),
            "listedOutputs": [spawn.output.0],
            "actualOutputs": [file(&spawn.output)],
            "mnemonic": "Make",
            "targetLabel": spawn.label,
            "exitCode": spawn.exit_code,
        });
        format!("{record:#}")
    };
    t.write(name, String::from_iter(spawns.iter().map(record)));
}

fn varint(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], varint(number >> 7)].concat() }
}

fn number(tag: usize, value: usize) -> Vec<u8> {
    [varint(tag << 3), varint(value)].concat()
}

fn field(tag: usize, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(tag << 3 | 2), &varint(bytes.as_ref().len()), bytes.as_ref()].concat()
}

/// An action's inputs are put into a chain of sets, `per_set` in each. The log is not compressed.
pub fn write_compact(t: &Case, name: &str, spawns: &[Spawn], per_set: usize) {
    let mut entries = vec![field(2, field(1, "SHA-256"))];
    let mut add = |tag: usize, fields: &[Vec<u8>]| {
        entries.push([number(1, entries.len()), field(tag, fields.concat())].concat());
        entries.len() - 1
    };
    let file = |(path, bytes): &File| {
        [field(1, path), field(2, [field(1, hash(bytes)), number(2, bytes.len())].concat())]
    };
    for spawn in spawns {
        let mut set = 0;
        for inputs in spawn.inputs.chunks(per_set) {
            let mut fields = Vec::from_iter(inputs.iter().map(|input| number(5, add(3, &file(input)))));
            if set != 0 {
                fields.push(number(4, set));
            }
            set = add(6, &fields);
        }
        let mut fields = Vec::from_iter(spawn.arguments.iter().map(|argument| field(1, argument)));
        fields.extend(
            spawn.variables.iter().map(|(name, value)| field(2, [field(1, name), field(2, value)].concat())),
        );
        let output = field(6, number(5, add(3, &file(&spawn.output))));
        fields.extend([
            number(4, set),
            output,
            field(7, &spawn.label),
            field(8, "Make"),
            number(9, spawn.exit_code),
        ]);
        add(7, &fields);
    }
    t.write(
        name,
        Vec::from_iter(entries.into_iter().flat_map(|entry| [varint(entry.len()), entry].concat())),
    );
}

/// The roots and the changes, which have to be the same in either format.
#[track_caller]
fn compare(t: &Case, a: &[Spawn], b: &[Spawn]) -> [Vec<String>; 2] {
    write_json(t, "a.json", a);
    write_json(t, "b.json", b);
    write_compact(t, "a.log", a, 1);
    write_compact(t, "b.log", b, 2);
    let answer = audit(t, "a.json b.json", 1);
    assert_eq!(answer, audit(t, "a.log b.log", 1));
    assert_eq!(answer, audit(t, "a.log b.json", 1));
    [summary(&answer["roots"]), summary(&answer["changes"])]
}

fn chain(source: &str, stamp: &str) -> Vec<Spawn> {
    let object = format!("object of {source}");
    vec![
        spawn("stamp", &[], stamp),
        spawn("object", &[("main.c", source)], &object),
        spawn("size", &[(":stamp", stamp)], "10"),
        spawn(
            "app",
            &[(":stamp", stamp), (":object", &object), (":size", "10")],
            &format!("{stamp} {object}"),
        ),
    ]
}

#[test]
fn a_root_is_told_from_what_it_taints_and_from_an_edit() {
    x86_64(|t| {
        let [roots, changes] = compare(t, &chain("old", "2026-01-01"), &chain("new", "2027-02-02"));
        assert_eq!(roots, ["//:stamp unknown > //:app"]);
        assert_eq!(changes, ["main.c source > //:app //:object"]);
        t.write("known", "//:stamp Make\nmain.c\n//:app");
        t.held("audit a.log b.log --known known").succeeds().omits("no longer differs");
        t.held("audit a.log a.json").succeeds().says("the builds are the same: 4 actions compared");
        t.held("diff a.json b.json").stdout.says("held audit");
    });
}

#[test]
fn a_copy_of_a_file_that_bazel_wrote_hides_nothing() {
    x86_64(|t| {
        let build = |text: &str| {
            let mut stamped =
                spawn("stamped", &[("bazel-out/volatile-status.txt", &format!("at {text}"))], "");
            stamped.output.1 = stamped.inputs[0].1.clone();
            vec![
                spawn("copy", &[(":written", text)], text),
                spawn("again", &[(":copy", text)], text),
                stamped,
            ]
        };
        let [roots, changes] = compare(t, &build("one"), &build("two"));
        assert_eq!(roots, ["//:stamped unknown"]);
        assert_eq!(changes, ["bazel-out/k8-opt/bin/written input > //:again //:copy"]);
    });
}

#[test]
fn a_written_file_is_traced_only_to_a_template_that_it_resembles() {
    x86_64(|t| {
        for (name, version) in [("a", "1.2.3000"), ("b", "4.5.6000")] {
            let texts = ["the version of {NAME} is", "the version of held is", "level ="]
                .map(|text| format!("{text} {version}"));
            let [template, expanded, other] = &texts;
            t.write(&format!("{name}.bin/template"), template);
            t.write(&format!("{name}.bin/expanded"), expanded);
            t.write(&format!("{name}.bin/other"), other);
            let reader = |name: &str, input: &str, text: &str| {
                spawn(name, &[(input, text)], &format!("{name} of {version}"))
            };
            let spawns = [
                spawn("template", &[], template),
                reader("one", ":expanded", expanded),
                reader("two", ":other", other),
            ];
            write_compact(t, name, &spawns, 1);
        }
        let answer = audit(t, "a b --outputs a.bin --outputs b.bin", 1);
        assert_eq!(summary(&answer["roots"]), ["//:template number > //:one"]);
        assert_eq!(summary(&answer["changes"]), ["bazel-out/k8-opt/bin/other input > //:two"]);

        // The likeness may be chance, so it is the user who has to vouch for it.
        let with_known = |lines: &str, code| {
            t.write("known", format!("@@//:template\nbazel-out/k8-opt/bin/other\n{lines}"));
            audit(t, "a b --outputs a.bin --outputs b.bin --known known", code)
        };
        assert_eq!(summary(&with_known("", 1)["changes"]), ["bazel-out/k8-opt/bin/expanded input"]);
        assert_eq!(with_known("bazel-out/k8-opt/bin/expanded", 0)["no_longer_differ"], json!([]));
    });
}

#[test]
fn an_edited_runfile_is_one_change_of_its_source() {
    x86_64(|t| {
        for (name, text) in [("a", "old"), ("b", "new")] {
            let reader =
                |name: &str| spawn(name, &[(&format!(":{name}.runfiles/_main/data/table.txt"), text)], text);
            write_json(t, name, &[reader("one"), reader("two")]);
        }
        assert_eq!(summary(&audit(t, "a b", 1)["changes"]), ["data/table.txt source > //:one //:two"]);
    });
}

#[test]
fn a_runfile_is_not_taken_for_another_source_that_had_the_same_edit() {
    x86_64(|t| {
        for (name, text) in [("a", "1"), ("b", "2")] {
            let tool = spawn("tool", &[(":tool.runfiles/_main/app/VERSION", text)], &format!("v{text}"));
            write_json(t, name, &[spawn("copy", &[("lib/VERSION", text)], text), tool]);
        }
        let expected = ["app/VERSION source > //:tool", "lib/VERSION source > //:copy"];
        assert_eq!(summary(&audit(t, "a b", 1)["changes"]), expected);
    });
}

#[test]
fn why_a_cache_missed_is_said_once_for_all_its_actions() {
    x86_64(|t| {
        let a = chain("text", "stamp");
        let changed = |change: &dyn Fn(&mut Vec<Spawn>)| {
            let mut b = a.clone();
            change(&mut b);
            let [roots, changes] = compare(t, &a, &b);
            assert!(roots.is_empty());
            (changes, t.held("audit a.log b.log").stdout)
        };
        let (changes, text) =
            changed(&|b| (0..4).map(|index| b[index].variables[0].1 = "/opt/bin").collect());
        assert_eq!(changes, ["//:app //:object //:size //:stamp environment"]);
        text.says(r#"for PATH, A has "/bin", B has "/opt/bin""#).says("strict_action_env");
        let (changes, text) = changed(&|b| b[1].arguments.push("-O2".into()));
        assert_eq!(changes, ["//:object command"]);
        text.says(r#"only B has "-O2""#);
        let (changes, text) = changed(&|b| b[2].inputs.push(("main.c".into(), "text".into())));
        assert_eq!(changes, ["//:size input"]);
        text.says("only B has main.c");
        assert_eq!(changed(&|b| b[2].inputs.push(("new.h".into(), "x".into()))).0, ["new.h input"]);
        assert_eq!(changed(&|b| b[3].exit_code = 1).0, ["//:app failure"]);
        assert_eq!(changed(&|b| b.truncate(3)).0, ["//:app presence"]);
        let (changes, text) = changed(&|b| b[3].output.0 = b[3].output.0.replace("opt", "dbg"));
        assert_eq!(changes, ["//:app configuration"]);
        text.says("in k8-opt, and B in k8-dbg");
    });
}

#[test]
fn bytes_are_found_by_their_digests_in_folders_and_caches() {
    x86_64(|t| {
        let [old, new] = ["2026-01-01", "2027-02-02"];
        compare(t, &chain("x", old), &chain("x", new));
        let cause =
            |flags: &str| audit(t, &format!("a.log b.log {flags}"), 1)["roots"][0]["causes"][0].to_string();
        cause("").says("10 bytes in both, and the bytes were not found");
        t.write(&format!("cache/cas/{}/{}", &hash(old)[..2], hash(old)), old);
        t.write("stale/stamp", "2025-03-03");
        cause("--disk-cache cache --outputs stale").says("B's bytes were not found");
        for (folder, below) in
            [("bin", ""), ("out", "k8-opt/bin/"), ("base", "execroot/_main/bazel-out/k8-opt/bin/")]
        {
            t.write(&format!("{folder}/{below}stamp"), new);
            cause(&format!("--disk-cache cache --outputs {folder}")).says(r#""kind":"date""#);
        }
        t.write(&output_path("stamp"), new);
        cause("--disk-cache cache").says(r#""kind":"date""#);
    });
}

#[test]
fn a_log_that_is_cut_or_damaged_is_never_the_same() {
    x86_64(|t| {
        compare(t, &chain("x", "1"), &chain("x", "2"));
        t.sh(r"zstd -q a.log -o a.zst; gzip -k a.json; (printf '\xef\xbb\xbf'; sed 's/$/\r/' a.json) >saved; touch empty");
        for same in ["a.zst", "a.json.gz", "saved"] {
            t.held(&format!("audit a.log {same}")).succeeds();
        }
        t.held("audit empty empty").fails().says("has no actions");
        t.sh("sed s/SHA-256/BLAKE3/ a.json >other");
        t.held("audit a.json other").fails().says("--digest_function");
        let mut random = fastrand::Rng::with_seed(3);
        for name in ["a.log", "a.json", "a.zst"] {
            let sound = t.read(name);
            for _ in 0..25 {
                t.write("cut", &sound[..random.usize(..sound.len())]);
                t.held(&format!("audit {name} cut")).fails();
                let mut bytes = sound.clone();
                bytes[random.usize(..sound.len())] ^= random.u8(1..);
                t.write("damaged", bytes);
                t.held("audit b.log damaged").fails();
            }
        }
    });
}
