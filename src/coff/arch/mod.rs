//! All that depends on the machine. The rest of the format speaks in the terms that are defined here.
//!
//! A machine is a folder that implements [`Arch`]. To add one, give it a variant of [`Machine`] and a row in each
//! list below, and follow the compiler's errors.

mod interface;
mod relocation;
mod x86_64;

use object::pe;

use super::symbol::Definition;
use crate::isa::Ending;
use interface::{Arch, MachineInfo};
use x86_64::X86_64;

pub use interface::{Assembler, FunctionEntry, Referent, RuntimeFunction, UnwindHeader};
pub use relocation::{Cause, RelocationKind, add_16, add_32, add_64};

#[derive(Clone, Copy, Default)]
pub enum Machine {
    #[default]
    X86_64,
}

/// Names an item of the machine's [`Arch`]. Each arm is a static call, which the compiler can inline.
macro_rules! dispatch {
    ($machine:expr, $($item:tt)+) => {
        match $machine {
            Machine::X86_64 => X86_64::$($item)+,
        }
    };
}

/// Each method that takes `self` is described in [`Arch`].
impl Machine {
    const ALL: [Self; 1] = [Self::X86_64];
    /// What link.exe's `/machine` takes.
    pub const MICROSOFT_NAMES: &[(&str, Self)] = &[("x64", Self::X86_64), ("amd64", Self::X86_64)];
    /// What GNU ld's `-m` takes.
    pub const EMULATIONS: &[(&str, Self)] = &[("i386pep", Self::X86_64)];

    /// The machine that a file's header names, or else why the file cannot be linked.
    pub fn of_number(number: u16) -> Result<Self, String> {
        if let Some(machine) = Self::ALL.into_iter().find(|machine| machine.info().number == number) {
            return Ok(machine);
        }
        let name = match number {
            // Such a file has no code, and suits any machine.
            pe::IMAGE_FILE_MACHINE_UNKNOWN => return Ok(Self::default()),
            pe::IMAGE_FILE_MACHINE_I386 => "32-bit x86",
            pe::IMAGE_FILE_MACHINE_ARMNT => "32-bit ARM",
            pe::IMAGE_FILE_MACHINE_ARM64 | pe::IMAGE_FILE_MACHINE_ARM64EC | pe::IMAGE_FILE_MACHINE_ARM64X => {
                "ARM64"
            }
            _ => return Err("not a COFF object, an archive or a .res file".into()),
        };
        Err(format!("it is for {name}; for Windows, held links only x86-64"))
    }

    /// The machine that an LLVM target triple names.
    pub fn of_triple(triple: &[u8]) -> Option<Self> {
        Self::ALL.into_iter().find(|machine| triple.starts_with(machine.info().triple_prefix))
    }

    #[inline]
    pub fn info(self) -> &'static MachineInfo {
        dispatch!(self, INFO)
    }

    #[inline]
    pub fn relocation_kind(self, relocation_type: u16) -> RelocationKind {
        dispatch!(self, relocation_kind(relocation_type))
    }

    #[inline]
    pub fn relocate_relative(
        self,
        relocation_type: u16,
        hole: &mut [u8],
        target: u64,
        place: u64,
    ) -> Result<(), Cause> {
        dispatch!(self, relocate_relative(relocation_type, hole, target, place))
    }

    #[inline]
    pub fn is_branch(self, relocation_type: u16, code: &[u8], offset: usize) -> bool {
        dispatch!(self, is_branch(relocation_type, code, offset))
    }

    pub fn takes_own_address(self, code: &[u8], relocated: Vec<u64>) -> bool {
        dispatch!(self, takes_own_address(code, relocated))
    }

    pub fn ending(self, code: &[u8]) -> Ending {
        dispatch!(self, ending(code))
    }

    pub fn padding_at_end(self, code: &[u8]) -> usize {
        dispatch!(self, padding_at_end(code))
    }

    pub fn put_import_thunk(self, code: &mut impl Assembler, slot: Referent) {
        dispatch!(self, put_import_thunk(code, slot))
    }

    pub fn put_delay_stub(self, code: &mut impl Assembler, slot: Referent, loader: Referent) {
        dispatch!(self, put_delay_stub(code, slot, loader))
    }

    pub fn put_delay_loader(self, code: &mut impl Assembler, descriptor: Referent, helper: Referent) {
        dispatch!(self, put_delay_loader(code, descriptor, helper))
    }

    #[inline]
    pub fn read_runtime_function(self, words: &[Option<Definition>]) -> FunctionEntry {
        dispatch!(self, read_runtime_function(words))
    }

    pub fn exception_table(self, functions: &[[u32; 3]]) -> Vec<u8> {
        dispatch!(self, exception_table(functions))
    }

    #[inline]
    pub fn read_unwind_header(self, unwind_info: &[u8]) -> Option<UnwindHeader> {
        dispatch!(self, read_unwind_header(unwind_info))
    }
}
