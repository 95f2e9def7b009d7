//! `.note.gnu.property`: the processor features that an object supports or needs.

use object::elf;
use object::read::elf::NoteIterator;

use crate::elf::model::format::{FileHeader, LE};

/// Pairs of a property and its bits.
#[derive(Default)]
pub struct Properties(pub Vec<(u32, u32)>);

impl Properties {
    pub fn read(&mut self, section: &[u8]) -> object::Result<()> {
        let mut notes = NoteIterator::<FileHeader>::new(LE, 8, section)?;
        while let Some(note) = notes.next()? {
            let Some(mut properties) = note.gnu_properties(LE) else { continue };
            while let Some(property) = properties.next()? {
                if property.pr_type() >= elf::GNU_PROPERTY_UINT32_AND_LO && property.pr_data().len() == 4 {
                    self.0.push((property.pr_type(), property.data_u32(LE)?));
                }
            }
        }
        Ok(())
    }

    pub fn get(&self, wanted: u32) -> u32 {
        self.0.iter().filter(|&&(property, _)| property == wanted).fold(0, |all, (_, bits)| all | bits)
    }
}
