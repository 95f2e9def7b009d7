//! Relocations in the two forms that are not an array of `Rela`.

use object::elf::{self, Rel64};
use object::read::elf::CrelIterator;

use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::elf::file::File;
use crate::elf::model::format::{LE, Rela, Relocation, SectionHeader};
use crate::elf::model::record::SectionRecord;

/// `REL` keeps its addends in the section, which only the call graph may do, since it has none.
#[inline]
pub fn relocations<'a>(
    arena: &'a Arena,
    file: &File<'a>,
    header: &SectionHeader,
    may_lack_addends: bool,
) -> Result<&'a [Rela]> {
    match header.kind() {
        elf::SHT_RELA => file.array(header),
        elf::SHT_CREL => expand(file.contents(header)?)
            .map(|expanded| arena.array(&expanded))
            .map_err(|error| file.damaged(error)),
        _ if may_lack_addends => {
            Ok(arena.array(&Vec::from_iter(file.array::<Rel64<LE>>(header)?.iter().map(|&rel| rel.into()))))
        }
        _ => Err(file.error("SHT_REL relocations are not supported: this machine's ABI has SHT_RELA")),
    }
}

#[cold]
fn expand(compact: &[u8]) -> object::Result<Vec<Rela>> {
    // The count that the header claims is not trusted to reserve memory.
    let mut expanded = Vec::new();
    for entry in CrelIterator::new(compact)? {
        let entry = entry?;
        let offset = entry.r_offset;
        let kind = entry.r_type;
        let symbol = entry.r_sym;
        let addend = entry.r_addend;
        expanded.push(Relocation { offset, kind, symbol, addend }.into());
    }
    Ok(expanded)
}
