//! The actions of the flags whose values need checking.

use object::macho::{VM_PROT_EXECUTE, VM_PROT_READ, VM_PROT_WRITE};

use super::config::{Config, Undefined};
use crate::base::text::{ByteSlice, Text};
use crate::cli::darwin::values;
use crate::cli::value::{Outcome, address, choice, choose};
use crate::macho::arch::Cpu;
use crate::macho::model::names::{self, SectionName};
use crate::macho::model::version::{self, Version};

pub fn cpu(config: &mut Config, name: Text) -> Outcome {
    let cpu = choice(name, &Cpu::ALL.map(|cpu| (cpu.info().name, cpu)))?;
    if config.has_cpu && cpu != config.cpu {
        return Err("one link makes one processor's file; join two such files with lipo".into());
    }
    config.cpu = cpu;
    config.has_cpu = true;
    Ok(())
}

pub fn platform(config: &mut Config, joined: Text) -> Outcome {
    let [platform, minimum, sdk] = values(joined)?;
    if !platform.eq_ignore_ascii_case(b"macos") && platform != "1" {
        return Err("not supported. Of Apple's platforms, held links for macos alone".into());
    }
    config.minimum_os = Version::parse(minimum)?;
    config.sdk = Some(Version::parse(sdk)?);
    Ok(())
}

pub fn undefined(config: &mut Config, treatment: Text) -> Outcome {
    let treatments = [
        ("error", Undefined::Error),
        ("warning", Undefined::Warning),
        ("suppress", Undefined::Lookup),
        ("dynamic_lookup", Undefined::Lookup),
    ];
    choose(&mut config.symbols.undefined, treatment, &treatments)
}

pub fn alias<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [symbol, alias] = values(joined)?;
    config.symbols.aliases.insert(alias, symbol);
    Ok(())
}

pub fn dylib_file<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let (install_name, path) =
        joined.split_once_str(":").ok_or("expected an install name, a colon and a file")?;
    config.inputs.dylib_files.insert(install_name.into(), path.into());
    Ok(())
}

pub fn source_version(config: &mut Config, text: Text) -> Outcome {
    store(&mut config.dyld.source_version, version::of_source(text).map(Some))
}

pub fn variable<'a>(config: &mut Config<'a>, assignment: Text<'a>) -> Outcome {
    if !assignment.contains_str("=") {
        return Err("expected NAME=VALUE".into());
    }
    config.dyld.variables.push(assignment);
    Ok(())
}

pub fn section_from_file<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [segment, section, path] = values(joined)?;
    config.inputs.new_sections.push((SectionName::checked(segment, section)?, Some(path)));
    Ok(())
}

pub fn empty_section<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [segment, section] = values(joined)?;
    config.inputs.new_sections.push((SectionName::checked(segment, section)?, None));
    Ok(())
}

pub fn rename_section<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [segment, section, new_segment, new_section] = values(joined)?;
    let new = SectionName::checked(new_segment, new_section)?;
    config.layout.renamed_sections.insert(SectionName { segment, section }, new);
    Ok(())
}

pub fn rename_segment<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [old, new] = values(joined)?;
    config.layout.renamed_segments.insert(old, names::checked(new)?);
    Ok(())
}

pub fn alignment<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [segment, section, alignment] = values(joined)?;
    let alignment = address(alignment)?;
    if !alignment.is_power_of_two() || alignment > 1 << 31 {
        return Err("expected a power of 2, in hexadecimal, below 4 GiB".into());
    }
    config.layout.alignments_log2.insert(SectionName { segment, section }, alignment.ilog2() as u8);
    Ok(())
}

pub fn protections<'a>(config: &mut Config<'a>, joined: Text<'a>) -> Outcome {
    let [segment, most, initial] = values(joined)?;
    let most = protection(most)?;
    let initial = protection(initial)?;
    if segment == names::LINK_EDIT {
        return Err("dyld wants __LINKEDIT read-only".into());
    }
    if initial & !most != 0 {
        return Err("the initial protection allows more than the greatest".into());
    }
    config.layout.protections.insert(segment, (most, initial));
    Ok(())
}

fn protection(letters: Text) -> Outcome<u32> {
    let mut bits = 0;
    for letter in letters.iter() {
        bits |= match letter.to_ascii_lowercase() {
            b'r' => VM_PROT_READ,
            b'w' => VM_PROT_WRITE,
            b'x' => VM_PROT_EXECUTE,
            b'-' => 0,
            _ => return Err(format!("{letters}: expected r, w, x or -")),
        };
    }
    Ok(bits)
}

/// A size or an address, in hexadecimal. The limit leaves room to add any output's size to it.
pub fn amount(text: Text) -> Outcome<u64> {
    const LIMIT: u64 = 1 << 47;
    let amount = address(text)?;
    if amount >= LIMIT {
        return Err(format!("expected less than {LIMIT:#x}"));
    }
    Ok(amount)
}

/// For the rows whose value is parsed and then stored.
pub fn store<T>(field: &mut T, value: Outcome<T>) -> Outcome {
    *field = value?;
    Ok(())
}
