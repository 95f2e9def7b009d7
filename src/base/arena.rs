//! The one owner of the bytes that a link reads or makes up.
//!
//! Inputs, names and scripts are all slices of these bytes, so `'a` means "as long as the arena" wherever
//! it stands. Nothing is freed before the whole arena is.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use elsa::sync::FrozenVec;
use object::Pod;

use super::sys::{self, Contents, Mappings};
use super::text::{BStr, BString, Text};

#[derive(Default)]
pub struct Arena(FrozenVec<Box<Contents>>);

impl Arena {
    pub fn keep(&self, contents: impl Into<Contents>) -> &[u8] {
        self.0.push_get(Box::new(contents.into()))
    }

    pub fn text(&self, bytes: impl Into<Vec<u8>>) -> Text<'_> {
        BStr::new(self.keep(bytes.into()))
    }

    /// Keeps `bytes` only if nothing else owns them.
    pub fn lend<'a>(&'a self, bytes: Cow<'a, [u8]>) -> Text<'a> {
        match bytes {
            Cow::Borrowed(bytes) => bytes.into(),
            Cow::Owned(bytes) => self.text(bytes),
        }
    }

    /// Keeps all of `texts` in one allocation, since a command line may have thousands.
    pub fn texts(&self, texts: &[BString]) -> Vec<Text<'_>> {
        let mut rest = self.keep(bstr::concat(texts));
        let mut kept = Vec::with_capacity(texts.len());
        for text in texts {
            let (first, after) = rest.split_at(text.len());
            kept.push(BStr::new(first));
            rest = after;
        }
        kept
    }

    /// Keeps structures of a file format, which need no alignment.
    pub fn array<T: Pod>(&self, items: &[T]) -> &[T] {
        const { assert!(align_of::<T>() == 1) };
        let bytes = self.keep(object::bytes_of_slice(items).to_vec());
        object::slice_from_all_bytes(bytes).expect("the bytes are those of whole items")
    }

    /// A link's own inputs go through `input::Files` instead, which keeps it hermetic.
    pub fn read(&self, path: impl AsRef<Path>) -> io::Result<&[u8]> {
        Ok(self.keep(sys::read(path)?))
    }

    /// The files that are mapped so far.
    pub fn mappings(&self) -> Mappings<'_> {
        Mappings::new(self.0.iter())
    }
}
