//! The output as a loader leaves it: what each word holds, and where the GOT and the PLT lead.

use foldhash::HashMap;
use object::elf::*;

use crate::bytes::u64_at;
use crate::elf::Elf;
use crate::map::Map;
use crate::rela::{self, Rela};
use crate::relocations::stubs::{self, Jump};

/// The contents of a word. A `usize` is an index in `.dynsym`, where 0 stands for the output itself.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Word {
    Constant(u64),
    Relative(u64),
    Irelative(u64),
    Symbol(usize, u64),
    JumpSlot(usize, u64),
    Module(usize),
    DtpOffset(usize, u64),
    TpOffset(usize, u64),
    Descriptor(usize, u64),
    /// Any other relocation, with its type.
    Other(u32, usize, u64),
}

#[derive(Default)]
pub struct Image {
    pub relocated: HashMap<u64, Word>,
    /// The symbol of the copy relocation at each address.
    pub copies: HashMap<u64, usize>,
    /// The GOT's slots, by address and by contents.
    pub got: HashMap<u64, Word>,
    slots: HashMap<Word, Vec<u64>>,
    /// The PLT's entries, by the contents of the slots that they jump through.
    entries: HashMap<Word, Vec<u64>>,
    pub tls_start: u64,
    /// Where the thread pointer would be if the TLS image were a thread's block.
    pub thread_pointer: u64,
}

impl Word {
    pub fn of(elf: &Elf, rela: &Rela) -> Self {
        let Rela { kind, symbol, addend, .. } = *rela;
        match kind {
            R_X86_64_RELATIVE | R_AARCH64_RELATIVE if elf.kind == ET_EXEC => Self::Constant(addend),
            R_X86_64_RELATIVE | R_AARCH64_RELATIVE => Self::Relative(addend),
            R_X86_64_IRELATIVE | R_AARCH64_IRELATIVE => Self::Irelative(addend),
            R_X86_64_64 | R_AARCH64_ABS64 | R_AARCH64_GLOB_DAT => Self::Symbol(symbol, addend),
            R_X86_64_GLOB_DAT => Self::Symbol(symbol, 0),
            R_X86_64_JUMP_SLOT | R_AARCH64_JUMP_SLOT => Self::JumpSlot(symbol, addend),
            R_X86_64_DTPMOD64 | R_AARCH64_TLS_DTPMOD => Self::Module(symbol),
            R_X86_64_DTPOFF64 | R_AARCH64_TLS_DTPREL => Self::DtpOffset(symbol, addend),
            R_X86_64_TPOFF64 | R_AARCH64_TLS_TPREL => Self::TpOffset(symbol, addend),
            R_X86_64_TLSDESC | R_AARCH64_TLSDESC => Self::Descriptor(symbol, addend),
            _ => Self::Other(kind, symbol, addend),
        }
    }
}

impl Image {
    pub fn new(elf: &Elf, map: &Map) -> Self {
        let mut image = Self::default();
        for rela in rela::dynamic(elf) {
            if matches!(rela.kind, R_X86_64_COPY | R_AARCH64_COPY) {
                image.copies.insert(rela.offset, rela.symbol);
            } else {
                image.relocated.insert(rela.offset, Word::of(elf, &rela));
            }
        }
        let tables = |part: &'static str| {
            let rows = map
                .inputs
                .iter()
                .filter(move |row| row.internal_name().is_some_and(|name| name.contains(part)));
            rows.map(|row| row.address..row.address + row.size)
        };
        for slot in tables("got").flat_map(|table| table.step_by(8)) {
            if let Some(word) = image.word(elf, slot) {
                image.got.insert(slot, word);
                image.slots.entry(word).or_default().push(slot);
            }
        }
        for entry in tables("plt").flat_map(|table| table.step_by(if elf.is_x86_64() { 8 } else { 4 })) {
            if let Some(Jump::Through(slot)) = stubs::decode(elf, entry)
                && let Some(&word) = image.got.get(&slot)
            {
                image.entries.entry(word).or_default().push(entry);
            }
        }
        if let Some(tls) = elf.segment(PT_TLS) {
            let align = tls.align.max(1);
            image.tls_start = tls.address;
            // The block ends at the thread pointer on x86-64, and follows two words after it on AArch64.
            image.thread_pointer = if elf.is_x86_64() {
                (tls.address + tls.size).next_multiple_of(align)
            } else {
                tls.address.wrapping_sub(16) & !(align - 1)
            };
        }
        image
    }

    pub fn word(&self, elf: &Elf, address: u64) -> Option<Word> {
        let in_file = || elf.loaded(address).get(..8).map(|bytes| Word::Constant(u64_at(bytes, 0)));
        self.relocated.get(&address).copied().or_else(in_file)
    }

    /// The slots of the GOT that hold one of `words`.
    pub fn slots(&self, words: &[Word]) -> Vec<u64> {
        words.iter().filter_map(|word| self.slots.get(word)).flatten().copied().collect()
    }

    /// The entries of the PLT that jump to one of `words`.
    pub fn entries(&self, words: &[Word]) -> Vec<u64> {
        words.iter().filter_map(|word| self.entries.get(word)).flatten().copied().collect()
    }
}
