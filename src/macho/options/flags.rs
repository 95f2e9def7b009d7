//! ld64's flags, and those that lld adds. `c` is the configuration.

use super::config::InputName::{Framework, Library, List, Path};
use super::config::{Config, FileType, InputMode};
use super::values::{self, amount, store};
use crate::cli::darwin::Table;
use crate::cli::flag::{self, Format, Takes};
use crate::cli::gnu;
use crate::cli::value::{Icf, Purpose, choice, unless_empty};
use crate::input::Rule;
use crate::macho::model::version::Version;

/// libtool would pass GNU ld's flags if this had the word GNU, and Meson looks for both spellings of lld.
pub const VERSION: &str =
    concat!("held v", env!("CARGO_PKG_VERSION"), " (follows LLD 19.1 and is compatible with ld64.lld)\n");

pub struct Ld64;

impl Format for Ld64 {
    type Config<'a> = Config<'a>;
}

type Flag = flag::Flag<Ld64>;

pub static FLAGS: Table<Ld64> = Table {
    topics: &[
        ("macOS: the kind of output", OUTPUT),
        ("macOS: inputs", INPUTS),
        ("macOS: symbols", SYMBOLS),
        ("macOS: what dyld is told", DYLD),
        ("macOS: layout", LAYOUT),
        ("macOS: debug info and LTO", DEBUG),
        ("macOS: reports", REPORTS),
        ("macOS: accepted without effect", WITHOUT_EFFECT),
        ("macOS: refused", REFUSED),
    ],
    joined: ("macOS: libraries", JOINED),
    own: gnu::Table { topics: &[("macOS: with two dashes", WITH_TWO_DASHES)], keywords: &[] },
};

pub fn help() -> String {
    let topics = [FLAGS.manual(), FLAGS.manual_of_own()].into_iter().flatten();
    format!(
        "{VERSION}\nUsage: held -flavor darwin [options] file...\n{}",
        flag::help(&Vec::from_iter(topics))
    )
}

#[rustfmt::skip]
const JOINED: &[Flag] = &[
    Flag::value(&["l"], "LIB", "Link libLIB.tbd, .dylib, .so or .a, or LIB itself if it ends in .o", |c, name| c.add(Library(name), InputMode::empty())),
    Flag::value(&["weak-l"], "LIB", "The same; the dylib may be missing when the output runs", |c, name| c.add(Library(name), InputMode::WEAK)),
    Flag::value(&["needed-l"], "LIB", "The same; the dylib is loaded even if nothing uses it", |c, name| c.add(Library(name), InputMode::NEEDED)),
    Flag::value(&["reexport-l"], "LIB", "The same; the output passes the dylib's exports on", |c, name| c.add(Library(name), InputMode::REEXPORT)),
    Flag::value(&["upward-l"], "LIB", "The same; the dylib depends on the output in turn", |c, name| c.add(Library(name), InputMode::UPWARD)),
    Flag::value(&["hidden-l"], "LIB", "The same; the archive's symbols are not exported", |c, name| c.add(Library(name), InputMode::HIDDEN)),
    Flag::value(&["L"], "DIR", "Look for libraries in DIR", |c, folder| c.inputs.library_folders.push(folder)),
    Flag::value(&["F"], "DIR", "Look for frameworks in DIR", |c, folder| c.inputs.framework_folders.push(folder)),
];

#[rustfmt::skip]
const OUTPUT: &[Flag] = &[
    Flag::checked(&["arch"], "CPU", "Link for arm64 or x86_64", values::cpu),
    Flag::checked(&["platform_version"], "PLATFORM,MINIMUM,SDK", "Link for macos, from version MINIMUM on", values::platform),
    Flag::checked(&["macos_version_min", "macosx_version_min"], "VERSION", "Link for macOS from VERSION on", |c, version| store(&mut c.minimum_os, Version::parse(version))),
    Flag::checked(&["sdk_version"], "VERSION", "Record the SDK's version (default: the minimum)", |c, version| store(&mut c.sdk, Version::parse(version).map(Some))),
    Flag::switch(&["execute"], "Make a program (default)", |c| c.file_type = FileType::Executable),
    Flag::switch(&["dylib"], "Make a dylib", |c| c.file_type = FileType::Dylib),
    Flag::switch(&["bundle"], "Make a bundle, for dlopen", |c| c.file_type = FileType::Bundle),
    Flag::switch(&["pie"], "Let the program be loaded at any address (default)", |c| c.dyld.no_pie = false),
    Flag::switch(&["no_pie"], "Give an x86_64 program a fixed address", |c| c.dyld.no_pie = true),
    Flag::switch(&["adhoc_codesign"], "Sign the output (default for arm64)", |c| c.dyld.signs = Some(true)),
    Flag::switch(&["no_adhoc_codesign"], "Do not", |c| c.dyld.signs = Some(false)),
    Flag::switch(&["no_uuid"], "Leave the UUID out; newer versions of dyld refuse such a file", |c| c.dyld.no_uuid = true),
];

