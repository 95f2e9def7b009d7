//! An object's tables. Nothing is copied, and a member of an archive costs little until it is linked.

use object::read::macho::Segment;
use object::{LittleEndian as LE, ReadRef, macho};

use super::header::{Header, Platform};
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Bytes};
use crate::base::text::{BStr, ByteSlice, Text};
use crate::input::InputId;
use crate::lto::{SymbolKind, bitcode};
use crate::macho::model::names::{self, SectionName};
use crate::macho::model::symbol::{SymbolFlags, SymbolId};

#[derive(Clone, Default)]
pub struct Object<'a> {
    pub id: InputId<'a>,
    pub bytes: Bytes<'a>,
    pub is_bitcode: bool,
    /// It tells the members of one name in an archive apart, and is 0 for any other object.
    pub serial_number: u16,
    /// Its sections may be cut at each symbol.
    pub has_subsections: bool,
    pub platform: Platform,
    pub sections: &'a [macho::Section64<LE>],
    pub symbols: &'a [macho::Nlist64<LE>],
    strings: Bytes<'a>,
    /// The words of each `LC_LINKER_OPTION`.
    pub linker_options: Vec<Vec<Text<'a>>>,
    pub data_in_code: &'a [macho::DataInCodeEntry<LE>],
}

/// One file's mention of an external name.
#[derive(Clone, Copy)]
pub struct Global {
    /// Its index among the file's symbols.
    pub index: u32,
    pub id: SymbolId,
    pub kind: GlobalKind,
    pub flags: SymbolFlags,
}

#[derive(Clone, Copy, PartialEq)]
pub enum GlobalKind {
    Undefined,
    Defined,
    /// A variable of C without an initialiser, which several objects may have.
    Common,
    /// It stands for another name.
    Indirect,
}

impl<'a> Object<'a> {
    pub fn parse(id: InputId<'a>, bytes: Bytes<'a>, header: &Header<'a>) -> Result<Self> {
        let has_subsections = header.flags & macho::MH_SUBSECTIONS_VIA_SYMBOLS != 0;
        let mut object = Self { id, bytes, has_subsections, ..Self::default() };
        object.read_commands(header).map_err(|cause| object.damaged(cause))?;
        Ok(object)
    }

    pub fn of_bitcode(id: InputId<'a>, bytes: Bytes<'a>) -> Self {
        Self { id, bytes, is_bitcode: true, ..Self::default() }
    }

    pub fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::bad_file(self.id, format_args!("damaged: {cause}"))
    }

    fn read_commands(&mut self, header: &Header<'a>) -> Result<(), Box<dyn std::error::Error>> {
        let outside = |()| "a table lies outside the file";
        self.platform = header.platform()?;
        for command in &header.commands {
            if let Some((segment, sections)) = command.segment_64()? {
                if !self.sections.is_empty() {
                    return Err("it has sections in two segment commands".into());
                }
                self.sections = segment.sections(LE, sections)?;
            } else if let Some(table) = command.symtab()? {
                let count = table.nsyms.get(LE) as usize;
                self.symbols =
                    self.bytes.read_slice_at(table.symoff.get(LE).into(), count).map_err(outside)?;
                let size = table.strsize.get(LE).into();
                self.strings =
                    self.bytes.read_bytes_at(table.stroff.get(LE).into(), size).map_err(outside)?;
            } else if command.cmd() == macho::LC_LINKER_OPTION {
                let option: &macho::LinkerOptionCommand<LE> = command.data()?;
                let words = command.raw_data()[size_of_val(option)..].split_str("\0");
                self.linker_options.push(words.take(option.count.get(LE) as usize).map(BStr::new).collect());
            } else if command.cmd() == macho::LC_DATA_IN_CODE {
                let table: &macho::LinkeditDataCommand<LE> = command.data()?;
                let count = table.datasize.get(LE) as usize / size_of::<macho::DataInCodeEntry<LE>>();
                self.data_in_code =
                    self.bytes.read_slice_at(table.dataoff.get(LE).into(), count).map_err(outside)?;
            }
        }
        Ok(())
    }

    /// The string at `offset` of the table, which is empty if that lies outside it.
    #[inline]
    pub fn string(&self, offset: u64) -> Text<'a> {
        let rest = self.strings.get(offset as usize..).unwrap_or_default();
        BStr::new(&rest[..sys::find_either(rest, 0, 0).unwrap_or(rest.len())])
    }

    #[inline]
    pub fn symbol_name(&self, symbol: &macho::Nlist64<LE>) -> Text<'a> {
        self.string(symbol.n_strx.get(LE).into())
    }

    /// Whether a local symbol is one that outputs leave out. This spares a search for the end of its name.
    #[inline]
    pub fn is_private_label(&self, symbol: &macho::Nlist64<LE>) -> bool {
        let start = symbol.n_strx.get(LE) as usize;
        self.strings.get(start..=start).is_none_or(|first| first == [0] || names::is_private_label(first))
    }

    pub fn section_name(section: &'a macho::Section64<LE>) -> SectionName<'a> {
        use object::read::macho::Section;
        SectionName { segment: section.segment_name().into(), section: section.name().into() }
    }

    /// The bytes of a section, if the object has it.
    pub fn contents(&self, segment: &str, name: &str) -> Option<Bytes<'a>> {
        let section = self.sections.iter().find(|section| Self::section_name(section).is(segment, name))?;
        self.bytes.read_bytes_at(section.offset.get(LE).into(), section.size.get(LE)).ok()
    }

    /// The external symbols, which have no ids yet, and their names.
    pub fn globals(&self) -> Result<(Vec<Global>, Vec<Text<'a>>)> {
        if self.is_bitcode {
            let entries = bitcode::entries(self.bytes)
                .ok_or_else(|| self.damaged("its bitcode has no table of symbols"))?;
            return Ok(entries
                .iter()
                .zip(0..)
                .map(|(entry, index)| (of_entry(entry, index), BStr::new(entry.name)))
                .unzip());
        }
        // Each object with embedded bitcode may give that the same name.
        let numbers =
            (1..).zip(self.sections).filter(|(_, section)| section.segname.starts_with(b"__LLVM\0"));
        let embedded = Vec::from_iter(numbers.map(|(number, _)| number));
        let mut globals = Vec::with_capacity(self.symbols.len());
        let mut names = Vec::with_capacity(self.symbols.len());
        for (symbol, index) in self.symbols.iter().zip(0..) {
            if !is_external(symbol) || embedded.contains(&usize::from(symbol.n_sect)) {
                continue;
            }
            let name = self.symbol_name(symbol);
            if name.is_empty() {
                return Err(self.damaged(format_args!("external symbol {index} has no name")));
            }
            globals.push(of_symbol(symbol, index));
            names.push(name);
        }
        globals.shrink_to_fit();
        Ok((globals, names))
    }

    /// The runtime finds classes, categories and Swift's types by itself, so no symbol need lead to them.
    pub fn has_objc(&self) -> bool {
        if self.is_bitcode {
            // Its table of symbols names their sections too.
            let sections = ["__objc_catlist", "__objc_data", "__TEXT,__swift", "__TEXT, __swift"];
            return sections.iter().any(|name| self.bytes.contains_str(name));
        }
        let is_list = |name: SectionName| {
            name.section == "__objc_catlist"
                || (name.segment == names::TEXT && name.section.starts_with(b"__swift"))
        };
        let is_class = |symbol: &macho::Nlist64<LE>| {
            is_external(symbol)
                && symbol.n_type & macho::N_TYPE != macho::N_UNDF
                && self.symbol_name(symbol).starts_with(b"_OBJC_CLASS_$_")
        };
        self.sections.iter().map(Self::section_name).any(is_list) || self.symbols.iter().any(is_class)
    }

    /// The size and the alignment that a common symbol asks for.
    pub fn common_symbol(&self, index: u32) -> (u64, u8) {
        if self.is_bitcode {
            let entries = bitcode::entries(self.bytes).expect("they were read before");
            let symbol = &entries[index as usize].symbol;
            return (symbol.size, symbol.alignment.ilog2() as u8);
        }
        let symbol = &self.symbols[index as usize];
        let size = symbol.n_value.get(LE);
        let stated = (symbol.n_desc.get(LE) >> 8 & 0xf) as u8;
        // Where none is stated, ld64 aligns it to its size, up to 32 KiB.
        let natural = size.min(1 << 15).next_power_of_two().ilog2() as u8;
        (size, if stated == 0 { natural } else { stated })
    }
}

