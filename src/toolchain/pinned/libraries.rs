//! The folder that a lock's `libraries` names. It is apart from the compiler's own folder, so that programs see
//! nothing of what the compiler itself depends on.

use std::collections::BTreeSet;
use std::path::Path;

use super::launcher;
use super::lock_file::PACKAGES;
use super::programs::Programs;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode};
use crate::toolchain::files::read;
use crate::toolchain::unpack::Tree;

/// The libraries that the lock of `compiler` adds, named as for `-l`. A compiler that is not pinned has none.
pub fn of_compiler(compiler: &Path) -> Result<Vec<String>> {
    match launcher::installation(compiler) {
        Some(top) => Ok(Programs::read(&top)?.libraries),
        None => Ok(Vec::new()),
    }
}

/// The compiler's flags for the libraries in `folder`.
///
/// The headers come last, so that they hide neither a project's own copy of a library nor a header of glibc.
pub(super) fn flags(folder: &str, is_clang: bool) -> Vec<String> {
    let flags = vec![format!("-L{PACKAGES}/{folder}/lib"), format!("-idirafter{PACKAGES}/{folder}/include")];
    if is_clang { never_unused(flags) } else { flags }
}

/// Clang warns of a flag that one of its runs has no use for, unless it stands between these two.
pub(super) fn never_unused(mut flags: Vec<String>) -> Vec<String> {
    flags.insert(0, "--start-no-unused-arguments".into());
    flags.push("--end-no-unused-arguments".into());
    flags
}

/// What `-l` finds in the `lib` of `folder`.
pub(super) fn names(folder: &Path) -> Vec<String> {
    let lib = folder.join("lib");
    let mut names = BTreeSet::new();
    for file in sys::list_folder(&lib) {
        let Some(rest) = file.to_str().and_then(|file| file.strip_prefix("lib")) else { continue };
        if let Some(name) = rest.strip_suffix(".so").or(rest.strip_suffix(".a"))
            && sys::is_file(lib.join(&file))
        {
            names.insert(name.into());
        }
    }
    Vec::from_iter(names)
}

/// conda-forge's libc++.so is a script that also names libc++abi. This makes its libc++.a do the same.
pub(super) fn complete_static_libcxx(packages: &mut Tree, folder: &str) -> Result<()> {
    let lib = Path::new(folder).join("lib");
    let library = packages.path(&lib).join("libc++.a");
    let abi = packages.path(&lib).join("libc++abi.a");
    if !sys::is_file(&library) || !sys::is_file(abi) {
        return Ok(());
    }
    packages.write(&lib.join("libc++-without-abi.a"), &read(library)?, Mode::Data)?;
    packages.write(&lib.join("libc++.a"), b"GROUP(libc++-without-abi.a libc++abi.a)\n", Mode::Data)
}

/// conda-forge puts these among the compiler's own dependencies, where Clang does not look for them.
/// Its compiler-rt needs libstdc++, also in a lock for libc++.
const COMPILERS_RUNTIMES: [&str; 6] =
    ["libatomic.so", "libgcc_s.so.1", "libgomp.so", "libomp.so", "libquadmath.so", "libstdc++.so.6"];

/// Links [`COMPILERS_RUNTIMES`] into a folder of their own, and gives the flags with which Clang finds it.
pub(super) fn expose_runtimes_to_clang(packages: &mut Tree) -> Result<Vec<String>> {
    const FOLDER: &str = "compilers-runtimes";
    let mut flags = Vec::new();
    for name in COMPILERS_RUNTIMES {
        if sys::is_file(packages.path("lib").join(name)) {
            let link = Path::new(FOLDER).join(name);
            packages
                .symlink(&Path::new("../lib").join(name), &link)
                .map_err(Error::io("write", link.shown()))?;
            flags = never_unused(vec![format!("-L{PACKAGES}/{FOLDER}")]);
        }
    }
    Ok(flags)
}
