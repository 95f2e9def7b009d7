//! Synthetic sections: those whose bytes the linker makes, such as `.got`, `.dynamic` and `.symtab`. Each is
//! planned before layout, which needs its size, and is written after.

mod android;
mod dynamic;
mod dynamic_symbols;
mod eh_frame_hdr;
mod entry;
mod hash;
mod notes;
mod plt;
mod properties;
mod relocations;
mod runfiles;
mod symbol_table;
mod versions;

use std::ops::Range;

use super::arch::RelocationError;
use super::linked::Linked;
use super::model::synthetic_section::SyntheticSection;
use super::program::Program;
use super::select::Selection;
use super::slots::Slots;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::text::BStr;
use dynamic::Dynamic;
use dynamic_symbols::DynamicSymbols;
use relocations::Relocations;
use symbol_table::SymbolTable;

pub use entry::describe;
pub use notes::Notes;
pub use symbol_table::FileScope;

/// About how many bytes of a symbol table, or of its names, one job writes.
const SHARD_SIZE: u64 = 256 << 10;

pub struct SyntheticSections<'a> {
    pub notes: Notes,
    pub slots: Slots,
    pub dynamic_symbols: DynamicSymbols<'a>,
    pub relocations: Relocations,
    pub symbol_table: SymbolTable,
    dynamic: Dynamic<'a>,
}

/// A run of a synthetic section's entries that one job writes.
pub struct Shard {
    pub entries: Range<usize>,
    pub size: u64,
}

impl<'a> SyntheticSections<'a> {
    /// `retained` is the text of `--retain-symbols-file`.
    pub fn plan(
        program: &Program<'a>,
        selection: &Selection<'a>,
        slots: Slots,
        notes: Notes,
        retained: Option<&BStr>,
    ) -> Result<Self> {
        let (symbol_table, (relocations, dynamic_symbols)) = par::join(
            || SymbolTable::plan(program, selection, &slots, retained),
            || {
                let relocations = Relocations::plan(program, selection, &slots);
                let dynamic_symbols =
                    DynamicSymbols::plan(program, selection, &slots, relocations.has_packed());
                (relocations, dynamic_symbols)
            },
        );
        let symbol_table = symbol_table?;
        let mut dynamic_symbols = dynamic_symbols?;
        let dynamic = Dynamic::plan(program, selection, &slots, &relocations, &mut dynamic_symbols);

        let synthetic_sections = Self { notes, slots, dynamic_symbols, relocations, symbol_table, dynamic };
        synthetic_sections.check_none_is_discarded(program, selection)?;
        Ok(synthetic_sections)
    }

    /// A script may discard a synthetic section that only describes the output, but none that its code relies on.
    fn check_none_is_discarded(&self, program: &Program, selection: &Selection) -> Result<()> {
        // The final link makes these sections.
        if !program.config.duties().makes_image {
            return Ok(());
        }
        for synthetic in SyntheticSection::ALL {
            if program.placement.is_discarded(synthetic.section())
                && self.slots.is_relied_on(synthetic)
                && self.size(program, selection, synthetic) > 0
            {
                let name = synthetic.name(program.class);
                return Err(Error::Unlinkable(format!(
                    "a script has discarded {name}, which the code needs"
                )));
            }
        }
        Ok(())
    }

    /// Zero for a synthetic section that is left out, and for those whose size only layout knows.
    pub fn size(&self, program: &Program, selection: &Selection, synthetic: SyntheticSection) -> u64 {
        use SyntheticSection::*;
        match synthetic {
            Interpreter | Properties | BuildId | Package => self.notes.bytes(synthetic).len() as u64,
            DynamicSymbols | SymbolVersions | DefinedVersions | NeededVersions | GnuHash | SysvHash
            | DynamicStrings => self.dynamic_symbols.size(program, synthetic),
            // Layout packs them, and needs to know only whether there are any.
            Relocations if program.config.dynamic.pack_for_android => self.relocations.size().min(1),
            Relocations => self.relocations.size(),
            EhFrameHdr if program.config.output.eh_frame_header => eh_frame_hdr::size(&selection.kept_frames),
            PltRelocations | Plt | PltSec | GotPlt => self.slots.plt.size(synthetic),
            SFrame => selection.sframe.size(),
            Dynamic => self.dynamic.size(program.class),
            Got => program.class.word_size() * self.slots.got.len() as u64,
            Copies | ReadOnlyCopies => self.slots.copies.space(synthetic).size,
            Symbols | SymbolSections | Strings => self.symbol_table.size(synthetic),
            EhFrameHdr | PackedRelocations | RelroPadding | SectionNames => 0,
        }
    }

