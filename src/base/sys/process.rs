//! Runs a compiler, to ask it how it links. A link itself runs nothing.

use std::io;
use std::process::{Command, Stdio};

pub struct Answer {
    pub succeeded: bool,
    pub stderr: String,
}

pub fn ask(program: &str, args: &[&str]) -> io::Result<Answer> {
    let mut command = Command::new(program);
    // These would put one user's folders into an answer that a whole team shares.
    command.env("LC_ALL", "C").env_remove("LIBRARY_PATH").env_remove("COMPILER_PATH");
    let output = command.args(args).stdin(Stdio::null()).output()?;
    Ok(Answer { succeeded: output.status.success(), stderr: String::from_utf8_lossy(&output.stderr).into() })
}
