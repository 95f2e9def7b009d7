//! What dyld does to each pointer, in either encoding, with all that it requires of the tables.

use std::collections::BTreeMap;

use object::macho::*;

use super::file::{File, Segment};
use crate::bytes::{Bytes, Cursor, Name, c_string, sign_extend, text, u16_at, u32_at, u64_at};

pub const WEAK_LOOKUP: i64 = -3;

#[derive(Clone, Copy, Default, Debug)]
pub struct Fixup {
    /// The address in the image that it is rebased to.
    pub rebase: Option<u64>,
    pub bind: Option<Bind>,
    /// The winner among the weak definitions of this name then takes its place. With an addend.
    pub coalesced: Option<(Name, u64)>,
    /// The offset of its bind among the lazy ones.
    pub lazy: Option<usize>,
}

#[derive(Clone, Copy, Default, Debug)]
pub struct Bind {
    pub name: Name,
    pub ordinal: i64,
    pub addend: u64,
    pub is_weak_import: bool,
}

#[derive(Default)]
pub struct Fixups {
    pub by_address: BTreeMap<u64, Fixup>,
    /// The names that the weak binds announce as strong definitions.
    pub overrides: Vec<Name>,
    pub has_unsorted_weak_binds: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Plain,
    Weak,
    Lazy,
}

pub fn read(file: &File) -> Fixups {
    let mut fixups = Fixups::default();
    if let Some(command) = file.command(LC_DYLD_INFO_ONLY) {
        fixups.read_rebases(file, file.table(command, 0));
        fixups.read_binds(file, file.table(command, 2), Binding::Plain);
        fixups.read_binds(file, file.table(command, 4), Binding::Weak);
        fixups.read_binds(file, file.table(command, 6), Binding::Lazy);
    }
    if let Some(command) = file.command(LC_DYLD_CHAINED_FIXUPS) {
        fixups.read_chains(file, file.table(command, 0));
    }
    let dylib_count = file.commands.iter().filter(|command| command.loads_dylib()).count() as i64;
    for bind in fixups.by_address.values().filter_map(|fixup| fixup.bind) {
        require!(
            (WEAK_LOOKUP..=dylib_count).contains(&bind.ordinal),
            "{} has the ordinal {}",
            bind.name,
            bind.ordinal
        );
    }
    fixups
}

impl Fixups {
    /// Also gives what the file holds there.
    fn at(&mut self, file: &File, segment: &Segment, offset: u64) -> (&mut Fixup, u64) {
        let is_data = segment.protection & (VM_PROT_WRITE | VM_PROT_EXECUTE) == VM_PROT_WRITE;
        require!(is_data, "a fixup lies in {}, which is read-only or executable", segment.name);
        assert!(offset + 8 <= segment.file_size, "a fixup lies past the end of {}", segment.name);
        (
            self.by_address.entry(segment.address + offset).or_default(),
            u64_at(file.bytes, (segment.offset + offset) as usize),
        )
    }

    fn read_rebases(&mut self, file: &File, bytes: Bytes) {
        let mut opcodes = Cursor { bytes, at: 0 };
        let (mut segment, mut offset, mut kind) = (None, 0_u64, 0);
        while opcodes.at < bytes.len() {
            let byte = opcodes.byte();
            let immediate = byte & REBASE_IMMEDIATE_MASK;
            let (mut count, mut gap) = (0, 0);
            match byte & REBASE_OPCODE_MASK {
                REBASE_OPCODE_DONE => {
                    return require!(bytes.len() - opcodes.at <= 15, "the rebases end early");
                }
                REBASE_OPCODE_SET_TYPE_IMM => kind = immediate,
                REBASE_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB => {
                    (segment, offset) = (Some(&file.segments[immediate as usize]), opcodes.uleb())
                }
                REBASE_OPCODE_ADD_ADDR_ULEB => offset = offset.wrapping_add(opcodes.uleb()),
                REBASE_OPCODE_ADD_ADDR_IMM_SCALED => offset += 8 * u64::from(immediate),
                REBASE_OPCODE_DO_REBASE_IMM_TIMES => count = immediate.into(),
                REBASE_OPCODE_DO_REBASE_ULEB_TIMES => count = opcodes.uleb(),
                REBASE_OPCODE_DO_REBASE_ADD_ADDR_ULEB => (count, gap) = (1, opcodes.uleb()),
                REBASE_OPCODE_DO_REBASE_ULEB_TIMES_SKIPPING_ULEB => {
                    (count, gap) = (opcodes.uleb(), opcodes.uleb())
                }
                _ => panic!("the rebases have the unknown opcode {byte:#x}"),
            }
            for _ in 0..count {
                require!(kind == REBASE_TYPE_POINTER, "a rebase is of type {kind}");
                let (fixup, content) = self.at(file, segment.expect("a rebase has no segment"), offset);
                require!(fixup.rebase.replace(content).is_none(), "a pointer is rebased twice");
                offset += 8 + gap;
            }
        }
    }

