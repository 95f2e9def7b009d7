//! A script's descriptions of input sections. The first that matches a section takes it.

use object::elf;

use super::{Description, DescriptionId, Item, Output, OutputId, Placement};
use crate::base::par;
use crate::base::text::ByteSlice;
use crate::elf::file::FileList;
use crate::elf::model::format::SHF_X86_64_LARGE;
use crate::elf::model::record::SectionRecord;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::options::{Config, SortSections};
use crate::elf::section::{Class, SectionFlags, Sections};
use crate::passes::graph::SectionId;
use crate::script::ast::{
    Constant, Constraint, Content, FilePattern, InputSections, OutputSection, SectionPattern, Sort,
};

pub struct Matcher<'b, 'a> {
    config: &'b Config<'a>,
    files: &'b FileList<'a>,
    sections: &'b Sections<'a>,
    /// In the order of the script.
    rules: Vec<Rule<'a>>,
}

/// One pattern of a script, and the description that takes what it matches.
struct Rule<'a> {
    inputs: &'a InputSections<'a>,
    pattern: &'a SectionPattern,
    description: DescriptionId,
}

impl<'b, 'a> Matcher<'b, 'a> {
    pub fn new(config: &'b Config<'a>, files: &'b FileList<'a>, sections: &'b Sections<'a>) -> Self {
        Self { config, files, sections, rules: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// Adds the rules of `script`, and returns the output section that it makes, if it makes one.
    pub fn add(&mut self, script: &'a OutputSection<'a>, placement: &mut Placement<'a>) -> Option<OutputId> {
        if script.name == "/DISCARD/" {
            for (inputs, pattern) in patterns(script) {
                self.rules.push(Rule { inputs, pattern, description: DescriptionId::DISCARD });
            }
            return None;
        }
        if let Some(constraint) = script.constraint {
            let must_be_writable = constraint == Constraint::OnlyIfWritable;
            if self.takes_writable(script) != must_be_writable {
                return None;
            }
        }
        let name = script.name.as_bytes();
        let output = placement.outputs.push(Output { name, script: Some(script), items: Vec::new() });
        placement.by_name.entry(name).or_insert(output);
        for content in &script.contents {
            match content {
                Content::Inputs(inputs) => self.add_patterns(inputs, output, placement),
                _ => placement.outputs[output].items.push(Item::Script(content)),
            }
        }
        Some(output)
    }

    fn add_patterns(
        &mut self,
        inputs: &'a InputSections<'a>,
        output: OutputId,
        placement: &mut Placement<'a>,
    ) {
        // Patterns that are not sorted interleave, and priorities hold across `.ctors` and `.init_array`.
        let share_a_description = |a: &SectionPattern, b: &SectionPattern| {
            a.sort == b.sort && a.reverse == b.reverse && matches!(a.sort[..], [] | [Sort::InitPriority])
        };
        let by_flag = self.config.layout.sort_sections.map(|key| match key {
            SortSections::Name => Sort::Name,
            SortSections::Alignment => Sort::Alignment,
        });
        for run in inputs.patterns.chunk_by(share_a_description) {
            let sort_keys = run[0].sort.iter().copied().chain(by_flag);
            let description = placement.descriptions.push(Description {
                output,
                sort: sort_keys.take_while(|&key| key != Sort::Never).collect(),
                by_file_name: inputs.sort_files,
                reverse: run[0].reverse,
                keep: inputs.keep,
                is_scripted: true,
                is_catch_all: is_catch_all(inputs, run),
            });
            placement.outputs[output].items.push(Item::Description(description));
            self.rules.extend(run.iter().map(|pattern| Rule { inputs, pattern, description }));
        }
    }

    fn takes_writable(&self, script: &'a OutputSection<'a>) -> bool {
        const SECTIONS_IN_A_RUN: usize = 1 << 12;
        let takes = |index: usize| {
            let id = SectionId(index as u32);
            if !self.sections[id].has_all(SectionFlags::WRITABLE) {
                return false;
            }
            let name = self.sections.name(self.files, id);
            patterns(script).any(|(inputs, pattern)| self.matches(inputs, pattern, id, name))
        };
        par::map_runs(self.sections.all.len(), SECTIONS_IN_A_RUN, |mut run| run.any(takes)).contains(&true)
    }

    /// The description that takes a section, if a script has one.
    pub fn find(&self, id: SectionId) -> Option<DescriptionId> {
        if SyntheticSection::of(id).is_some_and(SyntheticSection::is_beyond_scripts) {
            return None;
        }
        // A script's `*(.bss.*)` would take these by their own name, and leave them writable.
        if SyntheticSection::of(id) == Some(SyntheticSection::ReadOnlyCopies)
            && let Some(description) = self.find_by_name(id, b".data.rel.ro")
            && description != DescriptionId::DISCARD
        {
            return Some(description);
        }
        let found = self.find_by_name(id, self.sections.name(self.files, id));
        if found.is_some() || SyntheticSection::of(id) != Some(SyntheticSection::Relocations) {
            return found;
        }
        // GNU ld names dynamic relocations after the sections that they change, and scripts such as gnu-efi's rely on it.
        for name in [&b".rela.data"[..], b".rela.got"] {
            if let Some(description) = self.find_by_name(id, name)
                && description != DescriptionId::DISCARD
            {
                return Some(description);
            }
        }
        None
    }

    fn find_by_name(&self, id: SectionId, name: &[u8]) -> Option<DescriptionId> {
        let rule = self.rules.iter().find(|rule| self.matches(rule.inputs, rule.pattern, id, name))?;
        Some(rule.description)
    }

    fn matches(&self, inputs: &InputSections, pattern: &SectionPattern, id: SectionId, name: &[u8]) -> bool {
        if !pattern.names.iter().any(|glob| glob.matches(name)) {
            return false;
        }
        let input_id = self.files[self.sections[id].file].input.id;
        let (archive, file) = match input_id.member {
            Some(member) => (Some(input_id.path.as_bytes()), member),
            None => (None, input_id.path.as_bytes()),
        };
        let has = |flag: &Constant| self.sections.header(self.files, id).flags() & flag_bits(*flag) != 0;
        inputs.file.matches(archive, file)
            && !pattern.excludes(archive, file, name)
            && inputs.with_flags.iter().all(has)
            && !inputs.without_flags.iter().any(has)
    }
}

/// Whether `patterns`, which share a description, take sections whatever their files and their functions are called.
fn is_catch_all(inputs: &InputSections, patterns: &[SectionPattern]) -> bool {
    let takes_all_files = matches!(&inputs.file, FilePattern::Any(glob) if glob.matches_all());
    let goes_by_name = inputs.sort_files || patterns[0].sort.contains(&Sort::Name);
    if inputs.keep || goes_by_name || !takes_all_files {
        return false;
    }
    let globs = || patterns.iter().flat_map(|pattern| &pattern.names);
    Class::PREFIXES.iter().any(|(_, prefix)| {
        let any_name = format!("{prefix}._any_name_");
        globs().any(|glob| glob.matches(any_name.as_bytes()))
            || globs().all(|glob| glob.literal() == Some(prefix.as_bytes()))
    })
}

fn patterns<'a>(
    script: &'a OutputSection<'a>,
) -> impl Iterator<Item = (&'a InputSections<'a>, &'a SectionPattern)> {
    let descriptions = script.contents.iter().filter_map(|content| match content {
        Content::Inputs(inputs) => Some(inputs),
        _ => None,
    });
    descriptions.flat_map(|inputs| inputs.patterns.iter().map(move |pattern| (inputs, pattern)))
}

/// A flag of another machine is one that no section here has.
fn flag_bits(flag: Constant) -> u64 {
    let name = match flag {
        Constant::Number(bits) => return bits,
        Constant::Named(name) => name,
    };
    u64::from(match &*name.to_str_lossy() {
        "SHF_WRITE" => elf::SHF_WRITE,
        "SHF_ALLOC" => elf::SHF_ALLOC,
        "SHF_EXECINSTR" => elf::SHF_EXECINSTR,
        "SHF_MERGE" => elf::SHF_MERGE,
        "SHF_STRINGS" => elf::SHF_STRINGS,
        "SHF_INFO_LINK" => elf::SHF_INFO_LINK,
        "SHF_LINK_ORDER" => elf::SHF_LINK_ORDER,
        "SHF_OS_NONCONFORMING" => elf::SHF_OS_NONCONFORMING,
        "SHF_GROUP" => elf::SHF_GROUP,
        "SHF_TLS" => elf::SHF_TLS,
        "SHF_COMPRESSED" => elf::SHF_COMPRESSED,
        "SHF_GNU_RETAIN" => elf::SHF_GNU_RETAIN,
        "SHF_X86_64_LARGE" => SHF_X86_64_LARGE as u32,
        _ => 0,
    })
}
