//! A compiler's linker plugin, behind a safe interface. A process can load only one.
#![allow(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]

mod abi;
mod callbacks;

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::marker::PhantomData;

use super::optimizer::{Claim, Compiled, Family, Optimizer, Setup, SymbolResolution};
use super::{bitcode, gcc_object};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::paths::{self, as_path};
use crate::base::sys::{self, Bytes, OpenFile, ScratchFolder};
use crate::base::text::BStr;
use abi::{Offer, Onload, Status, Tag};
use callbacks::{Offered, View, state};

pub struct Plugin<'b, 'a> {
    path: &'b BStr,
    family: Family,
    reporter: &'b Reporter,
    _scratch: ScratchFolder,
    /// Keeps `'a` from shrinking, since the plugin holds on to the bytes that it is offered.
    offered: PhantomData<Cell<Bytes<'a>>>,
}

/// Plugins keep the pointers that they are given.
fn c_string(text: &BStr) -> Result<&'static CStr> {
    let text =
        CString::new(text.to_vec()).map_err(|_| Error::Usage(format!("{text:?} holds a zero byte")))?;
    Ok(Box::leak(text.into_boxed_c_str()))
}

fn open(path: &CStr) -> Result<Onload, String> {
    // SAFETY: the user asked for this code to run, and `onload` has this type in every plugin.
    unsafe {
        let onload = sys::load_function(path, c"onload")?;
        Ok(std::mem::transmute::<*mut std::ffi::c_void, Onload>(onload))
    }
}

/// The transfer vector: all that the linker tells a plugin as it starts, and the functions that it may call.
fn transfer_vector(setup: &Setup) -> Result<Vec<Offer>> {
    let mut offers = Vec::from(callbacks::offers());
    offers.push(Offer::number(Tag::ApiVersion, 1));
    offers.push(Offer::number(Tag::LinkerOutput, abi::output_file_type(setup.output_kind)));
    offers.push(Offer::text(Tag::OutputName, c_string(setup.output_path)?));
    for option in setup.options {
        offers.push(Offer::text(Tag::Option, c_string(option)?));
    }
    offers.push(Offer::number(Tag::End, 0));
    Ok(offers)
}

impl<'b, 'a> Plugin<'b, 'a> {
    pub fn load(setup: &Setup<'b>, reporter: &'b Reporter) -> Result<Self> {
        sys::require(sys::Ability::LtoByPlugin)?;
        // The loader would search its own folders for a bare name.
        let path = match paths::folder(setup.path) {
            Some(_) => setup.path.into(),
            None => paths::in_folder(".", setup.path),
        };
        let scratch = ScratchFolder::for_plugin()?;
        let onload = open(c_string(path.as_ref())?).map_err(|cause| Error::bad_file(setup.path, cause))?;
        let offers = transfer_vector(setup)?;
        // LLVM neither inlines nor drops what it is told is wrapped.
        state().wrapped =
            setup.wrapped.iter().chain(setup.redefined).map(|name| c_string(name)).collect::<Result<_>>()?;
        state().style = Some(setup.style);

        let plugin = Self {
            path: setup.path,
            family: setup.family,
            reporter,
            _scratch: scratch,
            offered: PhantomData,
        };
        sys::at_exit(callbacks::at_exit);
        // SAFETY: the vector is complete, and each function in it has the type that its tag calls for.
        let status = unsafe { onload(offers.as_ptr()) };
        plugin.check(status, "start")?;
        Ok(plugin)
    }

    fn check(&self, status: Status, action: impl std::fmt::Display) -> Result<()> {
        sys::end_if_signalled();
        callbacks::deliver_messages(self.reporter)?;
        match status {
            abi::OK => Ok(()),
            _ => Err(Error::bad_file(self.path, format_args!("the plugin failed to {action}"))),
        }
    }
}

impl<'a> Optimizer<'a> for Plugin<'_, 'a> {
    fn family(&self) -> Family {
        self.family
    }

    fn offer(&self, name: String, path: &BStr, offset: u64, bytes: Bytes<'a>) -> Result<Option<Claim>> {
        let Some(hook) = state().claim else { return Ok(None) };
        let is_regular_file = sys::size_of_regular_file(as_path(path)).is_some();
        if self.family == Family::Gcc && !is_regular_file {
            return Err(Error::bad_file(name, "GCC's plugin reads its inputs again, so a pipe will not do"));
        }
        // A pipe has been drained, and to open it again might block. LLVM's plugin asks for a view instead.
        let mut file = None;
        if is_regular_file {
            file = Some(OpenFile::open(as_path(path)).map_err(Error::io("read", path))?);
        }
        let offered = Offered {
            path: c_string(path)?.into(),
            offset,
            view: View(bytes),
            symbols: Vec::new(),
            resolutions: None,
        };
        let place = state().files.len();
        let mut is_claimed = 0;
        let described = offered.describe(place + 1, file.as_ref());
        state().files.push(offered);
        state().subject = Some(name.clone());
        // SAFETY: the plugin registered it for this, and the state keeps the path alive.
        let status = unsafe { hook(&described, &mut is_claimed) };
        state().subject = None;
        self.check(status, format_args!("read {name}"))?;
        if is_claimed == 0 {
            return Ok(None);
        }
        let mut symbols = std::mem::take(&mut state().files[place].symbols);
        match self.family {
            Family::Llvm => bitcode::measure_commons(bytes, &mut symbols),
            Family::Gcc => {
                let flags = sys::variable("COLLECT_GCC_OPTIONS").unwrap_or_default();
                gcc_object::note_inlining(bytes, flags.as_encoded_bytes(), &mut symbols);
            }
        }
        Ok(Some(Claim { place, symbols }))
    }

    fn admit(&self, claim: &Claim, resolutions: Vec<SymbolResolution>) {
        state().files[claim.place].resolutions = Some(resolutions);
    }

    fn compile(&self) -> Result<Compiled> {
        let hook = state().all_symbols_read;
        let status = match hook {
            // SAFETY: the plugin registered it for this.
            Some(hook) => unsafe { hook() },
            None => abi::OK,
        };
        self.check(status, "compile")?;
        Ok(std::mem::take(&mut state().compiled))
    }
}

impl Drop for Plugin<'_, '_> {
    fn drop(&mut self) {
        callbacks::clean_up();
    }
}
