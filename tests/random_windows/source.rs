//! An object whose every section starts with a *tag*: a text that shows in any linker's image what has become of it.

use object::pe::*;

use crate::link::{Link, Role};
use crate::object_file::{CODE, ObjectFile, WRITABLE};

pub const TAG_SIZE: usize = 32;
pub const TAG_START: &str = "<<";

pub struct Source {
    pub name: String,
    pub object: ObjectFile,
    directives: String,
}

pub fn tag(text: &str) -> Vec<u8> {
    format!("{TAG_START}{text:30}").into_bytes()
}

impl Source {
    pub fn new(name: &str) -> Self {
        let mut source = Self { name: name.into(), object: ObjectFile::default(), directives: String::new() };
        source.kept_section(&tag(&format!("file {name}")));
        source
    }

    /// The first object of a link. It has the entry point, and what the linkers need of a runtime.
    pub fn main(link: &mut Link) -> Self {
        let mut source = Self::new("main");
        let code = source.object.section(".text", CODE, 16, &tag("start"));
        for name in ["start", "_pei386_runtime_relocator", "__delayLoadHelper2"] {
            source.object.define(name, code, 0);
        }
        if link.is_mingw() {
            source.refer_to("__RUNTIME_PSEUDO_RELOC_LIST__");
            source.refer_to("__RUNTIME_PSEUDO_RELOC_LIST_END__");
        }
        link.add_flag("-e start", "/entry:start /subsystem:console");
        source
    }

    /// No linker collects a section of `.CRT`.
    fn kept_section(&mut self, data: &[u8]) -> u16 {
        self.object.section(".CRT$XLB", WRITABLE, 8, data)
    }

    /// Adds a tag, and after it the address of `name`.
    pub fn refer_to(&mut self, name: &str) {
        let data = [tag(&format!("{} uses {name}", self.name)), vec![0; 8]].concat();
        let section = self.kept_section(&data);
        self.object.relocate(section, TAG_SIZE as u32, name, IMAGE_REL_AMD64_ADDR64);
    }

    /// Adds an entry to the table `.list`, in the group that `suffix` names.
    pub fn add_entry(&mut self, suffix: &str, what: &str) -> u16 {
        let data = tag(&format!("entry {} {what}{suffix}", self.name));
        self.object.section(&format!(".list{suffix}"), WRITABLE, 8, &data)
    }

    pub fn add_directive(&mut self, link: &mut Link, directive: &str) {
        link.mention(&self.name, Role::Directive, directive);
        self.directives += &format!(" {directive}");
    }

    pub fn finish(mut self) -> ObjectFile {
        if !self.directives.is_empty() {
            self.object.section(
                ".drectve",
                IMAGE_SCN_LNK_INFO | IMAGE_SCN_LNK_REMOVE,
                1,
                self.directives.as_bytes(),
            );
        }
        self.object
    }
}
