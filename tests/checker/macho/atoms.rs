//! The pieces of an object that a linker may move or drop, with their references and their unwind info.

use object::macho::*;

use super::file::{File, Section};
use super::unwind::{self, Unwind};
use crate::bytes::{Name, sign_extend, signed_at, u32_at};

pub struct Atom {
    pub object: usize,
    pub section: usize,
    /// From the start of its section.
    pub start: u64,
    pub size: u64,
    /// Equal ones may be one, and one may be in the output twice.
    pub is_literal: bool,
    /// Indices among its object's symbols.
    pub symbols: Vec<usize>,
    /// By offset.
    pub references: Vec<Reference>,
    pub unwinds: Vec<Unwind>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Referent {
    Name(Name),
    /// An index among all atoms, and an offset in that one.
    At(usize, u64),
    Number(u64),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Field {
    /// With its size.
    Absolute(u64),
    Difference(u64, Referent),
    /// With the distance from the field to where it counts from.
    Relative(u64),
    Branch,
    Page,
    PageOffset,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Way {
    Direct,
    Call,
    /// It loads a slot, unless the linker has rewritten it.
    Load,
    Slot,
}

#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub offset: u64,
    pub field: Field,
    pub way: Way,
    pub target: Referent,
    pub addend: u64,
}

impl Field {
    pub fn size(self) -> u64 {
        if let Self::Absolute(size) | Self::Difference(size, _) = self { size } else { 4 }
    }
}

#[derive(Clone, Copy)]
pub struct Record {
    pub offset: u64,
    pub index: usize,
    pub is_external: bool,
    pub size: u64,
    pub kind: u8,
}

pub fn records(section: &Section) -> impl Iterator<Item = Record> {
    section.records.chunks(8).map(|record| {
        let word = u32_at(record, 4);
        let offset = u32_at(record, 0).into();
        Record {
            offset,
            index: (word & 0xff_ffff) as usize,
            is_external: word >> 27 & 1 == 1,
            size: 1 << (word >> 25 & 3),
            kind: (word >> 28) as u8,
        }
    })
}

fn is_linked(section: &Section) -> bool {
    !matches!(section.segment_name, "__DWARF" | "__LD" | "__LLVM")
        && !matches!(section.name, "__eh_frame" | "__llvm_addrsig" | "__objc_imageinfo")
}

/// One object's atoms, which lie among all from `first` on.
pub struct Cutter<'a> {
    pub file: &'a File,
    pub atoms: &'a mut Vec<Atom>,
    first: usize,
}

pub fn cut(file: &File, object: usize, atoms: &mut Vec<Atom>) {
    let mut cutter = Cutter { file, first: atoms.len(), atoms };
    for (index, section) in file.sections.iter().enumerate().filter(|(_, section)| is_linked(section)) {
        let (mut starts, is_literal) = starts(file, index);
        starts.push(section.size);
        for pair in starts.windows(2) {
            let (symbols, references, unwinds) = Default::default();
            cutter.atoms.push(Atom {
                object,
                section: index,
                start: pair[0],
                size: pair[1] - pair[0],
                is_literal,
                symbols,
                references,
                unwinds,
            });
        }
    }
    for (index, symbol) in file.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is(N_SECT)) {
        if let Some((atom, _)) = cutter.locate(symbol.section.into(), symbol.value) {
            cutter.atoms[atom].symbols.push(index);
        }
    }
    for (index, _) in file.sections.iter().enumerate().filter(|(_, section)| is_linked(section)) {
        cutter.read_references(index);
    }
    unwind::read_object(&mut cutter);
    for atom in &mut cutter.atoms[cutter.first..] {
        atom.references.sort_by_key(|reference| reference.offset);
    }
}

/// Also gives whether the atoms are literals.
fn starts(file: &File, index: usize) -> (Vec<u64>, bool) {
    let section = &file.sections[index];
    let unit = match (section.kind(), section.name) {
        (S_CSTRING_LITERALS, _) => {
            let after_zeros = (1..section.size).filter(|&offset| section.data[offset as usize - 1] == 0);
            return ([0].into_iter().chain(after_zeros).collect(), true);
        }
        (S_4BYTE_LITERALS, _) => 4,
        (S_8BYTE_LITERALS, _) | (_, "__objc_selrefs" | "__objc_classrefs") => 8,
        (S_16BYTE_LITERALS, _) => 16,
        (_, "__cfstring") => 32,
        _ => {
            let mut starts = vec![0];
            if file.flags & MH_SUBSECTIONS_VIA_SYMBOLS != 0 {
                let own = file
                    .symbols
                    .iter()
                    .filter(|symbol| symbol.is(N_SECT) && usize::from(symbol.section) == index + 1);
                starts.extend(
                    own.filter(|symbol| !symbol.has(N_ALT_ENTRY))
                        .map(|symbol| symbol.value - section.address),
                );
            }
            starts.sort_unstable();
            starts.dedup();
            return (starts, false);
        }
    };
    ((0..section.size.max(1)).step_by(unit).collect(), true)
}

