//! A short run of each fuzz target on the built program, with the same damage to its seeds every time.
// The rules of clippy.toml are for held itself.
#![allow(clippy::disallowed_methods)]

#[path = "../fuzz/src/targets/mod.rs"]
mod targets;

use std::path::Path;
use std::process::{Command, Stdio};

use fastrand::Rng;
use targets::{LARGEST_FILE, Outcome, Runner, compared, elf, macos, sample, texts, windows};

/// How many damaged copies of each seed are tried. It is a multiple of each number of modes.
const ROUNDS: u8 = 72;
/// A run that takes longer is taken to hang.
const MOST_SECONDS: &str = "60";
/// An exception table with a cleanup and a catch.
const HANDLERS: &[u8] = b"\xff\x9b\x11\x01\x08\x00\x05\x06\x01\x06\x02\x00\x00\x01\x00\x00\x00\x00\x00\x00";

macro_rules! seed {
    ($path:literal) => {
        &include_bytes!(concat!("../fuzz/seeds/", $path))[..]
    };
}

type Target = fn(Runner, &[u8]);

/// A [`Runner`] that fails the test on a signal, a panic, a hang, or a failure without a message.
fn program(folder: &Path, arguments: &[&str]) -> Outcome {
    let mut command = Command::new("timeout");
    command.args(["--signal=KILL", MOST_SECONDS]);
    command.args(["prlimit", &format!("--fsize={LARGEST_FILE}"), "--core=0"]);
    command.arg(env!("CARGO_BIN_EXE_held")).args(arguments);
    let run = command.current_dir(folder).stdin(Stdio::null()).output().unwrap();

    let messages = String::from_utf8_lossy(&run.stderr);
    let has_error =
        messages.lines().any(|line| line.strip_prefix("held: error: ").is_some_and(|text| !text.is_empty()));
    // A subcommand's "no" is an answer, which goes to standard output.
    let has_answer = !arguments[0].starts_with('-') && !run.stdout.is_empty();
    match run.status.code() {
        Some(0) => Outcome::Success,
        Some(1) if has_error || has_answer => Outcome::Failure,
        Some(2) if has_error => Outcome::Trouble,
        _ => {
            let kept = keep_files_of(folder);
            panic!("held {}: {}; its files are in {kept}\n{messages}", arguments.join(" "), run.status)
        }
    }
}

/// Copies what a target is about to remove, and gives the path of the copy.
fn keep_files_of(folder: &Path) -> String {
    let copy = tempfile::tempdir().unwrap().keep();
    for entry in std::fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), copy.join(entry.file_name())).unwrap();
    }
    copy.display().to_string()
}

fn damage(sound: &[u8], random: &mut Rng) -> Vec<u8> {
    // Moving bytes would spoil every offset of an ELF file, and so test only its header.
    let kinds_of_damage = if sound.starts_with(b"\x7fELF") { 3 } else { 5 };
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let from = random.usize(..sound.len());
        let piece = &sound[from..sound.len().min(from + random.usize(1..12))];
        match random.u8(0..kinds_of_damage) {
            0 => bytes[at] = [0, 1, 0x7f, 0x80, 0xff][random.usize(..5)],
            1 => bytes[at] ^= 1 << random.u8(..8),
            2 => {
                for (byte, &new) in bytes.iter_mut().skip(at).zip(piece) {
                    *byte = new;
                }
            }
            3 => {
                bytes.splice(at..at, piece.iter().copied());
            }
            _ => {
                bytes.drain(at..(bytes.len() - 1).min(at + piece.len()));
            }
        }
    }
    bytes
}

/// Changes bytes in place, since moving any would spoil every offset.
fn overwrite(sound: &[u8], round: u8) -> Vec<u8> {
    let mut random = Rng::with_seed(round.into());
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..4) {
        let mut at = random.usize(..sound.len());
        // A PDB is mostly padding.
        if let Some(zeros) = sound[at..].iter().position(|&byte| byte != 0)
            && zeros > 16
        {
            at += zeros;
        }
        bytes[at] = random.choice([0, 1, 2, 5, 0x11, 0x7f, 0x80, 0xff]).unwrap();
    }
    bytes
}