#[rustfmt::skip]
const INPUTS: &[Flag] = &[
    Flag::value(&["filelist"], "FILE", "Link the files that FILE lists, one a line; FILE,DIR puts DIR before each", |c, path| c.add(List(path), InputMode::empty())),
    Flag::value(&["framework"], "NAME", "Link NAME.framework", |c, name| c.add(Framework(name), InputMode::empty())),
    Flag::value(&["weak_framework"], "NAME", "As -weak-l, for a framework", |c, name| c.add(Framework(name), InputMode::WEAK)),
    Flag::value(&["needed_framework"], "NAME", "As -needed-l, for a framework", |c, name| c.add(Framework(name), InputMode::NEEDED)),
    Flag::value(&["reexport_framework"], "NAME", "As -reexport-l, for a framework", |c, name| c.add(Framework(name), InputMode::REEXPORT)),
    Flag::value(&["upward_framework"], "NAME", "As -upward-l, for a framework", |c, name| c.add(Framework(name), InputMode::UPWARD)),
    Flag::value(&["weak_library"], "FILE", "As -weak-l, for a path", |c, path| c.add(Path(path), InputMode::WEAK)),
    Flag::value(&["needed_library"], "FILE", "As -needed-l, for a path", |c, path| c.add(Path(path), InputMode::NEEDED)),
    Flag::value(&["reexport_library"], "FILE", "As -reexport-l, for a path", |c, path| c.add(Path(path), InputMode::REEXPORT)),
    Flag::value(&["upward_library"], "FILE", "As -upward-l, for a path", |c, path| c.add(Path(path), InputMode::UPWARD)),
    Flag::value(&["load_hidden"], "FILE", "As -hidden-l, for a path", |c, path| c.add(Path(path), InputMode::HIDDEN)),
    Flag::value(&["sub_library", "sub_umbrella"], "NAME", "Re-export the dylib or framework of that name", |c, name| c.inputs.sub_libraries.push(name)),
    Flag::checked(&["dylib_file"], "NAME:FILE", "Read FILE for the re-exported dylib of that install name", values::dylib_file),
    Flag::value(&["bundle_loader"], "FILE", "Let a bundle use the exports of the program or dylib FILE", |c, path| c.add(Path(path), InputMode::BUNDLE_LOADER)),
    Flag::value(&["force_load"], "FILE", "Link every member of the archive FILE", |c, path| c.add(Path(path), InputMode::FORCE_LOAD)),
    Flag::switch(&["all_load"], "Link every member of every archive", |c| c.inputs.all_load = true),
    Flag::switch(&["noall_load"], "Link only those that are needed (default)", |c| c.inputs.all_load = false),
    Flag::switch(&["ObjC"], "Link the members that have Objective-C's classes or categories, or Swift's types", |c| c.inputs.load_objc = true),
    Flag::switch(&["force_load_swift_libs"], "Link every member of the libswift archives that objects ask for", |c| c.inputs.load_swift = true),
    Flag::value(&["syslibroot"], "DIR", "Look for absolute paths and the standard folders under the SDK in DIR", |c, folder| c.inputs.roots.extend(unless_empty(folder))).sets_rule(Rule::Sysroot),
    Flag::switch(&["Z"], "Do not search the standard folders", |c| c.inputs.no_standard_folders = true),
    Flag::switch(&["search_paths_first"], "Take a library from the first folder that has it (default)", |c| c.inputs.dylibs_first = false),
    Flag::switch(&["search_dylibs_first"], "Take an archive only if no folder has a dylib", |c| c.inputs.dylibs_first = true),
    Flag::switch(&["no_implicit_dylibs"], "Import a system library's names through the dylib that re-exports it", |c| c.inputs.no_implicit_dylibs = true),
    Flag::switch(&["ignore_auto_link"], "Link no library that only an object asks for", |c| c.inputs.no_auto_link = true),
    Flag::value(&["client_name"], "NAME", "Be NAME to a dylib that lists its clients (default: from the output's name)", |c, name| c.inputs.client_name = Some(name)),
    Flag::switch(&["arch_errors_fatal"], "Fail on an input for another processor, which is otherwise a warning", |c| c.inputs.wrong_cpu_is_fatal = true).incidental(),
    Flag::checked(&["sectcreate", "segcreate"], "SEGMENT,SECTION,FILE", "Add a section that holds FILE", values::section_from_file),
    Flag::checked(&["add_empty_section"], "SEGMENT,SECTION", "Add an empty section", values::empty_section),
];

