//! What differs in the headers of two linked files, other than by a move.

use super::findings::Cause;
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
    let (old, new) = match (&names_at_entry(a)[..], &names_at_entry(b)[..]) {
        (old, new) if a.entry == b.entry || old.iter().any(|name| new.contains(name)) => return None,
        ([old, ..], [new, ..]) => (demangle(old), demangle(new)),
        _ if has_code_changed || place_of_entry(a) == place_of_entry(b) => return None,
        _ => (format!("{:#x}", a.entry), format!("{:#x}", b.entry)),
    };
    Some(Cause::new("header", format!("the entry point is {old} in A and {new} in B")))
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
