//! Decides which output section each input section belongs to, before anything is known to be live.
//!
//! An output section is a list of items, and the item that holds input sections is an input section description. A script
//! makes a description of each of its descriptions. Each class has one too, for what no script takes.

mod matcher;
mod relocatable;

use index_vec::IndexVec;

use super::file::FileList;
use super::options::{Config, Orphans};
use super::scripts::{Line, Scripts};
use super::section::{Class, SectionFlags, Sections};
use crate::base::glob::Glob;
use crate::base::ids::define_id;
use crate::base::par::{self, Map};
use crate::base::sys::Bytes;
use crate::passes::graph::SectionId;
use crate::script::ast::{Assertion, Assignment, Content, Insert, Location, OutputSection, Sort};

define_id! {
    /// An output section, which may yet turn out empty.
    OutputId
}

define_id! {
    /// A run of input sections in an output section. The first descriptions are those of the classes.
    DescriptionId
}

impl DescriptionId {
    pub const DISCARD: Self = Self::of(Class::Dropped);
    const UNPLACED: Self = Self::of(Class::Named);

    pub const fn of(class: Class) -> Self {
        Self(class as u32)
    }
}

#[derive(Default)]
pub struct Placement<'a> {
    pub outputs: IndexVec<OutputId, Output<'a>>,
    pub descriptions: IndexVec<DescriptionId, Description>,
    pub description_of: IndexVec<SectionId, DescriptionId>,
    /// The first output of each name.
    pub by_name: Map<Bytes<'a>, OutputId>,
    /// What the scripts say, in order. The outputs that it lacks are fitted in by `layout`.
    pub steps: Vec<Step<'a>>,
    pub inserts: Vec<(Insert<'a>, Location<'a>, Vec<Step<'a>>)>,
    /// What `KEEP` names.
    pub kept: Vec<SectionId>,
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Assign(&'a Assignment<'a>),
    Assert(&'a Assertion<'a>),
    Output(OutputId),
}

pub struct Output<'a> {
    pub name: Bytes<'a>,
    pub script: Option<&'a OutputSection<'a>>,
    pub items: Vec<Item<'a>>,
}

#[derive(Clone, Copy)]
pub enum Item<'a> {
    Description(DescriptionId),
    /// Anything but a description of input sections.
    Script(&'a Content<'a>),
}

#[derive(Clone, Default)]
pub struct Description {
    pub output: OutputId,
    /// The outer key first.
    pub sort: Vec<Sort>,
    pub by_file_name: bool,
    pub reverse: bool,
    pub keep: bool,
    pub is_scripted: bool,
    /// A script's description that takes a whole kind of section, as `*(.text .text.*)` does, and so makes no table.
    pub is_catch_all: bool,
}

