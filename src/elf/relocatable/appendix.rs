//! The end of the file, from where the layout would have put its section table, and the ELF header.

use index_vec::IndexVec;
use object::elf;

use super::groups::{self, Group};
use super::relocations::{self, Target};
use super::symbols::SymbolTable;
use crate::base::diag::Result;
use crate::base::ids;
use crate::base::par::{self, SharedBits};
use crate::elf::diagnostics::{self, WriteError};
use crate::elf::headers;
use crate::elf::linked::{Linked, Run};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{Relocation, SHF_AARCH64_PURECODE, SectionFields, Strings, align_up};
use crate::elf::model::record::SectionRecord;
use crate::elf::model::section_table::SectionTable;
use crate::elf::options::Stack;
use crate::elf::placement::OutputId;
use crate::elf::section::Class;
use crate::elf::synthetic::SyntheticSections;
use crate::output::Part;

/// The flags that layout has no use for, but a final link may. Code is execute-only only if all of it is.
const INHERITED_FLAGS: u64 = ((elf::SHF_MASKOS | elf::SHF_MASKPROC | elf::SHF_OS_NONCONFORMING) as u64)
    & !(SHF_AARCH64_PURECODE as u64);

pub struct Appendix<'a> {
    linked: Linked<'a>,
    symbols: SymbolTable,
    pub parts: Vec<Part<AppendixPart<'a>>>,
    pub file_size: u64,
}

pub enum AppendixPart<'a> {
    Bytes(Vec<u8>),
    Relocations(&'a Run<'a>),
}

/// The runs of an output section that have relocations, with how many.
type Counts<'a> = Vec<(&'a Run<'a>, u64)>;

impl<'a> Appendix<'a> {
    pub fn plan(linked: Linked<'a>, synthetic_sections: &SyntheticSections) -> Result<Self> {
        let Linked { program, layout, .. } = linked;
        let groups = groups::gather(linked)?;
        let wanted = SharedBits::new(program.symbols.all.len());
        let counts = count_relocations(linked, &wanted)?;
        let listed = synthetic_sections.symbol_table.listed(&program.symbols);
        let mut symbols = SymbolTable::build(linked, listed, &wanted, &groups)?;

        let mut builder = Builder::new(linked, &groups, &counts);
        for (group, &signature) in groups.iter().zip(&symbols.signatures) {
            builder.add_group(group, signature);
        }
        for (id, output) in layout.written() {
            builder.add_output(id, headers::with_links(linked, synthetic_sections, output));
        }
        for (id, _) in layout.written() {
            builder.add_relocations(id, &counts[id]);
        }
        builder.add_symbols(&mut symbols);
        if !program.config.duties().obeys_directives {
            builder.add_stack_note();
        }
        let (parts, file_size) = builder.finish();
        Ok(Self { linked, symbols, parts, file_size })
    }

    pub fn write(&self, item: &AppendixPart, out: &mut Vec<u8>) {
        match item {
            AppendixPart::Bytes(bytes) => out.extend_from_slice(bytes),
            AppendixPart::Relocations(run) => relocations::each_in(self.linked, run, |restated| {
                if let Ok((relocation, target)) = restated {
                    let symbol = self.symbols.index_of(target);
                    self.linked.program.class.put_relocation(out, Relocation { symbol, ..relocation });
                }
            }),
        }
    }
}

/// Also adds the symbols that they name to `wanted`.
fn count_relocations<'a>(linked: Linked<'a>, wanted: &SharedBits) -> Result<IndexVec<OutputId, Counts<'a>>> {
    let in_file = linked.layout.written().filter(|(_, output)| output.is_in_file());
    let runs: Vec<_> =
        in_file.flat_map(|(id, output)| output.runs.iter().map(move |run| (id, run))).collect();
    let found = par::map(&runs, |(_, run)| {
        let mut count = 0;
        let mut errors = Vec::new();
        relocations::each_in(linked, run, |restated| match restated {
            Ok((_, target)) => {
                count += 1;
                if let Target::Symbol(id) = target {
                    wanted.insert(id.index());
                }
            }
            Err(bad_relocation) => errors.push(WriteError::Relocation(bad_relocation)),
        });
        (count, errors)
    });
    let mut counts = IndexVec::from(vec![Counts::new(); linked.layout.outputs.len()]);
    let mut errors = Vec::new();
    for ((id, run), (count, run_errors)) in runs.into_iter().zip(found) {
        if count > 0 {
            counts[id].push((run, count));
        }
        errors.extend(run_errors);
    }
    diagnostics::check_writing(linked, &errors)?;
    Ok(counts)
}

