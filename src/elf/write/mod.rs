//! Makes the output's bytes. Any part can be made from the finished layout alone.

mod frames;
mod members;
mod relocate;
mod rework;
mod thunks;
mod unallocated;

use std::ops::Range;

use tracing::debug;

use super::diagnostics::{self, WriteError};
use super::headers;
use super::linked::{Linked, Run, RunContents};
use super::model::synthetic_section::SyntheticSection;
use super::relocatable::{Appendix, AppendixPart};
use super::synthetic::{Notes, SyntheticSections};
use crate::base::diag::Result;
use crate::base::sys::{Mappings, Mode};
use crate::output::{self, CHUNK_SIZE, Destination, Outputs, Part};
use crate::passes::graph::SectionId;

/// Several jobs can share a large section, but only if its relocations are sorted.
#[derive(Clone, Copy, PartialEq)]
enum LargeSections {
    Sliced,
    Whole,
}

/// What a part of the file is made from.
enum Source<'a> {
    FileHeaders,
    SectionHeaders,
    Run(&'a Run<'a>),
    /// Some bytes of a large section.
    Slice(SectionId, Range<u64>),
    /// Some of a synthetic section's entries.
    Shard(SyntheticSection, Range<usize>),
    Appended(&'a Appendix<'a>, &'a AppendixPart<'a>),
}

pub fn write(
    linked: Linked,
    synthetic_sections: &SyntheticSections,
    destination: Destination,
) -> Result<Outputs> {
    let Linked { program, layout, .. } = linked;
    let mode = if program.config.duties().makes_image { Mode::Executable } else { Mode::Data };
    let options = rework::options(linked);
    // An image that is to be reworked is only a draft, so it stays in memory.
    let first_destination = if options.is_some() { Destination::Memory } else { destination };
    let file = first_destination.create(linked.output_path(), mode)?;

    let build_id_holder = layout
        .output_holding(&program.placement, SyntheticSection::BuildId)
        .filter(|output| !output.runs.is_empty() && output.is_in_file());
    let style = if build_id_holder.is_some() { program.config.output.build_id.as_ref() } else { None };
    let mut appendix = None;
    if program.config.duties().keeps_relocations {
        appendix = Some(Appendix::plan(linked, synthetic_sections)?);
    }
    let size = appendix.as_ref().map_or(layout.file_size, |appendix| appendix.file_size);
    let mappings = program.arena.mappings();
    let attempt = |large_sections| {
        let parts = parts(linked, synthetic_sections, appendix.as_ref(), large_sections);
        output::write(&file, size, parts, style, |part, out, errors| {
            make(linked, synthetic_sections, &mappings, part, out, errors)
        })
    };
    let mut written = attempt(LargeSections::Sliced)?;
    // Compilers sort relocations, so it is cheaper to assume that than to read them all once more.
    if written.problems.iter().any(|error| matches!(error, WriteError::Unsorted)) {
        written = attempt(LargeSections::Whole)?;
    }
    diagnostics::check_writing(linked, &written.problems)?;
    if let Some(style) = style
        && let Some(options) = &options
    {
        written.build_id = output::extend_build_id(style, written.build_id, options.changes().as_bytes());
    }
    if let Some(output) = build_id_holder {
        let note_offset = output.header.offset
            + (linked.synthetic_address(SyntheticSection::BuildId).start() - output.header.address);
        file.write_at(note_offset + Notes::BUILD_ID_OFFSET, &written.build_id)?;
    }
    debug!(target: "stats", bytes = size);
    match options {
        Some(options) => rework::rework(linked, &file, &options, destination, mode),
        None => Ok(Outputs { main: file, debug_file: None }),
    }
}

