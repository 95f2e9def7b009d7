//! The fixups as systems before macOS 12 need them: small programs that move a cursor, and rebase or bind what is there.
//!
//! A pointer to a weak definition is first rebased or bound as any other. A *weak bind* then replaces it, if another
//! image's definition has won. dyld walks the weak binds of all images side by side, so they are sorted by name.

use object::macho::*;

use super::fixups::{Fixup, Value};
use crate::macho::layout::Placed;
use crate::macho::model::leb::{push_signed, push_unsigned};
use crate::macho::model::symbol::SymbolId;

const POINTER_SIZE: u64 = 8;
/// An opcode has four bits for a number.
const LARGEST_IMMEDIATE: u64 = 15;

struct Writer<'w, 'p, 'a> {
    placed: &'w Placed<'p, 'a>,
    out: Vec<u8>,
    /// The cursor's segment and address.
    cursor: Option<(usize, u64)>,
}

impl<'w, 'p, 'a> Writer<'w, 'p, 'a> {
    fn new(placed: &'w Placed<'p, 'a>) -> Self {
        Self { placed, out: Vec::new(), cursor: None }
    }

    /// Moves the cursor to `address`, by one of the two opcodes, and notes that the next opcode passes `count` pointers.
    fn seek(&mut self, address: u64, count: u64, set_opcode: u8, add_opcode: u8) {
        let layout = self.placed.layout;
        let segment = layout.segment_at(address);
        match self.cursor {
            Some(cursor) if cursor == (segment, address) => {}
            Some((old_segment, old)) if old_segment == segment && old < address => {
                self.out.push(add_opcode);
                push_unsigned(&mut self.out, address - old);
            }
            _ => {
                self.out.push(set_opcode | segment as u8);
                push_unsigned(&mut self.out, address - layout.segments[segment].address);
            }
        }
        self.cursor = Some((segment, address + POINTER_SIZE * count));
    }

    fn set_ordinal(&mut self, id: SymbolId) {
        match self.placed.slots.dylibs.ordinal(self.placed.program, id) {
            ordinal @ ..=0 => {
                self.out.push(BIND_OPCODE_SET_DYLIB_SPECIAL_IMM | (ordinal as u8 & BIND_IMMEDIATE_MASK))
            }
            ordinal @ 1..=15 => self.out.push(BIND_OPCODE_SET_DYLIB_ORDINAL_IMM | ordinal as u8),
            ordinal => {
                self.out.push(BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB);
                push_unsigned(&mut self.out, ordinal as u64);
            }
        }
    }

    fn set_name(&mut self, id: SymbolId, flags: u8) {
        self.out.push(BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM | flags);
        self.out.extend_from_slice(self.placed.program.names.texts[id]);
        self.out.push(0);
    }

    fn set_import(&mut self, id: SymbolId) {
        self.set_ordinal(id);
        self.set_name(
            id,
            if self.placed.program.is_weak_import(id) { BIND_SYMBOL_FLAGS_WEAK_IMPORT } else { 0 },
        );
    }

    fn bind(&mut self, address: u64) {
        self.seek(address, 1, BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB, BIND_OPCODE_ADD_ADDR_ULEB);
        self.out.push(BIND_OPCODE_DO_BIND);
    }

    /// `binds` are sorted. One without an address only names a symbol.
    fn bind_all(mut self, binds: &[Bind], mut set_symbol: impl FnMut(&mut Self, &Bind)) -> Vec<u8> {
        if binds.is_empty() {
            return Vec::new();
        }
        let mut addend = 0;
        for of_symbol in binds.chunk_by(|a, b| a.id == b.id) {
            set_symbol(&mut self, &of_symbol[0]);
            self.out.push(BIND_OPCODE_SET_TYPE_IMM | BIND_TYPE_POINTER);
            for bind in of_symbol {
                if bind.addend != addend {
                    addend = bind.addend;
                    self.out.push(BIND_OPCODE_SET_ADDEND_SLEB);
                    push_signed(&mut self.out, addend);
                }
                if let Some(address) = bind.address {
                    self.bind(address);
                }
            }
        }
        self.out.push(BIND_OPCODE_DONE);
        self.out
    }
}

