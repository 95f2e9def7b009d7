//! The relocation types of the x86-64 psABI.

use object::elf::*;

use super::site::Extension::{Either, Sign, Zero};
use super::site::{Checked, Site, among, ensure};
use super::x86_64_rewrites as rewrites;
use crate::bytes::signed_at;
use crate::image::Word;
use crate::rela::Rela;
use crate::resolution::{Definition, Target};

pub const CODE_4_GOTPCRELX: u32 = 43;
pub const CODE_4_GOTTPOFF: u32 = 44;
pub const CODE_4_GOTPC32_TLSDESC: u32 = 45;
const CODE_5_GOTPCRELX: u32 = 46;
const CODE_5_GOTTPOFF: u32 = 47;
const CODE_6_GOTPCRELX: u32 = 49;
pub const CODE_6_GOTTPOFF: u32 = 50;

pub fn check(site: &mut Site, number: usize, target: &Target) -> Checked {
    let link = site.link;
    let rela = &site.relocations[number];
    let at = rela.offset as usize;
    let addend = rela.addend;
    // The fields below hold a value plus A, less the place or the GOT's address.
    let from_place = site.place(at).wrapping_sub(addend);
    let from_got = || link.got_base().wrapping_sub(addend);
    match rela.kind {
        R_X86_64_64 => site.absolute(rela, 8, Zero, target),
        R_X86_64_32 => site.absolute(rela, 4, Zero, target),
        R_X86_64_32S => site.absolute(rela, 4, Sign, target),
        R_X86_64_16 => site.absolute(rela, 2, Either, target),
        R_X86_64_8 => site.absolute(rela, 1, Either, target),
        R_X86_64_PC64 => relative(site, rela, 8, target),
        R_X86_64_PC32 => relative(site, rela, 4, target),
        R_X86_64_PC16 => relative(site, rela, 2, target),
        R_X86_64_PC8 => relative(site, rela, 1, target),
        R_X86_64_PLT32 => site.field(at, 4, Sign, site.place(at), &link.callees(target, addend)),
        R_X86_64_PLTOFF64 => site.field(at, 8, Sign, link.got_base(), &link.callees(target, addend)),
        R_X86_64_GOTOFF64 => {
            site.field(at, 8, Sign, link.got_base(), &site.relative_addresses(target, addend))
        }
        R_X86_64_GOTPC32 => site.field(at, 4, Sign, from_place, &[link.got_base()]),
        R_X86_64_GOTPC64 => site.field(at, 8, Sign, from_place, &[link.got_base()]),
        R_X86_64_GOT32 => site.field(at, 4, Sign, from_got(), &link.got_slots(target, 0)),
        R_X86_64_GOT64 | R_X86_64_GOTPLT64 => site.field(at, 8, Sign, from_got(), &link.got_slots(target, 0)),
        R_X86_64_GOTPCREL64 => site.field(at, 8, Sign, from_place, &link.got_slots(target, 0)),
        R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX | CODE_4_GOTPCRELX if rewrites::is_changed(site, at) => {
            rewrites::got_load(site, rela, target)
        }
        R_X86_64_GOTPCREL if link.arguments.optimizes_size() && rewrites::is_changed(site, at) => {
            rewrites::got_load(site, rela, target)
        }
        R_X86_64_GOTPCREL
        | R_X86_64_GOTPCRELX
        | R_X86_64_REX_GOTPCRELX
        | CODE_4_GOTPCRELX
        | CODE_5_GOTPCRELX
        | CODE_6_GOTPCRELX => site.field(at, 4, Sign, from_place, &link.got_slots(target, 0)),
        R_X86_64_SIZE32 => size(site, rela, 4, target),
        R_X86_64_SIZE64 => size(site, rela, 8, target),
        R_X86_64_TPOFF32 => site.field(at, 4, Sign, 0, link.tp_offset(target, addend).as_slice()),
        R_X86_64_TPOFF64 => site.word(at, &link.tp_offset_words(target, addend)),
        R_X86_64_DTPOFF32 => dtp_offset(site, rela, 4, target),
        R_X86_64_DTPOFF64 => dtp_offset(site, rela, 8, target),
        R_X86_64_GOTTPOFF | CODE_4_GOTTPOFF | CODE_6_GOTTPOFF if rewrites::is_changed(site, at) => {
            rewrites::initial_exec(site, rela, target)
        }
        R_X86_64_GOTTPOFF | CODE_4_GOTTPOFF | CODE_5_GOTTPOFF | CODE_6_GOTTPOFF => {
            site.field(at, 4, Sign, from_place, &link.initial_exec_slots(target, 0))
        }
        R_X86_64_TLSGD if rewrites::is_changed(site, at) => rewrites::general_dynamic(site, number, target),
        R_X86_64_TLSGD => site.field(at, 4, Sign, from_place, &link.general_dynamic_slots(target, 0)),
        R_X86_64_TLSLD if rewrites::is_changed(site, at) => rewrites::local_dynamic(site, number),
        R_X86_64_TLSLD => {
            site.field(at, 4, Sign, from_place, &link.local_dynamic_slots())?;
            site.agree_on_module_base(link.image.tls_start)
        }
        R_X86_64_GOTPC32_TLSDESC | CODE_4_GOTPC32_TLSDESC => rewrites::descriptor(site, rela, target),
        R_X86_64_TLSDESC_CALL => rewrites::descriptor_call(site, rela),
        _ => Err("the checker does not know this type".into()),
    }
}

