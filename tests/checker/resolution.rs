//! Which definition each symbol of each object stands for, by the gABI's rules.

use foldhash::{HashMap, HashSet};
use object::elf::*;

use crate::bytes::Name;
use crate::elf::Symbol;
use crate::link::Link;
use crate::placement::{Fate, SectionId};
use crate::versions;

#[derive(Clone, Copy, PartialEq)]
pub enum Definition {
    /// At an offset in an input section.
    Section(SectionId, u64),
    Absolute(u64),
    /// By the linker, a script or LTO, or as a common symbol: only the output has its address.
    Output(u64),
    /// By a shared library, as one of its dynamic symbols.
    Library(usize, usize),
    Undefined,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub definition: Definition,
    /// The definition's entry, or else the reference's.
    pub symbol: Symbol,
    /// Its index in the output's `.dynsym`.
    pub dynamic: Option<usize>,
    /// Every reference has to go through the loader.
    pub is_preemptible: bool,
}

#[derive(Default)]
pub struct Resolution {
    /// The object and the symbol that prevail for each name.
    pub definitions: HashMap<Name, (usize, usize)>,
    /// By name without a version, in the order of the command line.
    pub shared: HashMap<Name, Vec<(usize, usize)>>,
    /// The output's `.symtab` and `.dynsym`, by name without a version.
    pub symbols: HashMap<Name, Vec<usize>>,
    pub dynamic_symbols: HashMap<Name, Vec<usize>>,
    /// For each library, whether `DT_NEEDED` names it.
    pub is_needed: Vec<bool>,
    wrapped: HashSet<String>,
    from_lto: HashSet<Name>,
    binds_locally: Symbolic,
}

/// Which definitions the flags let a shared library bind for itself.
#[derive(Default)]
struct Symbolic {
    functions: bool,
    data: bool,
    weak: bool,
}

impl Resolution {
    pub fn new(link: &Link) -> Self {
        let needed = link.output.tag_strings(DT_NEEDED);
        let libraries = &link.inputs.libraries;
        let lto_rows = link.map.inputs.iter().filter(|row| row.label.starts_with("<lto"));
        let mut resolution = Self {
            definitions: definitions(link),
            shared: HashMap::default(),
            symbols: by_name(&link.output.symbols),
            dynamic_symbols: by_name(&link.output.dynamic_symbols),
            is_needed: libraries
                .iter()
                .map(|library| needed.iter().any(|name| library.is_called(name)))
                .collect(),
            wrapped: link.arguments.values("wrap").into_iter().map(String::from).collect(),
            from_lto: lto_rows.flat_map(|row| &row.symbols).map(|symbol| symbol.0).collect(),
            binds_locally: symbolic(link),
        };
        for (number, library) in libraries.iter().enumerate() {
            for (index, symbol) in library.elf.dynamic_symbols.iter().enumerate() {
                if symbol.is_defined() && symbol.binding != STB_LOCAL {
                    resolution.shared.entry(symbol.name).or_default().push((number, index));
                }
            }
        }
        resolution
    }
}

fn symbolic(link: &Link) -> Symbolic {
    const FLAGS: &str =
        "Bsymbolic Bsymbolic-functions Bsymbolic-non-weak Bsymbolic-non-weak-functions Bno-symbolic";
    // What a list leaves preemptible is compared with the peers.
    if link.arguments.has("dynamic-list dynamic-list-data dynamic-list-cpp-new dynamic-list-cpp-typeinfo") {
        return Symbolic { functions: true, data: true, weak: true };
    }
    match link.arguments.last(FLAGS).filter(|flag| !flag.is("Bno-symbolic")) {
        Some(flag) => Symbolic {
            functions: true,
            data: !flag.name.ends_with("functions"),
            weak: !flag.name.contains("non-weak"),
        },
        None => Symbolic::default(),
    }
}

fn by_name(symbols: &[Symbol]) -> HashMap<Name, Vec<usize>> {
    let mut indices: HashMap<Name, Vec<usize>> = HashMap::default();
    for (index, symbol) in symbols.iter().enumerate().skip(1) {
        indices.entry(versions::split(symbol.name).0).or_default().push(index);
    }
    indices
}

