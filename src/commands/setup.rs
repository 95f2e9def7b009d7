//! `held setup`: has a compiler or a build tool link with held.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::diag::Result;
use crate::base::sys;
use crate::toolchain::setup::{self, Request, Tool};

/// Have gcc, clang, CMake, Meson or cargo link with held, and prove it by a trial link
#[derive(clap::Args)]
pub struct Arguments {
    /// For cargo, run this at the top of the project: it edits .cargo/config.toml
    #[arg(value_enum)]
    tool: Tool,
    /// The compiler to try for gcc or clang, or to link through for cargo (default: gcc, clang or cc)
    #[arg(long, value_name = "COMPILER")]
    cc: Option<String>,
    /// Where the links to held and the tool's settings go (default: ~/.held)
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
}

pub fn run(Arguments { tool, cc, folder }: &Arguments) -> Result<ExitCode> {
    let request = Request { tool: *tool, compiler: cc.as_deref(), folder: folder.as_deref() };
    let advice = setup::set_up(&request, |message| sys::eprint(&format!("held: {message}\n")))?;
    sys::print(format!("A trial link used held. {advice}\n"))?;
    Ok(ExitCode::SUCCESS)
}
