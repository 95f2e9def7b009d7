//! The values of the flags about the image's headers, sections and tables.

use object::pe;

use super::syntax::{list, pair, small, split, version};
use crate::base::text::{ByteSlice, Text};
use crate::cli::value::{Icf, Outcome, choice, choose, number};
use crate::coff::options::config::{Config, MemorySize, SectionAttributes};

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
    if let Some(commit) = commit {
        size.commit = number_as_in_c(commit)?;
    }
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
    if let Some(text) = least_version {
        config.image.subsystem_version = version(text)?;
    }
    Ok(())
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
        if is_negated == is_inverted {
            attributes.set |= bit;
            if bit & ACCESS != 0 {
                attributes.clear |= ACCESS;
            }
        } else {
            attributes.clear |= bit;
        }
        is_negated = false;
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

pub fn guard(config: &mut Config, text: Text) -> Outcome {
    let guard = &mut config.image.guard;
    for word in list(text) {
        match &word.to_ascii_lowercase()[..] {
            b"no" => *guard = Default::default(),
            b"cf" | b"longjmp" => guard.enable(),
            b"nolongjmp" => guard.long_jumps = false,
            b"ehcont" => {
                guard.calls = true;
                guard.continuations = true;
            }
            b"noehcont" => guard.continuations = false,
            _ => return Err("expected cf, longjmp, nolongjmp, ehcont, noehcont or no".into()),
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

pub fn function_padding(config: &mut Config, text: Text) -> Outcome {
    let size = if text.is_empty() { config.machine.info().hot_patch_size } else { small(text)? };
    config.image.function_padding = size.into();
    Ok(())
}

/// `@FILE`
pub fn order_file<'a>(config: &mut Config<'a>, text: Text<'a>) -> Outcome {
    let path = text.strip_prefix(b"@").ok_or("expected @FILE")?;
    config.common.passes.order_file = Some(path.into());
    Ok(())
}

pub fn swap_drives(config: &mut Config, text: Text) -> Outcome {
    const DRIVES: [(&str, u16); 2] =
        [("cd", pe::IMAGE_FILE_REMOVABLE_RUN_FROM_SWAP), ("net", pe::IMAGE_FILE_NET_RUN_FROM_SWAP)];
    for drive in list(text) {
        config.image.characteristics |= choice(&drive.to_ascii_lowercase(), &DRIVES)?;
    }
    Ok(())
}
