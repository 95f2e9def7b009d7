//! A linker's command line, as far as the checks depend on it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The flags whose value may be the next word.
const WITH_VALUE: &str = "o output l library L library-path T script dT default-script sysroot m b format plugin \
    plugin-opt mllvm allow-root allow-file declared-inputs chroot config oformat retain-symbols-file \
    compress-debug-sections image-base Ttext-segment section-start Ttext Tdata Tbss orphan-handling sort-section \
    e entry init fini u undefined undefined-glob require-defined defsym wrap unresolved-symbols \
    export-dynamic-symbol export-dynamic-symbol-list dynamic-list version-script exclude-libs I dynamic-linker \
    h soname R rpath just-symbols F filter f auxiliary audit P depaudit hash-style hash-size pack-dyn-relocs icf \
    keep-unique call-graph-ordering-file symbol-ordering-file manifest dependency-file Map print-symbol-order y \
    trace-symbol why-live why-extract log-json warn-backrefs-exclude error-limit O rpath-link z package-metadata";

/// The flags without a value that start with the letter of a flag that has one.
const SWITCHES: &str = "omagic eh-frame-hdr emit-relocs export-dynamic enable-new-dtags end-group end-lib \
    execute-only error-unresolved-symbols error-execstack error-rwx-segments fatal-warnings force-group-allocation \
    fix-cortex-a53-843419 fix-cortex-a53-835769 fuse-ld build-id hermetic help unique undefined-version";

#[derive(Clone)]
pub struct Argument {
    /// Without its dashes, and empty for a file.
    pub name: String,
    pub value: OsString,
    /// As it was written.
    pub words: Vec<OsString>,
}

#[derive(Clone)]
pub struct Arguments {
    pub list: Vec<Argument>,
    /// What a `held.toml` adds. It comes first.
    pub defaults: Vec<Argument>,
}

pub fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|other| other == name)
}

impl Argument {
    pub fn text(&self) -> &str {
        self.value.to_str().unwrap_or_default()
    }

    /// Whether it is one of `names`, where `z:now` stands for `-z now`.
    pub fn is(&self, names: &str) -> bool {
        if self.name == "z" {
            return is_among(&format!("z:{}", self.text()), names);
        }
        !self.name.is_empty() && is_among(&self.name, names)
    }
}

impl Arguments {
    pub fn parse(words: &[OsString]) -> Self {
        let mut arguments = Self { list: parse(expand(words)), defaults: Vec::new() };
        if let Some(config) = arguments.last("config") {
            arguments.defaults = parse(configured(Path::new(&config.value)));
        }
        arguments
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Argument> {
        self.defaults.iter().chain(&self.list)
    }

    pub fn last(&self, names: &str) -> Option<&Argument> {
        self.iter().rfind(|argument| argument.is(names))
    }

    pub fn has(&self, names: &str) -> bool {
        self.last(names).is_some()
    }

    /// Whether one of `on` comes after all of `off`.
    pub fn is_on(&self, on: &str, off: &str) -> bool {
        self.last(&format!("{on} {off}")).is_some_and(|argument| argument.is(on))
    }

    pub fn value(&self, names: &str) -> Option<&str> {
        self.last(names).map(Argument::text)
    }

    pub fn values(&self, names: &str) -> Vec<&str> {
        self.iter().filter(|argument| argument.is(names)).map(Argument::text).collect()
    }

    pub fn without(&self, names: &str) -> Self {
        let mut rest = self.clone();
        rest.list.retain(|argument| !argument.is(names));
        rest
    }

    pub fn with(mut self, word: impl Into<OsString>) -> Self {
        self.list.extend(parse(vec![word.into()]));
        self
    }

    pub fn words(&self) -> Vec<OsString> {
        self.list.iter().flat_map(|argument| argument.words.clone()).collect()
    }

    pub fn output(&self) -> PathBuf {
        self.last("o output").map_or("a.out".into(), |argument| argument.value.clone().into())
    }

    /// Whether an input can be read only once.
    pub fn optimizes_size(&self) -> bool {
        self.value("O").is_some_and(|level| level >= "2")
    }

    pub fn reads_a_pipe(&self) -> bool {
        let inputs = self.without(&format!("o output manifest {}", crate::relink::REPORTS));
        inputs.iter().any(|argument| {
            let bytes = argument.value.as_bytes();
            let path = Path::new(OsStr::from_bytes(bytes.strip_prefix(b"@").unwrap_or(bytes)));
            path.exists() && !path.is_file() && !path.is_dir() && path != "/dev/null"
        })
    }
}

fn parse(words: Vec<OsString>) -> Vec<Argument> {
    let mut list = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let (name, attached) = name_and_value(word.as_bytes());
        let mut argument = Argument { name, value: OsString::new(), words: vec![word.clone()] };
        let is_count = |next: &OsString| next.as_bytes().iter().all(u8::is_ascii_digit);
        let has_count = argument.is("threads thread-count") && words.peek().is_some_and(is_count);
        if let Some(value) = attached {
            argument.value = OsStr::from_bytes(value).into();
        } else if is_among(&argument.name, WITH_VALUE) || has_count {
            argument.value = words.next().unwrap_or_default();
            argument.words.push(argument.value.clone());
        }
        list.push(argument);
    }
    list
}

