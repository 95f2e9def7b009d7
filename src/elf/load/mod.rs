//! Walks the command line's inputs, and those that its scripts name.

mod dependent;
mod implicit;
mod open;
mod wrap;

use std::ops::Range;

use super::options::{Config, InputSpec, Source};
use crate::base::diag::{Error, Result};
use crate::base::par::{self, Map, Set};
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, Text, join};
use crate::input::archive::beside;
use crate::input::{self, COMMAND_LINE, Files, Format, Input, InputId, InputState, text};
use crate::script;
use crate::script::ast::{Command, InputFile};
use open::{Opened, Search};

pub use dependent::{DependentLibraries, Wish};

const DEEPEST_NESTING: usize = 64;
/// Scripts that name each other twice over would otherwise expand without bound.
const MOST_SCRIPTS: usize = 100_000;

/// All that a link is made of, in the order of the command line.
#[derive(Default)]
pub struct Inputs<'a> {
    pub list: Vec<Input<'a>>,
    /// What the scripts and `--defsym` say, apart from naming inputs.
    pub commands: Vec<Command<'a>>,
    pub warnings: Vec<String>,
    /// With the folders that scripts have added.
    search: Search,
}

pub fn load<'a>(config: &Config<'a>, files: &mut Files<'a>) -> Result<Inputs<'a>> {
    if config.inputs.list.is_empty() {
        return Err(Error::Usage("no input files".into()));
    }
    let options = &config.inputs;
    let search = search(config);
    let opened = open_ahead(config, files, &search);
    let mut loader = Loader::new(config, files, search);
    loader.opened = opened;
    let mut errors = Vec::new();
    for spec in options.list.iter().chain(&default_script(config)) {
        if let Err(error) = loader.add_spec(spec) {
            errors.push(error);
        }
    }
    Error::any(errors)?;
    if !loader.has_layout_by_flag && config.duties().makes_image {
        implicit::add_to_default_layout(&mut loader.inputs.commands);
    }
    wrap::redirect(loader.files.arena, &config.symbols.wrapped, &mut loader.inputs.commands);
    Ok(Inputs { search: loader.search, ..loader.inputs })
}

/// Opens the command line's files in parallel. Failures are not kept, since a script's `SEARCH_DIR` may mend them.
fn open_ahead<'a>(config: &Config<'a>, files: &Files<'a>, search: &Search) -> Map<Request<'a>, Opened<'a>> {
    let requests: Set<Request> = config.inputs.list.iter().map(Request::of).collect();
    let attempts =
        par::map_range(0..requests.len(), |index| requests[index].open(config, files, search).ok());
    let mut opened = Map::default();
    for (request, attempt) in requests.into_iter().zip(attempts) {
        if let Some(file) = attempt {
            opened.insert(request, file);
        }
    }
    opened
}

fn default_script<'a>(config: &Config<'a>) -> Option<InputSpec<'a>> {
    let options = &config.inputs;
    let path = options.default_script?;
    let has_script = options.list.iter().any(|spec| matches!(spec.source, Source::Script(_)));
    if has_script {
        return None;
    }
    Some(InputSpec { source: Source::Script(path), state: options.state })
}

/// Reads a version script or a dynamic list, which may also lie in a folder that `-L` names.
pub fn read_script<'a>(
    config: &Config<'a>,
    files: &mut Files<'a>,
    name: &BStr,
    flag: &str,
) -> Result<Text<'a>> {
    let candidates = search(config).here_or_in_folders(name);
    let path = files.existing(&candidates).next().unwrap_or(name);
    files.read_text(path, flag)
}

/// The folder that a script's `SEARCH_DIR` names.
fn script_folder(config: &Config, written: &[u8]) -> BString {
    in_sysroot(config, paths::from_an_input(written).as_ref())
}

fn search(config: &Config) -> Search {
    let folders = config.inputs.search_folders.iter().map(|folder| in_sysroot(config, folder)).collect();
    Search { folders, machine: config.inputs.machine }
}

/// All that decides which file an argument means.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Request<'a> {
    source: Source<'a>,
    static_only: bool,
    is_raw: bool,
}

impl<'a> Request<'a> {
    fn of(spec: &InputSpec<'a>) -> Self {
        Self { source: spec.source, static_only: spec.state.static_only, is_raw: spec.state.raw_binary }
    }

