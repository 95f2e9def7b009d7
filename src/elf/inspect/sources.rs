//! What each input file gave to the output, and which compiler made it.

use object::elf;
use object::read::elf::{FileHeader as _, SectionHeader as _};

use crate::base::ids::ParMap;
use crate::base::par::{self, Set};
use crate::elf::model::format::{FileHeader, LE};
use crate::elf::placement::Placement;
use crate::elf::program::Program;
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::elf::select::Selection;
use crate::elf::symbol::SymbolFlags;
use crate::input::Input;
use crate::inspect::sizes::Source;
use crate::lto::bitcode;
use crate::passes::graph::{FileId, SectionId};
use crate::provenance::FileKind;

/// What some of one file's sections add to its [`Source`].
struct Tally {
    file: FileId,
    is_used: bool,
    collected: u64,
}

/// One for each file but the linker's own, in order.
pub fn sources(program: &Program, selection: &Selection) -> Vec<Source> {
    let imports = selection
        .needs
        .results
        .symbols_with_needs
        .iter()
        .filter(|&&id| program.symbols[id].has_any(SymbolFlags::SHARED));
    let libraries: Set<FileId> = imports.map(|&id| program.file_of(id)).collect();
    let mut sources = program.files.par_map(|id, file| {
        let source = source(&file.input);
        if file.is_library() {
            return Source { kind: FileKind::SharedLibrary, is_used: libraries.contains(&id), ..source };
        }
        let is_linked = program.resolution.loaded.contains(id);
        Source { compilers: if is_linked { compilers(file.input.bytes) } else { Vec::new() }, ..source }
    });
    let tallies = par::map_runs(program.sections.all.len(), 1 << 14, |run| {
        let mut tallies: Vec<Tally> = Vec::new();
        for id in run.map(SectionId::new).filter(|&id| !program.placement.is_discarded(id)) {
            let section = &program.sections[id];
            if tallies.last().is_none_or(|tally| tally.file != section.file) {
                tallies.push(Tally { file: section.file, is_used: false, collected: 0 });
            }
            let tally = tallies.last_mut().expect("one was just added");
            if selection.live.contains(id) {
                tally.is_used |= section.has_all(SectionFlags::ALLOCATED)
                    && section.class != Class::EhFrame
                    && section.size > 0;
            } else if is_collected(&program.sections, &program.placement, selection, id) {
                tally.collected += section.size;
            }
        }
        tallies
    });
    for Tally { file, is_used, collected } in tallies.into_iter().flatten() {
        sources[file].is_used |= is_used;
        sources[file].collected += collected;
    }
    for section in selection.folding.folded.iter().map(|fold| &program.sections[fold.section]) {
        sources[section.file].folded += section.size;
    }
    sources.into_iter().skip(1).collect()
}

/// Whether GC has kept the section's bytes out of the file.
pub fn is_collected(
    sections: &Sections,
    placement: &Placement,
    selection: &Selection,
    id: SectionId,
) -> bool {
    !selection.live.contains(id) && !placement.is_discarded(id) && !sections[id].has_all(SectionFlags::NOBITS)
}

/// Nothing tells which bytes of LTO's objects are whose, so a file of intermediate code counts as used once it is linked.
pub fn intermediate_source(input: &Input) -> Source {
    let llvm =
        bitcode::producer(input.bytes).map(|version| format!("LLVM {}", String::from_utf8_lossy(version)));
    Source {
        is_used: true,
        compilers: llvm.into_iter().chain(compilers(input.bytes)).collect(),
        ..source(input)
    }
}

fn source(input: &Input) -> Source {
    Source {
        path: input.id.path.to_string(),
        name: input.id.to_string(),
        kind: if input.id.member.is_some() { FileKind::Archive } else { FileKind::Object },
        compilers: Vec::new(),
        is_used: false,
        collected: 0,
        folded: 0,
    }
}

/// The strings of `.comment`.
fn compilers(object: &[u8]) -> Vec<String> {
    let comment = || {
        let sections = FileHeader::parse(object).ok()?.sections(LE, object).ok()?;
        // Compilers put it near the end, and its flags spare a look at most names.
        let mut unloaded = sections.iter().rev().filter(|header| {
            header.sh_type(LE) == elf::SHT_PROGBITS && header.sh_flags(LE) & u64::from(elf::SHF_ALLOC) == 0
        });
        unloaded.find(|header| sections.section_name(LE, header) == Ok(b".comment"))?.data(LE, object).ok()
    };
    let strings = comment().unwrap_or_default().split(|&byte| byte == 0).filter(|text| !text.is_empty());
    strings.map(|text| String::from_utf8_lossy(text).into_owned()).collect()
}
