//! How a command ended.

use std::process::Command;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    command: String,
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self {
            command: format!("{command:?}"),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    /// The standard output of a command that has to succeed.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert!(self.code == Some(0), "{}", self.story());
        self.stdout
    }

    /// The standard error of a command that has to fail, but not crash.
    #[track_caller]
    pub fn fails(self) -> String {
        // A compiler driver turns its linker's crash into a plain failure.
        let crashed = ["panicked at", "terminated with signal"].iter().any(|sign| self.stderr.contains(sign));
        assert!(matches!(self.code, Some(1 | 2)) && !crashed, "expected an error, but {}", self.story());
        self.stderr
    }

    /// Both streams.
    pub fn messages(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    fn story(&self) -> String {
        format!("{} ended with {:?}:\n{}", self.command, self.code, self.messages())
    }
}
