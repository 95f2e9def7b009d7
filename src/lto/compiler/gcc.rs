//! Runs `lto-wrapper`, which merges the options that the objects were compiled with, and has GCC compile them.

use super::scratch::{self, Module, Scratch};
use crate::base::diag::Result;
use crate::base::par::Map;
use crate::base::sys::paths::{self, as_path, of_path};
use crate::base::text::{BStr, BString, join, shell_word};
use crate::cli::OutputKind;
use crate::lto::gcc_object::{self, Entry};
use crate::lto::optimizer::{Setup, SymbolKind, SymbolResolution};

/// A name for the scratch folder that is the same in every link. GCC takes `PWD` for its working directory.
const FIXED_FOLDER: &str = paths::ANY_WORKING_DIRECTORY;
/// The way from [`FIXED_FOLDER`] to the root.
const WAY_UP: &str = "../../..";

pub fn compile(
    scratch: &Scratch,
    setup: &Setup,
    flags: &[&BStr],
    modules: &[Module],
) -> Result<Vec<BString>> {
    let mut linked = Vec::new();
    for module in modules {
        if let Some(resolutions) = &module.resolutions {
            linked.push((module, resolutions));
        }
    }
    if linked.is_empty() {
        return Ok(Vec::new());
    }
    // No other name ends with one of these, so they can be replaced in messages.
    let files = Vec::from_iter((0..linked.len()).map(|index| BString::from(format!("module-{index}.o"))));
    let mut resolution_file = BString::from(format!("{}\n", linked.len()));
    for (file, (module, resolutions)) in files.iter().zip(&linked) {
        scratch.write(file, module.bytes)?;
        let entries = gcc_object::entries(module.bytes).expect("it was read when it was claimed");
        resolution_file.extend(format!("{file} {}\n", entries.len()).bytes());
        resolution_file.extend(resolution_lines(&entries, resolutions));
    }
    scratch.write(b"resolutions", &resolution_file)?;
    let output = format!("-flinker-output={}", linker_output(setup.output_kind));
    let arguments = [&["-fresolution=resolutions".into(), output.into()], &files[..]].concat();
    scratch.write(b"arguments", &scratch::response_file(&arguments))?;

    let mut options = Vec::from_iter(flags.iter().map(|flag| shell_word(flag)));
    options.extend(prefix_maps(scratch, flags).iter().map(|map| shell_word(map)));
    let options = bstr::join(" ", options);
    let variables = [
        ("COLLECT_GCC", as_path(&scratch.compiler).as_os_str()),
        ("COLLECT_GCC_OPTIONS", as_path(&options).as_os_str()),
        ("PWD", FIXED_FOLDER.as_ref()),
    ];
    let names =
        Vec::from_iter(files.iter().zip(&linked).map(|(file, (module, _))| (file.as_ref(), &*module.name)));
    let objects = scratch.run("lto-wrapper", &["@arguments".into()], &variables, &names)?;
    Ok(objects.lines().map(|object| of_path(&scratch.path(object.as_bytes())).into()).collect())
}

/// An object has the folder in which it was compiled. GCC names each source in debug info by the way from its own
/// folder to that one. These maps make the names absolute again, and then apply the user's. The last that fits wins.
fn prefix_maps(scratch: &Scratch, flags: &[&BStr]) -> Vec<BString> {
    let mut maps = vec![join!(WAY_UP, "/=/")];
    for flag in flags {
        let map = flag.strip_prefix(b"-ffile-prefix-map=").or(flag.strip_prefix(b"-fdebug-prefix-map="));
        if let Some(map) = map
            && paths::is_absolute(map)
        {
            maps.push(join!(WAY_UP, map));
        }
    }
    maps.push(join!(FIXED_FOLDER, "=."));
    // On a machine where that name leads nowhere, GCC finds out the true name.
    maps.push(join!(of_path(scratch.folder()), "=."));
    maps.iter().map(|map| join!("-fdebug-prefix-map=", map)).collect()
}

fn linker_output(kind: OutputKind) -> &'static str {
    match kind {
        OutputKind::Relocatable => "nolto-rel",
        OutputKind::NoPie | OutputKind::Static => "exec",
        OutputKind::Shared => "dyn",
        OutputKind::Pie | OutputKind::StaticPie => "pie",
    }
}

fn resolution_lines(entries: &[Entry], resolutions: &[SymbolResolution]) -> Vec<u8> {
    // After `ld -r`, an object can define a name in several tables. Only one of them may prevail.
    let mut winners = Map::default();
    for (index, entry) in entries.iter().enumerate() {
        if entry.symbol.kind == SymbolKind::Defined {
            winners.entry(&entry.symbol.name).or_insert(index);
        }
    }
    // A weak or common definition wins only if there is no strong one.
    for (index, entry) in entries.iter().enumerate() {
        if !entry.symbol.kind.is_reference() {
            winners.entry(&entry.symbol.name).or_insert(index);
        }
    }
    let mut lines = Vec::new();
    for (index, (entry, &resolution)) in entries.iter().zip(resolutions).enumerate() {
        let loses = resolution.prevails() && winners[&entry.symbol.name] != index;
        let word = word_for(if loses { SymbolResolution::LosesToIntermediateCode } else { resolution });
        let line =
            join!(entry.slot.to_string(), " ", entry.table_id, " ", word, " ", entry.symbol.name, "\n");
        lines.extend_from_slice(&line);
    }
    lines
}

fn word_for(resolution: SymbolResolution) -> &'static str {
    match resolution {
        SymbolResolution::Undefined => "UNDEF",
        SymbolResolution::Prevails => "PREVAILING_DEF",
        SymbolResolution::PrevailsUnseen => "PREVAILING_DEF_IRONLY",
        SymbolResolution::PrevailsExported => "PREVAILING_DEF_IRONLY_EXP",
        SymbolResolution::LosesToMachineCode => "PREEMPTED_REG",
        SymbolResolution::LosesToIntermediateCode => "PREEMPTED_IR",
        SymbolResolution::BoundToIntermediateCode => "RESOLVED_IR",
        SymbolResolution::BoundToMachineCode => "RESOLVED_EXEC",
        SymbolResolution::BoundToLibrary => "RESOLVED_DYN",
    }
}