pub fn place<'a>(
    config: &Config<'a>,
    scripts: &Scripts<'a>,
    files: &FileList<'a>,
    sections: &Sections<'a>,
) -> Placement<'a> {
    let descriptions = vec![Description::default(); Class::PREFIXES.len() + 2].into();
    let mut placement = Placement { descriptions, ..Placement::default() };
    let mut matcher = matcher::Matcher::new(config, files, sections);
    let mut steps_of = |lines: &[Line<'a>]| -> Vec<Step<'a>> {
        let step = |line: &Line<'a>| match *line {
            Line::Assign(assignment) => Some(Step::Assign(assignment)),
            Line::Assert(assertion) => Some(Step::Assert(assertion)),
            Line::Section(section) => matcher.add(section, &mut placement).map(Step::Output),
        };
        lines.iter().filter_map(step).collect()
    };
    let inserts = scripts.inserts.iter().map(|(insert, at, lines)| (*insert, *at, steps_of(lines))).collect();
    placement.steps = steps_of(&scripts.statements);
    placement.inserts = inserts;
    placement.add_class_descriptions(config);

    let unique: Vec<Glob> = config.layout.unique_patterns.iter().map(Glob::new).collect();
    if !config.duties().joins_sections {
        let matcher = &matcher;
        let unique = &unique;
        let has_layout = scripts.has_layout;
        return relocatable::RelocatablePlacer { config, files, sections, matcher, unique, has_layout }
            .place(placement);
    }
    let is_plain = matcher.is_empty() && unique.is_empty() && !scripts.has_layout;
    let description_of = |id: SectionId| match sections[id].class {
        class if is_plain || class == Class::Dropped => DescriptionId::of(class),
        _ => matcher
            .find(id)
            .unwrap_or_else(|| orphan_description(config, scripts, files, sections, &unique, id)),
    };
    let runs = par::map_runs(sections.all.len(), 1 << 13, |run| {
        run.map(|at| description_of(SectionId(at as u32))).collect::<Vec<_>>()
    });
    placement.description_of = runs.concat().into();

    let mut named = Map::default();
    let mut place_by_name = |placement: &mut Placement<'a>, id: SectionId, name: Bytes<'a>| {
        placement.description_of[id] =
            *named.entry(name).or_insert_with(|| placement.add_description(name, Description::default()));
    };
    if is_plain {
        let all = sections.by_file.iter().flat_map(|file_sections| &file_sections.named);
        for &(id, name) in all {
            place_by_name(&mut placement, id, output_name(name));
        }
        return placement;
    }
    for id in sections.all.indices() {
        match placement.description_of[id] {
            DescriptionId::UNPLACED => {
                place_by_name(&mut placement, id, output_name(sections.name(files, id)))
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

/// A static program's relocations go by this name only so that scripts can find them.
fn output_name<'a>(name: Bytes<'a>) -> Bytes<'a> {
    if name == b".rela.iplt" { b".rela.plt" } else { name }
}

fn orphan_description(
    config: &Config,
    scripts: &Scripts,
    files: &FileList,
    sections: &Sections,
    unique: &[Glob],
    id: SectionId,
) -> DescriptionId {
    let section = &sections[id];
    let is_linkers = section.has_all(SectionFlags::SYNTHETIC) || section.is_common();
    let is_gathered = matches!(section.class, Class::InitArray | Class::FiniArray | Class::EhFrame);
    if scripts.has_layout && config.layout.orphans == Orphans::Discard && !is_linkers {
        DescriptionId::DISCARD
    } else if is_linkers || is_gathered {
        DescriptionId::of(section.class)
    } else if scripts.has_layout || unique.iter().any(|glob| glob.matches(sections.name(files, id))) {
        DescriptionId::UNPLACED
    } else {
        DescriptionId::of(section.class)
    }
}

impl<'a> Placement<'a> {
    fn add_class_descriptions(&mut self, config: &Config<'a>) {
        for (class, prefix) in Class::PREFIXES {
            let name = if class.is_text() && !config.layout.keep_text_prefixes { ".text" } else { prefix };
            let sort = match class {
                Class::InitArray | Class::FiniArray => vec![Sort::InitPriority],
                _ => Vec::new(),
            };
            let output = self.output_named(name.as_bytes());
            self.descriptions[DescriptionId::of(class)] =
                Description { output, sort, ..Description::default() };
            self.outputs[output].items.push(Item::Description(DescriptionId::of(class)));
        }
    }

    fn output_named(&mut self, name: Bytes<'a>) -> OutputId {
        *self
            .by_name
            .entry(name)
            .or_insert_with(|| self.outputs.push(Output { name, script: None, items: Vec::new() }))
    }

    fn add_description(&mut self, name: Bytes<'a>, description: Description) -> DescriptionId {
        let output = self.output_named(name);
        let description = self.descriptions.push(Description { output, ..description });
        self.outputs[output].items.push(Item::Description(description));
        description
    }

    #[inline]
    pub fn is_discarded(&self, section: SectionId) -> bool {
        self.description_of[section] == DescriptionId::DISCARD
    }

    #[inline]
    pub fn output_of(&self, section: SectionId) -> OutputId {
        self.descriptions[self.description_of[section]].output
    }

    /// The description within which a section may be moved or replaced: a script's own, else its output's first.
    pub fn reorder_scope(&self, section: SectionId) -> DescriptionId {
        let first_choice = self.description_of[section];
        if self.descriptions[first_choice].is_scripted {
            return first_choice;
        }
        self.outputs[self.descriptions[first_choice].output]
            .descriptions()
            .find(|&description| !self.descriptions[description].is_scripted)
            .unwrap_or(first_choice)
    }
}

impl<'a> Output<'a> {
    pub fn descriptions(&self) -> impl Iterator<Item = DescriptionId> {
        self.items.iter().filter_map(|item| {
            if let Item::Description(description) = item { Some(*description) } else { None }
        })
    }
}