fn definitions(link: &Link) -> HashMap<Name, (usize, usize)> {
    let mut best: HashMap<Name, (usize, usize)> = HashMap::default();
    for (number, object) in link.inputs.objects.iter().enumerate() {
        for (index, symbol) in object.symbols.iter().enumerate() {
            if symbol.binding == STB_LOCAL || !symbol.is_defined() {
                continue;
            }
            let mut names = vec![symbol.name];
            if let Some((base, version)) = symbol.name.split_once("@@") {
                names = vec![base, format!("{base}@{version}").leak()];
            }
            for name in names {
                let held = best.entry(name).or_insert((number, index));
                if *held != (number, index) && prevails(link, (number, index), *held) {
                    *held = (number, index);
                }
            }
        }
    }
    // `f@V` and `f@@V` are one symbol, so what prevails for one does for the plain name.
    for (name, id) in best.clone() {
        let spelled = link.inputs.objects[id.0].symbols[id.1].name;
        if spelled.contains("@@") && !name.contains('@') {
            best.insert(name, best[spelled.replace("@@", "@").as_str()]);
        }
    }
    best
}

/// Whether a later definition takes the place of an earlier one.
fn prevails(link: &Link, later: (usize, usize), earlier: (usize, usize)) -> bool {
    let objects = &link.inputs.objects;
    let symbol_of = |(object, index): (usize, usize)| &objects[object].symbols[index];
    let fate_of =
        |id: (usize, usize)| symbol_of(id).section.map(|section| link.placement.fates[id.0][section]);
    let rank = |id: (usize, usize)| {
        let symbol = symbol_of(id);
        let is_in_group = symbol.section.is_some_and(|section| {
            let section = &objects[id.0].sections[section];
            section.has(SHF_GROUP) || section.name.starts_with(".gnu.linkonce.")
        });
        if is_in_group && fate_of(id) == Some(Fate::Absent) {
            0
        } else if symbol.is_common() {
            2
        } else if symbol.binding == STB_WEAK {
            1
        } else {
            3
        }
    };
    if rank(later) != rank(earlier) {
        return rank(later) > rank(earlier);
    }
    let is_default = |id| symbol_of(id).name.contains("@@");
    if is_default(later) != is_default(earlier) {
        return is_default(later);
    }
    // No ABI says when a member counts as read, so among equals the map decides.
    let is_listed = |id| {
        let row = fate_of(id).and_then(Fate::row);
        row.is_some_and(|row| link.map.inputs[row].lists(symbol_of(id).name))
    };
    (objects[later.0].is_member() || objects[earlier.0].is_member())
        && is_listed(later)
        && !is_listed(earlier)
}

impl Link {
    /// What a relocation against this symbol of an object refers to.
    pub fn target(&self, object: usize, index: usize) -> Target {
        let symbol = self.inputs.objects[object].symbols.get(index).copied().unwrap_or_default();
        if symbol.binding == STB_LOCAL {
            let definition = match symbol.section {
                Some(section) => Definition::Section((object, section), symbol.value),
                None => Definition::Absolute(symbol.value),
            };
            return Target { definition, symbol, dynamic: None, is_preemptible: false };
        }
        let wrapped = &self.resolution.wrapped;
        let name = match symbol.name.strip_prefix("__real_") {
            Some(real) if wrapped.contains(real) => real,
            _ if wrapped.contains(symbol.name) => format!("__wrap_{}", symbol.name).leak(),
            _ => self.old_version_of(object, symbol).unwrap_or(symbol.name),
        };
        self.global(Symbol { name, ..symbol })
    }

    /// Where `f@@NEW` has taken the name, an object that says `.symver f, f@OLD` goes on meaning its own `f`.
    fn old_version_of(&self, object: usize, plain: Symbol) -> Option<Name> {
        let &(winner, index) = self.resolution.definitions.get(plain.name)?;
        if plain.binding == STB_WEAK || !self.inputs.objects[winner].symbols[index].name.contains("@@") {
            return None;
        }
        let old = self.inputs.objects[object].symbols.iter().find(|other| {
            let is_old = other
                .name
                .split_once('@')
                .is_some_and(|(base, rest)| base == plain.name && !rest.starts_with('@'));
            is_old && other.is_defined() && (other.section, other.value) == (plain.section, plain.value)
        })?;
        Some(old.name)
    }

