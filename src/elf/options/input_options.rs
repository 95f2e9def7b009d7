//! What to read.

use super::{InputSpec, Machine};
use crate::base::text::Text;
use crate::input::InputState;

#[derive(Default)]
pub struct InputOptions {
    pub list: Vec<InputSpec>,
    /// What applies to the next input.
    pub state: InputState,
    pub pushed_states: Vec<InputState>,
    pub open_groups: u32,
    /// Read last, unless there is a `-T`.
    pub default_script: Option<Text>,
    pub machine: Option<Machine>,
    pub search_folders: Vec<Text>,
    pub sysroot: Option<Text>,
    pub ignore_script_search_folders: bool,
    pub plugin: Option<Text>,
    pub plugin_options: Vec<Text>,
    /// Further options, which GCC's plugin would not understand.
    pub llvm_options: Vec<Text>,
}

impl InputOptions {
    /// GCC's plugin cannot work without the path of `lto-wrapper`.
    pub fn has_gcc_plugin(&self) -> bool {
        self.plugin.is_some() && self.plugin_options.iter().any(|option| option.ends_with(b"lto-wrapper"))
    }

    pub fn has_llvm_plugin(&self) -> bool {
        self.plugin.is_some() && !self.has_gcc_plugin()
    }
}
