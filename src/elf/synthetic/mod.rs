//! The linker's tables. Each is planned before layout, which needs its size, and is written after.

mod android;
mod copies;
mod dynamic;
mod dynamic_symbols;
mod entry;
mod hash;
mod needed;
mod notes;
mod plt;
mod relocations;
mod slots;
mod symbol_table;
mod versions;

use std::ops::Range;

use super::arch::RelocationError;
use super::linked::Linked;
use super::model::format::append;
use super::model::synthetic_section::SyntheticSection;
use super::program::Program;
use super::select::Selection;
use super::unwind;
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::input::Files;
use dynamic::Dynamic;
use dynamic_symbols::DynamicSymbols;
use relocations::Relocations;
use slots::Slots;
use symbol_table::SymbolTable;

pub use android::pack as pack_for_android;
pub use entry::describe;
pub use notes::Notes;
pub use relocations::pack_relative;
pub use symbol_table::FileScope;

/// Of the symbol tables and their names.
const SHARD_SIZE: u64 = 256 << 10;

pub struct SyntheticSections<'a> {
    pub notes: Notes,
    pub slots: Slots,
    pub dynamic_symbols: DynamicSymbols<'a>,
    pub relocations: Relocations,
    pub symbol_table: SymbolTable,
    dynamic: Dynamic<'a>,
}

/// A run of a table's entries that one job writes.
pub struct Shard {
    pub entries: Range<usize>,
    pub size: u64,
}

impl<'a> SyntheticSections<'a> {
    pub fn plan(
        program: &Program<'a>,
        selection: &Selection<'a>,
        input_files: &mut Files,
        reporter: &Reporter,
    ) -> Result<Self> {
        let notes = Notes::new(program, reporter)?;
        let libraries = needed::libraries(program, &selection.needs);
        for library in libraries.iter().filter_map(|&id| program.files[id].library.as_ref()) {
            let cure = "give the library a -soname, or a relative path";
            input_files.check_portable("the DT_NEEDED", library.name.into(), cure)?;
        }
        let retained = program
            .config
            .output
            .retained_symbols_file
            .map(|path| input_files.read_text(path, "--retain-symbols-file"));
        let retained = retained.transpose()?;
        let slots = Slots::assign(program, selection, &libraries, notes.protection)?;
        let (symbol_table, (relocations, dynamic_symbols)) = par::join(
            || SymbolTable::plan(program, selection, &slots, retained),
            || {
                let relocations = Relocations::plan(program, selection, &slots);
                let dynamic_symbols =
                    DynamicSymbols::plan(program, selection, &slots, &libraries, &relocations);
                (relocations, dynamic_symbols)
            },
        );
        let (symbol_table, mut dynamic_symbols) = (symbol_table?, dynamic_symbols?);
        let dynamic =
            Dynamic::plan(program, selection, &libraries, &slots, &relocations, &mut dynamic_symbols);
        if relocations.writes_text && program.config.reports.warn_text_relocations {
            reporter.warn("the loader must relocate a read-only section (DT_TEXTREL); compile with -fPIC");
        }
        let tables = Self { notes, slots, dynamic_symbols, relocations, symbol_table, dynamic };
        tables.check_none_is_discarded(program, selection).map(|()| tables)
    }

    /// A script may discard a table that only describes the output, but none that its code relies on.
    fn check_none_is_discarded(&self, program: &Program, selection: &Selection) -> Result<()> {
        // The final link makes these tables.
        if program.config.kind.is_relocatable() {
            return Ok(());
        }
        let is_lost = |table: &SyntheticSection| {
            program.placement.is_discarded(table.section()) && self.slots.is_relied_on(*table)
        };
        match SyntheticSection::ALL
            .into_iter()
            .filter(is_lost)
            .find(|&table| self.size(program, selection, table) > 0)
        {
            Some(table) => Err(Error::Unlinkable(format!(
                "a script has discarded {}, which the code needs",
                table.name()
            ))),
            None => Ok(()),
        }
    }

