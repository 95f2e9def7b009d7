//! Keeps a pinned Clang from learning which distribution it runs on.
//!
//! Clang's driver reads files such as /etc/os-release, whatever its sysroot is, and no flag stops that. It then leaves
//! out `-faddrsig` on Gentoo, and links with further flags on Ubuntu, Alpine and openSUSE, so that two machines would
//! make different bytes. The cure is the one that conda has for the folder in which a package was built: the names
//! are overwritten in the unpacked file.

use std::path::Path;

use crate::base::diag::Result;
use crate::base::sys::{self, Mode, ScratchFolder};
use crate::base::text::ByteSlice;
use crate::toolchain::files::read;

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

/// It takes the place of each name's first folder, and has no such files. The rest may be shared with other strings.
const ELSEWHERE: &[u8] = b"/dev";

/// `file` is Clang or one of its libraries, by its path in `installation`.
pub fn hide_from(installation: &ScratchFolder, file: &Path) -> Result<()> {
    let mut bytes = read(installation.path().join(file))?.to_vec();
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
    let real_paths = sys::real_path(installation.path()).zip(sys::real_path(&installation.path().join(file)));
    let real_file = real_paths.as_ref().and_then(|(top, real)| real.strip_prefix(top).ok());
    installation.write(real_file.unwrap_or(file), &bytes, Mode::Executable)
}
