//! The run paths by which a file that Bazel links finds a shared library of its toolchain.
//!
//! Bazel writes run paths only for a target's own dependencies. A pinned C++ library is a source file of the
//! toolchain's repository, and the linked file may be loaded from several places, each at its own depth:
//!
//! | The linked file is | The library is in |
//! |---|---|
//! | a program with its runfiles beside it | `NAME.runfiles/REPOSITORY` |
//! | among the runfiles of another | `REPOSITORY`, at their top |
//! | in `bazel-out`, where a sandbox's symbolic links lead | `external/REPOSITORY` of the output base |
//!
//! A shared library is also loaded through links in `_solib_CPU`, and rules copy and install what has been linked.
//! So there are run paths for every depth, the nearest first.

use crate::base::par::Set;
use crate::base::sys::paths;
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::elf::options::Config;

/// `execroot/_main` lies between the output base and `bazel-out`. The rest allows for a copy in a deeper folder.
const FURTHER_DEPTH: usize = 2 + 4;

/// Enough for a nested package of another repository, and for the folders of a CMake project below that.
const DEPTH_WITHOUT_ORIGIN: usize = 20;

/// The paths of `-rpath`, and those to the runfiles. `needed` has the names of the libraries that the output loads.
pub fn all_run_paths(config: &Config, needed: &[&BStr]) -> Vec<BString> {
    let mut paths = Vec::from_iter(config.dynamic.run_paths.iter().map(|&path| BString::from(path)));
    // A folder of the machine may have another copy of the toolchain's library, so it comes later. A foreign build's
    // own paths stay together, since CMake replaces them as one text when it installs.
    let mut place = paths.len();
    if config.dynamic.runfiles_origin.is_some()
        && let Some(first_absolute) = paths.iter().position(|path| path.starts_with(b"/"))
    {
        place = first_absolute;
    }
    paths.splice(place..place, paths_to_libraries(config, needed));
    paths
}

fn paths_to_libraries(config: &Config, needed: &[&BStr]) -> Vec<BString> {
    let mut folders = Set::default();
    for library in &config.dynamic.runfiles_libraries {
        if let Some((folder, name)) = library.rsplit_once_str("/")
            && needed.contains(&BStr::new(name))
        {
            folders.insert(folder);
        }
    }
    Vec::from_iter(folders.into_iter().flat_map(|folder| paths_to(folder, config)))
}

fn paths_to(folder: &[u8], config: &Config) -> Vec<BString> {
    let mut paths = Vec::new();
    let mut deepest = DEPTH_WITHOUT_ORIGIN;
    if let Some(origin) = config.dynamic.runfiles_origin {
        deepest = origin.find_iter("/").count() + FURTHER_DEPTH;
        if !config.kind.is_shared() {
            paths.push(join!("$ORIGIN/", paths::file_name(origin), ".runfiles/", folder));
        }
    } else {
        // A genrule may link a program at the top of the execution root, and run it there.
        paths.push(join!("$ORIGIN/external/", folder));
    }
    for depth in 1..=deepest {
        let above = join!("$ORIGIN/", "../".repeat(depth));
        paths.push(join!(above, folder));
        paths.push(join!(above, "external/", folder));
    }
    paths
}
