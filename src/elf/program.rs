//! The inputs, resolved: what every phase after resolution reads.

use super::arch::Arch;
use super::file::FileList;
use super::model::elf_class::ElfClass;
use super::model::format::{Rela, Sym};
use super::options::{Config, Stack};
use super::placement::Placement;
use super::resolve::Resolution;
use super::route::{RoutedRelocation, Router};
use super::scripts::Scripts;
use super::section::{Section, Sections};
use super::symbol::{Policy, SymbolFlags, SymbolId, Symbols};
use crate::base::arena::Arena;
use crate::base::sys::Bytes;
use crate::input::InputId;
use crate::passes::graph::{FileId, SectionId};

const DEFAULT_COMMON_PAGE_SIZE: u64 = 0x1000;

pub struct Program<'a> {
    pub arena: &'a Arena,
    pub config: &'a Config<'a>,
    pub arch: &'static dyn Arch,
    /// The class of `arch`, kept here so that a loop can read it without a dynamic call.
    pub class: ElfClass,
    pub router: Router,
    pub scripts: Scripts<'a>,
    pub files: FileList<'a>,
    pub resolution: Resolution<'a>,
    pub sections: Sections<'a>,
    pub placement: Placement<'a>,
    pub policy: Policy<'a>,
    pub symbols: Symbols<'a>,
    /// The strong definitions that lost to another.
    pub duplicates: Vec<SymbolId>,
    /// The output has a dynamic section.
    pub is_dynamic: bool,
}

impl<'a> Program<'a> {
    /// The definition of a global name.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.symbols.find(&self.resolution, name.as_ref())
    }

    /// `relocations` are among those of `section`, which is allocated.
    #[inline(always)]
    pub fn route_all<'r>(
        &'r self,
        section: &'r Section,
        relocations: &'r [Rela],
    ) -> impl Iterator<Item = RoutedRelocation<'r>> {
        self.router.route_all(&self.symbols, section, relocations)
    }

    /// The linked objects, by rising id, without the linker's own.
    pub fn objects(&self) -> impl Iterator<Item = FileId> {
        self.files
            .indices()
            .skip(1)
            .filter(|&id| self.resolution.loaded.contains(id) && !self.files[id].is_library())
    }

    /// The names in the `.deplibs` of the linked objects, each with its object, in the order in which those joined.
    pub fn dependent_libraries(&self) -> Vec<(Bytes<'a>, InputId<'a>)> {
        let mut libraries = Vec::new();
        for &file in &self.resolution.loaded.order {
            for &name in &self.sections.by_file[file].dependent_libraries {
                libraries.push((name, self.files[file].input.id));
            }
        }
        libraries
    }

    pub fn file_of(&self, symbol: SymbolId) -> FileId {
        self.symbols.spans.locate(symbol).0
    }

    pub fn entry_of(&self, symbol: SymbolId) -> &'a Sym {
        self.symbols.entry(&self.files, symbol)
    }

    pub fn is_code(&self, symbol: SymbolId) -> bool {
        let (file, index) = self.symbols.spans.locate(symbol);
        self.files[file].is_code(index)
    }

    pub fn section_name(&self, section: SectionId) -> Bytes<'a> {
        self.sections.name(&self.files, section)
    }

    /// A symbol as messages show it.
    pub fn spell(&self, symbol: SymbolId) -> String {
        self.config.spell(self.symbols.full_name(&self.files, symbol))
    }

    /// A section as messages show it: `file:(name)`.
    pub fn label(&self, section: SectionId) -> String {
        let input_id = self.files[self.sections[section].file].input.id;
        format!("{input_id}:({})", String::from_utf8_lossy(self.section_name(section)))
    }

    pub fn has_executable_stack(&self) -> bool {
        match self.config.layout.stack {
            Stack::Executable => true,
            Stack::AsObjectsAsk => self.sections.by_file.iter().any(|file| file.wants_executable_stack),
            Stack::Unspecified | Stack::NotExecutable => false,
        }
    }

    /// The undefined names that the `PROVIDE`s in effect read.
    pub fn lacking_for_provide(&self) -> Vec<Bytes<'a>> {
        let mut lacking = Vec::new();
        for assignment in self.scripts.assignments() {
            if assignment.provide && self.symbols.provided.contains(assignment.symbol) {
                assignment.value.each_symbol(&mut |name| lacking.push(&**name));
            }
        }
        lacking.retain(|name| {
            self.find(name).is_some_and(|id| self.symbols[id].has_any(SymbolFlags::UNDEFINED))
        });
        lacking
    }

    /// A static glibc finds its program headers through `__ehdr_start`.
    pub fn reads_own_header(&self) -> bool {
        let Some(id) = self.find(b"__ehdr_start") else { return false };
        self.symbols.computed.iter().any(|computed| computed.symbol == id && computed.marker.is_some())
    }

    /// `--no-apply-dynamic-relocs`, which cannot be obeyed where the places hold the addends.
    pub fn clears_dynamic_places(&self) -> bool {
        self.config.dynamic.no_apply_relocations && self.class.has_addends()
    }

    pub fn is_flat_binary(&self) -> bool {
        self.config.output.flat_binary || self.scripts.flat_binary
    }

    pub fn max_page_size(&self) -> u64 {
        self.config.layout.max_page_size.unwrap_or(self.arch.info().max_page_size)
    }

    pub fn common_page_size(&self) -> u64 {
        self.config.layout.common_page_size.unwrap_or(DEFAULT_COMMON_PAGE_SIZE).min(self.max_page_size())
    }
}
