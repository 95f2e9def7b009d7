//! Holds an atom against the output's bytes at some address, and reads where its references lead.

use foldhash::HashMap;
use object::macho::*;

use super::arguments::Linker;
use super::atoms::{Field, Reference, Referent, Way};
use super::fixups::{Fixup, WEAK_LOOKUP};
use super::image::{ADD, ANY_IMAGE, LDR, branch_target, page_of, page_offset_of};
use super::link::{Link, Meaning};
use super::placement::Claim;
use super::{objc, unwind};
use crate::bytes::{Bytes, Name, signed_at, u32_at};

pub type Verdict = Result<(), String>;

pub fn ensure(holds: bool, fault: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(fault()) }
}

/// An `adrp` or the instruction after one, whose partner is elsewhere. It has only some bits of an address.
#[derive(Clone, Copy)]
pub struct Half {
    pub atom: usize,
    pub offset: u64,
    pub mask: u64,
    pub found: u64,
}

pub struct Visit<'a> {
    pub link: &'a Link<'a>,
    pub claims: Vec<Claim>,
}

/// An image that is smaller needs no thunks.
const BRANCH_REACH: u64 = 100 << 20;

impl Visit<'_> {
    pub fn atom(&mut self, index: usize, address: u64) -> Verdict {
        let link = self.link;
        let atom = &link.atoms[index];
        if atom.size == 0 {
            return Ok(());
        }
        let section = link.image.section_at(address).ok_or("it lies in no section")?;
        if section.name == "__objc_methlist" {
            return objc::relative_methods(self, index, address);
        }
        ensure(address + atom.size <= section.address + section.size, || "it ends after its section".into())?;
        let found = link.image.bytes_at(address).get(..atom.size as usize).unwrap_or_default();
        self.compare_bytes(index, found)?;
        let mut pages = HashMap::default();
        for reference in atom.references.iter().filter(|reference| reference.field == Field::Page) {
            let page = page_of(u32_at(found, reference.offset as usize), address + reference.offset);
            let known =
                pages.entry((reference.target, reference.addend, reference.way)).or_insert((page, false));
            ensure(known.0 == page, || {
                format!("+{:#x}: it gives another page than its twin", reference.offset)
            })?;
        }
        for reference in &atom.references {
            self.reference(index, address, found, reference, &mut pages)
                .map_err(|fault| format!("+{:#x}: {fault}", reference.offset))?;
        }
        for ((target, addend, way), (page, is_used)) in pages {
            if !is_used && way == Way::Direct {
                self.half(target, addend, !0xfff, page);
            }
        }
        unwind::check(self, index, address)
    }

    /// All bits outside the fields must be the object's.
    fn compare_bytes(&self, index: usize, found: Bytes) -> Verdict {
        let expected = self.link.data(index);
        if expected.is_empty() || found.is_empty() {
            return ensure(expected.iter().chain(found).all(|&byte| byte == 0), || {
                "it is not all zeros".into()
            });
        }
        let is_arm = self.link.image.is_arm;
        let mut from = 0;
        for reference in &self.link.atoms[index].references {
            let at = reference.offset as usize;
            let (old, new) = (u32_at(expected, at), u32_at(found, at));
            let is_kept = match (reference.field, reference.way) {
                (Field::Branch, _) => (old ^ new) >> 26 == 0,
                (Field::Page, _) => (old ^ new) & 0x9f00_001f == 0,
                (Field::PageOffset, Way::Load) => {
                    (old ^ new) & 0x3ff == 0 && matches!(new & 0xffc0_0000, ADD | LDR)
                }
                (Field::PageOffset, _) => (old ^ new) & 0xffc0_03ff == 0,
                _ => true,
            };
            let is_lea = !is_arm
                && reference.way == Way::Load
                && (expected[at - 2], found[at - 2]) == (0x8b, 0x8d)
                && expected[at - 1] == found[at - 1];
            let to = if is_lea { at - 2 } else { at };
            ensure(is_kept && expected[from..to] == found[from..to], || {
                format!("its bytes differ before +{:#x}", at + 4)
            })?;
            from = at + reference.field.size() as usize;
        }
        ensure(expected[from..] == found[from..], || format!("its bytes differ after +{from:#x}"))
    }

    fn half(&mut self, target: Referent, addend: u64, mask: u64, found: u64) {
        if let Meaning::At(atom, offset, _) = self.link.meaning(target) {
            self.claims.push(Claim::Half(Half { atom, offset: offset.wrapping_add(addend), mask, found }));
        }
    }

    fn reference(
        &mut self,
        index: usize,
        address: u64,
        found: Bytes,
        reference: &Reference,
        pages: &mut HashMap<(Referent, u64, Way), (u64, bool)>,
    ) -> Verdict {
        let link = self.link;
        let image = &link.image;
        let Reference { offset, field, way, target, addend } = *reference;
        let place = address + offset;
        let word = u32_at(found, offset as usize);
        let content = signed_at(found, offset as usize, field.size() as usize);
        let meaning = link.meaning(target);
        let (reached, is_slot) = match field {
            Field::Page => return Ok(()),
            Field::Absolute(8)
                if matches!(meaning, Meaning::At(value, ..) if link.section(value).is_thread_data())
                    && link.section(index).kind() == S_THREAD_LOCAL_VARIABLES =>
            {
                ensure(!image.fixups.by_address.contains_key(&place), || {
                    "the offset of a thread-local variable is fixed up".into()
                })?;
                (
                    content
                        + image
                            .sections
                            .iter()
                            .find(|section| section.is_thread_data())
                            .ok_or("there is no thread-local data")?
                            .address,
                    false,
                )
            }
            Field::Absolute(8) => return self.pointer(place, meaning, addend),
            Field::Absolute(_) => {
                ensure(matches!(meaning, Meaning::Number(_)) || !image.is_position_independent(), || {
                    "an address of 32 bits cannot move".into()
                })?;
                (word.into(), false)
            }
            Field::Difference(_, subtrahend) => {
                // Most differences count from their own atom. Any other is checked once both its ends are found.
                match (link.meaning(subtrahend), meaning) {
                    (Meaning::At(atom, start, _), _) if atom == index => {
                        (content.wrapping_add(address + start), false)
                    }
                    (from, Meaning::At(atom, start, _)) if atom == index => {
                        return self
                            .address((address + start).wrapping_add(addend).wrapping_sub(content), from);
                    }
                    (Meaning::At(from, start, _), Meaning::At(to, end, _)) => {
                        self.claims.push(Claim::Distance {
                            from,
                            to,
                            distance: content.wrapping_sub(addend).wrapping_add(start).wrapping_sub(end),
                        });
                        return Ok(());
                    }
                    _ => return Ok(()),
                }
            }
            Field::Relative(to_end) => {
                let is_rewritten =
                    way == Way::Load && found[offset as usize - 2] != link.data(index)[offset as usize - 2];
                (
                    (place + to_end).wrapping_add(content),
                    matches!(way, Way::Slot | Way::Load) && !is_rewritten,
                )
            }
            Field::Branch => (self.past_thunks(branch_target(word, place), meaning, addend), false),
            Field::PageOffset => {
                let Some((page, is_used)) = pages.get_mut(&(target, addend, way)) else {
                    if way == Way::Direct {
                        self.half(target, addend, 0xfff, page_offset_of(word));
                    }
                    return Ok(());
                };
                *is_used = true;
                (*page + page_offset_of(word), way == Way::Load && word & 0xffc0_0000 == LDR)
            }
        };
        let reached = reached.wrapping_sub(addend);
        match way {
            _ if is_slot => self.pointer(reached, meaning, 0),
            // A stub has nothing past its start, so a branch with an addend must reach the definition itself.
            Way::Call if addend == 0 => self.call(reached, meaning),
            Way::Load if matches!(meaning, Meaning::At(_, _, Some(_))) => {
                Err("a load no longer lets dyld choose the definition".into())
            }
            _ => self.address(reached, meaning),
        }
    }

    /// A function may look like a thunk itself, so one is passed only if the target's own bytes are not there.
    fn past_thunks(&self, mut address: u64, meaning: Meaning, addend: u64) -> u64 {
        let image = &self.link.image;
        let is_target = |address: u64| match meaning {
            Meaning::At(atom, offset, bound) if bound.is_none() || addend != 0 => {
                let found = image
                    .bytes_at(address.wrapping_sub(offset).wrapping_sub(addend))
                    .get(..self.link.atoms[atom].size as usize);
                found.is_some_and(|found| self.compare_bytes(atom, found).is_ok())
            }
            _ => image.is_stub(address),
        };
        let is_large = image
            .sections
            .iter()
            .filter(|section| section.is_code())
            .map(|section| section.size)
            .sum::<u64>()
            > BRANCH_REACH;
        while is_large
            && let Some(next) = image.thunk_at(address).filter(|&next| next != address && !is_target(address))
        {
            address = next;
        }
        address
    }

    /// The output has `meaning` itself at `address`.
    pub fn address(&mut self, address: u64, meaning: Meaning) -> Verdict {
        match meaning {
            Meaning::At(atom, offset, _) => self.claims.push(Claim::Atom(atom, address.wrapping_sub(offset))),
            Meaning::Number(number) => {
                ensure(address == number, || format!("it has {address:#x} for {number:#x}"))?
            }
            Meaning::Marker(name) => self.marker(address, name)?,
            Meaning::SelectorStub(selector) => objc::selector_stub(self, address, selector)?,
            Meaning::Import(name, _) => return Err(format!("it reaches the import {name} directly")),
        }
        Ok(())
    }

    fn marker(&mut self, address: u64, name: Name) -> Verdict {
        let image = &self.link.image;
        let extent = match Vec::from_iter(name.split('$'))[..] {
            ["section", _, segment, name] => {
                let mut named = image.sections.iter().filter(|section| section.name == name);
                named
                    .find(|section| {
                        section.segment_name.starts_with(segment) || self.link.arguments.has("rename_segment")
                    })
                    .map(|section| (section.address, section.size))
            }
            ["segment", _, name] => image
                .segments
                .iter()
                .find(|segment| segment.name == name)
                .map(|segment| (segment.address, segment.size)),
            _ if name.starts_with("__mh_") || name == "___dso_handle" => Some((image.base, 0)),
            _ => {
                self.claims.push(Claim::Common(name, address));
                return Ok(());
            }
        };
        let expected = extent.map(|(start, size)| if name.contains("$end$") { start + size } else { start });
        ensure(expected == Some(address), || format!("it has {name} at {address:#x}"))
    }

    pub fn call(&mut self, address: u64, meaning: Meaning) -> Verdict {
        let image = &self.link.image;
        if image.is_stub(address)
            && matches!(meaning, Meaning::Import(..) | Meaning::At(_, _, Some(_)) | Meaning::Marker(_))
        {
            return self.pointer(image.jump_through_at(address).ok_or("its stub is no jump")?, meaning, 0);
        }
        ensure(!matches!(meaning, Meaning::At(_, _, Some(_))), || {
            "a call does not let dyld choose the definition".into()
        })?;
        self.address(address, meaning)
    }

    /// Once dyld is done, the pointer at `place` leads to `meaning` and `addend`.
    pub fn pointer(&mut self, place: u64, meaning: Meaning, addend: u64) -> Verdict {
        let link = self.link;
        let fixup = link.image.pointer_at(place);
        let wrong = || format!("the pointer at {place:#x} is {fixup:x?}, and not {meaning:x?}+{addend:#x}");
        let (name, dylib) = match meaning {
            Meaning::Import(name, dylib) => (name, dylib),
            Meaning::At(_, _, Some(name)) => (name, ANY_IMAGE),
            Meaning::Number(number) => {
                let content = link.image.bytes_at(place).get(..8).map(|bytes| signed_at(bytes, 0, 8));
                return ensure(
                    !link.image.fixups.by_address.contains_key(&place)
                        && content == Some(number.wrapping_add(addend)),
                    wrong,
                );
            }
            _ => {
                let Fixup { rebase: Some(address), bind: None, coalesced: None, .. } = fixup else {
                    return self.common_in_a_flat_image(fixup, meaning).map_err(|_| wrong());
                };
                return self.address(address.wrapping_sub(addend), meaning);
            }
        };
        let is_own = matches!(meaning, Meaning::At(..));
        let is_weak = link.is_weak_definition(name);
        ensure(fixup.coalesced == if is_weak { Some((name, addend)) } else { None }, wrong)?;
        match (fixup.bind, fixup.rebase) {
            (Some(bind), _) => {
                let has_dylib = bind.ordinal == WEAK_LOOKUP || link.image.dylib_name(bind.ordinal) == dylib;
                // ld64 takes a name for a weak import if any object does.
                let is_as_weak = bind.is_weak_import == (!is_own && link.is_weak_import(name))
                    || link.arguments.linker == Linker::Ld64;
                ensure((bind.name, bind.addend) == (name, addend) && has_dylib && is_as_weak, wrong)
            }
            (None, Some(address)) if is_own && is_weak => self.address(address.wrapping_sub(addend), meaning),
            _ => Err(wrong()),
        }
    }

    /// A common symbol is exported, and so is looked up where every export is.
    fn common_in_a_flat_image(&self, fixup: Fixup, meaning: Meaning) -> Verdict {
        let is_looked_up = fixup.bind.is_some_and(|bind| {
            meaning == Meaning::Marker(bind.name) && self.link.image.dylib_name(bind.ordinal) == ANY_IMAGE
        });
        ensure(is_looked_up && (self.link.is_flat() || self.link.arguments.has("interposable")), String::new)
    }
}
