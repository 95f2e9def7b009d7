//! Islands of generated code between sections, for a machine whose branches do not reach everywhere.
//!
//! The places of islands are fixed before any address is, so that every section is near one. They
//! start empty and only grow, and a call goes through a thunk only if it must.

use std::ops::Range;

use super::members::Members;
use crate::base::ids::Column;
use crate::base::par::{self, Set};
use crate::elf::arch::{Expression, RangeThunks};
use crate::elf::linked::Linked;
use crate::elf::placement::DescriptionId;
use crate::elf::program::Program;
use crate::elf::route::{Route, RoutedRelocation};
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::SectionId;

/// After this many passes, islands grow by whole pages, so that they move no code within its page.
const PATIENCE: usize = 8;
/// A landing pad or a patch: one instruction and a branch.
const STUB_SIZE: u64 = 8;

/// What a call names, and its addend.
pub type Callee = (SymbolId, i64);

#[derive(Clone, Default)]
pub struct ThunkSection {
    description: DescriptionId,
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
pub struct ThunkSections {
    pub list: Vec<ThunkSection>,
    /// Indices into `list`, by address.
    by_address: Vec<usize>,
}

enum Request {
    Thunk(Callee),
    Patch(SectionId, u64),
}

impl ThunkSection {
    pub fn landing_address(&self, range_thunks: &dyn RangeThunks, nth: usize) -> u64 {
        self.address
            .wrapping_add(self.thunks.len() as u64 * range_thunks.thunk_size() + nth as u64 * STUB_SIZE)
    }

    pub fn patch_address(&self, range_thunks: &dyn RangeThunks, nth: usize) -> u64 {
        self.landing_address(range_thunks, self.landings.len() + nth)
    }
}

impl ThunkSections {
    pub(super) fn reserve(program: &Program, members: &Column<DescriptionId, Members>) -> Self {
        let range_thunks = program.arch.range_thunks().filter(|_| !program.config.kind.is_relocatable());
        let (mut list, Some(range_thunks)) = (Vec::new(), range_thunks) else { return Self::default() };
        for (description, members) in
            members.entries().filter(|(_, members)| members.any.contains(SectionFlags::EXECUTABLE))
        {
            let mut distance = 0;
            for (members_before, member) in members.list.iter().enumerate() {
                distance += member.size + (1 << member.alignment_log2);
                if distance > range_thunks.reach() / 2 {
                    list.push(ThunkSection { description, members_before, ..ThunkSection::default() });
                    distance = member.size;
                }
            }
            list.push(ThunkSection {
                description,
                members_before: members.list.len(),
                ..ThunkSection::default()
            });
        }
        Self { list, by_address: Vec::new() }
    }

    pub(super) fn in_description(&self, description: DescriptionId) -> Range<usize> {
        self.list.partition_point(|thunk_section| thunk_section.description < description)
            ..self.list.partition_point(|thunk_section| thunk_section.description <= description)
    }

    /// The islands on both sides of `place` that it can branch to, with room for them to grow.
    fn near(&self, range_thunks: &dyn RangeThunks, place: u64) -> impl Iterator<Item = usize> {
        let next = self.by_address.partition_point(|&index| self.list[index].address <= place);
        let sides =
            [next, next.wrapping_sub(1)].into_iter().filter_map(|side| self.by_address.get(side).copied());
        let reach = range_thunks.reach() - range_thunks.reach() / 32;
        sides.filter(move |&index| self.list[index].address.abs_diff(place) < reach)
    }

    /// The address of the thunk by which code at `place` reaches `callee`.
    pub fn thunk(&self, range_thunks: &dyn RangeThunks, place: u64, callee: Callee) -> Option<u64> {
        let address_in =
            |thunk_section: &ThunkSection| {
                Some(thunk_section.address.wrapping_add(
                    thunk_section.thunks.get_index_of(&callee)? as u64 * range_thunks.thunk_size(),
                ))
            };
        self.near(range_thunks, place).find_map(|index| address_in(&self.list[index]))
    }

    /// Where a thunk for `callee`, which is at `target`, goes.
    pub fn landing(&self, range_thunks: &dyn RangeThunks, target: u64, callee: Callee) -> Option<u64> {
        let address_in = |thunk_section: &ThunkSection| {
            Some(thunk_section.landing_address(range_thunks, thunk_section.landings.get_index_of(&callee)?))
        };
        self.near(range_thunks, target).find_map(|index| address_in(&self.list[index]))
    }

    /// The address to which the instruction at `place`, which is at `site`, has been moved.
    pub fn patch(&self, range_thunks: &dyn RangeThunks, place: u64, site: (SectionId, u64)) -> Option<u64> {
        let address_in = |thunk_section: &ThunkSection| {
            Some(thunk_section.patch_address(range_thunks, thunk_section.patches.get_index_of(&site)?))
        };
        self.near(range_thunks, place).find_map(|index| address_in(&self.list[index]))
    }

