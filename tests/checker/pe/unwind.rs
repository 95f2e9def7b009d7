//! The exception table has the inputs' entries and no others. A folded function has its survivor's unwind data, which
//! must mean the same as its own.

use foldhash::HashSet;
use object::pe;

use super::coff::Relocation;
use super::link::SectionId;
use super::placement::{Placement, Verdict};
use super::resolution::Target;
use crate::bytes::u32_at;

/// A flag for a handler or for chained info is set in these bits of the first byte.
const UNWIND_FLAGS: u8 = 0xf8;

impl Placement<'_> {
    pub fn follow_functions(&mut self, id: SectionId, start: u32) {
        let link = self.link;
        let section = link.section(id);
        if !section.is_code() {
            return;
        }
        let count = self.exception_table.range(start..start + section.size).count();
        let own = HashSet::from_iter(section.functions.iter().map(|function| function.begin)).len();
        require!(
            count <= own,
            "{} has {count} runtime functions, where its object has {own}",
            link.label(id)
        );
        for function in section.functions.iter().filter(|function| function.begin < function.end) {
            let verdict = match (
                self.exception_table.get(&(start + function.begin)),
                link.target(id.0, function.unwind_info.0),
            ) {
                (Some(&(end, _)), _) if end != start + function.end => {
                    Err("its runtime function has another end".into())
                }
                (Some(&(_, address)), Target::Section(table, offset)) => {
                    let offset = offset.wrapping_add(function.unwind_info.1);
                    if self.survivor(id) == Some(id) {
                        self.place(table, address.wrapping_sub(offset))
                    } else {
                        self.compare_unwind_info(table, offset, address)
                    }
                }
                (Some(_), _) => Err("its unwind info is in no section".into()),
                (None, _) => Err("it has no runtime function".into()),
            };
            if let Err(cause) = verdict {
                complain!(
                    "{}+{:#x} does not unwind as in its object: {cause}",
                    link.label(id),
                    function.begin
                );
            }
        }
    }

    fn compare_unwind_info(&mut self, table: SectionId, offset: u32, address: u32) -> Verdict {
        let header = &self.link.section(table).data[offset as usize..];
        if header[0] & UNWIND_FLAGS != 0 {
            return self.compare_table(table, offset, address);
        }
        self.compare_bytes(table, offset..offset + 4 + 2 * u32::from(header[2]), address.wrapping_sub(offset))
    }

    /// Compares one table of `.xdata`, whatever its format, with what the image has at `address`.
    fn compare_table(&mut self, id: SectionId, offset: u32, address: u32) -> Verdict {
        if !self.compared_tables.insert((id, offset, address)) {
            return Ok(());
        }
        let range = offset..self.end_of_table(id, offset);
        let start = address.wrapping_sub(offset);
        self.compare_bytes(id, range.clone(), start)?;
        for relocation in &self.link.section(id).relocations {
            if range.contains(&relocation.offset) {
                self.compare_reference(id, relocation, start)?;
            }
        }
        Ok(())
    }

    /// A table ends where a symbol or a runtime function starts another. Its padding does not count.
    fn end_of_table(&self, id: SectionId, offset: u32) -> u32 {
        let (object, section) = (self.link.object(id), self.link.section(id));
        let mut starts = Vec::from_iter(section.symbols.iter().map(|&symbol| object.symbols[symbol].value));
        for function in object.sections.iter().flat_map(|section| &section.functions) {
            let symbol = &object.symbols[function.unwind_info.0];
            if symbol.section() == Some(id.1) {
                starts.push(symbol.value + function.unwind_info.1);
            }
        }
        let end = starts.into_iter().filter(|&start| start > offset).min().unwrap_or(section.size);
        let padding =
            section.data[offset as usize..end as usize].iter().rev().take(3).take_while(|&&byte| byte == 0);
        let last_field = section.relocations.iter().rfind(|relocation| relocation.offset < end);
        (end - padding.count() as u32).max(last_field.map_or(0, |relocation| relocation.offset + 4))
    }

    fn compare_reference(&mut self, id: SectionId, relocation: &Relocation, start: u32) -> Verdict {
        let link = self.link;
        let Target::Section(target, offset) = link.target(id.0, relocation.symbol) else {
            return self.follow_relocation(id, relocation, start);
        };
        let found = self.decode(id, relocation, start).ok_or("it has a relocation that holds no address")?;
        let mut addend = u32_at(link.section(id).data, relocation.offset as usize);
        let is_relative = relocation.kind == pe::IMAGE_REL_AMD64_REL32;
        // An LSDA counts from the field's start, and the relocation from its end.
        if is_relative {
            addend = addend.wrapping_sub(4);
        }
        let offset = offset.wrapping_add(addend);
        let address = (found.wrapping_sub(link.image.base) as u32).wrapping_add(addend);
        if link.section(target).is_unwind_data() {
            return self.compare_table(target, offset, address);
        }
        // GCC names a caught type through a cell that is private to each file, so only what that holds counts.
        match link.section(target).relocation_at(offset) {
            Some(cell) if is_relative && cell.kind == pe::IMAGE_REL_AMD64_ADDR64 => {
                self.follow_relocation(target, cell, address.wrapping_sub(offset))
            }
            _ => self.follow_relocation(id, relocation, start),
        }
    }
}
