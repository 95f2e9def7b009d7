//! Decodes an atom's relocations each time that they are needed, which costs less than keeping them.
//!
//! A record is *external* if it names a symbol. Otherwise it names a section, and its field holds an address of the
//! object's own, which tells the atom.

use index_vec::IndexVec;
use object::LittleEndian as LE;

use super::atom::{Atom, Body, InputSection};
use super::file::File;
use crate::base::sys::Bytes;
use crate::macho::arch::Cpu;
use crate::macho::model::relocation::{Access, Fields, Form, Meaning, Record, Relocation};
use crate::macho::model::symbol::{Location, Target};
use crate::passes::graph::SectionId;

/// A record that cannot be understood.
#[derive(Clone, Copy)]
pub struct BadRecord {
    /// From the start of the atom.
    pub offset: u32,
    pub kind: u8,
    pub cause: &'static str,
}

pub struct Relocations<'p, 'a> {
    cpu: Cpu,
    file: &'p File<'a>,
    atoms: &'p [Atom],
    section: &'p InputSection<'a>,
    start: u32,
    data: Bytes<'a>,
    records: &'a [Record],
    made: &'p [Relocation],
}

const UNKNOWN: &str = "held does not know this type with this size";
const UNPAIRED: &str = "it lacks the record that completes it";
const NO_TARGET: &str = "it names a symbol or a section that does not exist";

impl<'p, 'a> Relocations<'p, 'a> {
    #[inline]
    pub fn new(cpu: Cpu, file: &'p File<'a>, atoms: &'p IndexVec<SectionId, Atom>, atom: &Atom) -> Self {
        let section = &file.sections[atom.section as usize];
        let (records, made) = match &section.body {
            Body::Stored { records, .. } => {
                (&records[atom.records.start as usize..atom.records.end as usize], &[][..])
            }
            Body::Zeros => (&[][..], &[][..]),
            Body::Made { relocations, .. } => (&[][..], &relocations[..]),
        };
        Self {
            cpu,
            file,
            atoms: &atoms.raw,
            section,
            start: atom.start,
            data: section.data_of(atom),
            records,
            made,
        }
    }

    /// Whether any field holds an address of the object's own.
    pub fn names_a_section(&self) -> bool {
        self.records
            .iter()
            .map(Fields::from)
            .any(|fields| !fields.is_external && self.cpu.meaning(fields) != Meaning::Addend)
    }

    /// Passes over the records outside these offsets of the atom.
    pub fn within(mut self, first: u32, end: u32) -> Self {
        let offset = |record: &Record| record.r_word0.get(LE) - self.start;
        let records = &self.records[self.records.partition_point(|record| offset(record) >= end)..];
        self.records = &records[..records.partition_point(|record| offset(record) >= first)];
        self
    }

    #[inline(always)]
    fn decode(&mut self, first: Fields) -> Result<Relocation, &'static str> {
        let mut fields = first;
        let mut meaning = self.cpu.meaning(first);
        let prefix = meaning;
        if matches!(prefix, Meaning::Addend | Meaning::Subtractor) {
            fields = self.records.split_off_first().ok_or(UNPAIRED)?.into();
            meaning = self.cpu.meaning(fields);
            if fields.offset != first.offset || fields.size != first.size {
                return Err(UNPAIRED);
            }
        }
        let Meaning::Whole(mut form, mut access) = meaning else { return Err(UNKNOWN) };
        let offset = fields.offset - self.start;
        let field = self.data.get(offset as usize..).and_then(|rest| rest.get(..fields.size));
        let field = field.ok_or("its field lies outside its function or variable")?;
        let is_data = matches!(form, Form::Pointer | Form::Absolute32);
        let mut addend = 0;
        if is_data || self.cpu.has_addends_in_code() {
            addend = match field.first_chunk() {
                Some(&word) => i64::from_le_bytes(word),
                None => i32::from_le_bytes([field[0], field[1], field[2], field[3]]).into(),
            };
        }
        match prefix {
            Meaning::Addend if access == Access::Direct || access == Access::Call => {
                addend = addend.wrapping_add(((first.referent << 8) as i32 >> 8).into());
            }
            Meaning::Subtractor if is_data => {
                let subtrahend = self.subtrahend(first, &mut addend)?;
                form = if form == Form::Pointer {
                    Form::Difference64(subtrahend)
                } else {
                    Form::Difference32(subtrahend)
                };
            }
            Meaning::Addend | Meaning::Subtractor => return Err(UNPAIRED),
            _ => {}
        }
        if let Form::Relative(to_end @ 4..) = form {
            addend += i64::from(to_end) - 4;
            if !fields.is_external {
                addend = addend
                    .wrapping_add_unsigned(self.section.address)
                    .wrapping_add(i64::from(fields.offset) + 4);
            }
        }
        let target = if fields.is_external {
            *self.file.targets.get(fields.referent as usize).ok_or(NO_TARGET)?
        } else {
            self.locate(fields.referent, &mut addend)?
        };
        if access == Access::Call {
            access = Access::of_branch(target, addend);
        }
        if matches!(access, Access::Load | Access::ThreadLoad)
            && !self.cpu.may_relax(&self.data[..offset as usize], addend)
        {
            access = Access::Slot;
        }
        Ok(Relocation { offset, form, access, target, addend })
    }

    /// An unnamed one can only lie before its section's first symbol, so it counts from the section's start.
    fn subtrahend(&self, fields: Fields, addend: &mut i64) -> Result<Target, &'static str> {
        if fields.is_external {
            return self.file.targets.get(fields.referent as usize).copied().ok_or(NO_TARGET);
        }
        let index = (fields.referent as usize).wrapping_sub(1);
        let mut address = self.file.sections.get(index).ok_or(NO_TARGET)?.address as i64;
        *addend = addend.wrapping_add(address);
        self.locate(fields.referent, &mut address)
    }

    /// Turns an `address` in the section with this `number` into a target and its addend.
    fn locate(&self, number: u32, address: &mut i64) -> Result<Target, &'static str> {
        if number == 0 || number as usize > self.file.object.sections.len() {
            return Err(NO_TARGET);
        }
        let Some((atom, offset)) = self.file.locate(self.atoms, 0, number, *address as u64) else {
            return Ok(Target::Dropped);
        };
        *address = offset;
        Ok(Target::Place(Location::start_of(atom)))
    }
}

impl Iterator for Relocations<'_, '_> {
    type Item = Result<Relocation, BadRecord>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Some(record) = self.records.split_off_first() else {
            return self.made.split_off_first().map(|&relocation| Ok(relocation));
        };
        let fields = Fields::from(record);
        Some(self.decode(fields).map_err(|cause| BadRecord {
            offset: fields.offset - self.start,
            kind: fields.kind,
            cause,
        }))
    }
}
