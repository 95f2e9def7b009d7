//! The values of flags that have a syntax of their own.

use object::pe;

use super::config::{
    AssignedValue, Config, Export, ManifestPlace, MemorySize, SectionAttributes, Version, library_file,
};
use crate::base::text::{BStr, ByteSlice, Text};
use crate::cli::value::{Icf, Outcome, choose, number};
use crate::script;
use crate::script::ast::{Binary, Expr};

pub fn list<'a>(text: Text<'a>) -> impl Iterator<Item = Text<'a>> {
    text.split_str(",").filter(|item| !item.is_empty()).map(BStr::new)
}

/// As [`list`], but with colons too, since a compiler's `-Wl,` takes the commas.
pub fn gnu_list<'a>(text: Text<'a>) -> impl Iterator<Item = Text<'a>> {
    text.split(|byte| b",:".contains(byte)).filter(|item| !item.is_empty()).map(BStr::new)
}

pub fn numbers(text: Text) -> Outcome<Vec<u64>> {
    list(text).map(|item| number(item)).collect()
}

fn split<'a>(text: Text<'a>, separator: &str) -> (Text<'a>, Option<Text<'a>>) {
    text.split_once_str(separator).map_or((text, None), |(first, rest)| (first.into(), Some(rest.into())))
}

pub fn pair<'a>(text: Text<'a>, separator: &str) -> Outcome<(Text<'a>, Text<'a>)> {
    match split(text, separator) {
        (first, Some(second)) if !first.is_empty() && !second.is_empty() => Ok((first, second)),
        _ => Err(format!("expected two words with `{separator}` between them")),
    }
}

pub fn small<T: TryFrom<u64>>(text: &[u8]) -> Outcome<T> {
    T::try_from(number(text)?).map_err(|_| "the number is too large".into())
}

pub fn alignment(text: &[u8]) -> Outcome<u32> {
    Some(small::<u32>(text)?).filter(|value| value.is_power_of_two()).ok_or("expected a power of two".into())
}

/// `MAJOR[.MINOR]`
pub fn version(text: Text) -> Outcome<Version> {
    let (major, minor) = split(text, ".");
    Ok((small(major)?, minor.map_or(Ok(0), |minor| small(minor))?))
}

/// A leading zero makes it octal.
fn number_as_in_c(text: &[u8]) -> Outcome<u64> {
    match text {
        [b'0', b'0'..=b'9', ..] => {
            u64::from_str_radix(&text.to_str_lossy(), 8).map_err(|_| "expected an octal number".into())
        }
        _ => number(text),
    }
}

/// `RESERVE[,COMMIT]`
pub fn memory_size(size: &mut MemorySize, text: Text) -> Outcome {
    let (reserve, commit) = split(text, ",");
    size.reserve = number_as_in_c(reserve)?;
    size.commit = commit.map_or(Ok(size.commit), |commit| number_as_in_c(commit))?;
    Ok(())
}

/// `ADDRESS[,SIZE]`
pub fn base(config: &mut Config, text: Text) -> Outcome {
    let address = number(split(text, ",").0)?;
    if !address.is_multiple_of(1 << 16) || address >= 1 << 63 {
        return Err("expected a multiple of 64 KiB, below 2^63".into());
    }
    config.image.base = Some(address);
    Ok(())
}

const SUBSYSTEMS: [(&str, u16); 9] = [
    ("console", pe::IMAGE_SUBSYSTEM_WINDOWS_CUI),
    ("windows", pe::IMAGE_SUBSYSTEM_WINDOWS_GUI),
    ("native", pe::IMAGE_SUBSYSTEM_NATIVE),
    ("posix", pe::IMAGE_SUBSYSTEM_POSIX_CUI),
    ("boot_application", pe::IMAGE_SUBSYSTEM_WINDOWS_BOOT_APPLICATION),
    ("efi_application", pe::IMAGE_SUBSYSTEM_EFI_APPLICATION),
    ("efi_boot_service_driver", pe::IMAGE_SUBSYSTEM_EFI_BOOT_SERVICE_DRIVER),
    ("efi_rom", pe::IMAGE_SUBSYSTEM_EFI_ROM),
    ("efi_runtime_driver", pe::IMAGE_SUBSYSTEM_EFI_RUNTIME_DRIVER),
];

