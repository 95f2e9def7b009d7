//! The names that the link wants, whether or not an object refers to them.

use object::pe;

use super::loader::Loader;
use super::table::Table;
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::text::{ByteSlice, Text, join};
use crate::coff::options::{Config, Flavor};
use crate::coff::program::reserved::{DELAY_LOAD_HELPER, LOAD_CONFIG, PSEUDO_RELOCATOR};
use crate::coff::symbol::SymbolId;
use crate::passes::graph::FileId;

#[derive(Default)]
pub struct Roots {
    pub entry: Option<SymbolId>,
    pub subsystem: Option<u16>,
    /// The names of `/include` and `-u`, each with whether it must be defined.
    pub included: Vec<(SymbolId, bool)>,
    /// The symbol of each of the configuration's exports. A forwarder has none.
    pub exported: Vec<Option<SymbolId>>,
    /// What a name stands for if nothing defines it.
    pub alternates: Map<SymbolId, SymbolId>,
    /// The names that are wanted, and may still lack a definition.
    open: Vec<SymbolId>,
    /// How many of the alternate names, and of the imports, have been looked at.
    known_alternates: usize,
    known_imports: usize,
}

/// A function that a program may define as its start.
struct Main {
    name: &'static str,
    /// The runtime's function that calls it.
    entry: &'static str,
    subsystem: u16,
}

const CONSOLE: u16 = pe::IMAGE_SUBSYSTEM_WINDOWS_CUI;
const GUI: u16 = pe::IMAGE_SUBSYSTEM_WINDOWS_GUI;
const MAIN: Main = Main { name: "main", entry: "mainCRTStartup", subsystem: CONSOLE };
const WIN_MAIN: Main = Main { name: "WinMain", entry: "WinMainCRTStartup", subsystem: GUI };
const MAINS: [Main; 4] = [
    MAIN,
    Main { name: "wmain", entry: "wmainCRTStartup", subsystem: CONSOLE },
    WIN_MAIN,
    Main { name: "wWinMain", entry: "wWinMainCRTStartup", subsystem: GUI },
];

pub fn want<'a>(table: &mut Table<'a>, name: Text<'a>) -> SymbolId {
    let id = table.intern(name);
    table.want(id, FileId::INTERNAL);
    id
}

impl Roots {
    /// Takes up the includes and exports that flags and directives have added since the last call.
    pub fn want_named(&mut self, Loader { config, table, .. }: &mut Loader) {
        for include in &config.symbols.includes[self.included.len()..] {
            self.included.push((want(table, include.name), include.is_required));
        }
        for export in &config.exports.list[self.exported.len()..] {
            let symbol = if export.is_forwarder() { None } else { Some(want(table, export.target)) };
            self.exported.push(symbol);
        }
    }

    /// Once nothing is left to load, this wants what the loaded files imply, such as the entry point. Each step may
    /// load more, which the later steps must see. So it gives `true` if it has stopped early, and must be called again.
    pub fn want_implied(&mut self, loader: &mut Loader) -> Result<bool> {
        if self.subsystem.is_none() {
            self.choose_entry(loader.config, &mut loader.table)?;
            return Ok(true);
        }
        let Loader { config, table, imports, .. } = loader;
        if table.has_available(LOAD_CONFIG) {
            want(table, LOAD_CONFIG.into());
        }
        if imports.raw[self.known_imports..].iter().any(|import| config.image.delays(import.dll)) {
            want(table, DELAY_LOAD_HELPER.into());
        }
        self.known_imports = imports.len();
        if !table.due.is_empty() || self.want_alternates(config, table) || self.match_decorated_names(table) {
            return Ok(true);
        }
        self.open.retain(|id| table.entries[*id].is_missing() && !self.alternates.contains_key(id));
        for &id in &self.open {
            want_through_import(config, table, id);
        }
        Ok(false)
    }

