//! The members of an archive, plain or thin.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::HashMap;
use object::read::archive::ArchiveFile;

use crate::bytes::{Bytes, Name, read, text};

const HEADER: usize = 60;

/// By name, in the archive's order.
pub fn members(path: &Path) -> Option<HashMap<Name, Vec<Bytes>>> {
    let bytes = read(path)?;
    let list = if bytes.starts_with(b"!<thin>") { thin(bytes, path.parent()?)? } else { plain(bytes)? };
    let mut found: HashMap<Name, Vec<Bytes>> = HashMap::default();
    for (name, data) in list {
        found.entry(text(name)).or_default().push(data);
    }
    Some(found)
}

fn plain(bytes: Bytes) -> Option<Vec<(Bytes, Bytes)>> {
    let members = ArchiveFile::parse(bytes).ok()?.members().map_while(Result::ok);
    members.map(|member| Some((member.name(), member.data(bytes).ok()?))).collect()
}

/// A member is named `/OFFSET` in the table of names, or `/OFFSET:HEADER` if that file is an archive too.
fn thin(bytes: Bytes, folder: &Path) -> Option<Vec<(Bytes, Bytes)>> {
    let mut list = Vec::new();
    let mut names: Bytes = &[];
    let mut at = 8;
    while at + HEADER <= bytes.len() {
        let field = text(&bytes[at..at + 16]).split(' ').next()?;
        if matches!(field, "/" | "//" | "/SYM64/") {
            names = contents(bytes, at)?;
            at += HEADER + names.len().next_multiple_of(2);
            continue;
        }
        at += HEADER;
        let mut numbers = field.split(['/', ':']).filter_map(|number| number.parse::<usize>().ok());
        let name = match numbers.next() {
            Some(offset) => names[offset..].split(|&byte| byte == b'\n').next()?,
            None => field.as_bytes(),
        };
        let name = name.strip_suffix(b"/").unwrap_or(name);
        // A member that the link did not need may be missing.
        let Some(file) = read(&folder.join(OsStr::from_bytes(name))) else { continue };
        match numbers.next() {
            Some(header) => {
                let data = contents(file, header)?;
                list.extend(plain(file)?.into_iter().find(|member| std::ptr::eq(member.1, data)));
            }
            None => list.push((name, file)),
        }
    }
    Some(list)
}

fn contents(archive: Bytes, header: usize) -> Option<Bytes> {
    let size: usize = text(&archive[header + 48..header + 58]).trim().parse().ok()?;
    archive.get(header + HEADER..header + HEADER + size)
}
