//! A symbol table that also has a symbol for each section, and all that relocations and groups name.

use index_vec::IndexVec;
use object::elf;

use super::groups::Group;
use super::relocations::Target;
use crate::base::diag::{Error, Result};
use crate::base::ids;
use crate::base::par::{self, Map, SharedBits};
use crate::base::sys::Bytes;
use crate::elf::file::{FileList, SymbolPlace};
use crate::elf::linked::Linked;
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{SHN_X86_64_LCOMMON, Strings, SymbolFields, append};
use crate::elf::options::Config;
use crate::elf::placement::{OutputId, Step};
use crate::elf::program::Program;
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{Symbol, SymbolFlags, SymbolId, Symbols};
use crate::elf::synthetic;
use crate::script::ast::{Assignment, Content, Expr, Name, Query, Unary};

pub struct SymbolTable {
    class: ElfClass,
    pub entries: Vec<u8>,
    /// Each symbol's section, if that is too high a number for its entry.
    pub extended_indices: Vec<u8>,
    pub names: Strings,
    pub local_count: u32,
    /// The index of each group's signature.
    pub signatures: Vec<u32>,
    indices: IndexVec<SymbolId, u32>,
}

struct Entry<'a> {
    name: Bytes<'a>,
    fields: SymbolFields,
    /// The index of its section's header. With zero, `fields` says where it is.
    section: u32,
}

impl SymbolTable {
    /// `listed` are the symbols of an ordinary link, and `wanted` those that relocations name.
    /// The groups' headers come before all others.
    pub fn build(
        linked: Linked,
        listed: impl Iterator<Item = SymbolId>,
        wanted: &SharedBits,
        groups: &[Group],
    ) -> Result<Self> {
        let Linked { program, layout, .. } = linked;
        let symbols = &program.symbols;
        let is_stripped = program.config.output.strip_symbols;
        for id in listed {
            if !is_stripped || program.entry_of(id).st_bind() != elf::STB_LOCAL {
                wanted.insert(id.index());
            }
        }
        let describer = Describer { linked, group_count: groups.len() as u32, anchors: anchors(linked) };
        let runs = par::map_runs(symbols.all.len(), 1 << 13, |run| {
            let ids = run.map(SymbolId::new).filter(|&id| {
                wanted.contains(id.index())
                    || (is_second_name(program.config, &program.files, &program.symbols, id)
                        && wanted.contains({ symbols[id].definition }.index()))
            });
            ids.map(|id| (id, describer.describe(id))).collect::<Vec<_>>()
        });
        let described = || runs.iter().flatten();
        let is_local = |(_, entry): &&(_, Entry)| entry.fields.binding == elf::STB_LOCAL;

        let mut table = Self {
            class: program.class,
            entries: Vec::new(),
            extended_indices: Vec::new(),
            names: Strings::default(),
            local_count: 0,
            signatures: vec![0; groups.len()],
            indices: ids::zeroed(symbols.all.len()),
        };
        table.push(&Entry { name: b"", fields: SymbolFields::default(), section: 0 });
        for (_, output) in layout.written() {
            let fields =
                SymbolFields { kind: elf::STT_SECTION, value: output.header.address, ..Default::default() };
            table.push(&Entry { name: b"", fields, section: describer.group_count + output.index });
        }
        // A group that no global symbol names gets a local one, in the group's own section.
        for (index, group) in groups.iter().enumerate() {
            if global_signature(program, wanted, group).is_none() {
                let name = symbols.full_name(&program.files, group.signature);
                let entry = Entry { name, fields: SymbolFields::default(), section: 1 + index as u32 };
                table.signatures[index] = table.push(&entry);
            }
        }
        let mut scopes = Map::<_, synthetic::FileScope>::default();
        for (id, entry) in described().filter(is_local) {
            let (file, index) = symbols.spans.locate(*id);
            let was_global = index >= program.files[file].first_global;
            if scopes.entry(file).or_default().must_end_before(entry.fields.kind, was_global) {
                table.push(&Entry { name: b"", fields: synthetic::FileScope::nameless_file(), section: 0 });
            }
            table.indices[*id] = table.push(entry);
        }
        table.local_count = table.count();
        for (id, entry) in described().filter(|described| !is_local(described)) {
            table.indices[*id] = table.push(entry);
        }
        for (signature, group) in table.signatures.iter_mut().zip(groups) {
            if let Some(id) = global_signature(program, wanted, group) {
                *signature = table.indices[id];
            }
        }
        if u32::try_from(table.names.0.len()).is_err() {
            return Err(Error::Unlinkable("the symbols' names exceed 4 GiB; link with -x".into()));
        }
        Ok(table)
    }

    pub fn index_of(&self, target: Target) -> u32 {
        match target {
            Target::Nothing => 0,
            Target::Output(index) => index,
            Target::Symbol(id) => self.indices[id],
        }
    }

    fn count(&self) -> u32 {
        (self.entries.len() / self.class.symbol_size() as usize) as u32
    }

    fn push(&mut self, entry: &Entry) -> u32 {
        let name = if entry.name.is_empty() { 0 } else { self.names.add(entry.name) };
        let (section, extended) = match u16::try_from(entry.section) {
            Ok(0) => (entry.fields.section, 0),
            Ok(section @ ..elf::SHN_LORESERVE) => (section, 0),
            _ => (elf::SHN_XINDEX, entry.section),
        };
        self.class.put_symbol(&mut self.entries, SymbolFields { name, section, ..entry.fields });
        append(&mut self.extended_indices, extended.to_le_bytes());
        self.count() - 1
    }
}

