//! x86-64, as its psABI has it.

mod plt;
mod rules;
mod shorten;

use std::ops::Range;

use object::elf::*;

use super::{Arch, DynamicKinds, Facts, Fault, Plt, PltEntry, PltSizes, Protection, Rule, Shortcut, Site};
use crate::elf::format::{Relocation, align_up};
use crate::elf::synth::Table;

pub struct X86_64;

const FACTS: Facts = Facts {
    name: "x86-64",
    machine: EM_X86_64,
    max_page_size: 0x1000,
    image_base: 0x20_0000,
    trap: [0xcc; 4],
    nop: [0x90; 4],
    got_base: Table::PltSlots,
    adds_to_got_slot: true,
    shortens_local_dynamic: true,
    polishes: false,
    features: GNU_PROPERTY_X86_FEATURE_1_AND,
    dynamic: DynamicKinds {
        word: R_X86_64_64,
        relative: R_X86_64_RELATIVE,
        got_slot: R_X86_64_GLOB_DAT,
        plt_slot: R_X86_64_JUMP_SLOT,
        copy: R_X86_64_COPY,
        indirect: R_X86_64_IRELATIVE,
        tls_module: R_X86_64_DTPMOD64,
        tls_offset: R_X86_64_DTPOFF64,
        thread_offset: R_X86_64_TPOFF64,
        tls_descriptor: R_X86_64_TLSDESC,
    },
};

impl Arch for X86_64 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn rules(&self) -> &'static [(u32, Rule)] {
        rules::RULES
    }

    /// An operand that is relative to `%rip` follows a ModRM byte, which is never one of these opcodes.
    fn is_branch(&self, code: &[u8], relocation: Relocation) -> bool {
        let before = code.get(..relocation.offset as usize).unwrap_or_default();
        match relocation.kind {
            R_X86_64_PLT32 | R_X86_64_PC32 => matches!(before, [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f]),
            R_X86_64_GOTPCRELX | R_X86_64_GOTPCREL => matches!(before, [.., 0xff, 0x15 | 0x25]),
            _ => false,
        }
    }

    fn can_bypass_got(&self, code: &[u8], relocation: Relocation) -> bool {
        shorten::can_bypass_got(code, relocation)
    }

    fn shorten(&self, shortcut: Shortcut, site: Site) -> Result<(), Fault> {
        shorten::shorten(shortcut, site)
    }

    /// The block ends at the thread pointer.
    fn thread_pointer(&self, segment: Range<u64>, alignment: u64) -> u64 {
        align_up(segment.end, alignment)
    }

    fn plt_sizes(&self, protection: Protection) -> PltSizes {
        PltSizes { header: 16, entry: 16, second_entry: if protection.branch_targets { 16 } else { 0 } }
    }

    fn write_plt_header(&self, out: &mut Vec<u8>, plt: &Plt) -> Result<(), Fault> {
        plt::header(out, plt)
    }

    fn write_plt_entry(&self, out: &mut Vec<u8>, plt: &Plt, entry: PltEntry) -> Result<(), Fault> {
        plt::entry(out, plt, entry)
    }

    fn write_second_plt_entry(&self, out: &mut Vec<u8>, entry: PltEntry) -> Result<(), Fault> {
        plt::second_entry(out, entry)
    }

    fn unbound_slot(&self, plt: &Plt, entry: PltEntry) -> u64 {
        entry.address.wrapping_add(if plt.protection.branch_targets { 0 } else { plt::JUMP_SIZE })
    }
}
