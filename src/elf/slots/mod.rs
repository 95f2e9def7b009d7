//! The global offset table (GOT) and the procedure linkage table (PLT).
//!
//! Some addresses are known only when a program is loaded: those in shared libraries, and those of *preemptible*
//! symbols, for which the loader may pick another module's definition. Code is read-only and shared between
//! processes, so the loader cannot patch such an address into it.
//!
//! Code therefore loads the address from a *slot*, a word of `.got`, which lies at a fixed distance. A dynamic
//! relocation (`GLOB_DAT`) has the loader fill the slot. A call goes to a few instructions in `.plt` instead,
//! which jump through a slot of `.got.plt` (`JUMP_SLOT`):
//!
//! ```text
//! mov stdout@GOTPCREL(%rip), %rax  ->  .got: [address of stdout]
//! call puts@PLT  ->  .plt: jmp *slot  ->  .got.plt: [address of puts]
//! ```
//!
//! With *lazy binding* that slot first leads to the loader, which looks the symbol up at the first call. An
//! *IFUNC* is a function whose *resolver* picks an implementation at load time. It is called through the PLT too,
//! even in a static program, and its slot gets what the resolver returns (`IRELATIVE`).
//!
//! Scanning has noted what each symbol needs. This module hands out the slots and entries, in the order of the
//! symbols' ids. The source is the x86-64 psABI's "Dynamic Linking".

mod copies;
mod plt;

use index_vec::IndexVec;
use xxhash_rust::xxh3::xxh3_64;

use super::arch::Protection;
use super::file::FileList;
use super::model::elf_class::ElfClass;
use super::model::synthetic_section::SyntheticSection;
use super::program::Program;
use super::route::GotEntry;
use super::scan::Need;
use super::select::Selection;
use super::symbol::{Marker, Symbol, SymbolFlags, SymbolId, Symbols};
use crate::base::diag::Result;
use crate::base::ids;
use crate::base::par::{self, Map, Set};
use crate::passes::slack;
use copies::Copies;

pub use plt::Plt;

/// The bits of `st_other` that hold the visibility.
const VISIBILITY_MASK: u8 = 3;

/// A word that is known only after layout.
#[derive(Clone, Copy)]
pub enum Value {
    Number(i64),
    Address(SymbolId),
    ModuleOffset(SymbolId),
    ThreadOffset(SymbolId),
    DynamicTable,
}

/// A relocation of a synthetic section.
#[derive(Clone, Copy)]
pub struct DynamicRelocation {
    pub kind: u32,
    pub synthetic: SyntheticSection,
    pub offset: u64,
    pub symbol: Option<SymbolId>,
    pub addend: Value,
}

#[derive(Default)]
pub struct Slots {
    class: ElfClass,
    /// Indices into the GOT and the PLT, for the symbols that have a place there.
    address_slot_of: IndexVec<SymbolId, u32>,
    plt_entry_of: IndexVec<SymbolId, u32>,
    thread_slots: Map<(SymbolId, GotEntry), u32>,
    /// The symbols whose PLT entries are their addresses.
    canonical: Set<SymbolId>,
    tlsld_slot: u32,
    pub got: Vec<Value>,
    pub dynamic_relocations: Vec<DynamicRelocation>,
    pub plt: Plt,
    pub copies: Copies,
    pub uses_static_tls: bool,
    is_got_used: bool,
    /// The bits of `st_other` above the visibility, such as variant PCS, that any object gives a symbol.
    marks: Map<SymbolId, u8>,
}

/// The symbols that need more than slots of the GOT.
#[derive(Default)]
struct Requests {
    /// These need PLT entries that the loader binds.
    bound: Vec<SymbolId>,
    /// These need PLT entries that their own resolvers fill.
    ifuncs: Vec<SymbolId>,
    copied: Vec<SymbolId>,
}

