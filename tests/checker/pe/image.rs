//! A PE image, and the tables that its loader reads.

use std::collections::BTreeMap;

use object::read::pe::PeFile64;
use object::{LittleEndian as LE, pe};

use crate::bytes::{Bytes, Name, c_string, text, u16_at, u32_at, u64_at};

pub struct Image {
    pub file: PeFile64<'static>,
    pub base: u64,
    pub sections: Vec<OutputSection>,
    /// In the order of their descriptors. Those that are delay-loaded come last.
    pub dlls: Vec<Dll>,
    /// For each slot of an IAT, its DLL's index and what it gets.
    pub slots: BTreeMap<u32, (usize, Lookup)>,
}

pub struct OutputSection {
    pub address: u32,
    pub size: u32,
    pub characteristics: u32,
    /// Without the zeros at its end that are not in the file.
    pub data: Bytes,
}

pub struct Dll {
    /// In lower case.
    pub name: String,
    /// Where the helper keeps the handle of a delay-loaded DLL.
    pub module_handle: Option<u32>,
    pub lookup_table: u32,
    pub address_table: u32,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Lookup {
    Name(Name),
    Ordinal(u16),
}

pub struct Export {
    pub ordinal: u32,
    pub names: Vec<Name>,
    pub address: u32,
    pub forwarder: Option<Name>,
}

impl Image {
    pub fn read(bytes: Bytes) -> Self {
        let file = PeFile64::parse(bytes).expect("not a PE image");
        let mut sections = Vec::new();
        for header in file.section_table().iter() {
            sections.push(OutputSection {
                address: header.virtual_address.get(LE),
                size: header.virtual_size.get(LE),
                characteristics: header.characteristics.get(LE),
                data: header.pe_data(bytes).expect("a section lies outside the file"),
            });
        }
        let base = file.nt_headers().optional_header.image_base.get(LE);
        let mut image = Self { file, base, sections, dlls: Vec::new(), slots: BTreeMap::new() };
        image.read_imports();
        image
    }

    pub fn header(&self) -> &pe::ImageOptionalHeader64 {
        &self.file.nt_headers().optional_header
    }

    pub fn section_at(&self, address: u32) -> Option<&OutputSection> {
        self.sections.iter().find(|section| address.wrapping_sub(section.address) < section.size)
    }

    /// Whether the section that holds this byte has one of these characteristics.
    pub fn allows(&self, address: u32, characteristics: u32) -> bool {
        self.section_at(address).is_some_and(|section| section.characteristics & characteristics != 0)
    }

    /// To the end of the section's bytes in the file.
    pub fn bytes_at(&self, address: u32) -> Bytes {
        let Some(section) = self.section_at(address) else { return &[] };
        section.data.get((address - section.address) as usize..).unwrap_or_default()
    }

    /// As they are in memory.
    pub fn copy(&self, address: u32, size: u32) -> Vec<u8> {
        let bytes = self.bytes_at(address);
        let mut copy = bytes[..bytes.len().min(size as usize)].to_vec();
        copy.extend_from_slice(&vec![0; size as usize - copy.len()]);
        copy
    }

    pub fn u32_at(&self, address: u32) -> u32 {
        u32_at(&self.copy(address, 4), 0)
    }

    pub fn u64_at(&self, address: u32) -> u64 {
        u64_at(&self.copy(address, 8), 0)
    }

    pub fn string_at(&self, address: u32) -> Name {
        text(c_string(self.bytes_at(address), 0))
    }

    /// The RVA of a virtual address, if it lies in the image or at its end.
    pub fn relative(&self, virtual_address: u64) -> Option<u32> {
        let address = u32::try_from(virtual_address.wrapping_sub(self.base)).ok()?;
        (address <= self.header().size_of_image.get(LE)).then_some(address)
    }

    /// The address and the size.
    pub fn directory_range(&self, index: usize) -> (u32, u32) {
        self.file.data_directory(index).map_or((0, 0), pe::ImageDataDirectory::address_range)
    }

    pub fn directory(&self, index: usize) -> Bytes {
        let (address, size) = self.directory_range(index);
        self.bytes_at(address).get(..size as usize).expect("a data directory lies outside the image")
    }

