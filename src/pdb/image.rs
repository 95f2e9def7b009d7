//! What a PDB needs to know of the image that it describes.

use std::fmt::Arguments;

use index_vec::IndexVec;
use object::pe::{ImageRelocation, ImageSectionHeader};

use crate::base::arena::Arena;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::input::InputId;
use crate::passes::graph::{FileId, SectionId};

/// A link whose addresses are all known. What is large is asked for piece by piece, by the worker that needs it.
pub trait Image: Sync {
    fn outline(&self) -> &Outline<'_>;

    /// The contents of an object's section of type records, if it has one of this kind.
    fn types(&self, file: FileId, kind: TypeSection) -> Result<Option<&[u8]>>;

    /// An object's `.debug$S` sections, less those that describe only code which the image lacks.
    fn symbol_sections(&self, file: FileId) -> Result<Vec<SymbolSection<'_>>>;

    /// Relocates a copy of a `.debug$S`. `absent` gets the offset of each hole whose target is not in the image.
    fn relocate(
        &self,
        file: FileId,
        relocations: &[ImageRelocation],
        bytes: &mut [u8],
        absent: &mut Vec<usize>,
    );

    /// The external symbols that a file defines in the image.
    fn publics(&self, file: FileId) -> impl Iterator<Item = Public<'_>>;

    fn contribution(&self, section: SectionId) -> Contribution;

    /// The first of a file's sections that is in the image.
    fn first_section(&self, file: FileId) -> Option<SectionId>;

    /// Flags can silence this warning, or make it fatal.
    fn warn_of_missing_types(&self, reporter: &Reporter, message: Arguments);
}

pub struct Outline<'a> {
    /// It owns the objects' bytes, whose pages are released once they are read.
    pub arena: &'a Arena,
    /// `IMAGE_FILE_MACHINE_*`.
    pub machine: u16,
    /// CodeView's `CV_CFL_*`.
    pub cpu: u16,
    pub section_alignment: u32,
    /// Each becomes a module. The first is the linker's own.
    pub objects: IndexVec<FileId, ObjectFile<'a>>,
    pub sections: Vec<OutputSection<'a>>,
}

pub struct ObjectFile<'a> {
    pub id: InputId<'a>,
    pub bytes: &'a [u8],
    /// It only serves to share out the work.
    pub symbol_count: usize,
    pub is_made_by_lto: bool,
}

pub struct OutputSection<'a> {
    /// The whole name, which the header may cut short.
    pub name: &'a [u8],
    pub header: ImageSectionHeader,
    pub members: &'a [SectionId],
}

#[derive(Clone, Copy)]
pub enum TypeSection {
    /// `.debug$T`
    Own,
    /// `.debug$P`, in the object of a precompiled header.
    Precompiled,
}

pub struct SymbolSection<'a> {
    pub contents: &'a [u8],
    pub relocations: &'a [ImageRelocation],
}

/// Where an input section has gone.
pub struct Contribution {
    pub file: FileId,
    /// The number of the output section, from 1.
    pub section: u16,
    pub offset: u32,
    pub size: u32,
    pub characteristics: u32,
}

pub struct Public<'a> {
    pub name: &'a [u8],
    pub section: u16,
    pub offset: u32,
    pub is_function: bool,
}
