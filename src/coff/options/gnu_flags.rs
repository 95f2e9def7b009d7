//! The flags of GNU ld, and of lld for MinGW, that held takes with `-m i386pep`.

use object::pe;

use super::config::Include;
use super::flag::{Action, Flag, checked, refused, switch, value, without_effect};
use super::{own_flags, values};
use crate::cli::flag::Takes;
use crate::cli::gnu::Topic;
use crate::cli::value::{Purpose, choose};

pub const TOPICS: &[Topic<Action>] = &[
    ("MinGW: inputs and symbols", INPUTS),
    ("MinGW: exports and imports", EXPORTS),
    ("MinGW: the image", IMAGE),
    ("MinGW: reports and messages", REPORTS),
    ("MinGW and link.exe: held's own flags", own_flags::FLAGS),
    ("MinGW: accepted for compatibility, or refused", OTHERS),
];

#[rustfmt::skip]
const INPUTS: &[Flag] = &[
    checked(&["m"], "i386pep", "Link for Windows on x86-64",
        |_, name| choose(&mut (), name, &[("i386pep", ())])),
    value(&["library", "l"], "NAME", "Link libNAME.dll.a, NAME.dll.a, libNAME.a, NAME.lib or a DLL; or the file :NAME",
        |c, name| c.inputs.add(name, true)),
    value(&["library-path", "L"], "DIR", "Look for libraries in DIR",
        |c, folder| c.inputs.folders.push(folder)),
    switch(&["Bstatic", "static", "dn", "non_shared"], "Let -l find only archives",
        |c| c.inputs.state.static_only = true),
    switch(&["Bdynamic", "dy", "call_shared"], "Let it find DLLs too (default)",
        |c| c.inputs.state.static_only = false),
    switch(&["whole-archive"], "Link every member of the archives that follow",
        |c| c.inputs.state.whole_archive = true),
    switch(&["no-whole-archive"], "Stop that",
        |c| c.inputs.state.whole_archive = false),
    switch(&["start-lib"], "Treat the objects that follow as members of an archive",
        |c| c.inputs.state.lazy = true),
    switch(&["end-lib"], "Stop that",
        |c| c.inputs.state.lazy = false),
    switch(&["push-state"], "Save the flags that apply to inputs",
        |c| c.inputs.pushed_states.push(c.inputs.state)),
    Flag::new(&["pop-state"], Takes::Nothing, "Restore them", Action::Check(
        |c, _| c.inputs.pushed_states.pop().map(|state| c.inputs.state = state).ok_or("there is no --push-state before it".into()))),
    value(&["entry", "e"], "SYMBOL", "Start at SYMBOL, or nowhere if it is empty",
        |c, name| (c.symbols.entry, c.symbols.no_entry) = (Some(name).filter(|name| !name.is_empty()), name.is_empty())),
    value(&["undefined", "u"], "SYMBOL", "Link and keep SYMBOL, if anything defines it",
        |c, name| c.symbols.includes.push(Include { name, is_required: false })),
    value(&["require-defined"], "SYMBOL", "Link and keep SYMBOL",
        |c, name| c.symbols.includes.push(Include { name, is_required: true })),
    value(&["wrap"], "SYMBOL", "Send references to __wrap_SYMBOL, and those to __real_SYMBOL to SYMBOL",
        |c, name| c.symbols.wrapped.push(name)),
    switch(&["allow-multiple-definition"], "Only warn of them, and use the first",
        |c| c.symbols.allow_duplicates = true),
    switch(&["no-allow-multiple-definition"], "Fail on them (default)",
        |c| c.symbols.allow_duplicates = false),
    switch(&["gc-sections"], "Remove the functions and COMDATs that nothing reaches",
        |c| c.passes.gc = Some(true)),
    switch(&["no-gc-sections"], "Keep them (default)",
        |c| c.passes.gc = Some(false)),
];

