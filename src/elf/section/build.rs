//! Makes a record of each section that survived the choice of files and groups.

use index_vec::IndexVec;
use object::elf;
use tracing::debug;

use super::class::has_prefix;
use super::relocations::{self, ImplicitAddends};
use super::{
    Class, FileSections, NO_SECTION, Section, SectionFlags, Sections, checked_alignment, is_c_identifier,
};
use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::ids::Spans;
use crate::base::par::{self, Map};
use crate::base::sys::Bytes;
use crate::base::text::ByteSlice;
use crate::elf::arch::{Arch, RelocationTypes};
use crate::elf::debug;
use crate::elf::file::{File, FileList, machine_of};
use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{
    LE, Rela, Relocation, SHF_AARCH64_PURECODE, SHF_X86_64_LARGE, SectionHeader,
};
use crate::elf::model::record::{RelocationRecord, SectionRecord};
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::model::widen;
use crate::elf::options::{Config, Machine};
use crate::elf::resolve::{Resolution, SectionRoles};
use crate::passes::graph::{FileId, SectionId};

/// `has_layout` says that a script places the sections, and so decides what `.ctors` means.
pub fn build<'a>(
    arena: &'a Arena,
    config: &Config<'a>,
    arch: &dyn Arch,
    files: &FileList<'a>,
    resolution: &Resolution<'a>,
    roles_by_file: &IndexVec<FileId, SectionRoles<'a>>,
    has_layout: bool,
) -> Result<Sections<'a>> {
    let spans: Spans<FileId, SectionId> =
        Spans::new("sections", roles_by_file.iter().map(|section_roles| section_roles.linked_count))?;
    let mut all = par::repeat(Section::default(), spans.total() + resolution.definitions.commons.len());
    let converts_ctors = !has_layout && config.duties().joins_sections;
    let class = arch.info().class;
    let mut rel_types = None;
    if !class.has_addends() {
        rel_types = Some(RelocationTypes::new(arch.relocation_types(), class));
    }
    let rel_types = rel_types.as_ref();
    let by_file = par::map_slices(&mut all, spans.starts(), |index, records| {
        let id = FileId::new(index);
        let found = FileSections::default();
        let file = &files[id];
        let section_roles = &roles_by_file[id];
        let first = spans.id(id, 0);
        let builder =
            Builder { arena, config, rel_types, converts_ctors, id, file, section_roles, first, found };
        builder.fill(records)
    });
    let by_file: IndexVec<FileId, FileSections> = by_file.into_iter().collect::<Result<_>>()?;

    let merged = list_merged(&mut all, &spans, &by_file);
    let dependents = by_file.iter().flat_map(|file_sections| &file_sections.dependents).copied().collect();
    all.truncate(spans.total());
    let mut sections =
        Sections { all: all.into(), spans, by_file, merged, dependents, commons: Map::default() };
    sections.add_commons(files, resolution)?;
    sections.point_at_kept_copies(files, roles_by_file)?;
    debug!(target: "stats", files = resolution.loaded.order.len() - 1, sections = sections.all.len());
    Ok(sections)
}

/// Lists the sections that are made of pieces, and tells each its place in the list.
fn list_merged(
    all: &mut [Section],
    spans: &Spans<FileId, SectionId>,
    by_file: &IndexVec<FileId, FileSections>,
) -> Vec<SectionId> {
    let merged: Vec<SectionId> =
        by_file.iter().flat_map(|file_sections| &file_sections.merged).copied().collect();
    par::map_slices(all, spans.starts(), |index, records| {
        let file = FileId::new(index);
        let first = spans.id(file, 0);
        let before = merged.partition_point(|&id| id < first);
        for (position, id) in by_file[file].merged.iter().enumerate() {
            records[id.index() - first.index()].merge_index = (before + position) as u32;
        }
    });
    merged
}

/// Makes the records of one file.
struct Builder<'b, 'a> {
    arena: &'a Arena,
    config: &'b Config<'a>,
    /// The machine's relocation types, if its addends are in the relocated fields.
    rel_types: Option<&'b RelocationTypes>,
    converts_ctors: bool,
    id: FileId,
    file: &'b File<'a>,
    section_roles: &'b SectionRoles<'a>,
    first: SectionId,
    found: FileSections<'a>,
}

