//! Symbol versions, and the few symbols whose names spell one.
//!
//! A shared library can keep an old definition for old programs beside a new one for new programs, under one
//! name. Each has a *version*. `memcpy@@GLIBC_2.14` is the *default* version, which a plain reference to `memcpy`
//! binds to. `memcpy@GLIBC_2.2.5` is a *hidden* one, which only a reference that spells it can reach. A link
//! records the version that it bound to, and the loader then insists on that one.
//!
//! | Section          | Holds                                               |
//! |------------------|-----------------------------------------------------|
//! | `.gnu.version`   | a version index for each symbol of `.dynsym`        |
//! | `.gnu.version_d` | the versions that this module defines               |
//! | `.gnu.version_r` | the versions that it needs, by library              |
//!
//! Most definitions get their versions from a *version script*, which `policy.rs` applies. An object has no
//! version sections, so the assembler's `.symver` writes the version into the symbol's name. This module handles
//! those names. `synthetic/versions.rs` writes the three sections.

use object::elf;

use super::policy::SymbolInfo;
use super::{Symbol, SymbolFlags, SymbolId, SymbolInputs, Symbols};
use crate::base::diag::Result;
use crate::base::par::{KeyId, Map, Set};
use crate::base::sys::Bytes;
use crate::elf::file::SymbolPlace;
use crate::elf::resolve::split_version;
use crate::elf::section::NO_SECTION;
use crate::passes::graph::FileId;
use crate::script::version::{Scope, VersionMatcher};

/// The output does not define the symbol.
const EXTERNAL: SymbolFlags = SymbolFlags::UNDEFINED.union(SymbolFlags::SHARED);
/// The symbol's visibility is not the default.
const RESTRICTED: SymbolFlags = SymbolFlags::HIDDEN.union(SymbolFlags::PROTECTED);
/// The flags that say which other modules can see a definition.
const REACH: SymbolFlags = SymbolFlags::EXPORTED
    .union(SymbolFlags::PREEMPTIBLE)
    .union(SymbolFlags::LOCALIZED)
    .union(SymbolFlags::IN_LIBRARY);

/// A mention of `name@version` or `name@@version` in an object or a script.
struct Mention<'a> {
    id: SymbolId,
    name: Bytes<'a>,
    version: Bytes<'a>,
    is_default: bool,
}

/// Binds the names that spell a version. Returns the strong definitions that lose to another of the same version.
pub fn bind<'a>(symbols: &mut Symbols<'a>, sources: SymbolInputs<'_, 'a>) -> Result<Vec<SymbolId>> {
    let mentions = mentions(symbols, sources);
    if mentions.is_empty() {
        return Ok(Vec::new());
    }
    let exports = symbols.exports.iter().copied().collect();
    let mut binder = Binder { symbols, sources, exports, defaults: Map::default(), duplicates: Vec::new() };
    binder.assign_versions(&mentions)?;
    if sources.config.duties().settles_symbols {
        binder.combine_definitions(&mentions);
    }
    binder.bind_references(&mentions);
    binder.symbols.exports = binder.exports.into_iter().collect();
    Ok(binder.duplicates)
}

fn mentions<'a>(
    symbols: &Symbols<'a>,
    SymbolInputs { files, resolution, .. }: SymbolInputs<'_, 'a>,
) -> Vec<Mention<'a>> {
    let mut mentions = Vec::new();
    for &file in resolution.loaded.order.iter().filter(|&&file| !files[file].is_library()) {
        for &index in &resolution.names.by_file[file].versioned {
            let id = symbols.spans.id(file, index as usize);
            if let (name, Some(version)) = split_version(symbols.full_name(files, id)) {
                mentions.push(Mention { id, name, version: version.name, is_default: version.is_default });
            }
        }
    }
    mentions
}

struct Binder<'b, 'a> {
    symbols: &'b mut Symbols<'a>,
    sources: SymbolInputs<'b, 'a>,
    /// The version index of each export. An entry counts only while its symbol has [`SymbolFlags::EXPORTED`].
    exports: Map<SymbolId, u16>,
    /// The default version of each definition that spells one.
    defaults: Map<SymbolId, Bytes<'a>>,
    duplicates: Vec<SymbolId>,
}

