//! An object's own stream: its symbols and its lines, with the image's addresses and the PDB's type indices.

use std::borrow::Cow;
use std::ops::Range;

use object::LittleEndian as LE;

use super::module_symbols::SymbolCopier;
use super::string_table::StringTable;
use super::type_merge::MergedTypes;
use super::type_source::Losses;
use crate::base::diag::Result;
use crate::base::sys::{Mappings, Trail};
use crate::base::text::{ByteSlice, Text};
use crate::coff::arch::{RelocationKind, add_16, add_32};
use crate::coff::codeview::subsection::{self, *};
use crate::coff::codeview::symbol::{self, S_COMPILE3, S_OBJNAME, S_SECTION};
use crate::coff::codeview::{SIGNATURE, set_u32, string_at, u32_at};
use crate::coff::file::Relocation;
use crate::coff::linked::Linked;
use crate::coff::msf::Stream;
use crate::coff::section::{NO_SECTION, Table};
use crate::passes::graph::FileId;

pub const LINKER_MODULE: &str = "* Linker *";

#[derive(Default)]
pub struct Module {
    pub symbols: Vec<u8>,
    /// The lines, the inlinees and the source files.
    pub subsections: Vec<u8>,
    /// Its records for the stream of globals.
    pub globals: Vec<u8>,
    /// Their offsets in `/names`, once those are known.
    pub source_files: Vec<u32>,
    pub losses: Losses,
    /// The object's string table, and where `symbols` and `subsections` hold offsets into it.
    strings: Vec<u8>,
    symbol_fields: Vec<usize>,
    source_fields: Vec<usize>,
}

impl Module {
    pub fn build(linked: &Linked, mappings: &Mappings, id: FileId, types: &MergedTypes) -> Result<Self> {
        if id == FileId::INTERNAL {
            return Ok(Self { symbols: linker_symbols(linked), ..Self::default() });
        }
        let file = &linked.program.files[id];
        let is_of_linked_code = |&number: &u32| {
            let parent = file.section_ids[file.comdats[number as usize].root as usize];
            parent == NO_SECTION || linked.layout.addresses[parent] != 0
        };
        let numbers = Vec::from_iter(file.tables(Table::CodeViewSymbols).filter(is_of_linked_code));
        let sections = numbers
            .iter()
            .map(|&number| Ok((file.object.contents(number)?, file.object.relocations(number)?)));
        let sections = sections.collect::<Result<Vec<_>>>()?;
        let size: usize = sections.iter().map(|(contents, _)| contents.len()).sum();

        let mut module = Self::default();
        let mut copier = SymbolCopier::new(types, id.index(), size.min(file.object.bytes.len()));
        copier.drops_object_name = file.is_made_by_lto;
        let mut section = RelocatedSection::default();
        for (contents, relocations) in sections {
            if !contents.starts_with(&SIGNATURE) {
                module.losses.record(format_args!("a .debug$S of an old version"));
                continue;
            }
            section.fill(linked, id, contents, relocations);
            module.add_section(&section, &mut copier);
        }
        Trail::new(mappings).pass(file.object.bytes);
        Ok(Self {
            symbols: copier.symbols,
            globals: copier.globals,
            symbol_fields: copier.string_fields,
            ..module
        })
    }

    fn add_section(&mut self, section: &RelocatedSection, copier: &mut SymbolCopier) {
        for subsection in subsections(&section.bytes, SIGNATURE.len()) {
            let Some((kind, Range { start, end })) = subsection else {
                return self.losses.record(format_args!("a subsection that is cut short"));
            };
            let contents = &section.bytes[start..end];
            let is_absent = |range: Range<usize>| section.is_absent(start + range.start..start + range.end);
            match kind {
                DEBUG_S_SYMBOLS => copier.copy(contents, is_absent, &mut self.losses),
                DEBUG_S_LINES if !is_absent(0..contents.len()) => {
                    subsection::put(&mut self.subsections, kind, contents);
                }
                DEBUG_S_INLINEELINES => {
                    let start = subsection::put(&mut self.subsections, kind, contents);
                    for offset in inlinees(contents) {
                        copier.map.translate_id(&mut self.subsections, start + offset);
                    }
                }
                DEBUG_S_FILECHKSMS => {
                    let start = subsection::put(&mut self.subsections, kind, contents);
                    self.source_fields.extend(source_files(contents).map(|file| start + file.offset));
                }
                DEBUG_S_STRINGTABLE => self.strings = contents.into(),
                // The others are for managed code, 32-bit x86 or extended flow guard.
                _ => {}
            }
        }
    }

