//! Placement for `-r`, which joins sections only where the final link could not tell the difference.

use object::elf;

use super::matcher::Matcher;
use super::{Description, DescriptionId, Item, Output, OutputId, Placement};
use crate::base::glob::Glob;
use crate::base::par::{self, Map, Set};
use crate::base::sys::Bytes;
use crate::elf::file::FileList;
use crate::elf::model::record::SectionRecord;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Config, Orphans};
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::passes::graph::SectionId;

/// Sections of one name share an output if they agree on this.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Shape {
    Plain {
        /// The flags that must not spread from one section to another.
        flags: u64,
        pieces: Option<PieceShape>,
    },
    /// It follows a parent in this output.
    Following(OutputId),
    Alone(SectionId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PieceShape {
    size: u64,
    alignment_log2: u8,
}

pub struct RelocatablePlacer<'b, 'a> {
    pub config: &'b Config<'a>,
    pub files: &'b FileList<'a>,
    pub sections: &'b Sections<'a>,
    pub matcher: &'b Matcher<'b, 'a>,
    pub unique: &'b [Glob],
    pub has_layout: bool,
}

impl<'a> RelocatablePlacer<'_, 'a> {
    pub fn place(&self, mut placement: Placement<'a>) -> Placement<'a> {
        let sections = self.sections;
        placement.description_of =
            par::map_range(0..sections.all.len(), |index| self.find(SectionId(index as u32))).into();
        let mut descriptions = Map::default();
        let mut names = Set::default();
        // A dependent section goes by its parent's output, so the parents come first.
        let (dependents, others): (Vec<_>, Vec<_>) =
            sections.all.indices().partition(|&id| sections[id].has_all(SectionFlags::LINK_ORDER));
        for id in others.into_iter().chain(dependents) {
            match placement.description_of[id] {
                DescriptionId::UNPLACED => {
                    let name = sections.name(self.files, id);
                    let shape = self.shape(&placement, id);
                    placement.description_of[id] = *descriptions.entry((name, shape)).or_insert_with(|| {
                        // The first of a name may join the output that a script gives that name.
                        if matches!(shape, Shape::Plain { .. }) && names.insert(name) {
                            placement.add_description(name)
                        } else {
                            placement.add_own_output(name)
                        }
                    });
                }
                DescriptionId::DISCARD => {}
                description => {
                    if placement.descriptions[description].keep {
                        placement.kept.push(id);
                    }
                }
            }
        }
        placement
    }

    fn is_grouped(&self, id: SectionId) -> bool {
        self.config.duties().keeps_groups && self.sections.is_grouped(self.files, id)
    }

    fn find(&self, id: SectionId) -> DescriptionId {
        let section = &self.sections[id];
        let options = &self.config.output;
        let is_common = section.is_common();
        if SyntheticSection::of(id).is_some_and(|synthetic| !synthetic.is_in_objects()) {
            return DescriptionId::DISCARD;
        }
        if section.class == Class::Dropped || (is_common && !self.config.duties().allocates_commons) {
            return DescriptionId::of(section.class);
        }
        let is_ranked = matches!(section.class, Class::InitArray | Class::FiniArray);
        let discards = self.has_layout && self.config.layout.orphans == Orphans::Discard;
        match self.matcher.find(id) {
            Some(DescriptionId::DISCARD) => DescriptionId::DISCARD,
            // As in GNU ld, a script can discard the member of a group, but not take it out.
            Some(_) if self.is_grouped(id) => DescriptionId::UNPLACED,
            Some(description) => description,
            None if is_common => DescriptionId::of(section.class),
            None if discards && !section.has_all(SectionFlags::SYNTHETIC) => DescriptionId::DISCARD,
            None if self.is_grouped(id) || is_ranked || section.has_all(SectionFlags::LINK_ORDER) => {
                DescriptionId::UNPLACED
            }
            None if options.join_by_prefix => DescriptionId::of(section.class),
            None => DescriptionId::UNPLACED,
        }
    }

    fn shape(&self, placement: &Placement, id: SectionId) -> Shape {
        let section = &self.sections[id];
        let header = self.sections.header(self.files, id);
        let name = self.sections.name(self.files, id);
        let flags = header.flags();
        let is_unique = section.class != Class::EhFrame && self.unique.iter().any(|glob| glob.matches(name));
        if self.is_grouped(id) || is_unique {
            return Shape::Alone(id);
        }
        if section.has_all(SectionFlags::LINK_ORDER) {
            return Shape::Following(placement.output_of(self.sections.parent(self.files, id)));
        }
        let mut compared = elf::SHF_ALLOC | elf::SHF_TLS | elf::SHF_EXCLUDE;
        let mut pieces = None;
        if section.has_all(SectionFlags::MERGED) {
            compared |= elf::SHF_STRINGS;
            pieces = Some(PieceShape { size: header.entry_size(), alignment_log2: section.alignment_log2 });
        }
        Shape::Plain { flags: flags & u64::from(compared), pieces }
    }
}

impl<'a> Placement<'a> {
    fn add_own_output(&mut self, name: Bytes<'a>) -> DescriptionId {
        let description = DescriptionId(self.descriptions.len() as u32);
        let output =
            self.outputs.push(Output { name, script: None, items: vec![Item::Description(description)] });
        self.descriptions.push(Description { output, ..Description::default() })
    }
}
