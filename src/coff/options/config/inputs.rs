//! Which files to link, and where to look for them.

use crate::base::par::{Map, Set};
use crate::base::sys::paths;
use crate::base::text::{BString, Text, join};

#[derive(Default)]
pub struct InputOptions<'a> {
    pub list: Vec<InputSpec<'a>>,
    pub state: InputState,
    pub pushed_states: Vec<InputState>,
    pub folders: Vec<Text<'a>>,
    /// What `-l` puts before a DLL's name, if not `lib`.
    pub dll_prefix: Option<Text<'a>>,
    pub def_files: Vec<Text<'a>>,
    pub default_libraries: Vec<Text<'a>>,
    /// The files of the libraries that `/nodefaultlib` names, by their last name in lower case.
    pub excluded_libraries: Map<Vec<u8>, Set<BString>>,
    pub no_default_libraries: bool,
    pub all_archives_are_whole: bool,
}

/// The file that `/defaultlib` or `/nodefaultlib` means by `name`.
pub fn library_file(name: Text) -> BString {
    if paths::file_name(name).contains(&b'.') { name.into() } else { join!(name, ".lib") }
}

/// Where Microsoft's libraries are. Without a version, the highest counts.
#[derive(Default)]
pub struct SdkOptions<'a> {
    pub sysroot: Option<Text<'a>>,
    pub tools: Option<Text<'a>>,
    pub tools_version: Option<Text<'a>>,
    pub sdk: Option<Text<'a>>,
    pub sdk_version: Option<Text<'a>>,
    pub dia_sdk: Option<Text<'a>>,
}

#[derive(Clone, Copy)]
pub struct InputSpec<'a> {
    pub name: Text<'a>,
    /// `name` is what follows `-l`.
    pub is_library: bool,
    pub state: InputState,
}

/// The flags that apply to the inputs after them.
#[derive(Clone, Copy, Default)]
pub struct InputState {
    pub whole_archive: bool,
    pub static_only: bool,
    /// Between `--start-lib` and `--end-lib`.
    pub lazy: bool,
    /// After `-b binary`.
    pub raw_binary: bool,
}

impl<'a> InputOptions<'a> {
    pub fn add(&mut self, name: Text<'a>, is_library: bool) {
        self.list.push(InputSpec { name, is_library, state: self.state });
    }
}
