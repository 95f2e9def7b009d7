//! The shared libraries that a program takes along, since the machine that runs it may lack them or have older ones.

use object::Endianness;
use object::elf::{DT_NEEDED, DT_SONAME};
use object::read::elf::{Dyn, ElfFile64};

pub const RUNTIME_DIR: &str = "runtime";

/// These belong with the machine's loader, so a program must use the machine's. A version may follow each name.
const C_LIBRARY: &[&str] = &[
    "ld-linux-aarch64.so",
    "ld-linux-x86-64.so",
    "libBrokenLocale.so",
    "libanl.so",
    "libc.so",
    "libcrypt.so.1",
    "libdl.so",
    "libm.so",
    "libmvec.so",
    "libpthread.so",
    "libresolv.so",
    "librt.so",
    "libthread_db.so",
    "libutil.so",
];

#[derive(Default)]
pub struct LibraryNames {
    pub soname: Option<String>,
    pub needed: Vec<String>,
}

/// `None` unless `bytes` are a shared library.
pub fn library_names(bytes: &[u8]) -> Option<LibraryNames> {
    let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, strings) = sections.dynamic(endian, bytes).ok()??;
    let strings = sections.strings(endian, bytes, strings).ok()?;
    let mut names = LibraryNames::default();
    for entry in entries {
        let text = || Some(String::from_utf8_lossy(entry.string(endian, strings).ok()?).into_owned());
        match entry.tag32(endian) {
            Some(DT_SONAME) => names.soname = text(),
            Some(DT_NEEDED) => names.needed.extend(text()),
            _ => {}
        }
    }
    Some(names)
}

/// The loader searches no run path for a name with a slash.
pub fn travels_with_programs(soname: &str) -> bool {
    !C_LIBRARY.iter().any(|name| soname.starts_with(name)) && !soname.contains('/')
}
