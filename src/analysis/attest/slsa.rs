//! An in-toto Statement v1 whose predicate is SLSA provenance v1. `docs/release.md` defines its build type.

use serde_json::{Value, json};

use super::subject::Subject;
use crate::provenance::{InputDigest, Manifest};

pub fn statement(manifest: &Manifest, subject: &Subject, builder_id: &str) -> Value {
    let mut version = json!({ "held": manifest.held });
    if let Some(build_id) = &manifest.held_build {
        version["held_build"] = build_id.as_str().into();
    }
    let mut byproducts = Vec::new();
    if subject.sha256 != manifest.output.sha256 {
        byproducts.push(resource("unstripped", &manifest.output.sha256));
    }
    if let Some(debug_file) = &manifest.debug_file {
        byproducts.push(resource("debug file", &debug_file.sha256));
    }
    json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [resource(&subject.name, &subject.sha256)],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": "urn:held:link:v1",
                "externalParameters": { "arguments": manifest.arguments },
                "resolvedDependencies": Vec::from_iter(manifest.inputs.iter().map(dependency)),
            },
            "runDetails": {
                "builder": { "id": builder_id, "version": version },
                "byproducts": byproducts,
            },
        },
    })
}

fn resource(name: &str, sha256: &str) -> Value {
    json!({ "name": name, "digest": { "sha256": sha256 } })
}

fn dependency(input: &InputDigest) -> Value {
    let mut descriptor = resource(&input.path, &input.sha256);
    if !input.compilers.is_empty() {
        descriptor["annotations"] = json!({ "compilers": input.compilers });
    }
    descriptor
}
