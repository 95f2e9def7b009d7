//! `held profile`: from a profiler's output to a file for `--call-graph-ordering-file`.

mod callgrind;
mod perf;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::progress::Progress;
use super::show;
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::paths;
use crate::base::sys::{self, Mode};
use crate::input;

/// Turn callgrind's or perf's output into a file for --call-graph-ordering-file
#[derive(clap::Args)]
#[command(after_help = "Make the inputs with one of:
  valgrind --tool=callgrind --demangle=no PROGRAM
  perf record -g PROGRAM; perf script --no-demangle --no-inline
  perf record -b PROGRAM; perf script --no-demangle -F brstacksym,dso")]
pub struct Arguments {
    /// Profiles, whose counts are added up; - is standard input
    #[arg(required = true, value_name = "PROFILE", value_hint = clap::ValueHint::FilePath)]
    profiles: Vec<PathBuf>,
    /// Write here instead of to standard output
    #[arg(short, long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// Keep the calls in the binary of this file name [default: any but libraries and the kernel]
    #[arg(long, value_name = "NAME")]
    binary: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Function<'a> {
    /// The path of its executable or library. Empty if the profile does not say.
    binary: &'a str,
    /// Empty if the profiler found no symbol.
    name: &'a str,
}

/// How often each caller was seen to call each callee, in any binary.
#[derive(Default)]
struct Calls<'a>(par::Map<(Function<'a>, Function<'a>), u64>);