#[rustfmt::skip]
const EXPORTS: &[Flag] = &[
    value(&["out-implib"], "FILE", "Write an import library",
        |c, path| c.exports.import_library = Some(path)).incidental(),
    value(&["output-def"], "FILE", "Write the exports as a module-definition file",
        |c, path| c.exports.output_def = Some(path)).incidental(),
    switch(&["export-all-symbols"], "Export every global symbol (default for a DLL that names no export)",
        |c| c.exports.export_all = Some(true)),
    switch(&["exclude-all-symbols"], "Export only what is named",
        |c| c.exports.export_all = Some(false)),
    value(&["exclude-symbols"], "NAMES", "Leave these out of the automatic exports",
        |c, names| c.exports.excluded_symbols.extend(values::list(names))),
    value(&["exclude-libs"], "NAMES", "Leave out the symbols of these archives, or of ALL",
        |c, names| c.exports.excluded_libraries.extend(values::list(names))),
    value(&["delayload"], "DLL", "Load DLL at the first call",
        |c, name| _ = c.image.delay_loaded.insert(name.to_ascii_lowercase())),
    switch(&["enable-auto-import"], "Import variables that lack __declspec(dllimport) (default)",
        |c| c.symbols.auto_import = true),
    switch(&["disable-auto-import"], "Do not",
        |c| c.symbols.auto_import = false),
    switch(&["enable-runtime-pseudo-reloc", "enable-runtime-pseudo-reloc-v2"], "Let the runtime patch references to those (default)",
        |c| c.symbols.pseudo_relocations = true),
    switch(&["disable-runtime-pseudo-reloc"], "Fail if it would have to",
        |c| c.symbols.pseudo_relocations = false),
];

/// A bit of the header's `DllCharacteristics`, as the flag that sets it and the one that clears it.
macro_rules! bit {
    ($names:expr, $help:literal, $bit:ident = $is_set:literal) => {
        switch($names, $help, |c| c.image.set_dll_characteristic(pe::$bit, $is_set))
    };
}

#[rustfmt::skip]
const IMAGE: &[Flag] = &[
    switch(&["shared", "dll", "Bshareable"], "Make a DLL",
        |c| c.image.is_dll = true),
    checked(&["subsystem"], "NAME[:VERSION]", "Run under console (default), windows, native or another subsystem", values::subsystem),
    checked(&["image-base"], "ADDRESS", "The address at which the image needs no relocation", values::base),
    checked(&["stack"], "RESERVE[,COMMIT]", "The stack's size",
        |c, text| values::memory_size(&mut c.image.stack, text)),
    checked(&["heap"], "RESERVE[,COMMIT]", "The heap's size",
        |c, text| values::memory_size(&mut c.image.heap, text)),
    checked(&["section-alignment"], "N", "Align sections in memory (default: 4096)",
        |c, text| values::alignment(text).map(|alignment| c.image.section_alignment = alignment)),
    checked(&["file-alignment"], "N", "Align sections in the file (default: 512)",
        |c, text| values::alignment(text).map(|alignment| c.image.file_alignment = alignment)),
    checked(&["major-image-version"], "N", "The image's version",
        |c, text| values::small(text).map(|part| c.image.version.0 = part)),
    checked(&["minor-image-version"], "N", "Its second part",
        |c, text| values::small(text).map(|part| c.image.version.1 = part)),
    checked(&["major-os-version"], "N", "The least version of Windows",
        |c, text| values::small(text).map(|part| c.image.os_version.get_or_insert((6, 0)).0 = part)),
    checked(&["minor-os-version"], "N", "Its second part",
        |c, text| values::small(text).map(|part| c.image.os_version.get_or_insert((6, 0)).1 = part)),
    checked(&["major-subsystem-version"], "N", "The least version of the subsystem",
        |c, text| values::small(text).map(|part| c.image.subsystem_version.0 = part)),
    checked(&["minor-subsystem-version"], "N", "Its second part",
        |c, text| values::small(text).map(|part| c.image.subsystem_version.1 = part)),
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
    bit!(&["no-bind"], "Imports may not be bound in advance", IMAGE_DLLCHARACTERISTICS_NO_BIND = true),
    bit!(&["no-isolation"], "The loader looks for no manifest", IMAGE_DLLCHARACTERISTICS_NO_ISOLATION = true),
    switch(&["large-address-aware"], "Addresses may exceed 2 GiB (default)",
        |c| c.image.set_characteristic(pe::IMAGE_FILE_LARGE_ADDRESS_AWARE, true)),
    switch(&["disable-large-address-aware"], "They may not",
        |c| c.image.set_characteristic(pe::IMAGE_FILE_LARGE_ADDRESS_AWARE, false)),
    switch(&["enable-reloc-section"], "Write base relocations (default)",
        |c| c.image.is_fixed = false),
    switch(&["disable-reloc-section"], "Leave them out",
        |c| c.image.is_fixed = true),
    switch(&["guard-cf"], "Write Control Flow Guard's tables",
        |c| (c.image.guard.calls, c.image.guard.long_jumps) = (true, true)),
    switch(&["no-guard-cf"], "Do not (default)",
        |c| c.image.guard = Default::default()),
    switch(&["guard-longjmp"], "With --guard-cf, list the targets of longjmp (default)",
        |c| c.image.guard.long_jumps = true),
    switch(&["no-guard-longjmp"], "Do not",
        |c| c.image.guard.long_jumps = false),
    switch(&["no-insert-timestamp"], "Put 0 in the headers (default: a hash of the image)",
        |c| c.image.timestamp = Some(0)),
    switch(&["strip-all", "s"], "Leave out DWARF and the symbol table",
        |c| (c.debug.keeps_dwarf, c.debug.has_symbol_table) = (false, false)),
    switch(&["strip-debug", "S"], "Leave out DWARF",
        |c| c.debug.keeps_dwarf = false),
    value(&["pdb"], "FILE", "Write a PDB; if FILE is empty, beside the output",
        |c, path| (c.debug.has_pdb, c.debug.pdb_path) = (true, Some(path).filter(|path| !path.is_empty()))),
    checked(&["build-id"], "STYLE", "Put a hash of the image into its debug directory: fast (default) or none",
        |c, style| choose(&mut c.debug.has_build_id, style, &[("", true), ("fast", true), ("none", false)])).optional(),
    checked(&["Xlink"], "FLAG", "Pass one of link.exe's flags", super::directives::apply_link_flag),
];

