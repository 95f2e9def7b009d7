//! The user's list of roots that are known, and so do not fail an audit.

use std::path::Path;

use super::findings::{Audit, Finding};
use crate::base::diag::{Error, Result};
use crate::base::par::{Map, Set};
use crate::base::sys;
use crate::base::sys::paths::Shown;
use crate::base::text::{self, ByteSlice};
use crate::input;

/// Each line of the list, with whether it has matched.
pub struct KnownRoots(Map<String, bool>);

impl KnownRoots {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = sys::read(path).map_err(Error::io("read", path.shown()))?;
        let contents = input::text(sys::paths::of_path(path), &bytes)?;
        let mut lines = Map::default();
        for line in text::lines(&contents) {
            let line = line.to_str_lossy();
            // After a line's start, only a `#` that stands alone begins a comment, since a name may have one.
            if line.trim_start().starts_with('#') {
                continue;
            }
            let words = line.split_whitespace().take_while(|word| *word != "#");
            let mut entry = Vec::from_iter(words).join(" ");
            // Bazel spells a label of the main repository in three ways.
            if entry.trim_start_matches('@').starts_with("//") {
                entry = entry.trim_start_matches('@').into();
            }
            // A shell completes a folder's name as `./docs/`.
            let entry = entry.trim_start_matches("./").trim_end_matches('/');
            if !entry.is_empty() {
                lines.insert(entry.into(), false);
            }
        }
        Ok(Self(lines))
    }

    /// Moves the findings that the list has to `audit.known`.
    pub fn apply(mut self, audit: &mut Audit) {
        for findings in [&mut audit.roots, &mut audit.changes] {
            audit.known.extend(findings.extract_if(.., |finding| self.covers(finding)));
        }
        audit.presumed.retain(|finding| !self.covers(finding));
        if audit.passes() {
            audit.changes.append(&mut audit.presumed);
        }
        let findings = audit.roots.iter().chain(&audit.changes).chain(&audit.known);
        let tainted = Set::from_iter(findings.flat_map(|finding| &finding.tainted).map(String::as_str));
        for (line, has_matched) in self.0 {
            let label = line.split(' ').next().unwrap_or_default();
            if !has_matched && !tainted.contains(label) && !tainted.contains(&*line) {
                audit.no_longer_differ.push(line);
            }
        }
        if audit.known.iter().any(|finding| !finding.tainted.is_empty()) {
            let note = "what a known root taints cannot be judged, since its inputs differ: it may hide another root, \
                or in Buck2's logs a changed source";
            audit.notes.push(note.into());
        }
    }

    /// A finding is known by all its targets, or by all its outputs.
    fn covers(&mut self, finding: &Finding) -> bool {
        let mut has_all_targets = true;
        for label in std::iter::once(&finding.label).chain(&finding.also) {
            has_all_targets &= self.has(label) | self.has(&format!("{label} {}", finding.mnemonic));
        }
        let mut has_all_outputs = !finding.outputs.is_empty();
        for output in &finding.outputs {
            let mut folders = output.match_indices('/').map(|(end, _)| &output[..end]);
            has_all_outputs &= self.has(output) || folders.any(|folder| self.has(folder));
        }
        has_all_targets || has_all_outputs
    }

    fn has(&mut self, name: &str) -> bool {
        let entry = Vec::from_iter(name.split_whitespace()).join(" ");
        let Some(has_matched) = self.0.get_mut(&entry) else { return false };
        *has_matched = true;
        true
    }
}
