//! x86-64. "PE Format" lists its relocations under "x64 Processors".

mod stubs;
mod unwind;

use ar_archive_writer::MachineTypes;
use object::{Architecture, pe};

use super::interface::{Arch, Assembler, FunctionEntry, MachineInfo, Referent, UnwindHeader};
use super::relocation::{Cause, RelocationKind, add_32};
use crate::coff::symbol::Definition;
use crate::isa::{self, Ending};

const INT3: u8 = 0xcc;
const NOP: u8 = 0x90;
const CV_CFL_X64: u16 = 0xd0;

pub struct X86_64;

impl Arch for X86_64 {
    const INFO: &MachineInfo = &MachineInfo {
        number: pe::IMAGE_FILE_MACHINE_AMD64,
        codeview_cpu: CV_CFL_X64,
        architecture: Architecture::X86_64,
        import_library_machine: MachineTypes::AMD64,
        triple_prefix: b"x86_64",
        mingw_triple: b"x86_64-w64-windows-gnu",
        sdk_folder: "x64",
        dia_sdk_folder: "amd64",
        address_relocation: pe::IMAGE_REL_AMD64_ADDR64,
        rva_relocation: pe::IMAGE_REL_AMD64_ADDR32NB,
        distance_relocation: pe::IMAGE_REL_AMD64_REL32,
        cure_for_short_address: "address it relative to %rip, or give the image a base below 4 GiB",
        trap: INT3,
        // A patch puts a jump through a pointer there.
        hot_patch_size: 6,
        // jmp *slot(%rip)
        long_import_thunk: &[0xff, 0x25, 0, 0, 0, 0, NOP, NOP],
        long_import_relocations: &[(2, pe::IMAGE_REL_AMD64_REL32)],
        delay_loader_unwind_info: &stubs::DELAY_LOADER_UNWIND_INFO,
        runtime_function_size: size_of::<pe::ImageRuntimeFunctionEntry>(),
    };

    #[inline]
    fn relocation_kind(relocation_type: u16) -> RelocationKind {
        match relocation_type {
            pe::IMAGE_REL_AMD64_ABSOLUTE => RelocationKind::None,
            pe::IMAGE_REL_AMD64_ADDR64 => RelocationKind::Address64,
            pe::IMAGE_REL_AMD64_ADDR32 => RelocationKind::Address32,
            pe::IMAGE_REL_AMD64_ADDR32NB => RelocationKind::Rva,
            pe::IMAGE_REL_AMD64_REL32..=pe::IMAGE_REL_AMD64_REL32_5 => RelocationKind::Relative,
            pe::IMAGE_REL_AMD64_SECTION => RelocationKind::SectionIndex,
            pe::IMAGE_REL_AMD64_SECREL => RelocationKind::SectionOffset,
            _ => RelocationKind::Unknown,
        }
    }

    /// A distance counts from the end of the instruction. With `REL32_N`, N bytes of that follow the hole.
    #[inline]
    fn relocate_relative(
        relocation_type: u16,
        hole: &mut [u8],
        target: u64,
        place: u64,
    ) -> Result<(), Cause> {
        let instruction_end = place + 4 + u64::from(relocation_type - pe::IMAGE_REL_AMD64_REL32);
        let distance = add_32(hole, target.wrapping_sub(instruction_end))?;
        if i32::try_from(distance).is_err() {
            return Err(Cause::OutOfRange);
        }
        Ok(())
    }

    #[inline]
    fn is_branch(relocation_type: u16, code: &[u8], offset: usize) -> bool {
        let before = code.get(..offset).unwrap_or_default();
        relocation_type == pe::IMAGE_REL_AMD64_REL32 && isa::x86_64::ends_in_branch_opcode(before)
    }

    fn takes_own_address(code: &[u8], relocated: Vec<u64>) -> bool {
        isa::x86_64::takes_own_address(code, relocated)
    }

    fn ending(code: &[u8]) -> Ending {
        // GNU's assembler pads a section with `nop`s.
        let padding = code.iter().rev().take_while(|&&byte| byte == NOP).count();
        isa::x86_64::ending(&code[..code.len() - padding])
    }

    fn padding_at_end(code: &[u8]) -> usize {
        code.iter().rev().take_while(|&&byte| byte == INT3 || byte == NOP).count()
    }

    fn put_import_thunk(code: &mut impl Assembler, slot: Referent) {
        stubs::put_import_thunk(code, slot);
    }

    fn put_delay_stub(code: &mut impl Assembler, slot: Referent, loader: Referent) {
        stubs::put_delay_stub(code, slot, loader);
    }

    fn put_delay_loader(code: &mut impl Assembler, descriptor: Referent, helper: Referent) {
        stubs::put_delay_loader(code, descriptor, helper);
    }

    #[inline]
    fn read_runtime_function(words: &[Option<Definition>]) -> FunctionEntry {
        unwind::read_runtime_function(words)
    }

    fn exception_table(functions: &[[u32; 3]]) -> Vec<u8> {
        functions.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[inline]
    fn read_unwind_header(unwind_info: &[u8]) -> Option<UnwindHeader> {
        unwind::read_header(unwind_info)
    }
}
