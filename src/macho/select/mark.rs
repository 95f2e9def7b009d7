//! Shows a Mach-O program to garbage collection. The same walk checks each relocation, and notes what it needs.

use bitflags::bitflags;

use crate::base::diag::Result;
use crate::base::par::{self, SharedFlags};
use crate::base::sys;
use crate::macho::diagnostics;
use crate::macho::model::relocation::{Access, Route};
use crate::macho::model::symbol::{SymbolFlags, SymbolId, Target};
use crate::macho::program::{AtomFlags, BadRecord, Body, Program};
use crate::macho::resolve::{ENTRY_POINT, INITIALIZER};
use crate::passes::gc;
use crate::passes::graph::{Reach, SectionId, SectionSet};

bitflags! {
    #[derive(Clone, Copy, PartialEq)]
    pub struct Need: u16 {
        const USED = 1;
        const STUB = 1 << 1;
        const SLOT = 1 << 2;
    }
}

pub struct Needs {
    /// What the live atoms need of each name that the output does not define for good, by rising id.
    pub names: Vec<(SymbolId, Need)>,
    /// The other targets that need slots in the GOT, sorted.
    pub slots: Vec<Target>,
}

#[derive(Default)]
pub struct Findings {
    slots: Vec<Target>,
    bad_records: Vec<(SectionId, BadRecord)>,
}

pub struct Graph<'p, 'a> {
    program: &'p Program<'a>,
    needs: SharedFlags,
    /// Each atom with `LIVE_SUPPORT`, after an atom that it refers to. The list is sorted.
    supporters: Vec<(SectionId, SectionId)>,
}

pub fn mark(program: &Program) -> Result<(SectionSet, Needs)> {
    let graph = Graph::new(program);
    let mut roots = root_atoms(program);
    let mut of_roots = Findings::default();
    for (id, why) in root_symbols(program) {
        // dyld enters a program at an offset in it, so an imported entry needs a stub.
        let is_called = program.symbols[id].is_imported() && matches!(why, ENTRY_POINT | INITIALIZER);
        let access = if is_called { Access::Call } else { Access::Direct };
        graph.keep(program.target_of(id), access, &mut of_roots, &mut |atom| roots.push(atom));
    }
    let (live, findings) = gc::mark(&graph, roots);
    let mut slots = Vec::new();
    let mut bad_records = Vec::new();
    for found in findings {
        slots.extend(found.slots);
        bad_records.extend(found.bad_records);
    }
    bad_records.sort_by_key(|&(atom, record)| (atom, record.offset));
    diagnostics::report_bad_records(program, &bad_records)?;
    slots.sort_unstable();
    slots.dedup();
    let needs = program.symbols.indices().map(|id| (id, Need::from_bits_retain(graph.needs.get(id.index()))));
    Ok((live, Needs { names: needs.filter(|(_, need)| !need.is_empty()).collect(), slots }))
}

/// Each with the reason.
pub fn root_symbols(program: &Program) -> Vec<(SymbolId, &'static str)> {
    let mut roots = program.roots.clone();
    let offers_exports = program.config.offers_exports();
    for (id, symbol) in program.symbols.iter_enumerated() {
        if symbol.has(SymbolFlags::EXPORTED) && offers_exports {
            roots.push((id, "it is exported"));
        } else if symbol.serves_a_dylib() {
            roots.push((id, "dyld may give it to a dylib of the link"));
        } else if symbol.flags.intersects(SymbolFlags::NO_DEAD_STRIP | SymbolFlags::REFERENCED_DYNAMICALLY)
            && symbol.location().is_some()
        {
            roots.push((id, "it is marked as used"));
        }
    }
    roots
}

pub fn root_atoms(program: &Program) -> Vec<SectionId> {
    let collects = program.config.common.passes.collects_garbage();
    let is_root = |flags: AtomFlags| {
        if collects { flags.contains(AtomFlags::RETAINED) } else { !flags.contains(AtomFlags::ON_DEMAND) }
    };
    atoms_where(program, is_root)
}

fn atoms_where(program: &Program, test: impl Fn(AtomFlags) -> bool + Sync) -> Vec<SectionId> {
    let find = |run: std::ops::Range<usize>| {
        Vec::from_iter(run.map(SectionId::new).filter(|&id| test(program.atoms[id].flags)))
    };
    par::map_runs(program.atoms.len(), 1 << 14, find).concat()
}

impl<'p, 'a> Graph<'p, 'a> {
    pub fn new(program: &'p Program<'a>) -> Self {
        let mut supporters = Vec::new();
        for supporter in atoms_where(program, |flags| flags.contains(AtomFlags::LIVE_SUPPORT)) {
            for relocation in program.relocations(supporter) {
                supporters
                    .extend(program.location(relocation.target).map(|location| (location.atom, supporter)));
            }
        }
        supporters.sort_unstable();
        Self { program, needs: SharedFlags::new(program.symbols.len()), supporters }
    }

    #[inline(always)]
    fn keep(
        &self,
        target: Target,
        access: Access,
        findings: &mut Findings,
        sink: &mut impl FnMut(SectionId),
    ) {
        let route = access.route(target);
        if let Target::Name(id) = target {
            let need = match route {
                Route::Direct => Need::USED,
                Route::Stub(_) => Need::USED | Need::STUB,
                Route::Slot => Need::USED | Need::SLOT,
            };
            self.needs.raise(id.index(), need.bits());
        } else if route == Route::Slot && findings.slots.last() != Some(&target) {
            findings.slots.push(target);
        }
        if let Some(location) = self.program.location(target) {
            sink(location.atom);
        }
    }
}

impl Reach for Graph<'_, '_> {
    type Findings = Findings;

    fn section_count(&self) -> usize {
        self.program.atoms.len()
    }

    fn visit(&self, atom: SectionId, findings: &mut Findings, sink: &mut impl FnMut(SectionId)) {
        for relocation in self.program.checked_relocations(atom) {
            match relocation {
                Ok(relocation) => {
                    self.keep(relocation.target, relocation.access, findings, sink);
                    if let Some(subtrahend) = relocation.subtrahend() {
                        self.keep(subtrahend, Access::Direct, findings, sink);
                    }
                }
                Err(record) => findings.bad_records.push((atom, record)),
            }
        }
        for function in self.program.functions(atom) {
            if let Some(personality) = function.personality {
                self.keep(personality, Access::Slot, findings, sink);
            }
            if let Some(lsda) = function.lsda {
                sink(lsda.atom);
            }
        }
        let first = self.supporters.partition_point(|&(supported, _)| supported < atom);
        for &(_, supporter) in
            self.supporters[first..].iter().take_while(|&&(supported, _)| supported == atom)
        {
            sink(supporter);
        }
    }

    fn prefetch_section(&self, atom: SectionId) {
        sys::prefetch(&self.program.atoms[atom]);
    }

    fn prefetch_edges(&self, atom: SectionId) {
        if let Body::Stored { records, .. } = self.program.section_of(atom).body {
            sys::prefetch_start(&records[self.program.atoms[atom].records.start as usize..], 2);
        }
    }
}
