//! `held split`: what ships, and what a debugger needs for it.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::output::is_standard_output;
use crate::base::diag::{Error, Result};
use crate::base::sys::paths::Shown;
use crate::base::sys::{self, Mode, Transaction, paths};
use crate::link::{check_package, is_debug_file, split_debug_file, supersedes};
use crate::output::Split;
use crate::toolchain::files::{peek, read};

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
    let path = binary.shown();
    let program = read(binary)?;
    let Split { stripped, debug_file, debug_path } = split_debug_file(&path, &program)?;
    let mut package = None;
    if let Some(dwp) = dwp {
        let bytes = read(dwp)?;
        if check_package((&path, &program), (&dwp.shown(), &bytes))? {
            package = Some(bytes);
        }
    }
    let (output, shipped_as) = if is_standard_output(output) {
        (Path::new(paths::STANDARD_OUTPUT), binary)
    } else {
        (&**output, output)
    };

    let mut transaction = Transaction::default();
    if let Some(folder) = output.parent() {
        transaction.create_folder(folder)?;
    }
    if let Ok(Some(old)) = peek(output)
        && is_debug_file(&old)
    {
        return Err(Error::Usage(format!("cannot write {}: it is a debug file", output.shown())));
    }
    // A transaction names its first file last, so the program never appears without its debug file.
    transaction.write(output, &stripped, Mode::Executable)?;

    let by_build_id = debug_dir.join(debug_path);
    let mut debug_path = sys::link_chain(&by_build_id).pop().expect("it starts with the path itself");
    if let Some(package) = package {
        // gdb looks beside the debug file's real path, by the name of the program.
        let name = Path::new(shipped_as.file_name().unwrap_or_default()).with_added_extension("dwp");
        let is_taken = peek(&debug_path.with_file_name(&name))?.is_some_and(|other| *other != *package);
        if is_taken && !sys::is_file(&debug_path) {
            // Another release's build ID starts with the same byte, and its package has this name.
            debug_path = redirect_to_own_folder(&mut transaction, &by_build_id)?;
        }
        store(&mut transaction, &debug_path.with_file_name(name), &package)?;
    }
    store(&mut transaction, &debug_path, &debug_file)?;
    transaction.commit()?;
    Ok(ExitCode::SUCCESS)
}

/// Makes `xx/ID.debug` a link to `xx/ID/ID.debug`, and returns the second path.
fn redirect_to_own_folder(transaction: &mut Transaction, by_build_id: &Path) -> Result<PathBuf> {
    let file_name = Path::new(by_build_id.file_name().expect("it is named by the build ID"));
    let target = file_name.with_extension("").join(file_name);
    transaction.symlink(&target, by_build_id)?;
    Ok(by_build_id.with_file_name(target))
}

/// Adds a file to the folder of debug files. One that is there may be the only copy, so nothing of it may be lost.
fn store(transaction: &mut Transaction, path: &Path, bytes: &[u8]) -> Result<()> {
    match peek(path)? {
        Some(old) if *old == *bytes => transaction.keep(path),
        Some(old) if supersedes(bytes, &old) => transaction.write(path, bytes, Mode::Data),
        Some(_) => {
            let cure =
                "if the binary has been stripped, split the original; to replace this file, remove it first";
            Err(Error::bad_file(path.shown(), format_args!("it holds other debug info\n>>> {cure}")))
        }
        None => {
            transaction.create_folder(path.parent().expect("it is in .build-id"))?;
            transaction.write(path, bytes, Mode::Data)
        }
    }
}
