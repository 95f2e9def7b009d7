//! The targets for Mach-O.

use super::folder::{Folder, Outcome, Runner};
use super::pick_mode;

const PLATFORM: &str = "-flavor darwin -platform_version macos 14 14 -undefined dynamic_lookup";
/// The last byte of an input picks one of these. An input is for one processor, and the other passes over it.
const MODES: [&str; 6] = [
    "-arch arm64 -dylib -all_load -fixup_chains --icf=all -dead_strip -map map",
    "-arch arm64 -bundle -ObjC --icf=safe -flat_namespace -keep_dwarf_unwind",
    "-arch arm64 -e _f -dead_strip -why_live _f --cref",
    "-arch x86_64 -dylib -all_load -fixup_chains --icf=all -dead_strip -map map",
    "-arch x86_64 -bundle -ObjC --icf=safe -flat_namespace -keep_dwarf_unwind",
    "-arch x86_64 -e _f -no_pie -adhoc_codesign --cref",
];
const DYLIB: &str = "-arch arm64 -dylib empty.o";

/// A header for arm64, with no load commands.
const EMPTY_OBJECT: [u32; 8] = [0xfeed_facf, 0x100_000c, 0, 1, 0, 0, 0, 0];

/// An object, an archive, a dylib or a universal file.
pub fn macho(runner: Runner, bytes: &[u8]) {
    let Some((mode, bytes)) = pick_mode(&MODES, bytes) else { return };
    link(runner, &format!("{mode} input"), bytes);
    if bytes.starts_with(&EMPTY_OBJECT[0].to_le_bytes()) {
        Folder::new(runner, bytes).inspect("input");
    }
}

/// A stub of a dylib, and each kind of list.
pub fn stub(runner: Runner, bytes: &[u8]) {
    link(runner, &format!("{DYLIB} -reexport_library input -u _f"), bytes);
    link(runner, &format!("{DYLIB} -exported_symbols_list input -order_file input"), bytes);
    link(runner, &format!("{DYLIB} -alias_list input -filelist input"), bytes);
}

/// Links in a folder that holds `input` and `empty.o`. Gives the output, and whether `report` and `explain` took it.
pub fn link(runner: Runner, arguments: &str, input: &[u8]) -> Option<(Vec<u8>, bool)> {
    let folder = Folder::new(runner, input);
    folder.write("empty.o", EMPTY_OBJECT.map(u32::to_le_bytes).as_flattened());
    if folder
        .run_line(&format!("{PLATFORM} --hermetic --threads=1 {arguments} --manifest=link.toml -o output"))
        != Outcome::Success
    {
        return None;
    }
    let outcomes = ["report link.toml", "explain link.toml *"].map(|line| folder.run_line(line));
    Some((folder.read("output")?, outcomes == [Outcome::Success; 2]))
}
