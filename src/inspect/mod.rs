//! What `held explain`, `held report` and `held diff` learn from a format, as plain data.

pub mod cross_references;
pub mod debug_database;
pub mod image;
pub mod listings;
pub mod pattern;
pub mod sizes;
pub mod story;
pub mod why_live;
