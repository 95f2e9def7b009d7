//! Lists a tar archive. A pax record before a member overrides a field of its header.

use std::io::{self, Cursor};

use super::listing::{Field, Listing, Member};
use crate::analysis::wording;
use crate::base::par::Map;
use crate::base::text::ByteSlice;

type Entry<'a, 'b> = tar::Entry<'a, Cursor<&'b [u8]>>;

pub fn list(bytes: &[u8]) -> io::Result<Listing<'_>> {
    let mut listing = Listing::default();
    let mut archive = tar::Archive::new(Cursor::new(bytes));
    // Archives may follow one another, each with its own blocks of zeros at the end.
    archive.set_ignore_zeros(true);
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let start = entry.raw_file_position() as usize;
        // Of a sparse file, only what lies between its holes is stored.
        let is_sparse = entry.header().entry_type().is_gnu_sparse();
        let size = if is_sparse { entry.header().entry_size()? } else { entry.size() };
        let Some(stored) = bytes.get(start..start.saturating_add(size as usize)) else {
            return Err(io::Error::other("the archive ends inside a member"));
        };
        let name = entry.path_bytes().to_str_lossy().into_owned();
        listing.members.push(Member { name, fields: fields(&mut entry)?, stored, compression: None });
    }
    Ok(listing)
}

fn fields(entry: &mut Entry) -> io::Result<Vec<(Field, String)>> {
    let mut records = pax_records(entry)?;
    let header = entry.header();
    let mut take = |key: &str| records.shift_remove(key);

    let time = match take("mtime") {
        Some(seconds) => pax_time(&seconds),
        None => wording::utc_time(header.mtime().unwrap_or(0) as i64),
    };
    let mut owner = |name_key: &str, name: Option<&[u8]>, id_key: &str, id: io::Result<u64>| {
        let name = take(name_key).unwrap_or_else(|| name.unwrap_or_default().to_str_lossy().into_owned());
        let id = take(id_key).unwrap_or_else(|| id.unwrap_or(0).to_string());
        if name.is_empty() { id } else { format!("{name}({id})") }
    };
    let user = owner("uname", header.username_bytes(), "uid", header.uid());
    let group = owner("gname", header.groupname_bytes(), "gid", header.gid());
    let mut fields = vec![
        (Field::Time, time),
        (Field::Owner, format!("{user}:{group}")),
        (Field::Mode, format!("{:o}", header.mode().unwrap_or(0))),
        (Field::Type, format!("{:?}", header.entry_type()).to_lowercase()),
    ];
    if let (Ok(Some(major)), Ok(Some(minor))) = (header.device_major(), header.device_minor())
        && (major, minor) != (0, 0)
    {
        fields.push((Field::Device, format!("{major}:{minor}")));
    }
    for (field, key) in [(Field::AccessTime, "atime"), (Field::ChangeTime, "ctime")] {
        if let Some(seconds) = take(key) {
            fields.push((field, pax_time(&seconds)));
        }
    }
    if let Some(target) = entry.link_name_bytes() {
        fields.push((Field::LinkTarget, target.to_str_lossy().into_owned()));
    }
    records.retain(|key, _| !["path", "linkpath", "size"].contains(&key.as_str()));
    if !records.is_empty() {
        let attributes = Vec::from_iter(records.iter().map(|(key, value)| format!("{key}={value}")));
        fields.push((Field::Attributes, attributes.join(" ")));
    }
    Ok(fields)
}

fn pax_records(entry: &mut Entry) -> io::Result<Map<String, String>> {
    let mut records = Map::default();
    for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
        records.insert(record.key_bytes().to_str_lossy().into(), record.value_bytes().to_str_lossy().into());
    }
    Ok(records)
}

/// A pax time counts seconds, and may have a fraction.
fn pax_time(seconds: &str) -> String {
    let (whole, fraction) = seconds.split_once('.').unwrap_or((seconds, ""));
    let Ok(whole) = whole.parse() else { return seconds.into() };
    let time = wording::utc_time(whole);
    if fraction.is_empty() { time } else { time.replace(" UTC", &format!(".{fraction} UTC")) }
}
