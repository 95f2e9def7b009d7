//! Shows the sections to the garbage collector. Without `/opt:ref`, nearly all of them are roots.

use crate::base::par::SharedBits;
use crate::base::sys;
use crate::coff::program::{Program, reserved};
use crate::coff::section::{Class, Retention};
use crate::coff::symbol::{Definition, ImportId, SymbolId};
use crate::coff::unwind::RuntimeFunctions;
use crate::passes::gc;
use crate::passes::graph::{Reach, SectionId, SectionSet};
use crate::passes::icf::Survivors;

pub struct Marks {
    pub sections: SectionSet,
    /// Two bits for each import: its slot, and its thunk.
    imports: SharedBits,
    /// The sections that use an automatic import, by rising id.
    pub with_auto_imports: Vec<SectionId>,
    pub uses_undefined: bool,
}

fn slot_bit(id: ImportId) -> usize {
    2 * id.index()
}

fn thunk_bit(id: ImportId) -> usize {
    2 * id.index() + 1
}

impl Marks {
    pub fn uses_import(&self, id: ImportId) -> bool {
        self.imports.contains(slot_bit(id))
    }

    pub fn uses_thunk(&self, id: ImportId) -> bool {
        self.imports.contains(thunk_bit(id))
    }
}

pub struct Graph<'p, 'a> {
    program: &'p Program<'a>,
    functions: &'p RuntimeFunctions,
    survivors: &'p Survivors,
    imports: SharedBits,
}

#[derive(Default)]
pub struct Findings {
    with_auto_imports: Vec<SectionId>,
    uses_undefined: bool,
}

pub fn mark(program: &Program, functions: &RuntimeFunctions, survivors: &Survivors) -> Marks {
    let graph = Graph::new(program, functions, survivors);
    let mut roots = Vec::from_iter(root_sections(program).map(|section| survivors.of(section)));
    for (id, _) in root_symbols(program) {
        graph.keep(program.definitions[id], &mut |section| roots.push(section));
    }
    for (id, _) in program.imports.iter_enumerated().filter(|(_, import)| import.is_root) {
        graph.keep(Definition::ImportAddress(id), &mut |_| {});
    }
    let (sections, findings) = gc::mark(&graph, roots);
    let mut with_auto_imports =
        Vec::from_iter(findings.iter().flat_map(|found| found.with_auto_imports.iter().copied()));
    with_auto_imports.sort_unstable();
    with_auto_imports.dedup();
    let uses_undefined = findings.iter().any(|found| found.uses_undefined);
    Marks { sections, imports: graph.imports, with_auto_imports, uses_undefined }
}

pub fn root_sections(program: &Program) -> impl Iterator<Item = SectionId> {
    let collects = program.config.common.passes.collects_garbage();
    let is_root =
        move |retention| retention == Retention::Always || (retention == Retention::Collectable && !collects);
    program
        .sections
        .iter_enumerated()
        .filter(move |(_, section)| is_root(section.retention))
        .map(|(id, _)| id)
}

/// The symbols that are kept whatever refers to them, each with the reason.
pub fn root_symbols(program: &Program) -> Vec<(SymbolId, &'static str)> {
    let mut roots = Vec::new();
    if let Some(entry) = program.entry {
        roots.push((entry, "entry point"));
    }
    for export in &program.exports {
        if let Some(symbol) = export.symbol {
            roots.push((symbol, "exported"));
        }
    }
    for &symbol in &program.included {
        roots.push((symbol, "named by a flag or a directive"));
    }
    let mut for_the_loader = vec![reserved::LOAD_CONFIG, reserved::TLS_DIRECTORY];
    if !program.config.image.delay_loaded.is_empty() {
        for_the_loader.push(reserved::DELAY_LOAD_HELPER);
    }
    for name in for_the_loader {
        if let Some(symbol) = program.find_defined(name) {
            roots.push((symbol, "the image's headers or imports use it"));
        }
    }
    roots
}

impl<'p, 'a> Graph<'p, 'a> {
    pub fn new(program: &'p Program<'a>, functions: &'p RuntimeFunctions, survivors: &'p Survivors) -> Self {
        Self { program, functions, survivors, imports: SharedBits::new(2 * program.imports.len()) }
    }

    #[inline]
    pub fn keep(&self, definition: Definition, sink: &mut impl FnMut(SectionId)) {
        match self.program.slot_or_itself(definition) {
            Definition::Section(location) => sink(self.survivors.of(location.section)),
            Definition::ImportAddress(id) => {
                self.imports.insert(slot_bit(id));
            }
            Definition::ImportThunk(id) => {
                self.imports.insert(slot_bit(id));
                self.imports.insert(thunk_bit(id));
            }
            _ => {}
        }
    }
}

impl Reach for Graph<'_, '_> {
    type Findings = Findings;

    fn section_count(&self) -> usize {
        self.program.sections.len()
    }

    fn visit(&self, id: SectionId, findings: &mut Findings, sink: &mut impl FnMut(SectionId)) {
        let section = &self.program.sections[id];
        for child in self.program.children_of(id) {
            sink(self.survivors.of(child));
        }
        if section.class == Class::Dwarf {
            return;
        }
        for relocation in section.relocations {
            let target = self.program.target_of(section, relocation);
            match target {
                Definition::AutoImport(_) => findings.with_auto_imports.push(id),
                Definition::Undefined(_) => findings.uses_undefined = true,
                _ => {}
            }
            self.keep(target, sink);
        }
        for function in self.functions.of(id) {
            sink(self.survivors.of(function.unwind_info.section));
        }
    }

    fn prefetch_section(&self, id: SectionId) {
        sys::prefetch(&self.program.sections[id]);
    }

    fn prefetch_edges(&self, id: SectionId) {
        sys::prefetch_start(self.program.sections[id].relocations, 2);
    }
}
