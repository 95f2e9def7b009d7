//! GNU properties: the output claims a feature only if all inputs do, and needs whatever any input needs.

use std::collections::BTreeMap;

use object::elf::*;

use crate::bytes::{Cursor, u32_at};
use crate::elf::Section;
use crate::link::Link;

const GNU_PROPERTY_1_NEEDED: u32 = 0xb000_8000;
const GCS: u32 = 4;

pub fn check(link: &Link) {
    let objects = link.inputs.objects.iter().filter(|object| !object.is_data);
    let mut inputs = Vec::new();
    for object in objects {
        let mut found = properties(&object.sections);
        if !link.output.is_x86_64() {
            *found.entry(GNU_PROPERTY_AARCH64_FEATURE_1_AND).or_default() |= attributes(&object.sections);
        }
        inputs.push(found);
    }
    if link.scripts.discards("", ".note.gnu.property")
        || link.arguments.value("orphan-handling") == Some("discard")
    {
        return;
    }
    let output = properties(&link.output.sections);
    let value = |properties: &BTreeMap<u32, u32>, kind| properties.get(&kind).copied().unwrap_or(0);
    let (features, forcing) = if link.output.is_x86_64() {
        (GNU_PROPERTY_X86_FEATURE_1_AND, ["z:ibt z:force-ibt z:force-bti", "z:shstk"])
    } else {
        (GNU_PROPERTY_AARCH64_FEATURE_1_AND, ["z:force-bti z:ibt z:force-ibt", "z:pac-plt"])
    };
    let mut common = inputs.iter().fold(u32::MAX, |common, input| common & value(input, features));
    let mut forced =
        u32::from(link.arguments.has(forcing[0])) | u32::from(link.arguments.has(forcing[1])) << 1;
    if link.arguments.is_on("z:gcs=always", "z:gcs=never z:gcs=implicit") {
        forced |= GCS;
    } else if link.arguments.is_on("z:gcs=never", "z:gcs=always z:gcs=implicit") {
        common &= !GCS;
    }
    let claimed = value(&output, features);
    require!(
        claimed & !(common | forced) == 0,
        "the output claims the features {claimed:#x}, but the inputs share {common:#x}"
    );
    let has_all_inputs =
        !link.inputs.has_lto && !inputs.is_empty() && inputs.len() == link.inputs.objects.len();
    require!(
        !has_all_inputs || common & 7 & !claimed == 0,
        "the output lacks features of {common:#x}, which all inputs have"
    );
    for kind in [GNU_PROPERTY_1_NEEDED, GNU_PROPERTY_X86_ISA_1_NEEDED] {
        let needed = inputs.iter().fold(0, |needed, input| needed | value(input, kind));
        require!(needed & !value(&output, kind) == 0, "the property {kind:#x} of an input is lost");
    }
}

/// The properties that are one word long.
fn properties(sections: &[Section]) -> BTreeMap<u32, u32> {
    let mut found = BTreeMap::new();
    // A script may gather notes under any name.
    for section in sections.iter().filter(|section| section.kind == SHT_NOTE) {
        let align = if section.align == 8 { 8 } else { 4 };
        let mut notes = section.data;
        while notes.len() >= 16 {
            let start = (12 + u32_at(notes, 0) as usize).next_multiple_of(align);
            let end = start + u32_at(notes, 4) as usize;
            let is_property = u32_at(notes, 8) == NT_GNU_PROPERTY_TYPE_0 && notes[12..16] == *b"GNU\0";
            let mut list = notes.get(start..end).filter(|_| is_property).unwrap_or_default();
            while list.len() >= 12 {
                let size = u32_at(list, 4) as usize;
                if size == 4 {
                    *found.entry(u32_at(list, 0)).or_default() |= u32_at(list, 8);
                }
                list = list.get(8 + size.next_multiple_of(8)..).unwrap_or_default();
            }
            notes = notes.get(end.next_multiple_of(align)..).unwrap_or_default();
        }
    }
    found
}

/// The features that AArch64's build attributes declare.
fn attributes(sections: &[Section]) -> u32 {
    const VENDOR: &[u8] = b"aeabi_feature_and_bits\0";
    let mut features = 0;
    for section in sections.iter().filter(|section| section.kind == SHT_AARCH64_ATTRIBUTES) {
        let mut rest = section.data.get(1..).unwrap_or_default();
        while rest.len() > 4
            && let Some((subsection, after)) = rest.split_at_checked((u32_at(rest, 0) as usize).max(4))
        {
            if subsection[4..].starts_with(VENDOR) {
                let mut cursor = Cursor { bytes: subsection, at: 4 + VENDOR.len() + 2 };
                while cursor.at < subsection.len() {
                    let tag = cursor.uleb() as u32;
                    features |= (cursor.uleb() as u32).checked_shl(tag).unwrap_or(0);
                }
            }
            rest = after;
        }
    }
    features
}
