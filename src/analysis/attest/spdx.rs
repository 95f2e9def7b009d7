//! An SPDX 2.3 document of the libraries, crates and Bazel targets in a binary.

use serde_json::{Value, json};

use super::subject::Subject;
use crate::analysis::target::{self, Kind};
use crate::base::par::Map;
use crate::base::sys::paths;
use crate::provenance::{self, FileKind, InputDigest, Manifest};

const DOCUMENT: &str = "SPDXRef-DOCUMENT";
const BINARY: &str = "SPDXRef-Binary";

/// Fails with the cause if the manifest is too old to say what is in the binary.
pub fn document(manifest: &Manifest, subject: &Subject, created: &str) -> Result<Value, String> {
    if !manifest.describes_inputs() {
        return Err(format!(
            "format {} does not record which inputs gave bytes; link again with --manifest",
            manifest.format
        ));
    }
    let name = file_name(&subject.name);
    let mut contents = Contents {
        packages: vec![package(BINARY, &name, Some((&subject.name, &subject.sha256)))],
        relationships: vec![relationship(DOCUMENT, "DESCRIBES", BINARY)],
    };
    for ((library, inputs), number) in libraries(manifest).iter().zip(1..) {
        let id = format!("SPDXRef-Package-{number}");
        contents.add_library(&id, library, inputs);
        contents.add_thin_members(&id, manifest, inputs);
    }
    contents.add_dlls(manifest);

    let mut document = json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": DOCUMENT,
        "name": name,
        "creationInfo": { "created": created, "creators": [format!("Tool: held-{}", env!("CARGO_PKG_VERSION"))] },
        "packages": contents.packages,
        "relationships": contents.relationships,
    });
    // SPDX wants each distinct document to have a namespace of its own.
    let digest = provenance::sha256(document.to_string().as_bytes());
    document["documentNamespace"] = format!("urn:held:spdx:{digest}").into();
    Ok(document)
}

/// What makes one package. Two libraries may share a name, as two versions of a crate do, so their digests count too.
#[derive(PartialEq, Eq, Hash)]
struct Library<'a> {
    kind: Kind,
    name: String,
    /// Empty for loose objects, which make one package together.
    sha256: &'a str,
    thin_member_digests: Vec<&'a str>,
}

/// The inputs that gave the binary something, by the library that they belong to.
fn libraries(manifest: &Manifest) -> Map<Library<'_>, Vec<&InputDigest>> {
    let mut libraries = Map::<_, Vec<_>>::default();
    for input in &manifest.inputs {
        let Some(linked_as) = input.linked_as else { continue };
        let (kind, name) = target::owner(&input.path, linked_as.into());
        if kind == Kind::Object {
            continue;
        }
        let sha256 = if linked_as == FileKind::Object { "" } else { &input.sha256 };
        let thin_member_digests = thin_members(manifest, input).map(|member| &*member.sha256).collect();
        libraries.entry(Library { kind, name, sha256, thin_member_digests }).or_default().push(input);
    }
    libraries
}

struct Contents {
    packages: Vec<Value>,
    relationships: Vec<Value>,
}

impl Contents {
    fn add_package(&mut self, mut package: Value, purpose: &str) {
        package["primaryPackagePurpose"] = purpose.into();
        self.packages.push(package);
    }

    fn add_library(&mut self, id: &str, library: &Library, inputs: &[&InputDigest]) {
        let first = inputs[0];
        let is_one_file = inputs.iter().all(|input| input.sha256 == first.sha256);
        let file = if is_one_file { Some((&*first.path, &*first.sha256)) } else { None };
        self.add_package(package(id, &library.name, file), "LIBRARY");
        let link = if library.kind == Kind::SharedLibrary { "DYNAMIC_LINK" } else { "STATIC_LINK" };
        self.relationships.push(relationship(BINARY, link, id));
    }

    fn add_thin_members(&mut self, library_id: &str, manifest: &Manifest, inputs: &[&InputDigest]) {
        let members = inputs.iter().flat_map(|input| thin_members(manifest, input));
        for (member, number) in members.zip(1..) {
            let id = format!("{library_id}-Member-{number}");
            self.add_package(
                package(&id, &file_name(&member.path), Some((&member.path, &member.sha256))),
                "FILE",
            );
            self.relationships.push(relationship(library_id, "CONTAINS", &id));
        }
    }

    /// The link has read only the import libraries of the DLLs, so these packages have no digests.
    fn add_dlls(&mut self, manifest: &Manifest) {
        let mut dlls = Map::default();
        for dll in manifest.inputs.iter().flat_map(|input| &input.dlls) {
            dlls.entry(dll.to_ascii_lowercase()).or_insert(dll);
        }
        for (dll, number) in dlls.into_values().zip(1..) {
            let id = format!("SPDXRef-DLL-{number}");
            self.add_package(package(&id, dll, None), "LIBRARY");
            self.relationships.push(relationship(BINARY, "DYNAMIC_LINK", &id));
        }
    }
}

fn file_name(path: &str) -> String {
    paths::file_name(path.as_bytes()).to_string()
}

/// A thin archive only names its members, so its own digest says nothing of their code.
fn thin_members<'a>(
    manifest: &'a Manifest,
    archive: &'a InputDigest,
) -> impl Iterator<Item = &'a InputDigest> {
    let candidates = if archive.linked_as == Some(FileKind::Archive) { &manifest.inputs[..] } else { &[] };
    // `--chroot` puts a folder before an absolute path.
    let is_archive = |path: &str| {
        archive.path == path || (paths::is_absolute(path.as_bytes()) && archive.path.ends_with(path))
    };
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
