//! An argument as a link records it.

use crate::base::text::BString;
use crate::input::Rule;

/// A flag with its value, or an input, as manifests and `--repro` record it.
pub struct Argument {
    pub text: BString,
    pub bearing: Bearing,
    pub rule: Option<Rule>,
    /// Where in `text` the path of a second output starts.
    pub start_of_output: Option<usize>,
}

impl Argument {
    pub fn plain(text: BString) -> Self {
        Self { text, bearing: Bearing::Output, rule: None, start_of_output: None }
    }
}

/// Whether a flag belongs in a manifest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bearing {
    Output,
    /// Its value is the path of a second output, whose name the first may hold.
    SecondOutput,
    /// Only if the plugin runs.
    Plugin,
    /// It cannot change the output's bytes.
    Incidental,
}
