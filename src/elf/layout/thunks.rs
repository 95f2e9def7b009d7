//! Islands of generated code between sections, for a machine whose branches do not reach everywhere.
//!
//! The places of islands are fixed before any address is, so that every section is near one. They
//! start empty and only grow, and a call goes through a thunk only if it must.

use std::ops::Range;

use super::members::Members;
use crate::base::ids::Column;
use crate::base::par::{self, Set};
use crate::elf::Linked;
use crate::elf::arch::{Detours, Reference};
use crate::elf::placement::BinId;
use crate::elf::program::Program;
use crate::elf::route::{Route, Use};
use crate::elf::section::Flags;
use crate::elf::symbol::{SymbolId, Traits};
use crate::passes::graph::SectionId;

/// After this many passes, islands grow by whole pages, so that they move no code within its page.
const PATIENCE: usize = 8;
/// A landing pad or a patch: one instruction and a branch.
const STUB_SIZE: u64 = 8;

/// What a call names, and its addend.
pub type Callee = (SymbolId, i64);

#[derive(Clone, Default)]
pub struct Island {
    bin: BinId,
    pub members_before: usize,
    pub address: u64,
    pub size: u64,
    pub thunks: Set<Callee>,
    /// For callees nearby that a thunk's indirect branch may not land on.
    pub landings: Set<Callee>,
    /// The instructions that are moved here, away from an erratum.
    pub patches: Set<(SectionId, u64)>,
}

#[derive(Clone, Default)]
pub struct Islands {
    pub list: Vec<Island>,
    /// Indices into `list`, by address.
    by_address: Vec<usize>,
}

enum Request {
    Thunk(Callee),
    Patch(SectionId, u64),
}

impl Island {
    pub fn landing_address(&self, detours: &dyn Detours, nth: usize) -> u64 {
        self.address.wrapping_add(self.thunks.len() as u64 * detours.thunk_size() + nth as u64 * STUB_SIZE)
    }

    pub fn patch_address(&self, detours: &dyn Detours, nth: usize) -> u64 {
        self.landing_address(detours, self.landings.len() + nth)
    }
}

impl Islands {
    pub(super) fn reserve(program: &Program, members: &Column<BinId, Members>) -> Self {
        let detours = program.arch.detours().filter(|_| !program.config.output.relocatable);
        let (mut list, Some(detours)) = (Vec::new(), detours) else { return Self::default() };
        for (bin, members) in members.entries().filter(|(_, members)| members.any.contains(Flags::EXECUTABLE))
        {
            let mut distance = 0;
            for (members_before, member) in members.list.iter().enumerate() {
                distance += member.size + (1 << member.alignment_log2);
                if distance > detours.reach() / 2 {
                    list.push(Island { bin, members_before, ..Island::default() });
                    distance = member.size;
                }
            }
            list.push(Island { bin, members_before: members.list.len(), ..Island::default() });
        }
        Self { list, by_address: Vec::new() }
    }

    pub(super) fn in_bin(&self, bin: BinId) -> Range<usize> {
        self.list.partition_point(|island| island.bin < bin)
            ..self.list.partition_point(|island| island.bin <= bin)
    }

    /// The islands on both sides of `place` that it can branch to, with room for them to grow.
    fn near(&self, detours: &dyn Detours, place: u64) -> impl Iterator<Item = usize> {
        let next = self.by_address.partition_point(|&index| self.list[index].address <= place);
        let sides =
            [next, next.wrapping_sub(1)].into_iter().filter_map(|side| self.by_address.get(side).copied());
        let reach = detours.reach() - detours.reach() / 32;
        sides.filter(move |&index| self.list[index].address.abs_diff(place) < reach)
    }

    /// The address of the thunk by which code at `place` reaches `callee`.
    pub fn thunk(&self, detours: &dyn Detours, place: u64, callee: Callee) -> Option<u64> {
        let address_in = |island: &Island| {
            Some(
                island
                    .address
                    .wrapping_add(island.thunks.get_index_of(&callee)? as u64 * detours.thunk_size()),
            )
        };
        self.near(detours, place).find_map(|index| address_in(&self.list[index]))
    }

    /// Where a thunk for `callee`, which is at `target`, goes.
    pub fn landing(&self, detours: &dyn Detours, target: u64, callee: Callee) -> Option<u64> {
        let address_in =
            |island: &Island| Some(island.landing_address(detours, island.landings.get_index_of(&callee)?));
        self.near(detours, target).find_map(|index| address_in(&self.list[index]))
    }

    /// The address to which the instruction at `place`, which is at `site`, has been moved.
    pub fn patch(&self, detours: &dyn Detours, place: u64, site: (SectionId, u64)) -> Option<u64> {
        let address_in =
            |island: &Island| Some(island.patch_address(detours, island.patches.get_index_of(&site)?));
        self.near(detours, place).find_map(|index| address_in(&self.list[index]))
    }

