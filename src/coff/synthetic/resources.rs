//! `.rsrc`: the icons, dialogs, strings, version and manifest that a program asks Windows for by name.
//!
//! A resource is a run of bytes with a path of three keys: its type, its name and its language. The image has one tree
//! of three levels of directories, which Windows searches by bisection. Two trees cannot simply be put in a row, so
//! the linker reads every input's resources, sorts them, and builds the tree anew.

use std::collections::VecDeque;

use object::pe;

use super::app_manifest;
use super::resource_inputs::{Key, Resource, read_object, read_res_file};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::coff::program::{Additions, Program, SectionBuilder};
use crate::coff::section::{READ_ONLY, Table};
use crate::input::Files;
use crate::passes::graph::FileId;

const NEUTRAL_LANGUAGE: Key = Key::Number(0);
const US_ENGLISH: Key = Key::Number(0x409);
// The loader looks for a manifest under these names.
const PROGRAM_MANIFEST: u16 = 1;
const DLL_MANIFEST: u16 = 2;
/// The directories at this depth are keyed by language, and lead to the leaves.
const LAST_DEPTH: usize = 2;

pub fn add(
    program: &Program,
    input_files: &mut Files,
    reporter: &Reporter,
    additions: &mut Additions,
) -> Result<()> {
    let mut resources = Vec::new();
    for &(source, bytes) in &program.resources {
        resources.extend(read_res_file(source, bytes)?);
    }
    for file in program.file_order.iter().map(|&id| &program.files[id]) {
        // cvtres puts the data in a second section.
        for number in
            file.tables(Table::Resources).filter(|&number| file.object.section_name(number) != ".rsrc$02")
        {
            resources.extend(read_object(&file.object, number)?);
        }
    }
    if let Some(text) = app_manifest::embedded_manifest(program.config, input_files)? {
        let default_id = if program.config.image.is_dll { DLL_MANIFEST } else { PROGRAM_MANIFEST };
        let id = program.config.manifest.resource_id.unwrap_or(default_id);
        let path = [Key::Number(pe::RT_MANIFEST), Key::Number(id), US_ENGLISH];
        resources.push(Resource {
            path,
            data: program.arena.keep(text),
            source: program.files[FileId::INTERNAL].object.id,
        });
    }
    if resources.is_empty() {
        return Ok(());
    }
    if program.config.is_mingw() {
        drop_default_manifests(&mut resources);
    }
    resources.sort_by(|a, b| a.path.cmp(&b.path));
    let resources = join_namesakes(program, resources, reporter)?;
    let mut section = additions.begin_section(".rsrc", READ_ONLY, 8);
    put_tree(&mut section, &resources)?;
    additions.finish_section(section);
    Ok(())
}

/// Some builds of GCC add a manifest of no language to the end of every link, which yields to the program's own.
fn drop_default_manifests(resources: &mut Vec<Resource>) {
    let is_manifest = |resource: &Resource| {
        resource.path[..2] == [Key::Number(pe::RT_MANIFEST), Key::Number(PROGRAM_MANIFEST)]
    };
    let is_default = |resource: &Resource| is_manifest(resource) && resource.path[2] == NEUTRAL_LANGUAGE;
    let mut has_manifest = resources.iter().any(|resource| is_manifest(resource) && !is_default(resource));
    resources.retain(|resource| {
        if !is_default(resource) {
            return true;
        }
        let is_needed = !has_manifest;
        has_manifest = true;
        is_needed
    });
}

/// Leaves one resource for each path. Only blocks of strings can be joined, and any other pair is a mistake.
fn join_namesakes<'a>(
    program: &Program<'a>,
    sorted: Vec<Resource<'a>>,
    reporter: &Reporter,
) -> Result<Vec<Resource<'a>>> {
    let mut distinct: Vec<Resource> = Vec::new();
    for resource in sorted {
        let Some(first) = distinct.last_mut().filter(|first| first.path == resource.path) else {
            distinct.push(resource);
            continue;
        };
        if first.path[0] == Key::Number(pe::RT_STRING)
            && let Some(block) = join_string_blocks([first.data, resource.data])
        {
            first.data = program.arena.keep(block);
            continue;
        }
        let [kind, name, language] = first.path.each_ref().map(|key| match key {
            Key::Name(units) => String::from_utf16_lossy(units),
            Key::Number(number) => number.to_string(),
        });
        let sources = format!("in {} and in {}", first.source, resource.source);
        let message = format!("duplicate resource: type {kind}, name {name}, language {language}, {sources}");
        if !program.config.image.allows_duplicate_resources {
            return Err(Error::Unlinkable(message));
        }
        reporter.warn(message);
    }
    Ok(distinct)
}

