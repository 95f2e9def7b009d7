//! Shows a Mach-O program to identical code folding. Equal literals are merged by the same pass, with or without `--icf`.

use gimli::DwEhPe;
use tracing::debug;
use xxhash_rust::xxh3::xxh3_64;

use super::foldable::Rules;
use crate::base::par;
use crate::cli::value::Icf;
use crate::macho::model::relocation::{Access, Form, Relocation};
use crate::macho::model::symbol::{Location, Target};
use crate::macho::program::{AtomFlags, Fde, Function, Program};
use crate::passes::graph::{Fold, SectionId, SectionSet};
use crate::passes::handlers::HandlerMap;
use crate::passes::icf::{self, Folded};

pub fn fold(program: &Program, live: &SectionSet) -> Vec<Folded> {
    let rules =
        if program.config.common.passes.icf() == Icf::None { None } else { Some(Rules::new(program, live)) };
    let is_candidate = |&id: &SectionId| {
        live.contains(id)
            && (program.atoms[id].has(AtomFlags::LITERAL)
                || rules.as_ref().is_some_and(|rules| rules.obstacle(id).is_none()))
    };
    let candidates = par::map_runs(program.atoms.len(), 1 << 13, |run| {
        Vec::from_iter(run.map(SectionId::new).filter(is_candidate))
    })
    .concat();
    let folded = icf::fold(&Graph { program, rules: rules.as_ref() }, &candidates);
    let saved_bytes = || folded.iter().map(|fold| u64::from(program.atoms[fold.section].size)).sum::<u64>();
    debug!(target: "stats", candidates = candidates.len(), folded = folded.len(), saved_bytes = saved_bytes());
    folded
}

/// A survivor has to be as well aligned as each atom that it stands for.
pub fn align_survivors(program: &mut Program, folded: &[Folded]) {
    for fold in folded {
        let alignment_log2 = program.atoms[fold.section].alignment_log2;
        let survivor = &mut program.atoms[fold.survivor];
        survivor.alignment_log2 = survivor.alignment_log2.max(alignment_log2);
    }
}

/// A caught type is `None` for `catch (...)`. Gives `None` if the table cannot be read.
pub fn handler_map(program: &Program, table: Location) -> Option<HandlerMap<Option<Target>>> {
    let data = program.data(table.atom);
    let relocation_at = |atom, offset: u32| {
        program.checked_relocations(atom).within(offset, offset.saturating_add(1)).flatten().next()
    };
    HandlerMap::read_lsda(data, table.offset as usize, |offset, encoding| {
        let Some(entry) = relocation_at(table.atom, offset as u32) else {
            return if data.get(offset..)?.starts_with(&[0; 4]) { Some(None) } else { None };
        };
        // On x86-64, the addend only makes the distance count from the field's start.
        let counts_from_field =
            matches!(entry.form, Form::Relative(to_end) if entry.addend == i64::from(to_end));
        let is_by_slot = DwEhPe(encoding).is_indirect() && entry.access == Access::Slot && counts_from_field;
        if is_by_slot { Some(Some(entry.target)) } else { None }
    })
}

struct Graph<'p, 'a> {
    program: &'p Program<'a>,
    rules: Option<&'p Rules<'p, 'a>>,
}

/// Gathers all that bears on an atom's meaning.
struct Description<'d> {
    shape: &'d mut Vec<u8>,
    targets: &'d mut Vec<SectionId>,
}

