//! `--separate-debug-file` and `held split`: DWARF and symbols move to a file that `.gnu_debuglink` names.

use flate2::Crc;
use object::read::elf::{ElfFile64, ElfSymbol64};
use object::{LittleEndian as LE, Object as _, ObjectSymbol as _, elf};

use super::image::{Fragment, Image, Section};
use crate::base::diag::{Error, Result};
use crate::base::par;
use crate::base::sys::paths;
use crate::base::text::ByteSlice;
use crate::output::Split;

const CHECKSUM_SHARD: usize = 4 << 20;

/// No section that is not loaded needs more.
const LARGEST_ALIGNMENT: u64 = 1 << 16;

/// Splits a finished program or shared library, of any linker.
pub fn split(path: &str, bytes: &[u8]) -> Result<Split> {
    let refuse = |cause: &dyn std::fmt::Display| Error::bad_file(path, cause);
    let file = ElfFile64::<LE>::parse(bytes)
        .map_err(|error| refuse(&format_args!("not a 64-bit ELF file: {error}")))?;
    let Ok(Some([first, rest @ ..])) = file.build_id() else {
        return Err(refuse(&"it has no build ID to name its debug file by; link with --build-id"));
    };
    let mut image = Image::parse(bytes).map_err(|error| refuse(&format_args!("damaged: {error}")))?;
    let mut unloaded = image.sections.iter().filter(|section| section.body.is_some() || section.is_note());
    if image.is_relocatable()
        || unloaded.any(|section| section.header.sh_addralign.get(LE) > LARGEST_ALIGNMENT)
    {
        return Err(refuse(&"not a program or a shared library that held can split"));
    }
    if !image.contents(".gnu_debuglink").is_empty() {
        return Err(refuse(&"it has a separate debug file already"));
    }
    if is_debug_file(bytes) {
        return Err(refuse(&"it is a debug file"));
    }
    if !has_debug_info(&image) && image.contents(".symtab").is_empty() {
        return Err(refuse(&"it has no debug info and no symbol table; split it before it is stripped"));
    }
    blank_debug_info_in_front(&mut image).map_err(|cause| refuse(&cause))?;
    let debug_path = format!(".build-id/{first:02x}/{}.debug", hex::encode(rest));
    let joined = |fragments: Vec<Fragment>| {
        Vec::from_iter(fragments.into_iter().map(|fragment| fragment.bytes)).concat()
    };
    let debug_file = joined(split_off(&mut image, debug_path.as_bytes()));
    Ok(Split { stripped: joined(image.into_fragments()), debug_file, debug_path })
}

/// Whether `bytes` are a separate debug file or a package of split DWARF, which describe code and have none.
pub fn is_debug_file(bytes: &[u8]) -> bool {
    let Ok(image) = Image::parse(bytes) else { return false };
    if !image.class.is_64() {
        return false;
    }
    let has_bytes = |section: &Section| section.header.sh_type.get(LE) != elf::SHT_NOBITS;
    let is_loaded = |section: &Section| section.is_allocated() && has_bytes(section) && !section.is_note();
    image.sections.iter().any(is_for_debuggers) && !image.sections.iter().any(is_loaded)
}

/// Whether the debug file `new` has debug info, and `old` has nothing but some of its symbols.
pub fn supersedes(new: &[u8], old: &[u8]) -> bool {
    let (Ok(new_image), Ok(old_image)) = (Image::parse(new), Image::parse(old)) else { return false };
    if !has_debug_info(&new_image) || old_image.sections.iter().any(has_debug_name) {
        return false;
    }
    let (Ok(new), Ok(old)) = (ElfFile64::<LE>::parse(new), ElfFile64::<LE>::parse(old)) else { return false };
    let known = par::Set::from_iter(new.symbols().map(identity));
    old.build_id() == new.build_id() && old.symbols().all(|symbol| known.contains(&identity(symbol)))
}

/// A symbol's name, address and size.
fn identity<'a>(symbol: ElfSymbol64<'a, '_, LE>) -> (Option<&'a [u8]>, u64, u64) {
    (symbol.name_bytes().ok(), symbol.address(), symbol.size())
}

/// A distribution's stripped files keep the sections whose names start with `.gnu_debug`.
fn has_debug_info(image: &Image) -> bool {
    image.sections.iter().any(|section| {
        !section.is_allocated() && has_debug_name(section) && !section.name.starts_with(b".gnu_debug")
    })
}

