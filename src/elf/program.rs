//! The inputs, resolved: what every phase after resolution reads.

use tracing::{debug, info_span};

use super::arch::{self, Arch};
use super::file::{self, FileId, FileList};
use super::internal;
use super::model::format::{Rela, Sym};
use super::options::{Config, Stack};
use super::placement::{self, Placement};
use super::resolve::{self, Resolution, SectionRoles};
use super::route::{RoutedRelocation, Router};
use super::script::ast::Command;
use super::script::scripts::Scripts;
use super::section::{self, Section, Sections};
use super::symbol::{self, Policy, Sources, SymbolId, SymbolLists, Symbols};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::ids::Id;
use crate::base::par;
use crate::base::sys::{Bytes, Trail};
use crate::input::Input;
use crate::passes::graph::SectionId;

pub struct Program<'a> {
    pub arena: &'a Arena,
    pub config: &'a Config<'a>,
    pub arch: &'static dyn Arch,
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

/// Once sections have records, little reads their headers, and nothing the members that are not linked.
fn release_unneeded<'a>(
    arena: &Arena,
    files: &FileList<'a>,
    resolution: &Resolution<'a>,
    roles_by_file: &mut [SectionRoles<'a>],
) {
    let mappings = arena.mappings();
    par::map_mut(roles_by_file, |index, section_roles| {
        let (id, mut trail) = (FileId::new(index), Trail::new(&mappings));
        if resolution.loaded.contains(id) {
            trail.pass(files[id].headers)
        } else {
            trail.pass(files[id].input.bytes)
        }
        *section_roles = SectionRoles::default();
    });
}

impl<'a> Program<'a> {
    pub fn resolve(
        arena: &'a Arena,
        config: &'a Config<'a>,
        inputs: &[Input<'a>],
        commands: &'a [Command<'a>],
        lists: &SymbolLists<'a>,
    ) -> Result<Self> {
        let scripts = Scripts::gather(commands)?;
        let (mut files, machine) =
            info_span!("parse").in_scope(|| file::parse_all(arena, config, inputs, scripts.machine))?;
        let arch = arch::of(machine);
        if scripts.machine.is_some_and(|named| named != machine) {
            let cause =
                format!("a script names another machine, but the inputs are for {}", arch.info().name);
            return Err(Error::Unlinkable(cause));
        }
        let has_libraries = files.iter().any(|file| file.is_library());
        let is_dynamic = has_libraries || config.kind.is_position_independent();
        files[FileId::INTERNAL] = internal::make(arena, config, &scripts, lists, is_dynamic);
        let policy = Policy::new(config, &scripts, lists, has_libraries)?;

        let (resolution, mut roles_by_file) =
            info_span!("resolve").in_scope(|| resolve::resolve(config, &files))?;
        let sections = info_span!("sections").in_scope(|| {
            let sections =
                section::build(arena, config, &files, &resolution, &roles_by_file, scripts.has_layout)?;
            debug!(target: "stats", files = resolution.loaded.order.len() - 1, sections = sections.all.len());
            release_unneeded(arena, &files, &resolution, &mut roles_by_file);
            Ok::<_, Error>(sections)
        })?;
        let placement =
            info_span!("place").in_scope(|| placement::place(config, &scripts, &files, &sections));
        let (symbols, duplicates) = info_span!("symbols").in_scope(|| {
            symbol::build(Sources {
                config,
                machine: arch.info(),
                scripts: &scripts,
                files: &files,
                resolution: &resolution,
                sections: &sections,
                placement: &placement,
                policy: &policy,
            })
        })?;
        let router = Router::new(config, arch, &sections, &symbols);
        Ok(Self {
            arena,
            config,
            arch,
            router,
            scripts,
            files,
            resolution,
            sections,
            placement,
            policy,
            symbols,
            duplicates,
            is_dynamic,
        })
    }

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
            .ids()
            .skip(1)
            .filter(|&id| self.resolution.loaded.contains(id) && !self.files[id].is_library())
    }

    pub fn file_of(&self, symbol: SymbolId) -> FileId {
        self.symbols.spans.locate(symbol).0
    }

    pub fn entry_of(&self, symbol: SymbolId) -> &'a Sym {
        self.symbols.entry(&self.files, symbol)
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
        let origin = self.files[self.sections[section].file].input.id;
        format!("{origin}:({})", String::from_utf8_lossy(self.section_name(section)))
    }

    pub fn has_executable_stack(&self) -> bool {
        let is_asked = || self.sections.by_file.iter().any(|own| own.wants_executable_stack);
        self.config.layout.stack == Stack::Executable
            || (self.config.layout.stack == Stack::AsObjectsAsk && is_asked())
    }

    pub fn is_flat_binary(&self) -> bool {
        self.config.output.flat_binary || self.scripts.flat_binary
    }

    pub fn max_page_size(&self) -> u64 {
        self.config.layout.max_page_size.unwrap_or(self.arch.info().max_page_size)
    }

    pub fn common_page_size(&self) -> u64 {
        self.config.layout.common_page_size.unwrap_or(0x1000).min(self.max_page_size())
    }
}
