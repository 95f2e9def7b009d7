//! Text-based stubs. An SDK has no dylibs, only a `.tbd` file for each that lists what it exports.
//!
//! Versions 1 to 4 are YAML, and version 5 is JSON. One file may also describe the dylibs that its first re-exports.
//! Each list in it is for some *targets*, such as `arm64-macos`. Before version 4 those were only processors.

use serde_json::Value;

use super::dylib::{Export, Interface};
use super::header::Platform;
use super::yaml;
use crate::base::arena::Arena;
use crate::base::text::{BString, ByteSlice, Text, join};
use crate::macho::arch::Cpu;
use crate::macho::model::names::CLASS_PREFIXES;
use crate::macho::model::symbol::SymbolFlags;
use crate::macho::model::version::Version;

type Outcome<T> = Result<T, String>;

const FLAT: &str = "flat_namespace";

/// The lists of exports: their keys in YAML and in JSON, what goes before each name, and the names' flags.
const LISTS: [(&str, &str, &[&str], SymbolFlags); 7] = [
    ("symbols", "global", &[""], SymbolFlags::empty()),
    ("weak-symbols", "weak", &[""], SymbolFlags::WEAK),
    ("weak-def-symbols", "", &[""], SymbolFlags::WEAK),
    ("thread-local-symbols", "thread_local", &[""], SymbolFlags::THREAD_LOCAL),
    ("objc-classes", "objc_class", CLASS_PREFIXES, SymbolFlags::empty()),
    ("objc-eh-types", "objc_eh_type", &["_OBJC_EHTYPE_$_"], SymbolFlags::empty()),
    ("objc-ivars", "objc_ivar", &["_OBJC_IVAR_$_"], SymbolFlags::empty()),
];

pub fn is_stub(bytes: &[u8]) -> bool {
    const LONGEST_PREAMBLE: usize = 4096;
    // Without its zeros, UTF-16 shows enough of itself.
    let start =
        Vec::from_iter(bytes.iter().take(LONGEST_PREAMBLE).copied().filter(|byte| (1..0x80).contains(byte)));
    let mut lines = start.lines().map(<[u8]>::trim_ascii);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with(b"#")).unwrap_or_default();
    first.starts_with(b"---") || first.starts_with(b"{")
}

/// Gives at least one dylib. The first is the file's own.
pub fn read_stub<'a>(arena: &'a Arena, text: &str, cpu: Cpu) -> Outcome<Vec<Interface<'a>>> {
    let mut interfaces = Vec::new();
    if text.trim_start().starts_with('{') {
        let file: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if file["tapi_tbd_version"] != 5 {
            return Err("its tapi_tbd_version is not 5".into());
        }
        for library in [&file["main_library"]].into_iter().chain(items(&file["libraries"])) {
            interfaces.push(read_json(arena, library, cpu)?);
        }
    } else {
        let has_underscores = !text.contains("!tapi-tbd-v3") && !text.contains("tbd-version");
        for document in yaml::documents(text)?.iter().filter(|document| document.is_object()) {
            interfaces.push(read_yaml(arena, document, cpu, has_underscores)?);
        }
    }
    if interfaces.is_empty() { Err("it describes no dylib".into()) } else { Ok(interfaces) }
}

/// `has_underscores` is for versions 1 and 2, which put one before the name of a class.
fn read_yaml<'a>(
    arena: &'a Arena,
    document: &Value,
    cpu: Cpu,
    has_underscores: bool,
) -> Outcome<Interface<'a>> {
    if document["tbd-version"].as_str().is_some_and(|version| version != "4") {
        return Err("its tbd-version is not 4".into());
    }
    let mut targets = Vec::from_iter(strings(&document["targets"]).chain(strings(&document["archs"])));
    let has_macos =
        document["platform"].as_str().is_none_or(|platform| matches!(platform, "macosx" | "zippered"));
    if !has_macos {
        targets.clear();
    }
    let mut reader = Reader::new(arena, cpu, &targets);
    reader.describe(
        &document["install-name"],
        &document["current-version"],
        &document["compatibility-version"],
    )?;
    for group in reader.groups(&document["exports"]).chain(reader.groups(&document["reexports"])) {
        for (key, _, prefixes, flags) in LISTS {
            let skipped = usize::from(has_underscores && key.starts_with("objc-"));
            reader.add_exports(strings(&group[key]).filter_map(|name| name.get(skipped..)), prefixes, flags);
        }
    }
    let mut interface = reader.finish();
    for key in ["symbols", "weak-symbols", "weak-ref-symbols"] {
        interface.lookups.extend(reader.names(&document["undefineds"], key));
    }
    if strings(&document["flags"]).any(|flag| flag == FLAT) {
        interface.make_flat();
    }
    interface.reexports = reader.names(&document["reexported-libraries"], "libraries");
    interface.reexports.extend(reader.names(&document["exports"], "re-exports"));
    interface.umbrella = reader.umbrella(&document["parent-umbrella"]);
    interface.clients = reader.names(&document["allowable-clients"], "clients");
    interface.clients.extend(reader.names(&document["exports"], "allowable-clients"));
    Ok(interface)
}

