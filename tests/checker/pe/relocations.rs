//! Reads back the address that each relocation has got, and holds it against the relocation's target.

use object::pe::*;

use super::coff::Relocation;
use super::library::Import;
use super::link::SectionId;
use super::placement::{Placement, Verdict};
use super::resolution::Target;
use crate::bytes::{sign_extend, unsigned_at};

impl Placement<'_> {
    /// What the linker has added to the field. `start` is the address of the section.
    fn added(&self, id: SectionId, relocation: &Relocation, start: u32) -> u64 {
        let width = relocation.width();
        let field = self.link.image.copy(start.wrapping_add(relocation.offset), width as u32);
        let addend = unsigned_at(self.link.section(id).data, relocation.offset as usize, width);
        sign_extend(unsigned_at(&field, 0, width).wrapping_sub(addend), 8 * width as u32)
    }

    /// The virtual address that the symbol has got. `None` for a type that holds no address.
    pub fn decode(&self, id: SectionId, relocation: &Relocation, start: u32) -> Option<u64> {
        let base = self.link.image.base;
        let added = || self.added(id, relocation, start);
        match relocation.kind {
            IMAGE_REL_AMD64_ADDR64 => Some(added()),
            IMAGE_REL_AMD64_ADDR32 => Some(added() & 0xffff_ffff),
            IMAGE_REL_AMD64_ADDR32NB => Some(base + (added() & 0xffff_ffff)),
            IMAGE_REL_AMD64_REL32..=IMAGE_REL_AMD64_REL32_5 => {
                let end = start.wrapping_add(relocation.offset)
                    + 4
                    + u32::from(relocation.kind - IMAGE_REL_AMD64_REL32);
                Some((base + u64::from(end)).wrapping_add(added()))
            }
            _ => None,
        }
    }

    pub fn judge(&self, id: SectionId, relocation: &Relocation, verdict: Verdict) {
        if let Err(cause) = verdict {
            let name = self.link.object(id).symbols[relocation.symbol].name;
            complain!("{}+{:#x} does not lead to {name}: {cause}", self.link.label(id), relocation.offset);
        }
    }

    pub fn follow_relocation(&mut self, id: SectionId, relocation: &Relocation, start: u32) -> Verdict {
        let Some(found) = self.decode(id, relocation, start) else { return Ok(()) };
        let link = self.link;
        let place = start.wrapping_add(relocation.offset);
        let mut target = link.target_of(id, relocation);
        if target == Target::Undefined && link.arguments.allows_undefined() {
            target = Target::Absolute(0);
        }
        match &target {
            // GCC leaves the jump tables and the cold parts of a discarded function in ordinary sections.
            Target::Discarded if link.is_mingw || link.section(id).name == ".eh_frame" => return Ok(()),
            // Code tests an undefined weak symbol before it uses the distance, which need not fit.
            Target::Absolute(value) if relocation.width() == 4 && found as u32 == *value as u32 => {
                return Ok(());
            }
            Target::AutoImport(slot) => {
                let address = link.image.relative(found).unwrap_or(0);
                if let Some(through) = link.image.slot_of_thunk(address).filter(|_| relocation.width() == 4) {
                    return self.leads_to(slot, link.image.base + u64::from(through));
                }
                self.leads_to(slot, found)?;
                self.pseudo_relocations.insert([address, place, 8 * relocation.width() as u32]);
            }
            _ => self.leads_to(&target, found)?,
        }
        if relocation.kind == IMAGE_REL_AMD64_ADDR64 && self.moves(&target, found) {
            self.base_relocations.insert((place, IMAGE_REL_BASED_DIR64));
        } else if relocation.kind == IMAGE_REL_AMD64_ADDR32 && self.moves(&target, found) {
            self.base_relocations.insert((place, IMAGE_REL_BASED_HIGHLOW));
        }
        Ok(())
    }

    /// Whether the target moves with the image.
    fn moves(&self, target: &Target, found: u64) -> bool {
        match target {
            Target::Absolute(_) => false,
            Target::DefinedByLinker(_) | Target::Undefined => self.link.image.relative(found).is_some(),
            _ => true,
        }
    }

    /// Whether `found`, a virtual address, is the target's.
    pub fn leads_to(&mut self, target: &Target, found: u64) -> Verdict {
        let image = &self.link.image;
        let expect = |expected: u64| {
            if found == expected { Ok(()) } else { Err(format!("it gives {found:#x}, not {expected:#x}")) }
        };
        let address = image.relative(found).ok_or_else(|| format!("{found:#x} is outside the image"));
        match *target {
            Target::Absolute(value) => expect(value),
            Target::DefinedByLinker(name) => expect(*self.linker_values.entry(name).or_insert(found)),
            Target::Address(_) | Target::Common(_) => {
                expect(image.base + u64::from(self.address_of(target).ok_or("it is not in the map")?))
            }
            Target::Section(id, offset) => {
                let address = u32::try_from(found.wrapping_sub(image.base)).or(address)?;
                match self.slot_in_place_of(id) {
                    Some(slot) if image.slots.contains_key(&address) => self.leads_to(&slot, found),
                    _ => self.place(id, address.wrapping_sub(offset)),
                }
            }
            Target::Slot(import) => self.is_slot_of(import, address?),
            Target::Thunk(import) => {
                self.is_slot_of(import, image.slot_of_thunk(address?).ok_or("there is no thunk")?)
            }
            Target::PointerTo(ref pointee) => {
                let address = address?;
                let pointer = image.u64_at(address);
                if self.moves(pointee, pointer) {
                    self.base_relocations.insert((address, IMAGE_REL_BASED_DIR64));
                }
                self.leads_to(pointee, pointer)
            }
            Target::AutoImport(_) => Err("it is a variable of another DLL".into()),
            Target::Discarded => Err("its section has lost to another copy".into()),
            // What LTO has folded or made absolute is in no map.
            Target::Undefined if self.link.has_lto() => Ok(()),
            Target::Undefined => Err("no input defines it".into()),
        }
    }

    /// A slot of the IAT holds the same address as the pointer through which code reaches an automatic import.
    fn slot_in_place_of(&self, id: SectionId) -> Option<Target> {
        let section = self.link.section(id);
        let relocation =
            section.relocations.first().filter(|_| section.name.starts_with(".rdata$.refptr."))?;
        match self.link.target(id.0, relocation.symbol) {
            Target::AutoImport(slot) => Some(*slot),
            _ => None,
        }
    }

    fn is_slot_of(&self, import: Import, address: u32) -> Verdict {
        let expected = import.to_string();
        match self.link.image.import_at(address) {
            Some(actual) if actual == expected => Ok(()),
            Some(actual) => Err(format!("the slot gets {actual}, not {expected}")),
            None => Err(format!("no descriptor has the slot at {address:#x}, which is to get {expected}")),
        }
    }

    /// For when every section is placed: the relocations of debug info, and those that count from a section's start.
    pub fn check_late_relocations(&self, id: SectionId, start: u32) {
        let link = self.link;
        let is_dwarf = link.section(id).is_dwarf();
        for relocation in &link.section(id).relocations {
            let is_by_section = matches!(relocation.kind, IMAGE_REL_AMD64_SECREL | IMAGE_REL_AMD64_SECTION);
            if !is_by_section && (!is_dwarf || relocation.width() == 0) {
                continue;
            }
            let target = link.target(id.0, relocation.symbol);
            let Some(address) = self.address_of(&target) else {
                if !is_dwarf && matches!(target, Target::Section(..)) {
                    self.judge(id, relocation, Err("its section is lost".into()));
                }
                continue;
            };
            let first_byte =
                if let Target::Section(target, _) = target { self.addresses[&target] } else { address };
            let Some(index) = link.image.sections.iter().rposition(|section| section.address <= first_byte)
            else {
                continue;
            };
            let (found, expected) = match relocation.kind {
                IMAGE_REL_AMD64_SECTION => (self.added(id, relocation, start), index as u64 + 1),
                IMAGE_REL_AMD64_SECREL => (
                    self.added(id, relocation, start),
                    u64::from(address - link.image.sections[index].address),
                ),
                _ => (self.decode(id, relocation, start).unwrap_or(0), link.image.base + u64::from(address)),
            };
            if found != expected && (relocation.width() == 8 || found as u32 != expected as u32) {
                self.judge(id, relocation, Err(format!("it gives {found:#x}, not {expected:#x}")));
            }
        }
    }
}
