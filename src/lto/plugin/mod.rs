//! A compiler's linker plugin, behind a safe interface. A process can load only one.
#![allow(unsafe_code, clippy::disallowed_types, clippy::disallowed_methods)]

mod abi;
mod callbacks;
mod variadic;

use std::cell::Cell;
use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::marker::PhantomData;
use std::os::fd::AsRawFd;

use super::optimizer::{Claim, Compiled, Family, Optimizer, Setup, SymbolResolution};
use super::{bitcode, gcc_object};
use crate::base::diag::{Error, Result};
use crate::base::reporter::Reporter;
use crate::base::sys::paths::as_path;
use crate::base::sys::{self, Bytes, ScratchFolder};
use crate::base::text::{BStr, join};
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

#[cfg(target_feature = "crt-static")]
fn open(_path: &CStr) -> Result<Onload, String> {
    Err("this held is linked statically, so it cannot load a plugin; for LTO, pass \
         --lto-compiler=PATH with the path of GCC or Clang, or use a dynamically linked held"
        .into())
}

#[cfg(not(target_feature = "crt-static"))]
fn open(path: &CStr) -> Result<Onload, String> {
    // SAFETY: the user asked for this code to run, and `onload` has this type in every plugin.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        let onload = if library.is_null() { library } else { libc::dlsym(library, c"onload".as_ptr()) };
        match std::mem::transmute::<*mut c_void, Option<Onload>>(onload) {
            Some(onload) => Ok(onload),
            None => Err(format!("cannot load it: {}", CStr::from_ptr(libc::dlerror()).to_string_lossy())),
        }
    }
}

impl<'b, 'a> Plugin<'b, 'a> {
    pub fn load(setup: &Setup<'b>, reporter: &'b Reporter) -> Result<Self> {
        // The loader would search its own folders for a bare name.
        let path = if setup.path.contains(&b'/') { setup.path.into() } else { join!("./", setup.path) };
        let scratch = ScratchFolder::for_plugin()?;
        let onload = open(c_string(path.as_ref())?).map_err(|cause| Error::bad_file(setup.path, cause))?;
        let text = |tag, text| c_string(text).map(|text| Offer(tag, text.as_ptr().cast()));
        let number = |tag, number| Offer(tag, std::ptr::without_provenance::<c_void>(number));
        let mut offers = vec![Offer(Tag::Message, variadic::message as *const c_void)];
        offers.extend(callbacks::offers());
        offers.push(number(Tag::ApiVersion, 1));
        offers.push(number(Tag::LinkerOutput, abi::output_file_type(setup.output_kind)));
        offers.push(text(Tag::OutputName, setup.output_path)?);
        for option in setup.options {
            offers.push(text(Tag::Option, option)?);
        }
        offers.push(number(Tag::End, 0));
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
        // SAFETY: the vector is complete, and each function in it has the type that its tag calls for.
        let status = unsafe {
            libc::atexit(callbacks::at_exit);
            onload(offers.as_ptr())
        };
        plugin.check(status, "start").map(|()| plugin)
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
        if self.family == Family::Gcc && sys::size_of_regular_file(as_path(path)).is_none() {
            return Err(Error::bad_file(name, "GCC's plugin reads its inputs again, so a pipe will not do"));
        }
        // A pipe has been drained, and to open it again might block. LLVM's plugin asks for a view instead.
        let file = sys::size_of_regular_file(as_path(path)).map(|_| File::open(as_path(path)));
        let file = file.transpose().map_err(Error::io("read", path))?;
        let offered = Offered {
            path: c_string(path)?.into(),
            offset,
            view: View(bytes),
            symbols: Vec::new(),
            resolutions: None,
        };
        let place = state().files.len();
        let mut is_claimed = 0;
        let described = offered.describe(place + 1, file.as_ref().map_or(-1, File::as_raw_fd));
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
                let flags = std::env::var_os("COLLECT_GCC_OPTIONS").unwrap_or_default();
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
        // SAFETY: the plugin registered it for this.
        let status = hook.map_or(abi::OK, |hook| unsafe { hook() });
        self.check(status, "compile").map(|()| std::mem::take(&mut state().compiled))
    }
}

impl Drop for Plugin<'_, '_> {
    fn drop(&mut self) {
        callbacks::clean_up();
    }
}
