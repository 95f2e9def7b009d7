//! How Windows unwinds a function, and finds its exception handlers.
//!
//! `.pdata` has a *runtime function* for each stretch of code that has a frame: its start, its end, and its
//! *unwind info*, which lies in `.xdata`. The unwind info says how to undo the prologue. It may name a language's
//! handler, such as `__CxxFrameHandler3`, and then that handler's own table follows it.
//!
//! With Microsoft's ABI, each `catch` block and each cleanup is a *funclet*: a small function of its own, which the
//! handler calls with its parent's frame. It has its own runtime function, and only the parent's table names it.
//!
//! Nothing refers to `.pdata`. Compilers tie it to its code by name (GCC) or by association, and neither can be
//! relied on. So held splits it into entries, and gives each to the section that its relocations name.

mod functions;
mod handlers;
mod reader;

pub use functions::RuntimeFunctions;
pub use handlers::UnwindInfo;
pub use reader::Reference;
