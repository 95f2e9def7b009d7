//! The code through which a program calls its imports.

use object::pe;

use crate::coff::arch::interface::{Assembler, Referent};

/// The delay loader's frame has the helper's home space, four vector and four integer arguments, and 8 bytes that align it.
const FRAME_SIZE: u8 = 0x88;
const SAVED_VECTORS: u8 = 0x20;
const SAVED_INTEGERS: u8 = 0x60;
/// `sub $FRAME_SIZE, %rsp`
const ALLOCATE_FRAME: [u8; 7] = [0x48, 0x81, 0xec, FRAME_SIZE, 0, 0, 0];
/// `add $FRAME_SIZE, %rsp`
const FREE_FRAME: [u8; 7] = [0x48, 0x81, 0xc4, FRAME_SIZE, 0, 0, 0];
const PROLOGUE_SIZE: u8 = ALLOCATE_FRAME.len() as u8;
const UWOP_ALLOC_LARGE: u8 = 1;
/// Version 1, with one unwind code, which takes two slots.
pub const DELAY_LOADER_UNWIND_INFO: [u8; 8] =
    [1, PROLOGUE_SIZE, 2, 0, PROLOGUE_SIZE, UWOP_ALLOC_LARGE, FRAME_SIZE / 8, 0];

/// The numbers of `%rcx`, `%rdx`, `%r8` and `%r9`.
const INTEGER_ARGUMENTS: [u8; 4] = [1, 2, 8, 9];

/// The opcodes that move registers in one direction.
struct Moves {
    mov: u8,
    movaps: u8,
}

const TO_STACK: Moves = Moves { mov: 0x89, movaps: 0x29 };
const FROM_STACK: Moves = Moves { mov: 0x8b, movaps: 0x28 };

pub fn put_import_thunk(code: &mut impl Assembler, slot: Referent) {
    put_relative(code, &[0xff, 0x25], slot); // jmp *slot(%rip)
}

pub fn put_delay_stub(code: &mut impl Assembler, slot: Referent, loader: Referent) {
    put_relative(code, &[0x48, 0x8d, 0x05], slot); // lea slot(%rip), %rax
    put_relative(code, &[0xe9], loader); // jmp loader
}

pub fn put_delay_loader(code: &mut impl Assembler, descriptor: Referent, helper: Referent) {
    code.put(&ALLOCATE_FRAME);
    move_arguments(code, TO_STACK);
    code.put(&[0x48, 0x89, 0xc2]); // mov %rax, %rdx
    put_relative(code, &[0x48, 0x8d, 0x0d], descriptor); // lea descriptor(%rip), %rcx
    put_relative(code, &[0xe8], helper); // call helper
    move_arguments(code, FROM_STACK);
    code.put(&FREE_FRAME);
    // The unwinder knows an epilogue's jump by this prefix.
    code.put(&[0x48, 0xff, 0xe0]); // rex.W jmp *%rax
}

/// Appends an instruction that ends in the distance to `target`.
fn put_relative(code: &mut impl Assembler, opcode: &[u8], target: Referent) {
    code.put(opcode);
    code.put_relocated(pe::IMAGE_REL_AMD64_REL32, target);
}

/// Saves or restores the integer arguments, and `%xmm0` to `%xmm3`.
fn move_arguments(code: &mut impl Assembler, moves: Moves) {
    for (register, index) in INTEGER_ARGUMENTS.into_iter().zip(0..) {
        let rex = if register < 8 { 0x48 } else { 0x4c };
        code.put(&[rex, moves.mov]);
        code.put(&stack_operand(register, SAVED_INTEGERS + 8 * index));
        code.put(&[0x0f, moves.movaps]);
        code.put(&stack_operand(index, SAVED_VECTORS + 16 * index));
    }
}

/// The ModRM byte, the SIB byte and the displacement for `register` and `offset(%rsp)`.
fn stack_operand(register: u8, offset: u8) -> [u8; 3] {
    [0x44 | (register & 7) << 3, 0x24, offset]
}
