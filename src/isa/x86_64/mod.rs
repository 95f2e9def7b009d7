//! x86-64's branches, and the ways in which its code takes addresses.

mod ending;

pub use ending::ending;

pub fn is_rip_relative(modrm: u8) -> bool {
    modrm & 0xc7 == 0x05
}

/// Whether a 32-bit displacement that follows `code` is that of a call or a jump. An operand that is relative to
/// `%rip` follows a ModRM byte, which is never one of these opcodes.
#[inline]
pub fn ends_in_branch_opcode(code: &[u8]) -> bool {
    matches!(code, [.., 0xe8 | 0xe9] | [.., 0x0f, 0x80..=0x8f])
}

/// Whether `code` gets an address within itself with no relocation: by `lea disp(%rip)`, or by a call to the next
/// instruction. Bytes that only look like these count too. `relocated` are the offsets of its relocations.
pub fn takes_own_address(code: &[u8], mut relocated: Vec<u64>) -> bool {
    relocated.sort_unstable();
    let operand_at = |at: usize| {
        if relocated.binary_search(&(at as u64)).is_ok() {
            return None;
        }
        Some(i32::from_le_bytes(*code.get(at..)?.first_chunk()?))
    };
    memchr::memchr2_iter(0x8d, 0xe8, code).any(|opcode| match code[opcode..] {
        [0x8d, modrm, ..] if is_rip_relative(modrm) => operand_at(opcode + 2)
            .and_then(|displacement| (opcode + 6).checked_add_signed(displacement as isize))
            .is_some_and(|target| target <= code.len()),
        [0xe8, ..] => operand_at(opcode + 1) == Some(0),
        _ => false,
    })
}
