//! `--dependency-file`: the link's inputs as a rule that Make and Ninja read.

use crate::diag::{Error, Result};
use crate::input::FileRead;

pub fn depfile(output: &str, reads: &[FileRead]) -> Result<String> {
    let mut inputs =
        super::distinct(reads).iter().map(|read| escape(&read.path)).collect::<Result<Vec<_>>>()?;
    // Make reads `=` in the first prerequisite as an assignment, and has no escape that Ninja shares.
    inputs.sort_by_key(|input| input.contains('='));
    let mut text = format!("{}: {}\n", escape(output)?, inputs.join(" "));
    // An empty rule lets Make go on when an input has been deleted. With `=` or `%` it would be no rule.
    for input in inputs.iter().filter(|input| !input.contains(['=', '%'])) {
        text += &format!("\n{input}:\n");
    }
    Ok(text)
}

fn escape(path: &str) -> Result<String> {
    if path.ends_with('\\') || path.contains(|c: char| c.is_control() || c == ';' || c == '|') {
        return Err(Error::Usage(format!("--dependency-file: Make has no way to spell the path {path:?}")));
    }
    let mut escaped = String::new();
    let mut backslashes = 0;
    for c in path.chars() {
        match c {
            // Backslashes are special only before a character that needs one.
            ' ' | '#' | ':' => escaped += &"\\".repeat(backslashes + 1),
            '$' => escaped.push('$'),
            _ => {}
        }
        escaped.push(c);
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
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
        assert_eq!(depfile("o:t", &reads).unwrap(), "o\\:t: a\\ b\\#$$(c).o k=v.o\n\na\\ b\\#$$(c).o:\n");
        assert_eq!(escape(r"a\b\ c").unwrap(), r"a\b\\\ c");
    }

    #[test]
    fn a_path_that_would_start_a_recipe_is_refused() {
        assert!(escape("a;b").is_err() && escape("a\n\tb").is_err());
    }
}