    /// Wants the alternate of each missing name, and tells whether it found one. It looks only at what is new since the
    /// last call, so that a long chain takes linear time.
    fn want_alternates<'a>(&mut self, config: &Config<'a>, table: &mut Table<'a>) -> bool {
        let names = &config.symbols.alternate_names;
        let mut candidates = std::mem::take(&mut table.newly_missing);
        candidates.retain(|&id| table.entries[id].is_missing());
        self.open.extend(&candidates);
        candidates.extend(names[self.known_alternates..].keys().filter_map(|name| table.names.find(name)));
        self.known_alternates = names.len();
        let count = self.alternates.len();
        for id in candidates {
            if table.wanted_by(id).is_some()
                && table.entries[id].is_missing()
                && let Some(&other) = names.get(table.names.texts[id])
            {
                self.alternates.insert(id, want(table, other));
            }
        }
        self.alternates.len() > count
    }

    /// All that the linker itself needs.
    pub fn symbols(&self) -> impl Iterator<Item = SymbolId> {
        let included = self.included.iter().map(|&(id, _)| id);
        let exported = self.exported.iter().flatten().copied();
        self.entry.into_iter().chain(included).chain(exported).chain(self.alternates.values().copied())
    }

    fn choose_entry<'a>(&mut self, config: &Config<'a>, table: &mut Table<'a>) -> Result<()> {
        let (entry, subsystem) = match (config.image.is_dll, config.flavor) {
            (true, Flavor::MinGw) => ("DllMainCRTStartup", GUI),
            (true, Flavor::Msvc) => ("_DllMainCRTStartup", GUI),
            (false, _) => {
                let main = choose_main(config, table)?;
                (main.entry, main.subsystem)
            }
        };
        self.subsystem = Some(config.image.subsystem.unwrap_or(subsystem));
        if !config.symbols.no_entry {
            let named = config.symbols.entry.or(config.symbols.entry_in_directive);
            self.entry = Some(want(table, named.unwrap_or(entry.into())));
        }
        Ok(())
    }

    /// A flag or a `.def` file may name a C++ function without its decoration. This wants each such function, and tells
    /// whether it found one.
    fn match_decorated_names(&mut self, table: &mut Table) -> bool {
        let count = self.alternates.len();
        let named = self.entry.iter().chain(self.exported.iter().flatten());
        let missing = Vec::from_iter(
            named.filter(|&id| table.entries[*id].is_missing() && !self.alternates.contains_key(id)),
        );
        if missing.is_empty() {
            return false;
        }
        let decorated = decorated_names(table);
        for &id in missing {
            if let Some(&function) = decorated.get(&**table.names.texts[id]) {
                table.want(function, FileId::INTERNAL);
                self.alternates.insert(id, function);
            }
        }
        self.alternates.len() > count
    }
}

/// link.exe infers the kind of program from the function that it defines. GNU ld goes by the subsystem alone.
fn choose_main(config: &Config, table: &Table) -> Result<Main> {
    let subsystem = config.image.subsystem;
    if !config.is_mingw() {
        let is_available =
            |name: &str| table.has_available(name) || decorated_names(table).contains_key(name.as_bytes());
        for main in MAINS {
            if subsystem.is_none_or(|chosen| chosen == main.subsystem) && is_available(main.name) {
                return Ok(main);
            }
        }
        if subsystem.is_none() {
            let cause =
                "no input defines main, wmain, WinMain or wWinMain; give /subsystem and /entry, or /dll";
            return Err(Error::Unlinkable(cause.into()));
        }
    }
    Ok(if subsystem == Some(GUI) { WIN_MAIN } else { MAIN })
}

/// The functions of the global namespace, such as `?f@@YAXXZ`, by their plain names.
fn decorated_names<'a>(table: &Table<'a>) -> Map<&'a [u8], SymbolId> {
    let mut functions = Map::default();
    for (id, &name) in table.names.texts.iter_enumerated() {
        if let Some((plain, _)) = name.strip_prefix(b"?").and_then(|rest| rest.split_once_str("@@Y"))
            && table.is_available(id)
        {
            functions.entry(plain).or_insert(id);
        }
    }
    functions
}

/// `__imp_NAME` can be made from `NAME`, and under MinGW `NAME` from `__imp_NAME`.
fn want_through_import(config: &Config, table: &mut Table, id: SymbolId) {
    let Some(by) = table.wanted_by(id) else { return };
    let name = table.names.texts[id];
    let counterpart = match name.strip_prefix(b"__imp_") {
        Some(plain) => table.names.find(plain),
        None if config.symbols.auto_import => table.names.find(&join!("__imp_", name)),
        None => None,
    };
    let Some(counterpart) = counterpart.filter(|&id| table.is_available(id)) else {
        return;
    };
    table.want(counterpart, by);
    if !name.starts_with(b"__imp_") && table.has_available(PSEUDO_RELOCATOR) {
        want(table, PSEUDO_RELOCATOR.into());
    }
}
