//! One link's inputs and output, and the values that a reference to a symbol may take.

use object::elf::*;

use crate::arguments::Arguments;
use crate::elf::{Elf, Section};
use crate::image::{Image, Word};
use crate::inputs::Inputs;
use crate::map::{InputRow, Map};
use crate::placement::{Placement, SectionId, is_mergeable, piece_at};
use crate::relink::Relink;
use crate::resolution::{Definition, Resolution, Target};
use crate::script::Scripts;

pub struct Link {
    pub arguments: Arguments,
    pub scripts: Scripts,
    pub inputs: Inputs,
    pub map: Map,
    pub output: Elf,
    pub image: Image,
    pub placement: Placement,
    pub resolution: Resolution,
    pub is_shared: bool,
}

impl Link {
    pub fn new(arguments: Arguments, scripts: Scripts, relink: Relink, output: Elf) -> Option<Self> {
        let inputs = Inputs::read(&relink, &arguments);
        let mut link = Self {
            is_shared: output.kind == ET_DYN && arguments.is_on("shared Bshareable", "pie pic-executable"),
            placement: Placement::new(&inputs.objects, &relink.map, &output, arguments.optimizes_size())?,
            image: Image::new(&output, &relink.map),
            resolution: Resolution::default(),
            map: relink.map,
            arguments,
            scripts,
            inputs,
            output,
        };
        link.resolution = Resolution::new(&link);
        Some(link)
    }

    pub fn is_position_independent(&self) -> bool {
        self.output.kind == ET_DYN
    }

    pub fn is_relocatable(&self) -> bool {
        self.output.kind == ET_REL
    }

    pub fn section(&self, (object, index): SectionId) -> &Section {
        &self.inputs.objects[object].sections[index]
    }

    pub fn label(&self, (object, index): SectionId) -> String {
        self.inputs.objects[object].label(index)
    }

    pub fn row(&self, (object, index): SectionId) -> Option<&InputRow> {
        self.placement.fates[object][index].row().map(|row| &self.map.inputs[row])
    }

    pub fn output_section(&self, row: &InputRow) -> &Section {
        &self.output.sections[self.placement.header(row)]
    }

    /// Whether this is a `.ctors` or `.dtors` whose words have to be reversed, to run in the same order.
    pub fn is_reversed(&self, id: SectionId) -> bool {
        let name = self.section(id).name;
        let is_array = |row| matches!(self.output_section(row).name, ".init_array" | ".fini_array");
        (name.starts_with(".ctors") || name.starts_with(".dtors")) && self.row(id).is_some_and(is_array)
    }

    /// S + A for a definition in the output. A merged string may have several copies.
    pub fn locations(&self, target: &Target, addend: u64) -> Vec<u64> {
        let (id, value) = match target.definition {
            Definition::Section(id, value) => (id, value),
            Definition::Absolute(value) | Definition::Output(value) => {
                return vec![value.wrapping_add(addend)];
            }
            Definition::Library(..) | Definition::Undefined => return Vec::new(),
        };
        let Some(row) = self.row(id) else { return Vec::new() };
        let offset = value.wrapping_add(addend);
        if self.section(id).name == ".eh_frame" {
            // Records share CIEs, so a mark for where they begin may move to the start of them all.
            return vec![row.address.wrapping_add(offset), self.output_section(row).address];
        }
        if !is_mergeable(&self.inputs.objects[id.0], id.1) {
            return vec![row.address.wrapping_add(offset)];
        }
        // With a section's symbol, it is the addend that picks the piece.
        let picked = if target.symbol.kind == STT_SECTION { offset } else { value };
        let section = self.section(id);
        let (start, piece) = piece_at(section, section.data, picked as usize);
        let copies = self.placement.copies(row, piece).iter();
        copies.map(|copy| copy.wrapping_add(offset).wrapping_sub(start as u64)).collect()
    }

