//! What a machine must provide.

use ar_archive_writer::MachineTypes;
use object::Architecture;

use super::relocation::{Cause, RelocationKind};
use crate::coff::symbol::{Definition, Location, SymbolId};
use crate::isa::Ending;

pub trait Arch {
    const INFO: &MachineInfo;

    fn relocation_kind(relocation_type: u16) -> RelocationKind;

    /// Fills the hole of a [`RelocationKind::Relative`]. `target` is the symbol's RVA, and `place` the hole's.
    fn relocate_relative(relocation_type: u16, hole: &mut [u8], target: u64, place: u64)
    -> Result<(), Cause>;

    /// Whether the relocation at `offset` in `code` is that of a direct call or jump.
    fn is_branch(relocation_type: u16, code: &[u8], offset: usize) -> bool;

    /// Whether `code` computes an address within itself. `relocated` are the offsets of its relocations.
    fn takes_own_address(code: &[u8], relocated: Vec<u64>) -> bool;

    /// Whether execution can run past the end of a section.
    fn ending(code: &[u8]) -> Ending;

    /// How many of the last bytes of `code` only fill the gap before the next function.
    fn padding_at_end(code: &[u8]) -> usize;

    /// Appends code that jumps to the address in an import's slot.
    fn put_import_thunk(code: &mut impl Assembler, slot: Referent);

    /// Appends code that jumps to `loader`, with the slot's address in a scratch register.
    fn put_delay_stub(code: &mut impl Assembler, slot: Referent, loader: Referent);

    /// Appends code that calls `helper(descriptor, slot)` and jumps to the result, with the caller's arguments intact.
    fn put_delay_loader(code: &mut impl Assembler, descriptor: Referent, helper: Referent);

    /// Reads an entry of an object's `.pdata`. For each of its words, `words` has where a relocation leads, if one does.
    fn read_runtime_function(words: &[Option<Definition>]) -> FunctionEntry;

    /// The image's `.pdata`, from the RVAs of each function's start, end and unwind info.
    fn exception_table(functions: &[[u32; 3]]) -> Vec<u8>;

    /// Gives `None` if the unwind info is cut short, or goes on in another record.
    fn read_unwind_header(unwind_info: &[u8]) -> Option<UnwindHeader>;
}

pub struct MachineInfo {
    /// `IMAGE_FILE_MACHINE_*`.
    pub number: u16,
    /// CodeView's `CV_CFL_*`.
    pub codeview_cpu: u16,
    /// The machine as the crates that write objects and import libraries know it.
    pub architecture: Architecture,
    pub import_library_machine: MachineTypes,
    /// How LLVM's target triples for it start.
    pub triple_prefix: &'static [u8],
    pub mingw_triple: &'static [u8],
    /// The name of its folders of libraries in Visual Studio and the Windows SDK.
    pub sdk_folder: &'static str,
    /// The DIA SDK has another name for those.
    pub dia_sdk_folder: &'static str,

    /// The type of the relocation that puts a 64-bit address into data.
    pub address_relocation: u16,
    /// The type of the relocation that puts an RVA into data.
    pub rva_relocation: u16,
    /// The type of the relocation that gives a 32-bit field the distance from its own end.
    pub distance_relocation: u16,
    /// What to tell a user whose code has only 32 bits for an address that needs more.
    pub cure_for_short_address: &'static str,

    /// The byte that fills the gaps between functions.
    pub trap: u8,
    /// The room that a hot patch needs before a function.
    pub hot_patch_size: u16,
    /// The thunk in a member of GNU's import libraries.
    pub long_import_thunk: &'static [u8],
    /// The offset and the type of each of that thunk's relocations, which all lead to its slot.
    pub long_import_relocations: &'static [(u32, u16)],
    /// The unwind info for the code of [`Arch::put_delay_loader`].
    pub delay_loader_unwind_info: &'static [u8],
    /// The size of an entry of `.pdata`.
    pub runtime_function_size: usize,
}

/// Takes the code that a machine writes.
pub trait Assembler {
    fn put(&mut self, bytes: &[u8]);

    /// Appends a 32-bit field that a relocation fills.
    fn put_relocated(&mut self, relocation_type: u16, referent: Referent);
}

/// What a relocation of the linker's own leads to.
#[derive(Clone, Copy)]
pub struct Referent {
    pub symbol: SymbolId,
    pub addend: u32,
}

impl From<SymbolId> for Referent {
    fn from(symbol: SymbolId) -> Self {
        Self { symbol, addend: 0 }
    }
}

/// A stretch of code, and the record that says how to unwind it.
#[derive(Clone, Copy)]
pub struct RuntimeFunction {
    pub start: Location,
    /// An offset in the section of `start`.
    pub end: u32,
    pub unwind_info: Location,
}

/// What an entry of an object's `.pdata` turns out to be.
pub enum FunctionEntry {
    Linked(RuntimeFunction),
    /// Its code is in a section that is not linked.
    Discarded,
    Damaged,
}

pub struct UnwindHeader {
    /// The size of the header and the unwind codes together.
    pub size: usize,
    /// The offset of the RVA of the language's handler, if there is one. The handler's own table follows that.
    pub handler_offset: Option<usize>,
}