#[rustfmt::skip]
const REPORTS: &[Flag] = &[
    switch(&["v", "V"], "Print the version, then link",
        |c| if c.purpose == Purpose::Link { c.purpose = Purpose::VersionAndLink }).incidental(),
    switch(&["print-map", "M"], "Print the map",
        |c| c.reports.map = Some("-".into())).incidental(),
    switch(&["trace", "t", "verbose"], "Print each file that is linked",
        |c| c.reports.loaded_files = true).incidental(),
    switch(&["fatal-warnings"], "Fail on any warning",
        |c| c.reports.style.fatal_warnings = true).incidental(),
    switch(&["no-fatal-warnings"], "Do not (default)",
        |c| c.reports.style.fatal_warnings = false).incidental(),
    switch(&["demangle"], "Demangle symbols in messages and maps (default)",
        |c| c.reports.no_demangle = false).incidental(),
    switch(&["no-demangle"], "Show them as they are",
        |c| c.reports.no_demangle = true).incidental(),
];

#[rustfmt::skip]
const OTHERS: &[Flag] = &[
    without_effect(&["start-group", "(", "end-group", ")"], Takes::Nothing, "Every archive is searched to the end of the link"),
    without_effect(&["as-needed", "no-as-needed"], Takes::Nothing, "A DLL is imported only if it is used"),
    without_effect(&["no-undefined"], Takes::Nothing, "An undefined symbol is always an error"),
    without_effect(&["enable-auto-image-base", "disable-auto-image-base"], Takes::OptionalValue("ADDRESS"), "As in lld, the loader moves DLLs apart"),
    without_effect(&["pic-executable", "pie", "no-pie"], Takes::Nothing, "Base relocations let any image move"),
    without_effect(&["kill-at", "enable-stdcall-fixup", "disable-stdcall-fixup", "add-stdcall-alias"], Takes::Nothing, "These are for 32-bit x86"),
    without_effect(&["rpath", "rpath-link", "soname"], Takes::Value("TEXT"), "An image has no place for these"),
    without_effect(&["plugin", "plugin-opt"], Takes::Value("TEXT"), "GCC always passes these; LTO objects are refused"),
    without_effect(&["flto", "fno-lto"], Takes::OptionalValue("..."), "GCC passes these to its collect2"),
    without_effect(&["O"], Takes::Value("LEVEL"), "There is one level"),
    without_effect(&["sort-common", "fuse-ld"], Takes::OptionalValue("..."), "Common symbols keep their order; a compiler chooses the linker"),
    refused(&["insert-timestamp"], "held never reads the clock"),
    refused(&["script", "T", "version-script"], "Scripts are for ELF; a .def file lists exports"),
    refused(&["relocatable", "r", "base-file"], "For Windows, held writes only images"),
];
