//! Each way in which held differs on purpose from its peers and from eu-elflint, with its reason.

use object::elf::{SHF_EXECINSTR, STT_FUNC, STT_NOTYPE};

use crate::arguments::Argument;
use crate::elf::Symbol;
use crate::link::Link;
use crate::peer::{Aspect, Difference};

type Applies = fn(&Difference) -> bool;

/// Where the output may differ from both lld's and GNU ld's.
const FROM_PEERS: &[(&str, Applies)] = &[
    (
        "sections that a script or -n puts in one page share a segment, with the permissions of both",
        |difference| {
            let link = difference.link;
            difference.aspect == Aspect::Permissions
                && (link.scripts.has("SECTIONS") || link.arguments.has("n nmagic"))
        },
    ),
    (
        "as in lld, a script without SECTIONS leaves the usual segments, where GNU ld makes one",
        |difference| {
            difference.aspect == Aspect::Permissions
                && difference.is_from_gnu_ld
                && difference.link.arguments.has("T script")
        },
    ),
    ("once every call of __tls_get_addr is relaxed, neither it nor its library is needed", |difference| {
        let is_imported = difference.link.resolution.dynamic_symbols.contains_key("__tls_get_addr");
        let is_about_it =
            difference.name.starts_with("__tls_get_addr") || difference.name.contains("ld-linux");
        is_about_it && !is_imported && difference.ours.is_none()
    }),
    ("a script's alias of a symbol has that symbol's size, which a copy relocation needs", |difference| {
        let sizeless = difference.theirs.and_then(|theirs| theirs.strip_suffix(" 0 bytes"));
        let is_only_size =
            sizeless.zip(difference.ours).is_some_and(|(theirs, ours)| ours.starts_with(theirs));
        is_only_size && difference.link.scripts.assigned.contains(difference.name)
    }),
    ("an --as-needed library that only collected code uses is not needed", |difference| {
        let link = difference.link;
        let is_unused = |name: &str| {
            let mut libraries = link.inputs.libraries.iter().zip(&link.resolution.is_needed);
            libraries.any(|(library, &is_needed)| library.is_called(name) && !is_needed)
        };
        // An import that no needed library defines is a complaint of its own.
        difference.aspect == Aspect::Needed
            && difference.ours.is_none()
            && link.arguments.is_on("gc-sections", "no-gc-sections")
            && link.arguments.has("as-needed")
            && difference.name.split(" before ").any(is_unused)
    }),
    ("a static program imports nothing, where lld's crashes if it was offered a library", |difference| {
        let link = difference.link;
        difference.aspect == Aspect::Import
            && difference.ours.is_none()
            && difference.theirs == Some("binding 2")
            && !difference.is_from_gnu_ld
            && !link.inputs.libraries.is_empty()
            && link.arguments.has("static")
            && !link.arguments.has("shared dynamic-linker")
    }),
    ("as GNU ld's manual has it, -z nodynamic-undefined-weak holds beside libraries too", |difference| {
        difference.aspect == Aspect::Import
            && difference.ours.is_none()
            && difference.theirs == Some("binding 2")
            && difference.link.arguments.has("z:nodynamic-undefined-weak")
    }),
    (
        "the name that --defsym defines is bytes, where GNU ld stops at the first that is not ASCII",
        |difference| {
            let is_cut_short = |argument: &Argument| {
                let definition = argument.value.to_string_lossy();
                argument.is("defsym") && !definition.is_ascii() && definition.starts_with(difference.name)
            };
            difference.is_from_gnu_ld && difference.link.arguments.iter().any(is_cut_short)
        },
    ),
    ("as in lld, a common symbol grows to a library's size for it, also under LTO", |difference| {
        let link = difference.link;
        let has_our_size = |&(library, index): &(usize, usize)| {
            let size = link.inputs.libraries[library].elf.dynamic_symbols[index].size.to_string();
            difference.ours.is_some_and(|ours| ours == size || ours.ends_with(&format!(" {size} bytes")))
        };
        let definitions = link.resolution.shared.get(difference.name);
        link.inputs.has_lto && definitions.is_some_and(|all| all.iter().any(has_our_size))
    }),
    (
        "as without LTO, an export stays weak, and an inline function that a list names stays exported",
        |difference| {
            let link = difference.link;
            let is_listed = link.arguments.has("version-script dynamic-list export-dynamic-symbol");
            link.inputs.has_lto
                && difference.aspect == Aspect::Export
                && difference.ours.is_some_and(|ours| ours.contains("binding 2"))
                && difference.theirs.map_or(is_listed, |theirs| theirs.contains("binding 1"))
        },
    ),
    ("releases of LLVM spell a decltype's expression differently, and held has that of 19", |difference| {
        difference.aspect == Aspect::Export
            && difference.theirs.is_none()
            && difference.name.starts_with("_Z")
            && difference.name.contains("EDT")
            && difference.link.arguments.has("version-script dynamic-list")
    }),
    ("as in GNU ld, a version names its parents", |difference| {
        let is_from_lld = !difference.is_from_gnu_ld;
        difference.aspect == Aspect::Version
            && is_from_lld
            && difference.ours.is_some()
            && difference.theirs == Some("")
    }),
    (
        "a common symbol grows to the size that bitcode gives it, which LLVM's plugin hides from GNU ld",
        |difference| {
            let link = difference.link;
            let size =
                |text: Option<&str>| text?.trim_end_matches(" bytes").rsplit(' ').next()?.parse::<u64>().ok();
            let is_zeroed = |symbol: &Symbol| {
                let is_in_bss =
                    symbol.section.is_some_and(|index| link.output.sections[index].name == ".bss");
                // Under -r it stays common.
                symbol.name == difference.name && (is_in_bss || symbol.is_common())
            };
            let is_llvms = |argument: &Argument| {
                argument.is("plugin") && argument.value.to_string_lossy().ends_with("LLVMgold.so")
            };
            link.arguments.iter().any(is_llvms)
                && difference.is_from_gnu_ld
                && matches!(difference.aspect, Aspect::Size | Aspect::Export)
                && link.output.symbols.iter().any(is_zeroed)
                && size(difference.ours)
                    .zip(size(difference.theirs))
                    .is_some_and(|(ours, theirs)| ours > theirs)
        },
    ),
    ("a plugin's code depends on which of equal common symbols prevails", |difference| {
        let mut symbols = difference.link.output.symbols.iter();
        difference.aspect == Aspect::Size
            && difference.link.inputs.has_lto
            && symbols.any(|symbol| symbol.name == difference.name && symbol.kind == STT_FUNC)
    }),
    ("as in lld, the loader may bind an undefined weak symbol of any dynamic output", |difference| {
        difference.is_from_gnu_ld
            && difference.aspect == Aspect::Import
            && difference.ours == Some("binding 2")
    }),
    (
        "a library's label in code gets a PLT entry as a function would, where GNU ld copies no bytes",
        |difference| {
            let link = difference.link;
            let is_label_in_code = |&(library, index): &(usize, usize)| {
                let library = &link.inputs.libraries[library].elf;
                let symbol = library.dynamic_symbols[index];
                symbol.kind == STT_NOTYPE
                    && symbol.section.is_some_and(|index| library.sections[index].has(SHF_EXECINSTR))
            };
            let definitions = link.resolution.shared.get(difference.name);
            difference.is_from_gnu_ld && definitions.is_some_and(|all| all.iter().any(is_label_in_code))
        },
    ),
];

