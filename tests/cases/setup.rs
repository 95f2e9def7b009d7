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
        t.text(".cargo/config.toml").says("# Mine.").says("jobs = 1");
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
        setup(t, &["gcc", "--folder=taken"]).fails().says("taken: File exists");
        assert_eq!(t.text("taken/ld"), "the user's own");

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