    /// The islands with all that the present addresses call for. `None` if they have it already.
    pub(super) fn grown(linked: Linked, pass: usize) -> Option<Self> {
        let range_thunks =
            linked.program.arch.range_thunks().filter(|_| !linked.layout.thunk_sections.list.is_empty())?;
        let mut thunk_sections = linked.layout.thunk_sections.clone();
        thunk_sections.by_address = (0..thunk_sections.list.len()).collect();
        thunk_sections.by_address.sort_by_key(|&index| thunk_sections.list[index].address);
        let requests = requests(linked, range_thunks);
        let mut has_changed =
            !requests.is_empty() && thunk_sections.by_address != linked.layout.thunk_sections.by_address;
        for (place, request) in requests {
            has_changed |= thunk_sections.grant(linked, range_thunks, place, request).is_some();
        }
        for thunk_section in &mut thunk_sections.list {
            let size = thunk_section
                .patch_address(range_thunks, thunk_section.patches.len())
                .wrapping_sub(thunk_section.address);
            thunk_section.size = if pass > PATIENCE { size.next_multiple_of(0x1000) } else { size };
        }
        has_changed.then_some(thunk_sections)
    }

    /// Gives `None` if it added nothing. A request that no island is near becomes an error when written.
    fn grant(
        &mut self,
        linked: Linked,
        range_thunks: &dyn RangeThunks,
        place: u64,
        request: Request,
    ) -> Option<()> {
        let nearest = self.near(range_thunks, place).next()?;
        match request {
            Request::Patch(section, offset) => self
                .patch(range_thunks, place, (section, offset))
                .is_none()
                .then(|| _ = self.list[nearest].patches.insert((section, offset))),
            Request::Thunk(callee) => {
                let is_new = self.thunk(range_thunks, place, callee).is_none()
                    && self.list[nearest].thunks.insert(callee);
                self.grant_landing(linked, range_thunks, callee).or(is_new.then_some(()))
            }
        }
    }

    fn grant_landing(
        &mut self,
        linked: Linked,
        range_thunks: &dyn RangeThunks,
        callee: Callee,
    ) -> Option<()> {
        let symbol = &linked.program.symbols[callee.0];
        let section = symbol.section().filter(|_| {
            linked.tables.notes.protection.branch_targets && !symbol.has_any(SymbolFlags::UNUSUAL)
        })?;
        let code = linked.program.sections[section]
            .data
            .get(symbol.value.wrapping_add_signed(callee.1) as usize..)?;
        let target = linked.callee_address(callee);
        let nearest = self.near(range_thunks, target).next()?;
        (!range_thunks.is_landing(code) && self.landing(range_thunks, target, callee).is_none())
            .then(|| _ = self.list[nearest].landings.insert(callee))
    }
}

impl Linked<'_> {
    pub(in crate::elf) fn callee_address(&self, (id, addend): Callee) -> u64 {
        let symbol = &self.program.symbols[id];
        match symbol.has_any(SymbolFlags::PREEMPTIBLE | SymbolFlags::IFUNC) {
            true => self.tables.slots.plt_address(self, symbol).wrapping_add_signed(addend),
            false => self.target(symbol, addend).unwrap_or(0),
        }
    }
}

fn requests(linked: Linked, range_thunks: &dyn RangeThunks) -> Vec<(u64, Request)> {
    let Linked { program, layout, .. } = linked;
    let descriptions = layout.members.iter().filter(|members| members.any.contains(SectionFlags::EXECUTABLE));
    let code = descriptions
        .flat_map(|members| &members.list)
        .filter(|member| member.flags.contains(SectionFlags::EXECUTABLE | SectionFlags::ALLOCATED));
    let code: Vec<SectionId> = code.map(|member| member.id).collect();
    let in_section = |id: SectionId| {
        let (section, address) = (&program.sections[id], linked.address(id));
        let calls = program.route_all(section, section.relocations).filter_map(
            move |RoutedRelocation { relocation, relocation_type, symbol, route }| {
                let (place, callee) =
                    (address.wrapping_add(relocation.offset), (symbol.definition, relocation.addend));
                let is_call = relocation_type.expression == Expression::Call
                    && matches!(route, Route::Direct | Route::Plt)
                    && range_thunks.may_use_thunk(relocation.kind);
                let is_far = || {
                    linked.callee_address(callee).wrapping_sub(place).wrapping_add(range_thunks.reach())
                        >= 2 * range_thunks.reach()
                };
                (is_call && is_far()).then_some((place, Request::Thunk(callee)))
            },
        );
        let mut errata = range_thunks.find_errata(section.data, address, program.config.passes.errata);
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
