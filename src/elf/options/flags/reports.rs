//! Flags that leave the output as it is.

use super::Flag;
use crate::cli::flag::Takes;
use crate::cli::value::unless_empty;

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::value(&["interface-library"], "FILE", "With -shared, also write a stub for dependents to link against",
        |c, path| c.reports.interface_library = unless_empty(path)).incidental(),
    Flag::switch(&["print-memory-usage"], "Print how full each MEMORY region is",
        |c| c.reports.memory_usage = true).incidental(),
    Flag::value(&["trace-symbol", "y"], "SYMBOL", "Print each file that defines or uses SYMBOL",
        |c, name| c.reports.traced_symbols.push(name)).incidental(),
    Flag::switch(&["warn-common"], "Warn where common symbols meet other definitions",
        |c| c.reports.warn_common = true).incidental(),
    Flag::switch(&["no-warn-common"], "Do not (default)",
        |c| c.reports.warn_common = false).incidental(),
    Flag::switch(&["warn-backrefs"], "Warn of references to earlier archives, on which GNU ld fails",
        |c| c.reports.warn_backrefs = true).incidental(),
    Flag::switch(&["no-warn-backrefs"], "Do not (default)",
        |c| c.reports.warn_backrefs = false).incidental(),
    Flag::value(&["warn-backrefs-exclude"], "GLOB", "Do not warn of references to the archives that match",
        |c, glob| c.reports.backrefs_excluded.push(glob)).incidental(),
    Flag::switch(&["warn-textrel", "warn-shared-textrel"], "Allow relocations of read-only sections, with a warning",
        |c| {
            c.reports.warn_text_relocations = true;
            c.dynamic.allow_text_relocations = true;
        }),
    Flag::switch(&["warn-execstack", "warn-execstack-objects"], "With -z execstack-if-needed, warn of each object that asks",
        |c| c.reports.warn_executable_stack = true).incidental(),
    Flag::switch(&["no-warn-execstack"], "Do not (default)",
        |c| c.reports.warn_executable_stack = false).incidental(),
    Flag::switch(&["error-execstack"], "Fail on such an object",
        |c| c.reports.executable_stack_is_error = true).incidental(),
    Flag::switch(&["no-error-execstack"], "Do not (default)",
        |c| c.reports.executable_stack_is_error = false).incidental(),
    Flag::switch(&["warn-rwx-segments"], "Warn of a segment that is both writable and executable",
        |c| c.reports.warn_rwx_segments = Some(true)).incidental(),
    Flag::switch(&["no-warn-rwx-segments"], "Do not, even if a script's addresses have made it so",
        |c| {
            c.reports.warn_rwx_segments = Some(false);
            c.reports.rwx_segments_are_errors = false;
        }).incidental(),
    Flag::switch(&["error-rwx-segments"], "Fail on such a segment",
        |c| c.reports.rwx_segments_are_errors = true).incidental(),
    Flag::switch(&["no-error-rwx-segments"], "Do not (default)",
        |c| c.reports.rwx_segments_are_errors = false).incidental(),
];

/// Each of these asks for what held does anyway, or tunes something that it does not have.
#[rustfmt::skip]
pub const WITHOUT_EFFECT: &[Flag] = &[
    Flag::without_effect(&["rpath-link"], Takes::Value("DIR"), "The dependencies of input libraries are never opened"),
    Flag::without_effect(&["no-copy-dt-needed-entries", "no-add-needed"], Takes::Nothing, "Nor are they copied"),
    Flag::without_effect(&["no-keep-memory", "reduce-memory-overheads", "no-mmap-output-file"], Takes::Nothing, "Memory is not tuned"),
    Flag::without_effect(&["pic-veneer"], Takes::Nothing, "Thunks are always position-independent"),
    Flag::without_effect(&["EL"], Takes::Nothing, "Both targets are little-endian"),
    Flag::without_effect(&["hash-size"], Takes::Value("N"), "Tables are sized from the inputs"),
    Flag::without_effect(&["sort-common"], Takes::OptionalValue("ORDER"), "As in lld, common symbols keep their order"),
    Flag::without_effect(&["warn-once"], Takes::Nothing, "Each undefined symbol is reported once"),
    Flag::without_effect(&["no-warn-mismatch", "no-warn-search-mismatch"], Takes::Nothing, "No such warnings"),
    Flag::without_effect(&["no-fortran-common"], Takes::Nothing, "A common symbol pulls in no member"),
    Flag::without_effect(&["no-ld-generated-unwind-info"], Takes::Nothing, "The PLT gets no unwind info"),
    Flag::without_effect(&["fuse-ld"], Takes::Value("NAME"), "It is meant for a compiler driver"),
    Flag::without_effect(&["g", "Qy"], Takes::Nothing, "GNU ld ignores these too"),
];
