//! Reads the actions out of Buck2's event log.

use prost::Message;
use serde::Deserialize;
use serde_json::Value;

use super::events::{self, ActionEnd, Command, Progress};
use crate::audit::log_file::{Encoding, LogFile, NO_ACTIONS, first_value};
use crate::base::diag::Result;
use crate::base::par::{self, Map};
use crate::base::text::ByteSlice;

/// Buck2 sets these for a local command, and leaves them out of its digest.
const UNHASHED_VARIABLES: [&str; 3] = ["BUCK2_DAEMON_UUID", "BUCK_BUILD_ID", "TMPDIR"];
/// The values of `execution_kind` for an action that came from a cache.
const FROM_A_CACHE: [i32; 4] = [3, 7, 9, 10];
/// Its value for an action that runs no command.
const SIMPLE: i32 = 4;

pub struct Action {
    pub label: String,
    pub configuration: String,
    /// Such as `cxx_compile`.
    pub category: String,
    /// It tells a target's actions of one category apart.
    pub identifier: String,
    /// The digest of its command and its inputs together.
    pub digest: Option<String>,
    /// The log has these only for a command that ran on this machine.
    pub arguments: Vec<String>,
    pub environment: Vec<String>,
    /// The start of each one's digest. The log does not have their paths.
    pub outputs: Vec<String>,
    /// What those leave out. Only the outputs themselves tell it.
    pub traits: Traits,
    /// Whether Buck2 made the outputs itself, as it does a copy or a file of arguments.
    pub is_simple: bool,
    pub has_failed: bool,
    pub was_cached: bool,
}

#[derive(Default, PartialEq, Eq)]
pub struct Traits {
    /// The names of the outputs that can be run.
    pub programs: Vec<String>,
    /// Each output that is a symbolic link, as `NAME -> TARGET`.
    pub links: Vec<String>,
}

/// An action of A's, with the same one of B's.
pub type Pair<'a> = [&'a Action; 2];

pub fn has_other_outputs([old, new]: &Pair) -> bool {
    old.outputs != new.outputs || old.traits != new.traits
}

/// Whether the command and the inputs were the same.
pub fn has_same_digest([old, new]: &Pair) -> bool {
    old.digest.is_some() && old.digest == new.digest
}

/// Each log's actions, in the order in which they ended.
pub fn read_both([mut a, mut b]: [LogFile; 2]) -> Result<[Vec<Action>; 2]> {
    let (old, new) = par::join(|| read(&mut a), || read(&mut b));
    Ok([old?, new?])
}

fn read(file: &mut LogFile) -> Result<Vec<Action>> {
    let mut reader = Reader::default();
    let mut is_first = true;
    let outcome = match file.encoding {
        // The first record is no event, but the build's command line.
        Encoding::Protobuf => file.for_each_message(|bytes| {
            if !std::mem::take(&mut is_first) {
                reader.add(Progress::decode(bytes).map_err(|error| error.to_string())?);
            }
            Ok(())
        }),
        Encoding::Json => file.for_each_object(|text| {
            let (_, length) = first_value::<serde::de::IgnoredAny>(text)?;
            let record = &text[..length];
            // Most events are of no interest, and a tree of values is slow to make.
            if ["\"ActionExecution\"", "Execute\"", "\"Command\""].iter().any(|key| record.contains_str(key))
            {
                let mut value: Value = serde_json::from_slice(record)?;
                events::chosen(&mut value);
                reader.add(Progress::deserialize(value)?);
            }
            Ok(length)
        }),
    };
    // The header of a second build is no event, and so fails to decode.
    if reader.ends > 1 || (reader.ends == 1 && outcome.is_err()) {
        return Err(file.error(
            "more follows the build's end; Buck2 adds to a log that is there, so remove it before a build",
        ));
    }
    outcome?;
    if reader.ends == 0 {
        return Err(file.error("the log is cut short: it does not tell of the build's end"));
    }
    if reader.actions.is_empty() {
        return Err(file.error(NO_ACTIONS));
    }
    Ok(reader.actions)
}

#[derive(Default)]
struct Reader {
    actions: Vec<Action>,
    /// The command of each action that has not ended yet, by the action's span.
    running: Map<u64, Command>,
    /// How many builds have ended.
    ends: usize,
}

impl Reader {
    fn add(&mut self, progress: Progress) {
        let Some(event) = progress.event else { return };
        let local = event.start.and_then(|start| start.executor_stage?.local);
        if let Some(command) = local.and_then(|local| local.execute.or(local.worker_execute)?.command) {
            self.running.insert(event.parent_id, command);
        }
        let Some(end) = event.end else { return };
        self.ends += usize::from(end.command.is_some());
        if let Some(action) = end.action_execution {
            let command = self.running.swap_remove(&event.span_id).unwrap_or_default();
            self.actions.push(describe(action, command));
        }
    }
}

fn describe(mut end: ActionEnd, command: Command) -> Action {
    let key = end.key.unwrap_or_default();
    let (label, configuration) = match (key.target_label, key.anon_target) {
        (Some(target), _) => (target.label, target.configuration.unwrap_or_default().full_name),
        (None, Some(target)) => (target.name, target.hash),
        (None, None) => (None, String::new()),
    };
    let digest = end.commands.pop().and_then(|last| {
        let kind = last.details?.command_kind?;
        let in_full = kind.local_command.or(kind.worker_command).map(|command| command.action_digest);
        in_full.or(kind.remote_command.or(kind.omitted_local_command).map(|command| command.action_digest))
    });
    let hashed = command.env.into_iter().filter(|variable| !UNHASHED_VARIABLES.contains(&&*variable.key));
    let name = end.name.unwrap_or_default();
    Action {
        label: label
            .map_or_else(|| "(no target)".into(), |label| format!("{}:{}", label.package, label.name)),
        configuration,
        category: name.category,
        identifier: name.identifier,
        digest,
        arguments: command.argv,
        environment: hashed.map(|variable| format!("{}={}", variable.key, variable.value)).collect(),
        outputs: end.outputs.into_iter().map(|output| output.tiny_digest).collect(),
        traits: Traits::default(),
        is_simple: end.execution_kind == SIMPLE,
        has_failed: end.failed,
        was_cached: FROM_A_CACHE.contains(&end.execution_kind),
    }
}
