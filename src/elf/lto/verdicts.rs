//! Gives the optimiser the result of resolution, and keeps what the second resolution could not find out again.

use object::elf;

use super::amendments::{Amendment, Amendments};
use super::inlining::InliningGuard;
use super::placeholder::LDPV_DEFAULT;
use super::redefined::Redefined;
use super::resolution::Resolver;
use crate::base::reporter::Reporter;
use crate::elf::options::Config;
use crate::elf::program::Program;
use crate::elf::resolve::CommonSpace;
use crate::elf::symbol::{SymbolFlags, SymbolLists, Symbols};
use crate::lto::{Claim, Optimizer, Symbol, SymbolKind, SymbolResolution};
use crate::passes::graph::FileId;

pub fn deliver<'a, 'c>(
    program: &Program<'a>,
    optimizer: &dyn Optimizer<'a>,
    claims: &[(FileId, &'c Claim)],
    redefined: &Redefined,
    lists: &mut SymbolLists<'a>,
    reporter: &Reporter,
) -> Amendments<'c> {
    let resolver = Resolver::new(program, optimizer.family(), claims, redefined, &lists.dynamic_lists);
    let guard = InliningGuard::new(program, claims, redefined);
    let mut amendments = Amendments::default();
    for &(file, claim) in claims {
        let mut verdicts = Vec::new();
        for symbol in &claim.symbols {
            let resolution = resolver.resolution(file, symbol);
            note_reach(program, &resolver, symbol, lists);
            let change =
                amendment(program.config, &program.symbols, &resolver, redefined, symbol, resolution);
            if let Some(amendment) = change {
                amendments.insert(&symbol.name, amendment);
            }
            verdicts.push(guard.verdict(file, symbol, resolution, reporter));
        }
        optimizer.admit(claim, verdicts);
    }
    amendments
}

/// What keeps a definition from being exported may be gone after LTO: its archive, or a hidden reference to it.
fn note_reach<'a>(program: &Program<'a>, resolver: &Resolver, symbol: &Symbol, lists: &mut SymbolLists<'a>) {
    let is_restricted = symbol.visibility != LDPV_DEFAULT;
    let may_be_excluded = !symbol.kind.is_reference() && !program.config.symbols.excluded_archives.is_empty();
    if !is_restricted && !may_be_excluded {
        return;
    }
    let Some((key_id, id)) = resolver.find(symbol) else { return };
    let winner = &program.symbols[id];
    if winner.has_any(SymbolFlags::UNDEFINED | SymbolFlags::SHARED) {
        return;
    }
    if may_be_excluded && program.policy.excludes(&program.files[program.file_of(id)]) {
        lists.excluded.insert(program.arena.keep(symbol.name.clone()));
    }
    let visibility = if winner.has_any(SymbolFlags::HIDDEN) { elf::STV_HIDDEN } else { elf::STV_PROTECTED };
    if is_restricted && program.symbols.entry(&program.files, id).st_visibility() != visibility {
        lists.visibilities.insert(program.resolution.names.spelling(key_id), visibility);
    }
}

fn amendment(
    config: &Config,
    symbols: &Symbols,
    resolver: &Resolver,
    redefined: &Redefined,
    symbol: &Symbol,
    resolution: SymbolResolution,
) -> Option<Amendment> {
    if resolution == SymbolResolution::LosesToMachineCode
        && !symbol.is_in_group
        && !redefined.contains(&symbol.name)
    {
        return Some(Amendment::Lost);
    }
    if !resolution.prevails() || resolution == SymbolResolution::PrevailsUnseen {
        return None;
    }
    let (key_id, id) = resolver.find(symbol)?;
    let is_shown = symbols[id].has_any(SymbolFlags::EXPORTED) || !config.duties().settles_symbols;
    let may_be_weakened = resolver.is_wrapped(&symbol.name) || redefined.contains(&symbol.name);
    match symbol.kind {
        SymbolKind::Common => {
            let CommonSpace { size, alignment } = resolver.common(key_id)?;
            Some(Amendment::Common { size, alignment })
        }
        SymbolKind::WeakDefined if is_shown => Some(Amendment::Binding(elf::STB_WEAK)),
        SymbolKind::Defined if may_be_weakened && !symbol.is_in_group => {
            Some(Amendment::Binding(elf::STB_GLOBAL))
        }
        _ => None,
    }
}
