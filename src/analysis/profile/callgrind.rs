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
            "jfn" => drop(functions.expand(value)),
            "calls" => {
                let count = value.split_whitespace().next().and_then(|count| count.parse().ok());
                let binary = callee_binary.take().unwrap_or(caller.binary);
                calls.add(
                    caller,
                    Function { binary, name: callee },
                    count.ok_or_else(|| bad("not a count"))?,
                );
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
        let numbered = value.trim().strip_prefix('(').and_then(|rest| rest.split_once(')'));
        match numbered.and_then(|(id, name)| Some((id.parse().ok()?, name.trim()))) {
            None => Some(value.trim()),
            Some((id, "")) => self.0.get(&id).copied(),
            Some((id, name)) => {
                self.0.insert(id, name);
                Some(name)
            }
        }
    }
}

/// Without the depth of recursion (`'2`) and the version. Empty where callgrind found no symbol.
fn symbol(name: &str) -> &str {
    let name = name.split(['\'', '@']).next().unwrap_or(name);
    if name.starts_with("0x") || matches!(name, "???" | "(below main)") { "" } else { name }
}