fn read_json<'a>(arena: &'a Arena, library: &Value, cpu: Cpu) -> Outcome<Interface<'a>> {
    let targets = Vec::from_iter(items(&library["target_info"]).filter_map(|info| info["target"].as_str()));
    let mut reader = Reader::new(arena, cpu, &targets);
    let version = |key: &str| &library[key][0]["version"];
    reader.describe(
        &library["install_names"][0]["name"],
        version("current_versions"),
        version("compatibility_versions"),
    )?;
    for group in
        reader.groups(&library["exported_symbols"]).chain(reader.groups(&library["reexported_symbols"]))
    {
        for (_, key, prefixes, flags) in LISTS {
            reader.add_exports(
                strings(&group["data"][key]).chain(strings(&group["text"][key])),
                prefixes,
                flags,
            );
        }
    }
    let mut interface = reader.finish();
    for group in reader.groups(&library["undefined_symbols"]) {
        for lists in [&group["data"], &group["text"]] {
            let names = strings(&lists["global"]).chain(strings(&lists["weak"]));
            interface.lookups.extend(names.map(|name| arena.text(name)));
        }
    }
    if reader.names(&library["flags"], "attributes").contains(&FLAT.into()) {
        interface.make_flat();
    }
    interface.reexports = reader.names(&library["reexported_libraries"], "names");
    interface.umbrella = reader.umbrella(&library["parent_umbrellas"]);
    interface.clients = reader.names(&library["allowable_clients"], "clients");
    interface.run_paths = reader.names(&library["rpaths"], "paths");
    Ok(interface)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

/// Gathers one dylib's lists for one target.
struct Reader<'v, 'a> {
    arena: &'a Arena,
    target: Option<&'v str>,
    interface: Interface<'a>,
    names: Vec<BString>,
    flags: Vec<SymbolFlags>,
}

impl<'v, 'a> Reader<'v, 'a> {
    /// The system's own dylibs are built for `arm64e` alone, which serves `arm64` too.
    fn new(arena: &'a Arena, cpu: Cpu, targets: &[&'v str]) -> Self {
        let for_macos = targets.iter().filter_map(|&target| match target.split_once('-') {
            Some((processor, "macos" | "macosx")) => Some((processor, target)),
            Some(_) => None,
            None => Some((target, target)),
        });
        let platform = if for_macos.clone().next().is_some() { Platform::Any } else { Platform::Other };
        let name = cpu.info().name;
        let fitting =
            for_macos.filter(|(processor, _)| matches!(processor.strip_prefix(name), Some("" | "e" | "h")));
        let target = fitting.min().map(|(_, target)| target);
        let interface = Interface { platform, lacks_cpu: target.is_none(), ..Interface::default() };
        Self { arena, target, interface, names: Vec::new(), flags: Vec::new() }
    }

    fn describe(&mut self, install_name: &Value, current: &Value, compatible: &Value) -> Outcome<()> {
        let version = |value: &Value| Version::parse_loosely(value.as_str().unwrap_or("1").as_bytes());
        let Some(install_name) = install_name.as_str().filter(|name| !name.is_empty()) else {
            return Err("it has no install name".into());
        };
        self.interface.install_name = self.arena.text(install_name);
        self.interface.current_version = version(current)?;
        self.interface.compatibility_version = version(compatible)?;
        Ok(())
    }

    /// The entries of `list` that are for the target. One that names none is for all.
    fn groups<'l>(&self, list: &'l Value) -> impl Iterator<Item = &'l Value> + use<'l, 'v> {
        let target = self.target;
        items(list).filter(move |group| {
            let mut listed = strings(&group["targets"]).chain(strings(&group["archs"])).peekable();
            target.is_some() && (listed.peek().is_none() || listed.any(|other| Some(other) == target))
        })
    }

    fn names(&self, list: &Value, key: &str) -> Vec<Text<'a>> {
        self.groups(list).flat_map(|group| strings(&group[key])).map(|name| self.arena.text(name)).collect()
    }

    /// Before version 4, one name serves all targets.
    fn umbrella(&self, value: &Value) -> Option<Text<'a>> {
        let name = value.as_str().or_else(|| self.groups(value).next()?["umbrella"].as_str())?;
        Some(self.arena.text(name))
    }

    fn add_exports<'n>(
        &mut self,
        names: impl Iterator<Item = &'n str>,
        prefixes: &[&str],
        flags: SymbolFlags,
    ) {
        for name in names {
            self.names.extend(prefixes.iter().map(|prefix| join!(prefix, name)));
        }
        self.flags.resize(self.names.len(), flags);
    }

    fn finish(&mut self) -> Interface<'a> {
        let names = self.arena.texts(&self.names);
        let exports = names.into_iter().zip(&self.flags).map(|(name, &flags)| Export { name, flags });
        Interface { exports: exports.collect(), ..std::mem::take(&mut self.interface) }
    }
}
