//! Finds references that lead to another thing in B than in A, even where their bytes are the same.
//!
//! Two calls have the same bytes if their callees have swapped places too. Code is not decoded, so some of what
//! is tried here is no reference at all. Hence one counts only if both of its ends are known, and known to differ.

use object::{Architecture, ObjectKind};

use super::aarch64;
use super::moves::{Moves, import_at};
use crate::analysis::diff::opaque::SHORTEST_STRING;
use crate::base::par;
use crate::inspect::image::{Image, Role, Section, Symbol};

const LONGEST_STRING: usize = 4096;
const WORD_SIZE: usize = 8;

pub struct References<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    partners: &'a [Option<usize>],
    moves: &'a Moves<'a>,
    /// The strings that both files have. The others are reported on their own.
    shared_strings: par::Set<&'a [u8]>,
}

impl<'a> References<'a> {
    pub fn new(a: &'a Image, b: &'a Image, partners: &'a [Option<usize>], moves: &'a Moves) -> Self {
        let strings = |image: &'a Image| {
            let sections = image.sections.iter().filter(|section| holds_constants(section));
            let strings = sections.flat_map(|section| section.data.split(|&byte| byte == 0));
            strings.filter(|string| string.len() >= SHORTEST_STRING)
        };
        let in_a = par::Set::from_iter(strings(a));
        let shared_strings = strings(b).filter(|string| in_a.contains(string)).collect();
        Self { a, b, partners, moves, shared_strings }
    }

    /// The offset of the first reference that leads elsewhere, in two symbols of one size.
    pub fn first_redirected(&self, a: &Symbol, b: &Symbol) -> Option<usize> {
        let code = [self.a.bytes_of(a), self.b.bytes_of(b)];
        if code[0].len() != code[1].len() {
            return None;
        }
        let starts = [a.address, b.address];
        if !a.is_function {
            return self.in_data(starts, code[0].len());
        }
        match self.a.architecture {
            Architecture::X86_64 => self.in_x86_64(code, starts),
            Architecture::Aarch64 => {
                aarch64::first_redirected(code, starts, |old, new| self.differ(old, new))
            }
            _ => None,
        }
    }

    fn in_data(&self, [old, new]: [u64; 2], size: usize) -> Option<usize> {
        let mut offsets = (0..size / WORD_SIZE).map(|index| index * WORD_SIZE);
        offsets
            .find(|&at| self.is_pointer_redirected(old.wrapping_add(at as u64), new.wrapping_add(at as u64)))
    }

    /// Whether the words at these addresses point to different things.
    fn is_pointer_redirected(&self, old: u64, new: u64) -> bool {
        let is_relocated = self.a.pointers.contains_key(&old) || self.b.pointers.contains_key(&new);
        // In a file that can be loaded anywhere, any small number would pass for an address.
        if !is_relocated && self.a.kind != ObjectKind::Executable {
            return false;
        }
        let (Some(old), Some(new)) = (self.a.pointer_at(old), self.b.pointer_at(new)) else {
            return false;
        };
        if !old.symbol.is_empty() || !new.symbol.is_empty() {
            return old != new;
        }
        self.differ(old.addend, new.addend)
            || (is_relocated && !self.moves.same_place(old.addend, new.addend))
    }

    fn in_x86_64(&self, [old, new]: [&[u8]; 2], starts: [u64; 2]) -> Option<usize> {
        (1..old.len().saturating_sub(3)).find(|&at| {
            old[at - 1] == new[at - 1]
                && x86_64_reference(self.a, old, starts[0], at)
                    .zip(x86_64_reference(self.b, new, starts[1], at))
                    .is_some_and(|(old, new)| self.differ(old, new))
        })
    }

    /// Whether two addresses are known to be those of different things.
    fn differ(&self, old: u64, new: u64) -> bool {
        let (Some(in_a), Some(in_b)) = (self.a.section_at(old), self.b.section_at(new)) else { return false };
        if !self.a.sections[in_a].is_derived() || !self.b.sections[in_b].is_derived() {
            return self.contents_differ(old, new);
        }
        if let (Some(old), Some(new)) = (import_at(self.a, in_a, old), import_at(self.b, in_b, new)) {
            return old != new;
        }
        // A slot of the GOT may also hold the address of something in the file itself.
        let is_slot = self.a.sections[in_a].is_got()
            && old.is_multiple_of(WORD_SIZE as u64)
            && new.is_multiple_of(WORD_SIZE as u64);
        match (self.a.pointer_at(old), self.b.pointer_at(new)) {
            (Some(old), Some(new)) if is_slot => self.contents_differ(old.addend, new.addend),
            _ => false,
        }
    }

    fn contents_differ(&self, old: u64, new: u64) -> bool {
        let (Some(in_a), Some(in_b)) = (self.a.section_at(old), self.b.section_at(new)) else { return false };
        let mut partners =
            symbols_starting_at(self.a, in_a, old).filter_map(|index| self.partners[index]).peekable();
        if partners.peek().is_some() {
            return symbols_starting_at(self.b, in_b, new).next().is_some()
                && partners.all(|partner| self.b.symbols[partner].address != new);
        }
        let is_unreported =
            |string: &[u8]| string.len() < SHORTEST_STRING || self.shared_strings.contains(string);
        match (string_at(self.a, in_a, old), string_at(self.b, in_b, new)) {
            (Some(old), Some(new)) => old != new && is_unreported(old) && is_unreported(new),
            _ => false,
        }
    }
}

