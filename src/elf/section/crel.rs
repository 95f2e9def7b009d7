//! Relocations in the two forms that are not an array of `Rela`.

use object::elf::{self, Rel64};
use object::read::elf::CrelIterator;

use crate::base::diag::Result;
use crate::elf::file::File;
use crate::elf::model::format::{LE, Rela, Relocation, SectionHeader};

/// `REL` keeps its addends in the section, which only the call graph may do, since it has none.
#[inline]
pub fn relocations(file: &File, header: &SectionHeader, may_lack_addends: bool) -> Result<&'static [Rela]> {
    match header.sh_type.get(LE) {
        elf::SHT_RELA => file.array(header),
        elf::SHT_CREL => expand(file.contents(header)?).map_err(|error| file.damaged(error)),
        _ if may_lack_addends => {
            Ok(file.array::<Rel64<LE>>(header)?.iter().map(|&rel| rel.into()).collect::<Vec<_>>().leak())
        }
        _ => Err(file.error("SHT_REL relocations are not supported: this machine's ABI has SHT_RELA")),
    }
}

#[cold]
fn expand(compact: &[u8]) -> object::Result<&'static [Rela]> {
    // The count that the header claims is not trusted to reserve memory.
    let mut expanded = Vec::new();
    for entry in CrelIterator::new(compact)? {
        let entry = entry?;
        let (offset, kind, symbol, addend) = (entry.r_offset, entry.r_type, entry.r_sym, entry.r_addend);
        expanded.push(Relocation { offset, kind, symbol, addend }.into());
    }
    Ok(expanded.leak())
}