/// One resource holds the strings of 16 ids, each after its length. `None` if the blocks disagree on one.
fn join_string_blocks([mut first_block, mut second_block]: [&[u8]; 2]) -> Option<Vec<u8>> {
    const EMPTY: &[u8] = &[0, 0];
    let mut joined = Vec::new();
    for _ in 0..16 {
        match (take_string(&mut first_block)?, take_string(&mut second_block)?) {
            (EMPTY, string) | (string, EMPTY) => joined.extend_from_slice(string),
            (first, second) if first == second => joined.extend_from_slice(first),
            _ => return None,
        }
    }
    Some(joined)
}

/// Takes a string of UTF-16, with its length, off the front of `block`.
fn take_string<'b>(block: &mut &'b [u8]) -> Option<&'b [u8]> {
    let length = usize::from(u16::from_le_bytes(*block.first_chunk()?));
    block.split_off(..2 + 2 * length)
}

/// The children of a directory at `depth` that holds `resources`.
fn children<'r, 'a>(resources: &'r [Resource<'a>], depth: usize) -> impl Iterator<Item = &'r [Resource<'a>]> {
    resources.chunk_by(move |a, b| a.path[..=depth] == b.path[..=depth])
}

/// The directories go breadth first. Then come the leaves, the names and the data.
fn put_tree(section: &mut SectionBuilder, resources: &[Resource]) -> Result<()> {
    const HEADER_SIZE: usize = size_of::<pe::ImageResourceDirectory>();
    const ENTRY_SIZE: usize = size_of::<pe::ImageResourceDirectoryEntry>();
    const LEAF_SIZE: usize = size_of::<pe::ImageResourceDataEntry>();
    let directory_size = |resources, depth| HEADER_SIZE + ENTRY_SIZE * children(resources, depth).count();
    let types = children(resources, 0).count();
    let names = children(resources, 1).count();
    let mut next_leaf = HEADER_SIZE * (1 + types + names) + ENTRY_SIZE * (types + names + resources.len());
    let strings_start = next_leaf + LEAF_SIZE * resources.len();
    let mut strings = Vec::new();
    let mut next_directory = directory_size(resources, 0);
    let mut queue = VecDeque::from([(resources, 0)]);
    while let Some((directory, depth)) = queue.pop_front() {
        put_directory_header(section, directory, depth)?;
        for child in children(directory, depth) {
            match &child[0].path[depth] {
                Key::Number(number) => section.put_u32((*number).into()),
                Key::Name(units) => {
                    let offset = strings_start + strings.len();
                    section.put_u32(pe::IMAGE_RESOURCE_NAME_IS_STRING | offset as u32);
                    strings.extend((units.len() as u16).to_le_bytes());
                    strings.extend(units.iter().flat_map(|unit| unit.to_le_bytes()));
                }
            }
            if depth == LAST_DEPTH {
                section.put_u32(next_leaf as u32);
                next_leaf += LEAF_SIZE;
            } else {
                section.put_u32(pe::IMAGE_RESOURCE_DATA_IS_DIRECTORY | next_directory as u32);
                next_directory += directory_size(child, depth + 1);
                queue.push_back((child, depth + 1));
            }
        }
    }
    let mut next_data = strings_start + strings.len();
    for resource in resources {
        next_data = next_data.next_multiple_of(8);
        section.put_rva(section.at(next_data as u32));
        section.put_u32(resource.data.len() as u32);
        // No code page.
        section.put_u64(0);
        next_data += resource.data.len();
    }
    if next_data > i32::MAX as usize {
        return Err(Error::Unlinkable("the resources take more than 2 GiB".into()));
    }
    section.put(&strings);
    for resource in resources {
        section.align(8);
        section.put(resource.data);
    }
    Ok(())
}

/// Of the header's fields, only the counts of the named and of the numbered entries matter.
fn put_directory_header(section: &mut SectionBuilder, directory: &[Resource], depth: usize) -> Result<()> {
    let has_name = |child: &&[Resource]| matches!(child[0].path[depth], Key::Name(_));
    let named = children(directory, depth).filter(has_name).count();
    let numbered = children(directory, depth).count() - named;
    let (Ok(named), Ok(numbered)) = (u16::try_from(named), u16::try_from(numbered)) else {
        return Err(Error::Unlinkable("more than 65535 resources have one type".into()));
    };
    section.put(&[0; std::mem::offset_of!(pe::ImageResourceDirectory, number_of_named_entries)]);
    section.put_u16(named);
    section.put_u16(numbered);
    Ok(())
}
