//! Files on Windows.
//!
//! A running program can be renamed, but neither replaced nor removed. A file that another program has open can be
//! renamed only if that program allows it. A virus scanner does not, but soon lets go.

use std::ffi::c_int;
use std::fs::{self, File, FileTimes, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{self as windows, FileExt, OpenOptionsExt};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_ID_INFO,
    FILE_TYPE_CHAR, FILE_TYPE_DISK, FILE_WRITE_ATTRIBUTES, FileIdInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx, GetFileType,
};

use super::paths::check_meaning;
use crate::base::sys::status::{FileId, FileKind, Status};

/// The name of a file that was in use when held came to remove it ends so.
const RETIRED: &str = ".held-old";

/// Unix's names for the standard streams and for the empty device work here too, so that one command serves every host.
fn open_with(options: &OpenOptions, path: &Path) -> io::Result<File> {
    match path.to_str() {
        Some("/dev/stdin") => duplicate(io::stdin()),
        Some("/dev/stdout") => duplicate(io::stdout()),
        Some("/dev/stderr") => duplicate(io::stderr()),
        Some("/dev/null") => options.open("NUL"),
        _ => check_meaning(path).and_then(|()| options.open(path)),
    }
}

pub fn is_of_an_open_file(path: &Path, _folder: &Path, _is_in_chain_of_links: bool) -> bool {
    path == "/dev/stdout" || path == "/dev/stderr"
}

pub fn open(path: &Path) -> io::Result<File> {
    let opened = open_with(File::options().read(true), path);
    // Windows would only say that access is denied.
    if opened.is_err() && path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    opened
}

pub fn open_stream(path: &Path) -> io::Result<File> {
    open_with(File::options().write(true), path)
}

pub fn status(file: &File) -> io::Result<Status> {
    // SAFETY: the handle is open.
    let file_type = unsafe { GetFileType(file.as_raw_handle()) };
    if file_type != FILE_TYPE_DISK {
        let kind = if file_type == FILE_TYPE_CHAR { FileKind::CharacterDevice } else { FileKind::Other };
        return Ok(Status { id: unique_id(), kind, size: 0, modified: None, has_hard_links: false });
    }
    let metadata = file.metadata()?;
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call writes only `information`.
    if unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) } == 0 {
        return Err(io::Error::last_os_error());
    }
    let short_id = FileId {
        volume: information.dwVolumeSerialNumber.into(),
        number: [information.nFileIndexHigh.into(), information.nFileIndexLow.into()],
    };
    Ok(Status {
        id: long_id(file).unwrap_or(short_id),
        kind: if metadata.is_dir() { FileKind::Folder } else { FileKind::Regular },
        size: metadata.len(),
        modified: metadata.modified().ok(),
        has_hard_links: information.nNumberOfLinks > 1,
    })
}

/// ReFS needs this one to tell files apart, and FAT does not have it.
fn long_id(file: &File) -> Option<FileId> {
    let mut id = FILE_ID_INFO::default();
    let size = size_of_val(&id) as u32;
    // SAFETY: the handle is open, and the call writes no more than `size` bytes.
    if unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileIdInfo, (&raw mut id).cast(), size) }
        == 0
    {
        return None;
    }
    Some(FileId { volume: id.VolumeSerialNumber, number: bytemuck::cast(id.FileId.Identifier) })
}

/// A pipe or a device has no id of its own, and must not be taken for another.
fn unique_id() -> FileId {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    FileId { volume: u64::MAX, number: [NEXT.fetch_add(1, Ordering::Relaxed), 0] }
}

/// With no access, a file opens although another program has it to itself. The first flag lets a folder open.
fn options_for_status(flags: u32) -> OpenOptions {
    let mut options = File::options();
    options.access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags);
    options
}

pub fn status_at(path: &Path) -> io::Result<Status> {
    status(&open_with(&options_for_status(0), path)?)
}

pub fn status_of_link(path: &Path) -> io::Result<Status> {
    status(&open_with(&options_for_status(FILE_FLAG_OPEN_REPARSE_POINT), path)?)
}

