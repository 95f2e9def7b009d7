//! The names that `--defsym` or a script gives a value, whatever an object says. No call to one may be inlined.

use crate::base::par::{Map, Set};
use crate::base::text::Text;
use crate::elf::scripts::Scripts;
use crate::script::ast::{Assignment, Expr, Query};

/// What becomes of an object's definition of such a name.
#[derive(Clone, Copy, PartialEq)]
enum OldDefinition {
    Replaced,
    /// As in `name = DEFINED(name) ? name : other`.
    Kept,
    /// As in `old = name; name = new`.
    ReadAndReplaced,
}

pub struct Redefined<'a>(Map<&'a [u8], OldDefinition>);

impl<'a> Redefined<'a> {
    pub fn new(scripts: &Scripts<'a>) -> Self {
        let mut names = Map::default();
        let mut read = Set::default();
        for assignment in scripts.assignments() {
            assignment.value.walk(&mut |part| {
                if let Expr::Symbol(name) | Expr::Query(Query::Defined, name) = *part {
                    read.insert(name);
                }
            });
            if assignment.provide || assignment.symbol == "." {
                continue;
            }
            let old = if is_default(assignment) {
                OldDefinition::Kept
            } else if read.contains(assignment.symbol) {
                OldDefinition::ReadAndReplaced
            } else {
                OldDefinition::Replaced
            };
            let known = names.entry(&**assignment.symbol).or_insert(old);
            if *known == OldDefinition::Kept {
                *known = old;
            }
        }
        Self(names)
    }

    pub fn names(&self) -> Vec<Text<'a>> {
        self.0.keys().map(|&name| name.into()).collect()
    }

    pub fn contains(&self, name: &[u8]) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_replaced(&self, name: &[u8]) -> bool {
        self.0.get(name) == Some(&OldDefinition::Replaced)
    }

    /// Whether the name may come to mean something else than an object's definition.
    pub fn may_change(&self, name: &[u8]) -> bool {
        self.0.get(name).is_some_and(|&old| old != OldDefinition::Kept)
    }
}

/// Whether the assignment gives a value only to a name that has none.
fn is_default(assignment: &Assignment) -> bool {
    let Expr::Conditional(test, yes, _) = &assignment.value else { return false };
    matches!(**test, Expr::Query(Query::Defined, name) if name == assignment.symbol)
        && matches!(**yes, Expr::Symbol(name) if name == assignment.symbol)
}