impl<'a> Binder<'_, 'a> {
    fn definition(&self, mention: &Mention) -> SymbolId {
        self.symbols[mention.id].definition
    }

    /// The output's own definition of the bare name, which may spell a default version.
    fn find_default(&self, name: &[u8]) -> Option<SymbolId> {
        let id = self.symbols.find(self.sources.resolution, name)?;
        if self.symbols[id].has_any(EXTERNAL | SymbolFlags::DISCARDED) {
            return None;
        }
        Some(id)
    }

    fn is_same_place(&self, a: SymbolId, b: SymbolId) -> bool {
        let locate = |id| {
            let (file, index) = self.symbols.spans.locate(id);
            let object = &self.sources.files[file];
            (file, object.symbol_place(index), object.symbols[index].st_value)
        };
        let (file, place, value) = locate(a);
        a == b || (place != SymbolPlace::Undefined && (file, place, value) == locate(b))
    }

    /// Whether `mention` spells the definition that won. `.symver f, f@@V` leaves one under two names.
    fn prevails(&self, mention: &Mention) -> bool {
        let definition = self.definition(mention);
        let symbol = &self.symbols[definition];
        let is_assigned = symbol.has_any(SymbolFlags::COMPUTED)
            && self.symbols.spans.locate(mention.id).0 == FileId::INTERNAL;
        !symbol.has_any(EXTERNAL | SymbolFlags::DISCARDED)
            && (is_assigned || self.is_same_place(definition, mention.id))
    }

    /// A plain `f` that wins over a weak `f@@V` takes its place in that version.
    fn lends_version(&self, mention: &Mention) -> bool {
        let files = self.sources.files;
        let definition = self.definition(mention);
        let (file, index) = self.symbols.spans.locate(mention.id);
        mention.is_default
            && files[file].symbol_place(index) != SymbolPlace::Undefined
            && !self.symbols[definition].has_any(SymbolFlags::NO_SECTION)
            && self.symbols.full_name(files, definition) == mention.name
            && !self.defaults.contains_key(&definition)
    }

    /// A version in a name overrides whatever the version scripts say of the bare name.
    fn assign_versions(&mut self, mentions: &[Mention<'a>]) -> Result<()> {
        let SymbolInputs { config, policy, .. } = self.sources;
        let mut matchers: Map<Bytes, VersionMatcher> = Map::default();
        let in_libraries = self.mentioned_by_libraries(mentions);
        // `f@V` and `f@@V` are one symbol, so what hides one hides the other.
        let mut visibilities: Map<(Bytes, Bytes), SymbolFlags> = Map::default();
        for mention in mentions.iter().filter(|mention| !mention.is_default) {
            let flags = self.symbols[self.definition(mention)].flags & RESTRICTED;
            visibilities.insert((mention.name, mention.version), flags);
        }
        let (prevailing, others): (Vec<_>, Vec<_>) =
            mentions.iter().partition(|mention| self.prevails(mention));
        for mention in prevailing.into_iter().chain(others) {
            if !self.prevails(mention) && !self.lends_version(mention) {
                continue;
            }
            let id = self.definition(mention);
            if mention.is_default {
                let first_default = *self.defaults.entry(id).or_insert(mention.version);
                if first_default != mention.version {
                    self.duplicates.push(mention.id);
                    continue;
                }
            }
            if !config.duties().settles_symbols {
                continue;
            }
            let key = (mention.name, mention.version);
            let mut flags = self.symbols[id].flags
                - (SymbolFlags::EXPORTED | SymbolFlags::PREEMPTIBLE | SymbolFlags::LOCALIZED);
            if let Some(&visibility) = visibilities.get(&key) {
                flags |= visibility;
            }
            if policy.version_index(mention.version).is_some() && in_libraries.contains(&key) {
                flags |= SymbolFlags::IN_LIBRARY;
            }
            let matcher =
                matchers.entry(mention.version).or_insert_with(|| policy.matcher_of(mention.version));
            self.export_or_localize(mention, flags, matcher.find(mention.name))?;
        }
        Ok(())
    }

    /// Gives the definition of `mention` its final flags. `scope` is what the nodes of its version say of its name.
    fn export_or_localize(
        &mut self,
        mention: &Mention<'a>,
        mut flags: SymbolFlags,
        scope: Option<Scope>,
    ) -> Result<()> {
        let SymbolInputs { config, files, policy, .. } = self.sources;
        let id = self.definition(mention);
        let (file, _) = self.symbols.spans.locate(mention.id);
        let file = &files[file];
        let full_name = self.symbols.full_name(files, mention.id);
        flags.set(SymbolFlags::UNDECIDED_EXPORT, scope == Some(Scope::Unknown));

        // As in lld, no glob hides a default version, but its exact name in any node does.
        let is_local = match &policy.matcher {
            Some(all) if mention.is_default => {
                all.names_exactly(mention.name) && all.find(mention.name) == Some(Scope::Local)
            }
            _ => scope == Some(Scope::Local),
        };
        let is_excluded = policy.excludes(file) || policy.excludes_name(|| full_name);
        if is_local || is_excluded || flags.contains(SymbolFlags::HIDDEN) {
            self.symbols.all[id].flags = flags | SymbolFlags::LOCALIZED;
            return Ok(());
        }

        let index = policy.version_index(mention.version);
        if index.is_none() && config.kind.is_shared() && !mention.version.is_empty() {
            return Err(file.error(format_args!(
                "symbol {} has undefined version {}: define it in a --version-script",
                full_name.escape_ascii(),
                mention.version.escape_ascii()
            )));
        }
        let mut index = index.unwrap_or(elf::VER_NDX_GLOBAL);
        if !mention.is_default {
            index |= elf::VERSYM_HIDDEN;
        }
        self.symbols.all[id].flags = flags | policy.for_global(flags, self.info(id), || mention.name);
        self.exports.insert(id, index);
        Ok(())
    }

    /// The names and versions of `mentions` that a library defines or uses. A program must export those.
    fn mentioned_by_libraries(&self, mentions: &[Mention<'a>]) -> Set<(Bytes<'a>, Bytes<'a>)> {
        let SymbolInputs { config, files, resolution, .. } = self.sources;
        let mut found = Set::default();
        let mut names: Map<KeyId, Bytes> = Map::default();
        for mention in mentions.iter().filter(|mention| self.prevails(mention)) {
            if let Some(key_id) = resolution.names.find(mention.name) {
                names.insert(key_id, mention.name);
            }
        }
        if names.is_empty() || config.kind.is_shared() {
            return found;
        }
        for (id, file) in files.iter_enumerated() {
            let Some(library) = &file.library else { continue };
            for (index, key_id) in file.globals().zip(&resolution.names.by_file[id].key_ids) {
                if let Some(&name) = names.get(key_id)
                    && let Some(version) = library.version(index)
                {
                    found.insert((name, version));
                }
            }
        }
        found
    }

    fn info(&self, id: SymbolId) -> SymbolInfo {
        if self.symbols[id].has_any(SymbolFlags::COMPUTED) {
            SymbolInfo::COMPUTED
        } else {
            SymbolInfo::of(self.symbols.entry(self.sources.files, id))
        }
    }

    /// Leaves one export where `f@V` meets `f@@V`, or a plain `f` that means the same.
    fn combine_definitions(&mut self, mentions: &[Mention<'a>]) {
        let mut replacements: Map<SymbolId, SymbolId> = Map::default();
        for mention in mentions.iter().filter(|mention| !mention.is_default) {
            if self.definition(mention) != mention.id || !self.prevails(mention) {
                continue;
            }
            let Some(default) = self.find_default(mention.name) else { continue };
            // `.symver f, f@` gives `f` the base version, which its plain name has anyway.
            if mention.version.is_empty()
                && self.is_same_place(default, mention.id)
                && self.exports.get(&default) == Some(&elf::VER_NDX_GLOBAL)
            {
                replacements.insert(mention.id, default);
            }
            let Some(index) = self.sources.policy.version_index(mention.version) else { continue };
            let is_same_place = self.is_same_place(default, mention.id);
            let Some(&spelled) = self.defaults.get(&default) else {
                // `.symver f, f@V` leaves a plain `f`, which is not meant as a second export.
                let version = self.exports.get(&default).copied();
                if version == Some(index) || (is_same_place && version == Some(elf::VER_NDX_GLOBAL)) {
                    self.symbols.all[default].flags -= SymbolFlags::EXPORTED | SymbolFlags::PREEMPTIBLE;
                }
                continue;
            };
            if spelled != mention.version {
                continue;
            }
            let is_strong = |id| self.info(id).binding == elf::STB_GLOBAL;
            let replaces_default = is_strong(mention.id) && !is_strong(default);
            if is_strong(mention.id) && is_strong(default) && !is_same_place {
                self.duplicates.push(mention.id);
            }
            if replaces_default {
                let flags = (self.symbols[mention.id].flags - REACH) | (self.symbols[default].flags & REACH);
                self.symbols.all[mention.id].flags = flags;
                self.exports.insert(mention.id, index);
                self.defaults.insert(mention.id, mention.version);
                replacements.insert(default, mention.id);
            } else {
                replacements.insert(mention.id, default);
            }
        }
        if replacements.is_empty() {
            return;
        }
        self.exports.retain(|id, _| !replacements.contains_key(id));
        for symbol in self.symbols.all.iter_mut() {
            let definition = symbol.definition;
            if let Some(&winner) = replacements.get(&definition) {
                symbol.definition = winner;
            }
        }
    }

    /// The output's own definition of what `mention` refers to.
    fn find_own(&self, mention: &Mention) -> Option<SymbolId> {
        let id = self.find_default(mention.name)?;
        if self.defaults.get(&id) == Some(&mention.version) { Some(id) } else { None }
    }

    /// The first library's definition of each name and version that `references` ask for.
    fn find_shared(&self, references: &[&Mention<'a>]) -> Map<(KeyId, Bytes<'a>), Option<SymbolId>> {
        let names = &self.sources.resolution.names;
        let mut found = Map::default();
        for mention in references {
            if let Some(key_id) = names.find(mention.name) {
                found.insert((key_id, mention.version), None);
            }
        }
        for (id, file) in self.sources.files.iter_enumerated() {
            let Some(library) = &file.library else { continue };
            for (index, &key_id) in file.globals().zip(&names.by_file[id].key_ids) {
                if file.symbol_place(index) != SymbolPlace::Undefined
                    && let Some(version) = library.version(index)
                    && let Some(target @ None) = found.get_mut(&(key_id, version))
                {
                    *target = Some(self.symbols.spans.id(id, index));
                }
            }
        }
        found
    }

    /// Points each undefined `name@version` at the output's own definition, or else at a library's.
    fn bind_references(&mut self, mentions: &[Mention<'a>]) {
        let is_unbound = |mention: &&Mention| {
            !mention.is_default
                && !mention.version.is_empty()
                && self.symbols[self.definition(mention)].has_any(SymbolFlags::UNDEFINED)
        };
        let references: Vec<&Mention> = mentions.iter().filter(is_unbound).collect();
        if references.is_empty() {
            return;
        }
        let shared = self.find_shared(&references);
        for mention in references {
            let undefined = self.definition(mention);
            let flags = self.symbols[undefined].flags;
            let key_id = self.sources.resolution.names.find(mention.name);
            let may_be_shared = !flags.intersects(RESTRICTED);
            let target = if let Some(definition) = self.find_own(mention) {
                definition
            } else if may_be_shared
                && flags.contains(SymbolFlags::IN_OBJECT)
                && let Some(import) = key_id.and_then(|key_id| shared[&(key_id, mention.version)])
                // The record may be that of the bare name, which a hidden reference has made undefined.
                && !self.symbols[import].has_any(RESTRICTED)
            {
                self.import(import);
                import
            } else {
                if flags.contains(SymbolFlags::PREEMPTIBLE) {
                    self.symbols.all[undefined].flags |= SymbolFlags::UNKNOWN_VERSION;
                }
                continue;
            };
            self.symbols.all[target].flags |= SymbolFlags::IN_OBJECT | (flags & SymbolFlags::REQUIRED);
            self.symbols.all[mention.id].definition = target;
        }
    }

    /// Gives a library's symbol a record of its own, which only the winner of a bare name has so far.
    fn import(&mut self, definition: SymbolId) {
        let record = self.symbols[definition];
        let has_own_record = record.definition == definition && record.has_any(SymbolFlags::SHARED);
        if !has_own_record {
            let flags = SymbolFlags::of_shared(self.symbols.entry(self.sources.files, definition).st_type());
            self.symbols.all[definition] = Symbol { definition, flags, section: NO_SECTION, value: 0 };
        }
        if !self.symbols[definition].has_any(SymbolFlags::IN_OBJECT) {
            self.symbols.externals.push(definition);
        }
        self.symbols.all[definition].flags |= SymbolFlags::VERSION_IS_SPELLED;
    }
}
