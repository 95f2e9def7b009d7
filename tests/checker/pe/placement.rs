//! Finds where each input section lies, and holds the bytes there against it.
//!
//! The map names neither a folded section nor one of several with the same name and no symbol. So a section is also
//! placed by the first relocation that leads to it, and every other one must agree. Its own bytes and relocations are
//! then followed in turn. Folded sections pass only if they are equal all the way down.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use object::pe;

use super::link::{Link, SectionId};
use super::resolution::Target;
use crate::bytes::{Name, u32_at};

/// What is wrong, as the end of a sentence.
pub type Verdict = Result<(), String>;

pub struct Placement<'a> {
    pub link: &'a Link<'a>,
    pub addresses: BTreeMap<SectionId, u32>,
    /// For each row of the map, the section that it names. Any other at that address is folded into it.
    pub owners: Vec<Option<SectionId>>,
    /// The place and the type of each base relocation that the inputs need.
    pub base_relocations: BTreeSet<(u32, u16)>,
    /// Each with its slot, its place and its number of bits.
    pub pseudo_relocations: BTreeSet<[u32; 3]>,
    /// The virtual addresses or the values that relocations have got for the linker's own names.
    pub linker_values: BTreeMap<Name, u64>,
    /// The image's runtime functions, by their starts: the end and the unwind info.
    pub exception_table: BTreeMap<u32, (u32, u32)>,
    /// The parts of folded functions' unwind data that have been compared with an address.
    pub compared_tables: HashSet<(SectionId, u32, u32)>,
    unchecked: Vec<SectionId>,
}

impl<'a> Placement<'a> {
    /// Places what the map alone tells.
    pub fn new(link: &'a Link<'a>) -> Self {
        let entries = link.image.directory(pe::IMAGE_DIRECTORY_ENTRY_EXCEPTION).chunks(12);
        let mut placement = Self {
            link,
            addresses: BTreeMap::new(),
            owners: vec![None; link.map.rows.len()],
            base_relocations: BTreeSet::new(),
            pseudo_relocations: BTreeSet::new(),
            linker_values: BTreeMap::new(),
            exception_table: entries
                .map(|entry| (u32_at(entry, 0), (u32_at(entry, 4), u32_at(entry, 8))))
                .collect(),
            compared_tables: HashSet::default(),
            unchecked: Vec::new(),
        };
        let candidates = placement.candidates();
        let mut by_symbol: HashMap<(Name, Name), Vec<SectionId>> = HashMap::default();
        for &id in candidates.values().filter(|ids| ids.len() > 1).flatten() {
            let object = link.object(id);
            for &symbol in &link.section(id).symbols {
                by_symbol.entry((object.label, object.symbols[symbol].name)).or_default().push(id);
            }
        }
        for (index, row) in link.map.rows.iter().enumerate() {
            let Some(ids) = candidates.get(&(row.file, row.section, row.size)) else { continue };
            // The symbols of the row's own section come before those of what is folded into it.
            let named = row.symbols.first().and_then(|&name| by_symbol.get(&(row.file, name)));
            if let [id] = named.unwrap_or(ids)[..] {
                placement.give(index, id);
            }
        }
        placement
    }

    /// The sections that a row could stand for, by its file, name and size.
    fn candidates(&self) -> HashMap<(Name, Name, u32), Vec<SectionId>> {
        let link = self.link;
        let mut candidates: HashMap<_, Vec<_>> = HashMap::default();
        for id in link.section_ids().filter(|&id| !link.is_discarded(id)) {
            candidates
                .entry((link.object(id).label, link.section(id).name, link.section(id).size))
                .or_default()
                .push(id);
        }
        candidates
    }

    fn give(&mut self, row: usize, id: SectionId) {
        self.owners[row] = Some(id);
        if self.addresses.insert(id, self.link.map.rows[row].address).is_some() {
            complain!("{} is in the image twice", self.link.label(id));
        }
        self.unchecked.push(id);
    }

    /// Takes note that something finds the section at this address.
    pub fn place(&mut self, id: SectionId, address: u32) -> Verdict {
        let link = self.link;
        if let Some(&known) = self.addresses.get(&id) {
            return if known == address {
                Ok(())
            } else {
                Err(format!("{} lies at {known:#x}, not at {address:#x}", link.label(id)))
            };
        }
        let section = link.section(id);
        let rows = &link.map.rows;
        let first = rows.partition_point(|row| row.address < address);
        let mut here = (first..rows.len()).take_while(|&index| rows[index].address == address);
        let is_own =
            |index: usize| rows[index].file == link.object(id).label && rows[index].section == section.name;
        let found =
            here.find(|&index| rows[index].size == section.size && (section.size > 0 || is_own(index)));
        // An output section that has no bytes is not in the map.
        if found.is_none() && section.size > 0 {
            return Err(format!("{} is not at {address:#x}", link.label(id)));
        }
        if let Some(index) = found.filter(|&index| is_own(index)) {
            self.owners[index].get_or_insert(id);
        }
        self.addresses.insert(id, address);
        self.unchecked.push(id);
        Ok(())
    }

