//! The types and numbers of `plugin-api.h`.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::cli::OutputKind;

pub type Status = c_int;
pub const OK: Status = 0;
pub const NO_SYMBOLS: Status = 1;
pub const BAD_HANDLE: Status = 2;

pub const NO_DESCRIPTOR: c_int = -1;

/// The levels of a message.
pub const INFO: c_int = 0;
pub const WARNING: c_int = 1;
pub const FATAL: c_int = 3;

pub type Onload = unsafe extern "C" fn(*const Offer) -> Status;
pub type ClaimHook = unsafe extern "C" fn(*const InputFile, *mut c_int) -> Status;
pub type Hook = unsafe extern "C" fn() -> Status;

/// An entry of the transfer vector: a number, a string or a function.
#[repr(C)]
pub struct Offer(pub Tag, pub *const c_void);

impl Offer {
    pub fn number(tag: Tag, number: usize) -> Self {
        Self(tag, std::ptr::without_provenance(number))
    }

    pub fn text(tag: Tag, text: &'static CStr) -> Self {
        Self(tag, text.as_ptr().cast())
    }
}

#[repr(C)]
pub enum Tag {
    End = 0,
    ApiVersion = 1,
    LinkerOutput = 3,
    Option = 4,
    RegisterClaimFile = 5,
    RegisterAllSymbolsRead = 6,
    RegisterCleanup = 7,
    AddSymbols = 8,
    GetSymbols = 9,
    AddInputFile = 10,
    Message = 11,
    GetInputFile = 12,
    ReleaseInputFile = 13,
    AddInputLibrary = 14,
    OutputName = 15,
    GetView = 18,
    GetSymbolsV2 = 25,
    GetSymbolsV3 = 28,
    GetWrapSymbols = 32,
}

#[repr(C)]
pub struct InputFile {
    pub name: *const c_char,
    pub descriptor: c_int,
    pub offset: i64,
    pub size: i64,
    /// The file's place among those that were offered, from 1.
    pub handle: usize,
}

#[repr(C)]
pub struct RawSymbol {
    pub name: *const c_char,
    pub version: *const c_char,
    /// In later versions of the API, only the low byte is the kind.
    pub kind: c_int,
    pub visibility: c_int,
    pub size: u64,
    pub comdat_key: *const c_char,
    pub resolution: c_int,
}

/// `ld_plugin_output_file_type`.
pub fn output_file_type(kind: OutputKind) -> usize {
    match kind {
        OutputKind::Relocatable => 0,
        OutputKind::NoPie | OutputKind::Static => 1,
        OutputKind::Shared => 2,
        OutputKind::Pie | OutputKind::StaticPie => 3,
    }
}
