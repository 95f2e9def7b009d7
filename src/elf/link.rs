//! The phases of a link, in order. Each reads the results of those before it, and returns a new one.
//!
//! The name of each phase's span is its name in `--time-trace`.

use std::borrow::Cow;

use tracing::info_span;

use super::linked::{Layout, Linked};
use super::load::{self, DependentLibraries, Inputs};
use super::options::Config;
use super::program::Program;
use super::route::Router;
use super::scan::Cause;
use super::scripts::Scripts;
use super::select::{self, Anchors, Selection};
use super::slots::Slots;
use super::symbol::{self, Policy, SymbolId, SymbolInputs, SymbolLists};
use super::synthetic::{Notes, SyntheticSections};
use super::unwind::{EhFrames, KeptEhFrames, SFrame};
use super::{arch, diagnostics, file, internal, layout, lto, placement, relax, resolve, section};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::reporter::Reporter;
use crate::base::sys::Bytes;
use crate::base::text::BStr;
use crate::input::{Files, Input};
use crate::output::{Destination, Outputs};
use crate::passes::graph::FileId;
use crate::script::ast::Command;

/// What a link starts from, and goes on borrowing.
pub struct Job<'a> {
    pub config: Config<'a>,
    inputs: Inputs<'a>,
}

impl<'a> Job<'a> {
    pub fn new(config: Config<'a>) -> Self {
        Self { config, inputs: Inputs::default() }
    }
}

/// The results of all phases.
pub struct Link<'a> {
    program: Program<'a>,
    selection: Selection<'a>,
    synthetic_sections: SyntheticSections<'a>,
    layout: Layout<'a>,
    /// The inputs that LTO has replaced.
    pub intermediate: Vec<Input<'a>>,
    /// With an error, the layout can be shown in a map, but must not be written.
    pub error: Option<Error>,
}

impl Link<'_> {
    pub fn linked(&self) -> Linked<'_> {
        Linked {
            program: &self.program,
            selection: &self.selection,
            slots: &self.synthetic_sections.slots,
            layout: &self.layout,
        }
    }
}

/// Decides every byte of the output, and writes none.
pub fn link<'j, 'a>(
    job: &'j mut Job<'a>,
    input_files: &mut Files<'a>,
    reporter: &Reporter,
) -> Result<Link<'j>> {
    job.inputs = info_span!("load").in_scope(|| load::load(&job.config, input_files))?;
    let Job { config, inputs } = &*job;
    for warning in &inputs.warnings {
        reporter.warn(warning);
    }
    let mut lists = SymbolLists::read(config, input_files)?;
    let arena = input_files.arena;
    let resolve =
        |list: &[Input<'j>], lists: &SymbolLists<'j>| resolve(arena, config, list, &inputs.commands, lists);
    let mut libraries = DependentLibraries::new(config, inputs);
    let mut list = Cow::from(&inputs.list);
    let mut program =
        resolve_with_libraries(&mut libraries, &mut list, input_files, |list| resolve(list, &lists));
    let mut intermediate = Vec::new();
    if lto::is_wanted(config, &program) {
        // The optimiser must hear of the libraries that bitcode asks for before it drops what they use.
        while libraries.are_wanted() {
            let wishes = lto::dependent::wishes(arena, config, &list, |list| resolve(list, &lists))?;
            if !libraries.add(wishes, &mut list, input_files)? {
                break;
            }
        }
        let optimized = info_span!("lto").in_scope(|| {
            lto::compile(config, &list, &inputs.commands, &mut lists, resolve, input_files, reporter)
        })?;
        list = optimized.inputs.into();
        program =
            resolve_with_libraries(&mut libraries, &mut list, input_files, |list| resolve(list, &lists));
        intermediate = optimized.replaced;
    }
    let mut program = program?;
    lto::check_none_is_left(&program)?;
    info_span!("check").in_scope(|| diagnostics::check_resolution(&program, reporter))?;

    let mut errors = Vec::new();
    let mut selection = select(&program, input_files, reporter, &mut errors)?;
    let notes = Notes::new(&program, reporter)?;
    diagnostics::check_library_names(&program.files, &selection.libraries, input_files)?;
    let retained = read_retained_symbols(config, input_files)?;
    let Round { synthetic_sections, mut layout, .. } =
        lay_out_until_in_reach(&mut program, &mut selection, &notes, retained)?;
    if synthetic_sections.relocations.writes_text && config.reports.warn_text_relocations {
        reporter.warn("the loader must relocate a read-only section (DT_TEXTREL); compile with -fPIC");
    }
    errors.append(&mut layout.errors);
    let mut link = Link { program, selection, synthetic_sections, layout, intermediate, error: None };
    link.error = match Error::any(errors) {
        Ok(()) => diagnostics::check_layout(link.linked(), reporter).err(),
        Err(error) => Some(error),
    };
    Ok(link)
}

