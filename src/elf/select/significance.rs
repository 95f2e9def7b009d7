//! Sorts an ELF program's references into the kinds that `passes/icf/safety` knows.
//!
//! Clang lists the symbols whose addresses matter in `.llvm_addrsig`. But it knows nothing of what inline and top-level
//! assembly refers to. So the table only excuses references that no one but the compiler can have made, and the
//! relocations of every object are read.

use gimli::{EndianSlice, LittleEndian, Reader};

use super::anchors::{self, Anchors};
use super::roots;
use crate::base::diag::Result;
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::elf::arch::Expression;
use crate::elf::model::format::Relocation;
use crate::elf::options::Icf;
use crate::elf::program::Program;
use crate::elf::section::{Class, Section, SectionFlags};
use crate::elf::symbol::{Symbol, SymbolFlags};
use crate::passes::graph::{FileId, SectionId, SectionSet};
use crate::passes::icf::safety::{Promises, Reference, Safety};

pub fn judge_references(
    program: &Program,
    live: &SectionSet,
    anchors: &Anchors,
    reporter: &Reporter,
) -> Result<Safety> {
    let Program { config, sections, symbols, .. } = program;
    let promises = Promises {
        code: config.passes.icf == Icf::All,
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
        Judge { program, live, anchors, safety: &safety, promises, file, symbols, has_table, minds_addresses }
            .read_object()
    })?;
    Ok(safety)
}

/// Reads the references of one object.
struct Judge<'a> {
    program: &'a Program<'a>,
    live: &'a SectionSet,
    anchors: &'a Anchors,
    safety: &'a Safety,
    promises: Promises,
    file: FileId,
    symbols: &'a [Symbol],
    has_table: bool,
    /// Whether a taken address can keep any code or constants from folding.
    minds_addresses: bool,
}

