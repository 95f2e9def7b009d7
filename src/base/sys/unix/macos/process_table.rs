//! The processes of the machine, as libproc lists them.

use std::ffi::c_int;
use std::ptr::null_mut;

/// macOS gives every orphan to launchd.
pub fn adopt_orphans() {}

/// The id of each process of the machine that has not ended, with the id of its parent.
pub fn running_processes() -> Vec<(i32, i32)> {
    // SAFETY: without a buffer, it only gives a count with some to spare.
    let room = unsafe { libc::proc_listallpids(null_mut(), 0) };
    let mut pids = vec![0; room.max(0) as usize];
    // SAFETY: it writes no more than the size that it is given.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.truncate(count.max(0) as usize);
    pids.into_iter().filter_map(|pid| Some((pid, parent_if_running(pid)?))).collect()
}

fn parent_if_running(pid: i32) -> Option<i32> {
    const SIZE: c_int = size_of::<libc::proc_bsdinfo>() as c_int;
    // SAFETY: all zeros is a valid `proc_bsdinfo`, and the call writes no more than one. It fails for a zombie.
    unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let written = libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), SIZE);
        if written == SIZE { Some(info.pbi_ppid as i32) } else { None }
    }
}
