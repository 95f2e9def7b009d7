//! The same link again, into a scratch folder, with the reports that the checks need.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::arguments::{self, Arguments};
use crate::bytes::{read, text};
use crate::map::Map;

/// Flags that write or print something beside the output, and change nothing in it. The links that are compared with
/// held's go without them, for every format.
pub const REPORTS: &str = "dependency-file repro reproduce Map M print-map cref print-gc-sections \
    no-print-gc-sections print-icf-sections no-print-icf-sections print-symbol-order print-memory-usage t trace \
    verbose y trace-symbol why-live why-extract time-trace time-trace-file log-json stats v V demangle no-demangle \
    warn-symbol-ordering no-warn-symbol-ordering";

pub const THREADS: &str = "threads thread-count no-threads";

pub struct Relink {
    pub output: PathBuf,
    pub map: Map,
    /// Every file that the link read.
    pub dependencies: Vec<PathBuf>,
}

/// Links into `folder`. There is no result if the command is not a link, as with `--version`.
pub fn relink(linker: &OsStr, arguments: &Arguments, folder: &Path) -> Option<Relink> {
    let output = scratch_output(arguments, folder);
    let mut changed = arguments.without(REPORTS).without("manifest").without(THREADS).without("o output");
    if let Some(debug) = arguments.last("separate-debug-file")
        && let Some(name) = Path::new(&debug.value).file_name()
    {
        changed = changed
            .without("separate-debug-file")
            .with(flag("--separate-debug-file=", &output.with_file_name(name)));
    }
    let mut words = changed.words();
    words.push(flag("--output=", &output));
    words.push(flag("--Map=", &folder.join("map")));
    words.push(flag("--dependency-file=", &folder.join("dependencies")));
    words.extend(
        ["--trace", "--print-gc-sections", "--print-icf-sections", "--no-demangle"].map(OsString::from),
    );
    let ended = run(linker, &words, folder);
    if !ended.status.success() {
        complain!("the link fails when it is made again: {}", String::from_utf8_lossy(&ended.stderr));
        return None;
    }
    let map = text(read(&folder.join("map"))?);
    Some(Relink {
        map: Map::parse(map, text(ended.stdout.leak())),
        dependencies: prerequisites(read(&folder.join("dependencies"))?),
        output,
    })
}

/// A place in `folder` with the output's own name, which some flags write into it.
pub fn scratch_output(arguments: &Arguments, folder: &Path) -> PathBuf {
    std::fs::create_dir_all(folder.join("output")).expect("cannot make a scratch folder");
    folder.join("output").join(arguments.output().file_name().unwrap_or("a.out".as_ref()))
}

pub fn run(linker: &OsStr, words: &[OsString], folder: &Path) -> Output {
    let mut command = tool(linker);
    if words.iter().map(|word| word.len() + 9).sum::<usize>() < 100_000 {
        command.args(words);
    } else {
        std::fs::write(folder.join("arguments"), arguments::join(words)).expect("cannot write arguments");
        command.arg(flag("@", &folder.join("arguments")));
    }
    command.output().unwrap_or_else(|error| panic!("cannot run {}: {error}", linker.display()))
}

/// A command whose messages are in English, and on which the link's environment has no effect.
pub fn tool(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).env("LC_ALL", "C");
    if let Some(path) = crate::TOOLS.get() {
        command.env("PATH", path);
    }
    for variable in ["LD_RUN_PATH", "LD_LIBRARY_PATH", "LDEMULATION", "GNUTARGET", "LLD_REPRODUCE"] {
        command.env_remove(variable);
    }
    command
}

pub fn flag(name: &str, path: &Path) -> OsString {
    let mut flag = OsString::from(name);
    flag.push(path);
    flag
}

/// The paths of a depfile, each of which has a rule of its own after the first.
pub fn prerequisites(depfile: &[u8]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for line in depfile.split(|&byte| byte == b'\n').skip(1) {
        let Some(mut rest) = line.strip_suffix(b":") else { continue };
        let mut path = Vec::new();
        while let [first, after @ ..] = rest {
            if let [b'\\', escaped @ (b' ' | b'#' | b'\\' | b':'), after @ ..]
            | [b'$', escaped @ b'$', after @ ..] = rest
            {
                path.push(*escaped);
                rest = after;
            } else {
                path.push(*first);
                rest = after;
            }
        }
        paths.push(OsString::from_vec(path).into());
    }
    paths
}