impl Description<'_> {
    fn number(&mut self, number: impl Into<u64>) {
        self.shape.extend(number.into().to_le_bytes());
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.shape.extend_from_slice(bytes);
    }

    fn target(&mut self, target: Option<Target>) {
        let (tag, value) = match target {
            Some(Target::Place(location)) => {
                self.targets.push(location.atom);
                (0, location.offset.into())
            }
            Some(Target::Name(id)) => (1, id.0.into()),
            Some(Target::Absolute(value)) => (2, u64::from_le_bytes(value)),
            Some(Target::Dropped) => (3, 0),
            None => (4, 0),
        };
        self.shape.push(tag);
        self.number(value);
    }

    fn relocation(&mut self, relocation: Relocation) {
        let form = match relocation.form {
            Form::Relative(to_end) => to_end,
            Form::Pointer => 16,
            Form::Absolute32 => 17,
            Form::Difference32(_) => 18,
            Form::Difference64(_) => 19,
            Form::ImageOffset => 20,
            Form::Branch => 21,
            Form::Page => 22,
            Form::PageOffset => 23,
        };
        self.shape.extend([form, relocation.access as u8]);
        self.shape.extend(relocation.offset.to_le_bytes());
        self.number(relocation.addend as u64);
        self.target(Some(relocation.target));
        if relocation.subtrahend().is_some() {
            self.target(relocation.subtrahend());
        }
    }

    fn function(&mut self, program: &Program, function: &Function) -> Option<()> {
        for number in
            [function.start.offset, function.length, function.encoding, function.fde.is_some().into()]
        {
            self.number(number);
        }
        self.target(function.personality);
        if let Some(index) = function.fde {
            let file = &program.files[program.atoms[function.start.atom].file];
            let fde = &file.fdes[index as usize];
            let cie = &file.cies[fde.cie as usize];
            for part in cie.around_personality() {
                self.bytes(part);
            }
            self.bytes(&fde.bytes[Fde::START_FIELD + cie.start_size..fde.lsda_field as usize]);
            self.bytes(&fde.bytes[fde.lsda_field as usize + cie.lsda_size..]);
        }
        self.number(function.lsda.is_some());
        if let Some(table) = function.lsda {
            let targets = &mut *self.targets;
            handler_map(program, table)?
                .write_canonical(self.shape, |&caught, shape| Description { shape, targets }.target(caught));
        }
        Some(())
    }
}

impl Graph<'_, '_> {
    /// Equal atoms of two objects then have different bytes, so those are compared as a part of the description.
    fn has_addresses_in_fields(&self, id: SectionId) -> bool {
        self.program.checked_relocations(id).names_a_section()
    }

    fn bytes_outside_fields(&self, id: SectionId) -> Vec<u8> {
        let mut bytes = self.program.data(id).to_vec();
        for relocation in self.program.relocations(id).filter(|relocation| relocation.form.fills_its_field())
        {
            bytes[relocation.offset as usize..][..relocation.form.size()].fill(0);
        }
        bytes
    }
}

impl Fold for Graph<'_, '_> {
    fn section_count(&self) -> usize {
        self.program.atoms.len()
    }

    fn key(&self, id: SectionId) -> u64 {
        let atom = &self.program.atoms[id];
        // Most literals share their sizes with others, and are short.
        if atom.has(AtomFlags::LITERAL) {
            return xxh3_64(self.contents(id));
        }
        u64::from(atom.size) << 32 | atom.records.len() as u64
    }

    fn contents(&self, id: SectionId) -> &[u8] {
        if self.has_addresses_in_fields(id) { &[] } else { self.program.data(id) }
    }

    fn describe(&self, id: SectionId, shape: &mut Vec<u8>, targets: &mut Vec<SectionId>) -> Option<()> {
        let program = self.program;
        let atom = &program.atoms[id];
        if !atom.has(AtomFlags::LITERAL) && self.rules?.obstacle_in_code(id).is_some() {
            return None;
        }
        let name = program.section_of(id).name;
        let mut description = Description { shape, targets };
        description.bytes(name.segment);
        description.bytes(name.section);
        if self.has_addresses_in_fields(id) {
            description.bytes(&self.bytes_outside_fields(id));
        }
        // A skew means something only with its own alignment.
        description.number(if atom.skew == 0 {
            0
        } else {
            u32::from(atom.skew) << 8 | u32::from(atom.alignment_log2)
        });
        description.number(program.functions(id).len() as u64);
        for function in program.functions(id) {
            description.function(program, function)?;
        }
        for relocation in program.relocations(id) {
            description.relocation(relocation);
        }
        Some(())
    }
}
