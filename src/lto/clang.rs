//! The Clang of a link whose format has no other optimiser.

use super::{Compiler, Family, complete_llvm_options};
use crate::base::diag::{Error, Result};
use crate::base::text::{BStr, BString, ByteSlice};
use crate::cli::common::LtoOptions;
use crate::input::Files;

pub struct Clang {
    /// Under `--chroot`, this differs from the flag's.
    pub path: BString,
    pub options: Vec<BString>,
}

impl Clang {
    /// Asks the compiler at `path` how it optimises for `triple`, which is a target of `system`.
    pub fn ask(
        path: &BStr,
        system: &str,
        triple: Option<&[u8]>,
        lto: &LtoOptions,
        files: &mut Files,
    ) -> Result<Self> {
        let read = files.open(path, "--lto-compiler")?;
        let path = read.path.clone();
        let own_bytes = files.record(read);
        let (family, mut options) = Compiler::probe(path.as_ref(), triple, &lto.compiler_flags)?;
        if family != Family::Llvm {
            return Err(Error::bad_file(path, format_args!("for {system}, --lto-compiler must be a Clang")));
        }
        if !lto.plugin.unwrap_or_default().contains_str("liblto_plugin") {
            options.extend(lto.plugin_options.iter().map(|&option| option.into()));
        }
        options.extend(lto.llvm_options.iter().cloned());
        complete_llvm_options(&mut options, own_bytes, files)?;
        Ok(Self { path, options })
    }
}
