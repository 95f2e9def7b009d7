//! The section groups that `-r` hands on. Each member is an output section of its own.

use object::elf;
use object::endian::U32;

use crate::base::diag::Result;
use crate::base::par;
use crate::elf::linked::Linked;
use crate::elf::model::format::{LE, SectionHeader};
use crate::elf::model::record::SectionRecord;
use crate::elf::placement::OutputId;
use crate::elf::section::NO_SECTION;
use crate::elf::symbol::SymbolId;
use crate::passes::graph::FileId;

pub struct Group {
    pub flags: u32,
    /// As its own file mentions it.
    pub signature: SymbolId,
    pub members: Vec<OutputId>,
}

pub fn gather(linked: Linked) -> Result<Vec<Group>> {
    let program = linked.program;
    if !program.config.duties().keeps_groups {
        return Ok(Vec::new());
    }
    let by_file = par::try_map(&Vec::from_iter(program.objects()), |&id| {
        let headers = program.files[id].headers.iter().skip(1);
        let groups = headers.filter(|header| header.kind() == elf::SHT_GROUP);
        groups.map(|header| read(linked, id, header)).collect::<Result<Vec<_>>>()
    })?;
    Ok(by_file.into_iter().flatten().filter(|group| !group.members.is_empty()).collect())
}

/// Resolution has checked the group's indices.
fn read(linked: Linked, file: FileId, header: &SectionHeader) -> Result<Group> {
    let Linked { program, selection, .. } = linked;
    let words: &[U32<LE>] = program.files[file].array(header)?;
    let output_of = |word: &U32<LE>| {
        let id = program.sections.by_file[file].ids[word.get(LE) as usize];
        // The place of a member that lost to another file's may name that one.
        let section = (id != NO_SECTION).then(|| &program.sections[id])?;
        let is_kept = (section.file, section.index) == (file, word.get(LE)) && selection.is_present(id);
        (is_kept && program.sections.is_grouped(&program.files, id)).then(|| program.placement.output_of(id))
    };
    Ok(Group {
        flags: words[0].get(LE),
        signature: program.symbols.spans.id(file, header.info() as usize),
        members: words[1..].iter().filter_map(output_of).collect(),
    })
}
