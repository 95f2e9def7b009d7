//! PE/COFF, under both command lines. The programs run under Wine.

mod command_line;
mod debug_info;
mod dlls;
mod folding;
mod inspection;
mod objects;
mod passes;
mod resources;
