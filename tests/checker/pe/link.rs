//! All that is known of one link before its image is checked.

use object::pe;

use super::arguments::{Arguments, Folding};
use super::coff::{Object, Section};
use super::image::Image;
use super::inputs::Inputs;
use super::map::{INTERNAL, Map, Row};
use super::relink::Relink;
use super::resolution::Resolution;
use crate::bytes::Name;

/// An object, and a section's index in it.
pub type SectionId = (usize, usize);

pub struct Link<'a> {
    pub arguments: &'a Arguments,
    pub image: Image,
    pub map: Map,
    pub inputs: Inputs,
    pub resolution: Resolution,
    pub is_mingw: bool,
    pub collects: bool,
    pub folding: Folding,
}

impl<'a> Link<'a> {
    pub fn new(arguments: &'a Arguments, image: Image, relink: &Relink) -> Self {
        let map = Map::parse(relink.map);
        let inputs = Inputs::read(arguments, relink, &map);
        let resolution = Resolution::new(arguments, &inputs, &map);
        let (collects, folding) = arguments.passes();
        Self { arguments, image, map, inputs, resolution, is_mingw: arguments.is_mingw(), collects, folding }
    }

    pub fn object(&self, id: SectionId) -> &Object {
        &self.inputs.objects[id.0]
    }

    pub fn section(&self, id: SectionId) -> &Section {
        &self.inputs.objects[id.0].sections[id.1]
    }

    pub fn section_ids(&self) -> impl Iterator<Item = SectionId> {
        let objects = self.inputs.objects.iter().enumerate();
        objects.flat_map(|(index, object)| (0..object.sections.len()).map(move |section| (index, section)))
    }

    /// With its first symbol, since most compilers give all their functions' sections one name.
    pub fn label(&self, id: SectionId) -> String {
        let (object, section) = (self.object(id), self.section(id));
        let first = section.symbols.first().filter(|_| section.selection != 0);
        let symbol = first.map_or(String::new(), |&index| format!(" {}", object.symbols[index].name));
        format!("{}:({}){symbol}", object.label, section.name)
    }

    /// Those of the command line, and then those of directives.
    pub fn values(&self, names: &str) -> Vec<Name> {
        let mut values = self.arguments.values(names);
        values.extend(self.inputs.directives.iter().filter(|flag| flag.is(names)).map(|flag| flag.value));
        values
    }

    /// Whether the row holds the linker's own tables, or the parts from which it may put them together.
    pub fn is_made_by_linker(&self, row: &Row) -> bool {
        row.file == INTERNAL || self.inputs.import_parts.contains(row.file)
    }

    /// Whether the row comes from LTO or from `-b binary`, so that there is no object to read.
    pub fn is_unread(&self, row: &Row) -> bool {
        row.file.starts_with("<lto")
            || (self.arguments.has("b format") && row.symbols.iter().any(|name| name.starts_with("_binary_")))
    }

    pub fn has_lto(&self) -> bool {
        self.arguments.has("lto-compiler") && self.map.rows.iter().any(|row| row.file.starts_with("<lto"))
    }

    /// Whether the linker reads the section, or ignores it, and never copies it.
    pub fn is_consumed(&self, id: SectionId) -> bool {
        const STEMS: [&str; 15] = [
            ".drectve",
            ".pdata",
            ".rsrc",
            ".debug",
            ".gfids",
            ".giats",
            ".gljmp",
            ".gehcont",
            ".voltbl",
            ".sxdata",
            ".llvm",
            ".llvm_addrsig",
            ".llvmbc",
            ".llvmcmd",
            ".gnu",
        ];
        let section = self.section(id);
        section.has(pe::IMAGE_SCN_LNK_REMOVE) || STEMS.contains(&section.stem())
    }

    /// For MinGW, compilers put a symbol's name after the `$`. That asks for no order.
    pub fn is_named_after_symbol(&self, id: SectionId) -> bool {
        let (object, section) = (self.object(id), self.section(id));
        let Some((_, suffix)) = section.name.split_once('$').filter(|_| self.is_mingw) else { return false };
        // Clang says how often the code runs. Libraries such as Debian's libstdc++ have lost their static symbols.
        let suffix = suffix.trim_start_matches("unlikely$").trim_start_matches("hot$");
        let is_mangled = ["_Z", "_R", "."].iter().any(|prefix| suffix.starts_with(prefix));
        if is_mangled || section.is_unwind_data() {
            return true;
        }
        let has_it =
            |section: &Section| section.symbols.iter().any(|&index| object.symbols[index].name == suffix);
        // A jump table has the name of its function, which lies in another section.
        let mut namesakes = object.sections.iter().filter(|other| other.name.ends_with(suffix));
        has_it(section) || (section.stem() != ".text" && namesakes.any(has_it))
    }

    /// The name by which a section is sorted, and within which alone it may be folded.
    pub fn group(&self, id: SectionId) -> Name {
        let section = self.section(id);
        let is_ordered = section.name.contains('$') && !self.is_named_after_symbol(id);
        if is_ordered { section.name } else { section.stem() }
    }
}
