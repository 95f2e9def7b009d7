//! Makes a record for each section that may reach the image.

use crate::base::text::Text;
use crate::coff::file::Comdat;
use index_vec::IndexVec;
use object::{LittleEndian as LE, pe};

use super::names::{Suffixes, is_left_out, lists_initializers, output_name, shared_name, table_named};
use super::{Class, File, NO_SECTION, Retention, Section, Table};
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::base::ids::Spans;
use crate::base::par;
use crate::coff::file::Relocation;
use crate::coff::options::Config;
use crate::passes::graph::{FileId, SectionId};

/// The order of the files' sections in the image. The linker's own file comes first.
pub fn file_order(config: &Config, files: &IndexVec<FileId, File>) -> Vec<FileId> {
    let mut order = Vec::from_iter(files.indices());
    if config.is_mingw() {
        order[1..].sort_by_key(|&id| files[id].rank);
    }
    order
}

/// Ids follow `order`, which starts with the linker's own file. They are also the order of the image.
pub fn build<'a>(
    arena: &'a Arena,
    config: &Config,
    files: &mut IndexVec<FileId, File<'a>>,
    order: &[FileId],
) -> Result<IndexVec<SectionId, Section<'a>>> {
    let mut counts = par::map_largest_first(
        &mut files.raw,
        |file| file.comdats.len(),
        |file| file.choose_sections(config),
    );
    counts[FileId::INTERNAL.index()] = NO_SECTION.index() + 1;
    let spans = Spans::<FileId, SectionId>::new("sections", order.iter().map(|id| counts[id.index()]))?;
    let starts = spans.starts();
    let mut firsts = vec![0; files.len()];
    for (id, &start) in order.iter().zip(starts) {
        firsts[id.index()] = start;
    }
    par::map_mut(&mut files.raw, |index, file| {
        for id in file.section_ids.iter_mut().filter(|id| **id != NO_SECTION) {
            id.0 += firsts[index] - 1;
        }
    });
    let mut sections = par::repeat(Section::default(), spans.total());
    let filled = par::map_slices(&mut sections, starts, |rank, records| {
        let id = order[rank];
        files[id].fill(arena, config, id, starts[rank], records)
    });
    filled.into_iter().collect::<Result<()>>()?;
    Ok(sections.into())
}

impl<'a> File<'a> {
    /// Numbers the sections that get records from 1, and gives their count.
    fn choose_sections(&mut self, config: &Config) -> usize {
        self.section_ids = vec![NO_SECTION; self.comdats.len()];
        if self.object.is_bitcode {
            return 0;
        }
        let mut count = 0;
        for number in 1..self.comdats.len() as u32 {
            if self.is_discarded(number) {
                continue;
            }
            let name = self.object.section_name(number);
            let header = self.object.header(number);
            let is_removed = header.characteristics.get(LE) & pe::IMAGE_SCN_LNK_REMOVE != 0;
            if let Some(table) = table_named(name) {
                if table == Table::AddressSignificance {
                    self.has_address_table = true;
                }
                self.tables.push((table, number));
            } else if !is_removed && !is_left_out(config, name) {
                if name.starts_with(b".edata") && header.size_of_raw_data.get(LE) > 0 {
                    self.has_export_table = true;
                }
                if name == ".didat$2" {
                    self.has_delay_descriptors = true;
                }
                count += 1;
                self.section_ids[number as usize] = SectionId(count);
            }
        }
        count as usize
    }

