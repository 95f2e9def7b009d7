//! What a phase adds to the program. The phase only reads the program, and `link.rs` applies the result.

use super::builder::SectionBuilder;
use super::lookup::Lookup;
use crate::base::arena::Arena;
use crate::coff::arch::Machine;
use crate::coff::section::{READ_ONLY, Section};
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::passes::graph::SectionId;

/// The ids of new sections and symbols run on from the program's, so they hold once these are applied.
#[must_use]
pub struct Additions<'a> {
    arena: &'a Arena,
    machine: Machine,
    pub(super) first_section: SectionId,
    pub(super) first_symbol: SymbolId,
    pub(super) sections: Vec<Section<'a>>,
    /// These have no names. They serve the relocations of the new sections.
    pub(super) symbols: Vec<Definition>,
    pub(super) definitions: Vec<(SymbolId, Definition)>,
    /// The least alignment of a section, as a power of two.
    pub(super) alignments: Vec<(SectionId, u8)>,
    /// New contents for sections that the program already has.
    pub(super) contents: Vec<(SectionId, &'a [u8])>,
}

impl<'a> Additions<'a> {
    pub(super) fn new(arena: &'a Arena, known: Lookup) -> Self {
        Self {
            arena,
            machine: known.config.machine,
            first_section: known.sections.next_idx(),
            first_symbol: known.definitions.next_idx(),
            sections: Vec::new(),
            symbols: Vec::new(),
            definitions: Vec::new(),
            alignments: Vec::new(),
            contents: Vec::new(),
        }
    }

    pub fn add_symbol(&mut self, definition: Definition) -> SymbolId {
        let id = SymbolId::new(self.first_symbol.index() + self.symbols.len());
        self.symbols.push(definition);
        id
    }

    /// Adds an empty section. [`Self::finish_section`] gives it what the builder holds by then.
    pub fn begin_section(
        &mut self,
        name: &'static str,
        characteristics: u32,
        alignment: u32,
    ) -> SectionBuilder {
        let id = SectionId::new(self.first_section.index() + self.sections.len());
        self.sections.push(Section::synthetic(name, characteristics, alignment));
        let start = self.add_symbol(Definition::Section(Location::start_of(id)));
        SectionBuilder { machine: self.machine, id, start, bytes: Vec::new(), relocations: Vec::new() }
    }

    pub fn finish_section(&mut self, builder: SectionBuilder) -> SectionId {
        let section = &mut self.sections[builder.id.index() - self.first_section.index()];
        section.relocations = self.arena.array(&builder.relocations);
        section.set_contents(self.arena.keep(builder.bytes));
        builder.id
    }

    /// Adds a read-only section whose contents come after layout.
    pub fn reserve_section(&mut self, name: &'static str, size: usize) -> SectionId {
        let mut builder = self.begin_section(name, READ_ONLY, 4);
        builder.bytes = vec![0; size];
        self.finish_section(builder)
    }

    pub fn define(&mut self, id: SymbolId, definition: Definition) {
        self.definitions.push((id, definition));
    }

    /// Gives a reserved name its value, unless an object has defined it.
    pub fn define_reserved(&mut self, known: Lookup, name: &str, definition: Definition) {
        if let Some(id) = known.names.find(name.as_bytes())
            && known.definitions[id] == Definition::Reserved(id)
        {
            self.define(id, definition);
        }
    }

    pub fn raise_alignment(&mut self, section: SectionId, alignment_log2: u8) {
        self.alignments.push((section, alignment_log2));
    }

    pub fn set_contents(&mut self, section: SectionId, bytes: Vec<u8>) {
        self.contents.push((section, self.arena.keep(bytes)));
    }

    /// The contents that a section is to get, if they have been set.
    pub fn contents_of(&self, section: SectionId) -> Option<&'a [u8]> {
        self.contents.iter().rfind(|&&(id, _)| id == section).map(|&(_, bytes)| bytes)
    }
}
