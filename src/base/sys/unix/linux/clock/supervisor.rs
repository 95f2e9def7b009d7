//! Answers the system calls through which a program meets the clock.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, PipeReader};
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant, SystemTime};

use super::listener::Condition::{Is, IsNot};
use super::listener::{Answer, Call, Event, Listener, Request};
use super::vdso::{MARK, Vdso};
use crate::base::sys::{ClockShift, paths};
use crate::base::text::ByteSlice;

const ARCH_SET_FS: i32 = 0x1002;
const WAIT_UNTIL: i32 = libc::FUTEX_WAIT_BITSET | libc::FUTEX_CLOCK_REALTIME;

pub const CALLS: [Call; 13] = [
    // Every language sets up its thread-local storage before it does anything else.
    Call(libc::SYS_arch_prctl, &[Is(0, ARCH_SET_FS)]),
    Call(libc::SYS_connect, &[]),
    // Old static programs do without the vDSO.
    Call(libc::SYS_clock_gettime, &[Is(0, libc::CLOCK_REALTIME), IsNot(2, MARK)]),
    Call(libc::SYS_clock_gettime, &[Is(0, libc::CLOCK_REALTIME_COARSE), IsNot(2, MARK)]),
    Call(libc::SYS_gettimeofday, &[IsNot(0, 0), IsNot(2, MARK)]),
    Call(libc::SYS_time, &[IsNot(2, MARK)]),
    // To the kernel, a deadline by a clock that is behind has long passed.
    Call(libc::SYS_futex, &[Is(1, WAIT_UNTIL), IsNot(3, 0)]),
    Call(libc::SYS_futex, &[Is(1, WAIT_UNTIL | libc::FUTEX_PRIVATE_FLAG), IsNot(3, 0)]),
    Call(libc::SYS_clock_nanosleep, &[Is(0, libc::CLOCK_REALTIME), Is(1, libc::TIMER_ABSTIME)]),
    Call(libc::SYS_timer_settime, &[IsNot(1, 0)]),
    Call(libc::SYS_timerfd_settime, &[IsNot(1, 0)]),
    Call(libc::SYS_mq_timedsend, &[IsNot(4, 0)]),
    Call(libc::SYS_mq_timedreceive, &[IsNot(4, 0)]),
];

/// held cannot see a futex being woken. But a waiter has to expect to wake for no reason, and does so this often.
const NAP: Duration = Duration::from_millis(3);

pub struct Supervisor<'a> {
    listener: &'a Listener,
    vdso: &'a Vdso,
    shift: ClockShift,
    /// The calls that return with success at a later time.
    sleepers: Vec<(Instant, Request)>,
    connected: BTreeSet<String>,
    first_failure: io::Result<()>,
}

impl<'a> Supervisor<'a> {
    pub fn new(listener: &'a Listener, vdso: &'a Vdso, shift: ClockShift) -> Self {
        Self {
            listener,
            vdso,
            shift,
            sleepers: Vec::new(),
            connected: BTreeSet::new(),
            first_failure: Ok(()),
        }
    }

    /// Gives the programs that connected to a server. The error names the first that held could not reach.
    pub fn run(mut self, stop: &PipeReader) -> io::Result<BTreeSet<String>> {
        loop {
            let now = Instant::now();
            for (_, request) in self.sleepers.extract_if(.., |(time, _)| *time <= now) {
                self.listener.answer(&request, Answer::Return(0));
            }
            let until_next = self.sleepers.iter().map(|(time, _)| *time - now).min();
            match self.listener.wait(until_next, stop) {
                Event::Request(request) => self.serve(request),
                Event::Nothing => {}
                Event::End => return self.first_failure.map(|()| self.connected),
            }
        }
    }

    fn serve(&mut self, request: Request) {
        match self.decide(&request) {
            Ok(Some(answer)) => self.listener.answer(&request, answer),
            Ok(None) => {}
            Err(error) => {
                let is_start = i64::from(request.data.nr) == libc::SYS_arch_prctl;
                if is_start && self.first_failure.is_ok() && self.listener.is_waiting(&request) {
                    let message = format!("held cannot reach {}: {error}", name_of(request.pid));
                    self.first_failure = Err(io::Error::other(message));
                }
                self.listener.answer(&request, Answer::Proceed);
            }
        }
    }

