//! The results of all phases: every byte of the output is decided, and none is written.

use super::layout::{Layout, Placed};
use super::linkedit::LinkEdit;
use super::program::Program;
use super::select::Selection;
use super::slots::Slots;
use crate::base::text::BString;

pub struct Linked<'a> {
    pub program: Program<'a>,
    pub selection: Selection,
    pub slots: Slots,
    pub layout: Layout<'a>,
    pub link_edit: LinkEdit<'a>,
    /// The paths of all files that were read, if `-dependency_info` asks for them.
    pub read_paths: Vec<BString>,
}

impl<'a> Linked<'a> {
    pub fn placed(&self) -> Placed<'_, 'a> {
        Placed {
            program: &self.program,
            selection: &self.selection,
            slots: &self.slots,
            layout: &self.layout,
        }
    }
}
