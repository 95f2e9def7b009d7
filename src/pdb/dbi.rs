//! DBI, the stream that lists the modules, their source files, and what each has contributed to the image.

use bytes::BufMut;
use object::{LittleEndian as LE, bytes_of, pe};

use super::image::{Contribution, Image, Outline};
use super::image_tables::ImageTable;
use super::module::Module;
use super::msf::{Stream, stream_size};
use super::string_table::StringTable;
use super::{linker_module, streams};
use crate::base::par;
use crate::base::sys::paths;
use crate::passes::graph::FileId;

const VERSION: u32 = 19990903;
/// The version of the tools, 14.11. The top bit says that it is encoded in the newer of two ways.
const BUILD_NUMBER: u16 = 0x8000 | 14 << 8 | 11;
const CONTRIBUTIONS_VERSION: u32 = 0xeffe_0000 + 19970605;
const IS_STRIPPED: u16 = 2;
const CONTRIBUTION_SIZE: usize = 28;
/// The list of optional streams has this many entries, and the section headers are the sixth.
const OPTIONAL_STREAM_COUNT: usize = 11;
const SECTION_HEADERS_POSITION: usize = 5;

pub fn build(
    image: &impl Image,
    modules: &[Module],
    names: &StringTable,
    tables: &[ImageTable],
    is_stripped: bool,
) -> Stream {
    let contributions = contributions(image);
    let module_list = module_list(image, modules);
    let section_map = section_map(image.outline());
    let source_files = source_files(modules, names);
    let edit_and_continue_names = StringTable::default().finish();
    let optional_streams = optional_streams(modules, tables);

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
    header.put_u32_le(stream_size(&contributions) as u32);
    header.put_u32_le(section_map.len() as u32);
    header.put_u32_le(source_files.len() as u32);
    header.put_u64_le(0); // The size of the map of type servers, and the index of MFC's.
    header.put_u32_le(optional_streams.len() as u32);
    header.put_u32_le(edit_and_continue_names.len() as u32);
    header.put_u16_le(if is_stripped { IS_STRIPPED } else { 0 });
    header.put_u16_le(image.outline().machine);
    header.put_u32_le(0);
    let rest = [section_map, source_files, edit_and_continue_names, optional_streams];
    [header, module_list].into_iter().chain(contributions).chain(rest).collect()
}

fn optional_streams(modules: &[Module], tables: &[ImageTable]) -> Vec<u8> {
    let mut numbers = [streams::NONE; OPTIONAL_STREAM_COUNT];
    numbers[SECTION_HEADERS_POSITION] = streams::SECTION_HEADERS as u16;
    let first_table = streams::FIRST_MODULE + modules.iter().filter(|module| module.has_stream()).count();
    for (table, stream) in tables.iter().zip(first_table..) {
        numbers[table.position] = stream as u16;
    }
    numbers.map(u16::to_le_bytes).concat()
}

/// Lists the input sections by address. This is how a debugger finds the module that an address belongs to.
fn contributions(image: &impl Image) -> Stream {
    let runs =
        Vec::from_iter(image.outline().sections.iter().flat_map(|section| section.members.chunks(4096)));
    let mut pieces = par::map(&runs, |&run| {
        let mut out = Vec::with_capacity(run.len() * CONTRIBUTION_SIZE);
        for &id in run {
            let contribution = image.contribution(id);
            if contribution.size > 0 {
                put_contribution(&mut out, contribution);
            }
        }
        out
    });
    pieces.insert(0, CONTRIBUTIONS_VERSION.to_le_bytes().into());
    pieces
}

fn put_contribution(out: &mut Vec<u8>, contribution: Contribution) {
    out.put_u32_le(contribution.section.into());
    out.put_u32_le(contribution.offset);
    out.put_u32_le(contribution.size);
    out.put_u32_le(contribution.characteristics);
    out.put_u32_le(contribution.file.0);
    out.put_u64_le(0); // Checksums, for incremental links.
}

fn module_list(image: &impl Image, modules: &[Module]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut next_stream = streams::FIRST_MODULE as u16;
    for ((id, object), module) in image.outline().objects.iter_enumerated().zip(modules) {
        out.put_u32_le(id.0);
        match image.first_section(id) {
            Some(first) => put_contribution(&mut out, image.contribution(first)),
            None => out.put_bytes(0, CONTRIBUTION_SIZE),
        }
        out.put_u16_le(0); // Flags.
        if module.has_stream() {
            out.put_u16_le(next_stream);
            out.put_u32_le(module.symbols.len() as u32);
            next_stream += 1;
        } else {
            out.put_u16_le(streams::NONE);
            out.put_u32_le(0);
        }
        out.put_u32_le(0); // The size of lines in an older form.
        out.put_u32_le(module.subsections.len() as u32);
        out.put_u32_le(listed_files(module).len() as u32);
        out.put_bytes(0, 12); // For Edit and Continue.
        if id == FileId::INTERNAL {
            put_name(&mut out, linker_module::NAME);
            put_name(&mut out, b"");
        } else {
            // The folders are left out, since compilers often make them up anew for each link.
            let container = paths::file_name(object.id.path);
            put_name(&mut out, object.id.member.unwrap_or(container));
            put_name(&mut out, container);
        }
        out.resize(out.len().next_multiple_of(4), 0);
    }
    out
}

fn put_name(out: &mut Vec<u8>, name: &[u8]) {
    out.extend(name.iter().take_while(|&&byte| byte != 0));
    out.put_u8(0);
}

/// DBI can list only as many of a module's source files as 16 bits can count.
fn listed_files(module: &Module) -> &[u32] {
    &module.source_files[..module.source_files.len().min(u16::MAX.into())]
}

/// Describes the sections once more, as the segments of 16-bit Windows. A last segment is for absolute symbols.
fn section_map(outline: &Outline) -> Vec<u8> {
    const PERMISSIONS: [(u32, u16); 3] =
        [(pe::IMAGE_SCN_MEM_READ, 1), (pe::IMAGE_SCN_MEM_WRITE, 2), (pe::IMAGE_SCN_MEM_EXECUTE, 4)];
    const IS_SELECTOR: u16 = 0x100;
    const IS_ABSOLUTE: u16 = 0x200;
    let count = outline.sections.len() as u16 + 1;
    let mut out = Vec::new();
    out.put_u16_le(count);
    out.put_u16_le(count); // The count of logical segments.
    for (section, number) in outline.sections.iter().zip(1..) {
        let mut flags = IS_SELECTOR;
        for (characteristic, flag) in PERMISSIONS {
            if section.header.characteristics.get(LE) & characteristic != 0 {
                flags |= flag;
            }
        }
        put_segment(&mut out, number, flags, section.header.virtual_size.get(LE));
    }
    put_segment(&mut out, count, IS_ABSOLUTE, u32::MAX);
    out
}

fn put_segment(out: &mut Vec<u8>, number: u16, flags: u16, size: u32) {
    const IS_32_BIT: u16 = 8;
    out.put_u16_le(flags | IS_32_BIT);
    out.put_u32_le(0); // The overlay and the group.
    out.put_u16_le(number);
    out.put_i32_le(-1); // It has no name and no class.
    out.put_u32_le(0); // The offset.
    out.put_u32_le(size);
}

/// Lists each module's source files. The list has strings of its own, and a copy of `/names` lets the same offsets serve.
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

pub fn section_headers(outline: &Outline) -> Vec<u8> {
    let mut out = Vec::new();
    for section in &outline.sections {
        out.put_slice(bytes_of(&section.header));
    }
    out
}
