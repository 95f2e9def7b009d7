//! `held lock`: works out a lock file of conda-forge's packages.

use std::path::PathBuf;

use super::libraries::never_unused;
use super::lock_file::{Archive, FORMAT, LockFile, PACKAGES};
use super::lock_request::{Compiler, CxxLibrary, HOST, Request};
use super::packages::{self, Platform};
use crate::base::diag::Result;
use crate::base::reporter::Reporter;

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

pub struct Lock {
    pub file: LockFile,
    /// A line for each package, with its version.
    pub summary: String,
}

pub fn resolve(request: &Request, reporter: &Reporter) -> Result<Lock> {
    let packages = packages::choose(request, reporter)?;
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
    Ok(Lock { file: lock_file(request, archives), summary })
}

fn lock_file(request: &Request, archives: Vec<Archive>) -> LockFile {
    let triple = Platform::of(request.target).triple;
    let host = Platform::of(HOST);
    let host_libraries = format!("{HOST_FOLDER}/{}/sysroot/lib64", host.triple);
    let mut flags = vec![format!("--sysroot={PACKAGES}/{triple}/sysroot")];
    let compiler = match request.compiler {
        Compiler::Gcc => format!("bin/{triple}-gcc"),
        Compiler::Clang => {
            flags.extend([format!("--target={triple}"), format!("--gcc-toolchain={PACKAGES}")]);
            "bin/clang".into()
        }
    };
    if request.stdlib == CxxLibrary::Llvm {
        let headers = format!("-stdlib++-isystem{PACKAGES}/{LIBRARIES_FOLDER}/include/c++/v1");
        flags.extend(never_unused(vec!["-stdlib=libc++".into(), headers]));
    }
    LockFile {
        format: FORMAT,
        host: HOST,
        target: request.target,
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
