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
use crate::elf::linked::{Callee, Linked, Members, ThunkSection, ThunkSections};
use crate::elf::placement::DescriptionId;
use crate::elf::program::Program;
use crate::elf::route::{Route, RoutedRelocation};
use crate::elf::section::SectionFlags;
use crate::elf::symbol::SymbolFlags;
use crate::passes::graph::SectionId;

/// After this many passes, thunk sections grow by whole pages, so that they move no code within its page.
const PATIENCE: usize = 8;
/// The errata depend on an instruction's offset in a page of this size.
const PAGE_SIZE: u64 = 0x1000;

/// What the instruction at `place` needs of a thunk section.
struct Request {
    place: u64,
    need: Need,
}

enum Need {
    Thunk(Callee),
    /// The instruction at this offset of this section has to move.
    Patch(SectionId, u64),
}

/// Empty thunk sections: one after each description of code, and others within it, half a branch's reach apart.
pub(super) fn reserve(program: &Program, members: &IndexVec<DescriptionId, Members>) -> ThunkSections {
    if !program.config.duties().applies_relocations {
        return ThunkSections::default();
    }
    let Some(range_thunks) = program.arch.range_thunks() else { return ThunkSections::default() };
    let mut list = Vec::new();
    for (description, members) in members.iter_enumerated() {
        if !members.any.contains(SectionFlags::EXECUTABLE) {
            continue;
        }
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
    let range_thunks = linked.program.arch.range_thunks()?;
    if linked.layout.thunk_sections.list.is_empty() {
        return None;
    }
    let mut thunk_sections = linked.layout.thunk_sections.clone();
    thunk_sections.by_address = (0..thunk_sections.list.len()).collect();
    thunk_sections.by_address.sort_by_key(|&index| thunk_sections.list[index].address);
    let requests = requests(linked, range_thunks);
    let mut has_changed =
        !requests.is_empty() && thunk_sections.by_address != linked.layout.thunk_sections.by_address;
    for request in requests {
        has_changed |= grant(&mut thunk_sections, linked, range_thunks, request);
    }
    if !has_changed {
        return None;
    }
    for thunk_section in &mut thunk_sections.list {
        let size = thunk_section.code_size(range_thunks);
        thunk_section.size = if pass > PATIENCE { size.next_multiple_of(PAGE_SIZE) } else { size };
    }
    Some(thunk_sections)
}

/// Gives whether it added anything. A request that no thunk section is near becomes an error when it is written.
fn grant(
    thunk_sections: &mut ThunkSections,
    linked: Linked,
    range_thunks: &dyn RangeThunks,
    request: Request,
) -> bool {
    let Request { place, need } = request;
    let Some(nearest) = thunk_sections.near(range_thunks, place).next() else { return false };
    match need {
        Need::Patch(section, offset) => {
            if thunk_sections.patch(range_thunks, place, (section, offset)).is_some() {
                return false;
            }
            thunk_sections.list[nearest].patches.insert((section, offset));
            true
        }
        Need::Thunk(callee) => {
            let mut has_added = false;
            if thunk_sections.thunk(range_thunks, place, callee).is_none() {
                has_added = thunk_sections.list[nearest].thunks.insert(callee);
            }
            if needs_landing(linked, range_thunks, callee) {
                has_added |= grant_landing(thunk_sections, linked, range_thunks, callee);
            }
            has_added
        }
    }
}

/// Whether branch targets are enforced, and a thunk's indirect branch may not land on the callee itself.
fn needs_landing(linked: Linked, range_thunks: &dyn RangeThunks, (id, addend): Callee) -> bool {
    let symbol = &linked.program.symbols[id];
    if !linked.slots.plt.protection.branch_targets || symbol.has_any(SymbolFlags::NOT_PLAIN_ADDRESS) {
        return false;
    }
    let Some(section) = symbol.section() else { return false };
    let offset = symbol.value.wrapping_add_signed(addend) as usize;
    let code = linked.program.sections[section].data.get(offset..);
    code.is_some_and(|code| !range_thunks.is_landing(code))
}

/// Gives whether it added a landing pad.
fn grant_landing(
    thunk_sections: &mut ThunkSections,
    linked: Linked,
    range_thunks: &dyn RangeThunks,
    callee: Callee,
) -> bool {
    let target = linked.callee_address(callee);
    let Some(nearest) = thunk_sections.near(range_thunks, target).next() else { return false };
    if thunk_sections.landing(range_thunks, target, callee).is_some() {
        return false;
    }
    thunk_sections.list[nearest].landings.insert(callee);
    true
}

fn requests(linked: Linked, range_thunks: &dyn RangeThunks) -> Vec<Request> {
    let descriptions =
        linked.layout.members.iter().filter(|members| members.any.contains(SectionFlags::EXECUTABLE));
    let code: Vec<SectionId> = descriptions
        .flat_map(|members| &members.list)
        .filter(|member| member.flags.contains(SectionFlags::EXECUTABLE | SectionFlags::ALLOCATED))
        .map(|member| member.id)
        .collect();
    let by_run = par::map_runs(code.len(), 256, |run| {
        let mut requests = Vec::new();
        for &id in &code[run] {
            request_thunks(linked, range_thunks, id, &mut requests);
            request_patches(linked, range_thunks, id, &mut requests);
        }
        requests
    });
    by_run.into_iter().flatten().collect()
}

fn request_thunks(
    linked: Linked,
    range_thunks: &dyn RangeThunks,
    id: SectionId,
    requests: &mut Vec<Request>,
) {
    let section = &linked.program.sections[id];
    let address = linked.address(id);
    for routed in linked.program.route_all(section, section.relocations) {
        let RoutedRelocation { relocation, relocation_type, symbol, route } = routed;
        let is_call = relocation_type.expression == Expression::Call
            && matches!(route, Route::Direct | Route::Plt)
            && range_thunks.may_use_thunk(relocation.kind);
        if !is_call {
            continue;
        }
        let place = address.at(relocation.offset);
        let callee = (symbol.definition, relocation.addend);
        let distance = linked.callee_address(callee).wrapping_sub(place) as i64;
        let reach = range_thunks.reach() as i64;
        if !(-reach..reach).contains(&distance) {
            requests.push(Request { place, need: Need::Thunk(callee) });
        }
    }
}

fn request_patches(
    linked: Linked,
    range_thunks: &dyn RangeThunks,
    id: SectionId,
    requests: &mut Vec<Request>,
) {
    let program = linked.program;
    let address = linked.address(id);
    let errata =
        range_thunks.find_errata(program.sections[id].data, address.start(), program.config.passes.errata);
    if errata.is_empty() {
        return;
    }
    // Data among the code may look like an erratum, and must stay where it is.
    let marks = mapping_symbols(program, id);
    for offset in errata {
        let earlier = &marks[..marks.partition_point(|mark| mark.offset <= offset)];
        if earlier.last().is_some_and(|mark| mark.is_code) {
            requests.push(Request { place: address.at(offset), need: Need::Patch(id, offset) });
        }
    }
}

/// A mapping symbol says where code or data starts in a section: `$x` or `$d`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct MappingSymbol {
    offset: u64,
    is_code: bool,
}

/// The section's mapping symbols, sorted by offset.
fn mapping_symbols(program: &Program, section: SectionId) -> Vec<MappingSymbol> {
    let id = program.sections[section].file;
    let file = &program.files[id];
    let mut marks = Vec::new();
    for (index, symbol) in program.symbols.of(id)[..file.first_global].iter().enumerate() {
        if symbol.section() != Some(section) {
            continue;
        }
        let is_code = match file.symbol_name(index) {
            [b'$', b'x'] | [b'$', b'x', b'.', ..] => true,
            [b'$', b'd'] | [b'$', b'd', b'.', ..] => false,
            _ => continue,
        };
        marks.push(MappingSymbol { offset: symbol.value, is_code });
    }
    marks.sort_unstable();
    marks
}
