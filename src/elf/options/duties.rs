//! What `-r` means.
//!
//! A *final* link makes a program or a library. `-r` makes an object, and leaves some of the work to the link
//! that later takes that object. This is the one list of that work: a phase asks here whether its own job is due.

use super::Config;

/// The jobs that this link is to do.
#[derive(Clone, Copy)]
pub struct Duties {
    /// It takes shared libraries, and the libraries that objects or an optimiser ask for.
    pub links_libraries: bool,
    /// It acts on what objects tell the final link: `SHF_EXCLUDE`, notes about the stack, `.deplibs`,
    /// `.gnu.warning`, and code for accelerators. Otherwise it hands those on.
    pub obeys_directives: bool,
    /// GCC's intermediate code may go into the output as it is.
    pub keeps_intermediate_code: bool,
    /// No other object will join. So it decides each symbol's visibility and version, defines the linker's own
    /// symbols, and may drop the names that nothing uses.
    pub settles_symbols: bool,
    /// It gives common symbols their space.
    pub allocates_commons: bool,
    /// Section groups stay groups.
    pub keeps_groups: bool,
    /// It joins sections by what they are for, such as `.ctors` into `.init_array`. Otherwise it keeps apart, with
    /// their flags, all that a later link could treat differently.
    pub joins_sections: bool,
    /// It ends `.eh_frame` and sorts `.sframe`, and no later link will move their records.
    pub finishes_unwind_tables: bool,
    /// The output can be loaded: it has addresses, segments, an entry point and the loader's tables.
    pub makes_image: bool,
    /// It fills in the relocations' fields, so each must be able to reach its target.
    pub applies_relocations: bool,
    /// The output has the inputs' relocations.
    pub keeps_relocations: bool,
}

impl Config<'_> {
    #[inline(always)]
    pub fn duties(&self) -> Duties {
        let is_final = !self.kind.is_relocatable();
        Duties {
            links_libraries: is_final,
            obeys_directives: is_final,
            keeps_intermediate_code: !is_final,
            settles_symbols: is_final,
            allocates_commons: is_final || self.output.define_commons,
            keeps_groups: !is_final && !self.output.dissolve_groups,
            joins_sections: is_final,
            finishes_unwind_tables: is_final,
            makes_image: is_final,
            applies_relocations: is_final,
            keeps_relocations: !is_final || self.output.emit_relocations,
        }
    }
}
