//! A link as the checker expects it: what each name means, and which atoms are needed.

use foldhash::HashMap;
use object::macho::*;

use super::arguments::{Arguments, Linker};
use super::atoms::{self, Atom, Field, Referent};
use super::dylibs::Nature;
use super::file::{Section, Symbol};
use super::image::{ANY_IMAGE, Image};
use super::inputs::Inputs;
use super::resolution::{self, Resolution, State, patterns};
use crate::bytes::{Bytes, Name};
use crate::report::Limit;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Meaning {
    /// An atom and an offset. With a name, dyld decides, and that is the export.
    At(usize, u64, Option<Name>),
    Number(u64),
    /// A name, and the install name of its dylib.
    Import(Name, Name),
    /// An address that the layout gives, such as that of `section$start$__DATA$__list`.
    Marker(Name),
    /// With its selector.
    SelectorStub(Name),
}

pub struct Link<'a> {
    pub arguments: &'a Arguments,
    pub image: Image,
    pub inputs: Inputs<'a>,
    pub resolution: Resolution,
    pub atoms: Vec<Atom>,
    /// Where each external name is defined.
    pub definitions: HashMap<Name, (usize, u64)>,
    /// The atoms whose weak names have gone to others, each with one of those names.
    pub losers: HashMap<usize, Name>,
    pub is_live: Vec<bool>,
    exported: Option<Vec<Name>>,
    unexported: Vec<Name>,
}

impl<'a> Link<'a> {
    pub fn new(arguments: &'a Arguments, image: Image) -> Result<Self, Limit> {
        if arguments.has("alias_list sub_library sub_umbrella force_load_swift_libs -ignore-auto-link-option")
        {
            return Err(Limit::Unmodelled);
        }
        let mut inputs = Inputs::read(arguments)?;
        let resolution = Resolution::new(arguments, &mut inputs)?;
        let mut atoms = Vec::new();
        for &object in &resolution.order {
            if inputs.objects[object].file.symbols.iter().any(|symbol| symbol.is(N_INDR)) {
                return Err(Limit::Unmodelled);
            }
            atoms::cut(&inputs.objects[object].file, object, &mut atoms);
        }
        let has_list = arguments.has("exported_symbol exported_symbols_list no_exported_symbols");
        let exported = if has_list {
            Some(patterns(arguments, "exported_symbol", "exported_symbols_list"))
        } else {
            None
        };
        let unexported = patterns(arguments, "unexported_symbol", "unexported_symbols_list");
        let (definitions, losers, is_live) = Default::default();
        let mut link = Self {
            arguments,
            image,
            inputs,
            resolution,
            atoms,
            definitions,
            losers,
            is_live,
            exported,
            unexported,
        };
        link.find_definitions();
        link.mark();
        Ok(link)
    }

    pub fn is_held(&self) -> bool {
        self.arguments.linker == Linker::Held
    }

    pub fn section(&self, atom: usize) -> &Section {
        &self.inputs.objects[self.atoms[atom].object].file.sections[self.atoms[atom].section]
    }

    pub fn data(&self, atom: usize) -> Bytes {
        let Atom { start, size, .. } = self.atoms[atom];
        self.section(atom).data.get(start as usize..(start + size) as usize).unwrap_or_default()
    }

    /// How well its first byte is aligned in its object.
    pub fn alignment(&self, atom: usize) -> u64 {
        1 << self.section(atom).alignment_log2.min(self.atoms[atom].start.trailing_zeros())
    }

    /// Each with its offset in the atom.
    pub fn symbols(&self, atom: usize) -> impl Iterator<Item = (Symbol, u64)> {
        let Atom { object, start, ref symbols, .. } = self.atoms[atom];
        let origin = self.section(atom).address + start;
        symbols
            .iter()
            .map(move |&index| self.inputs.objects[object].file.symbols[index])
            .map(move |symbol| (symbol, symbol.value - origin))
    }

    pub fn describe(&self, atom: usize) -> String {
        let object = &self.inputs.objects[self.atoms[atom].object];
        let name = self.symbols(atom).last().map_or("", |(symbol, _)| symbol.name);
        format!(
            "{}({}):{}+{:#x} {name}",
            object.path.display(),
            object.member.unwrap_or(""),
            self.section(atom).name,
            self.atoms[atom].start
        )
    }

