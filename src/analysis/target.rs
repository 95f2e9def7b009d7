//! Who owns an input file: a Bazel target, a crate or an archive, judged by its path.

use serde::{Deserialize, Serialize};

use crate::base::sys::paths;
use crate::provenance::FileKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Bazel,
    Crate,
    Archive,
    SharedLibrary,
    Object,
    Linker,
}

impl From<FileKind> for Kind {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::Object => Self::Object,
            FileKind::Archive => Self::Archive,
            FileKind::SharedLibrary => Self::SharedLibrary,
        }
    }
}

/// The kind and the name of the owner. For a member, `path` is that of its archive. A file that belongs to no crate or
/// Bazel target owns itself, and is of `own_kind`.
pub fn owner(path: &str, own_kind: Kind) -> (Kind, String) {
    let file = paths::file_name(path.as_bytes()).to_string();
    if let Some(name) = crate_name(&file) {
        return (Kind::Crate, name.into());
    }
    if own_kind != Kind::SharedLibrary
        && let Some(label) = bazel_label(path)
    {
        return (Kind::Bazel, label);
    }
    (own_kind, file)
}

/// The crate of a file named `libNAME-HASH.rlib` or `NAME-HASH.UNIT.rcgu.o`.
fn crate_name(file: &str) -> Option<&str> {
    let stem = file.strip_suffix(".rlib").and_then(|stem| stem.strip_prefix("lib"));
    stem.or(file.strip_suffix(".rcgu.o"))?.split(['-', '.']).next()
}

/// The label for a path of the form `bazel-out/CONFIG/bin/[external/REPO/]PACKAGE/` and then `_objs/NAME/FILE` or `libNAME.a`.
fn bazel_label(path: &str) -> Option<String> {
    let steps: Vec<_> = path.split('/').skip_while(|step| *step != "bazel-out").collect();
    let (repository, steps) = match &steps[..] {
        [_, _, "bin", "external", repository, rest @ ..] => (format!("@@{repository}"), rest),
        [_, _, "bin", rest @ ..] => (String::new(), rest),
        _ => return None,
    };
    let (package, name) = match steps.iter().position(|step| *step == "_objs") {
        Some(at) => (&steps[..at], *steps.get(at + 1)?),
        None => {
            let (file, package) = steps.split_last()?;
            let stem = file.strip_suffix(".a").or(file.strip_suffix(".lo"))?.strip_prefix("lib")?;
            (package, stem.strip_suffix(".pic").unwrap_or(stem))
        }
    };
    Some(format!("{repository}//{}:{name}", package.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_name_their_owners() {
        for (path, kind, name) in [
            ("bazel-out/k8-opt/bin/net/http/_objs/client/0/get.pic.o", Kind::Bazel, "//net/http:client"),
            ("bazel-out/k8-opt/bin/_objs/app/main.o", Kind::Bazel, "//:app"),
            ("bazel-out/k8-dbg/bin/external/zlib+/libz.pic.lo", Kind::Bazel, "@@zlib+//:z"),
            ("target/debug/deps/libserde_json-5f2a.rlib", Kind::Crate, "serde_json"),
            ("deps/typst-558b.00pg.0rau.rcgu.o", Kind::Crate, "typst"),
            ("/usr/lib/libm.a", Kind::Archive, "libm.a"),
            ("bazel-out/k8-opt/bin/_objs", Kind::Archive, "_objs"),
        ] {
            assert_eq!(owner(path, Kind::Archive), (kind, name.into()));
        }
    }
}
