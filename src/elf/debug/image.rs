//! An ELF file as a fixed front, which the loader sees, and sections that can change and move.

use std::borrow::Cow;

use object::read::elf::SectionHeader as _;
use object::{U32, elf};

use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::{FileHeader, LE, ProgramHeader, SectionFields, SectionHeader};
use crate::elf::model::section_table::SectionTable;
use crate::elf::model::widen;

pub struct Fragment<'a> {
    pub offset: u64,
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Clone)]
pub struct Section<'a> {
    pub name: &'a [u8],
    pub header: SectionHeader,
    /// The contents, in parts, or `None` if they stay where the header says.
    pub body: Option<Vec<Cow<'a, [u8]>>>,
}

pub struct Image<'a> {
    pub class: ElfClass,
    pub header: FileHeader,
    pub segments: Cow<'a, [ProgramHeader]>,
    /// From the end of the ELF header to the end of the last allocated section.
    pub front: Cow<'a, [u8]>,
    pub sections: Vec<Section<'a>>,
    pub original: &'a [u8],
    /// The index of `.shstrtab`.
    names_index: usize,
    /// Sections up to this index keep their numbers, because symbols or the front hold them.
    last_pinned: usize,
}

impl<'a> Section<'a> {
    pub fn is_allocated(&self) -> bool {
        self.header.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0
    }

    pub fn is_note(&self) -> bool {
        self.header.sh_type(LE) == elf::SHT_NOTE
    }

    pub fn is_dwarf(&self) -> bool {
        self.name.starts_with(b".debug_") && !self.is_allocated()
    }

    /// The contents, as long as they are in one part.
    pub fn bytes(&self) -> &[u8] {
        if let Some([whole]) = self.body.as_deref() { whole } else { &[] }
    }

    /// Leaves only a header that says nothing.
    fn blank(&mut self) {
        self.name = b"";
        self.header.sh_type.set(LE, elf::SHT_PROGBITS);
        self.header.sh_flags.set(LE, 0);
        self.header.sh_link.set(LE, 0);
        self.header.sh_info.set(LE, 0);
        self.body = Some(Vec::new());
    }

    /// Whether `sh_info` is the index of a section.
    fn has_info_link(&self) -> bool {
        self.header.sh_flags(LE) & u64::from(elf::SHF_INFO_LINK) != 0
            || self.header.sh_type(LE) == elf::SHT_RELA
    }
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> object::Result<Self> {
        if ElfClass::of_file(bytes).is_64() {
            Self::parse_as::<elf::FileHeader64<LE>>(bytes)
        } else {
            Self::parse_as::<elf::FileHeader32<LE>>(bytes)
        }
    }

    fn parse_as<Header: object::read::elf::FileHeader<Endian = LE>>(bytes: &'a [u8]) -> object::Result<Self> {
        let class = ElfClass::of_file(bytes);
        let header = widen::file_header(bytes)?;
        let table = Header::parse(bytes)?.sections(LE, bytes)?;
        let segments = widen::program_headers(bytes)?;
        let header_size = class.file_header_size() as usize;
        let segments_size = segments.len() * class.program_header_size() as usize;
        let mut front_end = header_size.max((header.e_phoff.get(LE) as usize).saturating_add(segments_size));
        let mut sections = Vec::new();
        let mut last_pinned = 0;
        for (index, (stored, &header)) in table.iter().zip(widen::section_headers(bytes)?.iter()).enumerate()
        {
            let mut section = Section { name: table.section_name(LE, stored)?, header, body: None };
            let contents = header.data(LE, bytes)?;
            if section.is_allocated() {
                last_pinned = index;
                if !contents.is_empty() {
                    front_end = front_end.max(header.sh_offset(LE) as usize + contents.len());
                }
            } else if index != 0 && header.sh_type(LE) != elf::SHT_NOBITS {
                section.body = Some(vec![contents.into()]);
            }
            sections.push(section);
        }
        let segment_ends =
            segments.iter().map(|segment| segment.p_offset.get(LE).saturating_add(segment.p_filesz.get(LE)));
        let front_end = segment_ends.fold(front_end, |last, end| last.max(end as usize)).min(bytes.len());

        let symbols = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        for (index, symbol) in symbols.enumerate() {
            if let Some(section) = symbols.symbol_section(LE, symbol, index)? {
                last_pinned = last_pinned.max(section.0);
            }
        }
        let front = bytes[header_size..front_end].into();
        let names_index = widen::section_names_index(bytes)? as usize;
        Ok(Self { class, header, segments, front, sections, original: bytes, names_index, last_pinned })
    }

