//! A manifest in the formats that supply-chain tools read. A document depends on no clock, and has no signature.

pub mod slsa;
pub mod spdx;
mod subject;

pub use subject::Subject;