impl<'a> Calls<'a> {
    fn add(&mut self, caller: Function<'a>, callee: Function<'a>, count: u64) {
        let total = self.0.entry((caller, callee)).or_default();
        *total = total.saturating_add(count);
    }
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut progress = Progress::new(arguments.profiles.len());
    let arena = Arena::default();
    let mut calls = Calls::default();
    for path in &arguments.profiles {
        progress.step("reading a profile");
        read(&arena, if path == "-" { Path::new(paths::STANDARD_INPUT) } else { path }, &mut calls)?;
    }
    drop(progress);
    let names: Vec<_> = arguments.profiles.iter().map(|path| path.to_string_lossy()).collect();
    let graph = call_graph(&calls, arguments.binary.as_deref())
        .map_err(|cause| Error::bad_file(show::list(&names), cause))?;
    match &arguments.output {
        Some(path) => super::write_text(path, &graph, Mode::Document)?,
        None => sys::print(&graph)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn read<'a>(arena: &'a Arena, path: &Path, calls: &mut Calls<'a>) -> Result<()> {
    let bytes = arena.keep(super::read(path)?);
    let path = &*path.to_string_lossy();
    if bytes.starts_with(b"PERFILE2") {
        return Err(Error::bad_file(path, "perf's own format; pass what `perf script --no-demangle` prints"));
    }
    let text = input::utf8(path, bytes)?;
    if callgrind::is_profile(text) {
        callgrind::read(path, text, calls)
    } else {
        perf::read(path, text, calls)
    }
}

/// Sorted by name, with rounded counts, so that a second run of the same work changes few lines.
fn call_graph(calls: &Calls, binary: Option<&str>) -> Result<String, String> {
    let is_wanted = |function: &Function| {
        let file = file_name(function.binary);
        let is_library = file.ends_with(".so") || file.contains(".so.");
        let is_chosen = binary.map_or(!is_library && !file.starts_with('['), |name| file == file_name(name));
        (is_chosen || file.is_empty()) && !function.name.is_empty()
    };
    let mut edges = std::collections::BTreeMap::<_, u64>::new();
    for ((caller, callee), &count) in calls.0.iter().filter(|(_, count)| **count > 0) {
        // A function that only a library calls, or that calls only a library, still ran. An edge to
        // itself keeps it among the hot ones; only calls into it tell how hot.
        let (edge, count) = match (is_wanted(caller), is_wanted(callee)) {
            (true, true) => ((caller.name, callee.name), count),
            (false, true) => ((callee.name, callee.name), count),
            (true, false) => ((caller.name, caller.name), 0),
            (false, false) => continue,
        };
        let total = edges.entry(edge).or_default();
        *total = total.saturating_add(count);
    }
    let counted: par::Set<&str> =
        edges.iter().filter(|(_, n)| **n > 0).flat_map(|((a, b), _)| [*a, *b]).collect();
    edges.retain(|(caller, _), count| *count > 0 || !counted.contains(caller));

    let is_demangled = |name: &&str| name.contains("::") || name.contains(['(', ' ', '\t']);
    if let Some(name) = edges.keys().flat_map(|(a, b)| [*a, *b]).find(is_demangled) {
        return Err(format!(
            "`{name}` is demangled, and a linker knows only mangled names; \
             run callgrind with --demangle=no, or perf script with --no-demangle"
        ));
    }
    if edges.is_empty() {
        let seen: par::Set<_> = calls.0.keys().map(|(_, callee)| file_name(callee.binary)).collect();
        let seen = show::list(&Vec::from_iter(seen));
        return Err(format!(
            "no named function of the binary ran; is it stripped? --binary chooses among {seen}"
        ));
    }
    Ok(edges
        .iter()
        .map(|((caller, callee), &count)| format!("{caller} {callee} {}\n", round(count)))
        .collect())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// To one significant digit, and at least 1.
fn round(count: u64) -> u64 {
    let count = count.max(1);
    let unit = 10_u64.pow(count.ilog10());
    count.saturating_add(unit / 2) / unit * unit
}

#[cfg(test)]
mod tests {
    use super::*;

    const CALLGRIND: &str = "# callgrind format\nevents: Ir\nob=(1) /lib/libc.so.6\nfn=(1) (below main)\n\
        cob=(2) /bin/app\ncfn=(2) main\ncalls=1 0\n0 9\n\nob=(2)\nfn=(2)\ncfn=(3) work'2\ncalls=1449 0\n0 9\n\
        cob=(1)\ncfn=(4) puts\ncalls=7 0\n0 1\ncfn=(3)\ncalls=51 0\n0 9\n";
    const STACKS: &str = "app 7 1.0: 1 cycles:\n\t ffff irq+0x1 ([kernel.kallsyms])\n\t 11 helper+0x2 (inlined)\n\
        \t 11 work+0x2 (/my (old) bin/app)\n\t 22 main+0x9 (/my (old) bin/app)\n\n\
        app 7 1.1: 1 cycles: 33 alone+0x3 (/my (old) bin/app)\n";
    const BRANCHES: &str = " main+0x9(/bin/app)/work+0x0(/bin/app)/P/-/-/0  \
        work+0x20 (/bin/app)/main+0xe (/bin/app)/M/-/-/3/RET  main+0x9/work+0x0/P/-/-/0/CALL/- \n";

    fn graph(text: &str) -> Result<String, String> {
        let mut calls = Calls::default();
        let read = if callgrind::is_profile(text) { callgrind::read } else { perf::read };
        read("p", text, &mut calls).map_err(|error| error.to_string())?;
        call_graph(&calls, None)
    }

    #[test]
    fn each_format_gives_the_calls_within_the_program() {
        assert_eq!(graph(CALLGRIND).unwrap(), "main main 1\nmain work 2000\n");
        assert_eq!(graph(STACKS).unwrap(), "alone alone 1\nmain work 1\n");
        assert_eq!(graph(BRANCHES).unwrap(), "main work 2\n");
    }

    #[test]
    fn line_ends_do_not_matter() {
        for text in [CALLGRIND, STACKS, BRANCHES] {
            assert_eq!(graph(&text.replace('\n', " \r\n")), graph(text));
        }
    }

    #[test]
    fn damaged_profiles_give_an_error_or_three_columns() {
        let mut random = fastrand::Rng::with_seed(3);
        for text in [CALLGRIND, STACKS, BRANCHES].repeat(1000) {
            let mut text = text.to_owned();
            let at = random.usize(..text.len() - 4);
            text.replace_range(
                at..at + random.usize(..4),
                ["", "(", ")", "/", "\n", "é", " "][random.usize(..7)],
            );
            assert!(
                graph(&text).unwrap_or_default().lines().all(|line| line.split(' ').count() == 3),
                "{text}"
            );
        }
    }
}
