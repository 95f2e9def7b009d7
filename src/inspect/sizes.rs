//! Whose each byte of an output is. `held report` adds these up.

use std::borrow::Cow;

use index_vec::IndexVec;

use super::image::Section;
use crate::base::par::Map;
use crate::base::sys::Bytes;
use crate::passes::gc::why_live::LiveReason;
use crate::passes::graph::SectionId;
use crate::provenance::{FileKind, Manifest};

#[derive(Default)]
pub struct Sizes<'a> {
    /// The names of the output's sections, and last a name for what is in none.
    pub sections: Vec<String>,
    /// What an output without a table of sections would say in it. They have no data.
    pub unlisted: Vec<Section<'a>>,
    pub sources: Vec<Source>,
    /// Their sizes add up to the file's.
    pub contributions: Vec<Contribution<'a>>,
    /// Further names for the bytes of a contribution, each after the index of that contribution.
    pub aliases: Vec<(usize, Bytes<'a>)>,
    /// The sizes of one source's entries add up to its [`Source::collected`].
    pub collected: Vec<Collected<'a>>,
}

/// An input file, or a member of one.
pub struct Source {
    pub path: String,
    /// The path, with the member's name if it is one.
    pub name: String,
    pub kind: FileKind,
    /// Its compilers, as they name themselves in the file.
    pub compilers: Vec<String>,
    /// It gave the program code or data, or as a library, a symbol.
    pub is_used: bool,
    pub collected: u64,
    pub folded: u64,
}

/// A symbol, or in parentheses what no symbol covers. The numbers are indices into the lists of [`Sizes`].
#[derive(Default)]
pub struct Contribution<'a> {
    pub name: Cow<'a, [u8]>,
    /// `None` for the linker.
    pub source: Option<usize>,
    pub section: usize,
    /// Its size in the file: zero for what was folded, and for `.bss`.
    pub size: u64,
    pub kept_by: Option<usize>,
    /// It is kept only because it lies in the section of `kept_by`.
    pub shares_section: bool,
    pub root: Option<&'static str>,
    pub folded_into: Option<usize>,
    /// The bytes that ICF took from it.
    pub folded: u64,
    /// The output only refers to it.
    pub is_imported: bool,
}

/// A symbol that GC took, or in parentheses what no symbol covers.
pub struct Collected<'a> {
    pub name: Cow<'a, [u8]>,
    pub source: usize,
    pub size: u64,
}

/// The name for the bytes of a section that no symbol covers.
pub fn unnamed<'a>(section: &[u8]) -> Cow<'a, [u8]> {
    [b"(", section, b")"].concat().into()
}

/// Whether it is a name that only the assembler knew: a local label, or one of Arm's marks for code and data.
pub fn is_assembler_label(name: &[u8]) -> bool {
    matches!(name, [] | [b'.', b'L', ..] | [b'$', b'x' | b'd'] | [b'$', b'x' | b'd', b'.', ..])
}

/// Tells a manifest what its inputs gave, and who compiled them. A source that is no input came from LTO.
pub fn describe_inputs(manifest: &mut Manifest, sources: Vec<Source>) {
    let mut inputs = Map::from_iter(manifest.inputs.iter_mut().map(|input| (input.path.clone(), input)));
    for source in sources.into_iter().filter(|source| source.is_used) {
        let compilers = match inputs.get_mut(&source.path) {
            Some(input) => {
                input.linked_as = Some(source.kind);
                &mut input.compilers
            }
            None => &mut manifest.lto_compilers,
        };
        compilers.extend(source.compilers);
        compilers.sort();
        compilers.dedup();
    }
}

/// Says of each contribution what keeps it. `firsts` has the index of each section's first contribution.
pub fn note_keepers<S: Copy>(
    reasons: &IndexVec<SectionId, Option<LiveReason<S>>>,
    firsts: &Map<SectionId, usize>,
    contributions: &mut [Contribution],
) {
    let ends = firsts.values().skip(1).copied().chain([contributions.len()]);
    for ((&id, &first), end) in firsts.iter().zip(ends) {
        for contribution in &mut contributions[first..end] {
            match reasons[id] {
                Some(LiveReason::Root(root, _)) => contribution.root = Some(root),
                Some(LiveReason::Section(keeper, _)) => contribution.kept_by = firsts.get(&keeper).copied(),
                None => {}
            }
        }
    }
}
