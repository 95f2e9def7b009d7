//! The sizes of a file of any linker, which has no manifest: all that it tells is its sections and symbols.

use crate::inspect::image::Image;
use crate::inspect::sizes::{Contribution, Sizes, Source, unnamed};
use crate::provenance::FileKind;

/// The only input file. It has one name for every build, so that a base can have another path.
pub const BINARY: &str = "(the binary)";
/// The index of [`BINARY`] among the sources.
pub const SOURCE: usize = 0;

pub fn sizes<'a>(image: &Image<'a>) -> Sizes<'a> {
    // The sections of a damaged file may overlap.
    let mut left_in_file = image.bytes.len() as u64;
    let mut contributions = Vec::new();
    let mut aliases = Vec::new();
    for (index, section) in image.sections.iter().enumerate() {
        let mut left_in_section = section.stored_size.min(left_in_file);
        left_in_file -= left_in_section;
        let of_section = Contribution { source: Some(SOURCE), section: index, ..Contribution::default() };
        let start = image.symbols.partition_point(|symbol| symbol.section < index);
        let mut previous = 0..0;
        for symbol in image.symbols[start..].iter().take_while(|symbol| symbol.section == index) {
            let range = symbol.address..symbol.address.saturating_add(symbol.size);
            if range == previous && !range.is_empty() {
                aliases.push((contributions.len() - 1, symbol.name));
            } else if range.start >= previous.end {
                previous = range;
                let size = symbol.size.min(left_in_section);
                left_in_section -= size;
                contributions.push(Contribution { name: symbol.name.into(), size, ..of_section });
            }
        }
        if left_in_section > 0 {
            contributions.push(Contribution {
                name: unnamed(section.name.as_bytes()),
                size: left_in_section,
                ..of_section
            });
        }
    }

    let mut sections = Vec::from_iter(image.sections.iter().map(|section| section.name.clone()));
    let name = b"(headers and padding)".into();
    contributions.push(Contribution {
        name,
        section: sections.len(),
        size: left_in_file,
        ..Contribution::default()
    });
    sections.push("(no section)".into());
    let name = String::from(BINARY);
    let source = Source {
        path: name.clone(),
        name,
        kind: FileKind::Object,
        compilers: Vec::new(),
        is_used: true,
        collected: 0,
        folded: 0,
    };
    Sizes {
        sections,
        unlisted: Vec::new(),
        sources: vec![source],
        contributions,
        aliases,
        collected: Vec::new(),
    }
}
