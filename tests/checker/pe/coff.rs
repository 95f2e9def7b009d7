//! An object file, plain or big.

use object::pe;

use crate::bytes::{Bytes, Name, c_string, text, u16_at, u32_at};

const BIG_OBJECT: [u8; 8] = [0, 0, 0xff, 0xff, 2, 0, 0x64, 0x86];

pub struct Object {
    /// As the map has it.
    pub label: Name,
    /// Which of the link's files it is, or is a member of.
    pub file: usize,
    pub is_member: bool,
    /// A section's index is its number less one.
    pub sections: Vec<Section>,
    /// By index, with a blank for each auxiliary record.
    pub symbols: Vec<Symbol>,
}

#[derive(Default)]
pub struct Section {
    pub name: Name,
    /// Empty if it is uninitialized.
    pub data: Bytes,
    pub size: u32,
    pub characteristics: u32,
    pub relocations: Vec<Relocation>,
    /// Zero unless it is a COMDAT.
    pub selection: u8,
    /// The section that an associative one stays and goes with.
    pub parent: Option<usize>,
    /// Those that lie in it, but for its own. The first is a COMDAT's leader.
    pub symbols: Vec<usize>,
    pub functions: Vec<RuntimeFunction>,
}

#[derive(Clone, Copy, Default)]
pub struct Symbol {
    pub name: Name,
    pub value: u32,
    pub section_number: i32,
    pub storage_class: u8,
    pub is_function: bool,
    /// What a weak external stands for if nothing defines it.
    pub tag_index: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: usize,
    pub kind: u16,
}

/// An entry of `.pdata`, with offsets in its function's section.
#[derive(Clone, Copy)]
pub struct RuntimeFunction {
    pub begin: u32,
    pub end: u32,
    /// A symbol, and the distance from it.
    pub unwind_info: (usize, u32),
}

impl Symbol {
    pub fn is_external(&self) -> bool {
        self.storage_class == pe::IMAGE_SYM_CLASS_EXTERNAL || self.tag_index.is_some()
    }

    pub fn section(&self) -> Option<usize> {
        (self.section_number > 0).then(|| self.section_number as usize - 1)
    }

    pub fn is_common(&self) -> bool {
        self.section_number == 0 && self.value > 0 && self.tag_index.is_none()
    }
}

impl Section {
    pub fn has(&self, characteristics: u32) -> bool {
        self.characteristics & characteristics != 0
    }

    pub fn is_code(&self) -> bool {
        self.has(pe::IMAGE_SCN_MEM_EXECUTE)
    }

    pub fn is_dwarf(&self) -> bool {
        self.name.starts_with(".debug_")
    }

    pub fn is_unwind_data(&self) -> bool {
        self.stem() == ".xdata"
    }

    pub fn stem(&self) -> Name {
        stem(self.name)
    }

    pub fn alignment(&self) -> u32 {
        match (self.characteristics & pe::IMAGE_SCN_ALIGN_MASK) >> 20 {
            _ if self.has(pe::IMAGE_SCN_TYPE_NO_PAD) => 1,
            0 => 16,
            field => 1 << (field - 1),
        }
    }

    pub fn relocation_at(&self, offset: u32) -> Option<&Relocation> {
        let index = self.relocations.binary_search_by_key(&offset, |relocation| relocation.offset).ok()?;
        Some(&self.relocations[index])
    }
}

impl Relocation {
    pub fn width(&self) -> usize {
        match self.kind {
            pe::IMAGE_REL_AMD64_ABSOLUTE => 0,
            pe::IMAGE_REL_AMD64_SECTION => 2,
            pe::IMAGE_REL_AMD64_ADDR64 => 8,
            _ => 4,
        }
    }
}

/// The name of the output section: what comes before a `$` or a second dot.
pub fn stem(name: Name) -> Name {
    let end = name.bytes().skip(1).position(|byte| byte == b'$' || byte == b'.');
    end.map_or(name, |end| &name[..=end])
}

impl Object {
    /// `None` if it is some other kind of file.
    pub fn parse(bytes: Bytes, label: Name, file: usize) -> Option<Self> {
        let is_big = bytes.starts_with(&BIG_OBJECT);
        // An import starts with zeros too, and so does a `.res` file.
        let has_no_machine =
            bytes.starts_with(&[0, 0]) && bytes.len() >= 20 && !matches!(u16_at(bytes, 2), 0 | 0xffff);
        if !is_big && !has_no_machine && !bytes.starts_with(&pe::IMAGE_FILE_MACHINE_AMD64.to_le_bytes()) {
            return None;
        }
        let (headers, section_count, table, symbol_count) = if is_big {
            (56, u32_at(bytes, 44), u32_at(bytes, 48), u32_at(bytes, 52))
        } else {
            (
                20 + usize::from(u16_at(bytes, 16)),
                u16_at(bytes, 2).into(),
                u32_at(bytes, 8),
                u32_at(bytes, 12),
            )
        };
        let record_size = if is_big { 20 } else { 18 };
        let (records, strings) = bytes[table as usize..].split_at(symbol_count as usize * record_size);
        let mut object =
            Self { label, file, is_member: label.ends_with(')'), sections: Vec::new(), symbols: Vec::new() };
        for header in bytes[headers..].chunks(40).take(section_count as usize) {
            object.sections.push(read_section(bytes, header, strings));
        }
        while object.symbols.len() < symbol_count as usize {
            object.add_symbol(&records[object.symbols.len() * record_size..], record_size, strings);
        }
        object.add_functions();
        Some(object)
    }

