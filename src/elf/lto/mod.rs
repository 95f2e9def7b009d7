//! Link-time optimisation, through a compiler or its plugin.
//!
//! A link comes here only once resolution has stumbled on intermediate code. It is resolved again with
//! a placeholder for each such file, the optimiser hears the result and compiles, and the link starts
//! over with its objects in place of those files.

mod amendments;
pub mod dependent;
mod inlining;
mod placeholder;
mod redefined;
mod resolution;
mod session;
mod verdicts;

use super::diagnostics;
use super::options::{Config, Source};
use super::program::Program;
use super::scripts::Scripts;
use super::symbol::SymbolLists;
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::base::sys::Bytes;
use crate::base::sys::paths::as_path;
use crate::base::text::{BStr, BString, Text};
use crate::cli::common::LtoOptions;
use crate::input::{Files, Input, InputId};
use crate::lto::{Compiled, Compiler, Family, Optimizer, Plugin, Setup, bitcode, complete_llvm_options};
use crate::script::ast::Command;
use redefined::Redefined;
use session::Session;

/// GCC defines it in each object that has nothing but intermediate code.
const ONLY_INTERMEDIATE: &[u8] = b"__gnu_lto_slim";

/// Judges by a first resolution, so that a link without intermediate code need not look for any.
pub fn is_wanted(config: &Config, first_try: &Result<Program>) -> bool {
    if config.common.lto.optimizer().is_none() {
        return false;
    }
    match first_try {
        Ok(Program { resolution, .. }) => {
            let offloads = resolution.has_offload_code && config.duties().obeys_directives;
            resolution.has_gcc_lto_code || offloads || resolution.names.find(ONLY_INTERMEDIATE).is_some()
        }
        Err(error) => matches!(error, Error::NeedsPlugin { .. }),
    }
}

/// `-r` may hand GCC's intermediate code on. Bitcode has been refused by now.
pub fn check_none_is_left(program: &Program) -> Result<()> {
    let Some(marker) = program.find(ONLY_INTERMEDIATE) else { return Ok(()) };
    let file = &program.files[program.file_of(marker)];
    if !program.config.duties().keeps_intermediate_code {
        return Err(file.needs_plugin("GCC", "gcc"));
    }
    match program.resolution.mixed_with {
        Some(plain) => Err(file.error(format_args!(
            "-r cannot join GCC's LTO code to the machine code of {}, which a later link would lose: \
             link through gcc -r -flinker-output=nolto-rel, or compile with -ffat-lto-objects",
            program.files[plain].input.id
        ))),
        None => Ok(()),
    }
}

pub struct Optimized<'a> {
    /// The link's inputs, with all their intermediate code compiled.
    pub inputs: Vec<Input<'a>>,
    /// The files of intermediate code that were linked.
    pub replaced: Vec<Input<'a>>,
}

