//! What flags say about a PDB's contents.

use crate::base::par::Map;
use crate::base::text::Text;

#[derive(Default)]
pub struct Options<'a> {
    /// The folder from which relative paths of source files start.
    pub source_folder: Option<Text<'a>>,
    pub page_size: Option<u32>,
    pub natvis_files: Vec<Text<'a>>,
    pub source_links: Vec<Text<'a>>,
    /// The files that the PDB is to hold, by the names of their streams.
    pub named_streams: Map<Text<'a>, Text<'a>>,
}
