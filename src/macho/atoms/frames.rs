//! Reads `__eh_frame`. Its pointers count from their own fields, and an assembler may resolve them itself, with no
//! relocation. So each is worked out as an address in the object, which then tells the atom.

use std::cmp::Reverse;

use gimli::{DwEhPe, EndianSlice, LittleEndian, Reader, constants};
use object::LittleEndian as LE;

use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::macho::model::names::TEXT;
use crate::macho::model::relocation::{Fields, Record};
use crate::macho::model::symbol::{Location, Target};
use crate::macho::program::{Atom, Body, Cie, Fde, File, Function};

type Outcome<T> = Result<T, &'static str>;

const CUT_SHORT: &str = "a record is cut short";

/// Fills in the file's CIEs and FDEs, and gives the functions that they describe.
pub fn read(file: &mut File, atoms: &[Atom], first_id: u32) -> Outcome<Vec<Function>> {
    let mut functions = Vec::new();
    let Some(section) = file.sections.iter().find(|section| section.name.is(TEXT, "__eh_frame")) else {
        return Ok(functions);
    };
    let Body::Stored { data, records } = section.body else { return Ok(functions) };
    let frames = Frames { file, atoms, first_id, address: section.address, data, records };
    let mut cies = Map::default();
    let mut fdes = Vec::new();
    let mut offset = 0;
    while let Some(&length) = data[offset..].first_chunk::<4>()
        && length != [0; 4]
    {
        let bytes = data[offset..].get(..4 + u32::from_le_bytes(length) as usize).ok_or(CUT_SHORT)?;
        if bytes.len() < Fde::START_FIELD {
            return Err(CUT_SHORT);
        }
        let cie_field = offset + Fde::CIE_FIELD;
        match frames.value(cie_field, 4)? {
            0 => {
                cies.insert(offset, frames.read_cie(offset, bytes)?);
            }
            distance => {
                let (index, _, cie) = cies
                    .get_full(&cie_field.wrapping_sub(distance as usize))
                    .ok_or("an FDE has no CIE before it")?;
                if let Some((mut function, lsda_field)) = frames.read_fde(offset, bytes, cie)? {
                    function.fde = Some(fdes.len() as u32);
                    functions.push(function);
                    fdes.push(Fde { bytes, cie: index as u32, lsda_field });
                }
            }
        }
        offset += bytes.len();
    }
    file.cies = cies.into_values().collect();
    file.fdes = fdes;
    Ok(functions)
}

/// The place of `address` in the section with this `number`.
pub fn location(file: &File, atoms: &[Atom], first_id: u32, number: u32, address: u64) -> Option<Location> {
    let (atom, offset) = file.locate(atoms, first_id, number, address)?;
    let offset = u32::try_from(offset).ok()?;
    if offset <= atoms[(atom.0 - first_id) as usize].size { Some(Location { atom, offset }) } else { None }
}

struct Frames<'f, 'a> {
    file: &'f File<'a>,
    atoms: &'f [Atom],
    first_id: u32,
    address: u64,
    data: Bytes<'a>,
    records: &'a [Record],
}

