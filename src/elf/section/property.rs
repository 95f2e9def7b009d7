//! What an object says of the protections that it supports, and of the processor that it needs.
//!
//! It says so in `.note.gnu.property`. An object for AArch64 may use build attributes instead, which stand for the same
//! properties. An output has only the note, since that is what the loader reads.

use gimli::{EndianSlice, LittleEndian, Reader};
use object::elf;
use object::read::elf::{FileHeader, NoteIterator};

use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::LE;

pub const GNU_PROPERTY_AARCH64_FEATURE_PAUTH: u32 = 0xc000_0001;
const TAG_PAUTH_PLATFORM: u64 = 1;
const TAG_PAUTH_SCHEMA: u64 = 2;

/// Which pointers are signed, and how. Code for one such ABI cannot use the pointers of another.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PauthAbi {
    pub platform: u64,
    pub version: u64,
}

#[derive(Default)]
pub struct Properties {
    /// Pairs of a property and its bits.
    pub words: Vec<(u32, u32)>,
    /// A sound object has at most one, though it may say so twice.
    pub pauth_abis: Vec<PauthAbi>,
    pub stack_size: Option<u64>,
    pub forbids_copies_of_protected: bool,
    /// Why its build attributes do not count, or not all of them.
    pub warning: Option<String>,
}

type Bytes<'a> = EndianSlice<'a, LittleEndian>;

impl Properties {
    pub fn read_note(&mut self, class: ElfClass, section: &[u8]) -> object::Result<()> {
        if class.is_64() {
            self.read_note_as::<elf::FileHeader64<LE>>(section)
        } else {
            self.read_note_as::<elf::FileHeader32<LE>>(section)
        }
    }

    /// Notes and properties are aligned to a word, and the size of the stack is one.
    fn read_note_as<Header: FileHeader<Endian = LE, Word: From<u32>>>(
        &mut self,
        section: &[u8],
    ) -> object::Result<()> {
        let word_size = size_of::<Header::Word>();
        let mut notes = NoteIterator::<Header>::new(LE, Header::Word::from(word_size as u32), section)?;
        while let Some(note) = notes.next()? {
            let Some(mut properties) = note.gnu_properties(LE) else { continue };
            while let Some(property) = properties.next()? {
                let data = property.pr_data();
                match (property.pr_type(), data.as_chunks()) {
                    (elf::GNU_PROPERTY_STACK_SIZE, _) if data.len() == word_size => {
                        let mut size = [0; size_of::<u64>()];
                        size[..word_size].copy_from_slice(data);
                        self.stack_size = self.stack_size.max(Some(u64::from_le_bytes(size)));
                    }
                    (elf::GNU_PROPERTY_NO_COPY_ON_PROTECTED, _) => self.forbids_copies_of_protected = true,
                    (GNU_PROPERTY_AARCH64_FEATURE_PAUTH, (&[platform, version], [])) => {
                        let platform = u64::from_le_bytes(platform);
                        let version = u64::from_le_bytes(version);
                        self.pauth_abis.push(PauthAbi { platform, version });
                    }
                    (kind @ elf::GNU_PROPERTY_UINT32_AND_LO.., _) if data.len() == 4 => {
                        self.words.push((kind, property.data_u32(LE)?));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A table that cannot be read is no error, since an older linker's `-r` leaves several side by side.
    pub fn read_attributes(&mut self, section: &[u8]) {
        let mut found = Self::default();
        if let Some(subsections) = section.strip_prefix(b"A")
            && found.read_subsections(Bytes::new(subsections, LittleEndian)).is_ok()
        {
            self.words.extend(found.words);
            self.pauth_abis.extend(found.pauth_abis);
            self.warning = found.warning;
        } else if !section.is_empty() {
            self.warning = Some("its build attributes cannot be read, and are not applied".into());
        }
    }

    fn read_subsections(&mut self, mut rest: Bytes) -> gimli::Result<()> {
        while !rest.is_empty() {
            let length = rest.read_u32()? as usize;
            let mut subsection = rest.split(length.wrapping_sub(4))?;
            let vendor = subsection.read_null_terminated_slice()?;
            let [is_optional, _parameter_type] = subsection.read_u8_array()?;
            match vendor.slice() {
                b"aeabi_feature_and_bits" => self.read_features(subsection)?,
                b"aeabi_pauthabi" => self.read_pauth_abi(subsection)?,
                name if is_optional == 0 => {
                    let name = name.escape_ascii();
                    self.warning = Some(format!("it requires the unknown build attributes {name}"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Each attribute's tag is the number of a bit of `GNU_PROPERTY_AARCH64_FEATURE_1_AND`.
    fn read_features(&mut self, mut attributes: Bytes) -> gimli::Result<()> {
        while !attributes.is_empty() {
            let tag = attributes.read_uleb128()?;
            if attributes.read_uleb128()? == 1 && tag < 32 {
                self.words.push((elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND, 1 << tag));
            }
        }
        Ok(())
    }

    fn read_pauth_abi(&mut self, mut attributes: Bytes) -> gimli::Result<()> {
        let mut abi = PauthAbi::default();
        while !attributes.is_empty() {
            match (attributes.read_uleb128()?, attributes.read_uleb128()?) {
                (TAG_PAUTH_PLATFORM, platform) => abi.platform = platform,
                (TAG_PAUTH_SCHEMA, version) => abi.version = version,
                (tag, _) => self.warning = Some(format!("it requires the unknown PAuth attribute {tag}")),
            }
        }
        // Two zeros mean no ABI here. In a note they mean the invalid one, which attributes spell as 0 and 1.
        match (abi.platform, abi.version) {
            (0, 0) => {}
            (0, 1) => self.pauth_abis.push(PauthAbi::default()),
            _ => self.pauth_abis.push(abi),
        }
        Ok(())
    }

    /// All the bits that the object gives a property.
    pub fn get(&self, wanted: u32) -> u32 {
        let mut all_bits = 0;
        for &(property, bits) in &self.words {
            if property == wanted {
                all_bits |= bits;
            }
        }
        all_bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_attributes_claim_nothing_that_their_tags_do_not() {
        let sound = b"A\x21\0\0\0aeabi_feature_and_bits\0\x01\0\0\x01\x02\x01";
        let features = |bytes: &[u8]| {
            let mut properties = Properties::default();
            properties.read_attributes(bytes);
            properties.get(elf::GNU_PROPERTY_AARCH64_FEATURE_1_AND)
        };
        assert_eq!(features(sound), 0b101);
        for length in 0..sound.len() {
            assert_eq!(features(&sound[..length]), 0);
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut damaged = *sound;
            damaged[random.usize(..sound.len() - 4)] = random.u8(..);
            assert_eq!(features(&damaged) & !0b101, 0);
        }
    }
}
