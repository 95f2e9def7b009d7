//! Cuts an object's sections into atoms.
//!
//! An object with `MH_SUBSECTIONS_VIA_SYMBOLS` promises that each symbol starts something which can be moved or dropped
//! alone. An *alternate entry* is a symbol that does not. Without the promise a section is one atom. Literals are
//! always cut apart, with or without symbols.

use object::{LittleEndian as LE, macho};

use super::sections;
use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::macho::file::{Global, GlobalKind, Object, is_external};
use crate::macho::model::names::{DATA, SectionName};
use crate::macho::model::symbol::{Location, SymbolId, Target};
use crate::macho::options::Config;
use crate::macho::program::{Atom, AtomFlags, Body, Content, InputSection};
use crate::macho::resolve::{Claim, Table};
use crate::passes::graph::{FileId, SectionId};

/// The atoms are numbered from zero.
pub struct Split<'a> {
    pub sections: Vec<InputSection<'a>>,
    pub atoms: Vec<Atom>,
    /// Where the object itself has each of its symbols.
    pub places: Vec<Target>,
    /// The local symbols that name a weak definition which has lost, each with that definition's name.
    pub aliases: Vec<(u32, SymbolId)>,
}

/// A symbol that lies in a section.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Label {
    section: u8,
    offset: u32,
    index: u32,
}

pub fn split<'a>(
    config: &Config,
    arena: &'a Arena,
    table: &Table,
    file: FileId,
    object: &Object<'a>,
    globals: &[Global],
) -> Result<Split<'a>> {
    let mut split = Split {
        sections: Vec::new(),
        atoms: Vec::new(),
        places: vec![Target::Dropped; object.symbols.len()],
        aliases: Vec::new(),
    };
    let mut alignments = Vec::new();
    for header in object.sections {
        let (section, alignment_log2) = sections::read(config, arena, object, header)?;
        split.sections.push(section);
        alignments.push(alignment_log2);
    }
    let labels = split.find_labels(object)?;
    split.atoms.reserve(labels.len());
    let mut rest = &labels[..];
    for (index, alignment_log2) in alignments.into_iter().enumerate() {
        let own = rest
            .split_off(..rest.partition_point(|label| usize::from(label.section) == index))
            .expect("it is a part");
        let whole = Atom {
            file,
            section: index as u32,
            alignment_log2,
            flags: flags_of(config, &split.sections[index]),
            ..Atom::default()
        };
        split.cut(object, whole, own)?;
    }
    if object.has_subsections {
        split.drop_losers(table, file, object, globals, &labels);
    }
    split.add_commons(table, file, object, globals)?;
    Ok(split)
}

/// What all atoms of a section have in common.
fn flags_of(config: &Config, section: &InputSection) -> AtomFlags {
    let is_run_by_dyld = matches!(
        section.flags & macho::SECTION_TYPE,
        macho::S_MOD_INIT_FUNC_POINTERS
            | macho::S_MOD_TERM_FUNC_POINTERS
            | macho::S_INIT_FUNC_OFFSETS
            | macho::S_INTERPOSING
    );
    // The runtime of Objective-C compares the names of selectors by their addresses.
    let merges_strings = !config.layout.keeps_equal_strings || section.name.section == "__objc_methname";
    let mut flags = AtomFlags::empty();
    flags.set(AtomFlags::CODE, section.content == Content::Code);
    flags.set(AtomFlags::RETAINED, is_run_by_dyld || section.flags & macho::S_ATTR_NO_DEAD_STRIP != 0);
    flags.set(AtomFlags::LIVE_SUPPORT, section.flags & macho::S_ATTR_LIVE_SUPPORT != 0);
    flags.set(
        AtomFlags::LITERAL,
        matches!(section.content, Content::Literals(_))
            || (section.content == Content::Strings && merges_strings),
    );
    flags
}

