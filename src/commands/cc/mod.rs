//! `held cc`: a compiler driver that only links, so that a link needs no compiler.

mod buck2;
mod declared;
mod expand;
mod flags;
mod request;
mod runtimes;

use std::process::ExitCode;

use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys;
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::config_file::ConfigFile;
use crate::cli::expand::expand_response_files;
use crate::cli::microsoft::FLAVOR;
use crate::input::Files;
use crate::link::driver;
use buck2::Buck2Link;
use request::Request;

/// Link as gcc or clang would, with neither
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    #[arg(allow_hyphen_values = true, value_hint = clap::ValueHint::FilePath)]
    pub flags: Vec<std::ffi::OsString>,
}

const HELP: &str = "\
Usage: held cc --config=HELD_TOML [FLAGS] FILES...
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

/// As `held-c++`, which takes no flag that only Clang's driver would know.
pub fn run_for_cxx(args: &[BString]) -> ExitCode {
    run(&[&["--driver-mode=g++".into()], args].concat())
}

const STATIC_CXX_LIBRARY_IS_UNUSED: &str = "\
-static-libstdc++ has no effect on a C++ library that -l names
>>> under Bazel, use the feature static_runtime_libraries in its place and in that of -static-libgcc";

pub fn run(args: &[BString]) -> ExitCode {
    link(args).unwrap_or_else(|error| super::fail(&error, ExitCode::FAILURE))
}

fn link(args: &[BString]) -> Result<ExitCode> {
    let arena = driver::arena();
    let mut files = Files::new(&arena);
    if args.first_chunk::<2>().is_some_and(|first| *first == FLAVOR) {
        let folders = sys::microsoft_library_folders().into_iter().map(|folder| join!("/libpath:", folder));
        return Ok(driver::link(&Vec::from_iter(args.iter().cloned().chain(folders)), files));
    }
    let args = expand_response_files(args, &mut files)?;
    match args.iter().map(|arg| arg.as_bytes()).collect::<Vec<_>>()[..] {
        [] | [b"--driver-mode=g++"] | [b"--help" | b"-h"] | [b"--driver-mode=g++", b"--help" | b"-h"] => {
            sys::print(HELP)?;
            return Ok(ExitCode::SUCCESS);
        }
        [b"--version" | b"-v"] | [b"--driver-mode=g++", b"--version" | b"-v"] => {
            return Ok(driver::link(&["--version".into()], files));
        }
        _ => {}
    }
    let buck2 = Buck2Link::recognise(&args);
    let request = match &buck2 {
        Some(link) => Request::parse(&link.driver_arguments()?)?,
        None => Request::parse(&args)?,
    };
    let path = request.config.as_ref().map(BStr::new).ok_or_else(|| {
        Error::Usage("held cc needs --config=FILE; `held sysroot --cc=COMPILER DIR` writes one".into())
    })?;
    let config = ConfigFile::parse(path, crate::input::utf8(path, files.read(path, "--config")?)?)?;
    let mut link = expand::link_arguments(&request, &config, path)?;
    link.extend(declared::flags(&request, &files, buck2.as_ref())?);
    if request.passes_over_static_cxx_library() {
        Reporter::default().warn(STATIC_CXX_LIBRARY_IS_UNUSED);
    }
    if request.verbose || request.dry_run {
        sys::eprint(&format!("held {}\n", shell_words::join(link.iter().map(|arg| arg.to_str_lossy()))));
    }
    if request.dry_run {
        return Ok(ExitCode::SUCCESS);
    }
    Ok(driver::link(&link, files))
}
