//! Has `tests/checker` hold each of held's images against its inputs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::link::{Link, held};

/// It is built here, since `cargo test --test random_windows` builds no examples.
static CHECKER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_BIN_EXE_held")).parent().unwrap();
    let profile = folder.file_name().unwrap().to_str().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--quiet", "--offline", "--example=checker"]);
    cargo.args(["--profile", if profile == "debug" { "dev" } else { profile }]);
    assert!(cargo.arg("--target-dir").arg(folder.parent().unwrap()).status().unwrap().success());
    folder.join("examples/checker")
});

pub fn check(link: &Link, _image: &[u8], _messages: &str) -> Result<(), String> {
    let mut checker = Command::new(&*CHECKER);
    checker.args(["--no-peers", "--given=held.out", &held()]).args(link.arguments.split_whitespace());
    let result = checker.current_dir(link.folder.get().unwrap()).output().unwrap();
    if result.status.success() {
        return Ok(());
    }
    Err(String::from_utf8_lossy(&result.stderr).lines().next().unwrap_or_default().into())
}