    fn read_binds(&mut self, file: &File, bytes: Bytes, binding: Binding) {
        let mut opcodes = Cursor { bytes, at: 0 };
        let mut bind = Bind::default();
        let (mut segment, mut offset, mut start) = (None, 0_u64, 0);
        let mut has_ordinal = binding == Binding::Weak;
        let mut has_type = binding == Binding::Lazy;
        while opcodes.at < bytes.len() {
            let byte = opcodes.byte();
            let immediate = byte & BIND_IMMEDIATE_MASK;
            let (mut count, mut gap) = (0, 0);
            match byte & BIND_OPCODE_MASK {
                // Each lazy bind must stand alone.
                BIND_OPCODE_DONE if binding == Binding::Lazy => {
                    (bind, segment, has_ordinal, start) = (Bind::default(), None, false, opcodes.at)
                }
                BIND_OPCODE_DONE => return,
                BIND_OPCODE_SET_DYLIB_ORDINAL_IMM => (bind.ordinal, has_ordinal) = (immediate.into(), true),
                BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB => {
                    (bind.ordinal, has_ordinal) = (opcodes.uleb() as i64, true)
                }
                BIND_OPCODE_SET_DYLIB_SPECIAL_IMM => {
                    (bind.ordinal, has_ordinal) = (sign_extend(immediate.into(), 4) as i64, true)
                }
                BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM => {
                    let name = c_string(bytes, opcodes.at);
                    opcodes.at += name.len() + 1;
                    self.has_unsorted_weak_binds |= binding == Binding::Weak && name < bind.name.as_bytes();
                    bind.name = text(name);
                    bind.is_weak_import = immediate & BIND_SYMBOL_FLAGS_WEAK_IMPORT != 0;
                    if immediate & BIND_SYMBOL_FLAGS_NON_WEAK_DEFINITION != 0 {
                        self.overrides.push(bind.name);
                    }
                }
                BIND_OPCODE_SET_TYPE_IMM => has_type = immediate == BIND_TYPE_POINTER,
                BIND_OPCODE_SET_ADDEND_SLEB => bind.addend = opcodes.sleb(),
                BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB => {
                    (segment, offset) = (Some(&file.segments[immediate as usize]), opcodes.uleb())
                }
                BIND_OPCODE_ADD_ADDR_ULEB => offset = offset.wrapping_add(opcodes.uleb()),
                BIND_OPCODE_DO_BIND => count = 1,
                BIND_OPCODE_DO_BIND_ADD_ADDR_ULEB => (count, gap) = (1, opcodes.uleb()),
                BIND_OPCODE_DO_BIND_ADD_ADDR_IMM_SCALED => (count, gap) = (1, 8 * u64::from(immediate)),
                BIND_OPCODE_DO_BIND_ULEB_TIMES_SKIPPING_ULEB => {
                    (count, gap) = (opcodes.uleb(), opcodes.uleb())
                }
                _ => panic!("the binds have the unknown opcode {byte:#x}"),
            }
            for _ in 0..count {
                require!(
                    has_ordinal && has_type && !bind.name.is_empty(),
                    "a bind lacks its dylib, its type or its name"
                );
                let (fixup, _) = self.at(file, segment.expect("a bind has no segment"), offset);
                match binding {
                    Binding::Weak => fixup.coalesced = Some((bind.name, bind.addend)),
                    Binding::Plain => fixup.bind = Some(bind),
                    Binding::Lazy => (fixup.bind, fixup.lazy) = (Some(bind), Some(start)),
                }
                offset = offset.wrapping_add(8).wrapping_add(gap);
            }
        }
    }

