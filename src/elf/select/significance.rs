//! Shows an ELF program's relocations to `passes/icf/significance`.

use super::anchors::{self, Anchors};
use super::roots;
use crate::base::diag::Result;
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::cli::value::Icf;
use crate::elf::arch::Expression;
use crate::elf::model::format::Relocation;
use crate::elf::program::Program;
use crate::elf::section::{Class, Section, SectionFlags};
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::safety::{Promises, Reference, Safety};
use crate::passes::icf::significance::{Judge, Referents, Source, Target};

pub fn judge_references(
    program: &Program,
    live: &SectionSet,
    anchors: &Anchors,
    reporter: &Reporter,
) -> Result<Safety> {
    let Program { config, sections, symbols, .. } = program;
    let promises = Promises {
        code: config.common.passes.icf() == Icf::All,
        constants: config.passes.ignore_data_address_equality,
    };
    let safety = Safety::new(sections.all.len(), promises);

    // A script may give a function a second name, and so let its address out.
    let mut read = program.scripts.symbols_read();
    for line in program.scripts.assignments() {
        line.value.each_symbol(&mut |name| read.push(name));
    }
    for id in read.into_iter().filter_map(|name| program.find(name)).chain(roots::symbols(program)) {
        if let Some(section) = symbols[id].section() {
            safety.add(section, Reference::Address);
        }
    }
    for name in &config.passes.keep_unique {
        match program.find(name).and_then(|id| symbols[id].section()) {
            Some(section) => safety.add(section, Reference::Identity),
            None => reporter.warn(format_args!("--keep-unique: no object defines {name}")),
        }
    }
    let has_tables = sections.by_file.iter().any(|file_sections| file_sections.address_table.is_some());
    let minds_addresses = !promises.code || (has_tables && !promises.constants);
    par::try_map(&program.objects().collect::<Vec<_>>(), |&file| {
        let has_table = sections.by_file[file].address_table.is_some();
        let symbols = symbols.of(file);
        let judge = Judge { referents: program, safety: &safety };
        let reader = ObjectReader {
            program,
            live,
            anchors,
            judge,
            promises,
            file,
            symbols,
            has_table,
            minds_addresses,
        };
        reader.read()
    })?;
    Ok(safety)
}

impl Referents for Program<'_> {
    fn is_code(&self, section: SectionId) -> bool {
        self.sections[section].has_all(SectionFlags::EXECUTABLE)
    }

    fn size(&self, section: SectionId) -> u64 {
        self.sections[section].size
    }

    fn is_vtable(&self, section: SectionId) -> bool {
        let name = self.section_name(section);
        for prefix in [&b".data.rel.ro.local."[..], b".data.rel.ro.", b".rodata."] {
            if let Some([b'_', b'Z', b'T', b'V' | b'C', ..]) = name.strip_prefix(prefix) {
                return true;
            }
        }
        false
    }

    /// The jump tables of `.text.f` are in `.rodata.f`.
    fn is_jump_table(&self, table: SectionId, function: SectionId) -> bool {
        let suffix = self.section_name(table).strip_prefix(b".rodata").unwrap_or_default();
        !suffix.is_empty() && self.section_name(function).ends_with(suffix)
    }

    fn successor(&self, section: SectionId) -> Option<SectionId> {
        anchors::successor(&self.sections, section)
    }
}

/// Reads the references of one object.
struct ObjectReader<'a> {
    program: &'a Program<'a>,
    live: &'a SectionSet,
    anchors: &'a Anchors,
    judge: Judge<'a, Program<'a>>,
    promises: Promises,
    file: FileId,
    symbols: &'a [Symbol],
    /// The object has an `.llvm_addrsig`.
    has_table: bool,
    /// Whether a taken address can keep any code or constants from folding.
    minds_addresses: bool,
}

