//! The exports that a link asks for, by flags, by directives and in module-definition files.

use super::arguments::decode;
use crate::arguments::is_among;
use crate::bytes::Name;

/// It ends an export's attributes, so that the next export may be called `data`.
const END_OF_LINE: &str = "\n";
const QUOTES: [char; 2] = ['"', '\''];

#[derive(Clone, Copy, Default)]
pub struct AskedExport {
    /// As the import library has it.
    pub name: Name,
    /// As the image has it.
    pub exported_as: Name,
    /// A symbol, or `DLL.NAME`.
    pub target: Name,
    pub ordinal: Option<u32>,
    pub has_no_name: bool,
    pub is_data: bool,
    pub is_private: bool,
}

#[derive(Default)]
pub struct DefFile {
    /// With its extension.
    pub image_name: Option<String>,
    pub exports: Vec<AskedExport>,
}

impl AskedExport {
    /// From the value of `/export`.
    pub fn of_flag(value: Name) -> Self {
        let mut words = value.split(',');
        let names = words.next().unwrap_or_default();
        let (name, target) = names.split_once('=').unwrap_or((names, names));
        let mut export = Self { name, exported_as: name, target, ..Self::default() };
        while let Some(word) = words.next() {
            if word.eq_ignore_ascii_case("exportas") {
                export.exported_as = words.next().unwrap_or_default();
            }
            export.take_attribute(word);
        }
        export
    }

    pub fn is_forwarder(&self) -> bool {
        self.target != self.name && self.target.contains('.')
    }

    /// Gives whether the word is an attribute.
    fn take_attribute(&mut self, word: &str) -> bool {
        match word.to_ascii_uppercase().as_str() {
            "NONAME" => self.has_no_name = true,
            "DATA" | "CONSTANT" => self.is_data = true,
            "PRIVATE" => self.is_private = true,
            _ => match word.strip_prefix('@').and_then(ordinal) {
                Some(ordinal) => self.ordinal = Some(ordinal),
                None => return false,
            },
        }
        true
    }
}

impl DefFile {
    pub fn parse(contents: &[u8]) -> Self {
        let mut file = Self::default();
        let mut statement = "";
        let mut words = words(contents).into_iter().peekable();
        while let Some(word) = words.next() {
            let name = word.trim_matches(QUOTES);
            if word == END_OF_LINE {
                continue;
            }
            if is_among(word, "DESCRIPTION EXPORTS HEAPSIZE IMPORTS LIBRARY NAME SECTIONS STACKSIZE VERSION")
            {
                statement = word;
            } else if statement == "LIBRARY" || statement == "NAME" {
                let extension = if statement == "NAME" { ".exe" } else { ".dll" };
                let extension = if name.contains('.') { "" } else { extension };
                file.image_name = (word != "BASE").then(|| format!("{name}{extension}"));
                statement = "";
            } else if statement == "EXPORTS" {
                let mut export =
                    AskedExport { name, exported_as: name, target: name, ..AskedExport::default() };
                while let Some(&next) = words.peek() {
                    if !is_among(next, "= == EXPORTAS @") && !export.take_attribute(next) {
                        break;
                    }
                    words.next();
                    let mut operand = || words.next().unwrap_or_default().trim_matches(QUOTES);
                    match next {
                        "=" => export.target = operand(),
                        "==" | "EXPORTAS" => export.exported_as = operand(),
                        "@" => export.ordinal = ordinal(operand()),
                        _ => {}
                    }
                }
                file.exports.push(export);
            }
        }
        file
    }
}

fn ordinal(digits: &str) -> Option<u32> {
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => u32::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    }
}

/// A quoted word keeps its quotes, so that it is never taken for a keyword.
fn words(contents: &[u8]) -> Vec<Name> {
    let mut words = Vec::new();
    let text: Name = decode(contents).leak();
    for line in text.trim_end_matches('\x1a').lines() {
        let mut rest = line.trim_start();
        while !rest.is_empty() && !rest.starts_with(';') {
            let length = if let Some(quoted) = rest.strip_prefix(QUOTES) {
                quoted.find(&rest[..1]).map_or(rest.len(), |length| length + 2)
            } else if rest.starts_with("==") {
                2
            } else {
                rest.find([' ', '\t', '=', ',', ';']).unwrap_or(rest.len()).max(1)
            };
            words.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
        words.push(END_OF_LINE);
    }
    words.retain(|&word| word != ",");
    words
}
