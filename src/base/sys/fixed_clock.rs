//! The `clock` of a host on which held cannot set one back.

use std::collections::BTreeSet;
use std::io;
use std::process::{Child, Command};

pub enum ShiftedClock {}

impl ShiftedClock {
    pub fn spawn<Shift>(_: &mut Command, _: Shift) -> io::Result<(Self, io::Result<Child>)> {
        Err(io::Error::other("held can set a clock back only on x86-64 Linux"))
    }

    pub fn finish(self) -> io::Result<BTreeSet<String>> {
        match self {}
    }
}
