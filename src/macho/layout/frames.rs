//! The output's `__eh_frame`: an FDE for each function that has no compact encoding, and each distinct CIE once.

use super::plan::{Frame, Placed, UnwindPlan};
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::macho::model::symbol::Target;
use crate::macho::program::{Fde, Function, Program};
use crate::passes::graph::FileId;

/// The offsets of the CIEs that are in the output.
#[derive(Default)]
pub struct Cies<'a> {
    by_contents: Map<([Bytes<'a>; 2], Option<Target>), u32>,
    /// Most FDEs have the same CIE as the one before.
    last: Option<(FileId, u32, u32)>,
}

/// Adds the FDE with this index, and gives its offset.
pub fn add<'a>(
    program: &Program<'a>,
    plan: &mut UnwindPlan,
    cies: &mut Cies<'a>,
    function: &Function,
    index: u32,
) -> u64 {
    let file_id = program.atoms[function.start.atom].file;
    let file = &program.files[file_id];
    let fde = &file.fdes[index as usize];
    let cie_offset = match cies.last {
        Some((file, cie, offset)) if (file, cie) == (file_id, fde.cie) => offset,
        _ => {
            let cie = &file.cies[fde.cie as usize];
            *cies.by_contents.entry((cie.around_personality(), function.personality)).or_insert_with(|| {
                plan.frames.push(Frame::Cie(file_id, fde.cie));
                plan.frames_size += cie.bytes.len() as u64;
                (plan.frames_size - cie.bytes.len() as u64) as u32
            })
        }
    };
    cies.last = Some((file_id, fde.cie, cie_offset));
    plan.frames.push(Frame::Fde(*function, cie_offset));
    plan.frames_size += fde.bytes.len() as u64;
    plan.frames_size - fde.bytes.len() as u64
}

/// Gives the bytes of the section that starts at `address`.
pub fn frames_section(placed: &Placed, address: u64) -> Result<Vec<u8>> {
    let Placed { program, layout, .. } = placed;
    let mut out = Vec::with_capacity(layout.unwind.frames_size as usize);
    let point = |out: &mut Vec<u8>, field: usize, size: usize, target: u64| {
        let distance = target.wrapping_sub(address + field as u64) as i64;
        if size == 4 && i32::try_from(distance).is_err() {
            return Err(Error::Unlinkable("__eh_frame lies more than 2 GiB from what it describes".into()));
        }
        out[field..field + size].copy_from_slice(&distance.to_le_bytes()[..size]);
        Ok(())
    };
    for frame in &layout.unwind.frames {
        let start = out.len();
        match *frame {
            Frame::Cie(file, index) => {
                let cie = &program.files[file].cies[index as usize];
                out.extend_from_slice(cie.bytes);
                if let Some((field, personality)) = cie.personality {
                    point(&mut out, start + field, 4, placed.slot_address(personality))?;
                }
            }
            Frame::Fde(function, cie_offset) => {
                let file = &program.files[program.atoms[function.start.atom].file];
                let fde = &file.fdes[function.fde.expect("it was added for its FDE") as usize];
                let cie = &file.cies[fde.cie as usize];
                out.extend_from_slice(fde.bytes);
                let cie_field = start + Fde::CIE_FIELD;
                out[cie_field..cie_field + 4].copy_from_slice(&(cie_field as u32 - cie_offset).to_le_bytes());
                point(&mut out, start + Fde::START_FIELD, cie.start_size, layout.address(function.start))?;
                if let Some(lsda) = function.lsda {
                    point(&mut out, start + fde.lsda_field as usize, cie.lsda_size, layout.address(lsda))?;
                }
            }
        }
    }
    Ok(out)
}
