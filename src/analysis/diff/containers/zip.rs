//! Lists a zip archive, which a jar and a wheel are too.

use std::collections::BTreeMap;
use std::io::{self, Cursor};

use zip::ZipArchive;
use zip::result::ZipResult;

use super::listing::{Field, Listing, Member};
use crate::analysis::wording;
use crate::base::text::ByteSlice;
use crate::input::Compression;

/// The size of a member's local header, without its name and its extra fields.
const LOCAL_HEADER_SIZE: usize = 30;
/// Where that header has the method of compression.
const METHOD_OFFSET: usize = 8;

/// Where a member's entry in the directory has the system that made it, which says how to read its mode.
const SYSTEM_OFFSET: usize = 5;

/// The bits of a mode that do not tell the type of file.
const PERMISSIONS: u32 = 0o7777;

/// The ids of extra fields.
const NTFS_TIMES: u16 = 0x000a;
const UNIX_TIMES: u16 = 0x5455;
const UNIX_OWNER: u16 = 0x7875;

pub fn list(bytes: &[u8]) -> ZipResult<Listing<'_>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes))?;
    let mut listing = Listing::default();
    listing.fields.push((Field::Comment, archive.comment().to_str_lossy().into_owned()));
    let mut members = BTreeMap::new();
    let mut first_header = archive.central_directory_start();
    for index in 0..archive.len() {
        let file = archive.by_index_raw(index)?;
        first_header = first_header.min(file.header_start());
        let start = file.data_start() as usize;
        let header = bytes.get(file.header_start() as usize..start).unwrap_or_default();
        let stored = bytes.get(start..start.saturating_add(file.compressed_size() as usize));
        let (Some(stored), Some(&[low, high])) = (stored, header.get(METHOD_OFFSET..METHOD_OFFSET + 2))
        else {
            return Err(io::Error::other("the archive ends inside a member").into());
        };
        let mut fields = vec![
            (Field::Time, file.last_modified().map(|time| time.to_string()).unwrap_or_default()),
            (Field::System, system(bytes.get(file.central_header_start() as usize + SYSTEM_OFFSET))),
            (Field::Mode, format!("{:o}", file.unix_mode().unwrap_or(0) & PERMISSIONS)),
            (Field::Comment, file.comment().into()),
        ];
        add_extra_fields(
            header.get(LOCAL_HEADER_SIZE + file.name_raw().len()..).unwrap_or_default(),
            &mut fields,
        );
        let compression = if file.encrypted() { None } else { compression(u16::from_le_bytes([low, high])) };
        let member = Member { name: file.name().into(), fields, stored, compression };
        members.insert(file.central_header_start() as usize, member);
    }
    // Of several members with one name, as merged jars have them, the crate lists only the last.
    let mut at = archive.central_directory_start() as usize;
    while let Some((size, member)) = directory_entry(bytes, at, archive.offset() as usize) {
        if let Some(member) = member {
            members.entry(at).or_insert(member);
        }
        at += size;
    }
    listing.members.extend(members.into_values());
    // Members that share their bytes would each be compared again.
    if listing.members.iter().map(|member| member.stored.len()).sum::<usize>() > bytes.len() {
        return Err(io::Error::other("the archive's members overlap").into());
    }
    let preamble = &bytes[..bytes.len().min(first_header as usize)];
    // The earlier of two members with one name is no preamble.
    if !preamble.is_empty() && !preamble.starts_with(b"PK\x03\x04") {
        let name = "(what precedes the zip)".into();
        listing.members.push(Member { name, fields: Vec::new(), stored: preamble, compression: None });
    }
    Ok(listing)
}

/// The size of the entry at `at`, with its member's name and bytes if those are there. Offsets count from `start`.
fn directory_entry(bytes: &[u8], at: usize, start: usize) -> Option<(usize, Option<Member<'_>>)> {
    const ENTRY_SIZE: usize = 46;
    let entry =
        bytes.get(at..)?.first_chunk::<ENTRY_SIZE>().filter(|entry| entry.starts_with(b"PK\x01\x02"))?;
    let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    let [method, stored_size, name_size, extra_size, comment_size, header_offset] =
        [10..12, 20..24, 28..30, 30..32, 32..34, 42..46].map(|range| number(&entry[range]));
    let member = || {
        let name = bytes.get(at + ENTRY_SIZE..)?.get(..name_size)?.to_str_lossy().into_owned();
        let (header, rest) = bytes.get(start + header_offset..)?.split_first_chunk::<LOCAL_HEADER_SIZE>()?;
        let [name_size, extra_size] = [26..28, 28..30].map(|range| number(&header[range]));
        let stored = rest.get(name_size + extra_size..)?.get(..stored_size)?;
        Some(Member { name, fields: Vec::new(), stored, compression: compression(method as u16) })
    };
    Some((ENTRY_SIZE + name_size + extra_size + comment_size, member()))
}

fn system(number: Option<&u8>) -> String {
    match number {
        Some(0) | None => "DOS".into(),
        Some(3) => "Unix".into(),
        Some(other) => format!("number {other}"),
    }
}

/// A member with another method is compared as it is stored.
fn compression(method: u16) -> Option<Compression> {
    match method {
        8 => Some(Compression::Deflate),
        12 => Some(Compression::Bzip2),
        93 => Some(Compression::Zstd),
        95 => Some(Compression::Xz),
        _ => None,
    }
}

/// Each extra field is an id, a size and that many bytes. The local header has times that the directory lacks.
fn add_extra_fields(mut extra: &[u8], fields: &mut Vec<(Field, String)>) {
    while let Some((&[id_low, id_high, size_low, size_high], rest)) = extra.split_first_chunk() {
        let size = u16::from_le_bytes([size_low, size_high]);
        let Some((data, rest)) = rest.split_at_checked(size.into()) else { return };
        extra = rest;
        match u16::from_le_bytes([id_low, id_high]) {
            UNIX_TIMES => {
                // A byte of flags comes first.
                let times = data.get(1..).unwrap_or_default().as_chunks().0;
                for (field, time) in
                    [Field::Time, Field::AccessTime, Field::ChangeTime].into_iter().zip(times)
                {
                    fields.push((field, wording::utc_time(u32::from_le_bytes(*time).into())));
                }
            }
            NTFS_TIMES => fields.push((Field::Time, format!("{} for NTFS", hex::encode(data)))),
            UNIX_OWNER => fields.extend(owner(data).map(|owner| (Field::Owner, owner))),
            _ => {}
        }
    }
}

/// After a version come the user's id and the group's, each after its width.
fn owner(data: &[u8]) -> Option<String> {
    let mut rest = data.get(1..)?;
    let mut next_id = || {
        let width = *rest.split_off_first()?;
        let digits = rest.split_off(..usize::from(width))?;
        Some(digits.iter().rev().fold(0u64, |id, &digit| id << 8 | u64::from(digit)))
    };
    Some(format!("{}:{}", next_id()?, next_id()?))
}
