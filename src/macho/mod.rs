//! Mach-O: programs, dylibs and bundles for macOS. `link.rs` has the phases, and `docs/macos.md` is the manual.
//!
//! A compiler for macOS puts all of an object's functions into one section, and promises that it may be cut at each
//! symbol. The pieces are *atoms*, which lld calls subsections. They are what the shared passes know as sections.
//! dyld is the loader, and each name that the output imports says which dylib has it.
//!
//! | To learn about | Read |
//! |---|---|
//! | stubs of dylibs, and re-exports | `file/tbd`, `load/dylibs` |
//! | which definition a name means | `resolve/table` |
//! | atoms | `atoms/split` |
//! | relocations | `model/relocation`, `arch` |
//! | Objective-C | `atoms/objc` |
//! | compact unwind and `__eh_frame` | `atoms/unwind`, `layout/unwind_info` |
//! | stubs and lazy binding | `slots` |
//! | thunks | `layout/thunks` |
//! | chained fixups, and the opcodes before them | `linkedit/fixups`, `linkedit/chained`, `linkedit/opcodes` |
//! | the export trie | `model/trie` |
//! | the debug map | `linkedit/debug_map` |
//! | the code signature | `linkedit/signature` |

mod arch;
mod atoms;
mod diagnostics;
mod file;
mod header;
pub mod inspect;
mod layout;
mod link;
mod linked;
mod linkedit;
pub mod listing;
mod load;
mod model;
pub mod options;
mod program;
mod resolve;
mod select;
mod slots;
mod symbol_map;
mod write;

pub use link::link;
pub use linked::Linked;
pub use write::{kept_lto_objects, write};
