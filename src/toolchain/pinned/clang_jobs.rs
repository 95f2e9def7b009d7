//! Runs the jobs of a compile that Clang would start itself.
//!
//! Clang does a single job in its own process. For more, such as preprocessing and assembling `a.S`, it starts its own
//! file again, which then gets the machine's loader and C library. A worker may have neither.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, ScratchFolder};

/// With these endings, an argument may give a compile a second job.
const SIGNS: [&str; 8] =
    [".S", ".asm", ".s", ".sx", "assembler-with-cpp", "no-integrated-as", "no-integrated-cc1", "-save-temps"];

/// Gives whether the jobs succeeded, or `None` if Clang can do without help. `start` is the words that start Clang.
pub fn run(start: &[OsString], args: &[OsString], variables: &[(&str, OsString)]) -> Result<Option<bool>> {
    let [_, .., clang] = start else { return Ok(None) };
    if !may_have_several(args) {
        return Ok(None);
    }
    let scratch = ScratchFolder::new()?;
    let mut variables = Vec::from_iter(variables.iter().map(|(name, value)| (*name, value.as_os_str())));
    variables.push(("TMPDIR", scratch.path().as_os_str()));

    let words = start[1..].iter().chain(args).map(Path::new);
    let question = Vec::from_iter(words.chain([Path::new("-###")]));
    let answer = sys::run_isolated(Path::new("."), Path::new(&start[0]), &question, &variables)
        .map_err(Error::io("run", clang.shown()))?;
    // A job starts a line with a space and a quoted word. Before the first come the version and any complaint.
    let mut parts = answer.stderr.split("\n \"");
    let complaints = parts.next().unwrap_or_default().lines().filter(|line| line.starts_with("clang: "));
    let complaints = Vec::from_iter(complaints);
    let jobs = Vec::from_iter(parts);
    if !answer.succeeded || jobs.len() < 2 || complaints.iter().any(|line| line.contains("error: ")) {
        return Ok(None);
    }
    for complaint in complaints {
        sys::eprint(&format!("{complaint}\n"));
    }
    for job in jobs {
        let words = shell_words::split(&format!("\"{job}"))
            .map_err(|error| Error::bad_file(clang.shown(), format!("its -### is unreadable: {error}")))?;
        let mut command = Vec::from_iter(words.iter().map(OsStr::new));
        if command[0] == clang {
            command.splice(..1, start.iter().map(OsString::as_os_str));
        }
        if !sys::run_openly(&command, &variables).map_err(Error::io("run", command[0].shown()))? {
            return Ok(Some(false));
        }
    }
    Ok(Some(true))
}

/// Asking Clang takes time, so a plain compile is spared that.
fn may_have_several(args: &[OsString]) -> bool {
    // Clang's answer is read as text.
    let Some(args) = args.iter().map(|arg| arg.to_str()).collect::<Option<Vec<_>>>() else { return false };
    let has_a_sign = args.iter().any(|arg| SIGNS.iter().any(|sign| arg.ends_with(sign)));
    has_a_sign && args.contains(&"-c") && !args.contains(&"-###")
}