fn relative(site: &mut Site, rela: &Rela, width: usize, target: &Target) -> Checked {
    let at = rela.offset as usize;
    if site.is_left_to_loader(rela, width, target) {
        return Ok(());
    }
    // Old assemblers give branches this type too.
    let is_branch = matches!(site.input[..at], [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f]);
    let values = if is_branch && site.link.section(site.id).has(SHF_EXECINSTR) {
        site.link.callees(target, rela.addend)
    } else if site.link.section(site.id).name == ".eh_frame" {
        // Unwind info describes this copy of the code, whichever the loader binds.
        [site.link.locations(target, rela.addend), site.link.addresses(target, rela.addend)].concat()
    } else {
        site.relative_addresses(target, rela.addend)
    };
    let checked = site.field(at, width, Sign, site.place(at), &values);
    if values.is_empty() && !site.is_loaded { Ok(()) } else { checked }
}

fn size(site: &mut Site, rela: &Rela, width: usize, target: &Target) -> Checked {
    if site.is_left_to_loader(rela, width, target) {
        return Ok(());
    }
    let size = match target.definition {
        Definition::Section(id, _) if target.symbol.kind == STT_SECTION => site.link.section(id).size,
        _ => target.symbol.size,
    };
    site.field(rela.offset as usize, width, Either, 0, &[size.wrapping_add(rela.addend)])?;
    ensure(!target.is_preemptible || !site.is_loaded, "only the loader knows the size")
}

fn dtp_offset(site: &mut Site, rela: &Rela, width: usize, target: &Target) -> Checked {
    let link = site.link;
    let at = rela.offset as usize;
    let offset = Vec::from_iter(link.dtp_offset(target, rela.addend));
    if !site.is_loaded {
        return site.field(at, width, Either, 0, &site.for_tools(target, rela.addend, offset));
    }
    if let Some(index) = target.dynamic
        && link.image.relocated.contains_key(&site.place(at))
    {
        return site.word(at, &[Word::DtpOffset(index, rela.addend)]);
    }
    site.claim(at..at + width);
    let found = signed_at(&site.output, at, width);
    if link.tp_offset(target, rela.addend) == Some(found) {
        return site.agree_on_module_base(link.image.thread_pointer);
    }
    among(found, &offset)?;
    if link.section(site.id).has(SHF_EXECINSTR) {
        site.agree_on_module_base(link.image.tls_start)
    } else {
        Ok(())
    }
}