impl<'a> Split<'a> {
    /// Gives them sorted. It also notes the absolute symbols.
    fn find_labels(&mut self, object: &Object) -> Result<Vec<Label>> {
        let mut labels = Vec::with_capacity(object.symbols.len());
        for (symbol, index) in object.symbols.iter().zip(0..) {
            let value = symbol.n_value.get(LE);
            match symbol.n_type & (macho::N_STAB | macho::N_TYPE) {
                macho::N_ABS => self.places[index as usize] = Target::Absolute(value.to_le_bytes()),
                macho::N_SECT => {
                    let outside = || {
                        object
                            .damaged(format_args!("{} lies outside its section", object.symbol_name(symbol)))
                    };
                    let number = symbol.n_sect.checked_sub(1).ok_or_else(outside)?;
                    let section = self.sections.get(usize::from(number)).ok_or_else(outside)?;
                    if section.content != Content::Dropped {
                        let offset =
                            u32::try_from(value.wrapping_sub(section.address)).map_err(|_| outside())?;
                        labels.push(Label { section: number, offset, index });
                    }
                    if symbol.n_desc.get(LE) & macho::N_SYMBOL_RESOLVER != 0 {
                        let name = object.symbol_name(symbol);
                        return Err(Error::bad_file(
                            object.id,
                            format_args!("{name} is a .symbol_resolver, which is not supported"),
                        ));
                    }
                }
                _ => {}
            }
        }
        labels.sort_unstable();
        Ok(labels)
    }

    /// `whole` has what the section's atoms share.
    fn cut(&mut self, object: &Object, whole: Atom, labels: &[Label]) -> Result<()> {
        let section = &mut self.sections[whole.section as usize];
        let first = self.atoms.len();
        section.atoms = first as u32..first as u32;
        let mut start_at = |start: u32| self.atoms.push(Atom { start, ..whole.clone() });
        match (section.content, &section.body) {
            (Content::Dropped, _) => return Ok(()),
            (Content::Strings, Body::Stored { data, .. }) if !data.is_empty() => {
                let Some(ends) = data.strip_suffix(b"\0") else {
                    return Err(
                        object.damaged(format_args!("the last string of {} has no end", section.name))
                    );
                };
                start_at(0);
                for end in memchr::memchr_iter(0, ends) {
                    start_at(end as u32 + 1);
                }
            }
            (Content::Literals(unit), Body::Stored { data, .. }) if !data.is_empty() => {
                for start in (0..section.size).step_by(unit.into()) {
                    start_at(start);
                }
            }
            _ => {
                start_at(0);
                let mut last = 0;
                for label in labels {
                    let is_alternate =
                        object.symbols[label.index as usize].n_desc.get(LE) & macho::N_ALT_ENTRY != 0;
                    if object.has_subsections
                        && !is_alternate
                        && last < label.offset
                        && label.offset <= section.size
                    {
                        last = label.offset;
                        start_at(last);
                    }
                }
            }
        }
        section.atoms.end = self.atoms.len() as u32;
        measure(section, &mut self.atoms[first..]);
        self.place_labels(object, first, labels);
        Ok(())
    }

    /// The section's atoms are the last ones, from `index` on.
    fn place_labels(&mut self, object: &Object, mut index: usize, labels: &[Label]) {
        for label in labels {
            while self.atoms.get(index + 1).is_some_and(|next| next.start <= label.offset) {
                index += 1;
            }
            let atom = &mut self.atoms[index];
            let symbol = &object.symbols[label.index as usize];
            let offset = label.offset - atom.start;
            if offset > 0 {
                atom.flags |= AtomFlags::HAS_INNER_SYMBOLS;
            }
            if is_external(symbol) {
                atom.flags |= AtomFlags::HAS_EXTERNAL_SYMBOL;
            } else if symbol.n_desc.get(LE) & macho::N_NO_DEAD_STRIP != 0 {
                atom.flags |= AtomFlags::RETAINED;
            }
            self.places[label.index as usize] =
                Target::Place(Location { atom: SectionId::new(index), offset });
        }
    }

