//! Mach-O. The programs run under the stand-in for dyld and libSystem.

mod checker;
mod command_line;
mod debug_map;
mod driver;
mod dylibs;
mod errors;
mod inputs;
mod inspection;
mod layout;
mod lto;
mod objc;
mod passes;
mod programs;
mod stubs;
