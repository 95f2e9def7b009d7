//! Decides which output section each input section belongs to, before anything is known to be live.
//!
//! An output section is a list of items, and the item that holds input sections is a bin. A script
//! makes a bin of each of its descriptions. Each class has one too, for what no script takes.

mod matcher;
mod relocatable;

use super::file::FileList;
use super::options::{Config, Orphans};
use super::script::ast::{Assertion, Assignment, Content, Insert, Location, OutputSection, Sort};
use super::script::scripts::{Line, Scripts};
use super::section::{Class, Flags, Sections};
use crate::base::glob::Glob;
use crate::base::ids::{Column, define_id};
use crate::base::par::{self, Map};
use crate::base::sys::Bytes;
use crate::passes::graph::SectionId;

define_id! {
    /// An output section, which may yet turn out empty.
    OutputId
}

define_id! {
    /// A run of input sections in an output section. The first bins are those of the classes.
    BinId
}

impl BinId {
    pub const DISCARD: Self = Self::of(Class::Dropped);
    const UNPLACED: Self = Self::of(Class::Named);

    pub const fn of(class: Class) -> Self {
        Self(class as u32)
    }
}

#[derive(Default)]
pub struct Placement {
    pub outputs: Column<OutputId, Output>,
    pub bins: Column<BinId, Bin>,
    pub bin_of: Column<SectionId, BinId>,
    /// The first output of each name.
    pub by_name: Map<Bytes, OutputId>,
    /// What the scripts say, in order. The outputs that it lacks are fitted in by `layout`.
    pub steps: Vec<Step>,
    pub inserts: Vec<(Insert, Location, Vec<Step>)>,
    /// What `KEEP` names.
    pub kept: Vec<SectionId>,
    pub has_discards: bool,
}

