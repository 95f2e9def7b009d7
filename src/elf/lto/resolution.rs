//! Tells, for each symbol of intermediate code, which definition won and who else can see it.

use index_vec::IndexVec;

use super::redefined::Redefined;
use crate::base::ids;
use crate::base::par::{KeyId, Map, Set, SharedBits};
use crate::base::text::ByteSlice;
use crate::elf::internal;
use crate::elf::program::Program;
use crate::elf::resolve::{CommonSpace, Resolution, Strength, split_version, without_default_version};
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::lto::libcalls;
use crate::lto::{Claim, Family, Symbol, SymbolKind, SymbolResolution};
use crate::passes::graph::FileId;
use crate::script::ast::VersionNode;
use crate::script::version::{Scope, VersionMatcher};

/// GCC tells no alignment, and keeps only that of the common symbol that prevails. So where it meets ones of different
/// sizes, they get an alignment that is enough for any likely use.
const AMPLE_ALIGNMENT: u64 = 4096;

/// The largest of the common symbols of one name in intermediate code.
struct LargestCommon {
    file: FileId,
    size: u64,
    has_smaller: bool,
}

pub struct Resolver<'a> {
    program: &'a Program<'a>,
    family: Family,
    redefined: &'a Redefined<'a>,
    is_intermediate: IndexVec<FileId, bool>,
    /// A bit for the id of each name that machine code, a flag or a script mentions.
    is_seen: SharedBits,
    wrapped: Set<&'a [u8]>,
    /// For each name that stays common.
    largest_commons: Map<KeyId, LargestCommon>,
    /// These match the names whose export the user has asked for.
    export_lists: [VersionMatcher; 2],
}

impl<'a> Resolver<'a> {
    /// In `program`, the files of `claims` are placeholders.
    pub fn new(
        program: &'a Program<'a>,
        family: Family,
        claims: &[(FileId, &Claim)],
        redefined: &'a Redefined<'a>,
        dynamic_lists: &[VersionNode],
    ) -> Self {
        let mut is_intermediate = ids::zeroed(program.files.len());
        for &(id, _) in claims {
            is_intermediate[id] = true;
        }
        // A lone `*` names nothing in particular.
        let mut version_nodes = program.policy.nodes.clone();
        for node in &mut version_nodes {
            node.globals.retain(|pattern| !pattern.glob.matches_all());
        }
        Self {
            program,
            family,
            redefined,
            is_seen: seen_names(program, &is_intermediate),
            is_intermediate,
            wrapped: program.config.symbols.wrapped.iter().map(|name| name.as_bytes()).collect(),
            largest_commons: largest_commons(&program.resolution, claims),
            export_lists: [VersionMatcher::new(dynamic_lists), VersionMatcher::new(&version_nodes)],
        }
    }

    /// The name's id and its definition.
    pub fn find(&self, symbol: &Symbol) -> Option<(KeyId, SymbolId)> {
        let key_id = self.program.resolution.names.find(&symbol.name)?;
        Some((key_id, self.program.find(&symbol.name)?))
    }

    /// Whether `--wrap` bears on the name.
    pub fn is_wrapped(&self, name: &[u8]) -> bool {
        let unwrapped = name.strip_prefix(b"__wrap_").or(name.strip_prefix(b"__real_")).unwrap_or(name);
        self.wrapped.contains(unwrapped)
    }

