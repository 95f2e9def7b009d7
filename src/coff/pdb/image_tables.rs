//! What `/debugtype` adds for the tools that rewrite an image, or unwind a stack without it: a list of the
//! relocations, and copies of `.pdata` and `.xdata`.

use bytes::BufMut;
use object::LittleEndian as LE;

use crate::coff::linked::Linked;
use crate::coff::relocate::relocate;
use crate::coff::section::output_name;

/// These are places in DBI's list of further streams.
const FIXUPS: usize = 2;
const XDATA: usize = 7;
const PDATA: usize = 8;

pub struct ImageTable {
    /// In that list.
    pub position: usize,
    pub bytes: Vec<u8>,
}

pub fn build(linked: &Linked) -> Vec<ImageTable> {
    let options = &linked.program.config.debug;
    let mut tables = Vec::new();
    if options.pdb_has_fixups {
        tables.push(ImageTable { position: FIXUPS, bytes: fixups(linked) });
    }
    if options.pdb_has_unwind_tables {
        tables.push(ImageTable { position: XDATA, bytes: copy(linked, ".xdata") });
        tables.push(ImageTable { position: PDATA, bytes: copy(linked, ".pdata") });
    }
    tables
}

/// An `XFIXUP_DATA` for each relocation: its type, and the RVAs of its field and of its symbol.
fn fixups(Linked { program, layout, .. }: &Linked) -> Vec<u8> {
    let mut out = Vec::new();
    for &id in
        layout.outputs.iter().filter(|output| !output.is_discardable()).flat_map(|output| &output.members)
    {
        let section = &program.sections[id];
        for relocation in section.relocations {
            if let Some(target) =
                program.target_of(section, relocation).location().and_then(|at| layout.address(at))
            {
                out.put_u16_le(relocation.typ.get(LE));
                out.put_u16_le(0);
                out.put_u32_le(layout.addresses[id].wrapping_add(relocation.virtual_address.get(LE)));
                out.put_u32_le(target);
            }
        }
    }
    out
}

/// A `DbgRvaVaBlob`, and then the sections of this name as the image has them.
fn copy(linked: &Linked, name: &str) -> Vec<u8> {
    const VERSION: u32 = 1;
    const HEADER_SIZE: u32 = 32;
    let Linked { program, layout, .. } = linked;
    let mut first_address = None;
    let mut data = Vec::new();
    for &id in layout.outputs.iter().flat_map(|output| &output.members) {
        let section = &program.sections[id];
        if output_name(section.name) != name {
            continue;
        }
        let start = (layout.addresses[id] - *first_address.get_or_insert(layout.addresses[id])) as usize;
        data.resize(start, 0);
        data.extend_from_slice(section.data);
        for relocation in section.relocations {
            // Writing the image reports a relocation that fails.
            _ = relocate(linked, section, layout.addresses[id], relocation, &mut data[start..]);
        }
    }
    let mut out = Vec::new();
    out.put_u32_le(VERSION);
    out.put_u32_le(HEADER_SIZE);
    out.put_u32_le(data.len() as u32);
    out.put_u32_le(first_address.unwrap_or(0));
    out.put_u64_le(program.config.image.base());
    out.resize(HEADER_SIZE as usize, 0);
    out.extend(data);
    out
}
