//! The hash functions by which build systems name files.

use sha2::Digest;

#[derive(Clone, Copy, PartialEq)]
pub enum HashFunction {
    Sha256,
    Sha1,
    Blake3,
}

impl HashFunction {
    pub const ALL: [Self; 3] = [Self::Sha256, Self::Sha1, Self::Blake3];

    /// Takes the name that Bazel's logs have.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "SHA-256" => Some(Self::Sha256),
            "SHA-1" => Some(Self::Sha1),
            "BLAKE3" => Some(Self::Blake3),
            _ => None,
        }
    }

    /// In hexadecimal.
    pub fn hash(self, bytes: &[u8]) -> String {
        match self {
            Self::Sha256 => hex::encode(sha2::Sha256::digest(bytes)),
            Self::Sha1 => hex::encode(sha1::Sha1::digest(bytes)),
            Self::Blake3 => hex::encode(blake3::hash(bytes).as_bytes()),
        }
    }
}
