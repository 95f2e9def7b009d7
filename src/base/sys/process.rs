//! Runs other programs, to ask them something or for `--lto-compiler`. No other link runs anything.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::ability::Ability;
use super::host;
use super::signals::{self, Delay};
use crate::base::diag::{Error, Result};

/// The processor and the system that held was built for, as in `aarch64-macos`.
pub fn host_name() -> String {
    format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS)
}

/// Refuses a job by name if this host cannot do it.
pub fn require(ability: Ability) -> Result<()> {
    if host::can(ability) {
        return Ok(());
    }
    let (job, cure) = ability.name_and_cure();
    Err(Error::Usage(format!("{job} does not work on {}; {cure}", host::NAME)))
}

/// How a program ended, and what it printed.
pub struct Answer {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

/// Runs `program` to its end, with no input.
pub fn ask(program: impl AsRef<OsStr>, args: &[impl AsRef<OsStr>]) -> io::Result<Answer> {
    ask_with(program, args, &[])
}

/// As [`ask`], with further `variables` in its environment.
pub fn ask_with(
    program: impl AsRef<OsStr>,
    args: &[impl AsRef<OsStr>],
    variables: &[(&str, &str)],
) -> io::Result<Answer> {
    let mut command = Command::new(program);
    command.envs(variables.iter().copied());
    // These would put one user's folders into an answer that a whole team shares.
    command.env("LC_ALL", "C").env_remove("LIBRARY_PATH").env_remove("COMPILER_PATH");
    answer_of(command.args(args))
}

/// Runs `program` in `folder`, with held's own environment but for the variables in `unset`.
pub fn ask_in(
    folder: &Path,
    program: impl AsRef<OsStr>,
    args: &[impl AsRef<OsStr>],
    unset: &[&str],
) -> io::Result<Answer> {
    let mut command = Command::new(program);
    for name in unset {
        command.env_remove(name);
    }
    answer_of(command.args(args).current_dir(folder).env("PWD", folder))
}

/// Whether the programs that [`ask`] runs get this variable.
pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some()
}

/// The value of a variable that a launcher may hand on to its program.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

/// Runs `program` in `folder`, with no environment but `variables`.
pub fn run_isolated(
    folder: &Path,
    program: &Path,
    args: &[&Path],
    variables: &[(&str, &OsStr)],
) -> io::Result<Answer> {
    let mut command = Command::new(program);
    command.args(args).current_dir(folder);
    command.env_clear().envs(variables.iter().copied());
    answer_of(&mut command)
}

/// Runs `command` with held's own streams and no environment but `variables`. Gives whether it succeeded.
pub fn run_openly(command: &[&OsStr], variables: &[(&str, &OsStr)]) -> io::Result<bool> {
    let mut program = Command::new(command[0]);
    program.args(&command[1..]).env_clear().envs(variables.iter().copied());
    Ok(output_of(&mut program)?.status.success())
}

fn output_of(command: &mut Command) -> io::Result<Output> {
    let delay = Delay::start_watching()?;
    let child = command.spawn()?;
    drop(delay);
    let output = child.wait_with_output()?;
    signals::end_if_signalled();
    Ok(output)
}

fn answer_of(command: &mut Command) -> io::Result<Answer> {
    let output = output_of(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    Ok(Answer {
        succeeded: output.status.success(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}

/// Replaces this process with `command`, which gets no environment but `variables`. It returns only if that fails.
pub fn become_program(command: &[OsString], variables: Vec<(&str, OsString)>) -> io::Error {
    let mut program = Command::new(&command[0]);
    program.args(&command[1..]).env_clear().envs(variables);
    host::process::replace_with(&mut program)
}

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn exit_successfully() -> ! {
    signals::remove_temporaries();
    std::process::exit(0)
}