    pub fn is_relocatable(&self) -> bool {
        self.header.e_type.get(LE) == elf::ET_REL
    }

    /// A copy with other contents, and the same section numbers.
    pub fn with(&self, front: Vec<u8>, sections: Vec<Section<'a>>) -> Self {
        Self { segments: self.segments.clone(), front: front.into(), sections, ..*self }
    }

    /// Empty if there is no such section.
    pub fn contents(&self, name: &str) -> &[u8] {
        self.sections.iter().find(|section| section.name == name.as_bytes()).map_or(&[], Section::bytes)
    }

    pub fn add(&mut self, name: &'static str, contents: Vec<u8>) {
        let header =
            SectionFields { kind: elf::SHT_PROGBITS, alignment: 4, ..SectionFields::default() }.into();
        self.sections.push(Section { name: name.as_bytes(), header, body: Some(vec![contents.into()]) });
    }

    /// Removes sections that are not allocated, with their relocations. One whose successors must
    /// keep their numbers is left behind, empty.
    pub fn remove(&mut self, unwanted: impl Fn(&Section) -> bool) {
        let is_unwanted = |index: u32| self.sections.get(index as usize).is_some_and(&unwanted);
        let mut is_removed = Vec::new();
        for (index, section) in self.sections.iter().enumerate() {
            let header = &section.header;
            let describes_unwanted = is_unwanted(header.sh_link(LE))
                || (section.has_info_link() && is_unwanted(header.sh_info(LE)));
            let is_removable = section.body.is_some() && index != self.names_index;
            is_removed.push(is_removable && (unwanted(section) || describes_unwanted));
        }

        let mut kept = Vec::new();
        let mut numbers = vec![0; self.sections.len()];
        for (index, mut section) in std::mem::take(&mut self.sections).into_iter().enumerate() {
            if !is_removed[index] {
                numbers[index] = kept.len() as u32;
                kept.push(section);
            } else if index <= self.last_pinned {
                section.blank();
                kept.push(section);
            }
        }
        let renumber = |field: &mut U32<LE>| {
            let number = numbers.get(field.get(LE) as usize).copied().unwrap_or(0);
            field.set(LE, number);
        };
        for section in &mut kept {
            renumber(&mut section.header.sh_link);
            if section.has_info_link() {
                renumber(&mut section.header.sh_info);
            }
        }
        self.sections = kept;
        self.names_index = numbers[self.names_index] as usize;
    }

    /// Lays the file out anew, with new section names and a new section table.
    pub fn into_fragments(mut self) -> Vec<Fragment<'a>> {
        let mut names = vec![0];
        for section in self.sections.iter_mut().skip(1) {
            section.header.sh_name.set(LE, names.len() as u32);
            names.extend(section.name.iter().chain(&[0]));
        }
        self.sections[self.names_index].body = Some(vec![names.into()]);

        let mut file = File { fragments: Vec::new(), size: self.class.file_header_size() };
        file.push(self.front);
        let mut table = Vec::new();
        for Section { mut header, body, .. } in self.sections {
            if let Some(parts) = body {
                let start = file.align(header.sh_addralign(LE));
                for part in parts {
                    file.push(part);
                }
                header.sh_offset.set(LE, start);
                header.sh_size.set(LE, file.size - start);
            }
            table.push(header);
        }

        let table = SectionTable {
            class: self.class,
            offset: file.align(self.class.word_size()),
            headers: table,
            names_index: self.names_index,
        };
        table.describe_in(&mut self.header);
        file.push(table.into_bytes().into());
        let mut header = Vec::new();
        self.class.put_file_header(&mut header, &self.header);
        file.fragments.insert(0, Fragment { offset: 0, bytes: header.into() });
        file.fragments
    }
}

struct File<'a> {
    fragments: Vec<Fragment<'a>>,
    size: u64,
}

impl<'a> File<'a> {
    fn push(&mut self, bytes: Cow<'a, [u8]>) {
        let offset = self.size;
        self.size += bytes.len() as u64;
        if !bytes.is_empty() {
            self.fragments.push(Fragment { offset, bytes });
        }
    }

    fn align(&mut self, alignment: u64) -> u64 {
        let padding = self.size.next_multiple_of(alignment.max(1)) - self.size;
        self.push(vec![0; padding as usize].into());
        self.size
    }
}
