//! The processes of the machine, as `/proc` lists them.

use std::fs;

use rustix::process;

use crate::base::text::ByteSlice;

/// Has a descendant whose parent has ended become a child of this process, so that it can still be found. It may do nothing.
pub fn adopt_orphans() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

/// The `/proc` of another PID namespace has other processes under the same numbers.
pub(super) fn has_own_proc() -> bool {
    fs::read_link("/proc/self").ok() == Some(std::process::id().to_string().into())
}

/// The id of each process of the machine that has not ended, with the id of its parent.
pub fn running_processes() -> Vec<(i32, i32)> {
    let mut processes = Vec::new();
    if !has_own_proc() {
        return processes;
    }
    let Ok(entries) = fs::read_dir("/proc") else { return processes };
    for entry in entries.flatten() {
        if let Ok(pid) = entry.file_name().to_string_lossy().parse()
            && let Some(parent) = parent_if_running(pid)
        {
            processes.push((pid, parent));
        }
    }
    processes
}

fn parent_if_running(pid: i32) -> Option<i32> {
    // The line reads `PID (NAME) STATE PARENT ...`, and the name may hold any character.
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let (_, after_name) = line.rsplit_once_str(")")?;
    let mut fields = after_name.to_str().ok()?.split_whitespace();
    let is_zombie = fields.next()? == "Z";
    if is_zombie {
        return None;
    }
    fields.next()?.parse().ok()
}
