//! Tells bytes that differ because an address moved from bytes that differ in themselves.
//!
//! A linked file has no relocations left, so each differing byte is tried as part of an address. It is
//! excused if the two addresses lead to the same place: the same offset of the same symbol, the same
//! import, or the same string.

use object::{Architecture, ObjectKind};

use super::aarch64;
use crate::inspect::image::{Image, Section, Symbol};

pub struct Moves<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    /// For each of A's symbols, B's.
    partners: &'a [Option<usize>],
    /// For each of A's sections, whether B has it with the same bytes.
    unchanged: Vec<bool>,
}

impl<'a> Moves<'a> {
    pub fn new(a: &'a Image<'a>, b: &'a Image<'a>, partners: &'a [Option<usize>]) -> Self {
        let is_unchanged =
            |old: &Section| old.address != 0 && !old.data.is_empty() && b.data_of(&old.name) == &*old.data;
        Self { a, b, partners, unchanged: a.sections.iter().map(is_unchanged).collect() }
    }

    /// The offset of the first difference that no moved address explains, in two symbols of one size.
    pub fn first_real_difference(&self, a: &Symbol, b: &Symbol) -> Option<usize> {
        let old = self.a.bytes_of(a);
        let new = self.b.bytes_of(b);
        if old == new {
            return None;
        }
        if old.len() != new.len() {
            return Some(0);
        }
        if a.is_function && self.a.architecture == Architecture::Aarch64 {
            return aarch64::first_real_difference([old, new], [a.address, b.address], |old, new| {
                self.same_place(old, new)
            });
        }
        let mut at = 0;
        while let Some(next) = (at..old.len()).find(|&at| old[at] != new[at]) {
            let field_end = (next.saturating_sub(3)..=next).rev().find_map(|start| {
                let width = self.address_width(&old[start..], &new[start..], start as u64, [a, b])?;
                Some(start + width)
            });
            match field_end {
                Some(end) => at = end,
                None => return Some(next),
            }
        }
        None
    }

    /// The width of the field that begins `old` and `new`, if it leads to the same place in both.
    fn address_width(&self, old: &[u8], new: &[u8], offset: u64, [a, b]: [&Symbol; 2]) -> Option<usize> {
        if !a.is_function && !offset.is_multiple_of(4) {
            return None;
        }
        if let (Some(old), Some(new)) = (old.first_chunk(), new.first_chunk())
            && self.same_place(u64::from_le_bytes(*old), u64::from_le_bytes(*new))
        {
            return Some(8);
        }
        let [old, new] =
            [old.first_chunk()?, new.first_chunk()?].map(|field| i32::from_le_bytes(*field) as u64);
        let relative = |origin: u64| {
            self.same_place(
                a.address.wrapping_add(origin).wrapping_add(old),
                b.address.wrapping_add(origin).wrapping_add(new),
            )
        };
        // An instruction counts from its end, which an immediate may put after the field. A table
        // counts from the entry or from its start.
        let origins =
            if a.is_function { [offset + 4, offset + 5, offset + 6, offset + 8] } else { [offset, 0, 0, 0] };
        let absolute = self.a.kind == ObjectKind::Executable && self.same_place(old, new);
        // Any small number in a variable would lead somewhere near it.
        let is_table = !self.a.sections[a.section].is_writable && (old as i64).abs() > 256;
        (absolute || ((a.is_function || is_table) && origins.into_iter().any(relative))).then_some(4)
    }

    pub fn same_place(&self, old: u64, new: u64) -> bool {
        let (Some(in_a), Some(in_b)) = (self.a.section_at(old), self.b.section_at(new)) else {
            // An undefined weak function is at 0 wherever its caller goes.
            return old == new;
        };
        let a = &self.a.sections[in_a];
        let b = &self.b.sections[in_b];
        if a.is_derived() && b.is_derived() {
            let is_slots = [".got", ".plt", ".iplt"].iter().any(|name| a.name.starts_with(name));
            let keeps_offset = old - a.address == new - b.address
                || a.size - (old - a.address) == b.size - (new - b.address);
            let is_same_entry = if is_slots {
                import_at(self.a, in_a, old) == import_at(self.b, in_b, new)
            } else {
                keeps_offset
            };
            return a.name == b.name && is_same_entry;
        }
        // Measure from the symbols around the address. Several may start at one address.
        let next = self.a.symbols_up_to(in_a, old);
        let before = self.a.symbols[..next].iter().enumerate().next_back();
        let mut around = before.into_iter().chain(self.a.symbols.get(next).map(|symbol| (next, symbol)));
        let keeps_distance = |(index, symbol): (usize, &Symbol)| {
            self.partners[index].is_some_and(|partner| {
                let partner = &self.b.symbols[partner];
                symbol.section == in_a
                    && old.wrapping_sub(symbol.address) == new.wrapping_sub(partner.address)
            })
        };
        if around.any(keeps_distance) {
            return true;
        }
        if a.name != b.name || self.a.symbol_at(in_a, old).is_some() || self.b.symbol_at(in_b, new).is_some()
        {
            return false;
        }
        let old = old - a.address;
        let new = new - b.address;
        old == new || (!self.unchanged[in_a] && may_be_same_nameless_data(a, old, b, new))
    }
}

/// A string, a constant or a jump table has no symbol to measure from, so this is a guess. It leans to
/// yes, because strings that changed are reported on their own.
fn may_be_same_nameless_data(a: &Section, old: u64, b: &Section, new: u64) -> bool {
    let byte = |section: &Section, offset: u64| section.data.get(offset as usize).copied();
    let begins_string =
        |section, offset: u64| byte(section, offset.wrapping_sub(1)).is_none_or(|before| before == 0);
    let is_alike = byte(a, old) == byte(b, new) || (begins_string(a, old) && begins_string(b, new));
    a.size - old == b.size - new || (is_alike && !a.is_code)
}

/// The symbol that a GOT slot, or a PLT entry, stands for.
pub fn import_at<'a>(image: &Image<'a>, section: usize, address: u64) -> Option<&'a [u8]> {
    let section = &image.sections[section];
    let mut slot = address;
    if section.is_code && image.architecture == Architecture::Aarch64 {
        slot = aarch64::slot_of_plt_entry(section.bytes_from(address), address)?;
    } else if section.is_code {
        let entry = section.bytes_from(address);
        let jump = entry.windows(2).take(11).position(|opcode| opcode == [0xff, 0x25])?;
        let distance = i32::from_le_bytes(*entry[jump + 2..].first_chunk()?);
        slot = address.wrapping_add_signed(jump as i64 + 6 + i64::from(distance));
    }
    image.pointers.get(&slot).map(|pointer| pointer.symbol).filter(|name| !name.is_empty())
}