    fn open(self, config: &Config, files: &Files<'a>, search: &Search) -> Result<Opened<'a>> {
        match self.source {
            Source::Path(path) => {
                Opened::new(files, in_sysroot(config, path).as_ref(), COMMAND_LINE.into(), self.is_raw)
            }
            Source::Library(name) => {
                let static_only = self.static_only || !config.duties().links_libraries;
                search.library(files, name, static_only, join!("-l", name).as_ref())
            }
            Source::Script(path) => {
                search.first_of(files, &search.here_or_in_folders(path), path, "-T".into())
            }
            Source::Assignment(_) => Err(Error::Usage("--defsym names no file".into())),
        }
    }
}

/// Resolves a leading `=` or `$SYSROOT`.
fn in_sysroot(config: &Config, path: &BStr) -> BString {
    let sysroot = config.common.sysroot.unwrap_or_default();
    match path.strip_prefix(b"=").or(path.strip_prefix(b"$SYSROOT")) {
        // To Windows, two separators at the start would name a server.
        Some(rest @ [b'/', ..]) => join!(paths::without_final_separators(sysroot), rest),
        Some(rest) => join!(sysroot, rest),
        None => path.into(),
    }
}

fn replaces_layout(command: &Command) -> bool {
    matches!(command, Command::Sections(sections) if sections.insert.is_none())
}

struct Loader<'b, 'a> {
    config: &'b Config<'b>,
    files: &'b mut Files<'a>,
    search: Search,
    /// The files that are open already.
    opened: Map<Request<'a>, Opened<'a>>,
    inputs: Inputs<'a>,
    /// The members of each archive so far, by their places in `inputs`.
    archives: Map<Text<'a>, Range<usize>>,
    /// The scripts that are being read, the outermost first.
    nesting: Vec<Text<'a>>,
    script_count: usize,
    /// A `-T` script has a `SECTIONS` that replaces the default layout.
    has_layout_by_flag: bool,
}

impl<'b, 'a> Loader<'b, 'a> {
    fn new(config: &'b Config<'b>, files: &'b mut Files<'a>, search: Search) -> Self {
        Self {
            config,
            files,
            search,
            opened: Map::default(),
            inputs: Inputs::default(),
            archives: Map::default(),
            nesting: Vec::new(),
            script_count: 0,
            has_layout_by_flag: false,
        }
    }

    fn add_spec(&mut self, spec: &InputSpec<'a>) -> Result<()> {
        if let Source::Assignment(assignment) = spec.source {
            self.inputs.commands.push(Command::Assign(script::parse_defsym(assignment)?));
            return Ok(());
        }
        let request = Request::of(spec);
        let mut opened = match self.opened.swap_remove(&request) {
            Some(opened) => opened,
            None => request.open(self.config, self.files, &self.search)?,
        };
        self.nesting.clear();
        let is_script = matches!(spec.source, Source::Script(_));
        let was_searched = matches!(spec.source, Source::Library(_));
        let mut state = spec.state;
        if is_script {
            state.raw_binary = false;
        }
        let known_commands = self.inputs.commands.len();
        let result = self.add(&mut opened, state, was_searched);
        if is_script {
            self.has_layout_by_flag |= self.inputs.commands[known_commands..].iter().any(replaces_layout);
        }
        self.opened.insert(request, opened);
        result
    }

    fn add(&mut self, opened: &mut Opened<'a>, state: InputState, was_searched: bool) -> Result<()> {
        for read in opened.reads.drain(..) {
            self.files.record(read);
        }
        self.inputs.warnings.extend(opened.warning.take());
        let id = InputId { path: opened.path, member: None };
        let input = Input { id, bytes: opened.bytes, state, last_group: state.group, was_searched };
        if state.raw_binary {
            self.inputs.list.push(input);
            return Ok(());
        }
        match Format::of(opened.bytes) {
            Format::Elf | Format::Bitcode => self.inputs.list.push(input),
            Format::Archive => self.add_archive(opened, input),
            Format::Other => self.add_script(opened, state)?,
        }
        Ok(())
    }

    fn add_archive(&mut self, archive: &Opened<'a>, whole: Input<'a>) {
        let list = &mut self.inputs.list;
        let lazy = !whole.state.whole_archive;
        // Members stay on offer to the end of the link, so a repeat adds nothing.
        if lazy && let Some(members) = self.archives.get(archive.path) {
            for member in &mut list[members.clone()] {
                member.last_group = whole.last_group;
            }
            return;
        }
        let start = list.len();
        for &(name, bytes) in &archive.members {
            if matches!(Format::of(bytes), Format::Elf | Format::Bitcode) {
                let id = InputId { member: Some(name), ..whole.id };
                let state = InputState { lazy, ..whole.state };
                list.push(Input { id, bytes, state, ..whole });
            }
        }
        self.archives.insert(archive.path, start..list.len());
    }

