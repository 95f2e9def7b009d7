//! A short run of each target, on the same damage to its seeds every time.

use super::*;

const ROUNDS: usize = 300;
const HANDLERS: &[u8] = b"\xff\x9b\x11\x01\x08\x00\x05\x06\x01\x06\x02\x00\x00\x01\x00\x00\x00\x00\x00\x00";

macro_rules! seed {
    ($path:literal) => {
        include_bytes!(concat!("../../fuzz/seeds/", $path))
    };
}

fn damage(sound: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let from = random.usize(..sound.len());
        let piece = &sound[from..sound.len().min(from + random.usize(1..12))];
        // Moving bytes would spoil every offset of an ELF file, and so test only its header.
        match random.u8(if sound.starts_with(b"\x7fELF") { 0..3 } else { 0..5 }) {
            0 => bytes[at] = [0, 1, 0x7f, 0x80, 0xff][random.usize(..5)],
            1 => bytes[at] ^= 1 << random.u8(..8),
            2 => {
                for (byte, &new) in bytes.iter_mut().skip(at).zip(piece) {
                    *byte = new;
                }
            }
            3 => drop(bytes.splice(at..at, piece.iter().copied())),
            _ => drop(bytes.drain(at..(bytes.len() - 1).min(at + piece.len()))),
        }
    }
    bytes
}

fn shake(target: fn(&[u8]), sound: &[u8]) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..ROUNDS {
        target(&damage(sound, &mut random));
    }
}

/// For the targets whose last byte picks a mode.
fn shake_in_each_mode(target: fn(&[u8]), sound: &[u8]) {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..ROUNDS {
        target(&[damage(sound, &mut random), vec![round as u8]].concat());
    }
}

#[test]
fn the_seeds_get_to_the_end_of_a_link() {
    start();
    let object = sample::object(&sample::frames(), HANDLERS);
    let failing: Vec<&str> = (0..)
        .zip(MODES)
        .filter(|&(mode, _)| !link(mode, "input", &object, &[]))
        .map(|(_, flags)| flags)
        .collect();
    assert_eq!(failing, ["-z defs -shared"]);
    for script in [&seed!("script/firmware")[..], seed!("script/insert"), seed!("script/program")] {
        assert!(link(0, "sample.o -T input", script, &object));
    }
    assert!(link(1, "sample.o --version-script=input", seed!("version_script/nodes"), &object));
    assert!(link(0, "sample.o --call-graph-ordering-file=input", seed!("order/calls"), &object));
    let arena = Arena::default();
    assert!(options::parse(&["@input".into()], &mut files(&arena, seed!("response/flags"), &[])).is_ok());
    assert!(
        options::parse(&["--config=input".into()], &mut files(&arena, seed!("config/held.toml"), &[]))
            .is_ok()
    );
    assert!(Manifest::parse("input", str::from_utf8(seed!("manifest/link.toml")).unwrap()).is_ok());
}

#[test]
fn damaged_objects_and_libraries_cause_no_panic() {
    let object = sample::object(&sample::frames(), HANDLERS);
    shake_in_each_mode(input, &object);
    let header = format!("!<arch>\n{:48}{:<10}`\n", "a.o/", object.len());
    shake_in_each_mode(input, &[header.as_bytes(), &object].concat());

    let flags = ["-shared", "--default-symver", "sample.o"].map(Into::into);
    shake_in_each_mode(library, &output_of(&flags, &[], &object).unwrap());
}

#[test]
fn damaged_unwind_tables_cause_no_panic() {
    shake(frames, &sample::frames());
    shake(lsda, HANDLERS);
}

#[test]
fn damaged_scripts_cause_no_panic() {
    shake_in_each_mode(script, seed!("script/firmware"));
    shake_in_each_mode(script, seed!("script/program"));
    shake(version_script, seed!("version_script/nodes"));
}

#[test]
fn other_damaged_texts_cause_no_panic() {
    shake(response, seed!("response/flags"));
    shake(order, seed!("order/calls"));
    shake(config, seed!("config/held.toml"));
    shake(manifest, seed!("manifest/link.toml"));
}

#[test]
fn a_section_that_wraps_around_to_its_own_start_is_refused() {
    let object = sample::object(&[], &[]);
    let script = |start: &str| format!("SECTIONS {{ .text 0 : {{ . = {start}; *(.text.*) }} }}");
    for mode in [0, 4] {
        assert!(link(mode, "sample.o -T input", script("8").as_bytes(), &object));
        assert!(!link(mode, "sample.o -T input", script("-8").as_bytes(), &object));
    }
}

#[test]
fn windows_texts() {
    start();
    let flags = "--Xlink=/force empty.o --Xlink=/def:input --out-implib=lib";
    assert_eq!(windows::link(flags, seed!("definitions/exports.def")), Some(Vec::new()));
    shake(definitions, seed!("definitions/exports.def"));
    shake(definitions, seed!("definitions/manifest.xml"));
    shake(response, seed!("response/link"));
}

/// The seeds are what the compilers make today.
#[expect(clippy::disallowed_methods)]
fn windows_object(compiler: &str) -> Vec<u8> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds/windows.cc");
    let folder = tempfile::tempdir().unwrap();
    let mut words = compiler.split(' ');
    let mut command = std::process::Command::new(words.next().unwrap());
    assert!(
        command
            .args(words)
            .args(["-O1", "-c", source, "-o", "o"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    std::fs::read(folder.path().join("o")).unwrap()
}

/// Changes bytes in place, since moving any would spoil every offset.
fn overwrite(sound: &[u8], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..4) {
        let from = random.usize(..sound.len());
        // A PDB is mostly padding.
        let at =
            from + sound[from..].iter().position(|&byte| byte != 0).filter(|&zeros| zeros > 16).unwrap_or(0);
        bytes[at] = random.choice([0, 1, 2, 5, 0x11, 0x7f, 0x80, 0xff]).unwrap();
    }
    bytes
}

#[test]
fn codeview_records() {
    start();
    let object = windows_object("clang-19 --target=x86_64-pc-windows-msvc -g -gcodeview");
    let pdb = windows::link("--Xlink=/force --pdb= input", &object).unwrap();
    for seed in 0..500 {
        codeview(&overwrite(&object, seed));
        codeview(&overwrite(&pdb, seed));
    }
}

#[test]
fn windows_objects() {
    start();
    for compiler in
        ["x86_64-w64-mingw32-gcc-posix", "clang-19 --target=x86_64-pc-windows-msvc -Xclang -cfguard"]
    {
        let object = windows_object(compiler);
        assert!(windows::link("--Xlink=/force input", &object).is_some());
        for seed in 0..500 {
            coff(&[overwrite(&object, seed), vec![seed as u8]].concat());
        }
    }
}