impl<'a> Builder<'_, 'a> {
    fn fill(mut self, records: &mut [Section<'a>]) -> Result<FileSections<'a>> {
        let _span = tracing::trace_span!("sections").entered();
        self.found.ids = vec![NO_SECTION; self.section_roles.roles.len()];
        let linked = self.section_roles.roles.iter().enumerate().filter(|(_, role)| role.is_linked());
        for (position, (index, role)) in linked.enumerate() {
            let id = SectionId::new(self.first.index() + position);
            self.file.prefetch_section_names_after(index);
            self.found.ids[index] = id;
            records[position] = self.read(id, index, role.relocations())?;
        }
        self.join_groups(records);
        self.find_parents(records);
        self.found.address_table = self.section_roles.address_table;
        if let Some(index) = self.section_roles.call_graph
            && let Some(edges) = self.section_roles.roles[index as usize].relocations()
        {
            let edges =
                relocations::read(self.arena, self.file, &self.file.headers[edges], ImplicitAddends::Zero)?;
            self.found.call_graph = Some((index, edges));
        }
        Ok(self.found)
    }

    #[inline]
    fn read(&mut self, id: SectionId, index: usize, relocations_index: Option<usize>) -> Result<Section<'a>> {
        let file = self.file;
        let header = &self.file.headers[index];
        let name = file.section_name(header);
        let flags = flags_of(header);
        let mut section = Section {
            data: if flags.contains(SectionFlags::NOBITS) { &[] } else { file.contents(header)? },
            size: header.size(),
            file: self.id,
            index: index as u32,
            next_in_group: id,
            flags,
            class: if flags.contains(SectionFlags::ALLOCATED) { Class::of(name) } else { Class::Named },
            ..Section::default()
        };
        let mut alignment = header.alignment();
        if header.flags() & u64::from(elf::SHF_COMPRESSED) != 0 {
            alignment = self.decompress(&mut section, name)?;
        }
        if let Some(index) = relocations_index {
            let addends = match self.rel_types {
                Some(types) => ImplicitAddends::InFields { types, contents: section.data },
                None => ImplicitAddends::Refused,
            };
            section.relocations = relocations::read(self.arena, file, &file.headers[index], addends)?;
        }
        section.alignment_log2 = checked_alignment(file, name, section.size, alignment)?;
        if self.id == FileId::INTERNAL && id.index() < SyntheticSection::ALL.len() {
            section.flags |= SectionFlags::SYNTHETIC | SectionFlags::PINNED;
        } else if section.class == Class::Named {
            self.interpret_name(&mut section, name, header)?;
        }
        self.add_to_lists(id, &mut section, name, header);
        Ok(section)
    }

    /// Replaces the section's bytes, and returns the alignment that they need.
    #[cold]
    fn decompress(&self, section: &mut Section<'a>, name: Bytes<'a>) -> Result<u64> {
        let damaged = |cause| self.file.damaged(format_args!("{}: {cause}", name.escape_ascii()));
        let class = self.file.class;
        let contents: Bytes = self.arena.keep(debug::decompress(class, section.data).map_err(damaged)?);
        let header = widen::compression_header(class, section.data);
        section.data = contents;
        section.size = contents.len() as u64;
        Ok(header.map_or(1, |(header, _)| header.alignment))
    }

    /// Acts on the names and types that mean something to a linker.
    fn interpret_name(
        &mut self,
        section: &mut Section<'a>,
        name: Bytes<'a>,
        header: &SectionHeader,
    ) -> Result<()> {
        let kind = header.kind();
        let obeys_directives = self.config.duties().obeys_directives;
        match name {
            b".note.GNU-stack" => {
                self.found.wants_executable_stack = section.has_all(SectionFlags::EXECUTABLE);
            }
            b".note.gnu.property" => {
                let outcome = self.found.properties.read_note(self.file.class, section.data);
                outcome.map_err(|error| self.file.damaged(error))?;
            }
            b".note.gnu.build-id" if self.config.output.build_id.is_some() => {}
            b".note.GNU-split-stack" if obeys_directives => {
                return Err(self.file.error("split stacks are not supported: compile without -fsplit-stack"));
            }
            b".sframe" => self.found.sframes.push((section.index, section.relocations)),
            _ if kind == elf::SHT_AARCH64_ATTRIBUTES => {
                if machine_of(self.file.input.bytes) == Some(Machine::AArch64) {
                    self.found.properties.read_attributes(section.data);
                }
            }
            _ if kind == elf::SHT_LLVM_DEPENDENT_LIBRARIES => {
                self.read_dependent_libraries(section.data)?;
                if !obeys_directives {
                    return Ok(());
                }
            }
            _ if name.starts_with(b".zdebug") => {
                return Err(self.file.error(".zdebug sections are not supported: compile with -gz=zlib"));
            }
            _ => {
                self.mark_by_convention(section, name, header);
                return Ok(());
            }
        }
        // The section has spoken to the linker, and has no place in the output.
        section.class = Class::Dropped;
        Ok(())
    }

    fn read_dependent_libraries(&mut self, names: Bytes<'a>) -> Result<()> {
        if names.last().is_some_and(|&last| last != 0) {
            return Err(self.file.damaged("the name of a dependent library does not end"));
        }
        let names = names.split(|&byte| byte == 0);
        self.found.dependent_libraries.extend(names.filter(|name| !name.is_empty()));
        Ok(())
    }

    /// Pins and retains the sections that start-up code or tools find by name or type, with no relocation.
    fn mark_by_convention(&self, section: &mut Section<'a>, name: Bytes<'a>, header: &SectionHeader) {
        let kind = header.kind();
        let is_list = has_prefix(name, ".ctors") || has_prefix(name, ".dtors");
        let is_note = kind == elf::SHT_NOTE && header.flags() & u64::from(elf::SHF_GROUP) == 0;
        let is_array = matches!(kind, elf::SHT_INIT_ARRAY | elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY);
        let is_reserved =
            matches!(name, b".init" | b".fini" | b".jcr" | b".stapsdt.base" | b".preinit_array");
        section.flags.set(SectionFlags::PINNED, kind == elf::SHT_NOTE || is_c_identifier(name));
        if is_list || is_note || is_array || is_reserved {
            section.flags |= SectionFlags::RETAINED | SectionFlags::PINNED;
        }
        if is_list && self.converts_ctors && !self.is_list_terminator() {
            convert_to_array(self.arena, self.file.class, section, name);
        }
    }

    /// The `.ctors` of these files mark the ends of the list, and hold no functions.
    fn is_list_terminator(&self) -> bool {
        let name = self.file.input.id.file_name();
        name.contains_str("crtbegin") || name.contains_str("crtend")
    }

    /// Adds the section to the lists that it belongs in.
    #[inline]
    fn add_to_lists(
        &mut self,
        id: SectionId,
        section: &mut Section<'a>,
        name: Bytes<'a>,
        header: &SectionHeader,
    ) {
        match section.class {
            Class::Dropped => return,
            Class::Named => self.found.named.push((id, name)),
            // The loader relocates these, whatever an assembler has called them.
            Class::InitArray | Class::FiniArray => {
                section.flags |= SectionFlags::RETAINED | SectionFlags::PINNED | SectionFlags::WRITABLE
            }
            Class::Lsda => sort_relocations(self.arena, section),
            Class::EhFrame => {
                sort_relocations(self.arena, section);
                self.found.frames.push(id);
                // Padding between two of these would read as the end of the table.
                section.alignment_log2 = 0;
                section.flags = SectionFlags::ALLOCATED | SectionFlags::PINNED | SectionFlags::RETAINED;
            }
            _ => {}
        }
        if header.flags() & u64::from(elf::SHF_MERGE) != 0 && can_merge(section, header) {
            section.flags |= SectionFlags::MERGED;
            self.found.merged.push(id);
        }
        if section.has_all(SectionFlags::ALLOCATED) {
            self.found.allocated_size = self.found.allocated_size.saturating_add(section.size);
        }
        if section.has_all(SectionFlags::LINK_ORDER) {
            self.found.dependents.push((NO_SECTION, id));
        } else if section.has_all(SectionFlags::RETAINED) || !section.has_all(SectionFlags::ALLOCATED) {
            self.found.roots.push(id);
        }
    }

    /// Links each group's members in a ring, so that garbage collection keeps all or none. A member that is not
    /// allocated then follows its group, and is no root.
    fn join_groups(&mut self, records: &mut [Section<'a>]) {
        let mut ring = Vec::new();
        let mut followers = Vec::new();
        for group in &self.section_roles.groups {
            let ids = group.members.iter().map(|member| self.found.ids[member.get(LE) as usize]);
            ring.clear();
            ring.extend(ids.filter(|&id| id != NO_SECTION).map(|id| id.index() - self.first.index()));
            ring.retain(|&at| {
                !records[at].has_all(SectionFlags::LINK_ORDER) && records[at].class != Class::EhFrame
            });
            if ring.len() < 2 || !ring.iter().any(|&at| records[at].has_all(SectionFlags::ALLOCATED)) {
                continue;
            }
            for (&at, &next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
                records[at].next_in_group = SectionId::new(self.first.index() + next);
                let is_follower = !records[at].has_all(SectionFlags::ALLOCATED)
                    && !records[at].has_all(SectionFlags::RETAINED);
                if is_follower {
                    followers.push(SectionId::new(self.first.index() + at));
                }
            }
        }
        followers.sort_unstable();
        self.found.roots.retain(|root| followers.binary_search(root).is_err());
    }

    fn find_parents(&mut self, records: &mut [Section<'a>]) {
        for (parent, id) in &mut self.found.dependents {
            let index = records[id.index() - self.first.index()].index;
            *parent = self.found.ids[self.file.headers[index as usize].linked_index() as usize];
            if let Some(record) = records.get_mut(parent.index() - self.first.index()) {
                record.flags |= SectionFlags::HAS_DEPENDENTS;
            }
        }
        self.found.dependents.sort_unstable();
    }
}

#[inline]
fn flags_of(header: &SectionHeader) -> SectionFlags {
    let has = |flag: u32| header.flags() & u64::from(flag) != 0;
    let mut flags = SectionFlags::empty();
    flags.set(SectionFlags::ALLOCATED, has(elf::SHF_ALLOC));
    flags.set(SectionFlags::WRITABLE, has(elf::SHF_WRITE));
    flags.set(SectionFlags::EXECUTABLE, has(elf::SHF_EXECINSTR));
    flags.set(SectionFlags::THREAD_LOCAL, has(elf::SHF_TLS));
    flags.set(SectionFlags::LARGE, has(SHF_X86_64_LARGE as u32));
    flags.set(SectionFlags::EXECUTE_ONLY, has(SHF_AARCH64_PURECODE) && has(elf::SHF_EXECINSTR));
    flags.set(SectionFlags::RETAINED, has(elf::SHF_GNU_RETAIN));
    flags.set(SectionFlags::LINK_ORDER, has(elf::SHF_LINK_ORDER) && header.linked_index() != 0);
    flags.set(SectionFlags::NOBITS, header.kind() == elf::SHT_NOBITS);
    flags
}

/// A section that fails this is copied whole, which is always right.
fn can_merge(section: &Section, header: &SectionHeader) -> bool {
    const NEVER_MERGED: SectionFlags = SectionFlags::WRITABLE
        .union(SectionFlags::EXECUTABLE)
        .union(SectionFlags::THREAD_LOCAL)
        .union(SectionFlags::LINK_ORDER);
    let unit = header.entry_size() as usize;
    let size = section.data.len();
    let has_whole_units = (1..=size).contains(&unit) && size.is_multiple_of(unit);
    if !has_whole_units || u32::try_from(size).is_err() {
        return false;
    }
    if !section.relocations.is_empty() || section.flags.intersects(NEVER_MERGED) {
        return false;
    }
    if section.class == Class::EhFrame || header.kind() == elf::SHT_LLVM_DEPENDENT_LIBRARIES {
        return false;
    }
    // The last string must have its terminator.
    let is_strings = header.flags() & u64::from(elf::SHF_STRINGS) != 0;
    !is_strings || section.data[size - unit..].iter().all(|&byte| byte == 0)
}

fn sort_relocations<'a>(arena: &'a Arena, section: &mut Section<'a>) {
    let offset = |rela: &Rela| rela.offset();
    if !section.relocations.is_sorted_by_key(offset) {
        let mut sorted = section.relocations.to_vec();
        sorted.sort_by_key(offset);
        section.relocations = arena.array(&sorted);
    }
}

/// `.ctors` runs from its end and `.init_array` from its start; `.dtors` and `.fini_array` likewise differ.
fn convert_to_array<'a>(arena: &'a Arena, class: ElfClass, section: &mut Section<'a>, name: Bytes<'a>) {
    section.class = if name.starts_with(b".ctors") { Class::InitArray } else { Class::FiniArray };
    let last = section.size.wrapping_sub(class.word_size());
    let mirror = |rela: &Rela| Relocation { offset: last.wrapping_sub(rela.offset()), ..rela.into() }.into();
    let mirrored: Vec<Rela> = section.relocations.iter().rev().map(mirror).collect();
    section.relocations = arena.array(&mirrored);
    let words_from_last: Vec<&[u8]> = section.data.rchunks(class.word_size() as usize).collect();
    section.data = arena.keep(words_from_last.concat());
}
