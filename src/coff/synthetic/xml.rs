//! As much of XML as an application manifest has: elements, attributes and text, each name with its namespace.

use xml::escape::{escape_str_attribute, escape_str_pcdata};
use xml::name::OwnedName;
use xml::reader::{EventReader, XmlEvent};

use crate::base::diag::{Error, Result};
use crate::base::text::BStr;

/// Merging compares each element with its siblings, and real manifests have at most a few thousand.
const MOST_ELEMENTS: usize = 10_000;
const GREATEST_DEPTH: usize = 100;

#[derive(Clone, Default)]
pub struct Element {
    pub namespace: String,
    pub name: String,
    pub attributes: Vec<(OwnedName, String)>,
    pub text: String,
    pub children: Vec<Element>,
}

/// A prefix is only a spelling.
fn is_same_name(a: &OwnedName, b: &OwnedName) -> bool {
    a.local_name == b.local_name && a.namespace == b.namespace
}

impl Element {
    pub fn new(namespace: &str, name: &str, children: impl Into<Vec<Element>>) -> Self {
        Self { namespace: namespace.into(), name: name.into(), children: children.into(), ..Self::default() }
    }

    pub fn parse(source: &BStr, text: &[u8]) -> Result<Self> {
        let mut open = vec![Self::default()];
        let mut count = 0;
        for event in EventReader::new(text) {
            let depth = open.len();
            let innermost = open.last_mut().expect("the document stays open");
            match event.map_err(|error| Error::bad_file(source, error))? {
                XmlEvent::StartElement { name, attributes, .. } => {
                    count += 1;
                    if count > MOST_ELEMENTS || depth > GREATEST_DEPTH {
                        let cause =
                            format!("a manifest may have {MOST_ELEMENTS} elements, {GREATEST_DEPTH} deep");
                        return Err(Error::bad_file(source, cause));
                    }
                    let mut element =
                        Self::new(name.namespace_ref().unwrap_or_default(), &name.local_name, []);
                    element
                        .attributes
                        .extend(attributes.into_iter().map(|attribute| (attribute.name, attribute.value)));
                    open.push(element);
                }
                XmlEvent::Characters(text) | XmlEvent::CData(text) => innermost.text += &text,
                XmlEvent::EndElement { .. } => {
                    let element = open.pop().expect("it has started");
                    open.last_mut().expect("the document stays open").children.push(element);
                }
                _ => {}
            }
        }
        match <[Self; 1]>::try_from(open.swap_remove(0).children) {
            Ok([root]) => Ok(root),
            Err(_) => Err(Error::bad_file(source, "expected one root element")),
        }
    }

    pub fn attribute(&self, name: &OwnedName) -> Option<&str> {
        self.attributes.iter().find(|(known, _)| is_same_name(known, name)).map(|(_, value)| value.as_str())
    }

    /// Whether both say the same. The order of attributes makes no difference, nor does a version of a namespace.
    pub fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.text.trim() == other.text.trim()
            && self.attributes.len() == other.attributes.len()
            && self.attributes.iter().all(|(name, value)| other.attribute(name) == Some(value))
            && self.children.len() == other.children.len()
            && self.children.iter().zip(&other.children).all(|(a, b)| a.is_like(b))
    }

    pub fn to_document(&self) -> Vec<u8> {
        let mut out = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n".to_owned();
        self.print("", 0, &mut out);
        out.into()
    }

    /// Each element declares its own namespace, since two inputs may give one prefix two meanings.
    fn print(&self, outer_namespace: &str, depth: usize, out: &mut String) {
        let indent = "  ".repeat(depth);
        let name = &self.name;
        *out += &format!("{indent}<{name}");
        let mut put =
            |name: &str, value: &str| *out += &format!(" {name}=\"{}\"", escape_str_attribute(value));
        if self.namespace != outer_namespace {
            put("xmlns", &self.namespace);
        }
        for (index, (name, value)) in self.attributes.iter().enumerate() {
            let local = &name.local_name;
            match name.namespace_ref() {
                None => put(local, value),
                Some(xml::namespace::NS_XML_URI) => put(&format!("xml:{local}"), value),
                Some(namespace) => {
                    put(&format!("xmlns:a{index}"), namespace);
                    put(&format!("a{index}:{local}"), value);
                }
            }
        }
        if self.text.is_empty() && self.children.is_empty() {
            *out += "/>\n";
            return;
        }
        *out += &format!(">{}", escape_str_pcdata(&self.text));
        if !self.children.is_empty() {
            *out += "\n";
            for child in &self.children {
                child.print(&self.namespace, depth + 1, out);
            }
            *out += &indent;
        }
        *out += &format!("</{name}>\n");
    }
}
