//! Finds symbols by the names that people know them by.

use object::elf;

use crate::base::diag::demangle;
use crate::base::glob::Glob;
use crate::base::ids::ParMap;
use crate::base::par;
use crate::base::text::BStr;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::program::Program;
use crate::elf::resolve::{Resolution, split_version};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::FileId;

/// Names or globs, mangled or not.
pub struct Pattern<'a> {
    texts: &'a [&'a BStr],
    globs: Vec<Glob>,
    /// Demangling is slow, and of no use if every text is mangled.
    demangles: bool,
}

impl<'a> Pattern<'a> {
    pub fn new(texts: &'a [&'a BStr]) -> Self {
        let demangles = !texts.iter().all(|text| text.starts_with(b"_Z") || text.starts_with(b"_R"));
        Self { texts, globs: texts.iter().map(Glob::new).collect(), demangles }
    }

    /// `operator[]` and `f(char*)` are also taken as they stand, and parameters may be left out.
    fn matches(&self, name: &[u8]) -> bool {
        let name = split_version(name).0;
        let by_glob = |name: &[u8]| self.globs.iter().any(|glob| glob.matches(name));
        let by_source_name = |name: String| {
            let mut rests = self.texts.iter().filter_map(|text| name.as_bytes().strip_prefix(&***text));
            rests.any(|rest| rest.is_empty() || rest.starts_with(b"(") || rest.starts_with(b"[abi:"))
                || by_glob(name.as_bytes())
        };
        !name.is_empty() && (by_glob(name) || self.demangles && by_source_name(demangle(name)))
    }

    /// The definitions that match, by rising id. A library's count only if an object mentions them.
    pub fn linked_symbols(&self, program: &Program) -> Vec<SymbolId> {
        let in_file = |file: FileId| {
            let object = &program.files[file];
            let is_wanted = |&(index, id): &(usize, SymbolId)| {
                let symbol = &program.symbols[id];
                id == { symbol.definition }
                    && !matches!(object.symbols[index].st_type(), elf::STT_SECTION | elf::STT_FILE)
                    && (!object.is_library() || symbol.has_any(SymbolFlags::IN_OBJECT))
                    && self.matches(object.symbol_name(index))
            };
            program
                .symbols
                .spans
                .ids(file)
                .enumerate()
                .filter(is_wanted)
                .map(|(_, id)| id)
                .collect::<Vec<_>>()
        };
        let files: Vec<_> =
            program.files.indices().filter(|&id| program.resolution.loaded.contains(id)).collect();
        par::map(&files, |&file| in_file(file)).concat()
    }

    /// The definitions that match in libraries, and in the archive members that were not extracted.
    pub fn offered_symbols(&self, files: &FileList, resolution: &Resolution) -> Vec<(FileId, usize)> {
        let offered = files.par_map(|id, file| {
            let is_on_offer = file.is_library() || !resolution.loaded.contains(id);
            let defined = file
                .globals()
                .filter(|&index| is_on_offer && file.symbol_place(index) != SymbolPlace::Undefined);
            defined
                .filter(|&index| self.matches(file.symbol_name(index)))
                .map(|index| (id, index))
                .collect::<Vec<_>>()
        });
        offered.raw.concat()
    }
}