fn shake(target: Target, sound: &[u8]) {
    let mut random = Rng::with_seed(1);
    for _ in 0..ROUNDS {
        target(program, &damage(sound, &mut random));
    }
}

/// For the targets whose last byte picks a mode.
fn shake_in_each_mode(target: Target, sound: &[u8]) {
    let mut random = Rng::with_seed(1);
    for round in 0..ROUNDS {
        let mut bytes = damage(sound, &mut random);
        bytes.push(round);
        target(program, &bytes);
    }
}

fn links(mode: &str, arguments: &str, input: &[u8], sample: &[u8]) -> bool {
    elf::link(program, &format!("{mode} {arguments}"), input, sample).is_some()
}

#[test]
fn the_seeds_get_to_the_end_of_a_link() {
    let object = sample::object(&sample::frames(), HANDLERS);
    let failing = Vec::from_iter(elf::MODES.into_iter().filter(|mode| !links(mode, "input", &object, &[])));
    assert_eq!(failing, ["-z defs -shared"]);
    for script in [seed!("script/firmware"), seed!("script/insert"), seed!("script/program")] {
        assert!(links(elf::EXECUTABLE, "sample.o -T input", script, &object));
    }
    assert!(links(elf::SHARED, "sample.o --version-script=input", seed!("version_script/nodes"), &object));
    assert!(links(
        elf::EXECUTABLE,
        "sample.o --call-graph-ordering-file=input",
        seed!("order/calls"),
        &object
    ));
    assert!(texts::read_flags(program, "--hermetic --version @input", seed!("response/flags")));
    assert!(texts::read_flags(program, "--hermetic --version --config=input", seed!("config/held.toml")));
    assert!(texts::read_manifest(program, seed!("manifest/link.toml")));
    assert_eq!(texts::verify_manifest_with(program, seed!("manifest/link.toml")), Some(Outcome::Success));
}

#[test]
fn no_input_reaches_outside_its_folder() {
    let outside = tempfile::tempdir().unwrap();
    std::fs::write(outside.path().join("empty"), "").unwrap();
    let outside = outside.path().display();
    for flags in [
        format!("@{outside}/empty"),
        format!("--allow-root={outside} @{outside}/empty"),
        format!("--al'low'-temp-dir @{outside}/empty"),
        format!("--config={outside}/empty"),
    ] {
        assert!(!texts::read_flags(program, "--hermetic --version @input", flags.as_bytes()), "{flags}");
    }
    let object = sample::object(&[], &[]);
    let script_links = |script: String| links(elf::SHARED, "sample.o -T input", script.as_bytes(), &object);
    assert!(!script_links(format!("INCLUDE {outside}/empty")));
    assert!(script_links(format!("OUTPUT({outside}/written)")));
    assert!(!Path::new(&format!("{outside}/written")).exists());
    assert!(!script_links(format!("SECTIONS {{ .text : {{ *(.text.*) . += {LARGEST_FILE}; }} }}")));
}

#[test]
fn damaged_objects_and_libraries_cause_no_panic() {
    let object = sample::object(&sample::frames(), HANDLERS);
    shake_in_each_mode(elf::input, &object);
    let header = format!("!<arch>\n{:48}{:<10}`\n", "a.o/", object.len());
    shake_in_each_mode(elf::input, &[header.as_bytes(), &object].concat());

    let library = elf::link(program, "-shared --default-symver sample.o", &[], &object).unwrap();
    shake_in_each_mode(elf::library, &library);
}

#[test]
fn damaged_unwind_tables_cause_no_panic() {
    shake(elf::frames, &sample::frames());
    shake(elf::lsda, HANDLERS);
}

#[test]
fn damaged_scripts_cause_no_panic() {
    shake_in_each_mode(elf::script, seed!("script/firmware"));
    shake_in_each_mode(elf::script, seed!("script/program"));
    shake(elf::version_script, seed!("version_script/nodes"));
}