    fn add_symbol(&mut self, record: Bytes, record_size: usize, strings: Bytes) {
        let is_big = record_size == 20;
        let section_number = match u16_at(record, 12) {
            _ if is_big => u32_at(record, 12) as i32,
            reserved @ 0xff00.. => i32::from(reserved as i16),
            number => i32::from(number),
        };
        let storage_class = record[record_size - 2];
        let auxiliary_count = usize::from(record[record_size - 1]);
        let auxiliary = &record[record_size..];
        let is_weak = storage_class == pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL && auxiliary_count > 0;
        let has_long_name = u32_at(record, 0) == 0 && u32_at(record, 4) != 0;
        let symbol = Symbol {
            name: if has_long_name {
                text(c_string(strings, u32_at(record, 4) as usize))
            } else {
                short_name(record)
            },
            value: u32_at(record, 8),
            section_number,
            storage_class,
            is_function: u16_at(record, record_size - 4) >> 4 == pe::IMAGE_SYM_DTYPE_FUNCTION,
            tag_index: is_weak.then(|| u32_at(auxiliary, 0) as usize),
        };
        if let Some(index) = symbol.section() {
            let section = &mut self.sections[index];
            let is_own =
                storage_class == pe::IMAGE_SYM_CLASS_STATIC && auxiliary_count > 0 && !symbol.is_function;
            if !is_own {
                section.symbols.push(self.symbols.len());
            } else if section.has(pe::IMAGE_SCN_LNK_COMDAT) && section.selection == 0 {
                section.selection = auxiliary[14];
                if section.selection == pe::IMAGE_COMDAT_SELECT_ASSOCIATIVE {
                    let high = if is_big { usize::from(u16_at(auxiliary, 16)) } else { 0 };
                    section.parent = (high << 16 | usize::from(u16_at(auxiliary, 12))).checked_sub(1);
                }
            }
        }
        self.symbols.push(symbol);
        self.symbols.resize(self.symbols.len() + auxiliary_count, Symbol::default());
    }

    fn add_functions(&mut self) {
        let mut found = Vec::new();
        for table in self.sections.iter().filter(|section| section.name.starts_with(".pdata")) {
            for fields in table.relocations.chunks_exact(3) {
                let addend = |nth: usize| u32_at(table.data, fields[nth].offset as usize);
                let [begin, end] =
                    [0, 1].map(|nth| self.symbols[fields[nth].symbol].value.wrapping_add(addend(nth)));
                let function = RuntimeFunction { begin, end, unwind_info: (fields[2].symbol, addend(2)) };
                found.extend(self.symbols[fields[0].symbol].section().map(|section| (section, function)));
            }
        }
        for (section, function) in found {
            self.sections[section].functions.push(function);
        }
    }

    pub fn section_named(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// The end of a chain of associative sections.
    pub fn root_of(&self, mut section: usize) -> usize {
        while let Some(parent) = self.sections[section].parent {
            section = parent;
        }
        section
    }

    /// The external symbol that a COMDAT is chosen by.
    pub fn leader_of(&self, section: usize) -> Option<usize> {
        let section = &self.sections[section];
        let first = *section.symbols.first()?;
        (section.selection != 0 && section.parent.is_none() && self.symbols[first].is_external())
            .then_some(first)
    }
}

fn short_name(record: Bytes) -> Name {
    text(&record[..record[..8].iter().position(|&byte| byte == 0).unwrap_or(8)])
}

fn read_section(bytes: Bytes, header: Bytes, strings: Bytes) -> Section {
    let mut name = short_name(header);
    if let Some(offset) = name.strip_prefix('/') {
        name =
            text(c_string(strings, offset.strip_prefix('/').map_or_else(|| offset.parse().unwrap(), base64)));
    }
    let [size, start, table, characteristics] = [16, 20, 24, 36].map(|at| u32_at(header, at));
    let has_data = start != 0 && characteristics & pe::IMAGE_SCN_CNT_UNINITIALIZED_DATA == 0;
    let data = if has_data { &bytes[start as usize..][..size as usize] } else { &[] };
    let mut indices = 0..usize::from(u16_at(header, 32));
    if characteristics & pe::IMAGE_SCN_LNK_NRELOC_OVFL != 0 && indices.end == 0xffff {
        indices = 1..u32_at(bytes, table as usize) as usize;
    }
    let mut relocations = Vec::new();
    for index in indices {
        let at = table as usize + 10 * index;
        let symbol = u32_at(bytes, at + 4) as usize;
        relocations.push(Relocation { offset: u32_at(bytes, at), symbol, kind: u16_at(bytes, at + 8) });
    }
    relocations.sort_by_key(|relocation| relocation.offset);
    Section { name, data, size, characteristics, relocations, ..Section::default() }
}

/// An offset of more than seven decimal digits is written so.
fn base64(digits: &str) -> usize {
    const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    digits.chars().fold(0, |value, digit| 64 * value + DIGITS.find(digit).unwrap())
}
