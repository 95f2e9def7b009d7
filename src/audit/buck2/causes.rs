//! Why the two runs of a Buck2 action differ.

use std::path::PathBuf;

use super::log::Pair;
use super::outputs::Outputs;
use super::targets;
use crate::analysis::diff::{self, Cause};
use crate::audit::findings::{self, Finding};
use crate::audit::hints;
use crate::audit::settings::{self, Difference};
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, EntryKind};

/// What the log shows to have been given differently.
pub fn changes([old, new]: &Pair) -> Vec<Cause> {
    let mut causes = Vec::new();
    if old.has_failed || new.has_failed {
        causes.push(findings::failure([old.has_failed, new.has_failed]));
    }
    if old.digest == new.digest || old.arguments.is_empty() || new.arguments.is_empty() {
        return causes;
    }
    let lists = [&old.arguments, &new.arguments, &old.environment, &new.environment]
        .map(|list| Vec::from_iter(list.iter().map(|item| targets::without_content_hashes(item))));
    let [old_arguments, new_arguments, old_variables, new_variables] =
        lists.each_ref().map(|list| Vec::from_iter(list.iter().map(String::as_str)));
    let mut differences = Vec::from_iter(settings::compare_arguments(&old_arguments, &new_arguments));
    for (old, new) in settings::compare_variables(&old_variables, &new_variables, |text| text) {
        differences.push(Difference::Variable(old, new));
    }
    causes.extend(differences.iter().map(|difference| difference.cause(|text| text)));
    causes
}

pub fn unknown_input([old, new]: &Pair) -> Cause {
    let what = if old.arguments.is_empty() || new.arguments.is_empty() {
        "an input or the command"
    } else {
        "an input"
    };
    Cause::new("input", format!("{what} differs, and Buck2's log does not say which"))
        .cure("mend any roots first, then compare the target's sources")
}

pub fn explain([old, new]: Pair, outputs: &Outputs) -> Result<Finding> {
    let mut paths = Vec::new();
    let mut causes = Vec::new();
    if old.outputs.len() != new.outputs.len() {
        causes.push(Cause::new("presence", "the number of outputs differs".into()));
    }
    for (old_digest, new_digest) in old.outputs.iter().zip(&new.outputs).filter(|(old, new)| old != new) {
        let found = [old_digest, new_digest].map(|digits| outputs.find(&old.label, digits));
        paths.extend(found[0].or(found[1]).map(|found| found.name.shown().into_owned()));
        let [Some(in_a), Some(in_b)] = found else {
            let how = format!("an output's digest starts with {old_digest} in A and {new_digest} in B");
            causes.push(findings::without_bytes(&how, found.map(|found| found.is_some())));
            continue;
        };
        let read = |path: &PathBuf| sys::read(path).map_err(Error::io("read", path.shown()));
        let inner = match (&in_a.kind, &in_b.kind) {
            (EntryKind::File, EntryKind::File) => diff::causes(&read(&in_a.path)?, &read(&in_b.path)?),
            (EntryKind::Folder, EntryKind::Folder) => diff::compare_folders(&in_a.path, &in_b.path)?.causes(),
            _ => Vec::new(),
        };
        if inner.is_empty() {
            causes.push(Cause::new(
                "format",
                format!("A made {}, and B another kind of file", in_a.kind.name()),
            ));
        }
        causes.extend(inner);
    }
    if old.traits.programs != new.traits.programs {
        let how = diff::contrast(&old.traits.programs, &new.traits.programs);
        let cause = Cause::new("mode", format!("among the outputs that can be run, {how}"));
        causes.push(cause.cure("give it a fixed mode with chmod"));
    }
    if old.traits.links != new.traits.links {
        let [old, new] = [old, new].map(|action| action.traits.links.join(", "));
        causes.push(diff::explain_texts(&old, &new).within("a link"));
    }
    hints::refine(&mut causes, &targets::command(old, outputs));
    Ok(Finding::of_action(&old.label, &old.category, paths, causes))
}
