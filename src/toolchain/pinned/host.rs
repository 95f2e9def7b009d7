//! The kinds of machine that held runs on.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::base::sys;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Cpu {
    #[serde(rename = "x86_64")]
    #[value(name = "x86_64")]
    X86_64,
    #[serde(rename = "aarch64")]
    Aarch64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
pub enum Host {
    #[serde(rename = "x86_64-linux")]
    #[value(name = "x86_64-linux")]
    X86_64Linux,
    #[serde(rename = "aarch64-linux")]
    Aarch64Linux,
    #[serde(rename = "x86_64-macos")]
    #[value(name = "x86_64-macos")]
    X86_64Macos,
    #[serde(rename = "aarch64-macos")]
    Aarch64Macos,
    #[serde(rename = "x86_64-windows")]
    #[value(name = "x86_64-windows")]
    X86_64Windows,
}

impl Host {
    /// The one that this held was built for. A build for another machine has none.
    pub fn own() -> Option<Self> {
        clap::ValueEnum::from_str(&sys::host_name(), false).ok()
    }

    pub fn cpu(self) -> Cpu {
        match self {
            Self::X86_64Linux | Self::X86_64Macos | Self::X86_64Windows => Cpu::X86_64,
            Self::Aarch64Linux | Self::Aarch64Macos => Cpu::Aarch64,
        }
    }

    pub fn is_linux(self) -> bool {
        matches!(self, Self::X86_64Linux | Self::Aarch64Linux)
    }

    /// Whether a lock can have a compiler that runs there. The error has the cause.
    pub fn check_runs_compilers(self) -> Result<(), String> {
        if self == Self::X86_64Windows {
            return Err(format!("no pinned compiler runs on {self}; pin one for Linux workers"));
        }
        Ok(())
    }
}

impl Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let value = clap::ValueEnum::to_possible_value(self).expect("no host is hidden");
        f.write_str(value.get_name())
    }
}
