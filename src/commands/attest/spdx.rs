//! An SPDX 2.3 document of the libraries, crates and Bazel targets in a binary.

use serde_json::{Value, json};

use super::subject::Subject;
use crate::base::par::Map;
use crate::commands::target::{self, Kind};
use crate::provenance::{self, FileKind, InputDigest, Manifest};

const DOCUMENT: &str = "SPDXRef-DOCUMENT";
const BINARY: &str = "SPDXRef-Binary";

pub fn document(manifest: &Manifest, subject: &Subject, created: &str) -> Value {
    let mut owners = Map::<_, Vec<&InputDigest>>::default();
    for input in &manifest.inputs {
        let owner = input.linked_as.map(|kind| target::owner(&input.path, kind.into()));
        if let Some(owner) = owner.filter(|&(kind, _)| kind != Kind::Object) {
            // Two libraries may share a name, as two versions of a crate do. Only loose objects make a package together.
            let library = if input.linked_as == Some(FileKind::Object) { "" } else { &input.sha256 };
            let members = Vec::from_iter(thin_members(manifest, input).map(|member| &member.sha256));
            owners.entry((owner, library, members)).or_default().push(input);
        }
    }
    let name = subject.name.rsplit('/').next().unwrap_or_default();
    let mut packages = vec![package(BINARY, name, Some((&subject.name, &subject.sha256)))];
    let mut relationships = vec![relationship(DOCUMENT, "DESCRIBES", BINARY)];
    for ((((kind, name), ..), inputs), number) in owners.iter().zip(1..) {
        let id = format!("SPDXRef-Package-{number}");
        let first = inputs[0];
        let is_one_file = inputs.iter().all(|input| input.sha256 == first.sha256);
        let file = if is_one_file { Some((&*first.path, &*first.sha256)) } else { None };
        let mut library = package(&id, name, file);
        library["primaryPackagePurpose"] = "LIBRARY".into();
        packages.push(library);
        let link = if *kind == Kind::SharedLibrary { "DYNAMIC_LINK" } else { "STATIC_LINK" };
        relationships.push(relationship(BINARY, link, &id));
        let members = inputs.iter().flat_map(|input| thin_members(manifest, input));
        for (member, number) in members.zip(1..) {
            let member_id = format!("{id}-Member-{number}");
            let name = member.path.rsplit('/').next().unwrap_or_default();
            let mut part = package(&member_id, name, Some((&member.path, &member.sha256)));
            part["primaryPackagePurpose"] = "FILE".into();
            packages.push(part);
            relationships.push(relationship(&id, "CONTAINS", &member_id));
        }
    }
    // The link has read only their import libraries, so they have no digests.
    let mut dlls = Map::default();
    for dll in manifest.inputs.iter().flat_map(|input| &input.dlls) {
        dlls.entry(dll.to_ascii_lowercase()).or_insert(dll);
    }
    for (dll, number) in dlls.into_values().zip(1..) {
        let id = format!("SPDXRef-DLL-{number}");
        let mut library = package(&id, dll, None);
        library["primaryPackagePurpose"] = "LIBRARY".into();
        packages.push(library);
        relationships.push(relationship(BINARY, "DYNAMIC_LINK", &id));
    }
    let mut document = json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": DOCUMENT,
        "name": name,
        "creationInfo": { "created": created, "creators": [format!("Tool: held-{}", env!("CARGO_PKG_VERSION"))] },
        "packages": packages,
        "relationships": relationships,
    });
    // Another document must have another namespace.
    let digest = provenance::sha256(document.to_string().as_bytes());
    document["documentNamespace"] = format!("urn:held:spdx:{digest}").into();
    document
}

/// A thin archive only names its members, so its own digest says nothing of their code.
fn thin_members<'a>(
    manifest: &'a Manifest,
    archive: &'a InputDigest,
) -> impl Iterator<Item = &'a InputDigest> {
    let candidates = if archive.linked_as == Some(FileKind::Archive) { &manifest.inputs[..] } else { &[] };
    // `--chroot` puts a folder before an absolute path.
    let is_archive =
        |path: &str| archive.path == path || (path.starts_with('/') && archive.path.ends_with(path));
    candidates.iter().filter(move |input| is_archive(&input.asked_by))
}

/// `file` is a path and its SHA-256.
fn package(id: &str, name: &str, file: Option<(&str, &str)>) -> Value {
    let mut package =
        json!({ "SPDXID": id, "name": name, "downloadLocation": "NOASSERTION", "filesAnalyzed": false });
    if let Some((path, sha256)) = file {
        package["packageFileName"] = path.into();
        package["checksums"] = json!([{ "algorithm": "SHA256", "checksumValue": sha256 }]);
    }
    package
}

fn relationship(element: &str, kind: &str, related: &str) -> Value {
    json!({ "spdxElementId": element, "relationshipType": kind, "relatedSpdxElement": related })
}
