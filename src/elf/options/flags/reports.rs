//! Flags that leave the output as it is.

use super::unless_empty;
use super::{Flag, checked, choose, number, switch, value};
use crate::base::text::Text;

use crate::cli::flag::Names;
use crate::elf::options::Config;
use crate::elf::options::Purpose;

const fn report(names: Names, help: &'static str, set: fn(&mut Config)) -> Flag {
    switch(names, help, set).incidental()
}

const fn report_to(
    names: Names,
    what: &'static str,
    help: &'static str,
    set: for<'a> fn(&mut Config<'a>, Text<'a>),
) -> Flag {
    value(names, what, help, set).incidental()
}

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    report(&["help"], "Print this text",
        |c| c.purpose = Purpose::Help),
    report(&["version"], "Print the version",
        |c| c.purpose = Purpose::Version),
    report(&["v", "V"], "Print the version, then link",
        |c| if c.purpose == Purpose::Link { c.purpose = Purpose::VersionAndLink }),
    report_to(&["manifest"], "FILE", "Record the arguments, inputs and output, for held verify, diff and report",
        |c, path| c.reports.manifest = Some(path)),
    report_to(&["dependency-file"], "FILE", "Write a Make depfile",
        |c, path| c.reports.dependency_file = Some(path)),
    report_to(&["interface-library"], "FILE", "With -shared, also write a stub for dependents to link against",
        |c, path| c.reports.interface_library = Some(path).filter(|path| !path.is_empty())),
    report_to(&["repro", "reproduce"], "FILE", "Write a tar of the inputs (default: the output's name and .repro.tar)",
        |c, path| c.reports.repro = Some(path)).optional(),
    report_to(&["Map"], "FILE", "Write a map of the output; a folder gets OUTPUT.map, and % stands for the output",
        |c, path| c.reports.map = unless_empty(path)),
    report(&["print-map", "M"], "Print the map",
        |c| c.reports.map = Some("-".into())),
    report(&["cref"], "List who defines and uses each symbol, after the map if there is one",
        |c| c.reports.cross_references = true),
    report(&["print-gc-sections"], "List the sections that were removed",
        |c| c.reports.collected = true),
    report(&["no-print-gc-sections"], "Do not (default)",
        |c| c.reports.collected = false),
    report(&["print-icf-sections"], "List the sections that were folded",
        |c| c.reports.folded = true),
    report(&["no-print-icf-sections"], "Do not (default)",
        |c| c.reports.folded = false),
    report_to(&["print-symbol-order"], "FILE", "Write the call-graph order as a --symbol-ordering-file",
        |c, path| c.reports.symbol_order = Some(path)),
    report(&["print-memory-usage"], "Print how full each MEMORY region is",
        |c| c.reports.memory_usage = true),
    report(&["trace", "t", "verbose"], "Print each file that is linked",
        |c| c.reports.loaded_files = true),
    report_to(&["trace-symbol", "y"], "SYMBOL", "Print each file that defines or uses SYMBOL",
        |c, name| c.reports.traced_symbols.push(name)),
    report_to(&["why-live"], "GLOB", "Print what keeps the symbols that match from being collected",
        |c, glob| c.reports.why_live.push(glob)),
    report_to(&["why-extract"], "FILE", "Write why each archive member was extracted",
        |c, path| c.reports.why_extract = Some(path)),
    report_to(&["time-trace", "time-trace-file"], "FILE", "Write phases and workers in Chrome's trace format",
        |c, path| c.reports.trace.time_trace = Some(path)).optional(),
    report_to(&["log-json"], "FILE", "Write the link's decisions as JSON Lines",
        |c, path| c.reports.trace.log_json = Some(path)),
    report(&["stats"], "Print each phase's time and counts",
        |c| c.reports.trace.stats = true),
    report(&["warn-common"], "Warn where common symbols meet other definitions",
        |c| c.reports.warn_common = true),
    report(&["no-warn-common"], "Do not (default)",
        |c| c.reports.warn_common = false),
    report(&["warn-backrefs"], "Warn of references to earlier archives, on which GNU ld fails",
        |c| c.reports.warn_backrefs = true),
    report(&["no-warn-backrefs"], "Do not (default)",
        |c| c.reports.warn_backrefs = false),
    report_to(&["warn-backrefs-exclude"], "GLOB", "Do not warn of references to the archives that match",
        |c, glob| c.reports.backrefs_excluded.push(glob)),
    switch(&["warn-textrel", "warn-shared-textrel"], "Allow relocations of read-only sections, with a warning",
        |c| (c.reports.warn_text_relocations, c.dynamic.allow_text_relocations) = (true, true)),
    report(&["warn-symbol-ordering"], "Warn of an order file's stale lines (default)",
        |c| c.reports.quiet_ordering = false),
    report(&["no-warn-symbol-ordering"], "Do not",
        |c| c.reports.quiet_ordering = true),
    report(&["warn-execstack", "warn-execstack-objects"], "With -z execstack-if-needed, warn of each object that asks",
        |c| c.reports.warn_executable_stack = true),
    report(&["no-warn-execstack"], "Do not (default)",
        |c| c.reports.warn_executable_stack = false),
    report(&["error-execstack"], "Fail on such an object",
        |c| c.reports.executable_stack_is_error = true),
    report(&["no-error-execstack"], "Do not (default)",
        |c| c.reports.executable_stack_is_error = false),
    report(&["warn-rwx-segments"], "Warn of a segment that is both writable and executable",
        |c| c.reports.warn_rwx_segments = Some(true)),
    report(&["no-warn-rwx-segments"], "Do not, even if a script's addresses have made it so",
        |c| (c.reports.warn_rwx_segments, c.reports.rwx_segments_are_errors) = (Some(false), false)),
    report(&["error-rwx-segments"], "Fail on such a segment",
        |c| c.reports.rwx_segments_are_errors = true),
    report(&["no-error-rwx-segments"], "Do not (default)",
        |c| c.reports.rwx_segments_are_errors = false),
    report(&["fatal-warnings"], "Fail on any warning",
        |c| c.reports.style.fatal_warnings = true),
    report(&["no-fatal-warnings"], "Do not (default)",
        |c| c.reports.style.fatal_warnings = false),
    report(&["no-warnings", "w"], "Print no warnings",
        |c| c.reports.style.silence_warnings = true),
    checked(&["error-limit"], "N", "Print at most N errors, or all for 0 (default: 20)",
        |c, limit| number(limit).map(|limit| c.reports.style.error_limit = limit as usize)).incidental(),
    checked(&["color-diagnostics"], "WHEN", "Colour messages: always, never or auto (default)",
        |c, when| choose(&mut c.reports.style.colour, when, &[
            ("", Some(true)), ("always", Some(true)), ("never", Some(false)), ("auto", None),
        ])).optional().incidental(),
    report(&["no-color-diagnostics"], "Never colour them",
        |c| c.reports.style.colour = Some(false)),
    report_to(&["demangle"], "STYLE", "Demangle symbols in messages and maps (default)",
        |c, _| c.reports.no_demangle = false).optional(),
    report(&["no-demangle"], "Show them as they are",
        |c| c.reports.no_demangle = true),
];

