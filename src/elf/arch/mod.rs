//! All that differs between machines. A new one is a folder that implements [`Arch`].

mod aarch64;
mod relocation;
mod x86_64;

use std::ops::Range;

use super::model::elf_class::ElfClass;
use super::model::format::{Rela, Relocation};
use super::model::section_address::SectionAddress;
use super::model::synthetic_section::SyntheticSection;
use super::options::{Errata, Machine};
use crate::isa::Ending;

pub use crate::isa::RelocationError;
pub use relocation::{Base, Expression, Field, RelocationRow, RelocationType, RelocationTypes, Tls};

pub fn of(machine: Machine) -> &'static dyn Arch {
    match machine {
        Machine::X86_64 => &x86_64::X86_64,
        Machine::AArch64 => &aarch64::AArch64,
    }
}

pub trait Arch: Sync {
    fn info(&self) -> &'static TargetInfo;

    /// The relocations that an object may use.
    fn relocation_types(&self) -> &'static [RelocationRow];

    /// Whether the relocation in `code` is the operand of a call or a jump, and so leaks no address.
    fn is_branch(&self, code: &[u8], relocation: Relocation) -> bool;

    /// Whether `code` computes an address within itself, for which an assembler leaves no relocation.
    fn takes_own_address(&self, code: &[u8], relocations: &[Rela]) -> bool;

    /// What the last instruction of `code` does.
    fn ending(&self, code: &[u8]) -> Ending;

    /// Whether [`Self::relax`] knows the instructions by which this relocation uses the GOT.
    fn can_relax(&self, code: &[u8], relocation: Relocation) -> bool;

    /// As [`Self::can_relax`], for a relocation whose type promises nothing about its instruction.
    fn can_relax_unmarked(&self, _code: &[u8], _relocation: Relocation) -> bool {
        false
    }

    /// Gives `sink` the symbols that `code` loads from the GOT in such a way that no other load of them
    /// may be rewritten either. For a machine that [`TargetInfo::relaxes_pairs`].
    fn find_split_got_loads(&self, _code: &[u8], _: &[Rela], _sink: &mut dyn FnMut(u32)) {}

    /// Rewrites code that was compiled for a more general case than the link turned out to be.
    fn relax(&self, relaxation: Relaxation, site: Site) -> Result<(), RelocationError>;

    /// Improves a relocated section at `address`. `target` gives the address that a relocation means,
    /// if code may hold it directly.
    fn relax_pairs(
        &self,
        _code: &mut [u8],
        _address: SectionAddress,
        _: &[Rela],
        _target: &dyn Fn(Relocation) -> Option<u64>,
    ) {
    }

    /// Where the thread pointer points, as if the TLS segment were the main thread's block.
    fn thread_pointer(&self, segment: Range<u64>, alignment: u64) -> u64;

    fn plt_sizes(&self, protection: Protection) -> PltSizes;
    fn write_plt_header(&self, out: &mut Vec<u8>, plt: &PltBase) -> Result<(), RelocationError>;
    fn write_plt_entry(
        &self,
        out: &mut Vec<u8>,
        plt: &PltBase,
        entry: PltEntry,
    ) -> Result<(), RelocationError>;

    /// For a machine whose [`PltSizes::second_entry`] is not zero.
    fn write_second_plt_entry(&self, _out: &mut Vec<u8>, _entry: PltEntry) -> Result<(), RelocationError> {
        Ok(())
    }

    /// What a GOT slot holds until the loader binds it.
    fn unbound_slot(&self, plt: &PltBase, entry: PltEntry) -> u64;

    /// Dynamic tags that describe the PLT. `marks` is the OR of its symbols' `st_other`.
    fn plt_tags(&self, _: Protection, _marks: u8) -> Vec<i64> {
        Vec::new()
    }

    /// For a machine whose relaxation makes code shorter.
    fn shrinker(&self) -> Option<&'static dyn Shrinker> {
        None
    }

    /// For a machine whose branches may not reach, or whose code may need patches.
    fn range_thunks(&self) -> Option<&'static dyn RangeThunks> {
        None
    }
}

/// Relaxation that deletes bytes from code.
pub trait Shrinker: Sync {
    /// The ranges of `code` to delete, in order. `address` has the deletions of the pass before, and `target` gives
    /// the address that a relocation means, or that of its PLT entry.
    ///
    /// Layout repeats until the answers stay the same, so they must settle. The section is relocated at its full
    /// size, where [`Arch::relax`] rewrites the bytes that stay, and only then loses the others.
    fn deletions(
        &self,
        code: &[u8],
        relocations: &[Rela],
        address: SectionAddress,
        target: &dyn Fn(Relocation) -> Option<u64>,
    ) -> Vec<Range<u64>>;
}

