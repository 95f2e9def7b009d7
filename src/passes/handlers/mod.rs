//! A function's exception handlers, as a map from call sites to what is tried there.
//!
//! Two tables that mean the same seldom have the same bytes and relocations: each file reaches its
//! types through cells of its own, and padding differs. The map keeps only the meaning.
//!
//! An LSDA sends an exception to a landing pad inside the function. Microsoft's tables name a *funclet*
//! for each handler instead: a small function that runs on its parent's frame.

mod lsda;

use std::iter::successors;
use std::ops::Range;

use crate::base::par::Map;

/// `T` names a type that is caught, or a piece of code.
#[derive(Debug, PartialEq)]
pub struct HandlerMap<T> {
    sites: Vec<CallSite>,
    handlers: Vec<Link<Handler>>,
    /// The lists of filters, as type numbers.
    allowed: Vec<Link<u64>>,
    /// By number, in the order of first use.
    references: Map<u64, T>,
    /// All else that the runtime reads in the table, such as offsets in the frame.
    details: Vec<u32>,
}

/// Code that may throw, in offsets from the function's start.
#[derive(Debug, PartialEq)]
struct CallSite {
    start: u64,
    length: u64,
    /// 0 if exceptions pass through, or if the handlers are funclets.
    pad: u64,
    /// A pad without handlers only cleans up.
    first_handler: Option<usize>,
}

#[derive(Debug, PartialEq)]
struct Link<V> {
    value: V,
    next: Option<usize>,
}

/// A pad's code gets the handler's selector and compares it with constants, so selectors are part
/// of the meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handler {
    Cleanup,
    /// The selector is also the type's number.
    Catch {
        selector: u64,
    },
    Filter {
        selector: i64,
        first_allowed: Option<usize>,
    },
    /// An `__except` block, with the number of its filter.
    Except {
        filter: u64,
    },
}

/// A handler, with its references looked up.
pub enum Action<T> {
    Cleanup,
    Catch(T),
    Allow(Vec<T>),
    Except(T),
}

impl<T> Default for HandlerMap<T> {
    fn default() -> Self {
        let references = Map::default();
        Self { sites: Vec::new(), handlers: Vec::new(), allowed: Vec::new(), references, details: Vec::new() }
    }
}

impl<T> HandlerMap<T> {
    /// Gives the reference's number.
    pub fn add_reference(&mut self, reference: T) -> u64 {
        let number = self.references.len() as u64;
        self.references.insert(number, reference);
        number
    }

    pub fn add_detail(&mut self, detail: u32) {
        self.details.push(detail);
    }

    /// Puts `value` before the handler `next`, which was added earlier. Gives the longer list.
    pub fn add_handler(&mut self, value: Handler, next: Option<usize>) -> Option<usize> {
        self.handlers.push(Link { value, next });
        Some(self.handlers.len() - 1)
    }

    pub fn add_site(&mut self, code: Range<u64>, first_handler: Option<usize>) {
        let length = code.end.saturating_sub(code.start);
        self.sites.push(CallSite { start: code.start, length, pad: 0, first_handler });
    }

    /// The types and the code that the handlers name, in the order in which `write_canonical` writes them.
    pub fn references(&self) -> impl Iterator<Item = &T> {
        self.references.values()
    }

    /// Each call site that has handlers: its code, its pad, and what is tried there, in order.
    pub fn landings(&self) -> impl Iterator<Item = (Range<u64>, u64, Vec<Action<&T>>)> {
        let action = |handler: &Handler| match *handler {
            Handler::Cleanup => Action::Cleanup,
            Handler::Catch { selector } => Action::Catch(&self.references[&selector]),
            Handler::Filter { first_allowed, .. } => Action::Allow(
                follow(&self.allowed, first_allowed).map(|number| &self.references[number]).collect(),
            ),
            Handler::Except { filter } => Action::Except(&self.references[&filter]),
        };
        self.sites.iter().filter(|site| site.pad != 0 || site.first_handler.is_some()).map(move |site| {
            let actions = match site.first_handler {
                Some(_) => follow(&self.handlers, site.first_handler).map(action).collect(),
                None => vec![Action::Cleanup],
            };
            (site.start..site.start.saturating_add(site.length), site.pad, actions)
        })
    }

    /// Appends bytes that are equal for two maps only if equal code behaves the same under both.
    /// What `write_reference` appends must tell where it ends.
    pub fn write_canonical(&self, out: &mut Vec<u8>, mut write_reference: impl FnMut(&T, &mut Vec<u8>)) {
        /// No selector is this large.
        const EXCEPT_MARK: u64 = 1 << 62;
        let mut write = |numbers: &[u64]| out.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
        let index = |link: Option<usize>| link.map_or(0, |link| link as u64 + 1);
        let counts = [self.sites.len(), self.handlers.len(), self.allowed.len(), self.details.len()];
        write(&counts.map(|count| count as u64));
        for site in &self.sites {
            write(&[site.start, site.length, site.pad, index(site.first_handler)]);
        }
        for Link { value, next } in &self.handlers {
            match *value {
                Handler::Cleanup => write(&[0]),
                Handler::Catch { selector } => write(&[selector]),
                Handler::Filter { selector, first_allowed } => {
                    write(&[selector as u64, index(first_allowed)])
                }
                Handler::Except { filter } => write(&[EXCEPT_MARK, filter]),
            }
            write(&[index(*next)]);
        }
        for link in &self.allowed {
            write(&[link.value, index(link.next)]);
        }
        out.extend(self.details.iter().flat_map(|detail| detail.to_le_bytes()));
        for reference in self.references() {
            write_reference(reference, out);
        }
    }
}

fn follow<V>(links: &[Link<V>], first: Option<usize>) -> impl Iterator<Item = &V> {
    successors(first, |&at| links[at].next).map(|at| &links[at].value)
}
