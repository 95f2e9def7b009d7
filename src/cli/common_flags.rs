//! The flags that every format takes. Beside link.exe's, they are written with two dashes.
//!
//! `F` stands for the format, and `c.common()` for the part of its configuration that all formats have.

use std::num::NonZeroUsize;

use super::flag::{Configuration, Flag, Format, Takes, Topic};
use super::value::{CallGraphSort, Icf, Purpose, choice, number, thread_count, unless_empty};
use crate::base::sys::paths;
use crate::input::Rule;

pub const fn topics<F: Format>() -> &'static [Topic<F>] {
    const {
        &[
            ("Every format: general", general()),
            ("Every format: which files may be read", hermetic()),
            ("Every format: link-time optimisation", lto()),
            ("Every format: garbage collection, folding and ordering", passes()),
            ("Every format: reports", reports()),
            ("Every format: messages", messages()),
        ]
    }
}

#[rustfmt::skip]
const fn general<F: Format>() -> &'static [Flag<F>] { const { &[
    Flag::<F>::value(&["output", "o"], "FILE", "Write the output to FILE, or for - to standard output",
        |c, path| c.common().output_path = Some(if path == "-" { paths::STANDARD_OUTPUT.into() } else { path })).incidental(),
    Flag::<F>::switch(&["help"], "Print this text",
        |c| c.common().purpose = Purpose::Help).incidental(),
    Flag::<F>::switch(&["version"], "Print the version",
        |c| c.common().purpose = Purpose::Version).incidental(),
    Flag::<F>::switch(&["v", "V"], "Print the version, then link",
        |c| {
            if c.common().purpose == Purpose::Link {
                c.common().purpose = Purpose::VersionAndLink;
            }
        }).incidental(),
    Flag::<F>::value(&["config"], "FILE", "Read roots, a sysroot and default flags from a held.toml",
        |_, _| {}).names_config_file().incidental(),
    Flag::<F>::value(&["rsp-quoting"], "STYLE", "Read response files as posix or windows quotes them",
        |_, _| {}).sets_quoting().incidental(),
    Flag::<F>::checked(&["threads", "thread-count"], "N", "Use N threads (default: all that affinity and cgroups allow)",
        |c, count| {
            c.common().threads = thread_count(count)?;
            Ok(())
        }).optional_number().incidental(),
    Flag::<F>::switch(&["no-threads"], "Use one thread",
        |c| c.common().threads = Some(NonZeroUsize::MIN)).incidental(),
    Flag::without_effect(&["no-fork", "no-quick-exit", "no-detach"], Takes::Nothing, "All is done when held exits"),
] } }

#[rustfmt::skip]
const fn hermetic<F: Format>() -> &'static [Flag<F>] { const { &[
    Flag::for_rule(&["hermetic"], Takes::Nothing,
        "Read only under the working directory, the sysroot and each --allow-root", Rule::Hermetic),
    Flag::for_rule(&["allow-root"], Takes::Value("DIR"),
        "Let --hermetic read under DIR", Rule::AllowRoot),
    Flag::for_rule(&["allow-file"], Takes::Value("FILE"),
        "Let --hermetic or --declared-inputs read FILE", Rule::AllowFile),
    Flag::for_rule(&["allow-temp-dir"], Takes::Nothing,
        "Let --hermetic read under $TMPDIR, where compiler drivers put objects", Rule::AllowTempDir),
    Flag::for_rule(&["allow-symlink-targets"], Takes::Nothing,
        "Let --hermetic read what symbolic links under the working directory lead to", Rule::AllowSymlinkTargets),
    Flag::for_rule(&["declared-inputs"], Takes::Value("FILE"),
        "Read only the files and folders that FILE lists, one a line; implies --hermetic", Rule::DeclaredInputs),
    Flag::for_rule(&["build-system"], Takes::Value("bazel|buck2"),
        "Word the cure for a missing or forbidden file for this build system", Rule::BuildSystem).incidental(),
    Flag::for_rule(&["chroot"], Takes::Value("DIR"),
        "Look for every absolute path under DIR", Rule::Chroot),
    Flag::<F>::value(&["sysroot"], "DIR", "Put DIR for a folder's leading =, and before the absolute paths in DIR's scripts",
        |c, folder| c.common().sysroot = unless_empty(folder)).sets_rule(Rule::Sysroot),
] } }

