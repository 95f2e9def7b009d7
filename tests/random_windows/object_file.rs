//! Writes objects, with no assembler.

use object::pe::*;

pub const CODE: u32 = IMAGE_SCN_CNT_CODE | IMAGE_SCN_MEM_EXECUTE | IMAGE_SCN_MEM_READ;
pub const READ_ONLY: u32 = IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ;
pub const WRITABLE: u32 = READ_ONLY | IMAGE_SCN_MEM_WRITE;

#[derive(Default)]
pub struct ObjectFile {
    sections: Vec<Section>,
    symbols: Vec<Symbol>,
    /// The names that an archive's index is to have.
    pub offered: Vec<String>,
}

struct Section {
    name: String,
    characteristics: u32,
    data: Vec<u8>,
    /// Each is an offset, a symbol's name and a type.
    relocations: Vec<(u32, String, u16)>,
    selection: u8,
    parent: u16,
}

struct Symbol {
    name: String,
    section_number: u16,
    value: u32,
    storage_class: u8,
    /// A weak external's default, and how libraries are searched for it.
    weak: Option<(String, u32)>,
}

impl ObjectFile {
    /// Gives the section's number. Its own symbol has its name.
    pub fn section(&mut self, name: &str, characteristics: u32, alignment: u32, data: &[u8]) -> u16 {
        let characteristics = characteristics | (alignment.ilog2() + 1) << 20;
        let name = name.to_owned();
        self.sections.push(Section {
            name,
            characteristics,
            data: data.into(),
            relocations: Vec::new(),
            selection: 0,
            parent: 0,
        });
        self.sections.len() as u16
    }

    /// The first symbol that is defined in it is its leader. Only an associative one has a parent.
    pub fn make_comdat(&mut self, number: u16, selection: u8, parent: u16) {
        let section = &mut self.sections[usize::from(number) - 1];
        section.characteristics |= IMAGE_SCN_LNK_COMDAT;
        (section.selection, section.parent) = (selection, parent);
    }

    /// A common symbol is in section 0, and has its size for a value.
    pub fn define(&mut self, name: &str, section_number: u16, value: u32) {
        self.add_symbol(name, section_number, value, IMAGE_SYM_CLASS_EXTERNAL, None);
        self.offered.push(name.into());
    }

    pub fn define_weakly(&mut self, name: &str, default: &str, search: u32) {
        self.add_symbol(name, 0, 0, IMAGE_SYM_CLASS_WEAK_EXTERNAL, Some((default.into(), search)));
    }

    fn add_symbol(
        &mut self,
        name: &str,
        section_number: u16,
        value: u32,
        storage_class: u8,
        weak: Option<(String, u32)>,
    ) {
        self.symbols.push(Symbol { name: name.into(), section_number, value, storage_class, weak });
    }

    /// A name that the object does not define by the end is undefined.
    pub fn relocate(&mut self, number: u16, offset: u32, name: &str, kind: u16) {
        self.sections[usize::from(number) - 1].relocations.push((offset, name.into(), kind));
    }

    pub fn finish(mut self) -> Vec<u8> {
        let used = self
            .sections
            .iter()
            .flat_map(|section| &section.relocations)
            .map(|relocation| relocation.1.clone());
        let defaults = self.symbols.iter().filter_map(|symbol| Some(symbol.weak.clone()?.0));
        for name in Vec::from_iter(used.chain(defaults)) {
            if self.index_of(&name).is_none() {
                self.add_symbol(&name, 0, 0, IMAGE_SYM_CLASS_EXTERNAL, None);
            }
        }
        let mut strings = vec![0; 4];
        let mut headers = Vec::new();
        let mut bodies = Vec::new();
        let start = 20 + 40 * self.sections.len();
        for section in &self.sections {
            let name = if section.name.len() > 8 {
                format!("/{}", add_string(&mut strings, &section.name))
            } else {
                section.name.clone()
            };
            headers.extend(format!("{name:\0<8}").bytes());
            let position = start + bodies.len();
            let count = section.relocations.len();
            let table = if count == 0 { 0 } else { position + section.data.len() };
            for field in
                [0, 0, section.data.len(), position, table, 0, count, section.characteristics as usize]
            {
                headers.extend((field as u32).to_le_bytes());
            }
            bodies.extend(&section.data);
            for (offset, name, kind) in &section.relocations {
                bodies.extend(offset.to_le_bytes());
                bodies.extend(self.index_of(name).unwrap().to_le_bytes());
                bodies.extend(kind.to_le_bytes());
            }
        }
        let records = self.symbol_table(&mut strings);
        let size = strings.len() as u32;
        strings[..4].copy_from_slice(&size.to_le_bytes());
        let machine_and_count = u32::from(IMAGE_FILE_MACHINE_AMD64) | (self.sections.len() as u32) << 16;
        let header = [machine_and_count, 0, (start + bodies.len()) as u32, records.len() as u32 / 18, 0];
        [header.map(u32::to_le_bytes).concat(), headers, bodies, records, strings].concat()
    }

    /// The sections' own symbols come first, each with an auxiliary record.
    fn index_of(&self, name: &str) -> Option<u32> {
        if let Some(position) = self.sections.iter().position(|section| section.name == name) {
            return Some(2 * position as u32);
        }
        let position = self.symbols.iter().position(|symbol| symbol.name == name)?;
        let weak_count = self.symbols[..position].iter().filter(|symbol| symbol.weak.is_some()).count();
        Some((2 * self.sections.len() + position + weak_count) as u32)
    }

    fn symbol_table(&self, strings: &mut Vec<u8>) -> Vec<u8> {
        let mut records = Vec::new();
        let mut add = |name: &str, section_number: u16, value: u32, storage_class: u8, auxiliary: &[u32]| {
            for field in [0, add_string(strings, name), value, section_number.into()] {
                records.extend(field.to_le_bytes());
            }
            records.extend([storage_class, u8::from(!auxiliary.is_empty())]);
            records.extend(auxiliary.iter().flat_map(|field| field.to_le_bytes()));
            records.resize(records.len().next_multiple_of(18), 0);
        };
        for (section, number) in self.sections.iter().zip(1..) {
            let comdat = u32::from(section.parent) | u32::from(section.selection) << 16;
            let definition = [section.data.len() as u32, section.relocations.len() as u32, 0, comdat];
            add(&section.name, number, 0, IMAGE_SYM_CLASS_STATIC, &definition);
        }
        for symbol in &self.symbols {
            let weak =
                symbol.weak.as_ref().map(|(default, search)| vec![self.index_of(default).unwrap(), *search]);
            add(
                &symbol.name,
                symbol.section_number,
                symbol.value,
                symbol.storage_class,
                &weak.unwrap_or_default(),
            );
        }
        records
    }
}

fn add_string(strings: &mut Vec<u8>, text: &str) -> u32 {
    let offset = strings.len() as u32;
    strings.extend(text.bytes().chain([0]));
    offset
}