/// Each of these asks for what held does anyway, or tunes something that it does not have.
#[rustfmt::skip]
pub const WITHOUT_EFFECT: &[Flag] = &[
    report_to(&["rpath-link"], "DIR", "The dependencies of input libraries are never opened", |_, _| {}),
    report(&["no-copy-dt-needed-entries", "no-add-needed"], "Nor are they copied", |_| {}),
    report(&["no-fork", "no-quick-exit", "no-detach"], "All is done when held exits", |_| {}),
    report(&["no-keep-memory", "reduce-memory-overheads", "no-mmap-output-file"], "Memory is not tuned", |_| {}),
    report(&["pic-veneer"], "Thunks are always position-independent", |_| {}),
    report(&["EL"], "Both targets are little-endian", |_| {}),
    report_to(&["hash-size"], "N", "Tables are sized from the inputs", |_, _| {}),
    report_to(&["sort-common"], "ORDER", "As in lld, common symbols keep their order", |_, _| {}).optional(),
    report(&["warn-once"], "Each undefined symbol is reported once", |_| {}),
    report(&["no-warn-mismatch", "no-warn-search-mismatch"], "No such warnings", |_| {}),
    report(&["no-fortran-common"], "A common symbol pulls in no member", |_| {}),
    report(&["no-ld-generated-unwind-info"], "The PLT gets no unwind info", |_| {}),
    report_to(&["fuse-ld"], "NAME", "It is meant for a compiler driver", |_, _| {}),
    report(&["g", "Qy"], "GNU ld ignores these too", |_| {}),
];