impl Cutter<'_> {
    /// The atom that has `address` of the section with this `number`, and the offset there.
    pub fn locate(&self, number: usize, address: u64) -> Option<(usize, u64)> {
        let offset = address.wrapping_sub(self.file.sections[number - 1].address);
        let key = (number - 1, (offset as i64).max(0) as u64);
        let own = &self.atoms[self.first..];
        let index = own.partition_point(|atom| (atom.section, atom.start) <= key).checked_sub(1)?;
        if own[index].section == key.0 {
            Some((self.first + index, offset.wrapping_sub(own[index].start)))
        } else {
            None
        }
    }

    pub fn referent(&self, index: usize) -> Referent {
        let symbol = &self.file.symbols[index];
        if symbol.is_external() {
            Referent::Name(symbol.name)
        } else if symbol.is(N_ABS) {
            Referent::Number(symbol.value)
        } else {
            let (atom, offset) =
                self.locate(symbol.section.into(), symbol.value).expect("a reference leads out of the link");
            Referent::At(atom, offset)
        }
    }

    fn read_references(&mut self, index: usize) {
        let section = &self.file.sections[index];
        let mut all = records(section);
        while let Some(first) = all.next() {
            let is_addend = self.file.is_arm && first.kind == ARM64_RELOC_ADDEND;
            let is_subtractor =
                first.kind == if self.file.is_arm { ARM64_RELOC_SUBTRACTOR } else { X86_64_RELOC_SUBTRACTOR };
            let record = if is_addend || is_subtractor { all.next().unwrap() } else { first };
            let (mut field, way) = meaning(self.file.is_arm, record);
            let mut addend = if is_addend { sign_extend(first.index as u64, 24) } else { 0 };
            if !self.file.is_arm || matches!(field, Field::Absolute(_)) {
                addend = signed_at(section.data, record.offset as usize, record.size as usize);
            }
            if is_subtractor && first.is_external {
                field = Field::Difference(record.size, self.referent(first.index));
            } else if is_subtractor {
                let start = self.file.sections[first.index - 1].address;
                field = Field::Difference(
                    record.size,
                    Referent::At(self.locate(first.index, start).unwrap().0, 0),
                );
                addend = addend.wrapping_add(start);
            }
            let place = section.address + record.offset;
            if let (false, Field::Relative(to_end)) = (self.file.is_arm, field) {
                addend = addend.wrapping_add(if record.is_external { to_end - 4 } else { place + to_end });
            }
            let target = if record.is_external {
                self.referent(record.index)
            } else {
                let (atom, offset) = self
                    .locate(record.index, std::mem::take(&mut addend))
                    .expect("a reference leads out of the link");
                addend = offset;
                Referent::At(atom, 0)
            };
            let (atom, offset) = self.locate(index + 1, place).unwrap();
            self.atoms[atom].references.push(Reference { offset, field, way, target, addend });
        }
    }
}

fn meaning(is_arm: bool, record: Record) -> (Field, Way) {
    match (is_arm, record.kind) {
        (_, 0) => (Field::Absolute(record.size), Way::Direct),
        (true, ARM64_RELOC_BRANCH26) => (Field::Branch, Way::Call),
        (true, ARM64_RELOC_PAGE21) => (Field::Page, Way::Direct),
        (true, ARM64_RELOC_PAGEOFF12) => (Field::PageOffset, Way::Direct),
        (true, ARM64_RELOC_GOT_LOAD_PAGE21 | ARM64_RELOC_TLVP_LOAD_PAGE21) => (Field::Page, Way::Load),
        (true, ARM64_RELOC_GOT_LOAD_PAGEOFF12 | ARM64_RELOC_TLVP_LOAD_PAGEOFF12) => {
            (Field::PageOffset, Way::Load)
        }
        (true, ARM64_RELOC_POINTER_TO_GOT) => (Field::Relative(0), Way::Slot),
        (false, X86_64_RELOC_SIGNED) => (Field::Relative(4), Way::Direct),
        (false, X86_64_RELOC_SIGNED_1) => (Field::Relative(5), Way::Direct),
        (false, X86_64_RELOC_SIGNED_2) => (Field::Relative(6), Way::Direct),
        (false, X86_64_RELOC_SIGNED_4) => (Field::Relative(8), Way::Direct),
        (false, X86_64_RELOC_BRANCH) => (Field::Relative(4), Way::Call),
        (false, X86_64_RELOC_GOT_LOAD | X86_64_RELOC_TLV) => (Field::Relative(4), Way::Load),
        (false, X86_64_RELOC_GOT) => (Field::Relative(4), Way::Slot),
        (_, kind) => panic!("the relocation type {kind} is unknown"),
    }
}
