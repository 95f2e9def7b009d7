//! The rewrites that the x86-64 psABI allows: each new instruction has to do what the old one did.

use object::elf::*;

use super::site::Extension::{Sign, Zero};
use super::site::{Checked, Site, TlsForm, ensure};
use super::x86_64::{CODE_4_GOTPC32_TLSDESC, CODE_4_GOTPCRELX, CODE_4_GOTTPOFF, CODE_6_GOTTPOFF};
use crate::bytes::signed_at;
use crate::rela::Rela;
use crate::resolution::Target;

const MOV: u8 = 0x8b;
const LEA: u8 = 0x8d;
const ADD: u8 = 0x03;
/// `mov %fs:0, %rax`
const LOAD_THREAD_POINTER: &[u8] = &[0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0];
const MEANING: &str = "the instruction no longer means the same";

/// An instruction with one opcode byte, whose ModRM byte comes just before the relocated field.
#[derive(Clone, Copy, PartialEq)]
struct Instruction {
    is_wide: bool,
    opcode: u8,
    mode: u8,
    /// With the bits of REX or REX2.
    reg: u8,
    rm: u8,
}

impl Instruction {
    /// The type of the relocation tells which prefix there is.
    fn decode(bytes: &[u8], rela: &Rela) -> Result<Self, String> {
        let before = &bytes[..rela.offset as usize];
        let (prefix, opcode, modrm) = match (rela.kind, before) {
            (R_X86_64_GOTPCREL, &[.., rex @ (0x48 | 0x4c), opcode @ (MOV | LEA), modrm]) => {
                (rex & 15, opcode, modrm)
            }
            (R_X86_64_GOTPCRELX | R_X86_64_GOTPCREL, &[.., opcode, modrm]) => (0, opcode, modrm),
            // REX2's top bit selects the other opcode map.
            (
                CODE_4_GOTPCRELX | CODE_4_GOTTPOFF | CODE_4_GOTPC32_TLSDESC,
                &[.., 0xd5, rex2 @ ..0x80, opcode, modrm],
            ) => (rex2, opcode, modrm),
            (
                R_X86_64_REX_GOTPCRELX | R_X86_64_GOTTPOFF | R_X86_64_GOTPC32_TLSDESC,
                &[.., rex @ 0x40..=0x4f, opcode, modrm],
            ) => (rex & 15, opcode, modrm),
            _ => return Err("an instruction that cannot be relaxed has been changed".into()),
        };
        Ok(Self {
            is_wide: prefix & 8 != 0,
            opcode,
            mode: modrm >> 6,
            reg: modrm >> 3 & 7 | (prefix >> 2 & 1) << 3 | (prefix >> 6 & 1) << 4,
            rm: modrm & 7 | (prefix & 1) << 3 | (prefix >> 4 & 1) << 4,
        })
    }

    /// The same operation on an immediate, in place of the operand in memory.
    fn with_immediate(self) -> Option<Self> {
        let (opcode, extension) = match self.opcode {
            MOV => (0xc7, 0),
            0x85 => (0xf7, 0),                                      // test
            opcode if opcode & 0xc7 == 0x03 => (0x81, opcode >> 3), // add, or, adc, sbb, and, sub, xor, cmp
            _ => return None,
        };
        Some(Self { opcode, mode: 3, reg: extension, rm: self.reg, ..self })
    }
}

/// Decodes the instruction before and after.
fn both(site: &mut Site, rela: &Rela) -> Result<(Instruction, Instruction), String> {
    let at = rela.offset as usize;
    site.claim(
        at.saturating_sub(if matches!(rela.kind, R_X86_64_GOTPCRELX | R_X86_64_GOTPCREL) { 2 } else { 3 })
            ..at + 4,
    );
    let old = Instruction::decode(site.input, rela)?;
    ensure(old.mode == 0 && old.rm & 7 == 5, "an operand that is not relative to %rip has been relaxed")?;
    Ok((old, Instruction::decode(&site.output, rela)?))
}

pub fn is_changed(site: &Site, at: usize) -> bool {
    at >= 2 && site.expected[at - 2..at] != site.output[at - 2..at]
}

