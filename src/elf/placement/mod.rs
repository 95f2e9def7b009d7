//! Decides which output section each input section belongs to, before anything is known to be live.
//!
//! An output section is a list of items. The item that holds input sections is an *input section description*, such as
//! a script's `*(.text .text.*)`. Each class of sections has a description too, which takes what no script does.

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
use matcher::Matcher;
use relocatable::RelocatablePlacer;

const SECTIONS_IN_A_RUN: usize = 1 << 13;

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
    /// Stands for the description that a section will get by its name.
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
    /// The keys to sort by, the outer one first.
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
    // `Dropped` and `Named` have no prefixes.
    let class_count = Class::PREFIXES.len() + 2;
    let descriptions = vec![Description::default(); class_count].into();
    let mut placement = Placement { descriptions, ..Placement::default() };
    let mut matcher = Matcher::new(config, files, sections);
    for (insert, at, lines) in &scripts.inserts {
        let steps = placement.add_lines(lines, &mut matcher);
        placement.inserts.push((*insert, *at, steps));
    }
    placement.steps = placement.add_lines(&scripts.statements, &mut matcher);
    placement.add_class_descriptions(config);

    let unique: Vec<Glob> = config.layout.unique_patterns.iter().map(Glob::new).collect();
    if !config.duties().joins_sections {
        let has_layout = scripts.has_layout;
        let placer =
            RelocatablePlacer { config, files, sections, matcher: &matcher, unique: &unique, has_layout };
        return placer.place(placement);
    }
    let is_plain = matcher.is_empty() && unique.is_empty() && !scripts.has_layout;
    let description_of = |id: SectionId| {
        let class = sections[id].class;
        if is_plain || class == Class::Dropped {
            return DescriptionId::of(class);
        }
        matcher.find(id).unwrap_or_else(|| orphan_description(config, scripts, files, sections, &unique, id))
    };
    let runs = par::map_runs(sections.all.len(), SECTIONS_IN_A_RUN, |run| {
        run.map(|index| description_of(SectionId(index as u32))).collect::<Vec<_>>()
    });
    placement.description_of = runs.concat().into();

    let mut named = Map::default();
    let mut place_by_name = |placement: &mut Placement<'a>, id: SectionId, name: Bytes<'a>| {
        placement.description_of[id] = *named.entry(name).or_insert_with(|| placement.add_description(name));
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
    let is_made_by_linker = section.has_all(SectionFlags::SYNTHETIC) || section.is_common();
    let is_gathered = matches!(section.class, Class::InitArray | Class::FiniArray | Class::EhFrame);
    if scripts.has_layout && config.layout.orphans == Orphans::Discard && !is_made_by_linker {
        DescriptionId::DISCARD
    } else if is_made_by_linker || is_gathered {
        DescriptionId::of(section.class)
    } else if scripts.has_layout || unique.iter().any(|glob| glob.matches(sections.name(files, id))) {
        DescriptionId::UNPLACED
    } else {
        DescriptionId::of(section.class)
    }
}

impl<'a> Placement<'a> {
    /// Makes the output sections that `lines` describe, and returns the steps that layout is to take.
    fn add_lines(&mut self, lines: &[Line<'a>], matcher: &mut Matcher<'_, 'a>) -> Vec<Step<'a>> {
        let mut steps = Vec::new();
        for &line in lines {
            match line {
                Line::Assign(assignment) => steps.push(Step::Assign(assignment)),
                Line::Assert(assertion) => steps.push(Step::Assert(assertion)),
                Line::Section(section) => {
                    if let Some(output) = matcher.add(section, self) {
                        steps.push(Step::Output(output));
                    }
                }
            }
        }
        steps
    }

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
        if let Some(&output) = self.by_name.get(name) {
            return output;
        }
        let output = self.outputs.push(Output { name, script: None, items: Vec::new() });
        self.by_name.insert(name, output);
        output
    }

    /// Appends a plain description to the output section of that name.
    fn add_description(&mut self, name: Bytes<'a>) -> DescriptionId {
        let output = self.output_named(name);
        let description = self.descriptions.push(Description { output, ..Description::default() });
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
        let own = self.description_of[section];
        if self.descriptions[own].is_scripted {
            return own;
        }
        let mut neighbours = self.outputs[self.descriptions[own].output].descriptions();
        neighbours.find(|&description| !self.descriptions[description].is_scripted).unwrap_or(own)
    }
}

impl<'a> Output<'a> {
    pub fn descriptions(&self) -> impl Iterator<Item = DescriptionId> {
        self.items.iter().filter_map(|item| match item {
            Item::Description(description) => Some(*description),
            Item::Script(_) => None,
        })
    }
}
