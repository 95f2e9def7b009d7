//! Explains the relocations that cannot be applied.

use super::place::Places;
use super::{near_miss, overflow};
use crate::base::diag::{Error, Result};
use crate::base::par::Map;
use crate::base::reporter::Reporter;
use crate::cli::OutputKind;
use crate::elf::arch::RelocationError;
use crate::elf::linked::Linked;
use crate::elf::program::Program;
use crate::elf::route::Refusal;
use crate::elf::scan::{BadRelocation, Cause, Needs};
use crate::elf::symbol::{SymbolFlags, SymbolId};

const REFERENCES_SHOWN: usize = 3;
/// Each suggestion costs a look at every symbol or section.
const SUGGESTIONS: usize = 5;

/// Something that could not be written.
pub enum WriteError {
    Relocation(BadRelocation),
    /// In a synthetic section or a thunk, which is named.
    Synthetic(&'static str, RelocationError),
    /// A slice's relocations are out of order, so the section must be written whole.
    Unsorted,
}

/// What one message is about. Each undefined symbol has one message, however often it is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Undefined(SymbolId),
    /// By its index among the bad relocations.
    Relocation(usize),
}

pub fn check_references(program: &Program, needs: &Needs, reporter: &Reporter) -> Result<()> {
    let mut groups: Map<Subject, Vec<&BadRelocation>> = Map::default();
    for (index, bad_relocation) in needs.results.bad_relocations.iter().enumerate() {
        let subject = match bad_relocation.symbol(&program.sections, &program.symbols) {
            Some(id) if bad_relocation.cause == Cause::Undefined => Subject::Undefined(id),
            _ => Subject::Relocation(index),
        };
        groups.entry(subject).or_default().push(bad_relocation);
    }
    let (warnings, errors): (Vec<_>, Vec<_>) =
        groups.into_iter().partition(|&(subject, _)| is_warning(program, subject));
    let mut places = Places::new(program);
    let mut described = 0;
    let mut describe = |(subject, bad_relocations): &(Subject, Vec<&BadRelocation>)| {
        described += 1;
        let may_suggest = described <= SUGGESTIONS;
        match *subject {
            Subject::Undefined(id) => undefined(program, &mut places, id, bad_relocations, may_suggest),
            Subject::Relocation(_) => explain(program, &mut places, bad_relocations[0], String::new()),
        }
    };
    for warning in &warnings {
        reporter.warn(describe(warning));
    }
    program.config.common.reports.style.fail_on(&errors, describe)
}

/// `--warn-unresolved-symbols` does not excuse a symbol that the output itself must define.
fn is_warning(program: &Program, subject: Subject) -> bool {
    let Subject::Undefined(id) = subject else { return false };
    program.config.symbols.undefined_is_warning
        && !program.symbols[id].has_any(SymbolFlags::HIDDEN | SymbolFlags::PROTECTED)
}

pub fn check_writing(linked: Linked, errors: &[WriteError]) -> Result<()> {
    let mut places = Places::new(linked.program);
    let mut advised = 0;
    linked.program.config.common.reports.style.fail_on(errors, |error| match error {
        WriteError::Relocation(bad_relocation) => {
            let is_overflow =
                matches!(bad_relocation.cause, Cause::RelocationError(RelocationError::OutOfRange { .. }));
            let mut advice = String::new();
            if is_overflow && advised < SUGGESTIONS {
                advised += 1;
                advice = overflow::advice(linked, bad_relocation);
            }
            explain(linked.program, &mut places, bad_relocation, advice)
        }
        WriteError::Unsorted => Error::Unlinkable("an input has changed during the link".into()),
        WriteError::Synthetic(what, cause) => Error::Unlinkable(format!(
            "an offset in {what} {}\n>>> {}",
            describe_cause(*cause),
            overflow::contributors(linked, None)
        )),
    })
}

