//! Unwinding: the tables by which an exception, a debugger or a profiler finds each function's caller.
//!
//! `.eh_frame` is a list of records. A *frame description entry* (FDE) covers one function, and says for each
//! instruction where the return address and the saved registers are. It points to a *common information entry*
//! (CIE), which has what many functions share. A CIE may name a *personality routine*, and an FDE an *LSDA*
//! (language-specific data area) in `.gcc_except_table`. When an exception passes, the unwinder calls the
//! routine, which looks the call site up in the LSDA to find a *landing pad*: a `catch` or a cleanup.
//!
//! ```text
//! .eh_frame_hdr  ->  FDE  ->  CIE  ->  personality routine
//!                     |-->  function
//!                     `-->  LSDA  ->  landing pads, and the types that they catch
//! ```
//!
//! An object has one `.eh_frame` for all its functions, so treating it as a whole would keep them all alive. The
//! linker splits it into records instead. A live function keeps its FDE, and that keeps its LSDA and routine.
//! Equal CIEs are written once. `.eh_frame_hdr` lists the FDEs by address, for a binary search.
//!
//! `.sframe` is a smaller format that serves stack traces alone.

mod frames;
mod kept;
mod sframe;

pub use frames::{EhFrames, Fde, Record};
pub use kept::{KeptEhFrames, offset_from_record};
pub use sframe::SFrame;
