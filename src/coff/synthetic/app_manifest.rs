//! The application manifest: XML that tells Windows which privileges and assemblies a program needs.

use xmltree::{Element, EmitterConfig, XMLNode};

use crate::base::diag::{Error, Result};
use crate::base::text::{BStr, ByteSlice};
use crate::coff::options::{Config, ManifestPlace};
use crate::input::Files;

const ROOT: &str = r#"<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0"/>"#;
const TRUST_INFO: &str = r#"<trustInfo xmlns="urn:schemas-microsoft-com:asm.v3"><security><requestedPrivileges/></security></trustInfo>"#;
/// A manifest has one of each of these, so two inputs' are merged. Any other element is appended.
const SINGLE_ELEMENTS: [&str; 9] = [
    "application",
    "assemblyIdentity",
    "compatibility",
    "noInherit",
    "requestedExecutionLevel",
    "requestedPrivileges",
    "security",
    "trustInfo",
    "windowsSettings",
];
/// The parser recurses, and real manifests have a few dozen elements.
const MOST_TAGS: usize = 2000;

pub fn embedded_manifest(config: &Config, input_files: &mut Files) -> Result<Option<Vec<u8>>> {
    if config.manifest.place != Some(ManifestPlace::Embedded) {
        return Ok(None);
    }
    let mut manifest = from_flags(config)?;
    for &path in &config.manifest.inputs {
        let input = parse(path, input_files.read(path, "/manifestinput")?)?;
        if input.name != manifest.name {
            return Err(Error::bad_file(
                path,
                format_args!("the root of a manifest is <assembly>, not <{}>", input.name),
            ));
        }
        merge(&mut manifest, input).map_err(|cause| Error::bad_file(path, cause))?;
    }
    print(&manifest).map(Some)
}

/// As in lld, a dependency is reason enough to write one.
pub fn side_by_side_manifest(config: &Config) -> Result<Option<Vec<u8>>> {
    let default =
        if config.manifest.dependencies.is_empty() { ManifestPlace::Nowhere } else { ManifestPlace::Beside };
    let is_wanted = config.manifest.place.unwrap_or(default) == ManifestPlace::Beside;
    is_wanted.then(|| print(&from_flags(config)?)).transpose()
}

fn parse(source: &BStr, text: &[u8]) -> Result<Element> {
    if text.find_iter("<").count() > MOST_TAGS {
        return Err(Error::bad_file(source, format_args!("a manifest may have at most {MOST_TAGS} tags")));
    }
    Element::parse(text).map_err(|error| Error::bad_file(source, error))
}

fn print(manifest: &Element) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let written = manifest.write_with_config(&mut text, EmitterConfig::new().perform_indent(true));
    written.map_err(|error| Error::Unlinkable(format!("cannot write the application manifest: {error}")))?;
    Ok(text)
}

fn from_flags(config: &Config) -> Result<Element> {
    let options = &config.manifest;
    let mut root = parse("held".into(), ROOT.as_bytes())?;
    if !options.no_uac {
        let mut level = Element::new("requestedExecutionLevel");
        for (key, value, default) in
            [("level", options.uac_level, "asInvoker"), ("uiAccess", options.ui_access, "false")]
        {
            level.attributes.insert(key.into(), value.map_or(default.into(), BStr::to_string));
        }
        let mut trust_info = parse("held".into(), TRUST_INFO.as_bytes())?;
        let privileges = trust_info
            .get_mut_child("security")
            .and_then(|security| security.get_mut_child("requestedPrivileges"));
        privileges.expect("TRUST_INFO has it").children.push(XMLNode::Element(level));
        root.children.push(XMLNode::Element(trust_info));
    }
    for attributes in &options.dependencies {
        // Parsed alone, so that the text can add nothing but attributes.
        let mut element =
            parse("/manifestdependency".into(), format!("<assemblyIdentity {attributes}/>").as_bytes())?;
        element.children.clear();
        for name in ["dependentAssembly", "dependency"] {
            element = Element { children: vec![XMLNode::Element(element)], ..Element::new(name) };
        }
        root.children.push(XMLNode::Element(element));
    }
    Ok(root)
}

fn merge(into: &mut Element, from: Element) -> Result<(), String> {
    for (key, value) in from.attributes {
        let known = into.attributes.entry(key.clone()).or_insert_with(|| value.clone());
        if *known != value {
            let cure = if into.name == "requestedExecutionLevel" { "; pass /manifestuac:no" } else { "" };
            return Err(format!("<{}> has {key}=\"{value}\", but earlier \"{known}\"{cure}", into.name));
        }
    }
    for node in from.children {
        let XMLNode::Element(child) = node else { continue };
        match into.get_mut_child(&*child.name).filter(|_| SINGLE_ELEMENTS.contains(&&*child.name)) {
            Some(known) => merge(known, child)?,
            None => into.children.push(XMLNode::Element(child)),
        }
    }
    Ok(())
}
