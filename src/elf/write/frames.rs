//! Writes the records that one `.eh_frame` keeps.

use super::relocate::{apply, from_base, write_error};
use crate::elf::arch::Field;
use crate::elf::diagnostics::WriteError;
use crate::elf::linked::Linked;
use crate::elf::model::format::Relocation;
use crate::elf::model::section_address::SectionAddress;
use crate::elf::route::RoutedRelocation;
use crate::passes::graph::SectionId;

/// Where an FDE says how far back its CIE is.
const CIE_FIELD: usize = 4;

pub fn write(linked: Linked, id: SectionId, out: &mut Vec<u8>, errors: &mut Vec<WriteError>) {
    let Linked { program, selection, .. } = linked;
    let section = &program.sections[id];
    for kept in selection.kept_frames.records(&selection.frames, &selection.present, section.file, id) {
        let start = out.len();
        let in_output = |offset: u64| linked.address(id).at(u64::from(kept.offset).wrapping_add(offset));
        out.extend_from_slice(kept.record.bytes(section));
        let bytes = &mut out[start..];
        let mut relocations = kept.record.relocations(section);
        let in_record = |relocation: Relocation| Relocation {
            offset: relocation.offset - u64::from(kept.record.offset),
            ..relocation
        };
        if let Some(((function, offset), (cie_section, cie))) = kept.fde
            && let Some(first) = relocations.split_off_first().map(Relocation::from)
        {
            let distance =
                in_output(CIE_FIELD as u64).wrapping_sub(linked.address(cie_section).at(cie.into()));
            bytes[CIE_FIELD..][..4].copy_from_slice(&(distance as u32).to_le_bytes());
            if !program.config.duties().applies_relocations {
                continue;
            }
            // The FDE describes the code that is here, even if the loader binds that code's name elsewhere.
            let relocation_type = program.router.types.get(first.kind);
            let field = in_record(first).offset;
            let code = linked.address(function);
            if code.offset_map().is_some() {
                shorten_range(bytes, field as usize, relocation_type.field, code, offset);
            }
            let value = from_base(&linked, relocation_type.base, code.at(offset.into()), in_output(field));
            if let Err(cause) = relocation_type.field.store(bytes, field, value) {
                errors.push(write_error(id, first, cause));
            }
        }
        if !program.config.duties().applies_relocations {
            continue;
        }
        for routed in program.route_all(section, relocations) {
            let relocation = in_record(routed.relocation);
            let place = in_output(relocation.offset);
            if let Err(cause) = apply(&linked, RoutedRelocation { relocation, ..routed }, bytes, place) {
                errors.push(write_error(id, routed.relocation, cause));
            }
        }
    }
}

/// An FDE has the size of its code after the code's start, which is at `start_field`, in a field of the same width.
/// Where relocations compute that size, the field is zero here, and stays so.
#[cold]
fn shorten_range(fde: &mut [u8], start_field: usize, field: Field, code: SectionAddress, start: u32) {
    let width = if matches!(field, Field::Word) { size_of::<u64>() } else { size_of::<u32>() };
    // No section is so large that the high half of a wider field would count.
    if let Some(size) = fde.get_mut(start_field + width..).and_then(<[u8]>::first_chunk_mut) {
        let shortened = code.size_of(start.into(), u32::from_le_bytes(*size).into());
        *size = (shortened as u32).to_le_bytes();
    }
}