    fn find_definitions(&mut self) {
        for index in 0..self.atoms.len() {
            let atom = &self.atoms[index];
            let has_won = |position: &usize, name| {
                self.resolution.names[name].state == State::Defined(atom.object, *position)
            };
            let externals =
                self.symbols(index).zip(&atom.symbols).filter(|((symbol, _), _)| symbol.is_external());
            let (won, lost): (Vec<_>, Vec<_>) =
                externals.partition(|((symbol, _), position)| has_won(position, symbol.name));
            let may_be_cut = self.inputs.objects[atom.object].file.flags & MH_SUBSECTIONS_VIA_SYMBOLS != 0;
            let loser = lost
                .iter()
                .find(|((_, offset), _)| *offset == 0 && won.is_empty() && may_be_cut)
                .map(|((symbol, _), _)| (index, symbol.name));
            let won =
                Vec::from_iter(won.into_iter().map(|((symbol, offset), _)| (symbol.name, (index, offset))));
            self.losers.extend(loser);
            self.definitions.extend(won);
        }
        for flag in self.arguments.flags.iter().filter(|flag| flag.is("alias")) {
            self.definitions
                .extend(self.definitions.get(flag.values[0]).map(|&place| (flag.values[1], place)));
            let entry = resolution::Entry {
                is_visible: true,
                is_weak_in_a_dylib: false,
                is_looked_up: false,
                ..self.resolution.names[flag.values[0]]
            };
            self.resolution.names.insert(flag.values[1], entry);
        }
    }

    /// For a name that an object defines.
    pub fn is_exported(&self, name: Name) -> bool {
        let entry = self.resolution.names.get(name);
        let is_visible = entry.is_none_or(|entry| entry.is_visible);
        let matches =
            |patterns: &[Name]| patterns.iter().any(|pattern| is_match(pattern.as_bytes(), name.as_bytes()));
        match &self.exported {
            Some(listed) => matches(listed) && (is_visible || entry.is_some_and(|entry| entry.may_be_listed)),
            None => is_visible && !matches(&self.unexported),
        }
    }

    pub fn is_flat(&self) -> bool {
        self.image.flags & MH_TWOLEVEL == 0
    }

    pub fn meaning(&self, referent: Referent) -> Meaning {
        let name = match referent {
            Referent::Number(number) => return Meaning::Number(number),
            // A local name of a weak definition that has lost stands for the winner.
            Referent::At(atom, offset) => {
                match self.losers.get(&atom).and_then(|name| self.definitions.get(name)) {
                    Some(&(winner, start))
                        if offset == 0 && self.symbols(atom).any(|(symbol, _)| !symbol.is_external()) =>
                    {
                        return Meaning::At(winner, start, None);
                    }
                    _ => return Meaning::At(atom, offset, None),
                }
            }
            Referent::Name(name) => name,
        };
        let entry = self.resolution.names.get(name).copied().unwrap_or_default();
        let is_interposable =
            self.arguments.has("interposable") || (self.is_flat() && !self.arguments.is_executable());
        if let Some(&(atom, offset)) = self.definitions.get(name) {
            let is_bound = (entry.is_weak || is_interposable) && self.is_exported(name);
            return Meaning::At(atom, offset, if is_bound { Some(name) } else { None });
        }
        match entry.state {
            State::Defined(object, index) => {
                Meaning::Number(self.inputs.objects[object].file.symbols[index].value)
            }
            State::Common(..) => Meaning::Marker(name),
            _ if name.starts_with("__mh_") || name == "___dso_handle" => Meaning::Marker(name),
            State::Imported(..) if self.is_flat() => Meaning::Import(name, ANY_IMAGE),
            State::Imported(dylib, _) => Meaning::Import(name, self.inputs.dylibs[dylib].install_name),
            _ if name.starts_with("section$") || name.starts_with("segment$") => Meaning::Marker(name),
            _ => name
                .strip_prefix("_objc_msgSend$")
                .map_or(Meaning::Import(name, ANY_IMAGE), Meaning::SelectorStub),
        }
    }

