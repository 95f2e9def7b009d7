//! Shows a finished link to [`crate::pdb`].

use std::fmt::Arguments;

use index_vec::IndexVec;
use object::LittleEndian as LE;

use super::arch::{RelocationKind, add_16, add_32};
use super::file::Relocation;
use super::linked::{Linked, NamedSymbol};
use super::load::Search;
use super::relocate::relocate;
use super::section::{File, NO_SECTION, Table, output_name};
use super::symbol::Location;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::Files;
use crate::passes::graph::{FileId, SectionId};
use crate::pdb::image::{
    Contribution, Image, ObjectFile, Outline, OutputSection, Public, SymbolSection, TypeSection,
};
use crate::pdb::{self, Fixups, ImageTable, Msf, SectionCopy, ServerSearch};

/// link.exe's number for the warning that an object's types cannot be found.
const MISSING_TYPES: u64 = 4099;

pub fn build_pdb(linked: &Linked, input_files: &mut Files, reporter: &Reporter) -> Result<Msf> {
    let config = linked.program.config;
    let mut search = Search::default();
    let servers = ServerSearch {
        folders: &config.inputs.folders,
        in_any_case: &mut |files, path| search.in_any_case(files, path),
    };
    pdb::build(
        &LinkedImage::new(linked),
        &config.debug.pdb,
        image_tables(linked),
        servers,
        input_files,
        reporter,
    )
}

pub fn build_stripped_pdb(linked: &Linked) -> Result<Msf> {
    pdb::build_stripped(&LinkedImage::new(linked), &linked.program.config.debug.pdb)
}

struct LinkedImage<'l> {
    linked: &'l Linked<'l>,
    outline: Outline<'l>,
}

impl<'l> LinkedImage<'l> {
    fn new(linked: &'l Linked<'l>) -> Self {
        let Linked { program, layout, .. } = linked;
        let objects: IndexVec<FileId, ObjectFile> = program.files.iter().map(object_file).collect();
        let mut sections = Vec::new();
        for output in &layout.outputs {
            let header = output.header(output.short_name());
            sections.push(OutputSection { name: output.name, header, members: &output.members });
        }
        let outline = Outline {
            arena: program.arena,
            machine: program.config.machine.info().number,
            cpu: program.config.machine.info().codeview_cpu,
            section_alignment: program.config.image.section_alignment,
            objects,
            sections,
        };
        Self { linked, outline }
    }

    /// Fills one hole of a `.debug$S`, and tells whether it could. `place` is a section's number and an offset.
    #[inline]
    fn fill(&self, relocation: &Relocation, hole: &mut [u8], place: Option<(u16, u32)>) -> bool {
        let Some((section, offset)) = place else { return false };
        match self.linked.program.kind_of(relocation) {
            RelocationKind::SectionOffset => add_32(hole, offset.into()).is_ok(),
            RelocationKind::SectionIndex => add_16(hole, section).is_ok(),
            _ => false,
        }
    }
}

fn object_file<'a>(file: &File<'a>) -> ObjectFile<'a> {
    ObjectFile {
        id: file.object.id,
        bytes: file.object.bytes,
        symbol_count: file.symbol_ids.len(),
        is_made_by_lto: file.is_made_by_lto,
    }
}

