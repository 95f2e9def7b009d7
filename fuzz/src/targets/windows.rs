//! The targets for PE/COFF.

use super::folder::{Folder, Outcome, Runner};
use super::pick_mode;

/// The last byte of an input picks one of these. All are lenient, so that links get to their end.
const MODES: [&str; 4] = [
    "--Xlink=/force --shared --entry= --export-all-symbols --icf=all --gc-sections --out-implib=lib --Map=map",
    "--Xlink=/force --whole-archive --icf=safe --guard-cf --output-def=def --Xlink=/map",
    "--Xlink=/force --whole-archive --delayload=sample.dll --build-id --print-icf-sections --icf=all",
    "--Xlink=/force --Xlink=/release --Xlink=/manifest:embed -u f",
];
const DLL: &str = MODES[0];
const WITH_MANIFEST: &str = MODES[3];

const IMAGE_MAGIC: &[u8] = b"MZ";
const PDB_MAGIC: &[u8] = b"Microsoft C/C++";
/// An object with no sections.
const EMPTY_OBJECT: [u8; 20] = [0x64, 0x86, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];

/// An object, an archive, an import, a `.res` file or a DLL.
pub fn coff(runner: Runner, bytes: &[u8]) {
    let Some((mode, bytes)) = pick_mode(&MODES, bytes) else { return };
    link(runner, &format!("{mode} input"), bytes);
    if bytes.starts_with(IMAGE_MAGIC) {
        Folder::new(runner, bytes).inspect("input");
    }
}

/// An object with CodeView, or a PDB.
pub fn codeview(runner: Runner, bytes: &[u8]) {
    link(
        runner,
        "--Xlink=/force --pdb=output.pdb --Xlink=/pdbsourcepath:X:/ --gc-sections --icf=all input",
        bytes,
    );
    if bytes.starts_with(PDB_MAGIC) {
        Folder::new(runner, bytes).inspect("input");
    }
}

/// A `.def` file, and an application manifest.
pub fn definitions(runner: Runner, bytes: &[u8]) {
    link(runner, &format!("{DLL} empty.o --Xlink=/def:input --output-def=def"), bytes);
    link(runner, &format!("{WITH_MANIFEST} empty.o --Xlink=/manifestinput:input"), bytes);
}

/// What a link that has succeeded gave, and what the subcommands made of it.
pub struct Linked {
    pub pdb: Option<Vec<u8>>,
    pub report: Outcome,
    pub explanation: Outcome,
}

/// Links in a folder that holds `input` and `empty.o`, and inspects the result.
pub fn link(runner: Runner, arguments: &str, input: &[u8]) -> Option<Linked> {
    let folder = Folder::new(runner, input);
    folder.write("empty.o", &EMPTY_OBJECT);
    if !folder.link(&format!("-m i386pep {arguments} --manifest=link.toml")) {
        return None;
    }
    let report = folder.run_line("report link.toml");
    let explanation = folder.run_line("explain link.toml *");
    let pdb = folder.read("output.pdb");
    if pdb.is_some() {
        assert_ne!(folder.inspect("output.pdb"), Outcome::Trouble, "no input makes held write a damaged PDB");
    }
    Some(Linked { pdb, report, explanation })
}