impl<'a> Frames<'_, 'a> {
    fn records_at(&self, offset: usize) -> impl Iterator<Item = Fields> {
        let key = Reverse(offset as u32);
        let first = self.records.partition_point(|record| Reverse(record.r_word0.get(LE)) < key);
        self.records[first..]
            .iter()
            .map(Fields::from)
            .take_while(move |fields| fields.offset as usize == offset)
    }

    /// What a field would hold if the object were linked where it is.
    fn value(&self, offset: usize, size: usize) -> Outcome<i64> {
        let mut field = EndianSlice::new(self.data.get(offset..).unwrap_or_default(), LittleEndian);
        let content = if size == 8 { field.read_i64() } else { field.read_i32().map(i64::from) };
        let mut value = content.map_err(|_| CUT_SHORT)?;
        for fields in self.records_at(offset).filter(|fields| fields.is_external) {
            let symbol =
                self.file.object.symbols.get(fields.referent as usize).ok_or("it names no symbol")?;
            // Both machines give the plain address type 0. The only other one here is the subtractor.
            let address = symbol.n_value.get(LE);
            value = if fields.kind == 0 {
                value.wrapping_add_unsigned(address)
            } else {
                value.wrapping_sub_unsigned(address)
            };
        }
        Ok(value)
    }

    fn pointee(&self, offset: usize, size: usize) -> Outcome<Option<Location>> {
        let address = self.address.wrapping_add(offset as u64).wrapping_add_signed(self.value(offset, size)?);
        let number = self.file.section_at(address);
        Ok(number.and_then(|number| location(self.file, self.atoms, self.first_id, number, address)))
    }

    fn read_cie(&self, offset: usize, bytes: Bytes<'a>) -> Outcome<Cie<'a>> {
        let short = |_| CUT_SHORT;
        let mut cie = Cie { bytes, personality: None, start_size: 8, lsda_size: 0 };
        let mut reader = EndianSlice::new(&bytes[Fde::START_FIELD..], LittleEndian);
        let version = reader.read_u8().map_err(short)?;
        let letters = reader.read_null_terminated_slice().map_err(short)?.slice();
        if !matches!(version, 1 | 3) || !letters.starts_with(b"z") || !letters.contains(&b'R') {
            return Err("a CIE is of a version or a kind that held does not know");
        }
        // These are the two alignments, the return register, and the size of the augmentation.
        for _ in 0..4 {
            reader.skip_leb128().map_err(short)?;
        }
        for letter in &letters[1..] {
            match letter {
                b'L' => cie.lsda_size = pointer_size(reader.read_u8().map_err(short)?)?,
                b'R' => cie.start_size = pointer_size(reader.read_u8().map_err(short)?)?,
                b'P' => {
                    const THROUGH_A_SLOT: u8 = 0x9b;
                    let encoding = reader.read_u8().map_err(short)?;
                    let field = bytes.len() - reader.len();
                    reader.skip(4).map_err(short)?;
                    let record = self
                        .records_at(offset + field)
                        .find(|fields| fields.is_external && fields.is_relative);
                    let target: Option<&Target> =
                        record.and_then(|fields| self.file.targets.get(fields.referent as usize));
                    let (THROUGH_A_SLOT, Some(&target)) = (encoding, target) else {
                        return Err("a CIE does not reach its personality through the GOT");
                    };
                    cie.personality = Some((field, target));
                }
                _ => {}
            }
        }
        Ok(cie)
    }

    /// Also gives the offset of the pointer to the exception table. An FDE of an empty function gives `None`.
    fn read_fde(&self, offset: usize, bytes: Bytes, cie: &Cie) -> Outcome<Option<(Function, u32)>> {
        let length_field = Fde::START_FIELD + cie.start_size;
        let mut reader =
            EndianSlice::new(bytes.get(length_field + cie.start_size..).ok_or(CUT_SHORT)?, LittleEndian);
        reader.skip_leb128().map_err(|_| CUT_SHORT)?;
        let lsda_field = bytes.len() - reader.len();
        if reader.len() < cie.lsda_size {
            return Err(CUT_SHORT);
        }
        let length = self.value(offset + length_field, cie.start_size)? as u32;
        if length == 0 {
            return Ok(None);
        }
        let start = self
            .pointee(offset + Fde::START_FIELD, cie.start_size)?
            .ok_or("an FDE describes nothing of its object")?;
        let mut lsda = None;
        if cie.lsda_size > 0 && self.value(offset + lsda_field, cie.lsda_size)? != 0 {
            lsda = Some(
                self.pointee(offset + lsda_field, cie.lsda_size)?
                    .ok_or("an FDE's exception table is not in its object")?,
            );
        }
        let personality = cie.personality.map(|(_, target)| target);
        Ok(Some((Function { start, length, encoding: 0, fde: None, personality, lsda }, lsda_field as u32)))
    }
}

fn pointer_size(encoding: u8) -> Outcome<usize> {
    let encoding = DwEhPe(encoding);
    let is_relative = encoding.application() == constants::DW_EH_PE_pcrel && !encoding.is_indirect();
    match encoding.format() {
        constants::DW_EH_PE_absptr | constants::DW_EH_PE_sdata8 if is_relative => Ok(8),
        constants::DW_EH_PE_sdata4 if is_relative => Ok(4),
        _ => Err("a CIE encodes pointers in a way that held does not know"),
    }
}