    pub fn resolution(&self, file: FileId, symbol: &Symbol) -> SymbolResolution {
        let name = without_default_version(&symbol.name);
        // The optimiser must assume nothing of where such a reference leads.
        if symbol.kind.is_reference() && self.is_wrapped(name) {
            return SymbolResolution::BoundToLibrary;
        }
        let Some((key_id, id)) = self.find(symbol) else { return SymbolResolution::Undefined };
        let winner = &self.program.symbols[id];
        // The optimiser takes a common symbol's size from the one that prevails, and not from the first.
        let definer = match self.largest_commons.get(&key_id) {
            Some(largest) => largest.file,
            None => self.program.file_of(id),
        };
        let is_intermediate = self.is_intermediate[definer] && !winner.has_any(SymbolFlags::COMPUTED);
        if symbol.kind.is_reference() {
            return if winner.has_any(SymbolFlags::UNDEFINED) {
                SymbolResolution::Undefined
            } else if is_intermediate {
                SymbolResolution::BoundToIntermediateCode
            } else if winner.has_any(SymbolFlags::SHARED | SymbolFlags::ABSOLUTE) {
                // No relative reference can reach an absolute symbol, any more than a library's.
                SymbolResolution::BoundToLibrary
            } else {
                SymbolResolution::BoundToMachineCode
            };
        }
        if definer != file && is_intermediate {
            return SymbolResolution::LosesToIntermediateCode;
        }
        // LLVM has been told which names are redefined. GCC would fold the value of a variable that prevails.
        let is_replaced = self.family == Family::Gcc && self.redefined.is_replaced(name);
        if definer != file || is_replaced {
            return SymbolResolution::LosesToMachineCode;
        }
        let is_seen = self.is_seen.contains(key_id.index())
            || winner.has_any(SymbolFlags::IN_LIBRARY)
            || self.is_wrapped(name)
            || symbol.name.contains(&b'@')
            || libcalls::is_for_gcc(name)
            || !self.program.config.duties().settles_symbols
            || self.must_grow(key_id, symbol);
        if is_seen {
            SymbolResolution::Prevails
        } else if !winner.has_any(SymbolFlags::EXPORTED) {
            SymbolResolution::PrevailsUnseen
        } else if self.is_listed_export(name) {
            SymbolResolution::Prevails
        } else {
            SymbolResolution::PrevailsExported
        }
    }

    /// Whether another common symbol of the name is larger or more aligned, which only the link can see to.
    fn must_grow(&self, key_id: KeyId, symbol: &Symbol) -> bool {
        if symbol.kind != SymbolKind::Common {
            return false;
        }
        self.common(key_id)
            .is_some_and(|space| space.size > symbol.size || space.alignment > symbol.alignment)
    }

    /// The size and the alignment that a common symbol must have.
    pub fn common(&self, key_id: KeyId) -> Option<CommonSpace> {
        let mut space = *self.program.resolution.definitions.commons.get(&key_id)?;
        if self.family == Family::Gcc && self.largest_commons.get(&key_id)?.has_smaller {
            space.alignment = space.alignment.max(AMPLE_ALIGNMENT);
        }
        Some(space)
    }

    /// An optimiser drops an exported inline function, on the ground that each user has a copy.
    fn is_listed_export(&self, name: &[u8]) -> bool {
        self.export_lists.iter().any(|list| matches!(list.find(name), Some(Scope::Global(_))))
    }
}

fn seen_names(program: &Program, is_intermediate: &IndexVec<FileId, bool>) -> SharedBits {
    let names = &program.resolution.names;
    let options = &program.config.symbols;
    let is_seen = SharedBits::new(names.id_count());
    let see = |name: &[u8]| {
        if let Some(key_id) = names.find(name) {
            is_seen.insert(key_id.index());
        }
    };
    for id in program.objects().chain([FileId::INTERNAL]) {
        let file = &program.files[id];
        let mentions = &names.by_file[id];
        if !is_intermediate[id] {
            for key_id in &mentions.key_ids {
                is_seen.insert(key_id.index());
            }
        }
        for &index in &mentions.demanded {
            is_seen.insert(mentions.key_ids[index as usize - file.first_global].index());
        }
        // A version is given to a symbol by its name, once it has been compiled.
        for &index in &mentions.versioned {
            see(split_version(file.symbol_name(index as usize)).0);
        }
    }
    let hooks = [options.init_function(), options.fini_function()];
    let entry = internal::entry(program.config, &program.scripts);
    for name in hooks.into_iter().chain(entry).chain(program.scripts.symbols_tested()) {
        see(name);
    }
    // The link insists on a definition of these, even a hidden one.
    if !options.allow_undefined_version {
        for (name, _) in program.policy.matcher.iter().flat_map(VersionMatcher::exact_globals) {
            see(name);
        }
    }
    is_seen
}

fn largest_commons(resolution: &Resolution, claims: &[(FileId, &Claim)]) -> Map<KeyId, LargestCommon> {
    let mut largest = Map::default();
    for &(file, claim) in claims {
        for symbol in claim.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Common) {
            let Some(key_id) = resolution.names.find(&symbol.name) else { continue };
            let stays_common =
                resolution.definitions.best(key_id).is_some_and(|winner| winner.strength == Strength::Common);
            if !stays_common {
                continue;
            }
            let known = largest.entry(key_id).or_insert(LargestCommon {
                file,
                size: symbol.size,
                has_smaller: false,
            });
            known.has_smaller |= symbol.size != known.size;
            if symbol.size > known.size {
                known.file = file;
                known.size = symbol.size;
            }
        }
    }
    largest
}
