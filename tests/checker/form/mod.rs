//! The rules that an ELF file has to meet, whatever went into it.

mod dynamic;
mod hash;
mod sections;
mod segments;
mod symbols;
pub mod tools;
mod unwind;

use object::elf::*;

use crate::arguments::Arguments;
use crate::bytes::{u16_at, u32_at, u64_at};
use crate::elf::Elf;
use crate::script::Scripts;

pub fn check(elf: &Elf, arguments: &Arguments, scripts: &Scripts) {
    header(elf, arguments);
    sections::check(elf);
    symbols::check(elf);
    if elf.kind != ET_REL {
        segments::check(elf, arguments, scripts);
        dynamic::check(elf);
        hash::check(elf);
        unwind::check(elf);
    }
}

fn header(elf: &Elf, arguments: &Arguments) {
    let bytes = elf.bytes;
    require!(bytes[6] == EV_CURRENT && u32_at(bytes, 20) == 1, "the ELF version is not 1");
    require!(matches!(elf.machine, EM_X86_64 | EM_AARCH64), "e_machine is {}", elf.machine);
    require!(u16_at(bytes, 52) == 64, "e_ehsize is not 64");
    require!(elf.segments.is_empty() || u16_at(bytes, 54) == 56, "e_phentsize is not 56");
    require!(elf.sections.is_empty() || u16_at(bytes, 58) == 64, "e_shentsize is not 64");
    require!((u64_at(bytes, 32) | u64_at(bytes, 40)).is_multiple_of(8), "a table of headers is misaligned");
    let kind = if arguments.has("r i relocatable Ur") {
        ET_REL
    } else if arguments.has("shared Bshareable")
        || arguments.is_on("pie pic-executable", "no-pie no-pic-executable")
    {
        ET_DYN
    } else {
        ET_EXEC
    };
    let is_contested = arguments.has("shared Bshareable") && arguments.has("no-pie no-pic-executable");
    require!(elf.kind == kind || is_contested, "e_type is {}, but the flags ask for {kind}", elf.kind);
    require!(elf.kind != ET_REL || elf.segments.is_empty(), "an object has program headers");
}
