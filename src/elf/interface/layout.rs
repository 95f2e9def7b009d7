//! Made-up addresses for a stub's symbols, which tell a linker what the real ones would.

use std::collections::BTreeMap;

use super::{Area, Definition, Symbol};

/// The distance between areas, and from the tables to the first. No library is that large.
const AREA_SPAN: u64 = 1 << 48;

#[derive(Clone, Copy)]
pub struct Extent {
    pub size: u64,
    pub alignment: u64,
}

pub struct Layout {
    /// The offset of each variable in its area, by its place in the library, which aliases share.
    offsets: BTreeMap<(Area, (usize, u64)), u64>,
    extents: [Extent; 4],
}

impl Layout {
    /// `None` if the symbols claim more room than an area has.
    pub fn new(symbols: &[Symbol]) -> Option<Self> {
        // The first byte of each area is taken, since all functions lie there.
        let mut extents = [Extent { size: 1, alignment: 1 }; 4];
        let mut offsets = BTreeMap::new();
        for symbol in symbols {
            let Definition::Data { area, place, alignment } = symbol.definition else { continue };
            let extent = &mut extents[area as usize];
            // An odd multiple has this alignment and no greater one.
            let free = extent.size.next_multiple_of(alignment) | alignment;
            let offset = *offsets.entry((area, place)).or_insert(free);
            let end = offset.checked_add(symbol.size.max(1)).filter(|&end| end <= AREA_SPAN)?;
            extent.size = extent.size.max(end);
            extent.alignment = extent.alignment.max(alignment);
        }
        Some(Self { offsets, extents })
    }

    pub fn start(area: Area) -> u64 {
        (area as u64 + 1) * AREA_SPAN
    }

    pub fn extent(&self, area: Area) -> Extent {
        self.extents[area as usize]
    }

    /// The area and value of a symbol.
    pub fn place(&self, definition: Definition) -> (Option<Area>, u64) {
        match definition {
            Definition::Sectionless { value, .. } => (None, value),
            Definition::Function => (Some(Area::Code), Self::start(Area::Code)),
            Definition::Data { area, place, .. } => {
                let start = if area == Area::ThreadLocal { 0 } else { Self::start(area) };
                (Some(area), start + self.offsets[&(area, place)])
            }
        }
    }
}