/// `NAME[,VERSION]`, where GNU ld has a colon, and takes a number for the name.
pub fn subsystem(config: &mut Config, text: Text) -> Outcome {
    let (name, least_version) = split(text, if text.contains(&b':') { ":" } else { "," });
    match small(name) {
        Ok(value) => config.image.subsystem = Some(value),
        Err(_) if name.eq_ignore_ascii_case(b"default") => {}
        Err(_) => choose(config.image.subsystem.insert(0), &name.to_ascii_lowercase(), &SUBSYSTEMS)?,
    }
    config.image.subsystem_version = least_version.map_or(Ok(config.image.subsystem_version), version)?;
    Ok(())
}

pub fn ordinal(text: &[u8]) -> Outcome<u16> {
    small(text).ok().filter(|&ordinal| ordinal > 0).ok_or("expected an ordinal from 1 to 65535".into())
}

/// `NAME[=TARGET][,@ORDINAL[,NONAME]][,DATA][,PRIVATE][,EXPORTAS,NAME]`
pub fn export<'a>(text: Text<'a>) -> Outcome<Export<'a>> {
    let (names, attributes) = split(text, ",");
    let (name, target) = split(names, "=");
    let mut export = Export { target: target.unwrap_or(name), ..Export::new(name) };
    let mut attributes = list(attributes.unwrap_or_default());
    while let Some(attribute) = attributes.next() {
        match &attribute.to_ascii_lowercase()[..] {
            [b'@', digits @ ..] => export.ordinal = Some(ordinal(digits)?),
            b"noname" if export.ordinal.is_some() => export.has_no_name = true,
            b"data" => export.is_data = true,
            b"constant" => export.is_constant = true,
            b"private" => export.is_private = true,
            b"exportas" => export.exported_as = Some(attributes.next().ok_or("EXPORTAS needs a name")?),
            _ => return Err(format!("`{attribute}` is not @ORDINAL, NONAME after one, DATA or PRIVATE")),
        }
    }
    if export.name.is_empty() || export.target.is_empty() {
        Err("expected a name".into())
    } else {
        Ok(export)
    }
}

pub fn alternate_name<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (from, to) = pair(text, "=")?;
    match *config.symbols.alternate_names.entry(from).or_insert(to) {
        earlier if earlier == to => Ok(()),
        earlier => Err(format!("it conflicts with /alternatename:{from}={earlier}")),
    }
}

pub fn fail_if_mismatch<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (key, value) = pair(text, "=")?;
    match *config.symbols.agreements.entry(key).or_insert(value) {
        earlier if earlier == value => Ok(()),
        earlier => Err(format!("mismatch for {key}, which an earlier input sets to {earlier}")),
    }
}

pub fn merge<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (from, to) = pair(text, "=")?;
    if let Some(name) = [from, to].into_iter().find(|&name| name == ".rsrc" || name == ".reloc") {
        return Err(format!("{name} cannot be merged"));
    }
    let merges = &mut config.image.merges;
    if *merges.entry(from).or_insert(to) != to {
        config.common.warnings.push(format!("{from} is already merged into {}", merges[from]));
    }
    Ok(())
}

/// `NAME,[[!]{DEKPRSW}]...`
pub fn section<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let (name, letters) = pair(text, ",")?;
    config.image.section_attributes.insert(name, section_attributes(letters)?);
    Ok(())
}

