//! A command line in link.exe's syntax or in GNU ld's, and the directives of objects.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use crate::arguments::is_among;
use crate::bytes::{Name, read, u16_at};

/// GNU ld's flags whose value may be the next word.
const WITH_VALUE: &str = "m o output l library L library-path e entry u undefined require-defined wrap defsym b format \
    out-implib output-def exclude-symbols exclude-libs delayload subsystem image-base stack heap section-alignment \
    file-alignment major-image-version minor-image-version major-os-version minor-os-version major-subsystem-version \
    minor-subsystem-version pdb Xlink Map rpath rpath-link soname plugin plugin-opt O version-script sysroot icf manifest \
    dependency-file allow-root allow-file log-json symbol-ordering-file call-graph-ordering-file lto-compiler mllvm \
    lto-compiler-flag dll-search-prefix thinlto-cache-dir thinlto-jobs dependent-load-flag oformat";

#[derive(Clone)]
pub struct Flag {
    /// Without its dashes or its slash, and empty for a file. link.exe's are in lower case.
    pub name: Name,
    pub value: Name,
    /// As it was written.
    pub words: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Folding {
    None,
    Safe,
    All,
}

pub struct Arguments {
    pub has_link_syntax: bool,
    pub flags: Vec<Flag>,
    /// A pipe cannot be read a second time.
    pub reads_a_pipe: bool,
}

impl Flag {
    pub fn is(&self, names: &str) -> bool {
        !self.name.is_empty() && is_among(self.name, names)
    }
}

impl Arguments {
    /// `None` unless the command links for Windows.
    pub fn parse(linker: &OsStr, words: &[OsString]) -> Option<Self> {
        let has_flavor = words.starts_with(&["-flavor".into(), "link".into()]);
        let has_link_syntax = has_flavor || linker.to_string_lossy().ends_with("-link");
        let mut arguments = Self { has_link_syntax, flags: Vec::new(), reads_a_pipe: false };
        let mut expanded = Vec::new();
        for word in &words[if has_flavor { 2 } else { 0 }..] {
            arguments.expand(word.to_string_lossy().into_owned().leak(), &mut expanded);
        }
        if has_link_syntax {
            arguments.flags = expanded.into_iter().map(link_flag).collect();
        } else if expanded.contains(&"i386pep") || expanded.contains(&"-mi386pep") {
            arguments.flags = gnu_flags(expanded);
        } else {
            return None;
        }
        Some(arguments)
    }

    fn expand(&mut self, word: Name, expanded: &mut Vec<Name>) {
        let path = Path::new(word.strip_prefix('@').unwrap_or(word));
        self.reads_a_pipe |= path.exists() && !path.is_file() && !path.is_dir() && path != "/dev/null";
        let Some(contents) = word.strip_prefix('@').and_then(|_| read(path)) else {
            return expanded.push(word);
        };
        if self.has_link_syntax {
            for word in split_as_windows(contents) {
                self.expand(word, expanded);
            }
        } else {
            for word in crate::arguments::split(contents) {
                self.expand(word.to_string_lossy().into_owned().leak(), expanded);
            }
        }
    }

    pub fn is_mingw(&self) -> bool {
        !self.has_link_syntax || self.has("lldmingw")
    }

    pub fn is_dll(&self) -> bool {
        self.has("dll shared Bshareable")
    }

    pub fn allows_undefined(&self) -> bool {
        self.has("force warn-unresolved-symbols")
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }

    /// That of the last flag with one of these names.
    pub fn value(&self, names: &str) -> Option<Name> {
        self.flags.iter().rfind(|flag| flag.is(names)).map(|flag| flag.value)
    }

    pub fn values(&self, names: &str) -> Vec<Name> {
        self.flags.iter().filter(|flag| flag.is(names)).map(|flag| flag.value).collect()
    }

