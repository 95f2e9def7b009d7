//! The links that a pinned compiler makes with its own `ld`, as for a genrule's `$(CC)`.
//!
//! No toolchain adds flags to them. Yet what links and runs with the machine's compiler should do so with this one,
//! although its C library is older than the machine's and its C++ library may be newer.

use std::path::Path;

use super::launcher;
use super::programs::{LAUNCHERS_FOLDER, Programs};
use crate::base::diag::Result;
use crate::base::sys;
use crate::base::sys::paths::{as_path, of_path};
use crate::base::text::{BString, ByteSlice, join};
use crate::cli::expand::expand_response_files;
use crate::input::Files;
use crate::toolchain::files::peek;
use crate::toolchain::split_glibc;

/// Bazel's rule writes this into the installation. It has a value for `--runfiles-library` on each line.
const RUNFILES_LIBRARIES_FILE: &str = "runfiles-libraries.txt";

/// GNU ld lets GCC's nested functions and spare names in version scripts pass.
const AS_GNU_LD: [&str; 2] = ["-zexecstack-if-needed", "--undefined-version"];

const CXX_LIBRARIES: [(&str, &str); 2] = [("-lc++", "-l:libc++.a"), ("-lstdc++", "-l:libstdc++.a")];

/// The arguments of the link, given those that the compiler passed.
pub fn arguments(args: &[BString], files: &mut Files) -> Result<Vec<BString>> {
    let top = launcher::own_installation("ld")?;
    let programs = Programs::read(&top)?;
    let mut args = expand_response_files(args, files)?;
    let has = |flag: &str| args.iter().any(|arg| arg == flag);
    let is_static = has("-static");
    let is_program = !has("-shared") && !has("-r");

    let list = peek(&top.join(RUNFILES_LIBRARIES_FILE))?;
    let libraries = Vec::from_iter(list.as_deref().unwrap_or_default().lines());
    if is_program && !libraries.iter().any(|library| is_in_reach(output_in(&args), library)) {
        // The program would load the machine's C++ library, and an absolute run path would make its bytes vary.
        link_cxx_library_statically(&mut args);
    }
    split_glibc::link_with_libc(&mut args, &programs.parts_of_glibc, is_static);

    let mut all = Vec::from(AS_GNU_LD.map(BString::from));
    // A static held cannot load the plugin that the compiler names.
    let compiler = top.join(LAUNCHERS_FOLDER).join(programs.compiler_name());
    all.push(join!("--lto-compiler=", of_path(&compiler)));
    for library in libraries {
        all.push(join!("--runfiles-library=", library));
    }
    all.extend(args);
    Ok(all)
}

fn output_in(args: &[BString]) -> &Path {
    match args.windows(2).rfind(|pair| pair[0] == "-o") {
        Some(pair) => as_path(&pair[1]),
        None => Path::new("a.out"),
    }
}

/// Whether relative run paths lead from `output` to `library`. From the temporary folder, they do not.
fn is_in_reach(output: &Path, library: &[u8]) -> bool {
    let from_here = Path::new(".").join(output);
    let Some(folder) = from_here.parent().and_then(sys::real_path) else { return false };
    folder.ancestors().any(|above| sys::is_file(above.join("external").join(as_path(library))))
}

fn link_cxx_library_statically(args: &mut [BString]) {
    for arg in args {
        if let Some((_, archive)) = CXX_LIBRARIES.iter().find(|(shared, _)| arg == shared) {
            *arg = BString::from(*archive);
        }
    }
}
