//! What each name stands for, worked out from the inputs.

use foldhash::{HashMap, HashSet};
use object::pe;

use super::arguments::Arguments;
use super::coff::{Object, Relocation};
use super::inputs::Inputs;
use super::library::Import;
use super::link::{Link, SectionId};
use super::map::Map;
use crate::arguments::is_among;
use crate::bytes::Name;

const LINKER_NAMES: &str = "__CTOR_LIST__ __DTOR_LIST__ ___CTOR_LIST__ ___DTOR_LIST__ __RUNTIME_PSEUDO_RELOC_LIST__ \
    __RUNTIME_PSEUDO_RELOC_LIST_END__ __data_start__ __data_end__ __bss_start__ __bss_end__ __end__ _end end etext \
    __enclave_config __volatile_metadata __buildid";
const LINKER_PREFIXES: [&str; 4] = ["__guard_", "__safe_se_handler_", "__start_", "__stop_"];

/// An object, and a symbol's index in it.
type SymbolId = (usize, usize);

#[derive(Clone, PartialEq, Debug)]
pub enum Target {
    Section(SectionId, u32),
    Absolute(u64),
    /// An RVA that only the map can tell, or that of `__ImageBase`.
    Address(u32),
    Common(Name),
    Slot(Import),
    Thunk(Import),
    /// A variable of a DLL that code uses as if it were the image's own. This has its slot.
    AutoImport(Box<Target>),
    /// What `__imp_NAME` is where the image itself defines `NAME`.
    PointerTo(Box<Target>),
    DefinedByLinker(Name),
    Discarded,
    Undefined,
}

#[derive(Default)]
pub struct Resolution {
    pub definitions: HashMap<Name, SymbolId>,
    /// With the largest size of each.
    pub commons: HashMap<Name, u32>,
    weak_externals: HashMap<Name, Vec<SymbolId>>,
    /// The names that some object or flag needs, and not weakly.
    needed: HashSet<Name>,
    alternates: HashMap<Name, Name>,
    assigned: HashMap<Name, Name>,
    wrapped: HashSet<Name>,
}

impl Resolution {
    pub fn new(arguments: &Arguments, inputs: &Inputs, map: &Map) -> Self {
        let mut resolution =
            Self { wrapped: arguments.values("wrap").into_iter().collect(), ..Self::default() };
        for flag in arguments.flags.iter().chain(&inputs.directives) {
            match (flag.name, flag.value.split_once('=')) {
                ("include" | "u" | "undefined", _) => _ = resolution.needed.insert(flag.value),
                ("alternatename", Some((name, other))) => _ = resolution.alternates.insert(name, other),
                ("defsym", Some((name, value))) => _ = resolution.assigned.insert(name.trim(), value.trim()),
                _ => {}
            }
        }
        // A COMDAT's other symbols come last, since they define nothing if it is discarded.
        for (index, object) in inputs.objects.iter().enumerate() {
            for (nth, symbol) in object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_external())
            {
                let is_certain = |section: usize| {
                    object.sections[section].selection == 0 || object.leader_of(section) == Some(nth)
                };
                if symbol.section().is_some_and(is_certain) {
                    resolution.define(&inputs.objects, map, (index, nth));
                }
            }
        }
        for (index, object) in inputs.objects.iter().enumerate() {
            for (nth, symbol) in object.symbols.iter().enumerate().filter(|(_, symbol)| symbol.is_external())
            {
                let is_discarded = |section| resolution.is_discarded(&inputs.objects, (index, section));
                if symbol.tag_index.is_some() {
                    resolution.weak_externals.entry(symbol.name).or_default().push((index, nth));
                } else if symbol.is_common() {
                    let size = resolution.commons.entry(symbol.name).or_default();
                    *size = symbol.value.max(*size);
                } else if symbol.section_number == 0 {
                    resolution.needed.insert(symbol.name);
                } else if !symbol.section().is_some_and(is_discarded) {
                    resolution.define(&inputs.objects, map, (index, nth));
                }
            }
        }
        resolution
    }

    /// The first definition wins, or the largest. Linkers differ on when a member comes, so there the map decides.
    fn define(&mut self, objects: &[Object], map: &Map, second: SymbolId) {
        let name = objects[second.0].symbols[second.1].name;
        let first = *self.definitions.entry(name).or_insert(second);
        let section = |id: SymbolId| Some(&objects[id.0].sections[objects[id.0].symbols[id.1].section()?]);
        let (Some(old), Some(new)) = (section(first), section(second)) else { return };
        let is_listed = |id: SymbolId| {
            map.listings(name).iter().any(|&(row, _)| map.rows[row].file == objects[id.0].label)
        };
        let are_comdats = old.selection != 0 && new.selection != 0;
        let wins = if are_comdats
            && [old.selection, new.selection].contains(&pe::IMAGE_COMDAT_SELECT_LARGEST)
            && old.size != new.size
        {
            new.size > old.size
        } else {
            (objects[first.0].is_member || objects[second.0].is_member)
                && is_listed(second)
                && !is_listed(first)
        };
        if wins {
            self.definitions.insert(name, second);
        }
    }

    /// Whether another copy of its COMDAT has won.
    pub fn is_discarded(&self, objects: &[Object], (index, section): SectionId) -> bool {
        let object = &objects[index];
        let Some(leader) = object.leader_of(object.root_of(section)) else { return false };
        let winner = self.definitions[object.symbols[leader].name];
        let its_section = objects[winner.0].symbols[winner.1].section();
        winner != (index, leader)
            && its_section.is_some_and(|section| objects[winner.0].sections[section].selection != 0)
    }
}

