//! Sorts references into the kinds that [`super::safety`] knows. A format reads its relocations, and shows each here.
//!
//! An address is *significant* if the program may compare it. Clang lists the symbols whose addresses are, in the table
//! `.llvm_addrsig`. But it knows nothing of what inline and top-level assembly refers to. So the table only excuses
//! references that no one but the compiler can have made, and the relocations of every object are read.

use gimli::{EndianSlice, LittleEndian, Reader};

use super::safety::{Reference, Safety};
use crate::passes::graph::SectionId;

/// What judging a reference needs to know of the sections at its ends.
pub trait Referents {
    fn is_code(&self, section: SectionId) -> bool;

    fn size(&self, section: SectionId) -> u64;

    fn is_vtable(&self, section: SectionId) -> bool;

    /// Whether a compiler has made `table` for a `switch` in `function`.
    fn is_jump_table(&self, table: SectionId, function: SectionId) -> bool;

    /// The section that starts where `section` ends, if its author can count on that.
    fn successor(&self, section: SectionId) -> Option<SectionId>;
}

/// The section that holds some relocations.
#[derive(Clone, Copy)]
pub struct Source {
    pub id: SectionId,
    /// Its object has a table of significant addresses.
    pub has_table: bool,
    /// A programmer has placed it, perhaps as part of a list, so no compiler's table speaks for it.
    pub is_anchored: bool,
}

/// What a relocation names.
#[derive(Clone, Copy)]
pub struct Target {
    pub section: SectionId,
    /// Where the symbol lies in the section.
    pub symbol_offset: u64,
    /// How far past the symbol the reference leads.
    pub distance: i64,
    /// The symbol is private to its object.
    pub is_local: bool,
    /// The symbol stands for the section itself. Assemblers name labels and static functions so.
    pub is_section_symbol: bool,
}

pub struct Judge<'j, R> {
    pub referents: &'j R,
    pub safety: &'j Safety,
}

impl<R: Referents> Judge<'_, R> {
    /// Reads a `.llvm_addrsig`, which lists indices of symbols. The error says how it is damaged.
    pub fn read_table(
        &self,
        table: &[u8],
        symbol_count: usize,
        section_of: impl Fn(usize) -> Option<SectionId>,
    ) -> Result<(), &'static str> {
        let mut indices = EndianSlice::new(table, LittleEndian);
        while !indices.is_empty() {
            let index = indices.read_uleb128().unwrap_or(u64::MAX);
            if index >= symbol_count as u64 {
                return Err(".llvm_addrsig names a symbol that does not exist");
            }
            if let Some(section) = section_of(index as usize) {
                self.safety.add(section, Reference::Address);
            }
        }
        Ok(())
    }

    /// For a call or a jump. One to a function's own name needs no judging.
    #[inline]
    pub fn branch(&self, target: Target) {
        let place = target.symbol_offset.wrapping_add_signed(target.distance);
        let reference = if place >= self.referents.size(target.section) {
            // A branch to the end of a section is one to the start of the next.
            if let Some(next) = self.referents.successor(target.section) {
                self.safety.add(next, Reference::Identity);
            }
            Reference::Identity
        } else if target.distance == 0 || target.is_section_symbol {
            Reference::Branch
        } else {
            // A compiler branches to a function's name itself. So these may be data that only look like a branch.
            Reference::Address
        };
        self.safety.add(target.section, reference);
    }

    /// For a relocation in data. `is_vtable` says whether the source is a vtable.
    #[inline]
    pub fn pointer(&self, source: Source, is_vtable: bool, target: Target) {
        let is_to_code = || self.referents.is_code(target.section);
        let may_be_label = target.is_section_symbol && target.distance != 0;
        if is_vtable && is_to_code() {
            self.safety.add(target.section, Reference::VirtualFunction);
        } else if source.is_anchored && may_be_label && is_to_code() {
            // A list of places within functions, such as a table of patches, describes these very bytes.
            self.safety.add(target.section, Reference::Identity);
        } else {
            self.address(source, target);
        }
    }

    /// For a relocation that yields an address.
    #[inline]
    pub fn address(&self, source: Source, target: Target) {
        if self.safety.is_address_taken(target.section) {
            return;
        }
        let is_vouched_for =
            source.has_table && !source.is_anchored && self.is_made_by_compiler(source, target);
        self.safety.add(target.section, if is_vouched_for { Reference::Vouched } else { Reference::Address });
    }

    /// Assembly can name a local symbol only if that is marked as `used`, which puts it in the table.
    fn is_made_by_compiler(&self, source: Source, target: Target) -> bool {
        if self.referents.is_code(target.section) {
            target.is_local && self.referents.is_jump_table(source.id, target.section)
        } else {
            target.is_local || self.referents.is_vtable(target.section)
        }
    }
}
