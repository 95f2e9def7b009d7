//! An SPDX 2.3 document of the libraries, crates and Bazel targets in a binary.

use serde_json::{Value, json};

use super::subject::Subject;
use crate::base::par::Map;
use crate::commands::target::{self, Kind};
use crate::provenance::{self, InputDigest, Manifest};

const DOCUMENT: &str = "SPDXRef-DOCUMENT";
const BINARY: &str = "SPDXRef-Binary";

pub fn document(manifest: &Manifest, subject: &Subject, created: &str) -> Value {
    let mut owners = Map::<_, Vec<&InputDigest>>::default();
    for input in &manifest.inputs {
        let owner = input.linked_as.map(|kind| target::owner(&input.path, kind.into()));
        if let Some(owner) = owner.filter(|&(kind, _)| kind != Kind::Object) {
            owners.entry(owner).or_default().push(input);
        }
    }
    let name = subject.name.rsplit('/').next().unwrap_or_default();
    let mut packages = vec![package(BINARY, name, Some((&subject.name, &subject.sha256)))];
    let mut relationships = vec![relationship(DOCUMENT, "DESCRIBES", BINARY)];
    for (((kind, name), inputs), number) in owners.iter().zip(1..) {
        let id = format!("SPDXRef-Package-{number}");
        let file = if let [only] = inputs[..] { Some((&*only.path, &*only.sha256)) } else { None };
        let mut library = package(&id, name, file);
        library["primaryPackagePurpose"] = "LIBRARY".into();
        packages.push(library);
        let link = if *kind == Kind::SharedLibrary { "DYNAMIC_LINK" } else { "STATIC_LINK" };
        relationships.push(relationship(BINARY, link, &id));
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
