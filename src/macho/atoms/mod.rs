//! Builds the [`Program`] from the linked files.

mod definitions;
mod frames;
mod losers;
mod made;
mod objc;
mod sections;
mod split;
mod unwind;

use tracing::{debug, info_span};

use super::model::symbol::{Location, Target};
use super::options::Config;
use super::program::{Atom, File, Program, target_of};
use super::resolve::Resolution;
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::ids::{ParMap, Spans};
use crate::base::par;
use crate::base::reporter::Reporter;
use crate::base::sys::Bytes;
use crate::passes::graph::{FileId, SectionId};
use split::Split;

/// `new_sections` has the contents of each section that a flag adds.
pub fn build<'a>(
    config: &'a Config<'a>,
    arena: &'a Arena,
    resolution: Resolution<'a>,
    new_sections: &[Bytes<'a>],
    reporter: &Reporter,
) -> Result<Program<'a>> {
    let Resolution { mut table, files, dylibs, roots, extractions, missing_libraries } = resolution;
    let span = info_span!("atoms").entered();
    let splits = files.try_par_map(|id, (candidate, globals)| {
        split::split(config, arena, &table, id, &candidate.object, globals)
    })?;
    let spans = Spans::<FileId, SectionId>::new("atoms", splits.iter().map(|split| split.atoms.len()))?;
    let mut all_atoms = Vec::new();
    let mut linked = Vec::new();
    let mut aliases_of_losers = Vec::new();
    for ((candidate, globals), Split { sections, atoms, places, aliases }) in files.into_iter().zip(splits) {
        all_atoms.push(atoms);
        aliases_of_losers.push(aliases);
        linked.push(File {
            object: candidate.object,
            own_path: candidate.own_path,
            is_compiled: candidate.is_compiled,
            globals,
            sections,
            targets: places,
            functions: Vec::new(),
            cies: Vec::new(),
            fdes: Vec::new(),
        });
    }
    let mut atoms = par::repeat(Atom::default(), spans.total());
    par::map_slices(&mut atoms, spans.starts(), |index, own| own.clone_from_slice(&all_atoms[index]));
    drop(all_atoms);
    par::map_mut(&mut linked, |index, file| give_ids(file, spans.starts()[index]));
    debug!(target: "stats", atoms = atoms.len());
    drop(span);

    let span = info_span!("symbols").entered();
    let mut program = Program {
        config,
        arena,
        symbols: definitions::of_objects(&table, &linked),
        names: std::mem::take(&mut table.names),
        files: linked.into(),
        atoms: atoms.into(),
        dylibs,
        roots,
        markers: Vec::new(),
        binder_cache: SectionId(0),
        extractions,
        duplicates: std::mem::take(&mut table.duplicates),
        missing_libraries,
    };
    definitions::complete(&mut program, &table, reporter)?;
    drop(span);

    let _span = info_span!("frames").entered();
    let Program { files, atoms, symbols, .. } = &mut program;
    let mut jobs = Vec::new();
    let mut rest = &mut atoms.raw[..];
    for (id, file) in files.iter_mut_enumerated() {
        jobs.push((file, rest.split_off_mut(..spans.range(id).len()).expect("each file has its atoms")));
    }
    let results = par::map_mut(&mut jobs, |index, (file, atoms)| {
        let first_id = spans.starts()[index];
        let losers = losers::find(FileId::new(index), file, atoms, first_id, symbols);
        for global in &file.globals {
            file.targets[global.index as usize] = target_of(global.id, &symbols[global.id]);
        }
        for &(local, name) in &aliases_of_losers[index] {
            file.targets[local as usize] = symbols[name].location().map_or(Target::Name(name), Target::Place);
        }
        unwind::read(config, file, atoms, first_id).map(|()| losers)
    });
    for losers in results {
        losers::align_winners(&mut program, &losers?);
    }
    losers::replace_commons(&mut program, &table, reporter);
    made::add_sections(&mut program, new_sections)?;
    objc::complete(&mut program)?;
    Ok(program)
}

/// So far, the file's atoms have been numbered from zero.
fn give_ids(file: &mut File, first_id: u32) {
    for section in &mut file.sections {
        section.atoms = section.atoms.start + first_id..section.atoms.end + first_id;
    }
    for target in &mut file.targets {
        if let Target::Place(Location { atom, .. }) = target {
            atom.0 += first_id;
        }
    }
}
