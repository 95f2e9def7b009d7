//! `held audit` on folders, and on logs that are written here. `tests/bazel/test_audit.py` has real builds.

mod generated;
mod logs;
mod rebuild;

use serde_json::Value;

use crate::common::{Case, Text, x86_64};

/// The answer to `held audit --json`, which has to exit with `code`.
#[track_caller]
fn audit(t: &Case, arguments: &str, code: i32) -> Value {
    let outcome = t.held(&format!("audit --json {arguments}"));
    assert_eq!(outcome.code, Some(code), "{}", outcome.messages());
    serde_json::from_str(&outcome.stdout).unwrap()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

/// Each finding as `LABEL KIND`, with `> TAINTED...` if it taints any.
fn summary(findings: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let mut words = vec![finding["label"].as_str().unwrap()];
        words.extend(texts(&finding["also"]));
        words.push(finding["causes"][0]["kind"].as_str().unwrap());
        let tainted = texts(&finding["tainted"]);
        if !tainted.is_empty() {
            words.push(">");
            words.extend(tainted);
        }
        words.join(" ")
    };
    findings.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_file_that_differs_between_two_folders_is_a_root() {
    x86_64(|t| {
        t.sh("mkdir -p a/in b/in a/empty; echo same | tee a/same b/same a/run b/run a/kind; mkdir b/kind
              echo 2026-01-01 >a/in/date; echo 2027-01-01 >b/in/date; chmod +x a/run; touch b/in/lone
              ln -s /one/two a/link; ln -s /three/four b/link; mkfifo a/pipe b/pipe; ln -s . a/loop; ln -s . b/loop
              echo 1 >a/$'\\xff'; echo 2 >b/$'\\xff'");
        let answer = audit(t, "a b", 1);
        assert_eq!(
            summary(&answer["roots"]),
            [
                "empty presence",
                "in/date date",
                "in/lone presence",
                "kind format",
                "link path",
                "run mode",
                "\u{fffd} number"
            ]
        );
        assert_eq!(texts(&answer["roots"][1]["outputs"]), ["in/date"]);
    });
}

#[test]
fn a_link_or_a_mode_that_behaves_otherwise_is_not_the_same() {
    x86_64(|t| {
        t.sh("mkdir -p a/sticky b/sticky; touch a/group b/group a/private b/private; ln -s group/ a/link; ln -s group b/link
              chmod 654 a/group; chmod 644 b/group; chmod 700 a/private; chmod 755 b/private; chmod +t a/sticky");
        assert_eq!(summary(&audit(t, "a b", 1)["roots"]), ["group mode", "link text", "sticky mode"]);
    });
}

#[test]
fn folders_that_are_the_same_say_how_many_files_were_compared() {
    x86_64(|t| {
        t.sh("mkdir a b none; echo x | tee a/1 a/2 b/1 b/2; chmod 664 b/1; touch -d @1 b/2; ln -s b link");
        t.held("audit a link").succeeds().says("the builds are the same: 2 files compared").says("umask");
        t.held("audit b link").succeeds().says("proves nothing");
        for (arguments, message) in [
            ("none none", "hold no files"),
            ("a missing", "cannot read missing"),
            ("a b/1", "b/1: not a folder"),
            ("a/1 b/1", "a/1: neither a folder nor a log"),
            ("a b --known missing", "cannot read missing"),
            ("-- make all", "neither bazel nor buck2"),
            ("-- bazel run //:build", "`bazel build` or `bazel test`"),
        ] {
            let outcome = t.held(&format!("audit {arguments}"));
            assert_eq!(outcome.code, Some(2));
            outcome.stderr.says(message);
        }
    });
}

#[test]
fn known_roots_pass_and_one_that_no_longer_differs_is_reported() {
    x86_64(|t| {
        t.sh("mkdir a b; for name in one 'two words' fixed; do echo 1 >\"a/$name\"; echo 2 >\"b/$name\"; done; cp a/fixed b");
        t.write("known", "one #1\n");
        assert_eq!(summary(&audit(t, "a b --known known", 1)["roots"]).len(), 2);
        t.write("known", "one\n");
        assert_eq!(summary(&audit(t, "a b --known known", 1)["roots"]), ["two words number"]);
        t.write("known", "\u{feff}# Known roots.\r\n\r\n  one  # for a reason\r\ntwo words\r\nfixed");
        let answer = audit(t, "a b --known known", 0);
        assert_eq!(answer["same"], false);
        assert_eq!(summary(&answer["known"]), ["one number", "two words number"]);
        assert_eq!(texts(&answer["no_longer_differ"]), ["fixed"]);
        t.held("audit a b --known known").succeeds().says("no longer differs: fixed").omits("are the same");
        t.sh("mkdir a/docs b/docs; echo 1 >a/docs/page; echo 2 >b/docs/page");
        t.write("known", "./one\ntwo words\n./docs/\n");
        assert_eq!(texts(&audit(t, "a b --known known", 0)["no_longer_differ"]), [""; 0]);
    });
}
