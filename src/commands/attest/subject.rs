//! The file that an attestation is about.

use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::link::backend_of_file;
use crate::provenance::{self, Manifest};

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
        if sha256 != manifest.output.sha256 && !is_stripped_output(path, bytes, manifest)? {
            let cause = format!(
                "it is neither the manifest's output {} nor that file stripped",
                manifest.output.path
            );
            return Err(Error::bad_file(path, cause));
        }
        Ok(Self { name: path.into(), sha256 })
    }
}

fn is_stripped_output(path: &str, bytes: &[u8], manifest: &Manifest) -> Result<bool> {
    let Some(backend) = backend_of_file(bytes) else { return Ok(false) };
    let image = backend.image(path, bytes)?;
    let loaded = Set::from_iter(
        image.sections.iter().filter(|section| section.is_loaded).map(|section| &*section.name),
    );
    let digest = backend.digest(path.into(), bytes)?;
    let differs = |name: &&str| loaded.contains(name);
    Ok(!loaded.is_empty() && !digest.sections_unlike(&manifest.output).iter().any(differs))
}
