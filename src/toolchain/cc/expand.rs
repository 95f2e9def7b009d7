//! From a compiler driver's flags and held.toml to the linker's arguments.

use super::request::{Linkage, Request};
use crate::base::diag::{Error, Result};
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::OutputKind;
use crate::cli::compiler::{Compiler, Language, Recipe, Runtime, SYSROOT};
use crate::cli::config_file::ConfigFile;

/// `path` is where `config` came from.
pub fn link_arguments(request: &Request, config: &ConfigFile, path: &BStr) -> Result<Vec<BString>> {
    let Some(cc) = &config.cc else {
        return Err(Error::bad_file(path, "has no [cc] table; `held sysroot` writes one"));
    };
    let kind = request.output_kind(cc.default_output);
    let Some(recipe) = cc.outputs.get(&kind) else {
        let cause = "the compiler or its C library cannot make one";
        return Err(Error::bad_file(path, format!("has no [cc.output] for {}: {cause}", kind.flag())));
    };
    let runtimes = runtimes(request, cc, kind, path)?;
    let mut line = Line {
        args: config.link_flags(path),
        sysroot: request.sysroot.clone().or_else(|| config.sysroot(path)).unwrap_or_default(),
        has_default_libraries: kind != OutputKind::Relocatable && !request.no_default_libraries,
    };

    if let Some(sysroot) = &request.sysroot {
        line.args.push(join!("--sysroot=", sysroot));
    }
    line.add(&recipe_flags(recipe, &runtimes));
    if kind == OutputKind::Shared && request.fully_static {
        line.args.push("-static".into());
    }
    line.args.extend(["-o".into(), request.output().into()]);
    line.args.extend_from_slice(&request.flags);
    line.args.extend(request.flags_for_lto());
    if !request.no_start_files {
        line.add(&recipe.start_files);
    }
    line.args.extend_from_slice(&request.library_dirs);
    for folder in &cc.library_dirs {
        line.add(&[format!("-L{folder}")]);
    }
    for runtime in &runtimes {
        line.add_of_runtime(&runtime.before_inputs);
    }
    line.add_inputs(&request.inputs, &chosen_cxx_library(request, cc));
    if line.has_default_libraries {
        line.add(&cxx_libraries(request, cc, kind));
    }
    for runtime in &runtimes {
        line.add_of_runtime(&runtime.after_inputs);
    }
    if line.has_default_libraries {
        line.add(&system_libraries(request, recipe));
    }
    if !request.no_start_files {
        line.add(&recipe.end_files);
    }
    line.args.extend_from_slice(&request.scripts);
    Ok(line.args)
}

/// The linker's arguments so far.
struct Line {
    args: Vec<BString>,
    sysroot: BString,
    has_default_libraries: bool,
}

impl Line {
    /// Adds arguments from held.toml, in which [`SYSROOT`] stands for the sysroot's path.
    fn add(&mut self, args: &[impl AsRef<[u8]>]) {
        for arg in args {
            self.args.push(arg.as_ref().replace(SYSROOT, &self.sysroot).into());
        }
    }

    fn add_of_runtime(&mut self, args: &[String]) {
        for arg in args {
            if self.has_default_libraries || !arg.starts_with("-l") {
                self.add(&[arg]);
            }
        }
    }

    /// Clang takes `-lstdc++` for whichever C++ library is in use, so that a process gets only one.
    fn add_inputs(&mut self, inputs: &[BString], cxx_library: &[String]) {
        for input in inputs {
            if input == "-lstdc++" && !cxx_library.is_empty() {
                self.add(cxx_library);
            } else {
                self.args.push(input.clone());
            }
        }
    }
}

/// The entries of held.toml, which is at `path`, for the sanitizers, profilers and the like that the request names.
fn runtimes<'a>(
    request: &Request,
    cc: &'a Compiler,
    kind: OutputKind,
    path: &BStr,
) -> Result<Vec<&'a Runtime>> {
    let language = request.runtimes.language.unwrap_or(request.language);
    let mut runtimes = Vec::new();
    if kind != OutputKind::Relocatable {
        for name in request.runtimes.names() {
            let Some(runtime) = cc.runtime(&name, kind, language) else {
                let cause =
                    "the compiler lacks the library, or `held sysroot` does not know these flags together";
                let message = format!("has no [[cc.runtime]] for `{name}` with {}: {cause}", kind.flag());
                return Err(Error::bad_file(path, message));
            };
            runtimes.push(runtime);
        }
    }
    for name in request.runtimes.optional_names() {
        runtimes.extend(cc.runtime(name, kind, language));
    }
    Ok(runtimes)
}

fn recipe_flags<'a>(recipe: &'a Recipe, runtimes: &[&Runtime]) -> Vec<&'a String> {
    let is_omitted = |flag: &String| runtimes.iter().any(|runtime| runtime.omit.contains(flag));
    recipe.flags.iter().filter(|flag| !is_omitted(flag)).collect()
}

fn chosen_cxx_library(request: &Request, cc: &Compiler) -> Vec<String> {
    match &request.cxx_library {
        Some(name) => vec![format!("-l{name}")],
        None => cc.cxx_libraries.clone(),
    }
}

fn cxx_libraries(request: &Request, cc: &Compiler, kind: OutputKind) -> Vec<String> {
    if request.language == Language::C {
        return Vec::new();
    }
    let mut libraries = if request.no_cxx_library { Vec::new() } else { chosen_cxx_library(request, cc) };
    if request.static_cxx_library && !request.fully_static && kind != OutputKind::StaticPie {
        libraries.insert(0, "-Bstatic".into());
        libraries.push("-Bdynamic".into());
    }
    libraries.push("-lm".into());
    libraries
}

fn system_libraries(request: &Request, recipe: &Recipe) -> Vec<String> {
    let libgcc = if request.fully_static { Some(Linkage::Static) } else { request.libgcc };
    let variant = match libgcc {
        Some(Linkage::Static) => &recipe.static_libgcc_libraries,
        Some(Linkage::Shared) => &recipe.shared_libgcc_libraries,
        // Exceptions cross from one library to another only if all share an unwinder.
        None if request.language == Language::Cxx => &recipe.shared_libgcc_libraries,
        None => &None,
    };
    let mut libraries = variant.as_ref().unwrap_or(&recipe.libraries).clone();
    if request.pthread {
        let libc = libraries.iter().position(|library| library == "-lc");
        libraries.insert(libc.unwrap_or(0), "-lpthread".into());
    }
    if request.no_libc {
        libraries.retain(|library| library != "-lc");
    }
    libraries
}
