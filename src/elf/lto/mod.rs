//! Link-time optimisation, through a compiler's plugin.
//!
//! A link comes here only once resolution has stumbled on intermediate code. It is resolved again with
//! a stand-in for each such file, the plugin hears the result and compiles, and the link starts over
//! with the plugin's objects in place of those files.

mod gcc;
mod stand_in;
mod verdict;

use std::collections::BTreeMap;

use self::verdict::Judge;
use super::file::FileId;
use super::{Program, arch, machine_of, report};
use crate::config::{Config, Machine, Source};
use crate::diag::{Error, Reporter, Result};
use crate::input::{Files, Format, Input, Inputs, Origin};
use crate::par;
use crate::sys::plugin::{Claim, Compiled, OutputKind, Plugin, Setup};
use crate::sys::{self, Bytes};
use crate::text::{self, BStr, BString, as_path};

/// GCC defines it in each object that has nothing but intermediate code.
const ONLY_INTERMEDIATE: &[u8] = b"__gnu_lto_slim";

/// Judges by a first resolution, so that a link without intermediate code need not look for any.
pub fn is_wanted(config: &Config, first_try: &Result<Program>) -> bool {
    config.inputs.plugin.is_some()
        && match first_try {
            Ok(Program { resolution, .. }) => {
                resolution.has_gcc_lto_code || resolution.names.find(ONLY_INTERMEDIATE).is_some()
            }
            Err(error) => matches!(error, Error::NeedsPlugin { .. }),
        }
}

/// `-r` may hand GCC's intermediate code on. Bitcode has been refused by now.
pub fn check_none_is_left(program: &Program) -> Result<()> {
    match program.find(ONLY_INTERMEDIATE).filter(|_| !program.config.output.relocatable) {
        Some(marker) => Err(program.files[program.file_of(marker)].needs_plugin("GCC", "gcc")),
        None => Ok(()),
    }
}

/// What has become of an input.
enum Code {
    Machine,
    /// It has a stand-in, but the plugin sees it only if it is linked.
    Waiting,
    Claimed(Claim),
}

/// Gives the inputs with all their intermediate code compiled.
pub fn compile(
    config: &'static Config,
    inputs: &'static Inputs,
    door: &mut Files,
    reporter: &Reporter,
) -> Result<Vec<Input>> {
    let path = config.inputs.plugin.unwrap_or_default();
    door.read(path, "-plugin")?;
    let path = door.reads().last().map_or(path.into(), |read| read.path.clone());
    let plugin = Plugin::load(&setup(config, path.as_ref()), reporter)?;
    let mut session = Session::start(config, &inputs.list, door, &plugin)?;
    let (program, linked) = loop {
        let program = Program::resolve(config, &session.list, &inputs.commands, door)?;
        let linked = linked_files(&program, &session.list);
        if session.offer_waiting(&linked)? {
            break (program, linked);
        }
    };
    if !config.symbols.allow_duplicates {
        report::check_duplicates(&program)?;
    }
    let claims = || {
        let pairs = session.codes.iter().zip(&linked);
        pairs
            .filter_map(|(code, &id)| if let Code::Claimed(claim) = code { Some((id?, claim)) } else { None })
    };
    let judge = Judge::new(&program, claims().map(|(id, _)| id));
    for (id, claim) in claims() {
        plugin.admit(claim, claim.symbols.iter().map(|symbol| judge.verdict(id, symbol)).collect());
    }
    // LLVM's plugin has an index to write even for files that are not linked.
    let has_claims = session.codes.iter().any(|code| matches!(code, Code::Claimed(_)));
    let objects = if has_claims { read_objects(config, plugin.compile()?)? } else { Vec::new() };
    Ok(session.replace(&linked, objects))
}

fn setup<'a>(config: &'a Config, path: &'a BStr) -> Setup<'a> {
    let output = &config.output;
    Setup {
        path,
        options: &config.inputs.plugin_options,
        output_path: config.output_path(),
        output_kind: match () {
            () if output.relocatable => OutputKind::Relocatable,
            () if output.shared => OutputKind::Shared,
            () if output.pie => OutputKind::PositionIndependent,
            () => OutputKind::Executable,
        },
        wrapped: &config.symbols.wrapped,
        style: config.reports.style,
    }
}

struct Session<'a> {
    plugin: &'a Plugin<'a>,
    originals: &'a [Input],
    /// The same, with stand-ins.
    list: Vec<Input>,
    codes: Vec<Code>,
    /// The paths of the files that were read, by the addresses of their bytes.
    paths: BTreeMap<usize, BString>,
    machine: u16,
}

