//! The linker's own module, which names the linker and the image's sections. Other linkers also record their own
//! path, their arguments and the working directory here.

use object::LittleEndian as LE;

use super::codeview::SIGNATURE;
use super::codeview::symbol::{self, S_COMPILE3, S_OBJNAME, S_SECTION};
use super::image::Outline;

pub const NAME: &[u8] = b"* Linker *";
const LANGUAGE_LINK: u32 = 7;
/// The versions of the front end and of the back end. WinDbg shows no local variables unless the second is one of Microsoft's.
const VERSIONS: [u16; 8] = [0, 0, 0, 0, 14, 10, 25019, 0];

pub fn symbols(outline: &Outline) -> Vec<u8> {
    let mut out = SIGNATURE.to_vec();
    let no_signature = [0; 4];
    symbol::put(&mut out, S_OBJNAME, &[&no_signature], NAME);
    let versions = VERSIONS.map(u16::to_le_bytes).concat();
    symbol::put(
        &mut out,
        S_COMPILE3,
        &[&LANGUAGE_LINK.to_le_bytes(), &outline.cpu.to_le_bytes(), &versions],
        b"held",
    );
    let alignment_log2 = outline.section_alignment.trailing_zeros() as u8;
    for (section, number) in outline.sections.iter().zip(1_u16..) {
        let fields: [&[u8]; _] = [
            &number.to_le_bytes(),
            &[alignment_log2, 0],
            &section.header.virtual_address.get(LE).to_le_bytes(),
            &section.header.virtual_size.get(LE).to_le_bytes(),
            &section.header.characteristics.get(LE).to_le_bytes(),
        ];
        symbol::put(&mut out, S_SECTION, &fields, section.name);
    }
    out
}
