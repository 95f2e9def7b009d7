//! Puts `tests/checker` between a case and held.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Case, HELD, Outcome};

/// The checker's program. It is built here, since `cargo test --test cases` builds no examples.
pub static CHECKER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(HELD).parent().unwrap();
    let profile = folder.file_name().unwrap().to_str().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--offline", "--example=checker"]);
    cargo.args(["--profile", if profile == "debug" { "dev" } else { profile }]);
    Outcome::of(cargo.arg("--target-dir").arg(folder.parent().unwrap())).succeeds();
    folder.join("examples/checker")
});

/// Complaints go to a file, where no `!` or `|| true` of a script can lose them.
const COMPLAINTS: &str = ".linkers/complaints";

impl Case {
    /// The words that go before a linker's own, to have its links checked.
    pub(super) fn checker_words(&self) -> [String; 4] {
        [
            CHECKER.display().to_string(),
            format!("--complaints={}", self.path(COMPLAINTS).display()),
            format!("--seen={}", self.path(".linkers/seen").display()),
            format!("--tools={}", std::env::var("PATH").unwrap()),
        ]
    }

    /// Makes `stand_in` a program that runs `linker` under the checker.
    pub(super) fn write_stand_in(&self, stand_in: &Path, linker: &Path) {
        let checker = shell_words::join(self.checker_words());
        let linker = shell_words::quote(linker.to_str().unwrap());
        let script = format!("#!/bin/sh\nexec {checker} {linker} \"$@\"\n");
        // A file that this process wrote could still be open in another case's child, and could not be run.
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#]);
        Outcome::of(shell.arg(stand_in).arg(script)).succeeds();
    }

    #[track_caller]
    pub(super) fn assert_no_complaints(&self) {
        if let Ok(complaints) = std::fs::read(self.path(COMPLAINTS)) {
            panic!("the checker rejects a link: {}", String::from_utf8_lossy(&complaints));
        }
    }
}