impl<'a> Session<'a> {
    fn start(config: &Config, originals: &'a [Input], door: &Files, plugin: &'a Plugin) -> Result<Self> {
        let machine =
            config.inputs.machine.or_else(|| originals.iter().find_map(|input| machine_of(input.bytes)));
        let reads = door.reads().iter().filter(|read| !read.bytes.is_empty());
        let mut session = Self {
            plugin,
            originals,
            list: originals.to_vec(),
            codes: originals.iter().map(|_| Code::Machine).collect(),
            paths: reads.map(|read| (read.bytes.as_ptr().addr(), read.path.clone())).collect(),
            machine: arch::of(machine.unwrap_or(Machine::X86_64)).facts().machine,
        };
        let from_gcc = par::map(originals, |input| {
            gcc::symbols(input.bytes)
                .filter(|_| !input.state.raw_binary && machine_of(input.bytes) == machine)
        });
        for (place, (input, symbols)) in originals.iter().zip(from_gcc).enumerate() {
            if let Some(symbols) = symbols {
                session.list[place].bytes = stand_in::make(session.machine, place, &symbols);
                session.codes[place] = Code::Waiting;
            } else if Format::of(input.bytes) == Format::Bitcode
                && !input.state.raw_binary
                && let Some(claim) = session.offer(place)?
            {
                session.list[place].bytes = stand_in::make(session.machine, place, &claim.symbols);
                session.codes[place] = Code::Claimed(claim);
            }
        }
        Ok(session)
    }

    fn offer(&self, place: usize) -> Result<Option<Claim>> {
        let Input { origin, bytes, .. } = self.originals[place];
        let address = bytes.as_ptr().addr();
        let (start, path) = self.paths.range(..=address).next_back().expect("each input lies in a file");
        self.plugin.offer(origin.to_string(), path.as_ref(), (address - start) as u64, bytes)
    }

    /// Gives whether the plugin took all that are linked. The others count as machine code from now on.
    fn offer_waiting(&mut self, linked: &[Option<FileId>]) -> Result<bool> {
        let mut took_all = true;
        for place in (0..linked.len()).filter(|&place| linked[place].is_some()) {
            if let Code::Waiting = self.codes[place] {
                self.codes[place] = self.offer(place)?.map_or(Code::Machine, Code::Claimed);
                if let Code::Machine = self.codes[place] {
                    (self.list[place].bytes, took_all) = (self.originals[place].bytes, false);
                }
            }
        }
        Ok(took_all)
    }

    /// `objects` go where the first of their sources was, so that their weak symbols still win.
    fn replace(&self, linked: &[Option<FileId>], mut objects: Vec<Input>) -> Vec<Input> {
        let mut list = Vec::new();
        for ((&(mut input), code), id) in self.list.iter().zip(&self.codes).zip(linked) {
            match code {
                Code::Machine => {
                    // A member stays in the link even if the code that wanted it is optimised away.
                    input.state.lazy &= id.is_none();
                    list.push(input);
                }
                _ if id.is_some() => list.append(&mut objects),
                _ => {}
            }
        }
        list
    }
}

/// For each input, its id if it is linked. The files are the inputs, less repeated libraries.
fn linked_files(program: &Program, list: &[Input]) -> Vec<Option<FileId>> {
    let mut files = program.files.entries().skip(1).peekable();
    let id_of = |input: &Input| {
        let (id, _) = files.next_if(|(_, file)| std::ptr::eq(file.input.bytes, input.bytes))?;
        program.resolution.loaded.contains(id).then_some(id)
    };
    list.iter().map(id_of).collect()
}

/// The objects are temporary files with random names. So they are not recorded, and go by numbers.
fn read_objects(config: &Config, compiled: Compiled) -> Result<Vec<Input>> {
    // GCC names its runtime libraries again. There is no need: archives stay on offer to the end.
    let sources: par::Set<Source> = config.inputs.list.iter().map(|spec| spec.source).collect();
    for name in compiled.libraries.into_iter().map(text::leak) {
        if !sources.contains(&Source::Library(name)) && !config.output.relocatable {
            return Err(Error::Usage(format!("the plugin asks for -l{name}: add it to the command line")));
        }
    }
    let paths = compiled.files.into_iter().map(text::leak);
    let read = |(nth, path): (usize, &BStr)| {
        let bytes: Bytes =
            sys::read(as_path(path)).map_err(Error::io("read", "an object that the plugin made"))?;
        let origin = Origin { path: text::leak(format!("<lto.{nth}>")), member: None };
        Ok(Input { origin, bytes, ..Input::default() })
    };
    paths.filter(|path| !sources.contains(&Source::Path(path))).enumerate().map(read).collect()
}
