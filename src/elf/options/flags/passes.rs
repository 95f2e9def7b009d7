//! Flags that make the output smaller or faster.

use super::Flag;
use crate::cli::value::number;

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::switch(&["gc-keep-exported"], "Keep the global symbols that are not hidden, even if they are not exported",
        |c| c.passes.keep_exported = true),
    Flag::checked(&["O"], "LEVEL", "From 2 on, share the tails of strings and relax more loads from the GOT",
        |c, level| {
            c.passes.is_for_size = number(level)? >= 2;
            Ok(())
        }),
    Flag::switch(&["ignore-data-address-equality"], "Fold read-only data whose address is taken, too",
        |c| c.passes.ignore_data_address_equality = true),
    Flag::value(&["keep-unique"], "SYMBOL", "Do not fold SYMBOL's section",
        |c, name| c.passes.keep_unique.push(name)),
    Flag::switch(&["relax"], "Replace loads from the GOT with direct addresses (default)",
        |c| c.passes.no_relax = false),
    Flag::switch(&["no-relax"], "Leave them",
        |c| c.passes.no_relax = true),
    Flag::switch(&["fix-cortex-a53-835769"], "Work around Cortex-A53 erratum 835769",
        |c| c.passes.errata.fix_835769 = true),
    Flag::switch(&["no-fix-cortex-a53-835769"], "Do not (default)",
        |c| c.passes.errata.fix_835769 = false),
    Flag::switch(&["fix-cortex-a53-843419"], "Work around Cortex-A53 erratum 843419",
        |c| c.passes.errata.fix_843419 = true),
    Flag::switch(&["no-fix-cortex-a53-843419"], "Do not (default)",
        |c| c.passes.errata.fix_843419 = false),
];
