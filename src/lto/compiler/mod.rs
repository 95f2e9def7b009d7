//! `--lto-compiler`: the optimiser as a program, which a static held can run and a build system can declare.
//!
//! held does here what the plugins do. It reads the symbols of the intermediate code itself, writes down their
//! resolutions, and starts the program that the compiler has for this: `llvm-lto2` or `lto-wrapper`.

mod gcc;
mod llvm;
mod scratch;
mod thin_index;

use std::cell::RefCell;

use super::optimizer::{Claim, Compiled, Family, Optimizer, Setup, SymbolResolution};
use super::{bitcode, gcc_object};
use crate::base::diag::{Error, Result};
use crate::base::sys::{self, Ability, Bytes};
use crate::base::text::{BStr, BString};
use crate::input::Format;
use scratch::{Module, Scratch};

pub struct Compiler<'b, 'a> {
    setup: &'b Setup<'b>,
    flags: &'b [&'b BStr],
    scratch: Scratch,
    modules: RefCell<Vec<Module<'a>>>,
}

impl<'b> Compiler<'b, '_> {
    /// Asks the compiler at `path` which it is, and what options it would give its plugin for `flags`.
    /// `triple` is the target of the link's bitcode.
    pub fn probe(path: &BStr, triple: Option<&[u8]>, flags: &[&BStr]) -> Result<(Family, Vec<BString>)> {
        sys::require(Ability::LtoByClang)?;
        if scratch::ask(path, &["--version".into()])?.stdout.contains("clang") {
            Ok((Family::Llvm, llvm::plugin_options(path, triple, flags)?))
        } else {
            sys::require(Ability::LtoByGcc)?;
            Ok((Family::Gcc, Vec::new()))
        }
    }

    pub fn start(setup: &'b Setup<'b>, flags: &'b [&'b BStr]) -> Result<Self> {
        Ok(Self { setup, flags, scratch: Scratch::new(setup.path)?, modules: RefCell::default() })
    }
}

impl<'a> Optimizer<'a> for Compiler<'_, 'a> {
    fn family(&self) -> Family {
        self.setup.family
    }

    fn offer(&self, name: String, path: &BStr, offset: u64, bytes: Bytes<'a>) -> Result<Option<Claim>> {
        let symbols = match self.family() {
            Family::Gcc => gcc_object::symbols(bytes),
            Family::Llvm if Format::of(bytes) == Format::Bitcode => {
                let entries = bitcode::entries(bytes)
                    .ok_or_else(|| Error::bad_file(&name, "damaged: its bitcode has no table of symbols"))?;
                Some(entries.into_iter().map(|entry| entry.symbol).collect())
            }
            Family::Llvm => None,
        };
        let Some(mut symbols) = symbols else { return Ok(None) };
        if self.family() == Family::Gcc {
            gcc_object::note_inlining(bytes, &bstr::join(" ", self.flags), &mut symbols);
        }
        let mut modules = self.modules.borrow_mut();
        let is_member = offset != 0;
        let path = if is_member { None } else { Some(path.into()) };
        modules.push(Module { name, path, bytes, resolutions: None });
        Ok(Some(Claim { place: modules.len() - 1, symbols }))
    }

    fn admit(&self, claim: &Claim, resolutions: Vec<SymbolResolution>) {
        self.modules.borrow_mut()[claim.place].resolutions = Some(resolutions);
    }

    fn compile(&self) -> Result<Compiled> {
        let modules = self.modules.borrow();
        let files = match self.family() {
            Family::Gcc => gcc::compile(&self.scratch, self.setup, self.flags, &modules)?,
            Family::Llvm => llvm::compile(&self.scratch, self.setup, &modules)?,
        };
        Ok(Compiled { files, libraries: Vec::new() })
    }
}
