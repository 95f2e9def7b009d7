//! Has the checker examine held's output, whatever the peers make of the link.

use std::path::Path;
use std::process::Command;

use crate::link::Link;

pub fn check(link: &Link, _: &[u8], _: &str) -> Result<(), String> {
    let checker = Path::new(env!("CARGO_BIN_EXE_held")).with_file_name("examples/checker");
    let mut command = Command::new(checker);
    command.args(["--given=held.out", "held", "-flavor", "darwin"]).args(link.arguments.split_whitespace());
    let result = command
        .current_dir(link.folder.get().unwrap())
        .output()
        .expect("`cargo build --examples` makes the checker");
    if result.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&result.stderr).into_owned()) }
}