    /// An atom is of no use if all its external names have gone to other definitions.
    fn drop_losers(
        &mut self,
        table: &Table,
        file: FileId,
        object: &Object,
        globals: &[Global],
        labels: &[Label],
    ) {
        let mut lost_to = vec![None; self.atoms.len()];
        let mut has_won = vec![false; self.atoms.len()];
        for global in globals {
            if let Target::Place(location) = self.places[global.index as usize] {
                let entry = &table.entries[global.id];
                if (entry.file, entry.index) == (file, global.index) {
                    has_won[location.atom.index()] = true;
                } else if location.offset == 0 {
                    lost_to[location.atom.index()] = Some(global.id);
                }
            }
        }
        for label in labels {
            let Target::Place(location) = self.places[label.index as usize] else { continue };
            let index = location.atom.index();
            if let Some(name) = lost_to[index]
                && !has_won[index]
            {
                self.atoms[index].flags |= AtomFlags::ON_DEMAND;
                self.atoms[index].flags -= AtomFlags::RETAINED | AtomFlags::LIVE_SUPPORT;
                if location.offset == 0 && !is_external(&object.symbols[label.index as usize]) {
                    self.aliases.push((label.index, name));
                }
            }
        }
    }

    fn add_commons(
        &mut self,
        table: &Table,
        file: FileId,
        object: &Object,
        globals: &[Global],
    ) -> Result<()> {
        for global in globals.iter().filter(|global| global.kind == GlobalKind::Common) {
            let entry = &table.entries[global.id];
            if entry.claim != Claim::Common || (entry.file, entry.index) != (file, global.index) {
                continue;
            }
            let (size, alignment_log2) = table.commons[&global.id];
            let Ok(size) = u32::try_from(size) else {
                let name = table.names.texts[global.id];
                return Err(Error::bad_file(
                    object.id,
                    format_args!("the common symbol {name} must be smaller than 4 GiB"),
                ));
            };
            let index = self.atoms.len() as u32;
            self.places[global.index as usize] = Target::Place(Location::start_of(SectionId(index)));
            let section = self.sections.len() as u32;
            self.atoms.push(Atom {
                file,
                section,
                size,
                alignment_log2,
                flags: AtomFlags::HAS_EXTERNAL_SYMBOL,
                ..Atom::default()
            });
            self.sections.push(InputSection {
                name: SectionName::new(DATA, "__common"),
                flags: macho::S_ZEROFILL,
                content: Content::Data,
                address: 0,
                size,
                body: Body::Zeros,
                atoms: index..index + 1,
            });
        }
        Ok(())
    }
}

/// Gives each atom its size, its records and its alignment.
fn measure(section: &InputSection, atoms: &mut [Atom]) {
    let records = match section.body {
        Body::Stored { records, .. } => records,
        _ => &[],
    };
    let is_literal = matches!(section.content, Content::Strings | Content::Literals(_));
    let mut end = section.size;
    let mut next_record = 0;
    for atom in atoms.iter_mut().rev() {
        atom.size = end - atom.start;
        let count =
            records[next_record..].iter().take_while(|record| record.r_word0.get(LE) >= atom.start).count();
        atom.records = next_record as u32..(next_record + count) as u32;
        next_record += count;
        let greatest = atom.alignment_log2;
        atom.alignment_log2 = greatest.min(atom.start.trailing_zeros() as u8);
        if !is_literal && atom.alignment_log2 < greatest {
            keep_inner_alignment(atom, greatest);
        }
        end = atom.start;
    }
}

/// Assembly may align a constant that has no symbol of its own. So an atom that has room for such a thing keeps its
/// distance from a multiple of the alignment, as it does in ld64.
fn keep_inner_alignment(atom: &mut Atom, greatest: u8) {
    let start = u64::from(atom.start);
    for alignment_log2 in (atom.alignment_log2 + 1..=greatest.min(u16::BITS as u8)).rev() {
        let alignment = 1 << alignment_log2;
        if start.next_multiple_of(alignment) + alignment <= start + u64::from(atom.size) {
            atom.alignment_log2 = alignment_log2;
            atom.skew = (start % alignment) as u16;
            return;
        }
    }
}