pub fn got_load(site: &mut Site, rela: &Rela, target: &Target) -> Checked {
    let at = rela.offset as usize;
    let addresses = site.link.addresses(target, 0);
    let (old, new) = both(site, rela)?;
    ensure(rela.addend as i64 == -4, "a load of something other than the whole slot has been relaxed")?;
    ensure(!target.is_preemptible, "the loader can no longer bind it")?;
    if old.opcode == 0xff {
        let field = match (old.reg, &site.output[at - 2..at + 4]) {
            (2, [0x67 | 0x90, 0xe8, ..]) | (4, [0x67 | 0x90, 0xe9, ..]) => at,
            (2, [0xe8, .., 0x90]) | (4, [0xe9, .., 0x90]) => at - 1,
            _ => return Err(MEANING.into()),
        };
        site.ensure_same_base(target)?;
        return site.field(field, 4, Sign, site.place(field + 4), &addresses);
    }
    if old.opcode == MOV && new == (Instruction { opcode: LEA, ..old }) {
        site.ensure_same_base(target)?;
        return site.field(at, 4, Sign, site.place(at + 4), &addresses);
    }
    // A 32-bit move clears the high half, so it does for a 64-bit one.
    let narrow = Instruction { is_wide: old.is_wide && old.opcode != MOV, ..old };
    ensure(Some(new) == old.with_immediate() || Some(new) == narrow.with_immediate(), MEANING)?;
    ensure(!site.link.moves(target), "a fixed address in an output that can be loaded anywhere")?;
    site.field(at, 4, if new.is_wide { Sign } else { Zero }, 0, &addresses)
}

pub fn initial_exec(site: &mut Site, rela: &Rela, target: &Target) -> Checked {
    let at = rela.offset as usize;
    if rela.kind == CODE_6_GOTTPOFF {
        evex_add(site, at)?;
    } else {
        let (old, new) = both(site, rela)?;
        let as_lea = Instruction { opcode: LEA, mode: 2, rm: old.reg, ..old };
        // With %rsp or %r12 as its base, a lea would need a SIB byte.
        let is_lea = old.opcode == ADD && new == as_lea && old.reg & 7 != 4;
        ensure(is_lea || Some(new) == old.with_immediate(), MEANING)?;
    }
    site.field(at, 4, Sign, 0, site.link.tp_offset(target, rela.addend.wrapping_add(4)).as_slice())
}

/// APX's `add` with a third operand. EVEX stores R3, B3 and R4 inverted, and B4 as it is.
fn evex_add(site: &mut Site, at: usize) -> Checked {
    site.claim(at - 5..at);
    let [0x62, payload, second, third, 0x01 | ADD, modrm] = site.input[at - 6..at] else {
        return Err(MEANING.into());
    };
    let b3 = payload >> 7 << 5;
    let b4 = (!payload >> 4 & 1) << 3;
    let moved = payload & 0x47 | 0x90 | b3 | b4;
    ensure(site.output[at - 5..at] == [moved, second, third, 0x81, 0xc0 | modrm >> 3 & 7], MEANING)
}

/// Takes a `lea` and the call of `__tls_get_addr` after it as one. Gives where the code goes on after it has
/// loaded the thread pointer, and where it ends.
fn replaced_call(site: &mut Site, number: usize) -> Result<(usize, usize), String> {
    let at = site.relocations[number].offset as usize;
    let call = site.relocations.get(number + 1).ok_or("no call follows")?;
    let callee = site.link.inputs.objects[site.id.0].symbols[call.symbol].name;
    ensure(callee.starts_with("__tls_get_addr"), "what follows is no call of __tls_get_addr")?;
    ensure(site.input[..at].ends_with(&[0x48, LEA, 0x3d]), "it is not on a lea into %rdi")?;
    let (prefixes, length) = match site.input[at + 4..call.offset as usize] {
        [0x66, 0x66, 0x48, 0xe8] | [0x66, 0x48, 0xff, 0x15] => (1, 4),
        [0xe8] | [0xff, 0x15] => (0, 4),
        // The large model: movabs, add, call.
        [0x48, 0xb8] => (0, 13),
        _ => return Err("other instructions lay between the lea and the call".into()),
    };
    let start = at - 3 - prefixes;
    let end = call.offset as usize + length;
    site.claim(start..end);
    site.rewritten_to = end;
    let mut next = start + padding(&site.output[start..end]);
    while site.output[next] == 0x66 {
        next += 1;
    }
    ensure(site.output[next..end].starts_with(LOAD_THREAD_POINTER), MEANING)?;
    Ok((next + LOAD_THREAD_POINTER.len(), end))
}

