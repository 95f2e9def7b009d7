//! Flags that speak to the dynamic loader.

use super::Flag;
use super::inputs::JUST_SYMBOLS;
use crate::base::text::Text;
use crate::cli::flag::{Action, Takes};
use crate::cli::value::{Outcome, choose, unless_empty};
use crate::elf::options::{Config, HashStyle};

const RPATH: Flag = Flag::value(&["rpath"], "PATH", "Have the loader search PATH", |c, folder| {
    c.dynamic.run_paths.push(folder)
});

#[rustfmt::skip]
pub const FLAGS: &[Flag] = &[
    Flag::value(&["dynamic-linker", "I"], "PATH", "Name the program that loads the output",
        |c, path| {
            c.dynamic.interpreter = Some(path);
            c.dynamic.no_interpreter = false;
        }),
    Flag::switch(&["no-dynamic-linker"], "Name none, as a static PIE needs",
        |c| {
            c.dynamic.interpreter = None;
            c.dynamic.no_interpreter = true;
        }),
    Flag::value(&["soname", "h"], "NAME", "Set DT_SONAME, unless NAME is empty",
        |c, name| c.dynamic.soname = unless_empty(name)),
    RPATH,
    Flag::new(&["R"], Takes::Value("PATH"), "As --just-symbols if PATH is a file, or else as --rpath",
        Action::ByPath { file: &JUST_SYMBOLS, otherwise: &RPATH }),
    Flag::value(&["need-if-loaded"], "NAME", "Keep the --as-needed library of this soname if a needed library or a plugin may load it",
        |c, name| c.dynamic.needed_if_loaded.push(name)),
    Flag::value(&["runfiles-library"], "FILE", "If the output needs this library of Bazel's runfiles, add run paths that lead to it",
        |c, path| c.dynamic.runfiles_libraries.push(path)),
    Flag::value(&["runfiles-origin"], "FILE", "The output's path in bazel-out, which gives those run paths a name and a depth",
        |c, path| c.dynamic.runfiles_origin = Some(path)),
    Flag::switch(&["enable-new-dtags"], "Write --rpath as DT_RUNPATH (default)",
        |c| c.dynamic.old_run_path_tag = false),
    Flag::switch(&["disable-new-dtags"], "Write --rpath as DT_RPATH",
        |c| c.dynamic.old_run_path_tag = true),
    Flag::value(&["filter", "F"], "NAME", "Set DT_FILTER",
        |c, name| c.dynamic.filters.push(name)),
    Flag::value(&["auxiliary", "f"], "NAME", "Set DT_AUXILIARY",
        |c, name| c.dynamic.auxiliaries.push(name)),
    Flag::value(&["audit"], "NAME", "Set DT_AUDIT",
        |c, name| c.dynamic.audit.push(name)),
    Flag::value(&["depaudit", "P"], "NAME", "Set DT_DEPAUDIT",
        |c, name| c.dynamic.dependency_audit.push(name)),
    Flag::checked(&["hash-style"], "STYLE", "Index dynamic symbols as gnu, sysv or both (default)",
        |c, style| choose(&mut c.dynamic.hash_style, style, &[
            ("gnu", HashStyle::Gnu), ("sysv", HashStyle::Sysv), ("both", HashStyle::Both),
        ])),
    Flag::checked(&["pack-dyn-relocs"], "FORMAT", "Pack dynamic relocations as relr, android, android+relr or none",
        set_packing),
    Flag::switch(&["use-android-relr-tags"], "Give RELR the numbers that Android used before it was standard",
        |c| c.dynamic.android_relr_tags = true),
    Flag::switch(&["no-use-android-relr-tags"], "Give it the standard ones (default)",
        |c| c.dynamic.android_relr_tags = false),
    Flag::switch(&["apply-dynamic-relocs"], "Also write a dynamic relocation's addend in its place (default)",
        |c| c.dynamic.no_apply_relocations = false),
    Flag::switch(&["no-apply-dynamic-relocs"], "Leave that place zero",
        |c| c.dynamic.no_apply_relocations = true),
];

#[derive(Clone, Copy, Default)]
struct Packing {
    android: bool,
    relr: bool,
}

fn set_packing<'a>(config: &mut Config<'a>, format: Text<'a>) -> Outcome {
    let formats = [
        ("none", Packing { android: false, relr: false }),
        ("relr", Packing { android: false, relr: true }),
        ("android", Packing { android: true, relr: false }),
        ("android+relr", Packing { android: true, relr: true }),
    ];
    let mut packing = Packing::default();
    choose(&mut packing, format, &formats)?;
    config.dynamic.pack_for_android = packing.android;
    config.dynamic.pack_relative = packing.relr;
    Ok(())
}
