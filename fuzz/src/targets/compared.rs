//! The files that `held diff` looks inside, and the logs that `held audit` reads.

use super::folder::{Folder, Outcome, Runner};

/// Sets `bytes` against a copy in which one byte differs. The last byte picks which.
pub fn contents(runner: Runner, bytes: &[u8]) {
    let Some((&place, bytes)) = bytes.split_last() else { return };
    let mut changed = bytes.to_vec();
    let Some(byte) = changed.get_mut(bytes.len() * usize::from(place) / 256) else { return };
    *byte ^= 1;
    let folder = Folder::new(runner, bytes);
    folder.write("changed", &changed);
    folder.run_line("diff input changed");
    // No log can name a file outside the folder that held would then read, since it has neither outputs nor a cache.
    let audited = folder.run_line("audit input changed");
    if folder.run_line("audit changed input") == Outcome::Success {
        assert_eq!(audited, Outcome::Success, "two logs are the same in only one order");
    }
}