/// A section header's `sh_link` and `sh_info`.
#[derive(Default)]
struct Links {
    link: u32,
    info: u32,
}

/// Headers go in this order: groups, as the gABI demands; the layout's; relocations; tables.
struct Builder<'a> {
    linked: Linked<'a>,
    class: ElfClass,
    group_count: u32,
    /// The index of each output's relocation section, or zero.
    relocations: IndexVec<OutputId, u32>,
    is_grouped: IndexVec<OutputId, bool>,
    symbol_table: u32,
    headers: Vec<SectionFields>,
    names: Strings,
    parts: Vec<Part<AppendixPart<'a>>>,
    end: u64,
}

impl<'a> Builder<'a> {
    fn new(linked: Linked<'a>, groups: &[Group], counts: &IndexVec<OutputId, Counts>) -> Self {
        let layout = linked.layout;
        let mut relocations = ids::zeroed(counts.len());
        let mut is_grouped = ids::zeroed(counts.len());
        for &id in groups.iter().flat_map(|group| &group.members) {
            is_grouped[id] = true;
        }
        let mut next = (1 + groups.len() + layout.order.len()) as u32;
        for &id in layout.order.iter().filter(|&&id| !counts[id].is_empty()) {
            relocations[id] = next;
            next += 1;
        }
        Self {
            linked,
            class: layout.class,
            group_count: groups.len() as u32,
            relocations,
            is_grouped,
            symbol_table: next,
            headers: vec![headers::null_section(layout)],
            names: layout.section_names.clone(),
            parts: Vec::new(),
            end: layout.section_table_offset.unwrap_or(layout.file_size),
        }
    }

    fn index_of(&self, output: OutputId) -> u32 {
        self.group_count + self.linked.layout.outputs[output].index
    }

    fn group_flag(&self, output: OutputId) -> u64 {
        if self.is_grouped[output] { elf::SHF_GROUP.into() } else { 0 }
    }

