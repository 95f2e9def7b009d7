//! On Windows, GNU's flags come in response files of both quotings, and no flag says which.
//!
//! GCC, Clang and Bazel quote as on Linux, and double each separator. People, Ninja and rustc may write paths as they are.
//! One quoting is chosen for the whole file. A wrong choice could lose an argument, so a doubt is an error.

use super::response::Quoting;
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::{self, as_path};
use crate::base::text::{BStr, BString, ByteSlice};

/// Each space costs a look at the disk, so those far into a word get none.
const LONGEST_FOLDER: usize = 1024;

/// The words of `text`. Unless `quoting` says otherwise they are GNU's, or on Windows what the text shows.
pub fn split_response(path: &BStr, text: &[u8], quoting: Option<Quoting>) -> Result<Vec<BString>> {
    match quoting {
        Some(quoting) => quoting.split(path, text),
        None if paths::BACKSLASH_SEPARATES => split_either(path, text),
        None => Quoting::Posix.split(path, text),
    }
}

fn split_either(path: &BStr, text: &[u8]) -> Result<Vec<BString>> {
    let doubt = |word: &[u8]| {
        let cure = "write `/` for a separator, or pass --rsp-quoting=windows or --rsp-quoting=posix";
        Err(Error::bad_file(path, format!("`{}` could be read in two ways; {cure}", BStr::new(word))))
    };
    let pieces = || text.split(u8::is_ascii_whitespace);
    if pieces().any(has_a_separator) || ends_a_folder(text) || has_only_apostrophes(text) {
        let words = Quoting::Windows.split(path, text)?;
        // Between double quotes, a single one is plain in both quotings.
        let mut unquoted =
            text.split_str("\"").step_by(2).flat_map(|part| part.split(u8::is_ascii_whitespace));
        if let Some(piece) = unquoted.find(|piece| has_a_single_quote(piece)) {
            return doubt(piece);
        }
        let mut before: &[u8] = b"";
        for word in &words {
            if escapes_a_run_path(word) || (word.ends_with(b"\\") && !is_a_folder(before, word)) {
                return doubt(word);
            }
            before = word;
        }
        return Ok(words);
    }
    // `a\(b)` may be a path, or come from a shell.
    let is_usual = |piece: &[u8]| {
        escapes_a_run_path(piece) || escaped_bytes(piece).all(|byte| br#"\"'"#.contains(&byte))
    };
    if let Some(piece) = pieces().find(|piece| !is_usual(piece)) {
        return doubt(piece);
    }
    let words = Quoting::Posix.split(path, text)?;
    if (text.contains_str("\\ ") || text.contains_str("\\\t"))
        && let Some(word) = words.iter().find(|word| runs_past_a_folder(word))
    {
        return doubt(word);
    }
    Ok(words)
}

/// The bytes that follow a backslash.
fn escaped_bytes(piece: &[u8]) -> impl Iterator<Item = u8> {
    let mut bytes = piece.iter().copied();
    std::iter::from_fn(move || bytes.find(|&byte| byte == b'\\').and_then(|_| bytes.next()))
}

fn has_a_separator(piece: &[u8]) -> bool {
    escaped_bytes(piece).any(|byte| byte == b'.' || paths::is_never_escaped(byte))
}

/// Whether a backslash ends a name and a line, or would end a name with a space, which Windows does not allow.
/// One that continues a line stands alone.
fn ends_a_folder(text: &[u8]) -> bool {
    text.find_iter("\\").any(|place| {
        let follows_a_name =
            text[..place].last().is_some_and(|byte| *byte != b'\\' && !byte.is_ascii_whitespace());
        let ends_the_word = match &text[place + 1..] {
            [] | [b'\r' | b'\n', ..] => true,
            [b' ' | b'\t', after @ ..] => after.first().is_none_or(u8::is_ascii_whitespace),
            _ => false,
        };
        follows_a_name && ends_the_word
    })
}

/// Whether every `'` lies inside a name, as in `C:/Users/O'Brien`, in a text that escapes nothing.
fn has_only_apostrophes(text: &[u8]) -> bool {
    text.contains(&b'\'') && !text.contains(&b'\\') && !has_a_single_quote(text)
}

fn has_a_single_quote(text: &[u8]) -> bool {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(|&byte| paths::is_never_escaped(byte));
    text.find_iter("'").any(|place| !is_letter(text[..place].last()) || !is_letter(text.get(place + 1)))
}

fn escapes_a_run_path(text: &[u8]) -> bool {
    text.contains_str(r"\$ORIGIN") || text.contains_str(r"\${")
}

/// `word` without any flag that is joined to it.
fn path_in(word: &[u8]) -> &BStr {
    paths::portable(match word.split_once_str("=") {
        Some((flag, value)) if flag.starts_with(b"-") => value,
        _ => word.strip_prefix(b"-L").unwrap_or(word),
    })
}

/// Whether `word` names a folder of this host. If not, its final backslash may be meant to continue a line.
fn is_a_folder(before: &[u8], word: &[u8]) -> bool {
    if word == b"\\" || before.ends_with(b"-rpath") || word.contains_str("-rpath=") {
        return false;
    }
    before == b"-L" || word.starts_with(b"-L") || sys::is_folder(as_path(path_in(word)))
}

/// `-Llib\ a.o` looks like `-Lmy\ libs`. Only the files can tell that it is two words.
fn runs_past_a_folder(word: &[u8]) -> bool {
    let value = path_in(word);
    (0..value.len().min(LONGEST_FOLDER))
        .any(|place| value[place].is_ascii_whitespace() && may_part_at(value, place))
}

fn may_part_at(value: &[u8], space: usize) -> bool {
    let end_of_name = value[space..].find_byte(b'/').map_or(value.len(), |slash| space + slash);
    let (first, second) = (&value[..space], value[space..].trim_ascii_start());
    let is_a_flag = matches!(second, [b'-', b'-' | b'A'..=b'Z' | b'a'..=b'z', ..]);
    let next_word = second.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    let may_be_two = is_a_flag || sys::is_folder(as_path(first)) || sys::is_file(as_path(next_word));
    may_be_two && sys::real_path(as_path(&value[..end_of_name])).is_none()
}