pub fn compile<'a, 'f: 'a>(
    config: &'a Config<'a>,
    inputs: &[Input<'a>],
    commands: &'a [Command<'a>],
    lists: &mut SymbolLists<'a>,
    resolve: impl Fn(&[Input<'a>], &SymbolLists<'a>) -> Result<Program<'a>>,
    input_files: &mut Files<'f>,
    reporter: &Reporter,
) -> Result<Optimized<'a>> {
    let arena = input_files.arena;
    let lto = &config.common.lto;
    let named_path = lto.optimizer().unwrap_or_default();
    let flag = if lto.compiler.is_some() { "--lto-compiler" } else { "-plugin" };
    let own_bytes = input_files.read(named_path, flag)?;
    let path = match input_files.reads().last() {
        Some(read) => arena.text(read.path.clone()),
        None => named_path,
    };
    let (family, mut options) = identify(lto, path, inputs)?;
    options.extend(lto.plugin_options.iter().map(|&option| option.into()));
    if family == Family::Llvm {
        options.extend(lto.llvm_options.iter().cloned());
        complete_llvm_options(&mut options, own_bytes, input_files)?;
    }
    let options = Vec::from_iter(options.iter().map(BStr::new));
    let redefined = Redefined::new(&Scripts::gather(commands)?);
    let redefined_names = redefined.names();
    let setup = setup(config, path, family, &options, &redefined_names);
    let optimizer: Box<dyn Optimizer<'a>> = match lto.compiler {
        Some(_) => Box::new(Compiler::start(&setup, &lto.compiler_flags)?),
        None => Box::new(Plugin::load(&setup, reporter)?),
    };
    let mut session = Session::start(arena, config, inputs, input_files, &*optimizer)?;
    // A library call that the code generator may make extracts members, and a file that the plugin declines has other
    // symbols than its placeholder. Either calls for another resolution.
    let program = loop {
        let program = resolve(&session.list, lists)?;
        session.note_linked(&program);
        let known = lists.libcalls.len();
        lists.libcalls.extend(session.missing_libcalls(&program));
        if lists.libcalls.len() == known && session.offer_linked()? {
            break program;
        }
    };
    lists.libcalls.clear();
    if !config.symbols.allow_duplicates {
        diagnostics::check_duplicates(&program)?;
    }
    let claims = Vec::from_iter(session.claims());
    let amendments = verdicts::deliver(&program, &*optimizer, &claims, &redefined, lists, reporter);
    let mut objects = Vec::new();
    if session.has_work() {
        objects = read_objects(arena, config, optimizer.compile()?)?;
    }
    amendments::apply(arena, &amendments, &mut objects);
    Ok(Optimized {
        inputs: session.replace(&program.files, &program.resolution, objects),
        replaced: session.replaced(),
    })
}

/// Whose optimiser lies at `path`, and the options that it always gets.
fn identify(lto: &LtoOptions, path: &BStr, inputs: &[Input]) -> Result<(Family, Vec<BString>)> {
    if lto.compiler.is_some() {
        let triple = inputs.iter().find_map(|input| bitcode::triple(input.bytes));
        Compiler::probe(path, triple, &lto.compiler_flags)
    } else if lto.has_gcc_plugin() {
        Ok((Family::Gcc, Vec::new()))
    } else {
        // As in lld, so that safe ICF knows which addresses matter.
        Ok((Family::Llvm, vec!["-addrsig".into()]))
    }
}

fn setup<'a>(
    config: &'a Config,
    path: &'a BStr,
    family: Family,
    options: &'a [Text],
    redefined: &'a [Text],
) -> Setup<'a> {
    Setup {
        path,
        family,
        options,
        output_path: config.output_path(),
        output_kind: config.kind,
        wrapped: &config.symbols.wrapped,
        redefined,
        style: config.common.reports.style,
    }
}

/// The objects are temporary files with random names. So they are not recorded, and go by numbers.
fn read_objects<'a>(arena: &'a Arena, config: &Config<'a>, compiled: Compiled) -> Result<Vec<Input<'a>>> {
    // GCC names its runtime libraries again. There is no need: archives stay on offer to the end.
    let sources: par::Set<Source> = config.inputs.list.iter().map(|spec| spec.source).collect();
    for name in compiled.libraries.into_iter().map(|text| arena.text(text)) {
        if !sources.contains(&Source::Library(name)) && config.duties().links_libraries {
            return Err(Error::Usage(format!("the plugin asks for -l{name}: add it to the command line")));
        }
    }
    let mut objects = Vec::new();
    for path in compiled.files {
        let path = arena.text(path);
        if sources.contains(&Source::Path(path)) {
            continue;
        }
        let bytes: Bytes =
            arena.read(as_path(path)).map_err(Error::io("read", "an object that the plugin made"))?;
        let id = InputId { path: arena.text(format!("<lto.{}>", objects.len())), member: None };
        objects.push(Input { id, bytes, ..Input::default() });
    }
    Ok(objects)
}
