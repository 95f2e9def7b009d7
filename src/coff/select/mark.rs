//! Shows the sections to the garbage collector. Without `/opt:ref`, nearly all of them are roots.

use crate::base::par::SharedBits;
use crate::coff::program::{Program, reserved};
use crate::coff::section::{Class, NO_SECTION, Retention};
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

impl Marks {
    pub fn uses_import(&self, id: ImportId) -> bool {
        self.imports.contains(2 * id.index())
    }

    pub fn uses_thunk(&self, id: ImportId) -> bool {
        self.imports.contains(2 * id.index() + 1)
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

/// Each with the reason.
pub fn root_symbols(program: &Program) -> impl Iterator<Item = (SymbolId, &'static str)> {
    let helper = (!program.config.image.delay_loaded.is_empty()).then_some(reserved::DELAY_LOAD_HELPER);
    let for_the_loader = [reserved::LOAD_CONFIG, reserved::TLS_DIRECTORY].into_iter().chain(helper);
    let entry = program.entry.map(|id| (id, "entry point"));
    (entry.into_iter())
        .chain(program.exports.iter().filter_map(|export| Some((export.symbol?, "exported"))))
        .chain(program.included.iter().map(|&id| (id, "named by a flag or a directive")))
        .chain(
            for_the_loader.filter_map(|name| {
                Some((program.find_defined(name)?, "the image's headers or imports use it"))
            }),
        )
}

impl<'p, 'a> Graph<'p, 'a> {
    pub fn new(program: &'p Program<'a>, functions: &'p RuntimeFunctions, survivors: &'p Survivors) -> Self {
        Self { program, functions, survivors, imports: SharedBits::new(2 * program.imports.len()) }
    }

    #[inline]
    pub fn keep(&self, definition: Definition, sink: &mut impl FnMut(SectionId)) {
        let definition = match definition {
            Definition::AutoImport(slot) => self.program.definitions[slot],
            other => other,
        };
        match definition {
            Definition::Section(location) => sink(self.survivors.of(location.section)),
            Definition::ImportAddress(id) => _ = self.imports.insert(2 * id.index()),
            Definition::ImportThunk(id) => {
                self.imports.insert(2 * id.index());
                self.imports.insert(2 * id.index() + 1);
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
        let mut child = section.first_child;
        while child != NO_SECTION {
            sink(self.survivors.of(child));
            child = self.program.sections[child].next_sibling;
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
        crate::base::sys::prefetch(&self.program.sections[id]);
    }

    fn prefetch_edges(&self, id: SectionId) {
        crate::base::sys::prefetch_start(self.program.sections[id].relocations, 2);
    }
}
