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

    /// In bytes for ADR, and in pages for ADRP.
    fn distance(self) -> i64 {
        (((self.word << 8) as i32 >> 13) << 2 | (self.word >> 29 & 3) as i32).into()
    }

    fn page(self) -> u64 {
        (self.address & !0xfff).wrapping_add_signed(self.distance() << 12)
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

fn decode(code: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    let words = code.as_chunks().0.iter().zip(0..);
    words.map(move |(word, index)| Instruction {
        word: u32::from_le_bytes(*word),
        address: start.wrapping_add(index * 4),
    })
}

/// The address that the first instruction branches to or forms, as an ADRP does with one soon after it.
fn reference(code: &[u8], start: u64) -> Option<u64> {
    const REACH: usize = 8;
    let mut instructions = decode(code, start);
    let first = instructions.next()?;
    if !first.is_adr() {
        return first.target();
    }
    if first.word >> 31 == 0 {
        // An ADR of a page may be an ADRP that the linker has rewritten.
        return Some(start.wrapping_add_signed(first.distance())).filter(|target| target & 0xfff != 0);
    }
    let register = first.word & 31;
    for next in instructions.take(REACH) {
        if let Some(offset) = next.offset()
            && next.word >> 5 & 31 == register
        {
            return Some(first.page().wrapping_add(offset));
        }
        // After a write, a branch or a return, the register may hold something else.
        if next.word & 31 == register || next.target().is_some() || next.word >> 25 == 0x6b {
            break;
        }
    }
    None
}

pub fn slot_of_plt_entry(entry: &[u8], address: u64) -> Option<u64> {
    // It may start with a BTI.
    reference(entry, address).or_else(|| reference(entry.get(4..)?, address.wrapping_add(4)))
}

/// The offset of the first reference whose two targets `differ`, in two functions of one size.
pub fn first_redirected(
    code: [&[u8]; 2],
    starts: [u64; 2],
    differ: impl Fn(u64, u64) -> bool,
) -> Option<usize> {
    (0..code[0].len()).step_by(4).find(|&at| {
        let [old, new] =
            [0, 1].map(|side| reference(&code[side][at..], starts[side].wrapping_add(at as u64)));
        old.zip(new).is_some_and(|(old, new)| differ(old, new))
    })
}

/// The offset of the first instruction that differs in more than a moved address.
pub fn first_real_difference(
    code: [&[u8]; 2],
    starts: [u64; 2],
    same_place: impl Fn(u64, u64) -> bool,
) -> Option<usize> {
    let pairs: Vec<_> = decode(code[0], starts[0]).zip(decode(code[1], starts[1])).collect();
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
