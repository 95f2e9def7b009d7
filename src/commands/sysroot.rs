//! `held sysroot`: copies what a compiler links with.

use std::process::ExitCode;

use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::sys;
use crate::toolchain::pinned::answers::Answers;
use crate::toolchain::sysroot::{self, Request};

/// Copy a compiler's link-time files into a relocatable sysroot, with a held.toml for `held cc`
#[derive(clap::Args)]
pub struct Arguments {
    /// GCC or Clang, by path or by name
    #[arg(long, value_name = "COMPILER")]
    cc: String,
    /// A flag for the compiler, such as --target=, --sysroot= or -L (repeatable)
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    cc_flag: Vec<String>,
    /// A further library to copy, named as for -l (repeatable)
    #[arg(short, long, value_name = "NAME")]
    library: Vec<String>,
    /// Leave out the folder `runtime`, if programs are to load the machine's own shared libraries
    #[arg(long)]
    no_runtime: bool,
    /// Print the path of each file that was copied
    #[arg(short, long)]
    verbose: bool,
    /// The folder to make; it must be new or empty
    #[arg(value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    folder: String,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let request = Request {
        compiler: &arguments.cc,
        compiler_flags: &arguments.cc_flag,
        libraries: &arguments.library,
        wants_runtime: !arguments.no_runtime,
        folder: arguments.folder.as_ref(),
        answers: &Answers::default(),
    };
    let copied = sysroot::create(&request, &Reporter::default())?;
    if arguments.verbose {
        let lines: String = copied.iter().map(|path| format!("{path}\n")).collect();
        sys::print(lines)?;
    }
    Ok(ExitCode::SUCCESS)
}