    /// The jobs that write a synthetic section of `size` bytes.
    pub fn shards(&self, synthetic: SyntheticSection, size: u64) -> Vec<Shard> {
        match synthetic {
            SyntheticSection::Relocations if !self.relocations.is_for_android => self.relocations.shards(),
            SyntheticSection::Symbols | SyntheticSection::SymbolSections | SyntheticSection::Strings => {
                self.symbol_table.shards(synthetic)
            }
            SyntheticSection::DynamicSymbols | SyntheticSection::DynamicStrings => {
                self.dynamic_symbols.shards(synthetic)
            }
            _ => vec![Shard { entries: 0..0, size }],
        }
    }

    /// The synthetic section's `sh_info`.
    pub fn info(&self, synthetic: SyntheticSection) -> u32 {
        match synthetic {
            SyntheticSection::DynamicSymbols => 1,
            SyntheticSection::DefinedVersions => self.dynamic_symbols.versions.defined_count,
            SyntheticSection::NeededVersions => self.dynamic_symbols.versions.needed_count,
            SyntheticSection::Symbols => self.symbol_table.local_count(),
            _ => 0,
        }
    }

    /// Appends a synthetic section, or the shard of it that has `entries`.
    pub fn write(
        &self,
        linked: Linked,
        synthetic: SyntheticSection,
        entries: Range<usize>,
        out: &mut Vec<u8>,
    ) -> Result<(), RelocationError> {
        use SyntheticSection::*;
        let layout = linked.layout;
        let class = layout.class;
        match synthetic {
            Interpreter | Properties | BuildId | Package => {
                out.extend_from_slice(self.notes.bytes(synthetic))
            }
            DynamicSymbols | SymbolVersions | DefinedVersions | NeededVersions | GnuHash | SysvHash
            | DynamicStrings => {
                self.dynamic_symbols.write(linked, synthetic, entries, out);
            }
            Relocations if self.relocations.is_for_android => out.extend(&layout.android_relocations),
            Relocations => {
                self.relocations.each(linked, &self.dynamic_symbols, entries, |relocation| {
                    class.put_relocation(out, relocation)
                });
            }
            PackedRelocations => {
                for word in &layout.packed_relocations {
                    class.put_word(out, *word);
                }
            }
            EhFrameHdr => eh_frame_hdr::write(linked, out)?,
            PltRelocations | Plt | PltSec | GotPlt => {
                plt::write(linked, &self.dynamic_symbols, synthetic, out)?
            }
            SFrame => linked.selection.sframe.write(|section| layout.address(section), out)?,
            Dynamic => self.dynamic.write(linked, out),
            Got => {
                for value in &self.slots.got {
                    class.put_word(out, linked.value_of(*value));
                }
            }
            Symbols | SymbolSections | Strings => self.symbol_table.write(linked, synthetic, entries, out),
            SectionNames => out.extend_from_slice(&layout.section_names.0),
            Copies | ReadOnlyCopies | RelroPadding => {}
        }
        Ok(())
    }

    /// All of `.rela.dyn`, in its usual order, in Android's format.
    pub fn pack_for_android(&self, linked: Linked) -> Vec<u8> {
        let mut entries = Vec::new();
        self.relocations
            .each(linked, &self.dynamic_symbols, 0..usize::MAX, |relocation| entries.push(relocation));
        android::pack(linked.program.class, &entries)
    }
}

impl Shard {
    /// Cuts entries of these sizes into shards of at least `least` bytes, but for the last.
    fn cut(sizes: impl Iterator<Item = u64>, least: u64) -> Vec<Self> {
        let mut shards: Vec<Self> = Vec::new();
        for (index, size) in sizes.enumerate() {
            match shards.last_mut() {
                Some(last) if last.size < least => {
                    last.entries.end = index + 1;
                    last.size += size;
                }
                _ => shards.push(Self { entries: index..index + 1, size }),
            }
        }
        shards
    }
}
