//! What each input file gave to the image, and which compiler made it.

use crate::base::par::{self, Set};
use crate::coff::file::Object;
use crate::coff::linked::Linked;
use crate::coff::program::Program;
use crate::coff::section::{Class, File, NO_SECTION};
use crate::inspect::sizes::Source;
use crate::passes::graph::SectionId;
use crate::pdb::codeview;
use crate::provenance::FileKind;

/// Gives a source for each file but the linker's own, in order.
pub fn sources(linked: &Linked) -> Vec<Source> {
    par::map(&linked.program.files.raw[1..], |file| source(linked, file))
}

/// The DLLs that the image imports from, each with the path of the input that has named it.
pub fn imported_dlls(Linked { program, selection, .. }: &Linked) -> Vec<(String, String)> {
    let mut dlls = Set::default();
    for (id, import) in program.imports.iter_enumerated() {
        if selection.present.uses_import(id) {
            dlls.insert((import.source.path, import.dll));
        }
    }
    // The members of `dlltool -y` are linked as objects, and their tail holds the DLL's name.
    for section in selection.live.iter().map(|id| &program.sections[id]) {
        if matches!(&**section.name, b".idata$7" | b".didat$7")
            && section.relocations.is_empty()
            && let Some(name) = codeview::string_at(section.data, 0)
        {
            dlls.insert((program.files[section.file].object.id.path, name.into()));
        }
    }
    dlls.into_iter().map(|(path, dll)| (path.to_string(), dll.to_string())).collect()
}

/// The sections whose bytes count as saved if GC or ICF takes them.
pub fn counted_sections(program: &Program, file: &File) -> impl Iterator<Item = SectionId> {
    let ids = file.section_ids.iter().copied();
    ids.filter(|&id| id != NO_SECTION && program.sections[id].class != Class::Dwarf)
}

fn source(Linked { program, selection, .. }: &Linked, file: &File) -> Source {
    let mut live = 0;
    let mut collected = 0;
    let mut folded = 0;
    for id in counted_sections(program, file) {
        let size = u64::from(program.sections[id].size);
        if !selection.live.contains(id) {
            collected += size;
            continue;
        }
        live += size;
        if !selection.has(id) {
            folded += size;
        }
    }
    Source {
        path: file.object.id.path.to_string(),
        name: file.object.id.to_string(),
        kind: if file.object.id.member.is_some() { FileKind::Archive } else { FileKind::Object },
        compilers: Vec::from_iter(compiler(&file.object)),
        is_used: file.object.is_bitcode || live > 0,
        collected,
        folded,
    }
}

/// GCC names itself in a section of its own, and the others in their first CodeView symbols.
fn compiler(object: &Object) -> Option<String> {
    match object.find_section(".rdata$zzz") {
        Some(number) => {
            let text = codeview::string_at(object.contents(number).ok()?, 0)?;
            Some(String::from_utf8_lossy(text).into())
        }
        None => object.compilation()?.compiler(),
    }
}
