//! From a compiler driver's flags and held.toml to the linker's arguments.

use super::request::{Linkage, Request};
use crate::base::diag::{Error, Result};
use crate::base::text::{BStr, BString, ByteSlice, join};
use crate::cli::OutputKind;
use crate::cli::compiler::{Compiler, Language, Recipe, Runtime, SYSROOT};
use crate::cli::config_file::ConfigFile;

/// `path` is where `config` came from.
pub fn link_arguments(request: &Request, config: &ConfigFile, path: &BStr) -> Result<Vec<BString>> {
    let lacks = |what: String| Error::bad_file(path, format!("has no {what}"));
    let cc = config.cc.as_ref().ok_or_else(|| lacks("[cc] table; `held sysroot` writes one".into()))?;
    let kind = request.output_kind(cc.default_output);
    let recipe = cc.outputs.get(&kind).ok_or_else(|| {
        lacks(format!("[cc.output] for {}: the compiler or its C library cannot make one", kind.flag()))
    })?;
    let language = request.runtimes.language.unwrap_or(request.language);
    let runtime = |name: String| {
        cc.runtime(&name, kind, language).ok_or_else(|| {
            let cause =
                "the compiler lacks the library, or `held sysroot` does not know these flags together";
            lacks(format!("[[cc.runtime]] for `{name}` with {}: {cause}", kind.flag()))
        })
    };
    let is_final = kind != OutputKind::Relocatable;
    let runtimes = request.runtimes.names().into_iter().filter(|_| is_final).map(runtime);
    let mut runtimes: Vec<&Runtime> = runtimes.collect::<Result<_>>()?;
    for name in request.runtimes.optional_names() {
        runtimes.extend(cc.runtime(name, kind, language));
    }

    let sysroot = request.sysroot.clone().or_else(|| config.sysroot(path)).unwrap_or_default();
    let placed = |args: &[String]| {
        Vec::from_iter(args.iter().map(|arg| BString::from(arg.as_bytes().replace(SYSROOT, &sysroot))))
    };
    let start_files = |files: &[String]| if request.no_start_files { Vec::new() } else { placed(files) };
    let has_libraries = is_final && !request.no_default_libraries;
    let libraries = |list: Vec<String>| if has_libraries { placed(&list) } else { Vec::new() };
    let of_runtimes = |part: fn(&Runtime) -> &Vec<String>| {
        let args = runtimes.iter().flat_map(|runtime| placed(part(runtime)));
        args.filter(|arg| has_libraries || !arg.starts_with(b"-l")).collect::<Vec<_>>()
    };

    let mut flags = recipe.flags.clone();
    flags.retain(|flag| !runtimes.iter().any(|runtime| runtime.omit.contains(flag)));
    if kind == OutputKind::Shared && request.fully_static {
        flags.push("-static".into());
    }
    let lto_flags = request.code_flags.iter().filter(|_| request.has_lto_compiler());
    Ok([
        config.link_flags(path),
        request.sysroot.iter().map(|sysroot| join!("--sysroot=", sysroot)).collect(),
        placed(&flags),
        vec!["-o".into(), request.output().into()],
        request.flags.clone(),
        lto_flags.map(|flag| join!("--lto-compiler-flag=", flag)).collect(),
        start_files(&recipe.start_files),
        request.library_dirs.clone(),
        placed(&cc.library_dirs).iter().map(|dir| join!("-L", dir)).collect(),
        of_runtimes(|runtime| &runtime.before_inputs),
        inputs(request, &placed(&chosen_cxx_library(request, cc))),
        libraries(cxx_libraries(request, cc, kind)),
        of_runtimes(|runtime| &runtime.after_inputs),
        libraries(system_libraries(request, recipe)),
        start_files(&recipe.end_files),
        request.scripts.clone(),
    ]
    .concat())
}

/// Clang takes `-lstdc++` for whichever C++ library is in use, so that a process gets only one.
fn inputs(request: &Request, cxx_library: &[BString]) -> Vec<BString> {
    let mut inputs = Vec::new();
    for input in &request.inputs {
        if input == "-lstdc++" && !cxx_library.is_empty() {
            inputs.extend_from_slice(cxx_library);
        } else {
            inputs.push(input.clone());
        }
    }
    inputs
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
    let variant = match request.libgcc {
        _ if request.fully_static => &recipe.static_libgcc_libraries,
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
    libraries.retain(|library| !request.no_libc || library != "-lc");
    libraries
}