    /// Follows everything from what is placed, until each row of the map has its section.
    pub fn complete(&mut self) {
        let link = self.link;
        self.follow();
        self.place_listed_definitions();
        let candidates = self.candidates();
        let occupants: HashMap<u32, SectionId> = self
            .addresses
            .iter()
            .filter(|(id, _)| link.section(**id).size > 0)
            .map(|(&id, &address)| (address, id))
            .collect();
        for (index, row) in link.map.rows.iter().enumerate() {
            if self.owners[index].is_some() || link.is_made_by_linker(row) || link.is_unread(row) {
                continue;
            }
            // The function of the unwind data that others are folded into may itself be folded away.
            if let Some(&id) =
                occupants.get(&row.address).filter(|&&id| row.size > 0 && link.section(id).is_unwind_data())
            {
                self.owners[index] = Some(id);
                continue;
            }
            let ids = candidates.get(&(row.file, row.section, row.size)).map_or(&[][..], Vec::as_slice);
            let free = ids.iter().copied().filter(|id| !self.addresses.contains_key(id));
            match free.min_by_key(|&id| self.misfit(id, row.address)) {
                Some(id) => self.give(index, id),
                None => complain!(
                    "{} of {} bytes is no section of an input, or has lost to another copy",
                    row.label(),
                    row.size
                ),
            }
            self.follow();
        }
        for (&id, &address) in &self.addresses.clone() {
            self.check_late_relocations(id, address);
        }
    }

    /// A folded function that nothing calls is known only by its symbol.
    fn place_listed_definitions(&mut self) {
        let link = self.link;
        for &name in link.map.rows.iter().flat_map(|row| &row.symbols) {
            if link.resolution.definitions.contains_key(name)
                && let Target::Section(id, offset) = link.resolve(name)
                && let [(row, address)] = *link.map.listings(name)
                && link.map.rows[row].size == link.section(id).size
                && !link.is_made_by_linker(&link.map.rows[row])
                && (link.map.rows[row].file == link.object(id).label || !self.addresses.contains_key(&id))
                && let Err(cause) = self.place(id, address.wrapping_sub(offset))
            {
                complain!("the map has {name} elsewhere: {cause}");
            }
        }
        self.follow();
    }

    /// Orders the sections that a row could stand for, the likeliest first.
    fn misfit(&self, id: SectionId, address: u32) -> (bool, bool, bool) {
        let section = self.link.section(id);
        let mut strays = false;
        for relocation in &section.relocations {
            if let Target::Section(target, offset) = self.link.target(id.0, relocation.symbol)
                && let Some(found) = self.decode(id, relocation, address)
            {
                let expected = self.addresses.get(&target).map(|start| start.wrapping_add(offset));
                strays |= target != id && expected != self.link.image.relative(found);
            }
        }
        let is_orphan = section.parent.is_some_and(|parent| !self.addresses.contains_key(&(id.0, parent)));
        (self.compare_bytes(id, 0..section.size, address).is_err(), is_orphan, strays)
    }

    fn follow(&mut self) {
        while let Some(id) = self.unchecked.pop() {
            let link = self.link;
            let section = link.section(id);
            let address = self.addresses[&id];
            if let Err(cause) = self.compare_bytes(id, 0..section.size, address) {
                complain!("{} at {address:#x}: {cause}", link.label(id));
                continue;
            }
            // Debug info keeps nothing in the image, so it cannot tell where anything lies.
            if !section.is_dwarf() {
                for relocation in &section.relocations {
                    let verdict = self.follow_relocation(id, relocation, address);
                    self.judge(id, relocation, verdict);
                }
                self.follow_functions(id, address);
            }
        }
    }

    /// Compares all but the relocations' fields. `address` is where the section's first byte would be.
    pub fn compare_bytes(&self, id: SectionId, range: Range<u32>, address: u32) -> Verdict {
        let section = self.link.section(id);
        let start = address.wrapping_add(range.start);
        let [from, to] = [range.start as usize, range.end as usize];
        if section.data.is_empty() {
            let stored = self.link.image.bytes_at(start);
            let is_zero = stored[..stored.len().min(to - from)].iter().all(|&byte| byte == 0);
            return if is_zero { Ok(()) } else { Err("its bytes are not zero".into()) };
        }
        let mut actual = self.link.image.copy(start, range.len() as u32);
        let holes =
            section.relocations.iter().map(|relocation| (relocation.offset as usize, relocation.width()));
        for (offset, width) in holes.chain(self.link.completed_field(id)) {
            if from <= offset && offset + width <= to {
                actual[offset - from..][..width].copy_from_slice(&section.data[offset..][..width]);
            }
        }
        if actual == section.data[from..to] {
            return Ok(());
        }
        let offset = (from..to).find(|&offset| actual[offset - from] != section.data[offset]).unwrap_or(from);
        Err(format!("the byte at +{offset:#x} is not the input's"))
    }

    /// The section that the map names where this one lies.
    pub fn survivor(&self, id: SectionId) -> Option<SectionId> {
        if self.link.section(id).size == 0 {
            return Some(id);
        }
        self.owners[self.link.map.row_at(self.addresses[&id])?]
    }

    /// The RVA of a target, if that is known without a relocation to it.
    pub fn address_of(&self, target: &Target) -> Option<u32> {
        match *target {
            Target::Section(id, offset) => Some(self.addresses.get(&id)?.wrapping_add(offset)),
            Target::Address(address) => Some(address),
            Target::Common(name) => {
                let is_allocated =
                    |&&(row, _): &&(usize, u32)| self.link.is_made_by_linker(&self.link.map.rows[row]);
                self.link.map.listings(name).iter().find(is_allocated).map(|&(_, address)| address)
            }
            Target::DefinedByLinker(name) => match self.linker_values.get(name) {
                Some(&value) => self.link.image.relative(value),
                None => self.link.map.listings(name).first().map(|&(_, address)| address),
            },
            _ => None,
        }
    }
}
