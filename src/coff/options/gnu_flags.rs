//! The flags of GNU ld, and of lld for MinGW, that held takes with `-m i386pep`.

use object::pe;

use super::config::{Coff, Flag, Include};
use super::values;
use crate::cli::flag::{Action, Takes, Topic};
use crate::cli::value::{choice, choose, unless_empty};
use crate::coff::arch::Machine;
use crate::output::BuildId;

pub const TOPICS: &[Topic<Coff>] = &[
    ("MinGW: inputs and symbols", INPUTS),
    ("MinGW: exports and imports", EXPORTS),
    ("MinGW: the image", IMAGE),
    ("MinGW and link.exe", WINDOWS),
    ("MinGW: accepted for compatibility, or refused", OTHERS),
];

#[rustfmt::skip]
const INPUTS: &[Flag] = &[
    Flag::checked(&["m"], "i386pep", "Link for Windows on x86-64",
        |c, name| choose(&mut c.machine, name, Machine::EMULATIONS)),
    Flag::value(&["library", "l"], "LIB", "Link libLIB.dll.a, LIB.dll.a, libLIB.a, LIB.lib or a DLL; or the file :LIB",
        |c, name| c.inputs.add(name, true)),
    Flag::value(&["library-path", "L"], "DIR", "Look for libraries in DIR",
        |c, folder| c.inputs.folders.push(folder)),
    Flag::value(&["dll-search-prefix"], "PREFIX", "Let -l find PREFIXNAME.dll before libNAME.dll",
        |c, prefix| c.inputs.dll_prefix = Some(prefix)),
    Flag::checked(&["format", "b"], "FORMAT", "Link the files that follow as data (binary), or as objects again (default)",
        |c, format| choose(&mut c.inputs.state.raw_binary, format, &[
            ("binary", true), ("default", false), ("pe-x86-64", false), ("pei-x86-64", false), ("pe-bigobj-x86-64", false),
        ])),
    Flag::switch(&["Bstatic", "static", "dn", "non_shared"], "Let -l find only archives",
        |c| c.inputs.state.static_only = true),
    Flag::switch(&["Bdynamic", "dy", "call_shared"], "Let it find DLLs too (default)",
        |c| c.inputs.state.static_only = false),
    Flag::switch(&["whole-archive"], "Link every member of the archives that follow",
        |c| c.inputs.state.whole_archive = true),
    Flag::switch(&["no-whole-archive"], "Stop that",
        |c| c.inputs.state.whole_archive = false),
    Flag::switch(&["start-lib"], "Treat the objects that follow as members of an archive",
        |c| c.inputs.state.lazy = true),
    Flag::switch(&["end-lib"], "Stop that",
        |c| c.inputs.state.lazy = false),
    Flag::switch(&["push-state"], "Save the flags that apply to inputs",
        |c| c.inputs.pushed_states.push(c.inputs.state)),
    Flag::new(&["pop-state"], Takes::Nothing, "Restore them", Action::Check(|c, _| values::pop_state(c))),
    Flag::value(&["entry", "e"], "SYMBOL", "Start at SYMBOL, or nowhere if it is empty", values::gnu_entry),
    Flag::value(&["undefined", "u"], "SYMBOL", "Link and keep SYMBOL, if anything defines it",
        |c, name| c.symbols.includes.push(Include { name, is_required: false })),
    Flag::value(&["require-defined"], "SYMBOL", "Link and keep SYMBOL",
        |c, name| c.symbols.includes.push(Include { name, is_required: true })),
    Flag::value(&["wrap"], "SYMBOL", "Send references to __wrap_SYMBOL, and those to __real_SYMBOL to SYMBOL",
        |c, name| c.symbols.wrapped.push(name)),
    Flag::checked(&["defsym"], "SYMBOL=VALUE", "Define SYMBOL as a number, or as another symbol plus a number", values::assignment),
    Flag::switch(&["warn-unresolved-symbols"], "Only warn of undefined symbols",
        |c| c.symbols.allow_undefined = true),
    Flag::switch(&["error-unresolved-symbols"], "Fail on them (default)",
        |c| c.symbols.allow_undefined = false),
    Flag::switch(&["allow-multiple-definition"], "Only warn of duplicate symbols, and use the first",
        |c| c.symbols.allow_duplicates = true),
    Flag::switch(&["no-allow-multiple-definition"], "Fail on them (default)",
        |c| c.symbols.allow_duplicates = false),
];

