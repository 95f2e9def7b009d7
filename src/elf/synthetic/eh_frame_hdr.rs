//! `.eh_frame_hdr`: every FDE by the address of its code, for an unwinder's binary search.

use gimli::constants::{DW_EH_PE_datarel, DW_EH_PE_pcrel, DW_EH_PE_sdata4, DW_EH_PE_udata4};

use crate::base::ids::ParMap;
use crate::base::par;
use crate::elf::arch::RelocationError;
use crate::elf::linked::Linked;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::unwind::KeptEhFrames;

const VERSION: u8 = 1;
/// The version and three encodings, the address of `.eh_frame`, and the number of entries.
const HEADER_SIZE: u64 = 12;
/// An entry has two distances from the header: to a function, and to its FDE.
const ENTRY_SIZE: u64 = 8;

pub fn size(kept: &KeptEhFrames) -> u64 {
    if kept.first_section.is_none() {
        return 0;
    }
    HEADER_SIZE + ENTRY_SIZE * kept.fde_count as u64
}

pub fn write(linked: Linked, out: &mut Vec<u8>) -> Result<(), RelocationError> {
    let selection = linked.selection;
    let base = linked.synthetic_address(SyntheticSection::EhFrameHdr).start();
    let distance = |address: u64| {
        RelocationError::check_signed(address.wrapping_sub(base) as i64, 32).map(|distance| distance as i32)
    };
    let by_file = linked.program.sections.by_file.par_map(|file, file_sections| {
        let mut entries = Vec::new();
        for &section in file_sections.frames.iter().filter(|&&section| selection.is_present(section)) {
            for kept in selection.kept_frames.records(&selection.frames, &selection.present, file, section) {
                let Some(((function, start), _)) = kept.fde else { continue };
                let code = linked.address(function).at(start.into());
                let fde = linked.address(section).at(kept.offset.into());
                // The distance to the code goes in the high half, so that the entries sort by it.
                entries.push(i64::from(distance(code)?) << 32 | i64::from(distance(fde)? as u32));
            }
        }
        Ok(entries)
    });
    let mut entries = by_file.into_iter().collect::<Result<Vec<_>, RelocationError>>()?.concat();
    // The entries come in long rising runs, which a merge sort is fast on.
    par::sort_by_key(&mut entries, |&entry| entry);

    let frames = selection.kept_frames.first_section.map_or(base, |section| linked.address(section).start());
    out.extend([
        VERSION,
        DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0,
        DW_EH_PE_udata4.0,
        DW_EH_PE_datarel.0 | DW_EH_PE_sdata4.0,
    ]);
    out.extend(distance(frames.wrapping_sub(4))?.to_le_bytes());
    out.extend((entries.len() as u32).to_le_bytes());
    for entry in entries {
        // In the file, the distance to the code comes first.
        out.extend_from_slice(&entry.rotate_left(32).to_le_bytes());
    }
    Ok(())
}
