//! The flags of lib.exe, which held takes after `/lib`.

use super::flag::{Action, Flag, checked, refused, switch, value, without_effect};
use super::link_flags::{self, ANY};
use super::values;
use crate::cli::gnu::Topic;
use crate::cli::value::{Purpose, choose};

pub const TOPICS: &[Topic<Action>] = &[("lib.exe", FLAGS)];

#[rustfmt::skip]
const FLAGS: &[Flag] = &[
    value(&["out"], "FILE", "Write FILE (default: after the first input)",
        |c, path| c.output_path = Some(path)).incidental(),
    value(&["libpath"], "DIR", "Look for inputs in DIR, after the working directory",
        |c, folder| c.inputs.folders.push(folder)),
    checked(&["machine"], "x64", "The only machine",
        |_, name| choose(&mut (), &name.to_ascii_lowercase(), &[("x64", ()), ("amd64", ())])),
    value(&["remove"], "MEMBER", "Leave this member out",
        |c, name| c.librarian.removed_members.push(name)),
    switch(&["list"], "Print the members' names, and write no library",
        |c| c.librarian.lists_members = true).incidental(),
    value(&["def"], "FILE", "Make an import library of the exports in FILE, the flags and the objects",
        |c, path| {
            c.librarian.makes_import_library = true;
            if !path.is_empty() {
                values::def_file(c, path);
            }
        }).optional(),
    checked(&["export"], "NAME[,@N[,NONAME]][,DATA]", "Add an export to it",
        |c, text| values::export(text).map(|export| c.exports.list.push(export))),
    value(&["name"], "DLL", "The DLL that it imports from",
        |c, name| c.exports.image_name = Some(name)),
    link_flags::FATAL_WARNINGS,
    link_flags::IGNORED_WARNINGS,
    switch(&["help", "?"], "Print this text",
        |c| c.purpose = Purpose::Help).incidental(),
    without_effect(&["brepro"], ANY, "A library never holds a time"),
    without_effect(&["nologo", "errorreport", "verbose"], ANY, "It prints none of these"),
    without_effect(&["ltcg", "nodefaultlib", "subsystem"], ANY, "Only a link has use for these"),
    without_effect(&["llvmlibempty"], ANY, "With /out, a library may have no members"),
    refused(&["extract"], "Use ar x"),
    refused(&["llvmlibthin"], "held writes no thin archives"),
];
