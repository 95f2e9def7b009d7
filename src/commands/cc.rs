//! `held cc`: a compiler driver that only links.

use std::process::ExitCode;

use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::sys;
use crate::base::text::{BString, ByteSlice};
use crate::cli::expand::expand_response_files;
use crate::cli::microsoft;
use crate::input::Files;
use crate::link::driver;
use crate::toolchain::cc;

const CXX_MODE: &str = "--driver-mode=g++";

/// Link as gcc or clang would, with neither
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    #[arg(allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    pub flags: Vec<std::ffi::OsString>,
}

const HELP: &str = "\
Usage: held cc --config=HELD_TOML [FLAGS] FILES...
       held cc --target=arm64-apple-macos13 -isysroot SDK [FLAGS] FILES...
       held cc -flavor link [FLAGS] FILES...

Links as gcc or clang would with the same flags, and runs neither. `held sysroot` writes HELD_TOML.
With `-flavor link`, it takes link.exe's flags, and adds a /libpath for each folder in $LIB.

  --config=FILE             the compiler's start files and default libraries; or -Wl,--config=FILE
  --driver-mode=g++         link C++, as g++ and clang++ do
  --interface-library=FILE  also write a stub of the shared library, for dependents to link against
  --declared-inputs=FILE    read only what FILE lists and what this command names by a relative path
  -Wl,--lto-compiler=FILE   the GCC or Clang that compiles for -flto
  -Wl,FLAG  -Xlinker FLAG   pass a flag to the linker
  -###                      print the linker's arguments and stop
";

/// Runs as `held-c++`. The name chooses C++, so a build needs no flag that only Clang's driver knows.
pub fn run_for_cxx(args: &[BString]) -> ExitCode {
    run(&[&[CXX_MODE.into()], args].concat())
}

pub fn run(args: &[BString]) -> ExitCode {
    link(args).unwrap_or_else(|error| super::fail(&error, ExitCode::FAILURE))
}

fn link(args: &[BString]) -> Result<ExitCode> {
    let arena = driver::arena();
    let mut files = Files::new(&arena);
    if args.first_chunk().is_some_and(|first| *first == microsoft::FLAVOR) {
        return Ok(driver::link(&cc::with_library_folders(args), files));
    }
    let args = expand_response_files(args, &mut files)?;
    let words: Vec<&[u8]> = args.iter().map(|arg| arg.as_bytes()).collect();
    match words.strip_prefix(&[CXX_MODE.as_bytes()]).unwrap_or(&words) {
        [] | [b"--help" | b"-h"] => {
            sys::print(HELP)?;
            return Ok(ExitCode::SUCCESS);
        }
        [b"--version" | b"-v"] => return Ok(driver::link(&["--version".into()], files)),
        _ => {}
    }

    let plan = cc::plan(&args, &mut files)?;
    if let Some(warning) = plan.warning {
        Reporter::default().warn(warning);
    }
    if plan.is_verbose || plan.is_dry_run {
        let line = shell_words::join(plan.linker_arguments.iter().map(|arg| arg.to_str_lossy()));
        sys::eprint(&format!("held {line}\n"));
    }
    if plan.is_dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    Ok(driver::link(&plan.linker_arguments, files))
}
