//! The rewrites that the AArch64 ABI allows, and the patches for Cortex-A53 errata.

use foldhash::HashSet;
use object::elf::*;

use super::a64::{self, NOP};
use super::site::{Checked, Site, TlsForm, among, ensure};
use crate::bytes::u32_at;
use crate::inputs::Object;
use crate::rela::Rela;
use crate::resolution::Target;

const MEANING: &str = "the instruction no longer means the same";

/// Puts each instruction that was moved into a patch back in its place, to be checked there.
pub fn undo_patches(site: &mut Site) {
    for at in (0..site.input.len() / 4 * 4).step_by(4) {
        // The top byte tells a B, and keeps this loop fast.
        if site.output[at + 3] >> 2 != 0b000101 || site.input[at + 3] >> 2 == 0b000101 {
            continue;
        }
        let Some(patch) = a64::branch_target(u32_at(&site.output, at), site.place(at)) else { continue };
        let code = site.link.output.loaded(patch).chunks_exact(4).map(|bytes| u32_at(bytes, 0));
        let mut code = code.zip((patch..).step_by(4)).filter(|&(instruction, _)| instruction != NOP);
        if let (Some((moved, _)), Some((back, place))) = (code.next(), code.next())
            && !a64::is_pc_relative(moved)
            && a64::is_b(back)
            && a64::branch_target(back, place) == Some(site.place(at + 4))
        {
            site.output.to_mut()[at..at + 4].copy_from_slice(&moved.to_le_bytes());
        }
    }
}

/// Checks an instruction that has become another. There is no result if it is still the same one.
pub fn check(site: &mut Site, number: usize, target: &Target) -> Option<Checked> {
    let rela = &site.relocations[number];
    let at = rela.offset as usize;
    match rela.kind {
        R_AARCH64_ADR_GOT_PAGE | R_AARCH64_ADR_PREL_PG_HI21 => {
            let second = site.relocations.get(number + 1).filter(|next| next.offset == rela.offset + 4)?;
            let is_load = second.kind == R_AARCH64_LD64_GOT_LO12_NC;
            let is_add = is_load && a64::is_add(u32_at(&site.output, at + 4));
            let is_low_half = is_load || second.kind == R_AARCH64_ADD_ABS_LO12_NC;
            let has_nop =
                u32_at(&site.output, at) == NOP || (is_low_half && u32_at(&site.output, at + 4) == NOP);
            (is_add || has_nop).then(|| pair(site, rela, second, target))
        }
        R_AARCH64_TLSIE_ADR_GOTTPREL_PAGE21
        | R_AARCH64_TLSIE_LD64_GOTTPREL_LO12_NC
        | R_AARCH64_TLSDESC_LD_PREL19..=R_AARCH64_TLSDESC_CALL => {
            let (form, checked) = tls(site, rela, target);
            site.tls_forms.push((rela.symbol, rela.kind, form));
            if form == TlsForm::Kept {
                return None;
            }
            site.claim(at..at + 4);
            Some(checked)
        }
        _ => None,
    }
}

/// An ADRP and the LDR or ADD after it, which now compute the address itself.
fn pair(site: &mut Site, first: &Rela, second: &Rela, target: &Target) -> Checked {
    let at = first.offset as usize;
    site.claim(at..at + 8);
    site.rewritten_to = at + 8;
    let old = [u32_at(site.input, at), u32_at(site.input, at + 4)];
    let new = [u32_at(&site.output, at), u32_at(&site.output, at + 4)];
    let register = a64::rd(old[0]);
    let is_got = first.kind == R_AARCH64_ADR_GOT_PAGE;
    let is_second = if is_got { a64::is_ldr(old[1]) } else { a64::is_add(old[1]) };
    ensure(a64::is_adrp(old[0]) && is_second, "instructions that are no pair have been relaxed")?;
    ensure((first.symbol, first.addend) == (second.symbol, second.addend), "the two name different symbols")?;
    ensure(a64::rd(old[1]) == register && a64::rn(old[1]) == register, "the page was left in a register")?;
    ensure(!target.is_preemptible, "the loader can no longer bind it")?;
    if is_got {
        site.ensure_same_base(target)?;
    }
    let address = if new[0] == NOP && a64::is_adr(new[1]) && a64::rd(new[1]) == register {
        a64::adr_target(new[1], site.place(at + 4))
    } else {
        ensure(!is_branch_target(site, at + 4), "a branch lands between the two relaxed instructions")?;
        ensure((a64::is_adrp(new[0]) || a64::is_adr(new[0])) && a64::rd(new[0]) == register, MEANING)?;
        let is_add = a64::is_add(new[1]) && a64::rd(new[1]) == register && a64::rn(new[1]) == register;
        ensure(is_add || new[1] == NOP, MEANING)?;
        a64::adr_target(new[0], site.place(at)).wrapping_add(if is_add { a64::imm12(new[1]) } else { 0 })
    };
    let mut right = site.link.addresses(target, first.addend);
    if site.link.may_be_zero(target) && !is_got {
        right.push(a64::page(site.place(at)).wrapping_add(first.addend));
    }
    among(address, &right)
}

