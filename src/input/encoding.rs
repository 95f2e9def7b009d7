//! Turns the bytes of a text file into text.

use std::borrow::Cow;

use encoding_rs::Encoding;

use crate::base::diag::{Error, Result};
use crate::base::text::BStr;

/// Decodes what starts with a byte order mark into UTF-8. Windows tools write UTF-16, and mark it so.
///
/// Bytes without a mark stay as they are, since paths and symbols need not be UTF-8. `None` means damaged text.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let Some((encoding, mark_size)) = Encoding::for_bom(bytes) else { return Some(bytes.into()) };
    match encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark_size..])? {
        Cow::Borrowed(text) => Some(text.as_bytes().into()),
        Cow::Owned(text) => Some(text.into_bytes().into()),
    }
}

/// The text of the file at `path`.
pub fn text<'a>(path: &BStr, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let Some(text) = decode(bytes) else {
        return Err(Error::bad_file(
            path,
            "not the text that its byte order mark announces; save it as UTF-8",
        ));
    };
    if text.contains(&0) {
        return Err(Error::bad_file(path, "not UTF-8 text: it holds a NUL byte; save it as UTF-8"));
    }
    Ok(text)
}

/// As [`text`], for a format that is defined as UTF-8, such as TOML.
pub fn utf8(path: impl AsRef<[u8]>, bytes: &[u8]) -> Result<&str> {
    let path = BStr::new(&path);
    let Cow::Borrowed(text) = text(path, bytes)? else {
        return Err(Error::bad_file(path, "not UTF-8 text, but UTF-16; save it as UTF-8"));
    };
    str::from_utf8(text)
        .map_err(|error| Error::bad_file(path, format!("not UTF-8 text ({error}); save it as UTF-8")))
}
