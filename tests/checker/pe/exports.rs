//! The export table has what was asked for, and the import library leads to it.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use object::pe;

use super::def_file::AskedExport;
use super::image::{Export, Lookup};
use super::library::Library;
use super::link::Link;
use super::placement::{Placement, Verdict};
use super::relink::{Relink, output};
use crate::bytes::{Name, read};

fn asked(link: &Link) -> Vec<AskedExport> {
    let mut seen = HashSet::default();
    link.inputs.exports.iter().copied().filter(|export| seen.insert(export.name)).collect()
}

fn by_name(exports: &[Export]) -> HashMap<Name, &Export> {
    exports.iter().flat_map(|export| export.names.iter().map(move |&name| (name, export))).collect()
}

/// An object from `dlltool -e` has the whole table, which is followed as any other section is.
fn has_own_table(link: &Link) -> bool {
    link.inputs.objects.iter().any(|object| object.section_named(".edata").is_some())
}

pub fn follow(placement: &mut Placement) {
    let link = placement.link;
    if has_own_table(link) {
        let (address, _) = link.image.directory_range(pe::IMAGE_DIRECTORY_ENTRY_EXPORT);
        let row = link.map.row_at(address).map(|row| &link.map.rows[row]);
        return require!(
            row.is_some_and(|row| row.section == ".edata"),
            "the export directory is not the inputs' .edata"
        );
    }
    let exports = link.image.exports();
    let by_name = by_name(&exports);
    let mut explained = HashSet::default();
    for asked in asked(link) {
        let found = if asked.has_no_name {
            exports.iter().find(|export| Some(export.ordinal) == asked.ordinal)
        } else {
            by_name.get(asked.exported_as).copied()
        };
        explained.extend(found.map(|export| export.ordinal));
        if let Err(cause) =
            found.ok_or("it is missing".into()).and_then(|export| compare(placement, &asked, export))
        {
            complain!("the export {} is wrong: {cause}", asked.name);
        }
    }
    let is_automatic = link.arguments.has("export-all-symbols export-dynamic E version-script")
        || (link.is_mingw && link.arguments.is_dll() && link.inputs.exports.is_empty());
    // Bitcode has directives too.
    for export in exports.iter().filter(|export| !explained.contains(&export.ordinal)) {
        let name = export.names.first().copied().unwrap_or_default();
        require!(is_automatic || link.has_lto(), "nothing asks for the export {name} @{}", export.ordinal);
        if let Err(cause) = compare(placement, &AskedExport::of_flag(name), export) {
            complain!("the export {name} is wrong: {cause}");
        }
    }
}

fn compare(placement: &mut Placement, asked: &AskedExport, export: &Export) -> Verdict {
    let link = placement.link;
    if asked.ordinal.is_some_and(|ordinal| ordinal != export.ordinal) {
        return Err(format!("it has the ordinal {}", export.ordinal));
    }
    if asked.has_no_name && !export.names.is_empty() {
        return Err("it has a name".into());
    }
    if export.forwarder != asked.is_forwarder().then_some(asked.target) {
        return Err(format!("it is forwarded to {}", export.forwarder.unwrap_or("nothing")));
    }
    if export.forwarder.is_some() {
        return Ok(());
    }
    match link.resolve_undecorated(asked.target) {
        // An RVA has only 32 bits.
        super::resolution::Target::Absolute(value)
            if value.wrapping_sub(link.image.base) as u32 == export.address =>
        {
            Ok(())
        }
        target => placement.leads_to(&target, link.image.base + u64::from(export.address)),
    }
}

pub fn check_import_library(link: &Link, relink: &Relink) {
    let arguments = link.arguments;
    let exports = link.image.exports();
    if exports.is_empty() {
        // A build may have a static library of that name.
        let is_asked = arguments.has("implib out-implib") && !arguments.is_dll() && !arguments.has("def");
        return require!(
            !is_asked || !relink.has_import_library,
            "a program without exports gets an import library"
        );
    }
    let default = (!link.is_mingw).then(|| output(arguments).with_extension("lib"));
    let path = arguments.value("implib out-implib").map(PathBuf::from).or(default);
    let Some(path) =
        path.filter(|path| !arguments.has("noimplib") && !path.starts_with("/dev") && path != Path::new("-"))
    else {
        return;
    };
    if has_own_table(link) {
        return;
    }
    let Some(library) = read(&path).and_then(|bytes| Library::open(bytes, "")) else {
        return complain!("the import library {} is missing", path.display());
    };
    let own_name = output(arguments).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let dll = link.image.export_name().unwrap_or_default();
    require!(
        dll == own_name || link.inputs.image_name.as_deref() == Some(dll),
        "the image calls itself {dll}"
    );

    let by_name = by_name(&exports);
    let asked: HashMap<Name, AskedExport> =
        asked(link).into_iter().map(|export| (export.name, export)).collect();
    let mut reached = HashSet::default();
    for name in library.names() {
        let wish = asked.get(name).copied();
        let expected = match wish {
            Some(wish) if wish.has_no_name => {
                exports.iter().find(|export| Some(export.ordinal) == wish.ordinal)
            }
            _ => by_name.get(wish.map_or(name, |wish| wish.exported_as)).copied(),
        };
        // A member that is no import is an alias of one.
        let Some(import) = library.import(&format!("__imp_{name}")) else {
            reached.extend(expected.map(|export| export.ordinal));
            continue;
        };
        let found = match import.lookup {
            Lookup::Name(name) => by_name.get(name).copied(),
            Lookup::Ordinal(ordinal) => exports.iter().find(|export| export.ordinal == u32::from(ordinal)),
        };
        let is_right = |found: &&Export| expected.is_none_or(|expected| expected.ordinal == found.ordinal);
        let Some(found) = found.filter(is_right).filter(|_| import.dll == dll) else {
            complain!("the import library has {name} as {} {:?}", import.dll, import.lookup);
            continue;
        };
        reached.insert(found.ordinal);
        let is_code =
            found.forwarder.is_some() || link.image.allows(found.address, pe::IMAGE_SCN_MEM_EXECUTE);
        let has_thunk = import.kind == pe::IMPORT_OBJECT_CODE;
        let is_data = wish.map_or(!is_code, |wish| wish.is_data);
        require!(
            !(is_data && has_thunk) || wish.is_none() && link.has_lto(),
            "the import library has a thunk for the variable {name}"
        );
        require!(is_data || has_thunk || !is_code, "the import library has no thunk for the function {name}");
        require!(
            !wish.is_some_and(|wish| wish.is_private),
            "the import library has the private export {name}"
        );
    }
    for export in exports.iter().filter(|export| !reached.contains(&export.ordinal)) {
        let is_it = |wish: &&AskedExport| {
            export.names.contains(&wish.exported_as) || wish.ordinal == Some(export.ordinal)
        };
        let is_private = asked.values().filter(is_it).any(|wish| wish.is_private);
        require!(is_private, "the import library lacks {:?} @{}", export.names, export.ordinal);
    }
}
