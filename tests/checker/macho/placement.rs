//! Where each atom has gone. Each reference of an atom that is found tells where another is.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use object::macho::*;

use super::link::Link;
use super::references::{Half, Visit};
use crate::bytes::{Bytes, Name};

/// What the output claims, and can be checked only against its other claims.
#[derive(Clone, Copy)]
pub enum Claim {
    /// An atom, and its address.
    Atom(usize, u64),
    Common(Name, u64),
    Half(Half),
    /// How far one atom lies past another.
    Distance {
        from: usize,
        to: usize,
        distance: u64,
    },
}

pub struct Placement<'a> {
    pub link: &'a Link<'a>,
    /// A literal has the first of its addresses here.
    pub addresses: Vec<Option<u64>>,
    pub commons: HashMap<Name, u64>,
    seen: HashSet<(usize, u64)>,
    /// The start and the end of each atom with bytes.
    taken: BTreeMap<u64, u64>,
    waiting: Vec<(usize, u64)>,
    /// These are checked once all atoms are found.
    deferred: Vec<Claim>,
    /// The addresses of the output's local symbols.
    locals: HashMap<Name, Vec<u64>>,
    /// Where a literal with these bytes was last found.
    literals: HashMap<(Name, Bytes), u64>,
}

impl<'a> Placement<'a> {
    pub fn new(link: &'a Link<'a>) -> Self {
        let mut locals = HashMap::<_, Vec<_>>::default();
        for symbol in link.image.symbols.iter().filter(|symbol| symbol.is(N_SECT) && !symbol.is_external()) {
            locals.entry(symbol.name).or_default().push(symbol.value);
        }
        let (commons, seen, taken, waiting, deferred, literals) = Default::default();
        Self {
            link,
            addresses: vec![None; link.atoms.len()],
            commons,
            seen,
            taken,
            waiting,
            deferred,
            locals,
            literals,
        }
    }

    pub fn count(&self) -> usize {
        self.addresses.iter().flatten().count()
    }

    /// Each atom with each address that it has.
    pub fn all(&self) -> impl Iterator<Item = (usize, u64)> {
        self.seen.iter().copied()
    }

    fn contradicts(&self, claim: Claim) -> Option<u64> {
        match claim {
            Claim::Atom(atom, address) => {
                self.addresses[atom].filter(|&known| known != address && !self.link.atoms[atom].is_literal)
            }
            Claim::Common(name, address) => self.commons.get(name).copied().filter(|&known| known != address),
            Claim::Half(_) | Claim::Distance { .. } => None,
        }
    }

    /// Takes what `look` finds in the output. `source` names that, for a complaint.
    pub fn follow(
        &mut self,
        source: impl Fn() -> String,
        look: impl FnOnce(&mut Visit) -> Result<(), String>,
    ) {
        let mut visit = Visit { link: self.link, claims: Vec::new() };
        if let Err(fault) = look(&mut visit) {
            return complain!("{}: {fault}", source());
        }
        for claim in visit.claims {
            match (claim, self.contradicts(claim)) {
                (Claim::Atom(atom, address), Some(known)) => {
                    complain!(
                        "{} has {} at {address:#x}, but that is at {known:#x}",
                        source(),
                        self.link.describe(atom)
                    );
                }
                (Claim::Common(name, address), Some(known)) => {
                    complain!("{} has {name} at {address:#x}, but that is at {known:#x}", source())
                }
                (Claim::Atom(atom, address), None) => self.place(atom, address),
                (Claim::Common(name, address), None) => drop(self.commons.insert(name, address)),
                _ => self.deferred.push(claim),
            }
        }
    }

    fn place(&mut self, atom: usize, address: u64) {
        self.addresses[atom].get_or_insert(address);
        if self.link.atoms[atom].size > 0 {
            self.taken.insert(address, address + self.link.atoms[atom].size);
        }
        if self.link.atoms[atom].is_literal {
            self.literals.insert((self.link.section(atom).name, self.link.data(atom)), address);
        }
        if self.seen.insert((atom, address)) {
            self.waiting.push((atom, address));
        }
    }

    fn drain(&mut self) {
        let link = self.link;
        while let Some((atom, address)) = self.waiting.pop() {
            self.follow(
                || format!("{} at {address:#x}", link.describe(atom)),
                |visit| visit.atom(atom, address),
            );
        }
    }

    /// Whether the atom could lie at `address`, as far as it and the atoms up to `depth` references away tell.
    fn fits(&self, atom: usize, address: u64, depth: u32) -> bool {
        let mut visit = Visit { link: self.link, claims: Vec::new() };
        visit.atom(atom, address).is_ok()
            && visit.claims.into_iter().all(|claim| match claim {
                _ if self.contradicts(claim).is_some() => false,
                Claim::Atom(other, at) if other == atom => at == address,
                Claim::Atom(other, at) => {
                    depth == 0 || self.seen.contains(&(other, at)) || self.fits(other, at, depth - 1)
                }
                _ => true,
            })
    }