    /// Gives no answer for a call that now sleeps.
    fn decide(&mut self, request: &Request) -> io::Result<Option<Answer>> {
        let memory = self.listener.memory_of(request)?;
        let vdso = || self.vdso.find_in(request.pid, &memory);
        let arguments = request.data.args;
        match i64::from(request.data.nr) {
            libc::SYS_arch_prctl => {
                let vdso = vdso()?;
                if vdso.shift()?.is_none() {
                    vdso.set_shift(if self.is_spared(request.pid)? { 0 } else { self.shift.seconds })?;
                }
            }
            // A server's certificate is not yet valid a year ago.
            libc::SYS_connect => {
                if is_server(&memory, arguments[1])? && vdso()?.shift()?.is_some_and(|seconds| seconds != 0) {
                    vdso()?.set_shift(0)?;
                    self.connected.insert(name_of(request.pid));
                }
            }
            libc::SYS_timer_settime | libc::SYS_timerfd_settime => {
                let first_expiry = arguments[2].wrapping_add(offset_of!(libc::itimerspec, it_value) as u64);
                self.make_real(&memory, first_expiry)?;
            }
            libc::SYS_mq_timedsend | libc::SYS_mq_timedreceive => self.make_real(&memory, arguments[4])?,
            call @ (libc::SYS_futex | libc::SYS_clock_nanosleep) => {
                let is_futex = call == libc::SYS_futex;
                let Some(time_left) = self.time_left(&memory, arguments[if is_futex { 3 } else { 2 }])?
                else {
                    return Ok(Some(Answer::Proceed));
                };
                if is_futex && time_left.is_zero() {
                    return Ok(Some(Answer::Fail(libc::ETIMEDOUT)));
                }
                let sleep = if is_futex { time_left.min(NAP) } else { time_left };
                self.sleepers.push((Instant::now() + sleep, *request));
                return Ok(None);
            }
            call => {
                let shift = vdso()?.shift()?.unwrap_or(self.shift.seconds);
                return tell_time(call, arguments, &memory, shift).map(Some);
            }
        }
        Ok(Some(Answer::Proceed))
    }

    fn is_spared(&self, pid: u32) -> io::Result<bool> {
        let variables = fs::read(format!("/proc/{pid}/environ"))?;
        let start = format!("{}=", self.shift.sparing_variable);
        Ok(variables.split_str(b"\0").any(|variable| variable.starts_with_str(&start)))
    }

    /// held cannot wait in the kernel's place here, so it rewrites a deadline that lies near the shifted time.
    fn make_real(&self, memory: &File, address: u64) -> io::Result<()> {
        let mut bytes = [0; size_of::<u64>()];
        memory.read_exact_at(&mut bytes, address)?;
        let seconds = u64::from_le_bytes(bytes);
        let shift = self.shift.seconds as u64;
        if seconds.abs_diff(shifted_time(self.shift.seconds).as_secs()) < shift / 2 {
            memory.write_all_at(&(seconds + shift).to_le_bytes(), address)?;
        }
        Ok(())
    }

    /// `None` for a deadline that lies nearer to the real time than to the shifted one.
    fn time_left(&self, memory: &File, address: u64) -> io::Result<Option<Duration>> {
        let mut deadline = [0u64; 2];
        memory.read_exact_at(bytemuck::bytes_of_mut(&mut deadline), address)?;
        let deadline = Duration::from_secs(deadline[0]).saturating_add(Duration::from_nanos(deadline[1]));
        let time_left = deadline.saturating_sub(shifted_time(self.shift.seconds));
        Ok(Some(time_left).filter(|left| left.as_secs() < self.shift.seconds as u64 / 2))
    }
}

fn name_of(pid: u32) -> String {
    let arguments = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    paths::file_name(arguments.split_str(b"\0").next().unwrap_or_default()).to_string()
}

fn shifted_time(seconds: i64) -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(Duration::from_secs(seconds as u64))
}

fn tell_time(call: i64, arguments: [u64; 6], memory: &File, shift: i64) -> io::Result<Answer> {
    let time = shifted_time(shift);
    let write = |address, numbers: &[u64]| memory.write_all_at(bytemuck::cast_slice(numbers), address);
    match call {
        libc::SYS_clock_gettime => write(arguments[1], &[time.as_secs(), time.subsec_nanos().into()])?,
        libc::SYS_gettimeofday => {
            write(arguments[0], &[time.as_secs(), time.subsec_micros().into()])?;
            if arguments[1] != 0 {
                write(arguments[1], &[0])?;
            }
        }
        _ => {
            if arguments[0] != 0 {
                write(arguments[0], &[time.as_secs()])?;
            }
            return Ok(Answer::Return(time.as_secs() as i64));
        }
    }
    Ok(Answer::Return(0))
}

/// Whether a socket's address is on the internet, and is not one that looking up the machine's own name connects to.
fn is_server(memory: &File, address: u64) -> io::Result<bool> {
    const PORTS_OF_LOOKUPS: [u16; 2] = [0, 53];
    let mut start = [0u16; 2];
    memory.read_exact_at(bytemuck::bytes_of_mut(&mut start), address)?;
    let [family, port] = start;
    let is_internet = [libc::AF_INET, libc::AF_INET6].contains(&family.into());
    Ok(is_internet && !PORTS_OF_LOOKUPS.contains(&u16::from_be(port)))
}
