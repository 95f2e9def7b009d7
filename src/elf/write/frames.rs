//! Writes the records that one `.eh_frame` keeps.

use super::WriteError;
use super::relocate::{apply, flaw, from_base};
use crate::elf::linked::Linked;
use crate::elf::model::format::Relocation;
use crate::elf::route::RoutedRelocation;
use crate::passes::graph::SectionId;

/// Where an FDE says how far back its CIE is.
const CIE_FIELD: usize = 4;

pub fn write(linked: Linked, id: SectionId, out: &mut Vec<u8>, errors: &mut Vec<WriteError>) {
    let Linked { program, selection, .. } = linked;
    let section = &program.sections[id];
    for kept in selection.kept_frames.records(&selection.frames, &selection.folding.present, section.file, id)
    {
        let (start, address) = (out.len(), linked.address(id).wrapping_add(kept.offset.into()));
        out.extend_from_slice(kept.record.bytes(section));
        let (bytes, mut relocations) = (&mut out[start..], kept.record.relocations(section));
        let in_record = |relocation: Relocation| Relocation {
            offset: relocation.offset - u64::from(kept.record.offset),
            ..relocation
        };
        if let Some(((function, offset), (home, cie))) = kept.fde
            && let Some(first) = relocations.split_off_first().map(Relocation::from)
        {
            let distance = address
                .wrapping_add(CIE_FIELD as u64)
                .wrapping_sub(linked.address(home).wrapping_add(cie.into()));
            bytes[CIE_FIELD..][..4].copy_from_slice(&(distance as u32).to_le_bytes());
            if program.config.kind.is_relocatable() {
                continue;
            }
            // It describes the code that is here, even if the loader binds that code's name elsewhere.
            let (relocation_type, field) = (program.router.types.get(first.kind), in_record(first).offset);
            let value = from_base(
                &linked,
                relocation_type.base,
                linked.address(function).wrapping_add(offset.into()),
                address.wrapping_add(field),
            );
            errors.extend(
                relocation_type.field.store(bytes, field, value).err().map(|fault| flaw(id, first, fault)),
            );
        }
        for routed in
            program.route_all(section, relocations).filter(|_| !program.config.kind.is_relocatable())
        {
            let applied = apply(
                &linked,
                RoutedRelocation { relocation: in_record(routed.relocation), ..routed },
                bytes,
                address,
            );
            errors.extend(applied.err().map(|fault| flaw(id, routed.relocation, fault)));
        }
    }
}
