//! Finds the addresses in AArch64 code, which are spread over the fields of instructions.

const BRANCH_DISTANCE: u32 = 0x03ff_ffff;
const OFFSET: u32 = 0xfff << 10;
/// With the bit that tells ADR from ADRP, which a linker may flip.
const ADR_DISTANCE: u32 = 0xe0ff_ffe0;
/// Each is tried for every offset that differs.
const MOST_PAGES: usize = 256;

#[derive(Clone, Copy)]
struct Instruction {
    word: u32,
    address: u64,
}

impl Instruction {
    /// ADR or ADRP.
    fn is_adr(self) -> bool {
        self.word & 0x1f00_0000 == 0x1000_0000
    }

    fn page(self) -> u64 {
        let pages = ((self.word << 8) as i32 >> 13) << 2 | (self.word >> 29 & 3) as i32;
        (self.address & !0xfff).wrapping_add_signed(i64::from(pages) << 12)
    }

    /// Of B or BL.
    fn target(self) -> Option<u64> {
        let distance = (self.word << 6) as i32 >> 4;
        (self.word & 0x7c00_0000 == 0x1400_0000).then(|| self.address.wrapping_add_signed(distance.into()))
    }

    /// Of ADD, or of a load or a store, in bytes.
    fn offset(self) -> Option<u64> {
        let scale = match self.word {
            add if add & 0x7f80_0000 == 0x1100_0000 => 0,
            vector if vector & 0x3f80_0000 == 0x3d80_0000 => 4,
            scalar if scalar & 0x3b00_0000 == 0x3900_0000 => scalar >> 30,
            _ => return None,
        };
        Some(u64::from((self.word & OFFSET) >> 10) << scale)
    }
}

/// The offset of the first instruction that differs in more than a moved address.
pub fn first_real_difference(
    code: [&[u8]; 2],
    starts: [u64; 2],
    same_place: impl Fn(u64, u64) -> bool,
) -> Option<usize> {
    let decode = |side: usize| {
        code[side].as_chunks().0.iter().zip(0..).map(move |(word, index)| Instruction {
            word: u32::from_le_bytes(*word),
            address: starts[side].wrapping_add(index * 4),
        })
    };
    let pairs: Vec<_> = decode(0).zip(decode(1)).collect();
    let adrs: Vec<_> = pairs.iter().filter(|(old, _)| old.is_adr()).collect();
    let page_registers = adrs.iter().fold(0_u32, |registers, (old, _)| registers | 1 << (old.word & 31));
    // For Cortex-A53 erratum 843419, a linker replaces an instruction at the start of a page with a branch.
    let is_patch =
        |instruction: Instruction| instruction.target().is_some() && instruction.address & 0xfff <= 8;
    let is_excused = |&(old, new): &(Instruction, Instruction)| {
        let only_in = |mask: u32| (old.word ^ new.word) & !mask == 0;
        if let (Some(old_target), Some(new_target)) = (old.target(), new.target()) {
            return only_in(BRANCH_DISTANCE) && same_place(old_target, new_target);
        }
        if let (Some(old_offset), Some(new_offset)) = (old.offset(), new.offset()) {
            // An offset is the rest of an address if its base holds a page, which may have been copied.
            let completes = |(old, new): &&(Instruction, Instruction)| {
                same_place(old.page().wrapping_add(old_offset), new.page().wrapping_add(new_offset))
            };
            let is_page = page_registers >> (old.word >> 5 & 31) & 1 == 1;
            return only_in(OFFSET) && (is_page || adrs.iter().take(MOST_PAGES).any(completes));
        }
        (old.is_adr() && only_in(ADR_DISTANCE)) || is_patch(old) || is_patch(new)
    };
    pairs.iter().position(|pair| pair.0.word != pair.1.word && !is_excused(pair)).map(|index| index * 4)
}