    /// Whether sections that nothing reaches may be removed, and which may be folded.
    pub fn passes(&self) -> (bool, Folding) {
        let is_debug = self.value("debug").is_some_and(|kind| !kind.eq_ignore_ascii_case("none"));
        let mut collects = self.has_link_syntax && (!is_debug || self.has("profile"));
        let mut folding = None;
        for flag in self.flags.iter().filter(|flag| flag.is("opt icf gc-sections no-gc-sections")) {
            for item in flag.value.to_ascii_lowercase().split(',') {
                match (flag.name, item.split('=').next().unwrap_or(item)) {
                    ("gc-sections", _) | ("opt", "ref") => collects = true,
                    ("no-gc-sections", _) | ("opt", "noref") => collects = false,
                    ("icf", "all") | ("opt", "icf") => folding = Some(Folding::All),
                    ("icf", "safe") | ("opt", "safeicf") => folding = Some(Folding::Safe),
                    ("icf", "none") | ("opt", "noicf") => folding = Some(Folding::None),
                    _ => {}
                }
            }
        }
        let default = if collects && self.has_link_syntax && !self.has("profile") {
            Folding::All
        } else {
            Folding::None
        };
        (collects, folding.unwrap_or(default))
    }
}

pub fn link_flag(word: Name) -> Flag {
    let words = vec![word];
    if let Some(own) = word.strip_prefix("--") {
        let (name, value) = own.split_once('=').unwrap_or((own, ""));
        return Flag { name, value, words };
    }
    if let Some(rest) = word.strip_prefix(['/', '-']) {
        let (name, value) = rest.split_once(':').unwrap_or((rest, ""));
        // A slash also starts a path.
        if !name.contains(['/', '.']) {
            return Flag { name: name.to_ascii_lowercase().leak(), value, words };
        }
    }
    Flag { name: "", value: word, words }
}

fn gnu_flags(words: Vec<Name>) -> Vec<Flag> {
    let mut flags = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let mut flag = Flag { name: "", value: word, words: vec![word] };
        if let Some(rest) = word.strip_prefix('-') {
            let long = rest.trim_start_matches('-');
            (flag.name, flag.value) = long.split_once('=').unwrap_or((long, ""));
            // A long flag may have one dash too.
            let takes_path = rest.starts_with(['l', 'L', 'o']) && flag.name != "large-address-aware";
            let is_joined = takes_path || (rest.starts_with(['m', 'e', 'u']) && !flag.name.contains('-'));
            if !is_among(flag.name, WITH_VALUE) && is_joined {
                (flag.name, flag.value) = rest.split_at(1);
            } else if is_among(long, WITH_VALUE) {
                flag.value = words.next().unwrap_or_default();
                flag.words.push(flag.value);
            }
        }
        if flag.name == "Xlink" {
            flag = Flag { words: flag.words, ..link_flag(flag.value) };
        }
        flags.push(flag);
    }
    flags
}

/// The text of a file from Windows, which may be UTF-16.
pub fn decode(contents: &[u8]) -> String {
    let Some(wide) = contents.strip_prefix(b"\xff\xfe") else {
        return String::from_utf8_lossy(contents).trim_start_matches('\u{feff}').to_owned();
    };
    String::from_utf16_lossy(&Vec::from_iter(wide.chunks_exact(2).map(|unit| u16_at(unit, 0))))
}

/// The words of a response file or of `.drectve`. A backslash is special only before a quote.
pub fn split_as_windows(contents: &[u8]) -> Vec<Name> {
    let mut words: Vec<Name> = Vec::new();
    let mut word = String::new();
    let mut is_quoted = false;
    for character in decode(contents).chars().chain([' ']) {
        if character == '"' {
            let backslashes = word.len() - word.trim_end_matches('\\').len();
            word.truncate(word.len() - backslashes.div_ceil(2));
            if backslashes % 2 == 1 {
                word.push('"');
            } else {
                is_quoted = !is_quoted;
            }
        } else if is_quoted || !(character.is_ascii_whitespace() || character == '\0') {
            word.push(character);
        } else if !word.is_empty() {
            words.push(std::mem::take(&mut word).leak());
        }
    }
    words
}
