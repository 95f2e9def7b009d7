//! The settings of the image's headers, sections and tables.

use object::pe;

use crate::base::par::{Map, Set};
use crate::base::text::Text;

pub type Version = (u16, u16);

#[derive(Clone, Copy)]
pub struct MemorySize {
    pub reserve: u64,
    pub commit: u64,
}

pub struct ImageOptions<'a> {
    pub is_dll: bool,
    pub base: Option<u64>,
    pub subsystem: Option<u16>,
    pub version: Version,
    pub os_version: Option<Version>,
    pub subsystem_version: Version,
    pub stack: MemorySize,
    pub heap: MemorySize,
    pub section_alignment: u32,
    pub file_alignment: u32,
    /// `IMAGE_FILE_*`.
    pub characteristics: u16,
    /// `IMAGE_DLLCHARACTERISTICS_*`.
    pub dll_characteristics: u16,
    /// It has no base relocations.
    pub is_fixed: bool,
    /// `IMAGE_DLLCHARACTERISTICS_EX_*`.
    pub extended_characteristics: u32,
    /// The room for a patch before each function that was compiled for one.
    pub function_padding: u32,
    /// Whether names of more than 8 bytes are kept. By default those of discardable sections are.
    pub long_section_names: Option<bool>,
    pub allows_duplicate_resources: bool,
    pub has_checksum: bool,
    /// `None` stands for a hash of the image.
    pub timestamp: Option<u32>,
    pub dependent_load_flags: Option<u16>,
    pub guard: Guard,
    /// The sections that go into another.
    pub merges: Map<Text<'a>, Text<'a>>,
    pub section_attributes: Map<Text<'a>, SectionAttributes>,
    /// The names of the DLLs that are loaded at the first call, in lower case.
    pub delay_loaded: Set<Vec<u8>>,
    pub can_unload_delayed: bool,
}

/// The tables of Control Flow Guard.
#[derive(Clone, Copy, Default)]
pub struct Guard {
    pub calls: bool,
    pub long_jumps: bool,
    pub continuations: bool,
}

impl Guard {
    /// Asks for the tables that the guard has by default.
    pub fn enable(&mut self) {
        self.calls = true;
        self.long_jumps = true;
    }
}

/// What `/section` changes, in `IMAGE_SCN_*` bits.
#[derive(Clone, Copy, Default)]
pub struct SectionAttributes {
    pub clear: u32,
    pub set: u32,
}

impl Default for ImageOptions<'_> {
    fn default() -> Self {
        let memory = MemorySize { reserve: 1 << 20, commit: 4096 };
        Self {
            is_dll: false,
            base: None,
            subsystem: None,
            version: (0, 0),
            os_version: None,
            subsystem_version: (6, 0),
            stack: memory,
            heap: memory,
            section_alignment: 4096,
            file_alignment: 512,
            characteristics: pe::IMAGE_FILE_EXECUTABLE_IMAGE | pe::IMAGE_FILE_LARGE_ADDRESS_AWARE,
            dll_characteristics: pe::IMAGE_DLLCHARACTERISTICS_DYNAMIC_BASE
                | pe::IMAGE_DLLCHARACTERISTICS_HIGH_ENTROPY_VA
                | pe::IMAGE_DLLCHARACTERISTICS_NX_COMPAT
                | pe::IMAGE_DLLCHARACTERISTICS_TERMINAL_SERVER_AWARE,
            is_fixed: false,
            extended_characteristics: 0,
            function_padding: 0,
            long_section_names: None,
            allows_duplicate_resources: false,
            has_checksum: false,
            timestamp: None,
            dependent_load_flags: None,
            guard: Guard::default(),
            merges: Map::default(),
            section_attributes: Map::default(),
            delay_loaded: Set::default(),
            can_unload_delayed: false,
        }
    }
}

impl ImageOptions<'_> {
    pub fn base(&self) -> u64 {
        self.base.unwrap_or(if self.is_dll { 0x1_8000_0000 } else { 0x1_4000_0000 })
    }

    pub fn set_characteristic(&mut self, bit: u16, is_set: bool) {
        if is_set {
            self.characteristics |= bit;
        } else {
            self.characteristics &= !bit;
        }
    }

    pub fn set_dll_characteristic(&mut self, bit: u16, is_set: bool) {
        if is_set {
            self.dll_characteristics |= bit;
        } else {
            self.dll_characteristics &= !bit;
        }
    }

    pub fn set_extended_characteristic(&mut self, bit: u32, is_set: bool) {
        if is_set {
            self.extended_characteristics |= bit;
        } else {
            self.extended_characteristics &= !bit;
        }
    }

    pub fn delay_load(&mut self, dll: Text) {
        self.delay_loaded.insert(dll.to_ascii_lowercase());
    }

    pub fn delays(&self, dll: Text) -> bool {
        !self.delay_loaded.is_empty() && self.delay_loaded.contains(&dll.to_ascii_lowercase())
    }
}
