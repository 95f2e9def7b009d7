//! What each of `held audit`'s two builds gets, and what is left behind. A script stands in for Bazel.

use crate::common::{Case, Text, x86_64};

const AUDIT: &str = "cd project; TMPDIR=../temporary env --default-signal=INT $HELD audit -- ./bazel build";
const COMMIT: &str = "git init -q; git config user.name n; git config user.email n@example.com; git add .; git commit -qm first";
/// 493 days, and 13:29:23.
const SHIFT: i64 = 42_643_763;

/// The script leaves a read-only folder and a server in its output base, and then runs `ending`. It reaches `records`
/// as a neighbour of the project.
fn write_bazel(t: &Case, ending: &str) {
    let script = r#"#!/bin/bash
        [[ $* == *" help "* ]] && exit
        for word; do [[ $word == --output_base=* ]] && base=${word#*=}; done
        [[ $base == */first/out ]] && side=A || side=B
        mkdir -p $base/closed; touch $base/closed/file; chmod 555 $base/closed
        (setsid sleep 1000 >/dev/null 2>&1 & echo $! >../records/server)
        "#;
    t.sh("mkdir -p project temporary records; touch project/MODULE.bazel");
    t.write("project/bazel", format!("{script}{ending}"));
    t.sh("chmod +x project/bazel");
}

/// Git renews the time of an object that it would have written.
fn snapshot(t: &Case, folder: &str) -> String {
    t.sh(&format!("find {folder} -printf '%p %s %m' ! -path '*/objects/*' -printf ' %T@\\n'"))
}

fn assert_nothing_is_left(t: &Case) {
    assert_eq!(t.sh("ls -A temporary; ps -o stat= -p $(cat records/server) | grep -v Z || true"), "");
}

#[test]
fn a_failed_build_is_trouble_and_leaves_nothing() {
    x86_64(|t| {
        write_bazel(t, "echo its own message; exit 1");
        assert_eq!(t.sh(&format!("{AUDIT} 2>../messages || echo $?")), "2\n");
        t.text("messages").says("its own message").says("build 1 of 2 failed with exit code 1");
        assert_nothing_is_left(t);
    });
}

#[test]
fn an_interrupt_ends_the_server_and_removes_the_builds() {
    x86_64(|t| {
        write_bazel(t, "[ $side = A ] && exit; kill -INT $PPID; sleep 1000");
        assert_eq!(t.sh(&format!("{AUDIT} || echo $?")), "130\n");
        assert_nothing_is_left(t);
    });
}

/// Prints each reading of the clock, less the time of a new file, which is the real one.
const CLOCKS: &str = r#"
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

static long real;
static sem_t posted;
static void show(const char *how, long seconds) { printf("%s %ld\n", how, seconds - real); }
static void *post(void *unused) { usleep(50000); sem_post(&posted); return unused; }
static struct timespec in(long milliseconds) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  long nanoseconds = time.tv_nsec + milliseconds * 1000000;
  return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}
static int has_passed(struct timespec deadline) {
  struct timespec now = in(0);
  return now.tv_sec > deadline.tv_sec || (now.tv_sec == deadline.tv_sec && now.tv_nsec >= deadline.tv_nsec);
}

int main(void) {
  struct stat file;
  fstat(fileno(tmpfile()), &file);
  real = file.st_mtime;
  struct timespec fine;
  struct timeval old;
  time_t stored;
  show("time", time(&stored)), show("stored", stored);
  gettimeofday(&old, 0), show("gettimeofday", old.tv_sec);
  show("clock_gettime", in(0).tv_sec);
  clock_gettime(CLOCK_REALTIME_COARSE, &fine), show("coarse", fine.tv_sec);
  show("call-time", syscall(SYS_time, 0, 0, 0));
  syscall(SYS_gettimeofday, &old, 0, 0), show("call-gettimeofday", old.tv_sec);
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &fine, 0), show("call-clock_gettime", fine.tv_sec);

  struct timespec deadline = in(50);
  assert(sem_timedwait(&posted, &deadline) == -1 && errno == ETIMEDOUT && has_passed(deadline));
  deadline = in(50);
  assert(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, 0) == 0 && has_passed(deadline));
  deadline = in(50);
  int timer = timerfd_create(CLOCK_REALTIME, 0);
  assert(!timerfd_settime(timer, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = deadline}, 0));
  assert(read(timer, &stored, 8) == 8 && has_passed(deadline));
  pthread_t thread;
  pthread_create(&thread, 0, post, 0);
  deadline = in(600000);
  assert(sem_timedwait(&posted, &deadline) == 0);

  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  int server = socket(AF_INET, SOCK_STREAM, 0);
  assert(!bind(server, (void *)&address, size) && !listen(server, 1) && !getsockname(server, (void *)&address, &size));
  assert(!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&address, size));
  show("connected", time(0));
}
"#;

