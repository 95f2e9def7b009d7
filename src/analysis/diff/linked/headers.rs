//! What differs in the headers of two linked files, other than by a move.

use crate::analysis::diff::findings::Cause;
use crate::demangle::demangle;
use crate::inspect::image::Image;

pub fn fields(a: &Image, b: &Image) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (name, old) in &a.headers {
        if let Some((_, new)) = b.headers.iter().find(|(other, _)| other == name)
            && old != new
        {
            causes.push(Cause::new("header", format!("{name} is {old} in A and {new} in B")));
        }
    }
    causes
}

/// The entry point, unless it may only have moved with its code.
pub fn entry(a: &Image, b: &Image, has_code_changed: bool) -> Option<Cause> {
    let old_names = names_at_entry(a);
    let new_names = names_at_entry(b);
    if a.entry == b.entry || old_names.iter().any(|name| new_names.contains(name)) {
        return None;
    }
    let cause = |old, new| Cause::new("header", format!("the entry point is {old} in A and {new} in B"));
    if let (Some(old), Some(new)) = (old_names.first(), new_names.first()) {
        return Some(cause(demangle(old), demangle(new)));
    }
    if has_code_changed || place_of_entry(a) == place_of_entry(b) {
        return None;
    }
    Some(cause(format!("{:#x}", a.entry), format!("{:#x}", b.entry)))
}

fn names_at_entry<'a>(image: &Image<'a>) -> Vec<&'a [u8]> {
    image.symbols.iter().filter(|symbol| symbol.address == image.entry).map(|symbol| symbol.name).collect()
}

/// A section's name, and an offset in it.
fn place_of_entry<'a>(image: &'a Image) -> (&'a str, u64) {
    match image.section_at(image.entry) {
        Some(index) => (&image.sections[index].name, image.entry - image.sections[index].address),
        None => ("", image.entry),
    }
}