impl ObjectReader<'_> {
    fn read(&self) -> Result<()> {
        let _span = tracing::trace_span!("significance").entered();
        let sections = &self.program.sections;
        if let Some(table) = sections.by_file[self.file].address_table {
            let file = &self.program.files[self.file];
            let table = file.contents(file.header(table)?)?;
            let section_of = |index: usize| self.symbols[index].section();
            self.judge
                .read_table(table, self.symbols.len(), section_of)
                .map_err(|cause| file.damaged(cause))?;
        }
        for id in sections.spans.ids(self.file).filter(|&id| self.live.contains(id)) {
            let section = &sections[id];
            let source = Source { id, has_table: self.has_table, is_anchored: self.anchors.contains(id) };
            if section.has_all(SectionFlags::LINK_ORDER) || section.class == Class::Named {
                self.read_metadata(source, section);
            } else if section.relocations.is_empty() || section.class == Class::EhFrame {
                continue;
            } else if section.has_all(SectionFlags::EXECUTABLE) {
                self.read_code(source, section);
            } else if self.minds_addresses || source.is_anchored {
                self.read_data(source, section);
            }
        }
        Ok(())
    }

    /// `None` unless the relocation reaches a section which might be folded.
    #[inline]
    fn target(&self, relocation: Relocation, distance: i64) -> Option<Target> {
        let symbol = self.symbols.get(relocation.symbol as usize)?;
        if symbol.has_any(SymbolFlags::NO_SECTION | SymbolFlags::MERGED) {
            return None;
        }
        Some(Target {
            section: symbol.section,
            symbol_offset: symbol.value,
            distance,
            is_local: (relocation.symbol as usize) < self.program.files[self.file].first_global,
            is_section_symbol: symbol.has_any(SymbolFlags::SECTION),
        })
    }

    fn expression(&self, relocation: Relocation) -> Expression {
        self.program.router.types.get(relocation.kind).expression
    }

    /// A section of an unknown kind may describe each place that it names, as a probe's note does.
    fn read_metadata(&self, source: Source, section: &Section) {
        let Program { sections, files, .. } = self.program;
        let is_dependent = section.has_all(SectionFlags::LINK_ORDER);
        if section.relocations.is_empty() && !is_dependent {
            return;
        }
        if !section.has_all(SectionFlags::ALLOCATED)
            && tolerates_folding(self.program.section_name(source.id))
        {
            return;
        }
        if is_dependent {
            let parent = sections.parent(files, source.id);
            if self.live.contains(parent) {
                self.judge.safety.add(parent, Reference::Identity);
            }
        }
        if section.has_all(SectionFlags::EXECUTABLE) {
            return self.read_code(source, section);
        }
        for relocation in section.relocations.iter().map(Relocation::from) {
            if let Some(target) = self.target(relocation, relocation.addend) {
                self.judge.safety.add(target.section, Reference::Identity);
            }
        }
    }

    fn read_code(&self, source: Source, section: &Section) {
        let arch = self.program.arch;
        let bias = arch.info().branch_bias;
        // Trusting the type of a call's relocation spares most looks at an instruction.
        let trusts_calls = self.has_table || self.promises.code;
        let first_global = self.program.files[self.file].first_global;
        for relocation in section.relocations.iter().map(Relocation::from) {
            // A global label at the end of a section has anchored it already.
            if !self.minds_addresses && relocation.symbol as usize >= first_global {
                continue;
            }
            let expression = self.expression(relocation);
            let is_call = expression == Expression::Call && trusts_calls;
            let distance = relocation.addend.wrapping_add(bias);
            if expression == Expression::Nothing || (is_call && distance == 0) {
                continue;
            }
            let Some(target) = self.target(relocation, distance) else { continue };
            if distance == 0 && self.judge.safety.is_address_taken(target.section) {
                continue;
            }
            if !is_call && !arch.is_branch(section.data, relocation) {
                self.judge.address(source, target);
            } else if distance != 0 {
                self.judge.branch(target);
            }
        }
    }

    fn read_data(&self, source: Source, section: &Section) {
        let is_vtable = self.program.is_vtable(source.id);
        for relocation in section.relocations.iter().map(Relocation::from) {
            if let Some(target) = self.target(relocation, relocation.addend)
                && self.expression(relocation) != Expression::Nothing
            {
                self.judge.pointer(source, is_vtable, target);
            }
        }
    }
}

/// Whether a section that is not loaded stays right when the code that it describes is folded.
fn tolerates_folding(name: &[u8]) -> bool {
    name.starts_with(b".debug_") || matches!(name, b".stack_sizes" | b".llvm_bb_addr_map")
}
