//! The sections whose places among their neighbours may matter.
//!
//! A compiler's function or variable may lie anywhere. But a programmer can build a table from the sections of many
//! objects, which code walks from one end to the other, or let code run on from one section into the next. No relocation
//! tells of either. So a section is *loose* only if its name, its flags and its place in any script are a compiler's
//! ordinary ones. Every other is *anchored*: it is never folded, sorted away from its neighbours, or given slack.

use index_vec::IndexVec;
use object::elf;

use crate::base::ids::ParMap;
use crate::base::par::{self, Map, Set, SharedBits};
use crate::base::sys::Bytes;
use crate::cli::value::Icf;
use crate::elf::arch::Arch;
use crate::elf::file::{File, SymbolPlace};
use crate::elf::model::format::SHT_LLVM_ADDRSIG;
use crate::elf::model::record::{SectionRecord, SymbolRecord};
use crate::elf::placement::Placement;
use crate::elf::program::Program;
use crate::elf::section::{Class, NO_SECTION, Section, SectionFlags, Sections};
use crate::elf::unwind::EhFrames;
use crate::inspect::sizes::is_assembler_label;
use crate::isa::Ending;
use crate::passes::graph::{FileId, SectionId, SectionSet};

/// Empty in a link that neither folds nor leaves slack.
#[derive(Default)]
pub struct Anchors {
    anchored: SectionSet,
    /// The sections whose names only a compiler would choose.
    mangled: SectionSet,
    is_compiled: IndexVec<FileId, bool>,
}

/// What one object shows.
#[derive(Default)]
struct Findings<'a> {
    is_compiled: bool,
    /// The names that are a programmer's choice.
    chosen_names: Vec<Bytes<'a>>,
    /// The sections that are loose, unless another object shows that a programmer chose the same name.
    namesakes: Vec<(SectionId, Bytes<'a>)>,
    /// The sections that hold nothing but a label, as those at the two ends of a table do.
    markers: Vec<SectionId>,
}

impl Anchors {
    pub fn find(program: &Program, live: &SectionSet) -> Self {
        if program.config.common.passes.icf() == Icf::None && !program.config.layout.is_stable {
            return Self::default();
        }
        let anchored = SharedBits::new(program.sections.all.len());
        let mangled = SharedBits::new(program.sections.all.len());
        let by_file = program.files.par_map(|file, _| {
            let mut finder = Finder {
                program,
                live,
                file,
                anchored: &anchored,
                mangled: &mangled,
                found: Findings::default(),
            };
            if !program.sections.spans.range(file).is_empty() {
                finder.read_names();
                finder.read_labels();
            }
            finder.found
        });
        let chosen: Set<Bytes> = by_file.iter().flat_map(|found| &found.chosen_names).copied().collect();
        par::map(&by_file.raw, |found| {
            for (id, name) in &found.namesakes {
                if chosen.contains(name) {
                    anchored.insert(id.index());
                }
            }
        });
        let markers = Vec::from_iter(by_file.iter().flat_map(|found| &found.markers).copied());
        anchor_between(&program.sections, &markers, &anchored);
        let is_compiled = by_file.iter().map(|found| found.is_compiled).collect();
        Self { anchored: anchored.into(), mangled: mangled.into(), is_compiled }
    }

    #[inline]
    pub fn contains(&self, section: SectionId) -> bool {
        self.anchored.contains(section)
    }

    /// Whether a compiler made the object, and no programmer wrote all of it in assembly.
    pub fn is_compiled(&self, file: FileId) -> bool {
        self.is_compiled[file]
    }

    /// Whether execution passes from the section's last instruction into whatever follows.
    /// That takes a look at the code, so it is asked only of the few sections where it matters.
    pub fn ending(&self, sections: &Sections, arch: &dyn Arch, frames: &EhFrames, id: SectionId) -> Ending {
        let section = &sections[id];
        // A compiler's function never runs on.
        if self.mangled.contains(id) || !section.has_all(SectionFlags::EXECUTABLE) || section.data.is_empty()
        {
            return Ending::Stops;
        }
        let is_function = || self.is_compiled(section.file) && frames.of(section.file, id).next().is_some();
        match arch.ending(section.data) {
            Ending::MayStop if is_function() => Ending::Stops,
            ending => ending,
        }
    }
}

/// The section with bytes that comes before `id` in a plain link, if that is live.
pub fn predecessor(sections: &Sections, live: &SectionSet, id: SectionId) -> Option<SectionId> {
    let earlier = (0..id.index()).rev().map(SectionId::new);
    neighbour(sections, id, earlier).filter(|&previous| live.contains(previous))
}

