//! Reads what `perf script` prints: call stacks, lone samples and branch records.

use super::{Calls, Function};
use crate::base::diag::{Error, Result};

pub fn read<'a>(path: &str, text: &'a str, calls: &mut Calls<'a>) -> Result<()> {
    let mut understood = false;
    // A stack is printed from its innermost frame outwards.
    let mut callee = None;
    for line in text.lines().map(str::trim_end).filter(|line| !line.starts_with('#')) {
        if line.is_empty() || line.ends_with(':') {
            callee = None;
        } else if read_branches(line, calls) {
            understood = true;
        } else if let Some(function) = frame(line) {
            understood = true;
            if function.binary == "inlined" || function.name.ends_with("@plt") {
                continue;
            }
            // Nothing says who called the outermost frame, but it ran.
            calls.add(function, callee.unwrap_or_default(), 1);
            callee = Some(function);
        } else if let Some(function) = lone_sample(line) {
            understood = true;
            calls.add(Function::default(), function, 1);
            callee = None;
        }
    }
    if !understood {
        return Err(Error::bad_file(path, "neither callgrind's output nor samples from `perf script`"));
    }
    Ok(())
}

/// `address symbol+0x1f (binary)`, after a tab or spaces.
fn frame(line: &str) -> Option<Function<'_>> {
    // A sample's first line may begin with a command named like an address, such as `cc1`.
    if !line.starts_with(['\t', ' ']) || line.contains(": ") {
        return None;
    }
    location(line)
}

/// `command pid time: period event: address symbol+0x1f (binary)`.
fn lone_sample(line: &str) -> Option<Function<'_>> {
    location(line.rsplit_once(": ")?.1)
}

fn location(text: &str) -> Option<Function<'_>> {
    let (address, rest) = text.trim().split_once(' ')?;
    if u64::from_str_radix(address, 16).is_err() {
        return None;
    }
    let (symbol, binary) =
        rest.strip_suffix(')').and_then(|rest| rest.split_once(" (")).unwrap_or((rest, ""));
    Some(function(symbol, binary))
}

fn function<'a>(symbol: &'a str, binary: &'a str) -> Function<'a> {
    let name = symbol.rsplit_once("+0x").map_or(symbol, |(name, _)| name).trim();
    let name = name.split("@@").next().unwrap_or(name);
    Function { binary, name: if name == "[unknown]" { "" } else { name } }
}

/// Records of the form `from+0x1f(binary)/to+0x0(binary)/P/-/-/cycles`, where the binaries may be
/// missing. Returns whether the line had any.
fn read_branches<'a>(mut line: &'a str, calls: &mut Calls<'a>) -> bool {
    let mut has_records = false;
    while let Some((from, rest)) = branch_end(line)
        && let Some((to, flags)) = branch_end(rest)
        && flags.starts_with(['P', 'M', '-'])
        && flags.bytes().take(3).any(|byte| byte == b'/')
    {
        has_records = true;
        // Any other branch is a return or stays within a function.
        if to.is_entry && !to.is_in_plt() {
            let caller = if from.is_in_plt() { Function::default() } else { from.function };
            calls.add(caller, to.function, 1);
        }
        line = flags.split_once(' ').map_or("", |(_, rest)| rest);
    }
    has_records
}

/// Where a branch comes from or goes to.
struct BranchEnd<'a> {
    function: Function<'a>,
    /// Whether the place is the function's first byte.
    is_entry: bool,
}

impl BranchEnd<'_> {
    fn is_in_plt(&self) -> bool {
        self.function.name.ends_with("@plt")
    }
}

/// The end of a branch with which `text` starts, and the text after its `/`.
fn branch_end(text: &str) -> Option<(BranchEnd<'_>, &str)> {
    let (before, after) = text.split_once('/')?;
    let (symbol, binary, rest) = match before.rfind('(') {
        // The slash belongs to a path, or follows a name such as `([vdso])`.
        Some(open) => {
            let (binary, rest) = text[open + 1..].split_once(")/")?;
            (&before[..open], binary, rest)
        }
        None => (before, "", after),
    };
    // The first record of a line comes after the sample's other fields.
    let symbol = symbol.split_whitespace().next_back()?;
    Some((BranchEnd { function: function(symbol, binary), is_entry: symbol.ends_with("+0x0") }, rest))
}