    pub fn global(&self, reference: Symbol) -> Target {
        let (base, version) = versions::split(reference.name);
        let key = if reference.name.contains("@@") { base } else { reference.name };
        let is_overridden = self.scripts.assigned.contains(key) || self.resolution.from_lto.contains(key);
        let own = self.resolution.definitions.get(key).filter(|_| !is_overridden);
        let found = match own {
            Some(&(object, index)) => Some(self.in_object(object, index)),
            None => self.in_output(reference.name).or_else(|| self.in_library(base, version)),
        };
        // A version script may give a plain definition the version that is asked for.
        let plain =
            || self.resolution.definitions.get(base).map(|&(object, index)| self.in_object(object, index));
        let (definition, symbol) = found.or_else(plain).unwrap_or((Definition::Undefined, reference));
        let version = version.or(versions::split(symbol.name).1);
        let dynamic = self.dynamic_index(base, version, definition);
        let is_preemptible = self.is_shared && dynamic.is_some_and(|index| self.can_be_preempted(index));
        Target { definition, symbol, dynamic, is_preemptible }
    }

    fn in_object(&self, object: usize, index: usize) -> (Definition, Symbol) {
        let symbol = self.inputs.objects[object].symbols[index];
        match symbol.section {
            Some(section) => (Definition::Section((object, section), symbol.value), symbol),
            None if symbol.is_common() => {
                self.in_output(symbol.name).unwrap_or((Definition::Undefined, symbol))
            }
            None => (Definition::Absolute(symbol.value), symbol),
        }
    }

    fn in_output(&self, name: Name) -> Option<(Definition, Symbol)> {
        let indices = self.resolution.symbols.get(versions::split(name).0)?;
        // Globals come last, and hidden symbols after the locals of the same name.
        let mut symbols = indices.iter().rev().map(|&index| self.output.symbols[index]);
        let symbol = symbols
            .find(|symbol| symbol.kind != STT_FILE && (symbol.name == name || symbol.name.contains("@@")))?;
        let is_own = self.resolution.definitions.contains_key(name) || self.scripts.assigned.contains(name);
        let is_foreign = self.image.copies.contains_key(&symbol.value) || self.is_local_of_an_object(&symbol);
        if !symbol.is_defined() || symbol.is_common() || (is_foreign && !is_own) {
            return None;
        }
        let definition = match symbol.section {
            None => Definition::Absolute(symbol.value),
            Some(_) if symbol.kind == STT_TLS => {
                Definition::Output(symbol.value.wrapping_add(self.image.tls_start))
            }
            Some(_) => Definition::Output(symbol.value),
        };
        Some((definition, symbol))
    }

    fn is_local_of_an_object(&self, symbol: &Symbol) -> bool {
        let is_namesake = |other: &Symbol| other.binding == STB_LOCAL && other.name == symbol.name;
        let is_plain_local = symbol.binding == STB_LOCAL && symbol.visibility() == STV_DEFAULT;
        is_plain_local && self.inputs.objects.iter().any(|object| object.symbols.iter().any(is_namesake))
    }

    fn in_library(&self, name: Name, version: Option<Name>) -> Option<(Definition, Symbol)> {
        let &(library, index) = self.resolution.shared.get(name)?.iter().find(|&&(library, index)| {
            let versions = &self.inputs.libraries[library].elf.versions;
            if version.is_some() { versions.name_of(index) == version } else { !versions.is_hidden(index) }
        })?;
        Some((Definition::Library(library, index), self.inputs.libraries[library].elf.dynamic_symbols[index]))
    }

    fn dynamic_index(&self, name: Name, version: Option<Name>, definition: Definition) -> Option<usize> {
        let versions = &self.output.versions;
        self.resolution.dynamic_symbols.get(name)?.iter().copied().find(|&index| match definition {
            Definition::Library(library, _) if !self.resolution.is_needed[library] => true,
            Definition::Library(library, own) => {
                versions.name_of(index) == self.inputs.libraries[library].elf.versions.name_of(own)
            }
            _ if version.is_some() => versions.name_of(index) == version,
            Definition::Undefined => versions.of(index).is_none(),
            _ => self.output.dynamic_symbols[index].is_defined() && !versions.is_hidden(index),
        })
    }

    fn can_be_preempted(&self, index: usize) -> bool {
        let symbol = &self.output.dynamic_symbols[index];
        let local = &self.resolution.binds_locally;
        let is_function = symbol.kind == STT_FUNC || symbol.kind == STT_GNU_IFUNC;
        let is_symbolic = if is_function { local.functions } else { local.data };
        let is_symbolic = is_symbolic && (local.weak || symbol.binding != STB_WEAK);
        // A process has one copy of a unique symbol, whatever the flags.
        let is_bound = symbol.is_defined() && is_symbolic && symbol.binding != STB_GNU_UNIQUE;
        symbol.visibility() == STV_DEFAULT && !is_bound
    }
}
