//! What is left of a weak definition or a common symbol that has lost its name to another.
//!
//! The code beside such a copy now uses the winner, and still counts on the copy's alignment and size.

use index_vec::IndexSlice;

use crate::base::reporter::Reporter;
use crate::macho::file::GlobalKind;
use crate::macho::model::symbol::{Location, Symbol, SymbolId, Target};
use crate::macho::program::{Atom, AtomFlags, Content, File, Program};
use crate::macho::resolve::{Claim, Table};
use crate::passes::graph::FileId;

/// Compilers align functions up to this far for speed alone, and it is not worth the padding to keep that.
const USUAL_CODE_ALIGNMENT_LOG2: u8 = 4;
/// Where the descriptor of a thread-local variable refers to its initial value.
const INITIAL_VALUE_FIELD: u32 = 16;

pub struct Loser {
    name: SymbolId,
    location: Location,
}

/// The file's targets must still be its own places. `atoms` are its own too, and have the ids from `first_id` on.
pub fn find(
    id: FileId,
    file: &File,
    atoms: &[Atom],
    first_id: u32,
    symbols: &IndexSlice<SymbolId, [Symbol]>,
) -> Vec<Loser> {
    let mut losers = Vec::new();
    for global in file.globals.iter().filter(|global| global.kind == GlobalKind::Defined) {
        let winner = &symbols[global.id];
        if (winner.file, winner.index) != (id, global.index)
            && let Target::Place(location) = file.targets[global.index as usize]
        {
            let atom = &atoms[(location.atom.0 - first_id) as usize];
            if !atom.has(AtomFlags::CODE) || atom.alignment_log2 > USUAL_CODE_ALIGNMENT_LOG2 {
                losers.push(Loser { name: global.id, location });
            }
        }
    }
    losers
}

pub fn align_winners(program: &mut Program, losers: &[Loser]) {
    for loser in losers {
        let Some(winner) = program.symbols[loser.name].location() else { continue };
        let (Some(from), Some(to)) = (storage(program, loser.location), storage(program, winner)) else {
            continue;
        };
        let alignment_log2 = program.atoms[from.atom].alignment_log2_at(from.offset);
        align(&mut program.atoms[to.atom], to.offset, alignment_log2);
    }
}

/// Aligns each definition that takes the place of a common symbol, and warns if it is too small.
pub fn replace_commons(program: &mut Program, table: &Table, reporter: &Reporter) {
    for (&name, &(size, alignment_log2)) in &table.commons {
        let symbol = program.symbols[name];
        let Some(winner) = symbol.location().filter(|_| table.entries[name].claim == Claim::Object) else {
            continue;
        };
        let room = program.atoms[winner.atom].size.saturating_sub(winner.offset);
        if u64::from(room) < size {
            let (name, file) = (program.spell(name), program.files[symbol.file].object.id);
            reporter.warn(format_args!(
                "the common symbol {name} has {size} bytes, but its definition in {file} has at most {room}"
            ));
        }
        align(&mut program.atoms[winner.atom], winner.offset, alignment_log2);
    }
}

/// Where the value of the symbol at `location` lies. The symbol of a thread-local variable names only a descriptor.
fn storage(program: &Program, location: Location) -> Option<Location> {
    if program.section_of(location.atom).content != Content::ThreadVariables {
        return Some(location);
    }
    let field = location.offset.checked_add(INITIAL_VALUE_FIELD)?;
    let relocation =
        program.checked_relocations(location.atom).within(field, field.checked_add(1)?).next()?.ok()?;
    let Location { atom, offset } = program.location(relocation.target)?;
    Some(Location { atom, offset: offset.wrapping_add(relocation.addend as u32) })
}

/// Aligns the byte at `offset`, unless that would misalign something else in the atom.
fn align(atom: &mut Atom, offset: u32, alignment_log2: u8) {
    let present = atom.alignment_log2_at(offset);
    let is_one_variable =
        offset == 0 && !atom.has(AtomFlags::CODE) && !atom.has(AtomFlags::HAS_INNER_SYMBOLS);
    if present < alignment_log2
        && (is_one_variable || present == atom.alignment_log2)
        && let Ok(skew) = u16::try_from(offset.wrapping_neg() % (1 << alignment_log2))
    {
        atom.alignment_log2 = alignment_log2;
        atom.skew = skew;
    }
}
