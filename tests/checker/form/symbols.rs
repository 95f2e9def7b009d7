//! Symbol tables and the tables of versions.

use foldhash::HashSet;
use object::elf::*;

use crate::elf::{Elf, Section, Symbol};

pub fn check(elf: &Elf) {
    if let Some(table) = elf.section_of_kind(SHT_SYMTAB) {
        symbols(elf, table, &elf.symbols);
    }
    if let Some(table) = elf.section_of_kind(SHT_DYNSYM) {
        symbols(elf, table, &elf.dynamic_symbols);
        dynamic_symbols(elf);
        versions(elf);
    }
}

fn symbols(elf: &Elf, table: &Section, symbols: &[Symbol]) {
    require!(table.data.starts_with(&[0; 24]), "{} does not start with the null symbol", table.name);
    require!(table.info <= symbols.len(), "sh_info of {} is past its end", table.name);
    for (index, symbol) in symbols.iter().enumerate().skip(1) {
        let name = symbol.name;
        let is_local = symbol.binding == STB_LOCAL;
        require!(
            is_local == (index < table.info),
            "{name} is on the wrong side of sh_info in {}",
            table.name
        );
        require!(is_local || !matches!(symbol.kind, STT_FILE | STT_SECTION), "{name} has to be local");
        require!(elf.kind == ET_REL || !symbol.is_common(), "{name} is still common");
        let is_hidden = matches!(symbol.visibility(), STV_HIDDEN | STV_INTERNAL);
        require!(
            elf.kind == ET_REL || is_local || !is_hidden || !symbol.is_defined(),
            "{name} is hidden, but not local"
        );
        let Some(section) = symbol.section else { continue };
        let Some(section) = elf.sections.get(section) else {
            complain!("{name} is in a section that is not there");
            continue;
        };
        if symbol.kind == STT_TLS && symbol.size != 0 {
            require!(section.has(SHF_TLS), "{name} is thread-local, but {} is not", section.name);
        }
    }
}

fn dynamic_symbols(elf: &Elf) {
    let mut seen = HashSet::default();
    let mut defaults = HashSet::default();
    for (index, symbol) in
        elf.dynamic_symbols.iter().enumerate().filter(|(_, symbol)| symbol.binding != STB_LOCAL)
    {
        let name = symbol.name;
        let version = elf.versions.of(index);
        require!(!name.contains('@'), "the version of {name} is still in its name");
        require!(
            seen.insert((name, version.map(|version| version.index))),
            "{name} is in .dynsym twice with one version"
        );
        if symbol.is_defined()
            && !elf.versions.is_hidden(index)
            && version.is_none_or(|version| version.file.is_none())
        {
            require!(defaults.insert(name), "{name} has two default versions");
        }
        if !symbol.is_defined() {
            require!(
                version.is_none_or(|version| version.file.is_some()),
                "the import {name} has a version of this file"
            );
        }
    }
}

fn versions(elf: &Elf) {
    let versions = &elf.versions;
    if versions.list.is_empty() && versions.indices.is_empty() {
        return;
    }
    require!(versions.indices.len() == elf.dynamic_symbols.len(), ".gnu.version is not as long as .dynsym");
    for (index, (number, symbol)) in versions.indices.iter().zip(&elf.dynamic_symbols).enumerate() {
        let number = number & VERSYM_VERSION;
        require!(
            number <= VER_NDX_GLOBAL || versions.of(index).is_some(),
            "{} has a version that no table has",
            symbol.name
        );
        let is_export = symbol.is_defined() && symbol.binding != STB_LOCAL;
        require!(!is_export || number != VER_NDX_LOCAL, "the export {} has the local version", symbol.name);
    }
    let needed = elf.tag_strings(DT_NEEDED);
    let mut indices = HashSet::default();
    let mut names = HashSet::default();
    for version in &versions.list {
        let name = version.name;
        let is_base = version.file.is_none() && version.flags & VER_FLG_BASE != 0;
        require!(version.hash == super::hash::sysv(version.raw_name), "the hash of version {name} is wrong");
        require!(indices.insert(version.index), "version {name} has another's index");
        require!(is_base || names.insert((version.file, name)), "version {name} is listed twice");
        require!(
            is_base == (version.index == VER_NDX_GLOBAL),
            "version {name} has the index {}",
            version.index
        );
        require!(
            version.file.is_none_or(|file| needed.contains(&file)),
            "version {name} is of a library that is not needed"
        );
    }
}
