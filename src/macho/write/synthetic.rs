//! The bytes of the sections that hold no atoms, and of the thunks.

use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::isa::RelocationError;
use crate::macho::arch::write_thunk;
use crate::macho::layout::{OutputBody, OutputSection, Placed, frames_section};
use crate::macho::linked::Linked;
use crate::macho::model::relocation::Access;
use crate::macho::model::symbol::Target;

/// Gives each after its offset in the file.
pub fn sections(linked: &Linked) -> Result<Vec<(u64, Vec<u8>)>> {
    let placed = linked.placed();
    let layout = placed.layout;
    let mut all = par::try_map(&layout.sections, |section| {
        Ok::<_, Error>((section.offset, contents(linked, section)?))
    })?;
    for island in &layout.islands {
        let section = &layout.sections[island.section];
        let mut code = Vec::new();
        for &(target, addend) in &island.thunks {
            let destination = placed
                .reach(target, Access::of_branch(target, addend))
                .unwrap_or(0)
                .wrapping_add_signed(addend);
            let address = island.address + code.len() as u64;
            write_thunk(&mut code, address, destination).map_err(|_| too_far(section))?;
        }
        all.push((section.offset_of(island.address), code));
    }
    all.retain(|(_, bytes)| !bytes.is_empty());
    Ok(all)
}

fn too_far(section: &OutputSection) -> Error {
    Error::Unlinkable(format!(
        "{}: the linker's own code there cannot reach its target; the image is too large",
        section.name
    ))
}

fn contents(linked: &Linked, section: &OutputSection) -> Result<Vec<u8>> {
    let placed @ Placed { slots, layout, .. } = linked.placed();
    if matches!(section.body, OutputBody::Got | OutputBody::LazyPointers) && !section.is_writable {
        return Err(Error::Unlinkable(format!(
            "{}: dyld has to write there, but the segment is read-only",
            section.name
        )));
    }
    Ok(match section.body {
        OutputBody::Atoms(_) => Vec::new(),
        OutputBody::Stubs => stubs(&placed).map_err(|_| too_far(section))?,
        OutputBody::Helpers => {
            helpers(&placed, &linked.link_edit.lazy_binds).map_err(|_| too_far(section))?
        }
        OutputBody::Got => slots
            .got
            .iter()
            .flat_map(|&target| placed.own_address(target).unwrap_or(0).to_le_bytes())
            .collect(),
        OutputBody::LazyPointers => {
            (0..slots.lazy.len()).flat_map(|index| placed.helper_address(index).to_le_bytes()).collect()
        }
        OutputBody::UnwindInfo => layout.unwind_info.clone(),
        OutputBody::Frames => frames_section(&placed, section.address)?,
    })
}

fn stubs(placed: &Placed) -> Result<Vec<u8>, RelocationError> {
    let mut code = Vec::new();
    for &id in &placed.slots.stubs {
        let pointer = match placed.slots.lazy.get_index_of(&id) {
            Some(index) => placed.layout.starts.lazy_pointers + 8 * index as u64,
            None => placed.slot_address(Target::Name(id)),
        };
        placed.program.config.cpu.write_stub(&mut code, placed.stub_address(id), pointer)?;
    }
    Ok(code)
}

fn helpers(placed: &Placed, lazy_binds: &[u32]) -> Result<Vec<u8>, RelocationError> {
    let Placed { program, slots, layout, .. } = placed;
    let cpu = program.config.cpu;
    let binder = placed.slot_address(Target::Name(slots.binder.expect("lazy stubs have a binder")));
    let mut code = Vec::new();
    cpu.write_helper_header(
        &mut code,
        layout.starts.helpers,
        layout.addresses[program.binder_cache],
        binder,
    )?;
    for (index, &bind) in lazy_binds.iter().enumerate() {
        cpu.write_helper_entry(&mut code, placed.helper_address(index), layout.starts.helpers, bind)?;
    }
    Ok(code)
}
