//! `held setup`: what it prints or writes makes a user's own project link with held.

use crate::common::{Case, Outcome, Text, x86_64};

const QUOTED: &str = "held's links";
const SPACED: &str = "my links";

fn setup(t: &Case, arguments: &[&str]) -> Outcome {
    Outcome::of(t.command(crate::common::HELD).arg("setup").args(arguments).env("HOME", t.path("home")))
}

/// What the user is told to run or to add.
fn advice(t: &Case, arguments: &[&str]) -> String {
    setup(t, arguments).succeeds().says("A trial link used held").lines().last().unwrap().trim().into()
}

fn assert_is_by_held(t: &Case, program: &str) {
    assert_eq!(t.run(program).succeeds(), "mine\n");
    t.tool(&format!("readelf -p .comment {program}")).says("Linker: held");
}

fn write_project(t: &Case) {
    t.write("main.cc", "#include <cstdio>\nint main() { std::puts(\"mine\"); }");
    t.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p CXX)\nadd_executable(mine main.cc)",
    );
    t.write("meson.build", "project('p', 'cpp')\nexecutable('mine', 'main.cc')");
    t.write("Cargo.toml", "[package]\nname = 'mine'\nedition = '2021'\n[workspace]");
    t.write("src/main.rs", r#"fn main() { println!("mine"); }"#);
}

#[test]
fn compilers_get_a_flag() {
    x86_64(|t| {
        write_project(t);
        let flag = advice(t, &["gcc"]);
        assert_eq!(flag, format!("-B{}/", t.path("home/.held").display()));
        t.sh(&format!("g++ {flag} -fuse-ld=gold main.cc -o by-gcc"));
        assert_is_by_held(t, "by-gcc");
        t.sh(&format!(
            "clang++-19 {} main.cc -o by-clang",
            advice(t, &["clang", "--cc=clang-19", "--folder", SPACED])
        ));
        assert_is_by_held(t, "by-clang");
    });
}

#[test]
fn cmake_and_meson_get_a_file() {
    x86_64(|t| {
        write_project(t);
        t.sh(&format!("{} -B c && cmake --build c", advice(t, &["cmake", "--folder", SPACED])));
        assert_is_by_held(t, "c/mine");
        t.sh(&format!("{} m && meson compile -C m", advice(t, &["meson", "--folder", SPACED])));
        assert_is_by_held(t, "m/mine");
    });
}

#[test]
fn cargo_keeps_its_settings_and_links_with_held_whatever_rustflags_says() {
    x86_64(|t| {
        write_project(t);
        t.write(".cargo/config.toml", "\u{feff}# Mine.\r\n[build]\r\njobs = 1\r\n");
        // With the user's own HOME, which rustup needs.
        t.sh(&format!("for _ in 1 2; do $HELD setup cargo --folder '{SPACED}'; done"));
        let config = t.text(".cargo/config.toml");
        assert!(
            config.starts_with("\u{feff}# Mine.\r\n[build]\r\njobs = 1\r\n") && config.ends_with("gcc\"\r\n")
        );
        t.sh("RUSTFLAGS=-Copt-level=1 cargo build --offline --target-dir built");
        assert_is_by_held(t, "built/debug/mine");
    });
}

#[test]
fn what_would_not_work_is_refused() {
    x86_64(|t| {
        t.write("stubborn", "#!/bin/sh\nexec clang-19 \"$@\" --ld-path=/usr/bin/ld.bfd");
        t.sh("chmod +x stubborn");
        setup(t, &["clang", "--cc=./stubborn"]).fails().says("./stubborn linked with another linker");
        setup(t, &["gcc", "--cc=no-such-cc"]).fails().says("cannot run no-such-cc");
        setup(t, &["meson", "--folder", QUOTED]).fails().says(QUOTED).says("has none of");
        t.write("taken/ld", "the user's own");
        setup(t, &["gcc", "--folder=taken"]).fails().says("taken/ld: it is there already");
        assert_eq!(t.text("taken/ld"), "the user's own");
        t.sh("mkdir linked; ln -s /usr/bin/ld.bfd linked/ld");
        setup(t, &["gcc", "--folder=linked"]).fails().says("linked/ld: it is there already");
        t.sh("! CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc $HELD setup cargo --folder links 2>&1")
            .says("unset it");
        assert!(!t.path("home").exists() && !t.path("links").exists() && !t.path(".cargo").exists());

        for (config, cause) in [
            ("[target.x86_64-unknown-linux-gnu]\nlinker = 'clang'\n", "linker to 'clang'"),
            ("target = 1", "`target` is not a table"),
        ] {
            t.write(".cargo/config.toml", config);
            t.sh("! $HELD setup cargo --folder links 2>&1").says(".cargo/config.toml").says(cause);
            assert_eq!(t.text(".cargo/config.toml"), config);
        }
    });
}

#[test]
fn cargos_own_choice_of_file_is_edited_and_keeps_its_links_and_permissions() {
    x86_64(|t| {
        write_project(t);
        t.write("dotfiles/cargo", "[build]\njobs = 1");
        t.write(".cargo/config.toml", "# Not read.\n");
        t.sh("chmod 600 dotfiles/cargo; ln dotfiles/cargo backup; ln -s ../dotfiles/cargo .cargo/config
              $HELD setup cargo --folder links; test -L .cargo/config; test backup -ef dotfiles/cargo
              cargo build --offline --target-dir built");
        assert_is_by_held(t, "built/debug/mine");
        assert_eq!(t.sh("stat -c %a backup; cat .cargo/config.toml"), "600\n# Not read.\n");
    });
}

#[test]
fn a_second_setup_leaves_the_settings_of_the_first() {
    x86_64(|t| {
        t.write("two/cc", "#!/bin/sh\nexec gcc \"$@\"");
        let state = "ls -Ai links; cat links/cargo-gcc one/.cargo/config.toml";
        t.sh("chmod +x two/cc; mkdir one; cd one; $HELD setup cargo --folder ../links; echo '# Mine.' >>../links/cargo-gcc");
        let before = t.sh(state);
        t.sh("cd one; ! $HELD setup cargo --folder ../links --cc no-such-cc");
        assert_eq!(t.sh(state), before);

        t.sh("cd two; $HELD setup cargo --folder ../links --cc ./cc");
        t.text("links/cargo-gcc").says("exec cc ").says("# Mine.");
        t.sh("cat $(grep -o '/.*-gcc' two/.cargo/config.toml)").says("/two/cc ");
    });
}

#[test]
fn the_trial_uses_the_settings_that_were_there() {
    x86_64(|t| {
        advice(t, &["cmake"]);
        let settings = t.text("home/.held/held.cmake");
        t.write("home/.held/held.cmake", format!("{settings}message(FATAL_ERROR broken)\n"));
        setup(t, &["cmake"]).fails().says("broken").says("held.cmake was there already");
        t.write("home/.held/held.cmake", format!("# {settings}"));
        advice(t, &["cmake"]).says("/held-");
    });
}

#[test]
fn no_linker_of_cargos_is_replaced_in_silence() {
    x86_64(|t| {
        t.write(
            "own/.cargo/config.toml",
            "[target.'cfg(all(unix, not(target_os = \"none\")))']\nlinker = 'gcc'",
        );
        t.sh("cd own; ! $HELD setup cargo --folder ../links 2>&1").says("sets the linker to gcc for cfg(");
        t.write("own/inner/.cargo/config.toml", "[target.'cfg(windows)']\nlinker = 'other'");
        t.sh("cd own/inner; $HELD setup cargo --folder ../../links 2>&1").says("warning: the linker gcc");
    });
}
