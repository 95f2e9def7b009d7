//! What a dylib or its stub exports.

use object::macho::*;
use serde_json::Value;

use super::exports;
use super::file::{File, Symbol};
use crate::bytes::Name;

#[derive(Clone, Default)]
pub struct Description {
    pub install_name: Name,
    pub exports: Vec<(Name, Nature)>,
    /// What it imports from no dylib in particular. The checker reads these from real dylibs alone.
    pub lookups: Vec<Name>,
    pub is_flat: bool,
    pub umbrella: Option<Name>,
    pub reexports: Vec<Name>,
    pub has_clients: bool,
    pub is_dead_strippable: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Nature {
    #[default]
    Plain,
    Weak,
    ThreadLocal,
}

pub fn of_file(file: &File) -> Description {
    let nature = |export: exports::Export| match export.kind() {
        _ if export.is_weak() => Nature::Weak,
        EXPORT_SYMBOL_FLAGS_KIND_THREAD_LOCAL => Nature::ThreadLocal,
        _ => Nature::Plain,
    };
    let is_flat = file.flags & MH_TWOLEVEL == 0;
    let is_looked_up = |symbol: &&Symbol| {
        symbol.is(N_UNDF) && (is_flat || (symbol.description >> 8) as u8 >= DYNAMIC_LOOKUP_ORDINAL)
    };
    Description {
        lookups: file.symbols.iter().filter(is_looked_up).map(|symbol| symbol.name).collect(),
        is_flat,
        umbrella: file.texts(LC_SUB_FRAMEWORK).first().copied(),
        install_name: file.texts(LC_ID_DYLIB).first().copied().unwrap_or(super::image::PROGRAM),
        exports: exports::read(file).into_iter().map(|(name, export)| (name, nature(export))).collect(),
        reexports: file.texts(LC_REEXPORT_DYLIB),
        has_clients: file.command(LC_SUB_CLIENT).is_some(),
        is_dead_strippable: file.flags & MH_DEAD_STRIPPABLE_DYLIB != 0,
    }
}

impl Description {
    /// `key` is as in version 4 or 5.
    fn add(&mut self, key: &str, name: Name) {
        let mut add = |prefix: &str, nature| {
            self.exports
                .push((if prefix.is_empty() { name } else { format!("{prefix}{name}").leak() }, nature))
        };
        match key {
            "symbols" | "global" => add("", Nature::Plain),
            "weak-symbols" | "weak-def-symbols" | "weak" => add("", Nature::Weak),
            "thread-local-symbols" | "thread_local" => add("", Nature::ThreadLocal),
            "objc-eh-types" | "objc_eh_type" => add("_OBJC_EHTYPE_$_", Nature::Plain),
            "objc-ivars" | "objc_ivar" => add("_OBJC_IVAR_$_", Nature::Plain),
            "objc-classes" | "objc_class" => {
                add("_OBJC_CLASS_$_", Nature::Plain);
                add("_OBJC_METACLASS_$_", Nature::Plain);
            }
            "libraries" | "names" | "re-exports" => self.reexports.push(name),
            "clients" => self.has_clients = true,
            _ => {}
        }
    }
}

/// It reads stubs only as Apple's tools lay them out.
pub fn of_stub(text: Name, target: &str) -> Vec<Description> {
    if text.trim_start().starts_with('{') {
        let file: &Value = Box::leak(Box::new(serde_json::from_str(text).unwrap()));
        let libraries =
            [&file["main_library"]].into_iter().chain(file["libraries"].as_array().into_iter().flatten());
        return libraries.map(|library| of_json(library, target)).collect();
    }
    text.split("--- !tapi-tbd").skip(1).map(|document| of_yaml(document, target)).collect()
}

fn of_yaml(document: Name, target: &str) -> Description {
    let unquoted = |word: Name| word.trim().trim_matches(['\'', '"']);
    let mut description = Description::default();
    let mut is_for_target = false;
    let mut rest = document;
    while let Some((before, after)) = rest.split_once(':') {
        let key = before.rsplit([' ', '\n']).next().unwrap();
        rest = after;
        if key == "install-name" {
            description.install_name = unquoted(after.lines().next().unwrap());
        } else if let Some(list) = after.trim_start().strip_prefix('[') {
            let (items, after) = list.split_once(']').unwrap();
            rest = after;
            if key == "targets" || key == "archs" {
                is_for_target = items
                    .split(',')
                    .any(|item| item.trim() == target || Some(item.trim()) == target.strip_suffix("-macos"));
            } else if is_for_target {
                for item in items.split(',').map(unquoted).filter(|item| !item.is_empty()) {
                    description.add(key, item);
                }
            }
        }
    }
    description
}

fn of_json(library: &'static Value, target: &str) -> Description {
    let mut description = Description {
        install_name: library["install_names"][0]["name"].as_str().unwrap(),
        ..Description::default()
    };
    for key in ["exported_symbols", "reexported_symbols", "reexported_libraries", "allowable_clients"] {
        for group in library[key].as_array().into_iter().flatten() {
            if group["targets"].as_array().is_some_and(|targets| !targets.contains(&target.into())) {
                continue;
            }
            for (key, names) in
                [group, &group["data"], &group["text"]].into_iter().filter_map(Value::as_object).flatten()
            {
                for name in names.as_array().into_iter().flatten() {
                    description.add(key, name.as_str().unwrap());
                }
            }
        }
    }
    description
}
