//! Has the kernel stop chosen system calls of other processes, and ask held what to do. This is seccomp's "user
//! notification". Unlike tracing, it leaves those processes free to use a debugger or a leak checker.

use std::fs::{self, File};
use std::io::{self, PipeReader};
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use libc::{seccomp_data, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec};

const AUDIT_ARCH_X86_64: u32 = 0xc000_003e;

/// A system call that is stopped if all its conditions hold.
pub struct Call(pub libc::c_long, pub &'static [Condition]);

/// Each is about the low 32 bits of the argument that has this index.
pub enum Condition {
    Is(usize, i32),
    IsNot(usize, i32),
}

pub type Request = libc::seccomp_notif;

pub enum Answer {
    /// The kernel carries the call out after all.
    Proceed,
    Return(i64),
    Fail(i32),
}

pub enum Event {
    Request(Request),
    Nothing,
    End,
}

pub struct Listener(OwnedFd);

impl Listener {
    /// Applies to the calling thread, and to all that it starts.
    pub fn install(calls: &[Call]) -> io::Result<Self> {
        // The second flag does nothing here, but makes a kernel refuse that is too old to let a call proceed.
        const FLAGS: libc::c_ulong = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
            | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        let mut filter = compile(calls);
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the kernel only reads the program, which outlives the call.
        let descriptor =
            unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, FLAGS, &program) };
        if descriptor < 0 {
            return Err(io::Error::other(format!("seccomp was refused: {}", io::Error::last_os_error())));
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor as i32) }))
    }

    /// Ends when the other side of `stop` is closed, or when no process is left.
    pub fn wait(&self, longest: Option<Duration>, stop: &PipeReader) -> Event {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN), PollFd::new(stop, PollFlags::IN)];
        let longest = longest.and_then(|longest| Timespec::try_from(longest).ok());
        if rustix::event::poll(&mut watched, longest.as_ref()).is_err() {
            return Event::Nothing;
        }
        if watched.iter().any(|one| one.revents().contains(PollFlags::HUP)) {
            return Event::End;
        }
        // SAFETY: it consists of numbers.
        let mut request: Request = unsafe { std::mem::zeroed() };
        // SAFETY: that is the type which this operation fills in.
        let mut receive = || unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) };
        if watched[0].revents().contains(PollFlags::IN) && receive() {
            return Event::Request(request);
        }
        Event::Nothing
    }

    /// The memory of the process that waits for an answer.
    pub fn memory_of(&self, request: &Request) -> io::Result<File> {
        let memory = fs::OpenOptions::new().read(true).write(true).open(format!("/proc/{}/mem", request.pid));
        // Once a process has ended, another may have its id.
        if !self.is_waiting(request) {
            return Err(io::ErrorKind::NotFound.into());
        }
        memory
    }

    pub fn is_waiting(&self, request: &Request) -> bool {
        // SAFETY: this operation reads an id.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { request.id }) }
    }

    /// Does nothing if a signal has interrupted the call meanwhile.
    pub fn answer(&self, request: &Request, answer: Answer) {
        let mut response = libc::seccomp_notif_resp { id: request.id, val: 0, error: 0, flags: 0 };
        match answer {
            Answer::Proceed => response.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
            Answer::Return(value) => response.val = value,
            Answer::Fail(error) => response.error = -error,
        }
        // SAFETY: that is the type which this operation reads.
        unsafe { self.control(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// # Safety
    /// `T` has to be the operation's own type.
    unsafe fn control<T>(&self, operation: libc::Ioctl, argument: &mut T) -> bool {
        loop {
            // SAFETY: the caller's promise.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), operation, &raw mut *argument) } == 0 {
                return true;
            }
            if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
                return false;
            }
        }
    }
}

/// A program for the kernel's packet filter. Each call has a block of tests, and one that fails skips to the next block.
fn compile(calls: &[Call]) -> Vec<sock_filter> {
    let instruction = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
    let argument = |index: usize| offset_of!(seccomp_data, args) + index * size_of::<u64>();
    let mut filter = Vec::new();
    for Call(number, conditions) in calls {
        let mut tests = vec![
            (offset_of!(seccomp_data, nr), *number as u32, true),
            (offset_of!(seccomp_data, arch), AUDIT_ARCH_X86_64, true),
        ];
        tests.extend(conditions.iter().map(|condition| match *condition {
            Condition::Is(index, value) => (argument(index), value as u32, true),
            Condition::IsNot(index, value) => (argument(index), value as u32, false),
        }));
        for (index, &(offset, value, has_to_be_equal)) in tests.iter().enumerate() {
            let rest_of_block = 2 * (tests.len() - index) as u8 - 1;
            let mut jump = instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value);
            if has_to_be_equal {
                jump.jf = rest_of_block;
            } else {
                jump.jt = rest_of_block;
            }
            filter.push(instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32));
            filter.push(jump);
        }
        filter.push(instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_USER_NOTIF));
    }
    filter.push(instruction(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW));
    filter
}