/// The global symbol of the table that can serve as the group's signature, if there is one.
fn global_signature(program: &Program, wanted: &SharedBits, group: &Group) -> Option<SymbolId> {
    let definition = program.symbols[group.signature].definition;
    let name = |id| program.symbols.full_name(&program.files, id);
    let is_global = program.entry_of(definition).st_bind() != elf::STB_LOCAL;
    if is_global && wanted.contains(definition.index()) && name(definition) == name(group.signature) {
        Some(definition)
    } else {
        None
    }
}

/// `.symver f, f@@V` leaves one definition under two names, and the final link needs both.
fn is_second_name(config: &Config, files: &FileList, symbols: &Symbols, id: SymbolId) -> bool {
    let definition = symbols[id].definition;
    if config.duties().settles_symbols || definition == id {
        return false;
    }
    let (file, index) = symbols.spans.locate(id);
    let (defining_file, defining_index) = symbols.spans.locate(definition);
    if file != defining_file {
        return false;
    }
    let file = &files[file];
    let place = file.symbol_place(index);
    matches!(place, SymbolPlace::Section(_))
        && place == file.symbol_place(defining_index)
        && file.symbols[index].st_value == file.symbols[defining_index].st_value
}

struct Describer<'a> {
    linked: Linked<'a>,
    /// The groups' headers come first, and move all others by this much.
    group_count: u32,
    anchors: Map<Name<'a>, OutputId>,
}

impl<'a> Describer<'a> {
    fn describe(&self, id: SymbolId) -> Entry<'a> {
        let program = self.linked.program;
        let symbol = &program.symbols[program.symbols[id].definition];
        let entry = program.entry_of(id);
        let name = program.symbols.full_name(&program.files, id);
        let (mut fields, mut index) = synthetic::describe(self.linked, symbol, entry);
        if fields.kind == elf::STT_SECTION {
            fields.kind =
                if symbol.has_any(SymbolFlags::THREAD_LOCAL) { elf::STT_TLS } else { elf::STT_NOTYPE };
        }
        if !program.config.duties().settles_symbols {
            self.leave_open(symbol, name, &mut fields, &mut index);
        }
        Entry { name, fields, section: if index == 0 { 0 } else { self.group_count + index } }
    }

    /// Restores what only a final link may settle.
    fn leave_open(&self, symbol: &Symbol, name: Bytes, fields: &mut SymbolFields, index: &mut u32) {
        let Linked { program, selection, layout, .. } = self.linked;
        if symbol.has_any(SymbolFlags::UNDEFINED) {
            fields.binding =
                if symbol.has_any(SymbolFlags::REQUIRED) { elf::STB_GLOBAL } else { elf::STB_WEAK };
            if program.entry_of(symbol.definition).st_visibility() == elf::STV_INTERNAL {
                fields.other = elf::STV_INTERNAL;
            } else if symbol.has_any(SymbolFlags::HIDDEN) {
                fields.other = elf::STV_HIDDEN;
            } else if symbol.has_any(SymbolFlags::PROTECTED) {
                fields.other = elf::STV_PROTECTED;
            }
        } else if symbol.has_any(SymbolFlags::COMPUTED) {
            *index = match self.anchors.get(Name::from(name)) {
                Some(&anchor) if !symbol.has_any(SymbolFlags::ABSOLUTE) => layout.outputs[anchor].index,
                _ => 0,
            };
            fields.section = elf::SHN_ABS;
        } else if let Some(id) = symbol.section()
            && !selection.is_present(id)
            && program.sections[id].is_common()
        {
            let common = &program.sections[id];
            fields.section =
                if common.has_all(SectionFlags::LARGE) { SHN_X86_64_LCOMMON } else { elf::SHN_COMMON };
            fields.value = common.alignment();
            fields.size = common.size;
            *index = 0;
        }
    }
}

/// The section of each symbol that a script assigns. With `-r`, its value alone does not tell.
fn anchors<'a>(linked: Linked<'a>) -> Map<Name<'a>, OutputId> {
    let Linked { program, layout, .. } = linked;
    let placement = &program.placement;
    let mut assignments: Vec<(&Assignment, Option<OutputId>)> = Vec::new();
    let mut last = None;
    for step in placement.inserts.iter().flat_map(|(.., steps)| steps).chain(&placement.steps) {
        match *step {
            Step::Assign(assignment) => assignments.push((assignment, last)),
            Step::Assert(_) => {}
            Step::Output(id) => {
                let contents = placement.outputs[id].script.into_iter().flat_map(|script| &script.contents);
                for content in contents {
                    if let Content::Assign(assignment) = content {
                        assignments.push((assignment, Some(id)));
                    }
                }
                if layout.outputs[id].is_allocated() {
                    last = Some(id);
                }
            }
        }
    }
    let mut anchors = Map::default();
    // The second round sees the symbols that are assigned after they are read.
    for &(assignment, dot) in assignments.iter().chain(&assignments) {
        if let Some(anchor) = anchor_of(program, &assignment.value, dot, &anchors) {
            anchors.insert(assignment.symbol, anchor);
        }
    }
    anchors
}

fn anchor_of(
    program: &Program,
    expression: &Expr,
    dot: Option<OutputId>,
    known: &Map<Name, OutputId>,
) -> Option<OutputId> {
    let of = |operand| anchor_of(program, operand, dot, known);
    match expression {
        Expr::Dot => dot,
        Expr::Query(Query::Address, name) => program.placement.by_name.get(&***name).copied(),
        Expr::Symbol(name) => {
            if let Some(&anchor) = known.get(name) {
                return Some(anchor);
            }
            let section = program.symbols[program.find(name)?].section()?;
            Some(program.placement.output_of(section))
        }
        Expr::Unary(Unary::DataSegmentEnd, operand) => of(operand),
        Expr::Binary(_, a, b) | Expr::Conditional(_, a, b) => of(a).or_else(|| of(b)),
        _ => None,
    }
}
