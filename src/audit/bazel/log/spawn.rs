//! What both of Bazel's logs say of a *spawn*, which is one run of an action's command.

use super::model::{Action, Content, Log};
use super::words::{Word, Words};

pub const TEST_MNEMONIC: &str = "TestRunner";

pub struct Spawn<'a> {
    pub label: &'a str,
    pub mnemonic: &'a str,
    pub first_output: Option<Word>,
    pub arguments: Vec<&'a str>,
    pub environment: Vec<(&'a str, &'a str)>,
    pub platform: Vec<(&'a str, &'a str)>,
    pub inputs: u32,
    pub outputs: Vec<u32>,
    pub runner: &'a str,
    pub has_failed: bool,
    pub was_cached: bool,
}

impl Spawn<'_> {
    pub fn add_to(self, log: &mut Log, words: &mut Words) {
        let is_test = self.mnemonic == TEST_MNEMONIC;
        // This second spawn of a test turns its log and its duration into XML.
        if is_test && self.arguments.first().is_some_and(|tool| tool.ends_with("generate-xml.sh")) {
            return;
        }
        // Bazel 7 spells the main repository's labels in either way.
        let label = self.label.trim_start_matches('@');
        let label = if label.starts_with("//") { label } else { self.label };
        let key = self.first_output.unwrap_or_else(|| words.add(&format!("{label} {}", self.mnemonic)));
        let mut variables = |list: &[(&str, &str)]| {
            // A test's temporary folder lies in the output base, unless the test is sandboxed.
            let stable = list.iter().filter(|(name, _)| !(is_test && *name == "TEST_TMPDIR"));
            stable.map(|(name, value)| words.add(&[name, "=", value].concat())).collect()
        };
        let environment = variables(&self.environment);
        let platform = variables(&self.platform);
        log.actions.push(Action {
            label: words.add(label),
            mnemonic: words.add(self.mnemonic),
            key,
            arguments: self.arguments.iter().map(|argument| words.add(argument)).collect(),
            environment,
            platform,
            inputs: self.inputs,
            // What a test writes is a record of its run, and no product of the build.
            outputs: if is_test { Box::default() } else { self.outputs.into() },
            runner: words.add(self.runner),
            has_failed: self.has_failed && !is_test,
            was_cached: self.was_cached,
        });
    }
}

pub fn content(hash: &str, size: u64, words: &mut Words) -> Content {
    if size == 0 { Content::Empty } else { Content::Digest { hash: words.add(hash), size } }
}
