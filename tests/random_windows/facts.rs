//! What an image says of its link, in words that do not depend on addresses.

use std::collections::BTreeMap;

use object::read::pe::{ExportTarget, Import, PeFile64};
use object::{LittleEndian as LE, pe};

use crate::source::{TAG_SIZE, TAG_START};

/// Each follows from those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Aspect {
    Verdict,
    /// Which objects and members are linked.
    File,
    /// Where an object's pointer leads.
    Use,
    /// Whether a definition or an entry of the table is in the image.
    Section,
    /// Which of two entries of the table comes first.
    Order,
    Export,
    Ordinal,
    /// Whether a DLL is imported, and when.
    Dll,
}

impl Aspect {
    pub fn is_foundation(self) -> bool {
        self <= Self::File
    }
}

pub type Facts = BTreeMap<(Aspect, String), String>;

struct Image<'a> {
    file: PeFile64<'a>,
    /// What each slot of an IAT gets.
    slots: BTreeMap<u32, String>,
}

pub fn read(output: Option<&[u8]>) -> Facts {
    let verdict = if output.is_some() { "links" } else { "is refused" };
    let mut facts = Facts::from([((Aspect::Verdict, String::new()), verdict.into())]);
    let Some(bytes) = output else { return facts };
    let mut image = Image { file: PeFile64::parse(bytes).unwrap(), slots: BTreeMap::new() };
    // A peer's tables may be damaged, and then its slots are not found.
    _ = image.read_imports(&mut facts);
    image.read_tags(&mut facts);
    let exports = image.file.export_table().unwrap().map(|table| table.exports().unwrap());
    for export in exports.unwrap_or_default() {
        if let (Some(name), ExportTarget::Address(address)) = (export.name, export.target) {
            let name = String::from_utf8_lossy(name).into_owned();
            facts.insert((Aspect::Export, name.clone()), image.describe(address));
            facts.insert((Aspect::Ordinal, name), export.ordinal.to_string());
        }
    }
    facts
}

impl Image<'_> {
    fn bytes_at(&self, address: u32) -> &[u8] {
        self.file.section_table().pe_data_at(self.file.data(), address).unwrap_or_default()
    }

    fn tag_at(&self, address: u32) -> Option<&str> {
        let tag = self.bytes_at(address).get(..TAG_SIZE)?.strip_prefix(TAG_START.as_bytes())?;
        Some(str::from_utf8(tag).ok()?.trim_end())
    }

    /// The RVA of what the pointer at `address` points to. `None` if it is null.
    fn pointer_at(&self, address: u32) -> Option<u32> {
        let pointer = u64::from_le_bytes(*self.bytes_at(address).first_chunk()?);
        pointer
            .checked_sub(self.file.nt_headers().optional_header.image_base.get(LE))
            .map(|address| address as u32)
    }

    fn read_imports(&mut self, facts: &mut Facts) -> object::Result<()> {
        let mut add = |dll: &[u8], when: &str, slots: u32, imports: Vec<Import>| {
            let dll = String::from_utf8_lossy(dll).to_lowercase();
            for (slot, import) in (slots..).step_by(8).zip(imports) {
                let name = match import {
                    Import::Ordinal(ordinal) => format!("#{ordinal}"),
                    Import::Name(_, name) => String::from_utf8_lossy(name).into_owned(),
                };
                self.slots.insert(slot, format!("{name} of {dll}{when}"));
            }
            facts.insert((Aspect::Dll, format!("{dll}{when}")), "is imported".into());
        };
        if let Some(table) = self.file.import_table()? {
            for descriptor in table.descriptors()? {
                let descriptor = descriptor?;
                let mut lookups = table.thunks(descriptor.original_first_thunk.get(LE))?;
                let mut imports = Vec::new();
                while let Some(lookup) = lookups.next::<pe::ImageNtHeaders64>()? {
                    imports.push(table.import::<pe::ImageNtHeaders64>(lookup)?);
                }
                add(table.name(descriptor.name.get(LE))?, "", descriptor.first_thunk.get(LE), imports);
            }
        }
        let directories = self.file.data_directories();
        if let Some(table) =
            directories.delay_load_import_table(self.file.data(), &self.file.section_table())?
        {
            for descriptor in table.descriptors()? {
                let descriptor = descriptor?;
                let mut lookups = table.thunks(descriptor.import_name_table_rva.get(LE))?;
                let mut imports = Vec::new();
                while let Some(lookup) = lookups.next::<pe::ImageNtHeaders64>()? {
                    imports.push(table.import::<pe::ImageNtHeaders64>(lookup)?);
                }
                let slots = descriptor.import_address_table_rva.get(LE);
                add(table.name(descriptor.dll_name_rva.get(LE))?, ", delayed", slots, imports);
            }
        }
        Ok(())
    }

    fn read_tags(&self, facts: &mut Facts) {
        let mut entries: Vec<&str> = Vec::new();
        for section in self.file.section_table().iter() {
            let start = section.virtual_address.get(LE);
            for offset in memchr::memmem::find_iter(self.bytes_at(start), TAG_START) {
                let address = start + offset as u32;
                let Some(tag) = self.tag_at(address) else { continue };
                if let Some(file) = tag.strip_prefix("file ") {
                    facts.insert((Aspect::File, file.into()), "is linked".into());
                } else if !tag.contains(" uses ") {
                    facts.insert((Aspect::Section, tag.into()), "stays".into());
                } else if !tag.contains("__RUNTIME") {
                    let target = self.pointer_at(address + TAG_SIZE as u32);
                    facts.insert(
                        (Aspect::Use, tag.into()),
                        target.map_or("null".into(), |target| self.describe(target)),
                    );
                }
                entries.extend(tag.strip_prefix("entry "));
            }
        }
        for (index, first) in entries.iter().enumerate() {
            for second in &entries[index + 1..] {
                facts.insert(
                    (Aspect::Order, format!("{} and {}", first.min(second), first.max(second))),
                    (*first).into(),
                );
            }
        }
    }

    fn describe(&self, address: u32) -> String {
        if let Some(tag) = self.tag_at(address) {
            return tag.into();
        }
        if let Some(import) = self.slots.get(&address) {
            return format!("the slot for {import}");
        }
        if let [0xff, 0x25, a, b, c, d, ..] = *self.bytes_at(address) {
            let slot = (address + 6).wrapping_add(u32::from_le_bytes([a, b, c, d]));
            return format!("a jump through {}", self.describe(slot));
        }
        if let Some(tag) = self.pointer_at(address).and_then(|target| self.tag_at(target)) {
            return format!("a pointer to {tag}");
        }
        let is_inside = self.file.section_table().section_containing(address).is_some();
        let is_zero = self.bytes_at(address).iter().take(4).all(|&byte| byte == 0);
        if is_inside && is_zero { "zeros" } else { "something else" }.into()
    }
}