fn undefined(
    program: &Program,
    places: &mut Places,
    symbol: SymbolId,
    bad_relocations: &[&BadRelocation],
    may_suggest: bool,
) -> Error {
    let mut references = Vec::new();
    for bad_relocation in bad_relocations.iter().take(REFERENCES_SHOWN) {
        references.push(places.of_offset(bad_relocation.section, bad_relocation.relocation.offset));
    }
    let more = bad_relocations.len() - references.len();
    let mut hint = String::new();
    if may_suggest {
        hint = near_miss::hint(program.config, &program.files, &program.symbols, symbol);
    }
    Error::Undefined { symbol: program.spell(symbol), references, more, hint }
}

fn explain(program: &Program, places: &mut Places, bad_relocation: &BadRelocation, advice: String) -> Error {
    let symbol = bad_relocation.symbol(&program.sections, &program.symbols);
    let name = symbol.map(|id| program.spell(id)).unwrap_or_default();
    let kind = match program.router.types.get(bad_relocation.relocation.kind).name {
        "" => format!("type {}", bad_relocation.relocation.kind),
        known => known.to_owned(),
    };
    let (cause, hint) = match bad_relocation.cause {
        Cause::RelocationError(cause) => (describe_cause(cause), advice),
        Cause::Undefined => ("is undefined".into(), advice),
        Cause::Discarded => {
            let hint =
                symbol.map(|id| format!("it is defined in {}", places.of_symbol(id))).unwrap_or_default();
            ("refers to a discarded section".into(), hint)
        }
        Cause::Protected => {
            ("cannot take the address of a library's protected symbol".into(), "recompile with -fPIC".into())
        }
        Cause::CopyForbidden => {
            ("needs a copy relocation".into(), "recompile with -fPIC, or leave out -z nocopyreloc".into())
        }
        Cause::Refused(refusal) => {
            let (cause, hint) = describe_refusal(refusal, program.config.kind);
            (cause.into(), hint)
        }
    };
    let place = Box::new(places.of_offset(bad_relocation.section, bad_relocation.relocation.offset));
    let against = if name.is_empty() { name } else { format!(" against {name}") };
    Error::Relocation { cause: format!("relocation {kind}{against} {cause}"), place, hint }
}

/// What is wrong with a relocation that has no route, and a hint that may be empty.
fn describe_refusal(refusal: Refusal, kind: OutputKind) -> (&'static str, String) {
    let flag = if kind.is_shared() { "-fPIC" } else { "-fPIC or -fPIE" };
    match refusal {
        Refusal::UnknownKind => ("is of a kind that is not supported here", String::new()),
        Refusal::UnknownSymbol => ("names a symbol that does not exist: the file is damaged", String::new()),
        Refusal::NotPositionIndependent => {
            ("cannot be used in a position-independent output", format!("recompile with {flag}"))
        }
        Refusal::ReadOnly => (
            "would have the loader write to a read-only section",
            format!("recompile with {flag}, or link with -z notext"),
        ),
        Refusal::AbsoluteSymbol => (
            "is the distance to an absolute symbol, which changes with the load address",
            "recompile with -fPIC".into(),
        ),
        Refusal::LocalExecOutside => {
            ("assumes that the variable is the executable's own", "recompile with -fPIC".into())
        }
        Refusal::NotThreadLocal => {
            ("is for a thread-local variable, and the symbol is not one", String::new())
        }
        Refusal::ThreadLocal => ("is not for a thread-local variable, and the symbol is one", String::new()),
        Refusal::GotAddend => ("has an addend, which a GOT slot cannot", String::new()),
    }
}

fn describe_cause(cause: RelocationError) -> String {
    match cause {
        RelocationError::OutOfRange { value, min, max } => {
            format!("out of range: {value} is not in [{min}, {max}]")
        }
        RelocationError::Misaligned { value, alignment } => {
            format!("is misaligned: {value:#x} is not a multiple of {alignment}")
        }
        RelocationError::OutsideSection => "lies outside its section: the file is damaged".into(),
        RelocationError::OutsidePieces => "points outside a section of strings or constants".into(),
        RelocationError::UnknownCode => "is not on the instructions that the ABI prescribes for it".into(),
    }
}
