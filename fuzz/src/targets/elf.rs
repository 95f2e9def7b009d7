//! The targets for ELF.

use super::folder::{Folder, Runner};
use super::{pick_mode, sample};

/// The last byte of an input picks one of these. Most are lenient, so that links get to their end.
pub const MODES: [&str; 12] = [
    "--unresolved-symbols=ignore-all -z muldefs",
    "-shared -z notext --eh-frame-hdr --hash-style=both -z pack-relative-relocs",
    "-pie -z notext --unresolved-symbols=ignore-all --gc-sections --icf=safe --undefined-glob=*",
    "-shared -z notext --gc-sections --icf=all --eh-frame-hdr --print-icf-sections --print-gc-sections",
    "-r --build-id",
    "-r --gc-sections --undefined-glob=* --compress-debug-sections=zlib",
    "--emit-relocs --unresolved-symbols=ignore-all --icf=all --fix-cortex-a53-843419",
    "-shared -z notext --gdb-index --separate-debug-file --build-id",
    "-shared -z notext -Map=map --cref --why-extract=why --wrap=f --warn-common",
    "--unresolved-symbols=ignore-all --oformat=binary --print-memory-usage",
    "-z defs -shared",
    "--whole-archive -shared -z notext --call-graph-profile-sort=hfsort --default-symver",
];

pub const EXECUTABLE: &str = MODES[0];
pub const SHARED: &str = MODES[1];
const FOLDING: &str = MODES[3];
pub const RELOCATABLE: &str = MODES[4];

/// An object, an archive or a shared library, linked in the mode that the last byte picks.
pub fn input(runner: Runner, bytes: &[u8]) {
    let Some((mode, bytes)) = pick_mode(&MODES, bytes) else { return };
    link(runner, &format!("{mode} input -u f -u g"), bytes, bytes);
}

/// A shared library that an object uses.
pub fn library(runner: Runner, bytes: &[u8]) {
    let Some((mode, bytes)) = pick_mode(&MODES, bytes) else { return };
    link(runner, &format!("{mode} -m elf_x86_64 sample.o input"), bytes, &sample::object(&[], &[]));
}

/// The `.eh_frame` of an object.
pub fn frames(runner: Runner, bytes: &[u8]) {
    let object = sample::object(bytes, &[]);
    link(runner, &format!("{FOLDING} sample.o"), &[], &object);
    link(runner, &format!("{RELOCATABLE} sample.o"), &[], &object);
}

/// The exception table of two functions that may fold.
pub fn lsda(runner: Runner, bytes: &[u8]) {
    link(runner, &format!("{FOLDING} sample.o"), &[], &sample::object(&sample::frames(), bytes));
}

/// A linker script, which lays out a small object.
pub fn script(runner: Runner, bytes: &[u8]) {
    let Some((mode, bytes)) = pick_mode(&MODES, bytes) else { return };
    link(runner, &format!("{mode} sample.o -T input"), bytes, &sample::object(&sample::frames(), &[]));
}

/// A version script, and a dynamic list.
pub fn version_script(runner: Runner, bytes: &[u8]) {
    let object = sample::object(&[], &[]);
    link(runner, &format!("{SHARED} sample.o --undefined-version --version-script=input"), bytes, &object);
    link(runner, &format!("{SHARED} sample.o --dynamic-list=input"), bytes, &object);
}

/// A call graph, and a list of symbols.
pub fn order(runner: Runner, bytes: &[u8]) {
    let object = sample::object(&[], &[]);
    link(runner, &format!("{EXECUTABLE} sample.o --call-graph-ordering-file=input"), bytes, &object);
    link(runner, &format!("{EXECUTABLE} sample.o --symbol-ordering-file=input"), bytes, &object);
}

/// Links in a folder that holds `input` and `sample.o`. Gives the output, if there is one.
pub fn link(runner: Runner, arguments: &str, input: &[u8], sample: &[u8]) -> Option<Vec<u8>> {
    let folder = Folder::new(runner, input);
    folder.write("sample.o", sample);
    if !folder.link(arguments) {
        return None;
    }
    Some(folder.read("output").expect("a link that succeeds leaves its output"))
}
