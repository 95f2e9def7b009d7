//! Reads what `--execution_log_compact_file` writes. Each file and each set of inputs comes once, and has an id.

use prost::Message;

use super::messages::{self, Entry, Kind, OutputKind, RunfilesTree, SymlinkEntrySet};
use super::model::{Content, Log};
use super::runfiles::{Layout, Runfiles};
use super::spawn::{self, Spawn};
use super::words::{Word, Words};
use crate::audit::log_file::LogFile;
use crate::base::diag::Result;
use crate::base::par::Set;

/// Ids count up, but parallel actions write their entries a little out of order.
const MOST_IDS_AHEAD: usize = 1 << 20;

/// What an id stands for.
#[derive(Clone, Copy)]
enum Node {
    File(u32),
    /// With the set of the files in it.
    Directory {
        path: Word,
        set: u32,
    },
    Set(u32),
    /// An index into `Reader::symlink_sets`.
    Symlinks(u32),
}

pub fn read(file: &mut LogFile, runfiles: Runfiles) -> Result<(Log, Words)> {
    let mut reader = Reader { runfiles, ..Reader::default() };
    // The id zero stands for no inputs.
    let empty = reader.log.add_set(Vec::new(), Vec::new());
    reader.nodes.push(Some(Node::Set(empty)));
    let mut count = 0;
    file.for_each_message(|bytes| {
        count += 1;
        let entry = Entry::decode(bytes).map_err(|error| error.to_string())?;
        let id = entry.id as usize;
        if id > count + MOST_IDS_AHEAD {
            return Err(format!("its id, {id}, is far past the last"));
        }
        let Some(kind) = entry.kind else {
            return Err("it is of a kind that this held does not know".into());
        };
        if let Some(node) = reader.add(kind)?
            && id != 0
        {
            reader.nodes.resize(reader.nodes.len().max(id + 1), None);
            reader.nodes[id] = Some(node);
        }
        Ok(())
    })?;
    Ok((reader.log, reader.words))
}

#[derive(Default)]
struct Reader {
    log: Log,
    words: Words,
    nodes: Vec<Option<Node>>,
    symlink_sets: Vec<SymlinkEntrySet>,
    /// The main repository's folder in a tree of runfiles.
    workspace: String,
    runfiles: Runfiles,
}

impl Reader {
    fn add(&mut self, kind: Kind) -> Result<Option<Node>, String> {
        Ok(match kind {
            Kind::Invocation(invocation) => {
                self.log.hash_function = invocation.hash_function_name;
                self.workspace = invocation.workspace_runfiles_directory;
                None
            }
            Kind::File(file) => Some(Node::File(self.add_file(&file.path, &file))),
            Kind::Directory(directory) => {
                let mut files = Vec::new();
                for file in &directory.files {
                    files.push(self.add_file(&format!("{}/{}", directory.path, file.path), file));
                }
                let set = self.log.add_set(files, Vec::new());
                Some(Node::Directory { path: self.words.add(&directory.path), set })
            }
            Kind::UnresolvedSymlink(link) => {
                let content = Content::Link(self.words.add(&link.target_path));
                Some(Node::File(self.log.add_file(self.words.add(&link.path), content)))
            }
            Kind::InputSet(set) => {
                let ids = [set.file_ids, set.directory_ids, set.unresolved_symlink_ids, set.input_ids];
                Some(Node::Set(self.add_set(ids.into_iter().flatten().chain(set.transitive_set_ids))?))
            }
            Kind::Spawn(spawn) => {
                self.add_spawn(&spawn)?;
                None
            }
            Kind::SymlinkAction(action) => {
                self.log
                    .links
                    .push((self.words.add(&action.input_path), self.words.add(&action.output_path)));
                None
            }
            Kind::SymlinkEntrySet(set) => {
                self.symlink_sets.push(set);
                Some(Node::Symlinks(self.symlink_sets.len() as u32 - 1))
            }
            Kind::RunfilesTree(tree) => Some(Node::Set(self.add_runfiles(&tree)?)),
        })
    }

    fn node(&self, id: u32) -> Result<Node, String> {
        self.nodes
            .get(id as usize)
            .copied()
            .flatten()
            .ok_or_else(|| format!("no earlier entry has the id {id}"))
    }

    fn set(&self, id: u32) -> Result<u32, String> {
        match self.node(id)? {
            Node::Set(set) => Ok(set),
            _ => Err(format!("the entry {id} is no set of inputs")),
        }
    }

    fn content(&mut self, file: &messages::File) -> Content {
        match &file.digest {
            Some(digest) => spawn::content(&digest.hash, digest.size_bytes, &mut self.words),
            None => Content::Empty,
        }
    }

    fn add_file(&mut self, path: &str, file: &messages::File) -> u32 {
        let content = self.content(file);
        self.log.add_file(self.words.add(path), content)
    }

