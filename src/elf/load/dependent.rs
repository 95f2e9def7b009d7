//! The libraries that objects ask for, as `#pragma comment(lib, "m")` does through `.deplibs`.
//!
//! Only a linked object's wishes count, so they are known once resolution is done. As in lld, each library then joins the
//! end of the command line, and resolution starts again.

use std::borrow::Cow;

use super::{Inputs, Loader};
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::sys::Bytes;
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, join};
use crate::elf::options::Config;
use crate::input::{Files, Input, InputId, InputState};
use crate::script::ast::Command;

/// The name of a library, and the object that asks for it.
pub type Wish<'a> = (Bytes<'a>, InputId<'a>);

pub struct DependentLibraries<'a> {
    config: &'a Config<'a>,
    /// What the command line gave.
    loaded: &'a Inputs<'a>,
    granted: Set<Bytes<'a>>,
}

impl<'a> DependentLibraries<'a> {
    pub fn new(config: &'a Config<'a>, loaded: &'a Inputs<'a>) -> Self {
        Self { config, loaded, granted: Set::default() }
    }

    /// `-r` hands the wishes on to the final link.
    pub fn are_wanted(&self) -> bool {
        !self.config.inputs.no_dependent_libraries && self.config.duties().obeys_directives
    }

    /// Appends the libraries to `list`, and returns whether the list has grown.
    pub fn add<'f: 'a>(
        &mut self,
        wishes: Vec<Wish<'a>>,
        list: &mut Cow<[Input<'a>]>,
        files: &mut Files<'f>,
    ) -> Result<bool> {
        let length = list.len();
        for (name, object) in wishes {
            if !self.are_wanted() || !self.granted.insert(name) {
                continue;
            }
            let mut inputs = self.open(name.into(), object, files)?;
            // Members stay on offer to the end of the link, so a repeat adds nothing.
            let members = list.iter().filter(|input| input.id.member.is_some());
            let archives: Set<_> = members.map(|member| member.id.path).collect();
            inputs.retain(|input| !archives.contains(&input.id.path));
            list.to_mut().extend(inputs);
        }
        Ok(list.len() > length)
    }

    /// A name is tried as `-lNAME`, then as a file in the same folders, and then as a path.
    fn open<'f>(&self, name: &BStr, object: InputId, files: &mut Files<'f>) -> Result<Vec<Input<'f>>> {
        let state = InputState { raw_binary: false, just_symbols: false, ..self.config.inputs.state };
        let search = self.loaded.search.clone();
        let shared = join!("lib", name, ".so");
        let archive = join!("lib", name, ".a");
        let as_library = if state.static_only { vec![&archive[..]] } else { vec![&shared[..], &archive[..]] };
        let mut candidates = search.in_folders(&as_library);
        let path = paths::from_an_input(name);
        candidates.extend(search.in_folders(&[&path]));
        candidates.push(path);
        let wanted = join!("the dependent library ", name);
        let asked_by = BString::from(object.to_string());
        let mut opened = search.first_of(files, &candidates, wanted.as_ref(), asked_by.as_ref())?;

        let mut loader = Loader::new(self.config, files, search);
        let was_searched = opened.path != name;
        loader.add(&mut opened, state, was_searched)?;
        let only_names_format =
            |command: &Command| matches!(command, Command::OutputFormat(..) | Command::OutputArch(..));
        if !loader.inputs.commands.iter().all(only_names_format) {
            let cause = format!(
                "{object} asks for this script, which does more than name inputs: put it on the command line"
            );
            return Err(Error::bad_file(opened.path, cause));
        }
        Ok(loader.inputs.list)
    }
}
