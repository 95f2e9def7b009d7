//! This process: where it came from, what it loads, and how it ends.

use std::ffi::{CStr, c_char};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use object::NativeEndian;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::NoteIterator;
use rustix::thread::CpuSet;

use super::memory::page_size;
use super::paths::as_path;

/// The variable that tells a program where to keep its temporary files.
pub const TEMPORARY_FOLDER_VARIABLE: &str = "TMPDIR";

/// For temporary names, and for `--build-id=uuid`, the one output that is meant to vary.
pub fn random_bytes() -> io::Result<[u8; 16]> {
    let mut bytes = [0; 16];
    rustix::rand::getrandom(&mut bytes, rustix::rand::GetRandomFlags::empty())?;
    Ok(bytes)
}

/// Replaces this process with `command`. It returns only if that fails.
pub fn replace_with(command: &mut Command) -> io::Error {
    command.exec()
}

/// Has `command` start with `umask`, on no more than `cores` of the cores that this process may use.
pub fn restrict(command: &mut Command, umask: u32, cores: usize) -> io::Result<()> {
    let own = rustix::thread::sched_getaffinity(None)?;
    let mut allowed = CpuSet::new();
    for core in (0..CpuSet::MAX_CPU).filter(|&core| own.is_set(core)).take(cores) {
        allowed.set(core);
    }
    let apply = move || {
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(umask));
        Ok(rustix::thread::sched_setaffinity(None, &allowed)?)
    };
    // SAFETY: it makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(apply) };
    Ok(())
}

/// The `/proc` of another PID namespace has other processes under the same numbers.
pub(super) fn has_own_proc() -> bool {
    std::fs::read_link("/proc/self").ok() == Some(std::process::id().to_string().into())
}

/// Has `handler` run when the process exits, also if a library ends it.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: a function lasts as long as the process.
    unsafe { libc::atexit(handler) };
}

/// Ends the process with status 1, and runs no exit handler. An exit handler or a signal handler may call this.
pub fn fail_at_once() -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(1) }
}

/// Loads the shared library at `path` for good, and gives the address of its function `name`.
/// The error is the loader's own message. A static held has no loader, and so lacks this function.
///
/// # Safety
/// The library's initialisers run, and must be sound.
#[cfg(not(target_feature = "crt-static"))]
pub unsafe fn load_function(path: &CStr, name: &CStr) -> Result<*mut std::ffi::c_void, String> {
    // SAFETY: both strings end in zero, and `dlerror` has a message after a call that has failed.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        if !library.is_null() {
            let function = libc::dlsym(library, name.as_ptr());
            if !function.is_null() {
                return Ok(function);
            }
        }
        Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
    }
}

/// The path by which held was started. Unlike the first argument, it has a folder after a search of `PATH`.
pub fn path_of_invocation() -> &'static Path {
    // SAFETY: Linux gives every process this string, which lasts as long as the process.
    let path = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const c_char) };
    as_path(path.to_bytes())
}

/// The build ID of held's own executable. It is read from memory, since a link opens no file but its inputs.
pub fn own_build_id() -> Option<&'static [u8]> {
    // SAFETY: Linux tells every process where its program headers are, and they stay mapped.
    let segments = unsafe {
        let start = libc::getauxval(libc::AT_PHDR) as *const ProgramHeader64<NativeEndian>;
        std::slice::from_raw_parts(start, libc::getauxval(libc::AT_PHNUM) as usize)
    };
    // A static program has no PT_PHDR, but its headers are in its first page too.
    let first_page = segments.as_ptr().addr() & !(page_size() - 1);
    let first_segment = segments.iter().find(|segment| segment.p_type.get(NativeEndian) == elf::PT_LOAD)?;
    let load_bias = first_page as u64 - first_segment.p_vaddr.get(NativeEndian);
    for segment in segments {
        if segment.p_type.get(NativeEndian) != elf::PT_NOTE {
            continue;
        }
        let start = (load_bias + segment.p_vaddr.get(NativeEndian)) as *const u8;
        // SAFETY: the loader has mapped the notes there, read-only.
        let notes = unsafe { std::slice::from_raw_parts(start, segment.p_memsz.get(NativeEndian) as usize) };
        if let Some(build_id) = build_id_among(notes, segment.p_align.get(NativeEndian)) {
            return Some(build_id);
        }
    }
    None
}

fn build_id_among(notes: &[u8], alignment: u64) -> Option<&[u8]> {
    for note in NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, alignment, notes).ok()? {
        let note = note.ok()?;
        if note.name() == b"GNU" && note.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID {
            return Some(note.desc());
        }
    }
    None
}
