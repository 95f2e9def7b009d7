//! The messages of a compact log, with the fields that held reads. Their numbers are those of Bazel's `spawn.proto`.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

#[derive(Message)]
pub struct Entry {
    /// By which later entries refer to it.
    #[prost(uint32, tag = "1")]
    pub id: u32,
    #[prost(oneof = "Kind", tags = "2, 3, 4, 5, 6, 7, 8, 9, 10")]
    pub kind: Option<Kind>,
}

#[derive(Oneof)]
pub enum Kind {
    #[prost(message, tag = "2")]
    Invocation(Invocation),
    #[prost(message, tag = "3")]
    File(File),
    #[prost(message, tag = "4")]
    Directory(Directory),
    #[prost(message, tag = "5")]
    UnresolvedSymlink(UnresolvedSymlink),
    #[prost(message, tag = "6")]
    InputSet(InputSet),
    #[prost(message, tag = "7")]
    Spawn(Spawn),
    #[prost(message, tag = "8")]
    SymlinkAction(SymlinkAction),
    #[prost(message, tag = "9")]
    SymlinkEntrySet(SymlinkEntrySet),
    #[prost(message, tag = "10")]
    RunfilesTree(RunfilesTree),
}

#[derive(Message)]
pub struct Invocation {
    #[prost(string, tag = "1")]
    pub hash_function_name: String,
    #[prost(string, tag = "2")]
    pub workspace_runfiles_directory: String,
}

#[derive(Message)]
pub struct File {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(message, optional, tag = "2")]
    pub digest: Option<Digest>,
}

#[derive(Message)]
pub struct Digest {
    #[prost(string, tag = "1")]
    pub hash: String,
    #[prost(uint64, tag = "2")]
    pub size_bytes: u64,
}

#[derive(Message)]
pub struct Directory {
    #[prost(string, tag = "1")]
    pub path: String,
    /// Their paths start from the directory.
    #[prost(message, repeated, tag = "2")]
    pub files: Vec<File>,
}

#[derive(Message)]
pub struct UnresolvedSymlink {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(string, tag = "2")]
    pub target_path: String,
}

/// The first compact logs had a field for each kind of input, and later ones have `input_ids`.
#[derive(Message)]
pub struct InputSet {
    #[prost(uint32, repeated, tag = "1")]
    pub file_ids: Vec<u32>,
    #[prost(uint32, repeated, tag = "2")]
    pub directory_ids: Vec<u32>,
    #[prost(uint32, repeated, tag = "3")]
    pub unresolved_symlink_ids: Vec<u32>,
    #[prost(uint32, repeated, tag = "4")]
    pub transitive_set_ids: Vec<u32>,
    #[prost(uint32, repeated, tag = "5")]
    pub input_ids: Vec<u32>,
}

#[derive(Message)]
pub struct Spawn {
    #[prost(string, repeated, tag = "1")]
    pub args: Vec<String>,
    #[prost(message, repeated, tag = "2")]
    pub env_vars: Vec<Variable>,
    #[prost(message, optional, tag = "3")]
    pub platform: Option<Platform>,
    /// The tools are among them. Zero stands for the empty set.
    #[prost(uint32, tag = "4")]
    pub input_set_id: u32,
    #[prost(message, repeated, tag = "6")]
    pub outputs: Vec<Output>,
    #[prost(string, tag = "7")]
    pub target_label: String,
    #[prost(string, tag = "8")]
    pub mnemonic: String,
    #[prost(int32, tag = "9")]
    pub exit_code: i32,
    #[prost(string, tag = "10")]
    pub status: String,
    #[prost(string, tag = "11")]
    pub runner: String,
    #[prost(bool, tag = "12")]
    pub cache_hit: bool,
}

#[derive(Message)]
pub struct Variable {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "2")]
    pub value: String,
}

#[derive(Message)]
pub struct Platform {
    #[prost(message, repeated, tag = "1")]
    pub properties: Vec<Variable>,
}

#[derive(Message)]
pub struct Output {
    #[prost(oneof = "OutputKind", tags = "1, 2, 3, 4, 5")]
    pub kind: Option<OutputKind>,
}

/// As with inputs, `Any` has taken the place of the first three.
#[derive(Oneof)]
pub enum OutputKind {
    #[prost(uint32, tag = "1")]
    File(u32),
    #[prost(uint32, tag = "2")]
    Directory(u32),
    #[prost(uint32, tag = "3")]
    UnresolvedSymlink(u32),
    /// The path of an output that was declared and not made.
    #[prost(string, tag = "4")]
    Missing(String),
    #[prost(uint32, tag = "5")]
    Any(u32),
}

#[derive(Message)]
pub struct SymlinkAction {
    #[prost(string, tag = "1")]
    pub input_path: String,
    #[prost(string, tag = "2")]
    pub output_path: String,
}

#[derive(Message)]
pub struct SymlinkEntrySet {
    #[prost(btree_map = "string, uint32", tag = "1")]
    pub direct_entries: BTreeMap<String, u32>,
    #[prost(uint32, repeated, tag = "2")]
    pub transitive_set_ids: Vec<u32>,
}

#[derive(Message)]
pub struct RunfilesTree {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(uint32, tag = "2")]
    pub input_set_id: u32,
    #[prost(uint32, tag = "3")]
    pub symlinks_id: u32,
    #[prost(uint32, tag = "4")]
    pub root_symlinks_id: u32,
    #[prost(string, repeated, tag = "5")]
    pub empty_files: Vec<String>,
    #[prost(message, optional, tag = "6")]
    pub repo_mapping_manifest: Option<File>,
    #[prost(bool, tag = "7")]
    pub legacy_external_runfiles: bool,
}
