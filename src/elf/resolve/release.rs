//! Gives back the pages of the inputs that no later phase reads.

use index_vec::IndexVec;

use super::Resolution;
use super::comdat::SectionRoles;
use crate::base::arena::Arena;
use crate::base::par;
use crate::base::sys::Trail;
use crate::elf::file::FileList;
use crate::passes::graph::FileId;

/// Once sections have records, their headers are seldom read, and the members that are not linked never are.
pub fn release_unneeded<'a>(
    arena: &Arena,
    files: &FileList<'a>,
    resolution: &Resolution<'a>,
    roles_by_file: &mut IndexVec<FileId, SectionRoles<'a>>,
) {
    let mappings = arena.mappings();
    par::map_mut(&mut roles_by_file.raw, |index, section_roles| {
        let id = FileId::new(index);
        let mut trail = Trail::new(&mappings);
        if resolution.loaded.contains(id) {
            trail.pass(files[id].headers)
        } else {
            trail.pass(files[id].input.bytes)
        }
        *section_roles = SectionRoles::default();
    });
}
