//! A universal file holds a whole object, archive or dylib for each of several processors.

use object::macho::{FAT_MAGIC, FAT_MAGIC_64, FatArch32, FatArch64};
use object::read::macho::{FatArch, MachOFatFile};

use crate::base::sys::Bytes;
use crate::macho::arch::Cpu;

/// The part of `bytes` that is for `cpu`, which is all of a file that is not universal.
pub fn slice_for(cpu: Cpu, bytes: Bytes<'_>) -> object::Result<Option<Bytes<'_>>> {
    match bytes.first_chunk().map(|magic| u32::from_be_bytes(*magic)) {
        Some(FAT_MAGIC) => find::<FatArch32>(cpu, bytes),
        Some(FAT_MAGIC_64) => find::<FatArch64>(cpu, bytes),
        _ => Ok(Some(bytes)),
    }
}

fn find<Slice: FatArch>(cpu: Cpu, bytes: Bytes<'_>) -> object::Result<Option<Bytes<'_>>> {
    let slices = MachOFatFile::<Slice>::parse(bytes)?.arches();
    let slice = slices.iter().find(|slice| cpu.is(slice.cputype(), slice.cpusubtype()));
    slice.map(|slice| slice.data(bytes)).transpose()
}
