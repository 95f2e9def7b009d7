//! What the links of Buck2's prelude need beyond a compiler driver's work. `toolchain/buck2` is the other half.

use std::path::{Path, PathBuf};

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::sys::paths::{self, as_path};
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::either_quoting::split_response;
use crate::input::Files;

/// Names the folder of the compiler's shared libraries. The toolchain also puts it into each program's tree of them.
const RUNTIME: &str = "--buck2-runtime=";
/// The toolchain puts this between a shared library's own flags and those of its dependencies.
const DEPENDENCIES_FOLLOW: &str = "--buck2-dependencies-follow";
/// The libraries of the runtime that every link is offered, and that a prebuilt library may load as well.
const DEFAULT_LIBRARIES: [&str; 4] = ["libc++.so.1", "libc++abi.so.1", "libgcc_s.so.1", "libstdc++.so.6"];

/// A driver's arguments, with the response files expanded.
pub struct Buck2Link<'a> {
    args: &'a [BString],
}

impl<'a> Buck2Link<'a> {
    pub fn recognise(args: &'a [BString]) -> Option<Self> {
        if args.iter().any(|arg| arg == "-Wl,--build-system=buck2") { Some(Self { args }) } else { None }
    }

    /// The link in the flags that any compiler driver takes.
    pub fn driver_arguments(&self) -> Result<Vec<BString>> {
        let mut args = self.args.to_vec();
        args.retain(|arg| arg != DEPENDENCIES_FOLLOW && !arg.starts_with_str(RUNTIME));
        let is_static = self.has("-static") || self.has("-static-pie");
        if is_static {
            // The runtime gives every program a tree, and glibc's start-up code aborts in a static PIE that has a run path.
            args.retain(|arg| tree_run_path(arg).is_none());
        } else if let Some(runtime) = self.args.iter().find_map(|arg| arg.strip_prefix(RUNTIME.as_bytes())) {
            for flag in self.run_path_flags(runtime)? {
                args.extend(["-Xlinker".into(), flag]);
            }
            for name in DEFAULT_LIBRARIES {
                args.push(join!("-Wl,--need-if-loaded=", name));
            }
        }
        if self.is_from_rustc() {
            // rustc names the libraries that Rust needs, and knows nothing of those that a C++ dependency needs.
            args.retain(|arg| arg != "-nodefaultlibs");
            args.push(if is_static { "-Wl,-Bstatic".into() } else { "-Wl,--as-needed".into() });
        }
        Ok(args)
    }

    fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    /// Whether this is rustc's link for a documentation test, which is made in a temporary folder and run at once.
    fn is_from_rustdoc(&self) -> bool {
        self.is_from_rustc()
            && paths::file_name(paths::of_path(self.output_folder())).starts_with(b"rustdoctest")
    }

    pub fn is_from_rustc(&self) -> bool {
        self.plain_arguments().any(|(_, arg)| arg.ends_with(b".rcgu.o"))
    }

    /// The files that may be those of a `prebuilt_cxx_library`.
    ///
    /// The prelude writes such a file just as it writes a flag that is a bare path. Only the place tells them apart:
    /// a target's flags come before its objects, and its dependencies after them.
    pub fn prebuilt_libraries(&self, files: &Files) -> Result<Vec<BString>> {
        if !self.is_from_rustc() {
            return Ok(self.libraries_from(self.start_of_dependencies()));
        }
        // rustc puts every flag after the objects, but the dependencies come in a response file of their own.
        let mut args = Vec::new();
        for read in files.reads().iter().filter(|read| read.path.ends_with(b"_linker_args.txt")) {
            args.extend(split_response(read.path.as_ref(), read.bytes, None)?);
        }
        Ok(Buck2Link { args: &args }.libraries_from(0))
    }

    fn libraries_from(&self, start: usize) -> Vec<BString> {
        let mut libraries = Vec::new();
        for (index, arg) in self.plain_arguments() {
            if index >= start && is_library(arg) {
                libraries.push(arg.into());
            }
        }
        // This is how `link_without_soname` names its library.
        for pair in self.args[start..].windows(2) {
            if let (Some(folder), Some(name)) = (pair[0].strip_prefix(b"-L"), pair[1].strip_prefix(b"-l")) {
                libraries.push(paths::in_folder(folder, join!("lib", name, ".so")));
            }
        }
        libraries
    }

    fn start_of_dependencies(&self) -> usize {
        if let Some(index) = self.args.iter().position(|arg| arg == DEPENDENCIES_FOLLOW) {
            return index;
        }
        let own_folder = self.output_folder();
        let is_own_object = |arg: &BStr| arg.ends_with(b".o") && as_path(arg).starts_with(own_folder);
        let own_objects = self.plain_arguments().filter(|(_, arg)| is_own_object(arg));
        match own_objects.last() {
            Some((index, _)) => index,
            None => 0,
        }
    }

    /// Each argument that is neither a flag nor passed on to the linker as one, with its index.
    fn plain_arguments(&self) -> impl Iterator<Item = (usize, &'a BStr)> {
        let args = self.args;
        let is_value = |index: usize| {
            index > 0 && ["-Xlinker", "--for-linker", "-T", "-o"].iter().any(|flag| args[index - 1] == *flag)
        };
        let all = args.iter().map(BStr::new).enumerate();
        all.filter(move |&(index, arg)| !arg.starts_with(b"-") && !is_value(index))
    }

    /// The first `-o` is the prelude's. `held_link_record` adds another, and must get the same bytes.
    fn output_folder(&self) -> &'a Path {
        let output = self.args.iter().skip_while(|arg| *arg != "-o").nth(1);
        output.and_then(|path| as_path(path).parent()).unwrap_or(Path::new(""))
    }

    /// The linker's flags that lead from the output to the compiler's shared libraries.
    fn run_path_flags(&self, runtime: &[u8]) -> Result<Vec<BString>> {
        let name = paths::file_name(runtime);
        if self.has("-shared") {
            // A library is loaded from a program's tree, or from where it was built.
            let from_output = path_between(self.output_folder(), as_path(runtime));
            return Ok(vec![join!("-rpath=$ORIGIN/", name), join!("-rpath=$ORIGIN/", from_output)]);
        }
        if self.is_from_rustdoc() {
            // The prelude gives such a test a tree in the shared style only.
            let project = sys::working_directory().map_err(Error::io("find", "the working directory"))?;
            let run_path = join!("-rpath=", paths::in_folder(paths::of_path(&project), runtime));
            return Ok(vec!["--allow-absolute-rpath".into(), run_path]);
        }
        let trees = self.args.iter().filter_map(|arg| tree_run_path(arg));
        Ok(trees.map(|tree| join!("-rpath=", tree, "/", name)).collect())
    }
}

/// The run path to a program's tree of shared libraries, if `arg` is the prelude's flag for that.
fn tree_run_path(arg: &[u8]) -> Option<&[u8]> {
    arg.strip_prefix(b"-Wl,-rpath,").filter(|path| path.ends_with(b"__shared_libs_symlink_tree"))
}

fn is_library(path: &BStr) -> bool {
    [".a", ".lib", ".lo", ".so"].iter().any(|suffix| path.ends_with_str(suffix))
        || paths::file_name(path).contains_str(".so.")
}

/// The relative path from one folder to another. Both start from the project's root.
fn path_between(from: &Path, to: &Path) -> BString {
    let shared = from.iter().zip(to).take_while(|(left, right)| left == right).count();
    let up = "../".repeat(from.iter().count() - shared);
    let down = PathBuf::from_iter(to.iter().skip(shared));
    join!(up, paths::of_path(&down))
}
