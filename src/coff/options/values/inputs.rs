//! The values of the flags that name inputs.

use crate::base::sys::paths;
use crate::base::text::Text;
use crate::cli::value::Outcome;
use crate::coff::options::config::{Config, InputSpec, InputState, library_file};

pub fn excluded_library(config: &mut Config, name: Text) {
    if name.is_empty() {
        config.inputs.no_default_libraries = true;
    } else {
        let file = library_file(paths::from_an_input(name).as_ref());
        let last_name = paths::file_name(&file).to_ascii_lowercase();
        config.inputs.excluded_libraries.entry(last_name).or_default().insert(file);
    }
}

/// As in link.exe the last `/def` counts, so that a user's can replace the one that rustc passes.
pub fn def_file<'a>(config: &mut Config<'a>, path: Text<'a>) {
    if let Some(earlier) = config.inputs.def_files.pop()
        && earlier != path
    {
        config.common.warnings.push(format!("/def:{path} takes the place of /def:{earlier}"));
    }
    config.inputs.def_files.push(path);
}

pub fn whole_archive<'a>(config: &mut Config<'a>, name: Text<'a>) {
    if name.is_empty() {
        config.inputs.all_archives_are_whole = true;
        return;
    }
    let state = InputState { whole_archive: true, ..config.inputs.state };
    config.inputs.list.push(InputSpec { name, is_library: false, state });
}

pub fn pop_state(config: &mut Config) -> Outcome {
    config.inputs.state = config.inputs.pushed_states.pop().ok_or("there is no --push-state before it")?;
    Ok(())
}
