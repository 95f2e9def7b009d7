//! What `held audit` leaves behind when a build fails or is interrupted. A script stands in for Bazel.

use crate::common::{Case, Text, x86_64};

/// The script leaves a read-only folder and a server in its output base, and then runs `ending`.
fn write_bazel(t: &Case, ending: &str) {
    let script = r#"#!/bin/bash
        for word; do [[ $word == --output_base=* ]] && base=${word#*=}; done
        mkdir -p $base/closed; touch $base/closed/file; chmod 555 $base/closed
        (setsid sleep 1000 >/dev/null 2>&1 & echo $! >server)
        "#;
    t.write("bazel", format!("{script}{ending}"));
    t.sh("chmod +x bazel; touch MODULE.bazel; mkdir temporary");
}

fn assert_nothing_is_left(t: &Case) {
    assert_eq!(t.sh("ls -A temporary; ps -o stat= -p $(cat server) | grep -v Z || true"), "");
}

#[test]
fn a_failed_build_is_trouble_and_leaves_nothing() {
    x86_64(|t| {
        write_bazel(t, "echo its own message; exit 1");
        let answer = t.sh("TMPDIR=temporary $HELD audit -- ./bazel build //... 2>messages || echo $?");
        assert_eq!(answer, "2\n");
        t.text("messages").says("its own message").says("build 1 of 2 failed with exit code 1");
        assert_nothing_is_left(t);
    });
}

#[test]
fn an_interrupt_ends_the_server_and_removes_the_builds() {
    x86_64(|t| {
        write_bazel(t, "kill -INT $PPID; sleep 1000");
        let answer =
            t.sh("TMPDIR=temporary env --default-signal=INT $HELD audit -- ./bazel build || echo $?");
        assert_eq!(answer, "130\n");
        assert_nothing_is_left(t);
    });
}
