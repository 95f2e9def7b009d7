//! What the programs of a lock say when held asks them.
//!
//! A Mac cannot run a compiler for Linux, yet has to make the same installation as Linux does. So one machine records
//! the answers, and the Mac reads them. Every answer passes through its recorded form, so both work from the same text.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys;
use crate::base::sys::paths::Shown;
use crate::input;
use crate::toolchain::files::read;

const FORMAT: u32 = 1;

/// Stands for the installation's folder in a recorded answer.
const TOP: &str = "<installation>";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Recording {
    format: u32,
    /// The digest of what the lock has for the host.
    lock: String,
    answers: BTreeMap<String, Value>,
}

/// The default asks a compiler that is in no installation.
#[derive(Default)]
pub struct Answers {
    lock: String,
    /// The installation's real path.
    top: Option<String>,
    /// A file's name, and the answers that it has. With those, no program runs.
    recorded: Option<(String, BTreeMap<String, Value>)>,
    given: RefCell<BTreeMap<String, Value>>,
}

impl Answers {
    /// `lock` is the digest of what the lock has for the host.
    pub(super) fn new(lock: String, recording: Option<&Path>) -> Result<Self> {
        let mut answers = Self { lock, ..Self::default() };
        let Some(file) = recording else { return Ok(answers) };
        let name = file.shown().into_owned();
        let recording: Recording = serde_json::from_str(input::utf8(&name, &read(file)?)?)
            .map_err(|error| Error::bad_file(&name, format!("not a file of answers: {error}")))?;
        if recording.format != FORMAT {
            let cause =
                format!("has format {}, but this held reads answers of format {FORMAT}", recording.format);
            return Err(Error::bad_file(name, cause));
        }
        if recording.lock != answers.lock {
            return Err(Error::bad_file(name, "has the answers of another lock or host; record them again"));
        }
        answers.recorded = Some((name, recording.answers));
        Ok(answers)
    }

    /// Says where the installation is, and gives its real path.
    pub(super) fn set_top(&mut self, top: &Path) -> String {
        let real = sys::real_path(top).unwrap_or(top.into()).shown().into_owned();
        self.top = Some(real.clone());
        real
    }

    pub fn top(&self) -> Option<&str> {
        self.top.as_deref()
    }

    /// The name of the file that the answers come from, if they do.
    pub fn file(&self) -> Option<&str> {
        self.recorded.as_ref().map(|(name, _)| name.as_str())
    }

    /// The recorded answer to `question`, or else that of `ask`.
    pub fn get<T: Serialize + DeserializeOwned>(
        &self,
        question: &str,
        ask: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let answer = match &self.recorded {
            Some((name, answers)) => answers.get(question).cloned().ok_or_else(|| {
                let cause = "since the toolchain's flags or held have changed; record the answers again";
                Error::bad_file(name, format!("has no answer to `{question}`, {cause}"))
            })?,
            None => self.recorded_form(&ask()?),
        };
        let mut text = answer.to_string();
        self.given.borrow_mut().insert(question.into(), answer);
        if let Some(top) = &self.top {
            text = text.replace(TOP, &as_in_json(top));
        }
        serde_json::from_str(&text).map_err(|error| {
            Error::bad_file(
                self.file().unwrap_or_default(),
                format!("its answer to `{question}` is damaged: {error}"),
            )
        })
    }

    /// As [`Self::get`] for each of `items`, whose programs run at once.
    pub fn get_each<I: Sync, T: Serialize + DeserializeOwned + Send>(
        &self,
        items: &[I],
        question: impl Fn(&I) -> String,
        ask: impl Fn(&I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut fresh = if self.recorded.is_none() { par::map(items, &ask) } else { Vec::new() }.into_iter();
        let mut answers = Vec::new();
        for item in items {
            answers.push(self.get(&question(item), || fresh.next().expect("each item was asked"))?);
        }
        Ok(answers)
    }

    fn recorded_form(&self, answer: &impl Serialize) -> Value {
        let mut text = serde_json::to_string(answer).expect("the keys are strings");
        if let Some(top) = &self.top {
            text = text.replace(&as_in_json(top), TOP);
        }
        serde_json::from_str(&text).expect("only the inside of strings has changed")
    }

    /// All the answers so far. Each has one line, so that a change is easy to review.
    pub fn to_json(&self) -> String {
        let mut lines = Vec::new();
        for (question, answer) in self.given.borrow().iter() {
            lines.push(format!("    \"{}\": {answer}", as_in_json(question)));
        }
        let lines = lines.join(",\n");
        format!(
            "{{\n  \"format\": {FORMAT},\n  \"lock\": \"{}\",\n  \"answers\": {{\n{lines}\n  }}\n}}\n",
            self.lock
        )
    }
}

/// `text` as it reads between the quotes of a string.
fn as_in_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}