    /// The slot through which the `jmp` at this address goes.
    pub fn slot_of_thunk(&self, address: u32) -> Option<u32> {
        let is_jump = self.bytes_at(address).starts_with(&[0xff, 0x25]);
        let slot = (address + 6).wrapping_add(self.u32_at(address + 2));
        (is_jump && self.allows(address, pe::IMAGE_SCN_MEM_EXECUTE)).then_some(slot)
    }

    pub fn import_at(&self, slot: u32) -> Option<String> {
        let (dll, lookup) = self.slots.get(&slot)?;
        Some(format!("{} {lookup:?}", self.dlls[*dll].name))
    }

    /// The loader reads descriptors up to one without a name, whatever the directory's size is.
    fn read_imports(&mut self) {
        let (mut descriptor, _) = self.directory_range(pe::IMAGE_DIRECTORY_ENTRY_IMPORT);
        while self.u32_at(descriptor + 12) != 0 {
            let [lookup_table, name, address_table] = [0, 12, 16].map(|at| self.u32_at(descriptor + at));
            self.add_dll(name, lookup_table, address_table, None);
            descriptor += 20;
        }
        // As LLVM's tools do, this takes the last entry within the directory's size for its end.
        let (start, size) = self.directory_range(pe::IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT);
        let mut descriptor = start;
        while descriptor + 32 < start + size && self.u32_at(descriptor + 4) != 0 {
            let [name, handle, address_table, lookup_table] =
                [4, 8, 12, 16].map(|at| self.u32_at(descriptor + at));
            self.add_dll(name, lookup_table, address_table, Some(handle));
            descriptor += 32;
        }
    }

    fn add_dll(&mut self, name: u32, lookup_table: u32, address_table: u32, module_handle: Option<u32>) {
        for offset in (0..).step_by(8) {
            let entry = self.u64_at(lookup_table + offset);
            if entry == 0 {
                break;
            }
            let lookup = if entry & pe::IMAGE_ORDINAL_FLAG64 != 0 {
                Lookup::Ordinal(entry as u16)
            } else {
                Lookup::Name(self.string_at(entry as u32 + 2))
            };
            self.slots.insert(address_table + offset, (self.dlls.len(), lookup));
        }
        let name = self.string_at(name).to_ascii_lowercase();
        self.dlls.push(Dll { name, module_handle, lookup_table, address_table });
    }

    /// The name by which the image knows itself.
    pub fn export_name(&self) -> Option<Name> {
        let directory = self.directory(pe::IMAGE_DIRECTORY_ENTRY_EXPORT);
        (!directory.is_empty()).then(|| self.string_at(u32_at(directory, 12)))
    }

    /// By ordinal.
    pub fn exports(&self) -> Vec<Export> {
        let (start, size) = self.directory_range(pe::IMAGE_DIRECTORY_ENTRY_EXPORT);
        let mut exports = Vec::new();
        if size == 0 {
            return exports;
        }
        let [base, count, name_count, addresses, names, ordinals] =
            [16, 20, 24, 28, 32, 36].map(|at| self.u32_at(start + at));
        for index in 0..count {
            let address = u32_at(self.bytes_at(addresses), 4 * index as usize);
            let forwarder = (start..start + size).contains(&address).then(|| self.string_at(address));
            exports.push(Export { ordinal: base + index, names: Vec::new(), address, forwarder });
        }
        for nth in 0..name_count {
            let index = u16_at(self.bytes_at(ordinals), 2 * nth as usize);
            exports[usize::from(index)].names.push(self.string_at(self.u32_at(names + 4 * nth)));
        }
        exports.retain(|export| export.address != 0 || !export.names.is_empty());
        exports
    }

    /// The place and the type of each, but for the padding.
    pub fn base_relocations(&self) -> Vec<(u32, u16)> {
        let mut relocations = Vec::new();
        let mut rest = self.directory(pe::IMAGE_DIRECTORY_ENTRY_BASERELOC);
        while !rest.is_empty() {
            let (block, after) = rest.split_at(u32_at(rest, 4) as usize);
            for entry in block[8..].chunks(2).map(|entry| u16_at(entry, 0)) {
                if entry >> 12 != pe::IMAGE_REL_BASED_ABSOLUTE {
                    relocations.push((u32_at(block, 0) + u32::from(entry & 0xfff), entry >> 12));
                }
            }
            rest = after;
        }
        relocations
    }
}
