//! Symbol resolution: which files are linked, and which definition each name means.
//!
//! An object's symbol table *defines* some names and *refers* to others. A local symbol is private to its object.
//! All the global symbols of one name become one symbol, and the strongest of them decides what that is:
//!
//! | Strongest first   | Comes from                          | Two of this kind              |
//! |-------------------|-------------------------------------|-------------------------------|
//! | strong definition | an ordinary function or variable    | are an error                  |
//! | common symbol     | `int x;` with `-fcommon`            | share the larger one's space  |
//! | weak definition   | inline functions, `weak` attributes | the first wins                |
//! | shared definition | a shared library                    | the first wins                |
//! | reference         | a use                               | leave the name undefined      |
//!
//! An undefined name is an error once live code uses it, unless the use is weak (its address is then zero) or
//! the output is a shared library (the loader then looks for it).
//!
//! An *archive* is a list of objects, its *members*, that are linked only on demand. A member is *extracted* when
//! it defines a name that is still undefined and that something refers to, not weakly. Its own references may
//! extract more. GNU ld searches an archive only at its place on the command line. held, like lld, remembers
//! what every member offers, so an archive also serves the files after it. `--start-lib` makes members of plain
//! objects. The source is the gABI's "Symbol Table".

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
use crate::passes::extract::depth_first::Loaded;
use crate::passes::graph::FileId;

pub use comdat::{KeptGroup, OFFLOAD_PREFIX, SectionRoles};
pub use definitions::{CommonSpace, Definitions, MentionFlags, Strength, Winner, old_versions};
pub use names::{Names, Version, split_version, without_default_version};
pub use release::release_unneeded;

pub struct Resolution<'a> {
    pub names: Names<'a>,
    pub loaded: Loaded,
    pub definitions: Definitions,
    /// Some linked object has GCC's intermediate code, perhaps beside machine code.
    pub has_gcc_lto_code: bool,
    /// Some linked object has code for an accelerator, which GCC's plugin must compile.
    pub has_offload_code: bool,
    /// With `-r`, an object of plain machine code that stands beside GCC's intermediate code.
    pub mixed_with: Option<FileId>,
}

/// Returns the resolution, and what becomes of each file's sections.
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
    if config.duties().keeps_intermediate_code && has_gcc_lto_code {
        mixed_with = comdat::drop_intermediate_code_if_mixed(files, &mut roles_by_file);
    }
    let resolution =
        Resolution { names, loaded, definitions, has_gcc_lto_code, has_offload_code, mixed_with };
    Ok((resolution, roles_by_file))
}
