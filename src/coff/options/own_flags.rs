//! held's own flags, which both command lines take with two dashes.

use super::flag::{Flag, checked, switch, value, without_effect};
use crate::cli::flag::Takes;
use crate::cli::value::{CallGraphSort, Icf, Purpose, choose, number, thread_count};
use crate::input::Rule;

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    value(&["output", "o"], "FILE", "Write FILE",
        |c, path| c.output_path = Some(path)).incidental(),
    switch(&["help"], "Print this text",
        |c| c.purpose = Purpose::Help).incidental(),
    switch(&["version"], "Print the version",
        |c| c.purpose = Purpose::Version).incidental(),
    checked(&["threads"], "N", "Use N threads (default: all that affinity and cgroups allow)",
        |c, count| thread_count(count).map(|count| c.threads = count)).optional_number().incidental(),
    switch(&["hermetic"], "Read only under the working directory and the allowed roots",
        |_| {}).sets_rule(Rule::Hermetic),
    value(&["allow-root"], "DIR", "Let --hermetic read under DIR",
        |_, _| {}).sets_rule(Rule::AllowRoot),
    value(&["allow-file"], "FILE", "Let --hermetic or --declared-inputs read FILE",
        |_, _| {}).sets_rule(Rule::AllowFile),
    switch(&["allow-temp-dir"], "Let --hermetic read under $TMPDIR",
        |_| {}).sets_rule(Rule::AllowTempDir),
    switch(&["allow-symlink-targets"], "Let --hermetic read what symbolic links under the working directory lead to",
        |_| {}).sets_rule(Rule::AllowSymlinkTargets),
    value(&["build-system"], "NAME", "Word the cures in errors for bazel or buck2",
        |_, _| {}).sets_rule(Rule::BuildSystem).incidental(),
    value(&["declared-inputs"], "FILE", "Read only the files and folders that FILE lists; implies --hermetic",
        |_, _| {}).sets_rule(Rule::DeclaredInputs),
    value(&["chroot"], "DIR", "Look for every absolute path under DIR",
        |_, _| {}).sets_rule(Rule::Chroot),
    value(&["sysroot"], "DIR", "Let a folder that starts with = start from DIR",
        |c, folder| c.inputs.sysroot = folder).sets_rule(Rule::Sysroot),
    value(&["config"], "FILE", "Read roots, a sysroot and default flags from a held.toml",
        |_, _| {}).names_config_file().incidental(),
    value(&["lto-compiler"], "FILE", "If an input is LLVM bitcode, have this Clang compile it",
        |c, path| c.lto.compiler = Some(path)).for_plugin(),
    value(&["lto-compiler-flag"], "FLAG", "Give that compiler FLAG, as in a link through it",
        |c, flag| c.lto.compiler_flags.push(flag)).for_plugin(),
    checked(&["icf"], "MODE", "Fold identical sections: none, safe or all",
        |c, mode| choose(&mut c.passes.icf, mode, &[("none", Some(Icf::None)), ("safe", Some(Icf::Safe)), ("all", Some(Icf::All))])),
    value(&["symbol-ordering-file"], "FILE", "Put the sections of FILE's symbols first, in its order",
        |c, path| c.passes.order_file = Some(path)),
    CALL_GRAPH_FILE,
    CALL_GRAPH_SORT,
    PRINT_SYMBOL_ORDER,
    value(&["manifest"], "FILE", "Record the arguments, inputs and output, for held verify, diff, explain and report",
        |c, path| c.reports.manifest = Some(path)).incidental(),
    value(&["dependency-file"], "FILE", "Write a Make depfile",
        |c, path| c.reports.dependency_file = Some(path)).incidental(),
    value(&["repro", "reproduce"], "FILE", "Write a tar of the inputs",
        |c, path| c.reports.repro = Some(path)).optional().incidental(),
    value(&["Map"], "FILE", "Write a map of the output",
        |c, path| c.reports.map = Some(path)).incidental(),
    switch(&["print-gc-sections"], "List the sections that were removed",
        |c| c.reports.collected = true).incidental(),
    switch(&["print-icf-sections"], "List the sections that were folded",
        |c| c.reports.folded = true).incidental(),
    value(&["time-trace", "time-trace-file"], "FILE", "Write phases and workers in Chrome's trace format",
        |c, path| c.reports.trace.time_trace = Some(path)).optional().incidental(),
    value(&["log-json"], "FILE", "Write the link's decisions as JSON Lines",
        |c, path| c.reports.trace.log_json = Some(path)).incidental(),
    switch(&["stats"], "Print each phase's time and counts",
        |c| c.reports.trace.stats = true).incidental(),
    checked(&["error-limit"], "N", "Print at most N errors, or all for 0 (default: 20)",
        |c, limit| number(limit).map(|limit| c.reports.style.error_limit = limit as usize)).incidental(),
    checked(&["color-diagnostics"], "WHEN", "Colour messages: always, never or auto (default)",
        |c, when| choose(&mut c.reports.style.colour, when, &[
            ("", Some(true)), ("always", Some(true)), ("never", Some(false)), ("auto", None),
        ])).optional().incidental(),
    checked(&["rsp-quoting"], "STYLE", "Read link.exe's response files as windows (default) or posix quotes them",
        |_, style| choose(&mut (), style, &[("windows", ()), ("posix", ())])).incidental(),
    without_effect(&["no-fork"], Takes::Nothing, "All is done when held exits"),
    without_effect(&["allow-absolute-rpath"], Takes::Nothing, "An image has no rpath"),
];

pub const LLVM_OPTION: Flag = value(&["mllvm"], "OPTION", "Pass OPTION to LLVM, for LTO", |c, option| {
    c.lto.llvm_options.push(option.into())
});

pub const CALL_GRAPH_FILE: Flag = value(
    &["call-graph-ordering-file"],
    "FILE",
    "Order sections by FILE's lines of: caller callee count",
    |c, path| c.passes.call_graph_file = Some(path),
);

pub const CALL_GRAPH_SORT: Flag = checked(
    &["call-graph-profile-sort"],
    "HOW",
    "Order by a profile with c3 (default), cdsort or none",
    |c, how| {
        use CallGraphSort::{C3, CacheDirected, None};
        let choices =
            [("", C3), ("c3", C3), ("hfsort", C3), ("cdsort", CacheDirected), ("none", None), ("no", None)];
        choose(&mut c.passes.call_graph_sort, how, &choices)
    },
)
.optional();

pub const PRINT_SYMBOL_ORDER: Flag =
    value(&["print-symbol-order"], "FILE", "Write the call-graph order as an order file", |c, path| {
        c.reports.symbol_order = Some(path)
    })
    .incidental();
