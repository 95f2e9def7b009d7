//! Under `--stable-layout`, the last record of some DWARF sections grows to take in the slack after it.

use std::borrow::Cow;

use super::Piece;
use crate::link::Link;

/// Makes that change to the bytes that are expected of `piece`.
pub fn expect(link: &Link, piece: &Piece, expected: &mut Cow<[u8]>) {
    let name = link.section(piece.id).name;
    let may_grow = matches!(name, ".debug_addr" | ".debug_str_offsets" | ".debug_ranges");
    if !may_grow || !link.arguments.is_on("stable-layout", "no-stable-layout") {
        return;
    }
    let Some(row) = link.row(piece.id).filter(|row| row.size != 0) else { return };
    let later =
        link.map.inputs.iter().filter(|other| other.output == row.output && other.address > row.address);
    let Some(room) = later.map(|other| other.address - row.address).min() else { return };
    if room == row.size {
        return;
    }
    let bytes = expected.to_mut();
    if name == ".debug_ranges" {
        // The end of the list becomes an entry that selects a base address.
        let last = bytes.len() - 16;
        bytes[last..last + 8].fill(0xff);
    } else {
        bytes[..4].copy_from_slice(&(room as u32 - 4).to_le_bytes());
    }
}
