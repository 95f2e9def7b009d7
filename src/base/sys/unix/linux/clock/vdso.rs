//! Changes a process's copy of the vDSO, so that its clock is behind.
//!
//! The vDSO is a small shared library that the kernel maps into every process, for reading the clock without a system
//! call. A write to it makes a private copy, as for a debugger's breakpoint. `fork` keeps that copy, and `exec` drops it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use object::{Object, ObjectSegment, ObjectSymbol};

use crate::base::text::ByteSlice;

/// The replacements pass this as a third argument, which the kernel ignores, so that their calls are not stopped.
pub const MARK: i32 = 0x4845_4c44;

const FUNCTIONS: [&str; 3] = ["__vdso_clock_gettime", "__vdso_gettimeofday", "__vdso_time"];
/// Each replacement has a slot of this size. The last slot holds the seconds to subtract.
const SLOT_SIZE: usize = 64;
const REPLACEMENTS_SIZE: usize = FUNCTIONS.len() * SLOT_SIZE + size_of::<i64>();

std::arch::global_asm!(
    ".pushsection .rodata.held_clock_replacements, \"a\"",
    ".globl held_clock_replacements",
    ".hidden held_clock_replacements",
    "held_clock_replacements:",
    "    mov eax, {clock_gettime}",
    "    mov edx, {mark}",
    "    syscall",
    "    test eax, eax",
    "    jnz 2f",
    "    cmp edi, {realtime}",
    "    je 1f",
    "    cmp edi, {realtime_coarse}",
    "    jne 2f",
    "1:  mov rcx, [rip + 3f]",
    "    sub [rsi], rcx",
    "2:  ret",
    ".org held_clock_replacements + {slot}",
    "    mov eax, {gettimeofday}",
    "    mov edx, {mark}",
    "    syscall",
    "    test rdi, rdi",
    "    jz 2f",
    "    mov rcx, [rip + 3f]",
    "    sub [rdi], rcx",
    "2:  ret",
    ".org held_clock_replacements + 2 * {slot}",
    "    mov eax, {time}",
    "    mov edx, {mark}",
    "    syscall",
    "    sub rax, [rip + 3f]",
    "    test rdi, rdi",
    "    jz 2f",
    "    mov [rdi], rax",
    "2:  ret",
    ".org held_clock_replacements + 3 * {slot}",
    "3:  .quad 0",
    ".popsection",
    clock_gettime = const libc::SYS_clock_gettime,
    gettimeofday = const libc::SYS_gettimeofday,
    time = const libc::SYS_time,
    realtime = const libc::CLOCK_REALTIME,
    realtime_coarse = const libc::CLOCK_REALTIME_COARSE,
    mark = const MARK,
    slot = const SLOT_SIZE,
);

// SAFETY: the assembly above defines these bytes, and nothing writes to them.
unsafe extern "C" {
    #[link_name = "held_clock_replacements"]
    safe static REPLACEMENTS: [u8; REPLACEMENTS_SIZE];
}

/// Every 64-bit process of a machine has the same vDSO as held.
pub struct Vdso {
    original: Vec<u8>,
    /// With the replacements at its end, all but the seconds.
    changed: Vec<u8>,
}

/// One process's copy.
pub struct Mapping<'a> {
    vdso: &'a Vdso,
    memory: &'a File,
    address: u64,
}

impl Vdso {
    pub fn read() -> io::Result<Self> {
        let unknown = || io::Error::other("this kernel's vDSO is not of a known shape");
        let (start, end) = own_range(&fs::read("/proc/self/maps")?).ok_or_else(unknown)?;
        let mut original = vec![0; (end - start) as usize];
        File::open("/proc/self/mem")?.read_exact_at(&mut original, start)?;
        let changed = with_replacements(&original).ok_or_else(unknown)?;
        Ok(Self { original, changed })
    }

    pub fn find_in<'a>(&'a self, pid: u32, memory: &'a File) -> io::Result<Mapping<'a>> {
        let vector: Vec<[u64; 2]> = bytemuck::pod_collect_to_vec(&fs::read(format!("/proc/{pid}/auxv"))?);
        match vector.iter().find(|[key, _]| *key == libc::AT_SYSINFO_EHDR) {
            Some(&[_, address]) => Ok(Mapping { vdso: self, memory, address }),
            None => Err(io::Error::other("it has no vDSO")),
        }
    }
}

impl Mapping<'_> {
    /// How far the clock is behind, or `None` if the vDSO is still the kernel's.
    pub fn shift(&self) -> io::Result<Option<i64>> {
        let mut bytes = vec![0; self.vdso.original.len()];
        self.memory.read_exact_at(&mut bytes, self.address)?;
        if bytes == self.vdso.original {
            return Ok(None);
        }
        match bytes.split_last_chunk() {
            Some((code, seconds)) if code == self.vdso.changed => Ok(Some(i64::from_le_bytes(*seconds))),
            _ => Err(io::Error::other("something else has changed its vDSO")),
        }
    }

    /// The process may have several threads only if this was called before.
    pub fn set_shift(&self, seconds: i64) -> io::Result<()> {
        if self.shift()?.is_none() {
            self.memory.write_all_at(&self.vdso.changed, self.address)?;
        }
        self.memory.write_all_at(&seconds.to_le_bytes(), self.address + self.vdso.changed.len() as u64)
    }
}

fn own_range(maps: &[u8]) -> Option<(u64, u64)> {
    let line = maps.lines().find(|line| line.ends_with(b" [vdso]"))?.to_str().ok()?;
    let (start, end) = line.split(' ').next()?.split_once('-')?;
    Some((u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?))
}

/// Puts the replacements into the unused end of the last page, and a jump at the start of each function.
fn with_replacements(original: &[u8]) -> Option<Vec<u8>> {
    const JUMP: u8 = 0xe9;
    const JUMP_SIZE: usize = 5;
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(original).ok()?;
    let segment = file.segments().next()?;
    let start =
        original.len().checked_sub(REPLACEMENTS_SIZE).filter(|&start| start as u64 >= segment.size())?;
    let mut changed = original[..start].to_vec();
    changed.extend_from_slice(&REPLACEMENTS[..FUNCTIONS.len() * SLOT_SIZE]);
    for (slot, name) in FUNCTIONS.into_iter().enumerate() {
        let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name))?;
        let entry = symbol.address().checked_sub(segment.address())? as usize;
        let distance = (start + slot * SLOT_SIZE).checked_sub(entry + JUMP_SIZE)? as u32;
        changed[entry] = JUMP;
        changed[entry + 1..entry + JUMP_SIZE].copy_from_slice(&distance.to_le_bytes());
    }
    Some(changed)
}
