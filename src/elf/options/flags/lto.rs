//! Flags for link-time optimisation. lld's own spellings become options of LLVM's plugin.

use super::{Flag, Outcome, checked, number, switch, value};
use crate::base::text::{Text, join};
use crate::elf::options::Config;

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    value(&["plugin"], "FILE", "Load a compiler's plugin if an input holds LTO code",
        |c, path| c.inputs.plugin = Some(path)).for_plugin(),
    value(&["plugin-opt"], "OPTION", "Pass OPTION to the plugin",
        |c, option| c.inputs.plugin_options.push(option)).for_plugin(),
    value(&["lto-compiler"], "FILE", "If an input holds LTO code, have this GCC or Clang compile it, with no plugin",
        |c, path| c.inputs.lto_compiler = Some(path)).for_plugin(),
    value(&["lto-compiler-flag"], "FLAG", "Give that compiler FLAG, as in a link through it",
        |c, flag| c.inputs.lto_compiler_flags.push(flag)).for_plugin(),
    value(&["mllvm"], "OPTION", "Pass OPTION to LLVM, through its plugin",
        |c, option| c.inputs.llvm_options.push(option.into())),
    switch(&["lto-O0"], "Have LLVM optimise at level 0",
        |c| pass(c, "O0", b"")),
    switch(&["lto-O1"], "The same, at level 1",
        |c| pass(c, "O1", b"")),
    switch(&["lto-O2"], "The same, at level 2",
        |c| pass(c, "O2", b"")),
    switch(&["lto-O3"], "The same, at level 3",
        |c| pass(c, "O3", b"")),
    checked(&["lto-partitions"], "N", "Split full LTO's code generation into N objects",
        set_partitions),
    switch(&["lto-whole-program-visibility"], "Assume that no class is derived from outside the link",
        |c| pass(c, "whole-program-visibility", b"")),
    value(&["lto-sample-profile"], "FILE", "Have LLVM optimise by a sample profile",
        |c, path| pass(c, "sample-profile=", path)),
    switch(&["lto-cs-profile-generate"], "Have LLVM instrument for a context-sensitive profile",
        |c| pass(c, "cs-profile-generate", b"")),
    value(&["lto-cs-profile-file"], "FILE", "Name that profile, to write or to use",
        |c, path| pass(c, "cs-profile-path=", path)),
    switch(&["lto-emit-asm"], "Write assembly instead of linking",
        |c| pass(c, "emit-asm", b"")),
    switch(&["lto-emit-llvm"], "Write the combined bitcode instead of linking",
        |c| pass(c, "emit-llvm", b"")),
    value(&["lto-obj-path"], "FILE", "Keep the object that LLVM makes as FILE",
        |c, path| pass(c, "obj-path=", path)).incidental(),
    switch(&["lto-debug-pass-manager"], "Have LLVM print the passes that it runs",
        |c| pass(c, "debug-pass-manager", b"")).incidental(),
    value(&["thinlto-jobs"], "N", "Run N ThinLTO back ends at once, or `all`",
        |c, count| pass(c, "jobs=", count)).incidental(),
    value(&["thinlto-cache-dir"], "DIR", "Cache ThinLTO's objects in DIR",
        |c, folder| pass(c, "cache-dir=", folder)).incidental(),
    value(&["thinlto-cache-policy"], "POLICY", "Prune that cache by POLICY",
        |c, policy| pass(c, "cache-policy=", policy)).incidental(),
    value(&["thinlto-index-only"], "FILE", "Write ThinLTO's indices instead of linking, and list the objects in FILE",
        |c, path| pass(c, if path.is_empty() { "thinlto-index-only" } else { "thinlto-index-only=" }, path)).optional(),
    switch(&["thinlto-emit-imports-files"], "Beside each index, list the modules that it imports from",
        |c| pass(c, "thinlto-emit-imports-files", b"")),
    value(&["thinlto-prefix-replace"], "OLD;NEW", "Write the indices under another prefix",
        |c, change| pass(c, "thinlto-prefix-replace=", change)),
    value(&["thinlto-object-suffix-replace"], "OLD;NEW", "Name the modules with another suffix in the indices",
        |c, change| pass(c, "thinlto-object-suffix-replace=", change)),
];

fn pass(config: &mut Config, option: &str, value: &[u8]) {
    config.inputs.llvm_options.push(join!(option, value));
}

fn set_partitions<'a>(config: &mut Config<'a>, count: Text<'a>) -> Outcome {
    if number(count)? == 0 {
        return Err("expected at least 1".into());
    }
    pass(config, "lto-partitions=", count);
    Ok(())
}