#[rustfmt::skip]
const SYMBOLS: &[Flag] = &[
    Flag::value(&["e"], "SYMBOL", "Start the program at SYMBOL (default: _main)", |c, name| c.symbols.entry = Some(name)),
    Flag::value(&["init"], "SYMBOL", "Run SYMBOL before a dylib's other initialisers", |c, name| c.symbols.initializer = Some(name)),
    Flag::value(&["u"], "SYMBOL", "Require SYMBOL, and keep it", |c, name| c.symbols.required.push(name)),
    Flag::value(&["U"], "SYMBOL", "If nothing defines SYMBOL, have dyld look for it", |c, name| c.symbols.may_be_undefined.extend([name])),
    Flag::checked(&["undefined"], "HOW", "Treat undefined symbols by: error (default), warning, suppress or dynamic_lookup", values::undefined),
    Flag::checked(&["alias"], "SYMBOL,ALIAS", "Give SYMBOL a second name", values::alias),
    Flag::value(&["alias_list"], "FILE", "The same for each line of FILE", |c, path| c.symbols.alias_lists.push(path)),
    Flag::value(&["exported_symbol"], "GLOB", "Export the symbols that match, and no others", |c, glob| c.symbols.exported.add(glob)),
    Flag::value(&["exported_symbols_list"], "FILE", "The same for each line of FILE", |c, path| c.symbols.exported.add_file(path)),
    Flag::switch(&["no_exported_symbols"], "Export nothing", |c| c.symbols.exported.is_given = true),
    Flag::value(&["unexported_symbol"], "GLOB", "Do not export the symbols that match", |c, glob| c.symbols.unexported.add(glob)),
    Flag::value(&["unexported_symbols_list"], "FILE", "The same for each line of FILE", |c, path| c.symbols.unexported.add_file(path)),
    Flag::value(&["reexported_symbols_list"], "FILE", "Pass on the dylibs' symbols that FILE names", |c, path| c.symbols.reexported.add_file(path)),
    Flag::switch(&["export_dynamic"], "Keep a program's exports under -dead_strip and LTO", |c| c.symbols.export_dynamic = true),
    Flag::switch(&["twolevel_namespace"], "Record which dylib has each import (default)", |c| c.symbols.is_flat = false),
    Flag::switch(&["flat_namespace"], "Have dyld look for each import in every image", |c| c.symbols.is_flat = true),
    Flag::switch(&["interposable"], "Have dyld look the output's own exports up too", |c| c.symbols.is_interposable = true),
    Flag::switch(&["no_weak_imports"], "Fail if an import is weak", |c| c.symbols.forbids_weak_imports = true).incidental(),
    Flag::checked(&["weak_reference_mismatches"], "HOW", "Only non-weak (default): one strong reference makes an import strong", |_, how| choice(how, &[("non-weak", ())])),
    Flag::switch(&["allow_dead_duplicates"], "Allow two definitions of a symbol that -dead_strip removes", |c| c.symbols.allow_dead_duplicates = true),
];

