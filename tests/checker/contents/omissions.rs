//! Each section that the map omits needs a reason.

use foldhash::{HashMap, HashSet};
use object::elf::*;

use super::{fate, sections};
use crate::bytes::Name;
use crate::elf::{SHT_LLVM_ADDRSIG, Section, Symbol};
use crate::inputs::Object;
use crate::link::Link;
use crate::placement::{Fate, SectionId};
use crate::rela;
use crate::resolution::Definition;

const SHT_LLVM_DEPENDENT_LIBRARIES: u32 = 0x6fff_4c04;
const SHT_LLVM_CALL_GRAPH_PROFILE: u32 = 0x6fff_4c09;

pub fn check(link: &Link) {
    let losers = losing_copies(link);
    for id in sections(link) {
        match fate(link, id) {
            Fate::Absent => {
                require!(has_reason(link, id, &losers), "{} is lost, for no reason", link.label(id))
            }
            Fate::Collected => collected(link, id),
            Fate::Placed(_) | Fate::Folded(_) => {}
        }
    }
    let mut roots = link.arguments.values("u undefined require-defined");
    roots.push(link.arguments.value("e entry").unwrap_or(if link.scripts.has("ENTRY") {
        ""
    } else {
        "_start"
    }));
    for name in roots {
        if let Definition::Section(id, _) =
            link.global(Symbol { name: name.to_owned().leak(), ..Symbol::default() }).definition
        {
            require!(fate(link, id) != Fate::Collected, "{name} is a root, but was collected");
        }
    }
    if link.is_relocatable() {
        groups_survive(link);
    }
}

/// The members of COMDAT groups of which another copy was taken.
fn losing_copies(link: &Link) -> HashSet<SectionId> {
    let mut copies: HashMap<Name, Vec<Vec<SectionId>>> = HashMap::default();
    for (number, object) in link.inputs.objects.iter().enumerate() {
        for group in object.groups.iter().filter(|group| group.is_comdat) {
            copies
                .entry(group.signature)
                .or_default()
                .push(group.members.iter().map(|&index| (number, index)).collect());
        }
        for (index, section) in object.sections.iter().enumerate() {
            if section.name.starts_with(".gnu.linkonce.") && !section.has(SHF_GROUP) {
                copies.entry(section.name).or_default().push(vec![(number, index)]);
            }
        }
    }
    let mut losers = HashSet::default();
    for (signature, copies) in copies {
        let is_taken = |members: &Vec<SectionId>| members.iter().any(|&id| fate(link, id) != Fate::Absent);
        let is_placed = |members: &&Vec<SectionId>| members.iter().any(|&id| link.row(id).is_some());
        require!(
            copies.iter().filter(is_placed).count() <= 1,
            "the output has two copies of the group {signature}"
        );
        // If none shows, the first has to have a reason of its own, unless LTO's objects had one too.
        let winner = copies.iter().position(is_taken).or((!link.inputs.has_lto).then_some(0));
        for (number, members) in copies.into_iter().enumerate() {
            if Some(number) != winner {
                losers.extend(members);
            }
        }
    }
    losers
}

fn has_reason(link: &Link, id: SectionId, losers: &HashSet<SectionId>) -> bool {
    let section = link.section(id);
    let object = &link.inputs.objects[id.0];
    let is_debug =
        !section.has(SHF_ALLOC) && (section.name.starts_with(".debug") || section.name.starts_with(".stab"));
    let follows_absent = section.has(SHF_LINK_ORDER)
        && section.link != 0
        && !matches!(fate(link, (id.0, section.link)), Fate::Placed(_));
    let is_in_dead_group = || {
        let is_live =
            |&index: &usize| object.sections[index].has(SHF_ALLOC) && link.row((id.0, index)).is_some();
        let is_collected = |&index: &usize| fate(link, (id.0, index)) == Fate::Collected;
        let group = object.groups.iter().find(|group| group.members.contains(&id.1));
        group
            .is_some_and(|group| !group.members.iter().any(is_live) && group.members.iter().any(is_collected))
    };
    // What is empty holds nothing to lose. Its symbols and the references to it are checked elsewhere.
    section.size == 0
        || is_for_linker(link, section)
        || losers.contains(&id)
        // Each FDE is looked for on its own.
        || section.name == ".eh_frame"
        || (is_debug && link.arguments.has("S strip-debug"))
        || (section.name == ".debug_names" && link.arguments.has("debug-names"))
        || (matches!(section.name, ".debug_gnu_pubnames" | ".debug_gnu_pubtypes") && link.arguments.has("gdb-index"))
        // GCC's plugin would replace the plain object's code too.
        || (section.name.starts_with(".gnu.lto_") && link.inputs.objects.iter().any(is_plain_code))
        || follows_absent
        || link.scripts.discards(object.name, section.name)
        || link.arguments.value("orphan-handling") == Some("discard")
        || (!section.has(SHF_ALLOC) && is_in_dead_group())
}

