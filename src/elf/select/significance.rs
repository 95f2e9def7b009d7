//! The sections whose addresses the program may compare, and which therefore must stay apart.

use gimli::{EndianSlice, LittleEndian, Reader};

use crate::base::diag::Result;
use crate::base::par::{self, SharedBits};
use crate::base::reporter::Reporter;
use crate::elf::arch::Expression;
use crate::elf::file::FileList;
use crate::elf::model::format::Relocation;
use crate::elf::options::Icf;
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags};
use crate::elf::symbol::{Symbol, Symbols};
use crate::passes::graph::{FileId, SectionSet};

pub fn significant(program: &Program, live: &SectionSet, reporter: &Reporter) -> Result<SectionSet> {
    let Program { config, sections, symbols, .. } = program;
    let ignores_code_addresses = config.passes.icf == Icf::All;
    let ignores_data_addresses = config.passes.ignore_data_address_equality;
    let significant = SharedBits::new(sections.all.len());
    let take_address = |symbol: &Symbol| {
        let Some(section) = symbol.section().filter(|section| !significant.contains(section.index())) else {
            return;
        };
        let is_code = sections[section].has_all(SectionFlags::EXECUTABLE);
        let is_ignored = if is_code { ignores_code_addresses } else { ignores_data_addresses };
        if !is_ignored {
            significant.insert(section.index());
        }
    };
    if !(ignores_code_addresses && ignores_data_addresses) {
        for &(id, _) in &symbols.exports {
            take_address(&symbols[id]);
        }
        // A script may give a function a second name, and so let its address out.
        let mut read = program.scripts.symbols_read();
        for line in program.scripts.assignments() {
            line.value.each_symbol(&mut |name| read.push(name));
        }
        for id in read.into_iter().filter_map(|name| program.find(name)) {
            take_address(&symbols[id]);
        }
        par::try_map(&program.objects().collect::<Vec<_>>(), |&file| {
            match sections.by_file[file].address_table {
                Some(table) => by_table(&program.files, &program.symbols, file, table, take_address),
                None => {
                    by_relocations(program, live, file, take_address);
                    Ok(())
                }
            }
        })?;
    }
    for name in &config.passes.keep_unique {
        match program.find(name).and_then(|id| symbols[id].section()) {
            Some(section) => {
                significant.insert(section.index());
            }
            None => reporter.warn(format_args!("--keep-unique: no object defines {name}")),
        }
    }
    Ok(significant.into())
}

/// Clang lists the symbols whose addresses matter in `.llvm_addrsig`.
fn by_table(
    files: &FileList,
    symbols: &Symbols,
    id: FileId,
    table: u32,
    take_address: impl Fn(&Symbol),
) -> Result<()> {
    let file = &files[id];
    let file_symbols = symbols.of(id);
    let mut indices = EndianSlice::new(file.contents(file.header(table)?)?, LittleEndian);
    while !indices.is_empty() {
        let mention = indices.read_uleb128().ok().and_then(|index| file_symbols.get(index as usize));
        let mention =
            mention.ok_or_else(|| file.damaged(".llvm_addrsig names a symbol that does not exist"))?;
        take_address(mention);
    }
    Ok(())
}

/// Without that table, every reference counts but for calls, jumps, virtual functions and those of unwind and debug tables.
fn by_relocations(program: &Program, live: &SectionSet, file: FileId, take_address: impl Fn(&Symbol)) {
    let _span = tracing::trace_span!("significance").entered();
    let file_symbols = program.symbols.of(file);
    let sections = program
        .sections
        .spans
        .ids(file)
        .filter(|&id| live.contains(id))
        .map(|id| (id, &program.sections[id]));
    let is_safe = program.config.passes.icf == Icf::Safe;
    for (id, section) in sections {
        if !section.has_all(SectionFlags::ALLOCATED)
            || section.class == Class::EhFrame
            || section.relocations.is_empty()
        {
            continue;
        }
        let is_code = section.has_all(SectionFlags::EXECUTABLE);
        let is_vtable = is_safe && !is_code && is_vtable(program.section_name(id));
        for relocation in section.relocations.iter().map(Relocation::from) {
            let symbol = &file_symbols[relocation.symbol as usize];
            let is_harmless = match program.router.types.get(relocation.kind).expression {
                Expression::Nothing => true,
                // Only the addresses of data matter then, which spares most looks at an instruction.
                Expression::Call if !is_safe && is_code => true,
                _ if is_code => program.arch.is_branch(section.data, relocation),
                _ => {
                    is_vtable
                        && symbol
                            .section()
                            .is_some_and(|target| program.sections[target].has_all(SectionFlags::EXECUTABLE))
                }
            };
            if !is_harmless {
                take_address(symbol);
            }
        }
    }
}

/// A pointer to a virtual function is an offset into its vtable, so C++ has no way to compare the addresses in there.
fn is_vtable(section: &[u8]) -> bool {
    let prefixes = [&b".data.rel.ro.local."[..], b".data.rel.ro.", b".rodata."];
    prefixes
        .iter()
        .filter_map(|prefix| section.strip_prefix(*prefix))
        .any(|symbol| symbol.starts_with(b"_ZTV") || symbol.starts_with(b"_ZTC"))
}
