//! What to read.

use super::{InputSpec, Machine};
use crate::base::text::Text;
use crate::input::InputState;

#[derive(Default)]
pub struct InputOptions<'a> {
    pub list: Vec<InputSpec<'a>>,
    /// What applies to the next input.
    pub state: InputState,
    pub pushed_states: Vec<InputState>,
    pub open_groups: u32,
    /// The script that is read last, unless there is a `-T`.
    pub default_script: Option<Text<'a>>,
    pub machine: Option<Machine>,
    pub search_folders: Vec<Text<'a>>,
    pub ignore_script_search_folders: bool,
    pub no_dependent_libraries: bool,
}

impl InputOptions<'_> {
    /// Whether `-static` comes before the first input.
    pub fn starts_static(&self) -> bool {
        self.list.first().is_some_and(|first| first.state.static_only)
    }
}