/// DWARF, plain or compressed in GNU's old way or for GCC's LTO, and what stands in for it.
fn has_debug_name(section: &Section) -> bool {
    const PREFIXES: [&str; 6] =
        [".debug_", ".zdebug_", ".gnu.debuglto_", ".gnu.linkonce.wi.", ".stab.", ".apple_"];
    const NAMES: [&str; 7] =
        [".debug", ".line", ".stab", ".stabstr", ".gdb_index", ".gnu_debugaltlink", ".gnu_debugdata"];
    PREFIXES.iter().any(|prefix| section.name.starts_with(prefix.as_bytes()))
        || NAMES.iter().any(|name| section.name == name.as_bytes())
}

fn is_for_debuggers(section: &Section) -> bool {
    let is_symbol_table = matches!(section.name, b".symtab" | b".strtab");
    !section.is_allocated() && (has_debug_name(section) || is_symbol_table)
}

/// A script or `patchelf` can put loaded sections after the debug info, which then lies in the part that is copied whole.
fn blank_debug_info_in_front(image: &mut Image) -> Result<(), String> {
    let front_start = image.class.file_header_size();
    let front_end = front_start + image.front.len() as u64;
    for section in &image.sections {
        let start = section.header.sh_offset.get(LE);
        let end = start.saturating_add(section.header.sh_size.get(LE));
        // `.debug_gdb_scripts` is meant to be loaded, and only names the scripts that gdb should run.
        let is_loaded_dwarf = section.is_allocated()
            && [&b".debug_"[..], b".zdebug_"].iter().any(|prefix| section.name.starts_with(prefix))
            && section.name != b".debug_gdb_scripts";
        if is_loaded_dwarf {
            return Err(format!(
                "its {} is loaded with the program, and cannot be taken out",
                section.name.as_bstr()
            ));
        }
        if !is_for_debuggers(section) || section.body.is_none() || start >= front_end || end <= front_start {
            continue;
        }
        let overlaps = |other: &Section| {
            let other_start = other.header.sh_offset.get(LE);
            let other_end = other_start.saturating_add(other.header.sh_size.get(LE));
            let has_bytes = other.header.sh_type.get(LE) != elf::SHT_NOBITS;
            other.is_allocated() && has_bytes && start.max(other_start) < end.min(other_end)
        };
        if image.sections.iter().any(overlaps) {
            return Err(format!("damaged: its {} overlaps a loaded section", section.name.as_bstr()));
        }
        let from = (start.clamp(front_start, front_end) - front_start) as usize;
        let to = (end.clamp(front_start, front_end) - front_start) as usize;
        image.front.to_mut()[from..to].fill(0);
    }
    Ok(())
}

/// Gives the debug file, and leaves the rest in `image`.
pub fn split_off<'a>(image: &mut Image<'a>, path: &[u8]) -> Vec<Fragment<'a>> {
    let debug_file = without_code(image).into_fragments();

    // `.gnu_debuglink` has the file's name, with a terminator and padding, and then its checksum.
    let mut link = paths::file_name(path).to_vec();
    link.resize((link.len() + 1).next_multiple_of(4), 0);
    link.extend(checksum(&debug_file).to_le_bytes());
    image.remove(is_for_debuggers);
    image.add(".gnu_debuglink", link);
    debug_file
}

/// Debuggers match the two files by their sections and segments, so those stay, but without bytes.
/// Notes keep theirs, for the build ID.
fn without_code<'a>(image: &Image<'a>) -> Image<'a> {
    let hollow = |section: &Section<'a>| {
        let Section { mut header, name, mut body } = section.clone();
        if section.is_allocated() && section.is_note() {
            let note =
                &image.original[header.sh_offset.get(LE) as usize..][..header.sh_size.get(LE) as usize];
            body = Some(vec![note.into()]);
        } else if section.is_allocated() {
            header.sh_type.set(LE, elf::SHT_NOBITS);
        }
        Section { name, header, body }
    };
    let mut loads: Vec<_> =
        image.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD).copied().collect();
    let mut front = Vec::new();
    for load in &mut loads {
        load.p_offset.set(LE, load.p_offset.get(LE) % load.p_align.get(LE).max(1));
        load.p_filesz.set(LE, 0);
        image.class.put_program_header(&mut front, load);
    }
    let mut copy = image.with(front, image.sections.iter().map(hollow).collect());
    copy.header.e_phoff.set(LE, if loads.is_empty() { 0 } else { image.class.file_header_size() });
    copy.header.e_phnum.set(LE, loads.len() as u16);
    copy
}

fn checksum(file: &[Fragment]) -> u32 {
    let shards: Vec<&[u8]> = file.iter().flat_map(|fragment| fragment.bytes.chunks(CHECKSUM_SHARD)).collect();
    let sums = par::map(&shards, |shard| {
        let mut sum = Crc::new();
        sum.update(shard);
        sum
    });
    let mut total = Crc::new();
    for sum in &sums {
        total.combine(sum);
    }
    total.sum()
}
