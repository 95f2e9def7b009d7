//! The names that the linker defines, and those of the runtime that it looks for.

use crate::base::text::{ByteSlice, Text};
use crate::coff::options::Config;
use crate::coff::symbol::{Definition, SymbolId};

pub const DELAY_LOAD_HELPER: &str = "__delayLoadHelper2";
pub const LOAD_CONFIG: &str = "_load_config_used";
pub const TLS_DIRECTORY: &str = "_tls_used";
pub const PSEUDO_RELOCATOR: &str = "_pei386_runtime_relocator";

pub const CONSTRUCTORS: &str = "__CTOR_LIST__";
pub const DESTRUCTORS: &str = "__DTOR_LIST__";
pub const PSEUDO_RELOCATIONS: [&str; 2] =
    ["__RUNTIME_PSEUDO_RELOC_LIST__", "__RUNTIME_PSEUDO_RELOC_LIST_END__"];
pub const BUILD_ID: &str = "__buildid";
pub const GUARD_FLAGS: &str = "__guard_flags";

const IMAGE_BASES: [&str; 2] = ["__ImageBase", "__image_base__"];

/// A runtime's load configuration refers to these. Those that nothing sets are zero.
const LOAD_CONFIG_FIELDS: &str = "__guard_flags __guard_fids_table __guard_fids_count __guard_iat_table __guard_iat_count \
                                  __guard_longjmp_table __guard_longjmp_count __guard_eh_cont_table __guard_eh_cont_count \
                                  __enclave_config __safe_se_handler_table __safe_se_handler_count __volatile_metadata";

/// The names that the linker defines in this link, unless an object does.
pub fn all(config: &Config) -> Vec<&'static str> {
    let mut names = Vec::from_iter(LOAD_CONFIG_FIELDS.split_whitespace());
    names.push(IMAGE_BASES[0]);
    if config.is_mingw() {
        names.extend([IMAGE_BASES[1], CONSTRUCTORS, DESTRUCTORS]);
        names.extend(PSEUDO_RELOCATIONS);
    }
    if config.debug.has_pdb || config.debug.build_id.is_some() {
        names.push(BUILD_ID);
    }
    names
}

/// An end of the sections that have one name before the `$`. For MinGW, the linker gives these the names that GNU ld
/// does, if nothing else defines those.
#[derive(Clone, Copy)]
pub enum Boundary<'a> {
    Start(Text<'a>),
    End(Text<'a>),
}

impl<'a> Boundary<'a> {
    /// Knows the names for the sections that every program has.
    pub fn of_standard_name(name: Text) -> Option<Self> {
        Some(match &**name {
            b"etext" => Self::End(".text".into()),
            b"__data_start__" => Self::Start(".data".into()),
            b"__data_end__" => Self::End(".data".into()),
            b"__bss_start__" => Self::Start(".bss".into()),
            b"__bss_end__" | b"end" | b"_end" | b"__end__" => Self::End(".bss".into()),
            _ => return None,
        })
    }

    /// Knows `__start_NAME` and `__stop_NAME`.
    pub fn of_custom_name(name: Text<'a>) -> Option<Self> {
        match name.strip_prefix(b"__start_") {
            Some(section) => Some(Self::Start(section.as_bstr())),
            None => Some(Self::End(name.strip_prefix(b"__stop_")?.as_bstr())),
        }
    }

    pub fn section_name(self) -> Text<'a> {
        let (Self::Start(name) | Self::End(name)) = self;
        name
    }
}

/// What a reserved name is until the synthetic sections exist.
pub fn early_definition(name: &[u8], id: SymbolId) -> Definition {
    if IMAGE_BASES.iter().any(|known| known.as_bytes() == name) {
        Definition::ImageBase
    } else {
        Definition::Reserved(id)
    }
}