/// Any of E, R and W replaces all three.
pub fn section_attributes(letters: &[u8]) -> Outcome<SectionAttributes> {
    const ACCESS: u32 = pe::IMAGE_SCN_MEM_EXECUTE | pe::IMAGE_SCN_MEM_READ | pe::IMAGE_SCN_MEM_WRITE;
    let mut attributes = SectionAttributes::default();
    let mut is_negated = false;
    for letter in letters.to_ascii_lowercase() {
        // The bits for "cached" and "paged" say the opposite.
        let (bit, is_inverted) = match letter {
            b'!' => {
                is_negated = true;
                continue;
            }
            b'd' => (pe::IMAGE_SCN_MEM_DISCARDABLE, false),
            b'e' => (pe::IMAGE_SCN_MEM_EXECUTE, false),
            b'k' => (pe::IMAGE_SCN_MEM_NOT_CACHED, true),
            b'p' => (pe::IMAGE_SCN_MEM_NOT_PAGED, true),
            b'r' => (pe::IMAGE_SCN_MEM_READ, false),
            b's' => (pe::IMAGE_SCN_MEM_SHARED, false),
            b'w' => (pe::IMAGE_SCN_MEM_WRITE, false),
            _ => return Err("expected letters among DEKPRSW, each perhaps after a !".into()),
        };
        if std::mem::take(&mut is_negated) == is_inverted {
            attributes.set |= bit;
            attributes.clear |= if bit & ACCESS != 0 { ACCESS } else { 0 };
        } else {
            attributes.clear |= bit;
        }
    }
    Ok(attributes)
}

pub fn optimizations(config: &mut Config, text: Text) -> Outcome {
    for word in list(text) {
        let (name, value) = split(word, "=");
        let value = value.unwrap_or_default();
        match &name.to_ascii_lowercase()[..] {
            b"ref" => config.common.passes.gc = Some(true),
            b"noref" => config.common.passes.gc = Some(false),
            b"icf" => config.common.passes.icf = Some(Icf::All),
            b"safeicf" => config.common.passes.icf = Some(Icf::Safe),
            b"noicf" => config.common.passes.icf = Some(Icf::None),
            b"lldlto" => config.common.lto.pass_to_llvm("O", value),
            b"lldltocgo" => config.common.lto.pass_to_llvm("-cg-opt-level=", value),
            b"lldltojobs" => config.common.lto.pass_to_llvm("jobs=", value),
            // Full LTO always makes one object.
            b"lldltopartitions" => {}
            // The first two are for ARM. held merges no string into the end of another.
            b"lbr" | b"nolbr" | b"nolldtailmerge" => {}
            _ => return Err(format!("`{word}` is not one of ref, noref, icf, safeicf and noicf")),
        }
    }
    Ok(())
}

pub fn debug(config: &mut Config, text: Text) -> Outcome {
    let debug = &mut config.debug;
    for word in text.split_str(",") {
        let (has_pdb, keeps_dwarf, has_symbol_table) = match &word.to_ascii_lowercase()[..] {
            b"" | b"full" | b"ghash" | b"noghash" | b"fastlink" => (true, true, debug.has_symbol_table),
            b"dwarf" => (debug.has_pdb, true, true),
            b"nodwarf" => (debug.has_pdb, false, debug.has_symbol_table),
            b"symtab" => (debug.has_pdb, debug.keeps_dwarf, true),
            b"nosymtab" => (debug.has_pdb, debug.keeps_dwarf, false),
            b"none" => (false, false, false),
            _ => return Err("expected full, dwarf, nodwarf, symtab, nosymtab or none".into()),
        };
        debug.is_debug_build = has_pdb || keeps_dwarf || has_symbol_table;
        debug.has_pdb = has_pdb;
        debug.keeps_dwarf = keeps_dwarf;
        debug.has_symbol_table = has_symbol_table;
    }
    Ok(())
}

