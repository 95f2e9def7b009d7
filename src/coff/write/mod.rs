//! Makes the image's bytes, in parts that are independent of each other.

mod companions;
mod headers;
mod symbol_table;

use std::mem::offset_of;

use object::pe;
use tracing::info_span;

use super::diagnostics::Places;
use super::layout::OutputSection;
use super::linked::Linked;
use super::relocate::{self, BadRelocation};
use super::synthetic::pdb_path;
use crate::base::diag::{Error, Result};
use crate::base::sys::{Mappings, Mode, NewFile, Trail};
use crate::output::{self, BuildId, CHUNK_SIZE, Destination, Outputs, Part};
use crate::passes::graph::SectionId;
use crate::pdb;
use symbol_table::{Share, SymbolTable};

pub use companions::companions;

enum Source<'s, 'a> {
    Bytes(&'s [u8]),
    Members(&'s OutputSection<'a>, &'s [SectionId]),
    Symbols(&'s Share<'a>),
    Strings(&'s Share<'a>),
}

pub fn write(linked: &Linked, destination: Destination) -> Result<Outputs> {
    let _span = info_span!("write").entered();
    let config = linked.program.config;
    let symbol_table = SymbolTable::plan(linked);
    let size = u64::from(linked.layout.file_size) + symbol_table.size();
    if size > u32::MAX.into() {
        return Err(Error::Unlinkable(
            "with its symbol table, the image would be larger than 4 GiB; link with -s".into(),
        ));
    }
    let headers = headers::headers(linked, &symbol_table)?;
    let file = destination.create(config.output_path(), Mode::Executable)?;
    let mappings = linked.program.arena.mappings();
    let parts = parts(linked, &headers, &symbol_table);
    let style = config.debug.build_id.as_ref().unwrap_or(&BuildId::Xxh3);
    let written = output::write(&file, size, parts, Some(style), |part, out, problems| match part.source {
        Source::Bytes(bytes) => out.extend_from_slice(bytes),
        Source::Members(output, members) => {
            write_members(linked, &mappings, output, members, part.size, out, problems)
        }
        Source::Symbols(share) => share.write_records(linked, out),
        Source::Strings(share) => share.write_strings(out),
    })?;
    let mut places = Places::new(&linked.program);
    let reports = &config.common.reports;
    reports.style.fail_on(&written.problems, |bad| relocate::describe(linked, &mut places, bad))?;
    let Some(pdb) = &linked.pdb else {
        stamp(linked, &file, guid(style, &written.build_id))?;
        return Ok(Outputs { main: file, debug_file: None });
    };
    let debug_file = destination.create(&pdb_path(config), Mode::Data)?;
    let copy = |part: &Part<&[u8]>, out: &mut Vec<u8>, _: &mut Vec<()>| out.extend_from_slice(part.source);
    let pdb_hash = output::write(&debug_file, pdb.size(), pdb.parts(), Some(&BuildId::Xxh3), copy)?.build_id;
    // A debugger takes only a PDB that has the image's GUID, so that is a hash of both files.
    let guid = guid(style, &output::extend_build_id(style, written.build_id, &pdb_hash));
    for (offset, bytes) in pdb::identity(pdb, &guid) {
        debug_file.write_at(offset, bytes)?;
    }
    stamp(linked, &file, guid)?;
    Ok(Outputs { main: file, debug_file: Some(debug_file) })
}

/// Cuts or pads a build ID to the 16 bytes of a GUID.
fn guid(style: &BuildId, id: &[u8]) -> [u8; 16] {
    let mut guid: [u8; 16] = std::array::from_fn(|index| *id.get(index).unwrap_or(&0));
    // Tools print the first three fields as little-endian numbers, and should print what was given.
    if matches!(style, BuildId::Given(_) | BuildId::Uuid) {
        for field in [0..4, 4..6, 6..8] {
            guid[field].reverse();
        }
    }
    guid
}

fn parts<'s, 'a>(
    linked: &'s Linked<'a>,
    headers: &'s [u8],
    symbol_table: &'s SymbolTable<'a>,
) -> Vec<Part<Source<'s, 'a>>> {
    let mut parts = vec![Part { offset: 0, size: headers.len() as u64, source: Source::Bytes(headers) }];
    for output in &linked.layout.outputs {
        add_section_parts(linked, output, &mut parts);
    }
    if symbol_table.size() > 0 {
        add_symbol_table_parts(symbol_table, linked.layout.file_size.into(), &mut parts);
    }
    parts.retain(|part| part.size > 0);
    parts
}

/// Cuts an output section into runs of whole members, each of about one chunk.
fn add_section_parts<'s, 'a>(
    Linked { program, layout, .. }: &Linked,
    output: &'s OutputSection<'a>,
    parts: &mut Vec<Part<Source<'s, 'a>>>,
) {
    /// This leaves room in a chunk for the padding after a run.
    const LONGEST_RUN: u64 = CHUNK_SIZE - 64;
    let start = |id: SectionId| u64::from(layout.addresses[id] - output.address);
    let end = |id: SectionId| start(id) + u64::from(program.sections[id].size);
    // Zeros at the end are not stored.
    let Some(last) = output.members.iter().rposition(|&id| !program.sections[id].data.is_empty()) else {
        return;
    };
    let mut members = &output.members[..=last];
    while let Some(&first) = members.first() {
        let count = members.partition_point(|&id| end(id) - start(first) <= LONGEST_RUN).max(1);
        let (run, rest) = members.split_at(count);
        let run_end = match rest.first() {
            Some(&next) => start(next),
            None => end(run[count - 1]),
        };
        let offset = u64::from(output.file_offset) + start(first);
        parts.push(Part { offset, size: run_end - start(first), source: Source::Members(output, run) });
        members = rest;
    }
}

fn add_symbol_table_parts<'s, 'a>(
    table: &'s SymbolTable<'a>,
    start: u64,
    parts: &mut Vec<Part<Source<'s, 'a>>>,
) {
    const RECORD_SIZE: u64 = pe::IMAGE_SIZEOF_SYMBOL as u64;
    let strings = start + table.records_size();
    let head = &table.head_of_strings;
    parts.push(Part { offset: strings, size: head.len() as u64, source: Source::Bytes(head) });
    for share in &table.shares {
        let offset = start + u64::from(share.first_index) * RECORD_SIZE;
        let size = share.symbols.len() as u64 * RECORD_SIZE;
        parts.push(Part { offset, size, source: Source::Symbols(share) });
        let offset = strings + share.strings_start;
        parts.push(Part { offset, size: share.strings_size, source: Source::Strings(share) });
    }
}

fn write_members(
    linked: &Linked,
    mappings: &Mappings,
    output: &OutputSection,
    members: &[SectionId],
    size: u64,
    out: &mut Vec<u8>,
    problems: &mut Vec<BadRelocation>,
) {
    let Linked { program, layout, .. } = linked;
    let is_code = output.characteristics & pe::IMAGE_SCN_CNT_CODE != 0;
    let padding = if is_code { program.config.machine.info().trap } else { 0 };
    let origin = out.len();
    let mut data_trail = Trail::new(mappings);
    let mut relocation_trail = Trail::new(mappings);
    for &id in members {
        let section = &program.sections[id];
        let start = origin + (layout.addresses[id] - layout.addresses[members[0]]) as usize;
        out.resize(start, padding);
        out.extend_from_slice(section.data);
        for relocation in section.relocations {
            if let Err(cause) =
                relocate::relocate(linked, section, layout.addresses[id], relocation, &mut out[start..])
                && !relocate::is_harmless(linked, section, cause)
            {
                problems.push(BadRelocation { section: id, relocation: *relocation, cause });
            }
        }
        out.resize(start + section.size as usize, 0);
        data_trail.pass(section.data);
        relocation_trail.pass(section.relocations);
    }
    out.resize(origin + size as usize, padding);
}

/// Fills in what depends on the image's hash. Symbol servers file an image by its time stamp and its size.
fn stamp(
    Linked { program, layout, debug_directory, .. }: &Linked,
    file: &NewFile,
    hash: [u8; 16],
) -> Result<()> {
    let image = &program.config.image;
    let offset = |location| layout.file_offset(location).unwrap_or(0);
    let put = |start: u32, field: usize, value: u32| {
        file.write_at(u64::from(start) + field as u64, &value.to_le_bytes())
    };
    let timestamp = image.timestamp.unwrap_or(u128::from_le_bytes(hash) as u32);
    put(0, headers::TIMESTAMP_OFFSET, timestamp)?;
    for &(entry, record) in &debug_directory.entries {
        put(offset(entry), offset_of!(pe::ImageDebugDirectory, time_date_stamp), timestamp)?;
        if let Some(record) = record {
            put(
                offset(entry),
                offset_of!(pe::ImageDebugDirectory, address_of_raw_data),
                layout.address(record).unwrap_or(0),
            )?;
            put(offset(entry), offset_of!(pe::ImageDebugDirectory, pointer_to_raw_data), offset(record))?;
        }
    }
    if let Some(guid) = debug_directory.guid {
        file.write_at(offset(guid).into(), &hash)?;
    }
    if image.has_checksum {
        put(0, headers::CHECKSUM_OFFSET, headers::checksum(&file.contents()?))?;
    }
    Ok(())
}
