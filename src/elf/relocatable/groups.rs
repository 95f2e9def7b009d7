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
    /// The symbol that names the group, as the group's own file mentions it.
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
    let mut members = Vec::new();
    for word in &words[1..] {
        let index = word.get(LE);
        let id = program.sections.by_file[file].ids[index as usize];
        if id == NO_SECTION {
            continue;
        }
        // The index of a member that lost to another file's may lead to the winner.
        let section = &program.sections[id];
        let is_own = section.file == file && section.index == index;
        if is_own && selection.is_present(id) && program.sections.is_grouped(&program.files, id) {
            members.push(program.placement.output_of(id));
        }
    }
    let signature = program.symbols.spans.id(file, header.info() as usize);
    Ok(Group { flags: words[0].get(LE), signature, members })
}
