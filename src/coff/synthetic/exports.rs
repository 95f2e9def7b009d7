//! The export table, in which the loader finds what another image imports.
//!
//! Each export has a number, its *ordinal*, which indexes a table of RVAs. Most also have a name. The names are
//! sorted for a binary search, and a parallel table has their ordinals. A *forwarder* has no code here: its RVA
//! leads to the text `DLL.NAME`, and the loader goes on in that DLL.

use object::pe;

use crate::base::diag::{Error, Result};
use crate::coff::program::{Additions, Program, ResolvedExport};
use crate::coff::section::READ_ONLY;
use crate::coff::symbol::Definition;

pub fn add(program: &Program, additions: &mut Additions) -> Result<()> {
    let ordinals = || program.exports.iter().map(|export| export.ordinal);
    let (Some(base), Some(last)) = (ordinals().min(), ordinals().max()) else { return Ok(()) };
    let mut table = additions.begin_section(".edata", READ_ONLY, 4);
    let mut by_ordinal: Vec<Option<&ResolvedExport>> = vec![None; usize::from(last - base) + 1];
    for export in &program.exports {
        if export.symbol.is_some_and(|id| matches!(program.definitions[id], Definition::AutoImport(_))) {
            return Err(Error::Unlinkable(format!(
                "cannot export {}, which is another DLL's variable; forward it",
                export.export.name
            )));
        }
        by_ordinal[usize::from(export.ordinal - base)] = Some(export);
    }
    let named = Vec::from_iter(program.exports.iter().filter(|export| !export.export.has_no_name));
    let addresses = size_of::<pe::ImageExportDirectory>() as u32;
    let name_pointers = addresses + 4 * by_ordinal.len() as u32;
    let name_ordinals = name_pointers + 4 * named.len() as u32;
    let strings_start = name_ordinals + 2 * named.len() as u32;
    let mut strings = Vec::new();
    let mut add_string = |text: &[u8]| {
        let offset = strings_start + strings.len() as u32;
        strings.extend([text, b"\0"].concat());
        offset
    };

    // No flags, time stamp or version.
    table.put(&[0; 12]);
    table.put_rva(table.at(add_string(program.image_name())));
    table.put_u32(base.into());
    table.put_u32(by_ordinal.len() as u32);
    table.put_u32(named.len() as u32);
    for offset in [addresses, name_pointers, name_ordinals] {
        table.put_rva(table.at(offset));
    }
    for export in by_ordinal {
        match export {
            Some(ResolvedExport { symbol: Some(symbol), .. }) => table.put_rva(*symbol),
            // The loader knows a forwarder by an address that lies within the table.
            Some(forwarder) => table.put_rva(table.at(add_string(forwarder.export.target))),
            None => table.put_u32(0),
        }
    }
    for export in &named {
        table.put_rva(table.at(add_string(export.table_name())));
    }
    for export in &named {
        table.put_u16(export.ordinal - base);
    }
    table.put(&strings);
    additions.finish_section(table);
    Ok(())
}