impl Judge<'_> {
    fn read_object(&self) -> Result<()> {
        let _span = tracing::trace_span!("significance").entered();
        let sections = &self.program.sections;
        if let Some(table) = sections.by_file[self.file].address_table {
            self.read_table(table)?;
        }
        for id in sections.spans.ids(self.file).filter(|&id| self.live.contains(id)) {
            let section = &sections[id];
            if section.has_all(SectionFlags::LINK_ORDER) || section.class == Class::Named {
                self.read_metadata(id, section);
            } else if section.relocations.is_empty() || section.class == Class::EhFrame {
                continue;
            } else if section.has_all(SectionFlags::EXECUTABLE) {
                self.read_code(id, section);
            } else if self.minds_addresses || self.anchors.contains(id) {
                self.read_data(id, section);
            }
        }
        Ok(())
    }

    fn read_table(&self, table: u32) -> Result<()> {
        let file = &self.program.files[self.file];
        let mut indices = EndianSlice::new(file.contents(file.header(table)?)?, LittleEndian);
        while !indices.is_empty() {
            let mention = indices.read_uleb128().ok().and_then(|index| self.symbols.get(index as usize));
            let mention =
                mention.ok_or_else(|| file.damaged(".llvm_addrsig names a symbol that does not exist"))?;
            if let Some(section) = mention.section() {
                self.safety.add(section, Reference::Address);
            }
        }
        Ok(())
    }

    /// The symbol of a relocation that reaches a section which might be folded, and that section.
    #[inline]
    fn target(&self, relocation: Relocation) -> Option<(&Symbol, SectionId)> {
        let symbol = self.symbols.get(relocation.symbol as usize)?;
        if symbol.has_any(SymbolFlags::NO_SECTION | SymbolFlags::MERGED) {
            return None;
        }
        Some((symbol, symbol.section))
    }

    fn expression(&self, relocation: Relocation) -> Expression {
        self.program.router.types.get(relocation.kind).expression
    }

    fn is_code(&self, section: SectionId) -> bool {
        self.program.sections[section].has_all(SectionFlags::EXECUTABLE)
    }

    /// A section of an unknown kind may describe each place that it names, as a probe's note does.
    fn read_metadata(&self, id: SectionId, section: &Section) {
        let Program { sections, files, .. } = self.program;
        let is_dependent = section.has_all(SectionFlags::LINK_ORDER);
        if section.relocations.is_empty() && !is_dependent {
            return;
        }
        if !section.has_all(SectionFlags::ALLOCATED) && tolerates_folding(self.program.section_name(id)) {
            return;
        }
        if is_dependent {
            let parent = sections.parent(files, id);
            if self.live.contains(parent) {
                self.safety.add(parent, Reference::Identity);
            }
        }
        if section.has_all(SectionFlags::EXECUTABLE) {
            return self.read_code(id, section);
        }
        for relocation in section.relocations.iter().map(Relocation::from) {
            if let Some((_, target)) = self.target(relocation) {
                self.safety.add(target, Reference::Identity);
            }
        }
    }

    fn read_code(&self, id: SectionId, section: &Section) {
        let arch = self.program.arch;
        let bias = arch.info().branch_bias;
        // This spares most looks at an instruction.
        let trusts_calls = self.has_table || self.promises.code;
        let first_global = self.program.files[self.file].first_global;
        for relocation in section.relocations.iter().map(Relocation::from) {
            // A global label at the end of a section has anchored it already.
            if !self.minds_addresses && relocation.symbol as usize >= first_global {
                continue;
            }
            let expression = self.expression(relocation);
            let is_call = expression == Expression::Call && trusts_calls;
            let offset = relocation.addend.wrapping_add(bias);
            if expression == Expression::Nothing || (is_call && offset == 0) {
                continue;
            }
            let Some((symbol, target)) = self.target(relocation) else { continue };
            if offset == 0 && self.safety.is_address_taken(target) {
                continue;
            }
            let reference = if !is_call && !arch.is_branch(section.data, relocation) {
                self.address(id, relocation, target)
            } else if offset == 0 {
                Reference::Branch
            } else if symbol.value.wrapping_add_signed(offset) < self.program.sections[target].size {
                // A compiler branches to a function's name itself. Past it, these may be data that look like a branch.
                if symbol.has_any(SymbolFlags::SECTION) { Reference::Branch } else { Reference::Address }
            } else {
                // A branch to the end of a section is one to the start of the next.
                if let Some(next) = anchors::successor(self.program, target) {
                    self.safety.add(next, Reference::Identity);
                }
                Reference::Identity
            };
            self.safety.add(target, reference);
        }
    }

    fn read_data(&self, id: SectionId, section: &Section) {
        let is_vtable = is_vtable(self.program.section_name(id));
        let is_anchored = self.anchors.contains(id);
        for relocation in section.relocations.iter().map(Relocation::from) {
            let Some((symbol, target)) = self.target(relocation) else { continue };
            let reference = if self.expression(relocation) == Expression::Nothing {
                continue;
            } else if is_vtable && self.is_code(target) {
                Reference::VirtualFunction
            } else if is_anchored && self.is_label_in_code(symbol, relocation) {
                Reference::Identity
            } else if self.safety.is_address_taken(target) {
                continue;
            } else {
                self.address(id, relocation, target)
            };
            self.safety.add(target, reference);
        }
    }

    /// Whether the reference is to a place in the middle of a function.
    fn is_label_in_code(&self, symbol: &Symbol, relocation: Relocation) -> bool {
        symbol.has_any(SymbolFlags::SECTION) && relocation.addend != 0 && self.is_code(symbol.section)
    }

    /// Judges a relocation of `source` that yields the address of `target`.
    fn address(&self, source: SectionId, relocation: Relocation, target: SectionId) -> Reference {
        if !self.has_table || self.anchors.contains(source) || self.safety.is_address_taken(target) {
            return Reference::Address;
        }
        let program = self.program;
        // Assembly can name a local symbol only if that is marked as `used`, which puts it in the table.
        let is_local = (relocation.symbol as usize) < program.files[self.file].first_global;
        let is_compilers = if self.is_code(target) {
            is_local && is_jump_table(program.section_name(source), program.section_name(target))
        } else {
            is_local || is_vtable(program.section_name(target))
        };
        if is_compilers { Reference::Vouched } else { Reference::Address }
    }
}

/// Whether a section that is not loaded stays right when the code that it describes is folded.
fn tolerates_folding(name: &[u8]) -> bool {
    name.starts_with(b".debug_") || matches!(name, b".stack_sizes" | b".llvm_bb_addr_map")
}

/// The jump tables of `.text.f` are in `.rodata.f`.
fn is_jump_table(table: &[u8], code: &[u8]) -> bool {
    let function = table.strip_prefix(b".rodata").unwrap_or_default();
    !function.is_empty() && code.ends_with(function)
}

fn is_vtable(section: &[u8]) -> bool {
    let prefixes = [&b".data.rel.ro.local."[..], b".data.rel.ro.", b".rodata."];
    prefixes
        .iter()
        .filter_map(|prefix| section.strip_prefix(*prefix))
        .any(|symbol| symbol.starts_with(b"_ZTV") || symbol.starts_with(b"_ZTC"))
}
