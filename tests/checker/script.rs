//! What a link's scripts may excuse. They are not evaluated: the cases for scripts compare addresses.

use foldhash::HashSet;

use crate::arguments::Arguments;
use crate::bytes::{Name, text};

#[derive(Default)]
pub struct Scripts {
    words: HashSet<Name>,
    /// The symbols that are assigned outside `PROVIDE`, which overrides an object's definition.
    pub assigned: HashSet<Name>,
    discarded: Vec<Name>,
}

impl Scripts {
    pub fn read(files: &[std::path::PathBuf], arguments: &Arguments) -> Self {
        let mut scripts = Self::default();
        for bytes in files.iter().filter_map(|path| crate::bytes::read(path)) {
            let is_text = !bytes.starts_with(b"!<") && !bytes[..bytes.len().min(64)].contains(&0);
            if is_text {
                scripts.add(&tokens(text(bytes)));
            }
        }
        for definition in arguments.values("defsym") {
            scripts.add(&tokens(definition.to_owned().leak()));
        }
        scripts
    }

    fn add(&mut self, tokens: &[Name]) {
        for (at, &token) in tokens.iter().enumerate() {
            self.words.insert(token);
            if token == "=" && at > 0 && !(at > 2 && tokens[at - 3].starts_with("PROVIDE")) {
                self.assigned.insert(tokens[at - 1]);
            }
            if token == "/DISCARD/" {
                let body = &tokens[at..];
                let body = &body[..body.iter().position(|&token| token == "}").unwrap_or(body.len())];
                // A word before a parenthesis is a keyword, or a pattern for files.
                let patterns = body.windows(2).filter(|pair| pair[1] != "(");
                self.discarded.extend(patterns.map(|pair| pair[0]));
            }
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    pub fn discards(&self, file: &str, section: &str) -> bool {
        let matches = |pattern: &Name| glob(pattern.as_bytes(), section.as_bytes()) || *pattern == file;
        self.discarded.iter().any(matches)
    }
}

fn tokens(mut script: Name) -> Vec<Name> {
    let is_punctuation = |character: char| "(){};,=:".contains(character);
    let mut tokens = Vec::new();
    loop {
        script = script.trim_start();
        if script.is_empty() {
            return tokens;
        }
        if let Some(comment) = script.strip_prefix("/*") {
            script = comment.split_once("*/").unwrap_or_default().1;
        } else if let Some(quoted) = script.strip_prefix('"') {
            let (token, rest) = quoted.split_once('"').unwrap_or_default();
            tokens.push(token);
            script = rest;
        } else {
            let end = script.find(|next: char| next.is_whitespace() || is_punctuation(next));
            let (token, rest) = script.split_at(end.unwrap_or(script.len()).max(1));
            tokens.push(token);
            script = rest;
        }
    }
}

fn glob(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => (0..=name.len()).any(|skipped| glob(rest, &name[skipped..])),
        _ if name.is_empty() => false,
        [b'[', rest @ ..] if rest.contains(&b']') => {
            let end = rest.iter().position(|&byte| byte == b']').unwrap_or(0);
            let class = &rest[..end];
            let in_range = |range: &[u8]| range[1] == b'-' && (range[0]..=range[2]).contains(&name[0]);
            let is_listed = class.contains(&name[0]) || class.windows(3).any(in_range);
            is_listed != matches!(class.first(), Some(b'!' | b'^')) && glob(&rest[end + 1..], &name[1..])
        }
        [first, rest @ ..] => (*first == b'?' || *first == name[0]) && glob(rest, &name[1..]),
    }
}
