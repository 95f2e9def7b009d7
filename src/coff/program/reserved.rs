//! The names that the linker defines, and those of the runtime that it looks for.

use crate::coff::symbol::{Definition, SymbolId};

pub const DELAY_LOAD_HELPER: &str = "__delayLoadHelper2";
pub const LOAD_CONFIG: &str = "_load_config_used";
pub const TLS_DIRECTORY: &str = "_tls_used";
pub const PSEUDO_RELOCATOR: &str = "_pei386_runtime_relocator";

pub const CONSTRUCTORS: &str = "__CTOR_LIST__";
pub const DESTRUCTORS: &str = "__DTOR_LIST__";
pub const PSEUDO_RELOCATIONS: [&str; 2] =
    ["__RUNTIME_PSEUDO_RELOC_LIST__", "__RUNTIME_PSEUDO_RELOC_LIST_END__"];
pub const GUARD_FLAGS: &str = "__guard_flags";

const IMAGE_BASES: [&str; 2] = ["__ImageBase", "__image_base__"];

/// A runtime's load configuration refers to these. Those that nothing sets are zero.
const LOAD_CONFIG_FIELDS: &str = "__guard_flags __guard_fids_table __guard_fids_count __guard_iat_table __guard_iat_count \
                                  __guard_longjmp_table __guard_longjmp_count __guard_eh_cont_table __guard_eh_cont_count \
                                  __enclave_config __safe_se_handler_table __safe_se_handler_count __volatile_metadata";

pub fn all(is_mingw: bool) -> impl Iterator<Item = &'static str> {
    let for_mingw = [IMAGE_BASES[1], CONSTRUCTORS, DESTRUCTORS].into_iter().chain(PSEUDO_RELOCATIONS);
    LOAD_CONFIG_FIELDS.split_whitespace().chain([IMAGE_BASES[0]]).chain(for_mingw.filter(move |_| is_mingw))
}

/// What a reserved name is until the synthetic sections exist.
pub fn early_definition(name: &[u8], id: SymbolId) -> Definition {
    if IMAGE_BASES.iter().any(|known| known.as_bytes() == name) {
        Definition::ImageBase
    } else {
        Definition::Reserved(id)
    }
}
