//! From a profiler's output to a file for `--call-graph-ordering-file`.

mod callgrind;
mod perf;

use std::collections::BTreeMap;

use super::wording;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::input;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Function<'a> {
    /// The path of its executable or library. Empty if the profile does not say.
    binary: &'a str,
    /// Empty if the profiler found no symbol.
    name: &'a str,
}

/// How often each caller was seen to call each callee, in any binary.
#[derive(Default)]
pub struct Calls<'a>(par::Map<(Function<'a>, Function<'a>), u64>);

impl<'a> Calls<'a> {
    fn add(&mut self, caller: Function<'a>, callee: Function<'a>, count: u64) {
        let total = self.0.entry((caller, callee)).or_default();
        *total = total.saturating_add(count);
    }
}

/// Adds the calls of one profile, in any of the formats, to `calls`.
pub fn read<'a>(path: &str, bytes: &'a [u8], calls: &mut Calls<'a>) -> Result<()> {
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

/// The text of an ordering file for `binary`. It is sorted by name and its counts are rounded, so that a second run of
/// the same work changes few lines.
pub fn call_graph(calls: &Calls, binary: Option<&str>) -> Result<String, String> {
    let edges = edges_within(calls, binary);
    let mut names = edges.keys().flat_map(|&(caller, callee)| [caller, callee]);
    if let Some(name) = names.find(|name| is_demangled(name)) {
        return Err(format!(
            "`{name}` is demangled, and a linker knows only mangled names; \
             run callgrind with --demangle=no, or perf script with --no-demangle"
        ));
    }
    if edges.is_empty() {
        let seen: par::Set<_> = calls.0.keys().map(|(_, callee)| file_name(callee.binary)).collect();
        let seen = wording::list(&Vec::from_iter(seen));
        return Err(format!(
            "no named function of the binary ran; is it stripped? --binary chooses among {seen}"
        ));
    }
    let mut text = String::new();
    for ((caller, callee), count) in edges {
        text += &format!("{caller} {callee} {}\n", round(count));
    }
    Ok(text)
}

/// The count for each caller's and callee's name.
fn edges_within<'a>(calls: &Calls<'a>, binary: Option<&str>) -> BTreeMap<(&'a str, &'a str), u64> {
    let mut edges = BTreeMap::<_, u64>::new();
    for ((caller, callee), &count) in &calls.0 {
        if count == 0 {
            continue;
        }
        // A function that only a library calls, or that calls only a library, still ran. An edge to
        // itself keeps it among the hot ones; only calls into it tell how hot.
        let (edge, count) = match (is_wanted(caller, binary), is_wanted(callee, binary)) {
            (true, true) => ((caller.name, callee.name), count),
            (false, true) => ((callee.name, callee.name), count),
            (true, false) => ((caller.name, caller.name), 0),
            (false, false) => continue,
        };
        let total = edges.entry(edge).or_default();
        *total = total.saturating_add(count);
    }
    // An edge without a count is needed only by a function that is on no other.
    let mut counted = par::Set::default();
    for (&(caller, callee), &count) in &edges {
        if count > 0 {
            counted.extend([caller, callee]);
        }
    }
    edges.retain(|(caller, _), count| *count > 0 || !counted.contains(caller));
    edges
}

fn is_wanted(function: &Function, binary: Option<&str>) -> bool {
    if function.name.is_empty() {
        return false;
    }
    let file = file_name(function.binary);
    if file.is_empty() {
        return true;
    }
    if let Some(binary) = binary {
        return file == file_name(binary);
    }
    let is_library = file.ends_with(".so") || file.contains(".so.");
    // perf has names such as `[kernel.kallsyms]` and `[vdso]`.
    let is_kernel = file.starts_with('[');
    !is_library && !is_kernel
}

fn is_demangled(name: &str) -> bool {
    name.contains("::") || name.contains(['(', ' ', '\t'])
}

/// The profilers run on Linux, so their paths have slashes on any host.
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