#[rustfmt::skip]
const EXPORTS: &[Flag] = &[
    Flag::value(&["out-implib"], "FILE", "Write an import library",
        |c, path| c.exports.import_library = Some(path)).incidental(),
    Flag::value(&["output-def"], "FILE", "Write the exports as a module-definition file",
        |c, path| c.exports.output_def = Some(path)).incidental(),
    Flag::switch(&["export-all-symbols", "export-all"], "Export every global symbol (default for a DLL that names no export)",
        |c| c.exports.export_all = Some(true)),
    Flag::switch(&["exclude-all-symbols"], "Export only what is named",
        |c| c.exports.export_all = Some(false)),
    Flag::value(&["exclude-symbols"], "NAMES", "Leave these out of the automatic exports",
        |c, names| c.exports.excluded_symbols.extend(values::gnu_list(names))),
    Flag::value(&["exclude-libs"], "NAMES", "Leave out the symbols of these archives, or of ALL",
        |c, names| c.exports.excluded_libraries.extend(values::gnu_list(names))),
    Flag::value(&["version-script"], "FILE", "Leave out the symbols that FILE makes local",
        |c, path| c.exports.version_scripts.push(path)),
    Flag::switch(&["export-dynamic", "E"], "As in GNU ld, only warn that it is for ELF",
        |c| c.common.warnings.push("--export-dynamic exports nothing for Windows; use --export-all-symbols".into())).incidental(),
    Flag::value(&["delayload"], "DLL", "Load DLL at the first call",
        |c, name| c.image.delay_load(name)),
    Flag::switch(&["enable-auto-import"], "Import variables that lack __declspec(dllimport) (default)",
        |c| c.symbols.auto_import = true),
    Flag::switch(&["disable-auto-import"], "Do not",
        |c| c.symbols.auto_import = false),
    Flag::switch(&["enable-runtime-pseudo-reloc", "enable-runtime-pseudo-reloc-v2"], "Let the runtime patch references to those (default)",
        |c| c.symbols.pseudo_relocations = true),
    Flag::switch(&["disable-runtime-pseudo-reloc"], "Fail if it would have to",
        |c| c.symbols.pseudo_relocations = false),
];

/// A bit of the header's `DllCharacteristics`, as the flag that sets it and the one that clears it.
macro_rules! bit {
    ($names:expr, $help:literal, $bit:ident = $is_set:literal) => {
        Flag::switch($names, $help, |c| c.image.set_dll_characteristic(pe::$bit, $is_set))
    };
}

