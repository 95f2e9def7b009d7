//! Decides which files are linked, which COMDAT groups are kept, and who defines each name.

mod claims;
mod extract;
mod names;
mod survey;

pub use claims::{Claim, Claims, Facts, Strength};
pub use extract::{Extraction, Loaded};
pub use names::{Names, split_version};
pub use survey::Survey;
use tracing::info_span;

use super::file::{FileId, FileList};
use crate::config::Config;
use crate::diag::Result;
use crate::graph::Column;

pub struct Resolution {
    pub names: Names,
    pub loaded: Loaded,
    pub claims: Claims,
    /// In some linked object, perhaps beside machine code.
    pub has_gcc_lto_code: bool,
}

/// Also gives what becomes of each file's sections.
pub fn resolve(config: &Config, files: &FileList) -> Result<(Resolution, Column<FileId, Survey>)> {
    let names = info_span!("names").in_scope(|| Names::intern(config, files))?;
    let loaded = info_span!("extract").in_scope(|| extract::extract(files, &names));
    let surveys = info_span!("groups").in_scope(|| survey::survey(config, files, &names, &loaded))?;
    let claims = info_span!("claims").in_scope(|| Claims::stake(files, &names, &loaded, &surveys))?;
    let has_gcc_lto_code = surveys.iter().any(|survey| survey.has_gcc_lto_code);
    Ok((Resolution { names, loaded, claims, has_gcc_lto_code }, surveys))
}