/// Resolves `list`, and again for as long as the linked objects add libraries to it.
fn resolve_with_libraries<'a, 'f: 'a>(
    libraries: &mut DependentLibraries<'a>,
    list: &mut Cow<[Input<'a>]>,
    input_files: &mut Files<'f>,
    resolve: impl Fn(&[Input<'a>]) -> Result<Program<'a>>,
) -> Result<Program<'a>> {
    loop {
        let program = resolve(list)?;
        if !libraries.add(program.dependent_libraries(), list, input_files)? {
            return Ok(program);
        }
    }
}

/// Decides which files are linked, what each name means, and where each section belongs.
fn resolve<'a>(
    arena: &'a Arena,
    config: &'a Config<'a>,
    inputs: &[Input<'a>],
    commands: &'a [Command<'a>],
    lists: &SymbolLists<'a>,
) -> Result<Program<'a>> {
    let mut demands = lists.libcalls.clone();
    loop {
        let program = resolve_once(arena, config, inputs, commands, lists, &demands)?;
        // Only now is it known which `PROVIDE`s take effect. What they read may extract further members.
        let known = demands.len();
        demands.extend(program.lacking_for_provide());
        if demands.len() == known {
            return Ok(program);
        }
    }
}

fn resolve_once<'a>(
    arena: &'a Arena,
    config: &'a Config<'a>,
    inputs: &[Input<'a>],
    commands: &'a [Command<'a>],
    lists: &SymbolLists<'a>,
    demands: &Set<Bytes<'a>>,
) -> Result<Program<'a>> {
    let scripts = Scripts::gather(commands)?;
    let (mut files, machine) =
        info_span!("parse").in_scope(|| file::parse_all(arena, config, inputs, scripts.machine))?;
    let arch = arch::of(machine);
    let class = arch.info().class;
    let policy = Policy::new(config, &scripts, lists, file::can_load_libraries(config.kind, &files))?;
    let is_dynamic = policy.is_dynamic;
    files[FileId::INTERNAL] =
        internal::make(arena, config, class, &scripts, demands, &lists.visibilities, is_dynamic);
    let (resolution, mut roles) = info_span!("resolve").in_scope(|| resolve::resolve(config, &files))?;
    let sections = info_span!("sections")
        .in_scope(|| section::build(arena, config, arch, &files, &resolution, &roles, scripts.has_layout))?;
    info_span!("release").in_scope(|| resolve::release_unneeded(arena, &files, &resolution, &mut roles));
    let placement = info_span!("place").in_scope(|| placement::place(config, &scripts, &files, &sections));
    let sources = SymbolInputs {
        config,
        machine: arch.info(),
        scripts: &scripts,
        files: &files,
        resolution: &resolution,
        sections: &sections,
        placement: &placement,
        policy: &policy,
    };
    let (symbols, duplicates) = info_span!("symbols").in_scope(|| symbol::build(sources))?;
    let router = Router::new(config, arch, &files, &sections, &symbols);
    Ok(Program {
        arena,
        config,
        arch,
        class,
        router,
        scripts,
        files,
        resolution,
        sections,
        placement,
        policy,
        symbols,
        duplicates,
        is_dynamic,
    })
}

