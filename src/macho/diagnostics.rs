//! Errors about symbols and references, with the places that make them.

use object::macho::{S_INIT_FUNC_OFFSETS, S_MOD_INIT_FUNC_POINTERS, SECTION_TYPE};

use super::model::symbol::{Definition, Location, SymbolId, Target};
use super::options::Undefined;
use super::program::{BadRecord, Program};
use super::symbol_map::SymbolMap;
use crate::base::diag::{Error, Place, Result};
use crate::base::par::{self, Map};
use crate::base::reporter::Reporter;
use crate::base::text::join;
use crate::isa::RelocationError;
use crate::passes::graph::{SectionId, SectionSet};

const MOST_REFERENCES: usize = 3;

/// Why a relocation that is sound cannot be applied.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    Field(RelocationError),
    Imported,
    Dropped,
    ReadOnly,
    NeedsFixedAddress,
    Absolute,
    ThreadLocal,
    NotThreadLocal,
}

#[derive(Clone, Copy)]
pub struct BadReference {
    pub place: Location,
    pub target: Target,
    pub fault: Fault,
}

fn place(symbol_map: &SymbolMap, location: Location) -> Place {
    let spot = symbol_map.spot(location);
    Place { file: spot.file, within: Some(spot.name), source: None }
}

pub fn report_bad_records(program: &Program, records: &[(SectionId, BadRecord)]) -> Result<()> {
    program.config.common.reports.style.fail_on(records, |&(atom, BadRecord { offset, kind, cause })| {
        let start = u64::from(program.atoms[atom].start) + u64::from(offset);
        let section = program.section_of(atom).name;
        program.files[program.atoms[atom].file]
            .object
            .damaged(format_args!("a relocation of type {kind} at {section}+{start:#x}: {cause}"))
    })
}

pub fn report_duplicates(program: &Program, live: &SectionSet) -> Result<()> {
    let mut by_symbol = Map::<SymbolId, Vec<_>>::default();
    for &(id, file) in &program.duplicates {
        let is_dead = program.symbols[id].location().is_some_and(|location| !live.contains(location.atom));
        if !(is_dead && program.config.symbols.allow_dead_duplicates) {
            by_symbol.entry(id).or_insert_with(|| vec![program.symbols[id].file]).push(file);
        }
    }
    program.config.common.reports.style.fail_on(&Vec::from_iter(by_symbol), |(id, files)| {
        Error::duplicate(program.spell(*id), files.iter().map(|&file| program.files[file].object.id))
    })
}

/// `used` are the names that a root or a live atom refers to, and that the output does not define for good.
pub fn report_undefined(
    program: &Program,
    live: &SectionSet,
    used: &[SymbolId],
    reporter: &Reporter,
) -> Result<()> {
    let options = &program.config.symbols;
    let is_reported = |&&id: &&SymbolId| match program.symbols[id].definition {
        Definition::Undefined => true,
        Definition::Lookup => {
            options.undefined == Undefined::Warning
                && !options.may_be_undefined.contains(program.names.texts[id])
        }
        _ => false,
    };
    let mut uses: Map<SymbolId, Vec<Location>> =
        used.iter().filter(is_reported).map(|&id| (id, Vec::new())).collect();
    if uses.is_empty() {
        return Ok(());
    }
    for (id, location) in find_uses(program, live, &uses) {
        uses[&id].push(location);
    }
    let symbol_map = SymbolMap::new(program);
    let describe = |(id, locations): &(SymbolId, Vec<Location>)| {
        let mut references = Vec::from_iter(
            locations.iter().take(MOST_REFERENCES).map(|&location| place(&symbol_map, location)),
        );
        if let Some((_, why)) = program.roots.iter().find(|(root, _)| root == id) {
            references.push(Place { file: why.to_string(), ..Place::default() });
        }
        let more = locations.len().saturating_sub(MOST_REFERENCES);
        Error::Undefined { symbol: program.spell(*id), references, more, hint: hint(program, *id) }
    };
    let (errors, warnings): (Vec<_>, Vec<_>) =
        uses.into_iter().partition(|(id, _)| !program.symbols[*id].is_imported());
    for warning in &warnings {
        reporter.warn(describe(warning));
    }
    program.config.common.reports.style.fail_on(&errors, describe)
}