impl Slots {
    pub fn assign(program: &Program, selection: &Selection, protection: Protection) -> Result<Self> {
        let needs = &selection.needs;
        let got_base = program.arch.info().got_base;
        let base_marker = Some(Marker::SyntheticStart(got_base));
        let is_base_named = program.symbols.computed.iter().any(|computed| computed.marker == base_marker);
        let mut slots = Self {
            class: program.class,
            address_slot_of: ids::zeroed(program.symbols.all.len()),
            plt_entry_of: ids::zeroed(program.symbols.all.len()),
            got: if got_base == SyntheticSection::Got { vec![Value::DynamicTable] } else { Vec::new() },
            ..Self::default()
        };
        let reserved = slots.got.len();
        if needs.results.needs_tlsld {
            slots.tlsld_slot = slots.add_slots(program, &Symbol::NONE, GotEntry::TlsLd);
        }
        let is_stable = program.config.layout.is_stable;
        if is_stable {
            let ids = needs
                .results
                .symbols_with_needs
                .iter()
                .copied()
                .filter(|&id| needs.of(id).contains(Need::GOT));
            slots.add_scattered_slots(program, ids);
        }
        let mut requests = Requests::default();
        for &id in &needs.results.symbols_with_needs {
            let need = needs.of(id) - (Need::USED | Need::REQUIRED);
            if !need.is_empty() {
                slots.add_slots_for(program, id, need);
                slots.note_requests(program, selection, id, need, &mut requests);
            }
        }
        let Requests { mut bound, ifuncs, copied } = requests;
        slots.is_got_used = slots.got.len() > reserved;
        if !slots.is_got_used && !is_base_named {
            slots.got.clear();
        }
        if is_stable {
            bound = scattered_plt_entries(&program.files, &program.symbols, bound);
        }
        // Binding one of the output's own IFUNCs runs its resolver, which may call the others.
        bound.sort_by_key(|&id| program.symbols[id].has_any(SymbolFlags::IFUNC));
        if program.is_dynamic && program.arch.info().machine == object::elf::EM_AARCH64 {
            slots.marks = gather_marks(program);
        }
        let is_got_plt_named = is_base_named && got_base == SyntheticSection::GotPlt;
        slots.plt = Plt::new(program.arch, protection, bound, ifuncs, is_got_plt_named);
        for (index, &id) in slots.plt.symbols.iter().enumerate() {
            slots.plt_entry_of[id] = index as u32;
        }
        slots.copies = Copies::reserve(program, &copied, &mut slots.dynamic_relocations)?;
        Ok(slots)
    }

    /// Gives a symbol each kind of slot that it needs. A stable layout has handed out those for addresses already.
    fn add_slots_for(&mut self, program: &Program, id: SymbolId, need: Need) {
        let symbol = &program.symbols[id];
        if need.contains(Need::GOT) && !program.config.layout.is_stable {
            self.address_slot_of[id] = self.add_slots(program, symbol, GotEntry::Address);
        }
        let thread_kinds = [
            (Need::GOTTPOFF, GotEntry::GotTpOff),
            (Need::TLSGD, GotEntry::TlsGd),
            (Need::TLSDESC, GotEntry::TlsDesc),
        ];
        for (wanted, kind) in thread_kinds {
            if need.contains(wanted) {
                let first = self.add_slots(program, symbol, kind);
                self.thread_slots.insert((id, kind), first);
            }
        }
    }

    /// Decides whether a symbol gets a copy, a PLT entry, or a PLT entry that is also its address.
    fn note_requests(
        &mut self,
        program: &Program,
        selection: &Selection,
        id: SymbolId,
        need: Need,
        requests: &mut Requests,
    ) {
        let symbol = &program.symbols[id];
        let is_shared = symbol.has_any(SymbolFlags::SHARED);
        // A weak symbol of a library that is not needed is as good as undefined.
        if need.contains(Need::COPY_OR_CANONICAL_PLT)
            && (!is_shared || selection.libraries.contains(&program.file_of(id)))
        {
            if is_shared && !program.is_code(id) {
                requests.copied.push(id);
            } else {
                self.canonical.insert(id);
            }
        }
        if need.contains(Need::PLT) || self.is_canonical(symbol) {
            if symbol.has_any(SymbolFlags::PREEMPTIBLE) {
                requests.bound.push(id);
            } else {
                requests.ifuncs.push(id);
            }
        }
    }

    fn add_scattered_slots(&mut self, program: &Program, ids: impl Iterator<Item = SymbolId>) {
        for place in scatter_by_name(&program.files, &program.symbols, ids) {
            match place {
                Some(id) => {
                    self.address_slot_of[id] =
                        self.add_slots(program, &program.symbols[id], GotEntry::Address)
                }
                None => self.got.push(Value::Number(0)),
            }
        }
    }

