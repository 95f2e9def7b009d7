//! What a comparison finds.

use std::fmt::Display;

use serde::Serialize;

const VAGUE_KINDS: [&str; 12] = [
    "bytes",
    "data",
    "debug-info",
    "function",
    "hash",
    "layout",
    "limit",
    "number",
    "section",
    "string",
    "text",
    "unknown",
];

pub const SORT_INPUTS: &str = "sort the list of inputs; globs, `ar` and hash tables give them in any order";

#[derive(Default, Serialize)]
pub struct Findings {
    /// The likeliest cause comes first.
    pub causes: Vec<Cause>,
    /// What differs only as a result.
    pub effects: Vec<String>,
    /// What may follow from the causes, or may hide another.
    pub untraced: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Cause {
    /// One of the words that `docs/inspect.md` lists.
    pub kind: &'static str,
    pub message: String,
    pub cure: Option<&'static str>,
}

impl Cause {
    pub fn new(kind: &'static str, message: String) -> Self {
        Self { kind, message, cure: None }
    }

    pub fn cure(self, cure: &'static str) -> Self {
        Self { cure: Some(cure), ..self }
    }

    /// Says in which member or file the cause lies.
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Whether it says only where two files differ, and not why.
    pub fn is_vague(&self) -> bool {
        VAGUE_KINDS.contains(&self.kind)
    }
}

impl Findings {
    pub fn of(causes: Vec<Cause>) -> Self {
        Self { causes, ..Self::default() }
    }

    pub fn are_same(&self) -> bool {
        self.causes.is_empty()
    }
}