/// The section with bytes that comes after `id` in a plain link.
pub fn successor(sections: &Sections, id: SectionId) -> Option<SectionId> {
    neighbour(sections, id, (id.index() + 1..sections.all.len()).map(SectionId::new))
}

fn neighbour(
    sections: &Sections,
    id: SectionId,
    mut ids: impl Iterator<Item = SectionId>,
) -> Option<SectionId> {
    let class = sections[id].class;
    ids.find(|&other| {
        let section = &sections[other];
        section.class == class && section.size > 0 && !section.has_all(SectionFlags::MERGED)
    })
}

/// Anchors every section of a class from its first marker to its last.
fn anchor_between(sections: &Sections, markers: &[SectionId], anchored: &SharedBits) {
    let mut spans: Map<u8, (SectionId, SectionId)> = Map::default();
    for &marker in markers {
        let (first, last) = spans.entry(sections[marker].class as u8).or_insert((marker, marker));
        *first = marker.min(*first);
        *last = marker.max(*last);
    }
    for (class, (first, last)) in spans {
        for index in first.index()..=last.index() {
            if sections.all.raw[index].class as u8 == class {
                anchored.insert(index);
            }
        }
    }
}

struct Finder<'b, 'a> {
    program: &'b Program<'a>,
    live: &'b SectionSet,
    file: FileId,
    anchored: &'b SharedBits,
    mangled: &'b SharedBits,
    found: Findings<'a>,
}

/// A section whose name may be that of its function or variable, or a programmer's choice.
struct Claim<'a> {
    name: Bytes<'a>,
    /// The name of the function or variable that the section claims to be for.
    owner: Bytes<'a>,
    has_symbols: bool,
    has_owner: bool,
}

impl<'a> Finder<'_, 'a> {
    fn anchor(&self, section: SectionId) {
        self.anchored.insert(section.index());
    }

    /// Anchors the sections that their kinds and names give away.
    fn read_names(&mut self) {
        let Program { sections, files, .. } = self.program;
        let file = &files[self.file];
        let mut bare_data = Vec::new();
        let mut claims = Map::default();
        for id in sections.spans.ids(self.file).filter(|&id| self.live.contains(id)) {
            let section = &sections[id];
            // Strings and constants that merge have no places, in any link.
            if !section.has_all(SectionFlags::ALLOCATED) || section.has_all(SectionFlags::MERGED) {
                continue;
            }
            if !is_ordinary(&self.program.placement, id, section) {
                self.anchor(id);
                continue;
            }
            if section.class == Class::Lsda {
                continue;
            }
            file.prefetch_section_names_after(section.index as usize);
            match owner(section.class, start_of_name(file, section)) {
                // Only a compiler mangles names, or calls things by the names of temporary labels.
                [b'_', b'Z' | b'R', ..] | [b'.', b'L', ..] => {
                    self.mangled.insert(id.index());
                    self.found.is_compiled = true;
                }
                [] if section.has_all(SectionFlags::EXECUTABLE) => {}
                [] => bare_data.push(id),
                _ => {
                    let name = self.program.section_name(id);
                    let owner = owner(section.class, name);
                    claims.insert(id, Claim { name, owner, has_symbols: false, has_owner: false });
                }
            }
        }
        if !self.found.is_compiled {
            self.found.is_compiled = self.is_signed_by_compiler();
        }
        if !self.found.is_compiled {
            for id in bare_data {
                self.anchor(id);
            }
        }
        if !claims.is_empty() {
            self.settle(claims);
        }
    }

    /// Compilers name themselves and their source files unasked, and assemblers do not.
    fn is_signed_by_compiler(&self) -> bool {
        let file = &self.program.files[self.file];
        let names_source = file.symbols.get(1).is_some_and(|first| first.st_type() == elf::STT_FILE)
            && ![&b".s"[..], b".S", b".asm"].iter().any(|suffix| file.symbol_name(1).ends_with(suffix));
        names_source
            || self.program.sections.by_file[self.file].named.iter().any(|&(_, name)| name == b".comment")
            || file.headers.iter().any(|header| header.kind() == SHT_LLVM_ADDRSIG)
    }

    /// A claim holds if the section has a symbol of its owner's name. Otherwise the section is anchored.
    fn settle(&mut self, mut claims: Map<SectionId, Claim<'a>>) {
        let file = &self.program.files[self.file];
        for index in 1..file.symbols.len() {
            let Some(claim) = self.section_of(index).and_then(|id| claims.get_mut(&id)) else { continue };
            if file.symbols[index].st_type() == elf::STT_SECTION {
                continue;
            }
            let name = file.symbol_name(index);
            if !is_assembler_label(name) {
                claim.has_symbols = true;
                // The cold part of `f` is `f.cold`, in `.text.unlikely.f`.
                let rest = name.strip_prefix(claim.owner);
                claim.has_owner |= rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b".cold"));
            }
        }
        for (id, claim) in claims {
            // A jump table has no symbol, and is named after its function.
            if claim.has_owner || (!claim.has_symbols && self.found.is_compiled) {
                self.found.namesakes.push((id, claim.name));
            } else {
                self.anchor(id);
                self.found.chosen_names.push(claim.name);
            }
        }
    }

    /// A label at the end of a section also names the start of the next.
    fn read_labels(&mut self) {
        let file = &self.program.files[self.file];
        for index in file.globals() {
            let entry = &file.symbols[index];
            if entry.size() > 0 {
                continue;
            }
            let Some(id) = self.section_of(index).filter(|&id| self.live.contains(id)) else { continue };
            let section = &self.program.sections[id];
            if entry.value() < section.size || section.class == Class::Named {
                continue;
            }
            // A compiler also gives no size to an empty array, and to a function that is never reached.
            let is_alone = owner(section.class, self.program.section_name(id)) == file.symbol_name(index);
            if is_alone && self.found.is_compiled {
                continue;
            }
            self.anchor(id);
            if let Some(next) = successor(&self.program.sections, id) {
                self.anchor(next);
            }
            if section.size == 0 && entry.st_type() != elf::STT_FUNC {
                self.found.markers.push(id);
            }
        }
    }

    /// The section in which this object's entry puts a symbol, even if another definition has won.
    #[inline]
    fn section_of(&self, symbol: usize) -> Option<SectionId> {
        let SymbolPlace::Section(index) = self.program.files[self.file].symbol_place(symbol) else {
            return None;
        };
        self.program.sections.by_file[self.file].ids.get(index).copied().filter(|&id| id != NO_SECTION)
    }
}