/// Where a peer has a flag for held's default: the end of its name, the flag and the reason.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("lld", "-znostart-stop-gc", "__start_X keeps the sections named X, as in GNU ld"),
    ("bfd", "-znoexecstack", "an executable stack has to be asked for, as in lld"),
    ("bfd", "-zseparate-code", "constants are not executable, as in lld"),
];

/// The parts of eu-elflint's messages that name no fault, and why.
const FROM_ELFLINT: &[(&[&str], &str)] = &[
    (
        &["'.relro_padding' has wrong", "'.relr.dyn' has wrong"],
        "it takes every name that starts with .rel for that of an SHT_REL section",
    ),
    (
        &[": invalid type", "unknown bit set in st_other", "invalid processor-specific flag(s) 0x10000000"],
        "it does not know all relocation types, STO_AARCH64_VARIANT_PCS or SHF_X86_64_LARGE",
    ),
    (
        &[": invalid symbol index"],
        "a static program's IRELATIVE has no table of symbols; form/ checks the indices",
    ),
    (&["st_value out of bounds"], "a linker's and a script's symbols may lie outside their sections"),
    (
        &[
            "not in any loaded segment",
            "not fully contained in segment",
            "in nonexecutable segment",
            "but contains no",
        ],
        "it finds a segment's sections by their offsets, which fails for those without bytes; form/ uses addresses",
    ),
    (
        &["static executable cannot have dynamic sections"],
        "as in lld, there is no interpreter unless one is named",
    ),
    (&["with non-default visibility"], "a protected symbol is exported"),
    (
        &["note type", "' at offset", "content of note section"],
        "an input's notes are copied, whatever they hold",
    ),
    (
        &["'.debug_gdb_scripts' has wrong flags", "both executable and writable", "is WRITE|ALLOC|EXECINSTR"],
        "a section has its inputs' flags, and -N makes code writable",
    ),
    (
        &["duplicate version name", "invalid version index"],
        "as in GNU ld, --default-symver repeats the base version's name",
    ),
    (
        &["section index table in non-object", "can have extended section index"],
        "the gABI allows one in any file",
    ),
    (&["DEPAUDIT value must point"], "it takes this offset of a string for an address"),
    (&["unknown program header entry type 0x6474e554"], "it does not know PT_GNU_SFRAME"),
    (&["symbol 65522 (): local COMMON"], "it takes the extended index 0xfff2 for SHN_COMMON"),
    (&["'.deplibs' has unsupported type 1879002116"], "it does not know SHT_LLVM_DEPENDENT_LIBRARIES"),
    (
        &["'.sframe' has unsupported type 1879048180", "'.rela.sframe': invalid destination section type"],
        "it does not know SHT_GNU_SFRAME",
    ),
    (&["unique symbol not of object type"], "GCC makes thread-local variables unique too"),
    (
        &[
            "is SHT_LOOS+2",
            "unsupported type 1610612738",
            "unsupported type 1879047936",
            ": unknown tag",
            "contains RELAENT entry but not RELA",
            "not all of DT_RELA,",
        ],
        "it does not know Android's packed relocations, and their tags",
    ),
    (&["referenced in chain for bucket"], "a loader has to find an import whose PLT entry is its address"),
];

pub fn reason(difference: &Difference) -> Option<&'static str> {
    FROM_PEERS.iter().find(|(_, applies)| applies(difference)).map(|entry| entry.0)
}

pub fn flags_for(program: &str) -> impl Iterator<Item = &'static str> {
    DEFAULTS.iter().filter(move |entry| program.ends_with(entry.0)).map(|entry| entry.1)
}

/// Archives resolve whatever their order, also for a versioned name, for which neither peer looks back.
pub fn excuses_refusal(link: &Link, from_lld: &str) -> bool {
    let is_from_member = |name: &str| {
        let definition = link.resolution.definitions.get(name);
        name.contains('@') && definition.is_some_and(|&(object, _)| link.inputs.objects[object].is_member())
    };
    let mut errors = from_lld.lines().filter(|line| line.contains("error: "));
    errors.all(|line| line.split_once("undefined symbol: ").is_some_and(|(_, name)| is_from_member(name)))
}

pub fn excuses_elflint(message: &str) -> bool {
    FROM_ELFLINT.iter().flat_map(|entry| entry.0).any(|part| message.contains(part))
}