    fn add_set(&mut self, ids: impl Iterator<Item = u32>) -> Result<u32, String> {
        let mut files = Vec::new();
        let mut sets = Vec::new();
        for id in ids {
            match self.node(id)? {
                Node::File(file) => files.push(file),
                Node::Directory { set, .. } | Node::Set(set) => sets.push(set),
                Node::Symlinks(_) => return Err(format!("the entry {id} is no input")),
            }
        }
        Ok(self.log.add_set(files, sets))
    }

    fn add_spawn(&mut self, spawn: &messages::Spawn) -> Result<(), String> {
        let mut declared = Vec::new();
        let mut outputs = Vec::new();
        for output in &spawn.outputs {
            let id =
                match output.kind.as_ref().ok_or("an output is of a kind that this held does not know")? {
                    OutputKind::Missing(path) => {
                        declared.push(self.words.add(path));
                        continue;
                    }
                    OutputKind::File(id)
                    | OutputKind::Directory(id)
                    | OutputKind::UnresolvedSymlink(id)
                    | OutputKind::Any(id) => *id,
                };
            match self.node(id)? {
                Node::File(file) => {
                    declared.push(self.log.files[file as usize].path);
                    outputs.push(file);
                }
                Node::Directory { path, set } => {
                    declared.push(path);
                    outputs.extend(&self.log.sets[set as usize].files);
                }
                _ => return Err(format!("the entry {id} is no output")),
            }
        }
        let spawn = Spawn {
            label: &spawn.target_label,
            mnemonic: &spawn.mnemonic,
            first_output: declared.into_iter().min_by_key(|&path| &self.words[path]),
            arguments: spawn.args.iter().map(String::as_str).collect(),
            environment: pairs(&spawn.env_vars),
            platform: spawn.platform.as_ref().map(|platform| pairs(&platform.properties)).unwrap_or_default(),
            inputs: self.set(spawn.input_set_id)?,
            outputs,
            runner: &spawn.runner,
            has_failed: spawn.exit_code != 0 || !spawn.status.is_empty(),
            was_cached: spawn.cache_hit,
        };
        spawn.add_to(&mut self.log, &mut self.words);
        Ok(())
    }

    /// A later name takes the place of an earlier one, as it does in the tree.
    fn add_runfiles(&mut self, tree: &RunfilesTree) -> Result<u32, String> {
        let mut layout = Layout::new(tree, &self.workspace);
        for (name, content, original) in self.symlinks(tree.symlinks_id)? {
            layout.add_in_workspace(&name, content, Some(original));
        }
        let artifacts = self.set(tree.input_set_id)?;
        let mut sets = Vec::new();
        match self.runfiles {
            Runfiles::ByOriginalPaths => sets.push(artifacts),
            Runfiles::ByPathsInTree => {
                for file in self.log.flatten(artifacts) {
                    layout.add_artifact(&self.words[file.path], file);
                }
            }
        }
        for name in &tree.empty_files {
            layout.add_empty_file(name);
        }
        for (name, content, original) in self.symlinks(tree.root_symlinks_id)? {
            layout.add_at_root(&name, content, Some(original));
        }
        if let Some(manifest) = &tree.repo_mapping_manifest {
            let content = self.content(manifest);
            layout.add_at_root("_repo_mapping", content, None);
        }
        let files = layout.add_to(self.runfiles, &mut self.log, &mut self.words);
        Ok(self.log.add_set(files, sets))
    }

    /// Each name that a set of symbolic links gives, with the content and the path of its file.
    fn symlinks(&self, id: u32) -> Result<Vec<(String, Content, Word)>, String> {
        let mut named = Vec::new();
        let mut ids = Set::from_iter(Some(id).filter(|&id| id != 0));
        let mut next = 0;
        while let Some(&id) = ids.get_index(next) {
            let Node::Symlinks(index) = self.node(id)? else {
                return Err(format!("the entry {id} is no set of links"));
            };
            let set = &self.symlink_sets[index as usize];
            for (name, &target) in &set.direct_entries {
                let (top, files) = match self.node(target)? {
                    Node::File(file) => {
                        (self.log.files[file as usize].path, vec![self.log.files[file as usize]])
                    }
                    Node::Directory { path, set } => (path, self.log.flatten(set)),
                    _ => return Err(format!("the entry {target} is no file")),
                };
                for file in files {
                    let below = self.words[file.path].strip_prefix(&self.words[top]).unwrap_or_default();
                    named.push((format!("{name}{below}"), file.content, file.path));
                }
            }
            ids.extend(&set.transitive_set_ids);
            next += 1;
        }
        // A set's own names win over those of the sets under it.
        named.reverse();
        Ok(named)
    }
}

fn pairs(variables: &[messages::Variable]) -> Vec<(&str, &str)> {
    variables.iter().map(|variable| (variable.name.as_str(), variable.value.as_str())).collect()
}
