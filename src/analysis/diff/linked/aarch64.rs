//! Finds the addresses in AArch64 code, which are spread over the fields of instructions.
//!
//! An instruction has no room for a whole address. ADRP puts a page's address into a register, and a later ADD, load or
//! store adds the offset in the page.

pub const INSTRUCTION_SIZE: usize = 4;
const IN_PAGE: u64 = 0xfff;

/// The fields of instructions that hold parts of addresses.
const BRANCH_DISTANCE: u32 = 0x03ff_ffff;
const OFFSET: u32 = 0xfff << 10;
/// This includes the bit that tells ADR from ADRP, which a linker may flip.
const ADR_DISTANCE: u32 = 0xe0ff_ffe0;

/// How many of a function's pages are tried for each offset that differs.
const MOST_PAGES: usize = 256;

#[derive(Clone, Copy)]
struct Instruction {
    word: u32,
    address: u64,
}

impl Instruction {
    fn is_adr_or_adrp(self) -> bool {
        self.word & 0x1f00_0000 == 0x1000_0000
    }

    fn is_adrp(self) -> bool {
        self.word & 0x9f00_0000 == 0x9000_0000
    }

    /// Whether this is BR, BLR or RET.
    fn is_indirect_branch(self) -> bool {
        self.word >> 25 == 0x6b
    }

    fn destination_register(self) -> u32 {
        self.word & 31
    }

    fn base_register(self) -> u32 {
        (self.word >> 5) & 31
    }

    /// The distance counts bytes for ADR, and pages for ADRP.
    fn adr_distance(self) -> i64 {
        let high_bits = (self.word << 8) as i32 >> 13;
        let low_bits = ((self.word >> 29) & 3) as i32;
        ((high_bits << 2) | low_bits).into()
    }

    fn page(self) -> u64 {
        (self.address & !IN_PAGE).wrapping_add_signed(self.adr_distance() << 12)
    }

    /// Where a B or a BL leads.
    fn branch_target(self) -> Option<u64> {
        if self.word & 0x7c00_0000 != 0x1400_0000 {
            return None;
        }
        let distance = (self.word << 6) as i32 >> 4;
        Some(self.address.wrapping_add_signed(distance.into()))
    }

    /// What an ADD, a load or a store adds to its base register, in bytes.
    fn offset(self) -> Option<u64> {
        let scale = match self.word {
            add if add & 0x7f80_0000 == 0x1100_0000 => 0,
            vector if vector & 0x3f80_0000 == 0x3d80_0000 => 4,
            scalar if scalar & 0x3b00_0000 == 0x3900_0000 => scalar >> 30,
            _ => return None,
        };
        Some(u64::from((self.word & OFFSET) >> 10) << scale)
    }

    /// For Cortex-A53 erratum 843419, a linker replaces an instruction at the start of a page with a branch.
    fn may_be_erratum_patch(self) -> bool {
        self.branch_target().is_some() && self.address & IN_PAGE <= 8
    }
}

fn decode(code: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    let words = code.as_chunks().0.iter().enumerate();
    words.map(move |(index, word)| Instruction {
        word: u32::from_le_bytes(*word),
        address: start.wrapping_add((index * INSTRUCTION_SIZE) as u64),
    })
}

/// The address that the first instruction branches to or forms, as an ADRP does with an instruction soon after it.
pub fn reference(code: &[u8], start: u64) -> Option<u64> {
    const MOST_INSTRUCTIONS_AFTER: usize = 8;
    let mut instructions = decode(code, start);
    let first = instructions.next()?;
    if !first.is_adr_or_adrp() {
        return first.branch_target();
    }
    if !first.is_adrp() {
        let target = start.wrapping_add_signed(first.adr_distance());
        // An ADR of a page may be an ADRP that the linker has rewritten.
        return if target & IN_PAGE == 0 { None } else { Some(target) };
    }
    let register = first.destination_register();
    for next in instructions.take(MOST_INSTRUCTIONS_AFTER) {
        if let Some(offset) = next.offset()
            && next.base_register() == register
        {
            return Some(first.page().wrapping_add(offset));
        }
        // After a write, a branch or a return, the register may hold something else.
        if next.destination_register() == register
            || next.branch_target().is_some()
            || next.is_indirect_branch()
        {
            break;
        }
    }
    None
}

pub fn slot_of_plt_entry(entry: &[u8], address: u64) -> Option<u64> {
    if let Some(slot) = reference(entry, address) {
        return Some(slot);
    }
    // The entry may start with a BTI.
    reference(entry.get(INSTRUCTION_SIZE..)?, address.wrapping_add(INSTRUCTION_SIZE as u64))
}

/// The offset of the first reference whose two targets `differ`, in two functions of one size.
pub fn first_redirected(
    [old, new]: [&[u8]; 2],
    [old_start, new_start]: [u64; 2],
    differ: impl Fn(u64, u64) -> bool,
) -> Option<usize> {
    for at in (0..old.len()).step_by(INSTRUCTION_SIZE) {
        if let Some(old_target) = reference(&old[at..], old_start.wrapping_add(at as u64))
            && let Some(new_target) = reference(&new[at..], new_start.wrapping_add(at as u64))
            && differ(old_target, new_target)
        {
            return Some(at);
        }
    }
    None
}

/// The offset of the first instruction that differs in more than a moved address.
pub fn first_real_difference(
    code: [&[u8]; 2],
    starts: [u64; 2],
    same_place: impl Fn(u64, u64) -> bool,
) -> Option<usize> {
    let pairs: Vec<_> = decode(code[0], starts[0]).zip(decode(code[1], starts[1])).collect();
    let adrs: Vec<_> = pairs.iter().filter(|(old, _)| old.is_adr_or_adrp()).collect();
    let mut holds_page = [false; 32];
    for (old, _) in &adrs {
        holds_page[old.destination_register() as usize] = true;
    }
    let is_excused = |old: Instruction, new: Instruction| {
        let differ_only_in = |field: u32| (old.word ^ new.word) & !field == 0;
        if let (Some(old_target), Some(new_target)) = (old.branch_target(), new.branch_target()) {
            return differ_only_in(BRANCH_DISTANCE) && same_place(old_target, new_target);
        }
        if let (Some(old_offset), Some(new_offset)) = (old.offset(), new.offset()) {
            if !differ_only_in(OFFSET) {
                return false;
            }
            // An offset is the rest of an address if its base holds a page, which may have been copied from another register.
            return holds_page[old.base_register() as usize]
                || adrs.iter().take(MOST_PAGES).any(|(old_adr, new_adr)| {
                    same_place(
                        old_adr.page().wrapping_add(old_offset),
                        new_adr.page().wrapping_add(new_offset),
                    )
                });
        }
        (old.is_adr_or_adrp() && differ_only_in(ADR_DISTANCE))
            || old.may_be_erratum_patch()
            || new.may_be_erratum_patch()
    };
    let index = pairs.iter().position(|&(old, new)| old.word != new.word && !is_excused(old, new))?;
    Some(index * INSTRUCTION_SIZE)
}
