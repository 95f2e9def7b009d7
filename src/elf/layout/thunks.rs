//! Range thunks, for a machine whose branches do not reach everywhere.
//!
//! An AArch64 `bl` reaches 128 MiB each way, and a compiler uses it for every call. Where the callee is further,
//! the linker points the call at a *thunk* (Arm says "veneer"): a few instructions within reach, which form the
//! whole address in a register that the ABI sets aside, and jump to it.
//!
//! ```text
//! bl f   ->   thunk: adrp x16, f;  add x16, x16, :lo12:f;  br x16   ->   f
//! ```
//!
//! A thunk takes room, which moves code, which may put other calls out of reach. So layout repeats until no thunk
//! is added. Thunks lie in *thunk sections* between the input sections, at places that are fixed before any
//! address is, so that every call is near one. These start empty and only grow, which makes the repetition end.
//!
//! Thunk sections also hold BTI landing pads, for callees that do not expect an indirect branch, and the patches
//! for the Cortex-A53's errata. The source is "ELF for the Arm 64-bit Architecture".

use index_vec::IndexVec;

use crate::base::par;
use crate::elf::arch::{Expression, RangeThunks};
use crate::elf::file::FileList;
use crate::elf::linked::{Callee, Linked, Members, ThunkSection, ThunkSections};
use crate::elf::placement::DescriptionId;
use crate::elf::program::Program;
use crate::elf::route::{Route, RoutedRelocation};
use crate::elf::section::{SectionFlags, Sections};
use crate::elf::symbol::{SymbolFlags, Symbols};
use crate::passes::graph::SectionId;

/// After this many passes, thunk sections grow by whole pages, so that they move no code within its page.
const PATIENCE: usize = 8;

enum Request {
    Thunk(Callee),
    Patch(SectionId, u64),
}

pub(super) fn reserve(program: &Program, members: &IndexVec<DescriptionId, Members>) -> ThunkSections {
    if !program.config.duties().applies_relocations {
        return ThunkSections::default();
    }
    let Some(range_thunks) = program.arch.range_thunks() else { return ThunkSections::default() };
    let mut list = Vec::new();
    for (description, members) in
        members.iter_enumerated().filter(|(_, members)| members.any.contains(SectionFlags::EXECUTABLE))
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
    ThunkSections { list, by_address: Vec::new() }
}

/// The thunk sections with all that the present addresses call for. `None` if they have it already.
pub(super) fn grown(linked: Linked, pass: usize) -> Option<ThunkSections> {
    let range_thunks =
        linked.program.arch.range_thunks().filter(|_| !linked.layout.thunk_sections.list.is_empty())?;
    let mut thunk_sections = linked.layout.thunk_sections.clone();
    thunk_sections.by_address = (0..thunk_sections.list.len()).collect();
    thunk_sections.by_address.sort_by_key(|&index| thunk_sections.list[index].address);
    let requests = requests(linked, range_thunks);
    let mut has_changed =
        !requests.is_empty() && thunk_sections.by_address != linked.layout.thunk_sections.by_address;
    for (place, request) in requests {
        has_changed |= grant(&mut thunk_sections, linked, range_thunks, place, request).is_some();
    }
    for thunk_section in &mut thunk_sections.list {
        let size = thunk_section
            .patch_address(range_thunks, thunk_section.patches.len())
            .wrapping_sub(thunk_section.address);
        thunk_section.size = if pass > PATIENCE { size.next_multiple_of(0x1000) } else { size };
    }
    has_changed.then_some(thunk_sections)
}

/// Gives `None` if it added nothing. A request that no thunk section is near becomes an error when written.
fn grant(
    thunk_sections: &mut ThunkSections,
    linked: Linked,
    range_thunks: &dyn RangeThunks,
    place: u64,
    request: Request,
) -> Option<()> {
    let nearest = thunk_sections.near(range_thunks, place).next()?;
    match request {
        Request::Patch(section, offset) => thunk_sections
            .patch(range_thunks, place, (section, offset))
            .is_none()
            .then(|| _ = thunk_sections.list[nearest].patches.insert((section, offset))),
        Request::Thunk(callee) => {
            let is_new = thunk_sections.thunk(range_thunks, place, callee).is_none()
                && thunk_sections.list[nearest].thunks.insert(callee);
            grant_landing(thunk_sections, linked, range_thunks, callee).or(is_new.then_some(()))
        }
    }
}

fn grant_landing(
    thunk_sections: &mut ThunkSections,
    linked: Linked,
    range_thunks: &dyn RangeThunks,
    callee: Callee,
) -> Option<()> {
    let symbol = &linked.program.symbols[callee.0];
    let section = symbol
        .section()
        .filter(|_| linked.slots.plt.protection.branch_targets && !symbol.has_any(SymbolFlags::UNUSUAL))?;
    let code =
        linked.program.sections[section].data.get(symbol.value.wrapping_add_signed(callee.1) as usize..)?;
    let target = linked.callee_address(callee);
    let nearest = thunk_sections.near(range_thunks, target).next()?;
    (!range_thunks.is_landing(code) && thunk_sections.landing(range_thunks, target, callee).is_none())
        .then(|| _ = thunk_sections.list[nearest].landings.insert(callee))
}

fn requests(linked: Linked, range_thunks: &dyn RangeThunks) -> Vec<(u64, Request)> {
    let Linked { program, layout, .. } = linked;
    let descriptions = layout.members.iter().filter(|members| members.any.contains(SectionFlags::EXECUTABLE));
    let code = descriptions
        .flat_map(|members| &members.list)
        .filter(|member| member.flags.contains(SectionFlags::EXECUTABLE | SectionFlags::ALLOCATED));
    let code: Vec<SectionId> = code.map(|member| member.id).collect();
    let in_section = |id: SectionId| {
        let section = &program.sections[id];
        let address = linked.address(id);
        let calls = program.route_all(section, section.relocations).filter_map(
            move |RoutedRelocation { relocation, relocation_type, symbol, route }| {
                let place = address.at(relocation.offset);
                let callee = (symbol.definition, relocation.addend);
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
        let mut errata =
            range_thunks.find_errata(section.data, address.start(), program.config.passes.errata);
        if !errata.is_empty() {
            let marks = mapping_symbols(&program.files, &program.sections, &program.symbols, id);
            errata.retain(|&offset| {
                marks[..marks.partition_point(|&(at, _)| at <= offset)]
                    .last()
                    .is_some_and(|&(_, kind)| kind == b'x')
            });
        }
        calls.chain(errata.into_iter().map(move |offset| (address.at(offset), Request::Patch(id, offset))))
    };
    par::map_runs(code.len(), 256, |run| code[run].iter().copied().flat_map(in_section).collect::<Vec<_>>())
        .into_iter()
        .flatten()
        .collect()
}

/// Mapping symbols say where code and data start in a section: `$x` and `$d`.
fn mapping_symbols(
    files: &FileList,
    sections: &Sections,
    symbols: &Symbols,
    section: SectionId,
) -> Vec<(u64, u8)> {
    let id = sections[section].file;
    let file = &files[id];
    let file_symbols = symbols.of(id);
    let inside = (0..file.first_global).filter(|&index| file_symbols[index].section() == Some(section));
    let marks = inside.filter_map(|index| match file.symbol_name(index) {
        [b'$', kind @ (b'x' | b'd')] | [b'$', kind @ (b'x' | b'd'), b'.', ..] => {
            Some((file_symbols[index].value, *kind))
        }
        _ => None,
    });
    let mut marks: Vec<_> = marks.collect();
    marks.sort_unstable();
    marks
}