/// Whether the section is of a kind that compilers make unasked, and no script picks it out.
#[inline]
fn is_ordinary(placement: &Placement, id: SectionId, section: &Section) -> bool {
    use Class::*;
    let is_known = section.class.is_text()
        || matches!(section.class, ReadOnly | Lsda | DataRelRo | BssRelRo | Data | Bss)
        || matches!(section.class, LargeText | LargeReadOnly | LargeData | LargeBss);
    let description = &placement.descriptions[placement.description_of[id]];
    is_known
        && !section.flags.intersects(SectionFlags::RETAINED | SectionFlags::PINNED | SectionFlags::LINK_ORDER)
        && (!description.is_scripted || description.is_catch_all)
}

/// As much of a section's name as shows how its [`owner`] starts. Mangled names are too long to read whole.
#[inline]
fn start_of_name<'a>(file: &File<'a>, section: &Section) -> Bytes<'a> {
    const LONGEST: usize = ".data.rel.ro.local._Z".len();
    let offset = file.headers[section.index as usize].name_offset() as usize;
    let rest = file.section_names.get(offset..).unwrap_or_default();
    let start = &rest[..rest.len().min(LONGEST)];
    &start[..memchr::memchr(0, start).unwrap_or(start.len())]
}

/// What `-ffunction-sections` or `-fdata-sections` has added to the name of a section of this class.
#[inline]
fn owner(class: Class, name: &[u8]) -> &[u8] {
    let prefix = match Class::PREFIXES.iter().find(|&&(other, _)| other == class) {
        Some(&(_, prefix)) => prefix,
        None => "",
    };
    let mut rest = skip(name, prefix).or_else(|| skip(name, ".text")).unwrap_or(name);
    // GCC sorts data by the relocations that it needs.
    if class == Class::Data {
        rest = skip(rest, ".rel").unwrap_or(rest);
    }
    if matches!(class, Class::Data | Class::DataRelRo) {
        rest = skip(rest, ".local").unwrap_or(rest);
    }
    rest.strip_prefix(b".").unwrap_or(rest)
}

/// What follows `prefix`, if that ends at a dot or with the name.
#[inline]
fn skip<'n>(name: &'n [u8], prefix: &str) -> Option<&'n [u8]> {
    name.strip_prefix(prefix.as_bytes()).filter(|rest| matches!(rest, [] | [b'.', ..]))
}