fn is_branch_target(site: &mut Site, at: usize) -> bool {
    let (object, section) = site.id;
    let find = || branch_targets(&site.link.inputs.objects[object]);
    site.all.branch_targets.entry(object).or_insert_with(find).contains(&(section, at as u64))
}

fn branch_targets(object: &Object) -> HashSet<(usize, u64)> {
    let mut targets = HashSet::default();
    for (index, section) in
        object.sections.iter().enumerate().filter(|(_, section)| section.has(SHF_EXECINSTR))
    {
        for (number, bytes) in section.data.chunks_exact(4).enumerate() {
            let place = 4 * number as u64;
            // A branch that waits for its relocation leads to itself.
            let target = a64::branch_target(u32_at(bytes, 0), place).filter(|&target| target != place);
            targets.extend(target.map(|target| (index, target)));
        }
        for rela in &object.relocations[index] {
            let symbol = &object.symbols[rela.symbol];
            if (R_AARCH64_TSTBR14..=R_AARCH64_CALL26).contains(&rela.kind) {
                targets
                    .extend(symbol.section.map(|section| (section, symbol.value.wrapping_add(rela.addend))));
            }
        }
    }
    targets
}

/// One instruction of a descriptor's or an initial-exec sequence.
fn tls(site: &Site, rela: &Rela, target: &Target) -> (TlsForm, Checked) {
    let link = site.link;
    let at = rela.offset as usize;
    let old = u32_at(site.input, at);
    let new = u32_at(&site.output, at);
    let is_descriptor = rela.kind >= R_AARCH64_TLSDESC_LD_PREL19;
    // A descriptor's function returns the offset in x0.
    let register = if is_descriptor { 0 } else { a64::rd(old) };
    let slots = link.initial_exec_slots(target, rela.addend);
    let offset = link.tp_offset(target, rela.addend).and_then(|offset| u32::try_from(offset).ok());
    let is_move = |encode: fn(u32, u32) -> u32| {
        let is_absent = link.may_be_zero(target) && a64::rd(new) == register;
        ensure(
            is_absent || offset.is_some_and(|offset| new == encode(register, offset)),
            "it has the wrong offset or register",
        )
    };
    let was_move = old & 0x1f80_0000 == 0x1280_0000;
    let has_descriptor = !link.descriptor_slots(target, rela.addend).is_empty();
    if new == NOP {
        (TlsForm::Nop, Ok(()))
    } else if (is_descriptor && has_descriptor) || (was_move && link.is_shared) {
        (TlsForm::Kept, Ok(()))
    } else if new & 0xffe0_0000 == a64::movz_high(0, 0) {
        (TlsForm::High, is_move(a64::movz_high))
    } else if new & 0xffe0_0000 == a64::movk_low(0, 0) {
        let has_high_half = is_descriptor || a64::rn(old) == register;
        (
            TlsForm::Low,
            ensure(has_high_half, "the high half is in another register").and(is_move(a64::movk_low)),
        )
    } else if is_descriptor && (a64::is_adrp(new) || a64::is_adr(new)) {
        let pages: Vec<u64> = slots.into_iter().map(a64::page).collect();
        (
            TlsForm::Page,
            ensure(a64::rd(new) == 0, MEANING).and(among(a64::adr_target(new, site.place(at)), &pages)),
        )
    } else if is_descriptor && a64::is_ldr(new) {
        let offsets: Vec<u64> = slots.into_iter().map(|slot| slot & 0xfff).collect();
        (TlsForm::Load, ensure(new & 0x3ff == 0, MEANING).and(among(8 * a64::imm12(new), &offsets)))
    } else {
        (TlsForm::Kept, Ok(()))
    }
}
