//! Reads what an object tells the unwinder.
//!
//! Most frames are of a few shapes, so `__compact_unwind` describes a function's in 32 bits. A function that fits none
//! has an FDE in `__eh_frame`, as under ELF. Many have both, and then the compact one is kept.

use object::LittleEndian as LE;

use super::frames;
use crate::base::diag::Result;
use crate::macho::arch::UNWIND_MODE;
use crate::macho::model::relocation::Fields;
use crate::macho::model::symbol::{Location, Target};
use crate::macho::options::Config;
use crate::macho::program::{Atom, AtomFlags, Body, File, Function};
use crate::passes::graph::SectionId;

/// An entry has the function's start, its length and encoding, the personality and the exception table.
const ENTRY_SIZE: usize = 32;
const START_FIELD: usize = 0;
const LENGTH_FIELD: usize = 8;
const ENCODING_FIELD: usize = 12;
const PERSONALITY_FIELD: usize = 16;
const LSDA_FIELD: usize = 24;

/// `atoms` are the file's own, from the id `first_id` on.
pub fn read(config: &Config, file: &mut File, atoms: &mut [Atom], first_id: u32) -> Result<()> {
    let damaged = |file: &File, section, cause| file.object.damaged(format_args!("{section}: {cause}"));
    let mut functions =
        read_compact(file, atoms, first_id).map_err(|cause| damaged(file, "__compact_unwind", cause))?;
    let described =
        frames::read(file, atoms, first_id).map_err(|cause| damaged(file, "__eh_frame", cause))?;
    functions.extend(described);
    let dwarf = config.cpu.info().dwarf_encoding;
    functions.retain(|function| function.fde.is_some() || function.encoding & UNWIND_MODE != dwarf);
    let prefers_dwarf = config.layout.prefers_dwarf || config.layout.no_unwind_info;
    let rank = |function: &Function| match function.fde {
        Some(_) => 1,
        None if prefers_dwarf || function.encoding == 0 => 2,
        None => 0,
    };
    functions.sort_by_key(|function| (function.start, rank(function)));
    functions.dedup_by_key(|function| function.start);
    for (index, function) in functions.iter().enumerate().rev() {
        let atom = &mut atoms[(function.start.atom.0 - first_id) as usize];
        atom.flags |= AtomFlags::HAS_UNWIND_INFO;
        atom.first_function = index as u32;
    }
    file.functions = functions;
    Ok(())
}

fn read_compact(file: &File, atoms: &[Atom], first_id: u32) -> Result<Vec<Function>, &'static str> {
    const NOWHERE: Location = Location { atom: SectionId(u32::MAX), offset: 0 };
    let Some(section) = file.sections.iter().find(|section| section.name.is("__LD", "__compact_unwind"))
    else {
        return Ok(Vec::new());
    };
    let Body::Stored { data, records } = section.body else { return Ok(Vec::new()) };
    let (entries, []) = data.as_chunks::<ENTRY_SIZE>() else { return Err("it ends within an entry") };
    let word = |entry: &[u8], field: usize| {
        u32::from_le_bytes(entry[field..][..4].try_into().expect("these are 4 bytes"))
    };
    let mut functions = Vec::from_iter(entries.iter().map(|entry| Function {
        start: NOWHERE,
        length: word(entry, LENGTH_FIELD),
        encoding: word(entry, ENCODING_FIELD),
        fde: None,
        personality: None,
        lsda: None,
    }));
    for fields in records.iter().map(Fields::from) {
        let offset = fields.offset as usize;
        let function = functions.get_mut(offset / ENTRY_SIZE).ok_or("a relocation lies outside it")?;
        let field = data[offset..].first_chunk().ok_or("a relocation lies outside it")?;
        let place = || {
            own_place(file, atoms, first_id, fields, u64::from_le_bytes(*field))
                .ok_or("it refers to nothing of its object")
        };
        match offset % ENTRY_SIZE {
            START_FIELD => function.start = place()?,
            PERSONALITY_FIELD if fields.is_external => {
                function.personality =
                    Some(*file.targets.get(fields.referent as usize).ok_or("it names no symbol")?);
            }
            PERSONALITY_FIELD => function.personality = Some(Target::Place(place()?)),
            LSDA_FIELD => function.lsda = Some(place()?),
            _ => return Err("a relocation lies in no pointer"),
        }
    }
    functions.retain(|function| function.start != NOWHERE);
    Ok(functions)
}

/// Unwind info describes the object's own copy of a function, even where another has won the name.
fn own_place(file: &File, atoms: &[Atom], first_id: u32, fields: Fields, content: u64) -> Option<Location> {
    if !fields.is_external {
        return frames::location(file, atoms, first_id, fields.referent, content);
    }
    let symbol = file.object.symbols.get(fields.referent as usize)?;
    frames::location(
        file,
        atoms,
        first_id,
        symbol.n_sect.into(),
        symbol.n_value.get(LE).wrapping_add(content),
    )
}