fn find_uses(
    program: &Program,
    live: &SectionSet,
    wanted: &Map<SymbolId, Vec<Location>>,
) -> Vec<(SymbolId, Location)> {
    let uses = par::map_runs(program.atoms.len(), 1024, |run| {
        let mut uses = Vec::new();
        for atom in run.map(SectionId::new).filter(|&atom| live.contains(atom)) {
            let mut note = |target, offset| {
                if let Some(Target::Name(id)) = target
                    && wanted.contains_key(&id)
                {
                    uses.push((id, Location { atom, offset }));
                }
            };
            for relocation in program.relocations(atom) {
                note(Some(relocation.target), relocation.offset);
                note(relocation.subtrahend(), relocation.offset);
            }
            for function in program.functions(atom) {
                note(function.personality, function.start.offset);
            }
        }
        // An `adrp` and the instruction after it are one reference.
        uses.dedup_by_key(|&mut (id, location)| (id, location.atom));
        uses
    });
    uses.concat()
}

fn hint(program: &Program, id: SymbolId) -> String {
    let name = program.names.texts[id];
    let mut hint = String::new();
    let with_underscore = join!("_", name);
    if program
        .names
        .find(&with_underscore)
        .is_some_and(|other| program.symbols[other].definition != Definition::Undefined)
    {
        hint += &format!("did you mean {with_underscore}? On macOS, a name of C starts with `_`\n");
    }
    for library in &program.missing_libraries {
        hint += &format!("held could not find {library}\n");
    }
    hint
}

/// For `-no_weak_imports` and `-no_inits`.
pub fn report_forbidden(program: &Program, live: &SectionSet, imports: &[SymbolId]) -> Result<()> {
    let config = program.config;
    let mut causes = Vec::new();
    if config.symbols.forbids_weak_imports {
        for &id in imports.iter().filter(|&&id| program.is_weak_import(id)) {
            causes.push((
                program.symbols[id].file,
                format!("-no_weak_imports: it imports {} weakly", program.spell(id)),
            ));
        }
    }
    if config.dyld.forbids_initializers {
        for atom in live.iter().filter(|&atom| program.atoms[atom].size > 0) {
            if matches!(
                program.section_of(atom).flags & SECTION_TYPE,
                S_MOD_INIT_FUNC_POINTERS | S_INIT_FUNC_OFFSETS
            ) {
                causes.push((program.atoms[atom].file, "-no_inits: it has an initialiser".into()));
            }
        }
    }
    config
        .common
        .reports
        .style
        .fail_on(&causes, |(file, cause)| Error::bad_file(program.files[*file].object.id, cause))
}

pub fn report_bad_references(program: &Program, references: &[BadReference]) -> Result<()> {
    if references.is_empty() {
        return Ok(());
    }
    let symbol_map = SymbolMap::new(program);
    program.config.common.reports.style.fail_on(references, |bad| {
        let name = match bad.target {
            Target::Place(location) => symbol_map.spot(location).name,
            Target::Name(id) => program.spell(id),
            Target::Absolute(value) => format!("the address {:#x}", u64::from_le_bytes(value)),
            Target::Dropped => "a symbol".into(),
        };
        let (cause, hint) = match bad.fault {
            Fault::Field(RelocationError::OutOfRange { value, min, max }) => {
                (format!("is out of range: {value} is not in [{min}, {max}]"), "")
            }
            Fault::Field(RelocationError::Misaligned { alignment, .. }) => {
                (format!("needs an address that is a multiple of {alignment}"), "")
            }
            Fault::Field(_) => ("is in an instruction that does not load from the GOT".into(), ""),
            Fault::Imported => (
                "is direct, but that is in a dylib".into(),
                "it has to go through the GOT or a stub; declare it without hidden visibility, and call it with no offset",
            ),
            Fault::Dropped => ("leads into a section that is not linked".into(), ""),
            Fault::ReadOnly => (
                "is a pointer in a read-only segment, which dyld cannot set".into(),
                "move data to __DATA,__const; compile code without -mcmodel=large",
            ),
            Fault::NeedsFixedAddress => ("is an address of 32 bits, which dyld cannot set".into(), ""),
            Fault::Absolute => ("is relative, and would move with the output".into(), ""),
            Fault::ThreadLocal => ("is plain, but that is a thread-local variable".into(), ""),
            Fault::NotThreadLocal => ("is for a thread-local variable, but that is none".into(), ""),
        };
        Error::Relocation {
            cause: format!("a reference to {name} {cause}"),
            place: Box::new(place(&symbol_map, bad.place)),
            hint: hint.into(),
        }
    })
}
