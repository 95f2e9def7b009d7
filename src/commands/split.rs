//! `held split`: what ships, and what a debugger needs for it.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Mode, NewFile};
use crate::link::split_debug_file;
use crate::output::Split;

/// Split an ELF file into a stripped one and a debug file that is named by its build ID
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_hint = clap::ValueHint::FilePath)]
    binary: PathBuf,
    /// The stripped file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The folder of debug files, as gdb's debug-file-directory takes it
    #[arg(long, value_name = "DIR")]
    debug_dir: PathBuf,
    /// The package of the binary's split DWARF, to be put where gdb looks for it
    #[arg(long, value_name = "FILE")]
    dwp: Option<PathBuf>,
}

pub fn run(Arguments { binary, output, debug_dir, dwp }: &Arguments) -> Result<ExitCode> {
    super::check_is_no_input(output, std::iter::once(binary).chain(dwp))?;
    let Split { stripped, debug_file, debug_path } =
        split_debug_file(&binary.to_string_lossy(), &super::read(binary)?)?;
    let package = dwp.as_ref().map(super::read).transpose()?;
    let debug_path = debug_dir.join(debug_path);
    let folder = debug_path.parent().expect("it is in .build-id");
    for folder in [output.parent(), Some(folder)].into_iter().flatten() {
        sys::create_folder(folder).map_err(Error::io("create", folder.display()))?;
    }
    // It is written first and named last, so that it never appears without its debug file.
    let program = NewFile::with_bytes(output, &stripped, Mode::Executable)?;
    sys::write_whole(&debug_path, &debug_file, Mode::Data)?;
    if let Some(package) = package {
        // gdb looks beside the debug file, by the name of the program.
        let name = output.file_name().unwrap_or_default();
        sys::write_whole(folder.join(name).with_added_extension("dwp"), &package, Mode::Data)?;
    }
    program.publish()?;
    Ok(ExitCode::SUCCESS)
}
