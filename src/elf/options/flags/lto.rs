//! Flags for link-time optimisation. lld's own spellings become options of LLVM's plugin.

use super::Flag;
use crate::base::text::Text;
use crate::cli::value::{Outcome, number};
use crate::elf::options::Config;

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::checked(&["lto-partitions"], "N", "Split full LTO's code generation into N objects",
        set_partitions),
    Flag::switch(&["lto-whole-program-visibility"], "Assume that no class is derived from outside the link",
        |c| pass(c, "whole-program-visibility", b"")),
    Flag::value(&["lto-sample-profile"], "FILE", "Have LLVM optimise by a sample profile",
        |c, path| pass(c, "sample-profile=", path)),
    Flag::switch(&["lto-cs-profile-generate"], "Have LLVM instrument for a context-sensitive profile",
        |c| pass(c, "cs-profile-generate", b"")),
    Flag::value(&["lto-cs-profile-file"], "FILE", "Name that profile, to write or to use",
        |c, path| pass(c, "cs-profile-path=", path)),
    Flag::switch(&["lto-emit-asm"], "Write assembly instead of linking",
        |c| pass(c, "emit-asm", b"")),
    Flag::switch(&["lto-emit-llvm"], "Write the combined bitcode instead of linking",
        |c| pass(c, "emit-llvm", b"")),
    Flag::value(&["lto-obj-path"], "FILE", "Keep the object that LLVM makes as FILE",
        |c, path| pass(c, "obj-path=", path)).incidental(),
    Flag::switch(&["lto-debug-pass-manager"], "Have LLVM print the passes that it runs",
        |c| pass(c, "debug-pass-manager", b"")).incidental(),
    Flag::value(&["thinlto-cache-policy"], "POLICY", "Prune that cache by POLICY",
        |c, policy| pass(c, "cache-policy=", policy)).incidental(),
    Flag::value(&["thinlto-index-only"], "FILE", "Write ThinLTO's indices instead of linking, and list the objects in FILE",
        |c, path| {
            let option = if path.is_empty() { "thinlto-index-only" } else { "thinlto-index-only=" };
            pass(c, option, path);
        }).optional().names_second_output(),
    Flag::switch(&["thinlto-emit-imports-files"], "Beside each index, list the modules that it imports from",
        |c| pass(c, "thinlto-emit-imports-files", b"")),
    Flag::value(&["thinlto-prefix-replace"], "OLD;NEW", "Write the indices under another prefix",
        |c, change| pass(c, "thinlto-prefix-replace=", change)),
    Flag::value(&["thinlto-object-suffix-replace"], "OLD;NEW", "Name the modules with another suffix in the indices",
        |c, change| pass(c, "thinlto-object-suffix-replace=", change)),
];

fn pass(config: &mut Config, option: &str, value: &[u8]) {
    config.common.lto.pass_to_llvm(option, value);
}

fn set_partitions<'a>(config: &mut Config<'a>, count: Text<'a>) -> Outcome {
    if number(count)? == 0 {
        return Err("expected at least 1".into());
    }
    pass(config, "lto-partitions=", count);
    Ok(())
}
