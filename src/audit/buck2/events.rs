//! The events of Buck2's log, with the fields that held reads.
//!
//! The log is protobuf or JSON, with the numbers and the names of Buck2's `data.proto`. Where that has a choice of
//! fields, each is an optional field here. JSON wraps such a choice in one more object, which [`chosen`] removes.

use prost::Message;
use serde::Deserialize;
use serde_json::Value;

/// The keys under which JSON has a choice.
const CHOICES: [&str; 4] = ["command", "data", "owner", "stage"];

/// Lifts the field of each choice into the object that has the choice, as protobuf has it.
pub fn chosen(value: &mut Value) {
    let Value::Object(object) = value else {
        for item in value.as_array_mut().into_iter().flatten() {
            chosen(item);
        }
        return;
    };
    for key in CHOICES {
        // A choice has one field, whose name starts with a capital.
        if let Some(Value::Object(choice)) = object.get_mut(key)
            && choice.len() == 1
            && choice.keys().all(|name| name.starts_with(char::is_uppercase))
        {
            let mut choice = std::mem::take(choice);
            object.remove(key);
            object.append(&mut choice);
        }
    }
    for field in object.values_mut() {
        chosen(field);
    }
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Progress {
    #[prost(message, optional, tag = "1")]
    pub event: Option<Event>,
}

/// A *span* has an event at its start and one at its end, and may lie inside another.
#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Event {
    #[prost(uint64, tag = "3")]
    pub span_id: u64,
    #[prost(uint64, tag = "4")]
    pub parent_id: u64,
    #[prost(message, optional, tag = "20")]
    #[serde(rename = "SpanStart")]
    pub start: Option<SpanStart>,
    #[prost(message, optional, tag = "21")]
    #[serde(rename = "SpanEnd")]
    pub end: Option<SpanEnd>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct SpanStart {
    #[prost(message, optional, tag = "54")]
    pub executor_stage: Option<ExecutorStage>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ExecutorStage {
    #[prost(message, optional, tag = "21")]
    pub local: Option<LocalStage>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LocalStage {
    #[prost(message, optional, tag = "2")]
    pub execute: Option<Execute>,
    #[prost(message, optional, tag = "7")]
    pub worker_execute: Option<Execute>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Execute {
    #[prost(message, optional, tag = "1")]
    pub command: Option<Command>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Command {
    #[prost(string, repeated, tag = "1")]
    pub argv: Vec<String>,
    #[prost(message, repeated, tag = "2")]
    pub env: Vec<Variable>,
    #[prost(string, tag = "3")]
    pub action_digest: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Variable {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct SpanEnd {
    #[prost(message, optional, tag = "50")]
    pub command: Option<CommandEnd>,
    #[prost(message, optional, tag = "51")]
    pub action_execution: Option<ActionEnd>,
}

/// The end of the whole build.
#[derive(Message, Deserialize)]
pub struct CommandEnd {}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct ActionEnd {
    #[prost(message, optional, tag = "1")]
    pub key: Option<ActionKey>,
    #[prost(message, optional, tag = "5")]
    pub name: Option<ActionName>,
    #[prost(bool, tag = "6")]
    pub failed: bool,
    #[prost(int32, tag = "22")]
    pub execution_kind: i32,
    #[prost(message, repeated, tag = "25")]
    pub commands: Vec<CommandExecution>,
    #[prost(message, repeated, tag = "26")]
    pub outputs: Vec<ActionOutput>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct ActionKey {
    #[prost(message, optional, tag = "2")]
    pub target_label: Option<ConfiguredLabel>,
    #[prost(message, optional, tag = "6")]
    pub anon_target: Option<AnonymousTarget>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct ConfiguredLabel {
    #[prost(message, optional, tag = "1")]
    pub label: Option<Label>,
    #[prost(message, optional, tag = "2")]
    pub configuration: Option<Configuration>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct AnonymousTarget {
    #[prost(message, optional, tag = "1")]
    pub name: Option<Label>,
    #[prost(string, tag = "3")]
    pub hash: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Label {
    #[prost(string, tag = "1")]
    pub package: String,
    #[prost(string, tag = "2")]
    pub name: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct Configuration {
    #[prost(string, tag = "2")]
    pub full_name: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct ActionName {
    #[prost(string, tag = "1")]
    pub category: String,
    #[prost(string, tag = "2")]
    pub identifier: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct CommandExecution {
    #[prost(message, optional, tag = "1")]
    pub details: Option<CommandDetails>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct CommandDetails {
    #[prost(message, optional, tag = "5")]
    pub command_kind: Option<CommandKind>,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct CommandKind {
    #[prost(message, optional, tag = "1")]
    pub local_command: Option<Command>,
    #[prost(message, optional, tag = "2")]
    pub remote_command: Option<DigestOnly>,
    #[prost(message, optional, tag = "3")]
    pub omitted_local_command: Option<DigestOnly>,
    #[prost(message, optional, tag = "5")]
    pub worker_command: Option<Command>,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct DigestOnly {
    #[prost(string, tag = "1")]
    pub action_digest: String,
}

#[derive(Message, Deserialize)]
#[serde(default)]
pub struct ActionOutput {
    /// The first eight digits of its digest.
    #[prost(string, tag = "1")]
    pub tiny_digest: String,
}
