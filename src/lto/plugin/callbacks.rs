//! What a plugin calls. The API passes no context, so these share one global state.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::abi::*;
use crate::base::diag::{Error, Result};
use crate::base::reporter::{Reporter, Style};
use crate::base::sys::{self, OpenFile};
use crate::lto::optimizer::{Compiled, Inlining, Symbol, SymbolKind, SymbolResolution};

pub struct State {
    pub claim: Option<ClaimHook>,
    pub all_symbols_read: Option<Hook>,
    pub cleanup: Option<Hook>,
    pub files: Vec<Offered>,
    pub wrapped: Vec<&'static CStr>,
    pub compiled: Compiled,
    pub style: Option<Style>,
    /// The input that the plugin is reading, which its messages seldom name.
    pub subject: Option<String>,
    /// Each message follows its level. A plugin may send them from several threads.
    messages: Vec<(c_int, String)>,
}

pub struct Offered {
    pub path: CString,
    pub offset: u64,
    /// The input's own bytes, which outlive the [`super::Plugin`].
    pub view: View,
    pub symbols: Vec<Symbol>,
    /// `None` if the file is not linked.
    pub resolutions: Option<Vec<SymbolResolution>>,
}

/// A slice that only the plugin reads.
pub struct View(pub *const [u8]);

// SAFETY: the bytes never change.
unsafe impl Send for View {}

pub fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State {
        claim: None,
        all_symbols_read: None,
        cleanup: None,
        files: Vec::new(),
        wrapped: Vec::new(),
        compiled: Compiled { files: Vec::new(), libraries: Vec::new() },
        style: None,
        subject: None,
        messages: Vec::new(),
    });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

unsafe extern "C" {
    /// From `message.c`: gives the variadic callback, which formats each message and hands it to `receiver`.
    fn held_message_callback(receiver: unsafe extern "C" fn(c_int, *const c_char) -> Status)
    -> *const c_void;
}

/// The functions that a plugin may call.
pub fn offers() -> [Offer; 14] {
    // SAFETY: no plugin runs yet, so nothing reads the receiver while it is set.
    let message = unsafe { held_message_callback(receive_message) };
    [
        // A plugin may report on the entries that follow, so this one comes first.
        Offer(Tag::Message, message),
        Offer(Tag::RegisterClaimFile, register_claim as *const c_void),
        Offer(Tag::RegisterAllSymbolsRead, register_all_symbols_read as *const c_void),
        Offer(Tag::RegisterCleanup, register_cleanup as *const c_void),
        Offer(Tag::AddSymbols, add_symbols as *const c_void),
        // GCC demands the first version, but like LLVM it calls only the latest that it knows.
        Offer(Tag::GetSymbols, get_symbols as *const c_void),
        Offer(Tag::GetSymbolsV2, get_symbols as *const c_void),
        Offer(Tag::GetSymbolsV3, get_symbols as *const c_void),
        Offer(Tag::GetInputFile, get_input_file as *const c_void),
        Offer(Tag::ReleaseInputFile, release_input_file as *const c_void),
        Offer(Tag::GetView, get_view as *const c_void),
        Offer(Tag::GetWrapSymbols, get_wrap_symbols as *const c_void),
        Offer(Tag::AddInputFile, add_input_file as *const c_void),
        Offer(Tag::AddInputLibrary, add_input_library as *const c_void),
    ]
}

/// Prints the warnings so far and fails with the errors, in an order that timing does not decide.
pub fn deliver_messages(reporter: &Reporter) -> Result<()> {
    let mut messages = std::mem::take(&mut state().messages);
    messages.sort();
    let mut errors = Vec::new();
    for (level, text) in messages {
        match level {
            INFO => sys::eprint(&format!("{text}\n")),
            WARNING => reporter.warn(text),
            _ => errors.push(Error::Unlinkable(text)),
        }
    }
    Error::any(errors)
}

/// A plugin may end the process, as ThinLTO's does once it has written its index.
pub extern "C" fn at_exit() {
    sys::end_if_signalled();
    sys::remove_temporaries();
    let reporter = Reporter::new(state().style.unwrap_or_default());
    if let Err(error) = deliver_messages(&reporter).and_then(|()| reporter.check()) {
        reporter.error(&error);
        sys::fail_at_once();
    }
}

pub fn clean_up() {
    let Some(hook) = state().cleanup.take() else { return };
    // SAFETY: the plugin registered it for this, and it is called once.
    unsafe { hook() };
}

/// # Safety
/// `text` is null or a C string.
unsafe fn bytes_of<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: as the caller promises.
    if text.is_null() { b"" } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