#[rustfmt::skip]
const DYLD: &[Flag] = &[
    Flag::value(&["install_name", "dylib_install_name"], "PATH", "Have the dylib's clients load it from PATH (default: the output's path)", |c, path| c.dyld.install_name = Some(path)),
    Flag::value(&["final_output"], "PATH", "Use PATH in place of the output's path as that default", |c, path| c.dyld.final_output = Some(path)).incidental(),
    Flag::checked(&["current_version", "dylib_current_version"], "VERSION", "Give the dylib this version", |c, version| store(&mut c.dyld.current_version, Version::parse(version))),
    Flag::checked(&["compatibility_version", "dylib_compatibility_version"], "VERSION", "Give it this compatibility version", |c, version| store(&mut c.dyld.compatibility_version, Version::parse(version))),
    Flag::value(&["rpath"], "PATH", "Let @rpath stand for PATH", |c, path| c.dyld.run_paths.extend([path])),
    Flag::checked(&["dyld_env"], "NAME=VALUE", "Set one of dyld's variables for the program", values::variable),
    Flag::value(&["umbrella"], "NAME", "Mark the dylib as a part of the framework NAME", |c, name| c.dyld.umbrella = Some(name)),
    Flag::value(&["allowable_client"], "NAME", "Let NAME link against the dylib, and no client that is not listed", |c, name| c.dyld.allowed_clients.extend([name])),
    Flag::switch(&["dead_strip_dylibs"], "Load only the dylibs that are used", |c| c.dyld.dead_strip_dylibs = true),
    Flag::switch(&["mark_dead_strippable_dylib"], "Let the dylib's clients do so without that flag", |c| c.dyld.is_dead_strippable = true),
    Flag::switch(&["application_extension"], "Mark the dylib as safe for an app's extensions", |c| c.dyld.is_extension_safe = true),
    Flag::switch(&["no_application_extension"], "Do not (default)", |c| c.dyld.is_extension_safe = false),
    Flag::switch(&["fixup_chains"], "Use chained fixups (default from macOS 13 on)", |c| c.dyld.fixup_chains = Some(true)),
    Flag::switch(&["no_fixup_chains"], "Use the older opcodes", |c| c.dyld.fixup_chains = Some(false)),
    Flag::switch(&["init_offsets"], "List the initialisers by offset (default with chained fixups)", |c| c.dyld.init_offsets = true),
    Flag::switch(&["no_inits"], "Fail if the output has an initialiser", |c| c.dyld.forbids_initializers = true).incidental(),
    Flag::checked(&["source_version"], "VERSION", "Record the version of the sources, of up to five numbers", values::source_version),
    Flag::switch(&["bind_at_load"], "Bind no function lazily", |c| c.dyld.bind_at_load = true),
    Flag::checked(&["stack_size"], "HEX", "Give the main thread a stack of this size", |c, size| store(&mut c.dyld.stack_size, amount(size))),
];

#[rustfmt::skip]
const LAYOUT: &[Flag] = &[
    Flag::switch(&["dead_strip"], "Remove the functions and data that nothing reaches", |c| c.common.passes.gc = Some(true)),
    Flag::switch(&["no_deduplicate"], "As --icf=none", |c| c.common.passes.icf = Some(Icf::None)),
    Flag::value(&["order_file"], "FILE", "Put FILE's symbols first; a line is [CPU:][OBJECT:]SYMBOL", |c, path| c.common.passes.order_file = Some(path)),
    Flag::checked(&["pagezero_size"], "HEX", "Leave this much unmapped below a program (default: 4 GiB)", |c, size| store(&mut c.layout.page_zero_size, amount(size).map(Some))),
    Flag::checked(&["image_base", "seg1addr"], "HEX", "Give the output this preferred address", |c, base| store(&mut c.layout.base, amount(base).map(Some))),
    Flag::checked(&["segalign"], "HEX", "Align segments to this, which must be the page size (default)", |c, size| store(&mut c.layout.segment_alignment, amount(size).map(Some))),
    Flag::checked(&["headerpad"], "HEX", "Leave this much room after the load commands (default: 20)", |c, size| store(&mut c.layout.header_padding, amount(size).map(Some))),
    Flag::switch(&["headerpad_max_install_names"], "Leave room for install_name_tool to lengthen every path", |c| c.layout.pads_for_install_names = true),
    Flag::switch(&["data_const"], "Put pointers that never change into __DATA_CONST (default from macOS 10.15 on)", |c| c.layout.data_const = Some(true)),
    Flag::switch(&["no_data_const"], "Leave them in __DATA", |c| c.layout.data_const = Some(false)),
    Flag::checked(&["rename_section"], "SEGMENT,SECTION,SEGMENT,SECTION", "Give a section another name", values::rename_section),
    Flag::checked(&["rename_segment"], "SEGMENT,SEGMENT", "Give a segment another name", values::rename_segment),
    Flag::checked(&["sectalign"], "SEGMENT,SECTION,HEX", "Align a section to at least this", values::alignment),
    Flag::checked(&["segprot"], "SEGMENT,MOST,INITIAL", "Protect a segment so; each is made of r, w, x and -", values::protections),
    Flag::switch(&["objc_stubs_fast"], "Have each selector's stub load objc_msgSend itself (default)", |c| c.layout.small_selector_stubs = false),
    Flag::switch(&["objc_stubs_small"], "On arm64, have them share one stub for that", |c| c.layout.small_selector_stubs = true),
    Flag::switch(&["objc_relative_method_lists"], "List methods by offsets (default from macOS 11 on)", |c| c.layout.relative_method_lists = Some(true)),
    Flag::switch(&["no_objc_relative_method_lists"], "List them by pointers", |c| c.layout.relative_method_lists = Some(false)),
    Flag::switch(&["keep_dwarf_unwind"], "Use a function's entry in __eh_frame even if it has a compact one", |c| c.layout.prefers_dwarf = true),
    Flag::switch(&["no_keep_dwarf_unwind"], "Do not (default)", |c| c.layout.prefers_dwarf = false),
    Flag::switch(&["no_compact_unwind"], "The same, and leave __unwind_info out if no function then needs it", |c| c.layout.no_unwind_info = true),
    Flag::switch(&["function_starts"], "List where functions start (default)", |c| c.layout.no_function_starts = false),
    Flag::switch(&["no_function_starts"], "Do not", |c| c.layout.no_function_starts = true),
    Flag::switch(&["data_in_code_info"], "List the data among the code (default)", |c| c.layout.no_data_in_code = false),
    Flag::switch(&["no_data_in_code_info"], "Do not", |c| c.layout.no_data_in_code = true),
];

