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
//! Other rule sets link in a temporary folder and move the file later, so theirs gets a run path for every depth.

use crate::base::text::{self, BStr, BString, ByteSlice, join};
use crate::elf::options::Config;

/// `execroot/_main` lies between the output base and `bazel-out`.
const EXECUTION_ROOT_DEPTH: usize = 2;

/// Dependents load a shared library through a link in `_solib_CPU`, or in a folder of that.
const SOLIB_DEPTHS: [usize; 2] = [1, 2];

/// Enough for a nested package of another repository, and for the folders of a CMake project below that.
const DEEPEST: usize = 20;

/// `needed` has the names of the libraries that the output loads.
pub fn run_paths(config: &Config, needed: &[&BStr]) -> Vec<BString> {
    let mut paths = Vec::new();
    for library in &config.dynamic.runfiles_libraries {
        if let Some((folder, name)) = library.rsplit_once_str("/")
            && needed.contains(&BStr::new(name))
        {
            paths.extend(match config.dynamic.runfiles_origin {
                Some(origin) => paths_from(origin, folder, config.kind.is_shared()),
                None => paths_from_anywhere(folder),
            });
        }
    }
    paths
}

fn paths_from_anywhere(folder: &[u8]) -> Vec<BString> {
    let mut paths = Vec::new();
    for depth in 1..=DEEPEST {
        let above = join!("$ORIGIN/", "../".repeat(depth));
        paths.push(join!(above, folder));
        paths.push(join!(above, "external/", folder));
    }
    paths
}

fn paths_from(origin: &BStr, folder: &[u8], is_shared: bool) -> Vec<BString> {
    let mut from_top: Vec<&[u8]> = origin.split_str("/").collect();
    from_top.pop();
    // The root is `bazel-out/CONFIGURATION/bin`, and with sibling repositories `bazel-out/REPOSITORY/CONFIGURATION/bin`.
    let root_depth = if matches!(from_top[..], [_, _, b"bin", ..]) { 3 } else { 4 };
    let package = from_top.get(root_depth..).unwrap_or_default();
    let own_depth_in_runfiles = match package {
        [b"external", rest @ ..] => rest.len(),
        _ => package.len() + 1,
    };

    let mut depths_in_runfiles = vec![own_depth_in_runfiles];
    let mut depths_in_execution_root = vec![from_top.len()];
    let mut paths = Vec::new();
    if is_shared {
        depths_in_runfiles.extend(SOLIB_DEPTHS.map(|depth| depth + 1));
        depths_in_execution_root.extend(SOLIB_DEPTHS.map(|depth| depth + root_depth));
    } else {
        paths.push(join!("$ORIGIN/", text::file_name(origin), ".runfiles/", folder));
    }
    for depth in depths_in_runfiles {
        paths.push(join!("$ORIGIN/", "../".repeat(depth), folder));
    }
    for depth in depths_in_execution_root {
        paths.push(join!("$ORIGIN/", "../".repeat(depth + EXECUTION_ROOT_DEPTH), "external/", folder));
    }
    paths
}
