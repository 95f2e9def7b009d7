//! The entry points of the targets in `fuzz/`. Each takes any bytes, must neither panic nor hang, and
//! touches no file. They exist only under `--cfg fuzzing`, and in the tests.

mod sample;
#[cfg(test)]
mod tests;
mod windows;

pub use windows::{codeview, coff, definitions};

use crate::base::text::BString;
use std::num::NonZeroUsize;

use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::par;
use crate::base::reporter::{Reporter, Style};
use crate::base::sys::Contents;
use crate::cli::config_file::ConfigFile;
use crate::elf::{self, options};
use crate::input::{self, Files};
use crate::link;
use crate::output::Destination;
use crate::passes::order;
use crate::provenance::Manifest;

/// Larger outputs are laid out, but not written.
const LARGEST_OUTPUT: u64 = 16 << 20;

/// The last byte of an input picks one of these. Most are lenient, so that links get to their end.
const MODES: [&str; 12] = [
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

/// Keeps all work on this thread, where the fuzzer counts what it covers.
pub fn start() {
    par::with_threads(NonZeroUsize::new(1), || {});
}

/// An object, an archive or a shared library, linked in the mode that the last byte picks.
pub fn input(bytes: &[u8]) {
    let Some((&mode, bytes)) = bytes.split_last() else { return };
    link(mode, "input -u f -u g", bytes, bytes);
}

/// A shared library that an object uses.
pub fn library(bytes: &[u8]) {
    let Some((&mode, bytes)) = bytes.split_last() else { return };
    link(mode, "-m elf_x86_64 sample.o input", bytes, &sample::object(&[], &[]));
}

/// The `.eh_frame` of an object.
pub fn frames(bytes: &[u8]) {
    link(3, "sample.o", &[], &sample::object(bytes, &[]));
    link(4, "sample.o", &[], &sample::object(bytes, &[]));
}

/// The exception table of two functions that may fold.
pub fn lsda(bytes: &[u8]) {
    link(3, "sample.o", &[], &sample::object(&sample::frames(), bytes));
}

/// A linker script, which lays out a small object.
pub fn script(bytes: &[u8]) {
    let Some((&mode, bytes)) = bytes.split_last() else { return };
    link(mode, "sample.o -T input", bytes, &sample::object(&sample::frames(), &[]));
}

/// A version script, and a dynamic list.
pub fn version_script(bytes: &[u8]) {
    let object = sample::object(&[], &[]);
    link(1, "sample.o --undefined-version --version-script=input", bytes, &object);
    link(1, "sample.o --dynamic-list=input", bytes, &object);
}

/// A response file, with all the flags in it.
pub fn response(bytes: &[u8]) {
    settle(link::configure(&["@input".into()], &mut files(&Arena::default(), bytes, &[])));
    settle(link::configure(
        &["-flavor", "link", "@input"].map(Into::into),
        &mut files(&Arena::default(), bytes, &[]),
    ));
}

/// A call graph, and a list of symbols.
pub fn order(bytes: &[u8]) {
    settle(input::text("input".into(), bytes).map(order::files::parse_symbol_order));
    let object = sample::object(&[], &[]);
    link(0, "sample.o --call-graph-ordering-file=input", bytes, &object);
    link(0, "sample.o --symbol-ordering-file=input", bytes, &object);
}

/// A `held.toml`.
pub fn config(bytes: &[u8]) {
    settle(input::utf8("input", bytes).and_then(|text| ConfigFile::parse("input".into(), text)));
    settle(link::configure(&["--config=input".into()], &mut files(&Arena::default(), bytes, &[])));
}

/// A manifest, which must also survive being written and read again.
pub fn manifest(bytes: &[u8]) {
    let parse = |text: &str| Manifest::parse("input", text);
    if let Some(manifest) = settle(input::utf8("input", bytes).and_then(parse)) {
        assert_eq!(parse(&manifest.to_toml()).ok(), Some(manifest));
    }
}

fn files<'a>(arena: &'a Arena, input: &'a [u8], sample: &'a [u8]) -> Files<'a> {
    Files::in_memory(arena, [("input", input), ("sample.o", sample)])
}

/// Gives whether there is an output.
fn link(mode: u8, arguments: &str, input: &[u8], sample: &[u8]) -> bool {
    let words = MODES[usize::from(mode) % MODES.len()].split(' ').chain(arguments.split(' '));
    output_of(&Vec::from_iter(words.map(Into::into)), input, sample).is_some()
}

fn output_of(arguments: &[BString], input: &[u8], sample: &[u8]) -> Option<Contents> {
    let arena = Arena::default();
    let mut files = files(&arena, input, sample);
    let mut job =
        elf::Job::new(options::parse(&arena.texts(arguments), &mut files).expect("the flags are sound"));
    let mut link = settle(elf::link(&mut job, &mut files, &Reporter::new(Style::silent())))?;
    elf::listing::listings(link.linked());
    settle(link.error.take().map_or(Ok(()), Err))?;
    if link.linked().file_size() > LARGEST_OUTPUT {
        return None;
    }
    settle(elf::write(&link, Destination::Memory).and_then(|outputs| outputs.main.contents()))
}

/// An error is a fine outcome, if it says something.
fn settle<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()
}
