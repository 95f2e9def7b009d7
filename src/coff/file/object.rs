//! A COFF object, of the ordinary kind or the big one, which has room for more than 65,279 sections.

use std::fmt::Display;
use std::ops::RangeInclusive;

use object::LittleEndian as LE;
use object::pe::{self, AnonObjectHeaderBigobj, ImageFileHeader, ImageSectionHeader};

use crate::base::diag::{Error, Result};
use crate::base::sys::Bytes;
use crate::base::text::Text;
use crate::coff::arch::Machine;
use crate::input::InputId;
use crate::pdb::codeview::compilation::Compilation;

pub use pe::ImageRelocation as Relocation;

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub id: InputId<'a>,
    pub bytes: Bytes<'a>,
    pub machine: Machine,
    /// Section numbers start at 1.
    pub headers: &'a [ImageSectionHeader],
    /// Symbols, each followed by its auxiliary records.
    pub records: Bytes<'a>,
    pub(super) record_size: usize,
    pub strings: Bytes<'a>,
    /// Bitcode has no sections and no records.
    pub is_bitcode: bool,
}

#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    name_field: &'a [u8; 8],
    pub value: u32,
    /// A section's number, or `IMAGE_SYM_UNDEFINED`, `_ABSOLUTE` or `_DEBUG`.
    pub section: i32,
    pub kind: u16,
    pub class: u8,
    pub auxiliary_count: u8,
}

impl Symbol<'_> {
    pub fn is_external(&self) -> bool {
        matches!(self.class, pe::IMAGE_SYM_CLASS_EXTERNAL | pe::IMAGE_SYM_CLASS_WEAK_EXTERNAL)
    }

    pub fn is_function(&self) -> bool {
        self.kind >> pe::IMAGE_SYM_DTYPE_SHIFT == pe::IMAGE_SYM_DTYPE_FUNCTION
    }

    /// Whether the symbol stands for its section, which its auxiliary record then describes.
    pub fn is_section_definition(&self) -> bool {
        self.class == pe::IMAGE_SYM_CLASS_STATIC
            && self.auxiliary_count > 0
            && self.kind == 0
            && self.section > 0
    }
}

pub fn machine_of(id: InputId, number: u16) -> Result<Machine> {
    Machine::of_number(number).map_err(|cause| Error::bad_file(id, cause))
}

impl<'a> Object<'a> {
    pub fn empty(id: InputId<'a>) -> Self {
        Self {
            id,
            bytes: &[],
            machine: Machine::default(),
            headers: &[],
            records: &[],
            record_size: pe::IMAGE_SIZEOF_SYMBOL,
            strings: &[],
            is_bitcode: false,
        }
    }

    pub fn parse(id: InputId<'a>, bytes: Bytes<'a>) -> Result<Self> {
        let cut_short = |what| Error::bad_file(id, format_args!("damaged object: its {what} is cut short"));
        let mut object = Self { bytes, ..Self::empty(id) };
        let section_count;
        let after_header;
        let symbols_start;
        let symbol_count;
        if bytes.starts_with(&[0, 0, 0xff, 0xff]) {
            let (header, rest) =
                object::from_bytes::<AnonObjectHeaderBigobj>(bytes).map_err(|()| cut_short("header"))?;
            object.machine = machine_of(id, header.machine.get(LE))?;
            object.record_size = pe::IMAGE_SIZEOF_SYMBOL_EX;
            section_count = header.number_of_sections.get(LE) as usize;
            after_header = rest;
            symbols_start = header.pointer_to_symbol_table.get(LE) as usize;
            symbol_count = header.number_of_symbols.get(LE) as usize;
        } else {
            let (header, rest) =
                object::from_bytes::<ImageFileHeader>(bytes).map_err(|()| cut_short("header"))?;
            object.machine = machine_of(id, header.machine.get(LE))?;
            section_count = header.number_of_sections.get(LE).into();
            after_header = rest.get(header.size_of_optional_header.get(LE).into()..).unwrap_or_default();
            symbols_start = header.pointer_to_symbol_table.get(LE) as usize;
            symbol_count = header.number_of_symbols.get(LE) as usize;
        }
        object.headers =
            object::slice_from_bytes(after_header, section_count).map_err(|()| cut_short("section table"))?.0;
        if symbols_start != 0 {
            let tables = bytes
                .get(symbols_start..)
                .and_then(|rest| rest.split_at_checked(symbol_count * object.record_size));
            (object.records, object.strings) = tables.ok_or_else(|| cut_short("symbol table"))?;
        }
        Ok(object)
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        Error::bad_file(self.id, format_args!("damaged object: {cause}"))
    }

