//! What is kept although nothing may refer to it.

use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::elf::internal;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::Placement;
use crate::elf::program::Program;
use crate::elf::section::{SectionFlags, Sections, is_c_identifier};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::SectionId;

pub fn sections(program: &Program) -> Vec<SectionId> {
    let Program { sections, placement, .. } = program;
    let mut roots = Vec::new();
    if program.config.common.passes.collects_garbage() {
        for file_sections in &sections.by_file {
            roots.extend(&file_sections.roots);
        }
        roots.extend(&placement.kept);
        roots.extend(SyntheticSection::ALL.map(SyntheticSection::section));
    } else {
        roots.extend(sections.all.indices());
        // A link-order section comes with its parent, which a script may have discarded.
        for &(parent, dependent) in &sections.dependents {
            roots[dependent.index()] = parent;
        }
    }
    roots.retain(|&root| !placement.is_discarded(root));
    roots
}

pub fn symbols(program: &Program) -> Vec<SymbolId> {
    let Program { config, scripts, symbols, .. } = program;
    let mut names: Vec<_> = internal::demanded(config, scripts).collect();
    names.extend([config.symbols.init_function(), config.symbols.fini_function()]);
    for assignment in scripts.assignments() {
        if symbols.provided.contains(assignment.symbol) {
            assignment.value.each_symbol(&mut |name| names.push(name));
        }
    }
    let mut roots: Vec<SymbolId> = names.into_iter().filter_map(|name| program.find(name)).collect();
    // To ask for a name that the output does not define is not to import it.
    roots.retain(|&id| !symbols[id].has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED));
    if let Some(name) = internal::entry(config, scripts)
        && let Some(entry) = program.find(name)
        && symbols[entry].section().is_some()
    {
        roots.push(entry);
    }
    for file in program.objects() {
        for &index in &program.resolution.names.by_file[file].demanded {
            roots.push(symbols.of(file)[index as usize].definition);
        }
    }
    roots.extend(symbols.exports.iter().map(|&(id, _)| id));
    if config.passes.keep_exported {
        add_visible_symbols(program, &mut roots);
    }
    roots
}

/// `--gc-keep-exported`: the definitions that a shared library of these objects would export.
fn add_visible_symbols(program: &Program, roots: &mut Vec<SymbolId>) {
    for file in program.objects() {
        for symbol in program.symbols.of(file).iter().skip(program.files[file].first_global) {
            if !symbol.has_any(SymbolFlags::NO_SECTION | SymbolFlags::HIDDEN | SymbolFlags::LOCALIZED) {
                roots.push(symbol.definition);
            }
        }
    }
}

/// The sections named X, for each `__start_X` and `__stop_X` that keeps them.
pub fn kept_by_start_stop(program: &Program) -> Map<SymbolId, Vec<SectionId>> {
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
    if bounds.is_empty() || !program.config.common.passes.collects_garbage() {
        return kept;
    }
    for &(section, name) in program.sections.by_file.iter().flat_map(|file_sections| &file_sections.named) {
        if is_c_identifier(name)
            && may_keep(&program.sections, &program.placement, section)
            && let Some(symbols) = bounds.get(name)
        {
            for &bound in symbols {
                kept.entry(bound).or_default().push(section);
            }
        }
    }
    kept
}

/// A link-order section follows its parent, and only its parent.
fn may_keep(sections: &Sections, placement: &Placement, section: SectionId) -> bool {
    !placement.is_discarded(section) && !sections[section].has_all(SectionFlags::LINK_ORDER)
}
