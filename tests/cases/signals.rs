//! A signal leaves no program running, and no temporary file.

use crate::common::*;

/// `bin/ld` is held, and notes its process. `bin/NAME` starts a process that takes no notice of SIGTERM, sends `signal`
/// to held alone, and waits.
fn program_that_signals(t: &Case, name: &str, signal: &str) {
    let top = t.path("").display().to_string();
    t.write("bin/ld", format!("#!/bin/sh\necho $$ >{top}/link; exec {HELD} \"$@\"\n"));
    t.write(
        &format!("bin/{name}"),
        format!(
            "#!/bin/sh
             (trap '' TERM; exec /bin/sleep 60) &
             echo $$ $! >{top}/programs; read link <{top}/link; kill -{signal} $link; wait\n"
        ),
    );
    t.sh("mkdir -p tmp; chmod +x bin/*");
}

#[track_caller]
fn assert_nothing_is_left(t: &Case) {
    assert_eq!(t.sh("ls -A tmp"), "");
    for pid in t.text("programs").split_whitespace() {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        assert!(status.is_empty() || status.contains("zombie"), "{status}");
    }
}

#[test]
fn each_signal_ends_the_compiler_of_lto_and_then_the_link() {
    x86_64(|t| {
        t.clang("main.c -flto", "int main() {}");
        let optimizer = t.path("bin/optimizer").display().to_string();
        t.write(
            "bin/cc",
            format!("#!/bin/sh\ncase $1 in -print-prog*) echo {optimizer};; *) exec /usr/bin/clang-19 \"$@\";; esac"),
        );
        for (signal, number) in [("HUP", 1), ("INT", 2), ("QUIT", 3), ("TERM", 15)] {
            program_that_signals(t, "optimizer", signal);
            let link = "env --default-signal TMPDIR=tmp bin/ld main.o -e main --lto-compiler=bin/cc";
            assert_eq!(t.sh(&format!("ulimit -c 0; {link} 2>&1 || echo $?")), format!("{}\n", 128 + number));
            assert_nothing_is_left(t);
        }
    });
}

#[test]
fn a_signal_ends_what_gccs_plugin_has_started() {
    x86_64(|t| {
        t.gcc("main.c -flto", "int main() {}");
        program_that_signals(t, "as", "TERM");
        t.sh("! TMPDIR=$PWD/tmp gcc -Bbin -flto=2 main.o 2>&1").says("signal 15");
        assert_nothing_is_left(t);
    });
}

#[test]
fn a_signal_removes_the_objects_of_llvms_plugin() {
    x86_64(|t| {
        t.clang("main.c -flto", "int main() {}");
        // The signal comes in place of the plugin's own removal of its object.
        t.sh("mkdir tmp; ! TMPDIR=tmp strace -f -o calls -e trace=unlink -e inject=unlink:retval=0:signal=TERM:when=1 \
              $HELD -plugin /usr/lib/llvm-19/lib/LLVMgold.so -e main main.o");
        t.text("calls").says("lto-llvm").says("killed by SIGTERM");
        assert_eq!(t.sh("ls -A tmp"), "");
    });
}

#[test]
fn a_signal_ends_the_trial_of_a_setup_and_spares_what_held_did_not_start() {
    x86_64(|t| {
        program_that_signals(t, "cc", "TERM");
        t.sh("TMPDIR=$PWD/tmp sh -c 'sleep 60 >&- 2>&- & echo $! >older; exec bin/ld setup gcc --cc bin/cc --folder held' ||
                  test $? = 143
              grep -q sleeping /proc/$(cat older)/status; kill $(cat older)");
        assert_nothing_is_left(t);
    });
}

#[test]
fn a_signal_that_is_ignored_stays_so() {
    x86_64(|t| {
        t.write("cc", "#!/bin/sh\nkill -HUP $PPID; exec gcc \"$@\"\n");
        t.sh("chmod +x cc; trap '' HUP; $HELD setup gcc --cc ./cc --folder held")
            .says("A trial link used held");
    });
}
