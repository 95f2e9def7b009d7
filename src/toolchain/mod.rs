//! Makes and runs the toolchains that build systems use.

mod unpack;

pub use unpack::unpack;