    fn add(&mut self, fields: SectionFields, items: impl IntoIterator<Item = (u64, AppendixPart<'a>)>) {
        let offset = align_up(self.end, fields.alignment);
        self.end = offset;
        for (size, source) in items {
            self.parts.push(Part { offset: self.end, size, source });
            self.end += size;
        }
        self.headers.push(SectionFields { offset, size: self.end - offset, ..fields });
    }

    /// A table of entries of `entry_size` bytes, or else of strings.
    fn add_table(
        &mut self,
        name: &str,
        kind: u32,
        entry_size: u64,
        Links { link, info }: Links,
        bytes: Vec<u8>,
    ) {
        let name = self.names.add(name);
        let alignment = entry_size.clamp(1, self.class.word_size());
        let fields = SectionFields { name, kind, link, info, alignment, entry_size, ..Default::default() };
        self.add(fields, [(bytes.len() as u64, AppendixPart::Bytes(bytes))]);
    }

    fn add_group(&mut self, group: &Group, signature: u32) {
        let members = group.members.iter().flat_map(|&id| [self.index_of(id), self.relocations[id]]);
        let words = [group.flags].into_iter().chain(members.filter(|&index| index != 0));
        let bytes = words.flat_map(u32::to_le_bytes).collect();
        self.add_table(
            ".group",
            elf::SHT_GROUP,
            4,
            Links { link: self.symbol_table, info: signature },
            bytes,
        );
    }

    fn add_output(&mut self, id: OutputId, mut header: SectionFields) {
        let Linked { program, layout, .. } = self.linked;
        if !program.config.duties().joins_sections {
            if header.link != 0 {
                header.link += self.group_count;
            }
            header.flags |= self.group_flag(id);
            let members = program.placement.outputs[id]
                .descriptions()
                .flat_map(|description| &layout.members[description].list);
            for member in members {
                header.flags |= program.sections.header(&program.files, member.id).flags() & INHERITED_FLAGS;
                // Records are multiples of four bytes, and padding after them would read as their end.
                if program.sections[member.id].class == Class::EhFrame {
                    header.alignment = header.alignment.max(4);
                }
            }
        }
        self.headers.push(header);
    }

    fn add_relocations(&mut self, id: OutputId, counts: &Counts<'a>) {
        if counts.is_empty() {
            return;
        }
        let entry_size = self.class.relocation_size();
        let form = self.class.relocation_form();
        let output_name = self.linked.program.placement.outputs[id].name;
        let fields = SectionFields {
            name: self.names.add([form.prefix.as_bytes(), output_name].concat()),
            kind: form.section_kind,
            flags: u64::from(elf::SHF_INFO_LINK) | self.group_flag(id),
            link: self.symbol_table,
            info: self.index_of(id),
            alignment: self.class.word_size(),
            entry_size,
            ..Default::default()
        };
        self.add(
            fields,
            counts.iter().map(|&(run, count)| (count * entry_size, AppendixPart::Relocations(run))),
        );
    }

    fn add_symbols(&mut self, symbols: &mut SymbolTable) {
        use std::mem::take;
        let symtab = self.symbol_table;
        let entry_size = self.class.symbol_size();
        let links = Links { link: symtab + 1, info: symbols.local_count };
        self.add_table(".symtab", elf::SHT_SYMTAB, entry_size, links, take(&mut symbols.entries));
        self.add_table(".strtab", elf::SHT_STRTAB, 0, Links::default(), take(&mut symbols.names.0));
        if symbols.extended_indices.iter().any(|&byte| byte != 0) {
            let indices = take(&mut symbols.extended_indices);
            self.add_table(
                ".symtab_shndx",
                elf::SHT_SYMTAB_SHNDX,
                4,
                Links { link: symtab, info: 0 },
                indices,
            );
        }
    }

    fn add_stack_note(&mut self) {
        let program = self.linked.program;
        let by_file = &program.sections.by_file;
        let is_executable = match program.config.layout.stack {
            Stack::Unspecified => by_file.iter().any(|file_sections| file_sections.wants_executable_stack),
            _ => program.has_executable_stack(),
        };
        let flags = if is_executable { elf::SHF_EXECINSTR.into() } else { 0 };
        let name = self.names.add(".note.GNU-stack");
        self.add(
            SectionFields { name, kind: elf::SHT_PROGBITS, flags, alignment: 1, ..Default::default() },
            [],
        );
    }

    /// Adds the sections' names and all headers. Gives the parts and the size of the file.
    fn finish(mut self) -> (Vec<Part<AppendixPart<'a>>>, u64) {
        let name = self.names.add(".shstrtab");
        let names = std::mem::take(&mut self.names.0);
        let fields = SectionFields { name, kind: elf::SHT_STRTAB, alignment: 1, ..Default::default() };
        self.add(fields, [(names.len() as u64, AppendixPart::Bytes(names))]);

        let offset = align_up(self.end, self.class.word_size());
        let names_index = self.headers.len() - 1;
        let table = SectionTable {
            class: self.class,
            offset,
            headers: self.headers.into_iter().map(Into::into).collect(),
            names_index,
        };
        let mut front = Vec::new();
        headers::file_headers(self.linked, Some(&table), &mut front);
        let table = table.into_bytes();
        let file_size = offset + table.len() as u64;
        self.parts.push(Part { offset: 0, size: front.len() as u64, source: AppendixPart::Bytes(front) });
        self.parts.push(Part { offset, size: table.len() as u64, source: AppendixPart::Bytes(table) });
        (self.parts, file_size)
    }
}