#[rustfmt::skip]
const IMAGE: &[Flag] = &[
    Flag::switch(&["shared", "dll", "Bshareable"], "Make a DLL",
        |c| c.image.is_dll = true),
    Flag::checked(&["subsystem"], "NAME[:VERSION]", "Run under console (default), windows, native or another subsystem", values::subsystem),
    Flag::checked(&["image-base"], "ADDRESS", "The address at which the image needs no relocation", values::base),
    Flag::checked(&["stack"], "RESERVE[,COMMIT]", "The stack's size",
        |c, text| values::memory_size(&mut c.image.stack, text)),
    Flag::checked(&["heap"], "RESERVE[,COMMIT]", "The heap's size",
        |c, text| values::memory_size(&mut c.image.heap, text)),
    Flag::checked(&["section-alignment"], "N", "Align sections in memory (default: 4096)",
        |c, text| values::store(&mut c.image.section_alignment, values::alignment(text))),
    Flag::checked(&["file-alignment"], "N", "Align sections in the file (default: 512)",
        |c, text| values::store(&mut c.image.file_alignment, values::alignment(text))),
    Flag::checked(&["major-image-version"], "N", "The image's version",
        |c, text| values::store(&mut c.image.version.0, values::small(text))),
    Flag::checked(&["minor-image-version"], "N", "Its second part",
        |c, text| values::store(&mut c.image.version.1, values::small(text))),
    Flag::checked(&["major-os-version"], "N", "The least version of Windows",
        |c, text| values::store(&mut c.image.os_version.get_or_insert((6, 0)).0, values::small(text))),
    Flag::checked(&["minor-os-version"], "N", "Its second part",
        |c, text| values::store(&mut c.image.os_version.get_or_insert((6, 0)).1, values::small(text))),
    Flag::checked(&["major-subsystem-version"], "N", "The least version of the subsystem",
        |c, text| values::store(&mut c.image.subsystem_version.0, values::small(text))),
    Flag::checked(&["minor-subsystem-version"], "N", "Its second part",
        |c, text| values::store(&mut c.image.subsystem_version.1, values::small(text))),
    bit!(&["dynamicbase"], "Let the loader choose a random address (default)", IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE = true),
    bit!(&["disable-dynamicbase", "no-dynamicbase"], "Do not", IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE = false),
    bit!(&["high-entropy-va"], "From all 64 bits (default)", IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA = true),
    bit!(&["disable-high-entropy-va"], "From fewer", IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA = false),
    bit!(&["nxcompat"], "Data is not executable (default)", IMAGE_DLLCHARACTERISTICS_NX_COMPAT = true),
    bit!(&["disable-nxcompat"], "It may be", IMAGE_DLLCHARACTERISTICS_NX_COMPAT = false),
    bit!(&["tsaware"], "The program knows of Terminal Server (default)", IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE = true),
    bit!(&["disable-tsaware"], "It does not", IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE = false),
    bit!(&["no-seh"], "The image has no exception handlers", IMAGE_DLLCHARACTERISTICS_NO_SEH = true),
    bit!(&["disable-no-seh"], "It may have (default)", IMAGE_DLLCHARACTERISTICS_NO_SEH = false),
    bit!(&["appcontainer"], "Run only in an app container", IMAGE_DLLCHARACTERISTICS_APPCONTAINER = true),
    bit!(&["forceinteg"], "The loader checks the signature", IMAGE_DLLCHARACTERISTICS_FORCE_INTEGRITY = true),
    bit!(&["disable-forceinteg"], "Undo that (default)", IMAGE_DLLCHARACTERISTICS_FORCE_INTEGRITY = false),
    bit!(&["no-bind"], "Imports may not be bound in advance", IMAGE_DLLCHARACTERISTICS_NO_BIND = true),
    bit!(&["disable-no-bind"], "Undo that (default)", IMAGE_DLLCHARACTERISTICS_NO_BIND = false),
    bit!(&["no-isolation"], "The loader looks for no manifest", IMAGE_DLLCHARACTERISTICS_NO_ISOLATION = true),
    bit!(&["disable-no-isolation"], "Undo that (default)", IMAGE_DLLCHARACTERISTICS_NO_ISOLATION = false),
    Flag::switch(&["large-address-aware"], "Addresses may exceed 2 GiB (default)",
        |c| c.image.set_characteristic(pe::IMAGE_FILE_LARGE_ADDRESS_AWARE, true)),
    Flag::switch(&["disable-large-address-aware"], "They may not",
        |c| c.image.set_characteristic(pe::IMAGE_FILE_LARGE_ADDRESS_AWARE, false)),
    Flag::switch(&["enable-reloc-section"], "Write base relocations (default)",
        |c| c.image.is_fixed = false),
    Flag::switch(&["disable-reloc-section"], "Leave them out",
        |c| c.image.is_fixed = true),
    Flag::switch(&["guard-cf"], "Write Control Flow Guard's tables",
        |c| c.image.guard.enable()),
    Flag::switch(&["no-guard-cf"], "Do not (default)",
        |c| c.image.guard = Default::default()),
    Flag::switch(&["guard-longjmp"], "With --guard-cf, list the targets of longjmp (default)",
        |c| c.image.guard.long_jumps = true),
    Flag::switch(&["no-guard-longjmp"], "Do not",
        |c| c.image.guard.long_jumps = false),
    Flag::checked(&["functionpadmin"], "N", "Leave N bytes (default: 6) before each function that was compiled for hot patching",
        values::function_padding).optional(),
    Flag::checked(&["dependent-load-flag"], "FLAGS", "Where the loader looks for the imported DLLs",
        |c, flags| values::store(&mut c.image.dependent_load_flags, values::small(flags).map(Some))),
    Flag::switch(&["enable-long-section-names"], "Keep every section's whole name (default: only those of debug info)",
        |c| c.image.long_section_names = Some(true)),
    Flag::switch(&["disable-long-section-names"], "Cut every name to 8 bytes",
        |c| c.image.long_section_names = Some(false)),
    Flag::switch(&["no-insert-timestamp"], "Put 0 in the headers (default: a hash of the image)",
        |c| c.image.timestamp = Some(0)),
    Flag::switch(&["strip-all", "s"], "Leave out DWARF and the symbol table",
        |c| {
            c.debug.keeps_dwarf = false;
            c.debug.has_symbol_table = false;
        }),
    Flag::switch(&["strip-debug", "S"], "Leave out DWARF",
        |c| c.debug.keeps_dwarf = false),
    Flag::switch(&["discard-all", "x"], "Leave the static symbols out of the symbol table",
        |c| c.debug.discards_locals = true),
    Flag::value(&["pdb"], "FILE", "Write a PDB; if FILE is empty, beside the output",
        |c, path| {
            c.debug.has_pdb = true;
            c.debug.pdb_path = unless_empty(path);
        }).names_second_output(),
    Flag::checked(&["build-id"], "STYLE", "Put an ID into .buildid: xxh3 (default), md5, sha1, sha256, uuid, 0xHEX or none",
        |c, style| values::store(&mut c.debug.build_id, BuildId::parse(style))).optional(),
    // The parser puts a known flag in this one's place.
    Flag::checked(&["Xlink"], "FLAG", "Pass one of link.exe's flags", |_, _| Err("not one of link.exe's flags".into())),
];

