//! The sizes of a file of any linker, which has no manifest: all that it tells is its sections and symbols.

use crate::inspect::image::Image;
use crate::inspect::sizes::{Contribution, Sizes, Source};
use crate::provenance::FileKind;

pub fn sizes<'a>(image: &Image<'a>) -> Sizes<'a> {
    // The sections of a damaged file may overlap.
    let mut left_in_file = image.bytes.len() as u64;
    let mut contributions = Vec::new();
    for (index, section) in image.sections.iter().enumerate() {
        let mut left = section.stored_size.min(left_in_file);
        left_in_file -= left;
        let whole = Contribution { source: Some(0), section: index, ..Contribution::default() };
        let start = image.symbols.partition_point(|symbol| symbol.section < index);
        let mut end = 0;
        for symbol in image.symbols[start..].iter().take_while(|symbol| symbol.section == index) {
            // An alias has no bytes of its own.
            if symbol.address >= end {
                end = symbol.address.saturating_add(symbol.size);
                let size = symbol.size.min(left);
                left -= size;
                contributions.push(Contribution { name: symbol.name.into(), size, ..whole });
            }
        }
        if left > 0 {
            let name = format!("({})", section.name).into_bytes().into();
            contributions.push(Contribution { name, size: left, ..whole });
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
    // One name for every build of it, so that a base can have another path.
    let name = String::from("(the binary)");
    let source = Source {
        path: name.clone(),
        name,
        kind: FileKind::Object,
        compilers: Vec::new(),
        is_used: true,
        collected: 0,
        folded: 0,
    };
    Sizes { sections, sources: vec![source], contributions }
}
