//! PE/COFF, under both command lines. The programs run under Wine.

mod checker;
mod command_line;
mod debug_info;
mod dlls;
mod folding;
mod gnu_flags;
mod imports;
mod inspection;
mod librarian;
mod listings;
mod lto;
mod objects;
mod order;
mod passes;
mod resources;
mod significance;