/// Decides which sections, pieces and unwind records are in the output, and which come first. An error that
/// need not stop the link before it has a map goes into `errors`.
fn select<'a>(
    program: &Program<'a>,
    input_files: &mut Files,
    reporter: &Reporter,
    errors: &mut Vec<Error>,
) -> Result<Selection<'a>> {
    let frames = info_span!("frames").in_scope(|| EhFrames::parse(program))?;
    // Garbage collection and relocation scanning share one walk.
    let (live, needs) = info_span!("gc").in_scope(|| select::mark(program, &frames));
    diagnostics::warn_of_uses(program, &live, &needs, reporter);
    if let Err(error) = diagnostics::check_references(program, &needs, reporter) {
        let are_all_undefined = needs.results.bad_relocations.iter().all(|bad| bad.cause == Cause::Undefined);
        if program.config.common.reports.map.is_none() || !are_all_undefined {
            return Err(error);
        }
        errors.push(error);
    }
    let merged = info_span!("merge").in_scope(|| select::merge(program, &live, &needs.pieces))?;
    let anchors = info_span!("anchors").in_scope(|| Anchors::find(program, &live));
    let folding =
        info_span!("icf").in_scope(|| select::fold(program, &frames, &live, &anchors, &merged, reporter))?;
    let present = select::present(program.config, &program.files, &program.sections, &live, &folding);
    let order =
        info_span!("order").in_scope(|| select::order(program, &folding, &present, input_files, reporter))?;
    let kept_frames = info_span!("unwind").in_scope(|| KeptEhFrames::choose(program, &frames, &present));
    let sframe = SFrame::merge(program, &present, reporter)?;
    let libraries = select::needed_libraries(program, &needs);
    Ok(Selection {
        frames,
        live,
        needs,
        merged,
        anchors,
        folding,
        present,
        order,
        kept_frames,
        sframe,
        libraries,
    })
}

/// The text of `--retain-symbols-file`.
fn read_retained_symbols<'a>(config: &Config, input_files: &mut Files<'a>) -> Result<Option<&'a BStr>> {
    let Some(path) = config.output.retained_symbols_file else { return Ok(None) };
    Ok(Some(input_files.read_text(path, "--retain-symbols-file")?))
}

/// What one round of layout decides.
struct Round<'a> {
    synthetic_sections: SyntheticSections<'a>,
    layout: Layout<'a>,
    /// The symbols that are too far away for a relaxed instruction. They need GOT slots, and so another round.
    far_symbols: Vec<SymbolId>,
}

/// Lays the output out, and again for as long as a relaxed instruction cannot reach its symbol.
fn lay_out_until_in_reach<'a>(
    program: &mut Program<'a>,
    selection: &mut Selection<'a>,
    notes: &Notes,
    retained: Option<&BStr>,
) -> Result<Round<'a>> {
    loop {
        let round = lay_out(program, selection, notes, retained)?;
        if round.far_symbols.is_empty() {
            return Ok(round);
        }
        program.router.keep_in_got(&round.far_symbols);
        selection.needs.add_got_slots(&round.far_symbols);
    }
}

/// Plans the synthetic sections, and gives everything an address.
fn lay_out<'a>(
    program: &Program<'a>,
    selection: &Selection<'a>,
    notes: &Notes,
    retained: Option<&BStr>,
) -> Result<Round<'a>> {
    let slots = info_span!("slots").in_scope(|| Slots::assign(program, selection, notes.protection))?;
    let synthetic_sections = info_span!("tables")
        .in_scope(|| SyntheticSections::plan(program, selection, slots, notes.clone(), retained))?;
    let layout =
        info_span!("layout").in_scope(|| layout::lay_out(program, selection, &synthetic_sections))?;
    let linked = Linked { program, selection, slots: &synthetic_sections.slots, layout: &layout };
    let far_symbols = relax::out_of_reach(linked);
    Ok(Round { synthetic_sections, layout, far_symbols })
}

/// Makes the bytes that [`link`] has decided.
pub fn write(link: &Link, destination: Destination) -> Result<Outputs> {
    info_span!("write").in_scope(|| super::write::write(link.linked(), &link.synthetic_sections, destination))
}
