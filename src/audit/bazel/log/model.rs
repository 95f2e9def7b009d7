//! A Bazel build, as either of its logs describes it.
//!
//! Thousands of actions share their headers and tools, so inputs are kept as Bazel keeps them: in sets that hold files
//! and other sets.

use super::words::Word;
use crate::base::par::Set;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Content {
    /// A log may leave out the digest of an empty file.
    Empty,
    Digest {
        hash: Word,
        size: u64,
    },
    /// A symbolic link that Bazel does not follow, with its target.
    Link(Word),
}

#[derive(Clone, Copy)]
pub struct File {
    pub path: Word,
    pub content: Content,
}

/// It has indices into a log's files and sets. A set comes after those that it holds.
#[derive(Default)]
pub struct InputSet {
    pub files: Box<[u32]>,
    pub sets: Box<[u32]>,
}

pub struct Action {
    pub label: Word,
    pub mnemonic: Word,
    /// The first by name of the outputs that it declares. No other action has it.
    pub key: Word,
    pub arguments: Box<[Word]>,
    /// Each is `NAME=VALUE`.
    pub environment: Box<[Word]>,
    pub platform: Box<[Word]>,
    /// The index of a set.
    pub inputs: u32,
    /// The indices of files. A folder is listed as the files in it.
    pub outputs: Box<[u32]>,
    /// Such as `linux-sandbox` or `remote`.
    pub runner: Word,
    pub has_failed: bool,
    pub was_cached: bool,
}

#[derive(Default)]
pub struct Log {
    pub hash_function: String,
    pub files: Vec<File>,
    pub sets: Vec<InputSet>,
    pub actions: Vec<Action>,
    /// The path of each file that Bazel links to, with that of the link.
    pub links: Vec<(Word, Word)>,
}

impl Log {
    pub fn add_file(&mut self, path: Word, content: Content) -> u32 {
        self.files.push(File { path, content });
        self.files.len() as u32 - 1
    }

    pub fn add_set(&mut self, files: Vec<u32>, sets: Vec<u32>) -> u32 {
        self.sets.push(InputSet { files: files.into(), sets: sets.into() });
        self.sets.len() as u32 - 1
    }

    /// The files of a set and of those under it. One that several of them hold comes as often.
    pub fn flatten(&self, set: u32) -> Vec<File> {
        let mut files = Vec::new();
        let mut sets = Set::from_iter([set]);
        let mut next = 0;
        while let Some(&set) = sets.get_index(next) {
            let set = &self.sets[set as usize];
            files.extend(set.files.iter().map(|&file| self.files[file as usize]));
            sets.extend(set.sets.iter().copied());
            next += 1;
        }
        files
    }

    pub fn outputs_of(&self, action: &Action) -> impl Iterator<Item = File> {
        action.outputs.iter().map(|&file| self.files[file as usize])
    }

    /// Gives each word the number that `numbers` has for it.
    pub fn renumber(&mut self, numbers: &[Word]) {
        let renumber = |word: &mut Word| *word = numbers[word.0 as usize];
        for file in &mut self.files {
            renumber(&mut file.path);
            if let Content::Digest { hash: word, .. } | Content::Link(word) = &mut file.content {
                renumber(word);
            }
        }
        for action in &mut self.actions {
            let lists =
                action.arguments.iter_mut().chain(&mut action.environment).chain(&mut action.platform);
            for word in
                lists.chain([&mut action.label, &mut action.mnemonic, &mut action.key, &mut action.runner])
            {
                renumber(word);
            }
        }
        for (original, link) in &mut self.links {
            renumber(original);
            renumber(link);
        }
    }
}
