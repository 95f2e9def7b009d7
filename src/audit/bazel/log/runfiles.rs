//! Runfiles: the tree of symbolic links beside a tool or a test, through which it finds its data.
//!
//! A compact log has the files that go into a tree, and a JSON log their paths in it.

use super::messages::RunfilesTree;
use super::model::{Content, File, Log};
use super::words::{Word, Words};
use crate::base::par::Map;

/// How a compact log's runfiles are listed.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Runfiles {
    /// This shares the sets of files among the trees, and so is much smaller.
    #[default]
    ByOriginalPaths,
    /// This is for a comparison with a JSON log.
    ByPathsInTree,
}

/// The paths in one tree.
pub struct Layout {
    root: String,
    workspace: String,
    /// Whether another repository's files are also under the main one's `external`.
    has_legacy_paths: bool,
    /// Each with the path of the file that it links to.
    entries: Map<String, (Content, Option<Word>)>,
}

impl Layout {
    pub fn new(tree: &RunfilesTree, workspace: &str) -> Self {
        Self {
            root: tree.path.clone(),
            workspace: workspace.into(),
            has_legacy_paths: tree.legacy_external_runfiles,
            entries: Map::default(),
        }
    }

    pub fn add_at_root(&mut self, name: &str, content: Content, original: Option<Word>) {
        self.entries.insert(name.into(), (content, original));
    }

    /// The name of another repository's file starts with `../`.
    pub fn add_in_workspace(&mut self, name: &str, content: Content, original: Option<Word>) {
        let Some(external) = name.strip_prefix("../") else {
            return self.add_at_root(&format!("{}/{name}", self.workspace), content, original);
        };
        self.add_at_root(external, content, original);
        if self.has_legacy_paths {
            self.add_at_root(&format!("{}/external/{external}", self.workspace), content, original);
        }
    }

    pub fn add_empty_file(&mut self, name: &str) {
        self.add_in_workspace(name, Content::Empty, None);
    }

    /// `path` is the file's own, from the execution root.
    pub fn add_artifact(&mut self, path: &str, file: File) {
        // An output's path starts with `bazel-out/CONFIGURATION/bin/`.
        let short =
            if path.starts_with("bazel-out/") { path.splitn(4, '/').last().unwrap_or(path) } else { path };
        match short.strip_prefix("external/") {
            Some(external) => self.add_in_workspace(&format!("../{external}"), file.content, Some(file.path)),
            None => self.add_in_workspace(short, file.content, Some(file.path)),
        }
    }

    /// Gives the indices of the new files.
    pub fn add_to(mut self, runfiles: Runfiles, log: &mut Log, words: &mut Words) -> Vec<u32> {
        // Bazel makes the main repository's folder even if that has no runfiles.
        let workspace = format!("{}/", self.workspace);
        if runfiles == Runfiles::ByPathsInTree
            && !self.entries.keys().any(|name| name.starts_with(&workspace))
        {
            self.add_empty_file(".runfile");
        }
        let mut files = Vec::new();
        for (name, (content, original)) in self.entries {
            let path = words.add(&format!("{}/{name}", self.root));
            files.push(log.add_file(path, content));
            log.links.extend(original.map(|original| (original, path)));
        }
        files
    }
}
