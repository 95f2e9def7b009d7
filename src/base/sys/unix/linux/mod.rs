//! What is Linux's own.

#[cfg(target_arch = "x86_64")]
pub mod clock;
pub mod files;
pub mod memory;
pub mod process;
pub mod process_table;

use crate::base::sys::ability::Ability;
#[cfg(not(target_arch = "x86_64"))]
pub(in crate::base::sys) use crate::base::sys::fixed_clock as clock;

pub const NAME: &str = "Linux";
pub const MAY_IGNORE_CASE: bool = false;

pub fn can(_: Ability) -> bool {
    true
}
