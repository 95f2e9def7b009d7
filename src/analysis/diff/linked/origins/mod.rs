//! Which object some bytes of a linked file came from. A linked file knows an object by the name of its source.
//!
//! Debug info tells it for code, for variables and for its own strings. Without that, the symbol table tells it for
//! local symbols. A string with no name came from the same object as the code or the data that points to it.

mod units;

use std::ops::Range;
use std::sync::OnceLock;

use object::{Architecture, ObjectKind};

use self::units::Units;
use super::aarch64;
use super::references::x86_64_reference;
use crate::base::par::Set;
use crate::base::text::ByteSlice;
use crate::inspect::image::{Image, Symbol};

/// The sources of the start files, which every program has.
const START_FILES: [&str; 8] =
    ["Scrt1.o", "abi-note.c", "crt1.o", "crtbegin.c", "crti.o", "crtn.o", "crtstuff.c", "init.c"];

pub struct Origins<'a> {
    image: &'a Image<'a>,
    /// Debug info is large, so it is read only once something is asked.
    units: OnceLock<Units>,
    few_sources: OnceLock<Option<String>>,
}

/// The bytes of a string.
pub struct Wanted {
    pub section: usize,
    pub offsets: Range<usize>,
}

impl<'a> Origins<'a> {
    pub fn new(image: &'a Image<'a>) -> Self {
        Self { image, units: OnceLock::new(), few_sources: OnceLock::new() }
    }

    fn units(&self) -> &Units {
        self.units.get_or_init(|| Units::read(self.image))
    }

    /// An object is its own origin, and so has none to tell.
    fn is_object(&self) -> bool {
        self.image.kind == ObjectKind::Relocatable
    }

    pub fn of_symbol(&self, symbol: &Symbol) -> Option<String> {
        if self.is_object() {
            return None;
        }
        if let Some(unit) = self.units().at(symbol.address) {
            return Some(unit.into());
        }
        if !symbol.source.is_empty() {
            return Some(symbol.source.to_str_lossy().into_owned());
        }
        self.between_neighbours(symbol).or_else(|| self.few_sources())
    }

    /// What one object has in a section lies together, so a symbol between two of an object's is that object's too.
    fn between_neighbours(&self, symbol: &Symbol) -> Option<String> {
        const MOST_NEIGHBOURS: usize = 64;
        let (before, after) =
            self.image.symbols.split_at(self.image.symbols_up_to(symbol.section, symbol.address));
        let is_anchor = |other: &&Symbol| other.section == symbol.section && !other.source.is_empty();
        let previous = before.iter().rev().take(MOST_NEIGHBOURS).find(is_anchor)?;
        let next = after.iter().take(MOST_NEIGHBOURS).find(is_anchor)?;
        if previous.source != next.source || is_start_file(next.source) {
            return None;
        }
        Some(next.source.to_str_lossy().into_owned())
    }

    /// `a.c or b.c`, for a program that has hardly more sources than that.
    fn few_sources(&self) -> Option<String> {
        const MOST_CANDIDATES: usize = 3;
        let list = || {
            let own = self.image.sources.iter().filter(|source| !is_start_file(source));
            let names = Vec::from_iter(Set::from_iter(own.map(|source| source.to_str_lossy())));
            if names.is_empty() || names.len() > MOST_CANDIDATES {
                return None;
            }
            Some(names.join(" or "))
        };
        self.few_sources.get_or_init(list).clone()
    }

    /// All are asked at once, since it takes a pass over the code.
    pub fn of_strings(&self, strings: &[Option<Wanted>]) -> Vec<Option<String>> {
        let mut origins = vec![None; strings.len()];
        if self.is_object() {
            return origins;
        }
        let mut nameless = Vec::new();
        for (index, string) in strings.iter().enumerate() {
            let Some(Wanted { section: section_index, offsets }) = string else { continue };
            let section = &self.image.sections[*section_index];
            let start = section.address.wrapping_add(offsets.start as u64);
            if section.is_debug() {
                origins[index] = self.units().with_string(&section.data[offsets.clone()]);
            } else if let Some(holder) = self.image.symbol_at(*section_index, start) {
                origins[index] = self.of_symbol(&self.image.symbols[holder]);
            } else if section.is_loaded {
                nameless.push((start..start.saturating_add(offsets.len() as u64), index));
            }
        }
        nameless.sort_by_key(|(addresses, _)| addresses.start);
        for (index, user) in self.users_of(&nameless) {
            if origins[index].is_none() {
                origins[index] = self.of_symbol(user);
            }
        }
        for (_, index) in nameless {
            if origins[index].is_none() {
                origins[index] = self.few_sources();
            }
        }
        origins
    }

    /// The symbols that point into `strings`, each with the string's index. Those are sorted by address.
    fn users_of(&self, strings: &[(Range<u64>, usize)]) -> Vec<(usize, &'a Symbol<'a>)> {
        let mut users = Vec::new();
        if strings.is_empty() {
            return users;
        }
        for symbol in &self.image.symbols {
            self.for_each_target(symbol, |target| {
                let after = strings.partition_point(|(addresses, _)| addresses.start <= target);
                if let Some((addresses, index)) = strings[..after].last()
                    && addresses.contains(&target)
                {
                    users.push((*index, symbol));
                }
            });
        }
        users
    }

    /// Code is not decoded, so some of these addresses are chance.
    fn for_each_target(&self, symbol: &Symbol, mut visit: impl FnMut(u64)) {
        const WORD_SIZE: usize = 8;
        let image = self.image;
        let bytes = image.bytes_of(symbol);
        let address_of = |offset: usize| symbol.address.wrapping_add(offset as u64);
        if !symbol.is_function {
            for at in (0..bytes.len()).step_by(WORD_SIZE) {
                if let Some(pointer) = image.pointer_at(address_of(at))
                    && pointer.symbol.is_empty()
                {
                    visit(pointer.addend);
                }
            }
        } else if image.architecture == Architecture::X86_64 {
            for at in 1..bytes.len() {
                if let Some(target) = x86_64_reference(image, bytes, symbol.address, at) {
                    visit(target);
                }
            }
        } else if image.architecture == Architecture::Aarch64 {
            for at in (0..bytes.len()).step_by(aarch64::INSTRUCTION_SIZE) {
                if let Some(target) = aarch64::reference(&bytes[at..], address_of(at)) {
                    visit(target);
                }
            }
        }
    }
}

fn is_start_file(source: &[u8]) -> bool {
    START_FILES.iter().any(|name| source == name.as_bytes())
}
