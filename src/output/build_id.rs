//! The build ID: a hash of the hashes of the file's chunks, with the ID itself as zeros.

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_128;

use crate::base::diag::{Error, Result};
use crate::base::sys;
use crate::base::text::ByteSlice;
use crate::cli::value::{Outcome, choice, without_hex_prefix};

#[derive(Clone, PartialEq, Eq)]
pub enum BuildId {
    Xxh3,
    Md5,
    Sha1,
    Sha256,
    Uuid,
    Given(Vec<u8>),
}

impl BuildId {
    /// Reads the value of `--build-id`, which may also ask for none.
    pub fn parse(style: &[u8]) -> Outcome<Option<Self>> {
        if let Some(digits) = without_hex_prefix(style) {
            return match hex::decode(digits.replace("-", "").replace(":", "")) {
                Ok(bytes) if !bytes.is_empty() => Ok(Some(Self::Given(bytes))),
                _ => Err("expected pairs of hexadecimal digits".into()),
            };
        }
        let styles = [
            ("", Some(Self::Xxh3)),
            ("xxh3", Some(Self::Xxh3)),
            ("fast", Some(Self::Xxh3)),
            ("md5", Some(Self::Md5)),
            ("sha1", Some(Self::Sha1)),
            ("tree", Some(Self::Sha1)),
            ("sha256", Some(Self::Sha256)),
            ("uuid", Some(Self::Uuid)),
            ("none", None),
        ];
        choice(style, &styles)
    }

    pub fn check_hermetic(&self) -> Result<()> {
        if *self == Self::Uuid {
            return Err(Error::Usage(
                "--hermetic refuses --build-id=uuid, which is random; use --build-id".into(),
            ));
        }
        Ok(())
    }
}

pub fn build_id_size(style: &BuildId) -> usize {
    match style {
        BuildId::Xxh3 | BuildId::Md5 | BuildId::Uuid => 16,
        BuildId::Sha1 => 20,
        BuildId::Sha256 => 32,
        BuildId::Given(id) => id.len(),
    }
}

/// The ID of a file that later steps, which `steps` describes, make from the one that has `id`.
pub fn extend_build_id(style: &BuildId, id: Vec<u8>, steps: &[u8]) -> Vec<u8> {
    if steps.is_empty() || matches!(style, BuildId::Uuid | BuildId::Given(_)) {
        return id;
    }
    digest(style, &[&id, steps].concat())
}

pub(super) fn digest(style: &BuildId, bytes: &[u8]) -> Vec<u8> {
    match style {
        BuildId::Xxh3 => xxh3_128(bytes).to_le_bytes().to_vec(),
        BuildId::Md5 => Md5::digest(bytes).to_vec(),
        BuildId::Sha1 => Sha1::digest(bytes).to_vec(),
        BuildId::Sha256 => Sha256::digest(bytes).to_vec(),
        BuildId::Uuid | BuildId::Given(_) => Vec::new(),
    }
}

/// The ID of a file whose chunks have these `digests`.
pub(super) fn finish(style: &BuildId, digests: &[u8]) -> Result<Vec<u8>> {
    match style {
        BuildId::Given(id) => Ok(id.clone()),
        BuildId::Uuid => {
            let mut id = sys::random_bytes().map_err(Error::io("make", "a random build ID"))?;
            // Version 4, of RFC 9562's variant.
            id[6] = id[6] & 0x0f | 0x40;
            id[8] = id[8] & 0x3f | 0x80;
            Ok(id.to_vec())
        }
        _ => Ok(digest(style, digests)),
    }
}
