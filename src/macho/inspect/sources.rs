//! What each input file gave to the output, and which compiler made it.

use crate::base::ids::ParMap;
use crate::base::par::Map;
use crate::inspect::sizes::Source;
use crate::macho::linked::Linked;
use crate::macho::model::symbol::Definition;
use crate::macho::program::{AtomFlags, File};
use crate::macho::symbol_map::SymbolMap;
use crate::passes::graph::SectionId;
use crate::provenance::FileKind;

/// Gives a source for each file but the linker's own, in order, and then one for each file of dylibs.
pub fn sources(linked: &Linked) -> Vec<Source> {
    let program = &linked.program;
    let mut sources = program.files.par_map(|_, file| source(linked, file)).raw.split_off(1);
    let mut is_used = Map::from_iter(program.dylibs.iter().map(|dylib| (dylib.path, false)));
    for &id in &linked.slots.imports {
        if let Definition::Import(dylib) = program.symbols[id].definition {
            is_used[program.dylibs[dylib].path] = true;
        }
    }
    for (path, is_used) in is_used {
        let (path, name) = (path.to_string(), path.to_string());
        sources.push(Source {
            path,
            name,
            kind: FileKind::SharedLibrary,
            compilers: Vec::new(),
            is_used,
            collected: 0,
            folded: 0,
        });
    }
    sources
}

fn source(Linked { program, selection, .. }: &Linked, file: &File) -> Source {
    let mut source = Source {
        path: file.object.id.path.to_string(),
        name: file.object.id.to_string(),
        kind: if file.object.id.member.is_some() { FileKind::Archive } else { FileKind::Object },
        compilers: Vec::from_iter(file.object.unit_attribute(gimli::DW_AT_producer).map(ToString::to_string)),
        is_used: file.object.is_bitcode,
        collected: 0,
        folded: 0,
    };
    for (section, index) in file.sections.iter().zip(0..) {
        for id in section.atoms.clone().map(SectionId).filter(|&id| program.atoms[id].section == index) {
            let atom = &program.atoms[id];
            if selection.live.contains(id) {
                source.is_used |= atom.size > 0;
                if !selection.has(id) && !atom.has(AtomFlags::LITERAL) {
                    source.folded += u64::from(atom.size);
                }
            } else if SymbolMap::is_counted(program, id) {
                source.collected += u64::from(atom.size);
            }
        }
    }
    source
}
