//! The warnings that objects and libraries carry for their users, as glibc does for `gets`.

use super::place::Places;
use crate::base::par::{self, Map};
use crate::base::reporter::Reporter;
use crate::base::text::{BStr, ByteSlice};
use crate::elf::model::format::Relocation;
use crate::elf::program::Program;
use crate::elf::scan::{Need, Needs};
use crate::elf::section::SectionFlags;
use crate::elf::symbol::{SymbolFlags, SymbolId};
use crate::passes::graph::{FileId, SectionId, SectionSet};

const PREFIX: &[u8] = b".gnu.warning";

/// `.gnu.warning.NAME` holds a warning for whoever uses its file's `NAME`, and `.gnu.warning` one for
/// whoever links its object.
pub fn warn_of_uses(program: &Program, live: &SectionSet, needs: &Needs, reporter: &Reporter) {
    if !program.config.duties().obeys_directives {
        return;
    }
    let mut warnings: Map<SymbolId, &BStr> = Map::default();
    for (id, file) in program.files.iter_enumerated() {
        let named = program.sections.by_file[id].named.iter().filter(|(_, name)| name.starts_with(PREFIX));
        let of_object = named.map(|&(section, _)| program.sections.header(&program.files, section));
        // A library's sections have no records, so all its headers are searched.
        let of_library = if file.is_library() { file.headers } else { &[] };
        for header in of_object.chain(of_library) {
            let Some(suffix) = file.section_name(header).strip_prefix(PREFIX) else { continue };
            let contents = file.contents(header).unwrap_or_default();
            let text = contents.split_str("\0").next().unwrap_or_default().as_bstr();
            if suffix.is_empty() && !file.is_library() {
                reporter.warn(file.error(text));
            } else if let Some(symbol) = suffix.strip_prefix(b".").and_then(|name| program.find(name))
                && program.file_of(symbol) == id
                && (program.symbols[symbol].has_any(SymbolFlags::REQUIRED)
                    || needs.of(symbol).contains(Need::USED))
            {
                warnings.insert(symbol, text);
            }
        }
    }
    if warnings.is_empty() {
        return;
    }
    let objects: Vec<FileId> = program.objects().collect();
    let mut places = Places::new(program);
    let uses = par::map(&objects, |&file| first_uses(program, live, file, &warnings));
    for (symbol, (section, offset)) in uses.into_iter().flatten() {
        reporter.warn(format_args!("{}: {}", places.of_offset(section, offset), warnings[&symbol]));
    }
}

/// Where the live code of an object first uses each of the symbols that another file defines.
fn first_uses(
    program: &Program,
    live: &SectionSet,
    file: FileId,
    symbols: &Map<SymbolId, &BStr>,
) -> Map<SymbolId, (SectionId, u64)> {
    let mentions = program.symbols.of(file);
    let is_wanted = |id: SymbolId| symbols.contains_key(&id) && program.file_of(id) != file;
    let mut uses = Map::default();
    if !mentions.iter().any(|mention| is_wanted(mention.definition)) {
        return uses;
    }
    for id in program.sections.spans.ids(file) {
        if !live.contains(id) || !program.sections[id].has_all(SectionFlags::ALLOCATED) {
            continue;
        }
        for relocation in program.sections[id].relocations.iter().map(Relocation::from) {
            if let Some(mention) = mentions.get(relocation.symbol as usize)
                && is_wanted(mention.definition)
            {
                uses.entry(mention.definition).or_insert((id, relocation.offset));
            }
        }
    }
    uses
}