    fn add_script(&mut self, script: &Opened<'a>, mut state: InputState) -> Result<()> {
        let path = script.path;
        if input::decode(script.bytes).is_some_and(|text| text.contains(&0)) {
            return Err(Error::bad_file(path, "unknown file type: not ELF, an archive or a linker script"));
        }
        self.enter(path)?;
        for command in self.parse_script(script)? {
            match command {
                Command::Input(named) | Command::Group(named) => {
                    for input in named.iter() {
                        self.add_named(input, path, state)?;
                    }
                }
                Command::Startup(first) => {
                    let before = self.inputs.list.len();
                    self.add_named(&first, path, state)?;
                    self.inputs.list.rotate_left(before);
                    self.archives.clear();
                }
                Command::SearchDir(_) if self.config.inputs.ignore_script_search_folders => {}
                Command::SearchDir(folder) => self.search.folders.push(script_folder(self.config, folder)),
                Command::Target(format, _) if format == "binary" => state.raw_binary = true,
                Command::Target(format, _) if format == "default" => state.raw_binary = false,
                Command::Target(..) => {
                    state.raw_binary = false;
                    self.inputs.commands.push(command);
                }
                other => self.inputs.commands.push(other),
            }
        }
        self.nesting.pop();
        Ok(())
    }

    /// Also reads the files that the script names in `INCLUDE`.
    fn parse_script(&mut self, script: &Opened<'a>) -> Result<Vec<Command<'a>>> {
        let path = script.path;
        let arena = self.files.arena;
        let mut include = |name: &BStr, folders: &[Text<'a>]| {
            let mut search = self.search.clone();
            if !self.config.inputs.ignore_script_search_folders {
                search.folders.extend(folders.iter().map(|folder| script_folder(self.config, folder)));
            }
            let written = paths::from_an_input(name);
            let mut candidates = search.here_or_in_folders(written.as_ref());
            candidates.push(beside(path, &written));
            let mut included = self.search.first_of(self.files, &candidates, name, path)?;
            for read in included.reads.drain(..) {
                self.files.record(read);
            }
            self.inputs.warnings.extend(included.warning);
            Ok((included.path, arena.lend(text(included.path, included.bytes)?)))
        };
        script::parse(arena, path, arena.lend(text(path, script.bytes)?), &mut include)
    }

    /// Notes that `script` is being read, unless scripts name each other without end.
    fn enter(&mut self, script: Text<'a>) -> Result<()> {
        self.script_count += 1;
        if self.nesting.contains(&script) {
            let chain = bstr::join(" -> ", &self.nesting);
            let cause = format!("it names itself as an input: {} -> {script}", chain.as_bstr());
            return Err(Error::bad_file(script, cause));
        }
        if self.nesting.len() >= DEEPEST_NESTING {
            return Err(Error::bad_file(
                script,
                format!("scripts are nested more than {DEEPEST_NESTING} deep"),
            ));
        }
        if self.script_count > MOST_SCRIPTS {
            return Err(Error::bad_file(script, format!("more than {MOST_SCRIPTS} scripts")));
        }
        self.nesting.push(script);
        Ok(())
    }

    fn add_named(&mut self, input: &InputFile<'a>, script: Text<'a>, state: InputState) -> Result<()> {
        let written = paths::from_an_input(input.name);
        let name = in_sysroot(self.config, written.as_ref());
        // The script's path counts as written: in a sandbox, it is a link that leads out of the sysroot.
        let sysroot = self.config.common.sysroot.filter(|sysroot| self.files.is_under(script, sysroot));
        let mut opened = if input.is_library {
            self.search.library(self.files, &name, state.static_only, script)?
        } else if paths::is_absolute(&written) {
            let path = join!(paths::without_final_separators(sysroot.unwrap_or_default()), name);
            Opened::new(self.files, path.as_ref(), script, false)?
        } else {
            let mut candidates = vec![beside(script, &name)];
            candidates.extend(self.search.here_or_in_folders(name.as_ref()));
            self.search.first_of(self.files, &candidates, name.as_ref(), script)?
        };
        let was_searched = input.is_library || paths::folder(&name).is_none();
        let state = InputState { as_needed: state.as_needed || input.as_needed, ..state };
        self.add(&mut opened, state, was_searched)
    }
}
