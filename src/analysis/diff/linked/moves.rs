//! Tells bytes that differ because an address moved from bytes that differ in themselves.
//!
//! A linked file has no relocations left, so each differing byte is tried as part of an address. It is
//! excused if the two addresses lead to the same place: the same offset of the same symbol, the same
//! import, or the same string.

use object::{Architecture, ObjectKind};

use super::aarch64;
use crate::inspect::image::{Image, Section, Symbol};

/// The width in bytes of a whole address.
const ADDRESS_WIDTH: usize = 8;
/// The width of a field that holds a distance, or an address in a program that is not position-independent.
const SHORT_WIDTH: usize = 4;

pub struct Moves<'a> {
    a: &'a Image<'a>,
    b: &'a Image<'a>,
    /// For each of A's symbols, the index of the same symbol in B.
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
            // Try each start of a field that could hold this byte, the nearest first.
            let mut starts = (next.saturating_sub(SHORT_WIDTH - 1)..=next).rev();
            let field_end = starts.find_map(|start| {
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
        if !a.is_function && !offset.is_multiple_of(SHORT_WIDTH as u64) {
            return None;
        }
        if let (Some(old), Some(new)) = (old.first_chunk(), new.first_chunk())
            && self.same_place(u64::from_le_bytes(*old), u64::from_le_bytes(*new))
        {
            return Some(ADDRESS_WIDTH);
        }
        let old = i32::from_le_bytes(*old.first_chunk()?) as u64;
        let new = i32::from_le_bytes(*new.first_chunk()?) as u64;
        if self.a.kind == ObjectKind::Executable && self.same_place(old, new) {
            return Some(SHORT_WIDTH);
        }
        let origins: &[u64] = if a.is_function {
            // An instruction counts from its end, which an immediate may put after the field.
            &[offset + 4, offset + 5, offset + 6, offset + 8]
        } else if self.may_be_table_entry(a, old as i64) {
            // A table counts from the entry or from its start.
            &[offset, 0]
        } else {
            &[]
        };
        for &origin in origins {
            let old_target = a.address.wrapping_add(origin).wrapping_add(old);
            let new_target = b.address.wrapping_add(origin).wrapping_add(new);
            if self.same_place(old_target, new_target) {
                return Some(SHORT_WIDTH);
            }
        }
        None
    }

    /// Whether `value` in a variable of A may be a distance. Any small number would lead somewhere near the variable.
    fn may_be_table_entry(&self, variable: &Symbol, value: i64) -> bool {
        const LARGEST_PLAIN_NUMBER: i64 = 256;
        !self.a.sections[variable.section].is_writable && value.abs() > LARGEST_PLAIN_NUMBER
    }

    /// Whether an address in A and one in B are those of the same thing.
    pub fn same_place(&self, old: u64, new: u64) -> bool {
        let (Some(in_a), Some(in_b)) = (self.a.section_at(old), self.b.section_at(new)) else {
            // An undefined weak function is at 0 wherever its caller goes.
            return old == new;
        };
        let a = &self.a.sections[in_a];
        let b = &self.b.sections[in_b];
        if a.is_derived() && b.is_derived() {
            if a.name != b.name {
                return false;
            }
            if a.holds_slots_or_stubs() {
                return import_at(self.a, in_a, old) == import_at(self.b, in_b, new);
            }
            let old_offset = old - a.address;
            let new_offset = new - b.address;
            return old_offset == new_offset || a.size - old_offset == b.size - new_offset;
        }
        if self.keeps_distance_from_a_neighbour(in_a, old, new) {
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

    /// Measures from the symbols just before and just after `old`, which is in A's `section`.
    fn keeps_distance_from_a_neighbour(&self, section: usize, old: u64, new: u64) -> bool {
        let next = self.a.symbols_up_to(section, old);
        for index in next.saturating_sub(1)..=next {
            if let Some(symbol) = self.a.symbols.get(index)
                && symbol.section == section
                && let Some(partner) = self.partners[index]
                && old.wrapping_sub(symbol.address) == new.wrapping_sub(self.b.symbols[partner].address)
            {
                return true;
            }
        }
        false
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
    let slot = if !section.is_code {
        address
    } else if image.architecture == Architecture::Aarch64 {
        aarch64::slot_of_plt_entry(section.bytes_from(address), address)?
    } else {
        slot_of_x86_64_plt_entry(section.bytes_from(address), address)?
    };
    let symbol = image.pointers.get(&slot)?.symbol;
    if symbol.is_empty() { None } else { Some(symbol) }
}

fn slot_of_x86_64_plt_entry(entry: &[u8], address: u64) -> Option<u64> {
    /// The opcode of `jmp *distance(%rip)`.
    const JUMP: [u8; 2] = [0xff, 0x25];
    /// The jump must end within an entry of 16 bytes.
    const POSSIBLE_STARTS: usize = 11;
    let jump = entry.windows(JUMP.len()).take(POSSIBLE_STARTS).position(|opcode| opcode == JUMP)?;
    let field = jump + JUMP.len();
    let distance = i32::from_le_bytes(*entry[field..].first_chunk()?);
    let end = address.wrapping_add((field + SHORT_WIDTH) as u64);
    Some(end.wrapping_add_signed(distance.into()))
}
