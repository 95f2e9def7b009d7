//! The program headers that a script's `PHDRS` lists.

use object::elf::*;

use super::LayoutInputs;
use super::evaluate::Evaluator;
use super::extents::{loaded, of_headers, spanning};
use super::loads::{self, Load};
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Layout, Segment};
use crate::script::ast::{self, Constant};

pub(super) fn segments<'a>(
    inputs: LayoutInputs<'_, 'a>,
    layout: &mut Layout<'a>,
    listed: &[ast::ProgramHeader<'a>],
) -> Result<Vec<Segment>> {
    let program = inputs.program;
    let kinds: Vec<u32> = listed.iter().map(kind_of).collect::<Result<_>>()?;
    let has_headers = |header: &ast::ProgramHeader| header.has_file_header || header.has_program_headers;
    let mut all: Vec<Load> =
        listed.iter().map(|header| Load { has_headers: has_headers(header), ..Load::default() }).collect();
    // A section that names no segment goes with the one before it, and at first into the first load.
    let mut current: Vec<usize> = kinds.iter().position(|&kind| kind == PT_LOAD).into_iter().collect();
    for (id, output) in layout.written().filter(|(_, output)| output.is_allocated()) {
        match program.placement.outputs[id].script {
            Some(script) if !script.program_headers.is_empty() => {
                let index_of = |name: &ast::Name| {
                    listed
                        .iter()
                        .position(|header| header.name == *name)
                        .ok_or_else(|| script.at.error(format_args!("PHDRS has no segment {name}")))
                };
                current = script
                    .program_headers
                    .iter()
                    .filter(|&&name| name != "NONE")
                    .map(index_of)
                    .collect::<Result<_>>()?;
            }
            Some(_) => {}
            None => current
                .retain(|&index| kinds[index] == PT_LOAD || (kinds[index] == PT_TLS && output.has(SHF_TLS))),
        }
        for &index in current
            .iter()
            .filter(|&&index| output.takes_memory() || (kinds[index] == PT_TLS && output.is_tbss()))
        {
            all[index].outputs.push(id);
            all[index].permissions |= output.permissions(program.config);
        }
    }
    let with_headers =
        listed.iter().zip(&kinds).find(|&(header, &kind)| kind == PT_LOAD && has_headers(header));
    layout.header_address = with_headers.and_then(|_| loads::header_address(program, layout, true));
    if let Some((header, _)) = with_headers.filter(|_| layout.header_address.is_none()) {
        return Err(header.at.error("there is no room for the headers below the first section"));
    }
    let is_load = |index: &usize| kinds[*index] == PT_LOAD;
    let mut loads: Vec<Load> =
        (0..all.len()).filter(is_load).map(|index| std::mem::take(&mut all[index])).collect();
    layout.segment_room = listed.len();
    loads::assign_offsets(program, layout, &mut loads)?;

    let mut loads = loads.iter();
    let mut segments = Vec::new();
    for ((header, &kind), members) in listed.iter().zip(&kinds).zip(&all) {
        let mut segment = match kind {
            PT_LOAD => loads.next().map(|load| loaded(layout, load)),
            PT_PHDR => Some(of_headers(layout)),
            _ => spanning(kind, members.outputs.iter().map(|&id| &layout.outputs[id])),
        }
        .unwrap_or(Segment {
            kind,
            flags: if kind == PT_GNU_STACK { PF_R | PF_W } else { PF_R },
            ..Segment::default()
        });
        let evaluator = Evaluator { linked: inputs.with(layout), dot: 0, following: &[], at: header.at };
        segment.flags =
            header.flags.as_ref().map_or(Ok(segment.flags.into()), |flags| evaluator.value(flags))? as u32;
        segment.load_address = header
            .load_address
            .as_ref()
            .map_or(Ok(segment.load_address), |address| evaluator.value(address))?;
        segments.push(segment);
    }
    Ok(segments)
}

fn kind_of(header: &ast::ProgramHeader) -> Result<u32> {
    let name = match header.kind {
        Constant::Number(kind) => return Ok(kind as u32),
        Constant::Named(name) => name,
    };
    Ok(match name.as_bytes() {
        b"PT_NULL" => PT_NULL,
        b"PT_LOAD" => PT_LOAD,
        b"PT_DYNAMIC" => PT_DYNAMIC,
        b"PT_INTERP" => PT_INTERP,
        b"PT_NOTE" => PT_NOTE,
        b"PT_SHLIB" => PT_SHLIB,
        b"PT_PHDR" => PT_PHDR,
        b"PT_TLS" => PT_TLS,
        b"PT_GNU_EH_FRAME" => PT_GNU_EH_FRAME,
        b"PT_GNU_SFRAME" => PT_GNU_SFRAME,
        b"PT_GNU_STACK" => PT_GNU_STACK,
        b"PT_GNU_RELRO" => PT_GNU_RELRO,
        b"PT_GNU_PROPERTY" => PT_GNU_PROPERTY,
        _ => return Err(header.at.error(format_args!("unknown segment type {name}"))),
    })
}
