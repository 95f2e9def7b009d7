//! Reads what `--execution_log_json_file` writes: one object for each spawn, which lists all its inputs.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::Error as _;

use super::model::{Content, Log};
use super::spawn::{self, Spawn};
use super::words::Words;
use crate::audit::log_file::{LogFile, first_value};
use crate::base::diag::Result;

/// A string that is copied only if it has escapes.
#[derive(Default, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct SpawnExec<'a> {
    command_args: Vec<Text<'a>>,
    #[serde(default)]
    environment_variables: Vec<Variable<'a>>,
    #[serde(default)]
    platform: Platform<'a>,
    inputs: Vec<File<'a>>,
    listed_outputs: Vec<Text<'a>>,
    actual_outputs: Vec<File<'a>>,
    mnemonic: Text<'a>,
    #[serde(default)]
    target_label: Text<'a>,
    #[serde(default)]
    runner: Text<'a>,
    #[serde(default, alias = "remoteCacheHit")]
    cache_hit: bool,
    #[serde(default)]
    status: Text<'a>,
    #[serde(default)]
    exit_code: i32,
}

#[derive(Deserialize)]
#[serde(bound = "'de: 'a")]
struct Variable<'a> {
    name: Text<'a>,
    value: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(bound = "'de: 'a")]
struct Platform<'a> {
    #[serde(default)]
    properties: Vec<Variable<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound = "'de: 'a")]
struct File<'a> {
    path: Text<'a>,
    digest: Option<Digest<'a>>,
    #[serde(default)]
    symlink_target_path: Text<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Digest<'a> {
    hash: &'a str,
    size_bytes: &'a str,
    hash_function_name: &'a str,
}

pub fn read(file: &mut LogFile) -> Result<(Log, Words)> {
    let mut reader = Reader::default();
    file.for_each_object(|text| {
        let (spawn, length) = first_value(text)?;
        reader.add(&spawn)?;
        Ok(length)
    })?;
    Ok((reader.log, reader.words))
}

#[derive(Default)]
struct Reader {
    log: Log,
    words: Words,
    /// For each word that is a path, the last file that had it.
    last_files: Vec<Option<u32>>,
}

impl Reader {
    fn add(&mut self, spawn: &SpawnExec) -> serde_json::Result<()> {
        let inputs = spawn.inputs.iter().map(|file| self.file(file)).collect::<serde_json::Result<_>>()?;
        let outputs =
            spawn.actual_outputs.iter().map(|file| self.file(file)).collect::<serde_json::Result<_>>()?;
        let first_output = spawn.listed_outputs.iter().map(|path| &path.0).min();
        let spawn = Spawn {
            label: &spawn.target_label.0,
            mnemonic: &spawn.mnemonic.0,
            first_output: first_output.map(|path| self.words.add(path)),
            arguments: spawn.command_args.iter().map(|argument| &*argument.0).collect(),
            environment: pairs(&spawn.environment_variables),
            platform: pairs(&spawn.platform.properties),
            inputs: self.log.add_set(inputs, Vec::new()),
            outputs,
            runner: &spawn.runner.0,
            has_failed: spawn.exit_code != 0 || !spawn.status.0.is_empty(),
            was_cached: spawn.cache_hit,
        };
        spawn.add_to(&mut self.log, &mut self.words);
        Ok(())
    }

    /// A file comes again with each action that reads it, and is stored once.
    fn file(&mut self, file: &File) -> serde_json::Result<u32> {
        let path = self.words.add(&file.path.0);
        self.last_files.resize(self.words.count(), None);
        let last = self.last_files[path.0 as usize];
        if let (Some(last), Some(digest)) = (last, &file.digest)
            && let Content::Digest { hash, .. } = self.log.files[last as usize].content
            && self.words[hash] == *digest.hash
        {
            return Ok(last);
        }
        let content = self.content(file)?;
        if let Some(last) = last
            && self.log.files[last as usize].content == content
        {
            return Ok(last);
        }
        let index = self.log.add_file(path, content);
        self.last_files[path.0 as usize] = Some(index);
        Ok(index)
    }

    fn content(&mut self, file: &File) -> serde_json::Result<Content> {
        if !file.symlink_target_path.0.is_empty() {
            return Ok(Content::Link(self.words.add(&file.symlink_target_path.0)));
        }
        let Some(digest) = &file.digest else { return Ok(Content::Empty) };
        if self.log.hash_function.is_empty() {
            self.log.hash_function = digest.hash_function_name.into();
        }
        let size = digest.size_bytes.parse().map_err(serde_json::Error::custom)?;
        Ok(spawn::content(digest.hash, size, &mut self.words))
    }
}

fn pairs<'v>(variables: &'v [Variable]) -> Vec<(&'v str, &'v str)> {
    variables.iter().map(|variable| (&*variable.name.0, &*variable.value.0)).collect()
}
