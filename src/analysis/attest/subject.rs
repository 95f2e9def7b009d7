//! The file that an attestation is about.

use crate::analysis::wording;
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::link::backend_of_file;
use crate::provenance::{self, Manifest, OutputDigest};

pub struct Subject {
    pub name: String,
    pub sha256: String,
}

impl Subject {
    pub fn of_link(manifest: &Manifest) -> Self {
        Self { name: manifest.output.path.clone(), sha256: manifest.output.sha256.clone() }
    }

    /// Fails unless the file is the manifest's output, with or without what stripping takes.
    pub fn of_file(path: &str, bytes: &[u8], manifest: &Manifest) -> Result<Self> {
        let sha256 = provenance::sha256(bytes);
        if sha256 != manifest.output.sha256 {
            check_is_stripped_output(path, bytes, manifest)?;
        }
        Ok(Self { name: path.into(), sha256 })
    }
}

fn check_is_stripped_output(path: &str, bytes: &[u8], manifest: &Manifest) -> Result<()> {
    let refuse = |detail: &str| {
        let output = &manifest.output.path;
        Error::bad_file(
            path,
            format!("it is neither the manifest's output {output} nor that file stripped{detail}"),
        )
    };
    let Some(backend) = backend_of_file(bytes) else { return Err(refuse("")) };
    let subject = backend.digest(path.into(), bytes)?;
    let Some(expected) = loaded_sha256(manifest)? else { return Err(refuse("")) };
    if subject.loaded_sha256 == Some(expected) {
        return Ok(());
    }
    let image = backend.image(path, bytes).map_err(|error| refuse(&format!(": {error}")))?;
    let mut unlike = subject.sections_unlike(&manifest.output);
    unlike.retain(|&name| image.sections.iter().any(|section| section.is_loaded && section.name == name));
    if unlike.is_empty() {
        return Err(refuse(": its headers differ, or it lacks a section that is loaded"));
    }
    Err(refuse(&format!(": it differs in {}", wording::inert(&wording::list(&unlike)))))
}

/// The digest of what a loader sees of the output. An older manifest lacks it, and then it comes from the output
/// itself, if that is still there.
fn loaded_sha256(manifest: &Manifest) -> Result<Option<String>> {
    let OutputDigest { path, size, sha256, loaded_sha256, .. } = &manifest.output;
    if manifest.describes_loading() {
        return Ok(loaded_sha256.clone());
    }
    if sys::size_of_regular_file(path) == Some(*size) {
        let output = sys::read(path).map_err(Error::io("read", path))?;
        if provenance::sha256(&output) == *sha256 {
            let Some(backend) = backend_of_file(&output) else { return Ok(None) };
            return Ok(backend.digest(path.as_str().into(), &output)?.loaded_sha256);
        }
    }
    Err(Error::Usage(format!(
        "a manifest of format {} does not record headers, so --subject needs the output {path} as it was linked; \
         restore it, or link again with --manifest",
        manifest.format
    )))
}
