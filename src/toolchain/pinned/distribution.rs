//! Keeps a pinned Clang from learning which distribution it runs on.
//!
//! Clang's driver reads files such as /etc/os-release, whatever its sysroot is, and no flag stops that. It then leaves
//! out `-faddrsig` on Gentoo, and links with further flags on Ubuntu, Alpine and openSUSE, so that two machines would
//! make different bytes. The cure is the one that conda has for the folder in which a package was built: the names
//! are overwritten in the unpacked file.

use std::path::Path;

use crate::base::diag::Result;
use crate::base::sys::Mode;
use crate::base::text::ByteSlice;
use crate::toolchain::files::read;
use crate::toolchain::unpack::Tree;

/// The files that clang/lib/Driver/Distro.cpp looks at.
const RELEASE_FILES: [&str; 7] = [
    "/etc/SuSE-release\0",
    "/etc/debian_version\0",
    "/etc/gentoo-release\0",
    "/etc/lsb-release\0",
    "/etc/os-release\0",
    "/etc/redhat-release\0",
    "/usr/lib/os-release\0",
];

/// A folder that has no such files. It replaces only the first step of each name, since other strings may share the rest.
const ELSEWHERE: &[u8] = b"/dev";

/// `file` is Clang or one of its libraries, by its path in `packages`.
pub fn hide_from(packages: &mut Tree, file: &Path) -> Result<()> {
    let mut bytes = read(packages.path(file))?.to_vec();
    let mut starts = Vec::new();
    for name in RELEASE_FILES {
        starts.extend(bytes.find_iter(name));
    }
    if starts.is_empty() {
        return Ok(());
    }
    for start in starts {
        bytes[start..][..ELSEWHERE.len()].copy_from_slice(ELSEWHERE);
    }
    // If `file` is a symbolic link, what it leads to is replaced.
    let real_file = packages.real_name(file);
    packages.write(real_file.as_deref().unwrap_or(file), &bytes, Mode::Executable)
}
