//! The targets for the texts that every format reads.

use super::folder::{Folder, Outcome, Runner};
use super::sample;

/// A word from each flag that lets held look outside its folder in spite of `--hermetic`.
const WIDENING_WORDS: [&str; 6] = ["allow", "config", "declared", "root", "vctools", "winsdk"];

/// A response file, in each syntax.
pub fn response(runner: Runner, bytes: &[u8]) {
    for syntax in ["", "-flavor link ", "-flavor link /lib "] {
        read_flags(runner, &format!("{syntax}--hermetic --version @input"), bytes);
    }
}

/// A `held.toml`.
pub fn config(runner: Runner, bytes: &[u8]) {
    // TOML can hide any word in escapes.
    read_flags(runner, "--hermetic --version --config=input", &without_separators(bytes));
}

/// Runs `line`, which reads flags from `input` and has `--version`. Gives whether held has taken them.
pub fn read_flags(runner: Runner, line: &str, flags: &[u8]) -> bool {
    // Quotes, escapes and UTF-16 put no letter between the letters of a word.
    let letters = flags.iter().filter(|byte| byte.is_ascii_alphabetic());
    let letters = String::from_iter(letters.map(|&byte| char::from(byte.to_ascii_lowercase())));
    if letters.contains("allowtempdir") {
        return false;
    }
    let folder = if WIDENING_WORDS.iter().any(|word| letters.contains(word)) {
        Folder::new(runner, &without_separators(flags))
    } else {
        Folder::new(runner, flags)
    };
    // The seeds name this as a further response file.
    folder.write("sample.o", b"");
    folder.run_line(line) == Outcome::Success
}

/// Text that spells no path but a name in the working directory. A flag of link.exe's may start with a dash too.
fn without_separators(text: &[u8]) -> Vec<u8> {
    text.iter().map(|&byte| if byte == b'/' || byte == b'\\' { b'-' } else { byte }).collect()
}

/// A manifest. And a manifest that records the same text as an argument must survive being written and read again.
pub fn manifest(runner: Runner, bytes: &[u8]) {
    read_manifest(runner, bytes);
    if let Some(verdict) = verify_manifest_with(runner, bytes) {
        assert_eq!(verdict, Outcome::Success, "a manifest does not come back as it was written");
    }
}

/// Gives false for what looks like a manifest and is none. Unlike a replay, `held diff` opens no file that it names.
pub fn read_manifest(runner: Runner, bytes: &[u8]) -> bool {
    Folder::new(runner, bytes).run_line("diff input input") == Outcome::Success
}

/// Links a library that has `text` for its name, and has `held verify` make it again from the manifest alone.
/// `None` if the link fails.
pub fn verify_manifest_with(runner: Runner, text: &[u8]) -> Option<Outcome> {
    let folder = Folder::new(runner, &sample::object(&[], &[]));
    // No argument can hold a zero byte.
    let soname = format!("--soname={}", String::from_utf8_lossy(text).replace('\0', ""));
    let link =
        ["--hermetic", "--threads=1", "-shared", &soname, "input", "--manifest=link.toml", "-o", "output"];
    if folder.run(&link) != Outcome::Success {
        return None;
    }
    Some(folder.run_line("verify link.toml"))
}