    /// Whether a reference may find no definition, and be zero.
    pub fn may_be_zero(&self, target: &Target) -> bool {
        match target.definition {
            Definition::Undefined => target.symbol.binding == STB_WEAK || target.dynamic.is_none(),
            Definition::Library(library, _) => !self.resolution.is_needed[library],
            _ => false,
        }
    }

    /// Whether the symbol's address changes with the address at which the output is loaded.
    pub fn moves(&self, target: &Target) -> bool {
        let is_fixed = matches!(target.definition, Definition::Absolute(_)) || self.may_be_zero(target);
        self.is_position_independent() && !is_fixed
    }

    /// S + A, for code that takes the address with no help from the loader.
    pub fn addresses(&self, target: &Target, addend: u64) -> Vec<u64> {
        if self.may_be_zero(target) {
            return vec![addend];
        }
        let stand_ins = if target.is_preemptible {
            Vec::new()
        } else if matches!(target.definition, Definition::Library(..) | Definition::Undefined) {
            self.copy_or_canonical_entry(target).into_iter().collect()
        } else if target.symbol.kind == STT_GNU_IFUNC {
            self.plt_entries(target)
        } else {
            return self.locations(target, addend);
        };
        stand_ins.into_iter().map(|address| address.wrapping_add(addend)).collect()
    }

    fn copy_or_canonical_entry(&self, target: &Target) -> Option<u64> {
        let index = target.dynamic?;
        let symbol = &self.output.dynamic_symbols[index];
        // Any other relocation would find the entry itself, which would then loop.
        let is_entry = self.image.entries(&[Word::JumpSlot(index, 0)]).contains(&symbol.value);
        let is_copy = symbol.is_defined() && self.image.copies.contains_key(&symbol.value);
        (is_entry || is_copy).then_some(symbol.value)
    }

    pub fn plt_entries(&self, target: &Target) -> Vec<u64> {
        let mut words = self.resolved_by_loader(target, 0);
        words.extend(target.dynamic.map(|index| Word::JumpSlot(index, 0)));
        self.image.entries(&words)
    }

    /// Where a call may go.
    pub fn callees(&self, target: &Target, addend: u64) -> Vec<u64> {
        let mut callees = self.addresses(target, addend);
        callees.extend(self.plt_entries(target).into_iter().map(|entry| entry.wrapping_add(addend)));
        callees
    }

    fn resolved_by_loader(&self, target: &Target, addend: u64) -> Vec<Word> {
        let mut words = Vec::from_iter(target.dynamic.map(|index| Word::Symbol(index, addend)));
        if target.symbol.kind == STT_GNU_IFUNC && !target.is_preemptible && addend == 0 {
            words.extend(self.locations(target, 0).into_iter().map(Word::Irelative));
        }
        words
    }

    /// What a word that points to S + A may hold.
    pub fn pointers(&self, target: &Target, addend: u64) -> Vec<Word> {
        let mut words = self.resolved_by_loader(target, addend);
        if !target.is_preemptible {
            let word = if self.moves(target) { Word::Relative } else { Word::Constant };
            words.extend(self.addresses(target, addend).into_iter().map(word));
        }
        words
    }

    /// The slots of the GOT that point to S + A.
    pub fn got_slots(&self, target: &Target, addend: u64) -> Vec<u64> {
        self.image.slots(&self.pointers(target, addend))
    }

    /// `_GLOBAL_OFFSET_TABLE_`.
    pub fn got_base(&self) -> u64 {
        let indices = self.resolution.symbols.get("_GLOBAL_OFFSET_TABLE_");
        let symbol =
            indices.map(|indices| &self.output.symbols[indices[0]]).filter(|symbol| symbol.is_defined());
        let name = if self.output.is_x86_64() { ".got.plt" } else { ".got" };
        let table = || self.map.inputs.iter().find(|row| row.internal_name() == Some(name));
        symbol.map(|symbol| symbol.value).or_else(|| table().map(|row| row.address)).unwrap_or(0)
    }
}
