//! What an output says, in a form that does not depend on which linker made it.
//!
//! The generators name their symbols by what is to be learnt from them:
//!
//! | Prefix  | Marks                          | Gives                                              |
//! |---------|--------------------------------|----------------------------------------------------|
//! | `file_` | an object                      | whether it is linked                               |
//! | `name_` | a name to resolve              | its definition, and how it is exported or imported |
//! | `word_` | a pointer                      | what it points to, once the loader has been there  |
//! | `at_`   | the start of an input section  | its address, load address and permissions          |
//! | `set_`  | a symbol that a script assigns | its value                                          |
//!
//! The first byte of each definition is one that no other has.

use std::collections::{BTreeMap, BTreeSet};

use object::elf::*;
use object::read::elf::{Dyn, ElfFile64, ProgramHeader, Rela, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};

pub type Elf<'a> = ElfFile64<'a, LE>;

/// In the order of comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    Verdict,
    Member,
    Address,
    Definition,
    Needed,
    Export,
    Import,
    Version,
    Value,
    Pointer,
    Contents,
    LoadAddress,
    Permissions,
}

impl Aspect {
    /// Whether the later aspects follow from this one, so that peers who differ here agree there only by chance.
    pub fn is_foundation(self) -> bool {
        self <= Self::Address || self == Self::LoadAddress
    }
}

pub type Facts = BTreeMap<(Aspect, String), String>;

pub fn read(output: Option<&[u8]>) -> Facts {
    let mut facts = Facts::new();
    let verdict = if output.is_some() { "links" } else { "is refused" };
    facts.insert((Aspect::Verdict, String::new()), verdict.to_owned());
    if let Some(bytes) = output {
        let mut reader = Reader { elf: Elf::parse(bytes).unwrap(), facts: &mut facts };
        reader.symbols();
        reader.dynamic_symbols();
        reader.libraries_and_versions();
    }
    facts
}

struct Reader<'a> {
    elf: Elf<'a>,
    facts: &'a mut Facts,
}

impl<'a> Reader<'a> {
    fn add(&mut self, aspect: Aspect, name: &str, fact: String) {
        self.facts.insert((aspect, name.to_owned()), fact);
    }

    /// All versions of a name make one fact. Else peers that disagree on a version would agree on its absence.
    fn add_version(&mut self, aspect: Aspect, name: &str, fact: String) {
        let bare_name = name.split('@').next().unwrap();
        let known = self.facts.entry((aspect, bare_name.to_owned())).or_default();
        let mut all: BTreeSet<&str> = known.split_terminator("; ").collect();
        all.insert(&fact);
        *known = Vec::from_iter(all).join("; ");
    }

    fn symbols(&mut self) {
        let table = *self.elf.elf_symbol_table();
        let mut layout_labels = Vec::new();
        let mut pointers = Vec::new();
        for symbol in table.iter().filter(|symbol| !symbol.is_undefined(LE)) {
            let name = str::from_utf8(table.symbol_name(LE, symbol).unwrap()).unwrap();
            if name.starts_with("file_") {
                self.add(Aspect::Member, name, "is linked".to_owned());
            } else if name.starts_with("word_") {
                pointers.push((name, symbol));
            } else if name.starts_with("at_") {
                layout_labels.push((name, symbol));
            } else if name.starts_with("set_") {
                self.add(Aspect::Value, name, format!("{:#x}", symbol.st_value(LE)));
            } else if name.contains("name_") {
                self.add_version(Aspect::Definition, name, self.definition(symbol));
            }
        }
        for (name, symbol) in pointers {
            let target = self.pointer(symbol.st_value(LE), !layout_labels.is_empty());
            self.add(Aspect::Pointer, name, target);
        }
        for (name, symbol) in layout_labels {
            self.place(name, symbol);
        }
    }

