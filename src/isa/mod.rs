//! What is true of a machine's instructions in any object format.

pub mod aarch64;
mod relocation_error;
pub mod x86_64;

pub use relocation_error::RelocationError;

/// Whether execution goes on after the end of some code.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Ending {
    /// It ends in a jump, a return or a trap.
    Stops,
    /// It ends in a call, which may never return, or in bytes that can be read in two ways.
    MayStop,
    RunsOn,
}
