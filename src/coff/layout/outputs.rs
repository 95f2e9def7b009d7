//! Groups the sections into the image's, and puts them in order.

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

impl OutputSection<'_> {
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

/// In the order of the image. Any others come between `.pdata` and `.rsrc`.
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
    let mut groups = Groups::default();
    let mut is_placed = vec![false; program.sections.len()];
    let mut last = 0;
    let rest = program.sections.indices().filter(|&id| selection.has(id));
    for (nth, id) in first.iter().copied().chain(rest).enumerate() {
        if std::mem::replace(&mut is_placed[id.index()], true) {
            continue;
        }
        let key = group_key(program, &program.sections[id], nth < first.len());
        if groups.get_index(last).is_none_or(|(known, _)| *known != key) {
            let entry = groups.entry(key);
            last = entry.index();
            entry.or_default();
        }
        groups[last].push(id);
    }
    let import_parts = sort_import_parts(program, &mut groups);
    let destinations = merges::destinations(program, &import_parts)?;
    let destination = |name| *destinations.get(name).unwrap_or(&name);
    // A section's own contents come before what is merged into it, and zeros come last.
    groups.sort_by_cached_key(|&(name, characteristics), _| {
        (
            characteristics == BSS && output_name(name) == ".bss",
            destination(output_name(name)) != output_name(name),
            name,
            characteristics,
        )
    });

    let mut outputs: Map<(Text, u32), OutputSection> = Map::default();
    // The characteristics of the first output with each name.
    let mut firsts = Map::default();
    for (name, characteristics) in STANDARD {
        firsts.insert(Text::from(name), characteristics);
        outputs.insert(
            (name.into(), characteristics),
            OutputSection { name: name.into(), characteristics, ..OutputSection::default() },
        );
    }
    for ((name, _), members) in groups {
        let own = members.iter().fold(0, |all, &id| all | program.sections[id].characteristics)
            & IMAGE_CHARACTERISTICS;
        let target = destination(output_name(name));
        let is_merged = target != output_name(name);
        let is_one = is_merged || program.config.is_mingw() || TABLES.iter().any(|table| target == table);
        let first = *firsts.entry(target).or_insert(own);
        let output = outputs.entry((target, if is_one { first } else { own })).or_insert_with(|| {
            OutputSection { name: target, characteristics: own, ..OutputSection::default() }
        });
        output.characteristics |= if is_merged { own & pe::IMAGE_SCN_CNT_CODE } else { own };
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

fn group_key<'a>(program: &Program, section: &Section<'a>, is_ordered: bool) -> (Text<'a>, u32) {
    let output = output_name(section.name);
    if !program.config.is_mingw() {
        let is_table = TABLES.iter().any(|table| output == table);
        return (section.name, if is_table { 0 } else { section.characteristics & IMAGE_CHARACTERISTICS });
    }
    // A function that is no COMDAT is sorted by its name too, since a programmer may have chosen both alike.
    let is_unsorted =
        output == ".xdata" || (section.is_named_for_symbol && (is_ordered || section.is_comdat()));
    (if is_unsorted { output } else { section.name }, if output == ".bss" { BSS } else { 0 })
}

/// GNU's import libraries have a head, the imports and a tail for each DLL, in members whose names sort so.
/// Gives the sections of those.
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
