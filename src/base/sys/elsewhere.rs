//! What the hosts other than Linux have in common.

use std::ffi::{CStr, c_void};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// These hosts give the path by which a program was started, and do not follow its links.
pub fn path_of_invocation() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| std::env::current_exe().unwrap_or_default())
}

/// [`super::Ability::LtoByPlugin`] is refused before it comes to this.
pub unsafe fn load_function(_path: &CStr, _name: &CStr) -> Result<*mut c_void, String> {
    Err("this host loads no plugin".into())
}

/// [`super::Ability::BuildingTwice`] is refused before it comes to this.
pub fn restrict(_command: &mut Command, _umask: u32, _cores: usize) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}