    /// `records` are this file's, and `first` is the id of the first of them.
    fn fill(
        &self,
        arena: &'a Arena,
        config: &Config,
        file: FileId,
        first: u32,
        records: &mut [Section<'a>],
    ) -> Result<()> {
        let suffixes = Suffixes::of(self);
        let linked = || (0..).zip(&self.section_ids).filter(|&(_, &id)| id != NO_SECTION);
        for (number, id) in linked() {
            let mut section = self.record(config, &suffixes, file, number)?;
            // Unwind and debug tables go on describing the wrapped function itself.
            if !self.redirects.is_empty() && section.class == Class::Ordinary {
                section.relocations = arena.array(&self.redirected(section.relocations));
            }
            records[(id.0 - first) as usize] = section;
        }
        // Each associative section joins the list of its parent's children.
        for (number, &id) in linked() {
            let parent = self.root_of(number);
            if records[(id.0 - first) as usize].retention == Retention::WithParent && parent != NO_SECTION {
                let sibling = std::mem::replace(&mut records[(parent.0 - first) as usize].first_child, id);
                records[(id.0 - first) as usize].next_sibling = sibling;
            }
        }
        Ok(())
    }

    fn redirected(&self, relocations: &[Relocation]) -> Vec<Relocation> {
        let mut relocations = relocations.to_vec();
        for Relocation { symbol_table_index: index, .. } in &mut relocations {
            if let Ok(found) = self.redirects.binary_search_by_key(&index.get(LE), |&(from, _)| from) {
                index.set(LE, self.redirects[found].1);
            }
        }
        relocations
    }

    fn record(&self, config: &Config, suffixes: &Suffixes, file: FileId, number: u32) -> Result<Section<'a>> {
        let header = self.object.header(number);
        let name = shared_name(self.object.section_name(number));
        if name.starts_with(b".zdebug_") {
            let cause = "its debug info is compressed; compile without -gz, or link with --strip-debug";
            return Err(Error::bad_file(self.object.id, cause));
        }
        let characteristics = header.characteristics.get(LE);
        let relocations = self.object.relocations(number)?;
        let comdat = self.comdats[number as usize];
        let output_name = output_name(name);
        let is_unwind_info = output_name == ".xdata";
        let offset_of = |relocation: &Relocation| relocation.virtual_address.get(LE);
        let class = if is_unwind_info && relocations.is_sorted_by_key(offset_of) {
            Class::UnwindInfo
        } else if name.starts_with(b".debug_") {
            Class::Dwarf
        } else {
            Class::Ordinary
        };
        let is_named_for_symbol = config.is_mingw() && suffixes.names_a_symbol(name);
        let retention = retention(config, name, output_name, comdat, is_named_for_symbol);
        let alignment_log2 = alignment_log2(characteristics);
        let data = self.object.contents(number)?;
        let size = header.size_of_raw_data.get(LE);
        Ok(Section {
            name,
            data,
            relocations,
            file,
            number,
            size,
            characteristics,
            alignment_log2,
            class,
            retention,
            is_named_for_symbol,
            ..Section::default()
        })
    }
}

fn alignment_log2(characteristics: u32) -> u8 {
    const DEFAULT: u8 = 4;
    if characteristics & pe::IMAGE_SCN_TYPE_NO_PAD != 0 {
        return 0;
    }
    // The field holds one more than the logarithm.
    match (characteristics & pe::IMAGE_SCN_ALIGN_MASK) / pe::IMAGE_SCN_ALIGN_1BYTES {
        0 => DEFAULT,
        field => field as u8 - 1,
    }
}

#[inline]
fn retention(
    config: &Config,
    name: Text,
    output_name: Text,
    comdat: Comdat,
    is_named_for_symbol: bool,
) -> Retention {
    // An initialiser has effects, even if nothing reads its variable.
    if lists_initializers(output_name) {
        return Retention::Always;
    }
    // GCC ties the parts of an inline function together by their names alone, so only a reference keeps one.
    let is_loose_part =
        comdat.selection == pe::IMAGE_COMDAT_SELECT_ANY && !comdat.has_external_leader && config.is_mingw();
    if output_name == ".xdata" || is_loose_part {
        return Retention::OnDemand;
    }
    if comdat.is_associative() {
        return Retention::WithParent;
    }
    let is_comdat = comdat.selection != 0;
    if is_comdat && comdat.leader.is_none() {
        return Retention::OnDemand;
    }
    // GCC's `-ffunction-sections` makes no COMDATs.
    let is_function_section = is_named_for_symbol && name.starts_with(b".text$");
    if is_comdat || is_function_section { Retention::Collectable } else { Retention::Always }
}
