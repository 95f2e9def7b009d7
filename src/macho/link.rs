//! The phases of a link, in order. Each reads earlier results and returns a new one.
//!
//! The name of each phase's span is its name in `--time-trace`.

use tracing::info_span;

use super::layout::{self, Layout, Placed};
use super::linked::Linked;
use super::linkedit::debug_map::DebugPaths;
use super::linkedit::fixups::{self, Fixup};
use super::linkedit::{self, LinkEdit};
use super::model::version::Version;
use super::options::Config;
use super::program::Program;
use super::select::{self, Selection};
use super::slots::{self, Slots};
use super::{atoms, diagnostics, header, listing, resolve};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::inspect::listings::log_extractions;

/// Decides every byte of the output, and writes none.
pub fn link<'j, 'a>(
    config: &'j Config<'a>,
    files: &mut Files<'a>,
    reporter: &Reporter,
) -> Result<Linked<'j>> {
    let resolution = resolve::resolve(config, files, reporter)?;
    let mut new_sections = Vec::new();
    for &(_, path) in &config.inputs.new_sections {
        new_sections.push(path.map_or(Ok(&[][..]), |path| files.read(path, "-sectcreate"))?);
    }
    let mut program = atoms::build(config, files.arena, resolution, &new_sections, reporter)?;
    log_extractions(|| listing::extractions(&program));
    let selection = select::select(&program, files, reporter)?;
    select::align_survivors(&mut program, &selection.folded);
    check_entries(&program)?;
    let (slots, layout, fixups) = info_span!("layout").in_scope(|| lay_out(&program, &selection))?;
    warn_of_missing_dylibs(config, &slots, reporter);
    diagnostics::report_forbidden(&program, &selection.live, &slots.imports)?;
    let placed = Placed { program: &program, selection: &selection, slots: &slots, layout: &layout };
    let link_edit = info_span!("tables")
        .in_scope(|| linkedit::build(&placed, &fixups, &DebugPaths::new(&program, files)?))?;
    let mut read_paths = Vec::new();
    if config.reports.dependency_info.is_some() {
        read_paths.extend(files.reads().iter().map(|read| read.path.clone()));
    }
    Ok(Linked { program, selection, slots, layout, link_edit, read_paths })
}

/// Only the addresses show whether chains can hold every pointer. If not, the older opcodes serve, as in ld64.
fn lay_out<'a>(program: &Program<'a>, selection: &Selection) -> Result<(Slots, Layout<'a>, Vec<Fixup>)> {
    let mut is_chained = program.config.wants_fixup_chains();
    loop {
        let slots = slots::assign(program, selection, is_chained);
        let mut layout = layout::arrange(program, selection, &slots)?;
        let header = header::build(
            &Placed { program, selection, slots: &slots, layout: &layout },
            &LinkEdit::default(),
        );
        layout::assign_addresses(program, selection, &slots, &mut layout, header.bytes.len() as u64)?;
        let placed = Placed { program, selection, slots: &slots, layout: &layout };
        let fixups = fixups::gather(&placed);
        let unchainable = if is_chained { linkedit::find_unchainable(&placed, &fixups) } else { None };
        let Some((address, cause)) = unchainable else { return Ok((slots, layout, fixups)) };
        if program.config.dyld.fixup_chains.is_some() {
            let section = layout
                .sections
                .iter()
                .rfind(|section| section.address <= address)
                .expect("a section holds it");
            let place = format!("{}+{:#x}", section.name, address - section.address);
            return Err(Error::Unlinkable(format!(
                "-fixup_chains: the pointer at {place} {cause}; pass -no_fixup_chains"
            )));
        }
        is_chained = false;
    }
}

fn check_entries(program: &Program) -> Result<()> {
    for name in program.config.entry().into_iter().chain(program.config.symbols.initializer) {
        let symbol = &program.symbols[program.names.find(name).expect("each root has an id")];
        if symbol.location().is_none() && !symbol.is_imported() {
            return Err(Error::Unlinkable(format!(
                "{name} is an absolute symbol, at which dyld cannot start"
            )));
        }
    }
    Ok(())
}

fn warn_of_missing_dylibs(config: &Config, slots: &Slots, reporter: &Reporter) {
    const FIRST_STRICT_SDK: Version = Version::new(15, 4);
    if slots.dylibs.list.is_empty() && config.sdk.unwrap_or(config.minimum_os) >= FIRST_STRICT_SDK {
        reporter.warn("the output loads no dylib, and dyld refuses such a file; pass -lSystem");
    }
}
