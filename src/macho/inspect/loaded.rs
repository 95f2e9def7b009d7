//! The sections of a finished file, and what dyld sees of it in terms that stripping does not change.
//!
//! `strip` rewrites the symbol table, moves the other tables of `__LINKEDIT` and signs the file again. `loaded_sha256`
//! is a digest of the rest, so a change here is a change of the manifest's format.

use object::read::macho::{MachHeader, Section, Segment};
use object::{LittleEndian as LE, ReadRef, macho};

use crate::base::sys::Bytes;
use crate::macho::file::{Object, commands};
use crate::macho::model::names::LINK_EDIT;
use crate::provenance::{LoadedImage, OutputSection};

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub const OUTSIDE: &str = "damaged: a part of it lies outside the file";

/// The headers of all sections, in order.
pub fn section_headers(bytes: Bytes<'_>) -> Outcome<Vec<&macho::Section64<LE>>> {
    let mut headers = Vec::new();
    for command in commands(bytes)?.1 {
        if let Some((segment, sections)) = command.segment_64()? {
            headers.extend(segment.sections(LE, sections)?);
        }
    }
    Ok(headers)
}

pub fn section_data<'a>(header: &macho::Section64<LE>, bytes: Bytes<'a>) -> Outcome<Bytes<'a>> {
    Ok(header.data(LE, bytes).map_err(|()| OUTSIDE)?)
}

pub fn output_sections(bytes: Bytes<'_>) -> Outcome<Vec<OutputSection<'_>>> {
    let mut sections = Vec::new();
    for header in section_headers(bytes)? {
        let name = Object::section_name(header).to_string().into_bytes().into();
        sections.push(OutputSection { name, size: header.size(LE), bytes: section_data(header, bytes)? });
    }
    Ok(sections)
}

/// The table at an offset and a size.
pub fn table(bytes: Bytes<'_>, offset: object::U32<LE>, size: object::U32<LE>) -> Outcome<Bytes<'_>> {
    Ok(bytes.read_bytes_at(offset.get(LE).into(), size.get(LE).into()).map_err(|()| OUTSIDE)?)
}

pub fn loaded_image(bytes: Bytes<'_>) -> Outcome<Option<LoadedImage>> {
    let (header, all) = commands(bytes)?;
    if header.filetype(LE) == macho::MH_OBJECT {
        return Ok(None);
    }
    let fields = [header.cputype(LE), header.cpusubtype(LE), header.filetype(LE), header.flags(LE)];
    let mut description = fields.map(u32::to_le_bytes).concat();
    for command in all {
        let parts = match command.cmd() {
            macho::LC_SYMTAB
            | macho::LC_DYSYMTAB
            | macho::LC_CODE_SIGNATURE
            | macho::LC_FUNCTION_STARTS
            | macho::LC_DATA_IN_CODE => continue,
            macho::LC_SEGMENT_64
                if command
                    .segment_64()?
                    .is_some_and(|(segment, _)| segment.name() == LINK_EDIT.as_bytes()) =>
            {
                continue;
            }
            macho::LC_DYLD_CHAINED_FIXUPS | macho::LC_DYLD_EXPORTS_TRIE => {
                let data: &macho::LinkeditDataCommand<LE> = command.data()?;
                vec![table(bytes, data.dataoff, data.datasize)?]
            }
            macho::LC_DYLD_INFO | macho::LC_DYLD_INFO_ONLY => {
                let info: &macho::DyldInfoCommand<LE> = command.data()?;
                vec![
                    table(bytes, info.rebase_off, info.rebase_size)?,
                    table(bytes, info.bind_off, info.bind_size)?,
                    table(bytes, info.weak_bind_off, info.weak_bind_size)?,
                    table(bytes, info.lazy_bind_off, info.lazy_bind_size)?,
                    table(bytes, info.export_off, info.export_size)?,
                ]
            }
            _ => vec![command.raw_data()],
        };
        for part in parts {
            description.extend([command.cmd(), part.len() as u32].map(u32::to_le_bytes).as_flattened());
            description.extend_from_slice(part);
        }
    }
    Ok(Some(LoadedImage { description, sections: (0..section_headers(bytes)?.len()).collect() }))
}
