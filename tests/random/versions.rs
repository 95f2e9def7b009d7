//! Links in which names have versions, from `.symver` and from version scripts.

use fastrand::Rng;
use object::elf::*;

use crate::link::Link;
use crate::object_file::Attributes;
use crate::symbols::{Builder, Entry, NAMES, Role};
use crate::{one_in, pick};

pub fn generate(random: &mut Rng) -> Link {
    let mut builder = Builder::new(random, choose_entries);
    builder.kinds = NAMES.map(|_| pick(builder.random, &[STT_FUNC, STT_FUNC, STT_OBJECT]));
    builder.add_output_kind(&["", "-pie", "-shared", "-shared"]);
    if !one_in(builder.random, 8) {
        let script = version_script(builder.random);
        builder.link.add_file("versions", script);
        builder.link.add_argument("--version-script=versions --undefined-version");
    }
    builder.sometimes(5, "--export-dynamic");
    builder.sometimes(8, "--gc-sections");
    builder.sometimes(20, "--exclude-libs=ALL");
    builder.sometimes(20, "-Bsymbolic");
    builder.add_inputs(|builder| {
        let name = format!("versions{}", builder.link.libraries.len());
        let script = version_script(builder.random);
        builder.link.add_file(&name, script);
        format!("--version-script={name}")
    });
    builder.link
}

fn version_script(random: &mut Rng) -> String {
    // GNU ld refuses a pattern that stands twice.
    let mut patterns = vec!["name_a", "name_b", "name_*", "name_[ac]", "*"];
    random.shuffle(&mut patterns);
    let mut script = String::new();
    for (version, parent) in [("V1", ""), ("V2", "V1")] {
        script += &format!("{version} {{");
        for (scope, rarity) in [("global", 2), ("local", 5)] {
            if one_in(random, rarity) {
                script += &format!(" {scope}: {};", patterns.pop().unwrap());
            }
        }
        script += &format!(" }} {parent};\n");
    }
    script
}

fn choose_entries(builder: &mut Builder, is_library: bool) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, kind) in NAMES.into_iter().zip(builder.kinds).take(2) {
        let random = &mut *builder.random;
        if one_in(random, 3) {
            continue;
        }
        let role = if is_library {
            pick(random, &[Role::Defines, Role::Defines, Role::Uses])
        } else {
            pick(random, &[Role::Defines, Role::Uses])
        };
        let spellings: &[&[&str]] = match role {
            Role::Uses => &[&[""], &[""], &[""], &["@V1"], &["@V2"]],
            _ => &[
                &[""],
                &[""],
                &[""],
                &["@V1"],
                &["@@V1"],
                &["@@V2"],
                &["@V1", "@@V2"],
                &["", "@V1"],
                &["@V1", "@V2"],
            ],
        };
        for suffix in pick(random, spellings) {
            let binding = if one_in(random, 4) { STB_WEAK } else { STB_GLOBAL };
            let visibility = if one_in(random, 20) && !is_library { STV_HIDDEN } else { STV_DEFAULT };
            let attributes = Attributes { binding, kind, visibility };
            entries.push(Entry { name: format!("{name}{suffix}"), role, attributes });
        }
    }
    entries
}