fn name_and_value(word: &[u8]) -> (String, Option<&[u8]>) {
    let Some(flag) = word.strip_prefix(b"-").filter(|flag| !flag.is_empty()) else {
        return (String::new(), Some(word));
    };
    let long = flag.strip_prefix(b"-").unwrap_or(flag);
    let mut halves = long.splitn(2, |&byte| byte == b'=');
    let name = String::from_utf8_lossy(halves.next().unwrap_or_default()).into_owned();
    let letter = char::from(flag[0]).to_string();
    let is_long = name.len() > 1 && (is_among(&name, WITH_VALUE) || is_among(&name, SWITCHES));
    if flag.len() > 1 && !is_long && is_among(&letter, WITH_VALUE) {
        return (letter, Some(&flag[1..]));
    }
    (name, halves.next())
}

fn expand(words: &[OsString]) -> Vec<OsString> {
    let mut expanded = Vec::new();
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(|path| Path::new(OsStr::from_bytes(path)));
        match path.and_then(crate::bytes::read) {
            Some(contents) => expanded.extend(expand(&split(contents))),
            None => expanded.push(word.clone()),
        }
    }
    expanded
}

/// The words of a response file.
pub fn split(contents: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents).iter().copied();
    while let Some(byte) = bytes.next() {
        if byte == b'\\' {
            word.get_or_insert_default().extend(bytes.next());
        } else if quote == Some(byte) {
            quote = None;
        } else if quote.is_none() && (byte == b'"' || byte == b'\'') {
            quote = Some(byte);
            word.get_or_insert_default();
        } else if quote.is_none() && byte.is_ascii_whitespace() {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(byte);
        }
    }
    words.extend(word);
    words.into_iter().map(OsString::from_vec).collect()
}

/// The contents of a response file that holds `words`.
pub fn join(words: &[OsString]) -> Vec<u8> {
    let mut contents = Vec::new();
    for word in words {
        contents.push(b'"');
        for &byte in word.as_bytes() {
            if byte == b'"' || byte == b'\\' {
                contents.push(b'\\');
            }
            contents.push(byte);
        }
        contents.extend(b"\"\n");
    }
    contents
}

/// The sysroot and the flags of a `held.toml`.
fn configured(path: &Path) -> Vec<OsString> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let table: toml::Table = text.parse().unwrap_or_default();
    let mut words = Vec::new();
    if let Some(sysroot) = table.get("sysroot").and_then(toml::Value::as_str) {
        words.push("--sysroot".into());
        words.push(path.with_file_name(sysroot).into());
    }
    let flags = table.get("flags").and_then(toml::Value::as_array);
    words.extend(flags.into_iter().flatten().filter_map(toml::Value::as_str).map(OsString::from));
    words
}
