//! Symbols that scripts or the linker define. Layout gives them their values.

use object::elf;

use super::{Sources, Symbol, SymbolFlags, SymbolId, Symbols};
use crate::base::par::{Map, Set};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::placement::OutputId;
use crate::elf::script::ast::{Assignment, Binary, Expr, Name, Query, Unary};
use crate::elf::section::{NO_SECTION, is_c_identifier};

pub struct Computed {
    pub symbol: SymbolId,
    /// `None` if a script assigns it.
    pub marker: Option<Marker>,
    /// An alias has the type and size of what it names.
    pub kind: u8,
    pub size: u64,
    /// An object's definition, which holds until the script's assignment is reached.
    pub overridden: Option<Symbol>,
}

/// A place in the output that has a conventional name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Marker {
    FileHeader,
    /// These two keep the output's sections alive, unless `-z start-stop-gc`.
    Start(OutputId),
    Stop(OutputId),
    SyntheticStart(SyntheticSection),
    SyntheticEnd(SyntheticSection),
    TextEnd,
    DataEnd,
    ZeroStart,
    End,
    ThreadBase,
}

pub fn define<'a>(symbols: &mut Symbols<'a>, sources: Sources<'_, 'a>) {
    let mut definer = Definer { symbols, sources, offered: Set::default() };
    definer.assign_from_scripts();
    if !sources.config.kind.is_relocatable() {
        definer.mark_conventional_places();
        definer.mark_named_sections();
    }
}

struct Definer<'b, 'a> {
    symbols: &'b mut Symbols<'a>,
    sources: Sources<'b, 'a>,
    /// What scripts `PROVIDE`. To be named there is not to be referred to.
    offered: Set<SymbolId>,
}

