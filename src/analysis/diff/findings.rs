//! What a comparison finds.

use serde::Serialize;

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

#[derive(Serialize)]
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
}

impl Findings {
    pub fn of_one(cause: Cause) -> Self {
        Self { causes: vec![cause], ..Self::default() }
    }

    pub fn are_same(&self) -> bool {
        self.causes.is_empty()
    }
}
