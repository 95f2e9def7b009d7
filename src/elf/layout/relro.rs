//! Which output sections are RELRO: only the loader writes to them, so it can make them read-only afterwards.

use index_vec::IndexVec;
use object::elf;

use crate::elf::linked::OutputSection;
use crate::elf::model::format::SectionFields;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Config, Paging};
use crate::elf::placement::{Output, OutputId, Placement, Step};
use crate::elf::section::Class;
use crate::script::ast::{Binary, Expr};

const RELRO_NAMES: [&str; 12] = [
    ".got",
    ".dynamic",
    ".data.rel.ro",
    ".bss.rel.ro",
    ".relro_padding",
    ".eh_frame",
    ".jcr",
    ".ctors",
    ".dtors",
    ".init_array",
    ".fini_array",
    ".preinit_array",
];

/// As in GNU ld, what a script lists between `DATA_SEGMENT_ALIGN` and `DATA_SEGMENT_RELRO_END` is RELRO by any name.
pub(super) fn extend_by_script(
    config: &Config,
    placement: &Placement,
    outputs: &mut IndexVec<OutputId, OutputSection>,
) {
    let steps = &placement.steps;
    let find = |wanted: Binary| {
        steps.iter().position(|step| {
            let Step::Assign(assignment) = step else { return false };
            matches!(assignment.value, Expr::Binary(operator, ..) if operator == wanted)
        })
    };
    let Some(start) = find(Binary::DataSegmentAlign) else { return };
    let Some(end) = find(Binary::DataSegmentRelroEnd) else { return };
    for step in steps.get(start..end).unwrap_or_default() {
        if let Step::Output(id) = *step {
            outputs[id].is_relro = may_be_relro(config, placement, &placement.outputs[id], &outputs[id]);
        }
    }
}

/// `.relro_padding` is left out unless there is something to protect.
pub(super) fn drop_idle_padding(placement: &Placement, outputs: &mut IndexVec<OutputId, OutputSection>) {
    let section = SyntheticSection::RelroPadding.section();
    if placement.is_discarded(section) {
        return;
    }
    let padding = placement.output_of(section);
    let is_protected = |output: &OutputSection| output.is_relro && !output.is_empty && !output.is_tbss();
    if !outputs.iter_enumerated().any(|(id, output)| id != padding && is_protected(output)) {
        let header = SectionFields { alignment: 1, ..SectionFields::default() };
        outputs[padding] = OutputSection { header, ..OutputSection::default() };
    }
}

pub(super) fn is_relro(
    config: &Config,
    placement: &Placement,
    output: &Output,
    section: &OutputSection,
) -> bool {
    let is_constant = section.has(elf::SHF_TLS)
        || matches!(section.header.kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY)
        || RELRO_NAMES.iter().any(|name| name.as_bytes() == output.name)
        || (output.script.is_none() && matches!(Class::of(output.name), Class::DataRelRo | Class::BssRelRo))
        || (output.name == b".got.plt" && config.dynamic.bind_now);
    is_constant && section.has_members && may_be_relro(config, placement, output, section)
}

pub(super) fn may_be_relro(
    config: &Config,
    placement: &Placement,
    output: &Output,
    section: &OutputSection,
) -> bool {
    // A script may put the PLT's slots into `.got`, and they are written for as long as the program runs.
    let slots = SyntheticSection::GotPlt.section();
    let binds_lazily = !config.dynamic.bind_now
        && output.descriptions().any(|description| description == placement.description_of[slots]);
    let is_on = !config.layout.no_relro && config.layout.paging == Paging::Demand;
    // An overlay's pages hold other sections too.
    let is_in_overlay = output.script.is_some_and(|script| script.in_overlay);
    is_on && !binds_lazily && !is_in_overlay && section.is_allocated() && section.has(elf::SHF_WRITE)
}
