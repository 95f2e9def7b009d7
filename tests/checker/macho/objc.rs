//! What linkers make or rewrite for Objective-C.

use super::atoms::Referent;
use super::image::{LDR, branch_target};
use super::references::{Verdict, Visit, ensure};
use crate::bytes::{Name, u32_at};

/// The stub at `address` loads `selector`, and goes on to `objc_msgSend`.
pub fn selector_stub(visit: &mut Visit, address: u64, selector: Name) -> Verdict {
    let link = visit.link;
    let image = &link.image;
    let (reference, rest) = if image.is_arm {
        (image.pair_at(address, LDR, 1), address + 8)
    } else {
        (image.relative_at(address + 3, 4), address + 7)
    };
    let reference = reference.filter(|&reference| {
        image.section_at(reference).is_some_and(|section| section.name == "__objc_selrefs")
    });
    let name =
        reference.and_then(|reference| image.pointer_at(reference).rebase).map(|name| image.text_at(name));
    ensure(name == Some(selector), || format!("the stub of {selector} loads {name:?}"))?;
    let send = link.meaning(Referent::Name("_objc_msgSend"));
    match image.jump_through_at(rest) {
        Some(slot) => visit.pointer(slot, send, 0),
        None => visit.call(branch_target(image.word_at(rest).ok_or("the stub is cut short")?, rest), send),
    }
}

/// The list of methods at `address` has offsets for the atom's pointers, and reaches each name through a selector reference.
pub fn relative_methods(visit: &mut Visit, atom: usize, address: u64) -> Verdict {
    let link = visit.link;
    let image = &link.image;
    let count = link.data(atom).get(4..8).map(|count| u32_at(count, 0));
    ensure(image.word_at(address) == Some(0x8000_000c) && image.word_at(address + 4) == count, || {
        "it is no such list of methods".into()
    })?;
    for reference in &link.atoms[atom].references {
        let reached =
            image.relative_at(address + 4 + reference.offset / 2, 0).ok_or("the list is cut short")?;
        if reference.offset % 24 == 8 {
            ensure(
                image.section_at(reached).is_some_and(|section| section.name == "__objc_selrefs"),
                || "a method has no selector reference".into(),
            )?;
            visit.pointer(reached, link.meaning(reference.target), reference.addend)?;
        } else {
            visit.address(reached.wrapping_sub(reference.addend), link.meaning(reference.target))?;
        }
    }
    Ok(())
}
