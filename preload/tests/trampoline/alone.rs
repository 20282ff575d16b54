//! Our `dlsym` and nothing else, for `scripts/cross`.

#![no_std]

#[path = "../../src/trampoline.rs"]
mod trampoline;

mod dlsym {
    unsafe extern "C" {
        /// See `choose.c`.
        pub fn choose_dlsym();
    }
}
