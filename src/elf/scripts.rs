//! The commands of all scripts, gathered by kind.

use crate::base::diag::Result;
use crate::base::text::ByteSlice;
use crate::elf::options::Machine;
use crate::script::ast::{
    Assertion, Assignment, Command, Content, Expr, Fill, Insert, Location, Name, NoCrossReferences,
    OutputSection, ProgramHeader, Query, Region, Statement, VersionNode,
};

#[derive(Default)]
pub struct Scripts<'a> {
    pub entry: Option<Name<'a>>,
    pub output: Option<Name<'a>>,
    pub machine: Option<Machine>,
    pub flat_binary: bool,
    pub externs: Vec<Name<'a>>,
    pub versions: Vec<VersionNode<'a>>,
    pub regions: Vec<&'a Region<'a>>,
    pub region_aliases: Vec<(Name<'a>, Name<'a>)>,
    pub no_cross_references: Vec<&'a NoCrossReferences<'a>>,
    pub program_headers: Option<&'a [ProgramHeader<'a>]>,
    /// There is a `SECTIONS` that replaces the default layout.
    pub has_layout: bool,
    /// The contents of that `SECTIONS`, among the assignments and assertions around it.
    pub statements: Vec<Line<'a>>,
    /// Each `SECTIONS` that ends in `INSERT`: where it goes, where it was written, and its contents.
    pub inserts: Vec<(Insert<'a>, Location<'a>, Vec<Line<'a>>)>,
}

#[derive(Clone, Copy)]
pub enum Line<'a> {
    Assign(&'a Assignment<'a>),
    Assert(&'a Assertion<'a>),
    Section(&'a OutputSection<'a>),
}

impl<'a> Scripts<'a> {
    pub fn gather(commands: &'a [Command<'a>]) -> Result<Self> {
        let mut scripts = Self::default();
        for command in commands {
            match command {
                Command::Entry(name) => scripts.entry = Some(name),
                Command::Output(path) => scripts.output = scripts.output.or(Some(path)),
                Command::OutputFormat(name, _) if *name == "binary" => scripts.flat_binary = true,
                Command::OutputFormat(name, at)
                | Command::OutputArch(name, at)
                | Command::Target(name, at) => {
                    scripts.machine = Some(machine_named(name, *at)?);
                }
                Command::Extern(names) => scripts.externs.extend(names),
                Command::Version(nodes) => scripts.versions.extend_from_slice(nodes),
                Command::Memory(regions) => scripts.regions.extend(regions),
                Command::RegionAlias { alias, region, .. } => scripts.region_aliases.push((alias, region)),
                Command::NoCrossReferences(rule) => scripts.no_cross_references.push(rule),
                Command::Phdrs(headers) => scripts.program_headers = Some(headers),
                Command::Assign(assignment) => scripts.statements.push(Line::Assign(assignment)),
                Command::Assert(assertion) => scripts.statements.push(Line::Assert(assertion)),
                Command::Sections(sections) => {
                    let lines = sections.statements.iter().map(|statement| match statement {
                        Statement::Assign(assignment) => Line::Assign(assignment),
                        Statement::Assert(assertion) => Line::Assert(assertion),
                        Statement::Section(section) => Line::Section(section),
                    });
                    if let Some(insert) = sections.insert {
                        scripts.inserts.push((insert, sections.at, lines.collect()));
                    } else {
                        scripts.has_layout = true;
                        scripts.statements.extend(lines);
                    }
                }
                // Loading has acted on these.
                Command::Input(_) | Command::Group(_) | Command::Startup(_) | Command::SearchDir(_) => {}
            }
        }
        Ok(scripts)
    }

    /// All statements, in the order in which they get to choose sections.
    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        self.inserts.iter().flat_map(|(_, _, lines)| lines).chain(&self.statements).copied()
    }

    /// All assignments, including those to the location counter.
    pub fn assignments(&self) -> impl Iterator<Item = &'a Assignment<'a>> {
        let mut assignments = Vec::new();
        for line in self.lines() {
            match line {
                Line::Assign(assignment) => assignments.push(assignment),
                Line::Assert(_) => {}
                Line::Section(section) => {
                    for content in &section.contents {
                        if let Content::Assign(assignment) = content {
                            assignments.push(assignment);
                        }
                    }
                }
            }
        }
        assignments.into_iter()
    }

    /// The symbols that the scripts read, other than in a `PROVIDE`, which may come to nothing.
    pub fn symbols_read(&self) -> Vec<Name<'a>> {
        let mut names = Vec::new();
        for expression in self.expressions() {
            expression.each_symbol(&mut |name| names.push(name));
        }
        names
    }

    /// The symbols that `DEFINED` asks about.
    pub fn symbols_tested(&self) -> Vec<Name<'a>> {
        let mut expressions = self.expressions();
        for assignment in self.assignments() {
            if assignment.provide {
                expressions.push(&assignment.value);
            }
        }
        let mut names = Vec::new();
        for expression in expressions {
            expression.walk(&mut |part| {
                if let Expr::Query(Query::Defined, name) = *part {
                    names.push(name);
                }
            });
        }
        names
    }

    /// All expressions but those of `PROVIDE`.
    fn expressions(&self) -> Vec<&'a Expr<'a>> {
        let mut expressions: Vec<&Expr> = self
            .assignments()
            .filter(|assignment| !assignment.provide)
            .map(|assignment| &assignment.value)
            .collect();
        for line in self.lines() {
            match line {
                Line::Assign(_) => {}
                Line::Assert(assertion) => expressions.push(&assertion.condition),
                Line::Section(section) => {
                    let OutputSection { address, load_address, align, subalign, fill, .. } = section;
                    expressions.extend([address, load_address, align, subalign].into_iter().flatten());
                    expressions.extend(fill.as_ref().and_then(Fill::expression));
                    expressions.extend(section.contents.iter().filter_map(|content| match content {
                        Content::Assert(assertion) => Some(&assertion.condition),
                        Content::Data { value, .. } => Some(value),
                        Content::Fill(fill, _) => fill.expression(),
                        Content::Assign(_) | Content::Inputs(_) => None,
                    }));
                }
            }
        }
        expressions.extend(self.regions.iter().flat_map(|region| [&region.origin, &region.length]));
        expressions
    }
}

fn machine_named(name: Name, at: Location) -> Result<Machine> {
    match &*name.to_str_lossy() {
        "elf64-x86-64" | "i386:x86-64" | "x86-64" | "x86_64" => Ok(Machine::X86_64),
        "elf64-littleaarch64" | "elf64-aarch64" | "aarch64" => Ok(Machine::AArch64),
        _ => Err(at.error(format_args!("{name} is not supported: held links ELF for x86-64 and AArch64"))),
    }
}