fn parts<'a>(
    linked: Linked<'a>,
    synthetic_sections: &SyntheticSections,
    appendix: Option<&'a Appendix<'a>>,
    large_sections: LargeSections,
) -> Vec<Part<Source<'a>>> {
    let Linked { program, layout, .. } = linked;
    let may_slice = large_sections == LargeSections::Sliced;
    let mut parts = Vec::new();
    if !program.is_flat_binary() {
        parts.push(Part { offset: 0, size: layout.headers_size(), source: Source::FileHeaders });
    }
    for (_, output) in layout.written().filter(|(_, output)| output.is_in_file()) {
        for run in &output.runs {
            let mut offset = output.header.offset + (run.address - output.header.address);
            let mut add = |size, source| {
                parts.push(Part { offset, size, source });
                offset += size;
            };
            // Each slice of a gap starts the pattern afresh.
            let step = match run.filling {
                RunContents::Gap => CHUNK_SIZE.next_multiple_of(run.fill.len() as u64),
                _ => CHUNK_SIZE,
            };
            let slices = (0..run.size).step_by(step as usize).map(|start| start..run.size.min(start + step));
            match run.filling {
                RunContents::SyntheticSection(synthetic) => {
                    for shard in synthetic_sections.shards(synthetic, run.size) {
                        add(shard.size, Source::Shard(synthetic, shard.entries));
                    }
                }
                RunContents::Gap => {
                    for slice in slices {
                        add(slice.end - slice.start, Source::Run(run));
                    }
                }
                // Only a single section makes a run this long.
                RunContents::Members(description, ref members) if may_slice && run.size > CHUNK_SIZE => {
                    let id = layout.members[description].list[members.start].id;
                    if members::can_slice(program.config, &program.sections[id]) {
                        for slice in slices {
                            add(slice.end - slice.start, Source::Slice(id, slice));
                        }
                    } else {
                        add(run.size, Source::Run(run))
                    }
                }
                _ => add(run.size, Source::Run(run)),
            }
        }
    }
    if let Some(offset) = layout.section_table_offset {
        parts.push(Part { offset, size: layout.file_size - offset, source: Source::SectionHeaders });
    }
    if let Some(appendix) = appendix {
        // The appendix has its own headers.
        parts.retain(|part| !matches!(part.source, Source::FileHeaders | Source::SectionHeaders));
        parts.extend(appendix.parts.iter().map(|&Part { offset, size, ref source }| Part {
            offset,
            size,
            source: Source::Appended(appendix, source),
        }));
    }
    parts
}

fn make(
    linked: Linked,
    synthetic_sections: &SyntheticSections,
    mappings: &Mappings,
    part: &Part<Source>,
    out: &mut Vec<u8>,
    errors: &mut Vec<WriteError>,
) {
    match &part.source {
        Source::FileHeaders => {
            headers::file_headers(linked, headers::section_table(linked, synthetic_sections).as_ref(), out)
        }
        Source::SectionHeaders => {
            if let Some(section_table) = headers::section_table(linked, synthetic_sections) {
                out.extend(section_table.into_bytes());
            }
        }
        Source::Appended(appendix, item) => appendix.write(item, out),
        Source::Slice(id, range) => members::write_slice(linked, mappings, *id, range.clone(), out, errors),
        Source::Shard(synthetic, entries) => {
            if let Err(cause) = synthetic_sections.write(linked, *synthetic, entries.clone(), out) {
                errors.push(WriteError::Synthetic(synthetic.name(linked.program.class), cause));
            }
        }
        Source::Run(run) => match &run.filling {
            RunContents::Data(value) => out.extend_from_slice(&value.to_le_bytes()[..run.size as usize]),
            RunContents::Members(description, range) => {
                let members = &linked.layout.members[*description].list[range.clone()];
                members::write(linked, mappings, run, members, out, errors);
            }
            RunContents::ThunkSection(index) => {
                let thunk_section = &linked.layout.thunk_sections.list[*index];
                if let Err(cause) = thunks::write(linked, thunk_section, out) {
                    errors.push(WriteError::Synthetic("a range thunk", cause));
                }
            }
            RunContents::Gap | RunContents::SyntheticSection(_) => fill(out, part.size as usize, run.fill),
        },
    }
}

#[inline]
fn fill(out: &mut Vec<u8>, size: usize, pattern: &[u8]) {
    if size == 0 {
        return;
    }
    if pattern.iter().all(|&byte| byte == pattern[0]) {
        out.resize(out.len() + size, pattern[0]);
    } else {
        out.extend(pattern.iter().cycle().take(size));
    }
}
