//! Where the code that a linker writes leads: PLT entries and range thunks.

use super::a64::{self, NOP};
use crate::bytes::{signed_at, u32_at, u64_at};
use crate::elf::Elf;

pub enum Jump {
    To(u64),
    /// To the address that this word holds.
    Through(u64),
}

pub fn decode(elf: &Elf, address: u64) -> Option<Jump> {
    if elf.is_x86_64() { x86_64(elf, address) } else { aarch64(elf, address) }
}

fn x86_64(elf: &Elf, address: u64) -> Option<Jump> {
    let code = elf.loaded(address);
    let mut at = 0;
    loop {
        at += match code.get(at..)? {
            [0xf3, 0x0f, 0x1e, 0xfa, ..] => 4, // endbr64
            [0x41, 0xbb, ..] => 6,             // mov $index, %r11d
            [0xf2, 0xff, ..] => 1,             // bnd
            [0xff, 0x25, _, _, _, _, ..] => {
                return Some(Jump::Through((address + at as u64 + 6).wrapping_add(signed_at(
                    code,
                    at + 2,
                    4,
                ))));
            }
            _ => return None,
        };
    }
}

/// Runs the few instructions that a stub may have. It may change x16 and x17 only.
fn aarch64(elf: &Elf, address: u64) -> Option<Jump> {
    const BTI_C: u32 = 0xd503_245f;
    const AUTIA1716: u32 = 0xd503_219f;
    let mut registers: [Option<Jump>; 2] = [None, None];
    for (number, bytes) in elf.loaded(address).chunks_exact(4).take(8).enumerate() {
        let instruction = u32_at(bytes, 0);
        let place = address + 4 * number as u64;
        let source = a64::rn(instruction).wrapping_sub(16) as usize;
        let base = match registers.get(source) {
            Some(Some(Jump::To(value))) => Some(*value),
            _ => None,
        };
        if matches!(instruction, NOP | BTI_C | AUTIA1716) {
            continue;
        } else if a64::is_b(instruction) {
            return a64::branch_target(instruction, place).map(Jump::To);
        } else if instruction & 0xffff_fc1f == 0xd61f_0000 {
            // br
            return registers.get_mut(source)?.take();
        }
        let value = if a64::is_adr(instruction) || a64::is_adrp(instruction) {
            Jump::To(a64::adr_target(instruction, place))
        } else if a64::is_add(instruction) {
            Jump::To(base?.wrapping_add(a64::imm12(instruction)))
        } else if a64::is_ldr(instruction) {
            Jump::Through(base?.wrapping_add(8 * a64::imm12(instruction)))
        } else if instruction >> 24 == 0x58 && elf.kind == object::elf::ET_EXEC {
            // ldr from a literal, which is an absolute address
            Jump::To(u64_at(elf.loaded(place.wrapping_add(a64::offset(instruction, 5, 19))), 0))
        } else {
            return None;
        };
        *registers.get_mut(a64::rd(instruction).wrapping_sub(16) as usize)? = Some(value);
    }
    None
}
