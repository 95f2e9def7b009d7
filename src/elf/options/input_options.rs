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
    pub no_dependent_libraries: bool,
    /// It takes the place of any plugin.
    pub lto_compiler: Option<Text<'a>>,
    pub lto_compiler_flags: Vec<Text<'a>>,
    pub plugin: Option<Text<'a>>,
    pub plugin_options: Vec<Text<'a>>,
    /// Further options, which GCC's plugin would not understand.
    pub llvm_options: Vec<BString>,
}

impl<'a> InputOptions<'a> {
    /// Whether `-static` comes before the first input.
    pub fn starts_static(&self) -> bool {
        self.list.first().is_some_and(|first| first.state.static_only)
    }

    /// What compiles intermediate code.
    pub fn optimizer(&self) -> Option<Text<'a>> {
        self.lto_compiler.or(self.plugin)
    }

    /// GCC's plugin cannot work without the path of `lto-wrapper`.
    pub fn has_gcc_plugin(&self) -> bool {
        self.uses_plugin() && self.plugin_options.iter().any(|option| option.ends_with(b"lto-wrapper"))
    }

    fn uses_plugin(&self) -> bool {
        self.plugin.is_some() && self.lto_compiler.is_none()
    }

    /// Whether the optimiser is to see even the bitcode that is not linked.
    pub fn wants_all_bitcode(&self) -> bool {
        let mut options =
            self.plugin_options.iter().copied().chain(self.llvm_options.iter().map(BString::as_ref));
        (self.uses_plugin() && !self.has_gcc_plugin())
            || options.any(|option| option.starts_with(b"thinlto-index-only"))
    }
}
