//! `RUNTIME_FUNCTION` and `UNWIND_INFO`, as Microsoft's "x64 exception handling" describes them.

use crate::coff::arch::interface::{FunctionEntry, RuntimeFunction, UnwindHeader};
use crate::coff::symbol::Definition;

const HEADER_SIZE: usize = 4;
const CODE_SIZE: usize = 2;

// These flags lie above the three bits of the version.
const EXCEPTION_HANDLER: u8 = 1 << 3;
const TERMINATION_HANDLER: u8 = 2 << 3;
/// The unwind info of another stretch of the same function applies after this one.
const CHAINED: u8 = 4 << 3;

/// An entry is three RVAs: the start, the end and the unwind info.
#[inline]
pub fn read_runtime_function(words: &[Option<Definition>]) -> FunctionEntry {
    use Definition::{Discarded, Section};
    match *words {
        [Some(Discarded), ..] => FunctionEntry::Discarded,
        [Some(Section(start)), Some(Section(end)), Some(Section(unwind_info))]
            if end.section == start.section =>
        {
            FunctionEntry::Linked(RuntimeFunction { start, end: end.offset, unwind_info })
        }
        _ => FunctionEntry::Damaged,
    }
}

#[inline]
pub fn read_header(unwind_info: &[u8]) -> Option<UnwindHeader> {
    let &[flags, _prologue_size, code_count] = unwind_info.first_chunk()?;
    let size = HEADER_SIZE + CODE_SIZE * usize::from(code_count);
    if size > unwind_info.len() || flags & CHAINED != 0 {
        return None;
    }
    let has_handler = flags & (EXCEPTION_HANDLER | TERMINATION_HANDLER) != 0;
    let handler_offset = if has_handler { Some(size.next_multiple_of(4)) } else { None };
    Some(UnwindHeader { size, handler_offset })
}
