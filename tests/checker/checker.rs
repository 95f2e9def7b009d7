//! Stands in for a linker, and holds what it writes against the gABI, the psABIs, its own map and its peers.
//! It shares no code with held.
//!
//! ```text
//! checker [OPTION...] LINKER ARGUMENT...
//!   --given=FILE       do not link: check FILE as the output of these arguments
//!   --complaints=FILE  append complaints to FILE, and end as the linker did
//!   --seen=DIR         remember links in DIR, and check each distinct one once
//!   --tools=PATH       look for the peers and binutils here, whatever the link's environment
//!   --no-peers         for Windows and macOS, leave the comparison with the peers to the caller
//!   --verbose          say how much was checked, and what could not be
//! ```
//!
//! With `HELD_TEST_TALLY=FILE`, it appends a line to FILE for each link and for each check that it had to drop.

// The rules that keep held's output deterministic do not bind a test.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

#[macro_use]
mod report;

mod archive;
mod arguments;
mod bytes;
mod check;
mod contents;
mod differences;
mod elf;
mod form;
mod frames;
mod image;
mod inputs;
mod link;
mod macho;
mod map;
mod pe;
mod peer;
mod placement;
mod rela;
mod relink;
mod relocations;
mod resolution;
mod script;
mod versions;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::OnceLock;

use arguments::Arguments;
use report::Limit;

/// The exit code for a wrong output. No linker uses it.
const REJECTED: i32 = 99;
const OTHER_SUBCOMMANDS: &str =
    "setup lock install sysroot verify audit diff explain report profile attest split completions man";

static TOOLS: OnceLock<OsString> = OnceLock::new();

#[derive(Default)]
struct Options {
    given: Option<PathBuf>,
    complaints: Option<PathBuf>,
    seen: Option<PathBuf>,
    has_no_peers: bool,
    is_verbose: bool,
}

fn main() {
    let mut words = std::env::args_os().skip(1);
    let mut options = Options::default();
    let linker = loop {
        let word = words.next().unwrap_or_else(|| usage());
        let value = |name: &str| word.as_bytes().strip_prefix(name.as_bytes()).map(OsStr::from_bytes);
        if let Some(path) = value("--given=") {
            options.given = Some(path.into());
        } else if let Some(path) = value("--complaints=") {
            options.complaints = Some(path.into());
        } else if let Some(path) = value("--seen=") {
            options.seen = Some(path.into());
        } else if let Some(path) = value("--tools=") {
            TOOLS.get_or_init(|| path.into());
        } else if word == "--no-peers" {
            options.has_no_peers = true;
        } else if word == "--verbose" {
            options.is_verbose = true;
        } else if value("-").is_some() {
            usage();
        } else {
            break word;
        }
    };
    let words: Vec<OsString> = words.collect();
    if options.given.is_none() {
        let status = Command::new(&linker).args(&words).status().expect("cannot run the linker");
        if !status.success() {
            end_like(status);
        }
    }
    let command = format!("{} {}\n", linker.display(), words.join(" ".as_ref()).display());
    report::start(options.complaints.clone(), options.is_verbose, command);
    // The panic hook has turned a panic into a complaint.
    let _ = std::panic::catch_unwind(|| examine(&linker, &words, &options));
    if report::count() > 0 && options.complaints.is_none() {
        eprintln!("checker: {} complaints", report::count());
        std::process::exit(REJECTED);
    }
}

fn usage() -> ! {
    eprintln!(
        "usage: checker [--given=FILE] [--complaints=FILE] [--seen=DIR] [--tools=PATH] [--no-peers] [--verbose] LINKER ARGUMENT..."
    );
    std::process::exit(2)
}

fn end_like(status: ExitStatus) -> ! {
    // Only a shell's `kill` is at hand without unsafe code. It replaces this process, and so ends it.
    if let Some(signal) = status.signal() {
        use std::os::unix::process::CommandExt;
        let _ = Command::new("/bin/sh").args(["-c", &format!("kill -{signal} $$")]).exec();
    }
    std::process::exit(status.code().unwrap_or(1))
}

fn examine(linker: &OsStr, words: &[OsString], options: &Options) {
    let expansion = expansion_by_driver(linker, words);
    if let Some(arguments) = macho::Arguments::parse(linker, expansion.as_deref().unwrap_or(words)) {
        return macho::check(linker, &arguments, options);
    }
    if let Some(arguments) = pe::Arguments::parse(linker, words) {
        return pe::check(linker, &arguments, options);
    }
    let Some(arguments) = link_arguments(linker, words, expansion) else {
        return report::limit(Limit::NoOutput);
    };
    let path = options.given.clone().unwrap_or_else(|| arguments.output());
    // What went to a pipe or a device cannot be read back, and the second link's output stands for it.
    let is_stream = path == Path::new("-") || path.starts_with("/dev") || path.starts_with("/proc");
    let written = if is_stream { None } else { bytes::read(&path) };
    // GCC passes its plugin the name of a temporary file.
    let command = arguments::join(&arguments.without(relink::THREADS).without("plugin-opt").words());
    if let (Some(folder), Some(written)) = (&options.seen, written)
        && was_seen(folder, &command, written)
    {
        return;
    }
    report::tally("an ELF link is checked");
    // A case may point TMPDIR at a place that it watches, or at none.
    let scratch =
        tempfile::TempDir::with_prefix_in("held-checker-", "/tmp").expect("cannot make a scratch folder");
    let request =
        check::Request { linker, arguments, scratch: scratch.path(), is_given: options.given.is_some() };
    request.check(written.map(|_| path));
}

/// The arguments of the link that a command makes, if it makes one.
fn link_arguments(linker: &OsStr, words: &[OsString], expansion: Option<Vec<OsString>>) -> Option<Arguments> {
    let subcommand =
        words.first().filter(|_| has_subcommands(linker)).and_then(|word| word.to_str()).unwrap_or("");
    let arguments = Arguments::parse(words);
    let only_indexes =
        |option: &&str| option.starts_with("thinlto-index-only") || option.starts_with("emit-");
    let has_inputs =
        arguments.has("l library T script") || arguments.iter().any(|argument| argument.name.is_empty());
    if !has_inputs
        || arguments::is_among(subcommand, OTHER_SUBCOMMANDS)
        || arguments.has("help version ### thinlto-index-only lto-emit-llvm lto-emit-asm")
        || arguments.values("plugin-opt").iter().any(only_indexes)
    {
        return None;
    }
    match expansion {
        Some(words) => link_arguments("ld".as_ref(), &words, None),
        None => Some(arguments),
    }
}

/// The linker's arguments, if the command is `held cc`.
fn expansion_by_driver(linker: &OsStr, words: &[OsString]) -> Option<Vec<OsString>> {
    if !has_subcommands(linker) || words.first()? != "cc" || words.get(1)? == "-flavor" {
        return None;
    }
    let printed = relink::tool(linker).args(words).arg("-###").output().expect("cannot run the linker");
    Some(arguments::split(&printed.stderr).into_iter().skip(1).collect())
}

fn has_subcommands(linker: &OsStr) -> bool {
    Path::new(linker).file_name().is_some_and(|name| name.as_bytes().starts_with(b"held"))
}

fn was_seen(folder: &Path, command: &[u8], output: &[u8]) -> bool {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    hasher.update(command);
    hasher.update(&output.len().to_le_bytes());
    hasher.update(&output[..output.len().min(check::HUGE)]);
    std::fs::create_dir_all(folder).expect("cannot make the folder for --seen");
    std::fs::File::create_new(folder.join(format!("{:032x}", hasher.digest128()))).is_err()
}