/// Where the four bytes at `at` lead, if the byte before them allows that they are an address. `code` is at `start`.
pub fn x86_64_reference(image: &Image, code: &[u8], start: u64, at: usize) -> Option<u64> {
    let before = code[at - 1];
    let field = i32::from_le_bytes(*code[at..].first_chunk()?);
    // A call, a jump, or the ModRM byte of an operand that counts from `%rip`.
    if matches!(before, 0xe8 | 0xe9) || before & 0xc7 == 0x05 {
        return Some(start.wrapping_add(at as u64 + 4).wrapping_add_signed(field.into()));
    }
    // A move of an immediate to a register.
    if before & 0xf8 == 0xb8 && image.kind == ObjectKind::Executable {
        return Some(field as u64);
    }
    None
}

fn symbols_starting_at(image: &Image, section: usize, address: u64) -> impl Iterator<Item = usize> {
    let before = (0..image.symbols_up_to(section, address)).rev();
    before.take_while(move |&index| image.symbols[index].address == address)
}

fn holds_constants(section: &Section) -> bool {
    section.role == Role::Contents && section.is_loaded && !section.is_code && !section.is_writable
}

/// The nameless string that starts at `address`.
fn string_at<'a>(image: &'a Image, index: usize, address: u64) -> Option<&'a [u8]> {
    let section = &image.sections[index];
    let follows_text = section.bytes_from(address.wrapping_sub(1)).first().is_some_and(|&byte| byte != 0);
    if !holds_constants(section) || follows_text || image.symbol_at(index, address).is_some() {
        return None;
    }
    let rest = section.bytes_from(address);
    let string = &rest[..rest.iter().take(LONGEST_STRING).position(|&byte| byte == 0)?];
    // The first entry of a jump table may look like a short string.
    let leads_to_code = |entry: &[u8; 4]| {
        let distance = i32::from_le_bytes(*entry);
        let targets = [address.wrapping_add_signed(distance.into()), distance as u64];
        targets.iter().filter_map(|&target| image.section_at(target)).any(|at| image.sections[at].is_code)
    };
    let is_text = string.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    let is_string = is_text && !string.is_empty() && str::from_utf8(string).is_ok();
    if !is_string || rest.first_chunk().is_some_and(leads_to_code) {
        return None;
    }
    Some(string)
}