    /// Follows all references, and then looks for each needed atom that none leads to.
    pub fn complete(&mut self) {
        self.drain();
        let link = self.link;
        let mut cursors = HashMap::default();
        // An atom with a name is quick to find, and may lead to those without.
        for is_named in [true, false] {
            for atom in 0..link.atoms.len() {
                let section = link.section(atom);
                let is_a_list = matches!(section.kind(), S_MOD_INIT_FUNC_POINTERS);
                if self.addresses[atom].is_some()
                    || !link.is_live[atom]
                    || link.atoms[atom].size == 0
                    || is_a_list
                {
                    continue;
                }
                let cursor = cursors.entry(section.name).or_insert(0);
                let found = if is_named {
                    self.find_by_name(atom)
                } else {
                    self.find_equal_literal(atom).or_else(|| {
                        let address = self.search(atom, *cursor)?;
                        *cursor = address;
                        Some(address)
                    })
                };
                if let Some(address) = found {
                    self.place(atom, address);
                    self.drain();
                } else if !is_named && self.is_expected(atom) {
                    complain!("{} is missing", link.describe(atom));
                }
            }
        }
        let address = |atom: usize| self.addresses[atom].filter(|_| !link.atoms[atom].is_literal);
        for &claim in &self.deferred {
            let (atom, holds) = match claim {
                Claim::Half(half) => (
                    half.atom,
                    address(half.atom)
                        .is_none_or(|address| address.wrapping_add(half.offset) & half.mask == half.found),
                ),
                Claim::Distance { from, to, distance } => (
                    to,
                    address(from).zip(address(to)).is_none_or(|(from, to)| to.wrapping_sub(from) == distance),
                ),
                Claim::Atom(..) | Claim::Common(..) => continue,
            };
            require!(holds, "a reference to {} is wrong", link.describe(atom));
        }
    }

    /// Nothing can tell whether zeros without a name, or the table of a function that has lost, are there.
    fn is_expected(&self, atom: usize) -> bool {
        let section = self.link.section(atom);
        !section.is_zeros() && section.name != "__gcc_except_tab" && self.link.is_held()
    }

    fn is_free(&self, atom: usize, address: u64) -> bool {
        self.taken
            .range(..address + self.link.atoms[atom].size)
            .next_back()
            .is_none_or(|(_, &end)| end <= address)
    }

    fn find_by_name(&self, atom: usize) -> Option<u64> {
        let named = self.link.symbols(atom).filter(|(symbol, _)| !symbol.is_external());
        let mut candidates = Vec::new();
        for (symbol, offset) in named {
            candidates
                .extend(self.locals.get(symbol.name).into_iter().flatten().map(|address| address - offset));
        }
        // With folding, one that is taken may still be right.
        candidates.sort_by_key(|&address| !self.is_free(atom, address));
        candidates.into_iter().find(|&address| self.fits(atom, address, 1))
    }

    /// A search for a literal that shares its place would first go through the whole section for a free one.
    fn find_equal_literal(&self, atom: usize) -> Option<u64> {
        let link = self.link;
        if !link.atoms[atom].is_literal {
            return None;
        }
        let address = *self.literals.get(&(link.section(atom).name, link.data(atom)))?;
        (address % link.alignment(atom) == 0 && self.fits(atom, address, 1)).then_some(address)
    }

    /// Linkers keep atoms in order, so the search starts at the one of this section that was last found.
    fn search(&self, atom: usize, cursor: u64) -> Option<u64> {
        let link = self.link;
        let input = link.section(atom);
        if !self.is_expected(atom) {
            return None;
        }
        let is_renamed = link.arguments.has("rename_section");
        let name = match input.name {
            "__StaticInit" => "__text",
            "__literal4" | "__literal8" | "__literal16" => "__literals",
            name => name,
        };
        let sections = link.image.sections.iter().filter(|section| {
            let is_named =
                section.name == name || (name, section.name) == ("__objc_const", "__objc_methlist");
            (is_named || is_renamed) && !section.is_zeros()
        });
        let step = link.alignment(atom);
        // Comparing the bytes before the first field spares most addresses a closer look.
        let data = link.data(atom);
        let plain = link.atoms[atom]
            .references
            .first()
            .map_or(data.len(), |first| first.offset.saturating_sub(2) as usize);
        let may_share = link.atoms[atom].is_literal || link.arguments.folds() != "none";
        for section in sections {
            let end = section.address + section.size;
            let middle = if section.holds(cursor) {
                (cursor / step * step).max(section.address)
            } else {
                section.address
            };
            let starts_alike = |&address: &u64| {
                section.name == "__objc_methlist"
                    || section.data[(address - section.address) as usize..].starts_with(&data[..plain])
            };
            let addresses = || {
                (middle..end)
                    .step_by(step as usize)
                    .chain((section.address..middle).step_by(step as usize))
                    .filter(starts_alike)
            };
            let is_free = |&address: &u64| self.is_free(atom, address);
            let mut candidates = addresses()
                .filter(is_free)
                .chain(addresses().filter(|address| may_share && !is_free(address)));
            if let Some(address) = candidates.find(|&address| self.fits(atom, address, 1)) {
                return Some(address);
            }
        }
        None
    }
}
