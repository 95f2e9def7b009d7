//! Each way in which held's images differ on purpose from those of its peers, with its reason.

use super::inputs::File;
use super::peer::{Aspect, Difference};

type Applies = fn(&Difference) -> bool;

const FROM_PEERS: &[(&str, Applies)] = &[
    ("an import that no linked code uses is left out", |difference| {
        // Each import that code does use is checked through that code's relocations.
        difference.aspect == Aspect::Import && difference.ours.is_none()
    }),
    ("each linker keeps its own choice of the sections that nothing reaches", |difference| {
        difference.aspect == Aspect::Source && difference.theirs.is_none()
    }),
    ("as in GNU ld, a program for MinGW has 2 MiB of stack", |difference| {
        let link = difference.link;
        let is_default = link.is_mingw && link.values("stack").is_empty();
        difference.name == "SizeOfStackReserve" && difference.ours == Some("0x200000") && is_default
    }),
    ("--delayload applies to GNU's import libraries too", |difference| {
        difference.aspect == Aspect::Import
            && difference.ours == Some("delayed")
            && difference.theirs.is_some()
    }),
    ("`==` in a .def file renames the export on both command lines, as in GNU ld", |difference| {
        let link = difference.link;
        let has_def_file =
            link.arguments.has("def") || link.inputs.files.iter().any(|file| file.has_extension("def"));
        let renames =
            has_def_file && link.inputs.exports.iter().any(|export| export.exported_as != export.name);
        difference.aspect == Aspect::Export && renames && link.arguments.has_link_syntax
    }),
    ("a whole import library is imported whole, also under GC", |difference| {
        let has_it = |file: &File| {
            let Some(library) = file.library().filter(|_| file.is_whole_archive) else { return false };
            library.imports().any(|import| import.to_string() == difference.name)
        };
        difference.aspect == Aspect::Import
            && difference.theirs.is_none()
            && difference.link.inputs.files.iter().any(has_it)
    }),
    (
        "GNU import libraries of one name keep their own DLLs, where the peers join or lose their tables",
        |difference| {
            let files = &difference.link.inputs.files;
            let has_namesake = |file: &File| {
                files.iter().filter(|other| other.path.file_name() == file.path.file_name()).count() > 1
            };
            difference.aspect == Aspect::Import
                && difference.theirs.is_none()
                && files.iter().any(has_namesake)
        },
    ),
    (
        "the first word of a line of exports is a name, where GNU ld takes `data` for a keyword",
        |difference| {
            let is_keyword = ["data", "noname", "private", "constant"].contains(&difference.name);
            difference.aspect == Aspect::Export && difference.is_from_gnu_ld && is_keyword
        },
    ),
    ("the headers' defaults are lld's", |difference| {
        let flags = match difference.name {
            "Characteristics" | "DllCharacteristics" => "",
            "ImageBase" => "image-base",
            "Subsystem" => "subsystem",
            "SubsystemVersion" => "major-subsystem-version",
            _ => return false,
        };
        difference.is_from_gnu_ld && !difference.link.arguments.has(flags)
    }),
    ("as in lld, the ordinals that no one names follow the highest that someone does", |difference| {
        let has_named_ordinal = difference.link.inputs.exports.iter().any(|export| export.ordinal.is_some());
        let is_in_both = difference.ours.is_some() && difference.theirs.is_some();
        difference.aspect == Aspect::Export && difference.is_from_gnu_ld && has_named_ordinal && is_in_both
    }),
];

pub fn reason(difference: &Difference) -> Option<&'static str> {
    FROM_PEERS.iter().find(|(_, applies)| applies(difference)).map(|entry| entry.0)
}
