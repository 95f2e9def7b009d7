//! What two runs of one action were given differently, apart from the bytes of their inputs.

use super::inputs::Inputs;
use super::log::{Action, Logs, Word};
use crate::analysis::diff::{self, Cause};
use crate::audit::findings;
use crate::audit::settings::{self, Difference};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Change {
    Setting(Difference<Word>),
    /// The files that only A's action reads, and those that only B's does.
    Inputs([Vec<Word>; 2]),
    Failure([bool; 2]),
}

/// `varied` has the variables that held itself has set, as A and B got them.
pub fn find(logs: &Logs, inputs: &Inputs, [old, new]: [&Action; 2], varied: &[[String; 2]]) -> Vec<Change> {
    let text = |word: Word| &logs.words[word];
    let mut changes = Vec::new();
    if old.has_failed || new.has_failed {
        changes.push(Change::Failure([old.has_failed, new.has_failed]));
    }
    changes.extend(settings::compare_arguments(&old.arguments, &new.arguments).map(Change::Setting));
    for (old, new) in settings::compare_variables(&old.environment, &new.environment, text) {
        let is_varied =
            |[in_a, in_b]: &[String; 2]| old.map(text) == Some(in_a) && new.map(text) == Some(in_b);
        if !varied.iter().any(is_varied) {
            changes.push(Change::Setting(Difference::Variable(old, new)));
        }
    }
    for (old, new) in settings::compare_variables(&old.platform, &new.platform, text) {
        changes.push(Change::Setting(Difference::Platform(old, new)));
    }
    changes.extend(inputs.unshared([old, new]).map(Change::Inputs));
    changes
}

impl Change {
    pub fn cause(&self, logs: &Logs) -> Cause {
        let text = |word: Word| &logs.words[word];
        match self {
            Self::Setting(difference) => difference.cause(text),
            Self::Failure(has_failed) => findings::failure(*has_failed),
            Self::Inputs(unshared) => {
                let [old, new] =
                    unshared.each_ref().map(|paths| Vec::from_iter(paths.iter().map(|&path| text(path))));
                Cause::new("input", format!("among the inputs, {}", diff::contrast(&old, &new)))
                    .cure("build both from the same commit, with the same flags")
            }
        }
    }
}
