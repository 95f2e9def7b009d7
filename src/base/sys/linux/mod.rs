//! All that held asks of Linux. No other module names `libc`, `rustix` or `std::os`.
//!
//! Another host needs a folder like this one, with the same public items. Where a function's comment says that it may
//! fail or do nothing, the shared code has another way, and a host without the service need do no more.
//!
//! | Module | What it provides |
//! |---|---|
//! | [`paths`] | how paths are spelled, and the names of the standard streams |
//! | [`files`] | a file's identity and permissions, files without names, and exchanging two names |
//! | [`memory`] | fresh pages, mapped files, and giving pages back |
//! | [`signals`] | requests to end the process, and faults in mapped files |
//! | [`process`] | what the process knows of itself, how it ends, and loading a library |
//! | [`descendants`] | finding and ending the programs that held has started |
//! | [`clock`] | setting the clock back for those programs |

#[cfg_attr(not(target_arch = "x86_64"), path = "fixed_clock.rs")]
pub mod clock;
pub mod descendants;
pub mod files;
pub mod memory;
pub mod paths;
pub mod process;
pub mod signals;