    pub fn is_weak_import(&self, name: Name) -> bool {
        let entry = self.resolution.names.get(name).copied().unwrap_or_default();
        let is_of_a_weak_dylib =
            matches!(entry.state, State::Imported(dylib, _) if self.inputs.is_weak(dylib));
        is_of_a_weak_dylib || (entry.is_wanted && !entry.is_strongly_wanted)
    }

    pub fn is_weak_definition(&self, name: Name) -> bool {
        self.resolution.names.get(name).is_some_and(|entry| match entry.state {
            State::Imported(_, nature) => nature == Nature::Weak,
            _ => entry.is_weak,
        })
    }

    pub fn offers_exports(&self) -> bool {
        !self.arguments.is_executable() || self.arguments.has("export_dynamic") || self.exported.is_some()
    }

    pub fn serves_a_dylib(&self, name: Name) -> bool {
        self.resolution.names.get(name).is_some_and(|entry| entry.is_weak_in_a_dylib || entry.is_looked_up)
    }

    /// All that an atom refers to.
    pub fn referents(&self, atom: usize) -> Vec<Referent> {
        let mut referents = Vec::new();
        for reference in &self.atoms[atom].references {
            referents.push(reference.target);
            if let Field::Difference(_, subtrahend) = reference.field {
                referents.push(subtrahend);
            }
        }
        referents.extend(
            self.atoms[atom].unwinds.iter().flat_map(|unwind| [unwind.personality, unwind.lsda]).flatten(),
        );
        referents
    }

    fn is_root(&self, atom: usize) -> bool {
        if self.losers.contains_key(&atom) {
            return false;
        }
        let section = self.section(atom);
        let is_kept = |symbol: Symbol| {
            let is_exported = symbol.is_external()
                && self.is_exported(symbol.name)
                && self.definitions.get(symbol.name).is_some_and(|place| place.0 == atom);
            symbol.has(N_NO_DEAD_STRIP | REFERENCED_DYNAMICALLY)
                || (is_exported && self.offers_exports())
                || (is_exported && self.is_held() && self.serves_a_dylib(symbol.name))
        };
        !self.arguments.has("dead_strip -gc-sections")
            || section.flags & S_ATTR_NO_DEAD_STRIP != 0
            || matches!(section.kind(), S_MOD_INIT_FUNC_POINTERS | S_MOD_TERM_FUNC_POINTERS | S_INTERPOSING)
            || self.symbols(atom).any(|(symbol, _)| is_kept(symbol))
    }

    fn mark(&mut self) {
        let atom_of =
            |referent| if let Meaning::At(atom, ..) = self.meaning(referent) { Some(atom) } else { None };
        let mut waiting = Vec::from_iter((0..self.atoms.len()).filter(|&atom| self.is_root(atom)));
        waiting.extend(
            resolution::roots(self.arguments).into_iter().filter_map(|name| atom_of(Referent::Name(name))),
        );
        // A copy that has lost passes its mark on to the winner.
        for (&atom, &name) in &self.losers {
            if self.symbols(atom).any(|(symbol, _)| symbol.is_external() && symbol.has(N_NO_DEAD_STRIP))
                && self.is_held()
            {
                waiting.extend(atom_of(Referent::Name(name)));
            }
        }
        let supporters = Vec::from_iter((0..self.atoms.len()).filter(|atom| {
            self.section(*atom).flags & S_ATTR_LIVE_SUPPORT != 0 && !self.losers.contains_key(atom)
        }));
        let mut is_live = vec![false; self.atoms.len()];
        while !waiting.is_empty() {
            while let Some(atom) = waiting.pop() {
                if !std::mem::replace(&mut is_live[atom], true) {
                    waiting.extend(self.referents(atom).into_iter().filter_map(atom_of));
                }
            }
            let is_due = |atom: usize| {
                !is_live[atom]
                    && self.atoms[atom]
                        .references
                        .iter()
                        .filter_map(|reference| atom_of(reference.target))
                        .any(|target| is_live[target])
            };
            waiting.extend(supporters.iter().copied().filter(|&atom| is_due(atom)));
        }
        self.is_live = is_live;
    }
}

/// It knows only `*` and `?`.
fn is_match(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([], _) => name.is_empty(),
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|skipped| is_match(rest, &name[skipped..])),
        ([first, rest @ ..], [found, after @ ..]) => {
            (first == found || *first == b'?') && is_match(rest, after)
        }
        _ => false,
    }
}
