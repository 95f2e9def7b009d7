//! Runs a link in whichever format the command line asks for.

pub mod driver;