    /// Zero for a table that is left out, and for those whose size only layout knows.
    pub fn size(&self, program: &Program, selection: &Selection, table: SyntheticSection) -> u64 {
        use SyntheticSection::*;
        match table {
            Interpreter | Properties | BuildId | Package => self.notes.bytes(table).len() as u64,
            DynamicSymbols | SymbolVersions | DefinedVersions | NeededVersions | GnuHash | SysvHash
            | DynamicStrings => self.dynamic_symbols.size(program, table),
            // Layout packs them, and needs to know only whether there are any.
            Relocations if program.config.dynamic.pack_for_android => self.relocations.size().min(1),
            Relocations => self.relocations.size(),
            EhFrameHdr if program.config.output.eh_frame_header => unwind::index_size(&selection.kept_frames),
            PltRelocations | Plt | PltSec | GotPlt => self.slots.plt.size(table),
            SFrame => selection.sframe.size(),
            Dynamic => self.dynamic.size(),
            Got => 8 * self.slots.got.len() as u64,
            Copies | ReadOnlyCopies => self.slots.copies.space(table).size,
            Symbols | SymbolSections | Strings => self.symbol_table.size(table),
            EhFrameHdr | PackedRelocations | RelroPadding | SectionNames => 0,
        }
    }

    /// The jobs that write a table of `size` bytes.
    pub fn shards(&self, table: SyntheticSection, size: u64) -> Vec<Shard> {
        match table {
            SyntheticSection::Relocations if !self.relocations.is_for_android => self.relocations.shards(),
            SyntheticSection::Symbols | SyntheticSection::SymbolSections | SyntheticSection::Strings => {
                self.symbol_table.shards(table)
            }
            SyntheticSection::DynamicSymbols | SyntheticSection::DynamicStrings => {
                self.dynamic_symbols.shards(table)
            }
            _ => vec![Shard { entries: 0..0, size }],
        }
    }

    /// The table's `sh_info`.
    pub fn info(&self, table: SyntheticSection) -> u32 {
        match table {
            SyntheticSection::DynamicSymbols => 1,
            SyntheticSection::DefinedVersions => self.dynamic_symbols.versions.defined_count,
            SyntheticSection::NeededVersions => self.dynamic_symbols.versions.needed_count,
            SyntheticSection::Symbols => self.symbol_table.local_count(),
            _ => 0,
        }
    }
}

/// Appends a table, or the shard of it that has `entries`.
pub fn write(
    linked: Linked,
    table: SyntheticSection,
    entries: Range<usize>,
    out: &mut Vec<u8>,
) -> Result<(), RelocationError> {
    use SyntheticSection::*;
    let Linked { tables, layout, .. } = linked;
    match table {
        Interpreter | Properties | BuildId | Package => out.extend_from_slice(tables.notes.bytes(table)),
        DynamicSymbols | SymbolVersions | DefinedVersions | NeededVersions | GnuHash | SysvHash
        | DynamicStrings => {
            tables.dynamic_symbols.write(linked, table, entries, out);
        }
        Relocations if tables.relocations.is_for_android => out.extend(&layout.android_relocations),
        Relocations => tables.relocations.write(linked, entries, out),
        PackedRelocations => {
            layout.packed_relocations.iter().for_each(|word| append(out, word.to_le_bytes()))
        }
        EhFrameHdr => unwind::write_index(linked, out)?,
        PltRelocations | Plt | PltSec | GotPlt => tables.slots.plt.write(linked, table, out)?,
        SFrame => linked.selection.sframe.write(linked, out)?,
        Dynamic => tables.dynamic.write(linked, out),
        Got => tables.slots.got.iter().for_each(|value| append(out, value.resolve(linked).to_le_bytes())),
        Symbols | SymbolSections | Strings => tables.symbol_table.write(linked, table, entries, out),
        SectionNames => out.extend_from_slice(&layout.section_names.0),
        Copies | ReadOnlyCopies | RelroPadding => {}
    }
    Ok(())
}

impl Shard {
    /// Cuts entries of these sizes into shards of at least `least` bytes, but for the last.
    fn cut(sizes: impl Iterator<Item = u64>, least: u64) -> Vec<Self> {
        let mut shards: Vec<Self> = Vec::new();
        for (index, size) in sizes.enumerate() {
            match shards.last_mut().filter(|last| last.size < least) {
                Some(last) => (last.entries.end, last.size) = (index + 1, last.size + size),
                None => shards.push(Self { entries: index..index + 1, size }),
            }
        }
        shards
    }
}
