//! Sections that several files have a say in: the space of common symbols, and kept copies of groups.

use index_vec::IndexVec;
use object::elf;

use super::{Class, NO_SECTION, Section, SectionFlags, Sections, checked_alignment};
use crate::base::diag::Result;
use crate::base::ids::ParMap;
use crate::elf::file::{File, FileList, SymbolPlace};
use crate::elf::model::format::{LE, SHN_X86_64_LCOMMON};
use crate::elf::model::record::SymbolRecord;
use crate::elf::resolve::{CommonSpace, KeptGroup, Resolution, SectionRoles, Strength};
use crate::passes::graph::{FileId, SectionId};

impl<'a> Sections<'a> {
    pub(super) fn add_commons(&mut self, files: &FileList<'a>, resolution: &Resolution<'a>) -> Result<()> {
        for (&key_id, &CommonSpace { size, alignment }) in &resolution.definitions.commons {
            let Some(winner) = resolution.definitions.best(key_id) else { continue };
            let file = &files[winner.file];
            if winner.strength != Strength::Common || file.symbol_place(winner.symbol) != SymbolPlace::Common
            {
                continue;
            }
            let symbol = &file.symbols[winner.symbol];
            let (class, extra) = if symbol.st_type() == elf::STT_TLS {
                (Class::Tbss, SectionFlags::THREAD_LOCAL)
            } else if symbol.section_index() == SHN_X86_64_LCOMMON {
                (Class::LargeBss, SectionFlags::LARGE)
            } else {
                (Class::Bss, SectionFlags::empty())
            };
            let id = self.all.push(Section {
                size,
                file: winner.file,
                next_in_group: SectionId::new(self.all.len()),
                flags: SectionFlags::ALLOCATED | SectionFlags::WRITABLE | SectionFlags::NOBITS | extra,
                class,
                alignment_log2: checked_alignment(file, file.symbol_name(winner.symbol), size, alignment)?,
                ..Section::default()
            });
            self.commons.insert(key_id, id);
            let total = &mut self.by_file[winner.file].allocated_size;
            *total = total.saturating_add(size);
        }
        Ok(())
    }

    /// `.debug_macro` refers into groups by local symbols, and means whichever copy was kept.
    pub(super) fn point_at_kept_copies(
        &mut self,
        files: &FileList<'a>,
        roles_by_file: &IndexVec<FileId, SectionRoles<'a>>,
    ) -> Result<()> {
        let kept_copies = roles_by_file.try_par_map(|id, section_roles| {
            let mut copies = Vec::with_capacity(section_roles.kept_copies.len());
            for &(index, group) in &section_roles.kept_copies {
                let index = index as usize;
                copies.push((index, self.find_copy(files, &files[id], index, group)?));
            }
            Ok(copies)
        })?;
        for (file_sections, kept_copies) in self.by_file.iter_mut().zip(kept_copies) {
            for (index, kept) in kept_copies {
                file_sections.ids[index] = kept;
            }
        }
        Ok(())
    }

    /// The member of `group` that has the name and the size of section `index` of `file`.
    fn find_copy(&self, files: &FileList, file: &File, index: usize, group: KeptGroup) -> Result<SectionId> {
        let discarded = &file.headers[index];
        let keeper = &files[group.file];
        // The first word of a group holds its flags.
        let words: &[object::U32<LE>] = keeper.array(keeper.header(group.header)?)?;
        for member in &words[1..] {
            let member = member.get(LE) as usize;
            let kept = &keeper.headers[member];
            if kept.sh_size == discarded.sh_size && keeper.section_name(kept) == file.section_name(discarded)
            {
                return Ok(self.by_file[group.file].ids[member]);
            }
        }
        Ok(NO_SECTION)
    }
}
