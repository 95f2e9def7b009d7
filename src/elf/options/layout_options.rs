//! Where sections and segments go.

use super::{Orphans, Paging, Separation, SortSections, Stack};
use crate::base::text::Text;

#[derive(Default)]
pub struct LayoutOptions<'a> {
    pub image_base: Option<u64>,
    pub section_starts: Vec<(Text<'a>, u64)>,
    pub max_page_size: Option<u64>,
    pub common_page_size: Option<u64>,
    pub paging: Paging,
    pub separation: Separation,
    pub no_read_only_segment: bool,
    pub execute_only: bool,
    pub no_relro: bool,
    /// There is a `-z relro`, though that is the default.
    pub asks_for_relro: bool,
    pub is_stable: bool,
    pub keep_text_prefixes: bool,
    pub unique_patterns: Vec<Text<'a>>,
    pub orphans: Orphans,
    pub sort_sections: Option<SortSections>,
    pub no_check_sections: bool,
    pub stack: Stack,
    pub stack_size: u64,
}
