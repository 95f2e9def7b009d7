//! The small sections whose bytes are known before layout: notes, and the interpreter's name.

use object::elf;

use super::properties;
use crate::base::diag::Result;
use crate::base::reporter::Reporter;
use crate::elf::arch::Protection;
use crate::elf::model::synthetic_section::SyntheticSection;
use crate::elf::program::Program;
use crate::output;

const NT_FDO_PACKAGING_METADATA: u32 = 0xcafe_1a7e;

#[derive(Clone)]
pub struct Notes {
    pub protection: Protection,
    interpreter: Vec<u8>,
    properties: Vec<u8>,
    /// With zeros for the ID, which is written last.
    build_id: Vec<u8>,
    package: Vec<u8>,
}

impl Notes {
    /// Where the ID starts in its note.
    pub const BUILD_ID_OFFSET: u64 = 16;

    pub fn new(program: &Program, reporter: &Reporter) -> Result<Self> {
        let config = program.config;
        let (protection, properties) = properties::join(program, reporter)?;
        let terminated = |text: &[u8]| [text, b"\0"].concat();
        // Like lld, and unlike GNU ld, held has no default interpreter: a compiler driver always names one.
        let interpreter = match config.dynamic.interpreter {
            Some(path) if program.is_dynamic && !config.kind.is_shared() => terminated(path),
            _ => Vec::new(),
        };
        let build_id_size = config.output.build_id.as_ref().map_or(0, output::build_id_size);
        let package = config.output.package_metadata.as_deref().map(terminated).unwrap_or_default();
        Ok(Self {
            protection,
            interpreter,
            properties: note(b"GNU\0", elf::NT_GNU_PROPERTY_TYPE_0, properties),
            build_id: note(b"GNU\0", elf::NT_GNU_BUILD_ID, vec![0; build_id_size]),
            package: note(b"FDO\0", NT_FDO_PACKAGING_METADATA, package),
        })
    }

    pub fn bytes(&self, synthetic: SyntheticSection) -> &[u8] {
        match synthetic {
            SyntheticSection::Interpreter => &self.interpreter,
            SyntheticSection::Properties => &self.properties,
            SyntheticSection::BuildId => &self.build_id,
            _ => &self.package,
        }
    }
}

/// Empty if `description` is, so that the note is left out.
fn note(owner: &[u8; 4], kind: u32, description: Vec<u8>) -> Vec<u8> {
    if description.is_empty() {
        return description;
    }
    let header = [owner.len() as u32, description.len() as u32, kind].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), owner, &description].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}
