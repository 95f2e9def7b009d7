//! Paths, arguments and names. The system and the ABIs treat them as bytes, so held decodes none.

pub use bstr::{BStr, BString, ByteSlice};

/// Bytes that are usually text. A message shows what is not UTF-8 as U+FFFD.
pub type Text<'a> = &'a BStr;

/// The lines of a text file. Each ends in LF, CRLF or a lone CR.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.lines().flat_map(|line| line.split_str("\r"))
}

/// How many lines end in `text`, as [`lines`] has it.
pub fn count_line_ends(text: &[u8]) -> usize {
    memchr::memchr2_iter(b'\n', b'\r', text).count() - text.find_iter("\r\n").count()
}

/// Without white space at either end.
pub fn trim(text: &[u8]) -> &BStr {
    BStr::new(text.trim_with(char::is_whitespace))
}

/// Joins strings and byte strings.
macro_rules! join {
    ($($part:expr),+ $(,)?) => {
        $crate::base::text::BString::from([$(AsRef::<[u8]>::as_ref(&$part)),+].concat())
    };
}
pub(crate) use join;

/// `text` in single quotes, as a shell reads it.
pub fn shell_word(text: &[u8]) -> BString {
    join!("'", text.replace("'", r"'\''"), "'")
}
