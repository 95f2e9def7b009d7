//! What held knows of two builds that it has run itself.

use std::path::PathBuf;

pub struct OwnBuilds {
    /// Each holds a workspace.
    pub checkouts: [PathBuf; 2],
    pub execution_roots: [PathBuf; 2],
    /// Each variable that held has varied, as `NAME=VALUE` for A and for B.
    pub varied: Vec<[String; 2]>,
    /// Whether the sandbox had each build's time zone in its `/etc`.
    pub has_zoned_sandbox: bool,
}
