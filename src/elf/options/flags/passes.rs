//! Flags that make the output smaller or faster.

use super::{Flag, checked, choose, switch, value};
use crate::elf::options::values::{CallGraphSort, Icf};

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    switch(&["gc-sections"], "Remove the sections that nothing reaches",
        |c| c.passes.gc = true),
    switch(&["no-gc-sections"], "Keep them (default)",
        |c| c.passes.gc = false),
    switch(&["gc-keep-exported"], "Keep the global symbols that are not hidden, even if they are not exported",
        |c| c.passes.keep_exported = true),
    checked(&["icf"], "MODE", "Fold identical sections: none (default), safe or all",
        |c, mode| choose(&mut c.passes.icf, mode, &[("none", Icf::None), ("safe", Icf::Safe), ("all", Icf::All)])),
    switch(&["no-icf"], "As --icf=none",
        |c| c.passes.icf = Icf::None),
    switch(&["ignore-data-address-equality"], "Fold read-only data whose address is taken, too",
        |c| c.passes.ignore_data_address_equality = true),
    value(&["keep-unique"], "SYMBOL", "Do not fold SYMBOL's section",
        |c, name| c.passes.keep_unique.push(name)),
    value(&["call-graph-ordering-file"], "FILE", "Order sections by FILE's lines of: caller callee count",
        |c, path| c.passes.call_graph_file = Some(path)),
    checked(&["call-graph-profile-sort"], "HOW", "Order by a profile with hfsort or c3 (default), cdsort or none",
        |c, how| choose(&mut c.passes.call_graph_sort, how, &[
            ("", CallGraphSort::C3),
            ("c3", CallGraphSort::C3),
            ("hfsort", CallGraphSort::C3),
            ("cdsort", CallGraphSort::CacheDirected),
            ("none", CallGraphSort::None),
        ])).optional(),
    switch(&["no-call-graph-profile-sort"], "As --call-graph-profile-sort=none",
        |c| c.passes.call_graph_sort = CallGraphSort::None),
    value(&["symbol-ordering-file"], "FILE", "Put the sections of FILE's symbols first, in its order",
        |c, path| c.passes.symbol_order_file = Some(path)),
    switch(&["relax"], "Replace loads from the GOT with direct addresses (default)",
        |c| c.passes.no_relax = false),
    switch(&["no-relax"], "Leave them",
        |c| c.passes.no_relax = true),
    switch(&["fix-cortex-a53-835769"], "Work around Cortex-A53 erratum 835769",
        |c| c.passes.errata.fix_835769 = true),
    switch(&["no-fix-cortex-a53-835769"], "Do not (default)",
        |c| c.passes.errata.fix_835769 = false),
    switch(&["fix-cortex-a53-843419"], "Work around Cortex-A53 erratum 843419",
        |c| c.passes.errata.fix_843419 = true),
    switch(&["no-fix-cortex-a53-843419"], "Do not (default)",
        |c| c.passes.errata.fix_843419 = false),
];
