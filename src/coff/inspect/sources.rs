//! What each input file gave to the image, and which compiler made it.

use crate::base::par;
use crate::coff::codeview::subsection::{DEBUG_S_SYMBOLS, subsections};
use crate::coff::codeview::symbol::S_COMPILE3;
use crate::coff::codeview::{self, SIGNATURE};
use crate::coff::file::Object;
use crate::coff::linked::Linked;
use crate::coff::program::Program;
use crate::coff::section::{Class, File, NO_SECTION};
use crate::inspect::sizes::Source;
use crate::passes::graph::SectionId;
use crate::provenance::FileKind;

/// One for each file but the linker's own, in order.
pub fn sources(linked: &Linked) -> Vec<Source> {
    par::map(&linked.program.files.raw[1..], |file| source(linked, file))
}

/// The sections whose bytes count as saved if GC or ICF takes them.
pub fn counted_sections(program: &Program, file: &File) -> impl Iterator<Item = SectionId> {
    let ids = file.section_ids.iter().copied();
    ids.filter(|&id| id != NO_SECTION && program.sections[id].class != Class::Dwarf)
}

fn source(Linked { program, selection, .. }: &Linked, file: &File) -> Source {
    let total = |counts: &dyn Fn(SectionId) -> bool| {
        counted_sections(program, file)
            .filter(|&id| counts(id))
            .map(|id| u64::from(program.sections[id].size))
            .sum()
    };
    Source {
        path: file.object.id.path.to_string(),
        name: file.object.id.to_string(),
        kind: if file.object.id.member.is_some() { FileKind::Archive } else { FileKind::Object },
        compilers: Vec::from_iter(compiler(&file.object)),
        is_used: total(&|id| selection.live.contains(id)) > 0,
        collected: total(&|id| !selection.live.contains(id)),
        folded: total(&|id| selection.live.contains(id) && !selection.has(id)),
    }
}

/// GCC names itself in a section of its own, and the others in their first CodeView symbols.
fn compiler(object: &Object) -> Option<String> {
    let contents = |name: &str| {
        object
            .contents((1..=object.headers.len() as u32).find(|&number| object.section_name(number) == name)?)
            .ok()
    };
    match contents(".rdata$zzz") {
        Some(text) => Some(String::from_utf8_lossy(codeview::string_at(text, 0)?).into_owned()),
        None => codeview_compiler(contents(".debug$S")?),
    }
}

fn codeview_compiler(section: &[u8]) -> Option<String> {
    /// In an `S_COMPILE3`, from its start.
    const FRONT_END_VERSION: usize = 10;
    const NAME: usize = 26;
    let symbols = subsections(section, SIGNATURE.len())
        .map_while(|found| found)
        .filter(|(kind, _)| *kind == DEBUG_S_SYMBOLS);
    let mut records = symbols.flat_map(|(_, range)| codeview::records(&section[range]));
    let (_, record) = records.find(|(_, record)| record.kind() == S_COMPILE3)?;
    let name = String::from_utf8_lossy(codeview::string_at(record.0, NAME)?);
    let part = |nth: usize| codeview::u16_at(record.0, FRONT_END_VERSION + 2 * nth);
    Some(format!("{name} ({}.{}.{})", part(0)?, part(1)?, part(2)?))
}
