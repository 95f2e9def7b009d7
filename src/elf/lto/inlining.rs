//! Keeps GCC from inlining a function whose name the link gives to another. See [`Inlining`].

use super::redefined::Redefined;
use crate::base::par::{Map, Set};
use crate::base::reporter::Reporter;
use crate::elf::program::Program;
use crate::elf::symbol::SymbolFlags;
use crate::lto::{Claim, Inlining, Symbol, SymbolResolution};
use crate::passes::graph::FileId;

pub struct InliningGuard<'a> {
    program: &'a Program<'a>,
    wrapped: Set<&'a [u8]>,
    /// The names that `--wrap` or a script diverts.
    diverted: Map<&'a [u8], Mentions>,
}

/// How often intermediate code mentions a name.
#[derive(Default)]
struct Mentions {
    definitions: usize,
    references: usize,
}

impl<'a> InliningGuard<'a> {
    pub fn new(program: &'a Program<'a>, claims: &[(FileId, &'a Claim)], redefined: &Redefined) -> Self {
        let wrapped = Set::from_iter(program.config.symbols.wrapped.iter().map(|&name| &**name));
        let mut diverted = Map::<&[u8], Mentions>::default();
        for symbol in claims.iter().flat_map(|(_, claim)| &claim.symbols) {
            if wrapped.contains(&*symbol.name) || redefined.may_change(&symbol.name) {
                let mentions = diverted.entry(&symbol.name).or_default();
                if symbol.kind.is_reference() {
                    mentions.references += 1;
                } else {
                    mentions.definitions += 1;
                }
            }
        }
        Self { program, wrapped, diverted }
    }

    /// What to tell the optimiser of a symbol whose true resolution is `resolution`.
    pub fn verdict(
        &self,
        file: FileId,
        symbol: &Symbol,
        resolution: SymbolResolution,
        reporter: &Reporter,
    ) -> SymbolResolution {
        if symbol.inlining == Inlining::NoRisk || symbol.is_in_group {
            return resolution;
        }
        let program = self.program;
        let diverted = self.diverted.get(&*symbol.name);
        let has_lost = resolution == SymbolResolution::LosesToMachineCode;
        let is_diverted = resolution.prevails() && diverted.is_some();
        if !has_lost && !is_diverted {
            return resolution;
        }
        let is_hidden =
            program.find(&symbol.name).is_some_and(|id| program.symbols[id].has_any(SymbolFlags::HIDDEN));
        // If none of several definitions prevails, GCC chooses among them.
        let has_rivals = !has_lost && diverted.is_some_and(|mentions| mentions.definitions > 1);
        if symbol.inlining == Inlining::Avoidable && !is_hidden && !has_rivals {
            return SymbolResolution::Undefined;
        }
        if diverted.is_some_and(|mentions| mentions.references > 0) {
            let cause = if self.wrapped.contains(&*symbol.name) { "--wrap" } else { "its assignment" };
            reporter.warn(program.files[file].error(format_args!(
                "GCC's LTO may inline {} in spite of {cause}: compile this file with -fno-lto",
                program.config.spell(&symbol.name)
            )));
        }
        resolution
    }
}
