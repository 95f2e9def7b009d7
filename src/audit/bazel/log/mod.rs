//! Reads Bazel's execution logs.

mod compact;
mod json;
mod messages;
mod model;
mod runfiles;
mod spawn;
mod words;

pub use self::model::{Action, Content, Log};
pub use self::spawn::TEST_MNEMONIC;
pub use self::words::{Word, Words};

use self::runfiles::Runfiles;
use crate::audit::log_file::{Encoding, LogFile};
use crate::base::diag::Result;
use crate::base::par;

/// The logs of A and B, in which the same string is the same word.
pub struct Logs {
    pub words: Words,
    pub sides: [Log; 2],
    pub paths: [String; 2],
    /// Only a compact log tells which files are links to others.
    pub tell_of_links: bool,
    /// Whether one is compact and the other JSON.
    pub are_mixed: bool,
}

impl Logs {
    pub fn read([mut a, mut b]: [LogFile; 2]) -> Result<Self> {
        let runfiles =
            if a.encoding == b.encoding { Runfiles::ByOriginalPaths } else { Runfiles::ByPathsInTree };
        let read = |file: &mut LogFile| match file.encoding {
            Encoding::Json => json::read(file),
            Encoding::Protobuf => compact::read(file, runfiles),
        };
        let (old, new) = par::join(|| read(&mut a), || read(&mut b));
        let (old, mut words) = old?;
        let (mut new, new_words) = new?;
        let functions = [&old.hash_function, &new.hash_function];
        if functions[0] != functions[1] && functions.iter().all(|name| !name.is_empty()) {
            let [old, new] = functions;
            let cure = "build both with the same --digest_function";
            return Err(b.error(format!("its digests are {new}, and those of {} are {old}; {cure}", a.path)));
        }
        new.renumber(&words.absorb(new_words));
        let tell_of_links = [a.encoding, b.encoding].contains(&Encoding::Protobuf);
        Ok(Self {
            words,
            sides: [old, new],
            paths: [a.path, b.path],
            tell_of_links,
            are_mixed: a.encoding != b.encoding,
        })
    }

    /// An action's arguments, as one text.
    pub fn command(&self, action: &Action) -> String {
        Vec::from_iter(action.arguments.iter().map(|&argument| &self.words[argument])).join(" ")
    }
}