    /// The islands with all that the present addresses call for. `None` if they have it already.
    pub(super) fn grown(linked: Linked, pass: usize) -> Option<Self> {
        let detours = linked.program.arch.detours().filter(|_| !linked.layout.islands.list.is_empty())?;
        let mut islands = linked.layout.islands.clone();
        islands.by_address = (0..islands.list.len()).collect();
        islands.by_address.sort_by_key(|&index| islands.list[index].address);
        let requests = requests(linked, detours);
        let mut has_changed = !requests.is_empty() && islands.by_address != linked.layout.islands.by_address;
        for (place, request) in requests {
            has_changed |= islands.grant(linked, detours, place, request).is_some();
        }
        for island in &mut islands.list {
            let size = island.patch_address(detours, island.patches.len()).wrapping_sub(island.address);
            island.size = if pass > PATIENCE { size.next_multiple_of(0x1000) } else { size };
        }
        has_changed.then_some(islands)
    }

    /// Gives `None` if it added nothing. A request that no island is near becomes an error when written.
    fn grant(&mut self, linked: Linked, detours: &dyn Detours, place: u64, request: Request) -> Option<()> {
        let nearest = self.near(detours, place).next()?;
        match request {
            Request::Patch(section, offset) => self
                .patch(detours, place, (section, offset))
                .is_none()
                .then(|| _ = self.list[nearest].patches.insert((section, offset))),
            Request::Thunk(callee) => {
                let is_new =
                    self.thunk(detours, place, callee).is_none() && self.list[nearest].thunks.insert(callee);
                self.grant_landing(linked, detours, callee).or(is_new.then_some(()))
            }
        }
    }

    fn grant_landing(&mut self, linked: Linked, detours: &dyn Detours, callee: Callee) -> Option<()> {
        let symbol = &linked.program.symbols[callee.0];
        let section = symbol
            .section()
            .filter(|_| linked.tables.notes.protection.branch_targets && !symbol.is(Traits::UNUSUAL))?;
        let code = linked.program.sections[section]
            .data
            .get(symbol.value.wrapping_add_signed(callee.1) as usize..)?;
        let target = linked.callee_address(callee);
        let nearest = self.near(detours, target).next()?;
        (!detours.is_landing(code) && self.landing(detours, target, callee).is_none())
            .then(|| _ = self.list[nearest].landings.insert(callee))
    }
}

impl Linked<'_> {
    pub(in crate::elf) fn callee_address(&self, (id, addend): Callee) -> u64 {
        let symbol = &self.program.symbols[id];
        match symbol.is(Traits::PREEMPTIBLE | Traits::IFUNC) {
            true => self.tables.slots.plt_address(self, symbol).wrapping_add_signed(addend),
            false => self.target(symbol, addend).unwrap_or(0),
        }
    }
}

fn requests(linked: Linked, detours: &dyn Detours) -> Vec<(u64, Request)> {
    let Linked { program, layout, .. } = linked;
    let bins = layout.members.iter().filter(|members| members.any.contains(Flags::EXECUTABLE));
    let code = bins
        .flat_map(|members| &members.list)
        .filter(|member| member.flags.contains(Flags::EXECUTABLE | Flags::ALLOCATED));
    let code: Vec<SectionId> = code.map(|member| member.id).collect();
    let in_section = |id: SectionId| {
        let (section, address) = (&program.sections[id], linked.address(id));
        let calls = program.uses(section, section.relocations).filter_map(
            move |Use { relocation, rule, symbol, route }| {
                let (place, callee) =
                    (address.wrapping_add(relocation.offset), (symbol.definition, relocation.addend));
                let is_call = rule.reference == Reference::Call
                    && matches!(route, Route::Direct | Route::Plt)
                    && detours.may_detour(relocation.kind);
                let is_far = || {
                    linked.callee_address(callee).wrapping_sub(place).wrapping_add(detours.reach())
                        >= 2 * detours.reach()
                };
                (is_call && is_far()).then_some((place, Request::Thunk(callee)))
            },
        );
        let mut errata = detours.find_errata(section.data, address, program.config.passes.errata);
        if !errata.is_empty() {
            let marks = mapping_symbols(program, id);
            errata.retain(|&offset| {
                marks[..marks.partition_point(|&(at, _)| at <= offset)]
                    .last()
                    .is_some_and(|&(_, kind)| kind == b'x')
            });
        }
        calls.chain(
            errata.into_iter().map(move |offset| (address.wrapping_add(offset), Request::Patch(id, offset))),
        )
    };
    par::map_runs(code.len(), 256, |run| code[run].iter().copied().flat_map(in_section).collect::<Vec<_>>())
        .into_iter()
        .flatten()
        .collect()
}

/// Mapping symbols say where code and data start in a section: `$x` and `$d`.
fn mapping_symbols(program: &Program, section: SectionId) -> Vec<(u64, u8)> {
    let id = program.sections[section].file;
    let (file, own) = (&program.files[id], program.symbols.of(id));
    let inside = (0..file.first_global).filter(|&index| own[index].section() == Some(section));
    let marks = inside.filter_map(|index| match file.symbol_name(index) {
        [b'$', kind @ (b'x' | b'd')] | [b'$', kind @ (b'x' | b'd'), b'.', ..] => {
            Some((own[index].value, *kind))
        }
        _ => None,
    });
    let mut marks: Vec<_> = marks.collect();
    marks.sort_unstable();
    marks
}
