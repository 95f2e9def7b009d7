//! PE/COFF: Windows programs and DLLs. `link.rs` has the phases, and `docs/windows.md` is the manual.
//!
//! COFF is the format of the objects, and PE that of the *image* which they are linked into. An address in
//! an image is an RVA: an offset from wherever the loader puts it. Microsoft's "PE Format" describes both.
//!
//! | To learn about | Read |
//! |---|---|
//! | which definition a name means | `resolve` |
//! | COMDATs and their selections | `file/outline` |
//! | `$` groups and output sections | `section/names`, `layout/outputs` |
//! | relocations, and base relocations | `arch/relocation`, `layout/base_relocations` |
//! | imports, delay loads and exports | `synthetic/imports`, `synthetic/delay`, `synthetic/exports` |
//! | automatic imports and pseudo-relocations | `synthetic/mingw` |
//! | TLS, the load configuration and Control Flow Guard | `synthetic/runtime`, `synthetic/guard` |
//! | unwind tables and funclets | `unwind` |
//! | resources | `synthetic/resources` |

mod arch;
mod archive;
mod debug_info;
mod diagnostics;
mod file;
mod import_library;
pub mod inspect;
mod layout;
pub mod librarian;
mod link;
mod linked;
pub mod listing;
mod load;
pub mod options;
mod program;
mod relocate;
mod resolve;
mod section;
mod select;
mod symbol;
mod synthetic;
mod unwind;
mod write;

pub use link::link;
pub use linked::Linked;
pub use synthetic::pdb_path;
pub use write::{companions, write};
