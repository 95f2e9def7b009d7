//! The values of the flags about debug info, the application manifest and warnings.

use super::syntax::{list, numbers, pair, small, split};
use crate::base::text::{ByteSlice, Text};
use crate::cli::value::{Outcome, choose};
use crate::coff::options::config::{Config, ManifestPlace};

pub fn debug(config: &mut Config, text: Text) -> Outcome {
    let debug = &mut config.debug;
    for word in text.split_str(",") {
        match &word.to_ascii_lowercase()[..] {
            b"" | b"full" | b"ghash" | b"noghash" | b"fastlink" => {
                debug.has_pdb = true;
                debug.keeps_dwarf = true;
            }
            b"dwarf" => {
                debug.keeps_dwarf = true;
                debug.has_symbol_table = true;
            }
            b"nodwarf" => debug.keeps_dwarf = false,
            b"symtab" => debug.has_symbol_table = true,
            b"nosymtab" => debug.has_symbol_table = false,
            b"none" => {
                debug.has_pdb = false;
                debug.keeps_dwarf = false;
                debug.has_symbol_table = false;
            }
            _ => return Err("expected full, dwarf, nodwarf, symtab, nosymtab or none".into()),
        }
        debug.is_debug_build = debug.has_pdb || debug.keeps_dwarf || debug.has_symbol_table;
    }
    Ok(())
}

pub fn debug_types(config: &mut Config, text: Text) -> Outcome {
    for word in list(text) {
        match &word.to_ascii_lowercase()[..] {
            b"cv" => {}
            b"fixup" => config.debug.pdb_has_fixups = true,
            b"pdata" => config.debug.pdb_has_unwind_tables = true,
            _ => return Err("expected cv, fixup or pdata".into()),
        }
    }
    Ok(())
}

/// Nothing, `no`, or the numbers of some warnings.
pub fn fatal_warnings(config: &mut Config, text: Text) -> Outcome {
    match &text.to_ascii_lowercase()[..] {
        b"" | b"yes" => config.common.reports.style.fatal_warnings = true,
        b"no" => config.common.reports.style.fatal_warnings = false,
        _ => config.reports.fatal_warnings.extend(numbers(text)?),
    }
    Ok(())
}

/// `[no|embed[,id=N]]`
pub fn manifest(config: &mut Config, text: Text) -> Outcome {
    let text = text.to_ascii_lowercase();
    let (place, id) = split(text.as_bstr(), ",id=");
    let places =
        [("", ManifestPlace::Beside), ("no", ManifestPlace::Nowhere), ("embed", ManifestPlace::Embedded)];
    config.manifest.resource_id = id.map(|id| small(id)).transpose()?;
    choose(config.manifest.place.insert(ManifestPlace::Nowhere), place, &places)
}

/// `no`, or `level='LEVEL' uiAccess='BOOL'`
pub fn manifest_uac<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    config.manifest.no_uac = text.eq_ignore_ascii_case(b"no");
    if config.manifest.no_uac {
        return Ok(());
    }
    for setting in text.fields_with(char::is_whitespace) {
        let (key, value) = pair(setting.into(), "=")?;
        let value = Some(value.trim_with(|mark| mark == '\'' || mark == '"').into());
        match &key.to_ascii_lowercase()[..] {
            b"level" => config.manifest.uac_level = value,
            b"uiaccess" => config.manifest.ui_access = value,
            _ => return Err("expected no, level= or uiAccess=".into()),
        }
    }
    Ok(())
}

/// `NAME=FILE`
pub fn pdb_stream<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (name, path) = pair(text, "=")?;
    config.debug.pdb.named_streams.insert(name, path);
    Ok(())
}

pub fn ignored_warnings(config: &mut Config, text: Text) -> Outcome {
    // This names a warning of llvm-lib's, which held does not have.
    if text != "emptyoutput" {
        config.reports.ignored_warnings.extend(numbers(text)?);
    }
    Ok(())
}
