//! Writes objects and archives, with no assembler.

use std::io::Cursor;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember, write_archive_to_stream};
use object::elf::*;
use object::write::{Comdat, Object, Relocation, SectionId, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, ComdatKind, Endianness, FileFlags, RelocationFlags, SectionFlags,
    SectionKind, SymbolFlags, SymbolKind, SymbolScope,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    X86_64,
    Aarch64,
}

/// How code reaches a symbol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Call,
    ThroughGot,
    Direct,
    ThreadLocal,
}

#[derive(Clone, Copy)]
pub struct Attributes {
    pub binding: u8,
    pub kind: u8,
    pub visibility: u8,
}

impl Attributes {
    pub const GLOBAL: Self = Self { binding: STB_GLOBAL, kind: STT_NOTYPE, visibility: STV_DEFAULT };
    pub const LOCAL: Self = Self { binding: STB_LOCAL, ..Self::GLOBAL };
}

pub struct ObjectFile {
    machine: Machine,
    object: Object<'static>,
}

impl ObjectFile {
    pub fn new(machine: Machine) -> Self {
        let architecture = match machine {
            Machine::X86_64 => Architecture::X86_64,
            Machine::Aarch64 => Architecture::Aarch64,
        };
        let mut file =
            Self { machine, object: Object::new(BinaryFormat::Elf, architecture, Endianness::Little) };
        file.section(".note.GNU-stack", SHT_PROGBITS, 0, &[], 1);
        file
    }

    /// Of a section of the type `SHT_NOBITS`, only the length of `bytes` counts.
    pub fn section(&mut self, name: &str, kind: u32, flags: u32, bytes: &[u8], alignment: u64) -> SectionId {
        let section_kind =
            if kind == SHT_NOBITS { SectionKind::UninitializedData } else { SectionKind::Elf(kind) };
        let id = self.object.add_section(Vec::new(), name.into(), section_kind);
        let section = self.object.section_mut(id);
        section.flags = SectionFlags::Elf { sh_flags: flags.into() };
        if kind == SHT_NOBITS {
            section.append_bss(bytes.len() as u64, alignment);
        } else {
            section.append_data(bytes, alignment);
        }
        id
    }

    pub fn symbol(
        &mut self,
        name: &str,
        attributes: Attributes,
        place: SymbolSection,
        value: u64,
        size: u64,
    ) -> SymbolId {
        let Attributes { binding, kind, visibility } = attributes;
        self.object.add_symbol(Symbol {
            name: name.into(),
            value,
            size,
            kind: SymbolKind::Data,
            scope: if binding == STB_LOCAL { SymbolScope::Compilation } else { SymbolScope::Dynamic },
            weak: binding == STB_WEAK,
            section: place,
            flags: SymbolFlags::Elf { st_info: binding << 4 | kind, st_other: visibility },
        })
    }

    pub fn label(&mut self, name: &str, attributes: Attributes, section: SectionId) -> SymbolId {
        self.symbol(name, attributes, SymbolSection::Section(section), 0, 0)
    }

    /// GNU ld honours `SHF_GNU_RETAIN` and `STB_GNU_UNIQUE` only in such a file.
    pub fn mark_as_gnu(&mut self) {
        self.object.flags = FileFlags::Elf { os_abi: ELFOSABI_GNU, abi_version: 0, e_flags: 0 };
    }

    pub fn group(&mut self, signature: SymbolId, section: SectionId) {
        if let SectionFlags::Elf { sh_flags } = &mut self.object.section_mut(section).flags {
            *sh_flags |= u64::from(SHF_GROUP);
        }
        self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol: signature, sections: vec![section] });
    }

    /// Makes the word at `offset` a pointer to `target`.
    pub fn point(&mut self, section: SectionId, offset: u64, target: SymbolId) {
        let kind = if self.machine == Machine::X86_64 { R_X86_64_64 } else { R_AARCH64_ABS64 };
        self.relocate(section, offset, target, kind, 0);
    }

    /// Appends instructions that use `target`.
    pub fn access(&mut self, section: SectionId, access: Access, target: SymbolId) {
        if self.machine == Machine::X86_64 {
            let (opcode, kind): (&[u8], u32) = match access {
                Access::Call => (&[0xe8], R_X86_64_PLT32),
                Access::ThroughGot => (&[0x48, 0x8b, 0x05], R_X86_64_REX_GOTPCRELX),
                Access::Direct => (&[0x48, 0x8d, 0x05], R_X86_64_PC32),
                Access::ThreadLocal => (&[0x48, 0x8b, 0x05], R_X86_64_GOTTPOFF),
            };
            self.object.append_section_data(section, opcode, 1);
            let offset = self.object.append_section_data(section, &[0; 4], 1);
            return self.relocate(section, offset, target, kind, -4);
        }
        const BL: u32 = 0x9400_0000;
        const ADRP: u32 = 0x9000_0000;
        const LDR: u32 = 0xf940_0000;
        const ADD: u32 = 0x9100_0000;
        let instructions: &[(u32, u32)] = match access {
            Access::Call => &[(BL, R_AARCH64_CALL26)],
            Access::ThroughGot => &[(ADRP, R_AARCH64_ADR_GOT_PAGE), (LDR, R_AARCH64_LD64_GOT_LO12_NC)],
            Access::Direct => &[(ADRP, R_AARCH64_ADR_PREL_PG_HI21), (ADD, R_AARCH64_ADD_ABS_LO12_NC)],
            Access::ThreadLocal => {
                &[(ADRP, R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21), (LDR, R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC)]
            }
        };
        for &(instruction, kind) in instructions {
            let offset = self.object.append_section_data(section, &instruction.to_le_bytes(), 4);
            self.relocate(section, offset, target, kind, 0);
        }
    }

    fn relocate(&mut self, section: SectionId, offset: u64, symbol: SymbolId, r_type: u32, addend: i64) {
        let relocation = Relocation { offset, symbol, addend, flags: RelocationFlags::Elf { r_type } };
        self.object.add_relocation(section, relocation).unwrap();
    }

    pub fn finish(self) -> Vec<u8> {
        self.object.write().unwrap()
    }
}

pub fn archive(members: Vec<(String, Vec<u8>)>) -> Vec<u8> {
    let members: Vec<NewArchiveMember> = members
        .into_iter()
        .map(|(name, bytes)| NewArchiveMember::new(bytes, &DEFAULT_OBJECT_READER, name))
        .collect();
    let mut bytes = Cursor::new(Vec::new());
    write_archive_to_stream(&mut bytes, &members, ArchiveKind::Gnu, false, None).unwrap();
    bytes.into_inner()
}
