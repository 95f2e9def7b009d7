//! `held cc`: a compiler driver that only links, so that a link needs no compiler.

mod buck2;
mod darwin;
mod declared;
mod expand;
mod flags;
mod request;
mod runtimes;

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::text::{BStr, BString, join};
use crate::cli::config_file::ConfigFile;
use crate::input::{self, Files};
use buck2::Buck2Link;
use darwin::DarwinLink;
use request::Request;

/// The link that a driver's command line comes to.
pub struct Plan {
    pub linker_arguments: Vec<BString>,
    /// `-v` was given.
    pub is_verbose: bool,
    /// `-###` was given.
    pub is_dry_run: bool,
    pub warning: Option<&'static str>,
}

const STATIC_CXX_LIBRARY_IS_UNUSED: &str = "\
-static-libstdc++ has no effect on a C++ library that -l names
>>> under Bazel, use the feature static_runtime_libraries in its place and in that of -static-libgcc";

/// `args` are those of gcc or clang, with the response files expanded.
pub fn plan(args: &[BString], files: &mut Files) -> Result<Plan> {
    let buck2 = Buck2Link::recognise(args);
    let darwin = DarwinLink::recognise(args);
    let request = match (&darwin, &buck2) {
        (Some(link), _) => Request::parse(&link.driver_arguments)?,
        (None, Some(link)) => Request::parse(&link.driver_arguments()?)?,
        (None, None) => Request::parse(args)?,
    };
    let mut linker_arguments = match darwin {
        Some(link) => link.link_arguments(&request, files)?,
        None => by_config_file(&request, files)?,
    };
    linker_arguments.extend(declared::flags(&request, files, buck2.as_ref())?);
    let warning =
        if request.passes_over_static_cxx_library() { Some(STATIC_CXX_LIBRARY_IS_UNUSED) } else { None };
    Ok(Plan { linker_arguments, is_verbose: request.verbose, is_dry_run: request.dry_run, warning })
}

fn by_config_file(request: &Request, files: &mut Files) -> Result<Vec<BString>> {
    let Some(path) = &request.config else {
        return Err(Error::Usage(
            "held cc needs --config=FILE; `held sysroot --cc=COMPILER DIR` writes one".into(),
        ));
    };
    let path = BStr::new(path);
    let config = ConfigFile::parse(path, input::utf8(path, files.read(path, "--config")?)?)?;
    expand::link_arguments(request, &config, path)
}

/// link.exe's arguments, and a `/libpath` for each folder that `$LIB` names.
pub fn with_library_folders(args: &[BString]) -> Vec<BString> {
    let mut args = args.to_vec();
    for folder in sys::microsoft_library_folders() {
        args.push(join!("/libpath:", folder));
    }
    args
}
