//! `held setup`: has a compiler or a build tool link with held, and proves it by a trial link.
//!
//! The trial uses copies of the links and settings, in a temporary folder inside the real one. The real ones are
//! written only once it has succeeded. Settings that are there already are tried with their user's edits.

mod c_tools;
mod cargo;
mod cargo_linkers;
mod trial;

use std::path::Path;

use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Ability};
use trial::Trial;

/// What CMake or Meson would not take for part of a path.
const SPECIAL_CHARACTERS: &str = "\"$';\\]";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Tool {
    Gcc,
    Clang,
    Cmake,
    Meson,
    Cargo,
}

pub struct Request<'a> {
    pub tool: Tool,
    /// The compiler to try, or for cargo to link through, if it is not the tool's usual one.
    pub compiler: Option<&'a str>,
    /// Where the links to held and the tool's settings go, if not in `~/.held`.
    pub folder: Option<&'a Path>,
}

/// Sets the tool up, and returns advice on what its user has left to do. `tell` gets each note and warning.
pub fn set_up(request: &Request, tell: fn(&str)) -> Result<String> {
    sys::require(Ability::SettingUp)?;
    if request.compiler.is_some() && matches!(request.tool, Tool::Cmake | Tool::Meson) {
        return Err(Error::Usage("CMake and Meson take their compiler from $CC, and not from --cc".into()));
    }
    let mut trial = Trial::new(absolute_folder(request.folder)?)?;
    let advice = match request.tool {
        Tool::Gcc => c_tools::set_up_compiler(&trial, request.compiler.unwrap_or("gcc")),
        Tool::Clang => c_tools::set_up_compiler(&trial, request.compiler.unwrap_or("clang")),
        Tool::Cmake => c_tools::set_up_cmake(&mut trial),
        Tool::Meson => c_tools::set_up_meson(&mut trial),
        Tool::Cargo => cargo::set_up(&mut trial, request.compiler.unwrap_or("cc"), tell),
    };
    if advice.is_ok() {
        trial.commit()?;
    } else if let Some(edited) = &trial.edited_settings {
        tell(&format!("note: {edited} was there already, and is used as it is"));
    }
    advice
}

/// The folder must be absolute, because no tool but a shell expands `~`, and a compiler ignores a `-B` that leads nowhere.
fn absolute_folder(chosen: Option<&Path>) -> Result<String> {
    let folder = match (chosen, sys::home_folder()) {
        (Some(folder), _) => folder.into(),
        (None, Some(home)) => home.join(".held"),
        (None, None) => return Err(Error::Usage("there is no home folder; pass --folder".into())),
    };
    let folder = std::path::absolute(&folder).map_err(Error::io("find", folder.shown()))?;
    let is_special = |letter: char| letter.is_control() || SPECIAL_CHARACTERS.contains(letter);
    if let Some(text) = folder.to_str()
        && !text.contains(is_special)
    {
        return Ok(text.into());
    }
    let cause = format!("build tools need a folder whose name is UTF-8 and has none of {SPECIAL_CHARACTERS}");
    Err(Error::bad_file(folder.shown(), cause))
}