#[inline]
pub fn is_external(symbol: &macho::Nlist64<LE>) -> bool {
    symbol.n_type & (macho::N_STAB | macho::N_EXT) == macho::N_EXT
}

fn of_symbol(symbol: &macho::Nlist64<LE>, index: u32) -> Global {
    let has = |bit| symbol.n_desc.get(LE) & bit != 0;
    let kind = match symbol.n_type & macho::N_TYPE {
        macho::N_UNDF if symbol.n_value.get(LE) == 0 => GlobalKind::Undefined,
        macho::N_UNDF => GlobalKind::Common,
        macho::N_INDR => GlobalKind::Indirect,
        _ => GlobalKind::Defined,
    };
    let mut flags = SymbolFlags::empty();
    flags.set(SymbolFlags::HIDDEN, symbol.n_type & macho::N_PEXT != 0);
    if kind == GlobalKind::Undefined {
        flags =
            if has(macho::N_WEAK_REF) { SymbolFlags::WEAKLY_WANTED } else { SymbolFlags::STRONGLY_WANTED };
    } else {
        flags.set(SymbolFlags::NO_DEAD_STRIP, has(macho::N_NO_DEAD_STRIP));
        flags.set(SymbolFlags::REFERENCED_DYNAMICALLY, has(macho::REFERENCED_DYNAMICALLY));
    }
    if kind == GlobalKind::Defined && has(macho::N_WEAK_DEF) {
        flags |= SymbolFlags::WEAK;
        // On a definition, this bit says that nothing compares its address.
        if has(macho::N_WEAK_REF) && !flags.contains(SymbolFlags::HIDDEN) {
            flags |= SymbolFlags::HIDDEN | SymbolFlags::AUTO_HIDDEN;
        }
    }
    Global { index, id: SymbolId(0), kind, flags }
}

fn of_entry(entry: &bitcode::Entry, index: u32) -> Global {
    let (kind, mut flags) = match entry.symbol.kind {
        SymbolKind::Undefined => (GlobalKind::Undefined, SymbolFlags::STRONGLY_WANTED),
        SymbolKind::WeakUndefined => (GlobalKind::Undefined, SymbolFlags::WEAKLY_WANTED),
        SymbolKind::Common => (GlobalKind::Common, SymbolFlags::empty()),
        SymbolKind::Defined => (GlobalKind::Defined, SymbolFlags::empty()),
        SymbolKind::WeakDefined => (GlobalKind::Defined, SymbolFlags::WEAK),
    };
    if kind != GlobalKind::Undefined && entry.symbol.visibility != 0 {
        flags |= SymbolFlags::HIDDEN;
    } else if kind == GlobalKind::Defined && entry.may_omit {
        flags |= SymbolFlags::HIDDEN | SymbolFlags::AUTO_HIDDEN;
    }
    Global { index, id: SymbolId(0), kind, flags }
}
