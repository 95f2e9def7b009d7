//! Flags that define, require, hide and export symbols.

use super::Flag;
use crate::base::text::Text;
use crate::cli::value::{Outcome, choose};
use crate::elf::options::{Config, Source, Symbolic};

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::value(&["entry", "e"], "SYMBOL", "Start at SYMBOL, or at an address (default: _start)",
        |c, name| c.symbols.entry = Some(name)),
    Flag::value(&["init"], "SYMBOL", "Name SYMBOL in DT_INIT (default: _init)",
        |c, name| c.symbols.init = Some(name)),
    Flag::value(&["fini"], "SYMBOL", "Name SYMBOL in DT_FINI (default: _fini)",
        |c, name| c.symbols.fini = Some(name)),
    Flag::value(&["undefined", "u"], "SYMBOL", "Extract and keep SYMBOL",
        |c, name| c.symbols.undefined.push(name)),
    Flag::value(&["undefined-glob"], "GLOB", "Extract and keep the symbols that match",
        |c, glob| c.symbols.undefined_globs.push(glob)),
    Flag::value(&["require-defined"], "SYMBOL", "As --undefined, and fail if nothing defines SYMBOL",
        |c, name| c.symbols.required.push(name)),
    Flag::value(&["defsym"], "SYMBOL=EXPR", "Define SYMBOL",
        |c, assignment| c.inputs.add(Source::Assignment(assignment))),
    Flag::value(&["wrap"], "SYMBOL", "Send SYMBOL to __wrap_SYMBOL, and __real_SYMBOL to SYMBOL",
        |c, name| c.symbols.wrapped.push(name)),
    Flag::switch(&["allow-multiple-definition"], "Take the first of several definitions",
        |c| c.symbols.allow_duplicates = true),
    Flag::switch(&["no-allow-multiple-definition"], "Fail on several definitions (default)",
        |c| c.symbols.allow_duplicates = false),
    Flag::switch(&["no-undefined"], "Fail on undefined symbols in a shared library too",
        |c| c.symbols.allow_undefined = Some(false)),
    Flag::switch(&["allow-shlib-undefined"], "Allow undefined symbols in input libraries (default with -shared)",
        |c| c.symbols.allow_library_undefined = Some(true)),
    Flag::switch(&["no-allow-shlib-undefined"], "Fail on undefined symbols in input libraries",
        |c| c.symbols.allow_library_undefined = Some(false)),
    Flag::checked(&["unresolved-symbols"], "MODE", "report-all, ignore-all, ignore-in-object-files or ignore-in-shared-libs",
        set_unresolved),
    Flag::switch(&["warn-unresolved-symbols", "noinhibit-exec"], "Warn of undefined symbols, and link all the same",
        |c| c.symbols.undefined_is_warning = true),
    Flag::switch(&["error-unresolved-symbols"], "Fail on undefined symbols (default)",
        |c| c.symbols.undefined_is_warning = false),
    Flag::switch(&["export-dynamic", "E"], "Export all of an executable's global symbols",
        |c| c.symbols.export_all = true),
    Flag::switch(&["no-export-dynamic"], "Export only what input libraries name (default)",
        |c| c.symbols.export_all = false),
    Flag::value(&["export-dynamic-symbol"], "GLOB", "Export the symbols that match, and let them be preempted",
        |c, glob| c.symbols.export_patterns.push(glob)),
    Flag::value(&["export-dynamic-symbol-list"], "FILE", "The same, for each pattern in FILE",
        |c, path| c.symbols.export_lists.push(path)),
    Flag::value(&["dynamic-list"], "FILE", "Export what FILE lists; in a shared library, bind the rest locally",
        |c, path| c.symbols.dynamic_lists.push(path)),
    Flag::switch(&["dynamic-list-data"], "As a --dynamic-list of all data symbols",
        |c| c.symbols.export_data = true),
    Flag::switch(&["dynamic-list-cpp-new"], "As a --dynamic-list of C++'s operators new and delete",
        |c| c.symbols.add_built_in_list(&["_Zn[aw]*", "_Zd[al]*"])),
    Flag::switch(&["dynamic-list-cpp-typeinfo"], "As a --dynamic-list of C++'s type information",
        |c| c.symbols.add_built_in_list(&["_ZT[IS]*"])),
    Flag::value(&["version-script"], "FILE", "Hide symbols and give them versions",
        |c, path| c.symbols.version_scripts.push(path)),
    Flag::switch(&["default-symver"], "Give exports without a version the library's name as one",
        |c| c.symbols.default_version = true),
    Flag::switch(&["undefined-version"], "Let a version script name symbols that are not defined",
        |c| c.symbols.allow_undefined_version = true),
    Flag::switch(&["no-undefined-version"], "Fail if it does (default)",
        |c| c.symbols.allow_undefined_version = false),
    Flag::value(&["exclude-libs"], "LIB,...", "Export nothing from these archives, or from ALL",
        |c, names| c.symbols.excluded_archives.extend(names.split(|byte| b",:".contains(byte)).map(Text::from))),
    Flag::switch(&["Bsymbolic"], "Bind a shared library's references to its own definitions",
        |c| c.symbols.symbolic = Symbolic::All),
    Flag::switch(&["Bsymbolic-functions"], "The same, for functions",
        |c| c.symbols.symbolic = Symbolic::Functions),
    Flag::switch(&["Bsymbolic-non-weak"], "The same, for definitions that are not weak",
        |c| c.symbols.symbolic = Symbolic::NonWeak),
    Flag::switch(&["Bsymbolic-non-weak-functions"], "The same, for functions that are not weak",
        |c| c.symbols.symbolic = Symbolic::NonWeakFunctions),
    Flag::switch(&["Bno-symbolic"], "Let the loader bind them (default)",
        |c| c.symbols.symbolic = Symbolic::None),
    Flag::switch(&["gnu-unique"], "Keep the STB_GNU_UNIQUE binding (default)",
        |c| c.symbols.no_gnu_unique = false),
    Flag::switch(&["no-gnu-unique"], "Turn STB_GNU_UNIQUE into STB_GLOBAL",
        |c| c.symbols.no_gnu_unique = true),
];

/// Where undefined symbols are allowed.
#[derive(Clone, Copy, Default)]
struct Allowed {
    in_objects: bool,
    in_libraries: bool,
}

fn set_unresolved<'a>(config: &mut Config<'a>, mode: Text<'a>) -> Outcome {
    let modes = [
        ("report-all", Allowed { in_objects: false, in_libraries: false }),
        ("ignore-all", Allowed { in_objects: true, in_libraries: true }),
        ("ignore-in-object-files", Allowed { in_objects: true, in_libraries: false }),
        ("ignore-in-shared-libs", Allowed { in_objects: false, in_libraries: true }),
    ];
    let mut allowed = Allowed::default();
    choose(&mut allowed, mode, &modes)?;
    config.symbols.allow_undefined = Some(allowed.in_objects);
    config.symbols.allow_library_undefined = Some(allowed.in_libraries);
    Ok(())
}
