//! What Linux tells a process of itself, and what it lets one do to its children.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use object::NativeEndian;
use object::elf::{self, FileHeader64, ProgramHeader64};
use object::read::elf::NoteIterator;
use rustix::thread::CpuSet;

pub fn fill_at_random(bytes: &mut [u8; 16]) -> io::Result<()> {
    rustix::rand::getrandom(bytes, rustix::rand::GetRandomFlags::empty())?;
    Ok(())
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

/// Loads the shared library at `path` for good, and gives the address of its function `name`.
/// The error has the loader's own message.
///
/// # Safety
/// The library's initialisers run, and must be sound.
#[cfg(not(target_feature = "crt-static"))]
pub unsafe fn load_function(path: &CStr, name: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: both strings end in zero, and `dlerror` has a message after a call that has failed.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        if !library.is_null() {
            let function = libc::dlsym(library, name.as_ptr());
            if !function.is_null() {
                return Ok(function);
            }
        }
        Err(format!("cannot load it: {}", CStr::from_ptr(libc::dlerror()).to_string_lossy()))
    }
}

/// A static held has no loader.
#[cfg(target_feature = "crt-static")]
pub unsafe fn load_function(_path: &CStr, _name: &CStr) -> Result<*mut c_void, String> {
    Err("this held is linked statically, so it cannot load a plugin; for LTO, pass \
         --lto-compiler=PATH with the path of GCC or Clang, or use a dynamically linked held"
        .into())
}

/// The path by which held was started. Unlike the first argument, it has a folder after a search of `PATH`.
pub fn path_of_invocation() -> &'static Path {
    // SAFETY: Linux gives every process this string, which lasts as long as the process.
    let path = unsafe { CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const c_char) };
    Path::new(OsStr::from_bytes(path.to_bytes()))
}

/// The build ID of held's own executable. It is read from memory, since a link opens no file but its inputs.
pub fn own_build_id() -> Option<&'static [u8]> {
    // SAFETY: Linux tells every process where its program headers are, and they stay mapped.
    let segments = unsafe {
        let start = libc::getauxval(libc::AT_PHDR) as *const ProgramHeader64<NativeEndian>;
        std::slice::from_raw_parts(start, libc::getauxval(libc::AT_PHNUM) as usize)
    };
    // A static program has no PT_PHDR, but its headers are in its first page too.
    let first_page = segments.as_ptr().addr() & !(rustix::param::page_size() - 1);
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
