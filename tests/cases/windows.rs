//! PE/COFF, under both command lines. The programs run under Wine.

mod command_line;
mod dlls;
mod folding;
mod inspection;
mod objects;
mod passes;
mod resources;
