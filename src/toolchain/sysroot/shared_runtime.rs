//! The shared libraries that a program takes along, since the machine that runs it may lack them or have older ones.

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

/// The loader searches no run path for a name with a slash.
pub fn travels_with_programs(soname: &str) -> bool {
    !C_LIBRARY.iter().any(|name| soname.starts_with(name)) && !soname.contains('/')
}