pub fn general_dynamic(site: &mut Site, number: usize, target: &Target) -> Checked {
    let (next, end) = replaced_call(site, number)?;
    let addend = site.relocations[number].addend.wrapping_add(4);
    ensure(next + 7 <= end && next + 7 + padding(&site.output[next + 7..end]) == end, MEANING)?;
    match site.output[next..next + 3] {
        [0x48, LEA, 0x80] => site.field(next + 3, 4, Sign, 0, site.link.tp_offset(target, addend).as_slice()),
        [0x48, ADD, 0x05] => {
            site.field(next + 3, 4, Sign, site.place(next + 7), &site.link.initial_exec_slots(target, addend))
        }
        _ => Err(MEANING.into()),
    }
}

pub fn local_dynamic(site: &mut Site, number: usize) -> Checked {
    let (next, end) = replaced_call(site, number)?;
    ensure(next + padding(&site.output[next..end]) == end && !site.link.is_shared, MEANING)?;
    site.agree_on_module_base(site.link.image.thread_pointer)
}

pub fn descriptor(site: &mut Site, rela: &Rela, target: &Target) -> Checked {
    let link = site.link;
    let at = rela.offset as usize;
    let addend = rela.addend.wrapping_add(4);
    let is_module_base = target.symbol.name == "_TLS_MODULE_BASE_";
    if !is_changed(site, at) {
        site.tls_forms.push((rela.symbol, rela.kind, TlsForm::Kept));
        if is_module_base {
            let offset = link.dtp_offset(target, 0).unwrap_or(0);
            site.agree_on_module_base(link.image.tls_start.wrapping_add(offset))?;
        }
        return site.field(at, 4, Sign, site.place(at + 4), &link.descriptor_slots(target, addend));
    }
    site.tls_forms.push((rela.symbol, rela.kind, TlsForm::Offset));
    let (old, new) = both(site, rela)?;
    let load = Instruction { opcode: MOV, ..old };
    ensure(old.opcode == LEA, MEANING)?;
    if new == load {
        return site.field(at, 4, Sign, site.place(at + 4), &link.initial_exec_slots(target, addend));
    }
    ensure(Some(new) == load.with_immediate(), MEANING)?;
    if is_module_base {
        return site.agree_on_module_base(link.image.thread_pointer.wrapping_add(signed_at(
            &site.output,
            at,
            4,
        )));
    }
    site.field(at, 4, Sign, 0, link.tp_offset(target, addend).as_slice())
}

pub fn descriptor_call(site: &mut Site, rela: &Rela) -> Checked {
    let call = rela.offset as usize..rela.offset as usize + 2;
    let is_kept = site.input[call.clone()] == site.output[call.clone()];
    site.tls_forms.push((rela.symbol, rela.kind, if is_kept { TlsForm::Kept } else { TlsForm::Nop }));
    site.claim(call.clone());
    ensure(is_kept || padding(&site.output[call]) == 2, MEANING)
}

/// The length of the instructions at the start of `code` that do nothing.
fn padding(code: &[u8]) -> usize {
    let mut length = 0;
    loop {
        let prefixes = code[length..].iter().take_while(|&&byte| byte == 0x66 || byte == 0x2e).count();
        length += match code[length + prefixes..] {
            [0x90, ..] => prefixes + 1,
            [0x0f, 0x1f, 0x00, ..] => prefixes + 3,
            [0x0f, 0x1f, 0x40, _, ..] => prefixes + 4,
            [0x0f, 0x1f, 0x44, _, _, ..] => prefixes + 5,
            [0x0f, 0x1f, 0x80, _, _, _, _, ..] => prefixes + 7,
            [0x0f, 0x1f, 0x84, _, _, _, _, _, ..] => prefixes + 8,
            _ => return length,
        };
    }
}