    fn section_of(&self, symbol: &Sym64<LE>) -> Option<&'a SectionHeader64<LE>> {
        self.elf.elf_section_table().section(SectionIndex(symbol.st_shndx(LE).into())).ok()
    }

    fn address_of(&self, symbol: &Sym64<LE>) -> u64 {
        let mut segments = self.elf.elf_program_headers().iter();
        match segments.find(|segment| segment.p_type(LE) == PT_TLS) {
            Some(block) if symbol.st_type() == STT_TLS => block.p_vaddr(LE).wrapping_add(symbol.st_value(LE)),
            _ => symbol.st_value(LE),
        }
    }

    /// The bytes of the file from `address` to the end of its section.
    fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        for section in self.elf.elf_section_table().iter() {
            let offset = address.wrapping_sub(section.sh_addr(LE));
            let is_loaded =
                section.sh_flags(LE) & u64::from(SHF_ALLOC) != 0 && section.sh_type(LE) != SHT_NOBITS;
            if is_loaded && offset < section.sh_size(LE) {
                return Some(&section.data(LE, self.elf.data()).unwrap()[offset as usize..]);
            }
        }
        None
    }

    fn definition(&self, symbol: &Sym64<LE>) -> String {
        let (kind, size) = (symbol.st_type(), symbol.st_size(LE));
        let place = match self.section_of(symbol) {
            None => format!("number {:#x}", symbol.st_value(LE)),
            Some(section) if section.sh_type(LE) == SHT_NOBITS => "zeros".to_owned(),
            Some(_) => format!("#{}", self.bytes_at(self.address_of(symbol)).map_or(0, |bytes| bytes[0])),
        };
        format!("{place}, type {kind}, {size} bytes")
    }

    fn pointer(&self, place: u64, is_scripted: bool) -> String {
        let describe = |address: u64| match self.bytes_at(address) {
            _ if is_scripted || address < 0x100 => format!("{address:#x}"),
            Some(bytes) => format!("#{}", bytes[0]),
            None => "zeros".to_owned(),
        };
        for section in self.elf.elf_section_table().iter() {
            let Some((relocations, _)) = section.rela(LE, self.elf.data()).unwrap() else { continue };
            let Some(relocation) = relocations.iter().find(|relocation| relocation.r_offset(LE) == place)
            else {
                continue;
            };
            return match relocation.symbol(LE, false) {
                Some(index) => format!("looks up {}", self.versioned_name(index)),
                None => format!("base + {}", describe(relocation.r_addend(LE) as u64)),
            };
        }
        match self.bytes_at(place).and_then(|bytes| bytes.first_chunk()) {
            Some(&word) => describe(u64::from_le_bytes(word)),
            None => "is not in the file".to_owned(),
        }
    }

    fn place(&mut self, name: &str, symbol: &Sym64<LE>) {
        let address = self.address_of(symbol);
        self.add(Aspect::Address, name, format!("{address:#x}"));
        let Some(section) = self.section_of(symbol) else { return };
        let is_in_file = section.sh_type(LE) != SHT_NOBITS;
        let is_thread_local = section.sh_flags(LE) & u64::from(SHF_TLS) != 0;
        let contents =
            if is_in_file { hex::encode(section.data(LE, self.elf.data()).unwrap()) } else { "none".into() };
        self.add(Aspect::Contents, name, contents);
        let offset = section.sh_offset(LE).wrapping_add(address.wrapping_sub(section.sh_addr(LE)));
        for segment in self.elf.elf_program_headers() {
            let within = address.wrapping_sub(segment.p_vaddr(LE));
            if segment.p_type(LE) != PT_LOAD
                || within >= segment.p_memsz(LE)
                || (is_thread_local && !is_in_file)
            {
                continue;
            }
            // The members of an overlay have one address, so only their offsets tell their segments apart.
            if is_in_file && offset.wrapping_sub(segment.p_offset(LE)) != within {
                continue;
            }
            let letters = [(PF_R, "r"), (PF_W, "w"), (PF_X, "x")];
            let permissions =
                letters.map(|(flag, letter)| if segment.p_flags(LE) & flag != 0 { letter } else { "-" });
            self.add(Aspect::Permissions, name, permissions.concat());
            if is_in_file {
                self.add(
                    Aspect::LoadAddress,
                    name,
                    format!("{:#x}", segment.p_paddr(LE).wrapping_add(within)),
                );
            }
        }
    }

    fn versioned_name(&self, index: SymbolIndex) -> String {
        let table = self.elf.elf_dynamic_symbol_table();
        let name = table.symbol_name(LE, table.symbol(index).unwrap()).unwrap().escape_ascii();
        let Some(versions) = self.elf.elf_section_table().versions(LE, self.elf.data()).unwrap() else {
            return name.to_string();
        };
        let version_index = versions.version_index(LE, index);
        match versions.version(version_index) {
            Ok(Some(version)) => match version.file() {
                Some(file) => format!("{name}@{} of {}", version.name().escape_ascii(), file.escape_ascii()),
                None if version_index.is_hidden() => format!("{name}@{}", version.name().escape_ascii()),
                None => format!("{name}@@{}", version.name().escape_ascii()),
            },
            Ok(None) => name.to_string(),
            Err(_) => format!("{name} of a version that does not exist"),
        }
    }

    fn dynamic_symbols(&mut self) {
        let table = *self.elf.elf_dynamic_symbol_table();
        for (index, symbol) in table.enumerate().skip(1) {
            let name = self.versioned_name(index);
            if symbol.st_bind() == STB_LOCAL || !(name.contains("name_") || name.starts_with("set_")) {
                continue;
            }
            let binding = format!("binding {}", symbol.st_bind());
            if symbol.is_undefined(LE) {
                self.add_version(Aspect::Import, &name, format!("{name}, {binding}"));
            } else if name.starts_with("set_") {
                self.add(
                    Aspect::Export,
                    &name,
                    format!("{:#x}, absolute: {}", symbol.st_value(LE), symbol.is_absolute(LE)),
                );
            } else {
                let fact = format!(
                    "{name}, {}, {binding}, visibility {}",
                    self.definition(symbol),
                    symbol.st_visibility()
                );
                self.add_version(Aspect::Export, &name, fact);
            }
        }
    }

    fn libraries_and_versions(&mut self) {
        let (sections, bytes) = (*self.elf.elf_section_table(), self.elf.data());
        if let Some((entries, link)) = sections.dynamic(LE, bytes).unwrap() {
            let strings = sections.strings(LE, bytes, link).unwrap();
            let mut needed = Vec::new();
            for entry in entries.iter().filter(|entry| entry.tag(LE) == DT_NEEDED) {
                needed.push(entry.string(LE, strings).unwrap().escape_ascii().to_string());
            }
            if !needed.is_empty() {
                self.add(Aspect::Needed, "", needed.join(" "));
            }
        }
        if let Some((mut definitions, link)) = sections.gnu_verdef(LE, bytes).unwrap() {
            let strings = sections.strings(LE, bytes, link).unwrap();
            while let Some((definition, mut names)) = definitions.next().unwrap() {
                let name = names.next().unwrap().unwrap().name(LE, strings).unwrap();
                if definition.vd_flags.get(LE) & VER_FLG_BASE == 0 {
                    self.add(Aspect::Version, &name.escape_ascii().to_string(), "is defined".to_owned());
                }
            }
        }
    }
}
