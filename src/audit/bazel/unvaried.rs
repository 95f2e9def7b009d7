//! Looks in the outputs that are the same for what held's two builds share, and other builds would not: the day, the
//! workspace's path, and the times at which the sources were checked out.

use super::inputs::VOLATILE_STATUS;
use super::log::{Action, Content, File, Logs, Word};
use super::own_builds::OwnBuilds;
use super::source_times::{SourceTimes, is_source};
use crate::analysis::diff::{self, Cause};
use crate::analysis::wording;
use crate::audit::findings::Finding;
use crate::audit::{hints, today};
use crate::base::par::Set;
use crate::base::sys::{self, Contents, paths};
use crate::base::text::ByteSlice;

/// One of A's actions.
pub struct Search<'a> {
    logs: &'a Logs,
    own: &'a OwnBuilds,
    source_times: &'a SourceTimes,
    /// The outputs of all actions.
    made: &'a Set<Word>,
    action: &'a Action,
    command: String,
    /// Whether an output has today's date from an input.
    pub has_passed_on_today: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        logs: &'a Logs,
        own: &'a OwnBuilds,
        source_times: &'a SourceTimes,
        made: &'a Set<Word>,
        action: &'a Action,
    ) -> Self {
        Self {
            logs,
            own,
            source_times,
            made,
            action,
            command: logs.command(action),
            has_passed_on_today: false,
        }
    }

    pub fn run(&mut self) -> Option<Finding> {
        let words = &self.logs.words;
        let mut outputs = Vec::new();
        let mut causes = Vec::new();
        for output in self.logs.sides[0].outputs_of(self.action) {
            let bytes = match output.content {
                Content::Link(target) => words[target].as_bytes().to_vec().into(),
                _ => self.read(&output).unwrap_or(Vec::new().into()),
            };
            let time =
                self.time_of_a_source(&bytes).or_else(|| self.todays_date(&words[output.path], &bytes));
            let found = Vec::from_iter(time.into_iter().chain(self.path_of_workspace(&bytes)));
            if !found.is_empty() {
                outputs.push(words[output.path].into());
                causes.extend(found);
            }
        }
        if outputs.is_empty() {
            let all = Vec::from_iter(self.logs.sides[0].outputs_of(self.action));
            let environment = self.action.environment.iter().map(|&variable| &words[variable]);
            let is_in_output = |text: &str| {
                all.iter().any(|output| self.read(output).is_some_and(|bytes| today::holds(&bytes, text)))
            };
            causes.push(
                today::cause_in_command(&self.command, environment, is_in_output)
                    .filter(|_| !all.is_empty())?,
            );
            outputs.extend(all.iter().map(|output| words[output.path].into()));
        }
        Some(Finding::of_action(&words[self.action.label], &words[self.action.mnemonic], outputs, causes))
    }

    fn read(&self, file: &File) -> Option<Contents> {
        sys::peek(&self.own.execution_roots[0].join(&self.logs.words[file.path])).ok()?
    }

    /// Whether `has_it` holds for something that the action was given.
    fn is_given(&self, has_it: impl Fn(&[u8]) -> bool) -> bool {
        let words = &self.logs.words;
        let mut settings = self.action.environment.iter().chain([&self.action.key]).map(|&word| &words[word]);
        has_it(self.command.as_bytes())
            || settings.any(|setting| has_it(setting.as_bytes()))
            || self.is_in_input(|input| words[input.path] != *VOLATILE_STATUS, has_it)
    }

    fn is_in_input(&self, counts: impl Fn(&File) -> bool, has_it: impl Fn(&[u8]) -> bool) -> bool {
        let inputs = self.logs.sides[0].flatten(self.action.inputs);
        inputs.iter().filter(|input| counts(input)).any(|input| {
            has_it(self.logs.words[input.path].as_bytes())
                || self.read(input).is_some_and(|bytes| has_it(&bytes))
        })
    }

    fn todays_date(&mut self, path: &str, bytes: &[u8]) -> Option<Cause> {
        let today = &self.own.today;
        let found = today.find_in(path.as_bytes(), "").or_else(|| today.find_in(bytes, &self.command))?;
        if !hints::reads_the_clock(&self.command) && self.is_given(|given| today.is_given_by(given, &found)) {
            self.has_passed_on_today = true;
            return None;
        }
        Some(today::cause(&found))
    }

    fn path_of_workspace(&self, bytes: &[u8]) -> Option<Cause> {
        let workspace = paths::of_path(&self.own.workspace);
        // A path such as `/src` is in many files by chance.
        if paths::steps(workspace).count() < 2 {
            return None;
        }
        let is_whole_path = |text: &[u8], at: &usize| {
            let next = text.get(at + workspace.len());
            !next.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(byte))
        };
        let find = |text: &[u8]| text.find_iter(workspace).find(|at| is_whole_path(text, at));
        let has_it = |bytes: &[u8]| diff::search(bytes, find).is_some();
        // A source has the same text in any checkout, and an earlier action is the root itself. A flag, a variable or a
        // file that Bazel wrote is no excuse, since that has the path of whichever checkout is built.
        let is_excuse =
            |input: &File| is_source(&self.logs.words[input.path]) || self.made.contains(&input.path);
        if !has_it(bytes) || self.is_in_input(is_excuse, has_it) {
            return None;
        }
        let message =
            format!("both builds wrote the workspace's path, {workspace}, so another checkout will differ");
        Some(
            Cause::new("path", message)
                .cure("use relative paths, and do not resolve the links to the sources, as realpath does"),
        )
    }

    fn time_of_a_source(&self, bytes: &[u8]) -> Option<Cause> {
        let (source, time) =
            diff::search(bytes, |text| Some((self.source_times.find(text)?, text.to_vec())))?;
        let (seconds, paths) = source;
        // An input may be an archive that has the time already. And in an unpacked release, every file has the time
        // that the command may also name.
        let has_it = |text: &[u8]| text == time || text.contains_str(seconds.to_string());
        if self.is_given(|given| {
            diff::search(given, |text| if has_it(text) { Some(()) } else { None }).is_some()
        }) {
            return None;
        }
        // A checkout writes many files in one second.
        let inputs =
            Set::from_iter(self.logs.sides[0].flatten(self.action.inputs).iter().map(|input| input.path));
        let read = Vec::from_iter(
            paths.iter().filter(|path| inputs.contains(*path)).map(|&path| &self.logs.words[path]),
        );
        let path = match read[..] {
            [] => format!("a source such as {}", &self.logs.words[paths[0]]),
            [only] => only.into(),
            _ => format!("one of {}", wording::list(&read)),
        };
        let time = wording::utc_time(seconds);
        let message =
            format!("both builds wrote the time of {path}, {time}, so another checkout will differ");
        let cure = "record a fixed time: use tar --mtime=@0, gzip -n or ar D, touch the files first, or set SOURCE_DATE_EPOCH";
        Some(Cause::new("timestamp", message).cure(cure))
    }
}
