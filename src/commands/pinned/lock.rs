//! `held lock`: writes a lock file of conda-forge's packages.

use std::path::PathBuf;
use std::process::ExitCode;

use super::libraries::never_unused;
use super::lock_arguments::{Arguments, Compiler, CxxLibrary, HOST};
use super::lock_file::{Archive, FORMAT, LockFile, PACKAGES};
use super::packages::{self, Platform};
use crate::base::diag::Result;
use crate::base::sys::{self, Mode};
use crate::commands::{edit, is_standard_output, peek, write_text};

const HOST_FOLDER: &str = "host";
const LIBRARIES_FOLDER: &str = "libraries";
const PRINTERS_FOLDER: &str = "printers";

/// Nearly every file that is unpacked is an input of every compile.
const EXCLUDED: &[&str] = &[
    // It only adds an -rpath to the folder in which the package was built.
    "lib/gcc/*/specs",
    // Clang would read it, and it names that folder too.
    "bin/*.cfg",
    "bin/c-index-test*",
    "bin/llvm-exegesis*",
    "host/*/sysroot/usr/*",
    "host/*.a",
    "include/unicode/*",
    "lib/gcc/*/plugin/*",
    "lib/libear/*",
    "lib/libscanbuild/*",
    "libexec/gcc/*/cc1obj*",
    "libraries/*",
    "printers/*",
    "share/*",
    "*/ldscripts/*",
    "*/sysroot/etc/*",
    "*/sysroot/*/gconv/*",
    "*/sysroot/*/locale/*",
    "*/sysroot/usr/share/*",
];

const INCLUDED: &[&str] = &[
    "libraries/include/*",
    "libraries/lib/*.h",
    "libraries/lib/lib*.a",
    "libraries/lib/lib*.so",
    "libraries/lib/lib*.so.*",
    // These are gdb's printers for libstdc++.
    "*share/gcc-*/python/*.py",
];

pub fn run(args: &Arguments) -> Result<ExitCode> {
    let packages = packages::choose(args)?;
    let mut summary = String::new();
    let mut archives = Vec::new();
    for (folder, mut packages) in [
        ("", packages.compiler),
        (HOST_FOLDER, packages.host),
        (LIBRARIES_FOLDER, packages.libraries),
        (PRINTERS_FOLDER, packages.printers),
    ] {
        packages.sort_by(|a, b| a.name.cmp(&b.name));
        for package in packages {
            summary +=
                &format!("{} {}\n", PathBuf::from_iter([folder, &package.name]).display(), package.version);
            archives.push(package.into_archive(folder));
        }
    }
    let lock = lock_file(args, archives);
    if is_standard_output(&args.output) {
        sys::print(lock.to_json())?;
        sys::eprint(&summary);
        return Ok(ExitCode::SUCCESS);
    }
    let old = peek(&args.output)?;
    let text = edit::in_manner_of(old.as_deref().unwrap_or_default(), &lock.to_json());
    write_text(&args.output, &text, Mode::Settings)?;
    sys::print(format!("{summary}wrote {}\n", args.output.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn lock_file(args: &Arguments, archives: Vec<Archive>) -> LockFile {
    let triple = Platform::of(args.target()).triple;
    let host = Platform::of(HOST);
    let host_libraries = format!("{HOST_FOLDER}/{}/sysroot/lib64", host.triple);
    let mut flags = vec![format!("--sysroot={PACKAGES}/{triple}/sysroot")];
    let compiler = match args.compiler {
        Compiler::Gcc => format!("bin/{triple}-gcc"),
        Compiler::Clang => {
            flags.extend([format!("--target={triple}"), format!("--gcc-toolchain={PACKAGES}")]);
            "bin/clang".into()
        }
    };
    if args.stdlib == CxxLibrary::Llvm {
        let headers = format!("-stdlib++-isystem{PACKAGES}/{LIBRARIES_FOLDER}/include/c++/v1");
        flags.extend(never_unused(vec!["-stdlib=libc++".into(), headers]));
    }
    LockFile {
        format: FORMAT,
        host: HOST,
        target: args.target(),
        compiler,
        flags,
        loader: Some(format!("{host_libraries}/{}", host.loader)),
        library_path: vec![host_libraries, "lib".into()],
        libraries: Some(LIBRARIES_FOLDER.into()),
        exclude: EXCLUDED.iter().map(|&pattern| pattern.into()).collect(),
        include: INCLUDED.iter().map(|&pattern| pattern.into()).collect(),
        archives,
    }
}
