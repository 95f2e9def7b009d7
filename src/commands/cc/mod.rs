//! `held cc`: a compiler driver that only links, so that a link needs no compiler.

mod declared;
mod expand;
mod request;
mod runtimes;
mod stub;

use std::process::ExitCode;

use self::request::Request;
use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::text::{BStr, BString, ByteSlice};
use crate::cli::config_file::ConfigFile;
use crate::cli::response::split_response;
use crate::input::Files;
use crate::link::driver;

/// These bound both a cycle and a tree of files that each name the next twice.
const MOST_PARAMETER_FILES: usize = 1000;
const MOST_REPEATED_BYTES: usize = 16 << 20;

/// Link as gcc or clang would, with neither
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    #[arg(allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    pub flags: Vec<std::ffi::OsString>,
}

const HELP: &str = "\
Usage: held cc --config=HELD_TOML [FLAGS] FILES...

Links as gcc or clang would with the same flags, and runs neither. `held sysroot` writes HELD_TOML.

  --config=FILE             the compiler's start files and default libraries
  --driver-mode=g++         link C++, as g++ and clang++ do
  --interface-library=FILE  also write a stub of the shared library, for dependents to link against
  --declared-inputs=FILE    read only what FILE lists and what this command names by a relative path
  -Wl,FLAG  -Xlinker FLAG   pass a flag to the linker
  -###                      print the linker's arguments and stop
";

pub fn run(args: &[BString]) -> ExitCode {
    link(args).unwrap_or_else(|error| super::fail(&error, ExitCode::FAILURE))
}

fn link(args: &[BString]) -> Result<ExitCode> {
    let mut files = Files::default();
    let args = with_parameter_files(args, &mut files)?;
    match args.iter().map(|arg| arg.as_bytes()).collect::<Vec<_>>()[..] {
        [] | [b"--help" | b"-h"] => {
            sys::print(HELP)?;
            return Ok(ExitCode::SUCCESS);
        }
        [b"--version" | b"-v"] => return Ok(driver::link(&["--version".into()], files)),
        _ => {}
    }
    let request = Request::parse(&args)?;
    let path = request.config.as_ref().map(BStr::new).ok_or_else(|| {
        Error::Usage("held cc needs --config=FILE; `held sysroot --cc=COMPILER DIR` writes one".into())
    })?;
    let config = ConfigFile::parse(path, crate::input::utf8(path, files.read(path, "--config")?)?)?;
    let mut link = expand::link_arguments(&request, &config, path)?;
    link.extend(declared::flags(&request, &files));
    if request.verbose || request.dry_run {
        sys::eprint(&format!("held {}\n", shell_words::join(link.iter().map(|arg| arg.to_str_lossy()))));
    }
    if request.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    match &request.interface_library {
        Some(path) => Ok(stub::link(&link, files, path.as_ref())),
        None => Ok(driver::link(&link, files)),
    }
}

/// Replaces each `@FILE` with the arguments in it.
fn with_parameter_files(args: &[BString], files: &mut Files) -> Result<Vec<BString>> {
    let mut pending: Vec<BString> = args.iter().rev().cloned().collect();
    let mut expanded = Vec::new();
    let mut opened: Vec<BString> = Vec::new();
    let mut bytes_read_again = 0;
    while let Some(arg) = pending.pop() {
        let Some(path) = arg.strip_prefix(b"@").map(BStr::new) else {
            expanded.push(arg);
            continue;
        };
        let text = files.read_text(path, "the command line")?;
        if opened.iter().any(|earlier| earlier == path) {
            bytes_read_again += text.len();
        }
        opened.push(path.into());
        if opened.len() > MOST_PARAMETER_FILES || bytes_read_again > MOST_REPEATED_BYTES {
            return Err(Error::bad_file(path, "too many parameter files; does one of them name itself?"));
        }
        pending.extend(split_response(path, text)?.into_iter().rev());
    }
    Ok(expanded)
}
