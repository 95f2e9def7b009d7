//! Reads an object's section headers, and tells from each what the section holds.

use std::cmp::Reverse;

use object::macho::*;
use object::{LittleEndian as LE, ReadRef};

use crate::base::arena::Arena;
use crate::base::diag::{Error, Result};
use crate::macho::file::Object;
use crate::macho::model::names::{DATA, SectionName, TEXT};
use crate::macho::model::relocation::Record;
use crate::macho::options::Config;
use crate::macho::program::{Body, Content, InputSection};

/// No page is larger, so no loader keeps a greater alignment. The limit leaves room for those who ask for more anyway.
const GREATEST_ALIGNMENT_LOG2: u32 = 24;

/// Gives the section, without atoms, and its alignment.
pub fn read<'a>(
    config: &Config,
    arena: &'a Arena,
    object: &Object<'a>,
    header: &'a Section64<LE>,
) -> Result<(InputSection<'a>, u8)> {
    let name = Object::section_name(header);
    let refuse = |cause: &str| Error::bad_file(object.id, format_args!("{name}: {cause}"));
    let flags = header.flags.get(LE);
    let size =
        u32::try_from(header.size.get(LE)).map_err(|_| refuse("a section must be smaller than 4 GiB"))?;
    let alignment_log2 = header.align.get(LE);
    if alignment_log2 > GREATEST_ALIGNMENT_LOG2 {
        return Err(refuse("a section's alignment must be at most 16 MiB"));
    }
    let has_records = header.nreloc.get(LE) > 0;
    let content = content(config, name, flags, size, has_records).map_err(refuse)?;
    let mut body = Body::Zeros;
    if !matches!(flags & SECTION_TYPE, S_ZEROFILL | S_GB_ZEROFILL | S_THREAD_LOCAL_ZEROFILL) {
        let outside = |()| refuse("damaged: it lies outside the file");
        let data = object.bytes.read_bytes_at(header.offset.get(LE).into(), size.into()).map_err(outside)?;
        let mut records: &[Record] = &[];
        // Debug info has most of an object's records, and no link reads those.
        if has_records && name.segment != "__DWARF" {
            let count = header.nreloc.get(LE) as usize;
            records = object.bytes.read_slice_at(header.reloff.get(LE).into(), count).map_err(outside)?;
        }
        body = Body::Stored { data, records: by_falling_offset(arena, records) };
    }
    let section =
        InputSection { name, flags, content, address: header.addr.get(LE), size, body, atoms: 0..0 };
    Ok((section, alignment_log2 as u8))
}

/// Assemblers mostly write them so. The sort is stable, since the records of a pair have one offset.
fn by_falling_offset<'a>(arena: &'a Arena, records: &'a [Record]) -> &'a [Record] {
    let key = |record: &Record| Reverse(record.r_word0.get(LE));
    if records.is_sorted_by_key(key) {
        return records;
    }
    let mut sorted = records.to_vec();
    sorted.sort_by_key(key);
    arena.array(&sorted)
}

fn content(
    config: &Config,
    name: SectionName,
    flags: u32,
    size: u32,
    has_records: bool,
) -> Result<Content, &'static str> {
    let is_for_the_linker = matches!(&**name.segment, b"__DWARF" | b"__LD" | b"__LLVM")
        || name.is(TEXT, "__eh_frame")
        || matches!(&**name.section, b"__llvm_addrsig" | b"__objc_imageinfo");
    if is_for_the_linker {
        return Ok(Content::Dropped);
    }
    let merges = !config.layout.keeps_equal_strings;
    let literals =
        |unit: u8| if size.is_multiple_of(unit.into()) { Content::Literals(unit) } else { Content::Data };
    Ok(match flags & SECTION_TYPE {
        _ if flags & (S_ATTR_PURE_INSTRUCTIONS | S_ATTR_SOME_INSTRUCTIONS) != 0
            || name.is(TEXT, "__text") =>
        {
            Content::Code
        }
        S_CSTRING_LITERALS if !has_records => Content::Strings,
        S_4BYTE_LITERALS if !has_records => literals(4),
        S_8BYTE_LITERALS if !has_records => literals(8),
        S_16BYTE_LITERALS if !has_records => literals(16),
        S_THREAD_LOCAL_VARIABLES => Content::ThreadVariables,
        S_THREAD_LOCAL_REGULAR | S_THREAD_LOCAL_ZEROFILL => Content::ThreadData,
        S_NON_LAZY_SYMBOL_POINTERS | S_LAZY_SYMBOL_POINTERS | S_THREAD_LOCAL_VARIABLE_POINTERS
            if size > 0 && !has_records =>
        {
            return Err("held does not fill pointers from an object's table of indirect symbols");
        }
        _ if name.is(DATA, "__cfstring") && merges => literals(32),
        _ if name.is(DATA, "__objc_selrefs") || name.is(DATA, "__objc_classrefs") => literals(8),
        _ => Content::Data,
    })
}