    fn read_chains(&mut self, file: &File, table: Bytes) {
        let [version, starts, first_import, names, count, format, name_format] =
            std::array::from_fn(|index| u32_at(table, 4 * index) as usize);
        require!(
            version == 0 && name_format == 0 && starts < table.len() && first_import <= table.len(),
            "the chains' header is wrong"
        );
        let entry_size = [4, 8, 16][format - 1];
        require!(first_import + count * entry_size <= names, "the chains' imports overlap their names");
        let imports = Vec::from_iter(
            table[first_import..]
                .chunks(entry_size)
                .take(count)
                .map(|entry| read_import(entry, &table[names..])),
        );
        let segment_count = u32_at(table, starts) as usize;
        require!(segment_count == file.segments.len(), "the chains have {segment_count} segments");
        let base = file.segments.iter().find(|segment| segment.name == "__TEXT").unwrap().address;
        for (index, segment) in file.segments.iter().enumerate().take(segment_count) {
            let offset = u32_at(table, starts + 4 + 4 * index) as usize;
            if offset == 0 {
                continue;
            }
            let list = &table[starts + offset..][..u32_at(table, starts + offset) as usize];
            let (page_size, pointer_format) = (u64::from(u16_at(list, 4)), u16_at(list, 6));
            require!(
                starts + offset + list.len() <= first_import,
                "the starts of {} run into the imports",
                segment.name
            );
            require!(
                matches!(page_size, 0x1000 | 0x4000) && matches!(pointer_format, 2 | 6),
                "the chains of {} are of an unknown kind",
                segment.name
            );
            require!(
                base + u64_at(list, 8) == segment.address,
                "the chains of {} start elsewhere",
                segment.name
            );
            for page in 0..u64::from(u16_at(list, 20)) {
                let first = u16_at(list, 22 + 2 * page as usize);
                let mut next = if first == 0xffff { None } else { Some(u64::from(first)) };
                while let Some(in_page) = next {
                    require!(in_page + 8 <= page_size, "a chain leaves its page");
                    let (fixup, bits) = self.at(file, segment, page * page_size + in_page);
                    *fixup = chained_fixup(bits, &imports, if pointer_format == 6 { base } else { 0 });
                    let step = bits >> 51 & 0xfff;
                    next = if step == 0 { None } else { Some(in_page + 4 * step) };
                }
            }
        }
    }
}

fn read_import(entry: Bytes, names: Bytes) -> Bind {
    let word = u32_at(entry, 0);
    let (ordinal, is_weak, name, addend) = match entry.len() {
        16 => (i64::from(word as i16), word >> 16 & 1, u32_at(entry, 4), u64_at(entry, 8)),
        size => {
            let ordinal = if word as u8 > 0xf0 { i64::from(word as i8) } else { i64::from(word as u8) };
            (
                ordinal,
                word >> 8 & 1,
                word >> 9,
                if size == 8 { sign_extend(u32_at(entry, 4).into(), 32) } else { 0 },
            )
        }
    };
    Bind { name: text(c_string(names, name as usize)), ordinal, addend, is_weak_import: is_weak != 0 }
}

fn chained_fixup(bits: u64, imports: &[Bind], origin: u64) -> Fixup {
    if bits >> 63 == 0 {
        require!(bits >> 44 & 0x7f == 0, "a chained rebase has reserved bits set");
        return Fixup {
            rebase: Some((origin + (bits & 0xf_ffff_ffff)) | (bits >> 36 & 0xff) << 56),
            ..Fixup::default()
        };
    }
    require!(bits >> 32 & 0x7_ffff == 0, "a chained bind has reserved bits set");
    let mut bind = imports[(bits & 0xff_ffff) as usize];
    bind.addend = bind.addend.wrapping_add(bits >> 24 & 0xff);
    let coalesced = if bind.ordinal == WEAK_LOOKUP { Some((bind.name, bind.addend)) } else { None };
    Fixup { bind: Some(bind), coalesced, ..Fixup::default() }
}
