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
    (line.starts_with(['\t', ' ']) && !line.contains(": ")).then(|| location(line))?
}

/// `command pid time: period event: address symbol+0x1f (binary)`.
fn lone_sample(line: &str) -> Option<Function<'_>> {
    location(line.rsplit_once(": ")?.1)
}

fn location(text: &str) -> Option<Function<'_>> {
    let (address, rest) = text.trim().split_once(' ')?;
    u64::from_str_radix(address, 16).ok()?;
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
    let mut any = false;
    while let Some((from, _, rest)) = branch_end(line)
        && let Some((to, is_entry, flags)) = branch_end(rest)
        && flags.starts_with(['P', 'M', '-'])
        && flags.bytes().take(3).any(|byte| byte == b'/')
    {
        any = true;
        // Any other branch is a return or stays within a function.
        if is_entry && !to.name.ends_with("@plt") {
            calls.add(if from.name.ends_with("@plt") { Function::default() } else { from }, to, 1);
        }
        line = flags.split_once(' ').map_or("", |(_, rest)| rest);
    }
    any
}

/// The function at one end of a branch, whether that is its first byte, and the text after the `/`.
fn branch_end(text: &str) -> Option<(Function<'_>, bool, &str)> {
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
    Some((function(symbol, binary), symbol.ends_with("+0x0"), rest))
}
