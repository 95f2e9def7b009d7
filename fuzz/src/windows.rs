//! The entry points for PE/COFF.

use crate::base::arena::Arena;
use crate::base::reporter::{Reporter, Style};
use crate::coff::{self, inspect, listing, options};
use crate::input::Files;
use crate::output::Destination;

/// The last byte of an input picks one of these. All are lenient, so that links get to their end.
const MODES: [&str; 4] = [
    "--Xlink=/force --shared --entry= --export-all-symbols --icf=all --gc-sections --out-implib=lib --Map=map",
    "--Xlink=/force --whole-archive --icf=safe --guard-cf --output-def=def --Xlink=/map",
    "--Xlink=/force --whole-archive --delayload=sample.dll --build-id --print-icf-sections --icf=all",
    "--Xlink=/force --Xlink=/release --Xlink=/manifest:embed -u f",
];
/// Larger images are laid out, but not written.
const LARGEST_IMAGE: u32 = 16 << 20;
/// An object with no sections.
const EMPTY_OBJECT: [u8; 20] = [0x64, 0x86, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// An object, an archive, an import, a `.res` file or a DLL.
pub fn coff(bytes: &[u8]) {
    let Some((&mode, bytes)) = bytes.split_last() else { return };
    link(&format!("{} input", MODES[usize::from(mode) % MODES.len()]), bytes);
    let _ = inspect::image("input", bytes);
}

/// An object with CodeView, or a PDB.
pub fn codeview(bytes: &[u8]) {
    link("--Xlink=/force --pdb= --Xlink=/pdbsourcepath:X:/ --gc-sections --icf=all input", bytes);
    let _ = inspect::debug_database("input", bytes);
}

/// A `.def` file, and an application manifest.
pub fn definitions(bytes: &[u8]) {
    link(&format!("{} empty.o --Xlink=/def:input --output-def=def", MODES[0]), bytes);
    link(&format!("{} empty.o --Xlink=/manifestinput:input", MODES[3]), bytes);
}

/// If there is an image, gives its PDB, which may be empty.
pub(super) fn link(arguments: &str, input: &[u8]) -> Option<Vec<u8>> {
    let arena = Arena::default();
    let mut files = Files::in_memory(&arena, [("input", input), ("empty.o", &EMPTY_OBJECT)]);
    let arguments = Vec::from_iter(arguments.split(' ').map(Into::into));
    let mut config =
        options::parse(options::Flavor::MinGw, &arguments, &mut files).expect("the flags are sound");
    let linked = coff::link(&mut config, &mut files, &Reporter::new(Style::silent())).ok()?;
    listing::listings(&linked);
    (linked.layout.image_size <= LARGEST_IMAGE).then_some(())?;
    let outputs = coff::write(&linked, Destination::Memory).ok()?;
    coff::companions(&linked, &outputs.main).ok()?;
    inspect::sizes(&linked, &outputs.main.contents().ok()?);
    inspect::stories(&linked, "*", 20).ok()?;
    let Some(pdb) = outputs.debug_file else { return Some(Vec::new()) };
    let pdb = pdb.contents().ok()?;
    inspect::debug_database("output", &pdb).expect("no input makes held write a damaged PDB");
    Some(pdb.to_vec())
}
