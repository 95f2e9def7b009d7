//! Groups the sections into the image's, and puts them in order.
//!
//! There is no script. The part of a section's name before any `$` is the name of its output section, unless `/merge`
//! sends that into another. The sections with one whole name form a *group*. Within an output section the groups are
//! sorted by name, and within a group the sections follow the command line.

use object::{LittleEndian as LE, U32, pe};

use super::merges;
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::text::Text;
use crate::coff::file::short_name;
use crate::coff::program::Program;
use crate::coff::section::{BSS, CODE, IMAGE_CHARACTERISTICS, READ_ONLY, Section, WRITABLE, output_name};
use crate::coff::select::Selection;
use crate::passes::graph::{FileId, SectionId};

#[derive(Default)]
pub struct OutputSection<'a> {
    pub name: Text<'a>,
    pub characteristics: u32,
    pub members: Vec<SectionId>,
    pub address: u32,
    pub size: u32,
    pub file_offset: u32,
    /// Zeros at its end take no room in the file.
    pub file_size: u32,
}

impl<'a> OutputSection<'a> {
    pub fn new(name: Text<'a>, characteristics: u32) -> Self {
        Self { name, characteristics, ..Self::default() }
    }
    pub fn is_discardable(&self) -> bool {
        self.characteristics & pe::IMAGE_SCN_MEM_DISCARDABLE != 0
    }

    pub fn short_name(&self) -> [u8; 8] {
        short_name(self.name)
    }

    pub fn header(&self, name: [u8; 8]) -> pe::ImageSectionHeader {
        pe::ImageSectionHeader {
            name,
            virtual_size: U32::new(LE, self.size),
            virtual_address: U32::new(LE, self.address),
            size_of_raw_data: U32::new(LE, self.file_size),
            pointer_to_raw_data: U32::new(LE, self.file_offset),
            characteristics: U32::new(LE, self.characteristics),
            ..pe::ImageSectionHeader::default()
        }
    }
}

/// The usual output sections, in the order of the image. Any others come between `.pdata` and `.rsrc`.
const STANDARD: [(&str, u32); 4] =
    [(".text", CODE), (".rdata", READ_ONLY), (".data", WRITABLE), (".pdata", READ_ONLY)];
/// Each of these is one table, whatever characteristics its parts claim.
const TABLES: [&str; 4] = [".CRT", ".didat", ".idata", ".tls"];

/// The sections with one name and one set of characteristics.
type Groups<'a> = Map<(Text<'a>, u32), Vec<SectionId>>;

/// `first` come before the other sections of their groups, in that order.
pub fn group<'a>(
    program: &Program<'a>,
    selection: &Selection,
    first: &[SectionId],
) -> Result<Vec<OutputSection<'a>>> {
    let mut groups = make_groups(program, selection, first);
    let import_parts = sort_import_parts(program, &mut groups);
    let destinations = merges::destinations(program, &import_parts)?;
    let destination = |name| *destinations.get(name).unwrap_or(&name);
    // A section's own contents come before what is merged into it, and zeros come last.
    groups.sort_by_cached_key(|&(name, characteristics), _| {
        let output = output_name(name);
        let is_zeros = characteristics == BSS && output == ".bss";
        let is_merged = destination(output) != output;
        (is_zeros, is_merged, name, characteristics)
    });

    let mut outputs: Map<(Text, u32), OutputSection> = Map::default();
    // The characteristics of the first output with each name.
    let mut firsts = Map::default();
    for (name, characteristics) in STANDARD {
        firsts.insert(Text::from(name), characteristics);
        outputs.insert((name.into(), characteristics), OutputSection::new(name.into(), characteristics));
    }
    for ((name, _), members) in groups {
        let mut own = 0;
        for &id in &members {
            own |= program.sections[id].characteristics & IMAGE_CHARACTERISTICS;
        }
        let target = destination(output_name(name));
        let is_merged = target != output_name(name);
        // Otherwise, sections with one name and different characteristics make different output sections.
        let joins_first =
            is_merged || program.config.is_mingw() || TABLES.iter().any(|table| target == table);
        let first = *firsts.entry(target).or_insert(own);
        let key = (target, if joins_first { first } else { own });
        let output = outputs.entry(key).or_insert_with(|| OutputSection::new(target, own));
        if is_merged {
            // What is merged takes on the permissions of its destination.
            own &= pe::IMAGE_SCN_CNT_CODE;
        }
        output.characteristics |= own;
        output.members.extend(members);
    }
    let mut outputs = Vec::from_iter(outputs.into_values().filter(|output| !output.members.is_empty()));
    for output in &mut outputs {
        if let Some(attributes) = program.config.image.section_attributes.get(output.name) {
            output.characteristics = output.characteristics & !attributes.clear | attributes.set;
        }
    }
    // `strip` can cut DWARF off the end, and `UpdateResource` can move nothing but discardable sections.
    outputs.sort_by_key(|output| {
        (output.name.starts_with(b".debug_"), output.is_discardable(), output.name == ".rsrc")
    });
    Ok(outputs)
}

fn make_groups<'a>(program: &Program<'a>, selection: &Selection, first: &[SectionId]) -> Groups<'a> {
    let mut groups = Groups::default();
    let mut is_placed = vec![false; program.sections.len()];
    // Neighbours mostly belong to one group, so the last one is tried before the map.
    let mut last = 0;
    let rest = program.sections.indices().filter(|&id| selection.has(id));
    for (position, id) in first.iter().copied().chain(rest).enumerate() {
        if is_placed[id.index()] {
            continue;
        }
        is_placed[id.index()] = true;
        let section = &program.sections[id];
        let is_ordered = position < first.len();
        let key = if program.config.is_mingw() {
            mingw_group_key(section, is_ordered)
        } else {
            msvc_group_key(section)
        };
        if groups.get_index(last).is_none_or(|(known, _)| *known != key) {
            let entry = groups.entry(key);
            last = entry.index();
            entry.or_default();
        }
        groups[last].push(id);
    }
    groups
}

fn msvc_group_key<'a>(section: &Section<'a>) -> (Text<'a>, u32) {
    let output = output_name(section.name);
    if TABLES.iter().any(|table| output == table) {
        return (section.name, 0);
    }
    (section.name, section.characteristics & IMAGE_CHARACTERISTICS)
}

fn mingw_group_key<'a>(section: &Section<'a>, is_ordered: bool) -> (Text<'a>, u32) {
    let output = output_name(section.name);
    // A function that is no COMDAT is sorted by its name too, since a programmer may have chosen both alike.
    let is_unsorted =
        output == ".xdata" || (section.is_named_for_symbol && (is_ordered || section.is_comdat()));
    let name = if is_unsorted { output } else { section.name };
    let characteristics = if output == ".bss" { BSS } else { 0 };
    (name, characteristics)
}

/// GNU's import libraries have a head, the imports and a tail for each DLL, in members whose names sort in that order.
/// This sorts the parts of the import tables likewise, and gives those parts.
fn sort_import_parts<'p, 'a>(program: &'p Program<'a>, groups: &mut Groups) -> Vec<&'p Section<'a>> {
    let mut archives = Map::default();
    let mut parts = Vec::new();
    for ((name, _), members) in groups {
        if !name.starts_with(b".idata$") && !name.starts_with(b".didat") {
            continue;
        }
        members.sort_by_cached_key(|&id| {
            let file = program.sections[id].file;
            let input = program.files[file].object.id;
            let count = archives.len();
            (file == FileId::INTERNAL, *archives.entry(input.path).or_insert(count), input.member)
        });
        parts.extend(members.iter().map(|&id| &program.sections[id]));
    }
    parts
}
