//! Why a root's outputs differ, or a file that no compared action made.

use super::inputs::{Inputs, VOLATILE_STATUS};
use super::log::{Action, Content, Logs, Word};
use super::store::Store;
use crate::analysis::diff::{self, Cause};
use crate::analysis::wording;
use crate::audit::findings::{self, Finding, UNKNOWN};
use crate::audit::hints;

const STABLE_STATUS: &str = "bazel-out/stable-status.txt";
const NO_STAMP: &str =
    "build with --nostamp, and drop stamp = 1, ctx.info_file and ctx.version_file from what reads it";

pub struct Explainer<'l> {
    pub logs: &'l Logs,
    pub inputs: &'l Inputs<'l>,
    pub store: &'l Store<'l>,
}

impl Explainer<'_> {
    /// `changed` has the paths of the outputs that differ.
    pub fn root(&self, action: &Action, changed: &[Word]) -> Finding {
        let words = &self.logs.words;
        let mut causes = Vec::new();
        let mut lone = [Vec::new(), Vec::new()];
        for &path in changed {
            match self.inputs.contents(path) {
                [Some(old), Some(new)] => {
                    let found = self.compare(path, old, new);
                    let name = words[path].rsplit('/').next().unwrap_or_default();
                    causes.extend(
                        found
                            .into_iter()
                            .map(|cause| if changed.len() > 1 { cause.within(name) } else { cause }),
                    );
                }
                [Some(_), None] => lone[0].push(&words[path]),
                [None, _] => lone[1].push(&words[path]),
            }
        }
        causes.extend(lone_outputs(&lone));
        hints::refine(&mut causes, &self.logs.command(action));
        if self.inputs.has_other_volatile_status {
            self.blame_volatile_status(action, &mut causes);
        }
        let outputs = changed.iter().map(|&path| words[path].into()).collect();
        Finding::of_action(&words[action.label], &words[action.mnemonic], outputs, causes)
    }

    fn blame_volatile_status(&self, action: &Action, causes: &mut [Cause]) {
        let Some(cause) = causes.iter_mut().find(|cause| ["date", UNKNOWN].contains(&cause.kind)) else {
            return;
        };
        if self.inputs.gets_volatile_status(action) {
            cause.message += &format!("; the action gets {VOLATILE_STATUS}");
            if cause.kind != UNKNOWN {
                cause.cure = Some(NO_STAMP);
            }
        }
    }

    /// `path` is that of an input.
    pub fn source(&self, path: Word) -> Finding {
        let name = &*without_runfiles(&self.logs.words[path]);
        let causes = match self.inputs.contents(path) {
            [Some(old), Some(new)] => {
                let mut cause = kind_of_source(name);
                let inner = self.compare(path, old, new);
                if let Some(first) = inner.first() {
                    cause.message += &format!(": {}", first.message);
                    // The cure for a date is of use. That for an edit is to build the same commit.
                    if !first.is_vague() && name.starts_with("bazel-out/") && name != STABLE_STATUS {
                        cause.cure = first.cure;
                    }
                }
                vec![cause]
            }
            [old, _] => {
                let side = if old.is_some() { "A" } else { "B" };
                vec![Cause::new("input", format!("only {side} reads it")).cure(SAME_SOURCES)]
            }
        };
        Finding::of_file(name.into(), causes)
    }

    fn compare(&self, path: Word, old: Content, new: Content) -> Vec<Cause> {
        let words = &self.logs.words;
        let size = |content| match content {
            Content::Digest { size, .. } => size,
            _ => 0,
        };
        match (old, new) {
            (Content::Link(old), Content::Link(new)) => {
                return vec![diff::explain_texts(&words[old], &words[new]).within("the link's target")];
            }
            (Content::Link(_), _) | (_, Content::Link(_)) => {
                return vec![Cause::new("format", "it is a symbolic link in only one build".into())];
            }
            _ => {}
        }
        match (self.store.find(path, old), self.store.find(path, new)) {
            (Some(old), Some(new)) if *old != *new => diff::causes(&old, &new),
            (Some(_), Some(_)) => vec![Cause::new(UNKNOWN, "a log gives it several digests".into())],
            (old_bytes, new_bytes) => {
                let how = if size(old) == size(new) {
                    format!("it has {} in both", wording::count(size(old), "byte"))
                } else {
                    format!("it has {} in A and {} in B", wording::count(size(old), "byte"), size(new))
                };
                vec![findings::without_bytes(&how, [old_bytes.is_some(), new_bytes.is_some()])]
            }
        }
    }
}

const SAME_SOURCES: &str = "build both from the same commit, with no files that it lacks";

/// The path of the source that a runfile stands for. One that an action made has been traced to that action.
fn without_runfiles(path: &str) -> String {
    let Some((_, in_tree)) = path.split_once(".runfiles/") else { return path.into() };
    match in_tree.split_once('/') {
        Some(("_main", in_workspace)) => in_workspace.into(),
        Some(_) => format!("external/{in_tree}"),
        None => path.into(),
    }
}

fn kind_of_source(path: &str) -> Cause {
    let cause = |kind, message: &str, cure| Cause::new(kind, message.into()).cure(cure);
    if path == STABLE_STATUS {
        return cause("stamp", "the build's stamp differs", NO_STAMP);
    }
    if path.ends_with(".params") && path.starts_with("bazel-out/") {
        return cause("command", "a file of arguments differs", "build both with the same flags");
    }
    if path.starts_with("bazel-out/") {
        let cure =
            "look at the rule that writes it; if an action does, log a build that starts from no outputs";
        return cause("input", "it differs, and no command that both logs have made it", cure);
    }
    if path.starts_with("external/") || path.starts_with("../") {
        let cure = "pin the repository, and keep the machine's paths and tools out of its rule";
        return cause("source", "another repository's file differs", cure);
    }
    cause("source", "the source differs", SAME_SOURCES)
}

/// For the files in a folder that only one build has made.
fn lone_outputs([old, new]: &[Vec<&str>; 2]) -> Vec<Cause> {
    let (renamed, [only_old, only_new]) = diff::pair_renamed(old, new);
    let mut causes = Vec::from_iter(renamed.into_iter().map(|rename| rename.cause));
    if !only_old.is_empty() || !only_new.is_empty() {
        causes.push(Cause::new("presence", diff::contrast(&only_old, &only_new)));
    }
    causes
}