/// Short pieces of code that the linker puts between sections.
pub trait RangeThunks: Sync {
    /// How far a call or a jump reaches.
    fn reach(&self) -> u64;
    /// Whether a relocation of this kind may go through a thunk.
    fn may_use_thunk(&self, kind: u32) -> bool;
    fn thunk_size(&self) -> u64;
    fn write_thunk(&self, out: &mut Vec<u8>, address: u64, target: u64) -> Result<(), RelocationError>;
    /// Whether an indirect branch may land at the start of `code` when branch targets are enforced.
    fn is_landing(&self, code: &[u8]) -> bool;
    /// An instruction that an indirect branch may land on.
    fn landing(&self) -> u32;
    fn branch(&self, from: u64, to: u64) -> Result<u32, RelocationError>;
    /// The offsets of the instructions that a processor's erratum forbids at this address.
    fn find_errata(&self, code: &[u8], address: u64, errata: Errata) -> Vec<u64>;
    /// Whether an instruction that [`Self::find_errata`] found still has to move, now that it is relocated.
    fn needs_patch(&self, instruction: u32) -> bool;
}

pub struct TargetInfo {
    pub name: &'static str,
    pub machine: u16,
    pub class: ElfClass,
    pub max_page_size: u64,
    /// Where an executable starts if it is not position-independent.
    pub image_base: u64,
    /// This fills the gaps in code.
    pub trap: [u8; 4],
    /// This fills the gaps that execution runs through.
    pub nop: [u8; 4],
    /// A branch goes this far beyond its relocation's symbol and addend.
    pub branch_bias: i64,
    /// The table that `_GLOBAL_OFFSET_TABLE_` names. It starts with the address of `.dynamic`.
    pub got_base: SyntheticSection,
    /// An addend counts from the GOT slot, and not from the symbol.
    pub adds_to_got_slot: bool,
    /// In an executable, code for the local-dynamic model ends up with the thread pointer as its base.
    pub relaxes_local_dynamic: bool,
    /// A distance to an undefined weak symbol is zero, and not the distance to address zero.
    pub undefined_weak_is_place: bool,
    /// The machine implements [`Arch::relax_pairs`].
    pub relaxes_pairs: bool,
    /// The GNU property whose bits hold only if every input has them.
    pub feature_property: u32,
    pub dynamic: DynamicKinds,
}

/// The relocations that the loader applies.
pub struct DynamicKinds {
    /// `B + A`, where `B` is the address at which the loader has put the module.
    pub relative: u32,
    /// `S`, into a GOT entry.
    pub glob_dat: u32,
    /// `S`, into an entry of `.got.plt`. The loader may put this off until the first call.
    pub jump_slot: u32,
    /// The bytes of a library's variable, into the executable.
    pub copy: u32,
    /// What the function at `B + A` returns.
    pub irelative: u32,
    /// The number of the module that defines a thread-local variable.
    pub dtpmod: u32,
    /// The variable's offset in its module's block.
    pub dtpoff: u32,
    /// The variable's offset from the thread pointer.
    pub tpoff: u32,
    /// A function that gives that offset, and its argument.
    pub tlsdesc: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relaxation {
    /// Use the address itself, instead of a GOT slot that holds it.
    GotToDirect,
    /// Load the offset from the thread pointer from the GOT, instead of calling the loader.
    ToInitialExec,
    ToLocalExec,
    /// Use the thread pointer as the base of the module's block.
    LocalDynamicToLocalExec,
    /// A call to a weak function that nothing defines.
    UndefinedWeakCall,
}

/// A relocation in the bytes of its section.
pub struct Site<'a> {
    pub code: &'a mut [u8],
    pub relocation: Relocation,
    pub place: u64,
    /// What the relaxation asks for, with the addend.
    pub value: u64,
}

/// The hardware's checks of control flow that the PLT has to pass.
#[derive(Clone, Copy, Default)]
pub struct Protection {
    /// An indirect branch must land on a marker: IBT on x86-64, BTI on AArch64.
    pub branch_targets: bool,
    /// The PLT authenticates the pointer that it loads: PAC on AArch64.
    pub signed_pointers: bool,
}

#[derive(Clone, Copy, Default)]
pub struct PltSizes {
    pub header: u64,
    pub entry: u64,
    /// The size of an entry of `.plt.sec`. Where that section exists, code calls its entries.
    pub second_entry: u64,
}

pub struct PltBase {
    pub address: u64,
    /// The address of `.got.plt`.
    pub slots: u64,
    pub protection: Protection,
}

#[derive(Clone, Copy)]
pub struct PltEntry {
    pub index: u32,
    pub address: u64,
    pub slot: u64,
}