pub fn guard(config: &mut Config, text: Text) -> Outcome {
    let guard = &mut config.image.guard;
    for word in list(text) {
        match &word.to_ascii_lowercase()[..] {
            b"no" => *guard = Default::default(),
            b"cf" | b"longjmp" => (guard.calls, guard.long_jumps) = (true, true),
            b"nolongjmp" => guard.long_jumps = false,
            b"ehcont" => (guard.calls, guard.continuations) = (true, true),
            b"noehcont" => guard.continuations = false,
            _ => return Err("expected cf, longjmp, nolongjmp, ehcont, noehcont or no".into()),
        }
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

pub fn force(config: &mut Config, text: Text) -> Outcome {
    for word in text.split_str(",") {
        match &word.to_ascii_lowercase()[..] {
            b"" => {
                config.symbols.allow_duplicates = true;
                config.symbols.allow_undefined = true;
            }
            b"multiple" => config.symbols.allow_duplicates = true,
            b"unresolved" => config.symbols.allow_undefined = true,
            b"multipleres" => config.image.allows_duplicate_resources = true,
            _ => return Err("expected multiple, multipleres, unresolved or nothing".into()),
        }
    }
    Ok(())
}

pub fn delay(config: &mut Config, text: Text) -> Outcome {
    for word in list(text) {
        match &word.to_ascii_lowercase()[..] {
            b"unload" => config.image.can_unload_delayed = true,
            // held never writes a table for binding.
            b"nobind" => {}
            _ => return Err("expected unload or nobind".into()),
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

pub fn function_padding(config: &mut Config, text: Text) -> Outcome {
    let size = if text.is_empty() { config.machine.info().hot_patch_size } else { small(text)? };
    config.image.function_padding = size.into();
    Ok(())
}

pub fn excluded_library(config: &mut Config, name: Text) {
    if name.is_empty() {
        config.inputs.no_default_libraries = true;
    } else {
        config.inputs.excluded_libraries.insert(library_file(name).to_ascii_lowercase());
    }
}

/// As in link.exe the last `/def` counts, so that a user's can replace the one that rustc passes.
pub fn def_file<'a>(config: &mut Config<'a>, path: Text<'a>) {
    if let Some(earlier) = config.inputs.def_files.pop()
        && earlier != path
    {
        config.common.warnings.push(format!("/def:{path} takes the place of /def:{earlier}"));
    }
    config.inputs.def_files.push(path);
}

/// `SYMBOL=EXPRESSION`
pub fn assignment<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let assignment = script::parse_defsym(text).map_err(|error| error.to_string())?;
    let (base, value) =
        base_and_addend(&assignment.value).ok_or("expected a number, or a symbol plus or minus a number")?;
    let addend = match base {
        Some(_) => i32::try_from(value as i64).map(|distance| distance as u32),
        None => u32::try_from(value),
    };
    let addend = addend.map_err(|_| "a COFF symbol's value has only 32 bits")?;
    config.symbols.assignments.insert(assignment.symbol, AssignedValue { base, addend });
    Ok(())
}

fn base_and_addend<'a>(expression: &Expr<'a>) -> Option<(Option<Text<'a>>, u64)> {
    match expression {
        Expr::Number(value) => Some((None, *value)),
        Expr::Symbol(name) => Some((Some(*name), 0)),
        Expr::Unary(operator, operand) => match base_and_addend(operand)? {
            (None, value) => Some((None, operator.apply(value))),
            (Some(_), _) => None,
        },
        Expr::Binary(operator, left, right) => {
            let (left_base, left) = base_and_addend(left)?;
            let (right_base, right) = base_and_addend(right)?;
            let base = match (operator, left_base, right_base) {
                (_, None, None) => None,
                (Binary::Add | Binary::Subtract, base, None) | (Binary::Add, None, base) => base,
                _ => return None,
            };
            Some((base, operator.apply(left, right)?))
        }
        _ => None,
    }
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
    for setting in text.fields_with(char::is_whitespace).filter(|_| !config.manifest.no_uac) {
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