#[rustfmt::skip]
const fn lto<F: Format>() -> &'static [Flag<F>] { const { &[
    Flag::<F>::value(&["lto-compiler"], "FILE", "If an input holds LTO code, have this Clang, or for ELF this GCC, compile it",
        |c, path| c.common().lto.compiler = Some(path)).for_plugin(),
    Flag::<F>::value(&["lto-compiler-flag"], "FLAG", "Give that compiler FLAG, as in a link through it",
        |c, flag| c.common().lto.compiler_flags.push(flag)).for_plugin(),
    Flag::<F>::value(&["plugin"], "FILE", "For ELF without --lto-compiler, load this plugin if an input holds LTO code",
        |c, path| c.common().lto.plugin = Some(path)).for_plugin(),
    Flag::<F>::value(&["plugin-opt"], "OPTION", "Pass OPTION to the optimiser, as its plugin takes it",
        |c, option| c.common().lto.plugin_options.push(option)).for_plugin(),
    llvm_option(),
    Flag::<F>::switch(&["lto-O0"], "Have LLVM optimise at level 0",
        |c| c.common().lto.pass_to_llvm("O0", b"")),
    Flag::<F>::switch(&["lto-O1"], "The same, at level 1",
        |c| c.common().lto.pass_to_llvm("O1", b"")),
    Flag::<F>::switch(&["lto-O2"], "The same, at level 2",
        |c| c.common().lto.pass_to_llvm("O2", b"")),
    Flag::<F>::switch(&["lto-O3"], "The same, at level 3",
        |c| c.common().lto.pass_to_llvm("O3", b"")),
    Flag::<F>::value(&["thinlto-jobs"], "N", "Run N ThinLTO back ends at once, or `all`",
        |c, count| c.common().lto.pass_to_llvm("jobs=", count)).incidental(),
    Flag::<F>::value(&["thinlto-cache-dir"], "DIR", "Cache ThinLTO's objects in DIR",
        |c, folder| c.common().lto.pass_to_llvm("cache-dir=", folder)).incidental(),
] } }

#[rustfmt::skip]
const fn passes<F: Format>() -> &'static [Flag<F>] { const { &[
    Flag::<F>::switch(&["gc-sections"], "Remove the sections that nothing reaches",
        |c| c.common().passes.gc = Some(true)),
    Flag::<F>::switch(&["no-gc-sections"], "Keep them (default, except with link.exe's flags)",
        |c| c.common().passes.gc = Some(false)),
    Flag::<F>::checked(&["icf"], "MODE", "Fold identical sections: none (default, except with link.exe's flags), safe or all",
        |c, mode| {
            let modes = [("none", Icf::None), ("safe", Icf::Safe), ("all", Icf::All)];
            c.common().passes.icf = Some(choice(mode, &modes)?);
            Ok(())
        }),
    Flag::<F>::switch(&["no-icf"], "As --icf=none",
        |c| c.common().passes.icf = Some(Icf::None)),
    Flag::<F>::value(&["symbol-ordering-file"], "FILE", "Put the sections of FILE's symbols first, in its order",
        |c, path| c.common().passes.order_file = Some(path)),
    call_graph_file(),
    call_graph_sort(),
    Flag::<F>::switch(&["no-call-graph-profile-sort"], "As --call-graph-profile-sort=none",
        |c| c.common().passes.call_graph_sort = CallGraphSort::None),
] } }

#[rustfmt::skip]
const fn reports<F: Format>() -> &'static [Flag<F>] { const { &[
    Flag::<F>::value(&["manifest"], "FILE", "Record the arguments, inputs and output, for held verify, diff, explain and report",
        |c, path| c.common().reports.manifest = Some(path)).incidental(),
    Flag::<F>::value(&["dependency-file"], "FILE", "Write a Make depfile",
        |c, path| c.common().reports.dependency_file = Some(path)).incidental(),
    Flag::<F>::value(&["repro", "reproduce"], "FILE", "Write a tar of the inputs (default: the output's name and .repro.tar)",
        |c, path| c.common().reports.repro = Some(path)).optional().incidental(),
    Flag::<F>::value(&["Map"], "FILE", "Write a map of the output; a folder gets OUTPUT.map, and % stands for the output",
        |c, path| c.common().reports.map = unless_empty(path)).incidental(),
    Flag::<F>::switch(&["print-map", "M"], "Print the map",
        |c| c.common().reports.map = Some("-".into())).incidental(),
    Flag::<F>::switch(&["cref"], "List who defines and uses each symbol, after the map if there is one",
        |c| c.common().reports.cross_references = true).incidental(),
    Flag::<F>::switch(&["trace", "t", "verbose"], "Print each file that is linked",
        |c| c.common().reports.loaded_files = true).incidental(),
    Flag::<F>::switch(&["print-gc-sections"], "List the sections that were removed",
        |c| c.common().reports.collected = true).incidental(),
    Flag::<F>::switch(&["no-print-gc-sections"], "Do not (default)",
        |c| c.common().reports.collected = false).incidental(),
    Flag::<F>::switch(&["print-icf-sections"], "List the sections that were folded",
        |c| c.common().reports.folded = true).incidental(),
    Flag::<F>::switch(&["no-print-icf-sections"], "Do not (default)",
        |c| c.common().reports.folded = false).incidental(),
    print_symbol_order(),
    Flag::<F>::value(&["why-live"], "GLOB", "Print what keeps the symbols that match from being collected",
        |c, glob| c.common().reports.why_live.push(glob)).incidental(),
    Flag::<F>::value(&["why-extract"], "FILE", "Write why each archive member was extracted",
        |c, path| c.common().reports.why_extract = unless_empty(path)).incidental(),
    Flag::<F>::value(&["time-trace", "time-trace-file"], "FILE", "Write phases and workers in Chrome's trace format",
        |c, path| c.common().reports.trace.time_trace = Some(path)).optional().incidental(),
    Flag::<F>::value(&["log-json"], "FILE", "Write the link's decisions as JSON Lines",
        |c, path| c.common().reports.trace.log_json = Some(path)).incidental(),
    Flag::<F>::switch(&["stats"], "Print each phase's time and counts",
        |c| c.common().reports.trace.stats = true).incidental(),
] } }

