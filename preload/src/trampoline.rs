//! `dlsym` answers by who calls it, so ours must jump to the real one with the app's return address
//! still in place. Rust cannot promise that. The address is also passed as a third argument.
//!
//! `scripts/cross` also compiles this file alone, without the standard library.

#![allow(unsafe_code)]

use core::ffi::{c_char, c_void};

use crate::dlsym::choose_dlsym;

macro_rules! dlsym_for {
    ($architecture:literal: $($instruction:literal),*) => {
        #[cfg(target_arch = $architecture)]
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn dlsym(_handle: *mut c_void, _name: *const c_char) -> *mut c_void {
            core::arch::naked_asm!($($instruction,)* choose = sym choose_dlsym)
        }
    };
}

dlsym_for!("x86_64": "push rdi", "push rsi", "push rax", "call {choose}",
    "pop rcx", "pop rsi", "pop rdi", "mov rdx, [rsp]", "jmp rax");
dlsym_for!("aarch64": "stp x0, x1, [sp, #-32]!", "str x30, [sp, #16]", "bl {choose}", "mov x16, x0",
    "ldr x30, [sp, #16]", "ldp x0, x1, [sp], #32", "mov x2, x30", "br x16");
dlsym_for!("arm": "push {{r0, r1, r2, lr}}", "bl {choose}", "mov r12, r0",
    "pop {{r0, r1, r2, lr}}", "mov r2, lr", "bx r12");
dlsym_for!("riscv64": "addi sp, sp, -32", "sd a0, 0(sp)", "sd a1, 8(sp)", "sd ra, 16(sp)",
    "call {choose}", "mv t1, a0", "ld a0, 0(sp)", "ld a1, 8(sp)", "ld ra, 16(sp)", "addi sp, sp, 32",
    "mv a2, ra", "jr t1");
