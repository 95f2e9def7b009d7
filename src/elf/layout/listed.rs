//! The program headers that a script's `PHDRS` lists.

use object::elf::*;

use super::evaluate::Evaluator;
use super::extents::{loaded, of_headers, spanning};
use super::loads::{self, Load};
use super::{LayoutInputs, offsets};
use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::linked::{Layout, Segment};
use crate::elf::program::Program;
use crate::script::ast::{self, Constant};

pub(super) fn segments<'a>(
    inputs: LayoutInputs<'_, 'a>,
    layout: &mut Layout<'a>,
    listed: &[ast::ProgramHeader<'a>],
) -> Result<Vec<Segment>> {
    let program = inputs.program;
    let kinds: Vec<u32> = listed.iter().map(kind_of).collect::<Result<_>>()?;
    let mut contents = assign_sections(program, layout, listed, &kinds)?;
    layout.header_address = None;
    let with_headers =
        listed.iter().zip(&kinds).find(|&(header, &kind)| kind == PT_LOAD && has_headers(header));
    if let Some((header, _)) = with_headers {
        layout.header_address = loads::header_address(program, layout, true);
        if layout.header_address.is_none() {
            return Err(header.at.error("there is no room for the headers below the first section"));
        }
    }
    let mut loads = Vec::new();
    for (content, &kind) in contents.iter_mut().zip(&kinds) {
        if kind == PT_LOAD {
            loads.push(std::mem::take(content));
        }
    }
    layout.segment_room = listed.len();
    offsets::assign(program, layout, &mut loads)?;

    let mut loads = loads.iter();
    let mut segments = Vec::new();
    for ((header, &kind), content) in listed.iter().zip(&kinds).zip(&contents) {
        let extent = match kind {
            PT_LOAD => loads.next().map(|load| loaded(layout, load)),
            PT_PHDR => Some(of_headers(layout)),
            _ => spanning(kind, content.outputs.iter().map(|&id| &layout.outputs[id])),
        };
        let mut segment = extent.unwrap_or_else(|| empty_segment(kind));
        let evaluator = Evaluator { linked: inputs.with(layout), dot: 0, following: &[], at: header.at };
        if let Some(flags) = &header.flags {
            segment.flags = evaluator.value(flags)? as u32;
        }
        if let Some(address) = &header.load_address {
            segment.load_address = evaluator.value(address)?;
        }
        segments.push(segment);
    }
    Ok(segments)
}

fn has_headers(header: &ast::ProgramHeader) -> bool {
    header.has_file_header || header.has_program_headers
}

fn empty_segment(kind: u32) -> Segment {
    let flags = if kind == PT_GNU_STACK { PF_R | PF_W } else { PF_R };
    Segment { kind, flags, ..Segment::default() }
}

/// What each listed segment holds. `kinds` has their types.
fn assign_sections(
    program: &Program,
    layout: &Layout,
    listed: &[ast::ProgramHeader],
    kinds: &[u32],
) -> Result<Vec<Load>> {
    let mut contents: Vec<Load> =
        listed.iter().map(|header| Load { has_headers: has_headers(header), ..Load::default() }).collect();
    // A section that names no segment goes with the one before it, and at first into the first load.
    let mut current: Vec<usize> = kinds.iter().position(|&kind| kind == PT_LOAD).into_iter().collect();
    for (id, output) in layout.written().filter(|(_, output)| output.is_allocated()) {
        match program.placement.outputs[id].script {
            Some(script) if !script.program_headers.is_empty() => current = named_by(script, listed)?,
            Some(_) => {}
            None => {
                let takes_orphan = |kind: u32| kind == PT_LOAD || (kind == PT_TLS && output.has(SHF_TLS));
                current.retain(|&index| takes_orphan(kinds[index]));
            }
        }
        for &index in &current {
            if output.takes_memory() || (kinds[index] == PT_TLS && output.is_tbss()) {
                contents[index].outputs.push(id);
                contents[index].permissions |= output.permissions(program.config);
            }
        }
    }
    Ok(contents)
}

/// The indices of the segments that a section names.
fn named_by(script: &ast::OutputSection, listed: &[ast::ProgramHeader]) -> Result<Vec<usize>> {
    let mut indices = Vec::new();
    for &name in &script.program_headers {
        if name == "NONE" {
            continue;
        }
        match listed.iter().position(|header| header.name == name) {
            Some(index) => indices.push(index),
            None => return Err(script.at.error(format_args!("PHDRS has no segment {name}"))),
        }
    }
    Ok(indices)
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
