//! The output, as dyld sees it.

use std::collections::BTreeMap;
use std::ops::Deref;

use object::macho::*;

use super::exports::{self, Export};
use super::file::{Command, File};
use super::fixups::{self, Fixup, Fixups};
use crate::bytes::{Bytes, Name, c_string, sign_extend, signed_at, text, u32_at, u64_at};

pub struct Image {
    file: File,
    pub base: u64,
    pub fixups: Fixups,
    pub exports: BTreeMap<Name, Export>,
    /// By ordinal, from 1.
    pub dylibs: Vec<Command>,
}

impl Deref for Image {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

/// The page that an `adrp` at `place` gives.
pub fn page_of(instruction: u32, place: u64) -> u64 {
    let pages = u64::from(instruction >> 5 & 0x7ffff) << 2 | u64::from(instruction >> 29 & 3);
    (place & !0xfff).wrapping_add(sign_extend(pages, 21) << 12)
}

/// The offset that an `add`, a load or a store has.
pub fn page_offset_of(instruction: u32) -> u64 {
    let is_access = instruction >> 27 & 7 == 7;
    let is_of_16_bytes = instruction >> 26 & 1 == 1 && instruction >> 23 & 1 == 1;
    let scale = if !is_access {
        0
    } else if is_of_16_bytes {
        4
    } else {
        instruction >> 30
    };
    u64::from(instruction >> 10 & 0xfff) << scale
}

pub fn branch_target(instruction: u32, place: u64) -> u64 {
    place.wrapping_add(sign_extend(u64::from(instruction & 0x3ff_ffff), 26) << 2)
}

impl Image {
    pub fn read(bytes: Bytes) -> Self {
        let file = File::read(bytes);
        let base = file
            .segments
            .iter()
            .find(|segment| segment.name == "__TEXT")
            .expect("there is no __TEXT")
            .address;
        let dylibs = file.commands.iter().copied().filter(Command::loads_dylib).collect();
        Self { base, fixups: fixups::read(&file), exports: exports::read(&file), dylibs, file }
    }

    pub fn is_position_independent(&self) -> bool {
        self.file_type != MH_EXECUTE || self.flags & MH_PIE != 0
    }

    /// The rest of the section that holds `address`.
    pub fn bytes_at(&self, address: u64) -> Bytes {
        self.section_at(address)
            .and_then(|section| section.data.get((address - section.address) as usize..))
            .unwrap_or_default()
    }

    pub fn text_at(&self, address: u64) -> Name {
        text(c_string(self.bytes_at(address), 0))
    }

    pub fn word_at(&self, address: u64) -> Option<u32> {
        self.bytes_at(address).get(..4).map(|word| u32_at(word, 0))
    }

    /// Where a distance of 32 bits at `address` leads, if it counts from `to_end` bytes after that.
    pub fn relative_at(&self, address: u64, to_end: u64) -> Option<u64> {
        Some((address + to_end).wrapping_add(signed_at(self.bytes_at(address).get(..4)?, 0, 4)))
    }

    /// An image with a fixed address needs no rebase, so its pointers are given as if they had one.
    pub fn pointer_at(&self, address: u64) -> Fixup {
        let mut fixup = self.fixups.by_address.get(&address).copied().unwrap_or_default();
        if !self.is_position_independent()
            && fixup.rebase.is_none()
            && (fixup.bind.is_none() || fixup.lazy.is_some())
        {
            fixup.rebase = self.bytes_at(address).get(..8).map(|pointer| u64_at(pointer, 0));
        }
        fixup
    }

    /// The address that an `adrp` and the instruction after it give, if that has `opcode` and both have `register`.
    pub fn pair_at(&self, address: u64, opcode: u32, register: u32) -> Option<u64> {
        let (first, second) = (self.word_at(address)?, self.word_at(address + 4)?);
        let is_pair = first & 0x9f00_001f == 0x9000_0000 | register
            && second & 0xffc0_03ff == opcode | register << 5 | register;
        if is_pair { Some(page_of(first, address) + page_offset_of(second)) } else { None }
    }

    /// The pointer through which the code at `address` jumps, if that is all it does.
    pub fn jump_through_at(&self, address: u64) -> Option<u64> {
        if self.is_arm {
            self.pair_at(address, LDR, 16).filter(|_| self.word_at(address + 8) == Some(BR_X16))
        } else {
            self.relative_at(address + 2, 4).filter(|_| self.bytes_at(address).starts_with(&[0xff, 0x25]))
        }
    }

    /// Where the thunk at `address` leads. ld64's are plain branches.
    pub fn thunk_at(&self, address: u64) -> Option<u64> {
        let first = self.word_at(address)?;
        if first >> 26 == 5 {
            return Some(branch_target(first, address));
        }
        self.pair_at(address, ADD, 16).filter(|_| self.word_at(address + 8) == Some(BR_X16))
    }

    pub fn is_stub(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(|section| section.kind() == S_SYMBOL_STUBS)
    }

    pub fn dylib_name(&self, ordinal: i64) -> Name {
        match ordinal {
            1.. => self.dylibs[ordinal as usize - 1].text(),
            0 => "(itself)",
            -1 => PROGRAM,
            -2 => ANY_IMAGE,
            _ => "(weak)",
        }
    }
}

pub const PROGRAM: &str = "(the program)";
pub const ANY_IMAGE: &str = "(any image)";

pub const ADD: u32 = 0x9100_0000;
pub const LDR: u32 = 0xf940_0000;
const BR_X16: u32 = 0xd61f_0200;