pub fn duplicate(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

/// No C library is ever loaded to read it.
pub fn descriptor(_file: &File) -> c_int {
    -1
}

/// A new file takes its permissions from its folder.
pub fn options_with_permissions(_permissions: u32) -> OpenOptions {
    OpenOptions::new()
}

/// Windows has one bit, which says that a file is read-only.
pub fn permissions(file: &Metadata) -> u32 {
    if file.is_dir() {
        0o755
    } else if file.permissions().readonly() {
        0o444
    } else {
        0o644
    }
}

/// No folder lists a pipe or a device.
pub fn type_and_device(_file: &Metadata) -> [u64; 2] {
    [0; 2]
}

pub fn set_permissions(path: &Path, permissions: u32) -> io::Result<()> {
    let mut bits = path.metadata()?.permissions();
    bits.set_readonly(permissions & 0o200 == 0);
    fs::set_permissions(path, bits)
}

pub fn create_folder(path: &Path, _permissions: u32) -> io::Result<()> {
    fs::create_dir(path)
}

pub fn set_time_of_last_change(path: &Path, seconds: i64) -> io::Result<()> {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.max(0) as u64);
    let file =
        options_for_status(FILE_FLAG_OPEN_REPARSE_POINT).access_mode(FILE_WRITE_ATTRIBUTES).open(path)?;
    file.set_times(FileTimes::new().set_modified(time))
}

pub const ANYONE_MAKES_SYMLINKS: bool = false;

/// Windows has one kind of link for files and one for folders, and follows only a target that is spelled with `\`.
pub fn symlink(original: &Path, link: &Path) -> io::Result<()> {
    let original = std::path::PathBuf::from_iter(original.components());
    if link.with_file_name(&original).is_dir() {
        windows::symlink_dir(original, link)?;
    } else {
        windows::symlink_file(original, link)?;
    }
    // Wine reports success, and makes no link.
    link.symlink_metadata().map(drop).map_err(|_| io::Error::other("this system makes no symbolic links"))
}

pub fn create_in_memory() -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

pub fn create_unnamed(_folder: &Path, _options: &OpenOptions) -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

pub fn give_name(_file: &File, _name: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn exchange(_a: &Path, _b: &Path) -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn allocate(file: &File, size: u64) -> io::Result<()> {
    file.set_len(size)
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const ATTEMPTS: u32 = 100;
    for _ in 0..ATTEMPTS {
        match fs::rename(from, to) {
            Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32) => {
                std::thread::sleep(Duration::from_millis(20));
            }
            renamed => return renamed,
        }
    }
    Err(io::Error::other("another program has it open, and does not let it be replaced"))
}

pub fn discard(path: &Path) {
    if !remove(path) {
        let mut retired = path.as_os_str().to_owned();
        retired.push(RETIRED);
        let _ = fs::rename(path, retired);
    }
}

pub fn remove_retired(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().into_encoded_bytes();
        let random = name.strip_prefix(b".held").and_then(|rest| rest.strip_suffix(RETIRED.as_bytes()));
        if random.is_some_and(|digits| digits.len() == 16 && digits.iter().all(u8::is_ascii_hexdigit)) {
            remove(&entry.path());
        }
    }
}

/// Gives whether the file is gone.
fn remove(path: &Path) -> bool {
    match fs::remove_file(path) {
        // Not every file system removes a file that is read-only.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            set_permissions(path, 0o644).and_then(|()| fs::remove_file(path)).is_ok()
        }
        Err(error) => error.kind() == ErrorKind::NotFound,
        Ok(()) => true,
    }
}

pub fn write_at(file: &File, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let written = file.seek_write(bytes, offset)?;
        if written == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        bytes = &bytes[written..];
        offset += written as u64;
    }
    Ok(())
}

/// held does not copy a list of access rights.
pub fn copy_owner_and_permissions(_old: &Path, _new: &File) -> bool {
    false
}

/// Windows reports no error of writing when a file is closed.
pub fn close(file: File) -> io::Result<()> {
    drop(file);
    Ok(())
}

/// Windows has no limit on a file's size that would end the process.
pub fn fail_past_size_limit() {}