/// Sections that speak to the linker, or of which it writes its own.
fn is_for_linker(link: &Link, section: &Section) -> bool {
    let name = section.name;
    let is_table = matches!(section.kind, SHT_NULL | SHT_REL | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_GROUP)
        || (section.kind == SHT_STRTAB && matches!(name, ".strtab" | ".shstrtab"))
        || rela::is_table(section);
    let is_hint =
        matches!(section.kind, SHT_LLVM_ADDRSIG | SHT_LLVM_CALL_GRAPH_PROFILE | SHT_LLVM_DEPENDENT_LIBRARIES)
            || (section.kind == SHT_AARCH64_ATTRIBUTES && !link.output.is_x86_64());
    let is_rewritten =
        matches!(name, ".note.gnu.property" | ".note.GNU-stack" | ".note.gnu.build-id" | ".sframe");
    let is_for_last_link =
        section.has(SHF_EXCLUDE) || name.starts_with(".gnu.warning") || name.starts_with(".gnu.lto_");
    is_table || is_hint || is_rewritten || (is_for_last_link && !link.is_relocatable())
}

/// A reference from live code is found where relocations are followed. These sections need none.
fn collected(link: &Link, id: SectionId) {
    const SHF_GNU_RETAIN: u32 = 1 << 21;
    let section = link.section(id);
    let name = section.name;
    let is_run = matches!(section.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY)
        || matches!(name, ".init" | ".fini" | ".ctors" | ".dtors");
    let is_note = section.kind == SHT_NOTE && !section.has(SHF_GROUP);
    let is_root = (is_run || is_note || section.has(SHF_GNU_RETAIN)) && !section.has(SHF_LINK_ORDER);
    let is_asked = link.arguments.is_on("gc-sections", "no-gc-sections");
    require!(is_asked || section.has(SHF_LINK_ORDER), "{} was collected unasked", link.label(id));
    require!(!is_root, "{} was collected, though it needs no reference", link.label(id));
    if section.has(SHF_LINK_ORDER) && section.link != 0 && link.section((id.0, section.link)).has(SHF_ALLOC) {
        let is_needed = matches!(fate(link, (id.0, section.link)), Fate::Placed(_));
        require!(
            !is_needed,
            "{} was collected, though the section that it describes was not",
            link.label(id)
        );
    }
}

fn groups_survive(link: &Link) {
    if link.arguments.has("force-group-allocation") || link.scripts.has("FORCE_GROUP_ALLOCATION") {
        return;
    }
    let mut signatures = HashMap::default();
    for group in crate::inputs::groups(&link.output) {
        signatures.extend(group.members.iter().map(|&member| (member, (group.signature, group.is_comdat))));
    }
    for (number, object) in link.inputs.objects.iter().enumerate() {
        for group in &object.groups {
            for row in group.members.iter().filter_map(|&index| link.row((number, index))) {
                let found = signatures.get(&link.placement.header(row));
                require!(
                    found == Some(&(group.signature, group.is_comdat)),
                    "{} has left its group",
                    row.label
                );
            }
        }
    }
}

fn is_plain_code(object: &Object) -> bool {
    !object.sections.iter().any(|section| section.name.starts_with(".gnu.lto_"))
}