struct Bind {
    id: SymbolId,
    addend: i64,
    address: Option<u64>,
}

fn binds_where(fixups: &[Fixup], test: impl Fn(SymbolId) -> bool) -> Vec<Bind> {
    let bind = |fixup: &Fixup| match fixup.value {
        Value::Bind(id, addend) if test(id) => Some(Bind { id, addend, address: Some(fixup.address) }),
        _ => None,
    };
    fixups.iter().filter_map(bind).collect()
}

pub fn rebases(placed: &Placed, fixups: &[Fixup]) -> Vec<u8> {
    let program = placed.program;
    let is_rebased = |fixup: &&Fixup| match fixup.value {
        Value::Rebase(_) | Value::Lazy(_) => program.config.is_position_independent(),
        Value::Bind(id, _) => program.config.is_position_independent() && !program.symbols[id].is_imported(),
    };
    let addresses = Vec::from_iter(fixups.iter().filter(is_rebased).map(|fixup| fixup.address));
    if addresses.is_empty() {
        return Vec::new();
    }
    let mut writer = Writer::new(placed);
    writer.out.push(REBASE_OPCODE_SET_TYPE_IMM | REBASE_TYPE_POINTER);
    let layout = placed.layout;
    for run in
        addresses.chunk_by(|&a, &b| a + POINTER_SIZE == b && layout.segment_at(a) == layout.segment_at(b))
    {
        let count = run.len() as u64;
        writer.seek(run[0], count, REBASE_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB, REBASE_OPCODE_ADD_ADDR_ULEB);
        if count <= LARGEST_IMMEDIATE {
            writer.out.push(REBASE_OPCODE_DO_REBASE_IMM_TIMES | count as u8);
        } else {
            writer.out.push(REBASE_OPCODE_DO_REBASE_ULEB_TIMES);
            push_unsigned(&mut writer.out, count);
        }
    }
    writer.out.push(REBASE_OPCODE_DONE);
    writer.out
}

pub fn binds(placed: &Placed, fixups: &[Fixup]) -> Vec<u8> {
    let symbols = &placed.program.symbols;
    let mut binds = binds_where(fixups, |id| symbols[id].is_imported() || !symbols[id].is_coalesced());
    binds.sort_by_key(|bind| bind.id);
    Writer::new(placed).bind_all(&binds, |writer, bind| writer.set_import(bind.id))
}

/// They also name those of `exported` that are to win over other images' weak definitions.
pub fn weak_binds(placed: &Placed, fixups: &[Fixup], exported: &[SymbolId]) -> Vec<u8> {
    let program = placed.program;
    let mut binds = binds_where(fixups, |id| program.symbols[id].is_coalesced());
    let overriding = exported.iter().filter(|&&id| program.symbols[id].overrides_weak());
    binds.extend(overriding.map(|&id| Bind { id, addend: 0, address: None }));
    binds.sort_by_key(|bind| program.names.texts[bind.id]);
    let flags = |bind: &Bind| if bind.address.is_none() { BIND_SYMBOL_FLAGS_NON_WEAK_DEFINITION } else { 0 };
    Writer::new(placed).bind_all(&binds, |writer, bind| writer.set_name(bind.id, flags(bind)))
}

/// Each is a program of its own. This also gives their offsets.
pub fn lazy_binds(placed: &Placed, fixups: &[Fixup]) -> (Vec<u8>, Vec<u32>) {
    let mut writer = Writer::new(placed);
    let mut offsets = Vec::new();
    for fixup in fixups {
        let Value::Lazy(id) = fixup.value else { continue };
        offsets.push(writer.out.len() as u32);
        writer.cursor = None;
        writer.seek(fixup.address, 1, BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB, BIND_OPCODE_ADD_ADDR_ULEB);
        writer.set_import(id);
        writer.out.extend([BIND_OPCODE_DO_BIND, BIND_OPCODE_DONE]);
    }
    (writer.out, offsets)
}