impl<'l> Image for LinkedImage<'l> {
    fn outline(&self) -> &Outline<'_> {
        &self.outline
    }

    fn types(&self, file: FileId, kind: TypeSection) -> Result<Option<&[u8]>> {
        let file = &self.linked.program.files[file];
        let table = match kind {
            TypeSection::Own => Table::CodeViewTypes,
            TypeSection::Precompiled => Table::PrecompiledTypes,
        };
        let Some(number) = file.tables(table).next() else { return Ok(None) };
        Ok(Some(file.object.contents(number)?))
    }

    fn symbol_sections(&self, file: FileId) -> Result<Vec<SymbolSection<'_>>> {
        let file = &self.linked.program.files[file];
        let mut sections = Vec::new();
        for number in file.tables(Table::CodeViewSymbols) {
            let parent = file.root_of(number);
            if parent == NO_SECTION || self.linked.layout.addresses[parent] != 0 {
                sections.push(SymbolSection {
                    contents: file.object.contents(number)?,
                    relocations: file.object.relocations(number)?,
                });
            }
        }
        Ok(sections)
    }

    fn relocate(&self, file: FileId, relocations: &[Relocation], bytes: &mut [u8], absent: &mut Vec<usize>) {
        let Linked { program, layout, .. } = self.linked;
        let symbol_of = |relocation: &Relocation| relocation.symbol_table_index.get(LE);
        // A place takes two relocations in a row, so its symbol is looked up once for both.
        for run in relocations.chunk_by(|a, b| symbol_of(a) == symbol_of(b)) {
            let target = program.target(file, symbol_of(&run[0]));
            let place = target.location().and_then(|location| layout.section_and_offset(location));
            for relocation in run {
                let offset = relocation.virtual_address.get(LE) as usize;
                if !self.fill(relocation, bytes.get_mut(offset..).unwrap_or_default(), place) {
                    absent.push(offset);
                }
            }
        }
    }

    fn publics(&self, file: FileId) -> impl Iterator<Item = Public<'_>> {
        let public = |symbol: NamedSymbol<'l>| {
            let (section, offset) = self.linked.layout.section_and_offset(symbol.location)?;
            Some(Public { name: symbol.name, section, offset, is_function: symbol.is_function })
        };
        self.linked.externals_of(file).into_iter().filter_map(public)
    }

    #[inline]
    fn contribution(&self, id: SectionId) -> Contribution {
        let Linked { program, layout, .. } = self.linked;
        let section = &program.sections[id];
        // Only an empty section can be in no output section.
        let (number, offset) =
            layout.section_and_offset(Location { section: id, offset: 0 }).unwrap_or_default();
        Contribution {
            file: section.file,
            section: number,
            offset,
            size: section.size,
            characteristics: section.characteristics,
        }
    }

    fn first_section(&self, file: FileId) -> Option<SectionId> {
        let Linked { program, selection, layout, .. } = self.linked;
        let mut sections = program.files[file].section_ids.iter().copied();
        sections.find(|&id| layout.output_numbers[id] != 0 && selection.has(id))
    }

    fn warn_of_missing_types(&self, reporter: &Reporter, message: Arguments) {
        self.linked.program.config.warn(reporter, MISSING_TYPES, message);
    }
}

/// The tables that `/debugtype` asks for.
fn image_tables(linked: &Linked) -> Vec<ImageTable> {
    let config = linked.program.config;
    let mut tables = Vec::new();
    if config.debug.pdb_has_fixups {
        tables.push(ImageTable::fixups(fixups(linked)));
    }
    if config.debug.pdb_has_unwind_tables {
        tables.push(ImageTable::xdata(copy_sections(linked, ".xdata")));
        tables.push(ImageTable::pdata(copy_sections(linked, ".pdata")));
    }
    tables
}

fn fixups(Linked { program, layout, .. }: &Linked) -> Fixups {
    let mut fixups = Fixups::default();
    for output in layout.outputs.iter().filter(|output| !output.is_discardable()) {
        for &id in &output.members {
            let section = &program.sections[id];
            for relocation in section.relocations {
                if let Some(location) = program.target_of(section, relocation).location()
                    && let Some(target) = layout.address(location)
                {
                    let field = layout.addresses[id].wrapping_add(relocation.virtual_address.get(LE));
                    fixups.add(relocation.typ.get(LE), field, target);
                }
            }
        }
    }
    fixups
}

/// The sections of one name, as the image has them.
fn copy_sections(linked: &Linked, name: &str) -> SectionCopy {
    let Linked { program, layout, .. } = linked;
    let mut first_address = None;
    let mut bytes = Vec::new();
    for id in layout.members() {
        let section = &program.sections[id];
        if output_name(section.name) != name {
            continue;
        }
        let address = layout.addresses[id];
        let start = (address - *first_address.get_or_insert(address)) as usize;
        bytes.resize(start, 0);
        bytes.extend_from_slice(section.data);
        for relocation in section.relocations {
            // A relocation that fails is reported when the image is written.
            relocate(linked, section, address, relocation, &mut bytes[start..]).ok();
        }
    }
    SectionCopy { image_base: program.config.image.base(), address: first_address.unwrap_or(0), bytes }
}