impl Link<'_> {
    pub fn is_discarded(&self, id: SectionId) -> bool {
        self.resolution.is_discarded(&self.inputs.objects, id)
    }

    /// As in lld, `--wrap` also turns the uses of a name in the object that defines it.
    pub fn target_of(&self, id: SectionId, relocation: &Relocation) -> Target {
        let symbol = &self.object(id).symbols[relocation.symbol];
        let is_wrapped = self.resolution.wrapped.contains(symbol.name.trim_start_matches("__imp_"));
        if is_wrapped && symbol.is_external() && !self.section(id).is_unwind_data() {
            return self.resolve(self.after_wrapping(symbol.name));
        }
        self.target(id.0, relocation.symbol)
    }

    /// What this symbol of this object stands for.
    pub fn target(&self, object: usize, index: usize) -> Target {
        self.target_through(object, index, &mut Vec::new())
    }

    pub fn resolve(&self, name: Name) -> Target {
        self.resolve_through(name, &mut Vec::new())
    }

    /// A flag may name a C++ function without its decoration.
    pub fn resolve_undecorated(&self, name: Name) -> Target {
        let target = self.resolve(name);
        if target != Target::Undefined {
            return target;
        }
        let prefix = format!("?{name}@@Y");
        let decorated = self.resolution.definitions.keys().find(|other| other.starts_with(&prefix));
        decorated.map_or(Target::Undefined, |other| self.resolve(other))
    }

    /// `aliases` are the names that have led here, by which a circle is known.
    fn target_through(&self, object: usize, index: usize, aliases: &mut Vec<Name>) -> Target {
        let symbol = &self.inputs.objects[object].symbols[index];
        if !symbol.is_external() {
            self.own_definition((object, index))
        } else if symbol.section_number == 0 && !symbol.is_common() && !self.resolution.wrapped.is_empty() {
            self.resolve_through(self.after_wrapping(symbol.name), aliases)
        } else {
            match self.resolve_through(symbol.name, aliases) {
                Target::Undefined if symbol.section().is_some() => Target::Discarded,
                target => target,
            }
        }
    }

    fn own_definition(&self, (object, index): SymbolId) -> Target {
        let symbol = &self.inputs.objects[object].symbols[index];
        match symbol.section() {
            Some(section) if self.is_discarded((object, section)) => Target::Discarded,
            Some(section) => Target::Section((object, section), symbol.value),
            None => Target::Absolute(symbol.value.into()),
        }
    }

    fn after_wrapping(&self, name: Name) -> Name {
        let plain = name.strip_prefix("__imp_").unwrap_or(name);
        let prefix = &name[..name.len() - plain.len()];
        match plain.strip_prefix("__real_") {
            Some(real) if self.resolution.wrapped.contains(real) => format!("{prefix}{real}").leak(),
            _ if self.resolution.wrapped.contains(plain) => format!("{prefix}__wrap_{plain}").leak(),
            _ => name,
        }
    }

    fn resolve_through(&self, name: Name, aliases: &mut Vec<Name>) -> Target {
        let resolution = &self.resolution;
        if let Some(value) = resolution.assigned.get(name) {
            return self.evaluate(value);
        }
        let listings = self.map.listings(name);
        let unread = listings.iter().find(|&&(row, _)| self.is_unread(&self.map.rows[row]));
        let is_listed_once = listings.len() == 1;
        match (resolution.definitions.get(name), unread) {
            (Some(&id), _) if unread.is_none() || !is_listed_once => return self.own_definition(id),
            (_, Some(&(_, address))) => return Target::Address(address),
            _ => {}
        }
        if let Some(stem) = name.strip_suffix("_size").filter(|stem| stem.starts_with("_binary_"))
            && let [(row, _)] = *self.map.listings(&format!("{stem}_start"))
        {
            return Target::Absolute(self.map.rows[row].size.into());
        }
        if resolution.commons.contains_key(name) {
            return Target::Common(name);
        }
        if name == "__ImageBase" || name == "__image_base__" {
            return Target::Address(0);
        }
        if aliases.contains(&name) {
            return Target::Undefined;
        }
        aliases.push(name);
        let target = self.resolve_undefined(name, aliases);
        aliases.pop();
        target
    }

    /// For a name that no object defines.
    fn resolve_undefined(&self, name: Name, aliases: &mut Vec<Name>) -> Target {
        let weak_externals = self.resolution.weak_externals.get(name).map_or(&[][..], Vec::as_slice);
        // A weak external takes an import only if something else has brought that in.
        let is_imported =
            self.map.listings(name).iter().any(|&(row, _)| self.is_made_by_linker(&self.map.rows[row]));
        if (weak_externals.is_empty() || is_imported)
            && let Some(target) = self.import_named(name)
        {
            return target;
        }
        let default = self.weak_default(name, weak_externals, aliases);
        if let Some(other) = self.resolution.alternates.get(name)
            && (default == Target::Undefined
                || (default == Target::Absolute(0) && self.resolution.needed.contains(name)))
        {
            let alternate = self.resolve_through(other, aliases);
            if alternate != Target::Undefined {
                return alternate;
            }
        }
        if default != Target::Undefined {
            return default;
        }
        if let Some(plain) = name.strip_prefix("__imp_") {
            return match self.resolve_through(plain, aliases) {
                Target::Undefined => Target::Undefined,
                target => Target::PointerTo(target.into()),
            };
        }
        if is_among(name, LINKER_NAMES) || LINKER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return Target::DefinedByLinker(name);
        }
        match self.resolve_through(format!("__imp_{name}").leak(), aliases) {
            slot @ (Target::Slot(_) | Target::Section(..)) if self.is_mingw => {
                Target::AutoImport(slot.into())
            }
            _ => Target::Undefined,
        }
    }

    fn import_named(&self, name: Name) -> Option<Target> {
        if name.starts_with("__imp_") {
            return Some(Target::Slot(self.inputs.import(name)?.1));
        }
        let (_, import) = self.inputs.import(&format!("__imp_{name}"))?;
        match import.kind {
            pe::IMPORT_OBJECT_CODE => Some(Target::Thunk(import)),
            pe::IMPORT_OBJECT_CONST => Some(Target::Slot(import)),
            _ => None,
        }
    }

    /// The first that is not null, unless the map has that of a member.
    fn weak_default(&self, name: Name, weak_externals: &[SymbolId], aliases: &mut Vec<Name>) -> Target {
        let mut best = Target::Undefined;
        let mut has_member = false;
        for &(index, symbol) in weak_externals {
            let object = &self.inputs.objects[index];
            has_member |= object.is_member;
            let is_listed =
                self.map.listings(name).iter().any(|&(row, _)| self.map.rows[row].file == object.label);
            let default =
                self.target_through(index, object.symbols[symbol].tag_index.unwrap_or(symbol), aliases);
            let is_open =
                matches!(best, Target::Undefined | Target::Absolute(0)) || (has_member && is_listed);
            if is_open && !matches!(default, Target::Undefined | Target::Discarded) {
                best = default;
            }
        }
        best
    }

    /// The value of a `--defsym`: a number, a symbol, or a symbol and a distance.
    fn evaluate(&self, expression: Name) -> Target {
        let (first, rest) = expression.split_at(expression.find(['+', '-']).unwrap_or(expression.len()));
        let distance = rest.get(1..).and_then(number).unwrap_or(0);
        let distance = if rest.starts_with('-') { distance.wrapping_neg() } else { distance };
        match number(first).map_or_else(|| self.resolve(first.trim()), Target::Absolute) {
            Target::Section(id, offset) => Target::Section(id, offset.wrapping_add(distance as u32)),
            Target::Address(address) => Target::Address(address.wrapping_add(distance as u32)),
            Target::Absolute(value) => Target::Absolute(value.wrapping_add(distance)),
            target => target,
        }
    }
}

/// A number, or a product of numbers.
fn number(text: &str) -> Option<u64> {
    let mut product: u64 = 1;
    for factor in text.split('*').map(str::trim) {
        let (digits, radix) = factor.strip_prefix("0x").map_or((factor, 10), |digits| (digits, 16));
        product = product.wrapping_mul(u64::from_str_radix(digits, radix).ok()?);
    }
    Some(product)
}