    pub fn is_big(&self) -> bool {
        self.record_size == pe::IMAGE_SIZEOF_SYMBOL_EX
    }

    pub fn record_count(&self) -> usize {
        self.records.len() / self.record_size
    }

    #[inline]
    pub fn record(&self, index: usize) -> Option<Bytes<'a>> {
        self.records.get(index * self.record_size..(index + 1) * self.record_size)
    }

    #[inline]
    pub fn symbol(&self, index: usize) -> Option<Symbol<'a>> {
        let (name_field, rest) = self.record(index)?.split_first_chunk()?;
        let (value, rest) = rest.split_first_chunk()?;
        let (section, &[kind @ .., class, auxiliary_count]) = rest.split_last_chunk::<4>()?;
        let section = match *section {
            // An ordinary object has 16 bits here, of which the highest values are the negative markers.
            [low, 0xff] => i16::from_le_bytes([low, 0xff]).into(),
            [low, high] => u16::from_le_bytes([low, high]).into(),
            _ => i32::from_le_bytes(section.try_into().ok()?),
        };
        let value = u32::from_le_bytes(*value);
        Some(Symbol { name_field, value, section, kind: u16::from_le_bytes(kind), class, auxiliary_count })
    }

    /// Gives each symbol with its index, without the auxiliary records.
    pub fn symbols(&self) -> impl Iterator<Item = (usize, Symbol<'a>)> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let index = next;
            let symbol = self.symbol(index)?;
            next += 1 + usize::from(symbol.auxiliary_count);
            Some((index, symbol))
        })
    }

    #[inline]
    pub fn symbol_name(&self, symbol: Symbol<'a>) -> Text<'a> {
        match *symbol.name_field {
            [0, 0, 0, 0, offset @ ..] => self.string(u32::from_le_bytes(offset)),
            _ => until_zero(symbol.name_field),
        }
    }

    fn string(&self, offset: u32) -> Text<'a> {
        // The table starts with its own size, in four bytes.
        let rest = if offset < 4 { None } else { self.strings.get(offset as usize..) };
        until_zero(rest.unwrap_or_default())
    }

    /// `number` is one that the object has.
    #[inline]
    pub fn header(&self, number: u32) -> &'a ImageSectionHeader {
        &self.headers[number as usize - 1]
    }

    pub fn section_name(&self, number: u32) -> Text<'a> {
        let header = self.header(number);
        match header.name_offset() {
            Ok(Some(offset)) => self.string(offset),
            _ => header.raw_name().into(),
        }
    }

    /// The numbers of its sections.
    pub fn section_numbers(&self) -> RangeInclusive<u32> {
        1..=self.headers.len() as u32
    }

    pub fn find_section(&self, name: &str) -> Option<u32> {
        self.section_numbers().find(|&number| self.section_name(number) == name)
    }

    /// Gives `None` unless the symbol is in a section that the object has.
    pub fn section_of(&self, symbol: Symbol) -> Option<u32> {
        u32::try_from(symbol.section).ok().filter(|number| self.section_numbers().contains(number))
    }

    /// A section that is all zeros has no contents.
    pub fn contents(&self, number: u32) -> Result<Bytes<'a>> {
        let header = self.header(number);
        if header.pointer_to_raw_data.get(LE) == 0 {
            return Ok(&[]);
        }
        header.coff_data(self.bytes).map_err(|()| self.cut_short(number))
    }

    pub fn relocations(&self, number: u32) -> Result<&'a [Relocation]> {
        let header = self.header(number);
        if header.number_of_relocations.get(LE) == 0 {
            return Ok(&[]);
        }
        header.coff_relocations(self.bytes).map_err(|_| self.cut_short(number))
    }

    /// What the compiler says of itself in the object's CodeView.
    pub fn compilation(&self) -> Option<Compilation<'a>> {
        let symbols = self.contents(self.find_section(".debug$S")?).ok()?;
        Compilation::find(symbols)
    }

    fn cut_short(&self, number: u32) -> Error {
        self.damaged(format_args!("section {} lies past its end", self.section_name(number)))
    }
}

#[inline]
pub(super) fn until_zero(bytes: Bytes<'_>) -> Text<'_> {
    bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())].into()
}

/// A name as the 8-byte field of a section or a symbol holds it: cut short, or padded with zeros.
pub fn short_name(name: &[u8]) -> [u8; 8] {
    std::array::from_fn(|index| *name.get(index).unwrap_or(&0))
}
