//! DBI, the stream that lists the modules, their source files, and what each has contributed to the image.

use bytes::BufMut;
use object::{bytes_of, pe};

use super::image_tables::ImageTable;
use super::module::{LINKER_MODULE, Module};
use super::streams;
use super::string_table::StringTable;
use crate::base::par;
use crate::base::sys::paths;
use crate::coff::linked::Linked;
use crate::coff::msf::{Stream, size_of};
use crate::passes::graph::{FileId, SectionId};

const VERSION: u32 = 19990903;
/// 14.11, in the new form.
const BUILD_NUMBER: u16 = 0x8000 | 14 << 8 | 11;
const CONTRIBUTIONS_VERSION: u32 = 0xeffe_0000 + 19970605;
const IS_STRIPPED: u16 = 2;
const CONTRIBUTION_SIZE: usize = 28;
/// The list of further streams has this many, and the section headers are the sixth.
const OPTIONAL_STREAM_COUNT: usize = 11;
const SECTION_HEADERS_POSITION: usize = 5;

pub fn build(
    linked: &Linked,
    modules: &[Module],
    names: &StringTable,
    tables: &[ImageTable],
    is_stripped: bool,
) -> Stream {
    let members = Vec::from_iter(linked.layout.outputs.iter().flat_map(|output| output.members.chunks(4096)));
    let mut contributions = par::map(&members, |members| {
        let mut out = Vec::with_capacity(members.len() * CONTRIBUTION_SIZE);
        for &id in members.iter().filter(|&&id| linked.program.sections[id].size > 0) {
            put_contribution(&mut out, linked, id);
        }
        out
    });
    contributions.insert(0, CONTRIBUTIONS_VERSION.to_le_bytes().into());
    let module_list = module_list(linked, modules);
    let section_map = section_map(linked);
    let source_files = source_files(modules, names);
    let edit_and_continue_names = StringTable::default().finish();
    let mut optional_streams = [streams::NONE; OPTIONAL_STREAM_COUNT];
    optional_streams[SECTION_HEADERS_POSITION] = streams::SECTION_HEADERS as u16;
    let first_table = streams::FIRST_MODULE + modules.iter().filter(|module| module.has_stream()).count();
    for (table, stream) in tables.iter().zip(first_table..) {
        optional_streams[table.position] = stream as u16;
    }
    let optional_streams = optional_streams.map(u16::to_le_bytes).concat();

    let mut header = Vec::new();
    header.put_i32_le(-1);
    header.put_u32_le(VERSION);
    header.put_u32_le(1); // The age.
    header.put_u16_le(streams::GLOBALS as u16);
    header.put_u16_le(BUILD_NUMBER);
    header.put_u16_le(streams::PUBLICS as u16);
    header.put_u16_le(0);
    header.put_u16_le(streams::SYMBOL_RECORDS as u16);
    header.put_u16_le(0);
    header.put_u32_le(module_list.len() as u32);
    header.put_u32_le(size_of(&contributions) as u32);
    header.put_u32_le(section_map.len() as u32);
    header.put_u32_le(source_files.len() as u32);
    header.put_u64_le(0); // About type servers.
    header.put_u32_le(optional_streams.len() as u32);
    header.put_u32_le(edit_and_continue_names.len() as u32);
    header.put_u16_le(if is_stripped { IS_STRIPPED } else { 0 });
    header.put_u16_le(linked.program.config.machine.info().number);
    header.put_u32_le(0);
    let rest = [section_map, source_files, edit_and_continue_names, optional_streams];
    [header, module_list].into_iter().chain(contributions).chain(rest).collect()
}

fn put_contribution(out: &mut Vec<u8>, Linked { program, layout, .. }: &Linked, id: SectionId) {
    let section = &program.sections[id];
    let number = layout.output_numbers[id];
    out.put_u32_le(number.into());
    out.put_u32_le(layout.addresses[id] - layout.outputs[usize::from(number) - 1].address);
    out.put_u32_le(section.size);
    out.put_u32_le(section.characteristics);
    out.put_u32_le(section.file.0);
    out.put_u64_le(0); // Checksums, for incremental links.
}

