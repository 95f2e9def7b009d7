//! Opens a build's log, tells its format, and reads its records one by one, since a log may be larger than memory.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use serde::Deserialize;

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::Shown;
use crate::base::text::ByteSlice;
use crate::input::Compression;

const HEAD_SIZE: u64 = 4096;
const BUFFER_SIZE: usize = 1 << 20;
/// One action of a JSON log lists all its inputs, and a million of them take about a quarter of this.
const LARGEST_RECORD: usize = 1 << 30;
const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BuildSystem {
    Bazel,
    Buck2,
}

impl BuildSystem {
    pub fn output_folder(self) -> &'static str {
        match self {
            Self::Bazel => "bazel-out",
            Self::Buck2 => "buck-out",
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// Objects, one after another.
    Json,
    /// Messages, each after its length.
    Protobuf,
}

pub struct LogFile {
    pub path: String,
    pub system: BuildSystem,
    pub encoding: Encoding,
    reader: Box<dyn Read + Send>,
}

impl LogFile {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.shown().into_owned();
        let file = sys::open(path).map_err(Error::io("read", &name))?;
        let (head, reader) = expanded(Box::new(file)).map_err(Error::io("read", &name))?;
        let Some((system, encoding)) = format_of(&head) else {
            return Err(Error::bad_file(name, why_not_a_log(&head)));
        };
        Ok(Self { path: name, system, encoding, reader })
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::bad_file(&self.path, cause)
    }

    /// Gives `visit` each message's bytes.
    pub fn for_each_message(&mut self, mut visit: impl FnMut(&[u8]) -> Result<(), String>) -> Result<()> {
        let mut reader = BufReader::with_capacity(BUFFER_SIZE, &mut self.reader);
        let mut message = Vec::new();
        for number in 1.. {
            let visited = match next_message(&mut reader, &mut message) {
                Ok(true) => visit(&message),
                Ok(false) => break,
                Err(error) => Err(error.to_string()),
            };
            visited.map_err(|cause| damaged(&self.path, number, cause))?;
        }
        Ok(())
    }

    /// `visit` gets text that starts with a record, takes that with [`first_value`], and gives its length.
    pub fn for_each_object(
        &mut self,
        mut visit: impl FnMut(&[u8]) -> serde_json::Result<usize>,
    ) -> Result<()> {
        let mut buffer = Vec::new();
        let mut number = 1;
        loop {
            // Doubling keeps the attempts at a long record linear.
            let wanted = BUFFER_SIZE.max(buffer.len()) as u64;
            let read = self.reader.by_ref().take(wanted).read_to_end(&mut buffer);
            let is_at_end = read.map_err(|error| damaged(&self.path, number, error))? == 0;
            let mut rest = buffer.strip_prefix(UTF8_MARK).unwrap_or(&buffer).trim_ascii_start();
            while !rest.is_empty() {
                match visit(rest) {
                    Ok(length) => rest = rest[length..].trim_ascii_start(),
                    Err(error) if error.is_eof() && !is_at_end => break,
                    Err(error) => return Err(damaged(&self.path, number, error)),
                }
                number += 1;
            }
            if is_at_end {
                return Ok(());
            }
            if rest.len() >= LARGEST_RECORD {
                return Err(damaged(&self.path, number, TOO_LARGE));
            }
            buffer.drain(..buffer.len() - rest.len());
        }
    }
}

const TOO_LARGE: &str = "it is larger than the limit of 1 GiB";

/// The JSON value that `text` starts with, and its length. The text is not blank.
pub fn first_value<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<(T, usize)> {
    let mut values = serde_json::Deserializer::from_slice(text).into_iter();
    let value = values.next().expect("the text is not blank")?;
    Ok((value, values.byte_offset()))
}

fn damaged(path: &str, number: usize, cause: impl std::fmt::Display) -> Error {
    Error::bad_file(path, format!("the log is damaged or cut short, in record {number}: {cause}"))
}

/// The first bytes of a file, and a reader of all of them, after any compression.
fn expanded(file: Box<dyn Read + Send>) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let (head, reader) = with_head(file)?;
    match Compression::of(&head) {
        Some(compression) => with_head(compression.reader(reader)?),
        None => Ok((head, reader)),
    }
}

fn with_head(mut reader: Box<dyn Read + Send>) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut head = Vec::new();
    reader.by_ref().take(HEAD_SIZE).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}

fn format_of(head: &[u8]) -> Option<(BuildSystem, Encoding)> {
    let text = head.strip_prefix(UTF8_MARK).unwrap_or(head).trim_ascii_start();
    if text.starts_with(b"{") {
        if text.contains_str("\"command_line_args\"") {
            return Some((BuildSystem::Buck2, Encoding::Json));
        }
        if ["\"commandArgs\"", "\"actualOutputs\""].iter().any(|key| text.contains_str(key)) {
            return Some((BuildSystem::Bazel, Encoding::Json));
        }
    }
    // Each log starts by describing the invocation. Bazel's names a hash function, and Buck2's has its arguments.
    let mut rest = head;
    let length = prost::decode_length_delimiter(&mut rest).ok()?;
    let first = &rest[..rest.len().min(length)];
    match first {
        [0x12, _, 0x0a, ..] => Some((BuildSystem::Bazel, Encoding::Protobuf)),
        [0x0a, ..] if first.contains_str("buck") && !first.contains_str("bazel-out/") => {
            Some((BuildSystem::Buck2, Encoding::Protobuf))
        }
        _ => None,
    }
}

fn why_not_a_log(head: &[u8]) -> &'static str {
    if head.trim_ascii().is_empty() {
        return NO_ACTIONS;
    }
    if head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff") {
        return "not UTF-8 text, but UTF-16; save it as UTF-8";
    }
    "neither a folder nor a log from Bazel's --execution_log_compact_file or --execution_log_json_file, or Buck2's \
     --event-log; `held diff` compares two other files"
}

pub const NO_ACTIONS: &str =
    "the log has no actions; log a build that starts from no outputs, as after `clean`";

/// Gives whether there was one.
fn next_message(reader: &mut impl BufRead, message: &mut Vec<u8>) -> io::Result<bool> {
    const LONGEST_VARINT: usize = 10;
    if reader.fill_buf()?.is_empty() {
        return Ok(false);
    }
    message.clear();
    while message.last().is_none_or(|byte| byte & 0x80 != 0) && message.len() < LONGEST_VARINT {
        let mut byte = [0];
        reader.read_exact(&mut byte)?;
        message.extend(byte);
    }
    let length = prost::decode_length_delimiter(&message[..]).map_err(io::Error::other)?;
    if length > LARGEST_RECORD {
        return Err(io::Error::other(TOO_LARGE));
    }
    message.clear();
    if reader.take(length as u64).read_to_end(message)? < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(true)
}