#[rustfmt::skip]
const fn messages<F: Format>() -> &'static [Flag<F>] { const { &[
    Flag::<F>::switch(&["fatal-warnings"], "Fail on any warning",
        |c| c.common().reports.style.fatal_warnings = true).incidental(),
    Flag::<F>::switch(&["no-fatal-warnings"], "Do not (default)",
        |c| c.common().reports.style.fatal_warnings = false).incidental(),
    Flag::<F>::switch(&["no-warnings", "w"], "Print no warnings",
        |c| c.common().reports.style.silence_warnings = true).incidental(),
    Flag::<F>::switch(&["warn-symbol-ordering"], "Warn of an order file's stale lines (default)",
        |c| c.common().reports.quiet_ordering = false).incidental(),
    Flag::<F>::switch(&["no-warn-symbol-ordering"], "Do not",
        |c| c.common().reports.quiet_ordering = true).incidental(),
    Flag::<F>::checked(&["error-limit"], "N", "Print at most N errors, or all for 0 (default: 20)",
        |c, limit| {
            c.common().reports.style.error_limit = number(limit)? as usize;
            Ok(())
        }).incidental(),
    Flag::<F>::checked(&["color-diagnostics"], "WHEN", "Colour messages: always, never or auto (default)",
        |c, when| {
            let choices = [("", Some(true)), ("always", Some(true)), ("never", Some(false)), ("auto", None)];
            c.common().reports.style.colour = choice(when, &choices)?;
            Ok(())
        }).optional().incidental(),
    Flag::<F>::switch(&["no-color-diagnostics"], "Never colour them",
        |c| c.common().reports.style.colour = Some(false)).incidental(),
    Flag::<F>::value(&["demangle"], "STYLE", "Demangle symbols in messages and maps (default)",
        |c, _| c.common().reports.no_demangle = false).optional().incidental(),
    Flag::<F>::switch(&["no-demangle"], "Show them as they are",
        |c| c.common().reports.no_demangle = true).incidental(),
] } }

// lld-link also takes the flags below after a slash, so its table has them too.

pub const fn llvm_option<F: Format>() -> Flag<F> {
    Flag::<F>::value(&["mllvm"], "OPTION", "Pass OPTION to LLVM, for LTO", |c, option| {
        c.common().lto.pass_to_llvm("", option);
    })
}

pub const fn call_graph_file<F: Format>() -> Flag<F> {
    let help = "Order sections by FILE's lines of: caller callee count";
    Flag::<F>::value(&["call-graph-ordering-file"], "FILE", help, |c, path| {
        c.common().passes.call_graph_file = Some(path);
    })
}

pub const fn call_graph_sort<F: Format>() -> Flag<F> {
    let help = "Order by a profile with hfsort or c3 (default), cdsort or none";
    let flag = Flag::<F>::checked(&["call-graph-profile-sort"], "HOW", help, |c, how| {
        let choices = [
            ("", CallGraphSort::C3),
            ("c3", CallGraphSort::C3),
            ("hfsort", CallGraphSort::C3),
            ("cdsort", CallGraphSort::CacheDirected),
            ("none", CallGraphSort::None),
            ("no", CallGraphSort::None),
        ];
        c.common().passes.call_graph_sort = choice(how, &choices)?;
        Ok(())
    });
    flag.optional()
}

pub const fn print_symbol_order<F: Format>() -> Flag<F> {
    let help = "Write the call-graph order as a --symbol-ordering-file";
    let flag = Flag::<F>::value(&["print-symbol-order"], "FILE", help, |c, path| {
        c.common().reports.symbol_order = Some(path);
    });
    flag.incidental()
}
