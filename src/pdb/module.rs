//! An object's own stream: its symbols and its lines, with the image's addresses and the PDB's type indices.

use std::ops::Range;

use super::codeview::subsection::{self, *};
use super::codeview::{SIGNATURE, set_u32, string_at, u32_at};
use super::image::{Image, SymbolSection};
use super::linker_module;
use super::losses::Losses;
use super::module_symbols::SymbolCopier;
use super::msf::Stream;
use super::string_table::StringTable;
use super::type_merge::MergedTypes;
use crate::base::diag::Result;
use crate::base::sys::{Mappings, Trail};
use crate::base::text::{ByteSlice, Text};
use crate::passes::graph::FileId;

#[derive(Default)]
pub struct Module {
    pub symbols: Vec<u8>,
    /// The lines, the inlinees and the source files.
    pub subsections: Vec<u8>,
    /// Its records for the stream of globals.
    pub globals: Vec<u8>,
    /// The offsets of its source files' paths in `/names`, once [`Self::enter_strings`] has run.
    pub source_files: Vec<u32>,
    pub losses: Losses,
    /// The object's string table, and where `symbols` and `subsections` hold offsets into it.
    strings: Vec<u8>,
    symbol_fields: Vec<usize>,
    source_fields: Vec<usize>,
}

impl Module {
    pub fn build(image: &impl Image, mappings: &Mappings, id: FileId, types: &MergedTypes) -> Result<Self> {
        if id == FileId::INTERNAL {
            return Ok(Self { symbols: linker_module::symbols(image.outline()), ..Self::default() });
        }
        let object = &image.outline().objects[id];
        let sections = image.symbol_sections(id)?;
        let size: usize = sections.iter().map(|section| section.contents.len()).sum();

        let mut module = Self::default();
        let mut copier = SymbolCopier::new(types, id.index(), size.min(object.bytes.len()));
        copier.drops_object_name = object.is_made_by_lto;
        let mut section = RelocatedSection::default();
        for original in sections {
            if !original.contents.starts_with(&SIGNATURE) {
                module.losses.record(format_args!("a .debug$S of an old version"));
                continue;
            }
            section.fill(image, id, original);
            module.add_section(&section, &mut copier);
        }
        Trail::new(mappings).pass(object.bytes);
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
                self.losses.record(format_args!("a subsection that is cut short"));
                return;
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
        for &field in &self.symbol_fields {
            let offset = names.insert(string_of_field(&strings, &self.symbols, field));
            set_u32(&mut self.symbols, field, offset);
        }
        for &field in &self.source_fields {
            let path = string_of_field(&strings, &self.subsections, field);
            let offset = match source_folder {
                Some(folder) if !is_absolute(path) => names.insert(&in_folder(folder, path)),
                _ => names.insert(path),
            };
            set_u32(&mut self.subsections, field, offset);
            self.source_files.push(offset);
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
    fn fill(&mut self, image: &impl Image, file: FileId, original: SymbolSection) {
        original.contents.clone_into(&mut self.bytes);
        self.absent.clear();
        image.relocate(file, original.relocations, &mut self.bytes, &mut self.absent);
        self.absent.sort_unstable();
    }

    #[inline]
    fn is_absent(&self, range: Range<usize>) -> bool {
        let next = self.absent.partition_point(|&offset| offset < range.start);
        self.absent.get(next).is_some_and(|&offset| offset < range.end)
    }
}

/// The string whose offset in `strings` lies at `field` in `bytes`. It is empty if the object is damaged.
fn string_of_field<'s>(strings: &'s [u8], bytes: &[u8], field: usize) -> &'s [u8] {
    let Some(offset) = u32_at(bytes, field) else { return b"" };
    string_at(strings, offset as usize).unwrap_or_default()
}

/// A path in a PDB may be one of Windows or of Unix, whatever the host.
fn is_absolute(path: &[u8]) -> bool {
    matches!(path, [b'/' | b'\\', ..] | [_, b':', ..])
}

/// Joins the two with the kind of separator that `folder` uses, and resolves each `.` and `..` of `path`.
fn in_folder(folder: &[u8], path: &[u8]) -> Vec<u8> {
    let is_separator = |byte: &u8| b"/\\".contains(byte);
    let separator = if folder.starts_with(b"/") { "/" } else { "\\" };
    let folder = folder.trim_end_with(|last| last == '/' || last == '\\');
    let mut parts = Vec::from_iter(folder.split(is_separator));
    for part in path.split(is_separator) {
        match part {
            b"" | b"." => {}
            b".." if parts.len() > 1 && parts.last() != Some(&part) => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join(separator.as_bytes())
}
