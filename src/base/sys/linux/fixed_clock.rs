//! Stands in for `clock` on a processor for which held has no replacement of the vDSO.

use std::collections::BTreeSet;
use std::io;
use std::process::{Child, Command};

use crate::base::sys::ClockShift;

pub enum ShiftedClock {}

impl ShiftedClock {
    pub fn spawn(_: &mut Command, _: ClockShift) -> io::Result<(Self, io::Result<Child>)> {
        Err(io::Error::other("held can set a clock back only on x86-64"))
    }

    pub fn finish(self) -> io::Result<BTreeSet<String>> {
        match self {}
    }
}
