//! The flags of lib.exe, which held takes after `/lib`.

use super::config::{Coff, Flag};
use super::link_flags::{self, ANY};
use super::values;
use crate::cli::flag::Topic;
use crate::cli::value::{Purpose, choose};
use crate::coff::arch::Machine;

pub const TOPICS: &[Topic<Coff>] = &[("lib.exe", FLAGS)];

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    Flag::value(&["out"], "FILE", "Write FILE (default: after the first input)",
        |c, path| c.common.output_path = Some(path)).incidental(),
    Flag::value(&["libpath"], "DIR", "Look for inputs in DIR, after the working directory",
        |c, folder| c.inputs.folders.push(folder)),
    Flag::checked(&["machine"], "x64", "The only machine",
        |c, name| choose(&mut c.machine, &name.to_ascii_lowercase(), Machine::MICROSOFT_NAMES)),
    Flag::value(&["remove"], "MEMBER", "Leave this member out",
        |c, name| c.librarian.removed_members.push(name)),
    Flag::switch(&["list"], "Print the members' names, and write no library",
        |c| c.librarian.lists_members = true).incidental(),
    Flag::value(&["def"], "FILE", "Make an import library of the exports in FILE, the flags and the objects",
        |c, path| {
            c.librarian.makes_import_library = true;
            if !path.is_empty() {
                values::def_file(c, path);
            }
        }).optional(),
    Flag::checked(&["export"], "NAME[,@N[,NONAME]][,DATA]", "Add an export to it", values::export),
    Flag::value(&["name"], "DLL", "The DLL that it imports from",
        |c, name| c.exports.image_name = Some(name)),
    link_flags::FATAL_WARNINGS,
    link_flags::IGNORED_WARNINGS,
    Flag::switch(&["help", "?"], "Print this text",
        |c| c.common.purpose = Purpose::Help).incidental(),
    Flag::without_effect(&["brepro"], ANY, "A library never holds a time"),
    Flag::without_effect(&["nologo", "errorreport", "verbose"], ANY, "It prints none of these"),
    Flag::without_effect(&["ltcg", "nodefaultlib", "subsystem"], ANY, "Only a link has use for these"),
    Flag::without_effect(&["llvmlibempty"], ANY, "With /out, a library may have no members"),
    Flag::refused(&["extract"], "Use ar x"),
    Flag::refused(&["llvmlibthin"], "held writes no thin archives"),
];
