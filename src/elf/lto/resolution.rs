//! Tells, for each symbol of intermediate code, which definition won and who else can see it.

use index_vec::IndexVec;

use super::libcalls;
use crate::base::ids;
use crate::base::par::{Set, SharedBits};
use crate::base::text::ByteSlice;
use crate::elf::program::Program;
use crate::elf::resolve::split_version;
use crate::elf::symbol::SymbolFlags;
use crate::lto::{Symbol, SymbolResolution};
use crate::passes::graph::FileId;

pub struct Resolver<'a> {
    program: &'a Program<'a>,
    is_intermediate: IndexVec<FileId, bool>,
    /// The slots of the names that machine code, flags or scripts mention.
    is_seen: SharedBits,
    wrapped: Set<&'a [u8]>,
}

impl<'a> Resolver<'a> {
    /// In `program`, the files of `intermediate` are placeholders.
    pub fn new(program: &'a Program<'a>, intermediate: impl Iterator<Item = FileId>) -> Self {
        let names = &program.resolution.names;
        let options = &program.config.symbols;
        let mut is_intermediate = ids::zeroed(program.files.len());
        for id in intermediate {
            is_intermediate[id] = true;
        }
        let is_seen = SharedBits::new(names.id_count());
        for id in program.objects().chain([FileId::INTERNAL]) {
            let mentions = &names.by_file[id];
            let first = program.files[id].first_global;
            let demanded = mentions.demanded.iter().map(|&index| &mentions.key_ids[index as usize - first]);
            let mentioned = mentions.key_ids.iter().filter(|_| !is_intermediate[id]);
            for key_id in mentioned.chain(demanded) {
                is_seen.insert(key_id.index());
            }
        }
        // A version is given to a symbol by its name, once it has been compiled.
        let versioned = program.objects().flat_map(|id| {
            let name = move |&index: &u32| split_version(program.files[id].symbol_name(index as usize)).0;
            names.by_file[id].versioned.iter().map(name)
        });
        let hooks = [options.init_function(), options.fini_function()].map(|name| &**name);
        for key_id in versioned.chain(hooks).filter_map(|name| names.find(name)) {
            is_seen.insert(key_id.index());
        }
        let wrapped = options.wrapped.iter().map(|name| name.as_bytes()).collect();
        Self { program, is_intermediate, is_seen, wrapped }
    }

    pub fn resolution(&self, file: FileId, symbol: &Symbol) -> SymbolResolution {
        let program = self.program;
        let (bare, version) = split_version(&symbol.name);
        let name = if matches!(version, Some((_, false))) { &symbol.name } else { bare };
        let unwrapped = name.strip_prefix(b"__wrap_").or(name.strip_prefix(b"__real_")).unwrap_or(name);
        let is_wrapped = self.wrapped.contains(unwrapped);
        let is_reference = symbol.kind.is_reference();
        let Some((key_id, id)) = program.resolution.names.find(name).zip(program.find(name)) else {
            return if is_wrapped {
                SymbolResolution::BoundToMachineCode
            } else {
                SymbolResolution::Undefined
            };
        };
        let winner = &program.symbols[id];
        let definer = program.file_of(id);
        let is_intermediate = self.is_intermediate[definer] && !winner.has_any(SymbolFlags::COMPUTED);
        let is_seen = self.is_seen.contains(key_id.index())
            || is_wrapped
            || version.is_some()
            || libcalls::is_for_gcc(name)
            || program.config.kind.is_relocatable();
        match is_reference {
            true if is_wrapped => SymbolResolution::BoundToMachineCode,
            true if winner.has_any(SymbolFlags::UNDEFINED) => SymbolResolution::Undefined,
            true if winner.has_any(SymbolFlags::SHARED) => SymbolResolution::BoundToLibrary,
            true if is_intermediate => SymbolResolution::BoundToIntermediateCode,
            true => SymbolResolution::BoundToMachineCode,
            false if definer != file && is_intermediate => SymbolResolution::LosesToIntermediateCode,
            false if definer != file => SymbolResolution::LosesToMachineCode,
            false if is_seen || winner.has_any(SymbolFlags::IN_LIBRARY) => SymbolResolution::Prevails,
            false if winner.has_any(SymbolFlags::EXPORTED) => SymbolResolution::PrevailsExported,
            false => SymbolResolution::PrevailsUnseen,
        }
    }
}
