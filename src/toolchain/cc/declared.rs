//! `--declared-inputs` for a build system that has no sandbox.
//!
//! A toolchain can list its own files, but not each link's. Those are the ones on the command line,
//! where a build system writes every input as a relative path. So what is left to refuse is a file of
//! the host, and one that the linker would find by itself: by `-l`, in a script or in a thin archive.
//!
//! Buck2 also passes on a path that its user typed into a flag, and does not link again when that file changes.
//! What it does track lies in `buck-out`, apart from prebuilt libraries.

use super::buck2::Buck2Link;
use super::request::Request;
use crate::base::diag::Result;
use crate::base::sys::paths;
use crate::base::text::{BString, ByteSlice, join};
use crate::input::Files;

/// The linker's flags whose value is a file that it reads.
const FLAGS_WITH_AN_INPUT: &[&str] = &[
    "call-graph-ordering-file",
    "default-script",
    "dynamic-list",
    "export-dynamic-symbol-list",
    "just-symbols",
    "lto-compiler",
    "lto-cs-profile-file",
    "lto-sample-profile",
    "retain-symbols-file",
    "script",
    "symbol-ordering-file",
    "version-script",
];

/// The linker flags that declare the toolchain's list, the files that have been read already, and the request's inputs.
pub fn flags(request: &Request, files: &Files, buck2: Option<&Buck2Link>) -> Result<Vec<BString>> {
    let Some(list) = &request.declared_inputs else { return Ok(Vec::new()) };
    let mut named: Vec<BString> = files.reads().iter().map(|read| read.path.clone()).collect();
    named.extend(request.paired_libraries.iter().cloned());
    named.extend(request.inputs.iter().chain(&request.scripts).filter_map(|arg| input_in(arg)));
    if buck2.is_some() {
        named.extend(library_folders(request));
    }
    for path in &mut named {
        *path = paths::portable(path).into();
    }
    match buck2 {
        Some(link) => {
            let is_from_rustc = link.is_from_rustc();
            named.retain(|path| is_built(path) || (is_from_rustc && is_rustcs_own(path)));
            named.extend(link.prebuilt_libraries(files)?.into_iter().filter(|path| is_in_sources(path)));
        }
        None => named.retain(|path| is_inside(path)),
    }
    let mut flags = vec![join!("--declared-inputs=", list)];
    for path in named {
        flags.push(join!("--allow-file=", path));
    }
    Ok(flags)
}

/// A folder that Buck2 has built is an input as a whole, so `-l` may find any file in it.
fn library_folders(request: &Request) -> Vec<BString> {
    let mut folders = Vec::new();
    let mut args = request.library_dirs.iter().chain(&request.inputs);
    while let Some(arg) = args.next() {
        let Some(mut folder) = arg.strip_prefix(b"-L") else { continue };
        if folder.is_empty() {
            let Some(next) = args.next() else { break };
            folder = next;
        }
        // A final separator allows all that is in the folder.
        folders.push(paths::in_folder(folder, ""));
    }
    folders
}

/// The file that one of the linker's arguments names.
fn input_in(arg: &[u8]) -> Option<BString> {
    let Some(flag) = arg.strip_prefix(b"-") else {
        return Some(arg.strip_prefix(b"@").unwrap_or(arg).into());
    };
    if let Some((name, value)) = flag.strip_prefix(b"-").unwrap_or(flag).split_once_str("=")
        && FLAGS_WITH_AN_INPUT.iter().any(|known| known.as_bytes() == name)
    {
        return Some(value.into());
    }
    match flag {
        [b'T' | b'R', path @ ..] if !path.is_empty() => Some(path.into()),
        _ => None,
    }
}

fn is_inside(path: &[u8]) -> bool {
    !paths::is_absolute(path) && !path.starts_with(b"../")
}

fn is_in_sources(path: &[u8]) -> bool {
    is_inside(path) && !is_built(path)
}

fn is_built(path: &[u8]) -> bool {
    let path = path.strip_prefix(b"./").unwrap_or(path);
    path.starts_with(b"buck-out/") && !path.contains_str("/../")
}

/// rustc names crates and its temporary files by absolute paths. Its standard library is a part of the compiler.
fn is_rustcs_own(path: &[u8]) -> bool {
    let is_made_for_the_link = path.contains_str("/buck-out/") || path.contains_str("/rustdoctest");
    (paths::is_absolute(path) && is_made_for_the_link) || path.contains_str("/lib/rustlib/")
}
