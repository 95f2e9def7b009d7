//! A dylib that the output may load.

use crate::base::text::Text;
use crate::macho::model::symbol::DylibId;
use crate::macho::model::version::Version;
use crate::macho::options::InputMode;

#[derive(Clone, Copy)]
pub struct Dylib<'a> {
    pub install_name: Text<'a>,
    pub current_version: Version,
    pub compatibility_version: Version,
    /// The file that describes it.
    pub path: Text<'a>,
    /// It is `AUTOMATIC` unless the command line names it.
    pub mode: InputMode,
    pub is_dead_strippable: bool,
    /// On the older system that the output is for, it has names that have since moved to this one.
    pub predecessor_of: Option<DylibId>,
}

impl Dylib<'_> {
    /// Whether it may be missing when the output runs. An umbrella says so only of what no flag names.
    pub fn is_weak(&self) -> bool {
        self.mode.contains(InputMode::WEAK)
            || self.mode.contains(InputMode::UNDER_WEAK | InputMode::AUTOMATIC)
    }
}