    /// Adds the one or two slots of an entry, and returns the index of the first.
    fn add_slots(&mut self, program: &Program, symbol: &Symbol, kind: GotEntry) -> u32 {
        let kinds = &program.arch.info().dynamic;
        let config = program.config;
        let id = symbol.definition;
        let first = self.got.len();
        let is_preemptible = symbol.has_any(SymbolFlags::PREEMPTIBLE);
        let zero = Value::Number(0);
        let in_module =
            if is_preemptible || kind == GotEntry::TlsLd { zero } else { Value::ModuleOffset(id) };
        // A word for the link to fill, or for the loader if it has a relocation.
        let mut add = |value: Value, relocation: Option<u32>| {
            if let Some(kind) = relocation {
                self.dynamic_relocations.push(DynamicRelocation {
                    kind,
                    synthetic: SyntheticSection::Got,
                    offset: self.class.word_size() * self.got.len() as u64,
                    symbol: if is_preemptible { Some(id) } else { None },
                    addend: value,
                });
            }
            let is_packed = relocation == Some(kinds.relative) && config.dynamic.pack_relative;
            let is_left_out = program.clears_dynamic_places() && relocation.is_some() && !is_packed;
            self.got.push(if is_left_out { zero } else { value });
        };
        match kind {
            GotEntry::Address if is_preemptible => add(zero, Some(kinds.glob_dat)),
            GotEntry::Address => {
                let moves = config.kind.is_position_independent()
                    && !symbol.has_any(SymbolFlags::ABSOLUTE | SymbolFlags::UNDEFINED);
                add(Value::Address(id), if moves { Some(kinds.relative) } else { None });
            }
            GotEntry::GotTpOff if is_preemptible || config.kind.is_shared() => {
                add(in_module, Some(kinds.tpoff));
                self.uses_static_tls |= config.kind.is_shared();
            }
            GotEntry::GotTpOff => add(Value::ThreadOffset(id), None),
            GotEntry::TlsGd | GotEntry::TlsLd if is_preemptible => {
                add(zero, Some(kinds.dtpmod));
                add(in_module, Some(kinds.dtpoff));
            }
            GotEntry::TlsGd | GotEntry::TlsLd if config.kind.is_shared() => {
                add(zero, Some(kinds.dtpmod));
                add(in_module, None);
            }
            GotEntry::TlsGd | GotEntry::TlsLd => {
                // An executable is always module 1.
                add(Value::Number(1), None);
                add(in_module, None);
            }
            GotEntry::TlsDesc => {
                add(in_module, Some(kinds.tlsdesc));
                add(zero, None);
            }
        }
        first as u32
    }

    /// The offset of a symbol's entry in `.got`.
    #[inline]
    pub fn got_offset(&self, symbol: &Symbol, kind: GotEntry) -> u64 {
        let index = match kind {
            GotEntry::Address => self.address_slot_of[symbol.definition],
            GotEntry::TlsLd => self.tlsld_slot,
            _ => self.thread_slots[&(symbol.definition, kind)],
        };
        self.class.word_size() * u64::from(index)
    }

    #[inline]
    pub fn plt_entry(&self, symbol: &Symbol) -> (SyntheticSection, u64) {
        self.plt.call_target(self.plt_entry_of[symbol.definition])
    }

    pub fn is_canonical(&self, symbol: &Symbol) -> bool {
        let definition = symbol.definition;
        self.canonical.contains(&definition)
    }

    /// The canonical PLT entry or the copy that gives a symbol its address, if one does.
    pub fn canonical_place(&self, symbol: &Symbol) -> Option<(SyntheticSection, u64)> {
        if self.is_canonical(symbol) {
            Some(self.plt_entry(symbol))
        } else {
            self.copies.of(symbol.definition)
        }
    }

    pub fn other_bits_of(&self, symbol: SymbolId) -> u8 {
        self.marks.get(&symbol).copied().unwrap_or(0)
    }

    /// Whether code refers to the section.
    pub fn is_relied_on(&self, synthetic: SyntheticSection) -> bool {
        match synthetic {
            SyntheticSection::Got => self.is_got_used,
            SyntheticSection::Plt | SyntheticSection::PltSec | SyntheticSection::GotPlt => {
                !self.plt.symbols.is_empty()
            }
            SyntheticSection::Copies | SyntheticSection::ReadOnlyCopies => true,
            _ => false,
        }
    }
}

/// For a stable layout: much code refers to these tables, so a new symbol must not renumber the others.
fn scatter_by_name(
    files: &FileList,
    symbols: &Symbols,
    ids: impl Iterator<Item = SymbolId>,
) -> Vec<Option<SymbolId>> {
    let ids = Vec::from_iter(ids);
    let hashed = par::map(&ids, |&id| (xxh3_64(symbols.full_name(files, id)), id));
    slack::scatter(hashed)
}

/// Loaders and debuggers expect a relocation for every entry, so the vacant ones are listed too.
fn scattered_plt_entries(files: &FileList, symbols: &Symbols, bound: Vec<SymbolId>) -> Vec<SymbolId> {
    let mut entries = Vec::new();
    for (index, place) in scatter_by_name(files, symbols, bound.into_iter()).into_iter().enumerate() {
        if let Some(id) = place {
            entries.resize(index + 1, id);
        }
    }
    entries
}

fn gather_marks(program: &Program) -> Map<SymbolId, u8> {
    let mut marks = Map::<_, u8>::default();
    for id in program.objects() {
        let entries = program.files[id].symbols.iter().zip(program.symbols.of(id));
        for (entry, symbol) in entries.skip(program.files[id].first_global) {
            let bits = entry.st_other & !VISIBILITY_MASK;
            if bits != 0 {
                *marks.entry(symbol.definition).or_default() |= bits;
            }
        }
    }
    marks
}