#[derive(Clone, Copy)]
pub enum Step {
    Assign(&'static Assignment),
    Assert(&'static Assertion),
    Output(OutputId),
}

pub struct Output {
    pub name: Bytes,
    pub script: Option<&'static OutputSection>,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy)]
pub enum Item {
    Bin(BinId),
    /// Anything but a description of input sections.
    Script(&'static Content),
}

#[derive(Clone, Default)]
pub struct Bin {
    pub output: OutputId,
    /// The outer key first.
    pub sort: Vec<Sort>,
    pub by_file_name: bool,
    pub reverse: bool,
    pub keep: bool,
    pub is_scripted: bool,
}

pub fn place(config: &Config, scripts: &Scripts, files: &FileList, sections: &Sections) -> Placement {
    let bins = vec![Bin::default(); Class::PREFIXES.len() + 2].into();
    let mut placement = Placement { bins, ..Placement::default() };
    let mut rules = matcher::Rules::new(config, files, sections);
    let mut steps_of = |lines: &[Line]| -> Vec<Step> {
        let step = |line: &Line| match *line {
            Line::Assign(assignment) => Some(Step::Assign(assignment)),
            Line::Assert(assertion) => Some(Step::Assert(assertion)),
            Line::Section(section) => rules.add(section, &mut placement).map(Step::Output),
        };
        lines.iter().filter_map(step).collect()
    };
    let inserts = scripts.inserts.iter().map(|(insert, at, lines)| (*insert, *at, steps_of(lines))).collect();
    (placement.steps, placement.inserts) = (steps_of(&scripts.statements), inserts);
    placement.add_class_bins(config);

    let unique: Vec<Glob> = config.layout.unique_patterns.iter().map(Glob::new).collect();
    if config.output.relocatable {
        let (rules, unique, has_layout) = (&rules, &unique, scripts.has_layout);
        return relocatable::Partial { config, files, sections, rules, unique, has_layout }.place(placement);
    }
    let is_plain = rules.is_empty() && unique.is_empty() && !scripts.has_layout;
    let bin_of = |id: SectionId| match sections[id].class {
        class if is_plain || class == Class::Dropped => BinId::of(class),
        _ => rules.find(id).unwrap_or_else(|| orphan_bin(config, scripts, files, sections, &unique, id)),
    };
    let runs = par::map_runs(sections.all.len(), 1 << 13, |run| {
        run.map(|at| bin_of(SectionId(at as u32))).collect::<Vec<_>>()
    });
    placement.bin_of = runs.concat().into();

    let mut named = Map::default();
    let mut place_by_name = |placement: &mut Placement, id: SectionId, name: Bytes| {
        placement.bin_of[id] = *named.entry(name).or_insert_with(|| placement.add_bin(name, Bin::default()));
    };
    if is_plain {
        let all = sections.by_file.iter().flat_map(|own| &own.named);
        all.for_each(|&(id, name)| place_by_name(&mut placement, id, output_name(name)));
        return placement;
    }
    for id in sections.all.ids() {
        match placement.bin_of[id] {
            BinId::UNPLACED => place_by_name(&mut placement, id, output_name(sections.name(files, id))),
            BinId::DISCARD => placement.has_discards = true,
            bin => placement.kept.extend(placement.bins[bin].keep.then_some(id)),
        }
    }
    placement
}

/// A static program's relocations go by this name only so that scripts can find them.
fn output_name(name: Bytes) -> Bytes {
    if name == b".rela.iplt" { b".rela.plt" } else { name }
}

fn orphan_bin(
    config: &Config,
    scripts: &Scripts,
    files: &FileList,
    sections: &Sections,
    unique: &[Glob],
    id: SectionId,
) -> BinId {
    let section = &sections[id];
    let is_linkers = section.is(Flags::TABLE) || section.index == 0;
    let is_gathered = matches!(section.class, Class::InitArray | Class::FiniArray | Class::Frames);
    if scripts.has_layout && config.layout.orphans == Orphans::Discard && !is_linkers {
        BinId::DISCARD
    } else if is_linkers || is_gathered {
        BinId::of(section.class)
    } else if scripts.has_layout || unique.iter().any(|glob| glob.matches(sections.name(files, id))) {
        BinId::UNPLACED
    } else {
        BinId::of(section.class)
    }
}

impl Placement {
    fn add_class_bins(&mut self, config: &Config) {
        for (class, prefix) in Class::PREFIXES {
            let name = if class.is_text() && !config.layout.keep_text_prefixes { ".text" } else { prefix };
            let sort = match class {
                Class::InitArray | Class::FiniArray => vec![Sort::InitPriority],
                _ => Vec::new(),
            };
            let output = self.output_named(name.as_bytes());
            self.bins[BinId::of(class)] = Bin { output, sort, ..Bin::default() };
            self.outputs[output].items.push(Item::Bin(BinId::of(class)));
        }
    }

    fn output_named(&mut self, name: Bytes) -> OutputId {
        *self
            .by_name
            .entry(name)
            .or_insert_with(|| self.outputs.push(Output { name, script: None, items: Vec::new() }))
    }

    fn add_bin(&mut self, name: Bytes, bin: Bin) -> BinId {
        let output = self.output_named(name);
        let bin = self.bins.push(Bin { output, ..bin });
        self.outputs[output].items.push(Item::Bin(bin));
        bin
    }

    #[inline]
    pub fn is_discarded(&self, section: SectionId) -> bool {
        self.bin_of[section] == BinId::DISCARD
    }

    #[inline]
    pub fn output_of(&self, section: SectionId) -> OutputId {
        self.bins[self.bin_of[section]].output
    }

    /// The bin within which a section may be moved or replaced: a script's own, else its output's first.
    pub fn neighbourhood(&self, section: SectionId) -> BinId {
        let own = self.bin_of[section];
        if self.bins[own].is_scripted {
            return own;
        }
        self.outputs[self.bins[own].output].bins().find(|&bin| !self.bins[bin].is_scripted).unwrap_or(own)
    }
}

impl Output {
    pub fn bins(&self) -> impl Iterator<Item = BinId> {
        self.items.iter().filter_map(|item| if let Item::Bin(bin) = item { Some(*bin) } else { None })
    }
}
