//! `held sysroot`: copies what a compiler links with, and writes down how it does so.

mod contents;
mod link_line;
mod shared_runtime;
mod survey;

use std::process::ExitCode;

use super::split_glibc;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::base::sys::{self, Mode, NewFolder};
use crate::cli::compiler::Compiler;
use crate::cli::config_file::ConfigFile;
use contents::Contents;
use link_line::Probe;

/// Parts of the C library and of the compiler's own that programs ask for by name.
const USUAL_LIBRARIES: &[&str] = &[
    "BrokenLocale",
    "anl",
    "atomic",
    "backtrace",
    "c++",
    "c++abi",
    "c++experimental",
    "crypt",
    "dl",
    "g",
    "gcc_eh",
    "gcov",
    "gomp",
    "itm",
    "m",
    "mcheck",
    "mvec",
    "omp",
    "pthread",
    "pthread_nonshared",
    "quadmath",
    "resolv",
    "rt",
    "ssp_nonshared",
    "stdc++",
    "stdc++_libbacktrace",
    "stdc++exp",
    "stdc++fs",
    "supc++",
    "thread_db",
    "util",
];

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

pub fn run(args: &Arguments) -> Result<ExitCode> {
    let probe = Probe { compiler: &args.cc, flags: &args.cc_flag };
    let plain = probe.link_line(&[])?;
    for folders in &plain.host_run_paths {
        Reporter::default().warn(format_args!(
            "leaving out the compiler's -rpath {folders}, which would tie every output to this machine; \
             --cc-flag=-Wl,-rpath,{folders} keeps it"
        ));
    }
    let arena = Arena::default();
    let mut contents = Contents::new(&arena, &plain);
    let mut compiler = survey::describe(&probe, &plain, &mut contents)?;
    for name in USUAL_LIBRARIES {
        contents.adopt_if_present(&[format!("-l{name}")])?;
    }
    for name in args.library.iter().chain(&super::pinned::libraries::of_compiler(args.cc.as_ref())?) {
        contents.adopt(&[format!("-l{name}")])?;
    }
    link_all_parts_of_glibc(&mut compiler, &contents);
    if !args.no_runtime {
        contents.add_shared_runtime()?;
    }
    let config = ConfigFile::for_sysroot(compiler);
    let folder = NewFolder::create(args.folder.as_ref())?;
    for (name, bytes) in contents.files().chain([("held.toml", config.as_bytes())]) {
        folder.staging.write(name, bytes, Mode::Data)?;
    }
    folder.publish()?;
    if args.verbose {
        sys::print(contents.sources().map(|source| format!("{source}\n")).collect::<String>())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn link_all_parts_of_glibc(compiler: &mut Compiler, contents: &Contents) {
    let parts = split_glibc::parts(|name| contents.has_shared_library(name));
    for (kind, recipe) in &mut compiler.outputs {
        let variants = [&mut recipe.static_libgcc_libraries, &mut recipe.shared_libgcc_libraries];
        for libraries in variants.into_iter().flatten().chain([&mut recipe.libraries]) {
            split_glibc::link_with_libc(libraries, &parts, kind.is_static());
        }
    }
}
