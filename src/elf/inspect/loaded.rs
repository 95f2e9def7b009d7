//! What the kernel and the dynamic loader see of an ELF file, in terms that stripping does not change.
//!
//! They read the ELF header and the segments, and no section header. So each segment's bytes are accounted for: as
//! sections at their places in it, or else one by one. Offsets in the file are left out, since `strip` may move things.
//! `loaded_sha256` is a digest of this, so a change here is a change of the manifest's format.

use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};

use crate::base::sys::Bytes;
use crate::elf::model::format::LE;
use crate::provenance::LoadedImage;

/// Some bytes of the file that are described elsewhere.
struct Known {
    start: u64,
    end: u64,
    /// A section's number among the loaded ones, or [`FILE_HEADER`] or [`PROGRAM_HEADERS`].
    what: u64,
}

const FILE_HEADER: u64 = u64::MAX;
const PROGRAM_HEADERS: u64 = u64::MAX - 1;

#[derive(Default)]
struct Description(Vec<u8>);

impl Description {
    fn numbers(&mut self, numbers: &[u64]) {
        self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.numbers(&[bytes.len() as u64]);
        self.0.extend(bytes);
    }
}

/// `None` for an object or a flat binary.
pub fn loaded_image(bytes: Bytes<'_>) -> object::Result<Option<LoadedImage>> {
    if !bytes.starts_with(&elf::ELFMAG) {
        return Ok(None);
    }
    let header = FileHeader64::<LE>::parse(bytes)?;
    let segments = header.program_headers(LE, bytes)?;
    if header.e_type(LE) == elf::ET_REL {
        return Ok(None);
    }
    let mut description = Description::default();
    let mut without_section_table = *header;
    without_section_table.e_shoff.set(LE, 0);
    without_section_table.e_shnum.set(LE, 0);
    without_section_table.e_shstrndx.set(LE, 0);
    description.bytes(object::bytes_of(&without_section_table));

    let table_start = header.e_phoff(LE);
    let mut known = vec![
        Known { start: 0, end: size_of_val(header) as u64, what: FILE_HEADER },
        Known { start: table_start, end: table_start + size_of_val(segments) as u64, what: PROGRAM_HEADERS },
    ];
    let table = header.sections(LE, bytes)?;
    let mut sections = Vec::new();
    for (index, section) in table.iter().skip(1).enumerate() {
        let flags = section.sh_flags(LE);
        if flags & u64::from(elf::SHF_ALLOC) == 0 {
            continue;
        }
        let permissions = flags & u64::from(elf::SHF_WRITE | elf::SHF_EXECINSTR | elf::SHF_TLS);
        description.bytes(table.section_name(LE, section)?);
        description.numbers(&[
            section.sh_type(LE).into(),
            permissions,
            section.sh_addr(LE),
            section.sh_size(LE),
        ]);
        let size = section.data(LE, bytes)?.len() as u64;
        if size > 0 {
            let start = section.sh_offset(LE);
            known.push(Known { start, end: start + size, what: sections.len() as u64 });
        }
        sections.push(index);
    }
    description.numbers(&[sections.len() as u64]);
    known.sort_by_key(|known| known.start);
    for segment in segments {
        describe_segment(segment, &known, bytes, &mut description);
    }
    Ok(Some(LoadedImage { description: description.0, sections }))
}

fn describe_segment(
    segment: &ProgramHeader64<LE>,
    known: &[Known],
    file: &[u8],
    description: &mut Description,
) {
    let mut placeless = *segment;
    placeless.p_offset.set(LE, 0);
    description.bytes(object::bytes_of(&placeless));

    let (start, size) = segment.file_range(LE);
    let end = start.saturating_add(size).min(file.len() as u64);
    let mut described = start.min(end);
    let describe_gap = |description: &mut Description, from: u64, to: u64| {
        let gap = &file[from.min(to) as usize..to as usize];
        description.bytes(if gap.iter().all(|&byte| byte == 0) { &[] } else { gap });
    };
    for part in known.iter().filter(|part| part.start.max(start) < part.end.min(end)) {
        describe_gap(description, described, part.start);
        description.numbers(&[part.what, part.start.wrapping_sub(start)]);
        described = described.max(part.end);
    }
    describe_gap(description, described, end);
    description.numbers(&[end.saturating_sub(start)]);
}
