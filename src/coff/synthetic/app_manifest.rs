//! The application manifest: XML that tells Windows which privileges and assemblies a program needs.
//!
//! Windows does not start a program whose manifest says a thing twice. So inputs are merged element by element.

use xml::name::OwnedName;

use super::xml::Element;
use crate::base::diag::{Error, Result};
use crate::coff::options::{Config, ManifestPlace};
use crate::input::Files;

const ASSEMBLY_V1: &str = "urn:schemas-microsoft-com:asm.v1";
const ASSEMBLY_V3: &str = "urn:schemas-microsoft-com:asm.v3";
/// An element has at most one child of each of these names.
const SINGLE_ELEMENTS: [&str; 11] = [
    "application",
    "assemblyIdentity",
    "compatibility",
    "description",
    "noInherit",
    "noInheritable",
    "requestedExecutionLevel",
    "requestedPrivileges",
    "security",
    "trustInfo",
    "windowsSettings",
];

pub fn embedded_manifest(config: &Config, input_files: &mut Files) -> Result<Option<Vec<u8>>> {
    if config.manifest.place != Some(ManifestPlace::Embedded) {
        return Ok(None);
    }
    let mut manifest = from_flags(config)?;
    for &path in &config.manifest.inputs {
        let input = Element::parse(path, input_files.read(path, "/manifestinput")?)?;
        if input.name != manifest.name {
            return Err(Error::bad_file(
                path,
                format_args!("the root of a manifest is <assembly>, not <{}>", input.name),
            ));
        }
        merge(&mut manifest, input).map_err(|cause| Error::bad_file(path, cause))?;
    }
    // The schema wants these first, and in this order.
    manifest.children.sort_by_key(|child| match &*child.name {
        "noInherit" | "noInheritable" => 0,
        "assemblyIdentity" => 1,
        _ => 2,
    });
    Ok(Some(manifest.to_document()))
}

/// As in lld, a dependency is reason enough to write one.
pub fn side_by_side_manifest(config: &Config) -> Result<Option<Vec<u8>>> {
    let default =
        if config.manifest.dependencies.is_empty() { ManifestPlace::Nowhere } else { ManifestPlace::Beside };
    if config.manifest.place.unwrap_or(default) != ManifestPlace::Beside {
        return Ok(None);
    }
    Ok(Some(from_flags(config)?.to_document()))
}

fn from_flags(config: &Config) -> Result<Element> {
    let options = &config.manifest;
    let mut root = Element::new(ASSEMBLY_V1, "assembly", []);
    root.attributes.push((OwnedName::local("manifestVersion"), "1.0".into()));
    if !options.no_uac {
        let mut element = Element::new(ASSEMBLY_V3, "requestedExecutionLevel", []);
        let level = options.uac_level.unwrap_or("asInvoker".into());
        let ui_access = options.ui_access.unwrap_or("false".into());
        element.attributes.push((OwnedName::local("level"), level.to_string()));
        element.attributes.push((OwnedName::local("uiAccess"), ui_access.to_string()));
        for name in ["requestedPrivileges", "security", "trustInfo"] {
            element = Element::new(ASSEMBLY_V3, name, [element]);
        }
        root.children.push(element);
    }
    for attributes in &options.dependencies {
        // It is parsed alone, so that the text can add nothing but attributes.
        let text = format!("<assemblyIdentity {attributes}/>");
        let attributes = Element::parse("/manifestdependency".into(), text.as_bytes())?.attributes;
        let mut element = Element { attributes, ..Element::new(ASSEMBLY_V1, "assemblyIdentity", []) };
        for name in ["dependentAssembly", "dependency"] {
            element = Element::new(ASSEMBLY_V1, name, [element]);
        }
        if !root.children.iter().any(|known| known.is_like(&element)) {
            root.children.push(element);
        }
    }
    Ok(root)
}

fn merge(into: &mut Element, from: Element) -> Result<(), String> {
    let name = &from.name;
    for (key, value) in from.attributes {
        match into.attribute(&key) {
            None => into.attributes.push((key, value)),
            Some(known) if known == value => {}
            Some(known) => {
                let cure = if name == "requestedExecutionLevel" { "; pass /manifestuac:no" } else { "" };
                return Err(format!(
                    "<{name}> has {}=\"{value}\", but earlier \"{known}\"{cure}",
                    key.local_name
                ));
            }
        }
    }
    let known = into.text.trim();
    let text = from.text.trim();
    if known.is_empty() {
        into.text = text.into();
    } else if !text.is_empty() && !text.eq_ignore_ascii_case(known) {
        return Err(format!("<{name}> holds \"{text}\", but earlier \"{known}\""));
    }
    for child in from.children {
        match into.children.iter_mut().find(|known| is_counterpart(name, known, &child)) {
            Some(known) => merge(known, child)?,
            None => into.children.push(child),
        }
    }
    Ok(())
}

/// Whether two children of a `parent` stand for one thing.
fn is_counterpart(parent: &str, a: &Element, b: &Element) -> bool {
    if a.name != b.name {
        return false;
    }
    let file_name = OwnedName::local("name");
    if parent == "windowsSettings" {
        return a.namespace == b.namespace;
    }
    match &*a.name {
        "file" => a.attribute(&file_name) == b.attribute(&file_name),
        name => SINGLE_ELEMENTS.contains(&name) || a.is_like(b),
    }
}
