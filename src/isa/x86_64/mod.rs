//! x86-64's branches, and the ways in which its code takes addresses.

mod ending;

pub use ending::ending;

const LEA: u8 = 0x8d;
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;

/// Whether a ModRM byte announces the operand `disp(%rip)`.
pub fn is_rip_relative(modrm: u8) -> bool {
    modrm & 0xc7 == 0x05
}

/// Whether a 32-bit displacement that follows `code` is that of a call or a jump. An operand that is relative to
/// `%rip` follows a ModRM byte, which is never one of these opcodes.
#[inline]
pub fn ends_in_branch_opcode(code: &[u8]) -> bool {
    matches!(code, [.., CALL | JUMP] | [.., 0x0f, 0x80..=0x8f])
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
    memchr::memchr2_iter(LEA, CALL, code).any(|opcode| match code[opcode..] {
        [LEA, modrm, ..] if is_rip_relative(modrm) => {
            let Some(displacement) = operand_at(opcode + 2) else { return false };
            let next_instruction = opcode + 6;
            next_instruction
                .checked_add_signed(displacement as isize)
                .is_some_and(|target| target <= code.len())
        }
        [CALL, ..] => operand_at(opcode + 1) == Some(0),
        _ => false,
    })
}
