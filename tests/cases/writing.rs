//! The files of a command appear together or not at all, and never in the place of an input or of each other.

use crate::common::*;

/// With `=NAME` after them.
const FLAGS: [&str; 8] = [
    "--output",
    "--separate-debug-file",
    "--manifest",
    "--dependency-file",
    "-Map",
    "--log-json",
    "--time-trace",
    "--repro",
];

/// Every file under `out`, with its bytes.
fn state(t: &Case) -> String {
    t.sh("find out -printf '%p %y %m %l\\n' | sort; find out -type f -exec sha256sum {} + | sort")
}

fn held(t: &Case, arguments: &str) -> Outcome {
    Outcome::of(t.command(HELD).args(arguments.split_whitespace()))
}

#[test]
fn no_two_outputs_are_one_file_under_any_names() {
    x86_64(|t| {
        t.start(&[]);
        t.write("out/old", "old");
        t.sh("ln -s out through");
        let before = state(t);
        let mut spellings = ["out/./", "through/", "/proc/self/cwd/out/", "out/../out/"].into_iter().cycle();
        for (index, first) in FLAGS.iter().enumerate() {
            for second in &FLAGS[index + 1..] {
                let folder = spellings.next().unwrap();
                for name in ["old", "new"] {
                    held(t, &format!("start.o -o out/app {first}=out/{name} {second}={folder}{name}"))
                        .fails()
                        .says("it is also the output");
                }
            }
        }
        t.sh("ln -s out/new dangling; ! $HELD start.o -o out/new -Map=dangling 2>&1").says("also the output");
        t.sh("! $HELD start.o -o out/old -Map=/dev/stdout 2>&1 >>out/old").says("also the output");
        assert_eq!(state(t), before);
    });
}

#[test]
fn no_output_is_an_input_under_any_name() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("mkdir out; mv start.o out; ln out/start.o out/hard; ln -s start.o out/soft; echo out/soft >out/arguments");
        let before = state(t);
        for flag in FLAGS {
            for name in ["out/hard", "out/soft", "/proc/self/cwd/out/start.o", "out/arguments"] {
                held(t, &format!("@out/arguments -o out/app {flag}={name}")).fails().says("it is the input");
            }
        }
        held(t, "-r out/start.o -o out/start.o").fails().says("it is the input");
        t.sh("! $HELD out/start.o -o /dev/fd/3 3<out/start.o 2>&1").says("it is the input");
        assert_eq!(state(t), before);
    });
}

#[test]
fn the_diagnostics_of_a_failed_link_take_no_other_files_place() {
    x86_64(|t| {
        t.start(&[]);
        t.gcc("out/unread.s", "nop");
        t.write("out/versions", "{ global: *; };");
        t.write("broken.ld", "SECTIONS {");
        t.ld("start.o -o out/app --manifest=out/manifest");
        let before = state(t);
        let link = "start.o -T broken.ld out/unread.o --version-script=out/versions -o out/app --manifest=out/manifest";
        for flag in ["--log-json", "--time-trace", "--repro"] {
            for name in ["app", "manifest", "unread.o", "versions"] {
                held(t, &format!("{link} {flag}=out/{name}")).fails().says("broken.ld").says("cannot write");
            }
        }
        assert_eq!(state(t), before);
        held(t, &format!("{link} --log-json=log")).fails();
        t.text("log").says("broken.ld");
    });
}

#[test]
fn streams_may_be_named_twice_and_a_log_is_appended_to() {
    x86_64(|t| {
        t.start(&[]);
        t.ld("start.o -Map=map --dependency-file=rule");
        held(t, &format!("start.o {}=/dev/null", FLAGS.join("=/dev/null "))).succeeds();
        let both = t.text("rule") + &t.text("map");
        let link = "$HELD start.o -Map=/dev/stdout --dependency-file=stdout";
        assert_eq!(t.sh(&format!("ln -s /dev/fd/1 stdout; {link}")), both);
        assert_eq!(
            t.sh(&format!("echo old >log; {link} >>log; test -L stdout; cat log")),
            format!("old\n{both}")
        );
        t.sh("$HELD start.o -o /dev/stdout >copy; cmp copy a.out; $HELD start.o -o >(cmp - a.out); wait $!");
    });
}

