//! Which symbols are exported, under which version, and which the loader may preempt.

use object::elf;

use super::{SymbolFlags, SymbolLists};
use crate::base::diag::{Error, Result};
use crate::base::par::Set;
use crate::base::sys::Bytes;
use crate::base::text::{BStr, Text};
use crate::elf::file::File;
use crate::elf::model::format::{self, Sym};
use crate::elf::options::{Config, Symbolic};
use crate::elf::scripts::Scripts;
use crate::script::ast::{Name, VersionNode};
use crate::script::version::{Scope, VersionMatcher};

/// The indices below this one stand for local and unversioned symbols.
const FIRST_VERSION: u16 = 2;
const MOST_VERSIONS: usize = 0x4000;

/// The two halves of a definition's `st_info`.
#[derive(Clone, Copy)]
pub struct SymbolInfo {
    pub binding: u8,
    pub kind: u8,
}

impl SymbolInfo {
    /// For a symbol that a script or the linker defines.
    pub const COMPUTED: Self = Self { binding: elf::STB_GLOBAL, kind: elf::STT_NOTYPE };

    #[inline]
    pub fn of(entry: &Sym) -> Self {
        Self { binding: entry.st_bind(), kind: entry.st_type() }
    }
}

pub struct Policy<'a> {
    config: &'a Config<'a>,
    /// Whether the output has a `.dynamic`.
    pub is_dynamic: bool,
    /// Whether the loader could find a definition that the link does not.
    may_import: bool,
    pub nodes: Vec<VersionNode<'a>>,
    pub matcher: Option<VersionMatcher>,
    /// From dynamic lists and `--export-dynamic-symbol`.
    listed: Option<VersionMatcher>,
    /// What LTO compiled from members that `--exclude-libs` names.
    excluded: Set<Bytes<'a>>,
    /// The versions that the output defines, in the order of their indices.
    versions: Set<Name<'a>>,
    default_version: u16,
}

impl<'a> Policy<'a> {
    pub fn new(
        config: &'a Config<'a>,
        scripts: &Scripts<'a>,
        lists: &SymbolLists<'a>,
        has_libraries: bool,
    ) -> Result<Self> {
        let options = &config.symbols;
        let nodes = [&lists.version_nodes[..], &scripts.versions].concat();
        let mut versions: Set<Name> = Set::default();
        if options.default_version {
            versions.insert(config.default_version_name());
        }
        versions.extend(nodes.iter().filter_map(|node| node.name));
        if versions.len() > MOST_VERSIONS {
            let cause = format!("the version scripts define more than {MOST_VERSIONS} versions");
            return Err(Error::Unlinkable(cause));
        }

        let matcher =
            |nodes: &[VersionNode]| if nodes.is_empty() { None } else { Some(VersionMatcher::new(nodes)) };
        Ok(Self {
            config,
            is_dynamic: has_libraries || config.kind.is_position_independent(),
            may_import: has_libraries || config.kind.is_shared(),
            matcher: matcher(&nodes),
            listed: matcher(&lists.dynamic_lists),
            excluded: lists.excluded.clone(),
            nodes,
            versions,
            default_version: if options.default_version { FIRST_VERSION } else { elf::VER_NDX_GLOBAL },
        })
    }

    /// Each version that the output defines, with its parents.
    pub fn versions(&self) -> Vec<(Name<'a>, Vec<Name<'a>>)> {
        let mut versions: Vec<_> = self.versions.iter().map(|&name| (name, Vec::new())).collect();
        for node in &self.nodes {
            if let Some(index) = node.name.and_then(|name| self.versions.get_index_of(name)) {
                versions[index].1.clone_from(&node.parents);
            }
        }
        versions
    }

    pub fn has_dynamic_list(&self) -> bool {
        self.listed.is_some()
    }

    pub fn has_cpp_patterns(&self) -> bool {
        self.matcher.iter().chain(&self.listed).any(VersionMatcher::has_cpp_patterns)
    }

    pub fn version_index(&self, name: &[u8]) -> Option<u16> {
        Some(FIRST_VERSION + self.versions.get_index_of(BStr::new(name))? as u16)
    }

    /// Whether `--exclude-libs` names the archive of `file`.
    pub fn excludes(&self, file: &File) -> bool {
        let input_id = file.input.id;
        let name = input_id.file_name();
        let names_archive = |&excluded: &Text| {
            excluded == "ALL" || excluded == name || Some(&**excluded) == name.strip_suffix(b".a")
        };
        input_id.member.is_some() && self.config.symbols.excluded_archives.iter().any(names_archive)
    }

