//! What every other module stands on: the system, parallelism, errors, traces and ids.

pub mod arena;
pub mod diag;
pub mod glob;
pub mod ids;
pub mod par;
pub mod reporter;
pub mod sha256;
pub mod sys;
pub mod text;
pub mod trace;
