//! Decides which files are linked, which COMDAT groups are kept, and who defines each name.

mod comdat;
mod definitions;
mod extract;
mod names;
mod release;

use index_vec::IndexVec;
use tracing::info_span;

use super::file::FileList;
use super::options::Config;
use crate::base::diag::Result;
use crate::passes::extract::Loaded;
use crate::passes::graph::FileId;

pub use comdat::{OFFLOAD_PREFIX, SectionRoles};
pub use definitions::{Definitions, MentionFlags, Strength, Winner};
pub use names::{Names, split_version};
pub use release::release_unneeded;

pub struct Resolution<'a> {
    pub names: Names<'a>,
    pub loaded: Loaded,
    pub definitions: Definitions,
    /// In some linked object, perhaps beside machine code.
    pub has_gcc_lto_code: bool,
    /// For an accelerator, which GCC's plugin has compiled.
    pub has_offload_code: bool,
    /// With `-r`, an object of plain machine code that stands beside GCC's intermediate code.
    pub mixed_with: Option<FileId>,
}

/// Also gives what becomes of each file's sections.
pub fn resolve<'a>(
    config: &Config<'a>,
    files: &FileList<'a>,
) -> Result<(Resolution<'a>, IndexVec<FileId, SectionRoles<'a>>)> {
    let names = info_span!("names").in_scope(|| Names::intern(config, files))?;
    let loaded = info_span!("extract").in_scope(|| extract::extract(files, &names));
    let mut members = loaded.extractions.iter().map(|extraction| &files[extraction.member]);
    // Only a file that the linker made has no more than the null section, which spares a look at its bytes.
    if let Some(member) = members.find(|member| member.headers.len() == 1 && member.is_bitcode()) {
        return Err(member.needs_plugin("LLVM", "clang"));
    }
    let mut roles_by_file =
        info_span!("groups").in_scope(|| comdat::section_roles(config, files, &names, &loaded))?;
    let definitions = info_span!("definitions")
        .in_scope(|| Definitions::resolve(files, &names, &loaded, &roles_by_file))?;
    let has_gcc_lto_code = roles_by_file.iter().any(|section_roles| section_roles.has_gcc_lto_code);
    let has_offload_code = roles_by_file.iter().any(|section_roles| section_roles.has_offload_code);
    let mut mixed_with = None;
    if config.kind.is_relocatable() && has_gcc_lto_code {
        mixed_with = comdat::unmix(files, &mut roles_by_file);
    }
    Ok((
        Resolution { names, loaded, definitions, has_gcc_lto_code, has_offload_code, mixed_with },
        roles_by_file,
    ))
}