#[rustfmt::skip]
const DEBUG: &[Flag] = &[
    Flag::switch(&["S"], "Leave the debug map out", |c| c.debug.no_debug_map = true),
    Flag::switch(&["x"], "Leave out the symbols that are not exported", |c| c.debug.no_locals = true),
    Flag::switch(&["s"], "As -S and -x", |c| {
        c.debug.no_debug_map = true;
        c.debug.no_locals = true;
    }),
    Flag::value(&["non_global_symbols_strip_list"], "FILE", "As -x, for the symbols that FILE lists", |c, path| c.debug.stripped_locals.add_file(path)),
    Flag::value(&["non_global_symbols_no_strip_list"], "FILE", "As -x, for those that it does not", |c, path| c.debug.kept_locals.add_file(path)),
    Flag::value(&["oso_prefix"], "DIR", "In the debug map, name the objects under DIR from there", |c, folder| c.debug.object_prefixes.extend(unless_empty(folder))),
    Flag::value(&["add_ast_path"], "FILE", "Tell the debugger of this Swift module", |c, path| c.debug.swift_modules.push(path)),
    Flag::value(&["object_path_lto"], "DIR", "Keep LTO's objects in DIR, for the debug map", |c, path| c.debug.lto_object_path = unless_empty(path)).names_second_output(),
    Flag::value(&["cache_path_lto"], "DIR", "As --thinlto-cache-dir", |c, folder| c.common.lto.pass_to_llvm("cache-dir=", folder)).incidental(),
    Flag::value(&["mcpu"], "CPU", "Have LTO compile for this processor", |c, name| c.common.lto.pass_to_llvm("mcpu=", name)),
];

#[rustfmt::skip]
const REPORTS: &[Flag] = &[
    Flag::value(&["map"], "FILE", "Write a map of the output", |c, path| c.common.reports.map = unless_empty(path)).incidental(),
    Flag::value(&["dependency_info"], "FILE", "List the inputs in Xcode's format", |c, path| c.reports.dependency_info = Some(path)).incidental(),
    Flag::switch(&["why_load", "whyload"], "Print why each archive member is linked", |c| c.reports.why_load = true).incidental(),
    Flag::value(&["why_live"], "GLOB", "As --why-live", |c, glob| c.common.reports.why_live.push(glob)).incidental(),
    Flag::switch(&["whatsloaded"], "As --trace", |c| c.common.reports.loaded_files = true).incidental(),
    Flag::switch(&["print_statistics"], "As --stats", |c| c.common.reports.trace.stats = true).incidental(),
    Flag::switch(&["order_file_statistics"], "As --warn-symbol-ordering, which is off by default here", |c| c.common.reports.quiet_ordering = false).incidental(),
    Flag::switch(&["fatal_warnings"], "As --fatal-warnings", |c| c.common.reports.style.fatal_warnings = true).incidental(),
    Flag::switch(&["version"], "As --version", |c| c.common.purpose = Purpose::Version).incidental(),
];

