//! Names a spot in an input as its programmer would.

use object::elf;

use crate::base::diag::Place;
use crate::base::par::Map;
use crate::elf::debug::SourceLines;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::elf::model::record::SymbolRecord;
use crate::elf::program::Program;
use crate::elf::symbol::SymbolId;
use crate::passes::graph::{FileId, SectionId};

/// Reads each file once, however many messages are about it.
pub struct Places<'a> {
    program: &'a Program<'a>,
    files: Map<FileId, FileIndex>,
}

struct FileIndex {
    /// The file's functions and variables, sorted.
    symbols: Vec<SymbolStart>,
    lines: SourceLines,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SymbolStart {
    section: usize,
    offset: u64,
    index: usize,
}

impl<'a> Places<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self { program, files: Map::default() }
    }

    pub fn of_offset(&mut self, section: SectionId, offset: u64) -> Place {
        let section = &self.program.sections[section];
        self.in_file(section.file, section.index as usize, offset)
    }

    /// Where an object's own entry says that the symbol is, whoever won its name.
    pub fn of_symbol(&mut self, symbol: SymbolId) -> Place {
        let (id, index) = self.program.symbols.spans.locate(symbol);
        let file = &self.program.files[id];
        match file.symbol_place(index) {
            SymbolPlace::Section(section) if !file.is_library() => {
                self.in_file(id, section, file.symbols[index].value())
            }
            _ => of_file(&self.program.files, id),
        }
    }

    fn in_file(&mut self, id: FileId, section: usize, offset: u64) -> Place {
        let file = &self.program.files[id];
        let index = self.files.entry(id).or_insert_with(|| FileIndex::new(file));
        let name = index.enclosing_symbol(file, section, offset).map(|symbol| file.symbol_name(symbol));
        let within = if let Some(name) = name {
            Some(self.program.config.spell(name))
        } else {
            let section_name = file.headers.get(section).map(|header| file.section_name(header));
            section_name.map(|name| format!("{}+{offset:#x}", String::from_utf8_lossy(name)))
        };
        let source = index.lines.find(section, offset, name.unwrap_or_default());
        Place { within, source, ..of_file(&self.program.files, id) }
    }
}

impl FileIndex {
    fn new(file: &File) -> Self {
        let mut symbols = Vec::new();
        for (index, symbol) in file.symbols.iter().enumerate() {
            if matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_OBJECT | elf::STT_TLS | elf::STT_GNU_IFUNC)
                && symbol.size() > 0
                && let SymbolPlace::Section(section) = file.symbol_place(index)
            {
                symbols.push(SymbolStart { section, offset: symbol.value(), index });
            }
        }
        symbols.sort_unstable();
        Self { symbols, lines: SourceLines::read(file.input.bytes) }
    }

    /// The index of the function or variable that holds an offset.
    fn enclosing_symbol(&self, file: &File, section: usize, offset: u64) -> Option<usize> {
        let count_before =
            self.symbols.partition_point(|start| (start.section, start.offset) <= (section, offset));
        let last = self.symbols[..count_before].last()?;
        let is_inside = last.section == section && offset - last.offset < file.symbols[last.index].size();
        if is_inside { Some(last.index) } else { None }
    }
}

pub fn of_file(files: &FileList, file: FileId) -> Place {
    Place { file: files[file].input.id.to_string(), ..Place::default() }
}
