//! The last instruction of some code.
//!
//! Instructions vary in length, so they cannot be read backwards with certainty: `ret` is `c3`, and `mov %eax, %ebx`
//! is `89 c3`. Where the bytes before a jump could make it the tail of another instruction, the answer is in doubt.

use crate::isa::Ending;

/// The longest jump or call that [`instruction`] knows: an opcode, a ModRM byte, an index and a displacement.
const LONGEST_BRANCH: usize = 7;
/// After the opcode `ff`, the middle bits of the ModRM byte choose the operation.
const INDIRECT_CALL: u8 = 2;
const INDIRECT_JUMP: u8 = 4;

pub fn ending(code: &[u8]) -> Ending {
    // No instruction is this long, so these are data.
    if code.ends_with(&[0; 16]) {
        return Ending::Stops;
    }
    let mut ending = Ending::RunsOn;
    for length in 1..=code.len().min(LONGEST_BRANCH) {
        let (before, last) = code.split_at(code.len() - length);
        match instruction(last) {
            Ending::Stops if !may_have_more(before) => return Ending::Stops,
            Ending::Stops | Ending::MayStop => ending = Ending::MayStop,
            Ending::RunsOn => {}
        }
    }
    ending
}

/// What `bytes` do, if they are one instruction.
fn instruction(bytes: &[u8]) -> Ending {
    match *bytes {
        // These are `ret`, `int3`, `hlt`, `ud2`, `ret $N` and the direct jumps.
        [0xc3 | 0xcc | 0xf4] | [0x0f, 0x0b] | [0xc2, _, 0] | [0xeb, _] | [0xe9, _, _, _, _] => Ending::Stops,
        // This is a direct call.
        [0xe8, _, _, _, _] => Ending::MayStop,
        [0xff, modrm, ref rest @ ..] if rest.len() == operand_size(modrm, rest) => match modrm >> 3 & 7 {
            INDIRECT_CALL => Ending::MayStop,
            INDIRECT_JUMP => Ending::Stops,
            _ => Ending::RunsOn,
        },
        _ => Ending::RunsOn,
    }
}

/// How many bytes of index and displacement follow a ModRM byte.
fn operand_size(modrm: u8, rest: &[u8]) -> usize {
    let has_index = modrm & 7 == 4;
    let base = if has_index { rest.first().map_or(0, |index| index & 7) } else { modrm & 7 };
    let displacement = match modrm >> 6 {
        0 if base == 5 => 4,
        0 => 0,
        1 => 1,
        2 => 4,
        _ => return 0,
    };
    usize::from(has_index) + displacement
}

/// Whether `code` ends like the start of a common instruction, whose ModRM byte or short operand would come next.
fn may_have_more(code: &[u8]) -> bool {
    match *code {
        // Arithmetic on a register and a byte, shifts, and moves from the stack.
        [.., 0x80 | 0x83 | 0xc0 | 0xc1, 0xc0..=0xff] | [.., 0x89 | 0x8b | 0x8d, 0x40..=0x7f] => true,
        // Conditional moves, `set`, `imul`, `movzx` and `movsx`.
        [.., 0x0f, 0x40..=0x4f | 0x90..=0x9f | 0xaf | 0xb6 | 0xb7 | 0xbe | 0xbf] => true,
        // Arithmetic on two operands, and conditional jumps.
        [.., opcode @ 0x01..=0x3b] if opcode & 7 < 4 => true,
        [.., 0x63 | 0x70..=0x7f | 0x80..=0x8b | 0xc0 | 0xc1 | 0xd0..=0xd3 | 0xf6 | 0xf7 | 0xfe | 0xff] => {
            true
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_certain_jump_stops() {
        let endings: [(&[u8], _); 10] = [
            (&[0x5d, 0xc3], Ending::Stops),
            (&[0x5d, 0xe9, 0, 0, 0, 0], Ending::Stops),
            (&[0x5d, 0xff, 0x24, 0xc5, 0, 0, 0, 0], Ending::Stops),
            (&[0x5d, 0xff, 0x60, 0x10], Ending::Stops),
            (&[0xe8, 0, 0, 0, 0], Ending::MayStop),
            (&[0xff, 0xd0], Ending::MayStop),
            // These are `mov %eax, %ebx`, and `sub $1, %ebx`, whose tail reads as a jump.
            (&[0x89, 0xc3], Ending::MayStop),
            (&[0x83, 0xeb, 0x01], Ending::MayStop),
            (&[0xb8, 1, 0, 0, 0], Ending::RunsOn),
            (&[0x90], Ending::RunsOn),
        ];
        for (code, expected) in endings {
            assert_eq!(ending(code), expected, "{code:x?}");
        }
    }
}
