//! Runs other programs, to set up a toolchain or for `--lto-compiler`. No other link runs anything.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use object::read::elf::NoteIterator;
use object::{NativeEndian, elf};

use super::signals::{self, Delay};
use crate::base::sys::paths::as_path;

pub struct Answer {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

pub fn ask(program: impl AsRef<OsStr>, args: &[impl AsRef<OsStr>]) -> io::Result<Answer> {
    ask_with(program, args, &[])
}

/// As [`ask`], with further `variables` in its environment.
pub fn ask_with(
    program: impl AsRef<OsStr>,
    args: &[impl AsRef<OsStr>],
    variables: &[(&str, &str)],
) -> io::Result<Answer> {
    let mut command = Command::new(program);
    command.envs(variables.iter().copied());
    // These would put one user's folders into an answer that a whole team shares.
    command.env("LC_ALL", "C").env_remove("LIBRARY_PATH").env_remove("COMPILER_PATH");
    answer_of(command.args(args))
}

/// Whether the programs that [`ask`] runs get this variable.
pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some()
}

/// The value of a variable that a launcher may hand on to its program.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name)
}

/// Runs `program` in `folder`, with no environment but `variables`.
pub fn run_isolated(
    folder: &Path,
    program: &Path,
    args: &[&Path],
    variables: &[(&str, &OsStr)],
) -> io::Result<Answer> {
    answer_of(
        Command::new(program).args(args).current_dir(folder).env_clear().envs(variables.iter().copied()),
    )
}

fn answer_of(command: &mut Command) -> io::Result<Answer> {
    let delay = Delay::start_watching()?;
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    drop(delay);
    let output = child.wait_with_output()?;
    signals::end_if_signalled();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into());
    Ok(Answer { succeeded: output.status.success(), stdout, stderr })
}

/// Replaces this process with `command`, which gets no environment but `variables`. It returns only if that fails.
pub fn become_program(command: &[OsString], variables: Vec<(&str, OsString)>) -> io::Error {
    Command::new(&command[0]).args(&command[1..]).env_clear().envs(variables).exec()
}

/// The path that was given to `execve`. Unlike the first argument, it has a folder after a search of `PATH`.
pub fn path_of_invocation() -> &'static Path {
    // SAFETY: Linux gives every process this string, which lasts as long as the process.
    let path = unsafe { std::ffi::CStr::from_ptr(libc::getauxval(libc::AT_EXECFN) as *const libc::c_char) };
    as_path(path.to_bytes())
}

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn exit_successfully() -> ! {
    signals::remove_temporaries();
    std::process::exit(0)
}

/// From memory, since a link opens no file but its inputs.
pub fn own_build_id() -> Option<&'static [u8]> {
    // SAFETY: Linux tells every process where its program headers are, and they stay mapped.
    let segments = unsafe {
        let start = libc::getauxval(libc::AT_PHDR) as *const elf::ProgramHeader64<NativeEndian>;
        std::slice::from_raw_parts(start, libc::getauxval(libc::AT_PHNUM) as usize)
    };
    let of_type = |kind| segments.iter().filter(move |segment| segment.p_type.get(NativeEndian) == kind);
    // A static program has no PT_PHDR, but its headers are in its first page too.
    let first_page = segments.as_ptr().addr() & !(rustix::param::page_size() - 1);
    let base = first_page as u64 - of_type(elf::PT_LOAD).next()?.p_vaddr.get(NativeEndian);
    of_type(elf::PT_NOTE).find_map(|segment| {
        let start = (base + segment.p_vaddr.get(NativeEndian)) as *const u8;
        // SAFETY: the loader has mapped the notes there, read-only.
        let bytes = unsafe { std::slice::from_raw_parts(start, segment.p_memsz.get(NativeEndian) as usize) };
        let alignment = segment.p_align.get(NativeEndian);
        let notes =
            NoteIterator::<elf::FileHeader64<NativeEndian>>::new(NativeEndian, alignment, bytes).ok()?;
        let mut notes = notes.map_while(Result::ok);
        notes
            .find(|note| note.name() == b"GNU" && note.n_type(NativeEndian) == elf::NT_GNU_BUILD_ID)
            .map(|note| note.desc())
    })
}
