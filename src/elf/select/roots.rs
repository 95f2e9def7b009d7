//! What is kept although nothing may refer to it.

use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::elf::internal;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::Placement;
use crate::elf::program::Program;
use crate::elf::section::{Sections, is_c_identifier};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::SectionId;

pub fn sections(program: &Program) -> Vec<SectionId> {
    let Program { sections, placement, .. } = program;
    let mut roots: Vec<SectionId> = if program.config.common.passes.collects_garbage() {
        let by_files = sections.by_file.iter().flat_map(|file_sections| &file_sections.roots);
        by_files
            .chain(&placement.kept)
            .copied()
            .chain(SyntheticSection::ALL.map(SyntheticSection::section))
            .collect()
    } else {
        // A link-order section comes with its parent, which a script may have discarded.
        let mut all: Vec<SectionId> = sections.all.indices().collect();
        for &(parent, dependent) in &sections.dependents {
            all[dependent.index()] = parent;
        }
        all
    };
    roots.retain(|&root| !placement.is_discarded(root));
    roots
}

pub fn symbols(program: &Program) -> Vec<SymbolId> {
    let Program { config, scripts, symbols, .. } = program;
    let mut names: Vec<_> = internal::demanded(config, scripts).collect();
    names.extend([config.symbols.init_function(), config.symbols.fini_function()]);
    for assignment in scripts.assignments().filter(|assignment| symbols.provided.contains(assignment.symbol))
    {
        assignment.value.each_symbol(&mut |name| names.push(name));
    }
    let by_globs = program.objects().flat_map(|file| {
        let demanded = program.resolution.names.by_file[file].demanded.iter();
        demanded.map(move |&index| symbols.of(file)[index as usize].definition)
    });
    let exports = symbols.exports.iter().map(|&(id, _)| id);
    let entry = internal::entry(config, scripts).and_then(|name| program.find(name));
    let entry = entry.filter(|&id| symbols[id].section().is_some());
    let named = names.into_iter().filter_map(|name| program.find(name)).chain(entry);
    // To ask for a name that the output does not define is not to import it.
    let named = named.filter(|&id| !symbols[id].has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED));
    named.chain(by_globs).chain(exports).chain(visible_symbols(program)).collect()
}

/// `--gc-keep-exported`: the definitions that a shared library of these objects would export.
fn visible_symbols(program: &Program) -> impl Iterator<Item = SymbolId> {
    let objects = program.objects().take_while(|_| program.config.passes.keep_exported);
    let globals =
        objects.flat_map(|file| program.symbols.spans.ids(file).skip(program.files[file].first_global));
    globals
        .filter(|&id| {
            !program.symbols[id]
                .has_any(SymbolFlags::NO_SECTION | SymbolFlags::HIDDEN | SymbolFlags::LOCALIZED)
        })
        .map(|id| program.symbols[id].definition)
}

/// The sections named X, for each `__start_X` and `__stop_X` that keeps them.
pub fn encapsulated(program: &Program) -> Map<SymbolId, Vec<SectionId>> {
    // Before 2.34, glibc does not mark its own such sections as retained.
    let keeps = |name: &Bytes| !program.config.passes.start_stop_gc || name.starts_with(b"__libc_");
    let mut bounds: Map<Bytes, Vec<SymbolId>> = Map::default();
    for id in program.symbols.computed.iter().map(|computed| computed.symbol) {
        let name = program.symbols.name(&program.files, id);
        if let Some(section) = name.strip_prefix(b"__start_").or(name.strip_prefix(b"__stop_")).filter(keeps)
        {
            bounds.entry(section).or_default().push(id);
        }
    }
    let mut kept: Map<SymbolId, Vec<SectionId>> = Map::default();
    if !bounds.is_empty() && program.config.common.passes.collects_garbage() {
        let named = program.sections.by_file.iter().flat_map(|file_sections| &file_sections.named);
        for &(section, name) in named.filter(|&&(section, name)| {
            is_c_identifier(name) && may_keep(&program.sections, &program.placement, section)
        }) {
            for &bound in bounds.get(name).into_iter().flatten() {
                kept.entry(bound).or_default().push(section);
            }
        }
    }
    kept
}

/// A link-order section follows its parent, and only its parent.
fn may_keep(sections: &Sections, placement: &Placement, section: SectionId) -> bool {
    !placement.is_discarded(section)
        && !sections[section].has_all(crate::elf::section::SectionFlags::LINK_ORDER)
}
