//! The names of segments, sections and symbols.

use std::fmt;

use crate::base::text::{BStr, Text};

pub const PAGE_ZERO: &str = "__PAGEZERO";
pub const TEXT: &str = "__TEXT";
pub const DATA_CONST: &str = "__DATA_CONST";
pub const DATA: &str = "__DATA";
pub const LINK_EDIT: &str = "__LINKEDIT";

/// The room that a header has for the name of a segment or a section.
pub const LONGEST: usize = 16;

/// A class of Objective-C has two symbols, which start with these.
pub const CLASS_PREFIXES: &[&str] = &["_OBJC_CLASS_$_", "_OBJC_METACLASS_$_"];

/// A section is known by its segment's name and its own.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SectionName<'a> {
    pub segment: Text<'a>,
    pub section: Text<'a>,
}

impl<'a> SectionName<'a> {
    pub fn new(segment: &'a str, section: &'a str) -> Self {
        Self { segment: segment.into(), section: section.into() }
    }

    pub fn checked(segment: Text<'a>, section: Text<'a>) -> Result<Self, String> {
        Ok(Self { segment: checked(segment)?, section: checked(section)? })
    }

    pub fn is(&self, segment: &str, section: &str) -> bool {
        self.section == section && self.segment == segment
    }

    /// Where its contents go, unless a flag says otherwise.
    pub fn in_output(self, has_data_const: bool) -> Self {
        /// These hold pointers that do not change once dyld has set them.
        const CONSTANT: [&str; 14] = [
            "__got",
            "__auth_got",
            "__auth_ptr",
            "__nl_symbol_ptr",
            "__const",
            "__cfstring",
            "__mod_init_func",
            "__mod_term_func",
            "__objc_classlist",
            "__objc_nlclslist",
            "__objc_catlist",
            "__objc_nlcatlist",
            "__objc_protolist",
            "__objc_imageinfo",
        ];
        let is_constant = CONSTANT.iter().any(|&section| self.section == section);
        match (&**self.segment, &**self.section) {
            (b"__TEXT", b"__StaticInit") => Self::new(TEXT, "__text"),
            (b"__TEXT", b"__literal4" | b"__literal8" | b"__literal16") => Self::new(TEXT, "__literals"),
            (b"__DATA", _) if is_constant && has_data_const => Self { segment: DATA_CONST.into(), ..self },
            _ => self,
        }
    }
}

impl fmt::Display for SectionName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{}", self.segment, self.section)
    }
}

/// Fails unless `name` fits a header.
pub fn checked(name: Text<'_>) -> Result<Text<'_>, String> {
    if (1..=LONGEST).contains(&name.len()) {
        Ok(name)
    } else {
        Err(format!("`{name}` must have from 1 to {LONGEST} characters"))
    }
}

/// A name as a header holds it.
pub fn padded(name: &[u8]) -> [u8; LONGEST] {
    let mut field = [0; LONGEST];
    field[..name.len()].copy_from_slice(name);
    field
}

/// Whether a local symbol is one that only the assembler and the linker are to see.
pub fn is_private_label(name: &[u8]) -> bool {
    matches!(name, [] | [b'l' | b'L', ..])
}

/// Compilers put `_` before every name. A demangler wants a name of C++ or Rust without it.
pub fn for_demangler(name: &[u8]) -> &BStr {
    BStr::new(if name.starts_with(b"__Z") || name.starts_with(b"__R") { &name[1..] } else { name })
}