#[test]
fn the_second_build_has_its_clock_set_back_however_it_reads_that() {
    x86_64(|t| {
        t.write("clocks.c", CLOCKS);
        t.sh("cc clocks.c -o dynamic; cc -static clocks.c -o static");
        write_bazel(
            t,
            "(../dynamic && env -i ../static) >../records/$side; TEST_SRCDIR=x ../static >../records/test",
        );
        t.sh(&format!("{AUDIT} || true"));
        for (record, count, shift) in [("A", 18, 0), ("B", 18, SHIFT), ("test", 9, 0)] {
            let readings = t.text(&format!("records/{record}"));
            assert_eq!(readings.lines().count(), count, "{readings}");
            for (how, seconds) in readings.lines().filter_map(|line| line.split_once(' ')) {
                let expected = if how == "connected" { 0 } else { -shift };
                assert!((seconds.parse::<i64>().unwrap() - expected).abs() < 600, "{record}: {readings}");
            }
        }
    });
}

#[test]
fn a_build_that_fails_in_the_past_runs_again_from_nothing_with_the_real_clock() {
    x86_64(|t| {
        let script = "[ -e left ] && exit 9; touch left; echo $side >>../records/runs
            (($(date +%s) + 600 > $(stat -c %Y left)))";
        write_bazel(t, script);
        t.sh(&format!("{AUDIT} 2>../messages || true"));
        assert_eq!(t.text("records/runs"), "A\nB\nB\n");
        t.text("messages").says("the clock may be why").says("held: comparing");
        assert_nothing_is_left(t);
    });
}

#[test]
fn each_build_has_a_checkout_of_its_own_that_shares_nothing_writable_with_the_users() {
    x86_64(|t| {
        let script = r#"(basename $PWD; ls -m; [[ $TOOLS == $PWD/tools ]] && git log --format=%s
            echo $((($(stat -c %Y $base/closed) - $(stat -c %Y source)) / 86400)) days) >../records/$side
            echo edited >absolute; git commit -qam other; git branch -D kept; git gc -q --prune=now"#;
        write_bazel(t, script);
        t.sh(&format!("cd project; echo x >source; {COMMIT}; git branch kept; ln -s ${{PWD%/*}}/alias/project/source absolute
            ln -s $PWD/../out/execroot/_main bazel-project; mkdir -p out/execroot; touch out/DO_NOT_BUILD_HERE; mkfifo pipe"));
        let before = snapshot(t, "project");
        t.sh(&format!("ln -s . alias; cd alias; export TOOLS=$PWD/project/tools; {AUDIT} || true"));
        assert_eq!(t.text("records/A"), "project\nMODULE.bazel, absolute, bazel, source\nfirst\n0 days\n");
        assert_eq!(
            t.text("records/B"),
            "project-again\nMODULE.bazel, absolute, bazel, source\nfirst\n493 days\n"
        );
        assert_eq!(snapshot(t, "project"), before);
    });
}

#[test]
fn a_workspace_within_a_clone_a_worktree_or_a_submodule_has_all_of_git_to_itself() {
    x86_64(|t| {
        let script = "(git diff-index HEAD; git status --short; git ls-files; git log --format=%s -- .) >$RECORDS/$side 2>&1
            git rm -qr .; git tag made";
        write_bazel(t, &format!("{script}; exit 0"));
        t.sh(&format!(
            "mkdir -p all/clone all/outer; mv project all/clone; cd all/clone; touch beside; {COMMIT}
            git worktree add -q ../linked; cd ../outer; touch beside; {COMMIT}
            git -c protocol.file.allow=always submodule -q add ../clone inner; git commit -qm second
            git worktree add -q ../outer2; cd ../outer2; git -c protocol.file.allow=always submodule -q update --init
            cd ..; git clone -q clone named; mv named/.git named.git; ln -s ../named.git named/.git
            mv named.git/refs refs; ln -s ../refs named.git/refs; git -C named config core.worktree $PWD/named"
        ));
        let before = snapshot(t, "all");
        for top in ["clone", "linked", "outer/inner", "outer2/inner", "named"] {
            let audit = "GIT_DIR=$(git rev-parse --absolute-git-dir) TMPDIR=$RECORDS/../temporary $HELD audit -- ./bazel build || true";
            t.sh(&format!("rm -f records/*; export RECORDS=$PWD/records; cd all/{top}/project; {audit}"));
            for side in ["A", "B"] {
                assert_eq!(t.text(&format!("records/{side}")), "MODULE.bazel\nbazel\nfirst\n", "{top}");
            }
        }
        assert_eq!(snapshot(t, "all"), before);
    });
}
