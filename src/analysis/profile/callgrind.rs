//! Reads the calls in callgrind's format (Valgrind's manual, "Callgrind Format Specification").

use super::{Calls, Function};
use crate::base::diag::{Error, Result};
use crate::base::par;

pub fn is_profile(text: &str) -> bool {
    text.lines().take(100).any(|line| line.starts_with("# callgrind format") || line.starts_with("events:"))
}

pub fn read<'a>(path: &str, text: &'a str, calls: &mut Calls<'a>) -> Result<()> {
    let mut binaries = Names::default();
    let mut functions = Names::default();
    let mut caller = Function::default();
    let mut callee_binary = None;
    let mut callee = "";
    for (index, line) in text.lines().enumerate() {
        let Some((key, value)) = line.trim().split_once('=') else { continue };
        let bad = |cause: &str| Error::bad_line(path, index + 1, cause);
        let unknown = || bad("a name is used before it is defined");
        match key {
            "ob" => caller.binary = binaries.expand(value).ok_or_else(unknown)?,
            "cob" => callee_binary = Some(binaries.expand(value).ok_or_else(unknown)?),
            "fn" => caller.name = symbol(functions.expand(value).ok_or_else(unknown)?),
            "cfn" => callee = symbol(functions.expand(value).ok_or_else(unknown)?),
            // The target of a jump, which may be the first to define its name.
            "jfn" => {
                functions.expand(value);
            }
            "calls" => {
                let count = value.split_whitespace().next().and_then(|count| count.parse().ok());
                let count = count.ok_or_else(|| bad("not a count"))?;
                let binary = callee_binary.take().unwrap_or(caller.binary);
                calls.add(caller, Function { binary, name: callee }, count);
            }
            _ => {}
        }
    }
    Ok(())
}

/// `(7) name` defines a name, and a later `(7)` stands for it.
#[derive(Default)]
struct Names<'a>(par::Map<u64, &'a str>);

impl<'a> Names<'a> {
    fn expand(&mut self, value: &'a str) -> Option<&'a str> {
        let value = value.trim();
        let Some((id, name)) = split_id(value) else { return Some(value) };
        if name.is_empty() {
            return self.0.get(&id).copied();
        }
        self.0.insert(id, name);
        Some(name)
    }
}

fn split_id(value: &str) -> Option<(u64, &str)> {
    let (id, name) = value.strip_prefix('(')?.split_once(')')?;
    Some((id.parse().ok()?, name.trim()))
}

/// A name without its depth of recursion (`'2`) and its version. It is empty where callgrind found no symbol.
fn symbol(name: &str) -> &str {
    let name = name.split(['\'', '@']).next().unwrap_or(name);
    if name.starts_with("0x") || matches!(name, "???" | "(below main)") { "" } else { name }
}