fn module_list(linked: &Linked, modules: &[Module]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut next_stream = streams::FIRST_MODULE as u16;
    for ((id, file), module) in linked.program.files.iter_enumerated().zip(modules) {
        out.put_u32_le(id.0);
        match file
            .section_ids
            .iter()
            .find(|&&id| linked.layout.output_numbers[id] != 0 && linked.selection.has(id))
        {
            Some(&first) => put_contribution(&mut out, linked, first),
            None => out.put_bytes(0, CONTRIBUTION_SIZE),
        }
        out.put_u16_le(0); // Flags.
        out.put_u16_le(if module.has_stream() { next_stream } else { streams::NONE });
        next_stream += u16::from(module.has_stream());
        out.put_u32_le(if module.has_stream() { module.symbols.len() as u32 } else { 0 });
        out.put_u32_le(0); // The size of lines in an older form.
        out.put_u32_le(module.subsections.len() as u32);
        out.put_u32_le(listed_files(module).len() as u32);
        out.put_bytes(0, 12); // For Edit and Continue.
        // Without their folders, which compilers often make up anew for each link.
        let container = paths::file_name(file.object.id.path);
        let name = file.object.id.member.unwrap_or(container);
        for name in if id == FileId::INTERNAL { [LINKER_MODULE.as_bytes(), b""] } else { [name, container] } {
            out.extend(name.iter().take_while(|&&byte| byte != 0));
            out.put_u8(0);
        }
        out.resize(out.len().next_multiple_of(4), 0);
    }
    out
}

/// Their count has 16 bits.
fn listed_files(module: &Module) -> &[u32] {
    &module.source_files[..module.source_files.len().min(u16::MAX.into())]
}

/// The sections once more, as the segments of 16-bit Windows, and then one for absolute symbols.
fn section_map(linked: &Linked) -> Vec<u8> {
    const PERMISSIONS: [(u32, u16); 3] =
        [(pe::IMAGE_SCN_MEM_READ, 1), (pe::IMAGE_SCN_MEM_WRITE, 2), (pe::IMAGE_SCN_MEM_EXECUTE, 4)];
    const IS_32_BIT: u16 = 8;
    const IS_SELECTOR: u16 = 0x100;
    const IS_ABSOLUTE: u16 = 0x200;
    let segments = linked.layout.outputs.iter().map(|output| {
        let permissions = PERMISSIONS.iter().filter(|&&(bit, _)| output.characteristics & bit != 0);
        (permissions.fold(IS_SELECTOR, |flags, (_, flag)| flags | flag), output.size)
    });
    let count = linked.layout.outputs.len() as u16 + 1;
    let mut out = [count, count].map(u16::to_le_bytes).concat();
    for ((flags, size), number) in segments.chain([(IS_ABSOLUTE, u32::MAX)]).zip(1..) {
        out.put_u16_le(flags | IS_32_BIT);
        out.put_u32_le(0); // The overlay and the group.
        out.put_u16_le(number);
        out.put_i32_le(-1); // It has no name and no class.
        out.put_u32_le(0); // The offset.
        out.put_u32_le(size);
    }
    out
}

/// It has strings of its own. A copy of those of `/names` lets the same offsets serve.
fn source_files(modules: &[Module], names: &StringTable) -> Vec<u8> {
    let mut out = Vec::new();
    let files = modules.iter().flat_map(listed_files);
    out.put_u16_le(modules.len() as u16);
    // Readers count the files and find each module's first for themselves, since these fields are too small.
    out.put_u16_le(files.clone().count().min(u16::MAX.into()) as u16);
    out.extend((0..modules.len() as u16).flat_map(u16::to_le_bytes));
    out.extend(modules.iter().flat_map(|module| (listed_files(module).len() as u16).to_le_bytes()));
    out.extend(files.flat_map(|offset| offset.to_le_bytes()));
    out.put_slice(&names.strings);
    out.resize(out.len().next_multiple_of(4), 0);
    out
}

pub fn section_headers(linked: &Linked) -> Vec<u8> {
    let mut out = Vec::new();
    for output in &linked.layout.outputs {
        out.put_slice(bytes_of(
            &output.header(std::array::from_fn(|index| *output.name.get(index).unwrap_or(&0))),
        ));
    }
    out
}
