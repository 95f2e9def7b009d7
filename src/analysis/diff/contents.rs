//! Compares two files of any kind, and goes down into the files that they hold.

use std::borrow::Cow;

use super::containers::{self, Archive, Refusal};
use super::findings::Cause;
use super::kinds::Kind;
use super::lists::first_difference;
use super::{debug_databases, linked, manifests, opaque, text};
use crate::analysis::manifest_file;
use crate::base::par;
use crate::input::Compression;
use crate::link::debug_database;

/// How many archives and compressed streams may lie one inside another.
const DEEPEST: usize = 16;
/// What one file may expand to, at all its levels together.
const MOST_EXPANDED: u64 = 4 << 30;

/// What is left of the limits while one pair of files is compared.
pub struct Descent {
    depth: usize,
    /// For A and for B.
    bytes_left: [u64; 2],
}

impl Descent {
    pub fn new() -> Self {
        Self { depth: 0, bytes_left: [MOST_EXPANDED; 2] }
    }

    /// Files whose bytes differ always get a cause. The most telling ones come first.
    pub fn compare(&mut self, a: &[u8], b: &[u8]) -> Vec<Cause> {
        if a == b {
            return Vec::new();
        }
        let mut causes = match self.compare_by_kind(a, b) {
            Ok(causes) => causes,
            Err(refusal) => vec![refused(refusal, a, b)],
        };
        if causes.is_empty() {
            causes = opaque::compare(a, b);
        }
        causes.sort_by_key(Cause::is_vague);
        causes
    }

    fn compare_by_kind(&mut self, a: &[u8], b: &[u8]) -> Result<Vec<Cause>, Refusal> {
        let old_kind = Kind::of(a);
        let new_kind = Kind::of(b);
        match (old_kind, new_kind) {
            (Kind::Unknown, Kind::Unknown | Kind::Text) | (Kind::Text, Kind::Unknown) => Ok(Vec::new()),
            _ if old_kind.name() != new_kind.name() => {
                let message = format!("A is {}, and B is {}", old_kind.name(), new_kind.name());
                Ok(vec![Cause::new("format", message)])
            }
            (Kind::Binary(backend), _) => {
                let (old, new) = par::join(|| backend.image("A", a), || backend.image("B", b));
                Ok(linked::compare(&old?, &new?).causes)
            }
            (Kind::Pdb, _) => {
                Ok(debug_databases::compare(&debug_database("A", a)?, &debug_database("B", b)?).causes)
            }
            (Kind::Archive(archive), _) => self.deeper(|descent| descent.compare_archives(archive, a, b)),
            (Kind::Compressed(compression), _) => {
                self.deeper(|descent| descent.compare_streams(compression, a, b))
            }
            (Kind::Manifest, Kind::Manifest) => Ok(compare_manifests(a, b)),
            _ => Ok(text::compare(a, b)),
        }
    }

    fn deeper(
        &mut self,
        compare: impl FnOnce(&mut Self) -> Result<Vec<Cause>, Refusal>,
    ) -> Result<Vec<Cause>, Refusal> {
        if self.depth == DEEPEST {
            return Err(Refusal::TooDeep);
        }
        self.depth += 1;
        let causes = compare(self);
        self.depth -= 1;
        causes
    }

    fn compare_streams(
        &mut self,
        compression: Compression,
        a: &[u8],
        b: &[u8],
    ) -> Result<Vec<Cause>, Refusal> {
        let mut causes = containers::compare_headers(compression, a, b);
        let [old, new] = self.expand([(a, Some(compression)), (b, Some(compression))])?;
        causes.extend(self.compare(&old, &new));
        if causes.is_empty() {
            let message = format!("{} holds the same bytes, but is compressed otherwise", compression.name());
            causes.push(Cause::new("compression", message).cure(containers::SAME_COMPRESSOR));
        }
        Ok(causes)
    }

    fn compare_archives(&mut self, archive: Archive, a: &[u8], b: &[u8]) -> Result<Vec<Cause>, Refusal> {
        let old = archive.list(a).map_err(|cause| Refusal::Damaged(format!("A: {cause}")))?;
        let new = archive.list(b).map_err(|cause| Refusal::Damaged(format!("B: {cause}")))?;
        let (mut causes, pairs) = containers::compare_listings(archive, &old, &new);
        let mut recompressed = None;
        for [old, new] in pairs {
            if old.stored == new.stored && old.compression == new.compression {
                continue;
            }
            let inner = match self.expand([(old.stored, old.compression), (new.stored, new.compression)]) {
                Ok([old, new]) => self.compare(&old, &new),
                Err(refusal) => vec![refused(refusal, old.stored, new.stored)],
            };
            if inner.is_empty() {
                recompressed.get_or_insert(&old.name);
            }
            for cause in inner {
                causes.push(cause.within(&old.name));
            }
        }
        if let Some(name) = recompressed {
            let message = format!("{name} has the same bytes, but is compressed otherwise");
            causes.push(Cause::new("compression", message).cure(containers::SAME_COMPRESSOR));
        }
        if causes.is_empty() {
            let at = first_difference(a, b);
            let message =
                format!("the members are the same; headers, padding or an index differ at offset {at:#x}");
            causes.push(Cause::new("layout", message).cure("pack both with the same program and flags"));
        }
        Ok(causes)
    }

    /// Expands A's bytes and B's, each if it is compressed.
    fn expand<'a>(
        &mut self,
        stored: [(&'a [u8], Option<Compression>); 2],
    ) -> Result<[Cow<'a, [u8]>; 2], Refusal> {
        let expand = |(bytes, compression): (&'a [u8], Option<Compression>), left: &mut u64, side: &str| {
            match compression {
                Some(compression) => containers::expand(compression, bytes, left, side).map(Cow::Owned),
                None => Ok(Cow::Borrowed(bytes)),
            }
        };
        let [old_left, new_left] = &mut self.bytes_left;
        let (old, new) = par::join(|| expand(stored[0], old_left, "A"), || expand(stored[1], new_left, "B"));
        Ok([old?, new?])
    }
}

/// Manifests that say the same may still be saved in two ways.
fn compare_manifests(a: &[u8], b: &[u8]) -> Vec<Cause> {
    if let (Ok(old), Ok(new)) = (manifest_file::parse("A", a), manifest_file::parse("B", b)) {
        let findings = manifests::compare(&old, &new);
        if !findings.are_same() {
            return findings.causes;
        }
    }
    text::compare(a, b)
}

/// The files are known to differ, so that is still the answer.
fn refused(refusal: Refusal, a: &[u8], b: &[u8]) -> Cause {
    let (kind, reason) = match refusal {
        Refusal::Damaged(cause) => ("bytes", format!("held cannot read {cause}")),
        Refusal::TooDeep => ("limit", format!("the archives are nested past the limit of {DEEPEST}")),
        Refusal::TooLarge => ("limit", format!("they expand past the limit of {} GiB", MOST_EXPANDED >> 30)),
    };
    Cause::new(kind, format!("{}; {reason}", opaque::where_they_differ(a, b)))
}