    /// As [`Self::excludes`], for a definition that LTO has taken out of its archive.
    #[inline]
    pub fn excludes_name<'n>(&self, name: impl Fn() -> Bytes<'n>) -> bool {
        !self.excluded.is_empty() && self.excluded.contains(name())
    }

    /// What to add to the `flags` of a name that nothing defines.
    pub fn for_undefined(&self, flags: SymbolFlags) -> SymbolFlags {
        let is_weak = !flags.contains(SymbolFlags::REQUIRED);
        let may_import = match self.config.symbols.dynamic_undefined_weak {
            Some(by_flag) if is_weak => by_flag,
            _ => self.may_import,
        };
        let is_imported = self.is_dynamic && may_import;
        let is_preemptible = is_imported && !flags.intersects(SymbolFlags::HIDDEN | SymbolFlags::PROTECTED);
        if is_preemptible {
            SymbolFlags::UNDEFINED | SymbolFlags::PREEMPTIBLE
        } else {
            SymbolFlags::UNDEFINED
        }
    }

    /// What the nodes named `version` say, which alone bears on a name that spells it.
    pub fn matcher_of(&self, version: &[u8]) -> VersionMatcher {
        let nodes = self.nodes.iter().filter(|node| node.name.is_some_and(|name| name == version));
        VersionMatcher::new(&Vec::from_iter(nodes.cloned()))
    }

    /// What to add to the `flags` of a global definition, and its version.
    #[inline]
    pub fn for_definition<'n>(
        &self,
        flags: SymbolFlags,
        info: SymbolInfo,
        name: impl Fn() -> Bytes<'n>,
    ) -> (SymbolFlags, u16) {
        if !self.config.duties().settles_symbols {
            return (SymbolFlags::empty(), 0);
        }
        if flags.intersects(SymbolFlags::HIDDEN | SymbolFlags::LOCALIZED) || self.excludes_name(&name) {
            return (SymbolFlags::LOCALIZED, 0);
        }
        let version = match self.matcher.as_ref().and_then(|matcher| matcher.find(name())) {
            Some(Scope::Local) => return (SymbolFlags::LOCALIZED, 0),
            Some(Scope::Global(node)) => self.nodes[node].name.and_then(|name| self.version_index(name)),
            Some(Scope::Unknown) => {
                let mut more = self.for_global(flags, info, name);
                more.set(SymbolFlags::UNDECIDED_EXPORT, more.contains(SymbolFlags::EXPORTED));
                return (more, self.default_version);
            }
            None => None,
        };
        (self.for_global(flags, info, name), version.unwrap_or(self.default_version))
    }

    /// What to add to the `flags` of a definition that stays global.
    #[inline]
    pub fn for_global<'n>(
        &self,
        flags: SymbolFlags,
        info: SymbolInfo,
        name: impl Fn() -> Bytes<'n>,
    ) -> SymbolFlags {
        let options = &self.config.symbols;
        let is_shared = self.config.kind.is_shared();
        let listing = self.listed.as_ref().and_then(|listed| listed.find(name()));
        if self.is_dynamic && listing == Some(Scope::Unknown) {
            return SymbolFlags::EXPORTED | SymbolFlags::UNDECIDED_EXPORT;
        }
        let is_listed = (options.export_data && info.kind == elf::STT_OBJECT) || listing.is_some();
        let is_for_a_library = self.may_import && flags.contains(SymbolFlags::IN_LIBRARY);
        let is_wanted = is_shared || options.export_all || is_listed || is_for_a_library;
        if !self.is_dynamic || !is_wanted {
            return SymbolFlags::empty();
        }
        let is_preemptible =
            is_shared && !flags.contains(SymbolFlags::PROTECTED) && (is_listed || !self.binds_locally(info));
        if is_preemptible { SymbolFlags::EXPORTED | SymbolFlags::PREEMPTIBLE } else { SymbolFlags::EXPORTED }
    }

    /// Whether a shared library's references go straight to its own definition, if no dynamic list names that.
    #[inline]
    fn binds_locally(&self, info: SymbolInfo) -> bool {
        let options = &self.config.symbols;
        // Only the loader can make a unique symbol one for the whole process.
        if info.binding == elf::STB_GNU_UNIQUE && !options.no_gnu_unique {
            return false;
        }
        if options.export_data || options.has_built_in_list || !options.dynamic_lists.is_empty() {
            return true;
        }
        let is_function = format::is_function(info.kind);
        let is_weak = info.binding == elf::STB_WEAK;
        match options.symbolic {
            Symbolic::None => false,
            Symbolic::NonWeakFunctions => is_function && !is_weak,
            Symbolic::Functions => is_function,
            Symbolic::NonWeak => !is_weak,
            Symbolic::All => true,
        }
    }
}
