//! `--declared-inputs` for a build system that has no sandbox.
//!
//! A toolchain can list its own files, but not each link's. Those are the ones on the command line,
//! where a build system writes every input as a relative path. So what is left to refuse is a file of
//! the host, and one that the linker would find by itself: by `-l`, in a script or in a thin archive.

use super::request::Request;
use crate::base::text::{BString, ByteSlice, join};
use crate::input::Files;

const NAME_AN_INPUT: &[&str] = &[
    "call-graph-ordering-file",
    "dynamic-list",
    "export-dynamic-symbol-list",
    "lto-compiler",
    "retain-symbols-file",
    "script",
    "symbol-ordering-file",
    "version-script",
];

/// The linker flags that declare the list, `files`, which are read already, and the request's inputs.
pub fn flags(request: &Request, files: &Files) -> Vec<BString> {
    let Some(list) = &request.declared_inputs else { return Vec::new() };
    let mut named: Vec<BString> = files.reads().iter().map(|read| read.path.clone()).collect();
    named.extend(request.paired_libraries.iter().cloned());
    named.extend(request.inputs.iter().chain(&request.scripts).filter_map(
        |arg| match arg.strip_prefix(b"-") {
            Some(flag) => {
                let (name, value) = flag.trim_start_with(|first| first == '-').split_once_str("=")?;
                NAME_AN_INPUT.contains(&name.to_str().ok()?).then(|| value.into())
            }
            None => Some(arg.trim_start_with(|first| first == '@').into()),
        },
    ));
    let inside = named.iter().filter(|path| !path.starts_with(b"/") && !path.starts_with(b"../"));
    let allowed = inside.map(|path| join!("--allow-file=", path));
    [join!("--declared-inputs=", list)].into_iter().chain(allowed).collect()
}
