//! What held asks of Windows.

pub mod descendants;
pub mod files;
pub mod memory;
pub mod paths;
pub mod process;
pub mod signals;

use super::ability::Ability;
pub(super) use super::fixed_clock as clock;

pub const NAME: &str = "Windows";

pub fn can(_: Ability) -> bool {
    false
}
