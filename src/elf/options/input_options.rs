//! What to read.

use super::Machine;
use super::values::InputSpec;
use crate::base::text::{BString, Text};
use crate::input::InputState;

#[derive(Default)]
pub struct InputOptions<'a> {
    pub list: Vec<InputSpec<'a>>,
    /// What applies to the next input.
    pub state: InputState,
    pub pushed_states: Vec<InputState>,
    pub open_groups: u32,
    /// Read last, unless there is a `-T`.
    pub default_script: Option<Text<'a>>,
    pub machine: Option<Machine>,
    pub search_folders: Vec<Text<'a>>,
    pub sysroot: Option<Text<'a>>,
    pub ignore_script_search_folders: bool,
    pub plugin: Option<Text<'a>>,
    pub plugin_options: Vec<Text<'a>>,
    /// Further options, which GCC's plugin would not understand.
    pub llvm_options: Vec<BString>,
}

impl InputOptions<'_> {
    /// Whether `-static` comes before the first input.
    pub fn starts_static(&self) -> bool {
        self.list.first().is_some_and(|first| first.state.static_only)
    }

    /// GCC's plugin cannot work without the path of `lto-wrapper`.
    pub fn has_gcc_plugin(&self) -> bool {
        self.plugin.is_some() && self.plugin_options.iter().any(|option| option.ends_with(b"lto-wrapper"))
    }

    pub fn has_llvm_plugin(&self) -> bool {
        self.plugin.is_some() && !self.has_gcc_plugin()
    }
}
