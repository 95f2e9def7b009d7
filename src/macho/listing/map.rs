//! `-map`, in ld64's form: the files, the sections, each symbol with its file's number, and the symbols that are dead.

use crate::base::par;
use crate::base::text::{ByteSlice, Text};
use crate::macho::arch::THUNK_SIZE;
use crate::macho::layout::{Island, OutputBody};
use crate::macho::linked::Linked;
use crate::macho::model::symbol::{Location, Target};
use crate::macho::program::Content;
use crate::macho::symbol_map::SymbolMap;
use crate::passes::graph::{FileId, SectionId};

fn row(address: u64, size: u64, file: FileId, name: impl std::fmt::Display) -> String {
    format!("{address:#010X}\t{size:#010X}\t[{:3}] {name}\n", file.0)
}

pub fn map(linked: &Linked, symbol_map: &SymbolMap) -> String {
    let Linked { program, selection, layout, .. } = linked;
    let config = program.config;
    let mut text = format!(
        "# Path: {}\n# Arch: {}\n# Object files:\n[  0] linker synthesized\n",
        config.output_path(),
        config.cpu.info().name
    );
    for (id, file) in program.files.iter_enumerated().skip(1) {
        text += &format!("[{:3}] {}\n", id.0, file.object.id);
    }
    text += "# Sections:\n# Address\tSize    \tSegment\tSection\n";
    for section in &layout.sections {
        text += &format!(
            "{:#010X}\t{:#010X}\t{}\t{}\n",
            section.address, section.size, section.name.segment, section.name.section
        );
    }
    text += "# Symbols:\n# Address\tSize    \tFile  Name\n";
    for (index, section) in layout.sections.iter().enumerate() {
        let mut rows = par::map(section.members(), |&id| atom_rows(linked, symbol_map, id));
        for island in layout.islands.iter().rev().filter(|island| island.section == index) {
            rows.insert(island.member, thunk_rows(symbol_map, island));
        }
        text.extend(rows);
        let names: Vec<String> = match section.body {
            OutputBody::Atoms(_) => continue,
            OutputBody::Stubs => {
                linked.slots.stubs.iter().map(|&id| format!("{}.stub", program.names.texts[id])).collect()
            }
            OutputBody::LazyPointers => {
                linked.slots.lazy.iter().map(|&id| format!("{}.lazy", program.names.texts[id])).collect()
            }
            OutputBody::Got => linked
                .slots
                .got
                .iter()
                .map(|&target| format!("{}.got", name_of(symbol_map, target)))
                .collect(),
            OutputBody::Helpers => vec!["helper helper".into()],
            OutputBody::UnwindInfo => vec!["compact unwind info".into()],
            OutputBody::Frames => vec!["eh_frame".into()],
        };
        let size = section.size / names.len() as u64;
        text.extend(
            names
                .iter()
                .zip(0..)
                .map(|(name, index)| row(section.address + size * index, size, FileId::INTERNAL, name)),
        );
    }
    if config.common.passes.collects_garbage() {
        text += "# Dead Stripped Symbols:\n#        \tSize    \tFile  Name\n";
        for symbol in
            symbol_map.symbols.iter().filter(|symbol| !selection.live.contains(symbol.location.atom))
        {
            let file = program.atoms[symbol.location.atom].file;
            if file != FileId::INTERNAL {
                text += &format!(
                    "<<dead>>\t{:#010X}\t[{:3}] {}\n",
                    symbol_map.size_from(symbol.location),
                    file.0,
                    symbol.name
                );
            }
        }
    }
    text
}

fn name_of<'a>(symbol_map: &SymbolMap<'_, 'a>, target: Target) -> Text<'a> {
    let name = match target {
        Target::Name(id) => Some(symbol_map.program.names.texts[id]),
        Target::Place(location) => symbol_map.symbol_at(location).map(|symbol| symbol.name),
        Target::Absolute(_) | Target::Dropped => None,
    };
    name.unwrap_or("anon".into())
}

fn thunk_rows(symbol_map: &SymbolMap, island: &Island) -> String {
    let mut rows = String::new();
    for (&(target, _), index) in island.thunks.iter().zip(0..) {
        let name = format!("{}.thunk", name_of(symbol_map, target));
        rows += &row(island.address + THUNK_SIZE * index, THUNK_SIZE, FileId::INTERNAL, name);
    }
    rows
}

/// An atom's symbols, and with no size those of the atoms that were folded into it.
fn atom_rows(linked: &Linked, symbol_map: &SymbolMap, id: SectionId) -> String {
    let Linked { program, selection, layout, .. } = linked;
    let atom = &program.atoms[id];
    let mut rows = String::new();
    if atom.size > 0 && symbol_map.symbol_at(Location::start_of(id)).is_none() {
        let name = match program.section_of(id).content {
            Content::Strings => format!(
                "literal string: {}",
                program.data(id).trim_end_with(|last| last == '\0').escape_ascii()
            ),
            _ => "anon".into(),
        };
        rows +=
            &row(layout.addresses[id], symbol_map.size_from(Location::start_of(id)).into(), atom.file, name);
    }
    for owner in std::iter::once(id).chain(selection.twins_of(id)) {
        for names in symbol_map.in_atom(owner).chunk_by(|a, b| a.location == b.location) {
            let mut size = if owner == id { symbol_map.size_from(names[0].location) } else { 0 };
            for symbol in names {
                rows += &row(
                    layout.address(symbol.location),
                    std::mem::take(&mut size).into(),
                    program.atoms[owner].file,
                    symbol.name,
                );
            }
        }
    }
    rows
}
