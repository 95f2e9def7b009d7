//! What is macOS's own.

pub mod files;
pub mod memory;
pub mod process;
pub mod process_table;

use crate::base::sys::ability::Ability;
pub(in crate::base::sys) use crate::base::sys::fixed_clock as clock;

pub const NAME: &str = "macOS";
pub const MAY_IGNORE_CASE: bool = true;

pub fn can(ability: Ability) -> bool {
    ability == Ability::LtoByClang
}
