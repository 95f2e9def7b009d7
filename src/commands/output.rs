//! Where the subcommands put their answers: on standard output, or in the file that `-o` names.

use std::fmt::Display;
use std::path::Path;

use serde::Serialize;

use crate::analysis::wording;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode, Transaction};
use crate::provenance::Manifest;

/// Prints `answer` as one line of JSON, or for people.
pub fn print(answer: &(impl Serialize + Display), as_json: bool) -> Result<()> {
    let text = if as_json { wording::json(answer) + "\n" } else { wording::inert(&answer.to_string()) };
    sys::print(text)
}

/// Whether the value of `-o` asks for standard output.
pub fn is_standard_output(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Writes a subcommand's `-o`. Text never replaces a binary, since that is a slip for which file to read.
pub fn write_text(path: &Path, text: &str, mode: Mode) -> Result<()> {
    if is_standard_output(path) {
        return sys::print(text);
    }
    let mut transaction = Transaction::default();
    transaction.write(path, text.as_bytes(), mode)?;
    if let Ok(Some(old)) = sys::peek(path)
        && is_binary(&old)
    {
        let cause = "it is a binary file; remove it first if the text is to take its place";
        return Err(Error::Usage(format!("cannot write {}: {cause}", path.shown())));
    }
    transaction.commit()
}

fn is_binary(bytes: &[u8]) -> bool {
    /// Every format of program, library and debug file has a zero among this many first bytes.
    const HEAD_SIZE: usize = 4096;
    bytes[..bytes.len().min(HEAD_SIZE)].contains(&0)
}

/// Keeps a subcommand from writing over the files that a manifest describes.
pub fn protect_files_of(manifest: &Manifest) {
    for input in &manifest.inputs {
        sys::protect(&input.path);
    }
    sys::protect(&manifest.output.path);
    if let Some(debug_file) = &manifest.debug_file {
        sys::protect(&debug_file.path);
    }
}