unsafe extern "C" fn receive_message(level: c_int, text: *const c_char) -> Status {
    // SAFETY: `message.c` passes a C string.
    let mut text = String::from_utf8_lossy(unsafe { bytes_of(text) }).trim_end().to_owned();
    if let Some(subject) = &state().subject {
        text = format!("{subject}: {text}");
    }
    state().messages.push((level, text));
    if level == FATAL {
        clean_up();
        at_exit();
    }
    OK
}

extern "C" fn register_claim(hook: ClaimHook) -> Status {
    state().claim = Some(hook);
    OK
}

extern "C" fn register_all_symbols_read(hook: Hook) -> Status {
    state().all_symbols_read = Some(hook);
    OK
}

extern "C" fn register_cleanup(hook: Hook) -> Status {
    state().cleanup = Some(hook);
    OK
}

fn with_file(handle: usize, work: impl FnOnce(&mut Offered) -> Status) -> Status {
    match state().files.get_mut(handle.wrapping_sub(1)) {
        Some(file) => work(file),
        None => BAD_HANDLE,
    }
}

unsafe extern "C" fn add_symbols(handle: usize, count: c_int, symbols: *const RawSymbol) -> Status {
    let read = |index: usize| {
        // SAFETY: the plugin passes `count` symbols, whose strings are null or C strings.
        let raw = unsafe { &*symbols.add(index) };
        // SAFETY: as above.
        let (name, version, comdat) =
            unsafe { (bytes_of(raw.name), bytes_of(raw.version), bytes_of(raw.comdat_key)) };
        Symbol {
            name: if version.is_empty() { name.to_vec() } else { [name, b"@", version].concat() },
            kind: SymbolKind::of(raw.kind as u8).unwrap_or(SymbolKind::Undefined),
            visibility: raw.visibility as u8,
            size: raw.size,
            alignment: 1,
            inlining: Inlining::NoRisk,
            is_in_group: !comdat.is_empty(),
        }
    };
    with_file(handle, |file| {
        file.symbols.extend((0..count.max(0) as usize).map(read));
        OK
    })
}

unsafe extern "C" fn get_symbols(handle: usize, count: c_int, symbols: *mut RawSymbol) -> Status {
    with_file(handle, |file| {
        let Some(resolutions) = &file.resolutions else { return NO_SYMBOLS };
        for (index, &resolution) in resolutions.iter().enumerate().take(count.max(0) as usize) {
            // SAFETY: the plugin passes `count` symbols.
            unsafe { (*symbols.add(index)).resolution = resolution as c_int };
        }
        OK
    })
}

impl Offered {
    pub fn describe(&self, handle: usize, file: Option<&OpenFile>) -> InputFile {
        let descriptor = file.map_or(NO_DESCRIPTOR, OpenFile::descriptor);
        let offset = self.offset as i64;
        let size = self.view.0.len() as i64;
        InputFile { name: self.path.as_ptr(), descriptor, offset, size, handle }
    }
}

/// There is no descriptor: LLVM's plugin, the one that asks, reads through [`get_view`].
unsafe extern "C" fn get_input_file(handle: usize, out: *mut InputFile) -> Status {
    with_file(handle, |file| {
        // SAFETY: the plugin passes room for one.
        unsafe { out.write(file.describe(handle, None)) };
        OK
    })
}

extern "C" fn release_input_file(_handle: usize) -> Status {
    OK
}

unsafe extern "C" fn get_view(handle: usize, out: *mut *const u8) -> Status {
    with_file(handle, |file| {
        // SAFETY: the plugin passes room for a pointer.
        unsafe { out.write(file.view.0.cast()) };
        OK
    })
}

unsafe extern "C" fn get_wrap_symbols(count: *mut u64, names: *mut *const *const c_char) -> Status {
    let list = state().wrapped.iter().map(|name| name.as_ptr()).collect::<Vec<_>>().leak();
    // SAFETY: the plugin passes room for both.
    unsafe {
        count.write(list.len() as u64);
        names.write(list.as_ptr());
    }
    OK
}

unsafe extern "C" fn add_input_file(path: *const c_char) -> Status {
    // SAFETY: the plugin passes a C string.
    state().compiled.files.push(unsafe { bytes_of(path) }.into());
    OK
}

unsafe extern "C" fn add_input_library(name: *const c_char) -> Status {
    // SAFETY: the plugin passes a C string.
    state().compiled.libraries.push(unsafe { bytes_of(name) }.into());
    OK
}
