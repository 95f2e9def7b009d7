//! How Windows spells paths: in UTF-16, with `\` or `/` between the names, and after a drive or a server.
//!
//! held's bytes are the UTF-8 of that, in which a surrogate without a partner is encoded as if it were a character. The
//! standard library adds the prefix `\\?\` to a path that is too long without it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::base::text::{ByteSlice, join};

pub const BACKSLASH_SEPARATES: bool = true;
pub const MAY_IGNORE_CASE: bool = true;
pub const RESOLVES_DOTS_AS_TEXT: bool = true;

/// Paths that are spelled anew. They last as long as the process, so that Unix's callers need own nothing.
struct Respelled<T: ?Sized + 'static>(Mutex<BTreeMap<Vec<u8>, &'static T>>);

impl<T: ?Sized> Respelled<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn of(&self, path: &[u8], respell: fn(&[u8]) -> Box<T>) -> &'static T {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.entry(path.into()).or_insert_with(|| Box::leak(respell(path)))
    }
}

pub fn as_path(bytes: &[u8]) -> &Path {
    static DECODED: Respelled<Path> = Respelled::new();
    match bytes.to_str() {
        Ok(text) => Path::new(text),
        Err(_) => DECODED.of(bytes, decode),
    }
}

/// A byte of another encoding becomes `?`, which no name may have, so that the path leads to no file.
fn decode(mut bytes: &[u8]) -> Box<Path> {
    let mut units = Vec::new();
    while !bytes.is_empty() {
        if let [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, rest @ ..] = bytes {
            units.push(0xd000 | u16::from(high & 0x3f) << 6 | u16::from(low & 0x3f));
            bytes = rest;
        } else {
            let (letter, length) = bstr::decode_utf8(bytes);
            units.extend_from_slice(letter.unwrap_or('?').encode_utf16(&mut [0; 2]));
            bytes = &bytes[length..];
        }
    }
    PathBuf::from(OsString::from_wide(&units)).into()
}

pub fn portable(path: &[u8]) -> &[u8] {
    static WITH_SLASHES: Respelled<[u8]> = Respelled::new();
    static FROM_THE_ROOT: Respelled<[u8]> = Respelled::new();
    static PAST_LINKS: Respelled<[u8]> = Respelled::new();
    let path = if path.contains(&b'\\') { WITH_SLASHES.of(path, with_slashes) } else { path };
    // `C:a` starts from that drive's own working directory, and its last name would seem to hold the drive.
    let lacks_a_root = is_absolute(path) && path[0] != b'/' && path.get(2) != Some(&b'/');
    let path = if lacks_a_root { FROM_THE_ROOT.of(path, with_its_drives_folder) } else { path };
    if path.contains_str("/..") { PAST_LINKS.of(path, past_links) } else { path }
}

/// To Linux, `link/..` is the folder above the link's target. Where something lies at that meaning, this spells it out.
fn past_links(path: &[u8]) -> Box<[u8]> {
    let mut meaning = PathBuf::new();
    let mut has_passed_a_link = false;
    for step in as_path(path).components() {
        if step == Component::ParentDir
            && meaning.file_name().is_some()
            && let Ok(real) = meaning.canonicalize()
            && let Some(parent) = real.parent()
            && meaning.join(step).canonicalize().is_ok_and(|as_text| as_text != parent)
        {
            meaning = parent.into();
            has_passed_a_link = true;
        } else {
            meaning.push(step);
        }
    }
    if !has_passed_a_link || !meaning.exists() {
        return path.into();
    }
    let top = Path::new(".").canonicalize().unwrap_or_default();
    let inside = meaning.strip_prefix(top).unwrap_or(&meaning).as_os_str().as_encoded_bytes();
    let end = if path.ends_with(b"/") { "/" } else { "" };
    with_slashes(&join!(if inside.is_empty() { b"." } else { inside }, end))
}

fn with_its_drives_folder(path: &[u8]) -> Box<[u8]> {
    let (drive, rest) = path.split_at(2);
    let Ok(folder) = std::path::absolute(as_path(drive)) else { return path.into() };
    with_slashes(folder.join(as_path(rest)).as_os_str().as_encoded_bytes())
}

fn with_slashes(path: &[u8]) -> Box<[u8]> {
    let path = path.replace("\\", "/");
    if let Some(share) = path.strip_prefix(b"//?/UNC/") {
        return Vec::from(join!("//", share)).into();
    }
    match path.strip_prefix(b"//?/") {
        Some(plain @ [_, b':', ..]) => plain.into(),
        _ => path.into(),
    }
}

/// `/a` and `C:a` count too, since neither starts from the working directory alone.
pub fn is_absolute(path: &[u8]) -> bool {
    match path {
        [b'/' | b'\\', ..] => true,
        [drive, b':', ..] => drive.is_ascii_alphabetic(),
        _ => false,
    }
}

/// Windows itself is asked, since each drive has a working directory, and a name such as `CON` is a device in any folder.
pub fn from_root(path: &Path, working_directory: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| working_directory.join(path));
    as_path(portable(absolute.as_os_str().as_encoded_bytes())).into()
}

pub fn command_name(file_name: &[u8]) -> Cow<'_, [u8]> {
    let name = file_name.to_ascii_lowercase();
    name.strip_suffix(b".exe").unwrap_or(&name).to_vec().into()
}

/// Fails if Windows would open something else at `path` than Linux does.
pub fn check_meaning(path: &Path) -> io::Result<()> {
    for step in path.components() {
        if let Component::Normal(name) = step
            && !is_kept_as_it_is(name.as_encoded_bytes())
        {
            let rule = r#"must be Unicode, have none of <>:"|?*, and not end in a dot or a space"#;
            return Err(io::Error::other(format!("on Windows, a file's name {rule}")));
        }
    }
    let is_of_a_device = |path: &Path| portable(path.as_os_str().as_encoded_bytes()).starts_with(b"//./");
    let is_meant = is_of_a_device(path) || path.as_os_str().eq_ignore_ascii_case("nul");
    if !is_meant && std::path::absolute(path).is_ok_and(|meaning| is_of_a_device(&meaning)) {
        return Err(io::Error::other("on Windows, that is the name of a device"));
    }
    Ok(())
}

/// Windows drops a final dot or space, and takes what follows a colon for a hidden stream of another file.
fn is_kept_as_it_is(name: &[u8]) -> bool {
    !name.ends_with(b".") && !name.ends_with(b" ") && name.find_byteset(r#"<>:"|?*"#).is_none()
}