impl<'a> Definer<'_, 'a> {
    fn find(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.symbols.find(self.sources.resolution, name.as_ref())
    }

    /// The symbol of that name, if something mentions it and no object defines it.
    fn find_open(&self, name: impl AsRef<[u8]>) -> Option<SymbolId> {
        self.find(name).filter(|&id| self.symbols[id].has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED))
    }

    fn assign_from_scripts(&mut self) {
        let all: Vec<_> =
            self.sources.scripts.assignments().filter(|assignment| assignment.symbol != ".").collect();
        let mut offers: Map<Name, &Assignment> = Map::default();
        for assignment in all.iter().filter(|assignment| assignment.provide) {
            offers.entry(assignment.symbol).or_insert(assignment);
        }
        for plain in all.iter().filter(|assignment| !assignment.provide) {
            offers.swap_remove(plain.symbol);
        }

        self.offered = offers.keys().filter_map(|name| self.find(name)).collect();
        let is_mentioned = |id: SymbolId| {
            let symbol = &self.symbols[id];
            symbol.has_any(SymbolFlags::IN_OBJECT)
                || (symbol.has_any(SymbolFlags::IN_LIBRARY) && !symbol.has_any(SymbolFlags::SHARED))
        };
        let mut wanted: Vec<Name> =
            offers.keys().copied().filter(|name| self.find(name).is_some_and(is_mentioned)).collect();
        while let Some(name) = wanted.pop() {
            if let Some(offer) = offers.get(name).filter(|_| self.find_open(name).is_some())
                && self.symbols.provided.insert(name)
            {
                offer.value.each_symbol(&mut |name| wanted.push(name));
            }
        }
        let active: Vec<_> = all
            .into_iter()
            .filter(|line| !line.provide || self.symbols.provided.contains(line.symbol))
            .collect();
        for assignment in &active {
            if let Some(id) = self
                .find(assignment.symbol)
                .filter(|_| !self.symbols.assigned.contains_key(assignment.symbol))
            {
                self.symbols.assigned.insert(assignment.symbol, self.symbols.computed.len());
                self.convert(id, None, if assignment.hidden { elf::STV_HIDDEN } else { elf::STV_DEFAULT });
            }
        }
        // The second round sees the symbols that are assigned after they are read.
        for assignment in active.iter().chain(&active) {
            self.take_nature(assignment);
        }
    }

    /// Relocations are scanned before layout, and must know by then whether a value is an address.
    fn take_nature(&mut self, assignment: &Assignment<'a>) {
        let index = self.symbols.assigned[assignment.symbol];
        let id = self.symbols.computed[index].symbol;
        let is_number = !self.is_address(&assignment.value);
        let mut flags = self.symbols[id].flags;
        flags.set(SymbolFlags::ABSOLUTE, is_number);
        if let Expr::Symbol(name) = assignment.value
            && let Some(original) = self.find(name)
        {
            let symbol = self.symbols[original];
            let entry = self.symbols.entry(self.sources.files, original);
            flags |= symbol.flags & (SymbolFlags::THREAD_LOCAL | SymbolFlags::IFUNC);
            let (kind, size) = match symbol
                .has_any(SymbolFlags::COMPUTED)
                .then(|| &self.symbols.computed[symbol.computed_index()])
            {
                Some(computed) => (computed.kind, computed.size),
                None => (entry.st_type(), entry.st_size.get(object::LittleEndian)),
            };
            self.symbols.computed[index].kind = kind;
            self.symbols.computed[index].size = size;
        }
        self.symbols.all[id].flags = flags;
    }

    fn is_address(&self, expression: &Expr) -> bool {
        match expression {
            Expr::Dot | Expr::Query(Query::Address, _) | Expr::SegmentStart(..) => true,
            Expr::Symbol(name) => {
                self.find(name).is_some_and(|id| !self.symbols[id].has_any(SymbolFlags::ABSOLUTE))
            }
            Expr::Unary(Unary::DataSegmentEnd, operand) => self.is_address(operand),
            Expr::Binary(Binary::Subtract, left, right) => self.is_address(left) && !self.is_address(right),
            Expr::Binary(Binary::DataSegmentAlign | Binary::DataSegmentRelroEnd, ..) => true,
            Expr::Binary(
                Binary::Add | Binary::BitAnd | Binary::BitOr | Binary::Min | Binary::Max | Binary::Align,
                a,
                b,
            )
            | Expr::Conditional(_, a, b) => self.is_address(a) || self.is_address(b),
            _ => false,
        }
    }

    fn mark_conventional_places(&mut self) {
        let Sources { config, machine, files, placement, .. } = self.sources;
        let is_dynamic = config.kind.is_position_independent() || files.iter().any(|file| file.is_library());
        let mut hidden = vec![
            ("__ehdr_start".to_owned(), Marker::FileHeader),
            ("__executable_start".into(), Marker::FileHeader),
            ("__dso_handle".into(), Marker::FileHeader),
            ("_GLOBAL_OFFSET_TABLE_".into(), Marker::SyntheticStart(machine.got_base)),
            ("_PROCEDURE_LINKAGE_TABLE_".into(), Marker::SyntheticStart(SyntheticSection::Plt)),
            ("_TLS_MODULE_BASE_".into(), Marker::ThreadBase),
        ];
        if is_dynamic {
            hidden.push(("_DYNAMIC".into(), Marker::SyntheticStart(SyntheticSection::Dynamic)));
        }
        if config.output.eh_frame_header {
            hidden.push(("__GNU_EH_FRAME_HDR".into(), Marker::SyntheticStart(SyntheticSection::EhFrameHdr)));
        }
        // With a dynamic section, start-up code applies these relocations with the others, and must not twice.
        let iplt = [
            Marker::SyntheticStart(SyntheticSection::PltRelocations),
            Marker::SyntheticEnd(SyntheticSection::PltRelocations),
        ];
        let mut ranges = vec![("__rela_iplt".to_owned(), (!is_dynamic).then_some(iplt))];
        for array in ["preinit_array", "init_array", "fini_array"] {
            let output = placement.by_name.get(format!(".{array}").as_bytes());
            ranges.push((
                format!("__{array}"),
                output.map(|&output| [Marker::Start(output), Marker::Stop(output)]),
            ));
        }
        for (stem, bounds) in ranges {
            let [start, end] = bounds.unwrap_or([Marker::FileHeader; 2]);
            hidden.extend([(format!("{stem}_start"), start), (format!("{stem}_end"), end)]);
        }
        for (name, marker) in hidden {
            self.mark(name, marker, elf::STV_HIDDEN);
        }

        let ends =
            [(Marker::TextEnd, &["etext", "_etext", "__etext"][..]), (Marker::DataEnd, &["edata", "_edata"])];
        for (marker, names) in ends
            .into_iter()
            .chain([(Marker::ZeroStart, &["__bss_start"][..]), (Marker::End, &["end", "_end"])])
        {
            for name in names.iter() {
                self.mark(name, marker, elf::STV_DEFAULT);
            }
        }
    }

    fn mark_named_sections(&mut self) {
        let visibility = self.sources.config.symbols.start_stop_visibility.unwrap_or(elf::STV_PROTECTED);
        for (&name, &output) in
            self.sources.placement.by_name.iter().filter(|(name, _)| is_c_identifier(name))
        {
            self.mark([b"__start_", name].concat(), Marker::Start(output), visibility);
            self.mark([b"__stop_", name].concat(), Marker::Stop(output), visibility);
        }
    }

    fn mark(&mut self, name: impl AsRef<[u8]>, marker: Marker, visibility: u8) {
        // Many libraries export an `_end` of their own, which is no reason to define another.
        // But a library that looks for a section's bounds must find the program's before another's.
        let is_bound = visibility != elf::STV_HIDDEN && matches!(marker, Marker::Start(_) | Marker::Stop(_));
        let is_wanted = |id: &SymbolId| {
            is_bound
                || !self.symbols[*id].has_any(SymbolFlags::SHARED)
                || self.symbols[*id].has_any(SymbolFlags::IN_OBJECT)
        };
        if let Some(id) = self.find_open(name).filter(is_wanted).filter(|id| !self.offered.contains(id)) {
            self.convert(id, Some(marker), visibility);
        }
    }

    fn convert(&mut self, id: SymbolId, marker: Option<Marker>, visibility: u8) {
        let old = self.symbols[id];
        let known =
            SymbolFlags::IN_LIBRARY | SymbolFlags::REQUIRED | SymbolFlags::HIDDEN | SymbolFlags::PROTECTED;
        let mut flags = (old.flags & known) | SymbolFlags::COMPUTED | SymbolFlags::IN_OBJECT;
        flags.set(SymbolFlags::HIDDEN, visibility == elf::STV_HIDDEN || old.has_any(SymbolFlags::HIDDEN));
        flags.set(
            SymbolFlags::PROTECTED,
            visibility == elf::STV_PROTECTED || old.has_any(SymbolFlags::PROTECTED),
        );
        flags.set(SymbolFlags::THREAD_LOCAL, marker == Some(Marker::ThreadBase));
        let name = || self.symbols.name(self.sources.files, id);
        let (more, version) = self.sources.policy.for_definition(flags, elf::STB_GLOBAL << 4, name);
        if more.contains(SymbolFlags::EXPORTED) && !old.has_any(SymbolFlags::EXPORTED) {
            self.symbols.exports.push((id, version));
        }
        let value = self.symbols.computed.len() as u64;
        self.symbols.all[id] = Symbol { definition: id, flags: flags | more, section: NO_SECTION, value };
        let overridden = (!old
            .has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED | SymbolFlags::DISCARDED))
        .then_some(old);
        let kind = if marker == Some(Marker::ThreadBase) { elf::STT_TLS } else { elf::STT_NOTYPE };
        self.symbols.computed.push(Computed { symbol: id, marker, kind, size: 0, overridden });
    }
}
