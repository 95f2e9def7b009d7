//! `--dependency-file`: the link's inputs as a rule that Make and Ninja read.

use crate::base::diag::{Error, Result};
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::input::FileRead;

pub fn depfile(output: &[u8], reads: &[FileRead]) -> Result<BString> {
    let mut inputs =
        super::distinct(reads).iter().map(|read| escape(&read.path)).collect::<Result<Vec<_>>>()?;
    // Make reads `=` in the first prerequisite as an assignment, and has no escape that Ninja shares.
    inputs.sort_by_key(|input| input.contains(&b'='));
    let mut text = join!(escape(output)?, ": ", bstr::join(" ", &inputs), "\n");
    // An empty rule lets Make go on when an input has been deleted. With `=` or `%` it would be no rule,
    // and Ninja would take Make's escapes for another output, which is an error.
    for input in inputs.iter().filter(|input| input.find_byteset("=%").is_none()) {
        text.extend_from_slice(&join!("\n", input, ":\n"));
    }
    Ok(text)
}

fn escape(path: &[u8]) -> Result<BString> {
    if path.ends_with(b"\\") || path.iter().any(|byte| byte.is_ascii_control() || b";|".contains(byte)) {
        let path = BStr::new(path);
        return Err(Error::Usage(format!("--dependency-file: Make has no way to spell the path {path:?}")));
    }
    // Windows' tools know a drive's colon, and CMake misreads an escape before it.
    let (drive, rest) = path.split_at(if paths::is_absolute(path) { paths::drive_length(path) } else { 0 });
    let mut escaped = BString::from(drive);
    let mut backslashes = 0;
    for &byte in rest {
        match byte {
            // Backslashes are special only before a character that needs one.
            b' ' | b'#' | b':' => escaped.extend(b"\\".repeat(backslashes + 1)),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    Ok(escaped)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provenance::read_of;

    #[test]
    fn paths_stay_paths() {
        let reads = ["k=v.o", "a b#$(c).o", "k=v.o"].map(|path| read_of(path, b""));
        assert_eq!(depfile(b"o:t", &reads).unwrap(), "o\\:t: a\\ b\\#$$(c).o k=v.o\n\na\\ b\\#$$(c).o:\n");
        assert_eq!(escape(br"a\b\ c").unwrap(), r"a\b\\\ c");
    }

    #[test]
    fn a_path_that_would_start_a_recipe_is_refused() {
        assert!(escape(b"a;b").is_err() && escape(b"a\n\tb").is_err());
    }
}
