//! Flags that say what to read.

use super::Flag;
use crate::base::text::Text;
use crate::cli::flag::{Action, Takes};
use crate::cli::value::{Outcome, choose};
use crate::elf::options::{Config, InputOptions, InputSpec, Machine, Source};
use crate::input::InputState;

pub const JUST_SYMBOLS: Flag = Flag::value(
    &["just-symbols"],
    "FILE",
    "Take the addresses of FILE's symbols, and none of its contents",
    |c, path| c.inputs.add_just_symbols(path),
);

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::value(&["l", "library"], "LIB", "Link libLIB.so or libLIB.a; with :FILE, that file",
        |c, name| c.inputs.add(Source::Library(name))),
    Flag::value(&["L", "library-path"], "DIR", "Search DIR for libraries; a leading = means the sysroot",
        |c, folder| c.inputs.search_folders.push(folder)),
    Flag::value(&["script", "T"], "FILE", "Read a linker script",
        |c, path| c.inputs.add(Source::Script(path))),
    Flag::value(&["default-script", "dT"], "FILE", "Read a linker script after all other inputs, unless there is a -T",
        |c, path| c.inputs.default_script = Some(path)),
    JUST_SYMBOLS,
    Flag::switch(&["nostdlib"], "Ignore SEARCH_DIR in scripts",
        |c| c.inputs.ignore_script_search_folders = true),
    Flag::checked(&["m"], "EMULATION", "Link for elf_x86_64 or aarch64linux (default: as the first input)",
        |c, name| choose(&mut c.inputs.machine, name, &[
            ("elf_x86_64", Some(Machine::X86_64)),
            ("aarch64linux", Some(Machine::AArch64)),
            ("aarch64elf", Some(Machine::AArch64)),
        ])),
    Flag::switch(&["as-needed"], "Depend on the shared libraries that follow only if they are used",
        |c| c.inputs.state.as_needed = true),
    Flag::switch(&["no-as-needed"], "Depend on all shared libraries that follow (default)",
        |c| c.inputs.state.as_needed = false),
    Flag::switch(&["whole-archive"], "Link every member of the archives that follow",
        |c| c.inputs.state.whole_archive = true),
    Flag::switch(&["no-whole-archive"], "Link only the members that are needed (default)",
        |c| c.inputs.state.whole_archive = false),
    Flag::switch(&["Bstatic", "static", "dn", "non_shared"], "Link no shared libraries from here on",
        |c| c.inputs.state.static_only = true),
    Flag::switch(&["Bdynamic", "dy", "call_shared"], "Prefer shared libraries from here on (default)",
        |c| c.inputs.state.static_only = false),
    Flag::checked(&["format", "b"], "FORMAT", "Read the inputs that follow as elf or as binary data",
        set_format),
    Flag::switch(&["start-lib"], "Treat the objects that follow as members of an archive",
        |c| {
            c.inputs.state.lazy = true;
            c.inputs.open_group();
        }),
    Flag::switch(&["end-lib"], "End --start-lib",
        |c| {
            c.inputs.state.lazy = false;
            c.inputs.close_group();
        }),
    Flag::switch(&["start-group", "("], "Start a group; only --warn-backrefs needs one",
        |c| c.inputs.open_group()),
    Flag::switch(&["end-group", ")"], "End a group",
        |c| c.inputs.close_group()),
    Flag::switch(&["push-state"], "Save --as-needed, --whole-archive and -Bstatic",
        |c| c.inputs.pushed_states.push(c.inputs.state)),
    Flag::new(&["pop-state"], Takes::Nothing, "Restore what --push-state saved",
        Action::<super::Elf>::Check(|c, _| pop_state(c))),
    Flag::switch(&["dependent-libraries"], "Link the libraries that objects name in .deplibs (default)",
        |c| c.inputs.no_dependent_libraries = false),
    Flag::switch(&["no-dependent-libraries"], "Ignore .deplibs",
        |c| c.inputs.no_dependent_libraries = true),
    Flag::switch(&["allow-absolute-rpath"], "Let --hermetic write the working directory into an rpath, as CMake's builds need",
        |c| c.dynamic.allow_absolute_run_paths = true),
];

fn set_format<'a>(config: &mut Config<'a>, format: Text<'a>) -> Outcome {
    let format = if format.starts_with(b"elf64-") { "elf".into() } else { format };
    let formats = [("elf", false), ("default", false), ("binary", true)];
    choose(&mut config.inputs.state.raw_binary, format, &formats)
}

fn pop_state(config: &mut Config) -> Outcome {
    let InputState { as_needed, whole_archive, static_only, .. } =
        config.inputs.pushed_states.pop().ok_or("there is no --push-state before it")?;
    config.inputs.state = InputState { as_needed, whole_archive, static_only, ..config.inputs.state };
    Ok(())
}

impl<'a> InputOptions<'a> {
    pub fn add(&mut self, source: Source<'a>) {
        self.advance_group();
        self.list.push(InputSpec { source, state: self.state });
    }

    fn add_just_symbols(&mut self, path: Text<'a>) {
        let state = InputState { just_symbols: true, group: self.state.group, ..InputState::default() };
        self.list.push(InputSpec { source: Source::Path(path), state });
    }

    fn open_group(&mut self) {
        self.advance_group();
        self.open_groups += 1;
    }

    /// The inputs of a group share a number, and any other input has one of its own.
    fn advance_group(&mut self) {
        if self.open_groups == 0 {
            self.state.group += 1;
        }
    }

    fn close_group(&mut self) {
        self.open_groups = self.open_groups.saturating_sub(1);
    }
}
