//! Link-time optimisation: a compiler's part in a link.
//!
//! With `-flto`, an object holds intermediate code, which is compiled only once the linker has resolved its symbols.
//! The optimiser learns which definitions win and which no other code can see, and gives back ordinary objects.
//! It is reached in one of two ways: as a [`Plugin`] in held's own process, or as a [`Compiler`] in another.

pub mod bitcode;
mod cache;
mod clang;
mod compiler;
pub mod gcc_object;
pub mod libcalls;
mod llvm_options;
mod optimizer;
mod plugin;

pub use clang::Clang;
pub use compiler::Compiler;
pub use llvm_options::complete_llvm_options;
pub use optimizer::{
    Claim, Compiled, Family, Inlining, Optimizer, Setup, Symbol, SymbolKind, SymbolResolution,
};
pub use plugin::Plugin;
