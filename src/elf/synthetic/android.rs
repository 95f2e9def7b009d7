//! Android's packed relocations, `APS2`: a stream of signed LEB128 numbers.
//!
//! After the count and the first offset come groups. A group has its size, its flags, and what its
//! relocations share. Then each has the rest. Offsets and addends count from those of the one before.

use crate::elf::model::elf_class::ElfClass;
use crate::elf::model::format::Relocation;

const GROUPED_BY_INFO: i64 = 1;
const GROUPED_BY_OFFSET_DELTA: i64 = 2;
const GROUP_HAS_ADDEND: i64 = 8;
/// A shorter run of one stride does not pay for the header of its own group.
const SHORTEST_RUN: usize = 8;

/// A relocation, as it differs from the one before.
struct Step {
    stride: i64,
    info: i64,
    addend: i64,
    /// Part of a long run with one stride and one `r_info`.
    is_regular: bool,
}

pub fn pack(class: ElfClass, relocations: &[Relocation]) -> Vec<u8> {
    let mut last = Relocation { offset: 0, kind: 0, symbol: 0, addend: 0 };
    let mut steps = Vec::new();
    for &relocation in relocations {
        steps.push(Step {
            stride: relocation.offset.wrapping_sub(last.offset) as i64,
            info: class.relocation_info(relocation) as i64,
            addend: relocation.addend.wrapping_sub(last.addend),
            is_regular: false,
        });
        last = relocation;
    }
    for run in steps.chunk_by_mut(|a, b| (a.stride, a.info) == (b.stride, b.info)) {
        let is_regular = run.len() >= SHORTEST_RUN;
        for step in run {
            step.is_regular = is_regular;
        }
    }

    let mut out = b"APS2".to_vec();
    let mut write = |number| {
        gimli::leb128::write::signed(&mut out, number).expect("a vector can grow");
    };
    write(steps.len() as i64);
    write(0);
    let addend_flag = if class.has_addends() { GROUP_HAS_ADDEND } else { 0 };
    let share_group = |a: &Step, b: &Step| {
        a.info == b.info && a.is_regular == b.is_regular && (!a.is_regular || a.stride == b.stride)
    };
    for group in steps.chunk_by(share_group) {
        let first = &group[0];
        write(group.len() as i64);
        if first.is_regular {
            write(GROUPED_BY_INFO | addend_flag | GROUPED_BY_OFFSET_DELTA);
            write(first.stride);
        } else {
            write(GROUPED_BY_INFO | addend_flag);
        }
        write(first.info);
        for step in group {
            if !first.is_regular {
                write(step.stride);
            }
            if class.has_addends() {
                write(step.addend);
            }
        }
    }
    out
}