#[test]
fn other_damaged_texts_cause_no_panic() {
    shake(texts::response, seed!("response/flags"));
    shake(elf::order, seed!("order/calls"));
    shake(texts::config, seed!("config/held.toml"));
    shake_in_each_mode(compared::contents, seed!("contents/log.json"));
    shake(texts::manifest, seed!("manifest/link.toml"));
}

#[test]
fn a_section_that_wraps_around_to_its_own_start_is_refused() {
    let object = sample::object(&[], &[]);
    let script = |start: &str| format!("SECTIONS {{ .text 0 : {{ . = {start}; *(.text.*) }} }}");
    for mode in [elf::EXECUTABLE, elf::RELOCATABLE] {
        assert!(links(mode, "sample.o -T input", script("8").as_bytes(), &object));
        assert!(!links(mode, "sample.o -T input", script("-8").as_bytes(), &object));
    }
}

#[test]
fn windows_texts() {
    let flags = "--Xlink=/force empty.o --Xlink=/def:input --out-implib=lib";
    assert_eq!(windows::link(program, flags, seed!("definitions/exports.def")).unwrap().pdb, None);
    shake(windows::definitions, seed!("definitions/exports.def"));
    shake(windows::definitions, seed!("definitions/manifest.xml"));
    shake(texts::response, seed!("response/link"));
}

/// The seeds are what the compilers make today.
fn compiled(compiler: &str, seed: &str) -> Vec<u8> {
    let source = &format!("{}/fuzz/seeds/{seed}", env!("CARGO_MANIFEST_DIR"));
    let folder = tempfile::tempdir().unwrap();
    let mut words = compiler.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words).args(["-O1", "-c", source, "-o", "o"]).current_dir(&folder);
    assert!(command.status().unwrap().success());
    std::fs::read(folder.path().join("o")).unwrap()
}

#[test]
fn codeview_records() {
    let object = compiled("clang-19 --target=x86_64-pc-windows-msvc -g -gcodeview", "windows.cc");
    let pdb = windows::link(program, "--Xlink=/force --pdb=output.pdb input", &object).unwrap().pdb.unwrap();
    for round in 0..ROUNDS {
        windows::codeview(program, &overwrite(&object, round));
        windows::codeview(program, &overwrite(&pdb, round));
    }
}

#[test]
fn windows_objects() {
    for compiler in
        ["x86_64-w64-mingw32-gcc-posix", "clang-19 --target=x86_64-pc-windows-msvc -Xclang -cfguard"]
    {
        let object = compiled(compiler, "windows.cc");
        let linked = windows::link(program, "--Xlink=/force input", &object).unwrap();
        assert_eq!(linked.report, Outcome::Success);
        assert_eq!(linked.explanation, Outcome::Success);
        for round in 0..ROUNDS {
            let mut bytes = overwrite(&object, round);
            bytes.push(round);
            windows::coff(program, &bytes);
        }
    }
}

#[test]
fn macos_objects_and_dylibs() {
    for (cpu, first_mode) in [("arm64", 0), ("x86_64", 3)] {
        let object = compiled(&format!("clang-19 --target={cpu}-apple-macos14 -g"), "macos.mm");
        let (dylib, is_understood) =
            macos::link(program, &format!("-arch {cpu} -dylib -fixup_chains input"), &object).unwrap();
        assert!(is_understood);
        for round in 0..ROUNDS / 2 {
            let mut bytes = overwrite(if round % 4 == 0 { &dylib } else { &object }, round);
            bytes.push(first_mode + round % 3);
            macos::macho(program, &bytes);
        }
    }
}

#[test]
fn macos_texts() {
    for seed in [seed!("stub/four.tbd"), seed!("stub/five.tbd")] {
        assert!(macos::link(program, "-arch arm64 -dylib input", seed).is_some());
        shake(macos::stub, seed);
    }
}
