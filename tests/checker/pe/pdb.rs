//! Reads all of a PDB with the `pdb` crate, and holds it against its image and against lld's PDB.

use std::collections::BTreeSet;
use std::io::Cursor;

use object::Object;
use pdb::{FallibleIterator, PDB, SymbolData};

/// What does not depend on addresses.
#[derive(Default)]
struct Summary {
    types: BTreeSet<String>,
    /// Each with its size and its lines.
    functions: BTreeSet<String>,
}

/// `peer` is lld's, if the two linkers keep the same functions.
pub fn check(image: &[u8], bytes: &[u8], peer: Option<&[u8]>) {
    let image = object::File::parse(image).unwrap();
    let identity = PDB::open(Cursor::new(bytes)).and_then(|mut pdb| pdb.pdb_information());
    let expected = image.pdb_info().unwrap().map(|record| (record.guid(), record.age()));
    if identity.ok().map(|it| (it.guid.to_bytes_le(), it.age)) != expected {
        complain!("the PDB's GUID or age is not the image's");
    }
    let ours = match read(bytes) {
        Ok(summary) => summary,
        Err(error) => return complain!("the PDB cannot be read: {error}"),
    };
    let Some(theirs) = peer.and_then(|peer| read(peer).ok()) else { return };
    let types = ours.types.symmetric_difference(&theirs.types);
    for item in types.chain(ours.functions.symmetric_difference(&theirs.functions)).take(5) {
        complain!("of the PDBs of held and lld, only one has {item}");
    }
}

/// The crate lacks some kinds of record that compilers write.
fn known<T>(parsed: pdb::Result<T>) -> pdb::Result<Option<T>> {
    match parsed {
        Err(pdb::Error::UnimplementedTypeKind(_) | pdb::Error::UnimplementedSymbolKind(_)) => Ok(None),
        other => other.map(Some),
    }
}

fn read(bytes: &[u8]) -> pdb::Result<Summary> {
    let mut pdb = PDB::open(Cursor::new(bytes))?;
    let mut summary = Summary::default();
    pdb.type_information()?.iter().for_each(|record| {
        if let Some(pdb::TypeData::Class(class)) = known(record.parse())? {
            summary.types.insert(format!("the class {} of {} bytes", class.name, class.size));
        }
        Ok(())
    })?;
    pdb.id_information()?.iter().for_each(|record| known(record.parse()).map(drop))?;
    pdb.global_symbols()?.iter().for_each(|record| known(record.parse()).map(drop))?;
    let addresses = pdb.address_map()?;
    let names = pdb.string_table()?;
    let dbi = pdb.debug_information()?;
    dbi.section_contributions()?.count()?;
    dbi.modules()?.for_each(|module| {
        let Some(module) = pdb.module_info(&module)? else { return Ok(()) };
        let lines = module.line_program()?;
        lines.files().for_each(|file| file.name.to_raw_string(&names).map(drop))?;
        module.inlinees()?.count()?;
        module.symbols()?.for_each(|record| {
            let Some(SymbolData::Procedure(function)) = known(record.parse())? else { return Ok(()) };
            // lld keeps the records of functions that are not linked, with no address.
            if function.offset.to_rva(&addresses).is_some() {
                let numbers: BTreeSet<u32> =
                    lines.lines_for_symbol(function.offset).map(|line| Ok(line.line_start)).collect()?;
                summary.functions.insert(format!(
                    "{} of {} bytes, with the lines {numbers:?}",
                    function.name, function.len
                ));
            }
            Ok(())
        })
    })?;
    Ok(summary)
}