    /// Changes the offsets into the object's string table to offsets into `names`.
    pub fn enter_strings(&mut self, names: &mut StringTable, source_folder: Option<Text>) {
        let strings = std::mem::take(&mut self.strings);
        let mut enter = |bytes: &mut [u8], field: usize, folder: Option<Text>| {
            let string = u32_at(bytes, field).and_then(|offset| string_at(&strings, offset as usize));
            let offset = names.insert(&in_folder(folder, string.unwrap_or_default()));
            set_u32(bytes, field, offset);
            offset
        };
        for &field in &self.symbol_fields {
            enter(&mut self.symbols, field, None);
        }
        for &field in &self.source_fields {
            self.source_files.push(enter(&mut self.subsections, field, source_folder));
        }
    }

    pub fn has_stream(&self) -> bool {
        self.symbols.len() > SIGNATURE.len() || !self.subsections.is_empty()
    }

    pub fn into_stream(self) -> Stream {
        let size_of_references_to_globals = vec![0; 4];
        vec![self.symbols, self.subsections, size_of_references_to_globals]
    }
}

/// A copy of a `.debug$S` section. Its relocations give a place as the number of a section and an offset in that.
#[derive(Default)]
struct RelocatedSection {
    bytes: Vec<u8>,
    /// The offsets of the relocations whose targets are not in the image, in order.
    absent: Vec<usize>,
}

impl RelocatedSection {
    fn fill(&mut self, linked: &Linked, file: FileId, contents: &[u8], relocations: &[Relocation]) {
        contents.clone_into(&mut self.bytes);
        self.absent.clear();
        for same_target in
            relocations.chunk_by(|a, b| a.symbol_table_index.get(LE) == b.symbol_table_index.get(LE))
        {
            let target = linked.program.target(file, same_target[0].symbol_table_index.get(LE));
            let place = target.location().and_then(|location| linked.layout.section_and_offset(location));
            for relocation in same_target {
                let offset = relocation.virtual_address.get(LE) as usize;
                let hole = self.bytes.get_mut(offset..).unwrap_or_default();
                if place.and_then(|place| relocate(hole, linked.program.kind_of(relocation), place)).is_none()
                {
                    self.absent.push(offset);
                }
            }
        }
        self.absent.sort_unstable();
    }

    #[inline]
    fn is_absent(&self, range: Range<usize>) -> bool {
        let next = self.absent.partition_point(|&offset| offset < range.start);
        self.absent.get(next).is_some_and(|&offset| offset < range.end)
    }
}

fn relocate(hole: &mut [u8], kind: RelocationKind, (section, offset): (u16, u32)) -> Option<()> {
    match kind {
        RelocationKind::SectionOffset => add_32(hole, offset.into()).ok().map(drop),
        RelocationKind::SectionIndex => add_16(hole, section).ok(),
        _ => None,
    }
}

/// A relative path is put after `folder`, with the separator that that uses.
fn in_folder<'p>(folder: Option<Text>, path: &'p [u8]) -> Cow<'p, [u8]> {
    let is_absolute = matches!(path, [b'/' | b'\\', ..] | [_, b':', ..]);
    let Some(folder) = folder.filter(|_| !is_absolute) else { return path.into() };
    let separator = if folder.starts_with(b"/") { "/" } else { "\\" };
    let mut parts =
        Vec::from_iter(folder.trim_end_with(|last| "/\\".contains(last)).split(|byte| b"/\\".contains(byte)));
    for part in path.split(|byte| b"/\\".contains(byte)) {
        match part {
            b"" | b"." => {}
            b".." if parts.len() > 1 && parts.last() != Some(&part) => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join(separator.as_bytes()).into()
}

/// Other linkers also record their own path, their arguments and the working directory here.
fn linker_symbols(linked: &Linked) -> Vec<u8> {
    const LANGUAGE_LINK: u32 = 7;

    /// WinDbg shows no local variables unless the linker's version is one of Microsoft's.
    const VERSIONS: [u16; 8] = [0, 0, 0, 0, 14, 10, 25019, 0];
    let mut out = SIGNATURE.to_vec();
    symbol::put(&mut out, S_OBJNAME, &[&[0; 4]], LINKER_MODULE.as_bytes());
    let versions = VERSIONS.map(u16::to_le_bytes).concat();
    symbol::put(
        &mut out,
        S_COMPILE3,
        &[
            &LANGUAGE_LINK.to_le_bytes(),
            &linked.program.config.machine.info().codeview_cpu.to_le_bytes(),
            &versions,
        ],
        b"held",
    );
    let alignment_log2 = linked.program.config.image.section_alignment.trailing_zeros() as u8;
    for (output, number) in linked.layout.outputs.iter().zip(1_u16..) {
        let extent = [output.address, output.size, output.characteristics].map(u32::to_le_bytes).concat();
        symbol::put(
            &mut out,
            S_SECTION,
            &[&number.to_le_bytes(), &[alignment_log2, 0], &extent],
            output.name,
        );
    }
    out
}
