//! The entry of the `message` callback. It is variadic, which stable Rust cannot define, so assembly
//! does what `va_start` would, and hands on the `va_list`.

use std::ffi::{CStr, c_char, c_int, c_void};

use super::abi::Status;
use super::callbacks;

unsafe extern "C" {
    /// Both ABIs pass a `va_list` by its address.
    fn vasprintf(text: *mut *mut c_char, format: *const c_char, arguments: *mut c_void) -> c_int;
}

/// The frame holds the register save area, and after it the `va_list`.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
pub unsafe extern "C" fn message(level: c_int, format: *const c_char) -> Status {
    std::arch::naked_asm!(
        "sub rsp, 200",
        "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx",
        "mov [rsp + 32], r8",
        "mov [rsp + 40], r9",
        "movaps [rsp + 48], xmm0",
        "movaps [rsp + 64], xmm1",
        "movaps [rsp + 80], xmm2",
        "movaps [rsp + 96], xmm3",
        "movaps [rsp + 112], xmm4",
        "movaps [rsp + 128], xmm5",
        "movaps [rsp + 144], xmm6",
        "movaps [rsp + 160], xmm7",
        "mov dword ptr [rsp + 176], 16", // gp_offset
        "mov dword ptr [rsp + 180], 48", // fp_offset
        "lea rax, [rsp + 208]",
        "mov [rsp + 184], rax", // overflow_arg_area
        "mov [rsp + 192], rsp", // reg_save_area
        "lea rdx, [rsp + 176]",
        "call {with_list}",
        "add rsp, 200",
        "ret",
        with_list = sym message_with_list,
    )
}

/// The frame holds the frame record, the `va_list`, and the general and vector registers' save areas.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
pub unsafe extern "C" fn message(level: c_int, format: *const c_char) -> Status {
    std::arch::naked_asm!(
        "hint #34", // bti c
        "stp x29, x30, [sp, #-224]!",
        "mov x29, sp",
        "stp x2, x3, [sp, #48]",
        "stp x4, x5, [sp, #64]",
        "stp x6, x7, [sp, #80]",
        "stp q0, q1, [sp, #96]",
        "stp q2, q3, [sp, #128]",
        "stp q4, q5, [sp, #160]",
        "stp q6, q7, [sp, #192]",
        "add x9, sp, #224",
        "add x10, sp, #96",
        "stp x9, x10, [sp, #16]", // __stack, __gr_top
        "str x9, [sp, #32]",      // __vr_top
        "mov w9, #-48",
        "mov w10, #-128",
        "stp w9, w10, [sp, #40]", // __gr_offs, __vr_offs
        "add x2, sp, #16",
        "bl {with_list}",
        "ldp x29, x30, [sp], #224",
        "ret",
        with_list = sym message_with_list,
    )
}

unsafe extern "C" fn message_with_list(
    level: c_int,
    format: *const c_char,
    arguments: *mut c_void,
) -> Status {
    let mut formatted = std::ptr::null_mut();
    // SAFETY: the plugin's arguments suit its format, and `formatted` is read only if it was allocated.
    let text = unsafe {
        if vasprintf(&mut formatted, format, arguments) < 0 {
            CStr::from_ptr(format).to_owned()
        } else {
            let text = CStr::from_ptr(formatted).to_owned();
            libc::free(formatted.cast());
            text
        }
    };
    callbacks::message(level, &text.to_string_lossy())
}
