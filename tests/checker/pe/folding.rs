//! Whether the sections that share an address may do so. That they are equal is known from their placement.

use foldhash::HashSet;
use object::pe;

use super::arguments::Folding;
use super::coff::{Relocation, Section};
use super::link::{Link, SectionId};
use super::placement::Placement;
use super::resolution::Target;
use crate::bytes::{Cursor, u32_at};

pub fn check(placement: &Placement) {
    let link = placement.link;
    let mut taken = HashSet::default();
    if link.folding == Folding::Safe {
        taken = taken_addresses(placement);
    }
    let mut classes_with_identity = HashSet::default();
    for &id in placement.addresses.keys() {
        let Some(survivor) = placement.survivor(id) else { continue };
        if taken.contains(&id) && !classes_with_identity.insert(survivor) {
            complain!("{} and a twin were folded, though both addresses are taken", link.label(id));
        }
        if survivor != id
            && let Some(obstacle) = obstacle(link, id, survivor)
        {
            complain!("{} and {} were folded, though {obstacle}", link.label(id), link.label(survivor));
        }
    }
}

fn obstacle(link: &Link, id: SectionId, survivor: SectionId) -> Option<&'static str> {
    let is_separate = |id: SectionId| {
        let section = link.section(id);
        section.selection != 0 || section.is_unwind_data() || link.is_named_after_symbol(id)
    };
    if link.folding == Folding::None {
        Some("folding is off")
    } else if [id, survivor].iter().any(|&id| link.section(id).has(pe::IMAGE_SCN_MEM_WRITE)) {
        Some("they are writable")
    } else if link.group(id) != link.group(survivor) {
        Some("their names ask for different places")
    } else if !is_separate(id) || !is_separate(survivor) {
        Some("one is no COMDAT")
    } else {
        None
    }
}

/// The sections whose addresses a program may compare.
fn taken_addresses(placement: &Placement) -> HashSet<SectionId> {
    let link = placement.link;
    let mut targets = Vec::from_iter(link.inputs.exports.iter().map(|export| link.resolve(export.target)));
    for (index, object) in link.inputs.objects.iter().enumerate() {
        if let Some(table) = object.section_named(".llvm_addrsig") {
            let mut cursor = Cursor { bytes: table.data, at: 0 };
            let mut listed = Vec::new();
            while cursor.at < table.data.len() {
                listed.push(cursor.uleb() as usize);
            }
            // A table that `strip` has left stale counts as none.
            if listed.iter().all(|&symbol| symbol < object.symbols.len()) {
                targets.extend(listed.iter().map(|&symbol| link.target(index, symbol)));
                continue;
            }
        }
        for (&id, _) in placement.addresses.range((index, 0)..(index + 1, 0)) {
            let section = link.section(id);
            if section.is_dwarf() || section.is_unwind_data() || section.name == ".eh_frame" {
                continue;
            }
            let uses = section.relocations.iter().filter(|relocation| !is_branch(section, relocation));
            targets.extend(uses.map(|relocation| link.target(index, relocation.symbol)));
            if takes_own_address(section) {
                targets.push(Target::Section(id, 0));
            }
        }
    }
    let mut taken = HashSet::default();
    for target in targets {
        if let Target::Section(id, _) = target {
            taken.insert(id);
        }
    }
    taken
}

/// Whether it is the operand of `call`, `jmp` or a conditional jump.
pub fn is_branch(section: &Section, relocation: &Relocation) -> bool {
    let before = &section.data[..relocation.offset as usize];
    let follows_opcode = matches!(before, [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f]);
    section.is_code() && relocation.kind == pe::IMAGE_REL_AMD64_REL32 && follows_opcode
}

/// The assembler leaves no relocation for a `lea` of a label in the same section.
fn takes_own_address(section: &Section) -> bool {
    for (offset, bytes) in (0_u32..).zip(section.data.windows(7)) {
        let is_lea = matches!(bytes, [0x48 | 0x4c, 0x8d, modrm, ..] if modrm & 0xc7 == 5);
        if is_lea && section.is_code() && section.relocation_at(offset + 3).is_none() {
            let label = (offset + 7).wrapping_add(u32_at(bytes, 3));
            if label < section.size {
                return true;
            }
        }
    }
    false
}