/// Both command lines take these, with two dashes.
#[rustfmt::skip]
pub const WINDOWS: &[Flag] = &[
    Flag::without_effect(&["allow-absolute-rpath"], Takes::Nothing, "An image has no rpath"),
];

#[rustfmt::skip]
const OTHERS: &[Flag] = &[
    Flag::without_effect(&["start-group", "(", "end-group", ")"], Takes::Nothing, "Every archive is searched to the end of the link"),
    Flag::without_effect(&["as-needed", "no-as-needed"], Takes::Nothing, "A DLL is imported only if it is used"),
    Flag::without_effect(&["no-undefined"], Takes::Nothing, "An undefined symbol is an error in a DLL too"),
    Flag::without_effect(&["allow-shlib-undefined", "no-allow-shlib-undefined"], Takes::Nothing, "A DLL has no undefined symbols"),
    Flag::without_effect(&["Bsymbolic", "Bsymbolic-functions", "Bno-symbolic", "no-export-dynamic"], Takes::Nothing, "An image always uses its own definitions"),
    Flag::without_effect(&["undefined-version", "no-undefined-version", "default-symver"], Takes::Nothing, "An image has no versions of symbols"),
    Flag::without_effect(&["discard-locals", "X"], Takes::Nothing, "Assemblers leave their labels out of COFF objects"),
    Flag::without_effect(&["gc-keep-exported"], Takes::Nothing, "GC always keeps the exports"),
    Flag::without_effect(&["nostdlib"], Takes::Nothing, "held searches no folder unasked"),
    Flag::without_effect(&["relax", "no-relax", "no-keep-memory", "reduce-memory-overheads", "warn-common", "warn-once", "warn-duplicate-exports"], Takes::Nothing,
        "These tune what held does not have"),
    Flag::checked(&["oformat"], "pei-x86-64", "The only format",
        |_, name| choice(name, &[("pei-x86-64", ())])).incidental(),
    Flag::without_effect(&["enable-auto-image-base", "disable-auto-image-base"], Takes::OptionalValue("ADDRESS"), "As in lld, the loader moves DLLs apart"),
    Flag::without_effect(&["pic-executable", "pie", "no-pie"], Takes::Nothing, "Base relocations let any image move"),
    Flag::without_effect(&["kill-at", "enable-stdcall-fixup", "disable-stdcall-fixup", "add-stdcall-alias", "no-leading-underscore"], Takes::Nothing, "These are for 32-bit x86"),
    Flag::without_effect(&["rpath", "rpath-link", "soname"], Takes::Value("TEXT"), "An image has no place for these"),
    Flag::without_effect(&["flto", "fno-lto"], Takes::OptionalValue("..."), "GCC passes these to its collect2"),
    Flag::without_effect(&["no-warn-rwx-segments", "no-warn-execstack"], Takes::Nothing, "These silence warnings about ELF"),
    Flag::without_effect(&["thinlto-cache-policy"], Takes::Value("POLICY"), "held never prunes that cache"),
    Flag::without_effect(&["O"], Takes::Value("LEVEL"), "There is one level"),
    Flag::without_effect(&["sort-common", "fuse-ld"], Takes::OptionalValue("..."), "Common symbols keep their order; a compiler chooses the linker"),
    Flag::refused(&["insert-timestamp"], "held never reads the clock"),
    Flag::refused(&["script", "T"], "Linker scripts are for ELF"),
    Flag::refused(&["relocatable", "r", "base-file"], "For Windows, held writes only images"),
];
