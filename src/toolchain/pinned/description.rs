//! What a build system has to know of an installed compiler.

use serde::Serialize;

use super::install::Installed;
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Answer, paths};

/// A path in the installation starts from its top. One of the machine is absolute.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Description {
    /// The name of its launcher.
    compiler: &'static str,
    triple: String,
    /// The folders that `#include <...>` searches, in C and in C++.
    c_headers: Vec<String>,
    cxx_headers: Vec<String>,
    /// Where Clang has its own headers and runtimes, from the packages' folder.
    resource_folder: String,
}

impl Description {
    pub fn is_for_macos(&self) -> bool {
        self.triple.contains("-apple-")
    }
}

/// `flags` are for every run of the compiler, and the others for the compiles of one language.
pub fn describe(
    installed: &Installed,
    flags: &[String],
    c_flags: &[String],
    cxx_flags: &[String],
) -> Result<Description> {
    let args = [flags, &["-dumpmachine".into()]].concat();
    let triple = installed.answers.get(&format!("target: {}", shell_words::join(&args)), || {
        let answer = ask(installed, &args)?;
        if !answer.succeeded {
            return Err(Error::Usage(format!(
                "the lock's compiler refuses its flags: {}",
                answer.stderr.trim()
            )));
        }
        Ok(answer.stdout.trim().to_owned())
    })?;
    Ok(Description {
        compiler: installed.programs.compiler_name(),
        triple,
        c_headers: header_folders(installed, &[flags, c_flags].concat(), "c")?,
        cxx_headers: header_folders(installed, &[flags, cxx_flags].concat(), "c++")?,
        resource_folder: installed.programs.resource_folder.clone(),
    })
}

/// The compiler lists the folders even if it then fails, as it does for an `-include` of the project's own.
fn header_folders(installed: &Installed, flags: &[String], language: &str) -> Result<Vec<String>> {
    let args = [flags, &["-E", "-v", "-x", language, "-"].map(String::from)].concat();
    installed.answers.get(&format!("headers: {}", shell_words::join(&args)), || {
        let listing = ask(installed, &args)?.stderr;
        let lines = listing.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
        let mut folders = Vec::new();
        for folder in lines
            .take_while(|line| line.starts_with(' '))
            .map(|line| line.trim().trim_end_matches(" (framework directory)"))
        {
            if let Some(inside) = folder.strip_prefix(&format!("{}/", installed.top)) {
                folders.push(inside.into());
            } else if paths::is_absolute(folder.as_bytes()) && !sys::list_folder(folder.as_ref()).is_empty() {
                folders.push(folder.into());
            }
        }
        Ok(folders)
    })
}

fn ask(installed: &Installed, args: &[String]) -> Result<Answer> {
    let compiler = installed.compiler();
    sys::ask(&compiler, args).map_err(Error::io("run", &compiler))
}