#[test]
fn a_program_takes_over_its_name_and_a_listing_follows_links() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("echo old | tee cached stored private; chmod 600 private
              ln cached hard; ln -s stored soft; ln -s private map
              $HELD start.o -o /proc/self/cwd/hard; $HELD start.o -o soft -Map=map
              test -x hard; test ! -L soft; test -L map");
        assert_eq!(t.sh("cat cached stored; stat -c %a private"), "old\nold\n600\n");
        t.text("private").says("_start");
    });
}

/// Runs `command` once for each of its `calls` on files under `out`, with `fault` injected into that one.
/// Gives how often it left `out` as it was. Otherwise `out` must be as after a run without a fault.
fn times_unchanged(t: &Case, command: &str, calls: &str, fault: &str, also: &str) -> usize {
    let strace = format!("rm -rf out; cp -a old out; strace -y -o calls {also} -e trace=renameat2,{calls}");
    t.sh("rm -rf out; cp -a old out");
    let before = state(t);
    t.sh(&format!("{strace} {command}"));
    let after = state(t);
    let mut unchanged = 0;
    let trace = t.text("calls");
    for call in calls.split(',') {
        let lines = trace.lines().filter(|line| line.starts_with(&format!("{call}(")));
        for (index, line) in lines.enumerate().filter(|(_, line)| line.contains("out/")) {
            let inject = format!("-e inject={call}:{fault}:when={}", index + 1);
            let status = t.sh(&format!("{strace} {inject} {command} >/dev/null 2>&1 && echo 0 || echo $?"));
            let now = state(t);
            assert!(now == before || now == after, "{line}: {now}");
            assert!(status != "0\n" || now == after, "{line}");
            assert!(fault.starts_with("signal") || status == "0\n" || now == before, "{line}");
            unchanged += usize::from(now == before);
        }
    }
    unchanged
}

#[test]
fn a_fault_or_a_signal_at_any_step_leaves_all_the_old_files_or_all_the_new() {
    x86_64(|t| {
        t.start(&[]);
        t.sh("mkdir old; echo old | tee old/app old/manifest old/app.dbg; $HELD start.o --build-id -o whole");
        let link =
            "$HELD --threads=1 start.o -o out/app --separate-debug-file --manifest=out/manifest -Map=out/map";
        let split = "$HELD split whole -o out/app --debug-dir out/new/debug";
        let no_exchange = "-e inject=renameat2:error=EINVAL";
        for (command, files) in [(link, 4), (split, 2)] {
            assert_eq!(times_unchanged(t, command, "close", "error=EDQUOT", ""), files);
            assert!(times_unchanged(t, command, "rename", "error=EIO", "") >= 2);
            assert!(times_unchanged(t, command, "rename", "error=EIO", no_exchange) >= files);
            times_unchanged(t, command, "linkat,rename,renameat2,mkdir", "signal=TERM", "");
        }
    });
}

#[test]
fn a_subcommand_writes_over_nothing_that_it_reads_or_describes() {
    x86_64(|t| {
        t.start(&[]);
        t.write("out/script", "ENTRY(_start)");
        t.sh("mv start.o out; cd out; $LD start.o script -o app --separate-debug-file --manifest=m.toml
              $HELD report m.toml --json -o base.json; ln -s m.toml link");
        let before = state(t);
        for command in ["attest m.toml", "report m.toml"] {
            for name in ["app", "app.dbg", "start.o", "script", "link"] {
                t.sh(&format!("cd out; ! $HELD {command} -o {name} 2>&1")).says("it is the input");
            }
        }
        held(t, "report out/app --base out/base.json -o out/base.json").fails().says("it is the input");
        held(t, "attest out/m.toml -o out/app").fails().says("it is a binary file");
        held(t, "report out/app -o out/app.dbg").fails().says("it is a binary file");
        assert_eq!(state(t), before);
    });
}

#[test]
fn a_command_may_write_more_files_than_it_can_open() {
    x86_64(|t| {
        t.clang("module.c -flto=thin", "static int unused;");
        t.sh("for number in $(seq 60); do cp module.o $number.o; done; ulimit -n 64
              $HELD -shared [0-9]*.o --lto-compiler=/usr/bin/clang-19 --thinlto-index-only --thinlto-emit-imports-files");
        assert_eq!(t.sh("ls -A | grep -c 'imports$\\|thinlto.bc$\\|^.held'"), "120\n");
    });
}