#[rustfmt::skip]
const WITH_TWO_DASHES: &[Flag] = &[
    Flag::switch(&["start-lib"], "Link the objects after this as the members of an archive", |c| c.inputs.is_in_library = true),
    Flag::switch(&["end-lib"], "End that", |c| c.inputs.is_in_library = false),
    Flag::value(&["ignore-auto-link-option"], "NAME", "Do not link the library or framework NAME for an object", |c, name| c.inputs.ignored_auto_links.extend([name])),
    Flag::switch(&["deduplicate-strings"], "Merge equal strings (default)", |c| c.layout.keeps_equal_strings = false),
    Flag::switch(&["no-deduplicate-strings"], "Do not", |c| c.layout.keeps_equal_strings = true),
    Flag::switch(&["dead-strip-duplicates"], "As -allow_dead_duplicates", |c| c.symbols.allow_dead_duplicates = true),
    Flag::switch(&["keep-icf-stabs"], "Keep folded functions in the debug map", |c| c.debug.keeps_folded = true),
    Flag::switch(&["allow-absolute-rpath"], "Let --hermetic write the working directory into a run path or the install name", |c| c.dyld.allow_absolute_run_paths = true),
    Flag::without_effect(&["no-warn-duplicate-rpath", "no-warn-dylib-install-name"], Takes::Nothing, "held has no such warning"),
];

#[rustfmt::skip]
const WITHOUT_EFFECT: &[Flag] = &[
    Flag::without_effect(&["dynamic", "reproducible", "no_dead_strip_inits_and_terms", "no_objc_category_merging", "no_source_version", "no_dtrace_dof", "force_cpusubtype_ALL", "no_eh_labels", "X"], Takes::Nothing, "That is what held always does"),
    Flag::without_effect(&["ignore_optimization_hints"], Takes::Nothing, "held uses none of a compiler's hints, which only save instructions"),
    Flag::without_effect(&["O0", "O1", "O2", "O3", "Os", "Oz"], Takes::Nothing, "lld's levels only shorten dyld's opcodes"),
    Flag::without_effect(&["lto_library"], Takes::Value("PATH"), "LTO runs through --lto-compiler"),
    Flag::without_effect(&["prune_interval_lto", "prune_after_lto", "max_relative_cache_size_lto"], Takes::Value("N"), "held never prunes ThinLTO's cache"),
    Flag::without_effect(&["objc_abi_version"], Takes::Value("N"), "A 64-bit Mac has only version 2"),
    Flag::without_effect(&["no_warn_duplicate_libraries", "no_warn_inits", "no_arch_warnings", "no_warn_unused_dylibs", "debug_variant", "arch_multiple", "warn_commons", "warn_compact_unwind", "warn_duplicate_libraries", "warn_unused_dylibs", "warn_weak_exports"], Takes::Nothing, "They only change ld64's messages"),
    Flag::without_effect(&["read_only_relocs"], Takes::Value("HOW"), "On a 64-bit Mac, dyld sets no pointer in a read-only segment"),
    Flag::without_effect(&["ld_classic", "ld_new", "ld64"], Takes::Nothing, "They choose between Apple's two linkers"),
    Flag::without_effect(&["single_module", "multi_module", "prebind", "noprebind"], Takes::Nothing, "Obsolete in ld64 too"),
    Flag::without_effect(&["multiply_defined", "multiply_defined_unused"], Takes::Value("HOW"), "Obsolete in ld64 too"),
];

#[rustfmt::skip]
const REFUSED: &[Flag] = &[
    Flag::refused(&["r", "keep_private_externs"], "For macOS, held makes no object from objects; use an archive"),
    Flag::refused(&["static", "preload", "kext", "dylinker"], "held makes only what dyld loads"),
    Flag::refused(&["segaddr", "segment_order", "section_order"], "dyld moves an image as a whole, and held orders its segments and sections itself"),
    Flag::refused(&["random_uuid"], "The UUID comes from the contents"),
    Flag::refused(&["ios_version_min", "iphoneos_version_min", "ios_simulator_version_min", "tvos_version_min", "watchos_version_min", "maccatalyst_version_min"], "Of Apple's platforms, held links for macOS alone"),
    Flag::refused(&["lazy_library", "lazy_framework"], "Link the dylib as any other, or use dlopen"),
    Flag::refused(&["objc_category_merging"], "The runtime attaches categories itself"),
    Flag::refused(&["bitcode_bundle"], "Apple no longer takes bitcode"),
];
