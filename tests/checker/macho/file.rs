//! The header, the load commands and the symbols of any Mach-O file.

use object::macho::*;

use crate::bytes::{Bytes, Name, c_string, name_at, text, u16_at, u32_at, u64_at};

pub struct File {
    pub bytes: Bytes,
    pub is_arm: bool,
    pub file_type: u32,
    pub flags: u32,
    pub commands: Vec<Command>,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Copy)]
pub struct Command {
    pub kind: u32,
    pub bytes: Bytes,
}

pub struct Segment {
    pub name: Name,
    pub address: u64,
    pub size: u64,
    pub offset: u64,
    pub file_size: u64,
    pub most_protection: u32,
    pub protection: u32,
    pub flags: u32,
}

pub struct Section {
    pub segment_name: Name,
    pub name: Name,
    /// An index among the segments.
    pub segment: usize,
    pub address: u64,
    pub size: u64,
    pub offset: u64,
    pub alignment_log2: u32,
    pub records: Bytes,
    pub flags: u32,
    pub first_indirect: u32,
    pub stub_size: u32,
    /// It is empty if the section is all zeros.
    pub data: Bytes,
}

#[derive(Clone, Copy)]
pub struct Symbol {
    pub name: Name,
    pub kind: u8,
    pub section: u8,
    pub description: u16,
    pub value: u64,
}

impl Command {
    /// The field with this index, after the kind and the size.
    pub fn word(&self, index: usize) -> u32 {
        u32_at(self.bytes, 8 + 4 * index)
    }

    /// For a command whose first field is the offset of a string.
    pub fn text(&self) -> Name {
        text(c_string(self.bytes, self.word(0) as usize))
    }

    pub fn loads_dylib(&self) -> bool {
        matches!(self.kind, LC_LOAD_DYLIB | LC_LOAD_WEAK_DYLIB | LC_REEXPORT_DYLIB | LC_LOAD_UPWARD_DYLIB)
    }
}

impl Section {
    pub fn kind(&self) -> u32 {
        self.flags & SECTION_TYPE
    }

    pub fn is_zeros(&self) -> bool {
        matches!(self.kind(), S_ZEROFILL | S_GB_ZEROFILL | S_THREAD_LOCAL_ZEROFILL)
    }

    pub fn is_thread_data(&self) -> bool {
        matches!(self.kind(), S_THREAD_LOCAL_REGULAR | S_THREAD_LOCAL_ZEROFILL)
    }

    pub fn is_code(&self) -> bool {
        self.flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS) != 0
    }

    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }
}

impl Symbol {
    pub fn is_stab(&self) -> bool {
        self.kind & N_STAB != 0
    }

    pub fn is_external(&self) -> bool {
        !self.is_stab() && self.kind & N_EXT != 0
    }

    /// `kind` is one of `N_SECT` and its like.
    pub fn is(&self, kind: u8) -> bool {
        !self.is_stab() && self.kind & N_TYPE == kind
    }

    pub fn has(&self, bit: u16) -> bool {
        self.description & bit != 0
    }
}

fn fixed_name(bytes: Bytes) -> Name {
    text(bytes[..16].split(|&byte| byte == 0).next().unwrap())
}

pub fn is_macho(bytes: Bytes) -> bool {
    bytes.starts_with(&MH_MAGIC_64.to_le_bytes())
}

/// The part of a universal file that is for one processor. Any other file is given whole.
pub fn slice(bytes: Bytes, is_arm: bool) -> Bytes {
    let word = |index: usize| u32_at(bytes, 4 * index).swap_bytes();
    if !bytes.starts_with(&FAT_MAGIC.to_be_bytes()) {
        return bytes;
    }
    let cpu = if is_arm { CPU_TYPE_ARM64 } else { CPU_TYPE_X86_64 };
    let entry = (0..word(1) as usize).map(|index| 2 + 5 * index).find(|&entry| word(entry) == cpu);
    entry.map_or(&[], |entry| &bytes[word(entry + 2) as usize..][..word(entry + 3) as usize])
}

impl File {
    pub fn read(bytes: Bytes) -> Self {
        assert!(is_macho(bytes), "it is no Mach-O file of 64 bits");
        let mut file = Self {
            bytes,
            is_arm: u32_at(bytes, 4) == CPU_TYPE_ARM64,
            file_type: u32_at(bytes, 12),
            flags: u32_at(bytes, 24),
            commands: Vec::new(),
            segments: Vec::new(),
            sections: Vec::new(),
            symbols: Vec::new(),
        };
        let mut rest = &bytes[32..][..u32_at(bytes, 20) as usize];
        for _ in 0..u32_at(bytes, 16) {
            let (bytes, after) = rest.split_at(u32_at(rest, 4) as usize);
            file.add(Command { kind: u32_at(rest, 0), bytes });
            rest = after;
        }
        assert!(rest.is_empty(), "the load commands are shorter than the header says");
        file
    }

    fn add(&mut self, command: Command) {
        self.commands.push(command);
        if command.kind == LC_SYMTAB {
            let strings = self.table(command, 2);
            for entry in self.bytes[command.word(0) as usize..][..16 * command.word(1) as usize].chunks(16) {
                let name = name_at(strings, u32_at(entry, 0));
                self.symbols.push(Symbol {
                    name,
                    kind: entry[4],
                    section: entry[5],
                    description: u16_at(entry, 6),
                    value: u64_at(entry, 8),
                });
            }
        }
        if command.kind != LC_SEGMENT_64 {
            return;
        }
        let header = command.bytes;
        assert_eq!(
            header.len(),
            72 + 80 * u32_at(header, 64) as usize,
            "a segment's command has the wrong size"
        );
        for header in header[72..].chunks(80) {
            let mut section = Section {
                name: fixed_name(header),
                segment_name: fixed_name(&header[16..]),
                segment: self.segments.len(),
                address: u64_at(header, 32),
                size: u64_at(header, 40),
                offset: u32_at(header, 48).into(),
                alignment_log2: u32_at(header, 52),
                records: &self.bytes[u32_at(header, 56) as usize..][..8 * u32_at(header, 60) as usize],
                flags: u32_at(header, 64),
                first_indirect: u32_at(header, 68),
                stub_size: u32_at(header, 72),
                data: &[],
            };
            if !section.is_zeros() {
                section.data = &self.bytes[section.offset as usize..][..section.size as usize];
            }
            self.sections.push(section);
        }
        self.segments.push(Segment {
            name: fixed_name(&header[8..]),
            address: u64_at(header, 24),
            size: u64_at(header, 32),
            offset: u64_at(header, 40),
            file_size: u64_at(header, 48),
            most_protection: u32_at(header, 56),
            protection: u32_at(header, 60),
            flags: u32_at(header, 68),
        });
    }

    pub fn command(&self, kind: u32) -> Option<Command> {
        self.commands.iter().copied().find(|command| command.kind == kind)
    }

    pub fn texts(&self, kind: u32) -> Vec<Name> {
        self.commands.iter().filter(|command| command.kind == kind).map(Command::text).collect()
    }

    /// The bytes whose offset and size are the command's fields from `index` on.
    pub fn table(&self, command: Command, index: usize) -> Bytes {
        &self.bytes[command.word(index) as usize..][..command.word(index + 1) as usize]
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn section_at(&self, address: u64) -> Option<&Section> {
        self.sections.iter().find(|section| section.holds(address))
    }
}
