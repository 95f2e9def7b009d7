//! Delay-loaded imports. A slot first points at a stub, which passes the slot and its DLL's descriptor to the
//! runtime's helper. That loads the DLL, fills the slot, and gives the function, to which the stub then jumps.

use object::pe;
use object::read::coff::ImportType;

use super::imports::{Bindings, by_dll, put_lookup};
use crate::base::diag::{Error, Result};
use crate::coff::program::{Program, SectionBuilder, reserved};
use crate::coff::section::{CODE, READ_ONLY, WRITABLE};
use crate::coff::select::mark::Marks;
use crate::coff::symbol::{Location, SymbolId};
use crate::coff::unwind::RuntimeFunction;

/// Room for the helper's home space, four integer and four vector arguments, and the stack's alignment.
const FRAME_SIZE: u8 = 0x88;
const ALLOCATE_FRAME: [u8; 7] = [0x48, 0x81, 0xec, FRAME_SIZE, 0, 0, 0];
const FREE_FRAME: [u8; 7] = [0x48, 0x81, 0xc4, FRAME_SIZE, 0, 0, 0];
/// Version 1, with one `UWOP_ALLOC_LARGE`, which takes two slots.
const UNWIND_INFO: [u8; 8] =
    [1, ALLOCATE_FRAME.len() as u8, 2, 0, ALLOCATE_FRAME.len() as u8, 1, FRAME_SIZE / 8, 0];
/// The descriptor holds RVAs.
const RVA_BASED: u32 = 1;

/// Gives the stubs, which are the targets of indirect calls.
pub fn add(
    program: &mut Program,
    marks: &Marks,
    bindings: &mut Bindings,
    functions: &mut Vec<RuntimeFunction>,
) -> Result<Vec<Location>> {
    let dlls = by_dll(program, marks, true);
    let mut stubs = Vec::new();
    // Since binutils 2.45, `dlltool -y` puts its descriptors here too.
    if !dlls.is_empty() || program.sections.iter().any(|section| section.name == ".didat$2") {
        let mut end = program.begin_section(".didat$3", READ_ONLY, 4);
        end.put(&[0; size_of::<pe::ImageDelayloadDescriptor>()]);
        program.finish_section(end);
    }
    let Some(helper) =
        program.names.find(reserved::DELAY_LOAD_HELPER.as_bytes()).filter(|_| !dlls.is_empty())
    else {
        return Ok(stubs);
    };
    let [mut descriptors, mut lookups, mut names, mut unwind_info] =
        [".didat$2", ".didat$4", ".didat$6", ".xdata"].map(|name| program.begin_section(name, READ_ONLY, 8));
    // To unload a DLL, the runtime copies its slots' first values back from here.
    let can_unload = program.config.image.can_unload_delayed;
    let mut originals = program.begin_section(".didat$7", READ_ONLY, 8);
    let mut slots = program.begin_section(".data", WRITABLE, 8);
    let mut code = program.begin_section(".text", CODE, 16);
    for imports in dlls {
        let loader = code.end();
        put_loader(&mut code, (descriptors.start, descriptors.size()), helper);
        functions.push(RuntimeFunction { start: loader, end: code.size(), unwind_info: unwind_info.end() });
        descriptors.put_u32(RVA_BASED);
        descriptors.put_rva(names.start, names.put_string(program.imports[imports[0]].dll));
        names.align(2);
        // The module's handle lies before its slots.
        descriptors.put_rva(slots.start, slots.size());
        slots.put_u64(0);
        descriptors.put_rva(slots.start, slots.size());
        descriptors.put_rva(lookups.start, lookups.size());
        // There is no table for binding, and so no time stamp.
        descriptors.put_u32(0);
        if can_unload {
            descriptors.put_rva(originals.start, originals.size());
        } else {
            descriptors.put_u32(0);
        }
        descriptors.put_u32(0);
        for id in imports {
            let import = program.imports[id];
            if import.kind != ImportType::Code {
                let cause = format!(
                    "cannot delay-load {}, since {} is data",
                    import.dll,
                    program.config.spell(import.symbol)
                );
                return Err(Error::Unlinkable(cause));
            }
            bindings.add(id, marks, &slots, &mut code);
            // Control Flow Guard checks targets in steps of 16 bytes.
            code.bytes.resize(code.bytes.len().next_multiple_of(16), 0xcc);
            stubs.push(code.end());
            let stub = code.size();
            code.put_relative(&[0x48, 0x8d, 0x05], slots.start, slots.size()); // lea slot(%rip), %rax
            code.put_relative(&[0xe9], code.start, loader.offset); // jmp loader
            slots.relocated(pe::IMAGE_REL_AMD64_ADDR64, code.start, stub);
            if can_unload {
                originals.relocated(pe::IMAGE_REL_AMD64_ADDR64, code.start, stub);
            }
            put_lookup(import.name, &mut [&mut lookups], &mut names);
        }
        slots.put_u64(0);
        lookups.put_u64(0);
        if can_unload {
            originals.put_u64(0);
        }
    }
    unwind_info.put(&UNWIND_INFO);
    for builder in [descriptors, lookups, names, originals, unwind_info, slots, code] {
        program.finish_section(builder);
    }
    Ok(stubs)
}

/// `%rax` holds the slot's address.
fn put_loader(code: &mut SectionBuilder, descriptor: (SymbolId, u32), helper: SymbolId) {
    code.put(&ALLOCATE_FRAME);
    move_arguments(code, 0x89, 0x29);
    code.put(&[0x48, 0x89, 0xc2]); // mov %rax, %rdx
    code.put_relative(&[0x48, 0x8d, 0x0d], descriptor.0, descriptor.1); // lea descriptor(%rip), %rcx
    code.put_relative(&[0xe8], helper, 0); // call helper
    move_arguments(code, 0x8b, 0x28);
    code.put(&FREE_FRAME);
    // The unwinder knows an epilogue's jump by this prefix.
    code.put(&[0x48, 0xff, 0xe0]); // rex.W jmp *%rax
}

/// Stores or loads `%rcx`, `%rdx`, `%r8`, `%r9` and `%xmm0` to `%xmm3`, with these opcodes of `mov` and `movaps`.
fn move_arguments(code: &mut SectionBuilder, mov: u8, movaps: u8) {
    let on_stack = |register: u8, offset: u8| [0x44 | (register & 7) << 3, 0x24, offset];
    for (register, nth) in [1, 2, 8, 9].into_iter().zip(0..) {
        code.put(&[0x48 | (register >> 3) << 2, mov]);
        code.put(&on_stack(register, 0x60 + 8 * nth));
        code.put(&[0x0f, movaps]);
        code.put(&on_stack(nth, 0x20 + 16 * nth));
    }
}
